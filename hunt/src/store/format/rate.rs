//! How often a bug shows, and so how many replays it takes to conclude that it is gone.

use serde::{Deserialize, Serialize};

/// The accepted chance that a bug which is there stays hidden in every try.
const RISK: f64 = 0.01;
const MAX_TRIES: u32 = 60;

/// In how many tries a bug showed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Rate {
    /// The tries that showed it.
    pub shown: u32,
    /// All tries.
    pub tries: u32,
}

impl Rate {
    pub(crate) const HIT: Self = Self { shown: 1, tries: 1 };
    pub(crate) const MISS: Self = Self { shown: 0, tries: 1 };

    /// Whether some tries showed it and some did not.
    pub fn is_intermittent(self) -> bool {
        0 < self.shown && self.shown < self.tries
    }

    /// How many tries in a row must miss the bug before it counts as absent.
    pub fn tries_needed(self) -> u32 {
        let (tries, misses) = (f64::from(self.tries), f64::from(self.tries.saturating_sub(self.shown)));
        // Laplace's rule of succession, from even odds that the bug shows every time.
        let mut hidden = if misses > 0.0 { 1.0 } else { 1.0 / (tries + 2.0) };
        let is_enough = |count: &u32| {
            hidden *= (misses + f64::from(*count)) / (tries + 1.0 + f64::from(*count));
            hidden < RISK
        };
        (1..MAX_TRIES).find(is_enough).unwrap_or(MAX_TRIES)
    }
}

impl std::ops::Add for Rate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { shown: self.shown.saturating_add(other.shown), tries: self.tries.saturating_add(other.tries) }
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} tries", self.shown, self.tries)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn rarer_bugs_and_thinner_evidence_call_for_more_tries() {
        let rates = [(20, 20), (4, 4), (2, 2), (10, 20), (5, 20), (1, 20)];
        assert_eq!(rates.map(|(shown, tries)| Rate { shown, tries }.tries_needed()), [1, 2, 4, 9, 22, 60]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_bug_at_the_rate_seen_is_seldom_missed(shown in 1u32..200, misses in 0u32..600) {
            let rate = Rate { shown, tries: shown + misses };
            let hidden = (f64::from(misses) / f64::from(rate.tries)).powi(rate.tries_needed() as i32);
            prop_assert!(hidden < 2.0 * RISK || rate.tries_needed() == MAX_TRIES);
        }
    }
}

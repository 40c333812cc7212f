//! Reward, as a weighted sum of named parts.

use serde::{Deserialize, Serialize};

use crate::action::Outcome;

/// A number for each part of the reward: the weights, or what one step earned.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reward {
    /// For JavaScript functions, and lines of `app.source`, run for the first time: `ln(1 + count)`.
    pub new_code: f32,
    /// For a page that shows something for the first time. A new mix of what is known earns nothing.
    pub new_state: f32,
    /// For each bug seen for the first time.
    pub new_finding: f32,
    /// For what the task pays.
    pub task: f32,
    /// For an action that had no effect or was blocked.
    pub no_effect: f32,
    /// For an action already taken in this state, that reached nothing new.
    pub repeat: f32,
}

/// What a step achieved, before weighting.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Achieved {
    pub outcome: Outcome,
    pub new_code: u32,
    pub new_state: bool,
    pub new_findings: u32,
    pub task: f32,
    pub repeated: bool,
}

impl Reward {
    /// Nothing in any part.
    pub const ZERO: Self =
        Self { new_code: 0.0, new_state: 0.0, new_finding: 0.0, task: 0.0, no_effect: 0.0, repeat: 0.0 };

    /// The sum of the parts.
    pub fn total(&self) -> f32 {
        self.parts().iter().map(|(_, value)| value).sum()
    }

    /// Each part with its name.
    pub fn parts(&self) -> [(&'static str, f32); 6] {
        [
            ("new_code", self.new_code),
            ("new_state", self.new_state),
            ("new_finding", self.new_finding),
            ("task", self.task),
            ("no_effect", self.no_effect),
            ("repeat", self.repeat),
        ]
    }

    /// What a step earns under these weights.
    pub(crate) fn earned(&self, step: Achieved) -> Self {
        let when = |holds: bool, weight: f32| if holds { weight } else { 0.0 };
        let novel = step.new_state || step.new_code > 0 || step.new_findings > 0;
        Self {
            new_code: self.new_code * (step.new_code as f32).ln_1p(),
            new_state: when(step.new_state, self.new_state),
            new_finding: self.new_finding * step.new_findings as f32,
            task: self.task * step.task,
            no_effect: when(matches!(step.outcome, Outcome::NoEffect | Outcome::Blocked), self.no_effect),
            repeat: when(step.repeated && !novel, self.repeat),
        }
    }
}

impl Default for Reward {
    /// The weights for exploring.
    fn default() -> Self {
        Self { new_code: 0.25, new_state: 0.5, new_finding: 2.0, task: 1.0, no_effect: -0.1, repeat: -0.1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTHING: Achieved = Achieved {
        outcome: Outcome::Changed,
        new_code: 0,
        new_state: false,
        new_findings: 0,
        task: 0.0,
        repeated: false,
    };

    #[test]
    fn a_repeat_is_forgiven_when_it_reaches_something_new() {
        let weights = Reward::default();
        assert_eq!(weights.earned(Achieved { repeated: true, ..NOTHING }).total(), -0.1);
        assert_eq!(weights.earned(Achieved { repeated: true, new_state: true, ..NOTHING }).total(), 0.5);
    }

    #[test]
    fn parts_are_weighted_and_summed() {
        let step = Achieved { outcome: Outcome::Error, new_code: 3, new_findings: 2, task: -1.0, ..NOTHING };
        let earned = Reward::default().earned(step);
        assert!((earned.new_code - 0.25 * 4f32.ln()).abs() < 1e-6);
        assert!((earned.total() - (earned.new_code + 4.0 - 1.0)).abs() < 1e-6);
    }
}

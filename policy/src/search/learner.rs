//! Learns during a run which verbs, roles and places reach more code than their scores say.
//!
//! It is a Poisson regression with the score as its offset, fitted one attempt at a time by a Kalman filter with
//! a diagonal covariance. So a feature that was seen once moves fast, and a common one hardly at all.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Of a weight about which nothing is known.
const FIRST_VARIANCE: f32 = 0.18;
/// How many times its mean a reward's variance is.
const DISPERSION: f32 = 5.0;
/// One page with thousands of lines must not decide the rest of the run.
const LARGEST_ERROR: f32 = 2.0 * DISPERSION;
/// Rewards dry up as a run goes on. The baseline gains this much variance with each attempt, and so follows them.
const BASELINE_DRIFT: f32 = 0.003;
const FACTORS: (f32, f32) = (0.2, 3.0);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Learner {
    weights: FxHashMap<u32, Weight>,
    #[serde(skip)]
    baseline: Baseline,
}

/// A logarithm, and how unsure it is.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Weight {
    mean: f32,
    variance: f32,
}

/// The reward of an action that scores 1. It ranks no action above another, so no score includes it.
#[derive(Debug, Clone, Copy)]
struct Baseline(Weight);

impl Default for Baseline {
    fn default() -> Self {
        Self(Weight { mean: 1.0, variance: 1.0 })
    }
}

impl Learner {
    /// What the score of an action with these features is multiplied by.
    pub fn factor(&self, features: impl Iterator<Item = u32>) -> f32 {
        self.sum(features).exp().clamp(FACTORS.0, FACTORS.1)
    }

    /// The reward that is now to be expected from an action with this score.
    pub fn expected(&self, score: f32) -> f32 {
        score * self.baseline.0.mean.exp()
    }

    /// `score` is the action's before the [`factor`](Self::factor).
    pub fn learn(&mut self, features: &[u32], score: f32, reward: f32) {
        let expected = self.expected(score) * self.sum(features.iter().copied()).exp();
        // Unbounded, it would let one reward after a long drought throw the baseline to infinity.
        self.baseline.0.variance = (self.baseline.0.variance + BASELINE_DRIFT).min(1.0);
        let variance: f32 = features.iter().map(|feature| self.weight(*feature).variance).sum();
        let spread = DISPERSION + expected * (self.baseline.0.variance + variance);
        let error = (reward - expected).min(LARGEST_ERROR);
        let update = |weight: &mut Weight| {
            weight.mean += weight.variance * error / spread;
            weight.variance *= 1.0 - weight.variance * expected / spread;
        };
        update(&mut self.baseline.0);
        for feature in features {
            update(self.weight(*feature));
        }
    }

    fn weight(&mut self, feature: u32) -> &mut Weight {
        self.weights.entry(feature).or_insert(Weight { mean: 0.0, variance: FIRST_VARIANCE })
    }

    fn sum(&self, features: impl Iterator<Item = u32>) -> f32 {
        features.filter_map(|feature| self.weights.get(&feature)).map(|weight| weight.mean).sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::search::tests::seeded;

    #[test]
    fn a_feature_that_pays_rises_above_one_that_does_not() {
        let mut learner = Learner::default();
        for other in 100..120 {
            learner.learn(&[0, 1, other], 1.0, 8.0);
            learner.learn(&[0, 2, other + 100], 1.0, 0.0);
        }
        let [paying, barren, unseen] = [1, 2, 3].map(|own| learner.factor([0, own].into_iter()));
        assert!(paying > 1.3 * unseen && unseen > 1.3 * barren, "{paying} {unseen} {barren}");
    }

    #[test]
    fn rewards_that_dry_up_lower_the_baseline_more_than_the_scores() {
        let mut learner = Learner::default();
        for attempt in 0..600 {
            learner.learn(&[attempt % 5, 10 + attempt], 1.0, if attempt < 200 { 6.0 } else { 1.0 });
        }
        let factor = learner.factor([0].into_iter());
        assert!((0.7..1.3).contains(&factor), "{factor}");
        assert!((0.7..1.5).contains(&(learner.expected(1.0) * factor)));
    }

    #[test]
    fn one_reward_after_a_long_drought_moves_it_little() {
        let mut learner = Learner::default();
        (0..50_000).for_each(|_| learner.learn(&[1], 0.1, 0.0));
        learner.learn(&[2], 0.1, 100.0);
        assert!(learner.expected(1.0) < 1.0, "{learner:?}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_rewards_make_it_diverge(attempts in prop::collection::vec((0..6u32, 0.001..3f32, 0.0..500f32), 0..300)) {
            let mut learner = Learner::default();
            for (feature, score, reward) in attempts {
                learner.learn(&[feature, 9], score, reward);
                prop_assert!(learner.expected(1.0).is_normal());
                prop_assert!(learner.weights.values().all(|it| it.mean.is_finite() && it.variance > 0.0));
            }
        }
    }
}

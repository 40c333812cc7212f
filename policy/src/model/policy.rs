//! Draws actions from a model's logits, under the mask.

use std::sync::Arc;

use domgym_env::{Action, Observation, Record};
use itertools::Itertools;
use ndarray::{ArrayView1, ArrayView2};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::Model;
use crate::decision::{Decision, Policy, Source};
use crate::error::{Error, Result};
use crate::random::{count_actions, empty_mask, generator};

/// The power of the search's scores by which probabilities are multiplied. At 1, many poor actions outweigh a good one.
const SHARPNESS: f32 = 3.0;

/// A model alone, with no rules and no guard against loops.
#[derive(Debug)]
pub struct ModelPolicy {
    /// The network.
    pub model: Model,
    rng: ChaCha8Rng,
    /// A recurrent model's state after the last observation, and before it.
    state: Vec<f32>,
    earlier_state: Vec<f32>,
    /// The step that led to that observation, by which one that is shown again is known.
    last_step: Option<Arc<Record>>,
}

impl ModelPolicy {
    /// A policy whose draws follow from `seed`.
    pub fn new(model: Model, seed: u64) -> Self {
        let (state, earlier_state, last_step) = Default::default();
        Self { model, rng: generator(seed, Source::Model), state, earlier_state, last_step }
    }

    /// Makes a recurrent model forget its episode.
    pub fn reset(&mut self) {
        (self.state, self.earlier_state, self.last_step) = Default::default();
    }

    /// As [`Model::logits`], for the next observation of an episode. One with an empty history begins another.
    pub fn logits(
        &mut self,
        elements: ArrayView2<f32>,
        page: ArrayView1<f32>,
        history: ArrayView2<f32>,
    ) -> Result<Vec<f32>> {
        let shows_history = self.model.settings.without.iter().flatten().all(|group| group != "history");
        if shows_history && history.first() == Some(&0.0) {
            self.reset();
        }
        let (logits, next) = self.model.run(elements, page, history, &self.state)?;
        self.state = next;
        Ok(logits)
    }

    fn logits_of(
        &mut self,
        Observation { elements, page, history, view, .. }: &Observation,
    ) -> Result<Vec<f32>> {
        match (view.history.first(), &self.last_step) {
            (None, _) => self.reset(),
            (Some(step), Some(last)) if Arc::ptr_eq(step, last) => {}
            (step, _) => {
                (self.earlier_state, self.last_step) = (std::mem::take(&mut self.state), step.cloned())
            }
        }
        let (logits, next) =
            self.model.run(elements.view(), page.view(), history.view(), &self.earlier_state)?;
        self.state = next;
        Ok(logits)
    }

    /// The index of an action that `mask` allows, and its probability among those. It is drawn from the
    /// softmax of the logits, or with `deterministic` is the likeliest.
    pub fn act(
        &mut self,
        elements: ArrayView2<f32>,
        page: ArrayView1<f32>,
        history: ArrayView2<f32>,
        mask: &[i8],
        deterministic: bool,
    ) -> Result<(usize, f32)> {
        let logits = self.logits(elements, page, history)?;
        self.draw(&logits, mask, deterministic)
    }

    /// As [`Policy::decide_weighted`], but with no decision if the model rules out all that the mask allows.
    pub(crate) fn propose(
        &mut self,
        observation: &Observation,
        scores: &[(Action, f32)],
    ) -> Result<Option<Decision>> {
        let Observation { layout, mask, .. } = observation;
        let mut logits = self.logits_of(observation)?;
        // A select has a score for each of its options.
        for (action, score) in scores.iter().copied().into_grouping_map().max_by(|_, a, b| a.total_cmp(b)) {
            if let Some(logit) = layout.index(action).and_then(|index| logits.get_mut(index)) {
                *logit += SHARPNESS * score.max(f32::MIN_POSITIVE).ln();
            }
        }
        let is_ruled_out = |action: Action| {
            layout.index(action).and_then(|index| logits.get(index)) == Some(&f32::NEG_INFINITY)
        };
        let allowed = observation.actions().count();
        if allowed > 0 && observation.actions().all(is_ruled_out) {
            return Ok(None);
        }
        let (index, probability) = self.draw(&logits, &mask.to_vec(), false)?;
        Ok(Some(Decision {
            action: layout.action(index),
            source: Source::Model,
            confidence: probability,
            reason: format!("drawn by the model from {}", count_actions(allowed)),
        }))
    }

    fn draw(&mut self, logits: &[f32], mask: &[i8], deterministic: bool) -> Result<(usize, f32)> {
        if mask.len() != logits.len() {
            let message =
                format!("the mask has {} entries, but there are {} actions", mask.len(), logits.len());
            return Err(Error::Invalid(message));
        }
        if mask.iter().all(|allowed| *allowed == 0) {
            return Err(empty_mask());
        }
        let point = (!deterministic).then(|| self.rng.random());
        choose(logits, mask, point).ok_or_else(|| self.model.not_finite())
    }
}

impl Policy for ModelPolicy {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        self.decide_weighted(observation, &[])
    }

    fn decide_weighted(&mut self, observation: &Observation, scores: &[(Action, f32)]) -> Result<Decision> {
        self.propose(observation, scores)?.ok_or_else(|| self.model.not_finite())
    }

    fn start_episode(&mut self, observation: &Observation) -> Result<()> {
        self.reset();
        self.decide(observation).map(drop)
    }

    fn observe(&mut self, observation: &Observation) -> Result<()> {
        if self.model.state_size > 0 { self.logits_of(observation).map(drop) } else { Ok(()) }
    }
}

/// The allowed action at `point`, from 0 to 1, of the cumulative softmax; with no point, the likeliest.
/// `None` if the allowed logits make no distribution.
pub(super) fn choose(logits: &[f32], mask: &[i8], point: Option<f64>) -> Option<(usize, f32)> {
    let allowed = || logits.iter().copied().enumerate().filter(|(index, _)| mask[*index] != 0);
    let (likeliest, peak) = allowed().reduce(|best, next| if next.1 > best.1 { next } else { best })?;
    let weight = |logit: f32| f64::from(logit - peak).exp();
    let total: f64 = allowed().map(|(_, logit)| weight(logit)).sum();
    if !total.is_finite() {
        return None;
    }
    let drawn = point.and_then(|point| {
        let mut left = point * total;
        allowed().find(|(_, logit)| {
            left -= weight(*logit);
            left < 0.0
        })
    });
    let (index, logit) = drawn.unwrap_or((likeliest, peak));
    Some((index, (weight(logit) / total) as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_softmax_is_over_allowed_actions_only() {
        let logits = [0.0, f32::NAN, 3f32.ln(), 50.0, f32::NEG_INFINITY];
        let mask = [1, 0, 1, 0, 1];
        assert_eq!(choose(&logits, &mask, Some(0.24)), Some((0, 0.25)));
        assert_eq!(choose(&logits, &mask, Some(0.26)), Some((2, 0.75)));
        assert_eq!(choose(&logits, &mask, Some(1.0)), Some((2, 0.75)));
        assert_eq!(choose(&logits, &mask, None), Some((2, 0.75)));
    }

    #[test]
    fn logits_that_make_no_distribution_are_refused() {
        for logits in [[0.0, f32::NAN], [f32::NAN, 0.0], [0.0, f32::INFINITY], [f32::NEG_INFINITY; 2]] {
            assert_eq!(choose(&logits, &[1, 1], None), None, "{logits:?}");
        }
    }
}

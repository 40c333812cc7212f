//! A model's part in the search: it corrects the score of each action, and names the features to adapt by.

use std::sync::Arc;

use domgym_env::{Action, Observation};
use parking_lot::Mutex;

use super::features::Words;
use super::keys::Candidate;
use crate::counts::{CountWeights, Counts};
use crate::model::Model;

/// Makes a search learn. Its clones share the model.
#[derive(Debug, Clone)]
pub struct Valuer(Arc<Mutex<Shared>>);

#[derive(Debug)]
struct Shared {
    /// None if its logits only choose among actions, and so have no scale.
    model: Option<Model>,
    samples: Option<Vec<Sample>>,
}

/// One attempt, to train a model on. Its logit, with the weights of its counts, should be the logarithm of
/// `reward / expected`, on average.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the other fields need no words")]
pub struct Sample {
    pub observation: Arc<Observation>,
    pub action: Action,
    pub counts: Counts,
    /// From the action's score without any model, the attempt's steps, and the run's latest rewards.
    pub expected: f32,
    pub reward: f32,
}

impl Valuer {
    /// With `keeps_samples`, it holds each attempt until [`take_samples`](Self::take_samples).
    pub fn new(model: Model, keeps_samples: bool) -> Self {
        let (model, samples) = (model.count_weights.is_some().then_some(model), keeps_samples.then(Vec::new));
        Self(Arc::new(Mutex::new(Shared { model, samples })))
    }

    /// The attempts so far.
    pub fn take_samples(&self) -> Vec<Sample> {
        self.0.lock().samples.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn count_weights(&self) -> CountWeights {
        self.0.lock().model.as_ref().and_then(|model| model.count_weights).unwrap_or_default()
    }

    pub(super) fn add_sample(&self, sample: Sample) {
        if let Some(samples) = &mut self.0.lock().samples {
            samples.push(sample);
        }
    }

    pub(super) fn rate(&self, observation: &Observation, candidates: &mut [Candidate]) {
        let Observation { layout, elements, page, history, view, .. } = observation;
        let mut shared = self.0.lock();
        let model = shared.model.as_mut().filter(|_| !candidates.is_empty());
        // The policy runs the same model, and ends the run if that fails.
        let logits = model.and_then(|model| model.logits(elements.view(), page.view(), history.view()).ok());
        for (action, keys) in candidates {
            let logit = logits.as_ref().zip(layout.index(*action)).and_then(|(all, index)| all.get(index));
            keys.value = logit.copied().filter(|it| it.is_finite()).unwrap_or(0.0);
            keys.words = Some(Words::of(view, *action));
        }
    }
}

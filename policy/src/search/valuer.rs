//! A model's part in the search: it corrects the score of each action, and names the features to adapt by.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use domgym_env::text::{fold_variable_parts, words};
use domgym_env::{Action, Observation, View, address_shape, local_part};

use super::keys::{Candidate, Words, key};
use crate::model::Model;

/// A model may change a score by a factor of up to e to this power.
const LARGEST_VALUE: f32 = 1.5;

/// Makes a search learn. Its clones share the model.
#[derive(Debug, Clone)]
pub struct Valuer(Arc<Mutex<Shared>>);

#[derive(Debug)]
struct Shared {
    /// None if its logits only choose among actions, and so have no scale.
    model: Option<Model>,
    samples: Option<Vec<Sample>>,
}

/// One attempt, to train a model on. Its logit should be the logarithm of `reward / expected`, on average.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the other fields need no words")]
pub struct Sample {
    pub observation: Arc<Observation>,
    pub action: Action,
    /// From the action's score without any model, and from the run's latest rewards.
    pub expected: f32,
    pub reward: f32,
}

impl Valuer {
    /// With `keeps_samples`, it holds each attempt until [`take_samples`](Self::take_samples).
    pub fn new(model: Model, keeps_samples: bool) -> Self {
        let (model, samples) = (model.predicts_values().then_some(model), keeps_samples.then(Vec::new));
        Self(Arc::new(Mutex::new(Shared { model, samples })))
    }

    /// The attempts so far.
    pub fn take_samples(&self) -> Vec<Sample> {
        self.lock().samples.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn add_sample(&self, sample: Sample) {
        if let Some(samples) = &mut self.lock().samples {
            samples.push(sample);
        }
    }

    pub(super) fn rate(&self, observation: &Observation, candidates: &mut [Candidate]) {
        let Observation { layout, elements, page, history, view, .. } = observation;
        let mut shared = self.lock();
        let model = shared.model.as_mut().filter(|_| !candidates.is_empty());
        // The policy runs the same model, and ends the run if that fails.
        let logits = model.and_then(|model| model.logits(elements.view(), page.view(), history.view()).ok());
        for (action, keys) in candidates {
            let logit = logits.as_ref().zip(layout.index(*action)).and_then(|(all, index)| all.get(index));
            keys.value =
                logit.filter(|it| it.is_finite()).map_or(0.0, |it| it.clamp(-LARGEST_VALUE, LARGEST_VALUE));
            keys.words = words_of(view, *action);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The verb with the role, and then with the first words of the name and the last of the address.
fn words_of(view: &View, action: Action) -> Words {
    let mut keys = Words::default();
    let (verb, control) = match action {
        Action::Page(verb) => (verb.name(), None),
        Action::Slot(_, verb) => (verb.name(), view.control_of(action)),
    };
    keys[0] = key(10, &[verb, control.map_or("", |control| control.role.name())]);
    let Some(control) = control else { return keys };
    let name = words(&fold_variable_parts(&control.name));
    let address =
        control.href.as_deref().map(|href| words(&address_shape(local_part(href)))).unwrap_or_default();
    let is_word = |word: &&String| word.chars().all(char::is_alphabetic);
    let chosen = name.iter().filter(is_word).take(2).chain(address.iter().rev().filter(is_word).take(2));
    for (slot, word) in keys[1..].iter_mut().zip(chosen) {
        *slot = key(11, &[verb, word]);
    }
    keys
}

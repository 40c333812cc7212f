//! Rules where they are sure, the model elsewhere, and the rules again where the model loops.

use domgym_env::{Action, Observation};

use crate::decision::{Decision, Policy};
use crate::error::{Error, Result};
use crate::model::{Model, ModelPolicy};
use crate::rules::{Proposal, RulePolicy, Rules};

/// The first rule whose confidence reaches the threshold acts. If none does, the model acts, unless its
/// choice loops: then the rules decide as they would alone. A model that fails is an error, or the rules'
/// play would pass for the model's.
#[derive(Debug)]
pub struct Hybrid {
    rules: Chaperone,
    model: ModelPolicy,
}

impl Hybrid {
    /// Fails unless `threshold` is from 0 (any rule that matches acts) to 1 (only a certain one does).
    pub fn new(rules: Rules, model: Model, threshold: f32, seed: u64) -> Result<Self> {
        Ok(Self { rules: Chaperone::new(rules, threshold, seed)?, model: ModelPolicy::new(model, seed) })
    }
}

impl Policy for Hybrid {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        if let Some(decision) = self.rules.step_in(observation)? {
            return Ok(decision);
        }
        let Some(mut decision) = self.model.propose(observation)? else {
            return self.rules.fall_back(observation, "the model rules out every allowed action");
        };
        if let Some(fallback) = self.rules.overrule(observation, decision.action)? {
            return Ok(fallback);
        }
        decision.reason += &match &self.rules.unsure {
            Some(best) => {
                format!("; the best rule, {}, has {:.2}", self.rules.policy.name(best), best.confidence)
            }
            None => "; no rule matches".to_owned(),
        };
        Ok(decision)
    }
}

/// The rules' part of a [`Hybrid`], for a model that is being trained elsewhere.
#[derive(Debug)]
pub struct Chaperone {
    policy: RulePolicy,
    threshold: f32,
    /// The best proposal for the step that was left to the model.
    unsure: Option<Proposal>,
}

impl Chaperone {
    /// See [`Hybrid::new`].
    pub fn new(rules: Rules, threshold: f32, seed: u64) -> Result<Self> {
        if !(0.0..=1.0).contains(&threshold) {
            return Err(Error::Invalid(format!("the threshold is {threshold}, but must be from 0 to 1")));
        }
        Ok(Self { policy: RulePolicy::new(rules, seed), threshold, unsure: None })
    }

    /// A rule's decision, or none if the step is the model's. It must be shown every observation.
    pub fn step_in(&mut self, observation: &Observation) -> Result<Option<Decision>> {
        self.unsure = self.policy.propose(observation, self.threshold);
        let sure = self.unsure.take_if(|proposal| proposal.confidence >= self.threshold);
        sure.map(|proposal| self.policy.adopt(observation, Some(proposal))).transpose()
    }

    /// What to do instead, if the model's `action` would loop.
    pub fn overrule(&mut self, observation: &Observation, action: Action) -> Result<Option<Decision>> {
        if !self.policy.would_loop(observation, action) {
            return Ok(None);
        }
        let trouble = format!("the model's choice, {}, would loop", observation.view.describe(action));
        self.fall_back(observation, &trouble).map(Some)
    }

    /// What the rules alone do in a step that [`Self::step_in`] has left to the model.
    pub fn fall_back(&mut self, observation: &Observation, trouble: &str) -> Result<Decision> {
        let mut decision = self.policy.adopt(observation, self.unsure.take())?;
        decision.reason += &format!("; fallback, since {trouble}");
        Ok(decision)
    }
}

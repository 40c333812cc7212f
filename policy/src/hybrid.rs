//! Rules where they are confident, the model elsewhere, and the rules again where the model loops.

use domgym_env::{Action, Observation};

use crate::decision::{Decision, Policy};
use crate::error::Result;
use crate::model::{Model, ModelPolicy};
use crate::rules::{RulePolicy, Rules};

/// The first rule whose confidence reaches the threshold acts. If none does, the model acts, unless its
/// choice loops: then the rules decide as they would alone. A model that fails is an error, or the rules'
/// results would pass for the model's.
#[derive(Debug)]
pub struct Hybrid {
    rules: RulePolicy,
    model: ModelPolicy,
}

impl Hybrid {
    /// See [`RulePolicy::with_threshold`].
    pub fn new(rules: Rules, model: Model, threshold: f32, seed: u64) -> Result<Self> {
        Ok(Self {
            rules: RulePolicy::with_threshold(rules, threshold, seed)?,
            model: ModelPolicy::new(model, seed),
        })
    }

    /// Its model.
    pub fn model(&self) -> &Model {
        &self.model.model
    }
}

impl Policy for Hybrid {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        self.decide_weighted(observation, &[])
    }

    fn decide_weighted(&mut self, observation: &Observation, scores: &[(Action, f32)]) -> Result<Decision> {
        if let Some(decision) = self.rules.decide_if_confident(observation) {
            return self.observe(observation).map(|()| decision);
        }
        let Some(mut decision) = self.model.propose(observation, scores)? else {
            return self.rules.fall_back(observation, "the model rules out every allowed action");
        };
        if let Some(fallback) = self.rules.break_loop(observation, decision.action)? {
            return Ok(fallback);
        }
        decision.reason += &match self.rules.best_rule() {
            Some((name, confidence)) => format!("; the best rule, {name}, has {confidence:.2}"),
            None => "; no rule matches".to_owned(),
        };
        Ok(decision)
    }

    fn start_episode(&mut self, observation: &Observation) -> Result<()> {
        self.model.reset();
        self.decide(observation).map(drop)
    }

    fn observe(&mut self, observation: &Observation) -> Result<()> {
        self.model.observe(observation)
    }
}

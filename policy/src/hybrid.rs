//! Rules where they are sure, the model elsewhere, and the rules again where the model fails.

use domgym_env::Observation;

use crate::decision::{Decision, Policy};
use crate::error::{Error, Result};
use crate::model::{Model, ModelPolicy};
use crate::rules::{RulePolicy, Rules};

/// The first rule whose confidence reaches the threshold acts. If none does, the model acts, unless its
/// choice is unusable or loops: then the rules decide as they would alone.
#[derive(Debug)]
pub struct Hybrid {
    rules: RulePolicy,
    model: ModelPolicy,
    threshold: f32,
}

impl Hybrid {
    /// Fails unless `threshold` is from 0 (any rule that matches acts) to 1 (only a certain one does).
    pub fn new(rules: Rules, model: Model, threshold: f32, seed: u64) -> Result<Self> {
        if !(0.0..=1.0).contains(&threshold) {
            return Err(Error::Invalid(format!("the threshold is {threshold}, but must be from 0 to 1")));
        }
        Ok(Self { rules: RulePolicy::new(rules, seed), model: ModelPolicy::new(model, seed), threshold })
    }
}

impl Policy for Hybrid {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        let proposal = self.rules.propose(observation, self.threshold);
        if proposal.as_ref().is_some_and(|proposal| proposal.confidence >= self.threshold) {
            return self.rules.adopt(observation, proposal);
        }
        let trouble = match self.model.decide(observation) {
            Ok(decision) if self.rules.would_loop(observation, decision.action) => {
                format!("the model's choice, {}, would loop", observation.view.describe(decision.action))
            }
            Ok(mut decision) => {
                decision.reason += &match &proposal {
                    Some(best) => {
                        format!("; the best rule, {}, has {:.2}", self.rules.name(best), best.confidence)
                    }
                    None => "; no rule matches".to_owned(),
                };
                return Ok(decision);
            }
            Err(error) => error.to_string(),
        };
        let mut decision = self.rules.adopt(observation, proposal)?;
        decision.reason += &format!("; fallback, since {trouble}");
        Ok(decision)
    }
}

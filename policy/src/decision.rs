//! What every policy is, and what it answers.

use domgym_env::{Action, Observation};
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Chooses actions. One policy follows one environment, since it may remember the steps that it saw.
pub trait Policy: Send {
    /// Chooses an action that the observation's mask allows.
    ///
    /// The caller need not take it, and may ask again: a policy learns only from the observation's history.
    fn decide(&mut self, observation: &Observation) -> Result<Decision>;
}

/// An action, with who chose it, how surely and why.
#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    /// What to do.
    pub action: Action,
    /// Who chose it.
    pub source: Source,
    /// From 0 to 1: a rule's confidence, or the probability with which the action was drawn.
    pub confidence: f32,
    /// Why, in one line that is safe to print. A rule's reason starts with its name.
    pub reason: String,
}

/// Who made a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A rule.
    Rule,
    /// The model.
    Model,
    /// Chance.
    Random,
}

impl Source {
    /// The name used in reports and Python.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Rule => "rule",
            Self::Model => "model",
            Self::Random => "random",
        }
    }
}

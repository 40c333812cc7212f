//! What every policy is, and what it answers.

use std::sync::Arc;

use domgym_env::{Action, Observation, Record};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Chooses actions. One policy follows one environment, since it may remember the steps that it saw.
pub trait Policy: Send {
    /// Chooses an action that the observation's mask allows.
    ///
    /// The caller need not take it, and may ask again: a policy learns only from the observation's history.
    fn decide(&mut self, observation: &Observation) -> Result<Decision>;

    /// As [`decide`](Self::decide), where the search has a score for some of the actions. A model's probabilities are
    /// multiplied by those. Unless this is overridden, they are ignored.
    fn decide_weighted(&mut self, observation: &Observation, _scores: &[(Action, f32)]) -> Result<Decision> {
        self.decide(observation)
    }

    /// Shows it the start page of an episode whose first steps the search may take. Unless this is overridden,
    /// it is asked to decide and the answer is dropped.
    fn start_episode(&mut self, observation: &Observation) -> Result<()> {
        self.decide(observation).map(drop)
    }

    /// Shows it an observation on which somebody else decides. A recurrent model must see them all.
    fn observe(&mut self, _observation: &Observation) -> Result<()> {
        Ok(())
    }
}

/// An action, with who chose it, how confidently and why.
#[derive(Debug, Clone, PartialEq)]
pub struct Decision<A = Action> {
    /// What to do.
    pub action: A,
    /// Who chose it.
    pub source: Source,
    /// From 0 to 1: a rule's confidence, the probability with which the action was drawn, or a gesture's score.
    pub confidence: f32,
    /// Why, in one line that is safe to print. A rule's reason starts with its name.
    pub reason: String,
}

/// A step as an environment takes it.
#[derive(Debug, Clone, PartialEq)]
pub enum Move {
    /// By [`Env::step`](domgym_env::Env::step).
    Act(Action),
    /// By [`Env::replay`](domgym_env::Env::replay).
    Replay(Arc<Record>),
}

/// Who decided a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[derive(strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// A rule.
    Rule,
    /// The model, or a custom policy.
    Model,
    /// A random draw.
    Random,
    /// The search, which pressed keys or drew a stroke.
    Gesture,
    /// One of the user's scenarios, which a hunt begins with.
    Scenario,
    /// The search, on its way back to a state with untried actions.
    Return,
    /// An experiment, which follows a plan of its own.
    Experiment,
    /// The explorer, which opened a link in a mail.
    Mail,
}

impl Decision {
    pub(crate) fn map(self, to_move: impl FnOnce(Action) -> Move) -> Decision<Move> {
        let Self { action, source, confidence, reason } = self;
        Decision { action: to_move(action), source, confidence, reason }
    }
}

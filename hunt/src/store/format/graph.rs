//! The states that a run reached, and the controls that it did not.

use domgym_env::Label;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The states, in the order first seen, and the ways between them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    pub states: Vec<State>,
    /// One for each pair of different states that a step led between.
    pub edges: Vec<Edge>,
}

/// A page, with its near-duplicates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct State {
    pub id: u32,
    /// Where it was first seen, relative to the app's origin unless it lies on another.
    pub url: String,
    pub title: String,
    pub labels: Vec<Label>,
    /// Whether an episode began in it.
    pub start: bool,
    pub first_step: u64,
    /// 0 if only the earlier run that this one started from reached it.
    pub visits: u64,
    /// How many kinds of control it has that were never used.
    pub untried: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    /// An action that leads there, in plain words.
    pub description: String,
    pub count: u64,
}

/// A control that was seen and never used, nor was any like it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unreached {
    /// The first state that had it.
    pub state: u32,
    /// Such as `link "Admin"`.
    pub description: String,
    pub why: Why,
}

/// Why a control was never used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Why {
    /// The run ended first.
    Untried,
    Disabled,
    Covered,
    /// It leads out of scope, or matches an `avoid` pattern.
    Forbidden,
}

/// Kinds of control. The same button in each row of a list is one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Controls {
    pub seen: usize,
    pub used: usize,
}

//! What a run stores. Everything that it knows follows from these, in order.

use std::collections::BTreeSet;

use domgym_env::{Config, Signal};
use serde::{Deserialize, Serialize};

use super::findings::Verdict;
use super::usability::{Obstacle, Usability};
use crate::graph::{Discovery, Graph, Offer};
use crate::options::RunOptions;
use crate::store::format::{Finding, Heading, Rate, Recheck, StepLine};
use crate::store::login_wall::Sign;
use crate::store::trajectory::Spot;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The run began, or was resumed.
    Called(Box<Call>),
    /// It starts from an earlier run's graph.
    Inherited(Box<Graph>),
    /// These findings of that run are to be replayed.
    Adopted(Vec<Finding>),
    /// A finding of that run was replayed.
    Rechecked(Recheck),
    Episode(Box<Opening>),
    Step(Box<Stride>),
    /// The time was up at this second, and the steps in flight were cancelled.
    TimedOut(f64),
    /// A finding was replayed, or its steps were shortened.
    Judged(Box<Verdict>),
    /// All that the replays of a finding's steps have come to, by its id.
    Rated(String, Rate),
    /// More seconds were spent on replaying.
    Replayed(f64),
    Warned(String),
}

/// What a run was asked to do. It holds no secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub heading: Heading,
    pub options: RunOptions,
    /// As the first worker had them, redacted.
    pub settings: Config,
    /// The start page as it was given, with its placeholders.
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Opening {
    pub worker: u32,
    pub start_page: usize,
    /// Of the page's `Math.random`.
    pub seed: u64,
    pub seconds: f64,
    pub sight: Sight,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Stride {
    pub line: StepLine,
    pub offer: Option<Offer>,
    /// If the tab froze or crashed, the kind of action that is to blame.
    pub culprit: Option<u32>,
    /// Whether the control is of a sort that must do something when it is clicked.
    pub must_act: bool,
    /// If it sent a form that it had filled with plausible values, whether that was refused.
    pub refused: Option<bool>,
    pub sight: Sight,
}

/// What was seen at the end of a step, less what the run knew.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sight {
    pub spot: Spot,
    /// None if the page was not read anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discovery: Option<Discovery>,
    /// If the page only mixed what the run had seen, the state most like it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub like: Option<u32>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub functions: BTreeSet<u64>,
    /// The ids of findings and suspicions, each with its signal if it is new.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signals: Vec<(String, Option<Signal>)>,
    /// The `ignore` patterns that matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<Sign>,
    #[serde(skip_serializing_if = "Usability::is_shown")]
    pub usability: Usability,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<Obstacle>,
}

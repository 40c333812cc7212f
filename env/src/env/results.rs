//! What a reset and a step give.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::action::Record;
use crate::config::{Config, Detail};
use crate::driver::{Activity, Reaction};
use crate::observation::Observation;
use crate::page::{Coverage, Signal, Write};
use crate::reward::Reward;

/// The beginning of an episode.
#[derive(Debug, Clone)]
pub struct Start {
    /// The start page.
    pub observation: Arc<Observation>,
    /// Which start page it is: 0 for `url`, and from 1 on those of `start_pages`.
    pub start_page: usize,
    /// The seed of this episode's page, for [`Env::reset_for_replay`].
    pub seed: u64,
    /// A key for each JavaScript function that ran, the same in every run and copy of the app.
    pub functions: Vec<u64>,
    /// The lines of `app.source` that ran for it, and for starting and resetting the app.
    pub lines: Coverage,
    /// Signs of bugs from loading it.
    pub signals: Vec<Signal>,
    /// What was odd about loading it, but may be no bug.
    pub suspicions: Vec<Signal>,
    /// What the network did while it loaded.
    pub activity: Activity,
    /// What was asked for besides.
    pub details: Details,
}

/// What one action led to.
#[derive(Debug, Clone)]
pub struct Step {
    /// The page after it had finished reacting.
    pub observation: Arc<Observation>,
    /// What the step earned, part by part.
    pub reward: Reward,
    /// Whether the episode has reached an end of its own: the task ended, or the tab froze or crashed.
    pub terminated: bool,
    /// Whether the episode was cut short by its limit of steps.
    pub truncated: bool,
    /// On the last step of a task, whether it succeeded.
    pub success: Option<bool>,
    /// The action, and what became of it.
    pub record: Arc<Record>,
    /// Whether the action was blocked before the page got any input, so that it is safe to try again.
    pub was_withheld: bool,
    /// Signs of bugs. Each is of a kind that [is a finding](crate::SignalKind::is_finding).
    pub signals: Vec<Signal>,
    /// What was odd, but may be no bug. It changes neither the outcome nor the reward.
    pub suspicions: Vec<Signal>,
    /// The requests that may have changed the app's data, in the order sent.
    pub writes: Vec<Write>,
    /// What else the network did.
    pub activity: Activity,
    /// What was asked for besides.
    pub details: Details,
    /// How many JavaScript functions ran for the first time.
    pub new_functions: u32,
    /// The keys of those functions, perhaps among others that ran. See [`Start::functions`].
    pub functions: Vec<u64>,
    /// How many lines of `app.source` ran for the first time.
    pub new_lines: u32,
    /// Those lines, perhaps among others that ran.
    pub lines: Coverage,
}

/// How much has been reached since the last reset with a seed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    /// Distinct JavaScript functions run.
    pub functions: usize,
    /// States that showed something for the first time.
    pub states: usize,
}

/// What [`Config::info`] asks for, and what the task adds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Details {
    /// The id of the state that the page is in.
    pub state: Option<u32>,
    /// In order and each once: the ids of the JavaScript functions that ran, and of the lines of `app.source` that the
    /// server reported. They are the same in every run and copy of the app.
    pub code: Option<Vec<u64>>,
    /// As in [`Step::writes`].
    pub writes: Option<Vec<Write>>,
    /// See [`Remarks::info`](crate::Remarks::info).
    pub task: Map<String, Value>,
}

impl Details {
    pub(super) fn of(config: &Config, state: u32, reaction: &Reaction, lines: &Coverage) -> Self {
        let wants = |detail| config.info.contains(&detail);
        let code = || reaction.functions.iter().copied().chain(lines.ids()).sorted().dedup().collect();
        Self {
            state: wants(Detail::State).then_some(state),
            code: wants(Detail::Code).then(code),
            writes: wants(Detail::Writes).then(|| reaction.writes.clone()),
            task: Map::new(),
        }
    }
}

//! `steps.jsonl`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Lines, Record, Reward};
use serde::{Deserialize, Serialize};

use super::{DecisionSource, unreadable};

pub const STEPS_FILE: &str = "steps.jsonl";

/// One line of `steps.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepLine {
    pub format: u32,
    /// Counts from 1 through the whole run, as `episode` does.
    pub step: u64,
    pub episode: u64,
    /// Counts from 0.
    pub worker: u32,
    /// Seconds of exploring at its end.
    pub seconds: f64,
    pub record: Arc<Record>,
    pub decision: StepDecision,
    pub reward: f32,
    pub reward_parts: Reward,
    /// Where the step ended, as `state` is.
    pub url: String,
    pub state: u32,
    /// The writing requests that the app accepted, as in the report's `writes`.
    pub writes: Vec<String>,
    /// The ids of the findings that showed in it.
    pub findings: Vec<String>,
    /// By file, the lines of `app.source` that no earlier step of the run had run.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub new_lines: BTreeMap<String, Lines>,
}

/// What decided a step, with what confidence, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepDecision {
    pub source: DecisionSource,
    /// From 0 to 1.
    pub confidence: f32,
    pub reason: String,
}

impl StepLine {
    /// Every step of the run in `folder`, in order, read one at a time.
    pub fn read_all(folder: &Path) -> Result<impl Iterator<Item = Result<Self>>> {
        let path = folder.join(STEPS_FILE);
        let lines = BufReader::new(File::open(&path).map_err(|error| unreadable(&path, error))?).lines();
        Ok(lines.map(move |line| {
            let line = line.map_err(|error| unreadable(&path, error))?;
            serde_json::from_str(&line).map_err(|error| unreadable(&path, error))
        }))
    }
}

//! What one run of a scenario came to, as reports keep it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Lookup, Scenario};
use crate::assertions::{Judgement, Verdict};

/// What a run came to. Nothing in it is secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Played {
    pub name: String,
    pub file: String,
    pub tags: Vec<String>,
    /// From 1, if it has a data set.
    pub row: Option<usize>,
    pub url: String,
    pub verdict: Verdict,
    /// Whether it has steps alone, and so shows only what the page says.
    pub page_only: bool,
    /// Why it did not pass.
    pub message: Option<String>,
    /// Whether the app, the browser or a command kept it from running to its end.
    pub could_not_run: bool,
    /// The ids of the pieces that the verdict rests on.
    pub evidence: Vec<String>,
    pub steps: Vec<Progress>,
    pub checks: Vec<Judgement>,
    pub variables: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub seconds: f64,
}

/// What became of one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: String,
    pub state: StepState,
    pub control: Option<String>,
    pub lookup: Option<Lookup>,
    pub cleared: Vec<String>,
    /// The steps that `act` came to.
    pub planned: Vec<String>,
    pub evidence: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Done,
    Failed,
    NotReached,
}

impl Played {
    pub(super) fn new(scenario: &Scenario, row: usize) -> Self {
        Self {
            name: scenario.name.clone(),
            file: scenario.path.display().to_string(),
            tags: scenario.tags.clone(),
            row: (!scenario.data.rows.is_empty()).then_some(row + 1),
            page_only: scenario.inquiry.checks.is_empty(),
            ..Self::default()
        }
    }

    /// Its name, with its row if it has one.
    pub fn title(&self) -> String {
        self.row.map_or(self.name.clone(), |row| format!("{} [row {row}]", self.name))
    }

    /// Its verdict, with how much a pass is worth.
    pub fn standing(&self) -> &'static str {
        if self.page_only && self.verdict == Verdict::Passed {
            "passed (page only)"
        } else {
            self.verdict.name()
        }
    }
}

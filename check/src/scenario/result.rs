//! The result of one run of a scenario, as reports keep it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Scenario;
use crate::assertions::{CheckResult, Verdict};
use crate::executor::Lookup;

/// Nothing in it is secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub name: String,
    pub file: String,
    pub tags: Vec<String>,
    /// From 1, if it has a data set.
    pub row: Option<usize>,
    pub url: String,
    pub verdict: Verdict,
    /// Whether it has no check that needs more than the page, and so shows only what the page says.
    pub page_only: bool,
    /// Why it did not pass.
    pub message: Option<String>,
    /// Whether the app, the browser or a command kept it from running to its end.
    pub could_not_run: bool,
    /// The ids of the pieces that the verdict rests on.
    pub evidence: Vec<String>,
    pub steps: Vec<StepResult>,
    pub checks: Vec<CheckResult>,
    pub variables: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub seconds: f64,
    /// With retries: the other attempts, none of which passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<RunResult>,
}

/// What became of one step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    pub step: String,
    pub state: StepState,
    pub control: Option<String>,
    pub lookup: Option<Lookup>,
    pub cleared: Vec<String>,
    /// The steps that a model planned for `act`.
    pub planned: Vec<String>,
    /// The id of the screenshot after it, in a run that did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
    pub evidence: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Done,
    Failed,
    #[default]
    NotReached,
}

impl RunResult {
    pub fn new(scenario: &Scenario, row: usize) -> Self {
        Self {
            name: scenario.name.clone(),
            file: scenario.path.display().to_string(),
            tags: scenario.keys.tags.clone(),
            row: (!scenario.data.rows.is_empty()).then_some(row + 1),
            page_only: scenario.verification.checks.iter().all(|check| check.page_only)
                && !scenario.keys.outcome.as_ref().is_some_and(|outcome| outcome.needs_data()),
            ..Self::default()
        }
    }

    /// The result of all `attempts`, and then this one. An outage on a retry does not undo a failure.
    pub fn after(mut self, mut attempts: Vec<Self>) -> Self {
        match attempts.iter_mut().max_by_key(|attempt| attempt.verdict) {
            Some(worst) if self.verdict == Verdict::Passed => {
                let (cause, number) = (worst.message.clone().unwrap_or_default(), attempts.len() + 1);
                (self.verdict, self.message) = (
                    Verdict::Flaky,
                    Some(format!("it passed only on attempt {number}; before that: {cause}")),
                );
            }
            Some(worst) if worst.verdict > self.verdict => std::mem::swap(worst, &mut self),
            _ => {}
        }
        Self { attempts, ..self }
    }

    /// Its name, with its row if it has one.
    pub fn title(&self) -> String {
        self.row.map_or(self.name.clone(), |row| format!("{} [row {row}]", self.name))
    }

    /// Its verdict, with how much a pass is worth.
    pub fn label(&self) -> &'static str {
        if self.page_only && self.verdict == Verdict::Passed {
            "passed (page only)"
        } else {
            self.verdict.name()
        }
    }
}

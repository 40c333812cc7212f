//! `report.json`.

use std::collections::BTreeMap;
use std::path::Path;

use domgym_check::error::Result;
use domgym_check::output::REPORT_FILE;
use domgym_env::{Config, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    Cause, ChangeCoverage, Controls, DecisionSource, Diversity, Evidence, FORMAT, Finding, FixStatus,
    Limitation, LineCoverage, Retested, StateMap, TimelinePoint, Unreached, unreadable,
};
use crate::options::{FailOn, PolicyKind};

/// What one run of `domgym explore` found and reached. Keys may be added without a new format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = format!("domgym report.json, format {FORMAT}"))]
pub struct Report {
    #[schemars(extend("const" = FORMAT))]
    pub format: u32,
    /// The version of domgym.
    pub version: String,
    #[serde(flatten)]
    pub info: RunInfo,
    /// Why the run ended.
    pub ended: EndReason,
    /// The error that ended it.
    pub error: Option<String>,
    /// Whether the app asked for a login that the run never got past.
    pub stuck_at_login: bool,
    /// Why the run saw too little of the app for a verdict, or null. Such a run never exits with 0.
    #[serde(default)]
    pub unexplored: Option<Cause>,
    /// What limited the run. Each is among the `warnings` too.
    #[serde(default, rename = "hindrances")]
    pub limitations: Vec<Limitation>,
    pub duration: Durations,
    pub steps: u64,
    pub episodes: u64,
    /// Distinct JavaScript functions run.
    pub functions: usize,
    /// The lines that ran and those that did not. Absent if no source file is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<LineCoverage>,
    /// The same for the changed lines, with `--changed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<ChangeCoverage>,
    /// The states that showed something new. A new mix of known parts counts as the state most like it.
    pub states: usize,
    /// Distinct addresses reached, with ids and the values of the query folded.
    pub routes: usize,
    #[serde(default)]
    pub controls: Controls,
    /// The writing requests that the app accepted, counted by method and route, with ids folded.
    pub writes: BTreeMap<String, u64>,
    /// Steps, by what decided them. `return` is a step on the way back to a state with untried actions.
    #[schemars(extend("propertyNames" = {"enum": DecisionSource::VARIANTS}))]
    pub decisions: BTreeMap<DecisionSource, u64>,
    /// Steps, by their outcome.
    #[schemars(extend("propertyNames" = {"enum": Outcome::ALL}))]
    pub outcomes: BTreeMap<Outcome, u64>,
    pub diversity: Diversity,
    pub warnings: Vec<String>,
    /// Confirmed ones first, and of those the new ones.
    pub findings: Vec<Finding>,
    /// What is only suspicious. These are not replayed.
    pub suspicions: Vec<Finding>,
    /// How often each `ignore` pattern matched.
    pub ignored: BTreeMap<String, u64>,
    /// What became of the findings of the earlier run that this one started from.
    #[serde(rename = "rechecked")]
    pub retested: Vec<Retested>,
    /// The pieces that findings and suspicions cite.
    pub evidence: Vec<Evidence>,
    /// How much had been reached at points of the run, the last step among them.
    #[schemars(length(max = 500))]
    pub timeline: Vec<TimelinePoint>,
    pub graph: StateMap,
    /// Controls that were seen and never used, nor was any like them.
    #[schemars(length(max = 500))]
    pub unreached: Vec<Unreached>,
    /// The environment's settings, named as in domgym.yaml, without secrets.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub settings: Config,
}

/// What a run was asked to do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunInfo {
    /// The start page.
    pub url: String,
    pub seed: u64,
    pub policy: PolicyKind,
    pub workers: u32,
    pub fail_on: FailOn,
    /// In UTC.
    #[schemars(extend("format" = "date-time"))]
    pub started: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EndReason {
    #[default]
    Steps,
    Time,
    Interrupted,
    Error,
}

/// In seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Durations {
    #[schemars(range(min = 0))]
    pub exploring: f64,
    #[schemars(range(min = 0))]
    pub confirming: f64,
}

impl Report {
    /// Reads the report of the run in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(REPORT_FILE);
        let text = std::fs::read(&path).map_err(|error| {
            unreadable(&path, error).with_hint("give the folder that `domgym explore` wrote its report to")
        })?;
        let value: serde_json::Value =
            serde_json::from_slice(&text).map_err(|error| unreadable(&path, error))?;
        if value.get("personas").is_some() {
            return Err(unreadable(&path, "it is a simulation's report, not a hunt's")
                .with_hint("open report.html beside it, or run `domgym simulate` again"));
        }
        if let Some(kind @ ("check" | "merged")) = value["kind"].as_str() {
            let hint = if kind == "check" {
                "give the folder of a hunt"
            } else {
                "give one of the folders in its jobs/"
            };
            return Err(unreadable(&path, format!("it is a {kind} report, not a hunt's")).with_hint(hint));
        }
        if value["format"] != FORMAT {
            return Err(unreadable(&path, format!("this version of domgym reads format {FORMAT} only")));
        }
        serde_json::from_value(value).map_err(|error| unreadable(&path, error))
    }

    /// The findings, and then the suspicions.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.suspicions)
    }

    /// The earlier run's findings that this run has shown to be fixed.
    pub(crate) fn fixed(&self) -> impl Iterator<Item = &Retested> {
        self.retested.iter().filter(|earlier| earlier.result == FixStatus::Fixed)
    }

    /// Adds a limitation, and repeats it as a warning for programs that read only those.
    pub(crate) fn add_limitation(&mut self, limitation: Limitation) {
        self.warnings.push(limitation.sentence(str::to_owned));
        self.limitations.push(limitation);
    }
}

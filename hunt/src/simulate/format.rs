//! A simulation's `report.json`. Times are in milliseconds, unless their names say otherwise.

use std::path::Path;

use domgym_check::error::Exit;
use domgym_check::output::REPORT_FILE;
use domgym_env::SignalKind;
use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Simulation {
    pub format: u32,
    pub url: String,
    pub started: String,
    pub seconds: f64,
    pub seed: u64,
    pub users: u32,
    pub pace: f64,
    pub personas: Vec<PersonaFigures>,
    /// All requests for pages and data.
    pub requests: Figures,
    pub routes: Vec<Figures>,
    /// From the first request of a click or a key to its last answer, pictures and scripts included.
    pub actions: Vec<Figures>,
    /// First those of all pages, and then each route's.
    pub vitals: Vec<PageVitals>,
    pub timeline: Vec<Interval>,
    pub thresholds: Vec<Verdict>,
    pub machine: Machine,
    pub mix: Option<MixFit>,
    pub findings: Vec<Finding>,
    pub locust: Option<Locust>,
    pub warnings: Vec<String>,
    /// Why there is no verdict.
    pub inconclusive: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PersonaFigures {
    pub name: String,
    pub users: usize,
    pub visits: usize,
    pub steps: usize,
    pub writes: usize,
    pub goals_begun: usize,
    pub goals_finished: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub name: String,
    pub count: usize,
    /// Those with no answer, or with a status of 429, or of 500 or more.
    pub errors: usize,
    /// Those with another status of 400 or more.
    pub refusals: usize,
    /// Those that the user left after more than a second with no answer.
    pub abandoned: usize,
    pub p50: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

/// Each is the 75th percentile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PageVitals {
    pub name: String,
    pub loads: usize,
    pub ttfb: Option<f64>,
    pub fcp: Option<f64>,
    pub lcp: Option<f64>,
    pub inp: Option<f64>,
    pub cls: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// Its middle.
    pub second: f64,
    pub users: usize,
    pub requests_per_second: f64,
    pub errors_per_second: f64,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub threshold: String,
    /// With its unit. `None` if nothing fits the threshold.
    pub measured: Option<String>,
    /// `None` if it cannot be told.
    pub passed: Option<bool>,
}

/// The machine that ran the browsers. Shares are of all its cores.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub cores: usize,
    /// The share that domgym and its browsers used.
    pub own_share: Option<f64>,
    /// The share that anything used, a local app included.
    pub busy_share: Option<f64>,
    /// The share of the time in which it could not keep up with the users.
    pub strained_share: f64,
    pub is_bottleneck: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MixFit {
    /// The total variation distance between the log's mix and the run's.
    pub distance: f64,
    pub routes: Vec<RouteShare>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RouteShare {
    pub name: String,
    pub in_log: f64,
    pub in_run: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    pub url: String,
    /// Whether it fails the run. If not, it is a suspicion.
    pub confirmed: bool,
    /// Whether it needs other users. `None` if that is not known.
    pub concurrent: Option<bool>,
    /// How often it showed under the load.
    pub count: usize,
    /// How it was confirmed, or why it was not.
    pub verdict: String,
    pub persona: String,
    pub steps: Vec<String>,
    /// What the other users were doing.
    pub others: Vec<String>,
    pub evidence: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Locust {
    pub journeys: usize,
    /// How many requests that write they have.
    pub writes: usize,
    /// Why journeys were cut short, each with how many were.
    pub shortened: std::collections::BTreeMap<String, usize>,
    /// The environment variables that the file needs.
    pub variables: Vec<String>,
}

impl Simulation {
    /// `None` if the folder holds no simulation.
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(REPORT_FILE)).ok()?).ok()
    }

    pub fn exit(&self) -> Exit {
        let has = |passed| self.thresholds.iter().any(|it| it.passed == passed);
        if has(Some(false)) || self.findings.iter().any(|it| it.confirmed) {
            Exit::Failed
        } else if has(None) || self.inconclusive.is_some() {
            Exit::CouldNotRun
        } else {
            Exit::Fine
        }
    }
}

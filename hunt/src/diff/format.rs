//! `diff.json`: plain data, from which the other forms of a diff are made.

use domgym_check::error::Exit;
use domgym_env::SignalKind;
use serde::Serialize;

use crate::store::format::{EndReason, Steps};

pub const FORMAT: u32 = 1;
pub const JSON_FILE: &str = "diff.json";
pub const HTML_FILE: &str = "diff.html";

/// What one run of `domgym diff` found. Keys may be added without a new format.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Diff {
    pub format: u32,
    pub version: String,
    pub old_url: String,
    pub new_url: String,
    pub seed: u64,
    pub started: String,
    pub ended: EndReason,
    /// Why the run cannot say that the new build has no new bug, or that the list of differences is whole.
    pub inconclusive: Option<String>,
    pub steps: StepCounts,
    pub warnings: Vec<String>,
    pub differences: Vec<Difference>,
    pub findings: Vec<ComparedFinding>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct StepCounts {
    pub explored: u64,
    /// Taken on both builds.
    pub compared: usize,
    /// Tried, but one build could not take them, or an earlier step.
    pub not_followed: usize,
    /// Not tried before the run ended.
    pub left: usize,
}

/// The changes that have one cause.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub id: String,
    pub changes: Vec<Change>,
    /// How many more changes there are than those listed.
    pub more_changes: usize,
    /// The routes that it showed on.
    pub pages: Vec<String>,
    /// Whether its steps showed it once more. False if the run ended before they were tried.
    pub confirmed: bool,
    pub start_url: String,
    pub steps: Steps,
    pub pictures: Pair<Option<Picture>>,
}

/// One thing that was added, removed or changed. It is `None` in the build that lacks it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// The step led to another route, or got another status.
    Page,
    Text,
    Control,
    Request,
    Order,
}

#[derive(Debug, Clone, Serialize)]
pub struct Picture {
    /// A PNG file, relative to the run's folder.
    pub file: String,
    /// Where the first change shows: `[x, y, width, height]`, as shares of the picture's size.
    pub area: Option<[f32; 4]>,
}

/// A finding in the new build. `report.json` has the rest under the same id.
#[derive(Debug, Clone, Serialize)]
pub struct ComparedFinding {
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    /// These two are for a bug that throws nothing.
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub confirmed: bool,
    pub builds: Builds,
    pub fails_run: bool,
    pub steps: Steps,
}

/// Which builds have a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Builds {
    New,
    Both,
    /// It was not replayed on the old build.
    Unknown,
}

/// One value for each build.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Pair<T> {
    pub old: T,
    pub new: T,
}

impl Diff {
    /// Differences never count. A run that could not compare the builds does not pass.
    pub fn exit(&self) -> Exit {
        match self.ended {
            EndReason::Error => Exit::CouldNotRun,
            _ if self.findings.iter().any(|finding| finding.fails_run) => Exit::Failed,
            _ if self.inconclusive.is_some() => Exit::CouldNotRun,
            _ => Exit::Fine,
        }
    }
}

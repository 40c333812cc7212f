//! The lines of source that a run has run, and those that it has not.

use domgym_env::Lines;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Line coverage by source file. `coverage/lcov.info` holds the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineCoverage {
    /// The app's folder, at which paths start.
    pub root: String,
    /// Why the server reported no lines although `app.source` is set, or null.
    pub unmeasured: Option<String>,
    pub server: LineCount,
    pub browser: LineCount,
    pub files: Vec<CoveredFile>,
}

/// How many lines ran, of those that can.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LineCount {
    pub ran: usize,
    pub total: usize,
}

/// One source file. Lines are written as in `1-4,9`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoveredFile {
    pub path: String,
    pub side: Side,
    /// In the browser, a line counts as run if the innermost function around it was called.
    #[schemars(with = "String")]
    pub ran: Lines,
    /// For a file that the server never loaded, they are estimated from its text.
    #[schemars(with = "String")]
    pub missed: Lines,
    /// Whether the app's folder has no such file, so that `path` is that of a copy in the run's `coverage/sources`.
    pub copy: bool,
}

/// Where code runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Server,
    Browser,
}

/// What became of the lines that differ from a git revision.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangeCoverage {
    /// The revision, as it was given.
    pub since: String,
    #[serde(flatten)]
    pub lines: LineCount,
    /// Those with a changed line that can run.
    pub files: Vec<ChangedFile>,
    /// Changed files that are not among the coverage's, such as templates.
    pub unmeasured: Vec<String>,
}

/// The changed lines of one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    #[schemars(with = "String")]
    pub ran: Lines,
    #[schemars(with = "String")]
    pub missed: Lines,
}

/// Where the copies of the browser's sources are, within a run's folder.
pub const COPIES_FOLDER: &str = "coverage/sources";

impl LineCount {
    /// The sum over files, each with the lines that ran and those that did not.
    pub(crate) fn of<'a>(files: impl Iterator<Item = (&'a Lines, &'a Lines)>) -> Self {
        files.fold(Self::default(), |sum, (ran, missed)| Self {
            ran: sum.ran + ran.len(),
            total: sum.total + ran.len() + missed.len(),
        })
    }
}

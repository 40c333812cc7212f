//! The events in `run.sqlite`. The whole state of a run follows from them, in order.

use std::collections::{BTreeMap, BTreeSet};

use domgym_env::{Config, Coverage, Lines, Signal};
use domgym_policy::search::{Attempt, Discovery, Feedback, Graph};
use serde::{Deserialize, Serialize};

use crate::options::RunOptions;
use crate::store::format::{Cause, Evidence, Finding, Rate, ReplayStatus, Retested, RunInfo, StepLine};
use crate::store::trajectory::{Location, Trajectory};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The run began, or was resumed.
    #[serde(rename = "called")]
    Started(Box<Invocation>),
    /// It starts from an earlier run's graph.
    #[serde(rename = "inherited")]
    InheritedGraph(Box<Graph>),
    /// These findings of that run are to be replayed.
    #[serde(rename = "adopted")]
    InheritedFindings(Vec<Finding>),
    /// A finding of that run was replayed.
    #[serde(rename = "rechecked")]
    Retested(Retested),
    Episode(Box<EpisodeEvent>),
    Step(Box<StepEvent>),
    /// The server ran these new lines in no step, as when it started.
    Lines(Coverage),
    /// These lines are the ones to reach.
    Changed(ChangedLines),
    /// Exploring has ended, and the source files were looked at.
    Survey(Box<Survey>),
    /// The scenario with this digest has been taken, as far as it could be.
    ScenarioTaken(String),
    /// The time was up at this second, and the steps in flight were cancelled.
    TimedOut(f64),
    /// A finding was replayed, or its steps were shrunk.
    #[serde(rename = "judged")]
    Verdict(Box<Verdict>),
    /// A finding's id, and how often it has shown in all replays of its steps.
    #[serde(rename = "rated")]
    ReplayRate(String, Rate),
    /// More seconds were spent on replaying.
    #[serde(rename = "replayed")]
    ReplayTime(f64),
    #[serde(rename = "warned")]
    Warning(String),
}

/// What a run was asked to do. It holds no secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Invocation {
    #[serde(rename = "heading")]
    pub info: RunInfo,
    pub options: RunOptions,
    /// As the first worker had them, redacted.
    pub settings: Config,
    /// The start page as it was given, with its placeholders.
    pub url: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct EpisodeEvent {
    pub worker: u32,
    pub start_page: usize,
    /// Of the page's `Math.random`.
    pub seed: u64,
    /// If it goes on from a snapshot, the steps that had led there from the start page.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Trajectory,
    pub seconds: f64,
    #[serde(rename = "sight")]
    pub observed: Observed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StepEvent {
    pub line: StepLine,
    #[serde(flatten)]
    pub feedback: Feedback,
    /// Those that it has ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// Whether the control is of a sort that must do something when it is clicked.
    pub must_act: bool,
    /// What the server reported that the run did not know.
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    pub lines: Coverage,
    #[serde(rename = "sight")]
    pub observed: Observed,
}

/// What was observed at the end of a step, without what the run knew already.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    #[serde(rename = "spot")]
    pub location: Location,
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
    pub login: Option<LoginSign>,
    #[serde(rename = "usability", skip_serializing_if = "PageHealth::is_shown")]
    pub health: PageHealth,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<Obstacle>,
}

/// By file, the lines that differ from the git revision `since`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ChangedLines {
    pub since: String,
    pub files: BTreeMap<String, Lines>,
}

/// What is known of the source files besides what the server reported.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// The app's folder.
    pub root: String,
    /// Why the server reported no lines.
    pub unmeasured: Option<String>,
    /// A hash of each file that the server loaded, by which a later run knows whether its lines have moved.
    pub digests: BTreeMap<String, u64>,
    /// The server's other files.
    pub unloaded: Coverage,
    /// The browser's files in the app's folder, and those that were copied into the run's.
    pub browser: Coverage,
    pub copies: Coverage,
}

/// What limited a step, with the origin of a blocked write.
pub type Obstacle = (Cause, Option<String>);

/// What one page says about whether the app can be used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PageHealth {
    /// A control had an effect.
    Worked,
    #[default]
    Shown,
    /// A request did not go through, and the page has little to show or says that it failed.
    Impaired(Cause),
    /// The page did not show the app.
    Absent(Cause),
}

/// What one page says about whether the run has got past the login.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginSign {
    /// An episode began at a login page.
    Asked,
    /// An episode began inside the app, or a login led there.
    Inside,
    /// A page with this path is open to anyone, and has nothing to do with logging in.
    Public(String),
}

/// What replays have shown of a finding so far.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub id: String,
    pub replay: ReplayStatus,
    /// From the replay on the real clock, if that showed the bug.
    pub signal: Signal,
    /// The fewest steps that showed it.
    pub shown: Occurrence,
    /// Without `app.data` or `app.reset`: the steps with every write left in, if there were any.
    pub with_writes: Option<Trajectory>,
    #[serde(rename = "pictures")]
    pub screenshots: Vec<Evidence>,
    pub explored_steps: usize,
    pub replays: u32,
    /// Whether `shown` is fully shrunk.
    pub minimal: bool,
    /// Whether `with_writes` is.
    pub minimal_with_writes: bool,
    /// Whether triage is done with it.
    pub closed: bool,
}

/// An episode, up to a step that showed a bug.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub start_page: usize,
    pub seed: u64,
    #[serde(rename = "trail")]
    pub steps: Trajectory,
}

impl PageHealth {
    fn is_shown(&self) -> bool {
        *self == Self::Shown
    }
}

impl Verdict {
    /// The verdict before any replay.
    pub fn new(id: &str, signal: &Signal) -> Self {
        Self {
            id: id.to_owned(),
            replay: ReplayStatus::NotReproduced,
            signal: signal.clone(),
            shown: Occurrence::default(),
            with_writes: None,
            screenshots: Vec::new(),
            explored_steps: 0,
            replays: 0,
            minimal: false,
            minimal_with_writes: false,
            closed: false,
        }
    }
}

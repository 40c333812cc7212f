//! The formats of `report.json` and `steps.jsonl`: plain data, from which every other report is made.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use domgym_check::error::{Error, Exit, Result};
use domgym_check::output::REPORT_FILE;
use domgym_env::{Config, Identity, Label, Outcome, Record, Reward, SignalKind};
use serde::{Deserialize, Serialize};

use crate::options::PolicyKind;
pub use crate::store::caveat::{Cause, Hindered};
pub use crate::store::rate::Rate;

pub const FORMAT: u32 = 1;
pub const STEPS_FILE: &str = "steps.jsonl";

/// Actions in the order taken. One with the verb `visit` opens the address in its `value`, which is
/// relative to the app's origin unless it lies on another.
pub type Steps = Vec<Arc<Record>>;

/// `report.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    /// The version of domgym.
    pub version: String,
    #[serde(flatten)]
    pub heading: Heading,
    pub ended: Ending,
    pub error: Option<String>,
    /// Whether the app asked for a login that the run never got past.
    pub stuck_at_login: bool,
    /// Why the run saw too little of the app to judge it, if it did.
    #[serde(default)]
    pub unexplored: Option<Cause>,
    /// What held the run back. Each is among the `warnings` too.
    #[serde(default)]
    pub hindrances: Vec<Hindered>,
    pub duration: Durations,
    pub steps: u64,
    pub episodes: u64,
    /// Distinct JavaScript functions run.
    pub functions: usize,
    /// Distinct states reached.
    pub states: usize,
    /// Distinct addresses reached, with ids and the values of the query folded.
    pub routes: usize,
    #[serde(default)]
    pub controls: Controls,
    /// The writing requests that the app accepted, counted by method and route, with ids folded.
    pub writes: BTreeMap<String, u64>,
    pub decisions: BTreeMap<Decider, u64>,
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
    pub rechecked: Vec<Recheck>,
    /// The pieces that findings and suspicions cite.
    pub evidence: Vec<Evidence>,
    /// At most 500 moments, the last step among them.
    pub timeline: Vec<Moment>,
    pub graph: Graph,
    /// At most 500 controls that were seen and never used.
    pub unreached: Vec<Unreached>,
    /// The environment's settings, without secrets.
    pub settings: Config,
}

/// What a run was asked to do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub url: String,
    pub seed: u64,
    pub policy: PolicyKind,
    pub workers: u32,
    pub fail_on: FailOn,
    /// RFC 3339, in UTC.
    pub started: String,
}

/// What makes a run exit with 1. What the baseline knows never does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    /// Nothing
    Never,
    /// Findings that showed again in a replay
    #[default]
    Confirmed,
    /// Those, and the findings that did not
    Unconfirmed,
    /// All findings, and suspicions too
    Suspicions,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Steps,
    Time,
    Interrupted,
    Error,
}

/// In seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Durations {
    pub exploring: f64,
    pub confirming: f64,
}

/// Kinds of control. The same button in each row of a list is one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    pub seen: usize,
    pub used: usize,
}

/// Who decided a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decider {
    Rule,
    Model,
    Random,
    /// The explorer itself, which pressed keys or drew.
    Gesture,
    /// The explorer itself, on its way back to a state with untried actions.
    Return,
}

/// How varied the run was. An action is a verb with the kind of control that it was used on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diversity {
    /// In bits.
    pub action_entropy: f64,
    /// In bits, of the states in which steps ended.
    pub state_entropy: f64,
    /// Distinct runs of three actions within an episode.
    pub action_trigrams: usize,
    /// From 0 to 1.
    pub no_effect_share: f64,
    /// When the first finding showed that was then confirmed.
    pub first_fault: Option<When>,
}

/// A point in a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct When {
    /// How many steps had been taken.
    pub step: u64,
    /// Seconds of exploring.
    pub seconds: f64,
}

/// One bug, or one suspicion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The same in every run.
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    /// The page that it happened on.
    pub url: String,
    pub place: String,
    pub stack: Vec<String>,
    /// What tells it from other bugs: one item for each caller, page or prefix that it showed under.
    #[serde(default)]
    pub identity: Vec<Identity>,
    /// How often it showed while exploring.
    pub count: u64,
    /// How often it showed when its steps were taken. None for a suspicion, and in earlier versions' reports.
    #[serde(default)]
    pub rate: Option<Rate>,
    pub first_seen: When,
    /// The state in which the last of its explored steps was taken.
    pub state: Option<u32>,
    /// Whether the baseline lists it.
    pub known: bool,
    /// Whether it showed again in a fresh browser context on the real clock.
    pub confirmed: bool,
    pub replay: Replay,
    /// 0 for the run's `url`, and from 1 on those of `start_pages`.
    pub start_page: usize,
    /// The address of that page.
    pub start_url: String,
    /// The seed of the page's `Math.random` in its replays.
    pub seed: u64,
    /// The actions after the start page has loaded.
    pub steps: Steps,
    /// Fewer steps that show it too, but only with the data that the run left on the server.
    pub shortcut: Option<Steps>,
    /// If it has several callers or pages, the explored steps to each. They are not shortened.
    #[serde(default)]
    pub variants: Vec<Variant>,
    pub shrinking: Shrinking,
    /// The ids of its pieces of evidence.
    pub evidence: Vec<String>,
}

/// The steps that showed a finding for one of its callers or pages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub start_page: usize,
    pub seed: u64,
    pub steps: Steps,
}

/// What came of replaying a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Replay {
    Reproduced,
    NotReproduced,
    /// The run ended, or the time to confirm did, or the app stayed down, before there was an answer.
    Unfinished,
    /// It is a suspicion.
    NotTried,
}

/// How a finding's steps were arrived at.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shrinking {
    pub server: Server,
    /// How many steps it had when exploring ended.
    pub explored_steps: usize,
    /// How many replays were spent on it.
    pub replays: u32,
    /// Whether no single step can be dropped, other than those of `kept_writes`.
    pub minimal: bool,
    /// The positions in `steps`, from 0, of earlier steps that were kept because they wrote to the server.
    pub kept_writes: Vec<usize>,
}

/// What a replay finds on the server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Server {
    /// What `app.reset` puts there.
    Reset,
    /// Whatever the run and earlier replays left.
    #[default]
    Live,
}

/// A finding of an earlier run, replayed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recheck {
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    #[serde(default)]
    pub identity: Vec<Identity>,
    pub result: Presence,
}

/// What a replay says of a bug that was once there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    StillThere,
    /// Its steps fail in another way.
    Changed,
    Fixed,
    /// Its steps can no longer be followed.
    NotFollowed,
}

/// One piece of evidence. It has either `content` or `picture`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub id: String,
    /// `request`, `response`, `stack`, `console`, `page`, `screenshot-before` or `screenshot-after`.
    pub source: String,
    /// When it was captured: RFC 3339, in UTC.
    pub time: String,
    /// Plain text.
    pub content: Option<String>,
    /// A PNG file, relative to the run's folder.
    pub picture: Option<String>,
}

/// How much had been reached at one point of the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub step: u64,
    pub seconds: f64,
    pub functions: usize,
    pub states: usize,
    pub routes: usize,
    /// Distinct writing routes.
    pub writes: usize,
    pub findings: usize,
}

/// The states, in the order first seen, and the ways between them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub states: Vec<State>,
    /// One for each pair of different states that a step led between.
    pub edges: Vec<Edge>,
}

/// A page, with its near-duplicates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub id: u32,
    /// Where it was first seen, relative to the app's origin unless it lies on another.
    pub url: String,
    pub title: String,
    pub labels: Vec<Label>,
    /// Whether an episode began in it.
    pub start: bool,
    pub first_step: u64,
    /// 0 if only the earlier run that this one started from reached it.
    pub visits: u64,
    /// How many kinds of control it has that were never used.
    pub untried: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    /// An action that leads there, in plain words.
    pub description: String,
    pub count: u64,
}

/// A control that was seen and never used, nor was any like it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unreached {
    /// The first state that had it.
    pub state: u32,
    /// Such as `link "Admin"`.
    pub description: String,
    pub why: Why,
}

/// Why a control was never used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Why {
    /// The run ended first.
    Untried,
    Disabled,
    Covered,
    /// It leads out of scope, or matches an `avoid` pattern.
    Forbidden,
}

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
    pub decision: Decided,
    pub reward: f32,
    pub reward_parts: Reward,
    /// Where the step ended, as `state` is.
    pub url: String,
    pub state: u32,
    /// The writing requests that the app accepted, as in [`Report::writes`].
    pub writes: Vec<String>,
    /// The ids of those that showed.
    pub findings: Vec<String>,
}

/// Who decided a step, how surely and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decided {
    pub source: Decider,
    /// From 0 to 1.
    pub confidence: f32,
    pub reason: String,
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
        if value["format"] != FORMAT {
            return Err(unreadable(&path, format!("this version of domgym reads format {FORMAT} only")));
        }
        serde_json::from_value(value).map_err(|error| unreadable(&path, error))
    }

    pub fn confirmed(&self) -> usize {
        self.findings.iter().filter(|finding| finding.confirmed).count()
    }

    /// The findings and suspicions that make the run exit with 1.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        let counts = |finding: &&Finding| match self.heading.fail_on {
            FailOn::Never => false,
            FailOn::Confirmed => finding.confirmed,
            FailOn::Unconfirmed => finding.replay != Replay::NotTried,
            FailOn::Suspicions => true,
        };
        self.findings.iter().chain(&self.suspicions).filter(|finding| !finding.known).filter(counts)
    }

    /// A run that was cut short, left a finding unchecked or never saw the app cannot say that nothing is wrong.
    pub fn exit(&self) -> Exit {
        match self.ended {
            Ending::Error => Exit::CouldNotRun,
            _ if self.failures().next().is_some() => Exit::Failed,
            _ if self.is_conclusive() => Exit::Fine,
            _ => Exit::CouldNotRun,
        }
    }
}

impl Finding {
    /// How many replays in a row must miss the bug before it counts as fixed.
    pub fn tries_needed(&self) -> u32 {
        // With no rate, all that is known is that it showed while exploring and in one replay.
        self.rate.unwrap_or(Rate::HIT + Rate::HIT).tries_needed()
    }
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

impl Server {
    pub fn of(settings: &Config) -> Self {
        if settings.app.as_ref().is_some_and(|app| app.reset.is_some()) { Self::Reset } else { Self::Live }
    }
}

impl Presence {
    pub const fn words(self) -> &'static str {
        match self {
            Self::StillThere => "still there",
            Self::Changed => "still fails",
            Self::Fixed => "fixed",
            Self::NotFollowed => "not followed",
        }
    }
}

impl Decider {
    pub const ALL: [Self; 5] = [Self::Rule, Self::Model, Self::Random, Self::Gesture, Self::Return];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Rule => "rule",
            Self::Model => "model",
            Self::Random => "random",
            Self::Gesture => "gesture",
            Self::Return => "return",
        }
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot read {}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::report;

    #[test]
    fn only_a_whole_run_with_nothing_confirmed_or_unchecked_passes() {
        use Replay::*;
        let down = Error::could_not_run("down");
        let cases = [
            (Ok(Ending::Steps), None, Exit::Fine),
            (Ok(Ending::Time), Some(NotReproduced), Exit::Fine),
            (Ok(Ending::Steps), Some(Reproduced), Exit::Failed),
            (Ok(Ending::Interrupted), Some(Reproduced), Exit::Failed),
            (Ok(Ending::Steps), Some(Unfinished), Exit::CouldNotRun),
            (Ok(Ending::Interrupted), None, Exit::CouldNotRun),
            (Err(&down), Some(Reproduced), Exit::CouldNotRun),
        ];
        for (ended, replay, exit) in cases {
            let findings: Vec<_> = replay.into_iter().map(|replay| ("bug", replay)).collect();
            assert_eq!(report(ended, &findings).exit(), exit, "{ended:?} {replay:?}");
        }
    }

    #[test]
    fn a_run_that_stayed_at_the_login_does_not_pass() {
        assert_eq!(Report { stuck_at_login: true, ..Report::default() }.exit(), Exit::CouldNotRun);
    }

    #[test]
    fn fail_on_and_the_baseline_choose_what_fails_a_run() {
        let mut report =
            report(Ok(Ending::Steps), &[("old", Replay::Reproduced), ("once", Replay::NotReproduced)]);
        report.findings[0].known = true;
        report.suspicions.push(crate::testing::finding("odd", Replay::NotTried));
        let failures =
            [FailOn::Never, FailOn::Confirmed, FailOn::Unconfirmed, FailOn::Suspicions].map(|fail_on| {
                report.heading.fail_on = fail_on;
                report.failures().count()
            });
        assert_eq!(failures, [0, 0, 1, 2]);
    }

    #[test]
    fn the_fixed_keys_are_written_and_read_back() {
        let report = report(Ok(Ending::Steps), &[("always", Replay::Reproduced)]);
        let written = serde_json::to_value(&report).unwrap();
        assert_eq!((&written["format"], &written["steps"]), (&json!(1), &json!(40)));
        assert_eq!(written["decisions"], json!({"rule": 40}));
        let first = &written["findings"][0];
        assert_eq!((&first["kind"], &first["message"]), (&json!("exception"), &json!("always")));
        assert_eq!((&first["confirmed"], &first["steps"][1]["description"]), (&json!(true), &json!("b")));
        assert_eq!(serde_json::from_value::<Report>(written).unwrap(), report);
    }
}

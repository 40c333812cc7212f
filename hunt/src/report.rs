//! The formats of `report.json` and `steps.jsonl`, which `docs/cli.md` describes.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_env::{Outcome, Record, Reward, Signal, SignalKind, Step};
use domgym_policy::{Decision, Source};
use serde::Serialize;

use crate::error::{Error, Exit};
use crate::explore::Tally;
use crate::findings::{Finding, Replay, Steps};
use crate::settings::PolicyKind;

const FORMAT: u32 = 1;

/// What a run was asked to do.
#[derive(Debug, Clone, Serialize)]
pub struct Heading {
    pub url: String,
    pub seed: u64,
    pub policy: PolicyKind,
    /// RFC 3339, in UTC.
    pub started: String,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Steps,
    Time,
    Interrupted,
    Error,
}

/// `report.json`.
#[derive(Debug, Serialize)]
pub struct Report {
    format: u32,
    version: &'static str,
    #[serde(flatten)]
    pub heading: Heading,
    pub ended: Ending,
    pub error: Option<String>,
    pub duration: Durations,
    pub steps: u64,
    pub episodes: u64,
    pub functions: usize,
    pub states: usize,
    pub decisions: BTreeMap<&'static str, u64>,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub warnings: Vec<String>,
    /// Confirmed ones first.
    pub findings: Vec<ReportedFinding>,
}

/// In seconds.
#[derive(Debug, Serialize)]
pub struct Durations {
    pub exploring: f64,
    pub confirming: f64,
}

#[derive(Debug, Serialize)]
pub struct ReportedFinding {
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    pub url: String,
    pub place: String,
    pub stack: Vec<String>,
    pub count: u64,
    pub confirmed: bool,
    pub replay: Replay,
    pub steps: Steps,
}

/// One line of `steps.jsonl`.
#[derive(Debug, Serialize)]
pub struct StepLine<'a> {
    format: u32,
    step: u64,
    episode: u64,
    record: &'a Record,
    decision: DecisionLine<'a>,
    reward: f32,
    reward_parts: Reward,
    url: &'a str,
    state: u32,
    findings: Vec<String>,
}

#[derive(Debug, Serialize)]
struct DecisionLine<'a> {
    source: &'static str,
    confidence: f32,
    reason: &'a str,
}

impl Report {
    pub fn new(heading: Heading, tally: &Tally, ended: Result<Ending, &Error>, confirming: Duration) -> Self {
        let seconds = |time: Duration| time.as_millis() as f64 / 1000.0;
        let mut findings: Vec<_> = tally.findings.all().iter().cloned().map(ReportedFinding::from).collect();
        findings.sort_by_key(|finding| !finding.confirmed);
        // Every key is always there, so that a reader needs no defaults.
        let sources = [Source::Rule, Source::Model, Source::Random].map(|source| (source.name(), 0));
        let outcomes = Outcome::ALL.iter().map(|outcome| (*outcome, 0));
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION"),
            heading,
            ended: ended.unwrap_or(Ending::Error),
            error: ended.err().map(Error::to_string),
            duration: Durations { exploring: seconds(tally.elapsed), confirming: seconds(confirming) },
            steps: tally.steps,
            episodes: tally.episodes,
            functions: tally.totals.functions,
            states: tally.totals.states,
            decisions: sources.into_iter().chain(tally.decisions.clone()).collect(),
            outcomes: outcomes.chain(tally.outcomes.clone()).collect(),
            warnings: tally.warnings.clone(),
            findings,
        }
    }

    pub fn confirmed(&self) -> usize {
        self.findings.iter().filter(|finding| finding.confirmed).count()
    }

    /// A run that was cut short, or left a finding unchecked, cannot say that nothing is wrong.
    pub fn exit(&self) -> Exit {
        let unchecked = self.findings.iter().any(|finding| finding.replay == Replay::Unfinished);
        match self.ended {
            Ending::Error => Exit::CouldNotRun,
            _ if self.confirmed() > 0 => Exit::Failed,
            Ending::Steps | Ending::Time if !unchecked => Exit::Fine,
            _ => Exit::CouldNotRun,
        }
    }
}

impl From<Finding> for ReportedFinding {
    fn from(finding: Finding) -> Self {
        let confirmed = finding.confirmed();
        let Finding { id, signal, steps, count, replay } = finding;
        let Signal { kind, message, url, place, stack, .. } = signal;
        Self { id, kind, message, url, place, stack, count, confirmed, replay, steps }
    }
}

impl<'a> StepLine<'a> {
    /// The line for the step that `tally` has just counted.
    pub fn new(tally: &Tally, decision: &'a Decision, step: &'a Step) -> Self {
        let Decision { source, confidence, reason, .. } = decision;
        Self {
            format: FORMAT,
            step: tally.steps,
            episode: tally.episodes,
            record: &step.record,
            decision: DecisionLine { source: source.name(), confidence: *confidence, reason },
            reward: step.reward.total(),
            reward_parts: step.reward,
            url: &step.observation.view.page.url,
            state: step.observation.view.state,
            findings: step.signals.iter().map(Signal::fingerprint).collect(),
        }
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{clicks, exception};

    /// A report with one finding for each message, which was replayed with this result.
    pub fn report(ended: Result<Ending, &Error>, findings: &[(&str, Replay)]) -> Report {
        let mut tally = Tally { steps: 40, episodes: 1, elapsed: Duration::from_secs(2), ..Tally::default() };
        tally.decisions.insert("rule", 40);
        for (index, (message, replay)) in findings.iter().enumerate() {
            tally.findings.add(exception(message), &clicks("ab"));
            tally.findings.all_mut()[index].replay = *replay;
        }
        let url = "http://localhost/".into();
        let heading = Heading { url, seed: 7, policy: PolicyKind::Rules, started: String::new() };
        Report::new(heading, &tally, ended, Duration::ZERO)
    }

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
    fn the_fixed_keys_are_written_and_confirmed_findings_come_first() {
        let findings = [("once", Replay::NotReproduced), ("always", Replay::Reproduced)];
        let written = serde_json::to_value(report(Ok(Ending::Steps), &findings)).unwrap();
        assert_eq!((&written["format"], &written["steps"]), (&json!(1), &json!(40)));
        assert_eq!(written["decisions"], json!({"rule": 40, "model": 0, "random": 0}));
        let first = &written["findings"][0];
        assert_eq!((&first["kind"], &first["message"]), (&json!("exception"), &json!("always")));
        assert_eq!((&first["confirmed"], &first["steps"][1]["description"]), (&json!(true), &json!("b")));
    }
}

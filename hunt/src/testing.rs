//! Plain data for this crate's unit tests.

use std::sync::Arc;

use domgym_check::error::Error;
use domgym_env::{Outcome, Record, Signal, SignalKind};
use proptest::test_runner::{Config, RngSeed};

use crate::store::format::{
    DecisionSource, Durations, EndReason, FORMAT, Finding, ReplayStatus, Report, RunInfo,
};
use crate::store::trajectory::{Location, Trajectory, Transition};

/// Property tests draw the same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// One click for each letter, described by that letter.
pub fn clicks(letters: &str) -> Vec<Arc<Record>> {
    let click = |letter: char| Record {
        interaction: domgym_env::Interaction::Masked(domgym_env::Verb::Click),
        description: letter.into(),
        outcome: Outcome::Changed,
        obstacle: None,
    };
    letters.chars().map(click).map(Arc::new).collect()
}

/// The same as steps of an episode. `W`, `V` and `D` write.
pub fn trajectory(letters: &str) -> Trajectory {
    let step = |record: Arc<Record>| {
        let wrote = "WVD".contains(&record.description);
        Transition { record, from: 0, to: Location::default(), wrote }
    };
    clicks(letters).into_iter().map(step).collect()
}

/// The inverse of [`clicks`].
pub fn letters(steps: &[Arc<Record>]) -> String {
    steps.iter().map(|step| step.description.as_str()).collect()
}

pub fn exception(message: &str) -> Signal {
    Signal::new(SignalKind::Exception, message, "http://localhost/cart", "/app.js:3:9")
}

/// An exception that shows after the clicks `a` and `b`.
pub fn finding(message: &str, replay: ReplayStatus) -> Finding {
    let signal = exception(message);
    Finding {
        id: signal.fingerprint(),
        identity: vec![signal.identity()],
        kind: signal.kind,
        message: signal.message,
        comparison: None,
        exception: None,
        url: signal.url,
        place: signal.place,
        stack: signal.stack,
        count: 1,
        rate: None,
        first_seen: Default::default(),
        state: None,
        known: false,
        confirmed: replay == ReplayStatus::Reproduced,
        replay,
        start_page: 0,
        start_url: "http://localhost/".into(),
        seed: 7,
        steps: clicks("ab"),
        shortcut: None,
        variants: Vec::new(),
        shrinking: Default::default(),
        evidence: Vec::new(),
    }
}

/// A report with one finding for each message, which was replayed with this result.
pub fn report(ended: Result<EndReason, &Error>, findings: &[(&str, ReplayStatus)]) -> Report {
    Report {
        format: FORMAT,
        info: RunInfo { url: "http://localhost/".into(), seed: 7, workers: 1, ..RunInfo::default() },
        ended: ended.unwrap_or(EndReason::Error),
        error: ended.err().map(Error::to_string),
        duration: Durations { exploring: 2.0, confirming: 0.0 },
        steps: 40,
        episodes: 1,
        decisions: [(DecisionSource::Rule, 40)].into(),
        findings: findings.iter().map(|(message, replay)| finding(message, *replay)).collect(),
        ..Report::default()
    }
}

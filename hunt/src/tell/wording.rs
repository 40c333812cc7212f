//! The words that every format uses for the same thing.

use domgym_env::SignalKind;

use crate::report::{Ending, Finding, Replay, Report};
use crate::terminal::counted;

/// What a kind of finding or suspicion is called.
pub fn kind_name(kind: SignalKind) -> &'static str {
    match kind {
        SignalKind::Exception => "Uncaught exception",
        SignalKind::Rejection => "Unhandled rejection",
        SignalKind::ServerError => "Server error",
        SignalKind::BrokenLink => "Broken link",
        SignalKind::Hang => "Hang",
        SignalKind::Crash => "Tab crash",
        SignalKind::BlankPage => "Blank page",
        SignalKind::Invariant => "Broken invariant",
        SignalKind::ConsoleError => "Console error",
        SignalKind::ClientError => "Refused request",
        SignalKind::BadText => "Stray text",
        SignalKind::DoubleSubmit => "Double submit",
        SignalKind::DeadControl => "Dead control",
    }
}

/// How far a finding can be trusted.
pub fn standing(finding: &Finding) -> &'static str {
    match finding.replay {
        _ if finding.known => "known to the baseline",
        Replay::Reproduced => "confirmed by replay",
        Replay::NotReproduced => "did not show again on replay",
        Replay::Unfinished => "not replayed before the run ended",
        Replay::NotTried => "only suspicious, and not replayed",
    }
}

/// Such as `2 confirmed findings, 1 unconfirmed`.
pub fn verdict(report: &Report) -> String {
    let new = |confirmed| report.findings.iter().filter(|it| !it.known && it.confirmed == confirmed).count();
    let known = report.findings.iter().filter(|finding| finding.known).count();
    let first = match new(true) {
        0 if report.findings.is_empty() => "No findings".to_owned(),
        0 if new(false) == 0 => "No new findings".to_owned(),
        0 => "No confirmed findings".to_owned(),
        confirmed => counted(confirmed, "confirmed finding"),
    };
    let others = [(new(false), "unconfirmed"), (known, "known")].into_iter().filter(|(count, _)| *count > 0);
    others.fold(first, |text, (count, word)| format!("{text}, {count} {word}"))
}

/// Why the run cannot be taken at its word, if it cannot. An error's own message is not part of it.
pub fn caveat(report: &Report) -> Option<&'static str> {
    let unfinished = report.findings.iter().any(|it| it.replay == Replay::Unfinished && !it.known);
    match report.ended {
        Ending::Error => Some("The run ended with an error."),
        _ if report.stuck_at_login => Some("The run never got past the app's login."),
        Ending::Interrupted => Some("The run was interrupted."),
        _ if unfinished => Some("Time ran out before every finding was replayed."),
        _ => None,
    }
}

/// The steps of a finding, from opening its start page on.
pub fn steps(finding: &Finding) -> impl Iterator<Item = String> {
    let taken = finding.steps.iter().map(|step| step.description.clone());
    std::iter::once(format!("open {}", finding.start_url)).chain(taken)
}

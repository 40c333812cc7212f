//! The words that every format uses for the same thing.

use domgym_check::text::counted;
use domgym_env::SignalKind;

use crate::store::format::{Controls, Finding, LineCount, Quote, ReplayStatus, Report};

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
        SignalKind::LostWrite => "Lost change",
        SignalKind::StaleView => "Stale view",
        SignalKind::Garbled => "Garbled value",
        SignalKind::Markup => "Text taken as markup",
        SignalKind::SilentFailure => "Silent failure",
        SignalKind::Race => "Late answer",
        SignalKind::Paging => "Wrong paging or order",
        SignalKind::Access => "Access not denied",
        SignalKind::ServerException => "Logged server exception",
        SignalKind::WidePage => "Page wider than the screen",
        SignalKind::UnreachableControl => "Unreachable control",
    }
}

/// Whether a finding is known, confirmed or neither.
pub fn status(finding: &Finding) -> &'static str {
    match finding.replay {
        _ if finding.known => "known to the baseline",
        ReplayStatus::Reproduced => "confirmed by replay",
        ReplayStatus::NotReproduced if finding.is_suspicion() => {
            "only suspicious, since its replay or control run did not confirm it"
        }
        ReplayStatus::Unfinished if finding.is_suspicion() => {
            "only suspicious, since the run ended before it was replayed"
        }
        ReplayStatus::NotReproduced => "did not show again on replay",
        ReplayStatus::Unfinished => "not replayed before the run ended",
        ReplayStatus::NotTried => "only suspicious, and not replayed",
    }
}

/// Such as `2 confirmed findings, 1 unconfirmed`.
pub fn verdict(report: &Report) -> String {
    let new = |confirmed| report.findings.iter().filter(|it| !it.known && it.confirmed == confirmed).count();
    let known = report.findings.iter().filter(|finding| finding.known).count();
    let first = match new(true) {
        0 if report.findings.is_empty() && !report.is_conclusive() => "No verdict".to_owned(),
        0 if report.findings.is_empty() => "No findings".to_owned(),
        0 if new(false) == 0 => "No new findings".to_owned(),
        0 => "No confirmed findings".to_owned(),
        confirmed => counted(confirmed, "confirmed finding"),
    };
    let others = [(new(false), "unconfirmed"), (known, "known")].into_iter().filter(|(count, _)| *count > 0);
    let verdict = others.fold(first, |text, (count, word)| format!("{text}, {count} {word}"));
    let is_open = new(true) == 0 && !report.findings.is_empty() && !report.is_conclusive();
    if is_open { format!("{verdict} (no verdict)") } else { verdict }
}

/// [`Report::inconclusive`] as sentences: the reason, and the next step if there is one.
pub fn inconclusive(report: &Report, quote: Quote) -> Option<(String, Option<String>)> {
    report.inconclusive(quote).map(|why| (sentence(&why.reason), why.hint.as_deref().map(sentence)))
}

/// `text` with a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// The [`status`], and the [`rate`] if there is one.
pub fn status_and_rate(finding: &Finding) -> String {
    rate(finding).map_or(status(finding).into(), |rate| format!("{}, {rate}", status(finding)))
}

/// How often a finding shows, if that is not always.
pub fn rate(finding: &Finding) -> Option<String> {
    finding.rate.filter(|rate| rate.is_intermittent()).map(|rate| format!("showed in {rate}"))
}

/// Such as `12 of 40 kinds of control`.
pub fn controls(report: &Report) -> Option<String> {
    let Controls { seen, used } = report.controls;
    (seen > 0).then(|| format!("{used} of {} of control", counted(seen, "kind")))
}

/// Such as `12 of 40 server lines (30%)`.
pub fn lines(LineCount { ran, total }: LineCount, noun: &str) -> Option<String> {
    (total > 0).then(|| format!("{ran} of {} ({}%)", counted(total, noun), 100 * ran / total))
}

/// The [`lines`] of each side that has any.
pub fn covered(report: &Report) -> Vec<String> {
    let sides =
        report.coverage.iter().flat_map(|it| [(it.server, "server line"), (it.browser, "browser line")]);
    sides.filter_map(|(count, noun)| lines(count, noun)).collect()
}

/// What the server threw and where, unless the message has said it.
pub fn thrown(finding: &Finding) -> Option<String> {
    let exception = finding.exception.as_ref().filter(|_| finding.kind != SignalKind::ServerException)?;
    let place = if exception.file.is_empty() { String::new() } else { format!(", at {}", exception.place()) };
    Some(exception.summary() + &place)
}

/// The place in the app's source, or the request or invariant, unless the message has said it.
pub fn place(finding: &Finding) -> Option<&str> {
    Some(finding.place.as_str())
        .filter(|place| !finding.message.contains(place) && !finding.url.ends_with(place))
}

/// What was expected and what happened, each with its label. Empty for a bug that throws.
pub fn sides(finding: &Finding) -> impl Iterator<Item = (&'static str, &str)> {
    finding.comparison.iter().flat_map(|it| [("Expected:", &*it.expected), ("Actual:", &*it.actual)])
}

/// The steps of a finding, from opening its start page on.
pub fn steps(finding: &Finding) -> impl Iterator<Item = String> {
    let taken = finding.steps.iter().map(|step| step.description.clone());
    std::iter::once(format!("open {}", finding.start_url)).chain(taken)
}

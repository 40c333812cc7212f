//! A report as text for the terminal.

use std::path::Path;

use domgym_check::output::HTML_FILE;
use domgym_check::paint::Paint;
use domgym_check::text::counted;
use domgym_env::text::{printable, shorten};
use domgym_env::{Lines, SignalKind};
use itertools::Itertools;
use strum::VariantArray;

use super::labels;
use crate::store::format::{DecisionSource, EndReason, Finding, FixStatus, ReplayStatus, Report, Steps};

const MAX_FINDINGS: usize = 12;
const MAX_SUSPICIONS: usize = 5;
const MAX_STEPS: usize = 12;
const MAX_FILES: usize = 3;
const MAX_CHANGED_FILES: usize = 10;
/// What a row's later lines begin with.
const NEXT_LINE: &str = "\n          ";
const MESSAGE_LENGTH: usize = 300;
const SUSPICION_LENGTH: usize = 90;

/// The findings, then the run's figures and verdict, which stay on the screen however long the rest is.
pub fn summary(report: &Report, folder: &Path, paint: Paint) -> String {
    let mut lines = vec![String::new()];
    let new: Vec<_> = report.findings.iter().filter(|finding| !finding.known).collect();
    for finding in new.iter().take(MAX_FINDINGS) {
        lines.extend(describe(finding, paint));
        lines.push(String::new());
    }
    if new.len() > MAX_FINDINGS {
        lines.push(format!("… and {} more in the report\n", new.len() - MAX_FINDINGS));
    }
    lines.extend(suspicions(report, paint));
    let end = match report.ended {
        EndReason::Steps | EndReason::Time => "",
        EndReason::Interrupted => ", then interrupted",
        EndReason::Error => ", then stopped by an error",
    };
    let (steps, episodes) = (counted(report.steps, "step"), counted(report.episodes, "episode"));
    let explored = format!("{steps} in {episodes}, {:.1} s{end}", report.duration.exploring);
    let reached = [
        counted(report.states, "state"),
        counted(report.routes, "route"),
        counted(report.writes.len(), "writing route"),
        counted(report.functions, "JavaScript function"),
    ];
    let mut ignored =
        report.ignored.iter().map(|(pattern, count)| format!("{count} by {}", printable(pattern)));
    let mut limitations =
        report.limitations.iter().map(|it| paint.caution(printable(&it.sentence(str::to_owned))));
    let rows = [
        ("Explored", explored),
        ("Reached", reached.join(", ")),
        ("Used", labels::controls(report).unwrap_or_default()),
        ("Covered", covered(report, paint)),
        ("Missed", missed(report)),
        ("Changed", changed(report, paint)),
        ("Hindered", limitations.join(NEXT_LINE)),
        ("Decided", decisions(report)),
        ("Earlier", retested(report)),
        ("Ignored", ignored.join(", ")),
        ("Findings", verdict(report, paint)),
        ("Report", printable(&folder.join(HTML_FILE).display().to_string())),
    ];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    lines.extend(rows.map(|(label, text)| format!("{}  {text}", paint.strong(format!("{label:<8}")))));
    lines.join("\n") + "\n"
}

pub fn describe(finding: &Finding, paint: Paint) -> Vec<String> {
    let kind = finding.kind.name();
    let kind = match finding.replay {
        ReplayStatus::Reproduced => paint.bad(kind),
        ReplayStatus::NotReproduced => paint.caution(format!("{kind} (did not show again)")),
        ReplayStatus::Unfinished | ReplayStatus::NotTried => paint.caution(format!("{kind} (not replayed)")),
    };
    let line = |text: &str| printable(&shorten(text, MESSAGE_LENGTH));
    // The message of a failed request names its place already, so the page says more.
    let is_named = finding.message.contains(&finding.place) || finding.kind == SignalKind::Invariant;
    let place = if is_named { &finding.url } else { &finding.place };
    let seen = labels::rate(finding).unwrap_or_else(|| match finding.count {
        0 => "still there".into(),
        count => format!("seen {}", counted(count, "time")),
    });
    let mut lines = vec![format!("{kind}: {}", paint.strong(line(&finding.message)))];
    lines.extend(labels::thrown(finding).map(|text| format!("  {}", line(&text))));
    lines.extend(labels::sides(finding).map(|(label, text)| format!("  {label:<9} {}", line(text))));
    lines.push(format!("  {}", paint.faint(format!("at {}, {seen}, id {}", line(place), finding.id))));
    let is_too_long = finding.steps.len() > MAX_STEPS;
    let steps = finding.shortcut.as_ref().filter(|_| is_too_long).unwrap_or(&finding.steps);
    // An unconfirmed finding has the steps of a whole episode, most of which do not matter.
    let most = if finding.confirmed { MAX_STEPS } else { 3 };
    lines.extend(describe_steps((finding.start_page > 0).then_some(&*finding.start_url), steps, most));
    if let Some(shortcut) = &finding.shortcut {
        let length = match is_too_long {
            true => format!("; the report has all {} steps", finding.steps.len()),
            false => format!(", it takes {}", counted(shortcut.len(), "step")),
        };
        let note = format!(
            "(with the data that the run left{length}; `app.data` or `app.reset` would tell which writes matter)"
        );
        lines.push(format!("   {}", paint.faint(note)));
    }
    lines
}

/// The last `most` of `steps`. They begin at `start_url`, or else on the first start page.
pub fn describe_steps(start_url: Option<&str>, steps: &Steps, most: usize) -> Vec<String> {
    let line = |text: &str| printable(&shorten(text, MESSAGE_LENGTH));
    let mut lines = Vec::from_iter(start_url.map(|url| format!("   from {}", line(url))));
    let skipped = steps.len().saturating_sub(most);
    if steps.is_empty() {
        lines.push("   as the start page loads".into());
    } else if skipped > 0 {
        lines.push(format!("   …  {} in the report", counted(skipped, "earlier step")));
    }
    let numbered = (1..).zip(steps).skip(skipped);
    lines.extend(numbered.map(|(number, step)| format!("{number:>4}. {}", line(&step.description))));
    lines
}

fn suspicions(report: &Report, paint: Paint) -> Vec<String> {
    let new: Vec<_> = report.suspicions.iter().filter(|suspicion| !suspicion.known).collect();
    if new.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![paint.strong("Suspicious, but perhaps no bug:")];
    lines.extend(new.iter().take(MAX_SUSPICIONS).map(|suspicion| {
        let message = printable(&shorten(&suspicion.message, SUSPICION_LENGTH));
        let why = match suspicion.replay {
            ReplayStatus::NotReproduced => " (its replay or control run did not confirm it)",
            ReplayStatus::Unfinished => " (the run ended before it was replayed)",
            _ => "",
        };
        format!("  {}: {message}{why}", paint.caution(suspicion.kind.name()))
    }));
    if new.len() > MAX_SUSPICIONS {
        lines.push(format!("  … and {} more in the report", new.len() - MAX_SUSPICIONS));
    }
    lines.push(String::new());
    lines
}

fn covered(report: &Report, paint: Paint) -> String {
    let unmeasured = report.coverage.iter().flat_map(|it| &it.unmeasured);
    let unmeasured = unmeasured.map(|why| paint.caution(format!("no server lines: {}", printable(why))));
    let counts = Some(labels::covered(report).join(", ")).filter(|text| !text.is_empty());
    counts.into_iter().chain(unmeasured).join(NEXT_LINE)
}

/// The files with the most lines that never ran.
fn missed(report: &Report) -> String {
    let files = report.coverage.iter().flat_map(|it| &it.files).filter(|file| !file.missed.is_empty());
    let files: Vec<_> = files.sorted_by_key(|file| std::cmp::Reverse(file.missed.len())).collect();
    let named = files.iter().take(MAX_FILES);
    let named =
        named.map(|file| format!("{} in {}", counted(file.missed.len(), "line"), printable(&file.path)));
    let rest = files.len().checked_sub(MAX_FILES).filter(|rest| *rest > 0);
    named.chain(rest.map(|rest| format!("and some in {}", counted(rest, "more file")))).join(", ")
}

fn changed(report: &Report, paint: Paint) -> String {
    let Some(changed) = &report.changed else { return String::new() };
    let since = printable(&changed.since);
    let mut lines = vec![match labels::lines(changed.lines, "line") {
        Some(count) => format!("ran {count} that changed since {since}"),
        None => format!("no measured line has changed since {since}"),
    }];
    let files = changed.files.iter().sorted_by_key(|file| std::cmp::Reverse(file.missed.len()));
    for file in files.take(MAX_CHANGED_FILES) {
        let list = |lines: &Lines| shorten(&lines.to_string(), SUSPICION_LENGTH);
        let ran = (!file.ran.is_empty()).then(|| format!("ran {}", list(&file.ran)));
        let missed =
            (!file.missed.is_empty()).then(|| paint.caution(format!("not run {}", list(&file.missed))));
        lines.push(format!("{}: {}", printable(&file.path), ran.into_iter().chain(missed).join("; ")));
    }
    let rest = changed.files.len().saturating_sub(MAX_CHANGED_FILES);
    lines.extend((rest > 0).then(|| format!("… and {} in the report", counted(rest, "more file"))));
    if !changed.unmeasured.is_empty() {
        lines.push(format!(
            "not measured: {}",
            printable(&shorten(&changed.unmeasured.join(", "), SUSPICION_LENGTH))
        ));
    }
    lines.join(NEXT_LINE)
}

fn retested(report: &Report) -> String {
    let count = |status| report.retested.iter().filter(|earlier| earlier.result == status).count();
    let occurring = FixStatus::VARIANTS.iter().filter(|status| count(**status) > 0);
    occurring.map(|status| format!("{} {}", count(*status), status.words())).join(", ")
}

fn decisions(report: &Report) -> String {
    let used = report.decisions.iter().filter(|(_, count)| **count > 0);
    let used = used.sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
    let words = |source: &DecisionSource| match source {
        DecisionSource::Rule => "by rule",
        DecisionSource::Model => "by model",
        DecisionSource::Random => "at random",
        DecisionSource::Scenario => "from scenarios",
        DecisionSource::Gesture => "as gestures",
        DecisionSource::Return => "to return",
        DecisionSource::Experiment => "in experiments",
        DecisionSource::Mail => "from mail",
    };
    let parts = used.map(|(source, count)| format!("{count} {}", words(source)));
    parts.chain([format!("seed {}", report.info.seed)]).join(", ")
}

fn verdict(report: &Report, paint: Paint) -> String {
    if report.findings.is_empty() {
        let why = report.inconclusive(str::to_owned);
        return why.map_or_else(|| paint.good("none"), |why| paint.bad(format!("none, but {}", why.reason)));
    }
    let (known, new): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.known);
    let with = |replay| new.iter().filter(|finding| finding.replay == replay).count();
    let confirmed = with(ReplayStatus::Reproduced);
    let words = format!("{confirmed} {}confirmed by replay", if known.is_empty() { "" } else { "new and " });
    let mut parts = vec![if confirmed > 0 { paint.bad(words) } else { words }];
    let others =
        [(ReplayStatus::NotReproduced, "did not show again"), (ReplayStatus::Unfinished, "not replayed")];
    let others = others.into_iter().filter(|(replay, _)| with(*replay) > 0);
    parts.extend(others.map(|(replay, text)| paint.caution(format!("{} {text}", with(replay)))));
    parts.extend((!known.is_empty()).then(|| format!("{} known to the baseline", known.len())));
    parts.join(", ")
}

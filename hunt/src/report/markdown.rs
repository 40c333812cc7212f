//! Markdown: a short summary for CI, and each finding as the body of an issue.

use domgym_check::markdown::{code, code_up_to, fence_for};
use domgym_check::text::{counted, legible};
use itertools::Itertools;

use super::labels;
use crate::store::format::{Finding, Report, RunInfo};

const MAX_FINDINGS: usize = 10;
const MAX_STEPS: usize = 10;
const MAX_WARNINGS: usize = 5;

const SENTENCE_LENGTH: usize = 400;

/// Short enough for a comment on a pull request, whatever the run found.
pub fn summary(report: &Report) -> String {
    let mut blocks = vec![format!("## domgym: {}", labels::verdict(report))];
    if let Some((reason, hint)) = labels::inconclusive(report, code) {
        let more = report.error.as_deref().map(code).or(hint).map(|more| format!(" {more}"));
        blocks.push(format!("> **{reason}**{}", more.unwrap_or_default()));
    }
    let RunInfo { url, policy, seed, .. } = &report.info;
    let (url, steps, seconds) = (code(url), counted(report.steps, "step"), report.duration.exploring);
    let (states, routes) = (counted(report.states, "state"), counted(report.routes, "route"));
    let used = labels::controls(report).map(|controls| format!(", and used {controls}")).unwrap_or_default();
    let explored = format!("Explored {url} for {steps} in {seconds:.0} s ({policy} policy, seed {seed}).");
    blocks.push(format!("{explored} Reached {states} on {routes}{used}."));
    blocks.extend(coverage(report));
    blocks.extend(warnings(report));

    let failing_suspicions = report.failures().filter(|failure| failure.is_suspicion());
    let new: Vec<_> = report.findings.iter().filter(|it| !it.known).chain(failing_suspicions).collect();
    blocks.extend(paragraphs(&new));
    let fixed = report.fixed().count();
    if fixed > 0 {
        blocks.push(format!("Fixed since the earlier run: {}.", counted(fixed, "finding")));
    }
    let rest =
        [(new.len().saturating_sub(MAX_FINDINGS), "more finding"), (report.suspicions.len(), "suspicion")];
    let rest = rest.iter().filter(|(count, _)| *count > 0);
    let rest: String = rest.map(|(count, noun)| format!("{}, ", counted(*count, noun))).collect();
    blocks.push(format!("`report.html` has {rest}the evidence and the coverage."));
    blocks.join("\n\n") + "\n"
}

/// What the first of `findings` are, and their steps.
pub fn paragraphs(findings: &[&Finding]) -> Vec<String> {
    let paragraphs = |finding: &&Finding| {
        let (kind, status) = (labels::kind_name(finding.kind), labels::status_and_rate(finding));
        let (id, message) = (code(&finding.id), code(&finding.message));
        let lines = [format!("**{kind}**, {status} ({id})"), message]
            .into_iter()
            .chain(labels::thrown(finding).map(|it| code(&it)))
            .chain(sides(finding));
        [lines.chain([format!("On {}", location(finding))]).join("\\\n"), numbered_steps(finding, MAX_STEPS)]
    };
    findings.iter().take(MAX_FINDINGS).flat_map(paragraphs).collect()
}

/// All that someone needs who has not seen the report.
pub fn issue(finding: &Finding) -> String {
    let calls = finding.stack.iter().map(|call| format!("\n    at {call}"));
    let heading = std::iter::once(finding.message.clone()).chain(labels::thrown(finding)).join("\n");
    let trace = legible(&calls.fold(heading, |text, call| text + &call));
    let fence = fence_for(&trace, 3);
    let sides = sides(finding).join("\\\n");
    let sides = if sides.is_empty() { sides } else { sides + "\n\n" };
    format!(
        "**{}** on {}\n\n{fence}\n{trace}\n{fence}\n\n{sides}Steps to reproduce:\n\n{}\n\nFound by domgym as {}, {}{}.\n",
        labels::kind_name(finding.kind),
        location(finding),
        numbered_steps(finding, usize::MAX),
        code(&finding.id),
        labels::status(finding),
        labels::rate(finding).map(|rate| format!("; it {rate}")).unwrap_or_default(),
    )
}

/// How many lines ran, and the changed ones that did not.
fn coverage(report: &Report) -> Vec<String> {
    let covered = labels::covered(report);
    let mut blocks = Vec::from_iter((!covered.is_empty()).then(|| format!("Ran {}.", covered.join(" and "))));
    let unmeasured = report.coverage.iter().flat_map(|it| &it.unmeasured);
    blocks.extend(
        unmeasured.map(|why| format!("The server was not measured: {}", code_up_to(why, SENTENCE_LENGTH))),
    );
    if let Some(changed) = &report.changed
        && let Some(count) = labels::lines(changed.lines, "line")
    {
        let missed = changed.files.iter().filter(|file| !file.missed.is_empty()).take(MAX_FINDINGS);
        let missed =
            missed.map(|file| format!("- Not run: {}", code(&format!("{}:{}", file.path, file.missed))));
        let heading = format!("Ran {count} that changed since {}.", code(&changed.since));
        blocks.push(std::iter::once(heading).chain(missed).join("\n"));
    }
    blocks
}

/// What limited the run, and the first of its other warnings.
fn warnings(report: &Report) -> Option<String> {
    let mut lines: Vec<_> =
        report.limitations.iter().map(|it| labels::sentence(&it.sentence(code))).collect();
    let is_other =
        |warning: &&String| report.limitations.iter().all(|it| it.sentence(str::to_owned) != **warning);
    let others: Vec<_> = report.warnings.iter().filter(is_other).collect();
    lines.extend(others.iter().take(MAX_WARNINGS).map(|warning| code(warning)));
    let more = others.len().saturating_sub(MAX_WARNINGS);
    lines.extend((more > 0).then(|| format!("And {}.", counted(more, "more warning"))));
    (!lines.is_empty()).then(|| format!("What held the run back:\n\n- {}", lines.join("\n- ")))
}

/// A line for what was expected, and one for what happened.
fn sides(finding: &Finding) -> impl Iterator<Item = String> {
    labels::sides(finding).map(|(label, text)| format!("**{label}** {}", code_up_to(text, SENTENCE_LENGTH)))
}

/// The page of a finding, and its place in the source.
fn location(finding: &Finding) -> String {
    let place = labels::place(finding).map(|place| format!(", at {}", code(place)));
    code(&finding.url) + &place.unwrap_or_default()
}

fn numbered_steps(finding: &Finding, most: usize) -> String {
    let steps: Vec<_> = labels::steps(finding).collect();
    let mut lines: Vec<_> = steps.iter().take(most).map(|step| code(step)).collect();
    lines.extend((steps.len() > most).then(|| format!("and {} more", steps.len() - most)));
    (1..).zip(lines).map(|(number, line)| format!("{number}. {line}")).join("\n")
}

//! Markdown: a short summary for CI, and each finding as the body of an issue.
//!
//! The app's text is always set as code, where it is no markup, link or mention.

use domgym_env::text::shorten;

use super::{legible, one_line, wording};
use crate::report::{Finding, Presence, Report};
use crate::terminal::counted;

const MOST_FINDINGS: usize = 10;
const MOST_STEPS: usize = 10;
const LINE_LENGTH: usize = 200;

/// Short enough for a comment on a pull request, whatever the run found.
pub fn summary(report: &Report) -> String {
    let Report { heading, steps, states, .. } = report;
    let mut blocks = vec![format!("## domgym: {}", wording::verdict(report))];
    if let Some(caveat) = wording::caveat(report) {
        let error = report.error.as_deref().map(|error| format!(" {}", code(error)));
        blocks.push(format!("> **{caveat}**{}", error.unwrap_or_default()));
    }
    blocks.push(format!(
        "Explored {} for {} in {:.0} s and reached {} ({} policy, seed {}).",
        code(&heading.url),
        counted(*steps, "step"),
        report.duration.exploring,
        counted(*states, "state"),
        heading.policy,
        heading.seed,
    ));

    let failing_suspicions = report.failures().filter(|failure| !failure.kind.is_finding());
    let new: Vec<_> = report.findings.iter().filter(|it| !it.known).chain(failing_suspicions).collect();
    for finding in new.iter().take(MOST_FINDINGS) {
        let (kind, standing) = (wording::kind_name(finding.kind), wording::standing(finding));
        blocks.push(format!("**{kind}**, {standing} ({})\\\n{}", code(&finding.id), code(&finding.message)));
        blocks.push(numbered_steps(finding, MOST_STEPS));
    }

    let fixed = report.rechecked.iter().filter(|earlier| earlier.result == Presence::Fixed).count();
    if fixed > 0 {
        blocks.push(format!("Fixed since the earlier run: {}.", counted(fixed, "finding")));
    }
    let rest =
        [(new.len().saturating_sub(MOST_FINDINGS), "more finding"), (report.suspicions.len(), "suspicion")];
    let rest = rest.iter().filter(|(count, _)| *count > 0);
    let rest: String = rest.map(|(count, noun)| format!("{}, ", counted(*count, noun))).collect();
    blocks.push(format!("`report.html` has {rest}the evidence and the coverage."));
    blocks.join("\n\n") + "\n"
}

/// All that someone needs who has not seen the report.
pub fn issue(finding: &Finding) -> String {
    let calls = finding.stack.iter().map(|call| format!("\n    at {call}"));
    let told = legible(&calls.fold(finding.message.clone(), |text, call| text + &call));
    let fence = fence_for(&told, 3);
    format!(
        "**{}** on {}\n\n{fence}\n{told}\n{fence}\n\nSteps to reproduce:\n\n{}\n\nFound by domgym as {}, {}.\n",
        wording::kind_name(finding.kind),
        code(&finding.url),
        numbered_steps(finding, usize::MAX),
        code(&finding.id),
        wording::standing(finding),
    )
}

fn numbered_steps(finding: &Finding, most: usize) -> String {
    let steps: Vec<_> = wording::steps(finding).collect();
    let mut lines: Vec<_> = steps.iter().take(most).map(|step| code(step)).collect();
    lines.extend((steps.len() > most).then(|| format!("and {} more", steps.len() - most)));
    (1..).zip(lines).map(|(number, line)| format!("{number}. {line}")).collect::<Vec<_>>().join("\n")
}

fn code(text: &str) -> String {
    let text = shorten(one_line(text).trim(), LINE_LENGTH);
    let fence = fence_for(&text, 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// More backticks than `text` has in a row.
fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

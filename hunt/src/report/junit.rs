//! JUnit XML: one test case for each finding, and one for the run itself.

use domgym_check::error::Exit;
use domgym_check::report::junit::{Case, suite};
use domgym_env::text::shorten;

use super::wording;
use crate::store::format::{Finding, Presence, Report};

const NAME_LENGTH: usize = 120;

/// Its failures are the ones that make the run exit with 1.
pub fn junit(report: &Report) -> String {
    let failing: Vec<&str> = report.failures().map(|finding| finding.id.as_str()).collect();
    let findings = report.findings.iter().chain(&report.suspicions);
    let fixed = report.rechecked.iter().filter(|earlier| earlier.result == Presence::Fixed);
    let cases: Vec<Case> = std::iter::once(run_case(report))
        .chain(findings.map(|finding| finding_case(finding, failing.contains(&finding.id.as_str()))))
        .chain(fixed.map(|earlier| Case::passed(earlier.kind.name(), name(&earlier.message, &earlier.id))))
        .collect();
    suite(&cases, report.duration.exploring + report.duration.confirming, &report.heading.started)
}

fn run_case(report: &Report) -> Case {
    let caveat = wording::caveat(report, str::to_owned).filter(|_| report.exit() == Exit::CouldNotRun);
    let (reason, hint) = caveat.unzip();
    Case {
        result: reason.map(|reason| ("error", reason)),
        details: report.error.clone().or(hint.flatten()).unwrap_or_default(),
        // Without the address, whose port may differ from run to run.
        ..Case::passed("run", "the app was explored".into())
    }
}

fn finding_case(finding: &Finding, fails: bool) -> Case {
    let Finding { id, kind, message, url, place, stack, .. } = finding;
    let mut lines = vec![format!("{}: {message}", wording::kind_name(*kind))];
    lines.extend(stack.iter().map(|call| format!("    at {call}")));
    lines.extend((stack.is_empty() && !place.is_empty()).then(|| format!("    at {place}")));
    let rate = wording::rate(finding).map(|rate| format!(", {rate}")).unwrap_or_default();
    lines.push(format!("\nOn {url}, {}{rate}. Steps:", wording::standing(finding)));
    lines.extend((1..).zip(wording::steps(finding)).map(|(number, step)| format!("{number}. {step}")));
    let result =
        if fails { ("failure", message.clone()) } else { ("skipped", wording::standing(finding).into()) };
    Case { result: Some(result), details: lines.join("\n"), ..Case::passed(kind.name(), name(message, id)) }
}

fn name(message: &str, id: &str) -> String {
    format!("{} [{id}]", shorten(message, NAME_LENGTH))
}

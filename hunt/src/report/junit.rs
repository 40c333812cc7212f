//! JUnit XML: one test case for each finding, and one for the run itself.

use domgym_check::error::Exit;
use domgym_check::report::junit::{Case, Problem, suite};
use domgym_env::text::shorten;

use super::labels;
use crate::store::format::{Finding, Report};

const NAME_LENGTH: usize = 120;

/// Its failures are the ones that make the run exit with 1.
pub fn junit(report: &Report) -> String {
    let failing: Vec<&str> = report.failures().map(|finding| finding.id.as_str()).collect();
    let cases: Vec<Case> = std::iter::once(run_case(report))
        .chain(report.all_findings().map(|it| finding_case(it, failing.contains(&it.id.as_str()))))
        .chain(report.fixed().map(|it| Case::passed(it.kind.name(), name(&it.message, &it.id))))
        .collect();
    suite(&cases, report.duration.exploring + report.duration.confirming, &report.info.started)
}

pub fn run_case(report: &Report) -> Case {
    let inconclusive =
        labels::inconclusive(report, str::to_owned).filter(|_| report.exit() == Exit::CouldNotRun);
    let (reason, hint) = inconclusive.unzip();
    Case {
        result: reason.map(|reason| (Problem::Error, reason)),
        details: report.error.clone().or(hint.flatten()).unwrap_or_default(),
        // Without the address, whose port may differ from run to run.
        ..Case::passed("run", "the app was explored".into())
    }
}

pub fn finding_case(finding: &Finding, fails: bool) -> Case {
    let Finding { id, kind, message, url, place, stack, .. } = finding;
    let mut lines = vec![format!("{}: {message}", labels::kind_name(*kind))];
    lines.extend(labels::sides(finding).map(|(label, text)| format!("{label:<9} {text}")));
    lines.extend(stack.iter().map(|call| format!("    at {call}")));
    lines.extend((stack.is_empty() && !place.is_empty()).then(|| format!("    at {place}")));
    lines.push(format!("\nOn {url}, {}. Steps:", labels::status_and_rate(finding)));
    lines.extend((1..).zip(labels::steps(finding)).map(|(number, step)| format!("{number}. {step}")));
    let result = if fails {
        (Problem::Failure, message.clone())
    } else {
        (Problem::Skipped, labels::status(finding).into())
    };
    Case { result: Some(result), details: lines.join("\n"), ..Case::passed(kind.name(), name(message, id)) }
}

fn name(message: &str, id: &str) -> String {
    format!("{} [{id}]", shorten(message, NAME_LENGTH))
}

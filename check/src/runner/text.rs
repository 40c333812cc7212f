//! What `domgym check` prints.

use std::path::Path;

use domgym_env::text::{printable, shorten};

use super::checklist::LastRun;
use crate::assertions::Verdict;
use crate::executor::Lookup;
use crate::output::HTML_FILE;
use crate::paint::Paint;
use crate::report::CheckReport;
use crate::scenario::{RunResult, Scenario};
use crate::text::{counted, joined};

const LINE_LENGTH: usize = 1000;
const MOST_CITED: usize = 8;

pub fn result(result: &RunResult, paint: Paint) -> String {
    let mut details = Vec::new();
    for check in result.checks.iter().filter(|check| check.verdict != Verdict::Passed) {
        details.push(format!("{}: {}{}", check.check, check.message, cited(&check.evidence)));
    }
    if result.checks.is_empty() || result.verdict == Verdict::Flaky {
        details.extend(result.message.iter().map(|message| format!("{message}{}", cited(&result.evidence))));
    }
    let moved = result.steps.iter().filter(|step| step.lookup == Some(Lookup::FoundAgain)).count();
    details.extend((moved > 0).then(|| {
        format!("{} had changed in text or place, and had to be found again", counted(moved, "control"))
    }));
    details.extend(result.warnings.iter().map(|warning| format!("warning: {warning}")));
    let details: String =
        details.iter().map(|line| format!("{:12}{}\n", "", printable(&shorten(line, LINE_LENGTH)))).collect();
    let shown = if result.verdict == Verdict::Passed { result.evidence.len().min(MOST_CITED) } else { 0 };
    let aside = format!("{}, {:.1} s{}", result.file, result.seconds, cited(&result.evidence[..shown]));
    heading(Some(result.verdict), result, &aside, paint) + &details
}

pub fn totals(report: &CheckReport, folder: &Path, paint: Paint) -> String {
    let page = printable(&folder.join(HTML_FILE).display().to_string());
    format!("\n{}\nReport: {page}\n", paint.strong(report.headline()))
}

/// One line of `--list`.
pub fn listed(scenario: &Scenario, row: usize, last: Option<&LastRun>, paint: Paint) -> String {
    let run = RunResult::new(scenario, row);
    let aside = joined([&run.file].into_iter().chain(&run.tags).chain(last.map(|last| &last.time)), ", ");
    let run = RunResult { page_only: last.is_some_and(|last| last.page_only), ..run };
    heading(last.map(|last| last.verdict), &run, &aside, paint)
}

fn heading(verdict: Option<Verdict>, run: &RunResult, aside: &str, paint: Paint) -> String {
    let note = if run.page_only && verdict == Some(Verdict::Passed) { " (page only)" } else { "" };
    format!("{}{}{note}  {}\n", label(verdict, paint), printable(&run.title()), paint.faint(printable(aside)))
}

fn label(verdict: Option<Verdict>, paint: Paint) -> String {
    let word = format!("{:<12}", verdict.map_or("not run", Verdict::name));
    match verdict {
        Some(Verdict::Passed) => paint.good(word),
        Some(Verdict::Failed) => paint.bad(word),
        Some(Verdict::Unverified | Verdict::Flaky) => paint.caution(word),
        None => paint.faint(word),
    }
}

fn cited(ids: &[String]) -> String {
    if ids.is_empty() { String::new() } else { format!(" [{}]", ids.join(", ")) }
}

//! What `domgym check` prints.

use std::path::Path;

use domgym_env::text::{printable, shorten};

use super::checklist::Standing;
use crate::assertions::Verdict;
use crate::output::HTML_FILE;
use crate::paint::Paint;
use crate::report::CheckReport;
use crate::scenario::{Lookup, Played, Scenario};
use crate::text::counted;

const LINE_LENGTH: usize = 1000;

pub fn result(played: &Played, paint: Paint) -> String {
    let mut details = Vec::new();
    for check in played.checks.iter().filter(|check| check.verdict != Verdict::Passed) {
        details.push(format!("{}: {}{}", check.check, check.message, cited(&check.evidence)));
    }
    if played.checks.is_empty() {
        details.extend(played.message.iter().map(|message| format!("{message}{}", cited(&played.evidence))));
    }
    let moved = played.steps.iter().filter(|step| step.lookup == Some(Lookup::FoundAgain)).count();
    details.extend((moved > 0).then(|| {
        format!("{} had changed in text or place, and had to be found again", counted(moved, "control"))
    }));
    details.extend(played.warnings.iter().map(|warning| format!("warning: {warning}")));
    let details: String =
        details.iter().map(|line| format!("{:12}{}\n", "", printable(&shorten(line, LINE_LENGTH)))).collect();
    let basis = if played.verdict == Verdict::Passed {
        cited(&played.evidence[..played.evidence.len().min(8)])
    } else {
        String::new()
    };
    let aside = paint.faint(printable(&format!("{}, {:.1} s{basis}", played.file, played.seconds)));
    format!(
        "{}{}  {aside}\n{details}",
        label(Some(played.verdict), paint),
        title(&played.title(), played.standing())
    )
}

pub fn totals(report: &CheckReport, folder: &Path, paint: Paint) -> String {
    let page = printable(&folder.join(HTML_FILE).display().to_string());
    format!("\n{}\nReport: {page}\n", paint.strong(report.headline()))
}

pub fn checklist(runs: &[(&Scenario, usize)], standings: &[Option<Standing>], paint: Paint) -> String {
    let line = |((scenario, row), standing): (&(&Scenario, usize), &Option<Standing>)| {
        let row = if scenario.data.rows.is_empty() { String::new() } else { format!(" [row {}]", row + 1) };
        let is_page_only = standing.as_ref().is_some_and(|it| it.page_only && it.verdict == Verdict::Passed);
        let name = title(&format!("{}{row}", scenario.name), if is_page_only { "page only" } else { "" });
        let facts = [scenario.path.display().to_string()].into_iter().chain(scenario.tags.clone());
        let facts: Vec<_> = facts.chain(standing.iter().map(|standing| standing.time.clone())).collect();
        format!(
            "{}{name}  {}\n",
            label(standing.as_ref().map(|it| it.verdict), paint),
            paint.faint(printable(&facts.join(", ")))
        )
    };
    runs.iter().zip(standings).map(line).collect()
}

fn title(name: &str, standing: &str) -> String {
    format!("{}{}", printable(name), if standing.contains("page only") { " (page only)" } else { "" })
}

fn label(verdict: Option<Verdict>, paint: Paint) -> String {
    let word = format!("{:<12}", verdict.map_or("not run", Verdict::name));
    match verdict {
        Some(Verdict::Passed) => paint.good(word),
        Some(Verdict::Failed) => paint.bad(word),
        Some(Verdict::Unverified) => paint.caution(word),
        None => paint.faint(word),
    }
}

fn cited(ids: &[String]) -> String {
    if ids.is_empty() { String::new() } else { format!(" [{}]", ids.join(", ")) }
}

//! JUnit XML: one test case for each finding, and one for the run itself.

use domgym_env::text::shorten;

use super::{legible, one_line, wording};
use crate::error::Exit;
use crate::report::{Finding, Presence, Report};

const NAME_LENGTH: usize = 120;

pub struct Case {
    pub class: String,
    pub name: String,
    /// `failure`, `error` or `skipped`, with its message.
    pub result: Option<(&'static str, String)>,
    pub details: String,
}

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

pub fn suite(cases: &[Case], seconds: f64, started: &str) -> String {
    let count = |tag| cases.iter().filter(|case| case.result.as_ref().is_some_and(|it| it.0 == tag)).count();
    let totals = format!(
        r#"name="domgym" tests="{}" failures="{}" errors="{}" time="{:.3}""#,
        cases.len(),
        count("failure"),
        count("error"),
        seconds,
    );
    let (skipped, started) = (count("skipped"), attribute(started.trim_end_matches('Z')));
    let cases: String = cases.iter().map(Case::xml).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  \
         <testsuite {totals} skipped=\"{skipped}\" timestamp=\"{started}\">\n{cases}  </testsuite>\n</testsuites>\n"
    )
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

impl Case {
    pub fn passed(class: &str, name: String) -> Self {
        Self { class: format!("domgym.{class}"), name, result: None, details: String::new() }
    }

    fn xml(&self) -> String {
        let case = format!(r#"    <testcase classname="{}" name="{}""#, self.class, attribute(&self.name));
        let Some((tag, message)) = &self.result else { return format!("{case}/>\n") };
        let (message, details) = (attribute(message), escaped(&legible(&self.details)));
        format!("{case}>\n      <{tag} message=\"{message}\">{details}</{tag}>\n    </testcase>\n")
    }
}

fn attribute(text: &str) -> String {
    escaped(&one_line(text)).replace('"', "&quot;")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

//! Writes JUnit XML.

use crate::text::{legible, one_line};

pub struct Case {
    pub class: String,
    pub name: String,
    /// `failure`, `error` or `skipped`, with its message.
    pub result: Option<(&'static str, String)>,
    pub details: String,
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

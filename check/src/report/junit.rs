//! JUnit XML, for `check` and for `explore`.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use crate::text::{legible, one_line};

pub struct Case {
    pub class: String,
    pub name: String,
    /// With its message. There is none if the case passed.
    pub result: Option<(Problem, String)>,
    pub details: String,
    /// The message of each attempt that failed before it passed.
    pub flaky: Vec<String>,
}

pub enum Problem {
    Failure,
    Error,
    Skipped,
}

pub fn suite(cases: &[Case], seconds: f64, started: &str) -> String {
    let (mut report, mut suite) = (Report::new("domgym"), TestSuite::new("domgym"));
    let time = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    suite.set_time(time).add_test_cases(cases.iter().map(Case::to_junit));
    // JUnit's schema allows no zone in a timestamp, and `set_timestamp` would write one.
    suite.extra.insert("timestamp".into(), one_line(started.trim_end_matches('Z')).into());
    report.set_time(time).add_test_suite(suite).to_string().expect("writing to memory cannot fail")
}

impl Case {
    pub fn passed(class: &str, name: String) -> Self {
        Self {
            class: format!("domgym.{class}"),
            name,
            result: None,
            details: String::new(),
            flaky: Vec::new(),
        }
    }

    /// The library lets U+FFFE and U+FFFF through, which XML forbids, so the texts are cleaned here.
    fn to_junit(&self) -> TestCase {
        let mut status = match &self.result {
            None => TestCaseStatus::success(),
            Some((Problem::Failure, _)) => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Some((Problem::Skipped, _)) => TestCaseStatus::skipped(),
            Some((Problem::Error, _)) => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        if let Some((_, message)) = &self.result {
            // Its filter for terminal escapes would drop a tab.
            status.set_message(one_line(message)).set_description(legible(&self.details).replace('\t', " "));
        }
        for message in &self.flaky {
            let mut rerun = TestRerun::new(NonSuccessKind::Failure);
            rerun.set_message(one_line(message));
            status.add_rerun(rerun);
        }
        let mut case = TestCase::new(one_line(&self.name), status);
        case.set_classname(&self.class);
        case
    }
}

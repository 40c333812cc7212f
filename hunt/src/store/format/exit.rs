//! A run's verdict: its exit code, and why it is inconclusive if it is.

use domgym_check::error::Exit;

use super::{Cause, EndReason, Finding, Quote, ReplayStatus, Report};
use crate::options::FailOn;

/// Why a run cannot say that nothing is wrong.
#[derive(Debug, PartialEq)]
pub struct Inconclusive {
    /// It holds no text of the app's.
    pub reason: String,
    pub hint: Option<String>,
}

impl Report {
    /// A run that was cut short, left a finding unchecked or never saw the app does not pass.
    pub fn exit(&self) -> Exit {
        match self.ended {
            EndReason::Error => Exit::CouldNotRun,
            _ if self.failures().next().is_some() => Exit::Failed,
            _ if self.is_conclusive() => Exit::Fine,
            _ => Exit::CouldNotRun,
        }
    }

    /// The findings and suspicions that make the run exit with 1.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.all_findings().filter(|finding| !finding.known).filter(|finding| match self.info.fail_on {
            FailOn::Never => false,
            FailOn::Confirmed => finding.confirmed,
            FailOn::Unconfirmed => finding.replay != ReplayStatus::NotTried,
            FailOn::Suspicions => true,
        })
    }

    /// Whether the run saw the app, came to its end, and replayed all that could fail it.
    pub(crate) fn is_conclusive(&self) -> bool {
        let is_whole = matches!(self.ended, EndReason::Steps | EndReason::Time);
        let has_explored = is_whole && !self.stuck_at_login && self.unexplored.is_none();
        has_explored && (self.info.fail_on == FailOn::Never || self.inconclusive(str::to_owned).is_none())
    }

    /// Why the run may have missed a bug, if it may have. An error's own message is not part of it.
    pub fn inconclusive(&self, quote: Quote) -> Option<Inconclusive> {
        let origins: Vec<_> = self.limitations.iter().filter_map(|it| it.origin.as_deref()).collect();
        let hint_for = |cause: Cause| Some(cause.hint(&origins, quote));
        let (reason, hint) = if self.ended == EndReason::Error {
            ("the run ended with an error".to_owned(), None)
        } else if self.stuck_at_login {
            let allow = hint_for(Cause::ForeignWrite).filter(|_| !origins.is_empty());
            let allow = allow.map(|it| format!("writes to another origin were blocked: {it}; otherwise "));
            let (allow, key, command) =
                (allow.unwrap_or_default(), quote("login"), quote("domgym login URL"));
            let hint = format!("{allow}set {key} in domgym.yaml, or save a login with {command}");
            ("the run never got past the login page, so the app was not explored".to_owned(), Some(hint))
        } else if self.ended == EndReason::Interrupted {
            ("the run was interrupted".to_owned(), None)
        } else if let Some(cause) = self.unexplored {
            (format!("the run could not explore the app: {}", cause.description()), hint_for(cause))
        } else if self.all_findings().any(|it| it.replay == ReplayStatus::Unfinished && !it.known) {
            let hint = format!("{} goes on with them", quote("--resume"));
            ("the run ended before every finding was replayed".to_owned(), Some(hint))
        } else {
            let may_hide_finding = |cause: &Cause| matches!(cause, Cause::Overflow | Cause::NotRetested);
            let cause = self.limitations.iter().map(|it| it.cause).find(may_hide_finding)?;
            (format!("the run is incomplete: {}", cause.description()), hint_for(cause))
        };
        Some(Inconclusive { reason, hint })
    }
}

#[cfg(test)]
mod tests {
    use domgym_check::error::Error;
    use serde_json::json;

    use super::*;
    use crate::store::format::Limitation;
    use crate::testing::report;

    #[test]
    fn only_a_whole_run_with_nothing_confirmed_or_unchecked_passes() {
        use ReplayStatus::*;
        let down = Error::could_not_run("down");
        let cases = [
            (Ok(EndReason::Steps), None, Exit::Fine),
            (Ok(EndReason::Time), Some(NotReproduced), Exit::Fine),
            (Ok(EndReason::Steps), Some(Reproduced), Exit::Failed),
            (Ok(EndReason::Interrupted), Some(Reproduced), Exit::Failed),
            (Ok(EndReason::Steps), Some(Unfinished), Exit::CouldNotRun),
            (Ok(EndReason::Interrupted), None, Exit::CouldNotRun),
            (Err(&down), Some(Reproduced), Exit::CouldNotRun),
        ];
        for (ended, replay, exit) in cases {
            let findings: Vec<_> = replay.into_iter().map(|replay| ("bug", replay)).collect();
            assert_eq!(report(ended, &findings).exit(), exit, "{ended:?} {replay:?}");
        }
    }

    #[test]
    fn a_run_that_stayed_at_the_login_does_not_pass() {
        assert_eq!(Report { stuck_at_login: true, ..Report::default() }.exit(), Exit::CouldNotRun);
    }

    #[test]
    fn fail_on_and_the_baseline_choose_what_fails_a_run() {
        let mut report = report(
            Ok(EndReason::Steps),
            &[("old", ReplayStatus::Reproduced), ("once", ReplayStatus::NotReproduced)],
        );
        report.findings[0].known = true;
        report.suspicions.push(crate::testing::finding("odd", ReplayStatus::NotTried));
        let failures =
            [FailOn::Never, FailOn::Confirmed, FailOn::Unconfirmed, FailOn::Suspicions].map(|fail_on| {
                report.info.fail_on = fail_on;
                report.failures().count()
            });
        assert_eq!(failures, [0, 0, 1, 2]);
    }

    #[test]
    fn the_fixed_keys_are_written_and_read_back() {
        let report = report(Ok(EndReason::Steps), &[("always", ReplayStatus::Reproduced)]);
        let written = serde_json::to_value(&report).unwrap();
        assert_eq!((&written["format"], &written["steps"]), (&json!(1), &json!(40)));
        assert_eq!(written["decisions"], json!({"rule": 40}));
        let first = &written["findings"][0];
        assert_eq!((&first["kind"], &first["message"]), (&json!("exception"), &json!("always")));
        assert_eq!((&first["confirmed"], &first["steps"][1]["description"]), (&json!(true), &json!("b")));
        assert_eq!(serde_json::from_value::<Report>(written).unwrap(), report);
    }

    fn limited_by(cause: Cause, origin: Option<&str>) -> Report {
        let mut report = report(Ok(EndReason::Steps), &[]);
        report.add_limitation(Limitation { cause, origin: origin.map(Into::into), count: 3 });
        report
    }

    #[test]
    fn only_what_may_hide_a_finding_keeps_a_run_from_passing() {
        for cause in [Cause::ReadOnly, Cause::RateLimit, Cause::NotShown, Cause::SuspicionOverflow] {
            assert_eq!(limited_by(cause, None).exit(), Exit::Fine, "{cause:?}");
        }
        for cause in [Cause::Overflow, Cause::NotRetested] {
            assert_eq!(limited_by(cause, None).exit(), Exit::CouldNotRun, "{cause:?}");
        }
    }

    #[test]
    fn a_blocked_origin_is_named_with_its_flag_whatever_it_cost() {
        let usable = limited_by(Cause::ForeignWrite, Some("https://api.test"));
        let expected = "writes to https://api.test were blocked, 3 times; \
                        if that is a test copy too, pass --allow https://api.test";
        assert_eq!((usable.exit(), usable.warnings[0].as_str()), (Exit::Fine, expected));
        let unusable = Report { unexplored: Some(Cause::ForeignWrite), ..usable.clone() };
        for report in [unusable, Report { stuck_at_login: true, ..usable }] {
            assert_eq!(report.exit(), Exit::CouldNotRun);
            assert!(
                report
                    .inconclusive(str::to_owned)
                    .unwrap()
                    .hint
                    .unwrap()
                    .contains("--allow https://api.test")
            );
        }
    }
}

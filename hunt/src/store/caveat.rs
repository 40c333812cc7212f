//! What held a run back, and whether that leaves it without a verdict.

use domgym_check::text::counted;
use serde::{Deserialize, Serialize};

use crate::store::format::{Ending, FailOn, Replay, Report};

/// Why a run saw less than it could have. None of these is a bug in the app.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// A write to an origin that nobody allowed was blocked.
    ForeignWrite,
    /// `read_only` blocked a write.
    ReadOnly,
    /// The app refused a request for coming too soon.
    RateLimit,
    /// The app called one of its own ports, where nothing answers.
    Unreachable,
    /// A page was empty, still loading, or a gateway's error page.
    NotShown,
    /// The app showed only error pages.
    ErrorPage,
    /// The time was up before the first step had ended.
    NoStep,
    /// There was no room for a sign of a new bug.
    Overflow,
    /// There was no room for a new suspicion.
    SuspicionOverflow,
    /// A finding of the earlier run was not replayed.
    NotRechecked,
}

/// One thing that held a run back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hindered {
    /// What it was.
    pub cause: Cause,
    /// Where a blocked write was going.
    pub origin: Option<String>,
    /// How often it happened.
    pub count: u64,
}

/// Why a run cannot say that nothing is wrong.
#[derive(Debug, PartialEq)]
pub struct Caveat {
    /// It holds no text of the app's.
    pub reason: String,
    pub hint: Option<String>,
}

/// Sets an origin or a flag off from the words around it, as a format needs.
pub type Quote = fn(&str) -> String;

impl Cause {
    fn what(self) -> &'static str {
        match self {
            Self::ForeignWrite => "writes to an origin that is not allowed were blocked",
            Self::ReadOnly => "writes were blocked, since the run is read-only",
            Self::RateLimit => "the app limited the rate of requests (429, or 503 with Retry-After)",
            Self::Unreachable => "the app called a server of its own that does not answer",
            Self::NotShown => "the page was empty, still loading or a gateway's error page",
            Self::ErrorPage => "it showed only error pages",
            Self::NoStep => "the time was up before the first step had ended",
            Self::Overflow => "signs of new bugs were dropped, since there were too many",
            Self::SuspicionOverflow => "new suspicions were dropped, since there were too many",
            Self::NotRechecked => "a finding of the earlier run was not replayed",
        }
    }

    fn next_step(self, origins: &[&str], quote: Quote) -> String {
        match self {
            Self::ForeignWrite => {
                let flags: Vec<_> =
                    origins.iter().map(|origin| quote(&format!("--allow {origin}"))).collect();
                format!("if that is a test copy too, pass {}", flags.join(" "))
            }
            Self::ReadOnly => format!("explore a test copy without {}", quote("read_only")),
            Self::RateLimit => "lift the limit on the test copy, or use fewer workers".into(),
            Self::Unreachable => "start the server that the warnings name".into(),
            Self::NotShown | Self::ErrorPage => {
                format!(
                    "check the address and the app's log, and look at the start page with {}",
                    quote("domgym inspect")
                )
            }
            Self::NoStep => format!("check that the app answers, or give more {}", quote("--time")),
            Self::Overflow | Self::SuspicionOverflow => {
                format!("leave noise out with {}, and run again", quote("--ignore"))
            }
            Self::NotRechecked => format!("{} goes on with the rest", quote("--resume")),
        }
    }
}

impl Hindered {
    /// What happened, how often if that is more than once, and what to do about it.
    pub fn sentence(&self, quote: Quote) -> String {
        let what = match &self.origin {
            Some(origin) => format!("writes to {} were blocked", quote(origin)),
            None => self.cause.what().to_owned(),
        };
        let times = if self.count > 1 { format!(", {}", counted(self.count, "time")) } else { String::new() };
        format!("{what}{times}; {}", self.cause.next_step(self.origin.as_deref().as_slice(), quote))
    }
}

impl Report {
    /// Adds to what held the run back. Programs that read only the warnings learn of it too.
    pub fn note(&mut self, hindered: Hindered) {
        self.warnings.push(hindered.sentence(str::to_owned));
        self.hindrances.push(hindered);
    }

    /// Why the run cannot be taken at its word, if it cannot. An error's own message is not part of it.
    pub fn caveat(&self, quote: Quote) -> Option<Caveat> {
        let origins: Vec<_> = self.hindrances.iter().filter_map(|it| it.origin.as_deref()).collect();
        let caveat = |reason: &str, hint| Some(Caveat { reason: reason.to_owned(), hint });
        let next_step = |cause: Cause| Some(cause.next_step(&origins, quote));
        if self.ended == Ending::Error {
            return caveat("the run ended with an error", None);
        }
        if self.stuck_at_login {
            let blocked = next_step(Cause::ForeignWrite).filter(|_| !origins.is_empty());
            let blocked =
                blocked.map(|allow| format!("writes to another origin were blocked: {allow}; otherwise "));
            let (key, command) = (quote("login"), quote("domgym login URL"));
            let hint = format!(
                "{}set {key} in domgym.yaml, or save a login with {command}",
                blocked.unwrap_or_default()
            );
            return caveat("the run never got past the login page, so the app was not explored", Some(hint));
        }
        if self.ended == Ending::Interrupted {
            return caveat("the run was interrupted", None);
        }
        if let Some(cause) = self.unexplored {
            return caveat(&format!("the run could not explore the app: {}", cause.what()), next_step(cause));
        }
        if self.findings.iter().any(|it| it.replay == Replay::Unfinished && !it.known) {
            let hint = format!("{} goes on with them", quote("--resume"));
            return caveat("the run ended before every finding was replayed", Some(hint));
        }
        let cause = self.hindrances.iter().map(|it| it.cause).find(|cause| hides_findings(*cause))?;
        caveat(&format!("the run is incomplete: {}", cause.what()), next_step(cause))
    }

    /// Whether the run saw the app, came to its end, and judged all that could fail it.
    pub fn is_conclusive(&self) -> bool {
        let is_whole = matches!(self.ended, Ending::Steps | Ending::Time);
        let has_explored = is_whole && !self.stuck_at_login && self.unexplored.is_none();
        has_explored && (self.heading.fail_on == FailOn::Never || self.caveat(str::to_owned).is_none())
    }
}

fn hides_findings(cause: Cause) -> bool {
    matches!(cause, Cause::Overflow | Cause::NotRechecked)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::report;
    use domgym_check::error::Exit;

    fn hindered_by(cause: Cause, origin: Option<&str>) -> Report {
        let mut report = report(Ok(Ending::Steps), &[]);
        report.note(Hindered { cause, origin: origin.map(Into::into), count: 3 });
        report
    }

    #[test]
    fn only_what_may_hide_a_finding_keeps_a_run_from_passing() {
        for cause in [Cause::ReadOnly, Cause::RateLimit, Cause::NotShown, Cause::SuspicionOverflow] {
            assert_eq!(hindered_by(cause, None).exit(), Exit::Fine, "{cause:?}");
        }
        for cause in [Cause::Overflow, Cause::NotRechecked] {
            assert_eq!(hindered_by(cause, None).exit(), Exit::CouldNotRun, "{cause:?}");
        }
    }

    #[test]
    fn a_blocked_origin_is_named_with_its_flag_whatever_it_cost() {
        let usable = hindered_by(Cause::ForeignWrite, Some("https://api.test"));
        let expected = "writes to https://api.test were blocked, 3 times; \
                        if that is a test copy too, pass --allow https://api.test";
        assert_eq!((usable.exit(), usable.warnings[0].as_str()), (Exit::Fine, expected));
        let unusable = Report { unexplored: Some(Cause::ForeignWrite), ..usable.clone() };
        for report in [unusable, Report { stuck_at_login: true, ..usable }] {
            assert_eq!(report.exit(), Exit::CouldNotRun);
            assert!(report.caveat(str::to_owned).unwrap().hint.unwrap().contains("--allow https://api.test"));
        }
    }
}

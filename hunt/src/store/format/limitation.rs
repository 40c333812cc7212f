//! What kept a run from seeing all of the app, and what the user can do about it.

use domgym_check::text::counted;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a run saw less than it could have. None of these is a bug in the app.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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
    /// Signals of new bugs were dropped, since there were too many.
    Overflow,
    /// New suspicions were dropped, since there were too many.
    SuspicionOverflow,
    /// A finding of the earlier run was not replayed.
    #[serde(rename = "not-rechecked")]
    NotRetested,
}

/// One thing that limited a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limitation {
    pub cause: Cause,
    /// Where a blocked write was going.
    pub origin: Option<String>,
    /// How often it happened.
    #[schemars(range(min = 1))]
    pub count: u64,
}

/// Marks up an origin or a flag within a sentence, as with backticks in Markdown.
pub type Quote = fn(&str) -> String;

impl Cause {
    pub(super) fn description(self) -> &'static str {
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
            Self::NotRetested => "a finding of the earlier run was not replayed",
        }
    }

    pub(super) fn hint(self, origins: &[&str], quote: Quote) -> String {
        match self {
            Self::ForeignWrite => {
                let flags = origins.iter().map(|origin| quote(&format!("--allow {origin}"))).join(" ");
                format!("if that is a test copy too, pass {flags}")
            }
            Self::ReadOnly => format!("explore a test copy without {}", quote("read_only")),
            Self::RateLimit => "lift the limit on the test copy, or use fewer workers".into(),
            Self::Unreachable => "start the server that the warnings name".into(),
            Self::NotShown | Self::ErrorPage => {
                let inspect = quote("domgym inspect");
                format!("check the address and the app's log, and look at the start page with {inspect}")
            }
            Self::NoStep => format!("check that the app answers, or give more {}", quote("--time")),
            Self::Overflow | Self::SuspicionOverflow => {
                format!("leave noise out with {}, and run again", quote("--ignore"))
            }
            Self::NotRetested => format!("{} goes on with the rest", quote("--resume")),
        }
    }
}

impl Limitation {
    /// What happened, how often if that is more than once, and what to do about it.
    pub fn sentence(&self, quote: Quote) -> String {
        let what = match &self.origin {
            Some(origin) => format!("writes to {} were blocked", quote(origin)),
            None => self.cause.description().to_owned(),
        };
        let times = if self.count > 1 { format!(", {}", counted(self.count, "time")) } else { String::new() };
        format!("{what}{times}; {}", self.cause.hint(self.origin.as_deref().as_slice(), quote))
    }
}

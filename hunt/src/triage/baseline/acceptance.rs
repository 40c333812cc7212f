//! Why an entry is in the baseline, and until when.

use domgym_check::error::{Error, Result};
use domgym_env::text::{printable, quote};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_norway::Value;

#[derive(Debug, clap::Args)]
pub struct Acceptance {
    /// Why it may stay for now
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// The day from which it fails runs again, such as 2030-03-31
    #[arg(long, value_name = "DATE")]
    pub until: Date,
}

/// The keys of an entry. Users may write them as they like, so any value is read.
#[derive(Debug, Default)]
pub(super) struct Terms<'a> {
    pub reason: Option<&'a str>,
    pub until: Option<&'a Value>,
}

impl Acceptance {
    pub(super) fn validate(&self) -> Result<()> {
        match self.until <= today() {
            true => Err(Error::usage(format!("--until must be later than today, {}", today()))),
            false if self.reason.trim().is_empty() => Err(Error::usage("--reason must not be empty")),
            false => Ok(()),
        }
    }
}

impl Terms<'_> {
    pub fn have_ended(&self) -> bool {
        self.end().is_some_and(|end| end <= today())
    }

    pub fn warning(&self, id: &str) -> Option<String> {
        let reason = self.reason.map(|reason| format!(" ({})", quote(reason))).unwrap_or_default();
        let state = match self.until.map(|_| self.end())? {
            Some(end) => self.have_ended().then(|| format!("{end}{reason}, and no longer counts"))?,
            None => "what is no date such as 2030-03-31, and so has no end".into(),
        };
        Some(format!("the baseline's {} {ACCEPTED} {state}", printable(id)))
    }

    fn end(&self) -> Option<Date> {
        self.until?.as_str()?.trim().parse().ok()
    }
}

pub(super) const ACCEPTED: &str = "was accepted until";

/// In UTC, so that all machines agree.
fn today() -> Date {
    jiff::Timestamp::now().to_zoned_datetime(TimeZone::UTC).date()
}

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
    pub(super) fn keys(&self) -> Vec<(&'static str, serde_json::Value)> {
        vec![("reason", self.reason.as_str().into()), ("until", self.until.to_string().into())]
    }

    pub(super) fn validate(&self) -> Result<()> {
        match self.until <= today() {
            true => Err(Error::usage(format!("--until must be later than today, {}", today()))),
            false if self.reason.trim().is_empty() => Err(Error::usage("--reason must not be empty")),
            false => Ok(()),
        }
    }
}

impl Terms<'_> {
    /// A date that cannot be read must not accept a bug for ever. Words, such as `next sprint`, are the user's own note.
    pub fn have_ended(&self) -> bool {
        self.end().map_or_else(
            || self.text().is_some_and(|it| regex::regex!(r"\d{4}|\d[-/.]\d+[-/.]\d").is_match(&it)),
            |end| end <= today(),
        )
    }

    pub fn warning(&self, id: &str) -> Option<String> {
        let reason = self.reason.map(|reason| format!(" ({})", quote(reason))).unwrap_or_default();
        let wrong = format!("{}, which is no date such as 2030-03-31", quote(&self.text()?));
        let state = match (self.end(), self.have_ended()) {
            (Some(_), false) => return None,
            (Some(end), true) => format!("{end}{reason}, and no longer counts"),
            (None, true) => format!("{wrong}, and so does not count"),
            (None, false) => format!("{wrong}, and so has no end"),
        };
        Some(format!("the baseline's {} {ACCEPTED} {state}", printable(id)))
    }

    fn text(&self) -> Option<String> {
        self.until
            .and_then(|it| it.as_str().map(str::to_owned).or(it.as_u64().map(|number| number.to_string())))
    }

    fn end(&self) -> Option<Date> {
        self.text()?.trim().replace('/', "-").parse().ok()
    }
}

pub(super) const ACCEPTED: &str = "was accepted until";

/// In UTC, so that all machines agree.
fn today() -> Date {
    jiff::Timestamp::now().to_zoned_datetime(TimeZone::UTC).date()
}

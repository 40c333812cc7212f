//! Durations in settings and scenarios.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A length of time as people write it: `90s`, `10m`, `1h 30m`, or a bare number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Time(pub Duration);

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
        let parsed = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        match parsed {
            Some(time) if !time.is_zero() && time <= LONGEST => Ok(Self(time)),
            Some(_) => Err("must be more than 0 and at most a year".into()),
            None => Err(format!("{} is not a time such as 90s or 10m", crate::text::quote(text))),
        }
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_with_or_without_a_unit() {
        let seconds = |text: &str| text.parse::<Time>().ok().map(|time| time.0.as_secs_f64());
        assert_eq!(["90", "0.5", "10m", "1h 30m"].map(seconds), [90.0, 0.5, 600.0, 5400.0].map(Some));
        assert_eq!(["0", "-1", "NaN", "1e300", "999y", "soon", ""].map(seconds), [None; 7]);
    }
}

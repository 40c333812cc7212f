//! Dates and times as APIs and databases spell them.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use regex::Regex;
use serde::Deserialize;

use super::Scalar;

static FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    let clock =
        r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,9}))?)?";
    let zone = r"(?<zone>Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)(?: [A-Z]{3,5}|\[[\w/+-]+\])?";
    Regex::new(&format!(
        r"^(?<date>[0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}})?(?:(?:^|[T ]){clock}(?: ?{zone})?)?$"
    ))
    .expect("a fixed pattern")
});
const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const DAY: i128 = 24 * 60 * MINUTE;

/// The offset from UTC of the times that name none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(Offset);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// What its clock reads, in nanoseconds since 1970 or since midnight.
    reading: i128,
    has_date: bool,
    offset: Option<Offset>,
    /// The smallest unit that it names, in nanoseconds.
    unit: i128,
}

impl Moment {
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim();
        let Some(parts) = FORMAT.captures(text).filter(|_| !text.is_empty()) else {
            // As in HTTP, and in Flask's JSON.
            let time = jiff::fmt::rfc2822::parse(text).ok()?;
            let offset = Some(time.offset());
            return Some(Self {
                reading: nanoseconds(time.datetime()),
                has_date: true,
                offset,
                unit: SECOND,
            });
        };
        let part = |name| parts.name(name).map(|part| part.as_str());
        let number = |name| part(name).map_or(Some(0), |digits: &str| digits.parse().ok());
        let date: Date = part("date").unwrap_or("1970-01-01").replace('/', "-").parse().ok()?;
        let fraction = format!("{:0<9}", part("fraction").unwrap_or_default()).parse().ok()?;
        let time = Time::new(number("hour")?, number("minute")?, number("second")?, fraction).ok()?;
        let unit = match (part("minute"), part("second"), part("fraction")) {
            (None, ..) => DAY,
            (_, None, _) => MINUTE,
            // PostgreSQL leaves out the zeros at the end.
            (.., fraction) => SECOND / 1000_i128.pow(fraction.unwrap_or_default().len().div_ceil(3) as u32),
        };
        let offset = part("zone").map_or(Some(None), |zone| offset_of(zone).map(Some))?;
        Some(Self {
            reading: nanoseconds(date.to_datetime(time)),
            has_date: part("date").is_some(),
            offset,
            unit,
        })
    }

    /// A number of seconds, milliseconds or microseconds since 1970, depending on its size.
    pub fn since_epoch(scalar: &Scalar) -> Option<Self> {
        let (whole, fraction) = scalar.text.split_once('.').unwrap_or((&scalar.text, ""));
        let count = i128::from(whole.parse::<u64>().ok().filter(|_| scalar.is_number())?);
        let unit = match whole.len() {
            9 | 10 => SECOND,
            12 | 13 => SECOND / 1000,
            15 | 16 => SECOND / 1_000_000,
            _ => return None,
        };
        let thousandths: i128 = format!("{fraction:0<3.3}").parse().ok()?;
        Some(Self {
            reading: count * unit + thousandths * unit / 1000,
            has_date: true,
            offset: Some(Offset::UTC),
            unit: if fraction.is_empty() { unit } else { unit / 1000 },
        })
    }

    /// Whether it is surely a date or a time, as the score `2:10` is not.
    pub fn is_unmistakable(&self) -> bool {
        self.has_date || self.unit < MINUTE
    }

    /// Which is the earlier. The error says why that cannot be decided.
    pub fn order(&self, other: &Self, zone: Option<Zone>) -> Result<std::cmp::Ordering, &'static str> {
        let offset = |moment: &Self| moment.offset.or(zone.map(|zone| zone.0));
        let instant =
            |it: &Self| it.reading - offset(it).map_or(0, |offset| i128::from(offset.seconds()) * SECOND);
        let gap = instant(self) - instant(other);
        if self.has_date != other.has_date {
            Err("only one of them has a date")
        } else if self.equals(other, zone)? {
            Ok(std::cmp::Ordering::Equal)
        } else if offset(self).is_some() != offset(other).is_some() && gap.abs() < 14 * 60 * MINUTE {
            Err("the order depends on the zone of the one that names none; add `zone` to the check")
        } else {
            Ok(gap.cmp(&0))
        }
    }

    /// The error says why it cannot be decided.
    pub fn equals(&self, other: &Self, zone: Option<Zone>) -> Result<bool, &'static str> {
        if self.has_date != other.has_date {
            return Ok(false);
        }
        let [coarse, fine] = if self.unit >= other.unit { [self, other] } else { [other, self] };
        let shift = |moment: &Self| {
            let offset = moment.offset.or(zone.map(|zone| zone.0)).filter(|_| moment.unit < DAY);
            offset.map(|offset| i128::from(offset.seconds()) * SECOND)
        };
        let on_clocks = fine.reading - coarse.reading;
        let in_utc = on_clocks - shift(fine).unwrap_or(0) + shift(coarse).unwrap_or(0);
        let lacks_zone = shift(fine).is_some() != shift(coarse).is_some();
        let gaps = if lacks_zone { [in_utc, on_clocks] } else { [in_utc; 2] };
        // Some stores cut the digits that they have no room for, and others round.
        let is_none =
            |gap: i128| gap == 0 || (coarse.unit <= SECOND && (-coarse.unit / 2..coarse.unit).contains(&gap));
        let is_offset = |quarters: i128| is_none(in_utc - quarters * 15 * MINUTE);
        if gaps.into_iter().any(is_none) {
            Ok(true)
        } else if gaps.iter().any(|gap| (0..coarse.unit).contains(gap)) {
            Err("one is less exact than the other; cut the other with `pattern`")
        } else if lacks_zone && coarse.unit < DAY && (-56..=56).any(is_offset) {
            Err(
                "they are one time only if the one without a zone is not in UTC; add `zone: UTC`, or its offset, to the check",
            )
        } else {
            Ok(false)
        }
    }
}

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong = || format!("{} is not UTC, or an offset such as +02:00", domgym_env::text::quote(&text));
        offset_of(text.trim()).map(Self).ok_or_else(wrong)
    }
}

fn offset_of(zone: &str) -> Option<Offset> {
    if ["Z", "UTC", "GMT"].iter().any(|name| zone.eq_ignore_ascii_case(name)) {
        return Some(Offset::UTC);
    }
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(zone).ok()?.to_fixed_offset().ok()
}

fn nanoseconds(time: DateTime) -> i128 {
    SignedDuration::as_nanos(&time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)))
}

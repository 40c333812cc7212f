//! Dates and times: in HTML's value formats, or in the format that a text field shows.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};
use jiff::fmt::strtime;
use rand::rngs::ChaCha8Rng;
use regex::Captures;
use serde::{Deserialize, Serialize};

use super::grid::{Bounds, Grid};
use super::{Request, expression, field_of, numbers};
use crate::page::{Control, Field, Flag};
use crate::quantity::{self, Quantity};

const MINUTE: i128 = 60_000;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
/// Weeks count from the Monday before the epoch.
const FIRST_MONDAY: i128 = -3 * DAY;

patterns! { expression:
    MASK = &mask_pattern();
    MASK_PART = "yyyy|yy|:mm|m{1,4}|dd?|hh?|ss|am/pm|am|pm|aa?|t";
    EXAMPLE = r"\b(?:\d{4}([-/.])\d\d[-/.]\d\d|(\d\d?)([-/.])\d\d?[-/.]\d{4})\b";
}

fn mask_pattern() -> String {
    let part = "(?:yyyy|yy|m{1,4}|dd?)";
    let clock = r"hh?:mm(?::ss)?(?: ?(?:am/pm|am|pm|aa?)\b)?";
    let day = format!("yyyymmdd|ddmmyyyy|mmddyyyy|{part}(?:(?: ?[-/.年月] ?|,? ){part}){{1,2}}[日月]?");
    format!(r"\b(?:(?:{day})(?:[ t]{clock})?|{clock})(?:[^a-z]|$)")
}

/// How a moment is written. Moments are whole numbers of the format's unit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Format {
    /// In the notation of `strftime`.
    layout: String,
    unit: Unit,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Unit {
    Month,
    Week,
    Day,
    /// Milliseconds since the epoch.
    Instant,
    /// Milliseconds since midnight.
    Clock,
}

/// Whether a text field spells out a format such as `DD/MM/YYYY`.
pub(super) fn shows_format(control: &Control) -> bool {
    hints(control).any(|hint| MASK.is_match(&hint))
}

impl Format {
    /// HTML's value format for the field's type.
    pub fn native(field: &Field) -> Option<Self> {
        Some(Self::new(match field.kind.as_str() {
            "date" => "%Y-%m-%d",
            "month" => "%Y-%m",
            "week" => "%G-W%V",
            "time" => "%H:%M",
            "datetime-local" => "%Y-%m-%dT%H:%M",
            _ => return None,
        }))
    }

    /// The format of a mask or an example in the field's text, or else of what it holds.
    pub fn shown(control: &Control) -> Option<Self> {
        let held = (!control.is(Flag::Invalid)).then(|| control.value.clone());
        let masked = hints(control).find_map(|hint| Self::of_mask(&hint));
        masked.or_else(|| hints(control).chain(held).find_map(|hint| Self::of_example(&hint)))
    }

    /// The format that lower-case `text` spells out, as in `dd/mm/yyyy`.
    pub fn of_mask(text: &str) -> Option<Self> {
        let is_part = |c: char| c.is_ascii_lowercase() || "日月".contains(c);
        let mask = MASK.find(text)?.as_str().trim_end_matches(|c| !is_part(c));
        let layout = MASK_PART.replace_all(mask, |part: &Captures| match &part[0] {
            "yyyy" => "%Y",
            "yy" => "%y",
            "mmmm" => "%B",
            "mmm" => "%b",
            "mm" => "%m",
            "m" => "%-m",
            "dd" => "%d",
            "d" => "%-d",
            "hh" | "h" if mask.contains(['a', 'p']) => "%I",
            "hh" | "h" => "%H",
            ":mm" => ":%M",
            "ss" => "%S",
            "t" => "T",
            _ => "%p",
        });
        Some(Self::new(&layout))
    }

    /// The format of a date in `text`. Where day and month could be either way round, the month is first.
    pub fn of_example(text: &str) -> Option<Self> {
        let example = EXAMPLE.captures(text)?;
        let parts = match example.get(2).map(|first| first.as_str().parse().unwrap_or(0)) {
            None => ["%Y", "%m", "%d"],
            Some(first) if first > 12 || &example[3] == "." => ["%d", "%m", "%Y"],
            Some(_) => ["%m", "%d", "%Y"],
        };
        Some(Self::new(&parts.join(example.get(1).or(example.get(3))?.as_str())))
    }

    /// The moments that the attributes of `control` allow.
    pub fn grid(&self, control: &Control) -> Grid {
        let field = field_of(control);
        let (low, mut high) = (self.parse(&field.min), self.parse(&field.max));
        let in_milliseconds = matches!(self.unit, Unit::Instant | Unit::Clock);
        let scale = if in_milliseconds { numbers::ONE / 1000 } else { numbers::ONE };
        let step = numbers::parse(&field.step)
            .filter(|step| *step > 0)
            .map(|step| ((step + scale / 2) / scale).max(1));
        let whole = match self.unit {
            Unit::Clock => Bounds::between(0, DAY - 1),
            _ => Bounds::between(date(1, 1, 8), date(9999, 12, 24)).map(|day| self.of_day(day)),
        };
        // A range of times may run past midnight. Its evening part is enough.
        if self.unit == Unit::Clock && high < low {
            high = None;
        }
        let held = self.parse(&control.value).filter(|_| !control.is(Flag::Invalid));
        Grid {
            bounds: Bounds { low: low.or(whole.low), high: high.or(whole.high) },
            base: low.or(held).unwrap_or(0),
            step: step.unwrap_or(if in_milliseconds { MINUTE } else { 1 }),
        }
    }

    /// The moment at which `day` begins.
    pub fn of_day(&self, day: Date) -> i128 {
        self.of_datetime(day.to_datetime(Time::midnight()))
    }

    pub fn write(&self, moment: i128) -> String {
        let after_epoch = |milliseconds: i128| {
            let milliseconds = milliseconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            EPOCH.saturating_add(SignedDuration::from_millis(milliseconds))
        };
        let datetime = match self.unit {
            Unit::Month => {
                let year = (1970 + moment.div_euclid(12)).clamp(1, 9999) as i16;
                date(year, moment.rem_euclid(12) as i8 + 1, 1).to_datetime(Time::midnight())
            }
            Unit::Week => after_epoch(FIRST_MONDAY + moment * 7 * DAY),
            Unit::Day => after_epoch(moment * DAY),
            Unit::Instant | Unit::Clock => after_epoch(moment),
        };
        let seconds = if self.layout.ends_with("%M") && moment % MINUTE != 0 { ":%S%.f" } else { "" };
        strtime::format(format!("{}{seconds}", self.layout), datetime).unwrap_or_default()
    }

    /// A date for a format of days, or a time for one of the clock.
    pub fn write_quantity(&self, quantity: Quantity) -> Option<String> {
        let fits = (self.unit == Unit::Clock) == (quantity.unit == quantity::Unit::Time);
        quantity.datetime().filter(|_| fits).map(|datetime| self.write(self.of_datetime(datetime)))
    }

    pub fn new(layout: &str) -> Self {
        let unit = match (layout.contains('d'), layout.contains("%M")) {
            _ if layout.contains("%V") => Unit::Week,
            (true, true) => Unit::Instant,
            (true, false) => Unit::Day,
            (false, true) => Unit::Clock,
            (false, false) => Unit::Month,
        };
        Self { layout: layout.to_owned(), unit }
    }

    /// A moment some `days` from today, or in office hours, as far as the field allows.
    pub fn pick(&self, request: &Request, days: (i32, i32), rng: &mut ChaCha8Rng) -> i128 {
        let from_today = |days: i32| {
            self.of_day(request.today.saturating_add(SignedDuration::from_hours(24 * i64::from(days))))
        };
        let mut grid = self.grid(request.control);
        let usual = match self.unit {
            Unit::Clock => (9 * HOUR, 17 * HOUR),
            _ => {
                grid = grid.preferring(request.constraints.date.map(|day| self.of_day(day)));
                (from_today(days.0), from_today(days.1))
            }
        };
        grid.pick(usual, request.side, |text| self.parse(text), rng)
    }

    fn parse(&self, text: &str) -> Option<i128> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let read = |more_layout: &str, more_text: &str| {
            strtime::parse(format!("{}{more_layout}", self.layout), format!("{text}{more_text}")).ok()
        };
        let datetime = match self.unit {
            Unit::Month => read(" %d", " 01")?.to_datetime().ok()?,
            Unit::Week => read(" %u", " 1")?.to_datetime().ok()?,
            Unit::Day => read("", "")?.to_datetime().ok()?,
            Unit::Instant => {
                read("", "").and_then(|read| read.to_datetime().ok()).or_else(|| text.parse().ok())?
            }
            Unit::Clock => {
                EPOCH.date().to_datetime(read("", "").or_else(|| read(":%S%.f", ""))?.to_time().ok()?)
            }
        };
        Some(self.of_datetime(datetime))
    }

    fn of_datetime(&self, datetime: DateTime) -> i128 {
        let milliseconds = datetime.duration_since(EPOCH).as_millis();
        match self.unit {
            Unit::Month => (i128::from(datetime.year()) - 1970) * 12 + i128::from(datetime.month()) - 1,
            Unit::Week => (milliseconds - FIRST_MONDAY).div_euclid(7 * DAY),
            Unit::Day => milliseconds.div_euclid(DAY),
            Unit::Instant => milliseconds,
            Unit::Clock => milliseconds.rem_euclid(DAY),
        }
    }
}

fn hints(control: &Control) -> impl Iterator<Item = String> {
    let field = field_of(control);
    [&field.placeholder, &field.message, &control.name].into_iter().map(|hint| hint.to_lowercase())
}

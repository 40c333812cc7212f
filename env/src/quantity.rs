//! Numbers, money, dates and times, as people write them in text.

#![allow(missing_docs, reason = "only the workspace's crates use it")]

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, civil};
use regex::Regex;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const EPOCH: Date = civil::date(1970, 1, 1);
const DAY_MINUTES: f64 = 24.0 * 60.0;

/// With a decimal point, and with a decimal comma.
static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| [false, true].map(pattern));

/// What a [`Quantity`] measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Unit {
    Number,
    Money,
    Percent,
    /// Days since 1970.
    Date,
    /// As a date, its first day.
    Month,
    /// Minutes since midnight.
    Time,
    /// Minutes.
    Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quantity {
    pub unit: Unit,
    pub value: f64,
}

/// How to read what could be meant in two ways, such as `3/4/2030` and `1,5`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Notation {
    day_first: bool,
    decimal_comma: bool,
}

impl Notation {
    pub fn of(locale: &str) -> Self {
        let language = locale.split(['-', '_']).next().unwrap_or_default();
        let is_east_asian = matches!(language, "zh" | "ja" | "ko");
        Self {
            day_first: !is_east_asian && !matches!(locale, "en" | "en-US"),
            decimal_comma: !is_east_asian && !matches!(language, "en" | "he" | "hi" | "th"),
        }
    }

    /// Each quantity in `text`, with its bytes.
    pub fn find(self, text: &str) -> impl Iterator<Item = (Range<usize>, Quantity)> {
        let searched = if text.bytes().any(|byte| byte.is_ascii_digit()) { text } else { "" };
        PATTERNS[usize::from(self.decimal_comma)].find_iter(searched).filter_map(move |found| {
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            // Digits inside a code are no number, but a short unit or a plural may follow one.
            let suffix = after.bytes().take_while(u8::is_ascii_alphanumeric);
            let is_word = |c: char| c.is_ascii_alphanumeric();
            let is_negative = found.as_str().starts_with(['-', '−']);
            if suffix.clone().count() > 2 || suffix.clone().any(|byte| byte.is_ascii_digit()) {
                return None;
            }
            match (is_negative, before.ends_with(is_word)) {
                (false, true) => None,
                // A hyphen between two things is no minus.
                (true, true) => {
                    let unsigned = found.as_str().trim_start_matches(['-', '−']);
                    Some((found.end() - unsigned.len()..found.end(), self.read(unsigned)?))
                }
                _ => Some((found.range(), self.read(found.as_str())?)),
            }
        })
    }

    pub fn first(self, text: &str) -> Option<Quantity> {
        self.find(text).next().map(|(_, quantity)| quantity)
    }

    /// Reads one match of the pattern.
    fn read(self, found: &str) -> Option<Quantity> {
        let text = found.to_lowercase();
        let groups: Vec<&str> =
            text.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).collect();
        let numbers: Vec<f64> = groups.iter().filter_map(|digits| digits.parse().ok()).collect();
        let of = |unit, value| Some(Quantity { unit, value });
        if let Some(month) = MONTHS.iter().position(|month| text.contains(month)) {
            return Quantity::of_date(
                *numbers.last()?,
                month as f64 + 1.0,
                numbers.iter().rev().nth(1).copied(),
            );
        }
        if text.contains('年') {
            return Quantity::of_date(numbers[0], *numbers.get(1)?, numbers.get(2).copied());
        }
        if text.contains(':') || text.ends_with("am") || text.ends_with("pm") {
            let (hour, minute) = (numbers[0], numbers.get(1).copied().unwrap_or(0.0));
            let hour =
                if text.ends_with('m') { hour % 12.0 + 12.0 * f64::from(text.ends_with("pm")) } else { hour };
            return of(Unit::Time, hour * 60.0 + minute).filter(|_| hour < 24.0 && minute < 60.0);
        }
        if let Some(unit) = text.chars().find(char::is_ascii_alphabetic).filter(|c| matches!(c, 'h' | 'm'))
            && text.starts_with(|c: char| c.is_ascii_digit())
        {
            let scale = if unit == 'h' { 60.0 } else { 1.0 };
            return of(Unit::Duration, numbers[0] * scale + numbers.get(1).unwrap_or(&0.0));
        }
        match (&groups[..], &numbers[..]) {
            ([year, month, _], [y, m, d]) if year.len() == 4 && month.len() < 3 => {
                Quantity::of_date(*y, *m, Some(*d))
            }
            ([_, middle, _], [a, b, year]) if middle.len() < 3 => {
                let day_first = *a > 12.0 || (*b <= 12.0 && (self.day_first || text.contains('.')));
                let year = if *year < 100.0 { year + 2000.0 } else { *year };
                if day_first {
                    Quantity::of_date(year, *b, Some(*a))
                } else {
                    Quantity::of_date(year, *a, Some(*b))
                }
            }
            _ => {
                let is_money = text.contains(|c: char| c.is_alphabetic() || "$€£¥￥₹".contains(c));
                let unit = if is_money { Unit::Money } else { Unit::Number };
                of(if text.ends_with('%') { Unit::Percent } else { unit }, self.number(&text)?)
            }
        }
    }

    /// The last mark is the decimal one, unless it is the usual mark for thousands and three digits follow.
    fn number(self, text: &str) -> Option<f64> {
        let digits = text.trim_matches(|c: char| !c.is_ascii_digit());
        let thousands = if self.decimal_comma { '.' } else { ',' };
        let has_both = digits.contains('.') && digits.contains(',');
        let is_decimal =
            |at: &usize| has_both || !(digits[*at..].starts_with(thousands) && digits.len() - at == 4);
        let (whole, fraction) =
            digits.split_at(digits.rfind(['.', ',']).filter(is_decimal).unwrap_or(digits.len()));
        let plain = |part: &str| part.replace(['.', ','], "");
        let value: f64 = format!("{}.{}0", plain(whole), plain(fraction)).parse().ok()?;
        Some(if text.contains(['-', '−']) { -value } else { value }).filter(|value| value.is_finite())
    }
}

impl Quantity {
    pub fn number(value: f64) -> Self {
        Self { unit: Unit::Number, value }
    }

    pub fn of_day(day: Date) -> Self {
        Self { unit: Unit::Date, value: (day.duration_since(EPOCH).as_hours() / 24) as f64 }
    }

    pub fn is_number(self) -> bool {
        matches!(self.unit, Unit::Number | Unit::Money | Unit::Percent)
    }

    /// The moment, if it is a date, a month or a time of day.
    pub fn datetime(self) -> Option<DateTime> {
        let minutes = match self.unit {
            Unit::Date | Unit::Month => self.value * DAY_MINUTES,
            Unit::Time => self.value,
            _ => return None,
        };
        EPOCH.at(0, 0, 0, 0).checked_add(SignedDuration::from_mins(minutes as i64)).ok()
    }

    /// How much greater it is than `other`, if the two can be compared. A day is 0 away from its own month.
    pub fn minus(self, other: Self) -> Option<f64> {
        let month = |it: Self| it.datetime().map(|day| f64::from(day.year()) * 12.0 + f64::from(day.month()));
        match (self.unit, other.unit) {
            (Unit::Month, Unit::Month | Unit::Date) | (Unit::Date, Unit::Month) => {
                Some(month(self)? - month(other)?)
            }
            (a, b) if a == b || (self.is_number() && other.is_number()) => Some(self.value - other.value),
            _ => None,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        self.minus(other)?.partial_cmp(&0.0)
    }

    fn of_date(year: f64, month: f64, day: Option<f64>) -> Option<Self> {
        let date = Self::of_day(Date::new(year as i16, month as i8, day.unwrap_or(1.0) as i8).ok()?);
        Some(Self { unit: if day.is_some() { Unit::Date } else { Unit::Month }, ..date })
    }
}

/// The most specific forms come first, since the first that matches at a position wins.
fn pattern(decimal_comma: bool) -> Regex {
    let month = r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?";
    let day = r"\d\d?(?:st|nd|rd|th)?";
    let grouped = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}";
    let amount = format!(r"(?:{grouped}|\d+(?:[.,]\d+)?)");
    let number = if decimal_comma { amount.clone() } else { format!(r"(?:{grouped}|\d+(?:\.\d+)?)") };
    let currency = r"(?:[$€£¥￥₹元]|\b(?:usd|eur|gbp|cny|jpy|chf)\b)";
    let forms = [
        r"\d{4}-\d\d?-\d\d?|\d{4}/\d\d?/\d\d?|\d{4}\.\d\d?\.\d\d?".to_owned(),
        r"\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d?-\d\d?-\d{4}|\d\d?\.\d\d?\.\d{4}".to_owned(),
        r"\d{4} ?年 ?\d\d? ?月(?: ?\d\d? ?日)?".to_owned(),
        format!(r"{month} {day},? \d{{4}}|{day} (?:of )?{month},? \d{{4}}|{month},? ?\d{{4}}"),
        r"\d\d?:\d\d(?::\d\d)?(?:\s?[ap]m\b)?|\d\d?\s?[ap]m\b".to_owned(),
        r"\d+ ?(?:h|hrs?|hours?)\b(?: ?\d+ ?(?:m|mins?|minutes?)\b)?|\d+ ?(?:mins?|minutes?)\b".to_owned(),
        format!(r"[-−]?{currency}\s?[-−]?{amount}|[-−]?{amount}\s?{currency}|[-−]?{number}(?:\s?%)?"),
    ];
    let source = forms.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]");
    Regex::new(&format!("(?i){source}")).expect("a built-in expression is valid")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(locale: &str, text: &str) -> Vec<String> {
        let show = |(_, it): (_, Quantity)| match (it.unit, it.datetime()) {
            (Unit::Date, Some(day)) => day.date().to_string(),
            (Unit::Month, Some(day)) => day.strftime("%Y-%m").to_string(),
            (Unit::Time, Some(time)) => time.strftime("%H:%M").to_string(),
            (unit, _) => format!("{} {}", it.value, <&str>::from(unit)),
        };
        Notation::of(locale).find(text).map(show).collect()
    }

    #[test]
    fn quantities_are_read_as_people_write_them() {
        for (locale, text, expected) in [
            ("en-US", "from -3 to 1,250.5", "-3 number; 1250.5 number"),
            ("en-US", "(1,-2) and 0-9", "1 number; -2 number; 0 number; 9 number"),
            ("en-US", "$1,200, 12,50 € or 15%", "1200 money; 12.5 money; 15 percent"),
            ("de-DE", "1.234,5 und 1.234 und 0,5", "1234.5 number; 1234 number; 0.5 number"),
            ("en-US", "03/04/2030, 25/04/2030, 3.4.2030", "2030-03-04; 2030-04-25; 2030-04-03"),
            ("en-GB", "03/04/2030 or 2030-03-04", "2030-04-03; 2030-03-04"),
            ("en-US", "Sat Oct 01 2016, 2nd of May 2030, March 2031", "2016-10-01; 2030-05-02; 2031-03"),
            ("zh-CN", "2030年3月4日付款 ¥88", "2030-03-04; 88 money"),
            ("en-US", "12:05\u{202f}AM, 3 pm, 23:59:10", "00:05; 15:00; 23:59"),
            ("en-US", "2h 5m or 45 minutes", "125 duration; 45 duration"),
            ("en-US", "x7Q2 9f3a 02/30/2030 25:61", ""),
        ] {
            assert_eq!(read(locale, text).join("; "), expected, "{text}");
        }
    }

    #[test]
    fn a_day_is_compared_with_a_month_by_its_month() {
        let of = |text| Notation::default().first(text).unwrap();
        assert_eq!(of("December 2016").minus(of("12/25/2016")), Some(0.0));
        assert_eq!(of("December 2016").minus(of("09/30/2016")), Some(3.0));
        assert_eq!(of("$5").compare(of("7")), Some(Ordering::Less));
        assert_eq!(of("5:00").compare(of("7")), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_text_gives_finite_quantities_in_order(text in "([0-9]{1,5}|[-−.,:/ $%年月hm]|May |pm){0,12}", german in any::<bool>()) {
            let mut end = 0;
            for (bytes, quantity) in Notation::of(if german { "de" } else { "en" }).find(&text) {
                prop_assert!(bytes.start >= end && text.get(bytes.clone()).is_some() && quantity.value.is_finite());
                end = bytes.end;
            }
        }
    }
}

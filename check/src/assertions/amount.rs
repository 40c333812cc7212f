//! Amounts as people of any country write them, read into exact decimals.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::{Kind, Scalar};

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9]{1,3}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*|\B\.[0-9]+")
        .expect("a fixed pattern")
});
const CURRENCY: &str = r"(?<currency>(?<country>\b[A-Z]{1,2})?(?<sign>\p{Sc})|(?<code>USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|TWD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|RUB|BRL|MXN|ZAR|TRY)|元|円|원|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?)";
/// What may stand right before the digits, and right after them.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    let lead =
        format!(r"(?:^|[\s:=]|\p{{Han}})(?<lead>(?<open>\()?(?<first>[-+])?(?:{CURRENCY} ?)?(?<second>-)?)$");
    Regex::new(&lead).expect("a fixed pattern")
});
static TRAIL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"^(?<trail>(?:[.,]-)?(?<minus>-)?(?: ?{CURRENCY})?(?<close>\))?)(?:$|[\s.,;!。)]|\p{{Han}})"
    ))
    .expect("a fixed pattern")
});
static MULTIPLIER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:(?i:k|m|bn|thousand|million|billion)\b|[千万萬亿億])").expect("a fixed pattern")
});

/// A decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Amount {
    pub value: Decimal,
    /// Such as `$`.
    pub sign: Option<String>,
    /// Such as `USD`.
    pub code: Option<String>,
    /// Whether it names a currency, be it one with no sign and no code here.
    pub has_currency: bool,
    /// Whether a float's rounding error was taken off.
    pub is_rounded: bool,
    /// Whether words stand around it, as in `Total $5`.
    pub has_words: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reading {
    Amount(Amount),
    /// It is a number, but of either of two values.
    Ambiguous,
    /// It holds several numbers, or a rounded one such as `1.2k`.
    Unclear,
    Text,
}

impl Amount {
    pub fn plain(value: Decimal) -> Self {
        Self { value, sign: None, code: None, has_currency: false, is_rounded: false, has_words: false }
    }
}

pub fn read(scalar: &Scalar, decimal: Option<DecimalMark>) -> Reading {
    if scalar.is_number() {
        let rounded = without_rounding_error(scalar);
        let text = rounded.as_deref().unwrap_or(&scalar.text);
        let value = Decimal::from_str_exact(text).or_else(|_| Decimal::from_scientific(text));
        return value.map_or(Reading::Text, |value| {
            Reading::Amount(Amount { is_rounded: rounded.is_some(), ..Amount::plain(value) })
        });
    }
    let text: String = scalar.text.chars().filter_map(plain).collect();
    let text =
        text.trim().strip_prefix("- ").map_or(text.trim().to_owned(), |rest| format!("-{}", rest.trim()));
    let mut numbers = NUMBER.find_iter(&text);
    let number = match (numbers.next(), numbers.next()) {
        (Some(only), None) => only,
        (None, _) => return Reading::Text,
        _ => return Reading::Unclear,
    };
    let (before, after) = (&text[..number.start()], &text[number.end()..]);
    if MULTIPLIER.is_match(after) {
        return Reading::Unclear;
    }
    let (Some(lead), Some(trail)) = (LEAD.captures(before), TRAIL.captures(after)) else {
        return Reading::Text;
    };
    let has_words = lead["lead"].len() < before.len() || trail["trail"].len() < after.len();
    let part = |name| lead.name(name).or(trail.name(name)).map(|part| part.as_str().to_owned());
    // "Quantity 2 100.00" is two numbers, and "Total (5)" is no debt.
    if has_words && scalar.text.contains(number.as_str()) && number.as_str().contains(' ') {
        return Reading::Unclear;
    }
    // In "Discount - $5" the dash may be a sign.
    if before[..before.len() - lead["lead"].len()].trim_end().ends_with('-') {
        return Reading::Unclear;
    }
    let is_bracketed = !has_words && part("open").is_some() && part("close").is_some();
    let is_negative =
        is_bracketed || ["first", "second", "minus"].iter().any(|name| part(name).as_deref() == Some("-"));
    match value_of(number.as_str(), decimal) {
        Ok(value) => {
            let value = if is_negative { -value } else { value };
            let dollar =
                part("country").filter(|country| ["US", "CA", "AU", "NZ", "HK"].contains(&country.as_str()));
            let code =
                part("code").map(|code| code.replace("RMB", "CNY")).or(dollar.map(|country| country + "D"));
            let sign = part("sign").or_else(|| sign_of(code.as_deref()?).map(str::to_owned));
            let has_currency = part("currency").is_some();
            Reading::Amount(Amount { sign, code, has_currency, has_words, ..Amount::plain(value) })
        }
        Err(reading) => reading,
    }
}

/// `0.3` for the float `0.30000000000000004`. Only one with many digits can have such an error.
fn without_rounding_error(scalar: &Scalar) -> Option<String> {
    let value: f64 = scalar.text.parse().ok()?;
    let (least_digits, least_dropped, slack) = match scalar.kind {
        // A difference keeps the error of the larger numbers that it came from.
        Kind::Double => (12, 4, (value.abs() * 1e-13).max(1e-10)),
        Kind::Single => (8, 2, value.abs() * 2.0 * f64::from(f32::EPSILON)),
        _ => return None,
    };
    let digits = format!("{value:e}").split('e').next()?.matches(char::is_numeric).count();
    let places = value.to_string().split_once('.').filter(|_| digits >= least_digits)?.1.len();
    let is_near = |text: &String| text.parse().is_ok_and(|near: f64| (near - value).abs() <= slack);
    (0..(places + 1).saturating_sub(least_dropped)).map(|places| format!("{value:.places$}")).find(is_near)
}

fn sign_of(code: &str) -> Option<&'static str> {
    match code {
        "EUR" => Some("€"),
        "GBP" => Some("£"),
        "JPY" | "CNY" => Some("¥"),
        "INR" => Some("₹"),
        _ => code.ends_with('D').then_some("$"),
    }
}

/// Full-width forms, dashes and spaces as ASCII, and nothing for the marks that steer right-to-left text.
fn plain(c: char) -> Option<char> {
    match c {
        '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0),
        '￥' => Some('¥'),
        '−' | '–' => Some('-'),
        _ if c.is_whitespace() => Some(' '),
        _ => Some(c),
    }
}

fn value_of(number: &str, decimal: Option<DecimalMark>) -> Result<Decimal, Reading> {
    let marks: Vec<(usize, char)> = number.char_indices().filter(|(_, c)| !c.is_ascii_digit()).collect();
    let point = match marks[..] {
        [(at, mark @ ('.' | ','))]
            if (1..=3).contains(&at) && number.len() == at + 4 && !number.starts_with('0') =>
        {
            let is_point = decimal.ok_or(Reading::Ambiguous)?
                == if mark == '.' { DecimalMark::Point } else { DecimalMark::Comma };
            is_point.then_some(at)
        }
        [ref others @ .., (at, mark @ ('.' | ','))] if others.iter().all(|(_, other)| *other != mark) => {
            Some(at)
        }
        _ => None,
    };
    let (whole, fraction) = point.map_or((number, ""), |at| (&number[..at], &number[at + 1..]));
    let groups: Vec<&str> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    let is_grouped = match groups[..] {
        // In India, the groups before the last have two digits.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && middle.iter().all(|it| matches!(it.len(), 2 | 3))
                && last.len() == 3
        }
        _ => true,
    };
    // 007 is a code, and not the number 7.
    if !is_grouped || (whole.len() > 1 && whole.starts_with('0')) {
        return Err(Reading::Text);
    }
    let digits = format!("0{}{}{fraction}", groups.concat(), if fraction.is_empty() { "" } else { "." });
    Decimal::from_str_exact(&digits).map_err(|_| Reading::Text)
}

//! Whether values are the same, each in the spelling of its source.

use std::cmp::Ordering;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::Value;

use super::amount::{Amount, Reading};
use super::time::{Moment, Zone};
use super::{Kind, Scalar, Source, hex};

/// An operand with its value.
#[derive(Clone)]
pub struct Side {
    /// Its name, value and source, for messages.
    pub description: String,
    pub scalar: Scalar,
    /// `None` for a value that the user gave.
    pub source: Option<Source>,
    pub reading: Reading,
    /// Whether the user has named its decimal mark, and so said that it is a number.
    pub has_mark: bool,
}

/// What the user says that the values are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CompareAs {
    Text,
    Number,
}

/// `Err` says why it is undecided, and how to settle it.
type Outcome = Result<bool, String>;

impl Side {
    /// `None` if it is text. Only a page's amount may have words around it.
    pub fn amount(&self) -> Result<Option<&Amount>, String> {
        let (description, is_from_page) = (&self.description, self.source == Some(Source::Page));
        match &self.reading {
            Reading::Amount(amount) => Ok(Some(amount).filter(|amount| is_from_page || !amount.has_words)),
            Reading::Ambiguous => {
                Err(format!("{description}, which can be read in two ways; set `decimal` to \".\" or \",\""))
            }
            Reading::Unclear if is_from_page => {
                Err(format!("{description}, which is not one exact number; take it out with `pattern`"))
            }
            Reading::Unclear | Reading::Text => Ok(None),
        }
    }

    fn is_bare_number(&self) -> bool {
        matches!(self.reading, Reading::Amount(Amount { has_words: false, .. }) | Reading::Ambiguous)
    }

    /// Whether it shows that the values of its check are numbers, and no versions, codes or phone numbers.
    fn is_surely_number(&self, all: &[Self]) -> bool {
        let Reading::Amount(amount) = &self.reading else { return false };
        let text = &self.scalar.text;
        let is_text_column = |side: &Self| side.source == Some(Source::Database) && !side.scalar.is_number();
        if self.scalar.is_number() {
            // Whoever writes 1.10 without quotes may mean a version.
            let has_words =
                |side: &Self| matches!(side.reading, Reading::Amount(Amount { has_words: true, .. }));
            return self.source.is_some()
                || (!all.iter().any(is_text_column)
                    && (amount.value.normalize().to_string() == *text || all.iter().any(has_words)));
        }
        // A column of text may well hold the words too.
        let looks_so = amount.has_currency || (text.contains('.') && text.contains(','));
        self.has_mark || (looks_so && !(amount.has_words && all.iter().any(is_text_column)))
    }

    fn as_boolean(&self) -> Option<bool> {
        match self.scalar.text.trim().to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
            "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
            _ => None,
        }
    }
}

/// One pair that differs decides it, even if another is undecided.
pub fn are_equal(sides: &[Side], compare_as: Option<CompareAs>, zone: Option<Zone>) -> Outcome {
    let are_numbers = sides.iter().any(|side| side.is_surely_number(sides));
    let pairs = sides.iter().enumerate().flat_map(|(at, a)| sides[at + 1..].iter().map(move |b| (a, b)));
    let compare = |(a, b): (&Side, &Side)| match compare_as {
        Some(CompareAs::Text) => Ok(same_text(a, b)),
        Some(CompareAs::Number) => Ok(same_amount(&declared_amount(a)?, &declared_amount(b)?)),
        None => by_type(a, b, zone)
            .or_else(|| by_type(b, a, zone))
            .unwrap_or_else(|| as_number_or_text(a, b, are_numbers, sides.iter().any(Side::is_bare_number))),
    };
    let outcomes: Vec<_> = pairs.map(compare).collect();
    if outcomes.contains(&Ok(false)) {
        return Ok(false);
    }
    outcomes.into_iter().find(Result::is_err).unwrap_or(Ok(true))
}

/// How two numbers, or two times, are ordered.
pub fn order(a: &Side, b: &Side, zone: Option<Zone>) -> Result<Ordering, String> {
    let moment = |side: &Side| Moment::read(&side.scalar.text).filter(Moment::is_unmistakable);
    let undecided = |why: &str| format!("{}, and {}: {why}", a.description, b.description);
    if moment(a).or(moment(b)).is_some() {
        let [first, second] = [a, b].map(|side| moment(side).or_else(|| Moment::since_epoch(&side.scalar)));
        let (first, second) = first.zip(second).ok_or_else(|| undecided("only one of them is a time"))?;
        return first.order(&second, zone).map_err(undecided);
    }
    let (first, second) = (declared_amount(a)?, declared_amount(b)?);
    have_one_currency(&[&first, &second])
        .then(|| first.value.cmp(&second.value))
        .ok_or_else(|| undecided("the currencies differ"))
}

pub fn have_one_currency(amounts: &[&Amount]) -> bool {
    fn agree<'a>(mut items: impl Iterator<Item = &'a String>) -> bool {
        items.next().is_none_or(|first| items.all(|other| other == first))
    }
    agree(amounts.iter().filter_map(|it| it.sign.as_ref()))
        && agree(amounts.iter().filter_map(|it| it.code.as_ref()))
}

/// `None` unless `a` has a type that says how to compare it, besides number and text.
fn by_type(a: &Side, b: &Side, zone: Option<Zone>) -> Option<Outcome> {
    let undecided = |why: &str| format!("{}, and {}: {why}", a.description, b.description);
    let (text, other) = (a.scalar.text.trim(), b.scalar.text.trim());
    let is_from_page = b.source == Some(Source::Page);
    match (&a.scalar.kind, &b.scalar.kind) {
        (Kind::Null, Kind::Text) if is_from_page && other == "null" => Some(Err(undecided(
            "a page that shows this word is usually wrong; add `as: text` if it is meant",
        ))),
        (Kind::Null, Kind::Text) => Some(Ok(match b.source {
            Some(Source::Page) => other.is_empty(),
            None | Some(Source::Log) => other == "null",
            _ => false,
        })),
        (Kind::Null, kind) => Some(Ok(*kind == Kind::Null)),
        (_, Kind::Null) => None,
        (Kind::Boolean, _) if is_from_page && b.as_boolean().is_none() => Some(Err(undecided(
            "the page's text is neither yes nor no; compare each with a value of its own",
        ))),
        (Kind::Boolean, _) => Some(Ok(a.as_boolean() == b.as_boolean())),
        // SQLite and MySQL keep a boolean as 0 or 1.
        (Kind::Number, Kind::Text) if a.as_boolean().is_some() && b.as_boolean().is_some() => {
            Some(Ok(a.as_boolean() == b.as_boolean()))
        }
        (Kind::Bytes(bytes), Kind::Bytes(others)) => Some(Ok(bytes == others)),
        (Kind::Bytes(bytes), _) => encodes(other, bytes).then_some(Ok(true)),
        (Kind::Text, _) if same_text(a, b) => None,
        (Kind::Text, _) => {
            if let Some(moment) = Moment::read(text).filter(Moment::is_unmistakable) {
                return match Moment::read(other).or_else(|| Moment::since_epoch(&b.scalar)) {
                    Some(second) => Some(moment.equals(&second, zone).map_err(undecided)),
                    None if is_from_page && other.contains(char::is_numeric) => Some(Err(undecided(
                        "the page spells its time in another way; format the other like it",
                    ))),
                    None => None,
                };
            }
            let documents = document(text).zip(document(other)).map(|(a, b)| same_json(&a, &b));
            documents.or_else(|| is_uuid(text).then(|| hex_digits(text) == hex_digits(other))).map(Ok)
        }
        _ => None,
    }
}

/// Amounts with words around them are read only if the check `has_bare` numbers too.
fn as_number_or_text(a: &Side, b: &Side, are_numbers: bool, has_bare: bool) -> Outcome {
    let texts_agree = same_text(a, b);
    let has_number = a.scalar.is_number() || b.scalar.is_number();
    if !has_bare || (texts_agree && !has_number) {
        return Ok(texts_agree);
    }
    let (Some(first), Some(second)) = (a.amount()?, b.amount()?) else { return Ok(texts_agree) };
    let gap = |double: &Side, other: &Amount| {
        let own: f64 = double.scalar.text.parse().ok().filter(|_| double.scalar.kind == Kind::Double)?;
        let other: f64 = other.value.to_string().parse().ok()?;
        Some(((own - other) / own).abs())
    };
    let least_gap = [gap(a, second), gap(b, first)].into_iter().flatten().reduce(f64::min);
    let is_noisy = |side: &Side| side.scalar.kind == Kind::Double && side.scalar.text.len() > 16;
    let undecided = |why: &str| Err(format!("{}, and {}: {why}", a.description, b.description));
    match same_amount(first, second) {
        true if are_numbers || texts_agree => Ok(true),
        true => undecided(
            "they are equal as numbers and differ as text; add `as: number` or `as: text` to the check",
        ),
        false if !have_one_currency(&[first, second]) => Ok(false),
        false if least_gap == Some(0.0) || (texts_agree && first.is_rounded != second.is_rounded) => Ok(true),
        // As a sum of MySQL's FLOAT does, which comes as a DOUBLE.
        false if (is_noisy(a) || is_noisy(b)) && least_gap.is_some_and(|gap| gap < f32::EPSILON.into()) => {
            undecided("they differ by what may be a rounding error; round it in the query")
        }
        false => Ok(false),
    }
}

/// Under `as: number`, words may stand around any amount, and zeros before it.
fn declared_amount(side: &Side) -> Result<Amount, String> {
    side.amount()?;
    match &side.reading {
        Reading::Amount(amount) => Ok(amount.clone()),
        _ => (side.scalar.text.trim().parse().map(Amount::plain))
            .map_err(|_| format!("{}, which is no number", side.description)),
    }
}

fn same_amount(a: &Amount, b: &Amount) -> bool {
    a.value == b.value && have_one_currency(&[a, b])
}

fn same_text(a: &Side, b: &Side) -> bool {
    a.scalar.text.split_whitespace().eq(b.scalar.text.split_whitespace())
}

fn document(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|value: &Value| value.is_object() || value.is_array())
}

fn same_json(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_json(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// Without a prefix, capitals, or a UUID's dashes.
fn hex_digits(text: &str) -> String {
    let digits = ["0x", "\\x"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    if is_uuid(digits) { digits.replace('-', "") } else { digits.to_owned() }.to_lowercase()
}

/// Whether `text` is `bytes` in hex, as a UUID, or in either alphabet of Base64.
fn encodes(text: &str, bytes: &[u8]) -> bool {
    let base64 = text.trim_end_matches('=').replace('-', "+").replace('_', "/");
    hex_digits(text) == hex(bytes) || base64 == BASE64_STANDARD_NO_PAD.encode(bytes)
}

//! A check as the user writes it, and its verdict on the facts.

use domgym_env::text::quote;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::amount::{Amount, Reading, read};
use super::sequence::Sequence;
use super::sum::Sum;
use super::{Datum, Escape, Facts, Judgement, Mark, Source, Template, Verdict, is_name};
use crate::written::{Scalar, Short, Spelled};

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    name: Option<String>,
    claim: Claim,
}

#[derive(Debug, Clone, PartialEq)]
enum Claim {
    Equal(Vec<Operand>),
    Sum(Sum),
    Sequence(Sequence),
}

#[derive(Debug, Clone, PartialEq)]
enum Operand {
    Name(String),
    Number(String),
    Value(Template),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a check: `equal`, `sum` or `sequence`")]
pub struct Written {
    name: Option<String>,
    equal: Option<Vec<Short<Literal>>>,
    sum: Option<String>,
    sequence: Option<Sequence>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a name, a number or {value: text}")]
struct Literal {
    value: Template,
}

/// An operand with its value.
struct Side {
    /// As a message tells of it.
    told: String,
    datum: Datum,
    is_from_page: bool,
    reading: Reading,
}

crate::written::spelled!(Check);

impl Spelled for Check {
    type Written = Written;

    fn read(Written { name, equal, sum, sequence }: Written) -> Result<Self, String> {
        let claim = match (equal, sum, sequence) {
            (Some(operands), None, None) => {
                let operands: Vec<_> = operands.into_iter().map(Operand::read).collect::<Result<_, _>>()?;
                if operands.iter().all(|other| Some(other) == operands.first()) {
                    return Err("`equal` needs at least two different things to compare".into());
                }
                Claim::Equal(operands)
            }
            (None, Some(sum), None) => Claim::Sum(sum.parse()?),
            (None, None, Some(sequence)) => sequence.validate().map(|()| Claim::Sequence(sequence))?,
            _ => return Err("a check must have exactly one of equal, sum and sequence".into()),
        };
        Ok(Self { name, claim })
    }
}

impl Check {
    /// The names that it compares.
    pub fn operands(&self) -> Vec<&str> {
        match &self.claim {
            Claim::Equal(operands) => operands.iter().filter_map(Operand::name).collect(),
            Claim::Sum(sum) => sum.names().collect(),
            Claim::Sequence(sequence) => vec![&sequence.of],
        }
    }

    /// Those, and the names in its texts.
    pub fn names(&self) -> Vec<&str> {
        let mut names = self.operands();
        if let Claim::Equal(operands) = &self.claim {
            for operand in operands {
                if let Operand::Value(template) = operand {
                    names.extend(template.names());
                }
            }
        }
        names
    }

    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| match &self.claim {
            Claim::Equal(operands) => operands.iter().map(Operand::written).collect::<Vec<_>>().join(" = "),
            Claim::Sum(sum) => sum.source.clone(),
            Claim::Sequence(sequence) => format!("{} is a legal sequence", sequence.of),
        })
    }

    /// `decimal` settles the spellings of sources that have no mark of their own.
    pub fn judge(&self, facts: &Facts, decimal: Option<Mark>) -> Judgement {
        let judged = match &self.claim {
            Claim::Equal(operands) => judge_equal(operands, facts, decimal),
            Claim::Sum(sum) => judge_sum(sum, facts, decimal),
            Claim::Sequence(sequence) => facts.all(&sequence.of).map(|states| sequence.judge(states)),
        };
        let (mut verdict, mut message) = judged.unwrap_or_else(|why| (Verdict::Unverified, why));
        let cited = || self.names().into_iter().filter_map(|name| facts.get(name));
        if verdict != Verdict::Unverified && cited().any(|fact| fact.source == Some(Source::Model)) {
            (verdict, message) =
                (Verdict::Unverified, format!("{message}, but a model's opinion decides nothing"));
        } else if verdict == Verdict::Passed && cited().all(|fact| fact.source <= Some(Source::Page)) {
            (verdict, message) =
                (Verdict::Unverified, format!("{message}, but no source is better than the page"));
        }
        let mut evidence: Vec<String> = Vec::new();
        for id in cited().filter_map(|fact| fact.id.as_ref()) {
            evidence.extend((!evidence.contains(id)).then(|| id.clone()));
        }
        Judgement { check: self.title(), verdict, message, evidence }
    }
}

impl Operand {
    fn read(written: Short<Literal>) -> Result<Self, String> {
        match written {
            Short::Full(Literal { value }) => Ok(Self::Value(value)),
            Short::Scalar(Scalar { text, is_number: true }) => Ok(Self::Number(text)),
            Short::Scalar(Scalar { text, .. }) if text.split('.').all(is_name) => Ok(Self::Name(text)),
            Short::Scalar(Scalar { text, .. }) => Ok(Self::Value(Template::new(text))),
        }
    }

    fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    fn written(&self) -> String {
        match self {
            Self::Name(text) | Self::Number(text) => text.clone(),
            Self::Value(template) => quote(template.source()),
        }
    }

    fn side(&self, facts: &Facts, decimal: Option<Mark>) -> Result<Side, String> {
        let datum = match self {
            Self::Name(name) => return Side::named(name, facts, decimal),
            Self::Number(number) => Datum::number(number),
            Self::Value(template) => Datum::text(template.fill(facts, Escape::Plain)?),
        };
        let told = format!("{} is expected", datum.shown());
        Ok(Side { told, is_from_page: false, reading: read(&datum, decimal), datum })
    }
}

impl Side {
    fn named(name: &str, facts: &Facts, decimal: Option<Mark>) -> Result<Self, String> {
        let (datum, fact) = (facts.one(name)?.clone(), facts.get(name));
        let source = fact.and_then(|fact| fact.source);
        let origin = source.map(|source| format!(" ({})", source.name())).unwrap_or_default();
        Ok(Self {
            told: format!("{name} is {}{origin}", datum.shown()),
            is_from_page: source == Some(Source::Page),
            reading: read(&datum, fact.and_then(|fact| fact.decimal).or(decimal)),
            datum,
        })
    }

    /// `None` if it is text. Only a page's amount may have words around it.
    fn amount(&self) -> Result<Option<&Amount>, String> {
        let told = &self.told;
        match &self.reading {
            Reading::Amount(amount) => {
                Ok(Some(amount).filter(|amount| self.is_from_page || !amount.has_words))
            }
            Reading::Ambiguous => {
                Err(format!("{told}, which can be read in two ways; set `decimal` to \".\" or \",\""))
            }
            Reading::Unclear if self.is_from_page => {
                Err(format!("{told}, which is not one exact number; take it out with `pattern`"))
            }
            Reading::Unclear | Reading::Text => Ok(None),
        }
    }

    fn is_bare_number(&self) -> bool {
        matches!(self.reading, Reading::Amount(Amount { has_words: false, .. }) | Reading::Ambiguous)
    }
}

fn judge_equal(
    operands: &[Operand],
    facts: &Facts,
    decimal: Option<Mark>,
) -> Result<(Verdict, String), String> {
    let (mut sides, mut missing) = (Vec::new(), Vec::new());
    for operand in operands {
        match operand.side(facts, decimal) {
            Ok(side) => sides.push(side),
            Err(why) => missing.push(why),
        }
    }
    let told = sides.iter().map(|side| side.told.as_str()).collect::<Vec<_>>().join(", ");
    let are_equal = are_equal(&sides);
    if !missing.is_empty() {
        missing.extend((are_equal == Ok(false)).then(|| format!("the rest differ already: {told}")));
        return Err(missing.join("; "));
    }
    Ok((if are_equal? { Verdict::Passed } else { Verdict::Failed }, told))
}

fn are_equal(sides: &[Side]) -> Result<bool, String> {
    let texts_agree = agree(sides.iter().map(|side| side.datum.text.split_whitespace().collect::<Vec<_>>()));
    let has_number = sides.iter().any(|side| side.datum.is_number);
    if !sides.iter().any(Side::is_bare_number) || (texts_agree && !has_number) {
        return Ok(texts_agree);
    }
    let amounts: Vec<_> = sides.iter().map(Side::amount).collect::<Result<_, _>>()?;
    Ok(match amounts.into_iter().collect::<Option<Vec<_>>>() {
        Some(amounts) => agree(amounts.iter().map(|amount| amount.value)) && have_one_currency(&amounts),
        None => texts_agree,
    })
}

fn judge_sum(sum: &Sum, facts: &Facts, decimal: Option<Mark>) -> Result<(Verdict, String), String> {
    let sides: Vec<_> =
        sum.names().map(|name| Side::named(name, facts, decimal)).collect::<Result<_, _>>()?;
    let told = sides.iter().map(|side| side.told.as_str()).collect::<Vec<_>>().join(", ");
    let amounts: Vec<_> = sides.iter().map(Side::amount).collect::<Result<_, _>>()?;
    let Some(amounts) = amounts.into_iter().collect::<Option<Vec<_>>>() else {
        return Ok((Verdict::Failed, format!("not all of these are numbers: {told}")));
    };
    if !have_one_currency(&amounts) {
        return Ok((Verdict::Failed, format!("the currencies differ: {told}")));
    }
    let value =
        |name: &str| Ok(sum.names().position(|it| it == name).map_or(Decimal::ZERO, |at| amounts[at].value));
    Ok(match sum.sides(value)? {
        [left, right] if left == right => (Verdict::Passed, format!("both sides are {left}: {told}")),
        [left, right] => (Verdict::Failed, format!("the left side is {left} and the right {right}: {told}")),
    })
}

fn have_one_currency(amounts: &[&Amount]) -> bool {
    agree(amounts.iter().filter_map(|it| it.sign.as_ref()))
        && agree(amounts.iter().filter_map(|it| it.code.as_ref()))
}

fn agree<T: PartialEq>(mut items: impl Iterator<Item = T>) -> bool {
    items.next().is_none_or(|first| items.all(|other| other == first))
}

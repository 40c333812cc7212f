//! A check as the user writes it, and its verdict on the values that are known.

use domgym_env::files::Short;
use domgym_env::text::quote;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::amount::read;
use super::equality::{CompareAs, Side, are_equal, have_one_currency};
use super::sequence::Sequence;
use super::sum::Sum;
use super::time::Zone;
use super::{CheckResult, DecimalMark, Escape, Scalar, Source, Variables, Verdict, is_name, placeholders};
use crate::text::{distinct, joined};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "CheckKeys")]
pub struct Check {
    name: Option<String>,
    assertion: Assertion,
    compare_as: Option<CompareAs>,
    zone: Option<Zone>,
}

#[derive(Debug, Clone, PartialEq)]
enum Assertion {
    Equal(Vec<Operand>),
    Sum(Sum),
    Sequence(Sequence),
}

#[derive(Debug, Clone, PartialEq)]
enum Operand {
    Name(String),
    Number(String),
    Value(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckKeys {
    name: Option<String>,
    equal: Option<Vec<Short<Literal>>>,
    sum: Option<String>,
    sequence: Option<Sequence>,
    r#as: Option<CompareAs>,
    zone: Option<Zone>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a name, a number or {value: text}")]
struct Literal {
    value: String,
}

/// Where operands get their values.
struct Values<'a> {
    variables: &'a Variables,
    decimal: Option<DecimalMark>,
}

/// A verdict with its message, or why there can be none.
type Evaluation = Result<(Verdict, String), String>;

impl TryFrom<CheckKeys> for Check {
    type Error = String;

    fn try_from(keys: CheckKeys) -> Result<Self, String> {
        let CheckKeys { name, equal, sum, sequence, r#as: compare_as, zone } = keys;
        if equal.is_none() && (compare_as.is_some() || zone.is_some()) {
            return Err("`as` and `zone` belong to `equal`".into());
        }
        let assertion = match (equal, sum, sequence) {
            (Some(operands), None, None) => {
                let operands: Vec<_> = operands.into_iter().map(Operand::read).collect();
                if operands.iter().all(|other| Some(other) == operands.first()) {
                    return Err("`equal` needs at least two different things to compare".into());
                }
                Assertion::Equal(operands)
            }
            (None, Some(sum), None) => Assertion::Sum(sum.parse()?),
            (None, None, Some(sequence)) => sequence.validate().map(|()| Assertion::Sequence(sequence))?,
            _ => return Err("a check must have exactly one of equal, sum and sequence".into()),
        };
        Ok(Self { name, assertion, compare_as, zone })
    }
}

impl Check {
    /// The names that it compares.
    pub fn operands(&self) -> Vec<&str> {
        match &self.assertion {
            Assertion::Equal(operands) => operands.iter().filter_map(Operand::name).collect(),
            Assertion::Sum(sum) => sum.names().collect(),
            Assertion::Sequence(sequence) => vec![&sequence.of],
        }
    }

    /// Those, and the names in its texts.
    pub fn names(&self) -> Vec<&str> {
        let operands = if let Assertion::Equal(operands) = &self.assertion { &operands[..] } else { &[] };
        let texts = operands.iter().filter_map(Operand::text);
        self.operands().into_iter().chain(texts.flat_map(placeholders)).collect()
    }

    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| match &self.assertion {
            Assertion::Equal(operands) => joined(operands.iter().map(Operand::title), " = "),
            Assertion::Sum(sum) => sum.source.clone(),
            Assertion::Sequence(sequence) => format!("{} is a legal sequence", sequence.of),
        })
    }

    /// `decimal` settles the spellings of sources that have no mark of their own.
    pub fn evaluate(&self, variables: &Variables, decimal: Option<DecimalMark>) -> CheckResult {
        let values = Values { variables, decimal };
        let result = match &self.assertion {
            Assertion::Equal(operands) => self.evaluate_equal(operands, &values),
            Assertion::Sum(sum) => evaluate_sum(sum, &values),
            Assertion::Sequence(states) => variables.all(&states.of).map(|found| states.evaluate(found)),
        };
        let (mut verdict, mut message) = result.unwrap_or_else(|why| (Verdict::Unverified, why));
        let cited = || self.names().into_iter().filter_map(|name| variables.get(name));
        if verdict != Verdict::Unverified && cited().any(|it| it.source == Some(Source::Model)) {
            (verdict, message) = (Verdict::Unverified, message + ", but a model's opinion decides nothing");
        } else if verdict == Verdict::Passed && cited().all(|it| it.source <= Some(Source::Page)) {
            (verdict, message) = (Verdict::Unverified, message + ", but no source is better than the page");
        }
        let evidence = distinct(cited().filter_map(|variable| variable.id.as_ref()));
        CheckResult { check: self.title(), verdict, message, evidence }
    }

    fn evaluate_equal(&self, operands: &[Operand], values: &Values) -> Evaluation {
        let (mut sides, mut missing) = (Vec::new(), Vec::new());
        for operand in operands {
            match values.side(operand) {
                Ok(side) => sides.push(side),
                Err(why) => missing.push(why),
            }
        }
        let shown = joined(sides.iter().map(|side| &side.description), ", ");
        let are_equal = are_equal(&sides, self.compare_as, self.zone);
        if !missing.is_empty() {
            missing.extend((are_equal == Ok(false)).then(|| format!("the rest differ already: {shown}")));
            return Err(missing.join("; "));
        }
        Ok((if are_equal? { Verdict::Passed } else { Verdict::Failed }, shown))
    }
}

impl Operand {
    fn read(written: Short<Literal>) -> Self {
        match written {
            Short::Full(Literal { value }) => Self::Value(value),
            Short::Scalar(number) if number.is_number => Self::Number(number.text),
            Short::Scalar(name) if name.text.split('.').all(is_name) => Self::Name(name.text),
            Short::Scalar(value) => Self::Value(value.text),
        }
    }

    fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    fn text(&self) -> Option<&str> {
        if let Self::Value(text) = self { Some(text) } else { None }
    }

    fn title(&self) -> String {
        match self {
            Self::Name(text) | Self::Number(text) => text.clone(),
            Self::Value(template) => quote(template),
        }
    }
}

impl Values<'_> {
    fn side(&self, operand: &Operand) -> Result<Side, String> {
        let scalar = match operand {
            Operand::Name(name) => return self.named(name),
            Operand::Number(number) => Scalar::number(number),
            Operand::Value(text) => Scalar::text(self.variables.fill(text, Escape::Plain)?),
        };
        let description = format!("{} is expected", scalar.shown());
        Ok(Side { description, source: None, has_mark: false, reading: read(&scalar, self.decimal), scalar })
    }

    fn named(&self, name: &str) -> Result<Side, String> {
        let scalar = self.variables.one(name)?.clone();
        let (source, own_mark) = self.variables.get(name).map_or((None, None), |it| (it.source, it.decimal));
        let origin = source.map(|source| format!(" ({source})")).unwrap_or_default();
        let description = format!("{name} is {}{origin}", scalar.shown());
        // The scenario's mark is for its amounts, and does not say which values those are.
        let has_mark = own_mark.is_some() && own_mark != self.decimal;
        Ok(Side { description, source, has_mark, reading: read(&scalar, own_mark.or(self.decimal)), scalar })
    }
}

fn evaluate_sum(sum: &Sum, values: &Values) -> Evaluation {
    let sides: Vec<_> = sum.names().map(|name| values.named(name)).collect::<Result<_, _>>()?;
    let shown = joined(sides.iter().map(|side| &side.description), ", ");
    let amounts: Vec<_> = sides.iter().map(Side::amount).collect::<Result<_, _>>()?;
    let Some(amounts) = amounts.into_iter().collect::<Option<Vec<_>>>() else {
        return Ok((Verdict::Failed, format!("not all of these are numbers: {shown}")));
    };
    if !have_one_currency(&amounts) {
        return Ok((Verdict::Failed, format!("the currencies differ: {shown}")));
    }
    let value =
        |name: &str| Ok(sum.names().position(|it| it == name).map_or(Decimal::ZERO, |at| amounts[at].value));
    Ok(match sum.sides(value)? {
        [left, right] if left == right => (Verdict::Passed, format!("both sides are {left}: {shown}")),
        [left, right] => (Verdict::Failed, format!("the left side is {left} and the right {right}: {shown}")),
    })
}

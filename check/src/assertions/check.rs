//! A check as the user writes it, and its verdict on the facts.

use domgym_env::files::{Scalar, Short};
use domgym_env::text::quote;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::amount::read;
use super::equality::{Meant, Side, are_equal, have_one_currency};
use super::sequence::Sequence;
use super::sum::Sum;
use super::time::Zone;
use super::{Datum, Escape, Facts, Judgement, Mark, Source, Template, Verdict, is_name};
use crate::yaml::Spelled;

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    name: Option<String>,
    claim: Claim,
    meant: Option<Meant>,
    zone: Option<Zone>,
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
    r#as: Option<Meant>,
    zone: Option<Zone>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a name, a number or {value: text}")]
struct Literal {
    value: Template,
}

crate::yaml::spelled!(Check);

impl Spelled for Check {
    type Written = Written;

    fn read(Written { name, equal, sum, sequence, r#as: meant, zone }: Written) -> Result<Self, String> {
        if equal.is_none() && (meant.is_some() || zone.is_some()) {
            return Err("`as` and `zone` belong to `equal`".into());
        }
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
        Ok(Self { name, claim, meant, zone })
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
            Claim::Equal(operands) => self.judge_equal(operands, facts, decimal),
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

    fn judge_equal(
        &self,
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
        let are_equal = are_equal(&sides, self.meant, self.zone);
        if !missing.is_empty() {
            missing.extend((are_equal == Ok(false)).then(|| format!("the rest differ already: {told}")));
            return Err(missing.join("; "));
        }
        Ok((if are_equal? { Verdict::Passed } else { Verdict::Failed }, told))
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
            Self::Name(name) => return named_side(name, facts, decimal),
            Self::Number(number) => Datum::number(number),
            Self::Value(template) => Datum::text(template.fill(facts, Escape::Plain)?),
        };
        let told = format!("{} is expected", datum.shown());
        Ok(Side { told, source: None, has_mark: false, reading: read(&datum, decimal), datum })
    }
}

fn named_side(name: &str, facts: &Facts, decimal: Option<Mark>) -> Result<Side, String> {
    let (datum, fact) = (facts.one(name)?.clone(), facts.get(name));
    let (source, own_mark) = (fact.and_then(|fact| fact.source), fact.and_then(|fact| fact.decimal));
    let origin = source.map(|source| format!(" ({})", source.name())).unwrap_or_default();
    Ok(Side {
        told: format!("{name} is {}{origin}", datum.shown()),
        source,
        reading: read(&datum, own_mark.or(decimal)),
        // The scenario's mark is for its amounts, and does not say which values those are.
        has_mark: own_mark.is_some() && own_mark != decimal,
        datum,
    })
}

fn judge_sum(sum: &Sum, facts: &Facts, decimal: Option<Mark>) -> Result<(Verdict, String), String> {
    let sides: Vec<_> = sum.names().map(|name| named_side(name, facts, decimal)).collect::<Result<_, _>>()?;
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

//! A check as the user writes it, and its verdict on the values that are known.

use std::cmp::Ordering;

use domgym_env::files::Short;
use domgym_env::locator::shows;
use domgym_env::text::quote;

use itertools::Itertools;
use rust_decimal::Decimal;
use serde::Deserialize;

use super::amount::read;
use super::equality::{CompareAs, Side, are_equal, have_one_currency, order};
use super::rows::{self, Comparing, Table};
use super::sequence::Sequence;
use super::sum::Sum;
use super::time::Zone;
use super::{
    CheckResult, DecimalMark, Escape, Scalar, Source, Variables, Verdict, is_name, placeholders,
    with_stand_in,
};
use crate::text::{compile, counted, distinct, joined};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "CheckKeys")]
pub struct Check {
    name: Option<String>,
    assertion: Assertion,
    compare_as: Option<CompareAs>,
    zone: Option<Zone>,
    /// Whether the page's word is enough for it.
    pub page_only: bool,
}

/// How the two operands of a check must stand to each other.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
enum Relation {
    #[strum(to_string = "≠")]
    NotEqual,
    #[strum(to_string = "<")]
    Less,
    #[strum(to_string = ">")]
    Greater,
    #[strum(to_string = "≤")]
    AtMost,
    #[strum(to_string = "≥")]
    AtLeast,
    #[strum(to_string = "contains")]
    Contains,
    #[strum(to_string = "does not contain")]
    NotContains,
    #[strum(to_string = "matches")]
    Matches,
    #[strum(to_string = "has the count")]
    Count,
    #[strum(to_string = "has the rows of")]
    Rows,
    #[strum(to_string = "has, in order, the rows of")]
    OrderedRows,
}

#[derive(Debug, Clone, PartialEq)]
enum Assertion {
    Equal(Vec<Operand>),
    Pair(Relation, [Operand; 2]),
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
    not_equal: Option<Pair>,
    less: Option<Pair>,
    greater: Option<Pair>,
    at_most: Option<Pair>,
    at_least: Option<Pair>,
    contains: Option<Pair>,
    not_contains: Option<Pair>,
    matches: Option<(Short<Literal>, String)>,
    count: Option<Pair>,
    rows: Option<Pair>,
    #[serde(default)]
    ordered: bool,
    #[serde(default)]
    page_only: bool,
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

type Pair = [Short<Literal>; 2];

/// Where operands get their values.
#[derive(Clone, Copy)]
struct Values<'a> {
    variables: &'a Variables,
    decimal: Option<DecimalMark>,
}

/// A verdict with its message, or why there can be none.
type Evaluation = Result<(Verdict, String), String>;

impl TryFrom<CheckKeys> for Check {
    type Error = String;

    fn try_from(keys: CheckKeys) -> Result<Self, String> {
        use Relation::*;
        let CheckKeys { name, equal, sum, sequence, r#as: compare_as, zone, page_only, .. } = keys;
        if keys.ordered && keys.rows.is_none() {
            return Err("`ordered` belongs to `rows`".into());
        }
        let matches = keys.matches.map(|(text, value)| [text, Short::Full(Literal { value })]);
        let pairs = [
            (NotEqual, keys.not_equal),
            (Less, keys.less),
            (Greater, keys.greater),
            (AtMost, keys.at_most),
            (AtLeast, keys.at_least),
            (Contains, keys.contains),
            (NotContains, keys.not_contains),
            (Matches, matches),
            (Count, keys.count),
            (if keys.ordered { OrderedRows } else { Rows }, keys.rows),
        ];
        let pairs = pairs
            .into_iter()
            .filter_map(|(relation, pair)| Some(Assertion::Pair(relation, pair?.map(Operand::read))));
        let others = [
            equal.map(|operands| Assertion::Equal(operands.into_iter().map(Operand::read).collect())),
            sum.map(|sum| sum.parse()).transpose()?.map(Assertion::Sum),
            sequence.map(Assertion::Sequence),
        ];
        let assertion = pairs.chain(others.into_iter().flatten()).exactly_one().map_err(|_| {
            "a check must have exactly one of equal, not_equal, less, greater, at_most, at_least, contains, not_contains, \
             matches, count, rows, sum and sequence"
        })?;
        assertion.validate(compare_as.is_some() || zone.is_some())?;
        Ok(Self { name, assertion, compare_as, zone, page_only })
    }
}

impl Assertion {
    fn validate(&self, has_options: bool) -> Result<(), String> {
        use Relation::*;
        match self {
            Self::Sum(_) | Self::Sequence(_) | Self::Pair(Contains | NotContains | Matches | Count, _)
                if has_options =>
            {
                Err("`as` and `zone` belong to `equal`, and to the other checks that compare by type".into())
            }
            Self::Equal(operands) if operands.iter().all_equal() => {
                Err("`equal` needs at least two different things to compare".into())
            }
            Self::Pair(_, [a, b]) if a == b => Err("a check needs two different things to compare".into()),
            Self::Pair(Rows | OrderedRows, pair) if pair.iter().any(|it| it.name().is_none()) => {
                Err("`rows` compares two pieces of evidence, by their names".into())
            }
            Self::Pair(Count | Contains | NotContains | Matches, [first, _]) if first.name().is_none() => {
                Err("the first of the two must be the name of a piece of evidence".into())
            }
            Self::Pair(Matches, [_, Operand::Value(pattern)]) => {
                compile(&with_stand_in(pattern, "x")).map(drop)
            }
            Self::Sequence(sequence) => sequence.validate(),
            _ => Ok(()),
        }
    }

    fn operands(&self) -> &[Operand] {
        match self {
            Self::Equal(operands) => operands,
            Self::Pair(_, pair) => pair,
            _ => &[],
        }
    }
}

impl Check {
    /// The names that it compares.
    pub fn operands(&self) -> Vec<&str> {
        match &self.assertion {
            Assertion::Sum(sum) => sum.names().collect(),
            Assertion::Sequence(sequence) => vec![&sequence.of],
            other => other.operands().iter().filter_map(Operand::name).collect(),
        }
    }

    /// Those, and the names in its texts.
    pub fn names(&self) -> Vec<&str> {
        let texts = self.assertion.operands().iter().filter_map(Operand::text);
        self.operands().into_iter().chain(texts.flat_map(placeholders)).collect()
    }

    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| match &self.assertion {
            Assertion::Equal(operands) => joined(operands.iter().map(Operand::title), " = "),
            Assertion::Pair(relation, [a, b]) => format!("{} {relation} {}", a.title(), b.title()),
            Assertion::Sum(sum) => sum.source.clone(),
            Assertion::Sequence(sequence) => format!("{} is a legal sequence", sequence.of),
        })
    }

    /// `decimal` settles the spellings of sources that have no mark of their own.
    pub fn evaluate(&self, variables: &Variables, decimal: Option<DecimalMark>) -> CheckResult {
        let values = Values { variables, decimal };
        let result = match &self.assertion {
            Assertion::Equal(operands) => self.evaluate_equal(operands, &values),
            Assertion::Pair(relation, pair) => self.evaluate_pair(*relation, pair, &values),
            Assertion::Sum(sum) => evaluate_sum(sum, &values),
            Assertion::Sequence(states) => variables.all(&states.of).map(|found| states.evaluate(found)),
        };
        let (mut verdict, mut message) = result.unwrap_or_else(|why| (Verdict::Unverified, why));
        let cited = || self.names().into_iter().filter_map(|name| variables.get(name));
        if verdict != Verdict::Unverified && cited().any(|it| it.source == Some(Source::Model)) {
            (verdict, message) = (Verdict::Unverified, message + ", but a model's opinion decides nothing");
        } else if verdict == Verdict::Passed
            && !self.page_only
            && cited().all(|it| it.source <= Some(Source::Page))
        {
            (verdict, message) = (Verdict::Unverified, message + ", but no source is better than the page");
        }
        let evidence = distinct(cited().filter_map(|variable| variable.id.as_ref()));
        CheckResult { check: self.title(), verdict, message, evidence }
    }

    fn evaluate_pair(
        &self,
        relation: Relation,
        [first, second]: &[Operand; 2],
        values: &Values,
    ) -> Evaluation {
        use Relation::*;
        let (name, Values { variables, decimal }) = (first.name().unwrap_or_default(), *values);
        let (holds, message) = match relation {
            Rows | OrderedRows => {
                let [found, wanted] =
                    [first, second].map(|it| Table::of(it.name().unwrap_or_default(), variables, decimal));
                let how = Comparing {
                    is_ordered: relation == OrderedRows,
                    compare_as: self.compare_as,
                    zone: self.zone,
                };
                return rows::compare(&found?, &wanted?, how);
            }
            Count => {
                let (count, wanted) = (variables.list(name)?.len(), values.side(second)?);
                let amount =
                    wanted.amount()?.ok_or_else(|| format!("{}, which is no number", wanted.description))?;
                (
                    amount.value == count.into(),
                    format!("{name} has {}, {}", counted(count, "value"), wanted.description),
                )
            }
            Contains | NotContains => {
                // That nothing was found does not show that something is absent.
                let all = if relation == Contains { variables.list(name)? } else { variables.all(name)? };
                // A table is searched in all its columns, unless one is named.
                let table =
                    variables.get(name).filter(|it| !name.contains('.') && it.source != Some(Source::Mail));
                let all = all
                    .iter()
                    .chain(
                        table.into_iter().flat_map(|it| it.fields.iter().skip(1)).flat_map(|it| &it.values),
                    )
                    .collect_vec();
                let part = values.side(second)?.scalar;
                if part.text.trim().is_empty() {
                    return Err(format!("{} is empty", second.title()));
                }
                let is_in = all.iter().any(|value| shows(&value.text, &part.text));
                let shown =
                    Some(joined(all.iter().take(4).map(|it| it.shown()), ", ")).filter(|it| !it.is_empty());
                let (has, shown) = (if is_in { "has" } else { "lacks" }, shown.unwrap_or("empty".into()));
                (is_in == (relation == Contains), format!("{name} {has} {}: it is {shown}", part.shown()))
            }
            Matches => {
                let pattern = compile(&variables.fill(second.text().unwrap_or_default(), Escape::Pattern)?)?;
                let all = variables.all(name)?;
                let other = all.iter().find(|value| !pattern.is_match(&value.text));
                (other.is_none(), format!("{name} is {}", other.unwrap_or(&all[0]).shown()))
            }
            NotEqual | Less | Greater | AtMost | AtLeast => {
                let sides = [values.side(first)?, values.side(second)?];
                let holds = match relation {
                    NotEqual => !are_equal(&sides, self.compare_as, self.zone)?,
                    _ => match order(&sides[0], &sides[1], self.zone)? {
                        Ordering::Less => matches!(relation, Less | AtMost),
                        Ordering::Equal => matches!(relation, AtMost | AtLeast),
                        Ordering::Greater => matches!(relation, Greater | AtLeast),
                    },
                };
                let named =
                    [first, second].into_iter().zip(&sides).filter(|(operand, _)| operand.name().is_some());
                (holds, joined(named.map(|(_, side)| &side.description), ", "))
            }
        };
        Ok((if holds { Verdict::Passed } else { Verdict::Failed }, message))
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

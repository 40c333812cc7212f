//! A change that an outcome expects or allows, and whether a real one is that.

use domgym_env::template::{Part, Syntax, parts};
use domgym_env::{Cells, Change};
use jiff::ToSpan;
use serde::Deserialize;

use crate::assertions::Values;

/// In a pattern, any text.
pub const ANY: &str = "any";
/// As a column of a pattern's `with`, it lets the columns that are not listed differ too.
pub const OTHER_COLUMNS: &str = "*";
/// In a pattern, the present date in some time zone, as `2030-01-31`.
pub const TODAY: &str = "today";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Add,
    Change,
    Remove,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "PatternKeys")]
pub struct Pattern {
    pub operation: Operation,
    pub table: String,
    /// Cells of the row as it was.
    pub before: Cells,
    /// Cells of the row as it is. No other may differ.
    pub after: Cells,
    /// Whether it may happen any number of times, and not exactly once.
    pub is_optional: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PatternKeys {
    add: Option<String>,
    change: Option<String>,
    remove: Option<String>,
    r#where: Cells,
    with: Cells,
    optional: bool,
}

impl TryFrom<PatternKeys> for Pattern {
    type Error = &'static str;

    fn try_from(keys: PatternKeys) -> Result<Self, &'static str> {
        let (operation, table) = match (keys.add, keys.change, keys.remove) {
            (Some(_), None, None) if !keys.r#where.is_empty() => return Err("`add` takes no `where`"),
            (None, None, Some(_)) if !keys.with.is_empty() => return Err("`remove` takes no `with`"),
            (Some(table), None, None) => (Operation::Add, table),
            (None, Some(table), None) => (Operation::Change, table),
            (None, None, Some(table)) => (Operation::Remove, table),
            _ => return Err("a change must have exactly one of add, change and remove, with a table's name"),
        };
        Ok(Self { operation, table, before: keys.r#where, after: keys.with, is_optional: keys.optional })
    }
}

impl Operation {
    pub fn of(change: &Change) -> Self {
        match (&change.before, &change.after) {
            (None, _) => Self::Add,
            (_, None) => Self::Remove,
            _ => Self::Change,
        }
    }
}

impl Pattern {
    /// The columns that `is_ignored` may differ although it does not list them.
    pub fn matches(&self, change: &Change, values: &Values, is_ignored: impl Fn(&str) -> bool) -> bool {
        self.fault_in(change, values, is_ignored).is_ok_and(|column| column.is_none())
    }

    /// The first column in which `change` is not as expected, or an error if it is about another row.
    pub(super) fn fault_in<'a>(
        &'a self,
        change: &'a Change,
        values: &Values,
        is_ignored: impl Fn(&str) -> bool,
    ) -> Result<Option<&'a str>, ()> {
        let wrong = |wanted: &'a Cells, cells: &Option<Cells>| {
            let cell = |column| cells.as_ref().and_then(|it| it.get(column)).map_or("", String::as_str);
            wanted.iter().find(|(column, it)| !reads_as(cell(*column), it, values)).map(|(it, _)| it.as_str())
        };
        let is_about = (&self.table, self.operation) == (&change.table, Operation::of(change));
        if !is_about || wrong(&self.before, &change.before).is_some() {
            return Err(());
        }
        let is_unlisted = |column: &&str| {
            ![column, OTHER_COLUMNS].iter().any(|it| self.after.contains_key(*it)) && !is_ignored(column)
        };
        let mut unlisted =
            change.columns().filter(|_| self.operation != Operation::Remove).filter(is_unlisted);
        Ok(wrong(&self.after, &change.after).or_else(|| unlisted.next()))
    }

    pub fn templates(&self) -> impl Iterator<Item = &String> {
        self.before.values().chain(self.after.values())
    }
}

/// The dates that it is now, somewhere.
pub fn present_dates() -> [String; 3] {
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    [0, -1, 1].map(|days| today.saturating_add(days.days()).to_string())
}

/// Whether `cell` is `template`, with `values` for its names.
pub fn reads_as(cell: &str, template: &str, values: &Values) -> bool {
    let parts = parts(template, Syntax::Scenario);
    let reads_on = |today: &String| {
        let text = |part: &Part| match *part {
            Part::Text(text) => text.to_owned(),
            Part::Name(TODAY) => today.clone(),
            Part::Name(name) => values.get(name).cloned().unwrap_or_default(),
        };
        let pieces =
            parts.split(|part| *part == Part::Name(ANY)).map(|piece| piece.iter().map(text).collect());
        match &pieces.collect::<Vec<String>>()[..] {
            [first, middle @ .., last] => {
                let inside = cell.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
                inside
                    .and_then(|it| middle.iter().try_fold(it, |it, piece| Some(it.split_once(piece)?.1)))
                    .is_some()
            }
            whole => whole.concat() == cell,
        }
    };
    match parts.contains(&Part::Name(TODAY)) {
        true => present_dates().iter().any(reads_on),
        false => reads_on(&String::new()),
    }
}

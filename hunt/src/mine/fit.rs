//! Works out from a few trials which changes a task requires. What differs between the trials of one row is left open,
//! and what differs only between rows becomes a column of the task's data.

use std::collections::{BTreeMap, BTreeSet};

use domgym_check::column_name;
use domgym_check::outcome::{ANY, OTHER_COLUMNS, Operation, PAGE_TABLE, Pattern, Values, filled};
use domgym_env::template::literal;
use domgym_env::{Cells, Change, Secrets, names_secret};
use itertools::Itertools;
use regex::regex;

use super::cells::{has_variable, merged, template, variables};
use super::noise::Noise;
use super::place::variable;
use super::player::Trial;

/// A longer cell is no id, and does not say which rows an optional change is about.
const LONGEST_ID: usize = 40;

/// One change of one trial, whose row has this index.
type Sample<'a> = (usize, &'a Trial, &'a Change);

struct Fitter<'a> {
    /// The values of the trials' choices, and then those that the patterns need.
    rows: Vec<Values>,
    choices: Vec<String>,
    fresh: Vec<String>,
    noise: &'a Noise,
    secrets: &'a Secrets,
}

/// The patterns that all `trials` fit, and the rows of values that those use.
pub fn fit(trials: &[&Trial], noise: &Noise, secrets: &Secrets) -> (Vec<Pattern>, Vec<Values>) {
    let rows = trials.iter().map(|trial| trial.row.clone()).unique().collect_vec();
    let mut groups: BTreeMap<_, Vec<Vec<Sample>>> = BTreeMap::new();
    for (number, trial) in trials.iter().enumerate() {
        let row = rows.iter().position(|row| *row == trial.row).unwrap_or_default();
        for change in trial.seen.changes.iter().filter(|change| !noise.has(change)) {
            let holds =
                |value: &String| change.after.iter().flat_map(Cells::values).any(|it| it.contains(value));
            let held =
                trial.fresh.iter().filter(|(_, value)| holds(value)).map(|(name, _)| name).collect_vec();
            let group = groups.entry((held.is_empty(), &change.table, Operation::of(change), held));
            group.or_insert_with(|| vec![Vec::new(); trials.len()])[number].push((row, trial, change));
        }
    }
    let [choices, fresh] = [&trials[0].row, &trials[0].fresh].map(|it| it.keys().cloned().collect());
    let (mut fitter, mut patterns) = (Fitter { rows, choices, fresh, noise, secrets }, Vec::new());
    for by_trial in groups.values() {
        match by_trial.iter().map(Vec::len).all_equal_value() {
            Ok(count) => {
                for at in 0..count {
                    patterns.push(fitter.pattern(&by_trial.iter().map(|it| it[at]).collect_vec(), false));
                }
            }
            Err(_) => patterns.push(fitter.pattern(&by_trial.concat(), true)),
        }
    }
    // A count or a footer may be brought up to date only by a reload, and the goal is not about it.
    let is_about_goal = |it: &Pattern| it.templates().any(|text| has_variable(text));
    if patterns.iter().any(is_about_goal) {
        patterns.iter_mut().for_each(|it| it.is_optional |= it.table == PAGE_TABLE && !is_about_goal(it));
    }
    (patterns, fitter.rows)
}

/// For the edit of one value: the rows that it adds may be a history, which a second try at the edit adds to.
pub fn with_open_history(patterns: &[Pattern], trial: &Trial) -> Vec<Pattern> {
    let edited = trial.seen.changes.iter().filter(|change| Operation::of(change) == Operation::Change);
    let old =
        edited.flat_map(|it| it.columns().filter_map(|column| it.before.as_ref()?.get(column))).collect_vec();
    let opened = |pattern: &Pattern| {
        let mut after = pattern.after.clone();
        let varies = |text: &str| {
            has_variable(text) || text.parse::<f64>().is_ok() || old.iter().any(|it| *it == text)
        };
        // The row that tells of the value has other cells too once there was an earlier value.
        if after.values().any(|text| variables(text).any(|name| trial.fresh.contains_key(name))) {
            after.retain(|_, text| !varies(text));
            after.insert(OTHER_COLUMNS.into(), variable(ANY));
        }
        after.values_mut().filter(|text| varies(text)).for_each(|text| *text = variable(ANY));
        Pattern { after, is_optional: true, ..pattern.clone() }
    };
    let is_history = |it: &Pattern| it.operation == Operation::Add && it.table != PAGE_TABLE;
    patterns.iter().map(|it| if is_history(it) { opened(it) } else { it.clone() }).dedup().collect()
}

impl Fitter<'_> {
    fn pattern(&mut self, samples: &[Sample], is_optional: bool) -> Pattern {
        let first = samples[0].2;
        let (operation, table) = (Operation::of(first), first.table.clone());
        let is_by_key = !(first.key.is_empty() || (is_optional && operation == Operation::Remove));
        let mut named = BTreeSet::new();
        for (column, cell) in samples.iter().flat_map(|(.., change)| change.before.iter().flatten()) {
            named.extend(Some(column.as_str()).filter(|_| {
                if is_by_key { first.key.contains(column) } else { !is_optional || cell.len() <= LONGEST_ID }
            }));
        }
        let changed =
            samples.iter().filter(|_| operation != Operation::Remove).flat_map(|(.., it)| it.columns());
        let changed: BTreeSet<_> = changed.filter(|column| !self.noise.has_column(&table, column)).collect();
        let mut before = self.cells(samples, named, |change| &change.before);
        before.retain(|_, text| *text != variable(ANY));
        let mut after = self.cells(samples, changed, |change| &change.after);
        // Which number a new row gets is no part of any goal.
        if let ([key], Operation::Add) = (&first.key[..], operation) {
            after
                .get_mut(key)
                .filter(|it| it.parse::<u64>().is_ok())
                .into_iter()
                .for_each(|it| *it = variable(ANY));
        }
        Pattern { operation, table, before, after, is_optional }
    }

    fn cells(
        &mut self,
        samples: &[Sample],
        columns: BTreeSet<&str>,
        side: fn(&Change) -> &Option<Cells>,
    ) -> Cells {
        let column = |column: &str| {
            let text = |(row, trial, change): &Sample| {
                let cell = side(change).as_ref().and_then(|it| it.get(column)).map_or("", String::as_str);
                let is_secret =
                    !cell.is_empty() && (names_secret(column) || self.secrets.masked(cell) != cell);
                (*row, if is_secret { variable(ANY) } else { template(cell, &trial.fresh, &trial.row) })
            };
            let texts = samples.iter().map(text).collect_vec();
            (column.to_owned(), self.general(column, texts))
        };
        columns.into_iter().map(column).collect()
    }

    /// One template for the `texts` of a column, each of which has the index of its row.
    fn general(&mut self, column: &str, texts: Vec<(usize, String)>) -> String {
        let texts = texts.into_iter().unique().collect_vec();
        let all_merged = || texts.iter().map(|(_, text)| text.clone()).reduce(merged).unwrap_or_default();
        if !texts.iter().map(|(row, _)| row).all_unique() {
            return all_merged();
        }
        let is_choice =
            |name: &&String| texts.iter().all(|(row, text)| literal(&self.rows[*row][*name]) == *text);
        let is_constant = texts.iter().map(|(_, text)| text).all_equal();
        if let Some(name) =
            self.choices.iter().find(is_choice).filter(|_| !is_constant || texts[0].1.len() > 2)
        {
            return variable(name);
        }
        let placeholders = |text: &str| {
            regex!(r"\$?\$\{\w*\}?").find_iter(text).map(|it| it.as_str().to_owned()).collect_vec()
        };
        let Ok(shared) = texts.iter().map(|(_, text)| placeholders(text)).all_equal_value() else {
            return all_merged();
        };
        let pieces = texts
            .iter()
            .map(|(row, text)| (*row, regex!(r"\$?\$\{\w*\}?").split(text).collect_vec()))
            .collect_vec();
        let piece = |at: usize| match pieces.iter().map(|(_, pieces)| pieces[at]).all_equal_value() {
            Ok(text) => text.to_owned(),
            Err(_) => {
                self.row_variable(column, pieces.iter().map(|(row, pieces)| (*row, pieces[at])).collect())
            }
        };
        (0..=shared.len()).map(piece).interleave(shared.clone()).collect()
    }

    /// The placeholder of a column of the task's data that has these values, by row.
    fn row_variable(&mut self, column: &str, values: BTreeMap<usize, &str>) -> String {
        let is_same = |name: &&String| values.iter().all(|(row, value)| self.rows[*row][*name] == *value);
        if let Some(name) = self.rows[0].keys().find(is_same) {
            return variable(name);
        }
        let plain = column_name(&format!("stored {column}"));
        let mut names =
            (1..).map(|number| if number == 1 { plain.clone() } else { format!("{plain}_{number}") });
        let name = names
            .find(|name| !self.rows[0].contains_key(name) && !self.fresh.contains(name))
            .unwrap_or_default();
        for (at, row) in self.rows.iter_mut().enumerate() {
            row.insert(name.clone(), values.get(&at).copied().unwrap_or_default().to_owned());
        }
        variable(&name)
    }
}

/// Whether the required ones among `patterns` hold the value of the variable `name` itself.
pub fn stores(patterns: &[Pattern], name: &str, row: &Values) -> bool {
    let cells = patterns.iter().filter(|pattern| !pattern.is_optional).flat_map(|it| it.after.values());
    let is_number =
        |text: &String| filled(text, row).parse::<f64>().is_ok_and(|it| row[name].parse() == Ok(it));
    cells
        .into_iter()
        .any(|text| variables(text).any(|it| it == name) || (row[name].len() > 2 && is_number(text)))
}

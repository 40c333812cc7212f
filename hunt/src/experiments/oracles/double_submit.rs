//! A double click on a slow connection that leaves two records.

use domgym_env::text::quote;
use domgym_env::{Assertion, Condition, Signal, SignalKind};
use itertools::Itertools;

use super::{Mismatch, quote_tag};
use crate::experiments::change::{Change, ChangeKind};
use crate::experiments::history::History;
use crate::experiments::moment::Moment;

pub fn check(history: &History) -> Vec<Signal> {
    let found = history.last_change().and_then(|change| {
        Some(doubled(history, change)?.of_change(SignalKind::DoubleSubmit, change, history))
    });
    Vec::from_iter(found)
}

/// The most rows of one list that show `tag`.
pub fn most_rows_with(moment: &Moment, tag: &str) -> usize {
    let content = moment.content();
    let rows = content.showing(tag).filter_map(|text| text.row).unique();
    rows.counts_by(|row| content.rows[row].list).into_values().max().unwrap_or(0)
}

fn doubled(history: &History, change: &Change) -> Option<Mismatch> {
    let is_due = history.condition_at(change.at) == Some(&Condition::SlowConnection)
        && change.kind == ChangeKind::Create
        && history.is_fresh(change);
    let tag = change.tags.iter().find(|tag| is_due && most_rows_with(history.now(), tag) == 2)?;
    Some(Mismatch {
        message: format!("a double click on {} leaves two records", quote(&change.control.name)),
        expected: format!("The list has {} once.", quote_tag(tag)),
        actual: "It has it twice: the second click sent the form again before the first answer had come."
            .into(),
        assertion: Assertion::Once { text: tag.clone() },
    })
}

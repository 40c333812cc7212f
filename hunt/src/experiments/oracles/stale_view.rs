//! A page that goes on showing what a change has outdated, until it is reloaded.

use domgym_env::text::{fold_variable_parts, quote};
use domgym_env::{Assertion, Signal, SignalKind};
use itertools::Itertools;
use regex::regex;

use super::{Mismatch, quote_tag};
use crate::experiments::change::{Change, ChangeKind};
use crate::experiments::content::Text;
use crate::experiments::history::{History, Reload};
use crate::experiments::moment::Moment;
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    let is_due = |Reload { change, shown, .. }: &Reload| {
        change.kind != ChangeKind::Toggle
            && !change.is_search()
            && !history.was_objected_to(change)
            && !shown.page.overlays.iter().any(|it| it.modal)
            && history.moments[change.at].activity.failed_writes.is_empty()
    };
    let Some(reload) = history.reload().filter(is_due) else { return Vec::new() };
    let found =
        missing_row(&reload).or_else(|| old_text(history, &reload)).or_else(|| old_number(history, &reload));
    Vec::from_iter(found.map(|found| found.of_change(SignalKind::StaleView, reload.change, history)))
}

/// The texts of a page that read like `text`, whatever their numbers.
pub fn texts_like(moment: &Moment, text: &str) -> Vec<String> {
    let all = figures(moment).into_iter().map(|figure| figure.text);
    all.filter(|other| label_of(other) == label_of(text)).collect()
}

fn missing_row(&Reload { change, shown, loaded }: &Reload) -> Option<Mismatch> {
    let row = loaded.content().row_with(&change.tags).filter(|_| change.kind == ChangeKind::Create)?;
    let list = shown.content().list(loaded.content().rows[row].list).collect_vec();
    let is_same_list = loaded.content().peers(row).all(|peer| list.iter().any(|row| row.title == peer.title));
    // With no other rows to go by, it must be the same page but for the record.
    let is_same_page = || {
        loaded.content().texts.iter().all(|it| {
            it.row == Some(row)
                || it.cell.is_some()
                || shown.content().lower.contains(&it.lower)
                || it.text.contains(|c: char| c.is_ascii_digit())
        })
    };
    let tag = change.tags.iter().find(|tag| loaded.content().shows(tag))?;
    let is_missing = !change.tags.iter().any(|tag| shown.content().shows(tag));
    (is_missing && is_same_list && (!list.is_empty() || is_same_page())).then(|| Mismatch {
        message: "a new record does not show until the page is reloaded".into(),
        expected: format!("The list shows {} as soon as it is saved.", quote_tag(tag)),
        actual: "The list stays as it was. The record shows only after a reload.".into(),
        assertion: Assertion::Unchanged { text: tag.clone() },
    })
}

fn old_text(history: &History, &Reload { change, shown, loaded }: &Reload) -> Option<Mismatch> {
    let is_delete = change.kind == ChangeKind::Delete;
    let outdated = if is_delete { &change.tags } else { change.replaced_tags() };
    let is_done = is_delete || change.new_tags().any(|tag| loaded.has(tag));
    let tag = outdated.iter().find(|tag| is_done && !loaded.has(tag))?;
    // A page may name the old value on purpose, but then not in the words and the place that it had before.
    let was_there = |text: &&Text| {
        let row = |moment: &Moment, row: Option<usize>| {
            row.map(|row| fold_variable_parts(&moment.content().rows[row].text))
        };
        history.moments[..change.at].iter().any(|earlier| {
            earlier.content().showing(tag).any(|it| {
                (it.place, &it.text) == (text.place, &text.text)
                    && row(earlier, it.row) == row(shown, text.row)
            })
        })
    };
    shown.content().showing(tag).find(was_there)?;
    let (message, done) = match is_delete {
        true => ("a deleted record shows until the page is reloaded", "deleted"),
        false => ("an edited record shows its old value until the page is reloaded", "replaced"),
    };
    Some(Mismatch {
        message: message.into(),
        expected: format!("{} leaves the page as soon as it is {done}.", quote_tag(tag)),
        actual: "It stays on the page, and goes only after a reload.".into(),
        assertion: Assertion::Unchanged { text: tag.clone() },
    })
}

/// A short text with a number, outside the rows of records.
struct Figure {
    /// With the text before it, if it has no words of its own.
    text: String,
    numbers: Vec<f64>,
}

fn old_number(history: &History, &Reload { change, shown, loaded }: &Reload) -> Option<Mismatch> {
    let (stale, fresh) = (figures(shown), figures(loaded));
    let only = |figures: &'_ [Figure], like: &Figure| {
        figures.iter().positions(|other| label_of(&other.text) == label_of(&like.text)).exactly_one().ok()
    };
    let steps = explained_steps(history, change);
    stale.iter().filter(|figure| only(&stale, figure).is_some()).find_map(|old| {
        let new = &fresh[only(&fresh, old)?];
        let mut differences = old.numbers.iter().zip(&new.numbers).map(|(old, new)| (old - new).abs());
        differences.find(|difference| steps.iter().any(|step| (step - difference).abs() < 0.011))?;
        // It must be what the page said before the change.
        let before = history.moments[..change.at].iter().rev().map(|moment| texts_like(moment, &old.text));
        before.into_iter().find(|texts| !texts.is_empty()).filter(|texts| texts.contains(&old.text))?;
        Some(Mismatch {
            message: format!("a count or total, {}, is right only after a reload", quote(&old.text)),
            expected: format!("After the change the page shows {}.", quote(&new.text)),
            actual: format!("It goes on showing {} until it is reloaded.", quote(&old.text)),
            assertion: Assertion::Unchanged { text: new.text.clone() },
        })
    })
}

/// By how much the change can have moved a count or a sum.
fn explained_steps(history: &History, change: &Change) -> Vec<f64> {
    let own = history.entries_of(&change.tags).into_iter().map(|(_, entry)| entry);
    let entered = own.filter_map(|entry| entry.text.parse::<f64>().ok()).collect_vec();
    let edited = change
        .entries
        .iter()
        .filter_map(|it| Some((it.text.parse::<f64>().ok()? - it.field.value.parse::<f64>().ok()?).abs()));
    let products = entered.iter().array_combinations().map(|[a, b]| a * b).collect_vec();
    entered.iter().copied().chain(products).chain(edited).chain([1.0]).filter(|step| *step > 0.02).collect()
}

fn figures(moment: &Moment) -> Vec<Figure> {
    let (content, mut figures) = (moment.content(), Vec::new());
    for (index, own) in content.texts.iter().enumerate() {
        let numbers =
            moment.notation.find(&own.text).filter(|(_, it)| it.is_number()).map(|(_, it)| it.value);
        let numbers = numbers.collect_vec();
        if numbers.is_empty() || own.text.len() > 80 {
            continue;
        }
        let text = match index.checked_sub(1).filter(|_| !own.text.contains(char::is_alphabetic)) {
            Some(label) => format!("{} {}", content.texts[label].text, own.text),
            None => own.text.clone(),
        };
        if !words::is_about_time(&text) {
            figures.push(Figure { text, numbers });
        }
    }
    figures
}

/// `text` without its numbers and plurals.
fn label_of(text: &str) -> String {
    regex!(r"\d[\d.,]*|s\b").replace_all(text, "").into_owned()
}

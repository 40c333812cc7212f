//! A change that the app accepted, and has not kept.

use domgym_env::text::quote;
use domgym_env::{Assertion, Control, Role, Signal, SignalKind, tags_in};
use itertools::Itertools;

use super::{Mismatch, lacks, most_rows_with, quote_tag, shows, toggle, walk};
use crate::experiments::change::{Change, ChangeKind, Entry, EntryKind, chosen_in, held_by};
use crate::experiments::content::Text;
use crate::experiments::history::{History, Reload};
use crate::experiments::moment::Moment;
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    // Any click that writes is a toggle, so this spares the explorer's steps the rest.
    let is_due = |change: &&Change| change.kind != ChangeKind::Toggle || history.reload().is_some();
    let Some(change) = history.last_change().filter(is_due).filter(|change| was_accepted(history, change))
    else {
        return Vec::new();
    };
    let after_reload = history.reload().and_then(|reload| match change.kind {
        ChangeKind::Create => lost_field(&reload),
        ChangeKind::Edit(_) | ChangeKind::Overwrite => {
            undone_edit(history, &reload).or_else(|| lost_field(&reload))
        }
        ChangeKind::Delete => undone_delete(history, &reload),
        ChangeKind::Toggle => undone_toggle(history, &reload),
    });
    let found = after_reload
        .or_else(|| lost_record(history, change))
        .or_else(|| ignored_delete(history, change))
        .or_else(|| in_table(history, change))
        .or_else(|| in_form(history, change));
    Vec::from_iter(found.map(|found| found.of_change(SignalKind::LostWrite, change, history)))
}

/// An app that sends no request gets a wait, in which to store the change in the browser.
fn was_accepted(history: &History, change: &Change) -> bool {
    let had_time = history.accepted_write(change).is_some() || history.making(change).count() > 1;
    let failed = &history.moments[change.at].activity.failed_writes;
    had_time && failed.is_empty() && !change.is_search() && !history.was_objected_to(change)
}

/// Whether a load before `change` showed one of `tags`, which proves that the app stores such records.
fn was_stored(history: &History, change: &Change, tags: &[String]) -> bool {
    history.moments[..change.at].iter().any(|it| it.activity.loaded && tags.iter().any(|tag| it.has(tag)))
}

/// A list with several pages is judged on its last one.
fn lost_record(history: &History, change: &Change) -> Option<Mismatch> {
    let (pages, now) = (walk(history), history.now());
    let Reload { shown, .. } = history.reload_at(history.moments.len() - pages.len())?;
    history.accepted_write(change).filter(|_| change.kind == ChangeKind::Create)?;
    let row = shown.content().row_with(&change.tags)?;
    let (list, peers) = (shown.content().rows[row].list, shown.content().peers(row).collect_vec());
    let left = pages.iter().flat_map(|page| page.content().list(list)).collect_vec();
    // With no other rows, the app may store nothing at all. A list of the latest few may have no room for it.
    let may_be_capped = left.len() >= 10 && left.len() % 5 == 0;
    let is_same_list = !peers.is_empty()
        && peers.iter().all(|peer| left.iter().any(|row| row.title == peer.title))
        && (pages.len() > 1
            || (!may_be_capped && left.iter().all(|row| peers.iter().any(|peer| peer.title == row.title))));
    let has_ended = now.content().is_whole && now.content().next_control(&now.page, pages.len()).is_none();
    let is_gone = pages.iter().all(|page| page.is_sound() && !change.tags.iter().any(|tag| page.has(tag)));
    let tag = change.tags.iter().find(|tag| shown.content().shows(tag))?;
    (is_same_list && has_ended && is_gone && !pages[0].has_earlier_rows())
        .then(|| record_mismatch(tag, if pages.len() > 1 { Assertion::Replayed } else { shows(tag) }))
}

fn lost_field(&Reload { change, shown, loaded }: &Reload) -> Option<Mismatch> {
    change.tags.iter().find(|tag| loaded.content().shows(tag))?;
    change.entries.iter().find_map(|entry| {
        let tag = entry.tag().filter(|tag| !loaded.has(tag))?;
        // If nothing stands in its place now, the page may show it only for a record that is new.
        let has_place = |text: &&Text| {
            text.cell.is_some()
                || (!words::reports_success(&text.text)
                    && loaded.content().texts.iter().any(|other| other.place == text.place))
        };
        shown.content().showing(tag).find(has_place)?;
        Some(field_mismatch(
            entry,
            "After a reload the record is there, but that value is not.".into(),
            shows(tag),
        ))
    })
}

fn field_mismatch(entry: &Entry, actual: String, assertion: Assertion) -> Mismatch {
    let (field, value) = (quote(&entry.field.name), quote(&entry.text));
    Mismatch {
        message: format!("the saved value of {field} is lost"),
        expected: format!("The record keeps {value} as its {field}."),
        actual,
        assertion,
    }
}

fn edit_mismatch(entry: &Entry, tag: &str) -> Mismatch {
    let (field, old) = (quote(&entry.field.name), quote(&entry.field.value));
    Mismatch {
        message: "a saved edit is lost".into(),
        expected: format!("After saving, {field} is {}.", quote(&entry.text)),
        actual: format!(
            "The app accepted the edit, but once the page is loaded again {field} is back at {old}."
        ),
        assertion: shows(tag),
    }
}

fn undone_edit(history: &History, &Reload { change, shown, loaded }: &Reload) -> Option<Mismatch> {
    let is_stored =
        history.accepted_write(change).is_some() || was_stored(history, change, change.replaced_tags());
    change.entries.iter().filter(|_| is_stored).find_map(|entry| {
        let tag = entry.tag().filter(|tag| shown.content().shows(tag) && !loaded.has(tag))?;
        let old = old_value(entry, change)?;
        (loaded.content().shows(&old) && !shown.content().shows(&old)).then(|| edit_mismatch(entry, tag))
    })
}

/// What to look for to see that a field has its old value. A tag that an earlier run left is of no use to a replay.
fn old_value(entry: &Entry, change: &Change) -> Option<String> {
    match tags_in(&entry.field.value).next() {
        Some(tag) => change.replaced_tags().contains(&tag).then_some(tag),
        None => Some(entry.field.value.trim().to_lowercase()).filter(|old| !old.is_empty()),
    }
}

fn delete_mismatch(tag: &str, actual: &str) -> Mismatch {
    Mismatch {
        message: "a deleted record is still there".into(),
        expected: format!("Once deleted, {} stays deleted.", quote_tag(tag)),
        actual: actual.into(),
        assertion: lacks(tag),
    }
}

/// The tag of the deleted record, if the present page lists it just as a page before the deletion did.
fn listed_as_before<'c>(history: &History, change: &'c Change) -> Option<&'c String> {
    let content = history.now().content();
    let row = &content.rows[content.row_with(&change.tags)?];
    let mut earlier =
        history.moments[..=change.begun].iter().flat_map(|moment| moment.content().list(row.list));
    let without_time = |text: &str| domgym_env::text::fold_variable_parts(text);
    earlier.find(|known| without_time(&known.text) == without_time(&row.text))?;
    // Another row may have had the same value.
    change
        .tags
        .iter()
        .find(|tag| content.shows(tag) && most_rows_with(&history.moments[change.begun], tag) <= 1)
}

fn undone_delete(history: &History, &Reload { change, shown, .. }: &Reload) -> Option<Mismatch> {
    let is_stored = history.accepted_write(change).is_some() || was_stored(history, change, &change.tags);
    let tag = listed_as_before(history, change).filter(|tag| is_stored && !shown.content().shows(tag))?;
    Some(delete_mismatch(tag, "It left the list, but after a reload it is back."))
}

/// For an app that never shows a change before it has loaded the page anew.
fn ignored_delete(history: &History, change: &Change) -> Option<Mismatch> {
    let is_due = change.kind == ChangeKind::Delete
        && history.now().is_reload()
        && history.accepted_write(change).is_some();
    let said = history.moments[change.at].success(&history.moments[change.at - 1]).filter(|_| is_due)?;
    let tag = listed_as_before(history, change)?;
    Some(delete_mismatch(
        tag,
        &format!("The app said {}, but after a reload the record is still listed.", quote(said)),
    ))
}

fn undone_toggle(history: &History, reload: &Reload) -> Option<Mismatch> {
    let toggle = toggle::reverted(history, reload, &history.accepted_write(reload.change)?)?;
    // A button may say "Added" for a moment, and mean no more by it.
    (held_by(toggle.before) != held_by(toggle.after)).then(|| Mismatch {
        message: "a saved choice is lost".into(),
        expected: format!("The change to {} is still there after a reload.", quote(toggle.subject)),
        actual: format!(
            "The app accepted it, but after a reload the {} is as it was before.",
            toggle.before.role.name()
        ),
        assertion: toggle.assertion,
    })
}

/// For an app that redirects to a table, whose columns are named as the form's fields are.
fn in_table(history: &History, change: &Change) -> Option<Mismatch> {
    let (now, content) = (history.now(), history.now().content());
    history.reload().filter(|_| change.kind == ChangeKind::Create).and(history.accepted_write(change))?;
    change.entries.iter().find_map(|entry| {
        let tag = entry.tag().filter(|tag| !now.has(tag) && !words::is_transient(&entry.field.name))?;
        let is_named =
            |text: &&Text| text.lower == entry.field.name.trim_end_matches([':', '*', ' ']).to_lowercase();
        let head =
            content.texts.iter().filter(is_named).find_map(|text| text.cell.filter(|cell| cell.is_header))?;
        let Some(row) = content.row_with(&change.tags) else {
            let said = history.moments[change.at].success(&history.moments[change.at - 1])?;
            let is_whole =
                !now.has_later_rows() && !now.has_earlier_rows() && (1..10).contains(&content.rows.len());
            return (is_whole && tags_in(said).any(|it| change.tags.contains(&it)))
                .then(|| record_mismatch(tag, shows(tag)));
        };
        let mut cells = content.texts_of(row).filter_map(|text| text.cell);
        let is_empty =
            cells.clone().any(|it| it.table == head.table) && cells.all(|it| it.column != head.column);
        is_empty.then(|| {
            field_mismatch(entry, "The record is listed, but that column is empty.".into(), shows(tag))
        })
    })
}

fn record_mismatch(tag: &str, assertion: Assertion) -> Mismatch {
    Mismatch {
        message: "a new record is gone after a reload".into(),
        expected: format!("The list has {} after a reload.", quote_tag(tag)),
        actual:
            "The app accepted the record and showed it, but after a reload the list has only the other rows."
                .into(),
        assertion,
    }
}

/// Compares a form that was loaded after the change with what was entered.
fn in_form(history: &History, change: &Change) -> Option<Mismatch> {
    let now = history.now();
    history.accepted_write(change).filter(|_| history.is_fresh(change) && now.is_sound())?;
    let anchor = change.tags.iter().find_map(|tag| now.field_with(tag));
    let is_other_form = now.address() != history.moments[change.begun].address()
        || now.page.controls.iter().all(|it| it.id != change.control.id);
    change.entries.iter().find_map(|entry| {
        let was_shown =
            |tag| history.since(change).iter().any(|it| it.activity.loaded && it.content().shows(tag));
        if entry.tag().is_some_and(|tag| was_shown(tag) || now.has(tag)) {
            return None;
        }
        match (&change.kind, entry.tag()) {
            (ChangeKind::Edit(_) | ChangeKind::Overwrite, Some(tag)) => {
                holds_old_value(history, change, entry).then(|| edit_mismatch(entry, tag))
            }
            (ChangeKind::Edit(_), None) => {
                other_value(entry, change.new_tags().find_map(|tag| now.field_with(tag))?, now)
            }
            // A wiki has one form to make a page and to edit it, and asks in both what the edit is about.
            (ChangeKind::Create, _) if is_other_form => other_value(entry, anchor?, now),
            _ => None,
        }
    })
}

fn holds_old_value(history: &History, change: &Change, entry: &Entry) -> bool {
    let (before, made) = (&history.moments[change.at - 1], &history.moments[change.at]);
    let has_left =
        made.address() != before.address() || !change.new_tags().any(|tag| made.field_with(tag).is_some());
    let is_claimed = match (&change.kind, made.success(before)) {
        // A form that only sends something, such as a booking, comes with its defaults each time.
        (ChangeKind::Overwrite, said) => {
            said.is_some_and(|it| words::says_stored(it) || words::says_stored(&change.control.name))
        }
        (_, said) => said.is_some() || has_left,
    };
    let is_old = |field: &Control| (&field.name, &field.value) == (&entry.field.name, &entry.field.value);
    // An app's own value may also be the default of a form that makes records.
    let is_same_form = change.kind != ChangeKind::Overwrite
        || (history.now().address() == before.address()
            && !change.new_tags().any(|tag| history.now().content().row_with(&[tag.to_owned()]).is_some()));
    is_claimed
        && is_same_form
        && (words::saves(&change.control.name) || change.control.role == Role::Textbox)
        && old_value(entry, change).is_some()
        && history.now().fields().any(is_old)
}

/// `anchor` holds another value of the same record.
fn other_value(entry: &Entry, anchor: &Control, now: &Moment) -> Option<Mismatch> {
    let field = entry.field_beside(anchor, now).filter(|it| !words::is_transient(&it.name))?;
    let held = held_by(field);
    let is_lost = match entry.kind {
        EntryKind::Tagged { .. } | EntryKind::Date(_) | EntryKind::Amount(_) => held.trim().is_empty(),
        EntryKind::Zero => held.trim().is_empty() || held == entry.field.value,
        EntryKind::Choice => {
            chosen_in(field).all(|it| it != entry.text) && held != entry.text && field.usable()
        }
        EntryKind::Tick => held != entry.text && field.usable(),
        EntryKind::Other => false,
    };
    let actual = match (held.as_str(), &entry.kind) {
        (_, EntryKind::Tick) => format!("it is {}", if held == "true" { "ticked" } else { "not ticked" }),
        ("", _) => "it is empty".to_owned(),
        _ => format!("it holds {}", quote(&held)),
    };
    let assertion =
        entry.tag().map_or(Assertion::Holds { field: field.name.clone(), value: entry.text.clone() }, shows);
    is_lost.then(|| field_mismatch(entry, format!("In the record's own form {actual}."), assertion))
}

//! An edit or a deletion that changes what it was not meant to: another field, or another record.

use domgym_env::text::{quote, words};
use domgym_env::{Assertion, Role, Signal, SignalKind, tags_in};
use itertools::Itertools;

use super::{Mismatch, shows};
use crate::experiments::change::{Change, ChangeKind, Entry, EntryKind, chosen_in, held_by};
use crate::experiments::content::Row;
use crate::experiments::history::History;
use crate::experiments::moment::Moment;
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    let is_due = |change: &&Change| {
        matches!(change.kind, ChangeKind::Edit(_) | ChangeKind::Overwrite | ChangeKind::Delete)
            && history.is_fresh(change)
            && history.now().is_sound()
            && history.moments[change.at].activity.failed_writes.is_empty()
    };
    let Some(change) = history.last_change().filter(is_due) else { return Vec::new() };
    let found = other_field(history, change)
        .or_else(|| kept_value(history, change))
        .or_else(|| other_record(history, change));
    Vec::from_iter(found.map(|found| found.of_change(SignalKind::LostWrite, change, history)))
}

/// The tags that the record had before.
fn old_tags(change: &Change) -> Vec<String> {
    let kept = change.tags.iter().filter(|tag| change.new_tags().all(|new| new != *tag));
    kept.chain(change.replaced_tags()).cloned().collect()
}

/// The last page before the change that the app had made from its stored data at the present address.
fn same_view_before<'h>(history: &'h History, change: &Change) -> Option<&'h Moment> {
    // A click may have turned to another page of the list.
    if !history.since(change)[1..].iter().all(|moment| moment.is_wait() || moment.is_reload()) {
        return None;
    }
    let earlier = history.changes.iter().rev().find(|other| other.at < change.begun + 1)?;
    let mut between = history.moments[earlier.at..=change.begun].iter().rev();
    between.find(|it| it.activity.loaded && it.address() == history.now().address()).map(AsRef::as_ref)
}

fn other_field(history: &History, change: &Change) -> Option<Mismatch> {
    let (now, old) = (history.now(), old_tags(change));
    let edited = change.entries.first().filter(|_| change.kind != ChangeKind::Delete)?;
    let all = history.entries_of(&[&old[..], &change.tags].concat());
    let mut untouched = all.into_iter().filter(|(made, _)| made.at != change.at).map(|(_, entry)| entry);
    untouched.find_map(|entry| {
        let (actual, assertion) = in_form(history, change, entry).or_else(|| {
            let before = same_view_before(history, change)?;
            let (was, is) = (before.content().row_with(&old)?, now.content().row_with(&change.tags)?);
            let cell = before.content().texts_of(was).find(|text| entry.is_in(&text.text, before))?;
            let is_gone = !now.content().texts_of(is).any(|text| entry.is_in(&text.text, now));
            let text = entry.tag().unwrap_or(&cell.text).to_owned();
            let assertion = Assertion::Shows { text, record: change.tags.first().cloned() };
            let is_same_list = before.content().rows[was].list == now.content().rows[is].list;
            (is_gone && is_same_list && !entry.tag().is_some_and(|tag| now.has(tag)))
                .then(|| (format!("Its row now reads {}.", quote(&now.content().rows[is].text)), assertion))
        })?;
        let (field, value) = (quote(&entry.field.name), quote(&entry.text));
        Some(Mismatch {
            message: format!("an edit changes another field, {field}"),
            expected: format!("Editing {} leaves {field} at {value}.", quote(&edited.field.name)),
            actual,
            assertion,
        })
    })
}

/// If the record's form held the value of `entry` when the edit began, and does not now.
fn in_form(history: &History, change: &Change, entry: &Entry) -> Option<(String, Assertion)> {
    let (before, now) = (&history.moments[change.begun], history.now());
    let was = entry.field_beside(&change.entries[0].field, before).map(held_by)?;
    let anchor = change.new_tags().find_map(|tag| now.field_with(tag))?;
    let is = entry.field_beside(anchor, now).map(held_by)?;
    let holds = |held: &str| held == entry.text || entry.is_in(held, now);
    let assertion = Assertion::Holds { field: entry.field.name.clone(), value: was.clone() };
    (entry.kind != EntryKind::Other
        && holds(&was)
        && !holds(&is)
        && !entry.tag().is_some_and(|tag| now.has(tag)))
    .then(|| (format!("After the edit it holds {}.", quote(&is)), assertion))
}

/// A value that the form came with, and was sent with, but no longer has. Whoever had entered it, it was stored or
/// is the default, so the form should show it again.
fn kept_value(history: &History, change: &Change) -> Option<Mismatch> {
    let (begun, sent, now) = (&history.moments[change.begun], &history.moments[change.at - 1], history.now());
    history.accepted_write(change).filter(|_| !history.was_objected_to(change))?;
    let tag = change.new_tags().find(|tag| now.field_with(tag).is_some())?;
    let (old_anchor, anchor) = (sent.field_with(tag)?, now.field_with(tag)?);
    let mut fields = sent.page.form_of(old_anchor).filter(|it| !words::is_transient(&it.name));
    fields.find_map(|field| {
        let (was, is) = (begun.field_like(field, old_anchor)?, now.field_like(field, anchor)?);
        let lost = match field.role {
            Role::Textbox if is.value.is_empty() && was.value == field.value => field.value.trim(),
            // One choice may give way to another, as a status does.
            Role::Select if chosen_in(field).count() > 1 || chosen_in(is).count() == 0 => {
                let is_offered = |text: &str| is.options.iter().any(|it| it.text == text && !it.selected);
                chosen_in(was).next()?;
                chosen_in(field).find(|text| is_offered(text))?
            }
            _ => return None,
        };
        let (name, left) = (quote(&field.name), chosen_in(is).map(quote).join(" and "));
        let was_entered = change.entries.iter().any(|entry| entry.field.id == field.id);
        (!lost.is_empty() && is.usable()).then(|| Mismatch {
            message: match was_entered {
                true => format!("the saved value of {name} is lost"),
                false => format!("an edit changes another field, {name}"),
            },
            expected: format!("Saving the form keeps {} in {name}.", quote(lost)),
            actual: if left.is_empty() {
                "Afterwards it is empty.".into()
            } else {
                format!("Afterwards it has only {left}.")
            },
            assertion: Assertion::Holds { field: field.name.clone(), value: lost.to_owned() },
        })
    })
}

fn other_record(history: &History, change: &Change) -> Option<Mismatch> {
    let (before, now) = (same_view_before(history, change)?, history.now());
    let row = before.content().row_with(&old_tags(change))?;
    let peers = before.content().peers(row).collect_vec();
    let left = now.content().list(before.content().rows[row].list).collect_vec();
    // A list of the latest events gains a row with each change, and loses one at its end.
    let may_be_capped =
        old_tags(change).iter().any(|tag| now.content().shows(tag)) && left.len() > peers.len();
    let is_ours = |title: &str| {
        history.changes.iter().flat_map(|it| &it.tags).find(|tag| title.to_lowercase().contains(*tag))
    };
    // A badge such as "Latest" passes from row to row, so one of ours is there as long as its tags are.
    let is_there = |peer: &&Row| match is_ours(&peer.title) {
        Some(_) => tags_in(&peer.text).all(|tag| now.content().shows(&tag)),
        // The row under the pointer may show its buttons, and so read differently.
        None => left.iter().any(|row| {
            let (before, now) = (words(&peer.title), words(&row.text));
            before.iter().all(|word| now.contains(word))
                || (!row.title.is_empty() && peer.title.starts_with(&row.title))
        }),
    };
    let (has_earlier, has_later) = (now.has_earlier_rows(), now.has_later_rows());
    let gone = peers.iter().enumerate().find_map(|(position, peer)| {
        // Only the rows at a page's end can have moved to another.
        let may_be_earlier = (may_be_capped || has_earlier) && !peers[..position].iter().any(is_there);
        let may_be_later = (may_be_capped || has_later) && !peers[position + 1..].iter().any(is_there);
        (!is_there(peer) && !may_be_earlier && !may_be_later).then_some(peer)
    })?;
    // If all the others have gone, this is another view, such as an empty filter's.
    let has_others =
        peers.len() == 1 || peers.iter().any(|peer| left.iter().any(|row| row.title == peer.title));
    let what = if change.kind == ChangeKind::Delete { "deleting" } else { "editing" };
    let name = before
        .content()
        .texts
        .iter()
        .find(|text| gone.title.starts_with(&text.text) && text.row.is_some())?;
    has_others.then(|| Mismatch {
        message: format!("{what} one record changes or removes another"),
        expected: format!("The list still has {}, which was not touched.", quote(&name.text)),
        actual: format!("After {what} another record, that row is gone or reads differently."),
        assertion: shows(is_ours(&gone.title).unwrap_or(&name.text)),
    })
}

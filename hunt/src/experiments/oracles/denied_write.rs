//! A write that a role may not make, and whose effect the main user then sees.
//!
//! The answer to the write says nothing: an app may refuse with a redirect, or store the change and then refuse.

use domgym_env::text::quote;
use domgym_env::{Assertion, Condition, NodeKind, Role, Signal, SignalKind, local_part};
use itertools::Itertools;

use super::{Mismatch, quote_tag};
use crate::experiments::change::{Change, ChangeKind, held_by};
use crate::experiments::history::History;
use crate::experiments::moment::Moment;
use crate::experiments::words;

/// How many steps may lie between a click in a row and its write, as those that confirm do.
const MOST_STEPS_TO_WRITE: usize = 3;

pub fn check(history: &History) -> Vec<Signal> {
    Vec::from_iter(found(history))
}

fn found(history: &History) -> Option<Signal> {
    let change = history.last_change()?;
    let effect = effect(history)?;
    let mut senders =
        history.since(change).iter().filter(|it| it.activity.failed_writes.is_empty()).filter_map(|it| {
            let role = it.role.as_ref()?;
            Some((it, role, it.activity.write_addresses.iter().find(|write| role.forbids(write))?))
        });
    let (moment, role, write) = senders.next()?;
    let (method, address) = write.split('?').next()?.split_once(' ')?;
    let write = format!("{method} {}", local_part(address));
    let how = match moment.condition() {
        Some(Condition::RepeatedWrite) => "It sent the main user's request with its own credentials",
        _ => "It sent that from its own page",
    };
    let mismatch = Mismatch {
        message: format!("{} changes what it may not change", role.name),
        expected: format!("When the role {} sends {write}, nothing changes.", role.name),
        actual: format!("{how}, and now {effect}."),
        assertion: Assertion::Replayed,
    };
    let is_alone = senders.all(|(_, other, _)| other == role);
    is_alone.then(|| mismatch.at(SignalKind::Access, Some(write), &history.now().page.url, history))
}

/// What the main user sees of the last change, if that was a role's or was withheld. It does not say who made it.
pub fn effect(history: &History) -> Option<String> {
    let (change, now) = (history.last_change()?, history.now());
    let made = &history.moments[change.at];
    let mut later = history.since(change).iter().rev().take_while(|it| it.role.is_none());
    let is_back = later.clone().any(|it| it.condition() == Some(&Condition::Role(None)));
    let is_fresh = is_back && later.any(|it| it.is_reload()) && !now.page.is_login_page();
    if !is_fresh || (made.role.is_none() && made.activity.failed_writes.is_empty()) {
        return None;
    }
    if change.new_tags().next().is_some() {
        // A browser may put back what was typed into a form that it has not sent.
        let is_stored = |tag: &&str| {
            now.content().shows(tag) || (now.record.as_ref().is_some_and(|it| it.is_visit()) && now.has(tag))
        };
        return change.new_tags().find(is_stored).map(|tag| format!("the main user sees {}", quote_tag(tag)));
    }
    let is_before = |it: &Moment| it.role.is_none() && it.is_reload() && it.address() == now.address();
    let position = history.moments[..change.at].iter().rposition(|it| is_before(it))?;
    let is_undisturbed =
        history.moments[position..].iter().all(|it| it.role.is_some() || it.writes.is_empty());
    let is_readable = now.is_reload() && (now.is_sound() || matches!(now.page.status, Some(404 | 410)));
    let subject = subject_of(history, change).filter(|_| is_undisturbed && is_readable)?;
    let (before, after) = (states(&history.moments[position], &subject), states(now, &subject));
    let what = if after.len() < before.len() { "is gone" } else { "has changed" };
    (!before.is_empty() && before != after).then(|| format!("{} {what} for the main user", quote(&subject)))
}

/// What names the record of a change that has typed nothing.
fn subject_of(history: &History, change: &Change) -> Option<String> {
    if change.kind == ChangeKind::Delete {
        let mut earlier = history.moments[..change.at].iter().rev();
        let shown = |it: &std::sync::Arc<Moment>| change.tags.iter().find(|tag| it.content().shows(tag));
        return earlier.find_map(shown).cloned();
    }
    let in_row = |(now, before): (&Moment, &Moment)| {
        let id = now.record.as_ref()?.target()?.id;
        let row = before.content().row_of_control(before.page.controls.iter().position(|it| it.id == id)?)?;
        let is_name = |text: &&str| {
            text.contains(char::is_alphabetic) && !words::is_about_time(text) && !words::confirms(text)
        };
        let texts = before.content().texts_of(row).filter(|text| !text.is_passing);
        texts.map(|text| text.text.as_str()).find(is_name).map(str::to_owned)
    };
    let steps = history.moments[..=change.at].iter().map(|it| &**it).rev().tuple_windows::<(_, _)>();
    let row = steps.take(MOST_STEPS_TO_WRITE).take_while(|(now, _)| !now.is_reload()).find_map(in_row);
    let own =
        matches!(change.control.role, Role::Checkbox | Role::Select).then(|| change.control.name.clone());
    let mut texts = history.moments[change.at - 1].content().texts.iter();
    row.or(own).or_else(|| texts.find(|it| it.kind == NodeKind::Heading).map(|it| it.text.clone()))
}

/// What the page says wherever it has `subject`: the whole of a row, or the value of a control with that name.
fn states(moment: &Moment, subject: &str) -> Vec<String> {
    let (content, controls, lower) = (moment.content(), &moment.page.controls, subject.to_lowercase());
    let of_row = |row: usize| {
        let texts = content.texts_of(row).map(|it| it.text.clone()).filter(|it| !words::is_about_time(it));
        texts.chain(content.rows[row].controls.iter().map(|index| held_by(&controls[*index]))).join(" ")
    };
    let places = content.showing(&lower).unique_by(|text| text.row);
    let shown = places.map(|text| text.row.map(of_row).unwrap_or_default());
    shown.chain(controls.iter().filter(|it| it.name == subject).map(held_by)).sorted().collect()
}

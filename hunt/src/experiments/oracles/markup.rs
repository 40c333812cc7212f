//! Typed text that comes back as an element of the page.

use domgym_env::text::quote;
use domgym_env::{Assertion, MARKER_ELEMENT, Role, Signal, SignalKind, tags_in};

use super::Mismatch;
use crate::experiments::change::{Change, Entry};
use crate::experiments::history::History;
use crate::experiments::moment::Moment;
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    if history.now().markers.is_empty() {
        return Vec::new();
    }
    let saved = history.changes.iter().filter_map(|change| in_record(history, change));
    saved.chain(history.moments.iter().filter_map(|moment| in_refusal(history, moment))).collect()
}

fn in_record(history: &History, change: &Change) -> Option<Signal> {
    // If its stars or quotes have gone, the field takes Markdown or the like.
    let is_element =
        |tag: &str| history.now().markers.iter().any(|it| it.to_lowercase() == format!("**''{tag}''**"));
    let is_plain = |entry: &&Entry| !is_for_markup(history, change, entry);
    let entry = change.entries.iter().filter(is_plain).find(|entry| entry.tag().is_some_and(is_element))?;
    Some(mismatch(&entry.field.name, entry.tag()?).of_change(SignalKind::Markup, change, history))
}

/// Even a field that is meant for markup should be quoted as text by the message that refuses it.
fn in_refusal(history: &History, typing: &Moment) -> Option<Signal> {
    let (field, value) = typing.typed().filter(|(_, value)| value.is_element())?;
    let (now, tag) = (history.now(), tags_in(&value.text).next()?);
    let is_stored = now.field_with(&tag).is_none() && now.content().shows(&tag);
    (now.markers.iter().any(|it| it.contains(&tag)) && now.complains_of(&tag) && !is_stored)
        .then(|| mismatch(&field.name, &tag).on_page(SignalKind::Markup, history))
}

fn mismatch(field: &str, tag: &str) -> Mismatch {
    let field = quote(field);
    Mismatch {
        message: format!("text typed into {field} becomes an element of the page"),
        expected: format!("<{MARKER_ELEMENT}> typed into {field} shows as text."),
        actual: "It became an element of the page, so whoever fills in that field can put HTML there.".into(),
        assertion: Assertion::NoElement { text: tag.to_owned() },
    }
}

fn is_for_markup(history: &History, change: &Change, entry: &Entry) -> bool {
    let Some(field) = entry.field.field.as_deref() else { return false };
    let controls = &history.moments[change.begun].page.controls;
    let has_toolbar = || {
        controls.iter().any(|it| {
            it.role != Role::Link
                && it.name.len() < 40
                && words::names_markup(&it.name)
                && it.role != Role::Textbox
        })
    };
    field.kind == "richtext"
        || [&entry.field.name, &field.key, &field.placeholder, &field.message]
            .into_iter()
            .any(|it| words::names_markup(it))
        || (field.kind == "textarea" && (has_toolbar() || words::names_markup(&entry.field.context)))
}

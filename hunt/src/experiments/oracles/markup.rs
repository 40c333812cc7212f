//! Typed text that comes back as an element of the page.

use domgym_env::text::quote;
use domgym_env::{Assertion, MARKER_ELEMENT, Role, Signal, SignalKind};

use super::Mismatch;
use crate::experiments::change::{Change, Entry};
use crate::experiments::history::History;
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    let found = |change: &Change| {
        // If its stars or quotes have gone, the field takes Markdown or the like.
        let is_element =
            |tag: &str| history.now().markers.iter().any(|it| it.to_lowercase() == format!("**''{tag}''**"));
        let is_plain = |entry: &&Entry| !is_for_markup(history, change, entry);
        let entry =
            change.entries.iter().filter(is_plain).find(|entry| entry.tag().is_some_and(is_element))?;
        let field = quote(&entry.field.name);
        let mismatch = Mismatch {
            message: format!("text typed into {field} becomes an element of the page"),
            expected: format!("<{MARKER_ELEMENT}> typed into {field} shows as text."),
            actual: "It became an element of the page, so whoever fills in that field can put HTML there."
                .into(),
            assertion: Assertion::NoElement { text: entry.tag()?.to_owned() },
        };
        Some(mismatch.of_change(SignalKind::Markup, change, history))
    };
    history
        .changes
        .iter()
        .filter(|_| !history.now().markers.is_empty())
        .filter_map(|change| found(change))
        .collect()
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

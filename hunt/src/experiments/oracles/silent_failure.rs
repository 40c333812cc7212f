//! A write that we made fail, and that the page shows as done.

use domgym_env::text::{fold_variable_parts, quote};
use domgym_env::{Assertion, Signal, SignalKind, tags_in};

use super::{Mismatch, quote_tag, toggle};
use crate::experiments::change::{Change, ChangeKind};
use crate::experiments::history::{History, Reload};
use crate::experiments::words;

pub fn check(history: &History) -> Vec<Signal> {
    Vec::from_iter(history.reload().and_then(|reload| {
        Some(claim(history, &reload)?.of_change(SignalKind::SilentFailure, reload.change, history))
    }))
}

fn claim(history: &History, reload: &Reload) -> Option<Mismatch> {
    let Reload { change, shown, loaded } = *reload;
    let write = history.failed_write(change)?;
    // The wait gives the app time to try again, or to say that it has failed.
    let has_retried =
        history.since(change).iter().any(|moment| moment.accepted_writes().any(|it| it == *write));
    if !shown.is_wait() || has_retried || has_told(history, change) {
        return None;
    }
    let is_delete = change.kind == ChangeKind::Delete;
    // An app that works offline has kept the change itself.
    let is_kept = if is_delete {
        !change.tags.iter().any(|tag| loaded.has(tag))
    } else {
        change.new_tags().any(|tag| loaded.has(tag))
    };
    let listed = match is_delete {
        true => change
            .tags
            .iter()
            .map(String::as_str)
            .find(|tag| !shown.content().shows(tag) && loaded.content().shows(tag)),
        false => change.new_tags().find(|tag| shown.content().shows(tag)),
    };
    let before = &history.moments[change.at - 1];
    let (actual, assertion) = if let Some(tag) = listed {
        let what = if is_delete { "deleted" } else { "saved" };
        (
            format!("The page shows {} as {what}", quote_tag(tag)),
            Assertion::Unchanged { text: tag.to_owned() },
        )
    } else if let Some(said) = history.making(change).find_map(|moment| moment.success(before)) {
        (format!("The page says {}", quote(said)), Assertion::Lacked { text: said.to_owned() })
    } else {
        let toggle = toggle::reverted(history, reload, write)?;
        (format!("The page shows the change to {} as saved", quote(toggle.subject)), toggle.assertion)
    };
    (!is_kept).then(|| Mismatch {
        message: "a write fails, and the page shows it as done".into(),
        expected: "When the server answers with an error, the page says that the change was not saved."
            .into(),
        actual: format!("{actual}, and reports no error. The server never got the change."),
        assertion,
    })
}

/// Whether the page has said anything that it might not have said after a success, in whatever language.
fn has_told(history: &History, change: &Change) -> bool {
    let (before, earlier) = (&history.moments[change.at - 1], &history.moments[..change.at]);
    history.was_objected_to(change)
        || history.making(change).any(|moment| {
            let content = moment.content();
            let is_usual = |text: &str| {
                let folded = fold_variable_parts(text);
                let mut known = earlier.iter().flat_map(|it| &it.content().texts);
                words::reports_success(text)
                    || words::asks(text)
                    || !text.contains(char::is_alphabetic)
                    || known
                        .any(|it| fold_variable_parts(&it.text).replace('s', "") == folded.replace('s', ""))
            };
            let outside = content.texts.iter().filter(|it| it.row.is_none() && it.control.is_none());
            let mut unknown = outside
                .filter(|it| moment.address() == before.address() && tags_in(&it.text).next().is_none());
            moment.new_messages(before).any(|text| !is_usual(text)) || unknown.any(|it| !is_usual(&it.text))
        })
}

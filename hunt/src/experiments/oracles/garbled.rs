//! A typed value that comes back wrong. Only known kinds of damage count, so trimming, case and formatting never do.

use domgym_env::text::quote;
use domgym_env::{Assertion, Quantity, Signal, SignalKind, tags_in};
use itertools::Itertools;
use regex::regex;

use super::Mismatch;
use crate::experiments::change::{Change, Entry, EntryKind, find_day};
use crate::experiments::history::History;
use crate::experiments::words;

/// The characters after a tag in which its special ones must be.
const REACH: usize = 90;
/// No shorter value is long enough to be cut.
const LONG: usize = 20;
/// The driver reads this much of a control's name, and no more.
const NAME_LENGTH: usize = 118;

pub fn check(history: &History) -> Vec<Signal> {
    let mut signals = Vec::new();
    // An error page and a raw answer show values as the server has them.
    if !history.now().is_sound() || history.now().page.text.starts_with(['{', '[']) {
        return signals;
    }
    for change in &history.changes {
        let found = change.entries.iter().filter_map(|entry| match entry.kind {
            EntryKind::Tagged { .. } => damaged(history, entry).or_else(|| cut(history, change, entry)),
            EntryKind::Date(day) => moved(history, change, entry, day),
            EntryKind::Amount(amount) => altered(history, change, entry, amount),
            _ => None,
        });
        signals.extend(found.map(|found| found.of_change(SignalKind::Garbled, change, history)));
    }
    signals
}

fn mismatch(entry: &Entry, how: &str, typed: &str, shown: &str, assertion: Assertion) -> Mismatch {
    let field = quote(&entry.field.name);
    Mismatch {
        message: format!("the value of {field} comes back {how}"),
        expected: format!("{field} reads {}, as it was entered.", quote(typed)),
        actual: format!("It reads {}.", quote(shown)),
        assertion,
    }
}

fn damaged(history: &History, entry: &Entry) -> Option<Mismatch> {
    let (now, tag) = (history.now(), entry.tag()?);
    let typed = entry.text.split(" <").next().filter(|typed| typed.contains('&'))?;
    // The source of a rich text is escaped, and rightly so.
    if entry.field.field.as_ref().is_some_and(|field| field.kind == "richtext") {
        return None;
    }
    let kinds = [
        (
            "escaped twice",
            regex!(r"(?i)^\S+ (o(&#\w+;|&apos;|\\+'|''|%27)neil|o.neil &amp;|o.neil & (&quot;|&#\w+;))"),
        ),
        ("escaped twice", regex!(r"(?i)^.{0,40} zo(&euml;|&#\w+;|\\u00eb|\\xc3|%c3)")),
        ("in the wrong encoding", regex!(r"(?i)^.{0,40} .?zo(ã|\?|\u{fffd}|.. (\?\?|æ|\u{fffd}))")),
    ];
    let texts = [&now.page.text].into_iter().chain(now.fields().map(|field| &field.value));
    texts.flat_map(|text| occurrences(text, tag)).find_map(|(before, after)| {
        let is_source = regex!(r#"(<\w[^<>]*>|=["']|":\s*")$"#).is_match(before);
        let (how, found) = kinds.iter().find_map(|(how, pattern)| Some((how, pattern.find(after)?)))?;
        let shown = after.split_whitespace().take(typed.split_whitespace().count()).join(" ");
        let assertion = Assertion::Lacks { text: found.as_str().to_owned(), record: None };
        (!is_source).then(|| mismatch(entry, how, typed, &shown, assertion))
    })
}

/// What comes before each `tag` in `text`, and the text from there on.
fn occurrences<'t>(text: &'t str, tag: &str) -> Vec<(&'t str, &'t str)> {
    let starts = text.to_ascii_lowercase().match_indices(tag).map(|(at, _)| at).collect_vec();
    let around = |at: usize| {
        let after = &text[at..];
        (
            &text[text.floor_char_boundary(at.saturating_sub(REACH))..at],
            &after[..after.floor_char_boundary(REACH)],
        )
    };
    starts.into_iter().map(around).collect()
}

fn cut(history: &History, change: &Change, entry: &Entry) -> Option<Mismatch> {
    // An app may drop the letters that it does not know, so only what comes before them counts.
    let typed = entry.text.split(|letter: char| !letter.is_ascii()).next()?;
    let (now, tag, whole) = (history.now(), entry.tag()?, typed.to_lowercase());
    if whole.len() < LONG || !history.is_fresh(change) {
        return None;
    }
    let is_cut =
        |text: &str| (tag.len() + 2..whole.len()).contains(&text.len()) && whole.starts_with(text.trim_end());
    let held = now.fields().map(|field| field.value.to_lowercase()).find(|value| is_cut(value));
    let was_whole =
        history.since(change).iter().any(|it| it.activity.loaded && it.content().lower.contains(&whole));
    // A list may show the beginning of a text, if it offers a way to the rest.
    let content = now.content();
    let ends = content.showing(tag).filter(|text| text.control.is_none() || text.text.len() < NAME_LENGTH);
    let listed = ends.filter(|text| text.row.is_none_or(|row| content.rows[row].controls.is_empty()));
    let shown =
        listed.map(|text| text.lower.clone()).find(|text| is_cut(text) && !was_whole && typed == entry.text);
    let shown = held.or(shown.filter(|_| !now.fields().any(|field| field.value.to_lowercase() == whole)))?;
    // The app may have said so, or the field may have taken no more.
    let made = &history.moments[change.at];
    let was_typed =
        history.moments[change.at - 1].field_with(tag).is_some_and(|it| it.value.len() > shown.len());
    let was_told = made
        .new_messages(&history.moments[change.at - 1])
        .any(|it| regex!("(?i)truncat|shorten|too long").is_match(it));
    (was_typed && !was_told).then(|| Mismatch {
        message: format!("the value of {} comes back cut short", quote(&entry.field.name)),
        expected: format!(
            "The app keeps all {} characters of {}, or says that they are too many.",
            entry.text.chars().count(),
            quote(&entry.field.name)
        ),
        actual: format!("It accepted them without a word, and kept the first {}.", shown.len()),
        assertion: Assertion::Shows { text: typed.to_owned(), record: None },
    })
}

/// Where the present page shows the record of `change`: the field of `entry` in its form, and its row or its page.
/// Nothing, if a later change may have given that field another value.
fn views(history: &History, change: &Change, entry: &Entry) -> (Option<String>, Option<String>) {
    let (now, content) = (history.now(), history.now().content());
    let is_latest = history
        .entries_of(&change.tags)
        .iter()
        .any(|(made, known)| made.at == change.at && known.field.id == entry.field.id);
    let anchor = change.tags.iter().find_map(|tag| now.field_with(tag)).filter(|_| is_latest);
    let held = anchor.and_then(|anchor| entry.field_beside(anchor, now)).map(|field| field.value.clone());
    let is_alone = || {
        tags_in(&content.lower).all(|tag| change.tags.contains(&tag))
            && change.tags.iter().any(|tag| content.showing(tag).any(|it| it.row.is_none()))
    };
    let row = content.row_with(&change.tags).map(|row| content.rows[row].text.clone());
    let text = if is_alone() && content.main_list().is_none_or(|list| content.list(list).count() < 8) {
        Some(now.page.text.clone())
    } else {
        row
    };
    (held, text.filter(|_| is_latest))
}

fn moved(history: &History, change: &Change, entry: &Entry, day: Quantity) -> Option<Mismatch> {
    let (now, (held, text)) = (history.now(), views(history, change, entry));
    let (shown, is_field) = [(held, true), (text, false)].into_iter().find_map(|(text, is_field)| {
        let text = text.filter(|text| !entry.is_in(text, now))?;
        let near = [-1.0, 1.0]
            .into_iter()
            .find_map(|days| find_day(&text, Quantity { value: day.value + days, ..day }, now));
        Some((near?.to_owned(), is_field))
    })?;
    Some(mismatch(
        entry,
        "moved by a day",
        &entry.text,
        &shown,
        assertion_for(change, entry, &shown, is_field),
    ))
}

fn altered(history: &History, change: &Change, entry: &Entry, amount: f64) -> Option<Mismatch> {
    let (now, (held, text)) = (history.now(), views(history, change, entry));
    let (shown, is_field) = [(held, true), (text, false)].into_iter().find_map(|(text, is_field)| {
        let text = text.filter(|text| !entry.is_in(text, now))?;
        let (bytes, _) = now.notation.find(&text).find(|(bytes, other)| {
            // To show fewer decimals is formatting, but not in the field that would save them again.
            let has_cents = is_field || regex!(r"[.,]\d\d\D*$").is_match(&text[bytes.clone()]);
            let is_scaled = [100.0, 0.01].iter().any(|scale| (other.value - amount * scale).abs() < 0.006);
            let is_in_cents = regex!(r"(?i)cent|pence|%|rate").is_match(&entry.field.name);
            other.is_number()
                && has_cents
                && ((other.value - amount).abs() < 1.0 || (is_scaled && !is_in_cents))
        })?;
        Some((text[bytes].to_owned(), is_field))
    })?;
    let was_told =
        history.moments[change.at].new_messages(&history.moments[change.at - 1]).any(words::reports_trouble);
    (!was_told).then(|| {
        mismatch(
            entry,
            "as another amount",
            &entry.text,
            &shown,
            assertion_for(change, entry, &shown, is_field),
        )
    })
}

fn assertion_for(change: &Change, entry: &Entry, wrong: &str, is_field: bool) -> Assertion {
    match is_field {
        true => Assertion::Holds { field: entry.field.name.clone(), value: entry.text.clone() },
        false => Assertion::Lacks { text: wrong.to_owned(), record: change.tags.first().cloned() },
    }
}

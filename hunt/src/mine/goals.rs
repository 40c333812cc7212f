//! Puts goals into words, from the app's own labels. A goal is a template, as the steps are.

use domgym_env::template::literal;
use domgym_env::text::words as words_of;
use domgym_env::{Change, NodeKind};
use itertools::Itertools;
use regex::regex;

use super::forms::{Field, Form, Input};
use super::nouns::{self, is_general, object_of};
use super::place::{Place, RECORD, variable};
use super::records::{is_quotable, singular};
use super::task::Kind;
use crate::experiments::words;

/// The wordings of filling in `chosen` fields of `form`, the plainest first. `row` is where they are stored.
pub fn of_form(form: &Form, chosen: &[usize], kind: Kind, row: Option<&Change>) -> Vec<String> {
    let table = row.map(|row| row.table.as_str());
    let (place, fields) = (&*form.place, chosen.iter().map(|index| &form.fields[*index]).collect_vec());
    let is_comment = fields.iter().all(|it| regex!(r"(?i)\b(comment|reply)\b").is_match(&it.label));
    let is_part = !form.is_new() && (is_comment || !form.is_blank());
    let (noun, own) = (
        nouns::of_new(form, table).filter(|_| !is_part),
        nouns::of_record(place, table.filter(|_| kind != Kind::Create)),
    );
    let titled =
        row.filter(|_| kind == Kind::Setting || (is_comment && is_part)).and_then(|row| titled(place, row));
    let (subject, own) = match (subject(place, own.as_deref()), titled) {
        (None, Some((noun, name))) => (Some(format!("the {noun} {}", quoted(name))), Some(noun)),
        (subject, _) => (subject, own),
    };
    let own_words = [noun.as_deref(), own.as_deref()];
    let labels = fields.iter().map(|field| field.label.as_str());
    let button = Some(form.button_name())
        .filter(|name| !is_general(name, own_words.into_iter().flatten().chain(labels)));
    let using = button
        .filter(|name| is_quotable(name))
        .map(|name| format!(", using {}", quoted(name)))
        .unwrap_or_default();
    let (goal, needs_area) = match (kind, &subject, &fields[..]) {
        (Kind::Create, ..) => {
            let thing = match (&noun, &fields[..]) {
                (Some(noun), [only]) if words_of(&only.label).contains(noun) => {
                    format!("the {noun} \"{}\"", only.value())
                }
                (None, [only]) if object_of(&only.label).is_some() => {
                    format!("the {} \"{}\"", object_of(&only.label).unwrap_or_default(), only.value())
                }
                _ => {
                    let noun = noun.as_deref().unwrap_or("entry");
                    let article = if regex!("^([aeio]|u[^sn])").is_match(noun) { "an" } else { "a" };
                    format!("{article} {noun} with {}", listed(fields.iter().map(|field| detail(field))))
                }
            };
            match &subject {
                Some(subject) => (format!("add {thing} to {subject}"), own.is_none()),
                None => (format!("create {thing}"), noun.is_none()),
            }
        }
        (_, Some(subject), [only]) if only.is_text() || matches!(only.input, Input::Option(_)) => {
            (format!("set {} of {subject} to \"{}\"", the(&only.label), only.value()), own.is_none())
        }
        (_, Some(subject), _) => {
            (format!("for {subject}, {}", listed(fields.iter().map(|it| order(it)))), own.is_none())
        }
        (_, None, _) => (listed(fields.iter().map(|field| order(field))), true),
    };
    wordings(place, &format!("{goal}{using}."), needs_area)
}

/// The wordings of what the last steps to `place` do to its record. `None` if no label tells what that is.
pub fn of_action(place: &Place, tick: Option<bool>, table: Option<&str>) -> Option<(Kind, Vec<String>)> {
    let noun = nouns::of_record(place, table);
    let (subject, (record, _)) = (subject(place, noun.as_deref())?, place.record.as_ref()?);
    let labels = place
        .last_labels()
        .iter()
        .map(|label| label.replace(&record.name, "").replace("''", "").trim().to_owned())
        .collect_vec();

    // What opening an editor leaves behind is a draft.
    if tick.is_none() && labels.last().is_some_and(|label| words::edits(label)) {
        return None;
    }
    let is_plain = |label: &&String| is_general(label, noun.as_deref());
    let deleting = labels.iter().filter(|label| words::deletes(label)).collect_vec();
    let named = deleting.first().copied().or(labels.iter().rfind(|label| !is_plain(label)));
    let (kind, goal) = match (tick, named.filter(|label| is_quotable(label))) {
        (None, _) if !deleting.is_empty() && deleting.iter().all(is_plain) => {
            (Kind::Delete, format!("delete {subject}."))
        }
        (None, Some(label)) if words::edits(label) => return None,
        (None, Some(label)) => (Kind::Edit, format!("apply {} to {subject}.", quoted(label))),
        (None, None) => return None,
        (Some(is_on), label) => {
            let label = label.map(|label| format!("{} for ", quoted(label))).unwrap_or_default();
            (Kind::Edit, format!("{} {label}{subject}.", if is_on { "tick" } else { "untick" }))
        }
    };
    Some((kind, wordings(place, &goal, noun.is_none())))
}

/// The wordings of a goal about a list, in which `{}` stands for what the list has.
pub fn of_list(place: &Place, noun: Option<&String>, goal: &str) -> Vec<String> {
    let mut list = nouns::of_list(place, noun).map_or("list".into(), |noun| format!("{noun} list"));
    list.extend(place.record.iter().map(|(record, _)| format!(" of {}", quoted(&record.name))));
    wordings(place, &goal.replacen("{}", &list, 1), true)
}

pub fn of_question(place: &Place, noun: Option<&String>, column: &str) -> Vec<String> {
    let noun = nouns::of_list(place, noun);
    let asked = match name(column) {
        name if name.starts_with('"') || singular(&name) != name || noun.as_ref() == Some(&name) => {
            format!("what is in the column {} for", quoted(column))
        }
        name => format!("what is the {name} of"),
    };
    let noun = noun.map(|noun| format!("the {noun} ")).unwrap_or_default();
    let outer = place.record.as_ref().map(|(it, _)| format!(" in {}", quoted(&it.name))).unwrap_or_default();
    wordings(place, &format!("{asked} {noun}\"{}\"{outer}?", variable(RECORD)), true)
}

pub fn quoted(text: &str) -> String {
    format!("\"{}\"", literal(text))
}

/// `goal` as it is unless it `needs_area`, and then after the names of more and more of the pages on its way.
fn wordings(place: &Place, goal: &str, needs_area: bool) -> Vec<String> {
    let own = place.record.as_ref().map_or(place.labels.len(), |(_, step)| *step);
    let is_area = |label: &&String| {
        is_quotable(label)
            && label.contains(char::is_alphabetic)
            && !words::opens_form(label)
            && !is_general(label, None)
    };
    let mut areas = place.labels[..own]
        .iter()
        .filter(|it| is_area(it) || regex!("(?i)^settings$").is_match(it))
        .unique()
        .map(|it| quoted(it))
        .collect_vec();
    // Such a link says nothing about where it leads, but the page's heading may.
    let is_vague = place
        .labels
        .last()
        .is_some_and(|label| regex!(r"(?i)^(manage|view|show|more|list)$").is_match(label));
    if (areas.is_empty() || is_vague) && place.record.is_none() && place.shortcut.is_some() {
        let headings = place.page.content.iter().filter(|node| node.kind == NodeKind::Heading);
        areas.extend(
            headings
                .map(|node| node.text.as_str())
                .chain(regex!(" [-–—|·] ").split(&place.page.title))
                .find(|it| is_quotable(it))
                .map(quoted),
        );
    }
    let sentence = |count: usize| match &areas[areas.len() - count..] {
        [] => goal.chars().take(1).flat_map(char::to_uppercase).chain(goal.chars().skip(1)).collect(),
        areas => format!("In {}, {goal}", areas.join(" > ")),
    };
    (usize::from(needs_area).min(areas.len())..=areas.len().min(2)).map(sentence).collect()
}

/// Such as `the ticket "${record}"`.
fn subject(place: &Place, noun: Option<&str>) -> Option<String> {
    place.record.as_ref()?;
    let noun = noun.map(|noun| format!("the {noun} ")).unwrap_or_default();
    let outer = place.outer.as_ref().map(|outer| format!(" in {}", quoted(outer))).unwrap_or_default();
    Some(format!("{noun}\"{}\"{outer}", variable(RECORD)))
}

/// The noun and the name of `row`, if the page is headed by that name. No list has led to such a record.
fn titled<'a>(place: &Place, row: &'a Change) -> Option<(String, &'a str)> {
    let headings = place.page.content.iter().filter(|node| node.kind == NodeKind::Heading).take(2);
    let titles =
        headings.map(|node| node.text.as_str()).chain(regex!(" [-–—|·] ").split(&place.page.title).take(1));
    let titles = titles.map(|title| format!(" {title} ")).collect_vec();
    let is_name = |(column, text): &(&String, &String)| {
        regex!(r"(?i)(name|title|subject|summary)$").is_match(column)
            && is_quotable(text)
            && titles.iter().any(|title| title.contains(&format!(" {text} ")))
    };
    let (_, name) = row.before.as_ref().or(row.after.as_ref())?.iter().find(is_name)?;
    Some((nouns::of_table(place, &row.table)?, name))
}

/// A label within a sentence: in lower case if it is a plain noun, and else in quotes.
fn name(label: &str) -> String {
    let is_plain = regex!(r"^[A-Z]?[a-z]{2,}( [A-Z]?[a-z]+){0,2}$").is_match(label)
        && !regex!(r"(?i)\b(is|to|for|by|at|in|on|of|with|add|new|your|you|from|use|show|no)\b")
            .is_match(label);
    if is_plain { label.to_lowercase() } else { quoted(label) }
}

fn the(label: &str) -> String {
    let name = name(label);
    if name.starts_with('"') { name } else { format!("the {name}") }
}

/// Such as `priority "${priority}"`.
fn detail(field: &Field) -> String {
    match (&field.input, name(&field.label)) {
        (Input::Switch(is_on), _) => {
            format!("{} turned {}", quoted(&field.label), if *is_on { "on" } else { "off" })
        }
        (Input::Radio, _) => format!("{} chosen", quoted(&field.label)),
        (_, name) if name.starts_with('"') => format!("{name} set to \"{}\"", field.value()),
        (_, name) => format!("{name} \"{}\"", field.value()),
    }
}

/// Such as `set the priority to "${priority}"`.
fn order(field: &Field) -> String {
    match field.input {
        Input::Switch(is_on) => format!("turn {} {}", if is_on { "on" } else { "off" }, quoted(&field.label)),
        Input::Radio => format!("choose {}", quoted(&field.label)),
        _ => format!("set {} to \"{}\"", the(&field.label), field.value()),
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    match &items.collect_vec()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        only => only.concat(),
    }
}

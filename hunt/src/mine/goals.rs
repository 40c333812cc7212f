//! Puts goals into words, from the app's own labels. A goal is a template, as the steps are.

use domgym_env::NodeKind;
use domgym_env::template::literal;
use domgym_env::text::words as words_of;
use itertools::Itertools;
use regex::regex;

use super::forms::{Field, Form, Input};
use super::place::{Place, RECORD, variable};
use super::records::{is_quotable, singular};
use super::task::Kind;
use crate::experiments::words;

/// Words of a button that say nothing about what it acts on.
const GENERAL: &str = "a add all an and another apply are button change changes confirm create delete destroy done edit \
    entry erase form go i it item items m modify my new now ok okay post publish record remove save selected send set \
    settings submit sure the these this to trash update yes you";

/// The wordings of filling in `chosen` fields of `form`, the plainest first.
pub fn of_form(form: &Form, chosen: &[usize], kind: Kind) -> Vec<String> {
    let (place, fields) = (&*form.place, chosen.iter().map(|index| &form.fields[*index]).collect_vec());
    let (noun, subject) = (new_noun(form), subject(place));
    let own_words = [noun.as_deref(), place.record.as_ref().and_then(|(it, _)| it.noun.as_deref())];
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
                Some(subject) => (format!("add {thing} to {subject}"), !has_noun(place)),
                None => (format!("create {thing}"), noun.is_none()),
            }
        }
        (_, Some(subject), [only]) if only.is_text() || matches!(only.input, Input::Option(_)) => {
            (format!("set {} of {subject} to \"{}\"", the(&only.label), only.value()), !has_noun(place))
        }
        (_, Some(subject), _) => {
            (format!("for {subject}, {}", listed(fields.iter().map(|it| order(it)))), !has_noun(place))
        }
        (_, None, _) => (listed(fields.iter().map(|field| order(field))), true),
    };
    wordings(place, &format!("{goal}{using}."), needs_area)
}

/// The wordings of what the last steps to `place` do to its record. `None` if no label tells what that is.
pub fn of_action(place: &Place, tick: Option<bool>) -> Option<(Kind, Vec<String>)> {
    let (subject, (record, _)) = (subject(place)?, place.record.as_ref()?);
    let labels = place
        .last_labels()
        .iter()
        .map(|label| label.replace(&record.name, "").replace("''", "").trim().to_owned())
        .collect_vec();
    let noun = noun_of(place);
    let is_plain = |label: &&String| is_general(label, noun.as_deref());
    let deleting = labels.iter().filter(|label| words::deletes(label)).collect_vec();
    let named = deleting.first().copied().or(labels.iter().rfind(|label| !is_plain(label)));
    let (kind, goal) = match (tick, named.filter(|label| is_quotable(label))) {
        (None, _) if !deleting.is_empty() && deleting.iter().all(is_plain) => {
            (Kind::Delete, format!("delete {subject}."))
        }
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
pub fn of_list(place: &Place, noun: Option<&str>, goal: &str) -> Vec<String> {
    let mut list = noun.map_or("list".into(), |noun| format!("{noun} list"));
    list.extend(place.record.iter().map(|(record, _)| format!(" of {}", quoted(&record.name))));
    wordings(place, &goal.replacen("{}", &list, 1), true)
}

pub fn of_question(place: &Place, noun: Option<&str>, column: &str) -> Vec<String> {
    let noun = noun.map(|noun| format!("the {noun} ")).unwrap_or_default();
    let outer = place.record.as_ref().map(|(it, _)| format!(" in {}", quoted(&it.name))).unwrap_or_default();
    wordings(place, &format!("what is {} of {noun}\"{}\"{outer}?", the(column), variable(RECORD)), true)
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
    if areas.is_empty() && place.record.is_none() && !place.steps.is_empty() {
        let headings = place.page.content.iter().filter(|node| node.kind == NodeKind::Heading);
        areas.extend(
            headings
                .map(|node| &node.text)
                .chain([&place.page.title])
                .find(|it| is_quotable(it))
                .map(|it| quoted(it)),
        );
    }
    let sentence = |count: usize| match &areas[areas.len() - count..] {
        [] => goal.chars().take(1).flat_map(char::to_uppercase).chain(goal.chars().skip(1)).collect(),
        areas => format!("In {}, {goal}", areas.join(" > ")),
    };
    (usize::from(needs_area).min(areas.len())..=areas.len().min(2)).map(sentence).collect()
}

/// Such as `the ticket "${record}"`.
fn subject(place: &Place) -> Option<String> {
    place.record.as_ref()?;
    let noun = noun_of(place).map(|noun| format!("the {noun} ")).unwrap_or_default();
    let outer = place.outer.as_ref().map(|outer| format!(" in {}", quoted(outer))).unwrap_or_default();
    Some(format!("{noun}\"{}\"{outer}", variable(RECORD)))
}

fn has_noun(place: &Place) -> bool {
    noun_of(place).is_some()
}

/// What the place's record is: by the name of its list if that agrees with its address, or else by either.
fn noun_of(place: &Place) -> Option<String> {
    let (record, step) = place.record.as_ref()?;
    let list = place.labels[..*step].last().map(|label| label.to_lowercase());
    let list = list
        .filter(|it| regex!(r"^(\w+ )?[a-z]+s$").is_match(it) && !is_general(it, None))
        .map(|it| singular(&it));
    record.noun.clone().or(list)
}

/// What a form makes, as its button, the click before or its heading says.
fn new_noun(form: &Form) -> Option<String> {
    let makes = |label: &&str| regex!(r"(?i)\b(new|add|create|post|send)\b").is_match(label);
    let labels = form.place.last_labels().iter().rev().map(String::as_str);
    let headings =
        form.place.page.content.iter().filter(|it| it.kind == NodeKind::Heading).map(|it| it.text.as_str());
    let said = [form.button_name()].into_iter().chain(labels.clone().take(1)).chain(headings).filter(makes);
    let list = labels
        .take(2)
        .map(str::to_lowercase)
        .find(|it| regex!(r"^(\w+ )?[a-z]+s$").is_match(it) && !is_general(it, None));
    said.filter_map(object_of).next().or(list.map(|it| singular(&it)))
}

/// `child page` for `Add a child page`.
fn object_of(label: &str) -> Option<String> {
    let all = words_of(label);
    let own = all.iter().filter(|word| !is_general(word, None)).collect_vec();
    let is_phrase = all
        .iter()
        .any(|word| ["for", "in", "of", "and", "what", "here", "or", "as"].contains(&word.as_str()));
    let is_noun = (1..=2).contains(&own.len())
        && !is_phrase
        && own.iter().all(|it| it.chars().all(char::is_alphabetic));
    is_noun.then(|| own.iter().join(" "))
}

/// Whether `label` has only general words, and those of `known`.
fn is_general<'a>(label: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
    let known = known.into_iter().flat_map(words_of).map(|word| singular(&word)).collect_vec();
    words_of(label)
        .iter()
        .all(|word| GENERAL.split(' ').any(|it| it == word) || known.contains(&singular(word)))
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

//! What an app calls its records. Labels and addresses suggest a word, and the names of its tables bear it out.

use domgym_env::NodeKind;
use domgym_env::text::words as words_of;
use itertools::Itertools;
use regex::regex;

use super::forms::Form;
use super::place::{Place, names};
use super::records::singular;
use crate::experiments::words;

/// Words of a label that say nothing about what it acts on.
const GENERAL: &str = "a action actions add all an and another apply are button change changes confirm create delete \
    destroy done edit entry erase filter filters form go i it item items m manage menu modify more my new now ok okay options post \
    publish record remove row save selected send set settings show submit sure the these this to toggle trash update \
    view write yes you";

/// What the place's record is. `table` is that of the row which a task changes, if that is the record's own.
pub fn of_record(place: &Place, table: Option<&str>) -> Option<String> {
    let (record, step) = place.record.as_ref()?;
    let labels = place.last_labels().iter().filter(|it| !it.contains(&record.name));
    let said = labels
        .filter(|it| words::edits(it) || words::deletes(it))
        .filter_map(|it| object_of(it))
        .map(|it| singular(&it));
    let list = place.labels[..*step].last().and_then(|label| of_plural(label));
    let is_likely = |noun: &String| is_table(place, noun) || Some(noun) == list.as_ref();
    let suggested = said
        .filter(|it| is_likely(it) && table.is_none_or(|table| names(table, it)))
        .chain(record.noun.clone());
    suggested.into_iter().find(is_likely).or_else(|| of_table(place, table?)).or(list)
}

/// What a list has, given the word in its rows' addresses.
pub fn of_list(place: &Place, suggested: Option<&String>) -> Option<String> {
    let said = place.labels.last().and_then(|label| of_plural(label));
    let heading =
        place.page.content.iter().find(|it| it.kind == NodeKind::Heading).and_then(|it| of_plural(&it.text));
    said.iter().chain(&heading).chain(suggested).find(|noun| is_table(place, noun)).or(said.as_ref()).cloned()
}

/// What a form adds to `table`, as its button, the click before or its heading says.
pub fn of_new(form: &Form, table: Option<&str>) -> Option<String> {
    let makes = |label: &&str| regex!(r"(?i)\b(new|add|create|post|send|write)\b").is_match(label);
    let labels = form.place.last_labels().iter().rev().map(String::as_str).take(2);
    let headings =
        form.place.page.content.iter().filter(|it| it.kind == NodeKind::Heading).map(|it| it.text.as_str());
    let said = [form.button_name()].into_iter().chain(labels.clone()).chain(headings).filter(makes);
    said.filter_map(object_of)
        .map(|it| singular(&it))
        .next()
        .or_else(|| of_table(&form.place, table?))
        .or(labels.filter_map(of_plural).next())
}

/// `child page` for `Add a child page`.
pub fn object_of(label: &str) -> Option<String> {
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
pub fn is_general<'a>(label: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
    let known = known.into_iter().flat_map(words_of).map(|word| singular(&word)).collect_vec();
    words_of(label)
        .iter()
        .all(|word| GENERAL.split(' ').any(|it| it == word) || known.contains(&singular(word)))
}

fn of_plural(label: &str) -> Option<String> {
    let label = regex!("^(view|all|manage|my) ").replace(&label.to_lowercase(), "").into_owned();
    let is_plural = regex!(r"^(\w+ )?[a-z]+s$").is_match(&label)
        && !regex!("(settings|statistics|details|preferences)$").is_match(&label);
    Some(singular(&label)).filter(|noun| is_plural && *noun != label && !is_general(&label, None))
}

/// The last word of a table's name, if a user can see that word.
pub fn of_table(place: &Place, table: &str) -> Option<String> {
    let noun = singular(&words_of(table).pop()?);
    let mut seen =
        place.labels.iter().chain([&place.page.text, &place.page.url]).flat_map(|text| words_of(text));
    (!is_general(&noun, None) && seen.any(|word| singular(&word) == noun)).then_some(noun)
}

/// In an app without tables, any noun may be right.
fn is_table(place: &Place, noun: &str) -> bool {
    place.tables.iter().all(|table| table.ends_with('/'))
        || place.tables.iter().any(|table| names(table, noun))
}

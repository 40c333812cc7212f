//! A role that gets content which it may not see.
//!
//! Neither an address nor a status says that it did: an app may refuse with status 200, and a single-page app serves
//! its shell to anyone. So what the role got is compared with what the main user got.

use std::collections::BTreeSet;

use domgym_env::text::quote;
use domgym_env::{
    Assertion, Condition, Interaction, MASK, NodeKind, Repeated, Role, Secrets, Signal, SignalKind,
};
use itertools::Itertools;
use regex::regex;
use serde_json::Value;

use super::Mismatch;
use crate::experiments::content::Text;
use crate::experiments::history::History;
use crate::experiments::moment::Moment;
use crate::experiments::rights::{Rights, has_phrase};
use crate::experiments::words;

/// Less than this, such as `{"status": "ok"}`, is no content.
const FEWEST_CHARACTERS: usize = 12;
/// With fewer texts beside an empty list, JSON is that list and not a record.
const FEWEST_FIELDS: usize = 4;

pub fn check(history: &History) -> Vec<Signal> {
    let now = history.now();
    let Some(role) = &now.role else { return Vec::new() };
    let (found, read) = match (now.condition(), &now.activity.repeated) {
        (Some(Condition::RepeatedRead(address)), Some(answer)) => {
            (in_answer(history, role, address, answer), Some(address))
        }
        (_, Some(_)) => return Vec::new(),
        // A page and the request that fills it show one bug.
        _ => (on_page(history, role), now.activity.read_addresses.iter().find(|it| role.hides(it))),
    };
    let signal = |(expected, actual)| {
        let message = format!("{} gets what it may not see", role.name);
        let request =
            read.map(|it| format!("GET {}", domgym_env::local_part(it).split('?').next().unwrap_or(it)));
        let mismatch = Mismatch { message, expected, actual, assertion: Assertion::Replayed };
        mismatch.at(SignalKind::Access, request, &now.page.url, history)
    };
    Vec::from_iter(found.map(signal))
}

/// What was expected, and what happened.
fn on_page(history: &History, role: &Rights) -> Option<(String, String)> {
    let (now, name) = (history.now(), &role.name);
    if !now.is_sound() || now.page.is_login_page() {
        return None;
    }
    let texts = &now.content().texts;
    let refuses = texts.iter().any(|it| it.row.is_none() && it.control.is_none() && words::refuses(&it.text));
    let address = now.address();
    let same = same_content(history, role).filter(|(_, is_list)| *is_list || !refuses).map(|(sample, _)| {
        let actual = format!("It gets the same content as the main user, such as {}.", quote(&sample));
        (format!("The role {name} is refused {address}."), actual)
    });
    same.or_else(|| {
        let is_shown = |text: &&str| match refuses {
            true => texts.iter().any(|it| it.row.is_some() && has_phrase(&it.text, text)),
            false => has_phrase(&now.page.text, text) || now.fields().any(|it| has_phrase(&it.value, text)),
        };
        let text = role.texts().filter(is_shown).find(|text| !was_given(history, text, address))?;
        Some((
            format!("The role {name} is never shown {}.", quote(text)),
            format!("It is shown that on {address}."),
        ))
    })
}

/// A sample of the protected page's content if the role has most of it, and whether that is a list's.
fn same_content(history: &History, role: &Rights) -> Option<(String, bool)> {
    let now = history.now();
    let is_reference = |it: &Moment| it.role.is_none() && it.address() == now.address() && it.is_sound();
    let reference = history.moments.iter().rfind(|it| role.hides(now.address()) && is_reference(it))?;
    let open = open_texts(history, role);
    let is_data = |text: &&Text| {
        let is_command = |index: usize| {
            let control = &reference.page.controls[index];
            let acts = words::edits(&control.name) || words::deletes(&control.name);
            text.row.is_none() || control.role == Role::Button || acts
        };
        !text.is_passing
            && !text.control.is_some_and(is_command)
            && !text.cell.is_some_and(|cell| cell.is_header)
            && text.kind != NodeKind::Label
            && !words::is_about_time(&text.text)
            && !open.contains(text.lower.as_str())
    };
    let (listed, rest): (Vec<_>, Vec<_>) =
        reference.content().texts.iter().filter(is_data).partition(|text| text.row.is_some());
    let is_list = !listed.is_empty();
    let values = reference.fields().filter(|_| !is_list).map(|field| field.value.as_str());
    let data = if is_list { listed } else { rest }.into_iter().map(|text| text.text.as_str()).chain(values);
    let data = data.filter(|text| text.contains(char::is_alphanumeric)).unique().collect_vec();
    let has = |text: &str| {
        now.content().texts.iter().any(|it| it.text == text) || now.fields().any(|it| it.value == text)
    };
    // What a page says by itself stays when its data is refused.
    let was_refused = !is_list && now.page.failed_requests > reference.page.failed_requests;
    mostly(&data, has).filter(|_| data.len() > 1 && !was_refused).map(|sample| (sample, is_list))
}

fn in_answer(history: &History, role: &Rights, address: &str, answer: &Repeated) -> Option<(String, String)> {
    let is_success = |answer: &&Repeated| (200..300).contains(&answer.status);
    let (own, name) = (values_in(&Some(answer).filter(is_success)?.body), &role.name);
    let mut mains =
        history.moments.iter().filter(|it| it.role.is_none() && it.condition() == history.now().condition());
    let reference = mains.next_back().and_then(|it| it.activity.repeated.as_ref()).filter(is_success);
    let open = open_texts(history, role);
    let theirs = reference.filter(|_| role.hides(address)).map(|it| values_in(&it.body)).unwrap_or_default();
    let data = theirs.iter().map(String::as_str).filter(|it| !open.contains(it.to_lowercase().as_str()));
    let refuses = own.iter().any(|it| words::refuses(it) && !theirs.contains(it));
    let same = mostly(&data.collect_vec(), |value| own.iter().any(|it| it == value));
    let same = same.filter(|_| !refuses).map(|sample| {
        // A field such as `api_key` counts as content, but must not be quoted.
        let may_show = values_in(&Secrets::default().masked_document(&answer.body)).contains(&sample);
        let sample = if may_show { &*sample } else { MASK };
        let actual = format!("It gets the same answer as the main user, with {}.", quote(sample));
        (format!("The role {name} is refused a request for {address}."), actual)
    });
    same.or_else(|| {
        let text = own.iter().filter(|_| !refuses).find_map(|value| role.hidden_text(value));
        let text = text.filter(|text| !was_given(history, text, address))?;
        let actual = format!("It is in the answer when it requests {address}.");
        Some((format!("The role {name} is never sent {}.", quote(text)), actual))
    })
}

/// The first of the longer texts in `data` that the role `has`, if it has two thirds of them.
fn mostly(data: &[&str], has: impl Fn(&str) -> bool) -> Option<String> {
    let shared = data.iter().filter(|text| has(text)).collect_vec();
    let is_most = 3 * shared.len() >= 2 * data.len();
    let is_enough = shared.iter().map(|text| text.len()).sum::<usize>() >= FEWEST_CHARACTERS;
    let sample = shared.iter().find(|text| text.len() >= FEWEST_CHARACTERS).or(shared.first());
    sample.filter(|_| is_most && is_enough).map(|text| text.to_string())
}

/// In lower case: what the role sees where it may be, and the frame around the main user's other pages.
fn open_texts<'h>(history: &'h History, role: &Rights) -> BTreeSet<&'h str> {
    let mut open = BTreeSet::new();
    for moment in &history.moments {
        let reads = &moment.activity.read_addresses;
        let is_protected = role.hides(moment.address()) || reads.iter().any(|it| role.hides(it));
        // A repeated request leaves the page as it is.
        if !is_protected && (moment.condition().is_none() || moment.activity.loaded) {
            let is_open = |text: &&Text| text.row.is_none() || moment.role.as_ref() == Some(role);
            open.extend(moment.content().texts.iter().filter(is_open).map(|text| text.lower.as_str()));
        }
    }
    open
}

/// Whether the app may only be repeating `text`, as a search does.
fn was_given(history: &History, text: &str, address: &str) -> bool {
    let query = address.split_once('?').map_or("", |(_, query)| query);
    let types = |moment: &Moment| matches!(moment.interaction(), Some(Interaction::Type(_, value)) if has_phrase(&value.text, text));
    url::form_urlencoded::parse(query.as_bytes()).any(|(_, value)| has_phrase(&value, text))
        || history.moments.iter().any(|moment| moment.role.is_some() && types(moment))
}

/// The texts and numbers of JSON, or else the texts between tags, or the lines.
fn values_in(body: &str) -> Vec<String> {
    let mut values = Vec::new();
    match serde_json::from_str(body) {
        Ok(json) => add_values(&json, false, &mut values),
        Err(_) => {
            let markup = regex!(r"(?is)<script.*?</script>|<style.*?</style>|<head\b.*?</head>|<[^>]*>|\n");
            values.extend(markup.split(body).map(|text| (false, text.trim().to_owned())));
        }
    }
    // Beside a list of records stand its count, its order and the like, which an empty list has too.
    let is_list = values.iter().any(|(is_listed, _)| *is_listed);
    let worded = values.iter().filter(|(_, text)| text.contains(char::is_alphabetic)).count();
    if !is_list && worded < FEWEST_FIELDS && regex!(r":\s*\[\s*\]").is_match(body) {
        return Vec::new();
    }
    let kept = values.into_iter().filter(|(is_listed, text)| *is_listed == is_list && !text.is_empty());
    kept.map(|(_, text)| text).unique().collect()
}

fn add_values(json: &Value, is_listed: bool, values: &mut Vec<(bool, String)>) {
    match json {
        Value::Array(items) => {
            items.iter().for_each(|it| add_values(it, is_listed || it.is_object(), values))
        }
        Value::Object(fields) => fields.values().for_each(|it| add_values(it, is_listed, values)),
        Value::String(text) => values.push((is_listed, text.clone())),
        Value::Number(number) => values.push((is_listed, number.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

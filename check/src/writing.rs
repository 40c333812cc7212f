//! Writes the steps and texts of a scenario as a person would.

use domgym_env::locator::Locator;
use domgym_env::{Interaction, PageVerb};
use itertools::Itertools;

use crate::text::is_unruly;

pub fn step(interaction: &Interaction<Locator>) -> String {
    let argument = scalar(&interaction.argument().unwrap_or_default());
    match interaction {
        Interaction::Type(field, _) => format!("type: {{into: {}, text: {argument}}}", locator(field)),
        Interaction::Select(list, _) => format!("select: {{from: {}, option: {argument}}}", locator(list)),
        Interaction::Keys(Some(control), _) => {
            format!("press: {{key: {argument}, in: {}}}", locator(control))
        }
        Interaction::Keys(None, _) => format!("press: {argument}"),
        Interaction::Open(_) => format!("open: {argument}"),
        Interaction::On(control, verb) => format!("{}: {}", verb.name(), locator(control)),
        Interaction::Page(verb @ (PageVerb::Back | PageVerb::Reload)) => format!("go: {}", verb.name()),
        other => unreachable!("no step can {other}"),
    }
}

fn locator(Locator { name, near, role, nth, .. }: &Locator) -> String {
    let keys = [
        ("name", name.as_deref().map(scalar)),
        ("role", role.map(|role| role.name().to_owned())),
        ("near", near.as_deref().map(scalar)),
        ("nth", nth.map(|nth| nth.to_string())),
    ];
    match keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect_vec().as_slice() {
        [("name", name)] => name.clone(),
        keys => format!("{{{}}}", keys.iter().map(|(key, value)| format!("{key}: {value}")).join(", ")),
    }
}

/// `text` in YAML, with quotes unless it reads the same without them, also inside braces.
pub fn scalar(text: &str) -> String {
    let is_keyword = ["null", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_plain = text.starts_with(|c: char| c.is_alphabetic() || c == '/')
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && text.chars().all(|c| c.is_alphanumeric() || " _-./@():".contains(c));
    if is_plain && !is_keyword {
        return text.to_owned();
    }
    let escape = |c: char| match is_unruly(c) || c == '\u{feff}' {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.to_string(),
    };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}

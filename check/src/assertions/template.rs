//! Fills values into text with `${name}` in it. A value stays text wherever it goes.

use std::convert::Infallible;

use domgym_env::template::{self, Part, Syntax};
use domgym_env::text::printable;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Variables;
use crate::yaml::suggestion;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// What the text is, and so how a value in it is escaped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escape {
    Plain,
    /// A value that is the address's base or host stays as it is.
    Address,
    /// An address if it has `://`, and else a file's path.
    AddressOrPath,
    Pattern,
    Selector,
}

impl Variables {
    pub fn fill(&self, text: &str, escape: Escape) -> Result<String, String> {
        let is_path = !text.contains("://") || text.starts_with("sqlite") || text.starts_with("file:");
        let is_address = escape == Escape::Address || (escape == Escape::AddressOrPath && !is_path);
        let (parts, mut filled) = (template::parts(text, Syntax::Scenario), String::new());
        for (at, part) in parts.iter().enumerate() {
            let (value, is_name) = match part {
                Part::Text(text) => (*text, false),
                Part::Name(name) => (self.one(name)?.text.as_str(), true),
            };
            let is_user =
                parts[at..].iter().any(|part| matches!(part, Part::Text(text) if text.contains('@')));
            let is_base = at == 0 || (filled.ends_with("://") && !is_user);
            match escape {
                _ if !is_name => filled += value,
                _ if is_address && !is_base => filled.extend(utf8_percent_encode(value, RESERVED)),
                Escape::Plain | Escape::Address | Escape::AddressOrPath => filled += value,
                Escape::Pattern => filled += &regex::escape(value),
                Escape::Selector => filled.extend(value.chars().map(|c| format!("\\{:06x}", u32::from(c)))),
            }
        }
        Ok(filled)
    }
}

/// The names that `text` uses.
pub fn placeholders<T: AsRef<str> + ?Sized>(text: &T) -> impl Iterator<Item = &str> {
    template::names(text.as_ref(), Syntax::Scenario)
}

/// `text` with `stand_in` for each value, so that the rest can be parsed before the values are known.
pub fn with_stand_in(text: &str, stand_in: &str) -> String {
    let Ok(filled) = template::fill(text, Syntax::Scenario, |_| Ok::<_, Infallible>(stand_in.to_owned()));
    filled
}

/// The value of an environment variable. The error suggests one of the `known` names.
pub fn environment_value<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Result<String, String> {
    template::environment_variable(name).ok_or_else(|| {
        let (advice, name) = (suggestion(name, known), printable(name));
        format!("`{name}` has no value there: it is no variable, column or earlier capture, nor set in the environment{advice}")
    })
}

/// A setting with the environment variables in it filled in.
pub fn from_environment(text: &str) -> Result<String, String> {
    let mut variables = Variables::default();
    for name in placeholders(text) {
        variables.set_text(name, environment_value(name, [].into_iter())?);
    }
    variables.fill(text, Escape::AddressOrPath)
}

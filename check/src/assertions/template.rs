//! Text with `${name}` in it. A value that is put in stays text wherever it goes.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::Deserialize;

use super::{Datum, Fact, Facts};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\$\{|\$\{\s*([^{}]*?)\s*\}").expect("a fixed pattern"));
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// `$${` stands for a plain `${`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

/// What the text is a part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escape {
    Plain,
    /// A value that is the address's base or host stays as it is.
    Address,
    /// An address if it has `://`, and else a file's path.
    Place,
    Pattern,
    Selector,
}

impl Template {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// One that stands for exactly `text`.
    pub fn literal(text: &str) -> Self {
        Self(text.replace("${", "$${"))
    }

    /// As [`literal`](Self::literal), but the placeholders of `names` stay placeholders.
    pub fn literal_but(text: &str, names: &[&str]) -> Self {
        let kept =
            |text: String, name: &&str| text.replace(&format!("$${{{name}}}"), &format!("${{{name}}}"));
        Self(names.iter().fold(Self::literal(text).0, kept))
    }

    /// As [`fill`](Self::fill), but the placeholders of `names` stay as they are.
    pub fn fill_but(&self, facts: &Facts, names: &[&str]) -> Result<String, String> {
        let mut facts = facts.clone();
        names.iter().for_each(|name| facts.set(name, Fact::given(Datum::text(format!("${{{name}}}")))));
        self.fill(&facts, Escape::Plain)
    }

    pub fn source(&self) -> &str {
        &self.0
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        PLACEHOLDER.captures_iter(&self.0).filter_map(|found| Some(found.get(1)?.as_str()))
    }

    pub fn fill(&self, facts: &Facts, escape: Escape) -> Result<String, String> {
        self.fill_with(escape, |name| facts.one(name).map(|datum| datum.text.as_str()))
    }

    /// With a stand-in for each value, to check the rest.
    pub fn sample(&self) -> String {
        self.fill_with(Escape::Plain, |_| Ok("x")).unwrap_or_default()
    }

    /// With `*` for each value.
    pub fn widened(&self) -> String {
        self.fill_with(Escape::Plain, |_| Ok("*")).unwrap_or_default()
    }

    fn fill_with<'a>(
        &self,
        escape: Escape,
        value: impl Fn(&str) -> Result<&'a str, String>,
    ) -> Result<String, String> {
        let is_address = escape == Escape::Address
            || (escape == Escape::Place
                && self.0.contains("://")
                && !self.0.starts_with("sqlite")
                && !self.0.starts_with("file:"));
        let (mut filled, mut copied) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(&self.0) {
            let whole = found.get_match();
            filled += &self.0[copied..whole.start()];
            copied = whole.end();
            let Some(name) = found.get(1) else {
                filled += "${";
                continue;
            };
            let value = value(name.as_str())?;
            let is_base = whole.start() == 0 || (filled.ends_with("://") && !self.0[copied..].contains('@'));
            match escape {
                _ if is_address && !is_base => filled.extend(utf8_percent_encode(value, RESERVED)),
                Escape::Plain | Escape::Address | Escape::Place => filled += value,
                Escape::Pattern => filled += &regex::escape(value),
                Escape::Selector => filled.extend(value.chars().map(|c| format!("\\{:06x}", u32::from(c)))),
            }
        }
        Ok(filled + &self.0[copied..])
    }
}

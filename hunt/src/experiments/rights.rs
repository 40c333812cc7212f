//! What a role is denied, and where a step touches that.

use domgym_env::network::RequestPattern;
use domgym_env::text::plain_word;
use domgym_env::{Config, Protected, UserRole};
use itertools::Itertools;

/// A role without its login.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rights {
    pub name: String,
    pub may_not_see: Vec<Protected>,
    pub may_not_change: Vec<RequestPattern>,
}

impl Rights {
    pub fn of(name: &str, role: &UserRole) -> Self {
        let UserRole { may_not_see, may_not_change, .. } = role.clone();
        Self { name: name.to_owned(), may_not_see, may_not_change }
    }

    pub fn all(config: &Config) -> Vec<Self> {
        config.roles.iter().map(|(name, role)| Self::of(name, role)).collect()
    }

    pub fn hides(&self, address: &str) -> bool {
        self.may_not_see.iter().any(|entry| covers(entry, address))
    }

    /// The first of its texts that is in `text`.
    pub fn hidden_text(&self, text: &str) -> Option<&str> {
        self.texts().find(|hidden| has_phrase(text, hidden))
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.may_not_see.iter().filter_map(|entry| match entry {
            Protected::Text(text) => Some(text.as_str()),
            Protected::Address(_) => None,
        })
    }

    /// `write` is a method and an address.
    pub fn forbids(&self, write: &str) -> bool {
        self.may_not_change.iter().any(|pattern| is_write_of(pattern, write))
    }
}

/// Whether `entry` is a pattern for `address`, or for the route in its fragment.
pub fn covers(entry: &Protected, address: &str) -> bool {
    let Protected::Address(pattern) = entry else { return false };
    let route = address.split_once('#').map(|(_, route)| route.trim_start_matches('!'));
    pattern.matches("GET", address)
        || route.is_some_and(|it| it.starts_with('/') && pattern.matches("GET", it))
}

pub fn is_write_of(pattern: &RequestPattern, write: &str) -> bool {
    write.split_once(' ').is_some_and(|(method, address)| pattern.matches(method, address))
}

/// Whatever the case and the white space, and not as part of a longer word.
pub fn has_phrase(text: &str, phrase: &str) -> bool {
    let [text, phrase] = [text, phrase].map(|it| plain_word(it).split_whitespace().join(" "));
    // Scripts that have no case may have no spaces between their words either.
    let is_word = |c: char| c.is_ascii_digit() || c.is_lowercase();
    text.match_indices(&phrase).any(|(at, _)| {
        !(text[..at].ends_with(is_word) && phrase.starts_with(is_word)
            || text[at + phrase.len()..].starts_with(is_word) && phrase.ends_with(is_word))
    })
}

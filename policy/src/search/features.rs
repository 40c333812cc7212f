//! What a learning search knows of an action besides the observation: its words, and how often a run has met them.

use domgym_env::text::{fold_variable_parts, words};
use domgym_env::{Action, View, address_shape, local_part};
use serde::{Deserialize, Serialize};

use super::hash::key;

/// Hashes of what an action says. Zeros pad them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Words {
    /// The verb with the role.
    pub verb: u32,
    /// The same at its place in the tree. For a link, the search's own `place` is where it leads.
    pub position: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: [u32; 3],
    #[serde(default, skip_serializing_if = "is_default")]
    pub address: [u32; 3],
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_query: bool,
}

impl Words {
    pub fn of(view: &View, action: Action) -> Self {
        let (verb, control) = match action {
            Action::Page(verb) => (verb.name(), None),
            Action::Slot(_, verb) => (verb.name(), view.control_of(action)),
        };
        let verb = key(10, &[verb, control.map_or("", |control| control.role.name())]);
        let Some(control) = control else { return Self { verb, position: verb, ..Self::default() } };
        let page = |address: &str| address.trim_end_matches('#').to_owned();
        let address = control.href.as_deref().filter(|href| page(href) != page(&view.page.url));
        Self {
            verb,
            position: key(verb, &[&control.path]),
            name: hashes(words(&fold_variable_parts(&control.name)).into_iter()),
            address: address.map(address_words).unwrap_or_default(),
            has_query: address.is_some_and(|address| address.contains('?')),
        }
    }
}

/// The last words of `url`, which say the most about it.
pub(super) fn address_words(url: &str) -> [u32; 3] {
    hashes(words(&address_shape(local_part(url))).into_iter().rev())
}

/// How many of `edges` the `count` has reached.
pub(super) fn bin(count: u32, edges: &[u32]) -> u8 {
    edges.iter().filter(|edge| count >= **edge).count() as u8
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn hashes(words: impl Iterator<Item = String>) -> [u32; 3] {
    let mut words = words.filter(|word| word.len() > 2 && word.chars().all(char::is_alphabetic));
    [(); 3].map(|()| words.next().map_or(0, |word| key(11, &[&word])))
}

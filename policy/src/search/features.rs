//! What a learning search knows of an action besides the observation: its words, and how often a run has met them.

use std::collections::BTreeMap;

use domgym_env::text::{fold_variable_parts, words};
use domgym_env::{Action, View, address_shape, local_part};
use serde::{Deserialize, Serialize};

use super::keys::key;

/// The names of the [`Counts`], as a model's file has them. docs/reference/onnx.md gives their bins.
pub const COUNT_NAMES: [&str; 9] = [
    "level",
    "place",
    "place_in_vain",
    "position_in_vain",
    "name",
    "address",
    "query",
    "same_link_name",
    "subject",
];
/// No count has more.
pub const BINS: usize = 5;

/// The bin of each of [`COUNT_NAMES`].
pub type Counts = [u8; COUNT_NAMES.len()];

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

/// What a model adds to an action's logit for each bin of each count.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CountWeights([[f32; BINS]; COUNT_NAMES.len()]);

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

impl CountWeights {
    /// From a JSON object with a list of numbers for any of [`COUNT_NAMES`].
    pub fn parse(text: &str) -> Result<Self, String> {
        let named: BTreeMap<String, [f32; BINS]> = serde_json::from_str(text).map_err(|it| it.to_string())?;
        let mut all = Self::default();
        for (name, weights) in named {
            let index = COUNT_NAMES.iter().position(|known| *known == name);
            all.0[index.ok_or_else(|| format!("no count is called {name:?}"))?] = weights;
        }
        Ok(all)
    }

    pub fn sum(&self, counts: Counts) -> f32 {
        self.0.iter().zip(counts).map(|(weights, bin)| weights[usize::from(bin)]).sum()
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

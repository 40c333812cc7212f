//! Which columns an observation has, and which verbs its actions have.
//!
//! A [`Layout`] is a list of names, read from `env/layouts`. The functions of this module describe layout 1,
//! which [`Config::default`](crate::Config::default) selects.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;
use ndarray::{Array1, Array2};
use serde::{Deserialize, Deserializer};

use crate::action::{Action, PageVerb, Verb};

/// The layout of an environment whose settings name none.
pub const VERSION: u32 = 1;
/// The rows of the history layer.
pub const HISTORY_ROWS: usize = 8;

static LAYOUTS: LazyLock<[Layout; 2]> = LazyLock::new(|| {
    [include_str!("../layouts/1.yaml"), include_str!("../layouts/2.yaml")]
        .map(|text| serde_norway::from_str(text).expect("a built-in layout is valid"))
});

/// For each layout, the [`Layout::groups`].
static GROUPS: LazyLock<Vec<BTreeMap<String, [Vec<usize>; 3]>>> = LazyLock::new(|| {
    let all: BTreeMap<String, BTreeMap<String, String>> =
        serde_norway::from_str(include_str!("../layouts/groups.yaml")).expect("the groups are valid");
    let indices = |columns: &Vec<String>, listed: Option<&String>| {
        let starts = listed.iter().flat_map(|text| text.split_whitespace()).flat_map(expand).collect_vec();
        columns
            .iter()
            .positions(|name| starts.iter().any(|start| format!("{name}.").starts_with(&format!("{start}."))))
            .collect()
    };
    let of_layout = |layout: &Layout| {
        let layers = [("elements", &layout.elements), ("page", &layout.page), ("history", &layout.history)];
        all.iter()
            .map(|(name, group)| {
                (name.clone(), layers.map(|(key, columns)| indices(columns, group.get(key))))
            })
            .collect()
    };
    LAYOUTS.iter().map(of_layout).collect()
});

/// The columns of the three layers, and the verbs in the order of the action space. A model is tied to one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Layout {
    /// Its number, which settings and models name.
    pub version: u32,
    /// Whether pages are read with their [content](crate::Page::content).
    pub content: bool,
    /// The page-wide actions, with which the action space starts.
    pub page_verbs: Vec<PageVerb>,
    /// The actions of each slot, which follow slot by slot.
    pub verbs: Vec<Verb>,
    /// The columns of the element layer. The first, `present`, is 1 in each used slot.
    #[serde(deserialize_with = "names")]
    pub elements: Vec<String>,
    /// The columns of the page layer.
    #[serde(deserialize_with = "names")]
    pub page: Vec<String>,
    /// The columns of the history layer.
    #[serde(deserialize_with = "names")]
    pub history: Vec<String>,
}

impl Layout {
    /// Every layout, oldest first.
    pub fn all() -> &'static [Self] {
        &*LAYOUTS
    }

    /// The layout with this number.
    pub fn get(version: u32) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.version == version)
    }

    /// Layout 1.
    pub fn first() -> &'static Self {
        &LAYOUTS[0]
    }

    /// The layout that the commands use unless told otherwise.
    pub fn latest() -> &'static Self {
        &LAYOUTS[LAYOUTS.len() - 1]
    }

    /// The size of the action space with this many slots.
    pub fn action_count(&self, slots: usize) -> usize {
        self.page_verbs.len() + slots * self.verbs.len()
    }

    /// The action with this index.
    pub fn action(&self, index: usize) -> Action {
        match index.checked_sub(self.page_verbs.len()) {
            None => Action::Page(self.page_verbs[index]),
            Some(rest) => Action::Slot(rest / self.verbs.len(), self.verbs[rest % self.verbs.len()]),
        }
    }

    /// The index of `action` in the action space and the mask, if the layout has its verb.
    pub fn index(&self, action: Action) -> Option<usize> {
        match action {
            Action::Page(verb) => self.page_verbs.iter().position(|own| *own == verb),
            Action::Slot(slot, verb) => {
                Some(self.action_count(slot) + self.verbs.iter().position(|own| *own == verb)?)
            }
        }
    }

    /// The groups that [`Config::without`](crate::Config::without) can name, each with its columns in the three layers.
    pub fn groups(&self) -> &'static BTreeMap<String, [Vec<usize>; 3]> {
        &GROUPS[self.version as usize - 1]
    }

    /// Sets the columns of `groups` to 0.
    pub fn blank(
        &self,
        groups: &[String],
        elements: &mut Array2<f32>,
        page: &mut Array1<f32>,
        history: &mut Array2<f32>,
    ) {
        for [of_elements, of_page, of_history] in groups.iter().filter_map(|name| self.groups().get(name)) {
            of_elements.iter().for_each(|column| elements.column_mut(*column).fill(0.0));
            of_page.iter().for_each(|column| page[*column] = 0.0);
            of_history.iter().for_each(|column| history.column_mut(*column).fill(0.0));
        }
    }

    pub(crate) fn verb_names(&self) -> impl Iterator<Item = &'static str> {
        self.verbs.iter().map(|verb| verb.name()).chain(self.page_verbs.iter().map(|verb| verb.name()))
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Layout({})", self.version)
    }
}

/// The numbering of layout 1. For any other, ask the [`Layout`].
impl Action {
    /// The size of the action space with this many slots.
    pub fn count(slots: usize) -> usize {
        Layout::first().action_count(slots)
    }

    /// The action with this index.
    pub fn from_index(index: usize) -> Self {
        Layout::first().action(index)
    }

    /// Its index in the action space and the mask: past the end of any, if layout 1 lacks its verb.
    pub fn index(self) -> usize {
        Layout::first().index(self).unwrap_or(usize::MAX)
    }
}

/// The names of the element layer's columns.
pub fn element_columns() -> Vec<String> {
    Layout::first().elements.clone()
}

/// The names of the page layer's columns.
pub fn page_columns() -> Vec<String> {
    Layout::first().page.clone()
}

/// The names of the history layer's columns.
pub fn history_columns() -> Vec<String> {
    Layout::first().history.clone()
}

fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(String::deserialize(deserializer)?.split_whitespace().flat_map(expand).collect())
}

/// The names that `a.{b,c.{0..2}}` stands for.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let mut depth = 1;
    let mut parts = rest.splitn(2, |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    });
    let (inside, after) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let members: Vec<String> = match inside.split("..").map(str::parse::<usize>).collect_tuple() {
        Some((Ok(first), Ok(last))) => (first..=last).map(|number| number.to_string()).collect(),
        _ => (inside.split(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0 && c == ','
        }))
        .map(str::to_owned)
        .collect(),
    };
    members.iter().flat_map(|member| expand(&format!("{before}{member}{after}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_expand_as_in_a_shell() {
        assert_eq!(expand("a.{0..1}.{b,c.{x,y}}").join(" "), "a.0.b a.0.c.x a.0.c.y a.1.b a.1.c.x a.1.c.y");
    }

    #[test]
    fn every_action_has_one_index() {
        for layout in Layout::all() {
            for index in 0..layout.action_count(3) {
                assert_eq!(layout.index(layout.action(index)), Some(index));
            }
            assert!(
                [&layout.elements, &layout.page, &layout.history].iter().all(|it| it.iter().all_unique())
            );
        }
        assert_eq!(Layout::first().index(Action::Slot(0, Verb::Copy)), None);
    }
}

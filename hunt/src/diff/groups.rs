//! Groups changes by their cause.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::changes::Found;
use super::format::{Change, Difference, Pair};

const MOST_CHANGES: usize = 20;

#[derive(Debug, Default)]
pub struct Groups {
    pub list: Vec<Group>,
    /// Positions in `list`, by cause and by column.
    positions: FxHashMap<u64, usize>,
}

#[derive(Debug)]
pub struct Group {
    /// That of its first change.
    pub cause: u64,
    /// The episode that showed it first, and after how many steps.
    pub episode: usize,
    pub length: usize,
    pub changes: Vec<Change>,
    pub pages: Vec<String>,
}

impl Groups {
    /// Adds the changes of one step. New ones that stand next to each other make one group.
    pub fn add(&mut self, found: Vec<Found>, route: &str, episode: usize, length: usize) {
        let mut blocks = FxHashMap::default();
        for Found { change, cause, column, block } in found {
            let keys = [cause].into_iter().chain(column);
            let known = keys.clone().find_map(|key| self.positions.get(&key).copied());
            let position = known.unwrap_or_else(|| {
                *blocks.entry(block).or_insert_with(|| {
                    self.list.push(Group { cause, episode, length, changes: Vec::new(), pages: Vec::new() });
                    self.list.len() - 1
                })
            });
            self.positions.extend(keys.map(|key| (key, position)));
            let group = &mut self.list[position];
            // A line with a clock in it reads differently each time.
            let is_repeat = |it: &Change| it.is_like(&change);
            if !group.changes.iter().any(is_repeat) {
                group.changes.push(change);
            }
            if !group.pages.iter().any(|page| page == route) {
                group.pages.push(route.to_owned());
            }
        }
    }
}

impl Group {
    /// The difference, with no steps yet.
    pub fn difference(&self) -> Difference {
        Difference {
            id: format!("{:012x}", self.cause >> 16),
            changes: self.changes.iter().take(MOST_CHANGES).cloned().collect(),
            more_changes: self.changes.len().saturating_sub(MOST_CHANGES),
            pages: self.pages.iter().sorted().cloned().collect(),
            confirmed: false,
            start_url: String::new(),
            steps: Vec::new(),
            pictures: Pair::default(),
        }
    }
}

impl Change {
    fn is_like(&self, other: &Self) -> bool {
        let folded = |text: &Option<String>| text.as_deref().map(domgym_env::text::fold_variable_parts);
        self == other || (folded(&self.old) == folded(&other.old) && folded(&self.new) == folded(&other.new))
    }
}

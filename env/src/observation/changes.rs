//! What has changed at each spot of the page, in the last step and since the page was opened.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use serde::{Deserialize, Serialize};

use crate::action::Record;
use crate::address::path_of;
use crate::page::{Control, Flag, Node, Page};
use crate::text::hash;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// The pages seen in this episode.
    arrivals: u32,
    path: u64,
    spots: FxHashMap<u32, Spot>,
    /// Hashes of the texts that have been typed or chosen.
    entered: FxHashSet<u64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Spot {
    /// Hashes of what it read at first, of what it reads now, and of that with its looks.
    first: u64,
    state: u64,
    appearance: u64,
    /// Arrivals.
    appeared: u32,
    changed: u32,
    acted: u32,
    actions: u32,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Change {
    /// Whether the last step brought it.
    pub is_new: bool,
    /// The steps since it came or changed, unless it is as the episode began.
    pub age: Option<u32>,
    /// Whether its text, value or state differs from what it was at first.
    pub is_altered: bool,
    pub actions: u32,
    pub acted_last: bool,
}

impl Changes {
    pub fn arrive(&mut self, page: &Page) {
        self.arrivals += 1;
        let (now, path) = (self.arrivals, hash(path_of(&page.url)));
        let is_same_page = std::mem::replace(&mut self.path, path) == path;
        let next = |node: &Node| {
            let (state, appearance) = hashes(page, node);
            let fresh =
                Spot { first: state, state, appearance, appeared: now, changed: now, acted: 0, actions: 0 };
            let spot = self.spots.get(&node.spot).filter(|_| is_same_page).map_or(fresh, |before| {
                let is_same =
                    before.state == state && (node.looks.is_none() || before.appearance == appearance);
                Spot { state, appearance, changed: if is_same { before.changed } else { now }, ..*before }
            });
            (node.spot, spot)
        };
        self.spots =
            page.content.iter().filter(|it| it.control.is_some() || it.is_content()).map(next).collect();
    }

    /// Notes an action on the present page, before the next one arrives.
    pub fn act(&mut self, page: &Page, record: &Record) {
        let is_target = |control: &Control| record.target().is_some_and(|target| target.id == control.id);
        let Some(index) = page.controls.iter().position(is_target) else { return };
        self.entered.extend(record.interaction.argument().map(|text| hash(&text)));
        let node = page.content.iter().find(|node| node.control == Some(index));
        if let Some(spot) = node.and_then(|node| self.spots.get_mut(&node.spot)) {
            (spot.acted, spot.actions) = (self.arrivals + 1, spot.actions + 1);
        }
    }

    /// Whether `text` has been typed or chosen in this episode.
    pub(super) fn was_entered(&self, text: &str) -> bool {
        self.entered.contains(&hash(text))
    }

    pub(super) fn of(&self, node: &Node) -> Change {
        let spot = self.spots.get(&node.spot).filter(|_| node.control.is_some() || node.is_content());
        spot.map_or_else(Change::default, |spot| Change {
            is_new: spot.appeared == self.arrivals && self.arrivals > 1,
            age: (spot.changed > 1).then(|| self.arrivals - spot.changed),
            is_altered: spot.first != spot.state,
            actions: spot.actions,
            acted_last: spot.acted == self.arrivals,
        })
    }
}

/// Looks are left out of the first, since they follow the pointer too.
fn hashes(page: &Page, node: &Node) -> (u64, u64) {
    let mut hasher = FxHasher::default();
    hasher.write(node.text.as_bytes());
    if let Some(control) = node.control.and_then(|index| page.controls.get(index)) {
        hasher.write(control.name.as_bytes());
        hasher.write(control.value.as_bytes());
        hasher.write(&[Flag::Checked, Flag::Expanded].map(|flag| control.is(flag).into()));
    }
    let (state, looks) = (hasher.finish(), node.looks.unwrap_or_default());
    hasher.write(node.picture.as_bytes());
    hasher.write([looks.color, looks.background].map(Option::unwrap_or_default).as_flattened());
    hasher.write(&[looks.bold, looks.struck, looks.bordered].map(u8::from));
    (state, hasher.finish())
}

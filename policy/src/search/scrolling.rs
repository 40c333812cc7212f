//! Keeps scrolling a pane while that shows new rows. A virtual list has no others until it is scrolled.

use domgym_env::{Action, ControlId, Interaction, Record, Verb, View};
use rustc_hash::FxHashSet;

use super::keys::Candidate;
use super::novelty::ActionCounts;

/// In one episode, since a feed has no end.
const MAX_SCROLLS: u32 = 40;
/// Between two scrolls. In some lists every row looks like a new kind of control.
const MAX_CLICKS: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Scrolling {
    /// The pane whose last scroll showed new rows.
    pane: Option<ControlId>,
    /// The families of the controls that were there before that scroll.
    earlier: FxHashSet<u32>,
    scrolls: u32,
    clicks: u32,
}

impl Scrolling {
    /// Takes in a step that the search chose.
    pub fn update(&mut self, before: &View, record: &Record, view: &View) {
        if let Interaction::On(pane, Verb::PaneDown) = &record.interaction {
            (self.scrolls, self.clicks) = (self.scrolls + 1, 0);
            self.pane = (view.page.text != before.page.text && self.scrolls < MAX_SCROLLS).then_some(pane.id);
            self.earlier = before.page.controls.iter().map(|control| control.family()).collect();
        }
    }

    /// The clicks on new kinds of control that the last scroll showed, or else the next scroll.
    /// None once the pane has ended, or is gone.
    pub fn actions(&mut self, counts: &ActionCounts, view: &View, candidates: &[Candidate]) -> Vec<Action> {
        let Some(pane) = self.pane else { return Vec::new() };
        let allowed = || candidates.iter().filter(|(_, keys)| !counts.is_excluded(keys));
        let is_new = |(action, keys): &&Candidate| {
            matches!(action, Action::Slot(_, Verb::Click))
                && !counts.has_tried(keys.kind)
                && view.control_of(*action).is_some_and(|it| !self.earlier.contains(&it.family()))
        };
        let new: Vec<_> = allowed().filter(is_new).map(|(action, _)| *action).collect();
        let scroll = allowed().map(|(action, _)| *action).find(|action| {
            matches!(action, Action::Slot(_, Verb::PaneDown))
                && view.control_of(*action).is_some_and(|it| it.id == pane)
        });
        let is_shown = view.page.controls.iter().any(|it| it.id == pane && it.usable());
        if is_shown && !new.is_empty() && self.clicks < MAX_CLICKS {
            self.clicks += 1;
            return new;
        }
        self.pane = scroll.and(self.pane);
        scroll.into_iter().collect()
    }
}

//! The snapshots by which the workers return to states. They are not stored, so a resumed run takes new ones.

use std::collections::VecDeque;

use domgym_env::Snapshot;
use domgym_policy::search::Graph;

use crate::store::event::PageHealth;
use crate::store::trajectory::Trajectory;

/// Past either limit the oldest are dropped.
const MAX_COUNT: usize = 256;
const MAX_BYTES: usize = 256 << 20;

/// A snapshot, and what the run knew of its episode then.
#[derive(Clone)]
pub struct Kept {
    pub state: u32,
    pub snapshot: Snapshot,
    pub trajectory: Trajectory,
    pub health: PageHealth,
}

/// At most one for each state. It tells the graph which states have one, and what restoring it costs.
#[derive(Default)]
pub struct Snapshots {
    /// The oldest first, each with the bytes that it does not share with the one before it.
    kept: VecDeque<(Kept, usize)>,
    /// Set once a step has written to a server whose data cannot be put back.
    pub are_useless: bool,
}

impl Snapshots {
    pub fn get(&self, state: u32) -> Option<Kept> {
        self.kept.iter().find(|(kept, _)| kept.state == state).map(|(kept, _)| kept.clone())
    }

    pub fn add(&mut self, kept: Kept, graph: &mut Graph) {
        self.remove(kept.state, graph);
        graph.set_snapshot(kept.state, Some(&kept.snapshot));
        let size = kept.snapshot.size_beyond(self.kept.back().map(|(last, _)| &last.snapshot));
        self.kept.push_back((kept, size));
        while self.kept.len() > MAX_COUNT || self.kept.iter().map(|(_, size)| size).sum::<usize>() > MAX_BYTES
        {
            self.remove(self.kept[0].0.state, graph);
        }
    }

    pub fn remove(&mut self, state: u32, graph: &mut Graph) {
        graph.set_snapshot(state, None);
        let Some(position) = self.kept.iter().position(|(kept, _)| kept.state == state) else { return };
        self.kept.remove(position);
        let before = position.checked_sub(1).map(|before| self.kept[before].0.snapshot.clone());
        if let Some((next, size)) = self.kept.get_mut(position) {
            *size = next.snapshot.size_beyond(before.as_ref());
        }
    }

    pub fn give_up(&mut self, graph: &mut Graph) {
        self.kept.drain(..).for_each(|(kept, _)| graph.set_snapshot(kept.state, None));
        self.are_useless = true;
    }
}

//! Snapshots from within a finding's replays. Shrinking tries many lists that begin alike, and need not take
//! those first steps again. A replay that confirms a finding never starts from one.

use std::collections::VecDeque;
use std::sync::Arc;

use domgym_env::{Record, Snapshot};

/// Past either limit the oldest are dropped.
const MAX_COUNT: usize = 16;
const MAX_BYTES: usize = 256 << 20;
/// A restore must spare this many steps to be worth a snapshot.
pub const LEAST_SAVING: usize = 3;

/// The state after the first steps of a replay, with what the replay had seen by then.
#[derive(Clone)]
pub struct Prefix<T> {
    /// Each step as it was given and as it was taken, since a fresh value changes its words.
    pub steps: Vec<[Arc<Record>; 2]>,
    pub snapshot: Snapshot,
    pub seen: T,
}

pub struct Prefixes<T> {
    /// The finding, start page and seed that they belong to.
    owner: (String, usize, u64),
    kept: VecDeque<Prefix<T>>,
}

impl<T> Default for Prefixes<T> {
    fn default() -> Self {
        Self { owner: Default::default(), kept: VecDeque::new() }
    }
}

impl<T: Clone> Prefixes<T> {
    /// The one that spares the most of `steps`, and leaves the last to be taken. Another owner's are dropped.
    pub fn best(&mut self, owner: (String, usize, u64), steps: &[Arc<Record>]) -> Option<Prefix<T>> {
        if self.owner != owner {
            *self = Self { owner, kept: VecDeque::new() };
        }
        let fitting =
            self.kept.iter().filter(|prefix| prefix.steps.len() < steps.len() && prefix.begins(steps));
        fitting.max_by_key(|prefix| prefix.saving()).filter(|prefix| prefix.saving() >= LEAST_SAVING).cloned()
    }

    pub fn add(&mut self, prefix: Prefix<T>) {
        self.kept.push_back(prefix);
        while self.kept.len() > MAX_COUNT || self.size() > MAX_BYTES {
            self.kept.pop_front();
        }
    }

    pub fn clear(&mut self) {
        self.kept.clear();
    }

    fn size(&self) -> usize {
        let snapshots = || self.kept.iter().map(|prefix| &prefix.snapshot);
        let before = [None].into_iter().chain(snapshots().map(Some));
        snapshots().zip(before).map(|(snapshot, before)| snapshot.size_beyond(before)).sum()
    }
}

impl<T> Prefix<T> {
    fn begins(&self, steps: &[Arc<Record>]) -> bool {
        let name = |record: &Record| (record.description.clone(), record.target().map(|target| target.id));
        self.steps.iter().zip(steps).all(|(known, step)| known.iter().any(|it| name(it) == name(step)))
    }

    fn saving(&self) -> usize {
        self.steps.len().saturating_sub(self.snapshot.steps_to_replay())
    }
}

//! The states that a report counts and shows. Routes need every mix of open folds apart; a reader does not.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::store::format as report;

/// For each state, the one that it counts as. See [`domgym_env::StateCounter`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Distinct(FxHashMap<u32, u32>);

impl Distinct {
    /// The state that `state` counts as.
    pub fn of(&self, state: u32) -> u32 {
        self.0.get(&state).copied().unwrap_or(state)
    }

    /// The same, if a state that is not known yet shows nothing beyond `like`.
    pub fn given(&self, state: u32, like: Option<u32>) -> u32 {
        self.0.get(&state).copied().unwrap_or_else(|| self.of(like.unwrap_or(state)))
    }

    /// Keeps what [`Self::given`] says for good, and returns it.
    pub fn settle(&mut self, state: u32, like: Option<u32>) -> u32 {
        let counted = self.given(state, like);
        self.0.insert(state, counted);
        counted
    }

    /// `graph` with each state merged into the one that it counts as.
    pub(super) fn fold(&self, graph: report::Graph) -> report::Graph {
        let (mut states, mixes): (Vec<_>, Vec<_>) =
            graph.states.into_iter().partition(|state| self.of(state.id) == state.id);
        let positions: FxHashMap<u32, usize> = states.iter().map(|state| state.id).zip(0..).collect();
        for mix in mixes.into_iter().filter(|mix| mix.visits > 0) {
            let Some(state) = positions.get(&self.of(mix.id)).map(|at| &mut states[*at]) else { continue };
            if state.visits == 0 || mix.first_step < state.first_step {
                state.first_step = mix.first_step;
            }
            state.visits += mix.visits;
            state.start |= mix.start;
            state.untried = state.untried.max(mix.untried);
        }

        let mut edges: Vec<report::Edge> = Vec::new();
        let mut known = FxHashMap::<(u32, u32), usize>::default();
        for edge in graph.edges {
            let (from, to) = (self.of(edge.from), self.of(edge.to));
            match known.entry((from, to)) {
                _ if from == to => {}
                Entry::Occupied(position) => edges[*position.get()].count += edge.count,
                Entry::Vacant(position) => {
                    position.insert(edges.len());
                    edges.push(report::Edge { from, to, ..edge });
                }
            }
        }
        report::Graph { states, edges }
    }
}

//! The graph as a report shows it: the map of states, and the controls that were never used.

#![allow(missing_docs, reason = "the other fields need no words")]

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::{Graph, Node, State, Unreached};

const MAX_UNREACHED: usize = 500;

/// The states, in the order first seen, and the ways between them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StateMap {
    pub states: Vec<State>,
    /// One for each pair of different states that a step led between.
    pub edges: Vec<MapEdge>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MapEdge {
    pub from: u32,
    pub to: u32,
    /// An action that leads there, in plain words.
    pub description: String,
    pub count: u64,
}

/// Kinds of control. The same button in each row of a list is one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Controls {
    pub seen: usize,
    pub used: usize,
}

impl Graph {
    /// The map, with each state merged into its [`Self::reported_state`].
    pub fn map(&self) -> StateMap {
        let reported = |node: &Node| self.reported_state(node.state.id, None);
        let state = |node: &Node| {
            let subjects = node.actions.values().map(|keys| keys.subject);
            let untried = subjects.filter(|subject| !self.counts.has_used(*subject)).unique().count();
            State { untried, ..node.state.clone() }
        };
        let (own, merged): (Vec<_>, Vec<_>) =
            self.nodes.iter().partition(|node| reported(node) == node.state.id);
        let mut states: Vec<_> = own.into_iter().map(state).collect();
        let positions: FxHashMap<u32, usize> = states.iter().map(|state| state.id).zip(0..).collect();
        for node in merged.into_iter().filter(|node| node.state.visits > 0) {
            let Some(into) = positions.get(&reported(node)).map(|at| &mut states[*at]) else { continue };
            let part = state(node);
            if into.visits == 0 || part.first_step < into.first_step {
                into.first_step = part.first_step;
            }
            into.visits += part.visits;
            into.start |= part.start;
            into.untried = into.untried.max(part.untried);
        }

        let (mut edges, mut positions) = (Vec::new(), FxHashMap::default());
        for (node, (to, edge)) in self.nodes.iter().flat_map(|node| std::iter::repeat(node).zip(&node.edges))
        {
            let (from, to) = (reported(node), reported(&self.nodes[*to]));
            if from != to {
                let position = *positions.entry((from, to)).or_insert(edges.len());
                if position == edges.len() {
                    edges.push(MapEdge { from, to, description: edge.description.clone(), count: 0 });
                }
                edges[position].count += edge.count;
            }
        }
        StateMap { states, edges }
    }

    pub fn unreached(&self) -> Vec<Unreached> {
        let unused = self.controls.iter().filter(|(subject, _)| !self.counts.has_used(**subject));
        let unused = unused.map(|(_, seen)| seen);
        let unused = unused.sorted_by_key(|it| (self.positions.get(&it.state), it.why, &it.description));
        let reported =
            |it: &Unreached| Unreached { state: self.reported_state(it.state, None), ..it.clone() };
        unused.take(MAX_UNREACHED).map(reported).collect()
    }

    pub fn controls(&self) -> Controls {
        let used = self.controls.keys().filter(|subject| self.counts.has_used(**subject)).count();
        Controls { seen: self.controls.len(), used }
    }
}

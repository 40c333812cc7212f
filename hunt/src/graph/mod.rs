//! The states that a run has reached, the ways between them, and what is left to try in each.

mod distinct;
mod gestures;
mod offers;
mod routes;
#[cfg(test)]
mod tests;
mod tries;
mod weights;

use std::collections::BTreeMap;
use std::sync::Arc;

use domgym_env::{Action, Flag, Label, Outcome, Record, Role, View};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use self::distinct::Distinct;
pub use self::gestures::{Chance, Gestures};
pub use self::offers::{Offer, subject_of, target_of};
pub use self::routes::{Leg, Route};
pub use self::tries::{REPEAT, Tries};
use crate::store::format as report;
use crate::store::format::{Steps, Why};
use crate::store::trajectory::{Footstep, Spot, is_filling};

/// Past this many, a state takes on only actions of a kind that was never tried.
const MOST_OFFERS: usize = 300;
const MOST_WAYS: usize = 3;
/// The steps within a state that are kept as the preparation for leaving it.
const LONGEST_PREPARATION: usize = 24;
const LONGEST_INHERITED_TRAIL: usize = 30;
const MOST_UNREACHED: usize = 500;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Graph {
    /// In the order first seen.
    nodes: Vec<Node>,
    positions: FxHashMap<u32, usize>,
    pub tries: Tries,
    #[serde(default)]
    pub distinct: Distinct,
    /// The places in the tree at which any page has offered an action.
    #[serde(skip)]
    places: FxHashSet<u32>,
    /// The state that each address showed when it was last opened.
    #[serde(skip)]
    landings: FxHashMap<String, u32>,
    /// By subject.
    controls: FxHashMap<u32, Seen>,
    #[serde(skip)]
    plans: u32,
}

/// What one look at a page adds to the graph.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Discovery {
    /// For a new state, its title and labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<(String, Vec<Label>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    offers: Vec<Offer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    controls: Vec<(u32, Seen)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Seen {
    state: u32,
    description: String,
    why: Why,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Node {
    state: report::State,
    /// By variant.
    offers: BTreeMap<u32, Offer>,
    /// An address that may show it.
    address: Option<String>,
    /// The start page and the fewest steps from there that have led to it.
    trail: Option<(usize, Steps)>,
    /// By the position of the node that they lead to.
    edges: BTreeMap<usize, Edge>,
    #[serde(skip)]
    returns: routes::Returns,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Edge {
    description: String,
    count: u64,
    ways: Vec<Way>,
}

/// Steps that have led from one state to another.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Way {
    steps: Steps,
    writes: bool,
    #[serde(skip)]
    odds: routes::Odds,
}

impl Graph {
    /// What is new about `view`, which has these `offers`.
    pub fn discover(&self, view: &View, offers: &[(Action, Offer)]) -> Discovery {
        let node = self.node(view.state);
        let has_room = node.is_none_or(|node| node.offers.len() < MOST_OFFERS);
        let is_new = |(action, offer): &&(Action, Offer)| {
            offers::lasts(*action)
                && node.is_none_or(|node| !node.offers.contains_key(&offer.variant))
                && (has_room || !self.tries.has_tried(offer.kind))
        };
        let offers: Vec<Offer> = offers.iter().filter(is_new).map(|(_, offer)| *offer).collect();
        let mut controls: Vec<(u32, Seen)> = Vec::new();
        for control in view.page.controls.iter().filter(|_| node.is_none() || !offers.is_empty()) {
            let reasons = [
                (Flag::Forbidden, Why::Forbidden),
                (Flag::Disabled, Why::Disabled),
                (Flag::Covered, Why::Covered),
            ];
            let why =
                reasons.iter().find(|(flag, _)| control.is(*flag)).map_or(Why::Untried, |(_, why)| *why);
            let subject = offers::subject_of(view, control);
            if control.role != Role::Pane && self.controls.get(&subject).is_none_or(|seen| why < seen.why) {
                controls.push((subject, Seen { state: view.state, description: control.to_string(), why }));
            }
        }
        controls.sort_by_key(|(subject, seen)| (*subject, seen.why));
        controls.dedup_by_key(|(subject, _)| *subject);
        let heading = node.is_none().then(|| (view.page.title.clone(), view.labels.clone()));
        Discovery { heading, offers, controls }
    }

    /// Notes that `trail`, which began on `start_page`, has ended at `spot`. True if the page offers an
    /// action at a place in the tree where no page did: a new layout, and not just new data.
    pub fn arrive(
        &mut self,
        spot: &Spot,
        found: Discovery,
        start_page: usize,
        trail: &[Footstep],
        step: u64,
    ) -> bool {
        let position = *self.positions.entry(spot.state).or_insert(self.nodes.len());
        if position == self.nodes.len() {
            let (title, labels) = found.heading.unwrap_or_default();
            self.nodes.push(Node::new(spot, title, labels, step));
        }
        let node = &mut self.nodes[position];
        if node.state.visits == 0 {
            node.state.first_step = step;
        }
        node.state.visits += 1;
        node.state.start |= trail.is_empty();
        let needed = || trail.iter().filter(|step| step.record.outcome != Outcome::NoEffect);
        if node.trail.as_ref().is_none_or(|(_, known)| needed().count() < known.len()) {
            node.trail = Some((start_page, needed().map(|step| step.record.clone()).collect()));
        }
        // Pages of one state differ in their rows, so the address follows the latest offers.
        let is_better = node.address.is_none() || !found.offers.is_empty();
        if spot.can_be_visited && is_better {
            node.address = Some(spot.url.clone());
        }
        node.returns.note_visit();
        node.offers.extend(found.offers.iter().map(|offer| (offer.variant, *offer)));
        self.controls.extend(found.controls);
        self.link(trail);
        let places = self.places.len();
        self.places.extend(found.offers.iter().filter(|offer| offer.is_furniture).map(|offer| offer.place));
        self.places.len() > places
    }

    /// One step that has led from state `from` to state `to`.
    pub fn hop(&self, from: u32, to: u32) -> Option<&Arc<Record>> {
        let edge = self.node(from)?.edges.get(self.positions.get(&to)?)?;
        edge.ways.iter().min_by_key(|way| way.steps.len())?.steps.last()
    }

    /// The fewest steps that have led to `state` from this start page.
    pub fn trail(&self, start_page: usize, state: u32) -> Option<&Steps> {
        self.node(state)?.trail.as_ref().filter(|(page, _)| *page == start_page).map(|(_, steps)| steps)
    }

    /// The graph for a later run to start from.
    pub fn bequeath(mut self) -> Self {
        let offers = self.nodes.iter().flat_map(|node| node.offers.values());
        self.tries.bequeath(offers.flat_map(|offer| [offer.subject, offer.kind]));
        for node in &mut self.nodes {
            (node.state.visits, node.state.first_step, node.returns) = Default::default();
            node.trail.take_if(|(_, steps)| steps.len() > LONGEST_INHERITED_TRAIL);
            node.edges.values_mut().for_each(|edge| edge.count = 0);
        }
        self
    }

    pub fn reported(&self) -> report::Graph {
        let state = |node: &Node| {
            let subjects = node.offers.values().map(|offer| offer.subject);
            let untried: FxHashSet<_> = subjects.filter(|subject| !self.tries.has_used(*subject)).collect();
            report::State { untried: untried.len(), ..node.state.clone() }
        };
        let edges = self.nodes.iter().flat_map(|node| {
            node.edges.iter().map(|(to, edge)| report::Edge {
                from: node.state.id,
                to: self.nodes[*to].state.id,
                description: edge.description.clone(),
                count: edge.count,
            })
        });
        self.distinct
            .fold(report::Graph { states: self.nodes.iter().map(state).collect(), edges: edges.collect() })
    }

    pub fn unreached(&self) -> Vec<report::Unreached> {
        let unused = self.controls.iter().filter(|(subject, _)| !self.tries.has_used(**subject));
        let mut unused: Vec<&Seen> = unused.map(|(_, seen)| seen).collect();
        unused.sort_by_key(|seen| (self.positions.get(&seen.state), seen.why, &seen.description));
        let reported = |Seen { state, description, why }: Seen| report::Unreached {
            state: self.distinct.of(state),
            description,
            why,
        };
        unused.into_iter().take(MOST_UNREACHED).cloned().map(reported).collect()
    }

    pub fn controls(&self) -> report::Controls {
        let used = self.controls.keys().filter(|subject| self.tries.has_used(**subject)).count();
        report::Controls { seen: self.controls.len(), used }
    }

    fn node(&self, state: u32) -> Option<&Node> {
        self.positions.get(&state).map(|position| &self.nodes[*position])
    }

    /// Adds the last step of `trail` as an edge, if it led to another state.
    fn link(&mut self, trail: &[Footstep]) {
        let Some((last, earlier)) = trail.split_last() else { return };
        if let domgym_env::Interaction::Open(address) = &last.record.interaction {
            self.landings.insert(address.clone(), last.to.state);
        }
        let [from, to] = [last.from, last.to.state].map(|state| self.positions.get(&state).copied());
        let (Some(from), Some(to)) = (from, to) else { return };
        if from == to || last.record.is_visit() {
            return;
        }
        let edge = self.nodes[from].edges.entry(to).or_default();
        edge.count += 1;
        // Going back and reloading lead elsewhere each time.
        let is_repeatable = !matches!(last.record.interaction.verb_name(), "back" | "reload");
        if edge.description.is_empty() || (is_repeatable && edge.ways.is_empty()) {
            edge.description.clone_from(&last.record.description);
        }
        if !is_repeatable || last.record.outcome == Outcome::Error {
            return;
        }
        let stay =
            earlier.iter().rev().take_while(|step| step.from == last.from && step.to.state == last.from);
        let mut way: Vec<&Footstep> =
            stay.filter(|step| step.record.outcome == Outcome::Changed).take(LONGEST_PREPARATION).collect();
        way.reverse();
        let is_link = last.record.target().is_some_and(|target| target.role == Role::Link);
        let may_do_alone = is_link || !way.iter().any(|step| is_filling(&step.record));
        way.push(last);
        edge.add(&way);
        if may_do_alone {
            edge.add(&[last]);
        }
    }
}

impl Node {
    fn new(spot: &Spot, title: String, labels: Vec<Label>, first_step: u64) -> Self {
        let (id, url) = (spot.state, spot.url.clone());
        Self {
            state: report::State { id, url, title, labels, start: false, first_step, visits: 0, untried: 0 },
            offers: BTreeMap::new(),
            address: None,
            trail: None,
            edges: BTreeMap::new(),
            returns: routes::Returns::default(),
        }
    }
}

impl Edge {
    /// Keeps a way that is shorter than all that still work. The first stays, as it may prepare the most.
    fn add(&mut self, steps: &[&Footstep]) {
        if self.ways.iter().any(|way| way.steps.len() <= steps.len() && way.odds.cost(1.0).is_some()) {
            return;
        }
        if self.ways.len() == MOST_WAYS {
            self.ways.remove(1);
        }
        self.ways.push(Way {
            steps: steps.iter().map(|step| step.record.clone()).collect(),
            writes: steps.iter().any(|step| step.wrote),
            odds: routes::Odds::default(),
        });
    }
}

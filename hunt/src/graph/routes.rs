//! Chooses the state that is most worth returning to, and the cheapest way there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use domgym_env::{Action, Label, Record};

use super::{Graph, Node, Offer, REPEAT, Tries};
use crate::store::format::Steps;

/// Costs are in ordinary steps. Loading a page takes longer than a click.
const VISIT_COST: f32 = 2.0;
const RESTART_COST: f32 = 6.0;
/// A write changes the data that other states stand on.
const WRITE_COST: f32 = 2.0;
/// A state that was missed this many times in a row is given up.
const MOST_MISSES: u32 = 6;
/// Promises mostly fall, so old ones serve as bounds. All are made anew after this many plans.
const PROMISE_LIFE: u32 = 50;

/// How to get to a state with untried actions.
#[derive(Debug, Clone)]
pub struct Route {
    /// The start page of the new episode that it needs, if it does.
    pub restart: Option<usize>,
    /// There is at least one, and the last ends in the wanted state.
    pub legs: Vec<Leg>,
}

/// Steps that should end in state `to`.
#[derive(Debug, Clone)]
pub struct Leg {
    pub steps: Steps,
    pub to: u32,
    means: Means,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Means {
    Address,
    Trail,
    /// The position of a node, and the index of one of its ways.
    Way(usize, usize),
}

/// How often a means of getting somewhere has worked.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Odds {
    has_worked: bool,
    /// Since it last did.
    misses: u32,
}

/// What is known about returning to one state.
#[derive(Debug, Clone, Default)]
pub(super) struct Returns {
    by_address: Odds,
    by_trail: Odds,
    /// Journeys since the last that arrived. One under way counts, which keeps other workers away.
    misses: u32,
    /// The worth of its best offers, best first.
    promise: Option<[f32; 3]>,
}

#[derive(Debug, Clone, Copy)]
struct Reach {
    cost: f32,
    steps: usize,
    /// None for where the worker stands.
    by: Option<Means>,
}

impl Graph {
    /// The route from state `from` that yields more worth a step than `rate`, if there is one.
    ///
    /// The episode has `steps_left`, and a new one would have `episode_steps`.
    pub fn plan(&mut self, from: u32, rate: f32, steps_left: usize, episode_steps: usize) -> Option<Route> {
        let start = *self.positions.get(&from)?;
        self.plans += 1;
        let reaches = self.reaches(start);
        let (mut best_rate, mut best) = (rate, None);
        for (position, node) in self.nodes.iter_mut().enumerate() {
            if position == start || node.is_error_page() || node.returns.misses >= MOST_MISSES {
                continue;
            }
            let walk = reaches[position].filter(|reach| reach.steps < steps_left).map(|reach| reach.cost);
            let trail = node.trail.as_ref().map(|(_, steps)| steps.len()).filter(|len| *len < episode_steps);
            let restart = trail.and_then(|len| node.returns.by_trail.cost(RESTART_COST + len as f32));
            let restarts = restart.is_some_and(|restart| walk.is_none_or(|walk| restart < walk));
            let Some(cost) = (if restarts { restart } else { walk }) else { continue };
            if self.plans.is_multiple_of(PROMISE_LIFE) {
                node.returns.promise = None;
            }
            // A mere repeat is not worth a new episode.
            let to_beat = if restarts { best_rate.max(REPEAT * 3.0 / cost) } else { best_rate };
            if node.returns.rate(cost) > to_beat {
                node.returns.promise = Some(node.promise(&self.tries));
                if node.returns.rate(cost) > to_beat {
                    (best_rate, best) = (node.returns.rate(cost), Some((position, restarts)));
                }
            }
        }
        let (target, restarts) = best?;
        let node = &mut self.nodes[target];
        node.returns.misses += 1;
        if let Some((start_page, steps)) = node.trail.clone().filter(|_| restarts) {
            let leg = Leg { steps, to: node.state.id, means: Means::Trail };
            return Some(Route { restart: Some(start_page), legs: vec![leg] });
        }
        Some(Route { restart: None, legs: self.legs(&reaches, target) })
    }

    /// Notes whether a leg ended where it should.
    pub fn note_leg(&mut self, leg: &Leg, arrived: bool) {
        let to = self.positions[&leg.to];
        let odds = match leg.means {
            Means::Address => Some(&mut self.nodes[to].returns.by_address),
            Means::Trail => Some(&mut self.nodes[to].returns.by_trail),
            Means::Way(from, way) => {
                let edge = self.nodes[from].edges.get_mut(&to);
                edge.and_then(|edge| edge.ways.get_mut(way)).map(|way| &mut way.odds)
            }
        };
        if let Some(odds) = odds {
            *odds = Odds {
                has_worked: odds.has_worked || arrived,
                misses: if arrived { 0 } else { odds.misses + 1 },
            };
        }
    }

    /// Notes that a route was left for something better, which says nothing against it.
    pub fn note_diversion(&mut self, route: &Route) {
        if let Some(leg) = route.legs.last() {
            let returns = &mut self.nodes[self.positions[&leg.to]].returns;
            returns.misses = returns.misses.saturating_sub(1);
        }
    }

    /// Notes that a route has led to `state`. What it no longer offers is no reason to come again.
    pub fn note_return(&mut self, state: u32, offered: &[(Action, Offer)]) {
        let node = &mut self.nodes[self.positions[&state]];
        node.returns.misses = 0;
        node.offers.retain(|variant, _| offered.iter().any(|(_, offer)| offer.variant == *variant));
    }

    /// Dijkstra's search, from where the worker stands and from every address that can be opened.
    fn reaches(&self, start: usize) -> Vec<Option<Reach>> {
        let by_address = |node: &Node| {
            // In a single-page app many states have one address, and it shows one of them.
            let landing = self.landings.get(node.address.as_ref()?);
            let cost = node.returns.by_address.cost(VISIT_COST);
            let cost = cost.filter(|_| landing.is_none_or(|state| *state == node.state.id))?;
            Some(Reach { cost, steps: 1, by: Some(Means::Address) })
        };
        let mut reaches: Vec<_> = self.nodes.iter().map(by_address).collect();
        reaches[start] = Some(Reach { cost: 0.0, steps: 0, by: None });
        // Floats that are not negative sort as their bits do.
        let entry = |position: usize, reach: Reach| Reverse((reach.cost.to_bits(), position));
        let known =
            reaches.iter().enumerate().filter_map(|(position, reach)| Some(entry(position, (*reach)?)));
        let mut queue: BinaryHeap<_> = known.collect();
        while let Some(Reverse((bits, from))) = queue.pop() {
            let Some(here) = reaches[from].filter(|reach| reach.cost.to_bits() == bits) else { continue };
            for (&to, edge) in
                self.nodes[from].edges.iter().filter(|(to, _)| !self.nodes[**to].is_error_page())
            {
                for (index, way) in edge.ways.iter().enumerate() {
                    let length = way.steps.len() as f32 + if way.writes { WRITE_COST } else { 0.0 };
                    let Some(cost) = way.odds.cost(length).map(|cost| here.cost + cost) else { continue };
                    if reaches[to].is_none_or(|known| cost < known.cost) {
                        let steps = here.steps + way.steps.len();
                        let reach = Reach { cost, steps, by: Some(Means::Way(from, index)) };
                        reaches[to] = Some(reach);
                        queue.push(entry(to, reach));
                    }
                }
            }
        }
        reaches
    }

    fn legs(&self, reaches: &[Option<Reach>], mut position: usize) -> Vec<Leg> {
        let mut legs = Vec::new();
        while let Some(means) = reaches[position].and_then(|reach| reach.by) {
            let node = &self.nodes[position];
            let Means::Way(from, way) = means else {
                let steps = node.address.iter().map(|address| Arc::new(Record::visit(address))).collect();
                legs.push(Leg { steps, to: node.state.id, means });
                break;
            };
            let steps = self.nodes[from].edges[&position].ways[way].steps.clone();
            legs.push(Leg { steps, to: node.state.id, means });
            position = from;
        }
        legs.reverse();
        legs
    }
}

impl Node {
    fn is_error_page(&self) -> bool {
        self.state.labels.contains(&Label::ErrorPage)
    }

    fn promise(&self, tries: &Tries) -> [f32; 3] {
        let mut best = [0.0; 3];
        for offer in self.offers.values() {
            let mut worth = tries.worth(offer);
            for kept in &mut best {
                if worth > *kept {
                    std::mem::swap(&mut worth, kept);
                }
            }
        }
        best
    }
}

impl Returns {
    /// The state has been reached, by a return or by chance. One that was given up gets another try.
    pub fn note_visit(&mut self) {
        (self.promise, self.misses) = (None, self.misses.min(MOST_MISSES - 1));
    }

    /// The worth a step of going there at this cost and taking the best offers. Unknown counts as best.
    fn rate(&self, cost: f32) -> f32 {
        let Some([first, second, third]) = self.promise else { return f32::INFINITY };
        let sums = [first, first + second, first + second + third];
        let rates = (1..).zip(sums).map(|(taken, sum)| sum / (cost + taken as f32));
        rates.fold(0.0, f32::max) / (1 << self.misses) as f32
    }
}

impl Odds {
    /// What something of this `length` costs once its failures are counted; None if it mostly fails.
    pub fn cost(self, length: f32) -> Option<f32> {
        (self.misses < 2 + u32::from(self.has_worked)).then_some(length * 4f32.powi(self.misses as i32))
    }
}

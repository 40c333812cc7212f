//! Returning to a state with untried actions: choosing the state, finding the cheapest route, and following it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use domgym_env::{Label, Outcome, Record, Snapshot, View};
use itertools::Itertools;
use tracing::info;

use super::graph::{Graph, MAX_FAILED_RETURNS, Node, Reliability, Returns, State};
use super::keys::Candidate;
use super::novelty::{ActionCounts, REPEAT_SCORE, UNTRIED_SCORE};

/// With an action that scores this much at hand, no other state is worth going to.
pub(super) const STAY_SCORE: f32 = 0.5;
/// Costs are in ordinary steps. Loading a page takes longer than a click.
const OPEN_COST: f32 = 2.0;
/// Restoring a snapshot costs the same, since it too begins with a clean browser.
const RESTART_COST: f32 = 6.0;
/// A write changes the data that other states depend on.
const WRITE_COST: f32 = 2.0;
/// Scores mostly fall, so cached ones serve as upper bounds. All are computed anew after this many plans.
const CACHE_LIFE: u32 = 50;
/// One step of a leg may be of no use any more, as for a banner that has gone. Two mean that the leg has failed.
const MAX_BLOCKED: u32 = 2;

/// What is left of the way to a state with untried actions.
#[derive(Debug)]
pub struct Route {
    /// The start page of the new episode that it needs, if it does.
    pub start_page: Option<usize>,
    /// The state whose snapshot that episode goes on from, if it does, and the steps that it had taken by then.
    pub snapshot: Option<(u32, usize)>,
    /// The index of the wanted node.
    target: usize,
    legs: VecDeque<Leg>,
    /// An action on the way that scores more than this ends it.
    enough: f32,
}

/// Steps that should end in the node with the index `to`.
#[derive(Debug)]
struct Leg {
    steps: Vec<Arc<Record>>,
    to: usize,
    via: Via,
    taken: usize,
    blocked: u32,
}

#[derive(Debug, Clone, Copy)]
enum Via {
    Address,
    Restart,
    Snapshot,
    /// The index of a node, and of one of its edge's paths.
    Path(usize, usize),
}

/// The cheapest known way to a node.
#[derive(Debug, Clone, Copy)]
struct Distance {
    cost: f32,
    steps: usize,
    /// None for the present state.
    via: Option<Via>,
}

impl Graph {
    /// Whether a snapshot that replays so many steps would be the cheapest way to begin an episode in `state`, and
    /// that has actions worth coming back for.
    pub fn wants_snapshot(&self, state: u32, steps_to_replay: usize) -> bool {
        let Some(node) = self.positions.get(&state).map(|position| &self.nodes[*position]) else {
            return false;
        };
        let by_restart = node.from_start.as_ref().filter(|_| node.returns.by_restart.failures == 0);
        node.returns.snapshot.is_none()
            && !is_error_page(node)
            && by_restart.is_none_or(|(_, steps)| steps_to_replay < steps.len())
            && node.actions.values().any(|keys| self.counts.score(keys) > REPEAT_SCORE)
    }

    /// Says which snapshot of `state` the run holds.
    pub fn set_snapshot(&mut self, state: u32, snapshot: Option<&Snapshot>) {
        if let Some(position) = self.positions.get(&state) {
            self.nodes[*position].returns.snapshot =
                snapshot.map(|it| (it.steps() as usize, it.steps_to_replay()));
        }
    }
}

impl Route {
    /// The route from state `from` that gives a higher score per step than `score`, if there is one.
    ///
    /// The episode has `steps_left`, and a new one would have `max_steps`.
    pub(super) fn plan(
        graph: &mut Graph,
        from: u32,
        score: f32,
        steps_left: usize,
        max_steps: usize,
    ) -> Option<Self> {
        let start = *graph.positions.get(&from)?;
        graph.plans += 1;
        let distances = distances(graph, start);
        let (mut best_rate, mut best) = (score, None);
        for (position, node) in graph.nodes.iter_mut().enumerate() {
            if position == start || is_error_page(node) || node.returns.failures >= MAX_FAILED_RETURNS {
                continue;
            }
            let walk = distances[position].filter(|it| it.steps < steps_left).map(|it| it.cost);
            let length =
                node.from_start.as_ref().map(|(_, steps)| steps.len()).filter(|len| *len < max_steps);
            let restart = length.and_then(|len| node.returns.by_restart.cost(RESTART_COST + len as f32));
            let snapshot = node.returns.snapshot.filter(|(taken, _)| *taken < max_steps);
            let restore = snapshot.map(|(_, replayed)| RESTART_COST + replayed as f32);
            let restore = restore.filter(|restore| restart.is_none_or(|restart| *restore < restart));
            // Once a return has failed, the state may need data or storage that only the snapshot still has.
            let walk = walk.filter(|_| restore.is_none() || node.returns.failures == 0);
            let restart = restore.or(restart);
            let restarts = restart.is_some_and(|restart| walk.is_none_or(|walk| restart < walk));
            let Some(cost) = (if restarts { restart } else { walk }) else { continue };
            if graph.plans.is_multiple_of(CACHE_LIFE) {
                node.returns.best_scores = None;
            }
            // A mere repeat is not worth a new episode.
            let to_beat = if restarts { best_rate.max(REPEAT_SCORE * 3.0 / cost) } else { best_rate };
            if rate(&node.returns, cost) > to_beat {
                node.returns.best_scores = Some(best_scores(node, &graph.counts));
                if rate(&node.returns, cost) > to_beat {
                    (best_rate, best) =
                        (rate(&node.returns, cost), Some((position, restarts, restore.is_some())));
                }
            }
        }
        let (target, restarts, restores) = best?;
        graph.nodes[target].returns.failures += 1;
        let State { url, id, .. } = &graph.nodes[target].state;
        info!("returning to {url} (state {id}): it scores {best_rate:.3} a step, against {score:.3} here");
        let Node { from_start, returns, .. } = &graph.nodes[target];
        let snapshot = returns.snapshot.filter(|_| restarts && restores).map(|(taken, _)| (*id, taken));
        let (start_page, legs) = match from_start.clone().filter(|_| restarts) {
            _ if snapshot.is_some() => (Some(0), [Leg::new(Vec::new(), target, Via::Snapshot)].into()),
            Some((page, steps)) => (Some(page), [Leg::new(steps, target, Via::Restart)].into()),
            None => (None, legs(graph, &distances, target)),
        };
        let enough = if best_rate > UNTRIED_SCORE { best_rate } else { STAY_SCORE };
        Some(Self { start_page, snapshot, target, legs, enough })
    }

    /// The next step from `view`. None once the route has arrived, failed or been left, which `graph` is told.
    pub(super) fn next_step(
        &mut self,
        graph: &mut Graph,
        view: &View,
        candidates: &[Candidate],
        can_step: bool,
    ) -> Option<Arc<Record>> {
        while let Some(leg) = self.legs.front_mut() {
            let was_blocked = view.history.first().is_some_and(|last| last.outcome == Outcome::Blocked);
            leg.blocked += u32::from(leg.taken > 0 && was_blocked);
            if let Some(record) = leg.steps.get(leg.taken).filter(|_| can_step && leg.blocked < MAX_BLOCKED) {
                if candidates.iter().any(|(_, keys)| graph.counts.score(keys) > self.enough) {
                    info!("the return stops early, since this page has an untried action");
                    // That says nothing against the route.
                    let returns = &mut graph.nodes[self.target].returns;
                    returns.failures = returns.failures.saturating_sub(1);
                    return None;
                }
                leg.taken += 1;
                return Some(record.clone());
            }
            let has_arrived = view.state == graph.nodes[leg.to].state.id;
            self.end_leg(graph, has_arrived);
            if !has_arrived {
                return None;
            }
        }
        let node = &mut graph.nodes[self.target];
        node.returns.failures = 0;
        // An action that the state no longer has is no reason to come again.
        node.actions.retain(|variant, _| candidates.iter().any(|(_, keys)| keys.variant == *variant));
        // Nor is the kind that it had among other rows, or the value that it had then.
        for (_, keys) in candidates {
            node.actions.entry(keys.variant).and_modify(|known| *known = *keys);
        }
        None
    }

    /// Tells `graph` whether the present leg ended where it should.
    pub(super) fn end_leg(&mut self, graph: &mut Graph, has_arrived: bool) {
        let Some(Leg { to, via, .. }) = self.legs.pop_front() else { return };
        if !has_arrived {
            info!("the return has failed: it did not reach state {}", graph.nodes[to].state.id);
        }
        let reliability = match via {
            Via::Address => Some(&mut graph.nodes[to].returns.by_address),
            Via::Restart => Some(&mut graph.nodes[to].returns.by_restart),
            Via::Snapshot => None,
            Via::Path(from, index) => {
                let edge = graph.nodes[from].edges.get_mut(&to);
                edge.and_then(|edge| edge.paths.get_mut(index)).map(|path| &mut path.reliability)
            }
        };
        match reliability {
            Some(it) if has_arrived => *it = Reliability { has_worked: true, failures: 0 },
            Some(it) => it.failures += 1,
            None => {}
        }
    }
}

impl Leg {
    fn new(steps: Vec<Arc<Record>>, to: usize, via: Via) -> Self {
        Self { steps, to, via, taken: 0, blocked: 0 }
    }
}

/// Dijkstra's search, from the node `start` and from every address that can be opened.
fn distances(graph: &Graph, start: usize) -> Vec<Option<Distance>> {
    let by_address = |node: &Node| {
        // In a single-page app many states have one address, and it shows one of them.
        let shown = graph.opened.get(node.address.as_ref()?);
        let cost = node.returns.by_address.cost(OPEN_COST);
        let cost = cost.filter(|_| shown.is_none_or(|state| *state == node.state.id))?;
        Some(Distance { cost, steps: 1, via: Some(Via::Address) })
    };
    let mut distances: Vec<_> = graph.nodes.iter().map(by_address).collect();
    distances[start] = Some(Distance { cost: 0.0, steps: 0, via: None });
    // Floats that are not negative sort as their bits do.
    let entry = |position: usize, cost: f32| Reverse((cost.to_bits(), position));
    let known = distances.iter().enumerate().filter_map(|(position, it)| Some(entry(position, (*it)?.cost)));
    let mut queue: BinaryHeap<_> = known.collect();
    while let Some(Reverse((bits, from))) = queue.pop() {
        let Some(here) = distances[from].filter(|it| it.cost.to_bits() == bits) else { continue };
        for (&to, edge) in graph.nodes[from].edges.iter().filter(|(to, _)| !is_error_page(&graph.nodes[**to]))
        {
            for (index, path) in edge.paths.iter().enumerate() {
                let length = path.steps.len() as f32 + if path.writes { WRITE_COST } else { 0.0 };
                let Some(cost) = path.reliability.cost(length).map(|cost| here.cost + cost) else { continue };
                if distances[to].is_none_or(|known| cost < known.cost) {
                    let steps = here.steps + path.steps.len();
                    distances[to] = Some(Distance { cost, steps, via: Some(Via::Path(from, index)) });
                    queue.push(entry(to, cost));
                }
            }
        }
    }
    distances
}

fn legs(graph: &Graph, distances: &[Option<Distance>], mut to: usize) -> VecDeque<Leg> {
    let mut legs = VecDeque::new();
    while let Some(via) = distances[to].and_then(|distance| distance.via) {
        let Via::Path(from, index) = via else {
            let steps = graph.nodes[to].address.iter().map(|address| Arc::new(Record::visit(address)));
            legs.push_front(Leg::new(steps.collect(), to, via));
            break;
        };
        legs.push_front(Leg::new(graph.nodes[from].edges[&to].paths[index].steps.clone(), to, via));
        to = from;
    }
    legs
}

fn is_error_page(node: &Node) -> bool {
    node.state.labels.contains(&Label::ErrorPage)
}

fn best_scores(node: &Node, counts: &ActionCounts) -> [f32; 3] {
    let scores = node.actions.values().map(|keys| counts.score(keys)).chain([0.0; 3]);
    scores.k_largest_by(3, f32::total_cmp).next_array().unwrap_or_default()
}

/// The score per step of going to a state at this cost and taking its best actions. Unknown counts as best.
fn rate(returns: &Returns, cost: f32) -> f32 {
    let Some([first, second, third]) = returns.best_scores else { return f32::INFINITY };
    let sums = [first, first + second, first + second + third];
    let rates = (1..).zip(sums).map(|(taken, sum)| sum / (cost + taken as f32));
    rates.fold(0.0, f32::max) / (1 << returns.failures) as f32
}

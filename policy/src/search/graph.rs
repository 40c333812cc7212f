//! The states that a run has reached, the paths between them, and the actions that each has.

use std::collections::BTreeMap;
use std::sync::Arc;

use domgym_env::{Action, Flag, Interaction, Label, Outcome, PageVerb, Record, Role, Verb, View};
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{ActionKeys, Candidate, subject_of};
use super::novelty::ActionCounts;
use crate::trajectory::{Location, Transition, is_filling};

/// Past this many, a state adds only actions of a kind that was never tried.
const MAX_ACTIONS: usize = 300;
const MAX_PATHS: usize = 3;
/// The steps within a state that are kept as the preparation for leaving it.
const MAX_PREPARATION: usize = 24;
const MAX_INHERITED_PATH: usize = 30;
/// A state is given up after this many failed returns in a row.
pub(super) const MAX_FAILED_RETURNS: u32 = 6;

/// What a run knows about the app. It is stored when a later run starts from it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Graph {
    /// In the order first seen.
    pub(super) nodes: Vec<Node>,
    /// The index of each state's node.
    pub(super) positions: FxHashMap<u32, usize>,
    /// What has been tried.
    #[serde(rename = "tries")]
    pub counts: ActionCounts,
    /// For each state, the one that reports count it as. Routes need every mix of open folds apart; a reader does not.
    #[serde(rename = "distinct", default)]
    merged: FxHashMap<u32, u32>,
    /// The places in the tree at which any page has had an action.
    #[serde(skip)]
    places: FxHashSet<u32>,
    /// The state that each address showed when it was last opened.
    #[serde(skip)]
    pub(super) opened: FxHashMap<String, u32>,
    /// Every kind of control that was seen, by subject, as it is reported if it is never used.
    pub(super) controls: FxHashMap<u32, Unreached>,
    /// How often a route was looked for.
    #[serde(skip)]
    pub(super) plans: u32,
}

/// What one page adds to the graph.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Discovery {
    /// For a new state, its title and labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<(String, Vec<Label>)>,
    #[serde(rename = "offers", skip_serializing_if = "Vec::is_empty")]
    actions: Vec<ActionKeys>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    controls: Vec<(u32, Unreached)>,
}

/// A page, with its near-duplicates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the other fields need no words")]
pub struct State {
    pub id: u32,
    /// Where it was first seen, relative to the app's origin unless it lies on another.
    pub url: String,
    pub title: String,
    pub labels: Vec<Label>,
    /// Whether an episode began in it.
    pub start: bool,
    pub first_step: u64,
    /// 0 if only the earlier run that this one started from reached it.
    pub visits: u64,
    /// How many kinds of control it has that were never used.
    pub untried: usize,
}

/// A control that was seen and never used, nor was any like it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unreached {
    /// The first state that had it.
    pub state: u32,
    /// Such as `link "Admin"`.
    pub description: String,
    /// Why it was not used.
    pub why: UnreachedReason,
}

/// Why a control was never used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the other variants need no words")]
pub enum UnreachedReason {
    /// The run ended first.
    Untried,
    Disabled,
    Covered,
    /// It leads out of scope, or matches an `avoid` pattern.
    Forbidden,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Node {
    pub state: State,
    /// By variant.
    #[serde(rename = "offers")]
    pub actions: BTreeMap<u32, ActionKeys>,
    /// An address that may show it.
    pub address: Option<String>,
    /// The start page, and the fewest steps from there that have led to it.
    #[serde(rename = "trail")]
    pub from_start: Option<(usize, Vec<Arc<Record>>)>,
    /// By the index of the node that they lead to.
    pub edges: BTreeMap<usize, Edge>,
    #[serde(skip)]
    pub returns: Returns,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Edge {
    pub description: String,
    pub count: u64,
    #[serde(rename = "ways")]
    pub paths: Vec<Path>,
}

/// Steps that have led from one state to another.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Path {
    pub steps: Vec<Arc<Record>>,
    pub writes: bool,
    #[serde(skip)]
    pub reliability: Reliability,
}

/// What is known about returning to one state.
#[derive(Debug, Clone, Default)]
pub(super) struct Returns {
    pub by_address: Reliability,
    pub by_restart: Reliability,
    /// If the run holds a snapshot of it: the steps that its episode had taken, and how many a restore replays.
    pub snapshot: Option<(usize, usize)>,
    /// Returns since the last that arrived. One under way counts, which keeps other workers away.
    pub failures: u32,
    /// A cache of its best actions' scores, best first.
    pub best_scores: Option<[f32; 3]>,
}

/// How often one way of reaching a state has worked.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Reliability {
    pub has_worked: bool,
    /// Since it last did.
    pub failures: u32,
}

impl Graph {
    /// Adds the page at which `trajectory`, begun on `start_page`, has ended at this `step` of the run. True if it
    /// has an action at a place in the tree where no page did: a new layout, and not just new data.
    pub fn add_page(
        &mut self,
        location: &Location,
        found: Discovery,
        start_page: usize,
        trajectory: &[Transition],
        step: u64,
    ) -> bool {
        let position = *self.positions.entry(location.state).or_insert(self.nodes.len());
        if position == self.nodes.len() {
            let (title, labels) = found.heading.unwrap_or_default();
            let state =
                State { id: location.state, url: location.url.clone(), title, labels, ..State::default() };
            self.nodes.push(Node { state, ..Node::default() });
        }
        let node = &mut self.nodes[position];
        if node.state.visits == 0 {
            node.state.first_step = step;
        }
        node.state.visits += 1;
        node.state.start |= trajectory.is_empty();
        let needed = || trajectory.iter().filter(|step| step.record.outcome != Outcome::NoEffect);
        if node.from_start.as_ref().is_none_or(|(_, known)| needed().count() < known.len()) {
            node.from_start = Some((start_page, needed().map(|step| step.record.clone()).collect()));
        }
        // Pages of one state differ in their rows, so the address follows the latest actions.
        if location.can_be_visited && (node.address.is_none() || !found.actions.is_empty()) {
            node.address = Some(location.url.clone());
        }
        // A state that was given up gets another try once it has been reached by chance.
        node.returns.failures = node.returns.failures.min(MAX_FAILED_RETURNS - 1);
        node.returns.best_scores = None;
        node.actions.extend(found.actions.iter().map(|keys| (keys.variant, *keys)));
        self.controls.extend(found.controls);
        self.add_edge(trajectory);
        let places = self.places.len();
        self.places.extend(found.actions.iter().filter(|keys| keys.is_layout).map(|keys| keys.place));
        self.places.len() > places
    }

    /// The state that reports count `state` as. For a new one, `like` is a known state that shows all that it does:
    /// see [`StateCounter`](domgym_env::StateCounter).
    pub fn reported_state(&self, state: u32, like: Option<u32>) -> u32 {
        let like = like.unwrap_or(state);
        *self.merged.get(&state).or(self.merged.get(&like)).unwrap_or(&like)
    }

    /// Fixes what [`Self::reported_state`] says for good, and returns it.
    pub fn merge_state(&mut self, state: u32, like: Option<u32>) -> u32 {
        let reported = self.reported_state(state, like);
        *self.merged.entry(state).or_insert(reported)
    }

    /// One step that has led from state `from` to state `to`.
    pub fn step_between(&self, from: u32, to: u32) -> Option<&Arc<Record>> {
        let edge = self.node(from)?.edges.get(self.positions.get(&to)?)?;
        edge.paths.iter().min_by_key(|path| path.steps.len())?.steps.last()
    }

    /// The fewest steps that have led to `state` from this start page.
    pub fn shortest_path(&self, start_page: usize, state: u32) -> Option<&Vec<Arc<Record>>> {
        self.node(state)?.from_start.as_ref().filter(|(page, _)| *page == start_page).map(|(_, steps)| steps)
    }

    /// Makes the actions of `state` go before all others, but for the links that a start page has too.
    pub fn focus_on(&mut self, state: u32) {
        let starts = self.nodes.iter().filter(|node| node.state.start).flat_map(|node| node.actions.values());
        let menu: FxHashSet<_> =
            starts.filter(|keys| keys.link_name.is_some()).map(|keys| keys.kind).collect();
        let kinds = self.node(state).into_iter().flat_map(|node| node.actions.values()).map(|keys| keys.kind);
        let kinds: Vec<_> = kinds.filter(|kind| !menu.contains(kind)).collect();
        self.counts.focus.extend(kinds);
        self.nodes.iter_mut().for_each(|node| node.returns.best_scores = None);
    }

    /// The graph for a later run to start from.
    pub fn for_next_run(mut self) -> Self {
        let actions = self.nodes.iter().flat_map(|node| node.actions.values());
        self.counts.reset_for_next_run(actions.flat_map(|keys| [keys.subject, keys.kind]));
        self.counts.focus.clear();
        for node in &mut self.nodes {
            (node.state.visits, node.state.first_step, node.returns) = Default::default();
            node.from_start.take_if(|(_, steps)| steps.len() > MAX_INHERITED_PATH);
            node.edges.values_mut().for_each(|edge| edge.count = 0);
        }
        self
    }

    /// Lets a later run go for something else than what has reached code before.
    pub fn forget_gains(&mut self) {
        self.counts.gains = Default::default();
    }

    /// What is new about `view`, which has these `candidates`.
    pub(super) fn discover(&self, view: &View, candidates: &[Candidate]) -> Discovery {
        let node = self.node(view.state);
        let has_room = node.is_none_or(|node| node.actions.len() < MAX_ACTIONS);
        // Some actions come and go with the focus and the text, and would not be there after a return.
        let is_new = |(action, keys): &&Candidate| {
            !matches!(action, Action::Page(_) | Action::Slot(_, Verb::Enter | Verb::Clear | Verb::PaneUp))
                && node.is_none_or(|node| !node.actions.contains_key(&keys.variant))
                && (has_room || !self.counts.has_tried(keys.kind))
        };
        let actions: Vec<_> = candidates.iter().filter(is_new).map(|(_, keys)| *keys).collect();
        let mut controls = Vec::new();
        for control in view.page.controls.iter().filter(|_| node.is_none() || !actions.is_empty()) {
            let why = match control {
                _ if control.is(Flag::Forbidden) => UnreachedReason::Forbidden,
                _ if control.is(Flag::Disabled) => UnreachedReason::Disabled,
                _ if control.is(Flag::Covered) => UnreachedReason::Covered,
                _ => UnreachedReason::Untried,
            };
            let subject = subject_of(view, control);
            if control.role != Role::Pane && self.controls.get(&subject).is_none_or(|seen| why < seen.why) {
                controls
                    .push((subject, Unreached { state: view.state, description: control.to_string(), why }));
            }
        }
        controls.sort_by_key(|(subject, seen)| (*subject, seen.why));
        controls.dedup_by_key(|(subject, _)| *subject);
        let heading = node.is_none().then(|| (view.page.title.clone(), view.labels.clone()));
        Discovery { heading, actions, controls }
    }

    fn node(&self, state: u32) -> Option<&Node> {
        self.positions.get(&state).map(|position| &self.nodes[*position])
    }

    /// Adds the last step of `trajectory` as an edge, if it led to another state.
    fn add_edge(&mut self, trajectory: &[Transition]) {
        let Some((last, earlier)) = trajectory.split_last() else { return };
        let interaction = &last.record.interaction;
        if let Interaction::Open(address) = interaction {
            self.opened.insert(address.clone(), last.to.state);
            return;
        }
        let [from, to] = [last.from, last.to.state].map(|state| self.positions.get(&state).copied());
        let Some((from, to)) = from.zip(to).filter(|(from, to)| from != to) else { return };
        let edge = self.nodes[from].edges.entry(to).or_default();
        edge.count += 1;
        // Going back and reloading lead elsewhere each time.
        let is_repeatable = !interaction.is(PageVerb::Back) && !interaction.is(PageVerb::Reload);
        if edge.description.is_empty() || (is_repeatable && edge.paths.is_empty()) {
            edge.description.clone_from(&last.record.description);
        }
        if !is_repeatable || last.record.outcome == Outcome::Error {
            return;
        }
        let within =
            earlier.iter().rev().take_while(|step| step.from == last.from && step.to.state == last.from);
        let mut steps: Vec<_> =
            within.filter(|step| step.record.outcome == Outcome::Changed).take(MAX_PREPARATION).collect();
        steps.reverse();
        let is_link = last.record.target().is_some_and(|target| target.role == Role::Link);
        let may_work_alone = is_link || !steps.iter().any(|step| is_filling(&step.record));
        steps.push(last);
        edge.add_path(&steps);
        if may_work_alone {
            edge.add_path(&[last]);
        }
    }
}

impl Discovery {
    /// How many kinds of control it has that no page had, or had only out of reach.
    pub fn new_controls(&self) -> usize {
        self.controls.iter().filter(|(_, seen)| seen.why == UnreachedReason::Untried).count()
    }
}

impl Edge {
    /// Keeps a path that is shorter than all that still work. The first stays, as it may prepare the most.
    fn add_path(&mut self, steps: &[&Transition]) {
        let is_as_good =
            |path: &Path| path.steps.len() <= steps.len() && path.reliability.cost(1.0).is_some();
        if self.paths.iter().any(is_as_good) {
            return;
        }
        if self.paths.len() == MAX_PATHS {
            self.paths.remove(1);
        }
        self.paths.push(Path {
            steps: steps.iter().map(|step| step.record.clone()).collect(),
            writes: steps.iter().any(|step| step.wrote),
            reliability: Reliability::default(),
        });
    }
}

impl Reliability {
    /// What something of this `length` costs once its failures are counted; None if it mostly fails.
    pub fn cost(self, length: f32) -> Option<f32> {
        (self.failures < 2 + u32::from(self.has_worked)).then_some(length * 4f32.powi(self.failures as i32))
    }
}

//! What actions led to in an app, recorded so that it can be played again with no browser.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::action::{Action, Outcome, PageVerb, Record};
use crate::driver::Sighting;
use crate::observation::{Observation, View, layout};
use crate::page::{Control, Page, Role};
use crate::signal::Signal;
use crate::text::StableHasher;

const FORMAT: u32 = 1;
/// The pages that one action has led to, of which a play takes one by chance.
const MOST_DESTINATIONS: usize = 3;
/// Past this many pages, only steps that lead to a known one are added.
const MOST_PAGES: usize = 5000;

/// The pages of an app and the actions between them. See [`Env::record_graph`](crate::Env::record_graph).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StateGraph {
    format: u32,
    /// Actions are keyed by states and families of controls, which are fixed for a layout.
    layout: u32,
    pages: Vec<Page>,
    start: Effect,
    effects: BTreeMap<u32, Effect>,
    #[serde(skip)]
    page_numbers: FxHashMap<u64, usize>,
}

/// All that one kind of action was seen to do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Effect {
    /// Empty for an action that left the page as it was.
    destinations: Vec<usize>,
    navigates: bool,
    functions: BTreeSet<u64>,
    signals: Vec<Signal>,
}

impl Default for StateGraph {
    fn default() -> Self {
        let (pages, start, effects, page_numbers) = Default::default();
        Self { format: FORMAT, layout: layout::VERSION, pages, start, effects, page_numbers }
    }
}

impl StateGraph {
    /// Reads a graph that was written as JSON. The error says what is wrong with it.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versions {
            format: u32,
            layout: u32,
        }
        let damaged = |error: serde_json::Error| format!("it is damaged, or no state graph: {error}");
        let Versions { format, layout } = serde_json::from_str(text).map_err(damaged)?;
        if (format, layout) != (FORMAT, layout::VERSION) {
            return Err(format!(
                "it has format {format} and layout {layout}, which this version cannot read"
            ));
        }
        let graph: Self = serde_json::from_str(text).map_err(damaged)?;
        let is_lost = |effect: &Effect| effect.destinations.iter().any(|page| *page >= graph.pages.len());
        if graph.start.destinations.is_empty() || is_lost(&graph.start) || graph.effects.values().any(is_lost)
        {
            return Err("it has no start page, or lacks a page that it leads to".into());
        }
        Ok(graph)
    }

    pub(crate) fn add_start(&mut self, page: &Page, sighting: &Sighting) {
        if let Some(number) = self.number_of(page) {
            self.start.add(Some(number), sighting);
        }
    }

    pub(crate) fn add_step(&mut self, before: &View, record: &Record, after: &Page, sighting: &Sighting) {
        let destination = match record.outcome {
            Outcome::Pending | Outcome::Blocked => return,
            _ if sighting.dead || record.verb == PageVerb::Back.name() => return,
            _ if record.is_visit() || record.is_gesture() => return,
            Outcome::NoEffect => None,
            _ => match self.number_of(after) {
                None => return,
                number => number,
            },
        };
        let effect = self.effects.entry(key_of_record(before, record)).or_default();
        effect.add(destination, sighting);
        effect.navigates |= record.outcome == Outcome::Navigated;
    }

    /// Pages that have the same controls in the same condition are kept once, without their text.
    fn number_of(&mut self, page: &Page) -> Option<usize> {
        let mut hasher = StableHasher::default();
        hasher.number(crate::identity::state_of(page).into());
        let conditions = page.controls.iter().map(|control| {
            let flags = control.flags.iter().fold(0u64, |bits, flag| bits | 1 << flag as u32);
            flags << 32 | u64::from(control.family)
        });
        conditions.collect::<BTreeSet<_>>().into_iter().for_each(|condition| hasher.write_u64(condition));
        if let Some(number) = self.page_numbers.get(&hasher.finish()) {
            return Some(*number);
        }
        let number = Some(self.pages.len()).filter(|number| *number < MOST_PAGES)?;
        self.pages.push(Page { text: String::new(), ..page.clone() });
        self.page_numbers.insert(hasher.finish(), number);
        Some(number)
    }
}

impl Effect {
    fn add(&mut self, destination: Option<usize>, sighting: &Sighting) {
        let has_room = self.destinations.len() < MOST_DESTINATIONS;
        let destination = destination.filter(|page| has_room && !self.destinations.contains(page));
        self.destinations.extend(destination);
        self.functions.extend(&sighting.functions);
        if self.signals.is_empty() {
            let bare = |signal: &Signal| Signal { evidence: Vec::new(), ..signal.clone() };
            self.signals = sighting.signals.iter().map(bare).collect();
        }
    }
}

/// A walk through a graph, in the place of a browser.
pub(crate) struct Rehearsal {
    graph: Arc<StateGraph>,
    page: usize,
    earlier_pages: Vec<usize>,
    chance: StableHasher,
}

impl Rehearsal {
    pub fn new(graph: Arc<StateGraph>) -> Self {
        Self { graph, page: 0, earlier_pages: Vec::new(), chance: StableHasher::default() }
    }

    pub fn open(&mut self, seed: u64) -> Sighting {
        self.earlier_pages.clear();
        self.chance = *StableHasher::default().number(seed);
        self.undergo(&self.graph.clone().start)
    }

    pub fn perform(&mut self, before: &View, record: &Record) -> Sighting {
        if record.verb == PageVerb::Back.name() {
            self.page = self.earlier_pages.pop().unwrap_or(self.page);
            return Sighting { navigated: true, ..self.undergo(&Effect::default()) };
        }
        let (graph, nothing) = (self.graph.clone(), Effect::default());
        let effect = graph.effects.get(&key_of_record(before, record)).unwrap_or(&nothing);
        self.earlier_pages.extend(effect.navigates.then_some(self.page));
        self.undergo(effect)
    }

    /// Masks the actions whose effect is not known.
    pub fn narrow(&self, observation: &mut Observation) {
        let view = &observation.view;
        let is_known = |action: &Action| {
            let control = match *action {
                Action::Page(PageVerb::Wait | PageVerb::Back) => return true,
                Action::Page(_) => None,
                Action::Slot(slot, _) => view.control(slot),
            };
            view.pending.is_some() || self.graph.effects.contains_key(&key(view, action.verb_name(), control))
        };
        let unknown: Vec<Action> = observation.actions().filter(|action| !is_known(action)).collect();
        unknown.iter().for_each(|action| observation.mask[action.index()] = 0);
    }

    fn undergo(&mut self, effect: &Effect) -> Sighting {
        let draw = self.chance.number(1).finish() as usize;
        let drawn = effect.destinations.get(draw % effect.destinations.len().max(1));
        self.page = drawn.copied().unwrap_or(self.page);
        let page = self.graph.pages.get(self.page).cloned().unwrap_or_default();
        Sighting {
            page: Page { can_go_back: !self.earlier_pages.is_empty(), ..page },
            functions: effect.functions.iter().copied().collect(),
            signals: effect.signals.clone(),
            navigated: effect.navigates,
            had_effect: drawn.is_some(),
            ..Sighting::default()
        }
    }
}

fn key_of_record(view: &View, record: &Record) -> u32 {
    let target = record.target.as_ref();
    let control = target.and_then(|target| view.page.controls.iter().find(|control| control.id == target.id));
    key(view, &record.verb, control)
}

/// A link to an address does the same in any state, and so joins up much more of a graph.
fn key(view: &View, verb: &str, control: Option<&Control>) -> u32 {
    let leads_away = |link: &Control| link.href.as_ref().is_some_and(|href| !href.ends_with('#'));
    let is_link = control.is_some_and(|control| control.role == Role::Link && leads_away(control));
    let (state, family) = (if is_link { 0 } else { view.state }, control.map_or(0, Control::family));
    StableHasher::default().number(state.into()).number(family.into()).text(verb).finish() as u32
}

//! What actions led to in an app, recorded so that it can be played again with no browser.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::sync::Arc;

use async_trait::async_trait;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Dom, Driver, Network, Reaction};
use crate::action::{Interaction, Outcome, PageVerb, Record};
use crate::error::Result;
use crate::page::{Control, Page, Role, Signal, state_of};
use crate::text::StableHasher;

const FORMAT: u32 = 1;
/// Actions are keyed by states and families of controls, as this observation layout defines them.
const LAYOUT: u32 = 1;
/// The pages that one action has led to, of which a play takes one by chance.
const MOST_DESTINATIONS: usize = 3;
/// Past this many pages, only steps that lead to a known one are added.
const MOST_PAGES: usize = 5000;

/// The pages of an app and the actions between them. See [`Env::record_graph`](crate::Env::record_graph).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StateGraph {
    format: u32,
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
        Self { format: FORMAT, layout: LAYOUT, pages, start, effects, page_numbers }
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
        if (format, layout) != (FORMAT, LAYOUT) {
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

    pub(crate) fn add_start(&mut self, page: &Page, reaction: &Reaction) {
        if let Some(number) = self.number_of(page) {
            self.start.add(Some(number), reaction);
        }
    }

    pub(crate) fn add_step(&mut self, before: &Page, record: &Record, after: &Page, reaction: &Reaction) {
        let destination = match record.outcome {
            Outcome::Pending | Outcome::Blocked => return,
            _ if reaction.is_dead || record.interaction.is(PageVerb::Back) => return,
            _ if record.is_visit() || record.interaction.is_gesture() => return,
            Outcome::NoEffect => None,
            _ => match self.number_of(after) {
                None => return,
                number => number,
            },
        };
        let control = record.target().and_then(|target| before.controls.iter().find(|it| it.id == target.id));
        let key = key(state_of(before), record.interaction.verb_name(), control);
        let effect = self.effects.entry(key).or_default();
        effect.add(destination, reaction);
        effect.navigates |= record.outcome == Outcome::Navigated;
    }

    /// Pages that have the same controls in the same condition are kept once, without their text.
    fn number_of(&mut self, page: &Page) -> Option<usize> {
        let mut hasher = StableHasher::default();
        hasher.number(state_of(page).into());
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
    fn add(&mut self, destination: Option<usize>, reaction: &Reaction) {
        let has_room = self.destinations.len() < MOST_DESTINATIONS;
        let destination = destination.filter(|page| has_room && !self.destinations.contains(page));
        self.destinations.extend(destination);
        self.functions.extend(&reaction.functions);
        if self.signals.is_empty() {
            let bare = |signal: &Signal| Signal { evidence: Vec::new(), ..signal.clone() };
            self.signals = reaction.signals.iter().map(bare).collect();
        }
    }
}

/// The driver that walks through a graph, in the place of a browser.
pub(crate) struct Recorded {
    graph: Arc<StateGraph>,
    page: usize,
    state: u32,
    earlier_pages: Vec<usize>,
    random: StableHasher,
}

#[async_trait]
impl Driver for Recorded {
    async fn open(&mut self, seed: u64, _: &str) -> Result<Reaction> {
        self.earlier_pages.clear();
        self.random = *StableHasher::default().number(seed);
        Ok(self.apply(&self.graph.clone().start))
    }

    async fn perform(&mut self, interaction: &Interaction<&Control>) -> Result<Reaction> {
        let (graph, nothing) = (self.graph.clone(), Effect::default());
        if interaction.is(PageVerb::Back) {
            self.page = self.earlier_pages.pop().unwrap_or(self.page);
            return Ok(Reaction { navigated: true, ..self.apply(&nothing) });
        }
        let key = key(self.state, interaction.verb_name(), interaction.control().copied());
        let effect = graph.effects.get(&key).unwrap_or(&nothing);
        self.earlier_pages.extend(effect.navigates.then_some(self.page));
        Ok(self.apply(effect))
    }

    fn is_live(&self) -> bool {
        false
    }

    fn knows(&self, verb: &str, control: Option<&Control>) -> bool {
        [PageVerb::Wait.name(), PageVerb::Back.name()].contains(&verb)
            || self.graph.effects.contains_key(&key(self.state, verb, control))
    }
}

impl Dom for Recorded {}

impl Network for Recorded {}

impl Recorded {
    pub fn new(graph: Arc<StateGraph>) -> Self {
        Self { graph, page: 0, state: 0, earlier_pages: Vec::new(), random: StableHasher::default() }
    }

    fn apply(&mut self, effect: &Effect) -> Reaction {
        let draw = self.random.number(1).finish() as usize;
        let drawn = effect.destinations.get(draw % effect.destinations.len().max(1));
        self.page = drawn.copied().unwrap_or(self.page);
        let page = self.graph.pages.get(self.page).cloned().unwrap_or_default();
        self.state = state_of(&page);
        Reaction {
            page: Page { can_go_back: !self.earlier_pages.is_empty(), ..page },
            functions: effect.functions.iter().copied().collect(),
            signals: effect.signals.clone(),
            navigated: effect.navigates,
            had_effect: drawn.is_some(),
            ..Reaction::default()
        }
    }
}

/// A link to an address does the same in any state, and so joins up much more of a graph.
fn key(state: u32, verb: &str, control: Option<&Control>) -> u32 {
    let leads_away = |link: &Control| link.href.as_ref().is_some_and(|href| !href.ends_with('#'));
    let is_link = control.is_some_and(|control| control.role == Role::Link && leads_away(control));
    let (state, family) = (if is_link { 0 } else { state }, control.map_or(0, Control::family));
    StableHasher::default().number(state.into()).number(family.into()).text(verb).finish() as u32
}

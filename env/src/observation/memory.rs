//! What the agent has seen and tried: the source of novelty, of try counts and of the history layer.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::states::StateCounter;
use super::view::Tries;
use crate::action::{Outcome, PageVerb, Record};
use crate::address::local_part;
use crate::page::{Control, Page, Signal, state_of};
use crate::text::{StableHasher, hash};
use crate::values::SpentEdges;

/// The rows of the history layer.
pub const HISTORY_ROWS: usize = 8;

/// What an action is done to: a control, one of its arguments, or the page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    id: u32,
    family: u32,
    place: u32,
}

impl Subject {
    pub fn control(control: &Control) -> Self {
        Self { id: control.id.0, family: control.family, place: control.place }
    }

    /// Keys in an editor are no try of it: typing into it is still to be done.
    pub fn of_record(record: &Record, page: &Page) -> Self {
        let target = record.target().filter(|_| !record.interaction.is_gesture());
        let control = target.and_then(|target| page.controls.iter().find(|control| control.id == target.id));
        control.map(Self::control).unwrap_or_default()
    }

    pub fn argument(control: &Control, text: &str) -> Self {
        let with = |key: u32| StableHasher::default().number(key.into()).text(text).finish() as u32;
        Self { id: with(control.id.0), family: with(control.family), place: control.family }
    }
}

/// A step as the history layer keeps it.
#[derive(Debug, Clone)]
pub(crate) struct Past {
    /// The name of its verb: `pick` for a second pick. One that the layout has no column for sets none.
    pub verb: &'static str,
    pub record: Arc<Record>,
    pub novel: bool,
    pub new_functions: u32,
}

/// How the actions at one place in the tree have paid.
#[derive(Debug, Clone, Copy, Default)]
struct PlaceTally {
    total: u32,
    fruitless: u32,
    functions: f32,
}

#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    total: u32,
    novel: u32,
    last: Option<Outcome>,
    episode: u32,
    step: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub spent_edges: SpentEdges,
    pub distinct_states: StateCounter,
    /// Visits by state.
    states: FxHashMap<u32, u32>,
    functions: FxHashSet<u64>,
    findings: FxHashSet<String>,
    addresses: FxHashSet<u64>,
    tallies: FxHashMap<u32, Tally>,
    families: FxHashMap<u32, u32>,
    places: FxHashMap<u32, PlaceTally>,
    /// For each control of the present page, the step that brought it up: 0 if it was there from the start.
    shown_since: FxHashMap<u32, u32>,
    tries_in_state: FxHashMap<(u32, u32), u32>,
    /// Counts by state, subject and verb.
    actions: FxHashMap<(u32, u32, &'static str), u32>,
    history: VecDeque<Past>,
    state: u32,
    episode: u32,
    steps: u32,
    steps_since_novelty: u32,
}

impl Memory {
    /// Starts an episode that remembers what the earlier ones saw.
    pub fn next_episode(&mut self) {
        self.history.clear();
        self.shown_since.clear();
        self.episode += 1;
        self.steps = 0;
        self.steps_since_novelty = 0;
    }

    /// Notes that the agent is on `page`. True if that shows something new.
    pub fn arrive(&mut self, page: &Page) -> bool {
        self.state = state_of(page);
        self.addresses.insert(hash(local_part(&page.url)));
        let now = if self.shown_since.is_empty() { 0 } else { self.steps + 1 };
        let since = |id: u32| (id, self.shown_since.get(&id).copied().unwrap_or(now));
        self.shown_since = page.controls.iter().map(|control| since(control.id.0)).collect();
        *self.states.entry(self.state).or_default() += 1;
        let known = self.distinct_states.count();
        self.distinct_states.arrive(self.state, page);
        self.distinct_states.count() > known
    }

    /// Notes functions that ran, and counts the new ones.
    pub fn add_functions(&mut self, functions: &[u64]) -> u32 {
        functions.iter().filter(|function| self.functions.insert(**function)).count() as u32
    }

    /// Notes signs of bugs, and counts the new bugs.
    pub fn add_findings(&mut self, signals: &[Signal]) -> u32 {
        signals.iter().filter(|signal| self.findings.insert(signal.fingerprint())).count() as u32
    }

    /// Notes an action taken in state `from`. True if it had been taken there before.
    pub fn add_step(&mut self, from: u32, subject: Subject, past: Past) -> bool {
        self.steps += 1;
        self.steps_since_novelty = if past.novel { 0 } else { self.steps_since_novelty + 1 };
        let tally = self.tallies.entry(subject.id).or_default();
        *tally = Tally {
            total: tally.total + 1,
            novel: tally.novel + u32::from(past.novel),
            last: Some(past.record.outcome),
            episode: self.episode,
            step: self.steps,
        };
        *self.families.entry(subject.family).or_default() += 1;
        let place = self.places.entry(subject.place).or_default();
        *place = PlaceTally {
            total: place.total + 1,
            fruitless: if past.novel { 0 } else { place.fruitless + 1 },
            functions: (place.functions + past.new_functions as f32) / 2.0,
        };
        *self.tries_in_state.entry((from, subject.id)).or_default() += 1;
        let count = self.actions.entry((from, subject.id, past.verb)).or_default();
        *count += 1;
        self.history.push_front(past);
        self.history.truncate(HISTORY_ROWS);
        *count > 1
    }

    pub fn tries(&self, subject: Subject, href: Option<&str>) -> Tries {
        let tally = self.tallies.get(&subject.id).copied().unwrap_or_default();
        let place = self.places.get(&subject.place).copied().unwrap_or_default();
        let since = self.shown_since.get(&subject.id).filter(|since| **since > 0);
        Tries {
            nearby: place.total,
            nearby_fruitless: place.fruitless,
            nearby_functions: place.functions.ceil() as u32,
            shown_for: since.map(|since| self.steps.saturating_sub(*since)),
            total: tally.total,
            here: self.tries_in_state.get(&(self.state, subject.id)).copied().unwrap_or(0),
            alike: self.families.get(&subject.family).copied().unwrap_or(0),
            novel: tally.novel,
            last: tally.last,
            age: (tally.total > 0 && tally.episode == self.episode).then(|| self.steps - tally.step),
            visited: href.is_some_and(|href| self.addresses.contains(&hash(local_part(href)))),
        }
    }

    pub fn page_tries(&self) -> Vec<u32> {
        let count = |verb: &PageVerb| self.actions.get(&(self.state, Subject::default().id, verb.name()));
        PageVerb::ALL.iter().map(|verb| count(verb).copied().unwrap_or(0)).collect()
    }

    pub fn state(&self) -> u32 {
        self.state
    }

    pub fn state_visits(&self) -> u32 {
        self.states.get(&self.state).copied().unwrap_or(0)
    }

    pub fn steps(&self) -> u32 {
        self.steps
    }

    pub fn steps_since_novelty(&self) -> u32 {
        self.steps_since_novelty
    }

    /// The last steps, latest first.
    pub fn past(&self) -> impl Iterator<Item = &Past> {
        self.history.iter()
    }

    pub fn history(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.past().map(|past| &past.record)
    }
}

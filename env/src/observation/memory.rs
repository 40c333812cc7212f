//! What the agent has seen and tried: the source of novelty, of try counts and of the history layer.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::hash::Hasher;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::changes::Changes;
use super::states::StateCounter;
use super::view::{Tries, View};
use crate::action::{Outcome, PageVerb, Record};
use crate::address::local_part;
use crate::layout::HISTORY_ROWS;
use crate::page::{Control, Coverage, Page, Signal, state_of};
use crate::text::{StableHasher, hash};
use crate::values::SpentEdges;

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
    pub fn of_record(record: &Record, view: &View) -> Self {
        view.target_of(record)
            .filter(|_| !record.interaction.is_gesture())
            .map(Self::control)
            .unwrap_or_default()
    }

    /// An argument of an action on this subject.
    pub fn argument(self, text: &str) -> Self {
        let with = |key: u32| StableHasher::default().number(key.into()).text(text).finish() as u32;
        Self { id: with(self.id), family: with(self.family), place: self.family }
    }
}

/// A step as the history layer keeps it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Past {
    /// The name of its verb: `pick` for a second pick. One that the layout has no column for sets none.
    pub verb: Cow<'static, str>,
    pub record: Arc<Record>,
    pub novel: bool,
    pub new_functions: u32,
}

/// What the actions on one subject, or at one place in the tree, have reached.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Count {
    total: u32,
    novel: u32,
    since_novel: u32,
    /// A running mean of the new functions.
    functions: f32,
    /// The outcome of the latest, with its episode and step.
    last: Option<(Outcome, u32, u32)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// Shared with the episode's values, and saved with those.
    #[serde(skip)]
    pub spent_edges: SpentEdges,
    pub distinct_states: StateCounter,
    pub changes: Changes,
    /// Visits by state.
    states: FxHashMap<u32, u32>,
    functions: FxHashSet<u64>,
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    lines: Coverage,
    findings: FxHashSet<String>,
    addresses: FxHashSet<u64>,
    subjects: FxHashMap<u32, Count>,
    families: FxHashMap<u32, u32>,
    places: FxHashMap<u32, Count>,
    /// For each control of the present page, the step at which it appeared: 0 if it was there from the start.
    shown_since: FxHashMap<u32, u32>,
    /// The count of each verb, by state and subject.
    verbs: FxHashMap<(u32, u32), FxHashMap<Cow<'static, str>, u32>>,
    /// The last steps, latest first.
    pub history: VecDeque<Past>,
    pub state: u32,
    episode: u32,
    pub steps: u32,
    pub steps_since_novelty: u32,
}

impl Memory {
    /// Starts an episode that remembers what the earlier ones saw.
    pub fn next_episode(&mut self) {
        self.history.clear();
        self.shown_since.clear();
        self.changes = Changes::default();
        self.episode += 1;
        self.steps = 0;
        self.steps_since_novelty = 0;
    }

    /// Notes that the agent is on `page`. True if that shows something new, or is in a `given` state that is.
    pub fn arrive(&mut self, page: &Page, given: Option<u32>) -> bool {
        self.state = given.unwrap_or_else(|| state_of(page));
        self.changes.arrive(page);
        self.addresses.insert(hash(local_part(&page.url)));
        let now = if self.shown_since.is_empty() { 0 } else { self.steps + 1 };
        let since = |id: u32| (id, self.shown_since.get(&id).copied().unwrap_or(now));
        self.shown_since = page.controls.iter().map(|control| since(control.id.0)).collect();
        *self.states.entry(self.state).or_default() += 1;
        let known = self.distinct_states.count();
        given.into_iter().for_each(|state| self.distinct_states.add(state));
        self.distinct_states.arrive(self.state, page);
        self.distinct_states.count() > known
    }

    /// Notes functions that ran, and counts the new ones.
    pub fn add_functions(&mut self, functions: &[u64]) -> u32 {
        functions.iter().filter(|function| self.functions.insert(**function)).count() as u32
    }

    /// Notes lines that the server ran, and counts the new ones.
    pub fn add_lines(&mut self, coverage: &Coverage) -> u32 {
        let new = coverage.without(&self.lines);
        self.lines.add(&new);
        new.count() as u32
    }

    /// Notes signs of bugs, and counts the new bugs.
    pub fn add_findings(&mut self, signals: &[Signal]) -> u32 {
        signals.iter().filter(|signal| self.findings.insert(signal.fingerprint())).count() as u32
    }

    /// Notes an action taken in state `from`. True if it had been taken there before.
    pub fn add_step(&mut self, from: u32, subject: Subject, past: Past) -> bool {
        self.steps += 1;
        self.steps_since_novelty = if past.novel { 0 } else { self.steps_since_novelty + 1 };
        for count in
            [self.subjects.entry(subject.id).or_default(), self.places.entry(subject.place).or_default()]
        {
            count.total += 1;
            count.novel += u32::from(past.novel);
            count.since_novel = if past.novel { 0 } else { count.since_novel + 1 };
            count.functions = (count.functions + past.new_functions as f32) / 2.0;
            count.last = Some((past.record.outcome, self.episode, self.steps));
        }
        *self.families.entry(subject.family).or_default() += 1;
        let count = self.verbs.entry((from, subject.id)).or_default().entry(past.verb.clone()).or_default();
        *count += 1;
        self.history.push_front(past);
        self.history.truncate(HISTORY_ROWS);
        *count > 1
    }

    pub fn tries(&self, subject: Subject, href: Option<&str>) -> Tries {
        let own = self.subjects.get(&subject.id).copied().unwrap_or_default();
        let place = self.places.get(&subject.place).copied().unwrap_or_default();
        let since = self.shown_since.get(&subject.id).filter(|since| **since > 0);
        Tries {
            nearby: place.total,
            nearby_fruitless: place.since_novel,
            nearby_functions: place.functions.ceil() as u32,
            shown_for: since.map(|since| self.steps.saturating_sub(*since)),
            total: own.total,
            here: self.verbs.get(&(self.state, subject.id)).map_or(0, |verbs| verbs.values().sum()),
            alike: self.families.get(&subject.family).copied().unwrap_or(0),
            novel: own.novel,
            last: own.last.map(|(outcome, ..)| outcome),
            age: own.last.and_then(|(_, episode, step)| (episode == self.episode).then(|| self.steps - step)),
            visited: href.is_some_and(|href| self.addresses.contains(&hash(local_part(href)))),
        }
    }

    pub fn page_tries(&self, page_verbs: &[PageVerb]) -> Vec<u32> {
        let verbs = self.verbs.get(&(self.state, Subject::default().id));
        page_verbs.iter().map(|verb| verbs.and_then(|it| it.get(verb.name())).copied().unwrap_or(0)).collect()
    }

    pub fn state_visits(&self) -> u32 {
        self.states.get(&self.state).copied().unwrap_or(0)
    }
}

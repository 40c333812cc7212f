//! Everything that a run knows. It changes by events alone, so the stored events bring it back.

mod event;
mod findings;
mod measures;
mod rates;
mod reporting;
mod usability;

use std::collections::BTreeMap;

use domgym_env::Outcome;

pub use self::event::{Call, Event, Opening, Sight, Stride};
pub use self::findings::{Admission, Entries, Entry, Sighting, Verdict};
pub use self::measures::Measures;
use self::rates::Rates;
use self::usability::Usage;
pub use self::usability::{Usability, obstacles};
use crate::graph::{Graph, Offer};
use crate::store::format::{Finding, Recheck, When};
use crate::store::login_wall::Gate;
use crate::store::trajectory::{Footstep, Spot, Trail, touched_page};

const MOST_WARNINGS: usize = 50;
/// Of warnings that end alike, so that many of one sort cannot crowd out the rest.
const MOST_ALIKE: usize = 10;
const WARNING_ENDING: usize = 24;

#[derive(Debug, Default)]
pub struct Ledger {
    /// None until the run has begun.
    pub call: Option<Call>,
    pub now: When,
    pub episodes: u64,
    pub graph: Graph,
    pub entries: Entries,
    pub measures: Measures,
    pub rates: Rates,
    pub gate: Gate,
    pub usage: Usage,
    pub inherited: bool,
    /// The findings of the earlier run that this one started from.
    pub adopted: Vec<Finding>,
    pub rechecked: Vec<Recheck>,
    /// The seconds spent on replays.
    pub replaying: f64,
    /// Each once, in the order first seen.
    warnings: Vec<String>,
    ignored: BTreeMap<String, u64>,
    /// By worker.
    running: BTreeMap<u32, Episode>,
}

/// The episode that a worker is in.
#[derive(Debug, Default)]
pub struct Episode {
    pub number: u64,
    pub start_page: usize,
    pub seed: u64,
    pub spot: Spot,
    pub trail: Trail,
    /// Of the page that it is on.
    pub usability: Usability,
    /// Whether its last step reached new code, a new layout, a new write or a new finding.
    pub fruitful: bool,
    actions: Vec<u32>,
}

impl Ledger {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Called(call) => self.call = Some(*call),
            Event::Inherited(graph) => (self.graph, self.inherited) = (*graph, true),
            Event::Adopted(findings) => self.adopted = findings,
            Event::Rechecked(recheck) => self.rechecked.push(recheck),
            Event::Episode(opening) => self.open(*opening),
            Event::Step(stride) => self.step(*stride),
            Event::TimedOut(seconds) => self.now.seconds = seconds,
            Event::Judged(verdict) => self.entries.judge(*verdict),
            Event::Rated(id, replays) => self.rates.note_replays(id, replays),
            Event::Replayed(seconds) => self.replaying += seconds,
            Event::Warned(warning) => self.warnings.push(warning),
        }
    }

    /// The episode that `worker` began last.
    pub fn episode(&self, worker: u32) -> &Episode {
        &self.running[&worker]
    }

    /// Whether `warning` is new, and there is room for it.
    pub fn would_warn(&self, warning: &str) -> bool {
        let ending = &warning.as_bytes()[warning.len().saturating_sub(WARNING_ENDING)..];
        let alike = || self.warnings.iter().filter(|known| known.as_bytes().ends_with(ending));
        self.warnings.len() < MOST_WARNINGS
            && alike().count() < MOST_ALIKE
            && alike().all(|known| known != warning)
    }

    fn open(&mut self, Opening { worker, start_page, seed, seconds, sight }: Opening) {
        self.episodes += 1;
        self.now.seconds = seconds;
        let mut episode = Episode { number: self.episodes, start_page, seed, ..Episode::default() };
        self.rates.count(start_page as u32, sight.signals.iter().map(|(id, _)| id));
        episode.fruitful = self.take_in(sight, &mut episode);
        self.running.insert(worker, episode);
    }

    fn step(&mut self, Stride { line, offer, culprit, must_act, refused, sight }: Stride) {
        let mut episode = self.running.remove(&line.worker).unwrap_or_default();
        self.now = When { step: line.step, seconds: line.seconds };
        let known_writes = self.measures.writes.len();
        self.measures.count(&line, offer.as_ref(), &mut episode.actions);
        let touched = touched_page(&line.record);
        if touched {
            let kind = offer.map_or_else(|| Offer::of_address(&sight.spot.url).kind, |offer| offer.kind);
            self.rates.count(kind, line.findings.iter());
            let (record, wrote) = (line.record.clone(), !line.writes.is_empty());
            episode.trail.push(Footstep { record, from: episode.spot.state, to: sight.spot.clone(), wrote });
        }
        episode.fruitful = self.take_in(sight, &mut episode) || self.measures.writes.len() > known_writes;
        if let Some(offer) = offer.filter(|_| line.record.outcome != Outcome::Pending) {
            self.graph.tries.note(&offer, episode.fruitful);
            if line.writes.iter().any(|route| route.starts_with("POST")) {
                self.graph.tries.note_write(offer.kind);
            }
            if let domgym_env::Interaction::Type(_, domgym_env::Value { recipe, .. }) =
                &line.record.interaction
                && offer.after.is_some()
            {
                let workers = self.call.as_ref().map_or(1, |call| call.heading.workers);
                self.graph.tries.note_edge(offer.kind, recipe, workers);
            }
            refused.into_iter().for_each(|refused| self.graph.tries.note_sending(offer.subject, refused));
            if must_act && touched {
                self.entries.note_click(offer.subject, &episode, self.now);
            }
        }
        // Only now, or a link's first try would seem its second.
        self.graph.tries.note_address(&episode.spot.url);
        culprit.into_iter().for_each(|kind| self.graph.tries.note_hang(kind));
        self.running.insert(line.worker, episode);
    }

    /// True if the sight held new code, a new layout or a new finding.
    fn take_in(&mut self, sight: Sight, episode: &mut Episode) -> bool {
        let Sight { spot, discovery, like, functions, signals, ignored, login, usability, obstacles } = sight;
        self.usage.note(usability, obstacles);
        episode.usability = usability;
        let (known_functions, known_findings) = (self.measures.functions.len(), self.entries.finding_count());
        self.measures.functions.extend(functions);
        let new_layout = discovery.is_some_and(|found| {
            self.measures.states.insert(self.graph.distinct.settle(spot.state, like));
            self.measures.routes.insert(Offer::of_address(&spot.url).kind);
            self.graph.arrive(&spot, found, episode.start_page, &episode.trail, self.now.step)
        });
        episode.spot = spot;
        for (id, signal) in signals {
            self.entries.add(id, signal, episode, self.now);
        }
        for pattern in ignored {
            *self.ignored.entry(pattern).or_default() += 1;
        }
        login.into_iter().for_each(|sign| self.gate.note(sign));
        self.measures.mark(self.now, self.entries.finding_count());
        new_layout
            || self.measures.functions.len() > known_functions
            || self.entries.finding_count() > known_findings
    }
}

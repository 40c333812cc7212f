//! One entry for each bug or suspicion: how it was seen, and what replays made of it.

use domgym_env::{Outcome, Signal, SignalKind};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Episode;
use crate::report::{Evidence, Replay, When};
use crate::trail::{Footstep, Trail, since_last_visit};

/// Of findings, and again of suspicions.
pub const MOST_ENTRIES: usize = 500;
/// A control is taken for dead once this many clicks have done nothing, and none did anything.
const IDLE_CLICKS: u64 = 2;

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: String,
    /// The first one.
    pub signal: Signal,
    /// How often it showed while exploring.
    pub count: u64,
    pub first_seen: When,
    /// None for a finding of an earlier run that was only replayed.
    pub first: Option<Sighting>,
    /// The sighting with the fewest steps, if that is not the first.
    pub shortest: Option<Sighting>,
    pub verdict: Option<Verdict>,
}

/// The episode up to a step that showed a bug.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub start_page: usize,
    pub seed: u64,
    pub trail: Trail,
}

/// What replays have shown of a finding so far.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub id: String,
    pub replay: Replay,
    /// From the replay on the real clock, if that showed it.
    pub signal: Signal,
    /// The fewest steps that showed it.
    pub shown: Sighting,
    /// Without `app.reset`: the steps with every write left in, if there were any.
    pub with_writes: Option<Trail>,
    pub pictures: Vec<Evidence>,
    pub explored_steps: usize,
    pub replays: u32,
    /// Whether `shown` has been shrunk to its end.
    pub minimal: bool,
    /// Whether `with_writes` has.
    pub minimal_with_writes: bool,
    /// Whether more time would change nothing.
    pub closed: bool,
}

/// In the order first seen.
#[derive(Debug, Default)]
pub struct Entries {
    list: Vec<Entry>,
    positions: FxHashMap<String, usize>,
    findings: usize,
    /// By subject: the suspicion of a control that has done nothing so far, or None once it has acted.
    idle: FxHashMap<u32, Option<Entry>>,
}

impl Entries {
    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.positions.get(id).map(|position| &self.list[*position])
    }

    pub fn has_room_for(&self, kind: SignalKind) -> bool {
        MOST_ENTRIES > if kind.is_finding() { self.findings } else { self.list.len() - self.findings }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Entry> {
        self.list.iter().filter(|entry| entry.signal.kind.is_finding())
    }

    pub fn finding_count(&self) -> usize {
        self.findings
    }

    pub fn suspicions(&self) -> Vec<&Entry> {
        let dead = self.idle.values().flatten().filter(|entry| entry.count >= IDLE_CLICKS);
        let mut all: Vec<_> =
            self.list.iter().filter(|entry| !entry.signal.kind.is_finding()).chain(dead).collect();
        all.sort_by_key(|entry| (entry.signal.kind, &entry.id));
        all.dedup_by_key(|entry| &entry.id);
        all.sort_by_key(|entry| entry.first_seen.step);
        all.truncate(MOST_ENTRIES);
        all
    }

    /// Counts a sighting at the end of `episode`. A new id comes with its signal.
    pub(super) fn add(&mut self, id: String, signal: Option<Signal>, episode: &Episode, now: When) {
        match (self.positions.get(&id), signal) {
            (Some(position), _) => self.list[*position].see_again(episode),
            (None, Some(signal)) => self.push(Entry::new(id, signal, episode, now)),
            (None, None) => {}
        }
    }

    pub(super) fn judge(&mut self, verdict: Verdict) {
        if !self.positions.contains_key(&verdict.id) {
            let (id, signal) = (verdict.id.clone(), verdict.signal.clone());
            let (count, first_seen, first, shortest) = Default::default();
            self.push(Entry { id, signal, count, first_seen, first, shortest, verdict: None });
        }
        let position = self.positions[&verdict.id];
        self.list[position].verdict = Some(verdict);
    }

    /// Notes the last step of `episode`, a click on a control that must do something.
    pub(super) fn note_click(&mut self, subject: u32, episode: &Episode, now: When) {
        let Some(click) = episode.trail.last() else { return };
        if click.record.outcome != Outcome::NoEffect {
            self.idle.insert(subject, None);
        } else if let Some(known) = self.idle.get_mut(&subject) {
            known.iter_mut().for_each(|entry| entry.see_again(episode));
        } else {
            let control = click.record.description.trim_start_matches("click ");
            let message = format!("{control} does nothing");
            let signal = Signal::new(SignalKind::DeadControl, message, &click.to.url, "");
            self.idle.insert(subject, Some(Entry::new(signal.fingerprint(), signal, episode, now)));
        }
    }

    fn push(&mut self, entry: Entry) {
        self.findings += usize::from(entry.signal.kind.is_finding());
        self.positions.insert(entry.id.clone(), self.list.len());
        self.list.push(entry);
    }
}

impl Entry {
    /// The sighting with the fewest steps.
    pub fn briefest(&self) -> Option<&Sighting> {
        self.shortest.as_ref().or(self.first.as_ref())
    }

    fn new(id: String, signal: Signal, episode: &Episode, first_seen: When) -> Self {
        let mut entry = Self { id, signal, count: 0, first_seen, first: None, shortest: None, verdict: None };
        entry.see_again(episode);
        entry
    }

    fn see_again(&mut self, episode: &Episode) {
        self.count += 1;
        // No replay shortens a suspicion's steps, so those before the last address go at once.
        let trail =
            if self.signal.kind.is_finding() { &episode.trail } else { since_last_visit(&episode.trail) };
        if self.briefest().is_none_or(|known| trail.len() < known.trail.len()) {
            let sighting =
                Sighting { start_page: episode.start_page, seed: episode.seed, trail: trail.to_vec() };
            *(if self.first.is_none() { &mut self.first } else { &mut self.shortest }) = Some(sighting);
        }
    }
}

impl Sighting {
    /// Whether a step wrote to the server, other than a last one that `shorter` ends with too.
    pub fn wrote_more_than(&self, shorter: &[Footstep]) -> bool {
        let control = |step: &Footstep| step.record.target.as_ref().map(|target| target.id);
        let ends = self.trail.last().zip(shorter.last());
        let keeps_last = ends.is_some_and(|(last, kept)| kept.wrote && control(last) == control(kept));
        self.trail.iter().rev().skip(usize::from(keeps_last)).any(|step| step.wrote)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::trail;

    #[test]
    fn a_write_in_the_last_step_counts_once_shrinking_has_lost_it() {
        let wrote_more = |explored, shorter| {
            Sighting { trail: trail(explored), ..Sighting::default() }.wrote_more_than(&trail(shorter))
        };
        assert!(wrote_more("aW", "") && wrote_more("aW", "a") && wrote_more("VW", "W"));
        assert!(!wrote_more("aW", "W") && !wrote_more("ab", ""));
    }
}

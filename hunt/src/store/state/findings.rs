//! One entry for each bug or suspicion: how it was seen, and what replays made of it.

use std::hash::Hasher;

use domgym_env::text::StableHasher;
use domgym_env::{Identity, Outcome, Signal, SignalKind};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Episode;
use crate::store::format::{Evidence, Replay, When};
use crate::store::trajectory::{Footstep, Trail, since_last_visit};
use crate::triage::baseline::Baseline;

/// Of findings that the baseline does not know, and again of suspicions.
pub const MOST_ENTRIES: usize = 500;
/// An invariant that breaks on more pages than this is taken for one bug in what they share.
const MOST_PAGES: usize = 5;
const MOST_IDENTITIES: usize = 500;
/// A control is taken for dead once this many clicks have done nothing, and none did anything.
const IDLE_CLICKS: u64 = 2;

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: String,
    /// The first one.
    pub signal: Signal,
    /// That signal's, and one for each other caller, page or prefix that it showed under.
    pub identities: Vec<Identity>,
    /// The first sighting of each of those that is not the same as an earlier one.
    pub others: Vec<Sighting>,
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

/// The entry that a signal belongs to.
#[derive(Debug, PartialEq)]
pub struct Admission {
    pub id: String,
    pub is_new: bool,
    /// Whether the signal tells something that the entry does not hold, and so must be stored.
    pub is_telling: bool,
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

    /// Where `signal` belongs. None if it is new to the run and to the `baseline`, and there is no room.
    pub fn admit(&self, signal: &Signal, baseline: &Baseline) -> Option<Admission> {
        let identity = signal.identity();
        let is_known = |entry: &Entry| baseline.knows(&entry.identities[0]);
        let is_excused = baseline.knows(&identity);
        // What the baseline does not know gets steps of its own, and never hides behind what it does.
        let alike =
            || self.list.iter().filter(|entry| entry.is_like(&identity) && is_known(entry) == is_excused);
        let related = || match identity.is_of_invariant() {
            true => alike().nth(MOST_PAGES - 1),
            false => alike().next(),
        };
        if let Some(entry) = self.entry_of(&identity).or_else(related) {
            let is_repeat = entry.identities.iter().any(|known| known.repeats(&identity));
            let is_telling = !is_repeat && entry.identities.len() < MOST_IDENTITIES;
            return Some(Admission { id: entry.id.clone(), is_new: false, is_telling });
        }
        let of_its_sort =
            || self.list.iter().filter(|it| it.signal.kind.is_finding() == signal.kind.is_finding());
        let is_full = of_its_sort().count() >= MOST_ENTRIES
            && of_its_sort().filter(|it| !is_known(it)).count() >= MOST_ENTRIES;
        // Two callers of one function have one id.
        let mut ids = std::iter::successors(Some(identity.id()), |id| {
            Some(format!("{:012x}", StableHasher::default().text(id).finish() >> 16))
        });
        let id = ids.find(|id| !self.positions.contains_key(id)).filter(|_| is_excused || !is_full)?;
        Some(Admission { id, is_new: true, is_telling: true })
    }

    /// The entry that is this very bug.
    pub fn entry_of(&self, identity: &Identity) -> Option<&Entry> {
        let is_grouped =
            |entry: &&Entry| entry.identities.iter().any(|known| known.is_grouped_with(identity));
        self.list.iter().filter(is_grouped).find(|entry| identity.is_among(&entry.identities))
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
        all
    }

    /// Counts a sighting at the end of `episode`. A new id comes with its signal, as does a new identity.
    pub(super) fn add(&mut self, id: String, signal: Option<Signal>, episode: &Episode, now: When) {
        match (self.positions.get(&id), signal) {
            (Some(position), signal) => {
                let entry = &mut self.list[*position];
                if let Some(identity) = signal.map(|signal| signal.identity()) {
                    if !identity.is_among(&entry.identities) {
                        let Episode { start_page, seed, .. } = *episode;
                        entry.others.push(Sighting { start_page, seed, trail: episode.trail.clone() });
                    }
                    entry.identities.push(identity);
                }
                entry.see_again(episode);
            }
            (None, Some(signal)) => self.push(Entry::new(id, signal, episode, now)),
            (None, None) => {}
        }
    }

    pub(super) fn judge(&mut self, verdict: Verdict) {
        if !self.positions.contains_key(&verdict.id) {
            let (id, signal) = (verdict.id.clone(), verdict.signal.clone());
            let (count, first_seen, first, shortest) = Default::default();
            let identities = vec![signal.identity()];
            self.push(Entry {
                id,
                signal,
                identities,
                others: Vec::new(),
                count,
                first_seen,
                first,
                shortest,
                verdict: None,
            });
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

    /// Whether it is the same code with another caller, or the same invariant on another page.
    fn is_like(&self, identity: &Identity) -> bool {
        match identity.is_of_invariant() {
            true => self.identities[0].is_at(identity),
            false => self.identities.iter().all(|known| known.is_grouped_with(identity)),
        }
    }

    fn new(id: String, signal: Signal, episode: &Episode, first_seen: When) -> Self {
        let identities = vec![signal.identity()];
        let mut entry = Self {
            id,
            signal,
            identities,
            others: Vec::new(),
            count: 0,
            first_seen,
            first: None,
            shortest: None,
            verdict: None,
        };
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
        let control = |step: &Footstep| step.record.target().map(|target| target.id);
        let ends = self.trail.last().zip(shorter.last());
        let keeps_last = ends.is_some_and(|(last, kept)| kept.wrote && control(last) == control(kept));
        self.trail.iter().rev().skip(usize::from(keeps_last)).any(|step| step.wrote)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::trail;

    /// The position of the entry that each signal goes to, if there is room for it.
    fn grouped(signals: &[Signal], baseline: &str) -> Vec<Option<usize>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, baseline).unwrap();
        let (baseline, mut entries) = (Baseline::load(Some(file.path()), false).unwrap(), Entries::default());
        let mut add = |signal: &Signal| {
            let Admission { id, is_telling, .. } = entries.admit(signal, &baseline)?;
            entries.add(id.clone(), is_telling.then(|| signal.clone()), &Episode::default(), When::default());
            Some(entries.positions[&id])
        };
        signals.iter().map(&mut add).collect()
    }

    fn failed(path: &str) -> Signal {
        Signal {
            typed: vec!["alpha".into()],
            ..Signal::new(SignalKind::ServerError, "answered 500", "", path)
        }
    }

    #[test]
    fn a_typed_prefix_joins_one_other_prefix() {
        let paths = ["/demo/import", "/alpha/import", "/admin/import", "/alpha/export", "/demo/import"];
        assert_eq!(grouped(&paths.map(failed), ""), [0, 0, 1, 2, 0].map(Some));
    }

    #[test]
    fn two_callers_are_one_finding_unless_the_baseline_knows_only_one() {
        let signals = ["a", "b", "c"].map(|caller| {
            let code = serde_json::from_value(serde_json::json!({"shape": "s", "caller": caller})).unwrap();
            Signal { code, ..crate::testing::exception("no row") }
        });
        assert_eq!(grouped(&signals, ""), [0, 0, 0].map(Some));
        let known = serde_json::json!({"findings": [{"id": signals[0].fingerprint(), "identity": [signals[0].identity()]}]});
        assert_eq!(grouped(&signals, &known.to_string()), [0, 1, 1].map(Some));
    }

    #[test]
    fn an_invariant_that_breaks_everywhere_is_a_few_findings() {
        let broken =
            |page| Signal::new(SignalKind::Invariant, "shows x", format!("http://a/{page}"), "never: x");
        let signals: Vec<_> = "abcdefga".chars().map(broken).collect();
        assert_eq!(grouped(&signals, ""), [0, 1, 2, 3, 4, 4, 4, 0].map(Some));
    }

    #[test]
    fn known_findings_take_no_room() {
        let name = |number: usize| {
            number.to_string().bytes().map(|digit| char::from(digit + 60)).collect::<String>()
        };
        let signals: Vec<_> =
            (0..MOST_ENTRIES + 3).map(|number| failed(&format!("/{}", name(number)))).collect();
        let [first, last] = [0, MOST_ENTRIES + 2].map(|position| signals[position].fingerprint());
        let positions = grouped(&signals, &format!("findings: [id: '{first}', id: '{last}']"));
        assert_eq!(positions[MOST_ENTRIES..], [Some(MOST_ENTRIES), None, Some(MOST_ENTRIES + 1)]);
    }

    #[test]
    fn a_write_in_the_last_step_counts_once_shrinking_has_lost_it() {
        let wrote_more = |explored, shorter| {
            Sighting { trail: trail(explored), ..Sighting::default() }.wrote_more_than(&trail(shorter))
        };
        assert!(wrote_more("aW", "") && wrote_more("aW", "a") && wrote_more("VW", "W"));
        assert!(!wrote_more("aW", "W") && !wrote_more("ab", ""));
    }
}

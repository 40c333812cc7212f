//! One group for each bug or suspicion: the signals that showed it, and its verdict.

use domgym_env::{Identity, Outcome, Signal, SignalKind};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Episode;
use crate::store::event::{Occurrence, Verdict};
use crate::store::format::RunPoint;
use crate::store::trajectory::{Transition, since_last_visit};

/// A control is suspected to be dead once this many clicks have done nothing, and none did anything.
const IDLE_CLICKS: u64 = 2;

#[derive(Debug, Clone)]
pub struct Group {
    pub id: String,
    /// The first one.
    pub signal: Signal,
    /// That signal's, and one for each other caller, page or prefix that the bug showed under.
    pub identities: Vec<Identity>,
    /// The first occurrence for each of those other identities that is not the same as an earlier one.
    pub variants: Vec<Occurrence>,
    /// How often it showed while exploring.
    pub count: u64,
    pub first_seen: RunPoint,
    /// None for a finding of an earlier run that was only replayed.
    pub first: Option<Occurrence>,
    /// The occurrence with the fewest steps, if that is not the first.
    pub shorter: Option<Occurrence>,
    /// The one with the most kinds of write, if that is more than the first's. It begins with what other workers
    /// had written by then, since the bug may have shown only because of that.
    pub fullest: Option<Occurrence>,
    pub verdict: Option<Verdict>,
}

#[derive(Debug, Default)]
pub struct Groups {
    /// In the order first seen.
    list: Vec<Group>,
    positions: FxHashMap<String, usize>,
    findings: usize,
    /// By kind of control: the suspicion of one that has done nothing so far, or None once it has had an effect.
    idle: FxHashMap<u32, Option<Group>>,
}

impl Groups {
    pub fn get(&self, id: &str) -> Option<&Group> {
        self.positions.get(id).map(|position| &self.list[*position])
    }

    /// All but the dead controls.
    pub fn iter(&self) -> impl Iterator<Item = &Group> {
        self.list.iter()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Group> {
        self.iter().filter(|group| group.signal.is_finding())
    }

    pub fn finding_count(&self) -> usize {
        self.findings
    }

    pub fn suspicions(&self) -> Vec<&Group> {
        let dead = self.idle.values().flatten().filter(|group| group.count >= IDLE_CLICKS);
        let mut all: Vec<_> = self.iter().filter(|it| !it.signal.is_finding()).chain(dead).collect();
        all.sort_by_key(|group| (group.signal.kind, &group.id));
        all.dedup_by_key(|group| &group.id);
        all.sort_by_key(|group| group.first_seen.step);
        all
    }

    /// Counts an occurrence at the end of `episode`. A new id comes with its signal, as does a new identity.
    pub fn add(&mut self, id: String, signal: Option<Signal>, episode: &Episode, now: RunPoint) {
        let group = match (self.positions.get(&id), signal) {
            (None, None) => return,
            (None, Some(signal)) => self.push(Group::new(id, signal, now)),
            (Some(position), None) => &mut self.list[*position],
            (Some(position), Some(signal)) => {
                let (group, identity) = (&mut self.list[*position], signal.identity());
                if !identity.is_among(&group.identities) {
                    let Episode { start_page, seed, .. } = *episode;
                    group.variants.push(Occurrence { start_page, seed, steps: episode.trajectory.clone() });
                }
                group.identities.push(identity);
                group
            }
        };
        group.count_occurrence(episode);
    }

    /// Keeps the occurrence at the end of `episode`, with `earlier` steps before it, if none wrote more.
    pub(super) fn keep_fullest(&mut self, id: &str, earlier: &[Transition], episode: &Episode) {
        let Some(group) = self.positions.get(id).map(|position| &mut self.list[*position]) else { return };
        let Episode { start_page, seed, ref trajectory, .. } = *episode;
        let writes = |parts: &[&[Transition]]| {
            let steps = parts.iter().copied().flatten();
            steps.filter(|step| step.wrote).map(|step| &step.record.description).unique().count()
        };
        let (parts, known) = ([earlier, trajectory], group.fullest.as_ref().or(group.first.as_ref()));
        if group.signal.is_finding() && known.is_some_and(|known| writes(&parts) > writes(&[&known.steps])) {
            group.fullest = Some(Occurrence { start_page, seed, steps: parts.concat() });
        }
    }

    pub(super) fn set_verdict(&mut self, verdict: Verdict) {
        let group = match self.positions.get(&verdict.id) {
            Some(position) => &mut self.list[*position],
            None => self.push(Group::new(verdict.id.clone(), verdict.signal.clone(), RunPoint::default())),
        };
        group.verdict = Some(verdict);
    }

    /// Counts the last step of `episode`, a click on a control that must do something.
    pub(super) fn add_click(&mut self, subject: u32, episode: &Episode, now: RunPoint) {
        let Some(click) = episode.trajectory.last() else { return };
        if click.record.outcome != Outcome::NoEffect {
            self.idle.insert(subject, None);
            return;
        }
        let suspicion = self.idle.entry(subject).or_insert_with(|| {
            let message = format!("{} does nothing", click.record.description.trim_start_matches("click "));
            let signal = Signal::new(SignalKind::DeadControl, message, &click.to.url, "");
            Some(Group::new(signal.fingerprint(), signal, now))
        });
        suspicion.iter_mut().for_each(|group| group.count_occurrence(episode));
    }

    fn push(&mut self, group: Group) -> &mut Group {
        let position = self.list.len();
        self.findings += usize::from(group.signal.is_finding());
        self.positions.insert(group.id.clone(), position);
        self.list.push(group);
        &mut self.list[position]
    }
}

impl Group {
    /// The occurrence with the fewest steps.
    pub fn shortest(&self) -> Option<&Occurrence> {
        self.shorter.as_ref().or(self.first.as_ref())
    }

    fn new(id: String, signal: Signal, first_seen: RunPoint) -> Self {
        let identities = vec![signal.identity()];
        let (variants, count, first, shorter, fullest, verdict) = Default::default();
        Self { id, signal, identities, variants, count, first_seen, first, shorter, fullest, verdict }
    }

    fn count_occurrence(&mut self, Episode { start_page, seed, trajectory, .. }: &Episode) {
        self.count += 1;
        // A suspicion is never shrunk, so its steps before the last opened address are dropped here.
        let steps = if self.signal.is_finding() { trajectory } else { since_last_visit(trajectory) };
        if self.shortest().is_none_or(|known| steps.len() < known.steps.len()) {
            let slot = if self.first.is_none() { &mut self.first } else { &mut self.shorter };
            *slot = Some(Occurrence { start_page: *start_page, seed: *seed, steps: steps.to_vec() });
        }
    }
}

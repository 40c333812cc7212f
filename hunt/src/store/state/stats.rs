//! The statistics of a run: how much it reached and when, and how varied it was.

use std::collections::BTreeMap;
use std::hash::Hasher;

use domgym_check::text::rounded;
use domgym_env::text::StableHasher;
use domgym_env::{Outcome, Record};
use domgym_policy::search::ActionKeys;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::store::format::{DecisionSource, Diversity, RunPoint, StepLine, TimelinePoint};

const MAX_POINTS: usize = 500;

#[derive(Debug, Default)]
pub struct Stats {
    pub functions: FxHashSet<u64>,
    /// How many the server has run.
    pub lines: usize,
    pub states: FxHashSet<u32>,
    /// The shapes of the addresses at which steps ended.
    pub routes: FxHashSet<u32>,
    pub writes: BTreeMap<String, u64>,
    pub decisions: BTreeMap<DecisionSource, u64>,
    pub outcomes: BTreeMap<Outcome, u64>,
    actions: FxHashMap<u32, u64>,
    state_visits: FxHashMap<u32, u64>,
    trigrams: FxHashSet<[u32; 3]>,
    /// One for each change.
    points: Vec<TimelinePoint>,
}

impl Stats {
    /// Counts a step. `recent` holds the last actions of its episode.
    pub(super) fn count(&mut self, line: &StepLine, keys: Option<ActionKeys>, recent: &mut Vec<u32>) {
        *self.decisions.entry(line.decision.source).or_default() += 1;
        *self.outcomes.entry(line.record.outcome).or_default() += 1;
        for route in &line.writes {
            *self.writes.entry(route.clone()).or_default() += 1;
        }
        // The first of two picks is half an action.
        if line.record.outcome == Outcome::Pending {
            return;
        }
        let action = keys.map_or_else(|| verb_key(&line.record), |keys| keys.kind);
        *self.actions.entry(action).or_default() += 1;
        *self.state_visits.entry(line.state).or_default() += 1;
        recent.push(action);
        self.trigrams.extend(recent.last_chunk::<3>());
    }

    pub(super) fn add_point(&mut self, now: RunPoint, findings: usize) {
        let point = self.point(now, findings);
        let is_same = |last: &TimelinePoint| TimelinePoint { at: now, ..*last } == point;
        if !self.points.last().is_some_and(is_same) {
            self.points.push(point);
        }
    }

    pub(super) fn timeline(&self, now: RunPoint, findings: usize) -> Vec<TimelinePoint> {
        let interval = self.points.len().div_ceil(MAX_POINTS - 1).max(1);
        let earlier = self.points.iter().step_by(interval).filter(|point| point.at.step < now.step);
        earlier.copied().chain([self.point(now, findings)]).collect()
    }

    pub(super) fn diversity(&self, first_fault: Option<RunPoint>) -> Diversity {
        let no_effect = self.outcomes.get(&Outcome::NoEffect).copied().unwrap_or(0) as f64;
        Diversity {
            action_entropy: entropy(&self.actions),
            state_entropy: entropy(&self.state_visits),
            action_trigrams: self.trigrams.len(),
            no_effect_share: rounded(no_effect / self.outcomes.values().sum::<u64>().max(1) as f64),
            first_fault,
        }
    }

    fn point(&self, at: RunPoint, findings: usize) -> TimelinePoint {
        let (functions, routes, writes) = (self.functions.len(), self.routes.len(), self.writes.len());
        TimelinePoint {
            at,
            functions,
            lines: self.lines,
            states: self.states.len(),
            routes,
            writes,
            findings,
        }
    }
}

fn verb_key(record: &Record) -> u32 {
    StableHasher::default().text(record.interaction.verb_name()).finish() as u32
}

/// In bits.
fn entropy(counts: &FxHashMap<u32, u64>) -> f64 {
    let total = counts.values().sum::<u64>() as f64;
    let bits = |count: &u64| *count as f64 / total * (total / *count as f64).log2();
    rounded(counts.values().map(bits).fold(0.0, |sum, bits| sum + bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entropy_is_in_bits() {
        let of = |counts: &[u64]| entropy(&(0..).zip(counts.iter().copied()).collect());
        assert_eq!([of(&[]), of(&[9]), of(&[5, 5]), of(&[2, 1, 1])], [0.0, 0.0, 1.0, 1.5]);
    }

    #[test]
    fn a_long_timeline_is_thinned_and_ends_at_the_last_step() {
        let mut stats = Stats::default();
        for step in 0..5000 {
            stats.functions.insert(step);
            stats.add_point(RunPoint { step, seconds: 0.0 }, 0);
        }
        let timeline = stats.timeline(RunPoint { step: 6000, seconds: 1.0 }, 0);
        assert!((400..=MAX_POINTS).contains(&timeline.len()));
        assert_eq!(timeline.last().map(|last| (last.at.step, last.functions)), Some((6000, 5000)));
    }
}

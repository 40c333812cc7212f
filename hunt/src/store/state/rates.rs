//! How often each finding showed, of the times that it could have.

use domgym_env::SignalKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::store::event::Verdict;
use crate::store::format::Rate;

/// Steps that have shown a bug this often in a row are taken to show it always.
const STEADY_TRIES: u32 = 4;
/// The fewest tries that the rate of an intermittent bug is given for.
const MEASURED_TRIES: u32 = 12;

#[derive(Debug, Default)]
pub struct Rates {
    /// How often each kind of action was taken.
    taken: FxHashMap<u32, u32>,
    /// By finding: how often each kind of action showed it.
    shown: FxHashMap<String, FxHashMap<u32, u32>>,
    /// By finding: the replays of its steps.
    replayed: FxHashMap<String, Rate>,
}

impl Rates {
    /// Counts an action of this `kind`, which showed the findings `ids`.
    pub(super) fn count<'a>(&mut self, kind: u32, ids: impl Iterator<Item = &'a String>) {
        *self.taken.entry(kind).or_default() += 1;
        for id in ids.collect::<FxHashSet<_>>() {
            *self.shown.entry(id.clone()).or_default().entry(kind).or_default() += 1;
        }
    }

    pub(super) fn set_replayed(&mut self, id: String, replays: Rate) {
        self.replayed.insert(id, replays);
    }

    /// While exploring, among the kinds of action that ever showed it.
    pub fn explored(&self, id: &str) -> Rate {
        let kinds = self.shown.get(id).into_iter().flatten();
        kinds
            .fold(Rate::default(), |sum, (kind, shown)| sum + Rate { shown: *shown, tries: self.taken[kind] })
    }

    pub fn replayed(&self, id: &str) -> Rate {
        self.replayed.get(id).copied().unwrap_or_default()
    }

    /// The rate to report.
    pub fn overall(&self, id: &str) -> Rate {
        let (explored, replayed) = (self.explored(id), self.replayed(id));
        // The bug always shows after its steps. Exploring missed it when it took only the last of them.
        let needs_its_steps = explored.is_intermittent() && is_steady(replayed);
        if needs_its_steps { replayed } else { explored + replayed }
    }

    /// Whether to replay a confirmed finding just for its rate. A hang or a crash costs too much time for that.
    pub fn needs_measuring(&self, verdict: &Verdict) -> bool {
        !matches!(verdict.signal.kind, SignalKind::Hang | SignalKind::Crash) && !self.is_measured(&verdict.id)
    }

    /// Whether more replays would say little about the rate.
    fn is_measured(&self, id: &str) -> bool {
        let rate = self.overall(id);
        is_steady(rate) || (self.replayed(id).is_intermittent() && rate.tries >= MEASURED_TRIES)
    }
}

fn is_steady(rate: Rate) -> bool {
    rate.shown == rate.tries && rate.tries >= STEADY_TRIES
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate of a bug that one click in four showed, after these replays.
    fn after(shown: u32, tries: u32) -> (String, bool) {
        let (mut rates, id) = (Rates::default(), "bug".to_owned());
        for click in 0..12 {
            rates.count(1, [&id, &id].into_iter().filter(|_| click % 4 == 0));
            rates.count(2, std::iter::empty());
        }
        rates.set_replayed(id.clone(), Rate { shown, tries });
        (rates.overall(&id).to_string(), rates.is_measured(&id))
    }

    #[test]
    fn replays_tell_an_intermittent_bug_from_one_that_needs_earlier_steps() {
        assert_eq!(after(1, 1), ("4 of 13 tries".into(), false));
        assert_eq!(after(1, 3), ("4 of 15 tries".into(), true));
        assert_eq!(after(4, 4), ("4 of 4 tries".into(), true));
    }
}

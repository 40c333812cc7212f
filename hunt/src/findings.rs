//! Groups signals into findings: one for each bug, with the shortest way to it seen so far.

use std::collections::HashMap;
use std::sync::Arc;

use domgym_env::{Outcome, Record, Signal};

use crate::report::When;
pub use crate::report::{Replay, Steps};

/// One bug.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// The fingerprint that its signals share.
    pub id: String,
    /// The signal that `steps` led to.
    pub signal: Signal,
    pub steps: Steps,
    /// How often it showed while exploring.
    pub count: u64,
    pub replay: Replay,
    pub start_page: usize,
    pub first_seen: When,
}

impl Finding {
    pub fn confirmed(&self) -> bool {
        self.replay == Replay::Reproduced
    }
}

/// The findings of a run, in the order first seen.
#[derive(Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    positions: HashMap<String, usize>,
}

impl Findings {
    /// Counts `signal`, which showed after `steps`. Returns its finding if that is a new one.
    pub fn add(
        &mut self,
        signal: Signal,
        start_page: usize,
        steps: &[Arc<Record>],
        now: When,
    ) -> Option<&Finding> {
        let id = signal.fingerprint();
        if let Some(&position) = self.positions.get(&id) {
            let known = &mut self.list[position];
            known.count += 1;
            if steps.len() < known.steps.len() {
                (known.signal, known.start_page, known.steps) = (signal, start_page, steps.to_vec());
            }
            return None;
        }
        self.positions.insert(id.clone(), self.list.len());
        self.list.push(Finding {
            id,
            signal,
            steps: steps.to_vec(),
            count: 1,
            replay: Replay::Unfinished,
            start_page,
            first_seen: now,
        });
        self.list.last()
    }

    pub fn all(&self) -> &[Finding] {
        &self.list
    }

    pub fn all_mut(&mut self) -> &mut [Finding] {
        &mut self.list
    }
}

/// Whether a step did anything to the page, and so belongs among a finding's steps.
pub fn touched_page(record: &Record) -> bool {
    !matches!(record.outcome, Outcome::Pending | Outcome::Blocked)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{clicks, exception, letters};

    #[test]
    fn one_bug_is_one_finding_with_its_shortest_steps() {
        let mut findings = Findings::default();
        assert!(findings.add(exception("no row 1"), 0, &clicks("abc"), Default::default()).is_some());
        assert!(findings.add(exception("no row 2"), 0, &clicks("xy"), Default::default()).is_none());
        assert!(findings.add(exception("no row 3"), 0, &clicks("abcd"), Default::default()).is_none());
        assert!(findings.add(exception("no user"), 0, &[], Default::default()).is_some());
        let [row, user] = findings.all() else { panic!("expected two findings: {findings:?}") };
        assert_eq!((row.count, letters(&row.steps)), (3, "xy".into()));
        assert_eq!(row.signal.message, "no row 2");
        assert_eq!((user.count, user.confirmed()), (1, false));
    }
}

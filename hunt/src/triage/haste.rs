//! Saves replays in a run with more findings than time, so that each gets a verdict before any is shrunk.

use std::time::Duration;

use domgym_check::error::Result;

use super::Judge;
use super::stage::Take;
use crate::store::folder::RunFolder;
use crate::store::state::{Entry, Sighting, Verdict};
use crate::store::trajectory::{Footstep, since_last_visit};

/// On a heavy app, finding the steps and confirming them can take most of this.
pub const UNHURRIED_SHARE: Duration = Duration::from_secs(20);
/// So many steps on the real clock cost less than a search for fewer on the virtual one.
const LONGEST_AT_HAND: usize = 6;

/// A few explored steps that may show the bug as they are, in place of the longer `sighting`.
pub fn steps_at_hand<'e>(entry: &'e Entry, sighting: &Sighting) -> Option<&'e [Footstep]> {
    let briefest = entry.briefest().filter(|briefest| briefest.start_page == sighting.start_page)?;
    let steps = since_last_visit(&briefest.trail);
    (sighting.trail.len() > 1 && steps.len() <= LONGEST_AT_HAND).then_some(steps)
}

impl Judge {
    /// Verdicts for the waiting findings that showed in the same step as `confirmed` did in `take`.
    pub(super) fn shown_beside(
        &self,
        folder: &RunFolder,
        confirmed: &Verdict,
        take: &Take,
    ) -> Result<Vec<Verdict>> {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for signal in take.last_signals.iter().filter(|signal| signal.kind.is_finding()) {
            let Some(entry) = folder.ledger.entries.entry_of(&signal.identity()) else { continue };
            let id = entry.id.clone();
            let is_judged = id == confirmed.id || verdicts.iter().any(|verdict| verdict.id == id);
            let entry = Some(entry).filter(|entry| entry.verdict.is_none() && !is_judged);
            let explored = entry.and_then(|entry| {
                self.sightings(entry).find(|sighting| sighting.start_page == confirmed.shown.start_page)
            });
            let Some(explored) = explored else { continue };
            let mut verdict = Verdict::open(&id, signal);
            (verdict.shown, verdict.explored_steps) = (confirmed.shown.clone(), explored.trail.len());
            verdict.take_on(signal, take, folder)?;
            self.conclude(&mut verdict, explored);
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }
}

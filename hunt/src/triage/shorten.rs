//! Finishes a confirmed finding: shortens its steps, and measures how often they show the bug.

use domgym_check::error::{Error, Result};
use tokio::time::{Instant, timeout_at};

use super::confirm::needs_measuring;
use super::shrink::Shrinker;
use super::stage::Bug;
use super::{Judge, Rehearsing};
use crate::store::folder::RunFolder;
use crate::store::format::Rate;
use crate::store::state::{Entry, Event, Verdict};
use crate::store::trajectory::records;

/// Of each shorter list of steps, for an intermittent bug. A miss only leaves a step in that could go.
const MOST_TRIES: u32 = 10;

impl Judge {
    /// Does `until` that time what is left to do for a confirmed finding.
    pub(super) async fn finish(
        &mut self,
        folder: &mut RunFolder,
        entry: &Entry,
        verdict: &mut Verdict,
        until: Instant,
    ) -> Result<()> {
        loop {
            let tries = tries_for(folder, verdict);
            self.shorten(folder, entry, verdict, tries, until).await?;
            self.shorten_around_writes(folder, entry, verdict, tries, until).await?;
            timeout_at(until, self.measure(folder, entry, verdict)).await.unwrap_or(Ok(()))?;
            // If it turns out to be intermittent, a single miss has kept steps that may be needless.
            if tries > 1 || tries_for(folder, verdict) == 1 {
                break;
            }
            verdict.minimal = verdict.shown.trail.len() <= 1;
        }
        verdict.closed = Instant::now() < until;
        Ok(())
    }

    async fn shorten(
        &mut self,
        folder: &mut RunFolder,
        entry: &Entry,
        verdict: &mut Verdict,
        tries: u32,
        until: Instant,
    ) -> Result<()> {
        let (bug, mut trail) = (Bug::new(entry, &verdict.shown), verdict.shown.trail.clone());
        // If what the virtual clock arrives at does not hold on the real one, the real one does it all.
        for is_real in [false, true] {
            if verdict.minimal || Instant::now() >= until {
                break;
            }
            let stage = if is_real { &mut self.real } else { &mut self.quick };
            stage.doubt = None;
            let rehearsing = Rehearsing { stage, bug, tries, replays: &mut verdict.replays };
            let mut shrinker = Shrinker::new(rehearsing, &folder.ledger.graph, bug.start_page, &mut trail);
            let shrink = async { Ok(shrinker.holds().await? && shrinker.shrink().await.map(|()| true)?) };
            let is_done = timeout_at(until, shrink).await.unwrap_or(Ok::<_, Error>(false))?;
            let is_done = is_done && if is_real { &self.real } else { &self.quick }.doubt.is_none();
            let mut holds = trail.len() >= verdict.shown.trail.len();
            let mut replays = Rate::default();
            while !holds && replays.tries < tries {
                holds = self.witness(folder, entry, verdict, &trail).await?.is_some();
                replays = replays + if holds { Rate::HIT } else { Rate::MISS };
            }
            // The rate of the longer steps says little about these, unless it is that they can miss.
            if replays.shown > 0 {
                let earlier =
                    Some(folder.ledger.rates.replayed(&verdict.id)).filter(|it| it.is_intermittent());
                folder.record(Event::Rated(verdict.id.clone(), earlier.unwrap_or_default() + replays))?;
            }
            verdict.minimal = is_done && holds;
            trail.clone_from(&verdict.shown.trail);
        }
        Ok(())
    }

    async fn shorten_around_writes(
        &mut self,
        folder: &RunFolder,
        entry: &Entry,
        verdict: &mut Verdict,
        tries: u32,
        until: Instant,
    ) -> Result<()> {
        let bug = Bug::new(entry, &verdict.shown);
        if let Some(trail) = verdict.with_writes.as_mut().filter(|_| !verdict.minimal_with_writes) {
            let rehearsing = Rehearsing { stage: &mut self.quick, bug, tries, replays: &mut verdict.replays };
            let mut shrinker = Shrinker::new(rehearsing, &folder.ledger.graph, bug.start_page, trail);
            let shrunk = timeout_at(until, shrinker.shrink_around_writes()).await;
            verdict.minimal_with_writes = shrunk.unwrap_or(Ok(false))?;
        }
        Ok(())
    }

    /// Replays the finding's steps until its rate is known, or they can no longer be followed.
    async fn measure(&mut self, folder: &mut RunFolder, entry: &Entry, verdict: &Verdict) -> Result<()> {
        let (bug, steps) = (Bug::new(entry, &verdict.shown), records(&verdict.shown.trail));
        while needs_measuring(folder, verdict) {
            let take = self.quick.perform(bug, &steps, None).await?;
            let result = match take.signal {
                Some(_) => Rate::HIT,
                None if take.obstacle.is_none() && take.hindrance.is_none() => Rate::MISS,
                None => break,
            };
            folder.record(Event::Rated(
                verdict.id.clone(),
                folder.ledger.rates.replayed(&verdict.id) + result,
            ))?;
        }
        Ok(())
    }
}

/// How often to try steps before they count as not showing the finding.
fn tries_for(folder: &RunFolder, verdict: &Verdict) -> u32 {
    let rates = &folder.ledger.rates;
    match rates.replayed(&verdict.id).is_intermittent() {
        true => rates.overall(&verdict.id).tries_needed().clamp(2, MOST_TRIES),
        false => 1,
    }
}

//! Finishes the confirmed findings: shrinks their steps, and measures how often those show the bug.

use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::text::counted;
use tokio::time::{Instant, timeout_at};

use super::replay::{Bug, Retries};
use super::{Triage, is_transient};
use crate::progress::Progress;
use crate::store::event::{Event, Verdict};
use crate::store::folder::RunFolder;
use crate::store::format::Rate;
use crate::store::state::Group;
use crate::store::trajectory::records;

/// Of each shorter list of steps, for an intermittent bug. A miss only leaves a step in that could go.
const MAX_TRIES: u32 = 10;
/// A smaller share may end before a single shorter list is confirmed, and so shorten nothing at all.
const LEAST_SHARE: Duration = Duration::from_secs(10);

/// The work on one finding.
struct Job<'a> {
    triage: &'a mut Triage,
    folder: &'a mut RunFolder,
    group: &'a Group,
    verdict: &'a mut Verdict,
    until: Instant,
}

impl Triage {
    /// Gives each of the findings `ids` that is still open a share of the time that is left.
    ///
    /// If the app or the browser fails, it stops and returns the failure.
    pub(super) async fn shrink(
        &mut self,
        folder: &mut RunFolder,
        ids: &[String],
        deadline: Instant,
        progress: &mut dyn Progress,
    ) -> Result<Option<Error>> {
        let if_open = |group: &Group| Some((group.clone(), group.verdict.clone().filter(|it| !it.closed)?));
        let mut open: Vec<_> = ids.iter().filter_map(|id| if_open(folder.state.groups.get(id)?)).collect();
        // Those that only lack a rate can best do without.
        open.sort_by_key(|(_, verdict)| verdict.minimal && verdict.with_writes.is_none());
        let total = open.len();
        for (done, (group, mut verdict)) in open.into_iter().enumerate() {
            progress.finding("shortening", done, total);
            let left = deadline.saturating_duration_since(Instant::now());
            let share = (left / (total - done) as u32).max(LEAST_SHARE.min(left));
            let until = Instant::now() + share.mul_f32(0.8);
            let job = Job { triage: self, folder, group: &group, verdict: &mut verdict, until };
            let finished = timeout_at(deadline, job.run()).await;
            self.store_warnings(folder)?;
            let (steps, rate) =
                (counted(verdict.shown.steps.len(), "step"), folder.state.rates.overall(&group.id));
            let end = if verdict.closed { "done" } else { "stopped early" };
            tracing::info!("finding {}: shrinking {end}, at {steps}; it showed in {rate}", group.id);
            folder.record(Event::Verdict(Box::new(verdict)))?;
            match finished {
                Ok(Err(error)) if is_transient(&error) => return Ok(Some(error)),
                finished => finished.unwrap_or(Ok(()))?,
            }
        }
        Ok(None)
    }
}

impl Job<'_> {
    async fn run(mut self) -> Result<()> {
        loop {
            let tries = self.tries();
            self.shrink(tries).await?;
            self.shrink_around_writes(tries).await?;
            timeout_at(self.until, self.measure()).await.unwrap_or(Ok(()))?;
            // If it turns out to be intermittent, a single miss has kept steps that may be needless.
            if tries > 1 || self.tries() == 1 {
                break;
            }
            self.verdict.minimal = self.verdict.shown.steps.len() <= 1;
        }
        self.verdict.closed = Instant::now() < self.until;
        Ok(())
    }

    /// Shrinks on the virtual clock. If the result does not hold on the real one, it does it all again there.
    async fn shrink(&mut self, tries: u32) -> Result<()> {
        let Self { triage, folder, group, verdict, until } = self;
        for is_real in [false, true] {
            if verdict.minimal || Instant::now() >= *until {
                break;
            }
            let (bug, mut steps) = (Bug::new(group, &verdict.shown), verdict.shown.steps.clone());
            let replayer = if is_real { &mut triage.real } else { &mut triage.fast };
            replayer.invalid_miss = None;
            let retries = Retries { replayer, bug, tries, replays: &mut verdict.replays };
            let mut shrinker = retries.shrinker(&folder.state.graph, &group.signal, &mut steps);
            let shrink =
                async { Ok(shrinker.still_shows().await? && shrinker.shrink().await.map(|()| true)?) };
            let is_done = timeout_at(*until, shrink).await.unwrap_or(Ok::<_, Error>(false))?;
            let is_done = is_done && replayer.invalid_miss.is_none();
            let (mut holds, mut replays) = (steps.len() >= verdict.shown.steps.len(), Rate::default());
            while !holds && replays.tries < tries {
                holds = triage.verify(folder, group, verdict, &steps).await?.is_some();
                replays = replays + if holds { Rate::HIT } else { Rate::MISS };
            }
            // The rate of the longer steps says little about these, except that they can miss.
            if replays.shown > 0 {
                let earlier = Some(folder.state.rates.replayed(&group.id)).filter(|it| it.is_intermittent());
                folder.record(Event::ReplayRate(group.id.clone(), earlier.unwrap_or_default() + replays))?;
            }
            verdict.minimal = is_done && holds;
        }
        Ok(())
    }

    async fn shrink_around_writes(&mut self, tries: u32) -> Result<()> {
        let (bug, verdict) = (Bug::new(self.group, &self.verdict.shown), &mut *self.verdict);
        if let Some(steps) = verdict.with_writes.as_mut().filter(|_| !verdict.minimal_with_writes) {
            let retries =
                Retries { replayer: &mut self.triage.fast, bug, tries, replays: &mut verdict.replays };
            let mut shrinker = retries.shrinker(&self.folder.state.graph, &self.group.signal, steps);
            let shrunk = timeout_at(self.until, shrinker.shrink_around_writes()).await;
            verdict.minimal_with_writes = shrunk.unwrap_or(Ok(false))?;
        }
        Ok(())
    }

    /// Replays the finding's steps until its rate is known, or they can no longer be followed.
    async fn measure(&mut self) -> Result<()> {
        let Verdict { id, shown, .. } = &*self.verdict;
        while self.folder.state.rates.needs_measuring(self.verdict) {
            let replay = self.triage.fast.replay(Bug::new(self.group, shown), &records(&shown.steps)).await?;
            let result = match replay.signal {
                Some(_) => Rate::HIT,
                None if replay.blocked.is_none() && replay.invalid.is_none() => Rate::MISS,
                None => break,
            };
            self.folder
                .record(Event::ReplayRate(id.clone(), self.folder.state.rates.replayed(id) + result))?;
        }
        Ok(())
    }

    /// How often to try steps before they count as not showing the bug.
    fn tries(&self) -> u32 {
        let (rates, id) = (&self.folder.state.rates, &self.group.id);
        if rates.replayed(id).is_intermittent() {
            rates.overall(id).tries_needed().clamp(2, MAX_TRIES)
        } else {
            1
        }
    }
}

//! Confirms findings and shortens their steps.
//!
//! Shrinking takes many replays, so it runs on the virtual clock. What it arrives at counts only once it
//! has shown on the real one, where no bug is an effect of ours.

mod haste;
mod recheck;
mod shrink;
mod stage;

use std::sync::Arc;
use std::time::Duration;

use domgym_env::{Clock, Config, Record, Signal};
use tokio::time::{Instant, timeout_at};

pub use self::recheck::check;
use self::shrink::{Rehearsal, Shrinker};
pub use self::stage::Stage;
use self::stage::{Bug, Take};
use crate::audit::Audits;
use crate::error::Result;
use crate::folder::RunFolder;
use crate::ledger::{Entry, Event, Ledger, Sighting, Verdict};
use crate::progress::Progress;
use crate::report::{Evidence, Replay, Server};
use crate::trail::{Footstep, records, since_last_visit};

/// Each step takes half a second on the real clock, so longer lists are not tried there on the off chance.
const LONGEST_SECOND_CHANCE: usize = 16;

pub struct Judge {
    quick: Stage,
    real: Stage,
    server: Server,
}

/// One bug on one stage.
struct Rehearsing<'a> {
    stage: &'a mut Stage,
    bug: Bug<'a>,
    replays: &'a mut u32,
}

impl Judge {
    pub fn new(config: &Config, audits: &Audits, seed: u64) -> Result<Self> {
        Ok(Self {
            quick: Stage::new(config, audits, config.clock, seed.rotate_left(20))?,
            real: Stage::new(config, audits, Clock::Real, !seed.rotate_left(20))?,
            server: Server::of(config),
        })
    }

    pub async fn close(&mut self) {
        self.quick.close().await;
        self.real.close().await;
    }

    /// Works on the findings `ids` for at most `time`, and stores each result, so it may be dropped.
    ///
    /// Every finding gets its verdict before one gets more than its share of the time.
    pub async fn confirm(
        &mut self,
        folder: &mut RunFolder,
        ids: &[String],
        time: Duration,
        progress: &mut Progress,
    ) -> Result<()> {
        let deadline = Instant::now() + time;
        let entry = |folder: &RunFolder, id| folder.ledger.entries.get(id).cloned();
        for (done, id) in ids.iter().enumerate() {
            let Some(entry) = entry(folder, id).filter(|entry| entry.verdict.is_none()) else { continue };
            progress.stage("confirming", done, ids.len());
            let share = deadline.saturating_duration_since(Instant::now()) / (ids.len() - done) as u32;
            let shrinking = (share >= haste::UNHURRIED_SHARE).then(|| share.mul_f32(0.7));
            let Ok(judged) = timeout_at(deadline, self.first_verdict(folder, &entry, shrinking)).await else {
                break;
            };
            let (verdict, take) = judged?;
            let others = match take.filter(|_| shrinking.is_none()) {
                Some(take) => self.shown_beside(folder, &verdict, &take)?,
                None => Vec::new(),
            };
            for verdict in std::iter::once(verdict).chain(others) {
                folder.record(Event::Judged(Box::new(verdict)))?;
            }
        }
        let verdicts = ids.iter().filter_map(|id| entry(folder, id)?.verdict);
        let open: Vec<_> = verdicts.filter(|verdict| !verdict.closed).collect();
        let total = open.len();
        for (done, mut verdict) in open.into_iter().enumerate() {
            progress.stage("shortening", done, total);
            let share = deadline.saturating_duration_since(Instant::now()) / (total - done) as u32;
            let until = Instant::now() + share.mul_f32(0.8);
            timeout_at(deadline, self.finish(folder, &mut verdict, until)).await.unwrap_or(Ok(()))?;
            folder.record(Event::Judged(Box::new(verdict)))?;
        }
        Ok(())
    }

    /// Replays the entry, and spends up to `shrinking` on its steps. The take is the one that confirmed it.
    async fn first_verdict(
        &mut self,
        folder: &RunFolder,
        entry: &Entry,
        shrinking: Option<Duration>,
    ) -> Result<(Verdict, Option<Take>)> {
        let until = shrinking.map(|time| Instant::now() + time);
        let mut verdict = Verdict::open(&entry.id, &entry.signal);
        for sighting in self.sightings(entry) {
            (verdict.shown, verdict.explored_steps) = (sighting.clone(), sighting.trail.len());
            if let Some(steps) = haste::steps_at_hand(entry, sighting).filter(|_| until.is_none())
                && let Some(take) = self.witness(folder, &mut verdict, steps).await?
            {
                return Ok((self.concluded(verdict, sighting), Some(take)));
            }
            let (id, Sighting { start_page, seed, trail }) = (&entry.id, &mut verdict.shown);
            let bug = Bug { id, earlier: None, start_page: *start_page, seed: *seed };
            let rehearsing = Rehearsing { stage: &mut self.quick, bug, replays: &mut verdict.replays };
            let mut shrinker = Shrinker::new(rehearsing, &folder.ledger.graph, *start_page, trail);
            let is_brief = sighting.trail.len() <= 1;
            let mut candidates = Vec::new();
            if !is_brief && shrinker.reproduce().await? {
                if let Some(until) = until {
                    verdict.minimal = timeout_at(until, shrinker.shrink()).await.ok().transpose()?.is_some();
                }
                candidates.push(verdict.shown.trail.clone());
            }
            // The clocks differ, so a step that seemed needless may not be, and a bug may come and go.
            let explored = since_last_visit(&sighting.trail);
            candidates.extend((explored.len() <= LONGEST_SECOND_CHANCE).then(|| explored.to_vec()));
            for (position, candidate) in candidates.iter().enumerate() {
                if let Some(take) = self.witness(folder, &mut verdict, candidate).await? {
                    verdict.minimal = (verdict.minimal && position == 0) || is_brief;
                    return Ok((self.concluded(verdict, sighting), Some(take)));
                }
            }
        }
        Ok((Verdict { minimal: false, closed: true, ..verdict }, None))
    }

    /// Notes what is left to shrink of a finding that was `explored` so, and has just been confirmed.
    fn concluded(&self, mut verdict: Verdict, explored: &Sighting) -> Verdict {
        verdict.minimal |= verdict.shown.trail.len() <= 1;
        let shortest = if verdict.minimal { &verdict.shown.trail[..] } else { &[] };
        let is_live = self.server == Server::Live && explored.wrote_more_than(shortest);
        verdict.with_writes = is_live.then(|| explored.trail.clone());
        verdict.closed = verdict.minimal && !is_live;
        verdict
    }

    /// Without a reset, later sightings stand on what was written before the first.
    fn sightings<'e>(&self, entry: &'e Entry) -> impl Iterator<Item = &'e Sighting> + use<'e> {
        let needs_first = self.server == Server::Live
            && entry.first.as_ref().is_some_and(|first| first.wrote_more_than(&[]));
        entry.shortest.iter().filter(move |_| !needs_first).chain(&entry.first)
    }

    /// Shrinks `until` that time what is left to shrink of a confirmed finding.
    async fn finish(&mut self, folder: &RunFolder, verdict: &mut Verdict, until: Instant) -> Result<()> {
        let (id, graph) = (verdict.id.clone(), &folder.ledger.graph);
        let Sighting { start_page, seed, mut trail } = verdict.shown.clone();
        let bug = Bug { id: &id, earlier: None, start_page, seed };
        // If what the virtual clock arrives at does not hold on the real one, the real one does it all.
        for is_real in [false, true] {
            if verdict.minimal || Instant::now() >= until {
                break;
            }
            let stage = if is_real { &mut self.real } else { &mut self.quick };
            let rehearsing = Rehearsing { stage, bug, replays: &mut verdict.replays };
            let mut shrinker = Shrinker::new(rehearsing, graph, start_page, &mut trail);
            let shrink = async { Ok(shrinker.holds().await? && shrinker.shrink().await.map(|()| true)?) };
            let is_done = timeout_at(until, shrink).await.unwrap_or(Ok::<_, crate::error::Error>(false))?;
            let holds = trail.len() >= verdict.shown.trail.len()
                || self.witness(folder, verdict, &trail).await?.is_some();
            verdict.minimal = is_done && holds;
            trail.clone_from(&verdict.shown.trail);
        }
        if let Some(trail) = &mut verdict.with_writes {
            let rehearsing = Rehearsing { stage: &mut self.quick, bug, replays: &mut verdict.replays };
            let mut shrinker = Shrinker::new(rehearsing, graph, start_page, trail);
            let shrunk = timeout_at(until, shrinker.shrink_around_writes()).await;
            verdict.minimal_with_writes = shrunk.unwrap_or(Ok(false))?;
        }
        verdict.closed = Instant::now() < until;
        Ok(())
    }

    /// Replays `trail` on the real clock. If the bug shows, it is confirmed with those steps.
    async fn witness(
        &mut self,
        folder: &RunFolder,
        verdict: &mut Verdict,
        trail: &[Footstep],
    ) -> Result<Option<Take>> {
        let (id, Sighting { start_page, seed, .. }) = (verdict.id.clone(), verdict.shown.clone());
        let bug = Bug { id: &id, earlier: None, start_page, seed };
        verdict.replays += 1;
        let mut take = self.real.witness(bug, &records(trail), None).await?;
        // It showed sooner than expected, so the picture before it is still to be taken.
        if take.signal.is_some() && take.before.is_none() && !take.steps.is_empty() {
            verdict.replays += 1;
            let again = self.real.witness(bug, &records(&take.trail()), None).await?;
            take = if again.signal.is_some() { again } else { take };
        }
        let Some(signal) = &take.signal else { return Ok(None) };
        verdict.take_on(signal, &take, folder)?;
        Ok(Some(take))
    }
}

/// The ids of the findings that need replays, in the order in which they get them.
pub fn queue(ledger: &Ledger, is_known: impl Fn(&Entry) -> bool) -> Vec<String> {
    let is_open = |entry: &&Entry| entry.verdict.as_ref().is_none_or(|verdict| !verdict.closed);
    let mut open: Vec<_> = ledger.entries.findings().filter(is_open).collect();
    // Short ones first: the time that they leave over goes to the long ones.
    open.sort_by_key(|entry| (is_known(entry), entry.briefest().map(|sighting| sighting.trail.len())));
    open.into_iter().map(|entry| entry.id.clone()).collect()
}

impl Verdict {
    fn open(id: &str, signal: &Signal) -> Self {
        Self {
            id: id.to_owned(),
            replay: Replay::NotReproduced,
            signal: signal.clone(),
            shown: Sighting::default(),
            with_writes: None,
            pictures: Vec::new(),
            explored_steps: 0,
            replays: 0,
            minimal: false,
            minimal_with_writes: false,
            closed: false,
        }
    }

    /// The steps and evidence of `take`, which showed the bug as `signal`, become the finding's.
    fn take_on(&mut self, signal: &Signal, take: &Take, folder: &RunFolder) -> Result<()> {
        (self.replay, self.signal, self.shown.trail) = (Replay::Reproduced, signal.clone(), take.trail());
        self.pictures.clear();
        for (moment, picture) in [("before", &take.before), ("after", &take.after)] {
            let Some(picture) = picture else { continue };
            let id = format!("{}-{moment}", self.id);
            self.pictures.push(Evidence {
                picture: Some(folder.save_picture(&id, &picture.png)?),
                id,
                source: format!("screenshot-{moment}"),
                time: humantime::format_rfc3339_millis(picture.time).to_string(),
                content: None,
            });
        }
        Ok(())
    }
}

impl Rehearsal for Rehearsing<'_> {
    async fn perform(
        &mut self,
        steps: &[Arc<Record>],
        not_before: Option<usize>,
    ) -> Result<Option<Vec<Option<Footstep>>>> {
        *self.replays += 1;
        let take = self.stage.perform(self.bug, steps, not_before).await?;
        Ok(take.signal.map(|_| take.steps))
    }
}

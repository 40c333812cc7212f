//! Confirms findings and shortens their steps.
//!
//! Shrinking takes many replays, so it runs on the virtual clock. What it arrives at counts only once it
//! has shown on the real one, where no bug is an effect of ours.

pub mod baseline;
mod confirm;
mod doubt;
mod haste;
mod recheck;
mod replay;
mod shorten;
mod shrink;
mod stage;

use std::sync::Arc;
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::request_check::Audits;
use domgym_env::{Clock, Config, Record, Signal};
use tokio::time::{Instant, timeout_at};

use self::confirm::{hindered, is_passing};
pub use self::doubt::Usual;
pub use self::recheck::{Check, Expected};
pub use self::replay::Replayer;
use self::shrink::Rehearsal;
use self::stage::Stage;
use self::stage::{Bug, Take};
use crate::progress::Progress;
use crate::store::folder::RunFolder;
use crate::store::format::{Evidence, Replay, Server};
use crate::store::state::{Entry, Event, Ledger, Sighting, Verdict};
use crate::store::trajectory::{Footstep, records};

pub struct Judge {
    quick: Stage,
    real: Stage,
    server: Server,
}

/// The ids of the findings that need replays, in the order in which they get them.
pub struct Queue {
    new: Vec<String>,
    /// To the baseline.
    known: Vec<String>,
}

/// One bug on one stage.
struct Rehearsing<'a> {
    stage: &'a mut Stage,
    bug: Bug<'a>,
    /// How often steps are taken before they count as not showing it.
    tries: u32,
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

    /// Tells the judge what the app was like, so that it waits for an app that is not.
    pub fn expect(&mut self, usual: &Usual) {
        self.quick.expect(usual.clone());
        self.real.expect(usual.clone());
        (self.quick.has_answered, self.real.has_answered) = (true, true);
    }

    /// Works on the findings of `queue` for at most `time`, and stores each result, so it may be dropped.
    ///
    /// Every finding gets its verdict before one gets more than its share of the time. If the app or the
    /// browser failed and did not come back, that failure is returned, and the rest is left for later.
    pub async fn confirm(
        &mut self,
        folder: &mut RunFolder,
        queue: &Queue,
        time: Duration,
        progress: &mut dyn Progress,
    ) -> Result<Option<Error>> {
        let deadline = Instant::now() + time;
        for ids in [&queue.new, &queue.known] {
            if let Some(failure) = self.decide(folder, ids, deadline, progress).await? {
                return Ok(Some(failure));
            }
        }
        let entries = queue.new.iter().chain(&queue.known).filter_map(|id| folder.ledger.entries.get(id));
        let open =
            entries.filter_map(|entry| Some((entry.clone(), entry.verdict.clone().filter(|it| !it.closed)?)));
        let open: Vec<_> = open.collect();
        let total = open.len();
        for (done, (entry, mut verdict)) in open.into_iter().enumerate() {
            progress.stage("shortening", done, total);
            let share = deadline.saturating_duration_since(Instant::now()) / (total - done) as u32;
            let until = Instant::now() + share.mul_f32(0.8);
            let finished = timeout_at(deadline, self.finish(folder, &entry, &mut verdict, until)).await;
            self.pass_on_warnings(folder)?;
            folder.record(Event::Judged(Box::new(verdict)))?;
            match finished {
                Ok(Err(error)) if is_passing(&error) => return Ok(Some(error)),
                finished => finished.unwrap_or(Ok(()))?,
            }
        }
        Ok(None)
    }

    pub fn pass_on_warnings(&mut self, folder: &mut RunFolder) -> Result<()> {
        for warning in self.quick.warnings.drain(..).chain(self.real.warnings.drain(..)) {
            if folder.ledger.would_warn(&warning) {
                tracing::warn!("{warning}");
                folder.record(Event::Warned(warning))?;
            }
        }
        Ok(())
    }

    /// Replays `trail` on the real clock. If the bug shows, it is confirmed with those steps.
    async fn witness(
        &mut self,
        folder: &RunFolder,
        entry: &Entry,
        verdict: &mut Verdict,
        trail: &[Footstep],
    ) -> Result<Option<Take>> {
        let bug = Bug::new(entry, &verdict.shown);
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

impl Queue {
    pub fn of(ledger: &Ledger, is_known: impl Fn(&Entry) -> bool) -> Self {
        let is_open = |entry: &&Entry| entry.verdict.as_ref().is_none_or(|verdict| !verdict.closed);
        let mut open: Vec<_> = ledger.entries.findings().filter(is_open).collect();
        // Short ones first: the time that they leave over goes to the long ones.
        open.sort_by_key(|entry| entry.briefest().map(|sighting| sighting.trail.len()));
        let (known, new): (Vec<_>, Vec<_>) = open.into_iter().partition(|entry| is_known(entry));
        let [new, known] = [new, known].map(|entries| entries.iter().map(|entry| entry.id.clone()).collect());
        Self { new, known }
    }

    pub fn count(&self) -> usize {
        self.new.len() + self.known.len()
    }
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
        for _ in 0..self.tries {
            *self.replays += 1;
            match self.stage.perform(self.bug, steps, not_before).await? {
                Take { signal: Some(_), steps, .. } => return Ok(Some(steps)),
                Take { is_shut_out: true, hindrance: Some(doubt), .. } => return Err(hindered(doubt)),
                // Chance decides whether a bug shows, but seldom whether a step can be taken.
                Take { obstacle: Some(_), .. } => break,
                _ => {}
            }
        }
        Ok(None)
    }
}

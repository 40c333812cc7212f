//! Turns signals into verdicts: groups them, confirms each finding by replay, and shrinks its steps.
//!
//! Shrinking takes many replays, so it runs on the virtual clock. Its result counts only once it has shown the bug
//! on the real clock, where our control of time cannot be the cause.

// Each module uses only those above it.
pub mod baseline;
pub(crate) mod group;

mod prefixes;
pub(crate) mod shrinker;
mod validity;

mod replay;

mod sweep;

mod confirm;
mod retest;
mod shrink;

use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::request_check::RequestChecks;
use domgym_env::{Clock, Config, Fault, Signal};
use tokio::time::Instant;

use self::baseline::Baseline;
use self::replay::{Bug, Replay, Replayer};
pub(crate) use self::retest::KnownBugs;
pub use self::retest::{Retest, Retester};
pub(crate) use self::validity::NormalBehaviour;
use crate::progress::Progress;
use crate::store::event::Verdict;
use crate::store::folder::{RunFolder, write_file};
use crate::store::format::{Evidence, ReplayStatus, ServerData};
use crate::store::state::{Group, RunState};
use crate::store::trajectory::{Transition, records};

/// The two browsers in which a run replays its findings.
pub(crate) struct Triage {
    /// On the clock that the run explored with.
    fast: Replayer,
    /// On the real clock.
    real: Replayer,
    server: ServerData,
}

/// The ids of the findings that need replays: the new ones, and those that the baseline knows.
pub(crate) struct Queue([Vec<String>; 2]);

impl Triage {
    pub fn new(config: &Config, checks: &RequestChecks, seed: u64) -> Result<Self> {
        Ok(Self {
            fast: Replayer::new(config, checks, config.clock, seed.rotate_left(20))?,
            real: Replayer::new(config, checks, Clock::Real, !seed.rotate_left(20))?,
            server: ServerData::of(config),
        })
    }

    pub async fn close(&mut self) {
        self.fast.close().await;
        self.real.close().await;
    }

    /// Says how the app behaved while it was up. From now on, replays wait for it if it is down.
    pub fn expect(&mut self, normal: &NormalBehaviour) {
        for replayer in [&mut self.fast, &mut self.real] {
            (replayer.normal, replayer.has_been_up) = (normal.clone(), true);
        }
    }

    /// Confirms and then shrinks the findings of `queue`, for at most `time`.
    ///
    /// Each result is stored at once, so the future may be dropped. If the app or the browser failed and did not
    /// come back, that failure is returned, and the rest is left for a resumed run.
    pub async fn run(
        &mut self,
        folder: &mut RunFolder,
        queue: &Queue,
        time: Duration,
        progress: &mut dyn Progress,
    ) -> Result<Option<Error>> {
        let deadline = Instant::now() + time;
        for ids in &queue.0 {
            if let Some(failure) = self.confirm(folder, ids, deadline, progress).await? {
                return Ok(Some(failure));
            }
        }
        self.shrink(folder, &queue.0.concat(), deadline, progress).await
    }

    fn store_warnings(&mut self, folder: &mut RunFolder) -> Result<()> {
        self.fast.warnings.drain(..).chain(self.real.warnings.drain(..)).try_for_each(|it| folder.warn(&it))
    }

    /// Replays `steps` on the real clock. If the bug shows, the verdict becomes "reproduced", with those steps.
    async fn verify(
        &mut self,
        folder: &RunFolder,
        group: &Group,
        verdict: &mut Verdict,
        steps: &[Transition],
    ) -> Result<Option<Replay>> {
        let bug = Bug::new(group, &verdict.shown);
        verdict.replays += 1;
        let mut replay = self.real.replay_with_screenshots(bug, &records(steps)).await?;
        // The bug showed before the last step, so there is no screenshot from just before it yet.
        if replay.signal.is_some() && replay.before.is_none() && !replay.steps.is_empty() {
            verdict.replays += 1;
            let again = self.real.replay_with_screenshots(bug, &records(&replay.taken())).await?;
            replay = if again.signal.is_some() { again } else { replay };
        }
        let Some(signal) = &replay.signal else { return Ok(None) };
        verdict.set_reproduced(signal, &replay, folder)?;
        Ok(Some(replay))
    }
}

impl Queue {
    pub fn of(state: &RunState, baseline: &Baseline) -> Self {
        let is_open = |group: &&Group| group.verdict.as_ref().is_none_or(|verdict| !verdict.closed);
        let mut open: Vec<_> = state.groups.findings().filter(is_open).collect();
        // Short ones first: the time that they leave over goes to the long ones.
        open.sort_by_key(|group| group.shortest().map(|occurrence| occurrence.steps.len()));
        let is_known = |group: &&Group| group.identities.iter().all(|it| baseline.knows(it));
        let (known, new): (Vec<_>, Vec<_>) = open.into_iter().partition(is_known);
        Self([new, known].map(|groups| groups.iter().map(|group| group.id.clone()).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

impl Verdict {
    /// Takes over the steps and screenshots of `replay`, which showed the bug as `signal`.
    fn set_reproduced(&mut self, signal: &Signal, replay: &Replay, folder: &RunFolder) -> Result<()> {
        (self.replay, self.signal, self.shown.steps) =
            (ReplayStatus::Reproduced, signal.clone(), replay.taken());
        self.screenshots.clear();
        for (moment, screenshot) in [("before", &replay.before), ("after", &replay.after)] {
            let Some(screenshot) = screenshot else { continue };
            let (id, source) = (format!("{}-{moment}", self.id), format!("screenshot-{moment}"));
            let time = humantime::format_rfc3339_millis(screenshot.time).to_string();
            let file = format!("evidence/{id}.png");
            write_file(&folder.path.join(&file), &screenshot.png)?;
            self.screenshots.push(Evidence { id, source, time, content: None, picture: Some(file) });
        }
        Ok(())
    }
}

/// Whether the app or the browser failed, and may be back in a while.
fn is_transient(error: &Error) -> bool {
    matches!(error.fault, Some(Fault::App | Fault::Browser))
}

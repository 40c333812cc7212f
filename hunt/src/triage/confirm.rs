//! Gives each finding its verdict: replays it as often as its rate calls for, and waits out an outage.

use std::collections::VecDeque;
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_env::{Fault, SignalKind};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::shrink::Shrinker;
use super::stage::{Bug, Take};
use super::{Judge, Rehearsing, haste};
use crate::outage::Backoff;
use crate::progress::Progress;
use crate::store::folder::RunFolder;
use crate::store::format::{Rate, Server};
use crate::store::state::{Entry, Event, Sighting, Verdict};
use crate::store::trajectory::{Trail, since_last_visit};

/// Each step takes half a second on the real clock, so longer lists are not tried there on the off chance.
const LONGEST_SECOND_CHANCE: usize = 16;
/// How long replays may fail in a row before the findings that are left stay unfinished.
const PATIENCE: Duration = Duration::from_secs(45);
/// More could lock the account. The pause is long, so that so few outlast an outage.
const MOST_FAILED_LOGINS: u32 = 3;
const LOGIN_PAUSE: Duration = Duration::from_secs(15);
/// What was seen only once is mostly a fluke, or needs data that has gone. Its further tries are limited.
const MOST_TRIES_IF_SEEN_ONCE: u32 = 16;
const TIME_IF_SEEN_ONCE: Duration = Duration::from_secs(60);

/// For steps that no try could follow to their end, as when their data has gone.
const MOST_TRIES_IF_UNFOLLOWED: u32 = 3;

/// A finding that has no verdict yet.
struct Trial {
    entry: Entry,
    verdict: Verdict,
    explored: Rate,
    /// The tries that met the app and did not show the bug.
    misses: u32,
    /// How many of those acquit it.
    due: u32,
    /// Whether any of them got to take the last step.
    was_followed: bool,
    /// Steps that showed it on the virtual clock, and the sighting that they came from.
    lead: Option<(Trail, Sighting)>,
}

impl Judge {
    /// Tries the findings `ids` in turn until each has a verdict, or the `deadline` has come.
    ///
    /// If the app or the browser stayed away for too long, it returns the last failure.
    pub(super) async fn decide(
        &mut self,
        folder: &mut RunFolder,
        ids: &[String],
        deadline: Instant,
        progress: &mut dyn Progress,
    ) -> Result<Option<Error>> {
        let entries = ids.iter().filter_map(|id| folder.ledger.entries.get(id));
        let open = |entry: &Entry| Trial::open(entry, folder.ledger.rates.explored(&entry.id));
        let mut trials: VecDeque<_> = entries.filter(|entry| entry.verdict.is_none()).map(open).collect();
        let left = || deadline.saturating_duration_since(Instant::now());
        let (mut backoff, mut failure, mut lone_time) =
            (Backoff::new(PATIENCE), None, TIME_IF_SEEN_ONCE.min(left() / 2));
        let kept_for_shortening = left() / 3;
        while let Some(mut trial) = trials.pop_front() {
            if folder.ledger.entries.get(&trial.entry.id).is_some_and(|entry| entry.verdict.is_some()) {
                continue;
            }
            let is_lone_retry = trial.was_seen_once() && trial.misses > 0;
            let is_open = |entry: &Entry| entry.verdict.as_ref().is_some_and(|verdict| !verdict.closed);
            let must_yield = trial.misses > 0 && folder.ledger.entries.findings().any(is_open);
            let is_late = left() <= if must_yield { kept_for_shortening } else { Duration::ZERO };
            if trial.has_had_its_tries() || (is_lone_retry && (lone_time.is_zero() || is_late)) {
                trial.acquit(folder)?;
                continue;
            }
            if is_late {
                continue;
            }
            progress.stage("confirming", ids.len() - trials.len() - 1, ids.len());
            let (began, share) = (Instant::now(), left() / (trials.len() + 1) as u32);
            let is_unhurried = share >= haste::UNHURRIED_SHARE && trial.misses == 0;
            let shrinking = is_unhurried.then(|| share.mul_f32(0.7));
            let tried = timeout_at(deadline, self.try_once(folder, &mut trial, shrinking)).await;
            self.pass_on_warnings(folder)?;
            match tried {
                Ok(Ok(shown)) => {
                    (backoff, failure) = (Backoff::new(PATIENCE), None);
                    if let Some(take) = shown {
                        self.convict(folder, trial, &take, is_unhurried)?;
                        continue;
                    }
                    trial.misses += 1;
                    if is_lone_retry {
                        lone_time = lone_time.saturating_sub(began.elapsed());
                    }
                }
                Ok(Err(error)) if is_passing(&error) => {
                    if !backoff.has_begun() {
                        progress.tell(&format!(
                            "  waiting for the app: {}",
                            domgym_env::text::printable(&error.message)
                        ));
                    }
                    let Some(pause) = self.pause_after_failure(&mut backoff) else { return Ok(Some(error)) };
                    failure = Some(error);
                    sleep_until(deadline.min(Instant::now() + pause)).await;
                }
                Ok(Err(error)) => return Err(error),
                Err(_) => {}
            }
            trials.push_back(trial);
        }
        Ok(failure)
    }

    fn pause_after_failure(&self, backoff: &mut Backoff) -> Option<Duration> {
        match self.quick.failed_logins + self.real.failed_logins {
            0 => backoff.next_pause(),
            MOST_FAILED_LOGINS.. => None,
            _ => backoff.next_pause().map(|_| LOGIN_PAUSE),
        }
    }

    /// The take that confirmed the finding, or None for a miss. A try that did not meet the app is an error.
    async fn try_once(
        &mut self,
        folder: &RunFolder,
        trial: &mut Trial,
        shrinking: Option<Duration>,
    ) -> Result<Option<Take>> {
        (self.quick.doubt, self.real.doubt) = (None, None);
        (self.quick.has_followed, self.real.has_followed) = (false, false);
        let take = match trial.lead.clone() {
            Some((steps, explored)) => {
                trial.begin_at(&explored);
                let take = self.witness(folder, &trial.entry, &mut trial.verdict, &steps).await?;
                take.inspect(|_| self.conclude(&mut trial.verdict, &explored))
            }
            None => self.search(folder, trial, shrinking).await?,
        };
        trial.was_followed |= self.quick.has_followed || self.real.has_followed;
        match self.real.doubt.take().or(self.quick.doubt.take()) {
            Some(doubt) if take.is_none() => Err(hindered(doubt)),
            _ => Ok(take),
        }
    }

    /// Looks for steps that show the bug on the real clock, and spends up to `shrinking` on making them few.
    async fn search(
        &mut self,
        folder: &RunFolder,
        trial: &mut Trial,
        shrinking: Option<Duration>,
    ) -> Result<Option<Take>> {
        let (until, entry) = (shrinking.map(|time| Instant::now() + time), &trial.entry.clone());
        for sighting in self.sightings(entry) {
            trial.begin_at(sighting);
            let verdict = &mut trial.verdict;
            if let Some(steps) = haste::steps_at_hand(entry, sighting).filter(|_| until.is_none())
                && let Some(take) = self.witness(folder, entry, verdict, steps).await?
            {
                self.conclude(verdict, sighting);
                return Ok(Some(take));
            }
            let bug = Bug::new(entry, sighting);
            let rehearsing =
                Rehearsing { stage: &mut self.quick, bug, tries: 1, replays: &mut verdict.replays };
            let mut shrinker = Shrinker::new(
                rehearsing,
                &folder.ledger.graph,
                sighting.start_page,
                &mut verdict.shown.trail,
            );
            let (mut candidates, mut is_minimal) = (Vec::new(), false);
            if sighting.trail.len() > 1 && shrinker.reproduce().await? {
                if let Some(until) = until {
                    is_minimal = timeout_at(until, shrinker.shrink()).await.ok().transpose()?.is_some();
                }
                candidates.push(verdict.shown.trail.clone());
                // The tries on the real clock begin only now.
                trial.due += if trial.lead.is_none() { trial.misses } else { 0 };
                trial.lead = Some((verdict.shown.trail.clone(), sighting.clone()));
            }
            // The clocks differ, so a step that seemed needless may not be.
            let explored = since_last_visit(&sighting.trail);
            candidates.extend((explored.len() <= LONGEST_SECOND_CHANCE).then(|| explored.to_vec()));
            for (position, candidate) in candidates.iter().enumerate() {
                if let Some(take) = self.witness(folder, entry, verdict, candidate).await? {
                    verdict.minimal = is_minimal && position == 0 && self.quick.doubt.is_none();
                    self.conclude(verdict, sighting);
                    return Ok(Some(take));
                }
            }
        }
        Ok(None)
    }

    /// Stores the verdict that `take` has confirmed and, when in a hurry, those of all else that it showed.
    fn convict(&self, folder: &mut RunFolder, trial: Trial, take: &Take, is_unhurried: bool) -> Result<()> {
        let others = if is_unhurried { Vec::new() } else { self.shown_beside(folder, &trial.verdict, take)? };
        let first = (trial.verdict, Rate { shown: 1, tries: 1 + trial.misses });
        for (mut verdict, replays) in
            std::iter::once(first).chain(others.into_iter().map(|it| (it, Rate::HIT)))
        {
            folder.record(Event::Rated(verdict.id.clone(), replays))?;
            verdict.closed &= !needs_measuring(folder, &verdict);
            folder.record(Event::Judged(Box::new(verdict)))?;
        }
        Ok(())
    }

    /// Notes what is left to shrink of a finding that was `explored` so, and has just been confirmed.
    pub(super) fn conclude(&self, verdict: &mut Verdict, explored: &Sighting) {
        verdict.minimal |= verdict.shown.trail.len() <= 1;
        let shortest = if verdict.minimal { &verdict.shown.trail[..] } else { &[] };
        let is_live = self.server == Server::Live && explored.wrote_more_than(shortest);
        verdict.with_writes = is_live.then(|| explored.trail.clone());
        verdict.closed = verdict.minimal && !is_live;
    }

    /// Without a reset, later sightings stand on what was written before the first.
    pub(super) fn sightings<'e>(&self, entry: &'e Entry) -> impl Iterator<Item = &'e Sighting> + use<'e> {
        let needs_first = self.server == Server::Live
            && entry.first.as_ref().is_some_and(|first| first.wrote_more_than(&[]));
        entry.shortest.iter().filter(move |_| !needs_first).chain(&entry.first)
    }
}

impl Trial {
    fn open(entry: &Entry, explored: Rate) -> Self {
        // The number only matters once a try has missed.
        let needed = (explored + Rate::MISS).tries_needed();
        let due = if explored.shown > 1 { needed } else { needed.min(MOST_TRIES_IF_SEEN_ONCE) };
        let verdict = Verdict::open(&entry.id, &entry.signal);
        Self { entry: entry.clone(), verdict, explored, misses: 0, due, was_followed: false, lead: None }
    }

    fn has_had_its_tries(&self) -> bool {
        self.misses >= if self.was_followed { self.due } else { self.due.min(MOST_TRIES_IF_UNFOLLOWED) }
    }

    fn was_seen_once(&self) -> bool {
        self.explored.shown <= 1
    }

    fn begin_at(&mut self, sighting: &Sighting) {
        (self.verdict.shown, self.verdict.explored_steps) = (sighting.clone(), sighting.trail.len());
    }

    fn acquit(mut self, folder: &mut RunFolder) -> Result<()> {
        if let Some((steps, explored)) = self.lead.take() {
            self.begin_at(&explored);
            self.verdict.shown.trail = steps;
        }
        folder.record(Event::Rated(self.entry.id, Rate { shown: 0, tries: self.misses }))?;
        folder.record(Event::Judged(Box::new(Verdict { minimal: false, closed: true, ..self.verdict })))
    }
}

/// Whether a confirmed finding's steps are to be replayed for the sake of its rate. A tab that freezes or
/// crashes costs too much time for that.
pub(super) fn needs_measuring(folder: &RunFolder, verdict: &Verdict) -> bool {
    let is_fatal = matches!(verdict.signal.kind, SignalKind::Hang | SignalKind::Crash);
    !is_fatal && !folder.ledger.rates.is_measured(&verdict.id)
}

/// Whether the app or the browser failed, and may be back in a while.
pub(super) fn is_passing(error: &Error) -> bool {
    matches!(error.fault, Some(Fault::App | Fault::Browser))
}

pub(super) fn hindered(doubt: String) -> Error {
    Error { fault: Some(Fault::App), ..Error::could_not_run(doubt) }
}

//! Gives each finding its verdict: replays it as often as its rate calls for, and waits for an app that is down.
//!
//! With more findings than time, it begins with sweeps, so that each gets a verdict before any is shrunk.

use std::collections::VecDeque;
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::text::counted;
use domgym_env::text::printable;
use tokio::time::{Instant, sleep_until, timeout_at};
use tracing::info;

use super::replay::{Bug, Replay, Retries};
use super::sweep::Sweep;
use super::{Triage, group, is_transient};
use crate::progress::Progress;
use crate::retry::{Backoff, app_failure};
use crate::store::event::{Event, Occurrence, Verdict};
use crate::store::folder::RunFolder;
use crate::store::format::{Rate, ReplayStatus, ServerData};
use crate::store::state::Group;
use crate::store::trajectory::{Trajectory, Transition, records, since_last_visit, types_tag};

/// With less time than this for a finding, shrinking is left for later. A heavy app needs most of it to confirm.
const TIME_TO_SHRINK_AT_ONCE: Duration = Duration::from_secs(20);
/// It is also left for later unless there is time to take the finding's steps this often.
const REPLAYS_TO_SHRINK_AT_ONCE: f64 = 5.0;
/// Each step takes half a second on the real clock, so longer lists are tried there only after the virtual one.
const LONGEST_FALLBACK: usize = 16;
/// How long replays may fail in a row before the findings that are left stay unfinished.
const DOWNTIME_LIMIT: Duration = Duration::from_secs(45);
/// More could lock the account. The pause is long, so that these few tries span a restart of the app.
const MAX_FAILED_LOGINS: u32 = 3;
const LOGIN_PAUSE: Duration = Duration::from_secs(15);
/// What was seen only once is mostly a fluke, or needs data that has gone. Its further tries are limited.
const MAX_TRIES_IF_SEEN_ONCE: u32 = 16;
const TIME_IF_SEEN_ONCE: Duration = Duration::from_secs(60);
/// For steps that no try could follow to their end, as when their data has gone.
const MAX_TRIES_IF_UNFOLLOWED: u32 = 3;

/// A finding that has no verdict yet.
struct Pending {
    group: Group,
    verdict: Verdict,
    was_seen_once: bool,
    /// Whether a sweep has taken its steps.
    was_swept: bool,
    /// The tries that reached the app and did not show the bug.
    misses: u32,
    /// After this many, it counts as not reproduced.
    misses_needed: u32,
    /// Whether any of them got to take the last step.
    was_followed: bool,
    /// Steps that showed it on the virtual clock, and the occurrence that they came from.
    candidate: Option<(Trajectory, Occurrence)>,
}

impl Triage {
    /// Tries the findings `ids` in turn until each has a verdict, or the `deadline` has come.
    ///
    /// If the app or the browser stayed down for too long, it returns the last failure.
    pub(super) async fn confirm(
        &mut self,
        folder: &mut RunFolder,
        ids: &[String],
        deadline: Instant,
        progress: &mut dyn Progress,
    ) -> Result<Option<Error>> {
        let groups =
            ids.iter().filter_map(|id| folder.state.groups.get(id)).filter(|it| it.verdict.is_none());
        let mut queue: VecDeque<_> =
            groups.map(|it| Pending::new(it, folder.state.rates.explored(&it.id))).collect();
        let left = || deadline.saturating_duration_since(Instant::now());
        let (mut backoff, mut failure) = (Backoff::new(DOWNTIME_LIMIT), None);
        let (mut time_for_flukes, time_for_shrinking) = (TIME_IF_SEEN_ONCE.min(left() / 2), left() / 3);
        while let Some(mut pending) = queue.pop_front() {
            if has_verdict(folder, &pending.group.id) {
                continue;
            }
            let may_be_fluke = pending.was_seen_once && pending.misses > 0;
            let needs_shrinking =
                |group: &Group| group.verdict.as_ref().is_some_and(|verdict| !verdict.closed);
            let must_yield = pending.misses > 0 && folder.state.groups.findings().any(needs_shrinking);
            let is_late = left() <= if must_yield { time_for_shrinking } else { Duration::ZERO };
            if pending.is_out_of_tries() || (may_be_fluke && (time_for_flukes.is_zero() || is_late)) {
                pending.store_not_reproduced(folder)?;
                continue;
            }
            if is_late {
                info!("finding {}: no verdict, since the time to confirm is up", pending.group.id);
                continue;
            }
            progress.finding("confirming", ids.len() - queue.len() - 1, ids.len());
            let (began, share) = (Instant::now(), left() / (queue.len() + 1) as u32);
            let has_time = share >= time_to_shrink_at_once(folder, &pending.group) && pending.misses == 0;
            // What an experiment saw needs a control run of its own.
            let can_be_swept =
                |group: &Group| group.signal.comparison.is_none() && !has_verdict(folder, &group.id);
            let others = queue.iter().map(|it| &it.group).filter(|it| can_be_swept(it));
            let sweep = if has_time || pending.was_swept || !can_be_swept(&pending.group) {
                None
            } else {
                Sweep::new(&pending.group, others)
            };
            let tried = match &sweep {
                Some(sweep) => {
                    let swept = timeout_at(deadline, self.sweep(sweep)).await;
                    for verdict in self.swept(folder, sweep)? {
                        let misses = queue.iter().chain([&pending]).find(|it| it.group.id == verdict.id);
                        store_reproduced(folder, verdict, misses.map_or(0, |it| it.misses))?;
                    }
                    let all = queue.iter_mut().chain([&mut pending]);
                    swept.map(|swept| swept.map(|replay| all.for_each(|it| it.note_sweep(sweep, &replay))))
                }
                None => {
                    let shrinking = has_time.then(|| share.mul_f32(0.7));
                    timeout_at(deadline, self.try_and_store(folder, &mut pending, shrinking)).await
                }
            };
            self.store_warnings(folder)?;
            match tried {
                Ok(Ok(())) => {
                    (backoff, failure) = (Backoff::new(DOWNTIME_LIMIT), None);
                    if has_verdict(folder, &pending.group.id) {
                        continue;
                    }
                    if may_be_fluke {
                        time_for_flukes = time_for_flukes.saturating_sub(began.elapsed());
                    }
                }
                Ok(Err(error)) if is_transient(&error) => {
                    if failure.is_none() {
                        progress.line(&format!("  waiting for the app: {}", printable(&error.message)));
                    }
                    let Some(pause) = self.pause_after_failure(&mut backoff) else { return Ok(Some(error)) };
                    failure = Some(error);
                    sleep_until(deadline.min(Instant::now() + pause)).await;
                }
                Ok(Err(error)) => return Err(error),
                Err(_) => {}
            }
            queue.push_back(pending);
        }
        Ok(failure)
    }

    fn pause_after_failure(&self, backoff: &mut Backoff) -> Option<Duration> {
        match self.fast.failed_logins + self.real.failed_logins {
            0 => backoff.next_pause(),
            MAX_FAILED_LOGINS.. => None,
            _ => backoff.next_pause().map(|_| LOGIN_PAUSE),
        }
    }

    /// Tries the finding once. If it shows, its verdict is stored.
    async fn try_and_store(
        &mut self,
        folder: &mut RunFolder,
        pending: &mut Pending,
        shrinking: Option<Duration>,
    ) -> Result<()> {
        let Some(replay) = self.try_once(folder, pending, shrinking).await? else {
            pending.misses += 1;
            return Ok(());
        };
        let Verdict { signal, shown, .. } = &pending.verdict;
        if let Some(why) =
            self.real.objection(Bug::new(&pending.group, shown), signal, &records(&shown.steps)).await?
        {
            info!("finding {}: only a suspicion, since in its control run {why}", pending.group.id);
            let verdict =
                Verdict { replay: ReplayStatus::NotReproduced, closed: true, ..pending.verdict.clone() };
            return folder.record(Event::Verdict(Box::new(verdict)));
        }
        let others = match shrinking {
            Some(_) => Vec::new(),
            None => self.others_shown(folder, &pending.verdict, &replay)?,
        };
        store_reproduced(folder, pending.verdict.clone(), pending.misses)?;
        others.into_iter().try_for_each(|verdict| store_reproduced(folder, verdict, 0))
    }

    /// The replay that confirmed the finding, or None for a miss. A try that did not reach the app is an error.
    async fn try_once(
        &mut self,
        folder: &RunFolder,
        pending: &mut Pending,
        shrinking: Option<Duration>,
    ) -> Result<Option<Replay>> {
        for replayer in [&mut self.fast, &mut self.real] {
            (replayer.invalid_miss, replayer.took_last_step) = (None, false);
        }
        let replay = match pending.candidate.clone() {
            Some((steps, explored)) => {
                pending.begin_at(&explored);
                let replay = self.verify(folder, &pending.group, &mut pending.verdict, &steps).await?;
                replay.inspect(|_| self.plan_shrinking(&mut pending.verdict, &explored))
            }
            None => self.find_steps(folder, pending, shrinking).await?,
        };
        pending.was_followed |= self.fast.took_last_step || self.real.took_last_step;
        match self.real.invalid_miss.take().or(self.fast.invalid_miss.take()) {
            Some(why) if replay.is_none() => Err(app_failure(why)),
            _ => Ok(replay),
        }
    }

    /// Looks for steps that show the bug on the real clock, and spends up to `shrinking` on making them few.
    async fn find_steps(
        &mut self,
        folder: &RunFolder,
        pending: &mut Pending,
        shrinking: Option<Duration>,
    ) -> Result<Option<Replay>> {
        let (until, group) = (shrinking.map(|time| Instant::now() + time), &pending.group.clone());
        for explored in self.occurrences(group) {
            pending.begin_at(explored);
            let verdict = &mut pending.verdict;
            let bug = Bug::new(group, explored);
            let retries = Retries { replayer: &mut self.fast, bug, tries: 1, replays: &mut verdict.replays };
            let mut shrinker = retries.shrinker(&folder.state.graph, &group.signal, &mut verdict.shown.steps);
            let (mut candidates, mut is_minimal) = (Vec::new(), false);
            if explored.steps.len() > 1 && shrinker.reproduce().await? {
                if let Some(until) = until {
                    is_minimal = timeout_at(until, shrinker.shrink()).await.ok().transpose()?.is_some();
                }
                candidates.push(verdict.shown.steps.clone());
                // The tries on the real clock begin only now.
                pending.misses_needed += if pending.candidate.is_none() { pending.misses } else { 0 };
                pending.candidate = Some((verdict.shown.steps.clone(), explored.clone()));
            }
            // The clocks differ, so a step that seemed needless may not be.
            let fallback = since_last_visit(&explored.steps);
            candidates.extend((fallback.len() <= LONGEST_FALLBACK).then(|| fallback.to_vec()));
            for (position, candidate) in candidates.iter().enumerate() {
                if let Some(replay) = self.verify(folder, group, verdict, candidate).await? {
                    verdict.minimal = is_minimal && position == 0 && self.fast.invalid_miss.is_none();
                    self.plan_shrinking(verdict, explored);
                    return Ok(Some(replay));
                }
            }
        }
        Ok(None)
    }

    /// Verdicts for the waiting findings that showed in the same step of `replay` as the `confirmed` one.
    fn others_shown(&self, folder: &RunFolder, confirmed: &Verdict, replay: &Replay) -> Result<Vec<Verdict>> {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for signal in replay.last_signals.iter().filter(|it| it.is_finding() && it.comparison.is_none()) {
            let Some(group) = group::find(&folder.state.groups, &signal.identity()) else { continue };
            if group.verdict.is_none() && verdicts.iter().chain([confirmed]).all(|it| it.id != group.id) {
                let mut replay = replay.clone();
                replay.signal = Some(signal.clone());
                verdicts.extend(self.verdict_by(folder, group, &confirmed.shown, &replay)?);
            }
        }
        Ok(verdicts)
    }

    /// The verdict of a finding that showed in `replay`, which began as the episode of `shown` did.
    pub(super) fn verdict_by(
        &self,
        folder: &RunFolder,
        group: &Group,
        shown: &Occurrence,
        replay: &Replay,
    ) -> Result<Option<Verdict>> {
        let explored = self.occurrences(group).find(|it| it.start_page == shown.start_page);
        let Some((explored, signal)) = explored.zip(replay.signal.as_ref()) else { return Ok(None) };
        let mut verdict = Verdict::new(&group.id, signal);
        (verdict.shown, verdict.explored_steps, verdict.replays) = (shown.clone(), explored.steps.len(), 1);
        verdict.set_reproduced(signal, replay, folder)?;
        self.plan_shrinking(&mut verdict, explored);
        Ok(Some(verdict))
    }

    /// Notes what is left to shrink of a finding that has just been confirmed.
    fn plan_shrinking(&self, verdict: &mut Verdict, explored: &Occurrence) {
        verdict.minimal |= verdict.shown.steps.len() <= 1;
        let shortest = if verdict.minimal { &verdict.shown.steps[..] } else { &[] };
        // An experiment's values are new in each replay, so it cannot lean on what earlier ones have written.
        let is_self_contained = verdict.signal.comparison.is_some() && explored.steps.iter().any(types_tag);
        let may_need_writes =
            self.server == ServerData::Live && !is_self_contained && wrote_more(&explored.steps, shortest);
        verdict.with_writes = may_need_writes.then(|| explored.steps.clone());
        verdict.closed = verdict.minimal && !may_need_writes;
    }

    /// The occurrences to try, in order. Without a reset, a later one may depend on the writes of the first.
    fn occurrences<'g>(&self, group: &'g Group) -> impl Iterator<Item = &'g Occurrence> + use<'g> {
        let needs_first =
            self.server == ServerData::Live && group.first.iter().any(|it| wrote_more(&it.steps, &[]));
        let fullest = group.fullest.iter().filter(|_| self.server != ServerData::Live).collect::<Vec<_>>();
        group.shorter.iter().filter(move |_| !needs_first).chain(&group.first).chain(fullest)
    }
}

impl Pending {
    fn new(group: &Group, explored: Rate) -> Self {
        // The number only matters once a try has missed.
        let (needed, was_seen_once) = ((explored + Rate::MISS).tries_needed(), explored.shown <= 1);
        let misses_needed = if was_seen_once { needed.min(MAX_TRIES_IF_SEEN_ONCE) } else { needed };
        let (group, verdict) = (group.clone(), Verdict::new(&group.id, &group.signal));
        Self {
            group,
            verdict,
            was_seen_once,
            was_swept: false,
            misses: 0,
            misses_needed,
            was_followed: false,
            candidate: None,
        }
    }

    /// A sweep counts as a try only if it took every step that had led to the finding.
    fn note_sweep(&mut self, sweep: &Sweep, replay: &Replay) {
        let covered = sweep.covered(replay).find(|(id, _)| *id == self.group.id);
        let Some((_, is_whole)) = covered.filter(|_| !self.was_swept) else { return };
        self.was_swept = true;
        if let Some(explored) = self.group.shortest().filter(|_| is_whole).cloned() {
            self.begin_at(&explored);
            (self.misses, self.was_followed) = (self.misses + 1, true);
            self.verdict.replays += 1;
        }
    }

    fn is_out_of_tries(&self) -> bool {
        self.misses >= self.misses_needed || (!self.was_followed && self.misses >= MAX_TRIES_IF_UNFOLLOWED)
    }

    fn begin_at(&mut self, explored: &Occurrence) {
        (self.verdict.shown, self.verdict.explored_steps) = (explored.clone(), explored.steps.len());
    }

    fn store_not_reproduced(mut self, folder: &mut RunFolder) -> Result<()> {
        if let Some((steps, explored)) = self.candidate.take() {
            self.begin_at(&explored);
            self.verdict.shown.steps = steps;
        }
        info!("finding {}: not confirmed, since it showed in 0 of {} tries", self.group.id, self.misses);
        folder.record(Event::ReplayRate(self.group.id, Rate { shown: 0, tries: self.misses }))?;
        folder.record(Event::Verdict(Box::new(Verdict { minimal: false, closed: true, ..self.verdict })))
    }
}

fn has_verdict(folder: &RunFolder, id: &str) -> bool {
    folder.state.groups.get(id).is_some_and(|group| group.verdict.is_some())
}

fn time_to_shrink_at_once(folder: &RunFolder, group: &Group) -> Duration {
    let step_seconds = folder.state.now.seconds / folder.state.now.step.max(1) as f64;
    let steps = group.shortest().map_or(0, |explored| explored.steps.len());
    TIME_TO_SHRINK_AT_ONCE
        .max(Duration::from_secs_f64(REPLAYS_TO_SHRINK_AT_ONCE * step_seconds * steps as f64))
}

fn store_reproduced(folder: &mut RunFolder, mut verdict: Verdict, misses: u32) -> Result<()> {
    let steps = counted(verdict.shown.steps.len(), "step");
    info!("finding {}: confirmed at try {}, with {steps}", verdict.id, misses + 1);
    folder.record(Event::ReplayRate(verdict.id.clone(), Rate { shown: 1, tries: 1 + misses }))?;
    verdict.closed &= !folder.state.rates.needs_measuring(&verdict);
    folder.record(Event::Verdict(Box::new(verdict)))
}

/// Whether one of the `explored` steps wrote to the server, other than a last one that `shorter` ends with too.
fn wrote_more(explored: &[Transition], shorter: &[Transition]) -> bool {
    let control = |step: &Transition| step.record.target().map(|target| target.id);
    let ends = explored.last().zip(shorter.last());
    let keeps_last = ends.is_some_and(|(last, kept)| kept.wrote && control(last) == control(kept));
    explored.iter().rev().skip(usize::from(keeps_last)).any(|step| step.wrote)
}

#[cfg(test)]
mod tests {
    use crate::testing::trajectory;

    #[test]
    fn a_write_in_the_last_step_counts_once_shrinking_has_lost_it() {
        let wrote_more = |explored, shorter| super::wrote_more(&trajectory(explored), &trajectory(shorter));
        assert!(wrote_more("aW", "") && wrote_more("aW", "a") && wrote_more("VW", "W"));
        assert!(!wrote_more("aW", "W") && !wrote_more("ab", ""));
    }
}

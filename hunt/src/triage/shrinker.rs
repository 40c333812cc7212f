//! The shrinking algorithm: finds the fewest steps that show a bug, by trying shorter lists of them.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::text::shorten;
use domgym_env::{ControlId, Outcome, Record, address_shape, local_part, tags_in};
use domgym_policy::search::Graph;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::experiments::Cause;
use crate::store::trajectory::{Location, Trajectory, Transition, planned, records, types_tag, visit};

/// Up to this length every two steps are also dropped together, as a switch that was turned on and off.
const PAIRS_UP_TO: usize = 6;
/// Up to this length every span is tried against a short cut, and beyond it only the longest ones.
const DETOURS_UP_TO: usize = 12;
/// Up to this length a list is first tried whole, and beyond it by its last steps.
const WHOLE_UP_TO: usize = 4;
/// Without a reset every replay adds to the app's data, so one finding gets no more steps than this.
const STEPS_THAT_WRITE_AGAIN: usize = 600;

/// For each step up to the one that showed the bug: what it did, or None if it could not be taken.
pub type Taken = Vec<Option<Transition>>;

/// Replays steps, and watches for one bug.
pub trait Reproducer {
    /// None unless the bug shows, at position `not_before` or later if one is given.
    async fn run(&mut self, steps: &[Arc<Record>], not_before: Option<usize>) -> Result<Option<Taken>>;
}

/// Shrinks `best` in place, so a timeout loses no progress.
pub struct Shrinker<'a, R> {
    reproducer: R,
    graph: &'a Graph,
    start_page: usize,
    best: &'a mut Trajectory,
    /// Whether every step that wrote must stay, and must still write.
    keeps_writes: bool,
    /// How many steps lead up to a write that cannot be repeated. No replay can show one of them to be needless.
    frozen: usize,
    /// The kinds of step of which at least one must stay, and for which no short cut can stand in.
    causes: &'static [Cause],
    /// The candidates that did not show the bug.
    failed: FxHashSet<Vec<(String, Option<ControlId>)>>,
    /// How many more steps may be replayed.
    steps_left: usize,
}

impl<'a, R: Reproducer> Shrinker<'a, R> {
    pub fn new(reproducer: R, graph: &'a Graph, start_page: usize, best: &'a mut Trajectory) -> Self {
        let (keeps_writes, frozen, causes, failed) = Default::default();
        Self {
            reproducer,
            graph,
            start_page,
            best,
            keeps_writes,
            frozen,
            causes,
            failed,
            steps_left: usize::MAX,
        }
    }

    pub fn keeping(self, causes: &'static [Cause]) -> Self {
        Self { causes, ..self }
    }

    /// Looks for steps that show the bug: the last, the last 4, 16 and so on, since most bugs need little
    /// of what came before. False if not even all of them do.
    pub async fn reproduce(&mut self) -> Result<bool> {
        let (explored, mut length) = (self.best.clone(), 1);
        loop {
            let (earlier, tail) = explored.split_at(explored.len().saturating_sub(length));
            let Some(last) = earlier.last() else { return self.attempt(tail.to_vec()).await };
            let mut prefixes = vec![Trajectory::new()];
            if !may_be_own_record(earlier, &last.to) {
                prefixes.extend(visit(0, &last.to).map(|step| vec![step]));
                prefixes.extend(self.known_path(&last.to).filter(|way| way.len() < earlier.len()));
            }
            for prefix in prefixes {
                if self.attempt([&prefix, tail].concat()).await? {
                    return Ok(true);
                }
            }
            length *= 4;
        }
    }

    /// Shrinks steps that show the bug until none can be dropped and no known short cut works.
    pub async fn shrink(&mut self) -> Result<()> {
        // Steps that did nothing are the likeliest to be needless.
        let is_idle = |step: &Transition| step.record.outcome == Outcome::NoEffect && !step.wrote;
        let idle: Vec<_> = self.movable().filter(|position| is_idle(&self.best[*position])).collect();
        if idle.len() > 1 {
            self.attempt_without(&idle).await?;
        }
        // A bug that comes with loading a page may need nothing but its address.
        let arrival = self.best.last().filter(|_| self.best.len() > 1 && !self.keeps_writes);
        let has_moved = |last: &&Transition| last.to.url != self.best[self.best.len() - 2].to.url;
        if let Some(open) = arrival.filter(has_moved).and_then(|last| visit(0, &last.to)) {
            self.attempt(vec![open]).await?;
        }
        let mut length = usize::MAX;
        while self.best.len() < length {
            length = self.best.len();
            if length > DETOURS_UP_TO {
                self.cut_detours().await?;
            }
            self.drop_runs().await?;
            self.cut_detours().await?;
            self.drop_pairs().await?;
        }
        self.prefer_clicks().await
    }

    /// Whether the steps show the bug as they are, or if they are many, the last few of them.
    pub async fn still_shows(&mut self) -> Result<bool> {
        if self.best.len() > WHOLE_UP_TO {
            self.reproduce().await
        } else {
            self.attempt(self.best.clone()).await
        }
    }

    /// As [`shrink`](Self::shrink), for a server that is not reset: there the bug would go on showing
    /// without the writes that it needs. True if it came to its end.
    pub async fn shrink_around_writes(&mut self) -> Result<bool> {
        let explored = self.best.clone();
        let skeleton = Some(skeleton(&explored)).filter(|skeleton| skeleton.len() < explored.len());
        let mut fewest_lost = usize::MAX;
        for candidate in skeleton.into_iter().chain([explored]) {
            let taken = self.reproducer.run(&records(&candidate), last_write(&candidate)).await?;
            let Some(taken) = taken.filter(|taken| !taken.is_empty()) else { continue };
            let lost: Vec<_> =
                (0..taken.len()).filter(|at| is_write_lost(&candidate[*at], &taken[*at])).collect();
            if lost.len() < fewest_lost {
                (fewest_lost, self.frozen) = (lost.len(), lost.last().map_or(0, |at| at + 1));
                self.adopt(candidate, taken);
            }
            if fewest_lost == 0 {
                break;
            }
        }
        if fewest_lost == usize::MAX {
            return Ok(false);
        }
        (self.keeps_writes, self.steps_left) = (true, self.steps_left.min(STEPS_THAT_WRITE_AGAIN));
        self.shrink().await.map(|()| self.steps_left > 0)
    }

    /// The last step stays: it is the one that showed the bug.
    fn movable(&self) -> std::ops::Range<usize> {
        self.frozen..self.best.len().saturating_sub(1)
    }

    /// Drops runs of steps, long runs first.
    async fn drop_runs(&mut self) -> Result<()> {
        let mut run = self.movable().len();
        while run > 0 {
            // From the end backwards, so that a step is dropped before the one that made it possible.
            let mut end = self.movable().end;
            while end > self.frozen {
                let start = end.saturating_sub(run).max(self.frozen);
                let may_go = |position: &usize| !(self.keeps_writes && self.best[*position].wrote);
                self.attempt_without(&(start..end).filter(may_go).collect::<Vec<_>>()).await?;
                end = start.min(self.movable().end);
            }
            run = (run / 2).min(self.movable().len());
        }
        Ok(())
    }

    async fn drop_pairs(&mut self) -> Result<()> {
        let movable = if self.movable().len() <= PAIRS_UP_TO { self.movable() } else { 0..0 };
        for pair in movable.array_combinations::<2>() {
            if self.attempt_without(&pair).await? {
                break;
            }
        }
        Ok(())
    }

    /// Replaces spans by fewer steps that the graph knows to lead to the same state.
    async fn cut_detours(&mut self) -> Result<()> {
        let mut end = self.movable().end;
        while end > self.frozen + 1 {
            let is_fixed = |step: &Transition| {
                (self.keeps_writes && step.wrote) || self.causes.iter().any(|is| is(step))
            };
            let first = self.best[..end].iter().rposition(is_fixed).map_or(0, |at| at + 1).max(self.frozen);
            let starts = if self.movable().len() <= DETOURS_UP_TO {
                first..end - 1
            } else {
                first..(first + 1).min(end - 1)
            };
            let arrival = self.best[end - 1].clone();
            let mut next = end - 1;
            let can_be_cut =
                arrival.from != arrival.to.state && !may_be_own_record(&self.best[..end], &arrival.to);
            for start in starts.filter(|_| can_be_cut) {
                if self.replace(start..end, &arrival.to).await? {
                    next = start;
                    break;
                }
            }
            end = next.min(self.movable().end);
        }
        Ok(())
    }

    async fn replace(&mut self, span: std::ops::Range<usize>, to: &Location) -> Result<bool> {
        let from = self.best[span.start].from;
        let mut cuts: Vec<Trajectory> =
            self.hop(from, to).into_iter().chain(visit(from, to)).map(|step| vec![step]).collect();
        cuts.extend(self.known_path(to).filter(|way| span.start == 0 && way.len() < span.len()));
        for cut in cuts {
            if self.attempt([&self.best[..span.start], &cut, &self.best[span.end..]].concat()).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Replaces an opened address by a click that leads there, which is closer to what a user does.
    async fn prefer_clicks(&mut self) -> Result<()> {
        for position in self.movable() {
            let visit = self.best.get(position).filter(|step| step.record.is_visit());
            if let Some(click) = visit.and_then(|visit| self.hop(visit.from, &visit.to)) {
                let mut candidate = self.best.clone();
                candidate[position] = click;
                self.attempt(candidate).await?;
            }
        }
        Ok(())
    }

    fn hop(&self, from: u32, to: &Location) -> Option<Transition> {
        self.graph.step_between(from, to.state).map(|record| planned(record.clone(), from, to))
    }

    fn known_path(&self, to: &Location) -> Option<Trajectory> {
        let steps = self.graph.shortest_path(self.start_page, to.state)?;
        Some(steps.iter().map(|record| planned(record.clone(), 0, to)).collect())
    }

    async fn attempt_without(&mut self, positions: &[usize]) -> Result<bool> {
        let kept = self.best.iter().enumerate().filter(|(position, _)| !positions.contains(position));
        let candidate = kept.map(|(_, step)| step.clone()).collect();
        let drops_write = self.keeps_writes && positions.iter().any(|position| self.best[*position].wrote);
        if positions.is_empty() || drops_write { Ok(false) } else { self.attempt(candidate).await }
    }

    /// Replays `candidate`. If the bug shows, the steps that were taken become the best.
    async fn attempt(&mut self, candidate: Trajectory) -> Result<bool> {
        let name = |it: &Transition| (it.record.description.clone(), it.record.target().map(|it| it.id));
        let names: Vec<_> = candidate.iter().map(name).collect();
        if self.steps_left == 0 || self.lacks_cause(&candidate) || self.failed.contains(&names) {
            return Ok(false);
        }
        self.steps_left = self.steps_left.saturating_sub(candidate.len());
        let not_before = last_write(&candidate).filter(|_| self.keeps_writes);
        let taken = self.reproducer.run(&records(&candidate), not_before).await?;
        let has_lost_write = |taken: &Taken| {
            self.keeps_writes
                && (self.frozen..taken.len()).any(|at| is_write_lost(&candidate[at], &taken[at]))
        };
        // A step whose own control is not there may have found one that is like it.
        let has_strayed =
            |taken: &Taken| borrows_record(taken.iter().flatten()) && !borrows_record(self.best.iter());
        let Some(taken) = taken.filter(|taken| !has_lost_write(taken) && !has_strayed(taken)) else {
            self.failed.insert(names);
            return Ok(false);
        };
        self.adopt(candidate, taken);
        Ok(true)
    }

    fn lacks_cause(&self, candidate: &[Transition]) -> bool {
        self.causes.iter().any(|cause| self.best.iter().any(cause) && !candidate.iter().any(cause))
            || (borrows_record(candidate) && !borrows_record(self.best.iter()))
    }

    fn adopt(&mut self, mut candidate: Trajectory, taken: Taken) {
        candidate.truncate(self.frozen);
        candidate.extend(taken.into_iter().skip(self.frozen).flatten());
        if candidate.len() < self.best.len() {
            let is_gone = |text: &&String| candidate.iter().all(|step| step.record.description != **text);
            let gone = self.best.iter().map(|step| &step.record.description).filter(is_gone).join("; ");
            let gone = if gone.is_empty() { "repeats".into() } else { shorten(&gone, 300) };
            tracing::info!("shrunk from {} steps to {}, without: {gone}", self.best.len(), candidate.len());
        }
        *self.best = candidate;
    }
}

/// Keeps only the steps on the pages of each write and of the last step, and opens those pages by address.
fn skeleton(trajectory: &[Transition]) -> Trajectory {
    let mut skeleton = Trajectory::new();
    for span in trajectory.split_inclusive(|step| step.wrote) {
        let opens_page =
            |step: &Transition| step.record.outcome == Outcome::Navigated && step.to.can_be_visited;
        let opening = span[..span.len() - 1].iter().rposition(opens_page).filter(|at| *at > 0);
        skeleton.extend(opening.and_then(|at| visit(span[0].from, &span[at].to)));
        skeleton.extend_from_slice(&span[opening.map_or(0, |at| at + 1)..]);
    }
    skeleton
}

/// Whether `steps` have made a record, and may have ended on one of its pages. A short cut would lead to another.
fn may_be_own_record(steps: &[Transition], to: &Location) -> bool {
    let address = local_part(&to.url);
    let is_by_tag = steps.last().is_some_and(|last| tags_in(&last.record.description).next().is_some());
    steps.iter().skip_while(|step| !types_tag(step)).any(|step| step.wrote)
        && (is_by_tag || address_shape(address) != address || tags_in(address).next().is_some())
}

/// Whether a step goes by a tag that no earlier one has typed. Its record is there only if the server is not reset.
fn borrows_record<'a>(steps: impl IntoIterator<Item = &'a Transition>) -> bool {
    let mut typed = FxHashSet::default();
    steps.into_iter().any(|step| {
        let tags = || tags_in(&step.record.description);
        typed.extend(tags().filter(|_| types_tag(step)));
        tags().any(|tag| !typed.contains(&tag))
    })
}

/// The position of the last step that wrote.
fn last_write(trajectory: &[Transition]) -> Option<usize> {
    trajectory.iter().rposition(|step| step.wrote)
}

fn is_write_lost(explored: &Transition, taken: &Option<Transition>) -> bool {
    explored.wrote && !taken.as_ref().is_some_and(|taken| taken.wrote)
}

#[cfg(test)]
mod tests;

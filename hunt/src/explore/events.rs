//! Turns what an environment returned into events, leaving out what the run knows already.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Control, Flag, Interaction, Record, Role, Signal, Start, Step, Verb, View};
use domgym_policy::search::{Discovery, Reached, Scheduler};
use domgym_policy::trajectory::Location;
use domgym_policy::{Decision, Move};

use super::Exploration;
use super::snapshots::Kept;
use crate::store::event::{EpisodeEvent, Event, Observed, PageHealth, StepEvent};
use crate::store::format::{Cause, FORMAT, Limitation, StepDecision, StepLine};
use crate::store::state::obstacles;
use crate::store::trajectory::{Trajectory, accepted_writes, signals_of};
use crate::triage::group::{Assignment, assign};

/// Stores the events of one worker.
pub struct Recorder<'a, 'r> {
    pub run: &'a Exploration<'r>,
    pub worker: u32,
    /// The start page of that worker's copy of the app.
    pub app: String,
}

impl Recorder<'_, '_> {
    pub fn start(&self, start: &Start, scheduler: &Scheduler) -> Result<()> {
        let (run, view) = (self.run, &start.observation.view);
        let discovery = scheduler.discover(&run.state().graph);
        let mut observed = self.observed(None, view, Some(discovery), &start.functions)?;
        (observed.location, observed.health) = (Location::first(&self.app, view), PageHealth::of_start(view));
        self.add_signals(&mut observed, start.signals.iter().chain(&start.suspicions));
        self.episode(start, Vec::new(), observed)
    }

    /// Stores an episode that goes on from a snapshot. Its page is known, and so adds nothing.
    pub fn restored(&self, start: &Start, Kept { trajectory, health, .. }: Kept) -> Result<()> {
        self.run.folder.borrow_mut().add_lines(&start.lines)?;
        let location = trajectory.last().map(|step| step.to.clone()).unwrap_or_default();
        self.episode(start, trajectory, Observed { location, health, ..Observed::default() })
    }

    fn episode(&self, start: &Start, restored: Trajectory, observed: Observed) -> Result<()> {
        let (start_page, seed, seconds) = (start.start_page, start.seed, self.run.seconds());
        let event = EpisodeEvent { worker: self.worker, start_page, seed, restored, seconds, observed };
        self.run.record(Event::Episode(Box::new(event)))
    }

    /// Shows `step` to the scheduler, and stores it.
    pub fn step(&self, step: &Step, decision: Decision<Move>, scheduler: &mut Scheduler) -> Result<()> {
        let (run, before) = (self.run, scheduler.observation().clone());
        let (before, view, record) = (&before.view, &step.observation.view, &step.record);
        let Decision { source, confidence, reason, .. } = decision;
        let (number, by): (_, &str) = (run.state().now.step + 1, source.into());
        let (action, outcome) = (&record.description, record.outcome.name());
        let worker = (self.worker > 0).then_some(self.worker);
        tracing::info!(worker, "step {number}: {action} ({outcome}), by {by}: {reason}");

        let (discovery, feedback) = scheduler.observe(&run.state().graph, step);
        // The search must not come back to a role's page, nor learn what a control does whose write was withheld.
        let involves_roles =
            |it: &Record| matches!(&it.interaction, Interaction::SetUp(it) if it.involves_roles());
        let has_roles = involves_roles(record)
            || run.state().episode(self.worker).trajectory.iter().any(|step| involves_roles(&step.record));
        let discovery = discovery.filter(|_| !has_roles);
        run.states.borrow_mut().note(record);
        let mut observed = self.observed(Some(before), view, discovery, &step.functions)?;
        let findings = self.add_signals(&mut observed, signals_of(step));
        let state = run.state();
        let episode = state.episode(self.worker);
        (observed.location, observed.health) =
            (episode.location.after(&self.app, step), episode.health.after(before, step));
        let lines = step.lines.without(&state.lines.server);
        let new_lines = lines.0.iter().filter(|(_, file)| !file.ran.is_empty());
        let line = StepLine {
            format: FORMAT,
            step: number,
            episode: episode.number,
            worker: self.worker,
            seconds: run.seconds(),
            record: record.clone(),
            decision: StepDecision { source, confidence, reason },
            reward: step.reward.total(),
            reward_parts: step.reward,
            url: observed.location.url.clone(),
            state: state.graph.reported_state(view.state, observed.like),
            writes: accepted_writes(step),
            findings,
            new_lines: new_lines.map(|(path, file)| (path.clone(), file.ran.clone())).collect(),
        };
        let new_signals = observed.signals.iter().filter_map(|(_, signal)| signal.as_ref());
        let reached = Reached {
            code: observed.functions.len() + lines.count(),
            controls: observed.discovery.as_ref().map_or(0, Discovery::new_controls),
            writes: line.writes.iter().filter(|route| !state.stats.writes.contains_key(*route)).count(),
            findings: new_signals.filter(|signal| signal.is_finding()).count(),
        };
        let attempts = if has_roles { Vec::new() } else { scheduler.credit(&state.graph, reached) };
        drop(state);
        // A button is not dead if its request was held back.
        let must_act = record.interaction.verb() == Some(Verb::Click)
            && !has_roles
            && observed.obstacles.is_empty()
            && before.target_of(record).is_some_and(must_act);
        run.record(Event::Step(Box::new(StepEvent { line, feedback, attempts, must_act, lines, observed })))
    }

    /// What a start and a step have in common.
    fn observed(
        &self,
        before: Option<&View>,
        view: &View,
        discovery: Option<Discovery>,
        functions: &[u64],
    ) -> Result<Observed> {
        view.page.warnings.iter().try_for_each(|warning| self.run.warn(warning))?;
        let state = self.run.state();
        let like = discovery.is_some().then(|| self.run.states.borrow_mut().arrive(view.state, &view.page));
        // A step that did not read the page anew has the one before, with that one's obstacles.
        let is_fresh = before.is_none_or(|before| !Arc::ptr_eq(&before.page, &view.page));
        Ok(Observed {
            discovery,
            like: like.filter(|like| *like != view.state),
            obstacles: obstacles(view).filter(|_| is_fresh).collect(),
            functions: functions.iter().copied().filter(|key| !state.stats.functions.contains(key)).collect(),
            login: state.login_wall.read(before, view),
            ..Observed::default()
        })
    }

    /// Returns the ids of those that are findings, and warns at once of what the user may want to stop the run for.
    fn add_signals<'s>(
        &self,
        observed: &mut Observed,
        signals: impl Iterator<Item = &'s Signal>,
    ) -> Vec<String> {
        let (state, mut findings) = (self.run.state(), Vec::new());
        for signal in signals {
            if let Some(pattern) = self.run.ignore.matching(signal.kind, &signal.message, &signal.place) {
                tracing::info!("ignored, since it matches {pattern}: {}", signal.message);
                observed.ignored.push(pattern.to_owned());
                continue;
            }
            let Some(Assignment { id, is_new, adds_identity }) =
                assign(&state.groups, signal, self.run.baseline)
            else {
                let cause = if signal.is_finding() { Cause::Overflow } else { Cause::SuspicionOverflow };
                if !observed.obstacles.contains(&(cause, None)) {
                    observed.obstacles.push((cause, None));
                }
                continue;
            };
            if is_new {
                tracing::info!("{id} is new: {}: {}", signal.kind.name(), signal.message);
            }
            if signal.is_finding() {
                findings.push(id.clone());
                // What an experiment saw is only a suspicion until its control run has been made.
                if is_new && signal.comparison.is_none() {
                    self.run.progress.borrow_mut().found(signal);
                }
            }
            observed.signals.push((id, adds_identity.then(|| signal.clone())));
        }
        for (cause, origin) in observed.obstacles.iter().filter(|it| state.health.is_new(it)).cloned() {
            if matches!(cause, Cause::ForeignWrite | Cause::RateLimit | Cause::Overflow) {
                tracing::warn!("{}", Limitation { cause, origin, count: 1 }.sentence(str::to_owned));
            }
        }
        findings
    }
}

/// A form may refuse to be submitted, and what is chosen already need not change.
fn must_act(control: &Control) -> bool {
    matches!(control.role, Role::Button | Role::MenuItem)
        && !control.is(Flag::Submit)
        && !control.is(Flag::Checked)
}

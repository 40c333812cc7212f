//! Takes the user's scenarios before exploring, so that each state on their way joins the graph.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::text::one_line;
use domgym_check::{Walk, Walked};
use domgym_env::text::quote;
use domgym_env::{Interaction, Outcome, PageVerb, Record, Step, local_part};
use domgym_policy::search::Scheduler;
use domgym_policy::{Decision, Move, Source};

use super::events::Recorder;
use super::{Exploration, Explorer};
use crate::store::event::Event;
use crate::store::format::EndReason;

/// A replayed `wait` lets as much of the page's time pass as this many of the executor's pauses.
const PAUSES_IN_A_WAIT: usize = 4;

enum Ending {
    Done,
    Failed(String),
    OutOfBudget,
}

impl Explorer {
    /// Gives each scenario that the run has not taken yet an episode of the first worker.
    pub(super) async fn take_scenarios(&mut self, walks: Vec<Walk>, run: &Exploration<'_>) -> Result<()> {
        for mut walk in walks {
            if run.spent().is_some() || run.state().scenarios.contains(walk.digest()) {
                continue;
            }
            let name = format!("the scenario {}", quote(walk.name()));
            if walk.needs_guest(self.env.config()) {
                run.warn(&format!("{name} is left out, since it has `login: false` and the hunt logs in"))?;
                continue;
            }
            if walk.has_commands() {
                run.warn(&format!(
                    "{name} is taken without its `setup` and `cleanup`, which no replay would have"
                ))?;
            }
            // Pauses count as steps of the episode, and a slow app must not use them up.
            self.env.lift_step_limit(true);
            let ending = self.take_scenario(&mut walk, run).await;
            self.env.lift_step_limit(false);
            match ending? {
                Ending::Done => {}
                Ending::Failed(cause) => run.warn(&format!("{name} was not followed to its end: {cause}"))?,
                // A resumed run takes it again.
                Ending::OutOfBudget => return run.warn(&format!("the budget ran out during {name}")),
            }
            run.record(Event::ScenarioTaken(walk.digest().to_owned()))?;
        }
        Ok(())
    }

    async fn take_scenario(&mut self, walk: &mut Walk, run: &Exploration<'_>) -> Result<Ending> {
        let start = match self.start.take() {
            Some(start) => start,
            None => run.restart(&mut self.env, 0, Some(self.seed)).await?,
        };
        let recorder = Recorder { run, worker: 0, app: self.env.config().url.clone() };
        let mut scheduler = run.scheduler(self.env.config(), self.search, &start, None);
        recorder.start(&start, &scheduler)?;
        let mut unstored = Vec::new();
        while !walk.is_over() {
            if run.spent().is_some() {
                return Ok(Ending::OutOfBudget);
            }
            let Walked { place, steps, failure } = match self.advance(walk, &scheduler).await {
                Ok(walked) => walked,
                // If the browser or the app is gone for good, the next episode says so.
                Err(error) => return Ok(Ending::Failed(error.message)),
            };
            self.checker.warnings.drain(..).try_for_each(|warning| run.warn(&warning))?;
            let reason = one_line(&format!("{}: {place}", walk.name()));
            unstored.extend(steps.iter().map(|step| (step.clone(), reason.clone())));
            // A step that had no effect waits for the next, which may show that it had a late one.
            let settled = credit_late_effects(&mut unstored);
            let count = if failure.is_some() || walk.is_over() { unstored.len() } else { settled };
            for (step, reason) in unstored.drain(..count) {
                if run.spent() == Some(EndReason::Steps) {
                    return Ok(Ending::OutOfBudget);
                }
                let action = Move::Replay(step.record.clone());
                let decision = Decision { action, source: Source::Scenario, confidence: 1.0, reason };
                recorder.step(&step, decision, &mut scheduler)?;
            }
            // The browser shows the last of these steps, and the app has had the writes of all.
            if let Some(last) = steps.last().filter(|_| unstored.is_empty()) {
                let writes = steps.iter().flat_map(|step| step.writes.clone()).collect();
                self.keep_snapshot(0, run, &Step { writes, ..last.clone() }).await;
            }
            if let Some(failure) = failure {
                return Ok(Ending::Failed(format!("{place}: {failure}")));
            }
        }
        Ok(Ending::Done)
    }

    /// Takes one step of the scenario, under the configuration's `checks`, and keeps what is worth storing.
    async fn advance(&mut self, walk: &mut Walk, scheduler: &Scheduler) -> Result<Walked> {
        self.checker.before_step(&mut self.env).await?;
        let mut walked = walk.advance(&mut self.env).await?;
        walked.steps = without_idling(walked.steps, scheduler.observation().view.state);
        for step in &mut walked.steps {
            make_portable(step, &self.env.config().url);
        }
        if let Some(last) = walked.steps.last_mut() {
            self.checker.verify(&mut self.env, last).await?;
        }
        Ok(walked)
    }
}

/// `steps`, which began in `state`, without the tries that never reached the page, and with only as many idle pauses
/// as a replay needs for the page's timers.
fn without_idling(steps: Vec<Step>, mut state: u32) -> Vec<Step> {
    let (mut kept, mut pauses) = (Vec::new(), Vec::new());
    for step in steps {
        let is_quiet = std::mem::replace(&mut state, step.observation.view.state)
            == step.observation.view.state
            && step.signals.is_empty()
            && step.suspicions.is_empty()
            && step.writes.is_empty();
        if is_quiet && step.record.interaction.is(PageVerb::Wait) && step.record.outcome == Outcome::NoEffect
        {
            pauses.push(step);
        } else if !(is_quiet && step.was_withheld) {
            kept.extend(pauses.drain(..).step_by(PAUSES_IN_A_WAIT));
            kept.push(step);
        }
    }
    kept
}

/// Counts the steps that led up to a pause in which the page changed as changes too, since routes leave out the steps
/// that had no effect. Returns how many steps there are up to the last that had one.
fn credit_late_effects(steps: &mut [(Step, String)]) -> usize {
    let mut settled = 0;
    for position in 0..steps.len() {
        let record = steps[position].0.record.clone();
        if record.outcome == Outcome::NoEffect {
            continue;
        }
        if record.interaction.is(PageVerb::Wait) {
            for (step, _) in &mut steps[settled..position] {
                Arc::make_mut(&mut step.record).outcome = Outcome::Changed;
            }
        }
        settled = position + 1;
    }
    settled
}

/// Leaves the origin of `app` out of an address that `step` opened, since each worker may have its own.
fn make_portable(step: &mut Step, app: &str) {
    let Interaction::Open(address) = &step.record.interaction else { return };
    let origin = &app[..app.len() - local_part(app).len()];
    if let Some(rest) = address.strip_prefix(origin).filter(|it| it.starts_with('/') && !it.starts_with("//"))
    {
        let (outcome, obstacle) = (step.record.outcome, step.record.obstacle.clone());
        step.record = Arc::new(Record { outcome, obstacle, ..Record::visit(rest) });
    }
}

//! One worker's loop: take the step that the scheduler gives, and store it, until the budget is spent.

use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::request_check::RequestChecker;
use domgym_env::Error::{Redirected, Snapshot, StartPage};
use domgym_env::{Env, Outcome, Start, Step};
use domgym_policy::search::{Next, Route, Valuer};
use domgym_policy::{Move, Policy, Source};

use super::Exploration;
use super::events::Recorder;
use super::snapshots::Kept;
use crate::experiments::History;
use crate::retry::is_final;
use crate::store::format::ServerData;
use crate::store::trajectory::{Location, accepted_writes, is_filling, touched_page};

/// An episode that fails at its first step spends no steps, so the budget alone would not end the run.
const MAX_FALSE_STARTS: u32 = 5;

/// An environment and the policy that acts in it.
pub struct Explorer {
    pub env: Env,
    pub checker: RequestChecker,
    pub policy: Box<dyn Policy>,
    /// False if the policy acts alone.
    pub search: bool,
    /// The same for all workers. None if the policy has no model.
    pub valuer: Option<Valuer>,
    pub experiments: bool,
    /// Of its first episode.
    pub seed: u64,
    /// That episode, if it has begun.
    pub start: Option<Start>,
    /// How long it took to begin, with the start of the browser.
    pub start_time: Duration,
}

enum EpisodeEnd {
    /// With the route that needs the next episode, if one does.
    Done(Option<Route>),
    /// The browser or the app failed, and may work again after a reset.
    Failed { error: Error, at_first_step: bool },
}

impl Explorer {
    pub(super) async fn run(&mut self, worker: u32, run: &Exploration<'_>) -> Result<()> {
        let start_pages = self.env.config().start_pages.len() + 1;
        let mut turn = worker as usize;
        let mut start = match self.start.take() {
            Some(start) => start,
            None => run.restart(&mut self.env, turn % start_pages, Some(self.seed)).await?,
        };
        if worker == 0 && self.experiments && !self.env.config().roles.is_empty() {
            run.enter_roles(&mut self.env, &mut self.checker).await?;
            start = run.restart(&mut self.env, 0, None).await?;
        }
        let (mut route, mut restored, mut false_starts) = (None, None, 0);
        while run.spent().is_none() {
            match self.episode(worker, run, start, route.take(), restored.take()).await? {
                EpisodeEnd::Done(next) => (route, false_starts) = (next, 0),
                EpisodeEnd::Failed { error, at_first_step } => {
                    false_starts = if at_first_step { false_starts + 1 } else { 0 };
                    if false_starts == MAX_FALSE_STARTS {
                        let message =
                            format!("{false_starts} episodes in a row failed at their first step: {error}");
                        return Err(Error::could_not_run(message)
                            .with_hint("check that there is free memory, and run `domgym doctor`"));
                    }
                    run.warn(&format!("an episode was cut short: {error}"))?;
                }
            }
            run.experiment(worker, &mut self.env, &mut self.checker).await?;
            if run.spent().is_some() {
                break;
            }
            if let Some((state, _)) = route.as_ref().and_then(|route| route.snapshot) {
                if let Some(done) = self.restore(worker, run, state).await {
                    (start, restored) = (done.0, Some(done.1));
                    continue;
                }
                route = None;
            }
            let cause =
                if route.is_some() { "a return needs a new episode" } else { "its episode has ended" };
            tracing::info!("worker {worker} restarts, since {cause}");
            turn += usize::from(route.is_none());
            let start_page = route.as_ref().and_then(|route| route.start_page).unwrap_or(turn);
            start = run.restart(&mut self.env, start_page % start_pages, None).await?;
        }
        Ok(())
    }

    /// Goes back to the snapshot of `state`. One that fails is dropped, and leaves the state to other routes.
    async fn restore(&mut self, worker: u32, run: &Exploration<'_>, state: u32) -> Option<(Start, Kept)> {
        let kept = run.snapshots.borrow().get(state)?;
        tracing::info!("worker {worker} restores the snapshot of state {state}");
        let restored = self.env.restore(&kept.snapshot, None).await;
        let mut snapshots = run.snapshots.borrow_mut();
        match restored {
            Ok(start) if start.observation.view.state == state => {
                // It may have had to replay more than was expected.
                run.graph().set_snapshot(state, snapshots.get(state).as_ref().map(|kept| &kept.snapshot));
                return Some((start, kept));
            }
            Ok(_) => tracing::info!("the snapshot is dropped: it led to another state"),
            Err(error) => tracing::info!("the snapshot is dropped: {error}"),
        }
        snapshots.remove(state, &mut run.graph());
        None
    }

    /// Takes a snapshot after `step`, if that would be the cheapest way back to its state.
    pub(super) async fn keep_snapshot(&mut self, worker: u32, run: &Exploration<'_>, step: &Step) {
        if ServerData::of(self.env.config()) == ServerData::Live && !accepted_writes(step).is_empty() {
            run.snapshots.borrow_mut().give_up(&mut run.graph());
        }
        let state = step.observation.view.state;
        let is_possible = self.search && touched_page(&step.record) && !run.snapshots.borrow().are_useless;
        let steps = self.env.session().steps_to_replay().filter(|_| is_possible);
        if !steps.is_some_and(|steps| run.state().graph.wants_snapshot(state, steps)) {
            return;
        }
        match self.env.snapshot().await {
            Ok(snapshot) => {
                let (trajectory, health) = {
                    let known = run.state();
                    (known.episode(worker).trajectory.clone(), known.episode(worker).health)
                };
                run.snapshots
                    .borrow_mut()
                    .add(Kept { state, snapshot, trajectory, health }, &mut run.graph());
            }
            // If the browser was lost, the next step says so.
            Err(error) => tracing::debug!("no snapshot of state {state}: {error}"),
        }
    }

    /// With a `reader`, it waits for mail that the step announces.
    async fn step(
        &mut self,
        action: &Move,
        history: Option<&mut History>,
        reader: Option<&Exploration<'_>>,
    ) -> domgym_env::Result<Step> {
        let mut step = self.checker.step(&mut self.env, action).await?;
        if let Some(history) = history {
            history.observe(&mut self.env, &mut step).await?;
        }
        if let Some(run) = reader {
            run.await_mail(self.env.session_mut(), &step).await?;
        }
        Ok(step)
    }

    async fn episode(
        &mut self,
        worker: u32,
        run: &Exploration<'_>,
        mut start: Start,
        route: Option<Route>,
        restored: Option<Kept>,
    ) -> Result<EpisodeEnd> {
        let recorder = Recorder { run, worker, app: self.env.config().url.clone() };
        let mut scheduler = run.scheduler(self.env.config(), self.search, &start, route);
        let mut history = None;
        if self.experiments {
            match History::begin(&mut self.env, &mut start).await {
                Ok(begun) => history = Some(begun),
                Err(error) => return Ok(EpisodeEnd::Failed { error: error.into(), at_first_step: true }),
            }
        }
        let config = self.env.config();
        let address = start.start_page.checked_sub(1).map_or(&config.url, |page| &config.start_pages[page]);
        let mut first = Location::first(&recorder.app, &start.observation.view);
        match restored {
            Some(kept) => {
                first = Location { url: address.clone(), can_be_visited: true, state: 0 };
                recorder.restored(&start, kept)?;
            }
            None => recorder.start(&start, &scheduler)?,
        }
        history.iter().for_each(|history| run.note_leads(worker, history, &first));
        // Steps that are due go before the scheduler's.
        let (mut at_first_step, mut due) = (true, Vec::new().into_iter());
        while run.spent().is_none() {
            let is_novel = run.state().episode(worker).is_novel;
            let next = match due.next().filter(|_| self.env.is_running()) {
                Some(decision) => Next::Step(decision),
                None => scheduler.next(&mut run.graph(), self.policy.as_mut(), is_novel)?,
            };
            let decision = match next {
                Next::Step(decision) => decision,
                Next::Restart(route) => return Ok(EpisodeEnd::Done(route)),
            };
            let is_return = decision.source == Source::Return;
            let is_free = self.search && !is_return && due.len() == 0;
            let error = match run
                .await_step(self.step(&decision.action, history.as_mut(), is_free.then_some(run)))
                .await
            {
                Ok(step) => {
                    self.checker.warnings.drain(..).try_for_each(|warning| run.warn(&warning))?;
                    recorder.step(&step, decision, &mut scheduler)?;
                    self.keep_snapshot(worker, run, &step).await;
                    at_first_step = false;
                    if is_free && touched_page(&step.record) && self.env.is_running() {
                        let mut steps = run.read_mail(self.env.session_mut())?;
                        steps.extend(
                            run.pacer.borrow_mut().after(&step, &run.state().episode(worker).trajectory),
                        );
                        due = steps.into_iter();
                    }
                    let Some(history) = history.as_ref().filter(|_| touched_page(&step.record)) else {
                        continue;
                    };
                    run.note_leads(worker, history, &first);
                    let is_midway = is_return
                        || due.len() > 0
                        || is_filling(&step.record)
                        || step.record.outcome == Outcome::Navigated;
                    if !is_midway && run.agenda.borrow().interrupts(run.total()) {
                        return Ok(EpisodeEnd::Done(None));
                    }
                    continue;
                }
                Err(error) => error,
            };
            scheduler.abort(&mut run.graph());
            return match error {
                // The address that the graph remembered shows no page any more.
                StartPage { .. } | Redirected { .. } if is_return => Ok(EpisodeEnd::Done(None)),
                // Going back needed the pages from before a snapshot, which did not come out as they were.
                Snapshot(_) => {
                    let state = start.observation.view.state;
                    run.snapshots.borrow_mut().remove(state, &mut run.graph());
                    Ok(EpisodeEnd::Done(None))
                }
                _ if is_final(&error) => Err(error.into()),
                _ => Ok(EpisodeEnd::Failed { error: error.into(), at_first_step }),
            };
        }
        Ok(EpisodeEnd::Done(None))
    }
}

//! One worker's loop: take the step that the scheduler gives, and store it, until the budget is spent.

use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::request_check::RequestChecker;
use domgym_env::Error::{Redirected, StartPage};
use domgym_env::{Env, Start};
use domgym_policy::search::{Next, Route, Scheduler};
use domgym_policy::{Policy, Source};

use super::Exploration;
use super::events::Recorder;
use crate::retry::is_final;

/// An episode that fails at its first step spends no steps, so the budget alone would not end the run.
const MAX_FALSE_STARTS: u32 = 5;

/// An environment and the policy that acts in it.
pub struct Explorer {
    pub env: Env,
    pub checker: RequestChecker,
    pub policy: Box<dyn Policy>,
    /// False if the policy acts alone.
    pub search: bool,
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
        let (mut route, mut false_starts) = (None, 0);
        while run.spent().is_none() {
            match self.episode(worker, run, start, route.take()).await? {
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
            if run.spent().is_some() {
                break;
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

    async fn episode(
        &mut self,
        worker: u32,
        run: &Exploration<'_>,
        start: Start,
        route: Option<Route>,
    ) -> Result<EpisodeEnd> {
        let recorder = Recorder { run, worker, app: self.env.config().url.clone() };
        let mut scheduler = Scheduler::new(self.env.config(), self.search, start.observation.clone(), route);
        recorder.start(&start, &scheduler)?;
        let mut at_first_step = true;
        while run.spent().is_none() {
            let is_novel = run.state().episode(worker).is_novel;
            let decision = match scheduler.next(&mut run.graph(), self.policy.as_mut(), is_novel)? {
                Next::Step(decision) => decision,
                Next::Restart(route) => return Ok(EpisodeEnd::Done(route)),
            };
            let action = &decision.action;
            let error = match run.await_step(self.checker.step(&mut self.env, action)).await {
                Ok(step) => {
                    self.checker.warnings.drain(..).try_for_each(|warning| run.warn(&warning))?;
                    recorder.step(&step, decision, &mut scheduler)?;
                    at_first_step = false;
                    continue;
                }
                Err(error) => error,
            };
            scheduler.abort(&mut run.graph());
            return match error {
                // The address that the graph remembered shows no page any more.
                StartPage { .. } | Redirected { .. } if decision.source == Source::Return => {
                    Ok(EpisodeEnd::Done(None))
                }
                _ if is_final(&error) => Err(error.into()),
                _ => Ok(EpisodeEnd::Failed { error: error.into(), at_first_step }),
            };
        }
        Ok(EpisodeEnd::Done(None))
    }
}

//! Notes the leads that a worker's steps give, and makes the experiments that are due between its episodes.

use std::sync::Arc;

use domgym_check::error::{Error, Result};
use domgym_check::request_check::RequestChecker;
use domgym_env::Error::{Redirected, StartPage};
use domgym_env::{Env, Interaction, Outcome, Record, Session};
use domgym_policy::search::Scheduler;
use domgym_policy::{Decision, Move, Source};

use super::Exploration;
use super::events::Recorder;
use crate::experiments::{Bench, Done, Experiment, History, Lead, Seen, Stop, carry_out, clues};
use crate::retry::is_final;
use crate::store::trajectory::{Location, touched_page};

/// Of one experiment. Its history would forget the first of many more.
const MOST_STEPS: u32 = 200;

/// The episode of one experiment. Its steps are stored and counted like any others.
struct Episode<'a, 'r> {
    env: &'a mut Env,
    checker: &'a mut RequestChecker,
    recorder: Recorder<'a, 'r>,
    scheduler: Scheduler,
    history: History,
    plan: &'static str,
    /// Of its steps.
    count: &'a mut u32,
}

impl Exploration<'_> {
    /// What the run has spent, in the unit of the agenda. Steps keep a seeded run repeatable.
    pub(super) fn total(&self) -> f64 {
        if self.budget.steps.is_some() { self.state().now.step as f64 } else { self.seconds() }
    }

    /// Adds what the last step of `history` gives to the agenda. The episode began at `start`.
    pub(super) fn note_leads(&self, worker: u32, history: &History, start: &Location) {
        let (state, mut agenda) = (self.state(), self.agenda.borrow_mut());
        let episode = state.episode(worker);
        agenda.count_step(episode.is_novel);
        // An earlier run has made its experiments, and has shown where the code is.
        agenda.is_put_off = state.graph.counts.are_inherited() && self.spent_share() < 0.5;
        let seen = Seen {
            graph: &state.graph,
            start_page: episode.start_page,
            start,
            trajectory: &episode.trajectory,
        };
        let mut denials = self.denials.borrow_mut();
        denials.count(history);
        let is_read_only = state.invocation.as_ref().is_some_and(|it| it.settings.read_only);
        for clue in clues(history)
            .into_iter()
            .chain(denials.clues(history))
            .filter(|clue| !(is_read_only && clue.writes()))
        {
            if agenda.is_new((clue.kind, clue.key.clone())) {
                tracing::debug!("a lead for experiments: {:?} {}", clue.kind, clue.key);
                agenda.add_lead(Lead::new(clue, &seen));
            }
        }
    }

    pub(super) async fn experiment(
        &self,
        worker: u32,
        env: &mut Env,
        checker: &mut RequestChecker,
    ) -> Result<()> {
        while self.spent().is_none() {
            let Some(experiment) = self.agenda.borrow_mut().next(self.total()) else { break };
            let (began, mut steps, mut next) = (self.seconds(), 0, Vec::new());
            let plan: &str = experiment.plan.into();
            match self.make(worker, env, checker, experiment, &mut steps, &mut next).await {
                Ok(()) | Err(Stop::Over) => {}
                Err(Stop::Stuck(why)) => tracing::info!("the {plan} experiment ends early: {why}"),
                Err(Stop::Failed(error)) => return Err(error),
            }
            let mut agenda = self.agenda.borrow_mut();
            let seconds = (self.seconds() - began) / f64::from(self.state().workers());
            agenda.spend(if self.budget.steps.is_some() { steps.into() } else { seconds });
            next.into_iter().for_each(|experiment| agenda.add(experiment));
        }
        Ok(())
    }

    /// It comes first, so that a login that fails ends the run at once.
    pub(super) async fn enter_roles(&self, env: &mut Env, checker: &mut RequestChecker) -> Result<()> {
        match self.make(0, env, checker, Experiment::of_roles(), &mut 0, &mut Vec::new()).await {
            Ok(()) | Err(Stop::Over) => Ok(()),
            Err(Stop::Stuck(why)) => self.warn(&format!("a role could not open the start page: {why}")),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    pub(super) fn warn_of_untested(&self, has_experiments: bool) -> Result<()> {
        let warnings = self.denials.borrow().warnings();
        if !has_experiments && !warnings.is_empty() {
            return self.warn("`roles` were not tested, since this run makes no experiments");
        }
        warnings.iter().try_for_each(|warning| self.warn(warning))
    }

    async fn make(
        &self,
        worker: u32,
        env: &mut Env,
        checker: &mut RequestChecker,
        experiment: Experiment,
        count: &mut u32,
        next: &mut Vec<Experiment>,
    ) -> Done {
        let mut start = self.restart(env, experiment.lead.start_page, None).await.map_err(Stop::Failed)?;
        let history = History::begin(env, &mut start).await.map_err(|error| self.stop(error))?;
        let recorder = Recorder { run: self, worker, app: env.config().url.clone() };
        let scheduler = self.scheduler(env.config(), true, &start, None);
        recorder.start(&start, &scheduler).map_err(Stop::Failed)?;
        let plan = experiment.plan.into();
        carry_out(Episode { env, checker, recorder, scheduler, history, plan, count }, experiment, next).await
    }

    fn stop(&self, error: domgym_env::Error) -> Stop {
        match error {
            // An address that showed a page before does not now.
            StartPage { .. } | Redirected { .. } => Stop::Over,
            _ if is_final(&error) => Stop::Failed(error.into()),
            _ => {
                let warned = self.warn(&format!("an episode was cut short: {}", Error::from(error)));
                warned.map_or_else(Stop::Failed, |()| Stop::Over)
            }
        }
    }
}

impl Bench for Episode<'_, '_> {
    async fn take(&mut self, record: Arc<Record>) -> Done {
        let (run, action) = (self.recorder.run, Move::Replay(record));
        if run.spent().is_some() || !self.env.is_running() || *self.count == MOST_STEPS {
            return Err(Stop::Over);
        }
        let taking = async {
            let mut step = self.checker.step(self.env, &action).await?;
            self.history.observe(self.env, &mut step).await.map(|()| step)
        };
        let step = run.await_step(taking).await.map_err(|error| run.stop(error))?;
        *self.count += 1;
        if touched_page(&step.record) {
            run.denials.borrow_mut().count(&self.history);
        } else if self.env.session().role().is_some()
            && matches!(step.record.interaction, Interaction::SetUp(_))
        {
            let why = step.record.obstacle.as_deref().unwrap_or_default();
            run.warn(&format!("a role could not repeat a request: {why}")).map_err(Stop::Failed)?;
        }
        let reason = format!("the {} experiment", self.plan);
        let decision = Decision { action, source: Source::Experiment, confidence: 1.0, reason };
        self.recorder.step(&step, decision, &mut self.scheduler).map_err(Stop::Failed)?;
        match step.record.outcome {
            _ if step.terminated => Err(Stop::Over),
            Outcome::Blocked => Err(Stop::Stuck(step.record.obstacle.clone().unwrap_or_default())),
            _ => Ok(()),
        }
    }

    fn history(&self) -> &History {
        &self.history
    }

    fn session(&mut self) -> &mut Session {
        self.env.session_mut()
    }
}

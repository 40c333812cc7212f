//! A scenario as a task: the goal is its next step, each step done is rewarded, and asserting is an action.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::locator::{Locator, closeness, find_option};
use domgym_env::steps::Instruction;
use domgym_env::{
    Action, Config, ControlId, Env, Interaction, Observation, Outcome, Page, PageVerb, Record, Secrets,
    Snapshot, Start, Step, Verb, Wait,
};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use crate::assertions::Verdict;
use crate::error::{Error, Result};
use crate::evidence::Store;
use crate::executor::{Job, StepOutcome};
use crate::scenario::{Scenario, ScenarioRun, StepKind};

/// As a share of what one step earns.
const WRONG_ASSERTION: f32 = -0.25;

/// Lays a scenario over an environment that has no task of its own.
pub struct ScenarioTask {
    scenario: Arc<Scenario>,
    episode: Option<Episode>,
    rng: ChaCha8Rng,
    episodes: usize,
    attempt: Attempt,
}

/// What repeats an episode. A snapshot is restored by that, since a run's evidence and set-up cannot be copied.
#[derive(Default, Serialize, Deserialize)]
pub struct Attempt {
    row: usize,
    /// Of the scenario's generated values.
    seed: u64,
    /// The index of each action, or `None` for an assertion.
    actions: Vec<Option<usize>>,
}

/// What one action led to.
pub struct TaskStep {
    /// As any environment's, with the scenario's reward and ending.
    pub step: Step,
    /// How many of the scenario's steps are done.
    pub steps_done: usize,
    /// `passed`, `failed` or `unverified`, once the checks have been evaluated.
    pub verdict: Option<&'static str>,
}

#[derive(Default)]
struct Episode {
    run: ScenarioRun,
    store: Store,
    /// The input that the next step asks for, and the control that it means on the present page.
    wanted: Option<(Interaction<Locator>, Option<ControlId>)>,
    /// Whether the next step has opened a list that the page draws itself.
    has_opened_list: bool,
}

impl ScenarioTask {
    pub fn load(path: &Path) -> Result<Self> {
        let (scenario, rng) = (Arc::new(Scenario::load(path)?), ChaCha8Rng::seed_from_u64(rand::random()));
        if scenario.has_act() {
            let cause = "has an `act` step, which no reward can tell to be done";
            return Err(Error::usage(format!("{} {cause}", path.display())));
        }
        Ok(Self { scenario, episode: None, rng, episodes: 0, attempt: Attempt::default() })
    }

    /// `base`, with the scenario's start page. A `url` in it says where the app is.
    pub fn config(&self, base: &Config) -> Result<Config> {
        let run = ScenarioRun::new(&self.scenario, 0, base, &[], &mut ChaCha8Rng::seed_from_u64(0))?;
        let config = run.config(base, Some(base.url.as_str()).filter(|url| !url.is_empty()))?;
        // Here a policy acts, and may do more than the steps say.
        Ok(Config { test_copy: base.test_copy, ..config })
    }

    /// How many steps the scenario has.
    pub fn steps(&self) -> usize {
        self.scenario.keys.steps.len()
    }

    /// Begins an episode. Episodes take the rows of the data set in turn.
    pub async fn reset(&mut self, env: &mut Env, seed: Option<u64>) -> Result<Start> {
        self.reseed(seed);
        let (row, values) = (self.episodes % self.scenario.runs(), self.rng.random());
        self.episodes += 1;
        self.begin(env, row, values, seed).await
    }

    /// What [`restore`](Self::restore) needs besides a snapshot that is taken now.
    pub fn attempt(&self) -> &Attempt {
        &self.attempt
    }

    /// Plays the episode of `snapshot` again, with its set-up. `seed` is for later episodes.
    pub async fn restore(
        &mut self,
        env: &mut Env,
        snapshot: &Snapshot,
        attempt: Attempt,
        seed: Option<u64>,
    ) -> Result<Start> {
        env.rewind(snapshot)?;
        self.reseed(seed);
        self.begin(env, attempt.row % self.scenario.runs(), attempt.seed, None).await?;
        for action in attempt.actions {
            let layout = env.config().layout();
            self.step(env, action.map(|index| layout.action(index))).await?;
            if !env.is_running() {
                return Err(domgym_env::Error::Snapshot("its episode ended early".into()).into());
            }
        }
        Ok(env.adopt(snapshot, seed).await?)
    }

    fn reseed(&mut self, seed: Option<u64>) {
        if let Some(seed) = seed {
            (self.rng, self.episodes) = (ChaCha8Rng::seed_from_u64(seed), 0);
        }
    }

    /// `values` seeds the scenario's generated values, and `seed` the environment.
    async fn begin(&mut self, env: &mut Env, row: usize, values: u64, seed: Option<u64>) -> Result<Start> {
        self.finish().await;
        self.attempt = Attempt { row, seed: values, actions: Vec::new() };
        let mut run =
            ScenarioRun::new(&self.scenario, row, env.config(), &[], &mut ChaCha8Rng::seed_from_u64(values))?;
        run.attach(env.session());
        if self.episode.is_none() {
            run.watch(env.session_mut());
        }
        let episode = self.episode.insert(Episode { run, ..Episode::default() });
        let start = episode.run.begin(env, seed).await?;
        Ok(Start { observation: episode.set_goal(env).await?, ..start })
    }

    /// Takes an action of the environment's, or with `None` asserts.
    pub async fn step(&mut self, env: &mut Env, action: Option<Action>) -> Result<TaskStep> {
        let share = 1.0 / (self.steps() + 1) as f32;
        let episode = self.episode.as_mut().ok_or(domgym_env::Error::NeedsReset)?;
        let (run, before) = (&mut episode.run, env.session().page().clone());
        let is_picking = env.observation().is_some_and(|observation| observation.view.pending.is_some());
        let mut step = match action {
            Some(action) => env.step(action).await?,
            // The mask forbids this action then, so the step is blocked.
            None if is_picking => env.step(Action::Page(PageVerb::Wait)).await?,
            None => env.perform(&Interaction::Wait(Wait::Pause(Duration::ZERO))).await?,
        };
        self.attempt
            .actions
            .push(action.map(|action| env.config().layout().index(action).unwrap_or_default()));
        match action.is_some() && step.record.target().is_some() {
            true => run.executor.note_input(&before, &step),
            false => run.executor.note(&step),
        }
        let (mut earned, mut verdict, mut done) = (0.0, None, None);
        match (action, self.scenario.keys.steps.get(run.result.steps.len())) {
            _ if step.terminated || step.record.outcome == Outcome::Pending => {}
            (None, _) if is_picking => {}
            (Some(_), _) => {
                let is_done = episode.is_done_by(&step.record, &before, env.session().secrets());
                done = is_done.then(StepOutcome::default);
            }
            (None, Some(next)) => {
                if let (true, Ok(job)) = (is_assertion(&next.kind), next.kind.job(&run.variables)) {
                    done = Some(run.executor.check_now(env, &job).await?).filter(|it| it.failure.is_none());
                }
                earned = WRONG_ASSERTION * share;
            }
            (None, None) => {
                run.verify(env, &mut episode.store).await?;
                verdict = Some(run.result.verdict);
                earned = if verdict == Some(Verdict::Passed) { share } else { 0.0 };
            }
        }
        if let Some(outcome) = done {
            episode.run.record(outcome, env.session_mut(), &mut episode.store)?;
            (earned, episode.has_opened_list) = (share, false);
        }
        step.reward.task = earned * env.config().reward.task;
        step.terminated |= verdict.is_some();
        step.truncated &= !step.terminated;
        if step.terminated || step.truncated {
            step.success = Some(verdict == Some(Verdict::Passed));
            env.session_mut().end_episode();
        } else if step.observation.view.pending.is_none() {
            step.observation = episode.set_goal(env).await?;
        }
        Ok(TaskStep { step, steps_done: episode.run.result.steps.len(), verdict: verdict.map(Verdict::name) })
    }

    /// Runs the last episode's clean-up, if that is due.
    pub async fn finish(&mut self) {
        if let Some(episode) = &mut self.episode {
            episode.run.end(None).await;
        }
    }
}

impl Episode {
    /// Takes the steps for which a policy has no action, and makes the next one the goal.
    async fn set_goal(&mut self, env: &mut Env) -> Result<Arc<Observation>> {
        let (scenario, run) = (self.run.scenario.clone(), &mut self.run);
        let next = |run: &ScenarioRun| scenario.keys.steps.get(run.result.steps.len()).map(|step| &step.kind);
        while let Some(kind) = next(run).filter(|_| env.is_running()) {
            let read = run.read_for(env, kind, scenario.step_limit()).await?;
            let outcome = match (&read.failure, is_automatic(kind)) {
                (Some(_), _) => read,
                (None, true) => run.perform(env, kind, scenario.step_limit()).await?.after(read),
                (None, false) => break,
            };
            if let Some(failure) = run.record(outcome, env.session_mut(), &mut self.store)? {
                return Err(Error::could_not_run(format!("step {}: {failure}", run.result.steps.len())));
            }
        }
        self.wanted = None;
        if let Some(Ok(Job::Do(Instruction::Interact(input)))) =
            next(run).map(|kind| kind.job(&run.variables))
        {
            let located = env.session_mut().locate(&input).await?.ok();
            self.wanted = Some((input, located.map(|(index, _)| env.session().page().controls[index].id)));
        }
        let describe = |kind: &StepKind| kind.describe(&run.variables, env.session().secrets());
        let goal = match (&self.wanted, next(run)) {
            // A policy types spans of the goal, so the text must be there in full.
            (Some((Interaction::Type(field, value), _)), _) => {
                let near = field.near.as_ref().map(|near| format!(" near \"{near}\"")).unwrap_or_default();
                format!("type \"{}\" into \"{}\"{near}", value.text, field.name())
            }
            (_, Some(kind)) if is_assertion(kind) => format!("assert: {}", describe(kind)),
            (_, Some(kind)) => describe(kind),
            (_, None) => "assert: the checks hold".into(),
        };
        Ok(env.set_goal(Some(goal))?)
    }

    /// Whether the policy's action, taken on the page `before`, was the next step.
    fn is_done_by(&mut self, record: &Record, before: &Page, secrets: &Secrets) -> bool {
        use Interaction::{On, Select, Type};
        let target = record.target().filter(|_| record.obstacle.is_none());
        let control =
            target.and_then(|target| before.controls.iter().find(|control| control.id == target.id));
        let (Some(control), Some((wanted, id))) = (control, &self.wanted) else { return false };
        let (is_on_it, text) =
            (*id == Some(control.id), secrets.masked(&wanted.argument().unwrap_or_default()));
        match (wanted, &record.interaction) {
            (On(_, wanted), On(_, verb)) => is_on_it && verb == wanted,
            (Type(..), Type(_, value)) => is_on_it && !value.is_edge() && value.text == text,
            (Type(..), On(_, Verb::Clear)) => is_on_it && text.is_empty(),
            (Select(..), Select(_, option)) => {
                is_on_it
                    && find_option(control, &text).is_ok_and(|at| control.options[at].text == option.text)
            }
            (Select(..), On(_, Verb::Click)) => {
                std::mem::replace(&mut self.has_opened_list, is_on_it) && closeness(control, &text).is_some()
            }
            _ => false,
        }
    }
}

fn is_assertion(kind: &StepKind) -> bool {
    matches!(
        kind,
        StepKind::Do(Instruction::See(_) | Instruction::NotSee(_) | Instruction::SeeValue(..))
            | StepKind::Capture(_)
    )
}

/// Whether the environment does it, since the action space cannot.
fn is_automatic(kind: &StepKind) -> bool {
    use Interaction::{On, Select, Type};
    match kind {
        StepKind::Do(Instruction::Interact(On(..) | Select(..))) => false,
        StepKind::Do(Instruction::Interact(Type(_, value))) => value.is_totp(),
        other => !is_assertion(other),
    }
}

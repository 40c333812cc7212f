//! A folder of scenarios with goals and outcomes, as one task: each episode poses one of them.

mod solution;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use domgym_env::{Ending, Interaction, Page, Progress, Session, Taken, Task, Wait};
use itertools::Itertools;
use parking_lot::Mutex;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

pub use self::solution::Hint;
use crate::assertions::Variables;
use crate::error::{Error, Result};
use crate::outcome::{Baseline, Observed, Outcome, Values, filled};
use crate::scenario::{Scenario, Split, scenarios};
use crate::yaml::suggestion;

const WRITE_LIMIT: Duration = Duration::from_secs(15);

/// Clones share the episode, so that whoever holds one can ask about it while an environment holds another.
#[derive(Clone)]
pub struct TaskSet {
    tasks: Arc<[Arc<Scenario>]>,
    /// Whether an episode ends as soon as its outcome holds, and not only when the agent finishes.
    ends_by_itself: bool,
    /// The next episode's task and the seed of its values, where they are not to be drawn.
    chosen: Arc<Mutex<(Option<usize>, Option<u64>)>>,
    episode: Arc<Mutex<Episode>>,
    /// Whether a write has stayed open past the limit, as a long poll does.
    is_always_writing: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Episode {
    task: usize,
    seed: u64,
    /// Of the task's file, so that no snapshot goes on under another.
    digest: String,
    values: Values,
    goal: String,
    baseline: Baseline,
    success: Option<bool>,
    problem: Option<String>,
}

/// A task, or with `goal` filled in an episode of it.
#[derive(Serialize)]
pub struct Description {
    pub name: String,
    pub goal: String,
    pub kind: Option<String>,
    pub difficulty: Option<String>,
    pub split: String,
    /// Why the episode's outcome did not hold when it was last judged.
    pub problem: Option<String>,
}

impl TaskSet {
    /// With a `split`, only the tasks of that.
    pub fn load(path: &Path, split: Option<Split>, ends_by_itself: bool) -> Result<Self> {
        let mut tasks = scenarios(&[path.to_owned()], &[])?;
        tasks.iter().try_for_each(|task| require_task(task))?;
        if let Some(twice) = tasks.iter().map(|task| &task.name).duplicates().next() {
            return Err(Error::usage(format!("{} has two tasks named `{twice}`", path.display())));
        }
        tasks.retain(|task| split.is_none_or(|split| task.keys.split == split));
        if tasks.is_empty() {
            let cause =
                format!("{} has no task of the split `{}`", path.display(), split.unwrap_or_default());
            return Err(
                Error::usage(cause).with_hint("set `split` in some of its files, or use the split `all`")
            );
        }
        Ok(Self {
            tasks: tasks.into(),
            ends_by_itself,
            chosen: Arc::default(),
            episode: Arc::default(),
            is_always_writing: false,
        })
    }

    pub fn list(&self) -> Vec<Description> {
        self.tasks.iter().map(|task| describe(task)).collect()
    }

    /// The latest episode.
    pub fn current(&self) -> Description {
        let Episode { task, goal, problem, .. } = self.episode.lock().clone();
        Description { goal, problem, ..describe(&self.tasks[task]) }
    }

    /// Fixes the next episode's task, or the seed that it and its values are drawn from, or both.
    pub fn choose(&self, name: Option<&str>, seed: Option<u64>) -> Result<()> {
        let names = || self.tasks.iter().map(|task| task.name.as_str());
        let unknown =
            |name| Error::usage(format!("this split has no task `{name}`{}", suggestion(name, names())));
        let task =
            name.map(|name| names().position(|it| it == name).ok_or_else(|| unknown(name))).transpose()?;
        *self.chosen.lock() = (task, seed);
        Ok(())
    }

    /// A write that is still under way would be missed, or land in another environment's turn.
    async fn await_writes(&mut self, session: &mut Session) -> domgym_env::Result<()> {
        let is_writing = |session: &mut Session| {
            session
                .network()
                .unanswered()
                .iter()
                .any(|(method, _)| !["GET", "HEAD", "OPTIONS"].contains(method))
        };
        let deadline = Instant::now() + WRITE_LIMIT;
        while !self.is_always_writing && session.is_running() && is_writing(session) {
            self.is_always_writing = Instant::now() > deadline;
            session.perform(&Interaction::Wait(Wait::Request)).await?;
        }
        Ok(())
    }

    fn outcome(&self, episode: &Episode) -> &Outcome {
        self.tasks[episode.task].keys.outcome.as_ref().expect("a task has an outcome")
    }
}

#[async_trait]
impl Task for TaskSet {
    fn begin(&mut self, seed: u64) {
        let (task, chosen_seed) = std::mem::take(&mut *self.chosen.lock());
        let mut rng = ChaCha8Rng::seed_from_u64(chosen_seed.unwrap_or(seed));
        let (seed, drawn) = (rng.random(), rng.random_range(0..self.tasks.len()));
        *self.episode.lock() = Episode { task: task.unwrap_or(drawn), seed, ..Episode::default() };
    }

    fn reads_data(&self) -> bool {
        true
    }

    fn asks(&self) -> bool {
        self.ends_by_itself && self.outcome(&self.episode.lock()).answer.is_some()
    }

    async fn prepare(&mut self, session: &mut Session) -> domgym_env::Result<()> {
        let mut episode = self.episode.lock().clone();
        let (task, mut rng) = (&self.tasks[episode.task], ChaCha8Rng::seed_from_u64(episode.seed));
        let (row, mut variables) = (rng.random_range(0..task.runs()), Variables::default());
        task.set_values(row, session.config(), &mut rng, &mut variables)
            .map_err(domgym_env::Error::InvalidSetting)?;
        variables.add_secrets(&task.environment, session.secrets());
        (episode.values, episode.digest) = (variables.values(), task.digest.clone());
        episode.goal =
            session.secrets().masked(&filled(task.keys.goal.as_deref().unwrap_or_default(), &episode.values));
        if let Some(url) = &task.keys.url {
            session.perform(&Interaction::Open(filled(url, &episode.values))).await?;
        }
        episode.baseline = task.baseline(session, &episode.values).await?;
        *self.episode.lock() = episode;
        Ok(())
    }

    async fn examine(&mut self, session: &mut Session, step: Taken<'_>) -> domgym_env::Result<()> {
        let ending = step.ending;
        if ending.is_none() && !step.reached_page {
            return Ok(());
        }
        if session.has_written() && !session.has_data() {
            session.require_own_server()?;
        }
        self.await_writes(session).await?;
        let episode = self.episode.lock().clone();
        let (outcome, Episode { values, baseline, .. }) = (self.outcome(&episode), &episode);
        if ending.is_none() && (!self.ends_by_itself || outcome.answer.is_some()) {
            return Ok(());
        }
        // Loading a page disturbs the agent, so that waits for a sign that the goal has been reached.
        let loads = outcome.page.is_some();
        if loads
            && ending.is_none()
            && outcome.judge_required(values, &baseline.glance(session).await?).is_err()
        {
            return Ok(());
        }
        let answer = if let Some(Ending::Finished(answer)) = ending { Some(answer.to_owned()) } else { None };
        let seen = Observed { answer, ..baseline.observe(session).await? };
        let problem = outcome.judge(values, &seen).err().map(|problem| session.secrets().masked(&problem));
        let is_over = seen.answer.is_some() || (loads && outcome.judge_required(values, &seen).is_ok());
        let mut episode = self.episode.lock();
        (episode.success, episode.problem) =
            ((is_over || problem.is_none()).then_some(problem.is_none()), problem);
        Ok(())
    }

    fn judge(&mut self, _: &Page, _: &serde_json::Value) -> Result<Progress, String> {
        let Episode { goal, success, .. } = &*self.episode.lock();
        Ok(Progress {
            goal: Some(goal.clone()),
            reward: f32::from(*success == Some(true)),
            success: *success,
        })
    }

    fn save(&self) -> Option<String> {
        serde_json::to_string(&*self.episode.lock()).ok()
    }

    fn restore(&mut self, saved: &str) -> Result<(), String> {
        let episode: Episode = serde_json::from_str(saved).map_err(|_| "the snapshot is of another task")?;
        let task = self.tasks.iter().position(|task| task.digest == episode.digest);
        *self.episode.lock() =
            Episode { task: task.ok_or("the snapshot's task is not among these")?, ..episode };
        Ok(())
    }
}

fn describe(Scenario { name, keys, .. }: &Scenario) -> Description {
    Description {
        name: name.clone(),
        goal: keys.goal.clone().unwrap_or_default(),
        kind: keys.kind.clone(),
        difficulty: keys.difficulty.clone(),
        split: keys.split.to_string(),
        problem: None,
    }
}

fn require_task(scenario: &Scenario) -> Result<()> {
    let keys = &scenario.keys;
    let cause = match () {
        () if keys.goal.is_none() || keys.outcome.is_none() => {
            "is no task, since it lacks a `goal` or an `outcome`"
        }
        () if !scenario.verification.checks.is_empty() => {
            "has `checks`, but a task is judged only by its `outcome`"
        }
        () if !(keys.setup.is_empty() && keys.cleanup.is_empty()) => {
            "has commands, but a task runs none; use `app.reset`"
        }
        () if keys.login == Some(false) => "has `login: false`, but all tasks of an env share its login",
        () if keys.url.as_ref().is_some_and(|url| !url.starts_with(['/', '#', '?', '.'])) => {
            "has a `url` of its own, but that of a task must be relative, such as /orders"
        }
        () => return Ok(()),
    };
    Err(Error::usage(format!("{} {cause}", scenario.path.display())))
}

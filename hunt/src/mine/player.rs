//! Takes steps in the app, as `domgym check` would, and says what they came to.

use std::sync::Arc;
use std::time::Duration;

use domgym_check::error::Result;
use domgym_check::outcome::{Baseline, Observed, Values, filled};
use domgym_check::{Executor, Fresh, Job};
use domgym_env::locator::find_option;
use domgym_env::steps::Instruction;
use domgym_env::text::printable;
use domgym_env::{Env, Flag, Interaction, Page, SignalKind};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use tokio::time::Instant;

use super::place::{Step, map_texts};

/// The page has finished reacting when a step begins, so a control that is missing seldom comes.
const STEP_LIMIT: Duration = Duration::from_millis(400);
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

/// Steps that may solve a task, and the values that they take.
#[derive(Debug, Clone, Default)]
pub struct Draft {
    pub steps: Vec<Step>,
    pub fresh: Vec<(String, Fresh)>,
    /// Each other variable with the values to try. The first of each is in the first row.
    pub choices: Vec<(String, Vec<String>)>,
    /// By the index of its step: whether a box is meant to end up ticked.
    pub ticks: Vec<(usize, bool)>,
    /// The outcome's `page`.
    pub page: Option<String>,
}

/// One run of a draft from the start state.
#[derive(Debug, Clone, Default)]
pub struct Trial {
    /// The values of its choices.
    pub row: Values,
    pub fresh: Values,
    /// Before any step, and before the last.
    pub unfinished: [Observed; 2],
    /// After the last step, with the page as that left it.
    pub glanced: Observed,
    pub seen: Observed,
    pub page: Arc<Page>,
    pub has_written: bool,
    /// The messages of the exceptions that the app threw on the way.
    pub errors: Vec<String>,
}

pub struct Player {
    pub env: Env,
    pub rng: ChaCha8Rng,
    executor: Executor,
}

impl Draft {
    pub fn first_row(&self) -> Values {
        self.choices.iter().map(|(name, values)| (name.clone(), values[0].clone())).collect()
    }
}

impl Player {
    pub fn new(env: Env, rng: ChaCha8Rng) -> Self {
        Self { env, rng, executor: Executor::default() }
    }

    pub fn page(&self) -> Arc<Page> {
        self.env.session().page().clone()
    }

    /// `page` is as an outcome's.
    pub async fn reset(&mut self, page: Option<&str>) -> Result<Baseline> {
        self.executor = Executor::default();
        self.env.reset(Some(self.rng.random::<u32>().into())).await?;
        Ok(Baseline::take(self.env.session_mut(), page).await?)
    }

    /// Whether it could be done.
    pub async fn take(&mut self, step: &Step, values: &Values) -> Result<bool> {
        let job = Job::Do(Instruction::Interact(map_texts(step, |text| filled(text, values))));
        let failure = self.executor.perform(&mut self.env, &job, STEP_LIMIT, None).await?.failure;
        failure
            .iter()
            .for_each(|why| tracing::debug!("{}", printable(&self.env.session().secrets().masked(why))));
        self.executor.await_answers(&mut self.env, Instant::now() + ANSWER_LIMIT).await?;
        Ok(failure.is_none() && self.env.is_running())
    }

    /// `None` if a step cannot be done or would change nothing, or if the server fails.
    pub async fn play(&mut self, draft: &Draft, row: &Values) -> Result<Option<Trial>> {
        let fresh: Values =
            draft.fresh.iter().map(|(name, kind)| (name.clone(), kind.draw(&mut self.rng))).collect();
        let values: Values = row.clone().into_iter().chain(fresh.clone()).collect();
        let baseline = self.reset(draft.page.as_deref()).await?;
        let start = baseline.glance(self.env.session_mut()).await?;
        let mut unfinished = [start.clone(), start];
        for (at, step) in draft.steps.iter().enumerate() {
            if at + 1 == draft.steps.len() {
                unfinished[1] = baseline.glance(self.env.session_mut()).await?;
            }
            let tick = draft.ticks.iter().find(|(step, _)| *step == at).map(|(_, is_on)| *is_on);
            if self.is_done_already(step, tick, &values).await? || !self.take(step, &values).await? {
                return Ok(None);
            }
        }
        let signals = self.executor.signals.iter().map(|(signal, _)| signal);
        if signals.clone().any(|signal| signal.kind == SignalKind::ServerError) {
            return Ok(None);
        }
        let thrown = signals.filter(|it| matches!(it.kind, SignalKind::Exception | SignalKind::Rejection));
        let (errors, page) = (thrown.map(|signal| signal.message.clone()).collect(), self.page());
        let has_written = self.env.session().has_written();
        let glanced = baseline.glance(self.env.session_mut()).await?;
        let seen = if draft.page.is_some() {
            baseline.observe(self.env.session_mut()).await?
        } else {
            glanced.clone()
        };
        Ok(Some(Trial { row: row.clone(), fresh, unfinished, glanced, seen, page, has_written, errors }))
    }

    /// With another record, a box may be ticked already, and the same click would then do the opposite.
    async fn is_done_already(&mut self, step: &Step, tick: Option<bool>, values: &Values) -> Result<bool> {
        if tick.is_none() && !matches!(step, Interaction::Select(..) | Interaction::Type(..)) {
            return Ok(false);
        }
        let (step, page) = (map_texts(step, |text| filled(text, values)), self.page());
        let Ok((index, _)) = self.env.session_mut().locate(&step).await? else { return Ok(false) };
        let control = &page.controls[index];
        Ok(match &step {
            Interaction::Select(_, option) => {
                find_option(control, &option.text).is_ok_and(|at| control.options[at].selected)
            }
            Interaction::Type(_, value) => control.value == value.text,
            _ => Some(control.is(Flag::Checked)) == tick,
        })
    }
}

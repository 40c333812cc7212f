//! A scenario's steps in a hunt's environment: taken for the states that they reach, and not for a verdict.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::steps::Instruction;
use domgym_env::{Config, Env, Interaction, ScenarioTexts, Step, Value, local_part};
use tokio::time::Instant;

use super::step::StepKind;
use super::{Scenario, scenarios};
use crate::address::{absolute, with_scheme};
use crate::assertions::{Escape, Variables};
use crate::error::{Error, Result};
use crate::evidence::{EvidenceContext, new_trace_id};
use crate::executor::{Executor, Job, StepOutcome};
use crate::llm::Llm;
use crate::settings::{Settings, has_access};

/// One scenario with the values of its first row, and how far it has got.
pub struct Walk {
    scenario: Arc<Scenario>,
    variables: Variables,
    /// By step: how a replay gets the text that it types.
    recipes: BTreeMap<usize, String>,
    llm: Option<Arc<Llm>>,
    executor: Executor,
    context: EvidenceContext,
    /// The index of the next step, once the scenario's own start page shows.
    position: Option<usize>,
}

/// What one step of a scenario came to.
pub struct Walked {
    /// Such as `step 2, click "Pay"`, with secrets masked.
    pub place: String,
    /// The environment's steps: the input, what closed overlays for it, and each pause.
    pub steps: Vec<Step>,
    pub failure: Option<String>,
}

impl Walk {
    /// Reads the scenarios at `paths`, and adds what they type to `settings`, for whoever replays their steps.
    pub fn load(paths: &[PathBuf], settings: &mut Settings) -> Result<Vec<Self>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut uses = BTreeMap::new();
        let walk = |scenario| Self::new(scenario, settings, &mut uses);
        scenarios(paths, &[])?.into_iter().map(walk).collect()
    }

    /// `uses` counts the keys of typed texts, so that a field that is typed into twice has two.
    fn new(
        scenario: Arc<Scenario>,
        settings: &mut Settings,
        uses: &mut BTreeMap<String, u32>,
    ) -> Result<Self> {
        let app = Config { worker: settings.env.worker, ..Config::new(&settings.env.url) };
        let (mut variables, texts) = (Variables::default(), &mut settings.env.scenario_texts);
        variables.set_text("trace", new_trace_id());
        scenario.set_values(0, &app, &mut rand::rng(), &mut variables).map_err(Error::usage)?;
        texts.secrets.extend(variables.secrets(&scenario.environment).map(|(_, value)| value.to_owned()));
        let mut recipes = BTreeMap::new();
        for (index, step) in scenario.keys.steps.iter().enumerate() {
            let StepKind::Do(Instruction::Interact(Interaction::Type(field, value))) = &step.kind else {
                continue;
            };
            // A text with a capture in it is known only once the page has been read.
            let Some(text) = variables.fill(&value.text, Escape::Plain).ok().filter(|_| !value.is_totp())
            else {
                continue;
            };
            if scenario.is_fresh(&value.text) && !texts.secrets.contains(&text) {
                recipes.insert(index, "unique".to_owned());
                continue;
            }
            // With no step number in it, the key outlasts most edits of the scenario.
            let key = format!("{}: {field}", scenario.name);
            let count = uses.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
            let recipe = ScenarioTexts::recipe(&format!("{key} {count}"));
            texts.insert(recipe.clone(), text);
            recipes.insert(index, recipe);
        }
        let llm = scenario.has_act().then(|| Llm::new(&settings.agent.models).map(Arc::new)).transpose()?;
        let context = EvidenceContext::new(scenario.folder(), None)?;
        Ok(Self { scenario, variables, recipes, llm, executor: Executor::logging(), context, position: None })
    }

    /// The same from its beginning, with fresh values and a row drawn by `rng`.
    pub fn again(&self, rng: &mut impl rand::Rng) -> Result<Self> {
        let (scenario, mut variables) = (self.scenario.clone(), Variables::default());
        variables.set_text("trace", new_trace_id());
        let row = rand::RngExt::random_range(rng, 0..scenario.runs());
        scenario.set_values(row, &Config::default(), rng, &mut variables).map_err(Error::usage)?;
        let (recipes, llm) = (self.recipes.clone(), self.llm.clone());
        let context = EvidenceContext::new(scenario.folder(), None)?;
        Ok(Self { scenario, variables, recipes, llm, executor: Executor::logging(), context, position: None })
    }

    /// What it has drawn for the scenario's `fresh`.
    pub fn fresh_values(&self) -> Vec<String> {
        let value = |name| self.variables.fill(&format!("${{{name}}}"), Escape::Plain).ok();
        self.scenario.fresh_names().filter_map(value).collect()
    }

    pub fn name(&self) -> &str {
        &self.scenario.name
    }

    /// Changes with the file or its data.
    pub fn digest(&self) -> &str {
        &self.scenario.digest
    }

    /// Whether it is written for a guest, while every episode and replay under `config` is logged in.
    pub fn needs_guest(&self, config: &Config) -> bool {
        let has_login = has_access(&Config { app: None, ..config.clone() }) || config.http_auth.is_some();
        self.scenario.keys.login == Some(false) && has_login
    }

    pub fn has_commands(&self) -> bool {
        !(self.scenario.keys.setup.is_empty() && self.scenario.keys.cleanup.is_empty())
    }

    pub fn is_over(&self) -> bool {
        self.position == Some(self.scenario.keys.steps.len())
    }

    /// Takes the next step, which there must be. The first call needs `env` on the hunt's start page.
    pub async fn advance(&mut self, env: &mut Env) -> Result<Walked> {
        let (scenario, secrets) = (self.scenario.clone(), env.session().secrets().clone());
        let mut limit = scenario.step_limit();
        let (place, outcome) = match self.position {
            None => ("its start page".to_owned(), self.open_start_page(env, limit).await?),
            Some(index) => {
                let step = &scenario.keys.steps[index];
                limit = step.timeout.map_or(limit, |time| time.0);
                let outcome = self.perform(env, index, &step.kind, limit).await?;
                let words = match &step.kind {
                    // A password is known as one only once it has reached its field.
                    StepKind::Do(Instruction::Interact(Interaction::Type(field, _))) => {
                        format!("type into {field}")
                    }
                    kind => kind.describe(&self.variables, &secrets),
                };
                (format!("step {}, {words}", index + 1), outcome)
            }
        };
        self.position = Some(self.position.map_or(0, |index| index + 1));
        for (name, found) in outcome.evidence.iter().filter(|(name, _)| !name.is_empty()) {
            self.variables.set(name, found.to_variable(None));
        }
        // The state that the step leads to is the one after the app's answer.
        self.executor.await_answers(env, Instant::now() + limit).await?;
        let steps = self.executor.log.as_mut().map(take).unwrap_or_default();
        Ok(Walked { place, steps, failure: outcome.failure.map(|cause| secrets.masked(&cause)) })
    }

    /// Goes to the scenario's `url`, on the copy of the app that is explored.
    async fn open_start_page(&mut self, env: &mut Env, limit: Duration) -> Result<StepOutcome> {
        let Some(own) = &self.scenario.keys.url else { return Ok(StepOutcome::default()) };
        let address = match self.variables.fill(own, Escape::Address) {
            Ok(own) if own.starts_with(['/', '#', '?', '.']) => own,
            Ok(own) => format!("/{}", local_part(&with_scheme(&own)).trim_start_matches('/')),
            Err(cause) => return Ok(StepOutcome::failed(cause)),
        };
        if absolute(env.session(), &address).is_ok_and(|url| url.as_str() == env.config().url) {
            return Ok(StepOutcome::default());
        }
        let job = Job::Do(Instruction::Interact(Interaction::Open(address)));
        self.executor.perform(env, &job, limit, None).await
    }

    async fn perform(
        &mut self,
        env: &mut Env,
        index: usize,
        kind: &StepKind,
        limit: Duration,
    ) -> Result<StepOutcome> {
        let verification = &self.scenario.verification;
        let read = StepOutcome::of_reading(
            verification.read(&kind.names(), env, &mut self.context, &mut self.variables, limit).await?,
        );
        if read.failure.is_some() {
            return Ok(read);
        }
        if let (StepKind::Act(goal), Some(llm)) = (kind, &self.llm) {
            llm.add_secrets(env.session().secrets());
            let acted = llm.act(&mut self.executor, env, goal, &self.variables).await;
            // A model that is missing or does not answer ends this scenario, and not the hunt.
            return Ok(acted.unwrap_or_else(|error| StepOutcome::failed(error.message)));
        }
        let mut job = match kind.job(&self.variables) {
            Ok(job) => job,
            Err(cause) => return Ok(StepOutcome::failed(cause)),
        };
        let session = env.session();
        match &mut job {
            Job::Do(Instruction::Interact(Interaction::Type(_, Value { recipe, .. }))) => {
                self.recipes.get(&index).into_iter().for_each(|own| recipe.clone_from(own));
            }
            // A hunt mostly keeps only the masked page to compare with.
            Job::Do(Instruction::See(text) | Instruction::NotSee(text))
                if Arc::ptr_eq(session.page(), session.unmasked_page()) =>
            {
                *text = session.secrets().masked(text);
            }
            _ => {}
        }
        self.executor.perform(env, &job, limit, None).await
    }
}

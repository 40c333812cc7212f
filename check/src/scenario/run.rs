//! One run of a scenario, from its set-up to its verdict.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::steps::Instruction;
use domgym_env::text::{printable, quote};
use domgym_env::{Config, Env, MASK, Page, Secrets, Session, ShellCommand, SignalKind, Start, UserRole};
use tokio::time::Instant;
use url::Url;

use super::Scenario;
use super::app_errors::AppErrors;
use super::result::{RunResult, StepResult, StepState};
use super::step::{Step, StepKind};
use crate::address::{moved_to, with_scheme};
use crate::assertions::{CheckResult, Escape, Source, Variables, Verdict};
use crate::error::{Error, Result};
use crate::evidence::{EvidenceContext, RawEvidence, Store, new_trace_id};
use crate::executor::{ControlPosition, Executor, GUEST, MAIN_USER, StepOutcome};
use crate::llm::Llm;
use crate::outcome::{Baseline, Observed, Outcome, Values, filled};
use crate::text::{distinct, joined, signal_line};

const COMMAND_LIMIT: Duration = Duration::from_secs(120);

/// What a run knows besides its page. A scenario as a task has one for each episode.
#[derive(Default)]
pub struct ScenarioRun {
    pub scenario: Arc<Scenario>,
    pub variables: Variables,
    pub context: EvidenceContext,
    pub executor: Executor,
    pub result: RunResult,
    /// By step: where the last run found its control, and then where this one has.
    pub positions: BTreeMap<usize, ControlPosition>,
    /// The page after each step with its screenshot, if they are wanted.
    pub pictures: Option<Vec<Picture>>,
    app_errors: AppErrors,
    /// Those of the session that it is attached to.
    secrets: Secrets,
    /// Whether the set-up has begun, so that the clean-up is due.
    is_set_up: bool,
    baseline: Baseline,
}

type Picture = (Arc<Page>, Option<Vec<u8>>);

impl ScenarioRun {
    /// A signal that matches one of the configuration's `ignore` patterns fails nothing.
    pub fn new(
        scenario: &Arc<Scenario>,
        row: usize,
        app: &Config,
        ignore: &[String],
        rng: &mut impl rand::Rng,
    ) -> Result<Self> {
        let context = EvidenceContext::new(scenario.folder(), scenario.keys.callback_port)?;
        let result = RunResult::new(scenario, row);
        let mut run = Self { scenario: scenario.clone(), context, result, ..Self::default() };
        run.app_errors.ignored = ignore.to_vec();
        run.context.restart(&new_trace_id(), &mut run.variables);
        scenario.set_values(row, app, rng, &mut run.variables).map_err(Error::usage)?;
        Ok(run)
    }

    /// The settings for its environment. `given` is the address from the command line.
    pub fn config(&self, base: &Config, given: Option<&str>) -> Result<Config> {
        let own = self.scenario.keys.url.as_ref().map(|url| self.variables.fill(url, Escape::Address));
        let app = given.unwrap_or(&base.url);
        let url = match own.transpose().map_err(Error::usage)? {
            Some(own) if !own.starts_with(['/', '#', '?', '.']) => {
                given.map_or(own.clone(), |given| moved_to(&with_scheme(&own), given))
            }
            _ if app.is_empty() => {
                let error = Error::usage(format!("{} does not say where the app is", self.result.file));
                return Err(error.with_hint("give --url, or set `url` in the scenario or in domgym.yaml"));
            }
            Some(own) => {
                Url::parse(&with_scheme(app)).and_then(|it| it.join(&own)).map_or(app.into(), String::from)
            }
            None => app.to_owned(),
        };
        let reads_content = base.reads_content || self.scenario.keys.outcome.is_some();
        let config = Config { url, start_pages: Vec::new(), reads_content, ..base.clone() }.scripted();
        // A browser that is attached to would lend its cookies.
        let is_guest = self.scenario.keys.login == Some(false);
        let config = if is_guest { Config { attach: None, ..config.anonymous() } } else { config };
        Ok(Config { roles: self.roles_among(base)?, ..config })
    }

    /// The roles that its steps are taken as.
    fn roles_among(&self, base: &Config) -> Result<BTreeMap<String, UserRole>> {
        let mut roles = BTreeMap::new();
        for step in &self.scenario.keys.steps {
            let StepKind::As(name) = &step.kind else { continue };
            let name = self.variables.fill(name, Escape::Plain).map_err(Error::usage)?;
            match base.roles.get(&name).cloned().or((name == GUEST).then(UserRole::default)) {
                Some(role) => drop(roles.insert(name, role)),
                None if name == MAIN_USER => {}
                None => {
                    let known = joined(base.roles.keys().map(String::as_str).chain([MAIN_USER, GUEST]), ", ");
                    let error =
                        Error::usage(format!("{}: there is no role {}", self.result.file, quote(&name)));
                    return Err(
                        error.with_hint(format!("add it to `roles` in domgym.yaml, or use one of {known}"))
                    );
                }
            }
        }
        Ok(roles)
    }

    /// Gives `session` the run's secrets. It must come before anything that can fail and be reported.
    pub fn attach(&mut self, session: &Session) {
        self.secrets = session.secrets().clone();
        self.result.url = session.config().redacted().url;
        let hidden = self.variables.add_secrets(&self.scenario.environment, &self.secrets);
        for (name, value) in self.variables.given() {
            let shown = if hidden.contains(&name) { MASK.into() } else { self.secrets.masked(value) };
            self.result.variables.insert(name.to_owned(), shown);
        }
    }

    /// Tells `session` which requests to keep. It must come before the browser starts.
    pub fn watch(&self, session: &mut Session) {
        let (requests, downloads) =
            (self.scenario.verification.watched().collect(), self.scenario.verification.has_downloads());
        self.scenario.keys.trace_header.watch(session, requests, downloads, &self.context.trace);
    }

    /// Resets the app, runs the set-up and loads the start page.
    pub async fn begin(&mut self, env: &mut Env, seed: Option<u64>) -> Result<Start> {
        env.session_mut().network().set_trace(&self.scenario.keys.trace_header.value(&self.context.trace));
        env.session_mut().prepare_app().await?;
        self.set_up().await?;
        let start = env.reset(seed).await?;
        self.executor.note_signals(&start.signals);
        self.take_baseline(env.session_mut()).await?;
        Ok(start)
    }

    /// Begins on the page that `session` shows already, for a caller who must not be led out of scope.
    pub async fn join(&mut self, session: &mut Session) -> Result<()> {
        self.context.is_confined = true;
        session.network().set_trace(&self.context.trace);
        self.set_up().await?;
        self.take_baseline(session).await
    }

    /// Takes the steps, and evaluates the checks. It may be dropped, and must be followed by `end`.
    pub async fn run(&mut self, env: &mut Env, store: &mut Store, llm: &Llm) -> Result<()> {
        llm.add_secrets(&self.secrets);
        let scenario = self.scenario.clone();
        for (index, step) in scenario.keys.steps.iter().enumerate() {
            let limit = step.timeout.map_or(scenario.step_limit(), |time| time.0);
            // The last input's answer may still be on its way, and be the reason not to go on.
            if !matches!(
                step.kind,
                StepKind::Do(Instruction::See(_) | Instruction::SeeValue(..) | Instruction::Wait(_))
            ) {
                self.executor.await_answers(env, Instant::now() + limit).await?;
            }
            if self.fail_on_app_error(env.session_mut(), store).await? {
                return Ok(());
            }
            let read = self.read_for(env, &step.kind, limit).await?;
            let outcome = match &step.kind {
                _ if read.failure.is_some() => StepOutcome::default(),
                StepKind::Act(goal) => llm.act(&mut self.executor, env, goal, &self.variables).await?,
                kind => self.perform(env, kind, limit).await?,
            };
            let failure = self.record(outcome.after(read), env.session_mut(), store)?;
            self.take_picture(env.session_mut()).await;
            if self.fail_on_app_error(env.session_mut(), store).await? {
                return Ok(());
            }
            if let Some(failure) = failure {
                return self.fail(Some(index), &failure, env.session_mut(), store).await;
            }
        }
        self.executor.await_answers(env, Instant::now() + scenario.step_limit()).await?;
        if self.fail_on_app_error(env.session_mut(), store).await? {
            return Ok(());
        }
        self.verify(env, store).await
    }

    /// Collects the evidence that the next step, which is of this `kind`, uses.
    pub async fn read_for(&mut self, env: &mut Env, kind: &StepKind, limit: Duration) -> Result<StepOutcome> {
        let verification = &self.scenario.verification;
        let read =
            verification.read(&kind.names(), env, &mut self.context, &mut self.variables, limit).await?;
        self.executor.note_signals(&take(&mut self.context.signals));
        Ok(StepOutcome::of_reading(read))
    }

    /// Does the next step, which is of this `kind`.
    pub async fn perform(&mut self, env: &mut Env, kind: &StepKind, limit: Duration) -> Result<StepOutcome> {
        let cached = self.positions.get(&self.result.steps.len());
        match kind.job(&self.variables) {
            Ok(job) => self.executor.perform(env, &job, limit, cached).await,
            Err(cause) => Ok(StepOutcome::failed(cause)),
        }
    }

    /// Records how the next step went, and returns why it failed, if it did.
    pub fn record(
        &mut self,
        outcome: StepOutcome,
        session: &mut Session,
        store: &mut Store,
    ) -> Result<Option<String>> {
        let StepOutcome { lookup, cleared, planned, failure, .. } = outcome;
        let (index, mut evidence) = (self.result.steps.len(), Vec::new());
        let step = self.scenario.keys.steps[index].kind.describe(&self.variables, &self.secrets);
        for (name, found) in outcome.evidence {
            let id = store.add(if name.is_empty() { &step } else { &name }, &found, None, &self.secrets)?;
            self.variables.set(&name, found.to_variable(Some(id.clone())));
            evidence.push(id);
        }
        let number = index + 1;
        for text in outcome.dismissed.iter().map(|text| quote(text)) {
            let warning = format!("step {number} closed {text}, which the app had shown after a step");
            self.result.warnings.push(warning);
        }
        let (control, position) = outcome.control.unzip();
        self.positions.extend(position.map(|position| (index, position)));
        let failure = failure.map(|failure| self.secrets.masked(&failure));
        tracing::info!("step {number}, {step}: {}", printable(failure.as_deref().unwrap_or("done")));
        let state = if failure.is_some() { StepState::Failed } else { StepState::Done };
        self.result.steps.push(StepResult {
            step,
            state,
            control,
            lookup,
            cleared,
            planned,
            picture: None,
            evidence,
        });
        self.context.take_calls(session);
        if matches!(self.scenario.keys.steps[index].kind, StepKind::As(_)) {
            session.network().set_trace(&self.scenario.keys.trace_header.value(&self.context.trace));
        }
        Ok(failure)
    }

    /// Evaluates the checks, and gives the run its verdict.
    pub async fn verify(&mut self, env: &mut Env, store: &mut Store) -> Result<()> {
        let scenario = self.scenario.clone();
        let mut checks =
            scenario.verification.run(env, &mut self.context, &mut self.variables, store, true).await?;
        checks.extend(self.check_outcome(env.session_mut(), store).await?);
        self.executor.note_signals(&take(&mut self.context.signals));
        if let Some((message, id)) = self.app_error(&scenario.keys.steps, env.session(), store)? {
            let check = "the app does not fail".into();
            checks.push(CheckResult { check, verdict: Verdict::Failed, message, evidence: vec![id] });
        }
        let verdict = checks.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Passed);
        let decisive = || checks.iter().filter(|check| check.verdict == verdict);
        let of_steps = self.result.steps.iter().filter(|_| checks.is_empty()).flat_map(|step| &step.evidence);
        let mut evidence = distinct(decisive().flat_map(|check| &check.evidence).chain(of_steps));
        if evidence.is_empty() || verdict != Verdict::Passed {
            evidence.push(store_page(env.session_mut(), store).await?);
        }
        let message = decisive().next().map(|check| format!("{}: {}", check.check, check.message));
        let result = &mut self.result;
        (result.verdict, result.message) = (verdict, message.filter(|_| verdict != Verdict::Passed));
        (result.evidence, result.checks) = (evidence, checks);
        Ok(())
    }

    /// Runs the clean-up, and completes the result with what cut the run short, if something did.
    pub async fn end(&mut self, cut_short: Option<&Error>) {
        if let Some(error) = cut_short {
            let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
            self.result.message = Some(self.secrets.masked(&format!("{error}{hint}")));
            (self.result.verdict, self.result.could_not_run) = (Verdict::Unverified, true);
        }
        for step in &self.scenario.keys.steps[self.result.steps.len()..] {
            let step = step.kind.describe(&self.variables, &self.secrets);
            self.result.steps.push(StepResult { step, ..StepResult::default() });
        }
        self.result.warnings.append(&mut self.app_errors.warnings);
        if take(&mut self.is_set_up)
            && let Err(error) = self.run_commands("cleanup", &self.scenario.keys.cleanup).await
        {
            self.result.warnings.push(error.message);
        }
        // A password becomes known as one only when it is typed.
        self.result.variables.values_mut().for_each(|value| *value = self.secrets.masked(value));
    }

    /// Gives each step of a run that did not pass its screenshot.
    pub fn store_pictures(&mut self, store: &mut Store) -> Result<()> {
        let pictures = self.pictures.take().filter(|_| self.result.verdict != Verdict::Passed);
        for (number, (step, (page, png))) in
            (1..).zip(self.result.steps.iter_mut().zip(pictures.into_iter().flatten()))
        {
            let found = RawEvidence::new(Source::Page, &page.url);
            let add = |png: Vec<u8>| {
                store.add(&format!("the page after step {number}"), &found, Some(&png), &self.secrets)
            };
            step.picture = png.map(add).transpose()?;
        }
        Ok(())
    }

    async fn take_picture(&mut self, session: &mut Session) {
        let Some(pictures) = &mut self.pictures else { return };
        let page = session.page().clone();
        let png = match pictures.last().filter(|(last, _)| Arc::ptr_eq(last, &page)) {
            Some((_, png)) => png.clone(),
            None => session.screenshot().await.ok(),
        };
        pictures.push((page, png));
    }

    async fn take_baseline(&mut self, session: &mut Session) -> Result<()> {
        if self.scenario.keys.outcome.is_some() {
            self.baseline = self.scenario.baseline(session, &self.variables.values()).await?;
        }
        Ok(())
    }

    /// Nobody is there to answer a question, so the steps must `see` its answer.
    async fn check_outcome(&self, session: &mut Session, store: &mut Store) -> Result<Option<CheckResult>> {
        let (Some(outcome), values) = (&self.scenario.keys.outcome, self.variables.values()) else {
            return Ok(None);
        };
        let answer = outcome.answer.as_ref().map(|answer| filled(answer, &values));
        let seen = Observed { answer, ..self.baseline.observe(session).await? };
        let changed = seen.changes.iter().map(|it| format!("{}: {}", it.table, joined(it.columns(), ", ")));
        let source = if outcome.needs_data() { Source::Database } else { Source::Page };
        let found = RawEvidence::of_text(source, "the columns that have changed", joined(changed, "\n"));
        let evidence = vec![store.add("the outcome", &found, None, &self.secrets)?];
        let (verdict, message) = match outcome.judge(&values, &seen) {
            Ok(()) => (Verdict::Passed, "it is as the goal asks".into()),
            Err(problem) => (Verdict::Failed, self.secrets.masked(&problem)),
        };
        Ok(Some(CheckResult { check: "the outcome".into(), verdict, message, evidence }))
    }

    async fn set_up(&mut self) -> Result<()> {
        self.is_set_up = true;
        self.run_commands("setup", &self.scenario.keys.setup).await?;
        self.scenario.verification.mark_logs(&mut self.context, &self.variables);
        Ok(())
    }

    /// Fails the run if the app has failed since the last call, in a way that the scenario does not expect.
    async fn fail_on_app_error(&mut self, session: &mut Session, store: &mut Store) -> Result<bool> {
        let (scenario, results) = (self.scenario.clone(), &self.result.steps);
        let taken = &scenario.keys.steps[..results.len()];
        let gave_input = |at: &usize| taken[*at].kind.gives_input() && results[*at].state == StepState::Done;
        let blamed = (0..taken.len()).rfind(gave_input).or(taken.len().checked_sub(1));
        let Some((failure, id)) = self.app_error(&taken[blamed.unwrap_or(0)..], session, store)? else {
            return Ok(false);
        };
        blamed.into_iter().for_each(|index| self.result.steps[index].evidence.push(id.clone()));
        self.result.evidence = vec![id];
        self.fail(blamed, &failure, session, store).await.map(|()| true)
    }

    /// The first failure of the app that neither the scenario nor these steps expect, and the id of its evidence.
    fn app_error(
        &mut self,
        steps: &[Step],
        session: &Session,
        store: &mut Store,
    ) -> Result<Option<(String, String)>> {
        let own = steps.iter().flat_map(|step| &step.expected_errors);
        let expected: Vec<_> = own.chain(&self.scenario.keys.expected_errors).cloned().collect();
        let signals = take(&mut self.executor.signals);
        let Some(signal) = self.app_errors.first(signals, &expected, session.page().status)? else {
            return Ok(None);
        };
        let line = signal_line(&signal);
        let raw = joined([&line].into_iter().chain(signal.evidence.iter().map(|it| &it.content)), "\n\n");
        let source = if signal.kind == SignalKind::ServerError { Source::Api } else { Source::Page };
        let found = RawEvidence::of_text(source, &signal.url, raw);
        let id = store.add("the app's failure", &found, None, &self.secrets)?;
        let failure = format!("the app failed ({line}); if that is meant, name it in `expected_errors`");
        Ok(Some((self.secrets.masked(&failure), id)))
    }

    /// Ends the run at the step with this index, or at the start page.
    async fn fail(
        &mut self,
        index: Option<usize>,
        failure: &str,
        session: &mut Session,
        store: &mut Store,
    ) -> Result<()> {
        let shown = store_page(session, store).await?;
        let says = session.page().errors.first().map(|error| format!("; the page says {}", quote(error)));
        let mut place = "the start page".to_owned();
        if let Some(index) = index {
            let StepResult { step, state, evidence, .. } = &mut self.result.steps[index];
            (place, *state) = (format!("step {}, {step}", index + 1), StepState::Failed);
            self.result.evidence.clone_from(evidence);
            evidence.push(shown.clone());
        }
        self.result.evidence.push(shown);
        self.result.message = Some(format!("{place}: {failure}{}", says.unwrap_or_default()));
        self.result.verdict = Verdict::Failed;
        Ok(())
    }

    async fn run_commands(&self, name: &str, commands: &[String]) -> Result<()> {
        let evidence = self.scenario.verification.evidence();
        let found =
            evidence.filter_map(|(name, _)| Some((name, self.variables.one(name).ok()?.text.as_str())));
        let values = self.variables.given().chain(found).filter(|(_, value)| !value.contains('\0'));
        let variables: Vec<_> = values.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let folder = self.scenario.folder();
        for text in commands {
            let command = ShellCommand { name, text, folder, variables: &variables, limit: COMMAND_LIMIT };
            command.run(&self.secrets).await.map_err(|error| match error {
                domgym_env::Error::AppCommand(cause) => Error::could_not_run(cause),
                other => other.into(),
            })?;
        }
        Ok(())
    }
}

impl Scenario {
    /// How things stand before its steps, for its `outcome`.
    pub(crate) async fn baseline(
        &self,
        session: &mut Session,
        values: &Values,
    ) -> domgym_env::Result<Baseline> {
        let outcome = self.keys.outcome.as_ref();
        if outcome.is_some_and(Outcome::needs_data) && !session.has_data() {
            let cause = "its outcome is about the app's data, so `app.data` must list that".into();
            return Err(domgym_env::Error::InvalidFile { path: self.path.clone(), cause });
        }
        let page = outcome.and_then(|outcome| outcome.page.as_ref()).map(|page| filled(page, values));
        Baseline::take(session, page.as_deref()).await
    }
}

async fn store_page(session: &mut Session, store: &mut Store) -> Result<String> {
    let (png, page) = (session.screenshot().await.ok(), session.page());
    let raw = format!("{}\n\n{}\n\n{}", page.title, page.text, joined(&page.controls, "\n"));
    let found = RawEvidence::of_text(Source::Page, &page.url, raw);
    store.add("the page at the end", &found, png.as_deref(), session.secrets())
}

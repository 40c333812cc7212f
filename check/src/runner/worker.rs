//! Runs scenarios one after another, on one copy of the app.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use domgym_env::{Config, Env};

use super::checklist::Checklist;
use crate::assertions::Verdict;
use crate::error::{Error, Exit, Result};
use crate::evidence::Store;
use crate::interrupt::Interrupts;
use crate::llm::Llm;
use crate::scenario::{RunResult, Scenario, ScenarioRun};
use crate::settings::{Settings, unobserved};
use crate::text::rounded;

pub struct Worker {
    settings: Settings,
    /// The address from the command line.
    url: Option<String>,
    /// Keeps the app that the configuration starts running from one scenario to the next.
    app: Option<Env>,
    llm: Llm,
    interrupts: Interrupts,
}

/// What all workers use.
pub struct Shared<'a> {
    pub checklist: &'a Checklist,
    pub store: Store,
    pub retries: u32,
    /// Set by an interrupt, and by an error that no later scenario could get past.
    pub is_stopped: Cell<bool>,
}

impl Worker {
    pub fn new(
        mut settings: Settings,
        number: u32,
        url: Option<&str>,
        interrupts: Interrupts,
    ) -> Result<Self> {
        settings.env.worker += number;
        let hosted =
            Config { url: url.unwrap_or(&settings.env.url).into(), ..settings.env.clone() }.scripted();
        let app = (hosted.app.is_some() && !hosted.url.is_empty()).then(|| Env::new(hosted)).transpose()?;
        let mut url = url.map(str::to_owned);
        if let Some(app) = &app {
            settings.env = Config { app: None, ..app.config().clone() };
            url = url.map(|given| if given.contains("{port}") { app.config().url.clone() } else { given });
        }
        Ok(Self { llm: Llm::new(&settings.agent.models)?, settings, url, app, interrupts })
    }

    /// A wrong address or setting is the caller's mistake, and is reported before anything runs.
    pub fn validate(&self, scenarios: &[Arc<Scenario>], has_company: bool) -> Result<()> {
        if has_company && self.app.as_ref().is_some_and(|app| app.session().resets_others()) {
            return Err(Error::usage("the workers would share one copy of the app, and reset it under each other")
                .with_hint("put {port} in `url` and `app.start`, and {worker} in `app.data`; or use --shard on several machines"));
        }
        let has_mail = self
            .app
            .as_ref()
            .and_then(|it| it.config().app.as_ref())
            .is_some_and(|it| it.mail != Default::default());
        for scenario in scenarios {
            if scenario.has_act() {
                self.llm.require_planner()?;
            }
            if scenario.verification.has_mail() && !has_mail {
                let error =
                    Error::usage(format!("{} reads mail, but nothing receives it", scenario.path.display()));
                return Err(error.with_hint("set `url` and `app.mail` in domgym.yaml"));
            }
            let run = ScenarioRun::new(scenario, 0, &self.settings.env, &[], &mut rand::rng())?;
            Env::new(run.config(&self.settings.env, self.url.as_deref())?)?;
        }
        Ok(())
    }

    /// Runs one row of `scenario` until it passes, or has had its retries.
    pub async fn run(
        &mut self,
        scenario: &Arc<Scenario>,
        row: usize,
        shared: &Shared<'_>,
    ) -> Result<RunResult> {
        let mut attempts = Vec::new();
        loop {
            let mut run = self.attempt(scenario, row, shared).await?;
            if run.result.verdict != Verdict::Passed
                && attempts.len() < shared.retries as usize
                && !shared.is_stopped.get()
            {
                attempts.push(run.result);
                continue;
            }
            run.result = run.result.after(attempts);
            if !shared.is_stopped.get() {
                shared.checklist.record(&run, row);
            }
            return Ok(run.result);
        }
    }

    pub fn close(&mut self) {
        self.app.iter_mut().for_each(|app| app.session_mut().close());
    }

    async fn attempt(
        &mut self,
        scenario: &Arc<Scenario>,
        row: usize,
        shared: &Shared<'_>,
    ) -> Result<ScenarioRun> {
        let (began, mut settings, given) = (Instant::now(), self.settings.clone(), self.url.as_deref());
        let mut run = ScenarioRun::new(scenario, row, &settings.env, &settings.ignore, &mut rand::rng())?;
        (run.positions, run.pictures) = (shared.checklist.positions(scenario, row)?, Some(Vec::new()));
        if given.is_none() {
            // The scenario's own address may be another app's.
            settings.withhold_from(&run.config(&settings.env, None)?.url);
        }
        let (mut env, mut store) =
            (Env::new(unobserved(run.config(&settings.env, given)?))?, shared.store.clone());
        run.attach(env.session());
        run.watch(env.session_mut());
        let running = async {
            if let Some(app) = &mut self.app {
                app.session_mut().prepare_app().await?;
                env.session_mut().read_app_of(app.session());
            }
            run.begin(&mut env, None).await?;
            run.run(&mut env, &mut store, &self.llm).await
        };
        let ended = self.interrupts.guard(running).await;
        let cut_short = ended.unwrap_or_else(|interrupt| Err(Error::from(interrupt))).err();
        env.session_mut().close_browser();
        // A second Ctrl-C skips the clean-up.
        let _ = self.interrupts.guard(run.end(cut_short.as_ref())).await;
        env.close().await;
        if let Some(error) = cut_short.filter(|error| error.exit == Exit::Usage) {
            return Err(Error { message: format!("{}: {error}", scenario.path.display()), ..error });
        }
        run.store_pictures(&mut store)?;
        self.llm.plans.note_verdict(run.result.verdict == Verdict::Failed);
        run.result.seconds = rounded(began.elapsed().as_secs_f64());
        Ok(run)
    }
}

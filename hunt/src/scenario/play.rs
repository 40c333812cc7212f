//! One run of a scenario, from its set-up to its verdict.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_env::direct::{Command, Watch, names_secret};
use domgym_env::reenact::MASK;
use domgym_env::text::quote;
use domgym_env::{Config, Env};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Url;

use super::actor::{Actor, Done, Lookup, page_of};
use super::variables::keep_secrets;
use super::{Deed, Place, Scenario};
use crate::assist::Assistant;
use crate::error::{Error, Result};
use crate::evidence::{Callbacks, Found, Scene, Store};
use crate::replay::moved_to;
use crate::truth::{Escape, Facts, Judgement, Source, Verdict};

const COMMAND_LIMIT: Duration = Duration::from_secs(120);

/// What a run came to. Nothing in it is secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Played {
    pub name: String,
    pub file: String,
    pub tags: Vec<String>,
    /// From 1, if it has a data set.
    pub row: Option<usize>,
    pub url: String,
    pub verdict: Verdict,
    /// Whether it has steps alone, and so shows only what the page says.
    pub page_only: bool,
    /// Why it did not pass.
    pub message: Option<String>,
    /// Whether the app, the browser or a command kept it from running to its end.
    pub could_not_run: bool,
    /// The ids of the pieces that the verdict rests on.
    pub evidence: Vec<String>,
    pub steps: Vec<Progress>,
    pub checks: Vec<Judgement>,
    pub variables: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub seconds: f64,
}

/// What became of one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: String,
    pub state: StepState,
    pub control: Option<String>,
    pub lookup: Option<Lookup>,
    pub cleared: Vec<String>,
    /// The steps that `act` came to.
    pub planned: Vec<String>,
    pub evidence: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Done,
    Failed,
    NotReached,
}

/// What a run knows besides its page. A scenario as a Gym task has one too.
pub struct Player {
    pub(super) facts: Facts,
    pub(super) scene: Scene,
    pub(super) actor: Actor,
    pub played: Played,
    /// By step: what the last run's steps came to, and then this one's.
    pub places: BTreeMap<usize, Place>,
    /// Whether the set-up has begun, so that the clean-up is due.
    is_set_up: bool,
}

impl Player {
    pub fn new(scenario: &Scenario, row: usize, rng: &mut impl rand::Rng) -> Result<Self> {
        let callbacks = scenario.callback_port.map(Callbacks::on).transpose()?;
        let (mut facts, mut scene) = (Facts::default(), Scene::new(scenario.folder(), callbacks));
        scene.renew(&Scene::draw_trace(), &mut facts);
        scenario.give_values(row, rng, &mut facts).map_err(Error::usage)?;
        let played = Played::new(scenario, row);
        Ok(Self { facts, scene, actor: Actor::default(), played, places: BTreeMap::new(), is_set_up: false })
    }

    /// The settings for its environment. `given` is the address from the command line.
    pub fn config(&self, scenario: &Scenario, base: &Config, given: Option<&str>) -> Result<Config> {
        let own = scenario
            .url
            .as_ref()
            .map(|url| url.fill(&self.facts, Escape::Address))
            .transpose()
            .map_err(Error::usage)?;
        let app = given.unwrap_or(&base.url);
        let url = match own {
            Some(own) if !own.starts_with(['/', '#', '?', '.']) => {
                given.map_or(own.clone(), |given| moved_to(&with_scheme(&own), given))
            }
            _ if app.is_empty() => {
                return Err(Error::usage(format!(
                    "{} does not say where the app is",
                    scenario.path.display()
                ))
                .with_hint("give --url, or set `url` in the scenario or in domgym.yaml"));
            }
            Some(own) => Url::parse(&with_scheme(app))
                .and_then(|app| app.join(&own))
                .map_or(app.to_owned(), String::from),
            None => app.to_owned(),
        };
        // What a scenario says in so many words is meant, signing out included.
        let avoid = if base.avoid == Config::default().avoid { Vec::new() } else { base.avoid.clone() };
        let config = Config { url, avoid, start_pages: Vec::new(), ..base.clone() };
        Ok(if scenario.uses_login { config } else { Config { login: None, storage_state: None, ..config } })
    }

    /// Tells `env` what to watch. It must come before the browser starts.
    pub fn watch(scenario: &Scenario, env: &mut Env) {
        let trace = Some((scenario.trace_header.name().to_owned(), String::new()));
        env.watch(Watch { requests: scenario.inquiry.watched().collect(), trace });
    }

    /// Resets the app, runs the set-up and loads the start page.
    pub async fn begin(
        &mut self,
        scenario: &Scenario,
        env: &mut Env,
        seed: Option<u64>,
    ) -> Result<domgym_env::Start> {
        env.set_trace(&scenario.trace_header.value(&self.scene.trace));
        self.introduce(scenario, env);
        env.prepare_app().await?;
        self.set_up(scenario, env).await?;
        let start = env.reset(seed).await?;
        self.actor.note_signals(&start.signals);
        Ok(start)
    }

    /// Begins on the page that `env` shows already, for a caller who must not be led out of scope.
    pub async fn join(&mut self, scenario: &Scenario, env: &mut Env) -> Result<()> {
        env.set_trace(&self.scene.trace);
        self.scene.is_confined = true;
        self.introduce(scenario, env);
        self.set_up(scenario, env).await
    }

    /// Adds its evidence to `facts`, by id, and its calls to `scene`.
    pub fn hand_over(&mut self, facts: &mut Facts, scene: &mut Scene) {
        scene.calls.append(&mut self.scene.calls);
        self.facts.stored().for_each(|(id, fact)| facts.set(id, fact.clone()));
    }

    fn introduce(&mut self, scenario: &Scenario, env: &Env) {
        keep_secrets(&scenario.environment, &self.facts, env);
        self.played.url = env.config().redacted().url;
        let shown = |(name, value): (&str, &str)| {
            let is_secret = scenario.environment.iter().any(|it| it == name) || names_secret(name);
            (name.to_owned(), if is_secret { MASK.into() } else { env.masked(value) })
        };
        self.played.variables = self.facts.given().map(shown).collect();
    }

    async fn set_up(&mut self, scenario: &Scenario, env: &mut Env) -> Result<()> {
        self.is_set_up = true;
        self.run_commands(scenario, "setup", &scenario.setup, env).await?;
        scenario.inquiry.mark_logs(&mut self.scene, &self.facts);
        Ok(())
    }

    /// Takes the steps, and judges the checks. It may be dropped, and must be followed by `end`.
    pub async fn play(
        &mut self,
        scenario: &Scenario,
        env: &mut Env,
        store: &mut Store,
        assistant: &Assistant,
    ) -> Result<()> {
        assistant.keep_secrets(env);
        for (index, step) in scenario.steps.iter().enumerate() {
            let (limit, cached) = (step.limit.unwrap_or(scenario.limit), self.places.get(&index));
            let done = match &step.deed {
                Deed::Act(goal) => {
                    let acted = assistant.act(&mut self.actor, env, goal, &self.facts).await?;
                    let lookup = Some(if acted.was_cached { Lookup::Cached } else { Lookup::First });
                    Done { planned: acted.steps, lookup, failure: acted.failure, ..Done::default() }
                }
                deed => self.actor.perform(env, deed, &self.facts, limit, cached).await?,
            };
            if let Some(failure) = self.take_in(scenario, done, env, store)? {
                let shown = self.store_page(env, store).await?;
                let says =
                    page_of(env)?.errors.first().map(|error| format!("; the page says {}", quote(error)));
                let Progress { step, evidence, .. } = &mut self.played.steps[index];
                evidence.push(shown);
                self.played.message =
                    Some(format!("step {}, {step}: {failure}{}", index + 1, says.unwrap_or_default()));
                (self.played.verdict, self.played.evidence) = (Verdict::Failed, evidence.clone());
                return Ok(());
            }
        }
        self.actor.await_calm(env, Instant::now() + scenario.limit).await?;
        self.judge(scenario, env, store).await
    }

    /// Records how the next step went, and returns why it failed, if it did.
    pub(super) fn take_in(
        &mut self,
        scenario: &Scenario,
        done: Done,
        env: &mut Env,
        store: &mut Store,
    ) -> Result<Option<String>> {
        let index = self.played.steps.len();
        let step = scenario.steps[index].deed.describe(&self.facts, |text| env.masked(text));
        let mut evidence = Vec::new();
        for (name, found) in done.found {
            let id = store.add(if name.is_empty() { &step } else { &name }, &found, None, env)?;
            self.facts.set(&name, found.fact(Some(id.clone())));
            evidence.push(id);
        }
        let (control, place) = done.control.unzip();
        self.places.extend(place.map(|place| (index, place)));
        let state = if done.failure.is_some() { StepState::Failed } else { StepState::Done };
        self.played.steps.push(Progress {
            step,
            state,
            control,
            lookup: done.lookup,
            cleared: done.cleared,
            planned: done.planned,
            evidence,
        });
        self.scene.catch_up(env);
        Ok(done.failure.map(|failure| env.masked(&failure)))
    }

    pub(super) async fn judge(
        &mut self,
        scenario: &Scenario,
        env: &mut Env,
        store: &mut Store,
    ) -> Result<()> {
        let checks = scenario.inquiry.hold(env, &mut self.scene, &mut self.facts, store, true).await?;
        let verdict = checks.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Passed);
        let decisive = || checks.iter().filter(|check| check.verdict == verdict);
        let mut evidence: Vec<String> = Vec::new();
        for id in decisive().flat_map(|check| &check.evidence) {
            evidence.extend((!evidence.contains(id)).then(|| id.clone()));
        }
        if checks.is_empty() {
            evidence.extend(self.played.steps.iter().flat_map(|step| step.evidence.clone()));
        }
        if evidence.is_empty() || verdict != Verdict::Passed {
            evidence.push(self.store_page(env, store).await?);
        }
        let message = decisive().next().map(|check| format!("{}: {}", check.check, check.message));
        let played = &mut self.played;
        (played.verdict, played.message) = (verdict, message.filter(|_| verdict != Verdict::Passed));
        (played.evidence, played.checks) = (evidence, checks);
        Ok(())
    }

    /// Runs the clean-up, and completes the result with what cut the run short, if something did.
    pub async fn end(&mut self, scenario: &Scenario, env: &Env, cut_short: Option<&Error>) {
        if let Some(error) = cut_short {
            let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
            (self.played.verdict, self.played.message) =
                (Verdict::Unverified, Some(env.masked(&format!("{error}{hint}"))));
            self.played.could_not_run = true;
        }
        for step in &scenario.steps[self.played.steps.len()..] {
            let (step, state) =
                (step.deed.describe(&self.facts, |text| env.masked(text)), StepState::NotReached);
            let (control, lookup, cleared, planned, evidence) = Default::default();
            self.played.steps.push(Progress { step, state, control, lookup, cleared, planned, evidence });
        }
        let met = self.actor.signals.iter().map(|signal| {
            format!("the app failed on the way, with a {}: {}", signal.kind.name(), signal.message)
        });
        self.played.warnings.extend(met);
        if std::mem::take(&mut self.is_set_up)
            && let Err(error) = self.run_commands(scenario, "cleanup", &scenario.cleanup, env).await
        {
            self.played.warnings.push(error.message);
        }
        // A password becomes known as one only when it is typed.
        self.played.variables.values_mut().for_each(|value| *value = env.masked(value));
    }

    async fn run_commands(
        &self,
        scenario: &Scenario,
        name: &str,
        commands: &[String],
        env: &Env,
    ) -> Result<()> {
        let captured = scenario.inquiry.evidence().map(|(name, _)| name);
        let found = captured.filter_map(|name| Some((name, self.facts.one(name).ok()?.text.as_str())));
        let values = self.facts.given().chain(found).filter(|(_, value)| !value.contains('\0'));
        let variables: Vec<_> = values.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        for text in commands {
            let command = Command {
                name,
                text,
                folder: scenario.folder(),
                variables: &variables,
                limit: COMMAND_LIMIT,
            };
            env.run_command(&command).await.map_err(|error| match error {
                domgym_env::Error::AppCommand(cause) => Error::could_not_run(cause),
                other => other.into(),
            })?;
        }
        Ok(())
    }

    async fn store_page(&self, env: &mut Env, store: &mut Store) -> Result<String> {
        let (page, png) = (page_of(env)?, env.screenshot().await.ok());
        let controls: Vec<_> = page.controls.iter().map(ToString::to_string).collect();
        let raw = format!("{}\n\n{}\n\n{}", page.title, page.text, controls.join("\n"));
        store.add(
            "the page at the end",
            &Found { raw, ..Found::new(Source::Page, &page.url) },
            png.as_deref(),
            env,
        )
    }
}

impl Played {
    fn new(scenario: &Scenario, row: usize) -> Self {
        Self {
            name: scenario.name.clone(),
            file: scenario.path.display().to_string(),
            tags: scenario.tags.clone(),
            row: (!scenario.data.rows.is_empty()).then_some(row + 1),
            page_only: scenario.inquiry.checks.is_empty(),
            ..Self::default()
        }
    }

    /// Its name, with its row if it has one.
    pub fn title(&self) -> String {
        self.row.map_or(self.name.clone(), |row| format!("{} [row {row}]", self.name))
    }

    /// Its verdict, with how much a pass is worth.
    pub fn standing(&self) -> &'static str {
        if self.page_only && self.verdict == Verdict::Passed {
            "passed (page only)"
        } else {
            self.verdict.name()
        }
    }
}

fn with_scheme(address: &str) -> String {
    if address.contains("://") { address.to_owned() } else { format!("http://{address}") }
}

//! One run of a scenario, from its set-up to its verdict.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_env::network::Watch;
use domgym_env::text::quote;
use domgym_env::{Config, Env, MASK, ShellCommand, SignalKind, names_secret};
use tokio::time::Instant;
use url::Url;

use super::actor::{Actor, Done, Lookup, page_of};
use super::faults::{Faults, told};
use super::played::{Played, Progress, StepState};
use super::step::Step;
use super::variables::keep_secrets;
use super::{Deed, Place, Scenario};
use crate::assertions::{Escape, Facts, Judgement, Source, Verdict};
use crate::error::{Error, Result};
use crate::evidence::{Callbacks, Found, Scene, Store};
use crate::llm::Assistant;
use crate::settings::moved_to;

const COMMAND_LIMIT: Duration = Duration::from_secs(120);

/// What a run knows besides its page. A scenario as a Gym task has one too.
pub struct Player {
    pub(crate) facts: Facts,
    pub(crate) scene: Scene,
    pub(crate) actor: Actor,
    faults: Faults,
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
        let (actor, faults, places) = Default::default();
        Ok(Self { facts, scene, actor, faults, played, places, is_set_up: false })
    }

    /// What matches one of these patterns of the configuration's is noise, and fails nothing.
    pub fn ignoring(mut self, patterns: &[String]) -> Self {
        self.faults.ignored = patterns.to_vec();
        self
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
        let config = Config { url, start_pages: Vec::new(), ..base.clone() }.scripted();
        // A browser that is attached to would lend its cookies.
        Ok(if scenario.uses_login { config } else { Config { attach: None, ..config.anonymous() } })
    }

    /// Tells `env` what to watch. It must come before the browser starts.
    pub fn watch(scenario: &Scenario, env: &mut Env) {
        let trace = Some((scenario.trace_header.name().to_owned(), String::new()));
        env.session_mut().watch(Watch { requests: scenario.inquiry.watched().collect(), trace });
    }

    /// Resets the app, runs the set-up and loads the start page.
    pub async fn begin(
        &mut self,
        scenario: &Scenario,
        env: &mut Env,
        seed: Option<u64>,
    ) -> Result<domgym_env::Start> {
        env.session_mut().network().set_trace(&scenario.trace_header.value(&self.scene.trace));
        self.introduce(scenario, env);
        env.session_mut().prepare_app().await?;
        self.set_up(scenario, env).await?;
        let start = env.reset(seed).await?;
        self.actor.note_signals(&start.signals);
        Ok(start)
    }

    /// Begins on the page that `env` shows already, for a caller who must not be led out of scope.
    pub async fn join(&mut self, scenario: &Scenario, env: &mut Env) -> Result<()> {
        env.session_mut().network().set_trace(&self.scene.trace);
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
            (name.to_owned(), if is_secret { MASK.into() } else { env.session().secrets().masked(value) })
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
            let limit = step.limit.unwrap_or(scenario.limit);
            // The last input's answer may still be on its way, and be the reason not to go on.
            if !matches!(step.deed, Deed::See(_) | Deed::Wait(_)) {
                self.actor.await_calm(env, Instant::now() + limit).await?;
            }
            if self.fail_on_fault(scenario, env, store).await? {
                return Ok(());
            }
            let cached = self.places.get(&index);
            let done = match &step.deed {
                Deed::Act(goal) => {
                    let acted = assistant.act(&mut self.actor, env, goal, &self.facts).await?;
                    let lookup = Some(if acted.was_cached { Lookup::Cached } else { Lookup::First });
                    Done { planned: acted.steps, lookup, failure: acted.failure, ..Done::default() }
                }
                deed => self.actor.perform(env, deed, &self.facts, limit, cached).await?,
            };
            let failure = self.take_in(scenario, done, env, store)?;
            if self.fail_on_fault(scenario, env, store).await? {
                return Ok(());
            }
            if let Some(failure) = failure {
                return self.fail(Some(index), &failure, env, store).await;
            }
        }
        self.actor.await_calm(env, Instant::now() + scenario.limit).await?;
        if self.fail_on_fault(scenario, env, store).await? {
            return Ok(());
        }
        self.judge(scenario, env, store).await
    }

    /// Fails the run if the app has failed since the last call, in a way that the scenario does not expect.
    async fn fail_on_fault(&mut self, scenario: &Scenario, env: &mut Env, store: &mut Store) -> Result<bool> {
        let taken = &scenario.steps[..self.played.steps.len()];
        let last_input = (0..taken.len())
            .rfind(|index| {
                taken[*index].deed.gives_input() && self.played.steps[*index].state == StepState::Done
            })
            .or(taken.len().checked_sub(1));
        let Some((failure, id)) = self.fault(scenario, &taken[last_input.unwrap_or(0)..], env, store)? else {
            return Ok(false);
        };
        last_input.into_iter().for_each(|index| self.played.steps[index].evidence.push(id.clone()));
        self.played.evidence = vec![id];
        self.fail(last_input, &failure, env, store).await.map(|()| true)
    }

    /// The first failure of the app that neither the scenario nor these steps expect, with its evidence.
    fn fault(
        &mut self,
        scenario: &Scenario,
        steps: &[Step],
        env: &Env,
        store: &mut Store,
    ) -> Result<Option<(String, String)>> {
        let own = steps.iter().flat_map(|step| &step.expected_errors);
        let expected: Vec<_> = own.chain(&scenario.expected_errors).cloned().collect();
        let met = std::mem::take(&mut self.actor.signals);
        let Some(signal) = self.faults.first(met, &expected, page_of(env)?.status)? else { return Ok(None) };
        let contents = signal.evidence.iter().map(|piece| piece.content.clone());
        let raw = [told(&signal)].into_iter().chain(contents).collect::<Vec<_>>().join("\n\n");
        let source = if signal.kind == SignalKind::ServerError { Source::Api } else { Source::Page };
        let id =
            store.add("the app's failure", &Found { raw, ..Found::new(source, &signal.url) }, None, env)?;
        let failure =
            format!("the app failed ({}); if that is meant, name it in `expected_errors`", told(&signal));
        Ok(Some((env.session().secrets().masked(&failure), id)))
    }

    /// Ends the run at the step with this index, or at the start page.
    async fn fail(
        &mut self,
        index: Option<usize>,
        failure: &str,
        env: &mut Env,
        store: &mut Store,
    ) -> Result<()> {
        let shown = self.store_page(env, store).await?;
        let says = page_of(env)?.errors.first().map(|error| format!("; the page says {}", quote(error)));
        let mut place = "the start page".to_owned();
        if let Some(index) = index {
            let Progress { step, state, evidence, .. } = &mut self.played.steps[index];
            (place, *state) = (format!("step {}, {step}", index + 1), StepState::Failed);
            self.played.evidence.clone_from(evidence);
            evidence.push(shown.clone());
        }
        self.played.evidence.push(shown);
        self.played.message = Some(format!("{place}: {failure}{}", says.unwrap_or_default()));
        self.played.verdict = Verdict::Failed;
        Ok(())
    }

    /// Records how the next step went, and returns why it failed, if it did.
    pub(crate) fn take_in(
        &mut self,
        scenario: &Scenario,
        done: Done,
        env: &mut Env,
        store: &mut Store,
    ) -> Result<Option<String>> {
        let index = self.played.steps.len();
        let step =
            scenario.steps[index].deed.describe(&self.facts, |text| env.session().secrets().masked(text));
        let mut evidence = Vec::new();
        for (name, found) in done.found {
            let id = store.add(if name.is_empty() { &step } else { &name }, &found, None, env)?;
            self.facts.set(&name, found.fact(Some(id.clone())));
            evidence.push(id);
        }
        let closed = |text: &String| {
            format!("step {} closed {}, which the app had shown after a step", index + 1, quote(text))
        };
        self.played.warnings.extend(done.dismissed.iter().map(closed));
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
        Ok(done.failure.map(|failure| env.session().secrets().masked(&failure)))
    }

    pub(crate) async fn judge(
        &mut self,
        scenario: &Scenario,
        env: &mut Env,
        store: &mut Store,
    ) -> Result<()> {
        let mut checks = scenario.inquiry.hold(env, &mut self.scene, &mut self.facts, store, true).await?;
        self.actor.note_signals(&std::mem::take(&mut self.scene.signals));
        checks.extend(self.fault(scenario, &scenario.steps, env, store)?.map(|(message, id)| Judgement {
            check: "the app does not fail".into(),
            verdict: Verdict::Failed,
            message,
            evidence: vec![id],
        }));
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
                (Verdict::Unverified, Some(env.session().secrets().masked(&format!("{error}{hint}"))));
            self.played.could_not_run = true;
        }
        for step in &scenario.steps[self.played.steps.len()..] {
            let (step, state) = (
                step.deed.describe(&self.facts, |text| env.session().secrets().masked(text)),
                StepState::NotReached,
            );
            let (control, lookup, cleared, planned, evidence) = Default::default();
            self.played.steps.push(Progress { step, state, control, lookup, cleared, planned, evidence });
        }
        self.played.warnings.append(&mut self.faults.warnings);
        if std::mem::take(&mut self.is_set_up)
            && let Err(error) = self.run_commands(scenario, "cleanup", &scenario.cleanup, env).await
        {
            self.played.warnings.push(error.message);
        }
        // A password becomes known as one only when it is typed.
        self.played.variables.values_mut().for_each(|value| *value = env.session().secrets().masked(value));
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
            let command = ShellCommand {
                name,
                text,
                folder: scenario.folder(),
                variables: &variables,
                limit: COMMAND_LIMIT,
            };
            command.run(env.session().secrets()).await.map_err(|error| match error {
                domgym_env::Error::AppCommand(cause) => Error::could_not_run(cause),
                other => other.into(),
            })?;
        }
        Ok(())
    }

    async fn store_page(&self, env: &mut Env, store: &mut Store) -> Result<String> {
        let (page, png) = (page_of(env)?, env.session_mut().screenshot().await.ok());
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

fn with_scheme(address: &str) -> String {
    if address.contains("://") { address.to_owned() } else { format!("http://{address}") }
}

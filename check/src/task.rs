//! A scenario as a task: the goal is its next step, each step done is paid for, and asserting is an action.

use std::path::Path;
use std::sync::Arc;

use domgym_env::{
    Action, Config, ControlId, Env, Interaction, Observation, Outcome, Record, Reward, Role, Start, Step,
    Wait,
};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::assertions::{Escape, Template, Verdict};
use crate::error::{Error, Result};
use crate::evidence::Store;
use crate::scenario::naming::{Meaning, find};
use crate::scenario::orders::option_of;
use crate::scenario::{Deed, Done, Player, Scenario, page_of};

/// As a share of what one step earns.
const WRONG_ASSERTION: f32 = -0.25;

/// Lays a scenario over an environment that has no task of its own.
pub struct Game {
    scenario: Scenario,
    player: Option<Player>,
    store: Store,
    rng: ChaCha8Rng,
    episodes: usize,
    /// The control that the next step means on the present page.
    wanted: Option<(ControlId, Role)>,
    /// Whether the next step has opened a list that the page draws itself.
    has_opened_list: bool,
}

/// What one action of a [`Game`] led to.
pub struct Turn {
    /// As any environment's, with the scenario's reward and ending.
    pub step: Step,
    /// How many of the scenario's steps are done.
    pub steps_done: usize,
    /// `passed`, `failed` or `unverified`, once the checks have been judged.
    pub verdict: Option<&'static str>,
}

impl Game {
    /// Reads the scenario.
    pub fn load(path: &Path) -> Result<Self> {
        let (scenario, rng) = (Scenario::load(path)?, ChaCha8Rng::seed_from_u64(rand::random()));
        if scenario.has_act() {
            return Err(Error::usage(format!(
                "{} has an `act` step, which no reward can tell to be done",
                path.display()
            )));
        }
        Ok(Self {
            scenario,
            player: None,
            store: Store::default(),
            rng,
            episodes: 0,
            wanted: None,
            has_opened_list: false,
        })
    }

    /// `base`, with the scenario's start page. A `url` in it says where the app is.
    pub fn config(&self, base: &Config) -> Result<Config> {
        let player = Player::new(&self.scenario, 0, &mut ChaCha8Rng::seed_from_u64(0))?;
        let config =
            player.config(&self.scenario, base, Some(base.url.as_str()).filter(|url| !url.is_empty()))?;
        // Here a policy acts, and may do more than the steps say.
        Ok(Config { test_copy: base.test_copy, ..config })
    }

    /// How many steps the scenario has.
    pub fn steps(&self) -> usize {
        self.scenario.steps.len()
    }

    /// Begins an episode. Episodes take the rows of the data set in turn.
    pub async fn reset(&mut self, env: &mut Env, seed: Option<u64>) -> Result<Start> {
        if self.player.is_none() {
            Player::watch(&self.scenario, env);
        }
        self.finish(env).await;
        if let Some(seed) = seed {
            (self.rng, self.episodes) = (ChaCha8Rng::seed_from_u64(seed), 0);
        }
        let row = self.episodes % self.scenario.runs();
        (self.episodes, self.store, self.has_opened_list) = (self.episodes + 1, Store::default(), false);
        let mut rng = ChaCha8Rng::seed_from_u64(self.rng.random());
        let player = self.player.insert(Player::new(&self.scenario, row, &mut rng)?);
        let start = player.begin(&self.scenario, env, seed).await?;
        Ok(Start { observation: self.pose(env).await?, ..start })
    }

    /// Takes an action of the environment's, or with `None` asserts.
    pub async fn step(&mut self, env: &mut Env, action: Option<Action>) -> Result<Turn> {
        let player = self.player.as_mut().ok_or(domgym_env::Error::NeedsReset)?;
        let (before, share) = (page_of(env)?, 1.0 / (self.scenario.steps.len() + 1) as f32);
        let is_picking = env.observation().is_some_and(|observation| observation.view.pending.is_some());
        let mut step = match action {
            Some(action) => env.step(action).await?,
            // The mask forbids this action then, so the step is blocked.
            None if is_picking => env.step(Action::Page(domgym_env::PageVerb::Wait)).await?,
            None => env.perform(&Interaction::Wait(Wait::Pause(std::time::Duration::ZERO))).await?,
        };
        match action.is_some() && step.record.target().is_some() {
            true => player.actor.note_input(&before, &step),
            false => player.actor.note(&step),
        }
        let deed = self.scenario.steps.get(player.played.steps.len()).map(|step| &step.deed);
        let (mut earned, mut verdict, mut done) = (0.0, None, None);
        match (action, deed) {
            _ if step.terminated
                || step.record.outcome == Outcome::Pending
                || (action.is_none() && is_picking) => {}
            (Some(_), Some(deed)) => {
                let filled = |text: &Template| {
                    text.fill(&player.facts, Escape::Plain)
                        .map(|text| env.session().secrets().masked(&text))
                        .ok()
                };
                done =
                    carries_out(&step.record, deed, self.wanted, &mut self.has_opened_list, &before, filled)
                        .then(Done::default);
            }
            (Some(_), None) => {}
            (None, Some(deed)) => {
                let looked = if is_look(deed) {
                    Some(player.actor.look(env, deed, &player.facts).await?)
                } else {
                    None
                };
                done = looked.filter(|done| done.failure.is_none());
                earned = if done.is_none() { WRONG_ASSERTION * share } else { 0.0 };
            }
            (None, None) => {
                player.judge(&self.scenario, env, &mut self.store).await?;
                verdict = Some(player.played.verdict);
                earned = if verdict == Some(Verdict::Passed) { share } else { 0.0 };
            }
        }
        if let Some(done) = done {
            player.take_in(&self.scenario, done, env, &mut self.store)?;
            (earned, self.has_opened_list) = (share, false);
        }
        step.reward = Reward { task: earned * env.config().reward.task, ..step.reward };
        step.terminated |= verdict.is_some();
        step.truncated &= !step.terminated;
        if step.terminated || step.truncated {
            step.success = Some(verdict == Some(Verdict::Passed));
            env.session_mut().end_episode();
        } else if step.observation.view.pending.is_none() {
            step.observation = self.pose(env).await?;
        }
        let steps_done = self.player.as_ref().map_or(0, |player| player.played.steps.len());
        Ok(Turn { step, steps_done, verdict: verdict.map(Verdict::name) })
    }

    /// Runs the last episode's clean-up, if that is due.
    pub async fn finish(&mut self, env: &Env) {
        if let Some(player) = &mut self.player {
            player.end(&self.scenario, env, None).await;
        }
    }

    /// Takes the steps for which a policy has no action, and makes the next one the goal.
    async fn pose(&mut self, env: &mut Env) -> Result<Arc<Observation>> {
        let player = self.player.as_mut().ok_or(domgym_env::Error::NeedsReset)?;
        let (steps, limit) = (&self.scenario.steps, self.scenario.limit);
        while let Some(step) =
            steps.get(player.played.steps.len()).filter(|step| is_given(&step.deed) && env.is_running())
        {
            let done = player.actor.perform(env, &step.deed, &player.facts, limit, None).await?;
            if let Some(failure) = player.take_in(&self.scenario, done, env, &mut self.store)? {
                return Err(Error::could_not_run(format!("step {}: {failure}", player.played.steps.len())));
            }
        }
        let (page, deed) = (page_of(env)?, steps.get(player.played.steps.len()).map(|step| &step.deed));
        self.wanted = None;
        if let Some((deed, name)) = deed.and_then(|deed| Some((deed, deed.name()?)))
            && let Meaning::One(index, _) = find(env, &page, deed, name, &player.facts).await?
        {
            self.wanted = Some((page.controls[index].id, page.controls[index].role));
        }
        let goal = match deed {
            // A policy types spans of the goal, so the text must be there in full.
            Some(Deed::Type(name, text)) => {
                let filled = |text: &Template| text.fill(&player.facts, Escape::Plain).unwrap_or_default();
                let near =
                    name.near.as_ref().map(|near| format!(" near \"{}\"", filled(near))).unwrap_or_default();
                format!("type \"{}\" into \"{}\"{near}", filled(text), filled(&name.name))
            }
            Some(deed) if is_look(deed) => {
                format!(
                    "assert: {}",
                    deed.describe(&player.facts, |text| env.session().secrets().masked(text))
                )
            }
            Some(deed) => deed.describe(&player.facts, |text| env.session().secrets().masked(text)),
            None => "assert: the checks hold".into(),
        };
        Ok(env.set_goal(Some(goal))?)
    }
}

fn is_look(deed: &Deed) -> bool {
    matches!(deed, Deed::See(_) | Deed::NotSee(_) | Deed::Capture(_))
}

/// Whether the environment does it, since the action space cannot.
fn is_given(deed: &Deed) -> bool {
    matches!(deed, Deed::Open(_) | Deed::Wait(_))
        || matches!(deed, Deed::Press(key, name) if key.to_string() != "Enter" || name.is_none())
}

fn carries_out(
    record: &Record,
    deed: &Deed,
    wanted: Option<(ControlId, Role)>,
    has_opened_list: &mut bool,
    before: &domgym_env::Page,
    filled: impl Fn(&Template) -> Option<String>,
) -> bool {
    let Some(target) = record.target().filter(|_| record.obstacle.is_none()) else { return false };
    let is_on_it = wanted.is_some_and(|(id, _)| id == target.id);
    let control = before.controls.iter().find(|control| control.id == target.id);
    match (deed, record.interaction.verb_name()) {
        (Deed::Click(_), "click") | (Deed::Hover(_), "hover") | (Deed::Press(..), "enter") => is_on_it,
        (Deed::Type(_, text), "type" | "clear") => {
            is_on_it && filled(text) == Some(record.interaction.argument().unwrap_or_default().into_owned())
        }
        (Deed::Select(_, option), "select") => {
            control.zip(filled(option)).is_some_and(|(control, option)| {
                is_on_it
                    && option_of(control, &option).is_ok_and(|at| {
                        record.interaction.argument().as_deref() == Some(&control.options[at].text)
                    })
            })
        }
        (Deed::Select(_, option), "click") => {
            let is_option = control
                .zip(filled(option))
                .is_some_and(|(control, option)| control.closeness(&option).is_some());
            std::mem::replace(has_opened_list, is_on_it) && is_option
        }
        _ => false,
    }
}

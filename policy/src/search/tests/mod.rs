//! The search on made-up sites, with no browser.

mod learning;
mod novelty;
mod routes;
mod scheduler;

use std::collections::BTreeSet;
use std::sync::Arc;

use domgym_env::{
    Action, Config, Control, Interaction, Item, Observation, Outcome, Page, Record, Signal, SignalKind, Step,
    Value, Verb,
};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{Discovery, Graph, Next, Reached, Route, Scheduler, Valuer};
use crate::trajectory::{Location, Transition, touched_page};
use crate::{Decision, Move, Policy, Random, Result, Source};

const ORIGIN: &str = "http://a/";
/// The lines behind each button whose name begins with `code`.
const CODE: usize = 50;

pub(super) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn control(role: &str, name: &str) -> Control {
    let mut control = json!({"role": role, "name": name, "path": name, "flags": ["clicks", "in_view"]});
    if role == "textbox" {
        control["field"] = json!({"kind": "text"});
    }
    serde_json::from_value(control).unwrap()
}

/// A button named `/path` leads there, `post` writes, `freeze` hangs the tab, and any other does nothing.
fn page(path: &str, buttons: &[&str]) -> Page {
    let controls = buttons.iter().map(|name| control("button", name)).collect();
    Page { url: format!("http://a{path}"), controls, ..Page::default() }
}

/// Settings under which the search makes no gesture, and the mask has only these verbs and `wait`.
fn only(verbs: &[&str]) -> Config {
    Config { verbs: Some(verbs.iter().map(|verb| verb.to_string()).collect()), ..Config::default() }
}

/// Takes an action of its script if it may, or else draws at random. It keeps what it was offered.
struct Scripted {
    script: Vec<String>,
    random: Random,
    offered: Vec<Vec<String>>,
}

impl Policy for Scripted {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        let describe = |action| observation.view.describe(action);
        self.offered.push(observation.actions().map(describe).collect());
        let wanted = observation.actions().find(|action| self.script.contains(&describe(*action)));
        let decision = self.random.decide(observation)?;
        Ok(Decision { action: wanted.unwrap_or(decision.action), ..decision })
    }

    /// With no script, it takes what scores best.
    fn decide_weighted(&mut self, observation: &Observation, scores: &[(Action, f32)]) -> Result<Decision> {
        let decision = self.decide(observation)?;
        let open = scores.iter().filter(|(action, _)| self.script.is_empty() && observation.allows(*action));
        let best = open.max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(Decision { action: best.map_or(decision.action, |it| it.0), ..decision })
    }
}

/// One worker on a site, doing with the graph what a run does.
struct Run {
    site: Vec<Page>,
    config: Config,
    search: bool,
    graph: Graph,
    policy: Scripted,
    scheduler: Scheduler,
    trajectory: Vec<Transition>,
    valuer: Option<Valuer>,
    /// The buttons whose code has run.
    code: BTreeSet<String>,
    is_novel: bool,
    steps: usize,
    /// Who decided each step, and its description.
    log: Vec<(Source, String)>,
}

impl Run {
    fn new(site: Vec<Page>, config: Config, search: bool, seed: u64) -> Self {
        let scheduler =
            Scheduler::new(&config, search, Observation::of_page(page("", &[]), None, &config).into(), None);
        let policy = Scripted { script: Vec::new(), random: Random::new(seed), offered: Vec::new() };
        let (graph, trajectory, valuer, code, is_novel, steps, log) = Default::default();
        let mut run = Self {
            site,
            config,
            search,
            graph,
            policy,
            scheduler,
            trajectory,
            valuer,
            code,
            is_novel,
            steps,
            log,
        };
        run.restart(None);
        run
    }

    fn restart(&mut self, route: Option<Route>) {
        let start = Observation::of_page(self.site[0].clone(), None, &self.config);
        self.scheduler =
            Scheduler::new(&self.config, self.search, start.into(), route).with_valuer(self.valuer.clone());
        (self.trajectory, self.steps) = Default::default();
        self.is_novel = self.add_page(self.scheduler.discover(&self.graph));
    }

    fn location(&self) -> Location {
        Location::first(ORIGIN, &self.scheduler.observation().view)
    }

    fn add_page(&mut self, found: Discovery) -> bool {
        self.graph.add_page(&self.location(), found, 0, &self.trajectory, self.log.len() as u64)
    }

    fn next(&mut self) -> Next {
        self.scheduler.next(&mut self.graph, &mut self.policy, self.is_novel).unwrap()
    }

    /// Takes so many of the scheduler's steps, and returns their descriptions.
    fn explore(&mut self, steps: usize) -> Vec<String> {
        let first = self.log.len();
        while self.log.len() < first + steps {
            match self.next() {
                Next::Restart(route) => self.restart(route),
                Next::Step(decision) => self.take(&decision.action, decision.source),
            }
        }
        self.log[first..].iter().map(|(_, description)| description.clone()).collect()
    }

    /// Clicks these buttons, whatever the scheduler would say.
    fn click(&mut self, names: &[&str]) {
        for name in names {
            let page = self.scheduler.observation().view.page.clone();
            let index = page.controls.iter().position(|control| control.name == *name).unwrap();
            self.take(
                &Move::Replay(Record::new(&page, &Interaction::On(index, Verb::Click)).into()),
                Source::Model,
            );
        }
    }

    /// What the policy may choose from next, on a page where it is asked.
    fn offered(&mut self) -> Vec<String> {
        assert!(matches!(self.next(), Next::Step(Decision { source: Source::Random, .. })));
        self.policy.offered.pop().unwrap()
    }

    fn take(&mut self, action: &Move, source: Source) {
        let step = self.react(action);
        self.log.push((source, step.record.description.clone()));
        let (from, record) = (self.location().state, step.record.clone());
        let (found, feedback) = self.scheduler.observe(&self.graph, &step);
        let name = record.target().map(|target| target.name.clone()).filter(|name| name.starts_with("code"));
        let code = if name.is_some_and(|name| self.code.insert(name)) { CODE } else { 0 };
        let attempts = self.scheduler.credit(&self.graph, Reached { code, ..Reached::default() });
        let posts = record.target().is_some_and(|target| target.name == "post");
        if touched_page(&record) {
            self.trajectory.push(Transition {
                record: record.clone(),
                from,
                to: self.location(),
                wrote: posts,
            });
        }
        self.is_novel = found.is_some_and(|found| self.add_page(found)) || code > 0;
        let (url, writes) = (self.location().url, Vec::from_iter(posts.then(|| "POST /".to_owned())));
        self.graph.counts.add_step(&record, feedback, &url, &writes, self.is_novel, 1);
        attempts.iter().for_each(|attempt| self.graph.counts.add_attempt(attempt));
    }

    /// The site's answer to a step.
    fn react(&mut self, action: &Move) -> Step {
        let before = self.scheduler.observation().clone();
        let mut page = Page::clone(&before.view.page);
        let interaction = match action {
            Move::Replay(record) => record
                .interaction
                .try_map(|target| page.controls.iter().position(|it| it.id == target.id).ok_or(()))
                .ok(),
            Move::Act(action) if !before.allows(*action) => panic!("the mask does not allow {action:?}"),
            Move::Act(Action::Page(verb)) => Some(Interaction::Page(*verb)),
            Move::Act(Action::Slot(slot, verb)) => {
                let Item::Control(index) = before.view.slots[*slot].item else { panic!("no control") };
                let value = |recipe: &str| Value { text: "x".into(), recipe: recipe.into() };
                Some(match verb {
                    Verb::Type => Interaction::Type(index, value("text")),
                    Verb::TypeEdge => Interaction::Type(index, value(&format!("edge:{}", self.log.len()))),
                    _ => Interaction::On(index, *verb),
                })
            }
        };
        let mut record = match (&interaction, action) {
            (Some(interaction), _) => {
                Record { outcome: Outcome::NoEffect, ..Record::new(&page, interaction) }
            }
            (None, Move::Replay(record)) => Record { outcome: Outcome::Blocked, ..Record::clone(record) },
            (None, Move::Act(_)) => unreachable!(),
        };
        let name = match interaction {
            Some(Interaction::On(index, Verb::Click)) => page.controls[index].name.clone(),
            Some(Interaction::Open(address)) => address,
            _ => String::new(),
        };
        if let Some(next) = self.site.iter().find(|next| next.url == format!("http://a{name}")) {
            (page, record.outcome) = (next.clone(), Outcome::Navigated);
        }
        let (record, mut observation) = (Arc::new(record), Observation::of_page(page, None, &self.config));
        observation.view.history = vec![record.clone()];
        let hang = (name == "freeze").then(|| Signal::new(SignalKind::Hang, "frozen", ORIGIN, ""));
        self.steps += 1;
        Step {
            activity: Default::default(),
            observation: observation.into(),
            reward: Default::default(),
            terminated: hang.is_some(),
            truncated: self.steps >= self.config.max_steps as usize,
            success: None,
            record,
            was_withheld: false,
            signals: hang.into_iter().collect(),
            suspicions: Vec::new(),
            writes: Vec::new(),
            new_functions: 0,
            functions: Vec::new(),
            new_lines: 0,
            lines: Default::default(),
            details: Default::default(),
        }
    }
}

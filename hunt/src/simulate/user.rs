//! One user's browser: takes its steps, and notes what each came to.

use std::cell::RefCell;
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use domgym_check::error::Result;
use domgym_check::{Walk, Walked};
use domgym_env::network::{Timing, Vitals, Watch};
use domgym_env::text::{printable, quote, shorten};
use domgym_env::{Config, Env, Interaction, Outcome, Page, Signal, Step, Wait};
use itertools::Itertools;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::answers::Polls;
use super::cast::{Cast, Group};
use super::choices::{Memory, destination, general_name};
use super::log::{Taken, Visit};
use super::mix::Mix;
use super::routes::Routes;
use crate::experiments::words;

/// So many users of each persona have the bodies of their requests kept, for so many visits each. Reading them costs time.
const TRACED_USERS: usize = 12;
const TRACED_VISITS: usize = 20;
const KEY_TIME: Duration = Duration::from_millis(200);

pub struct User<'a> {
    pub group: &'a Group,
    pub env: Env,
    pub rng: ChaCha8Rng,
    pub mix: Option<&'a RefCell<Mix>>,
    pub visits: Vec<Visit>,
    pub timings: Vec<Timing>,
    pub vitals: Vec<Vitals>,
    pub memory: Memory,
    number: usize,
    pace: f64,
    is_traced: bool,
    polls: Polls,
    /// Since the last step, at a pace of 1.
    paused: Duration,
}

impl<'a> User<'a> {
    pub fn new(cast: &'a Cast, number: usize, seed: u64, mix: Option<&'a RefCell<Mix>>) -> Result<Self> {
        let (mut env, is_traced) = (
            Env::new(Config { times_requests: true, ..cast.config_of(number, 0) })?,
            cast.rank_of(number) < TRACED_USERS,
        );
        let requests = Vec::from_iter("/*".parse().ok().filter(|_| is_traced));
        env.session_mut().watch(Watch { requests, ..Watch::default() });
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(number as u64);
        let (group, pace, (visits, timings, vitals, memory, polls, paused)) =
            (cast.group_of(number), cast.pace, Default::default());
        Ok(Self {
            group,
            env,
            rng,
            mix,
            visits,
            timings,
            vitals,
            memory,
            number,
            pace,
            is_traced,
            polls,
            paused,
        })
    }

    pub fn page(&self) -> Arc<Page> {
        self.env.session().page().clone()
    }

    pub fn visit(&mut self) -> &mut Visit {
        self.visits.last_mut().expect("a step is part of a visit")
    }

    /// Begins a visit in a clean browser. `key` is that of the choice, for the mix.
    pub async fn arrive(&mut self, start_page: usize, key: Option<String>) -> Result<()> {
        self.env.session_mut().network().take_calls();
        let began = SystemTime::now();
        let start = self.env.reset_on(start_page, Some(self.rng.random::<u32>().into())).await?;
        self.visits.push(Visit { user: self.number, start_page, seed: start.seed, ..Visit::default() });
        let action = if self.env.config().login.is_some() { "log in and arrive" } else { "arrive" };
        self.paused = Duration::ZERO;
        self.polls.learn(&mut self.env);
        let taken = self.taken(action.into(), &Page::default(), began);
        self.note(Taken { signals: start.signals, ..taken }, key).await
    }

    /// Whether the page got the input.
    pub async fn act(&mut self, interaction: &Interaction<usize>, key: Option<String>) -> Result<bool> {
        let (before, began) = (self.page(), SystemTime::now());
        let mut step = self.env.perform(interaction).await?;
        self.polls.await_writes(&mut self.env, &mut step).await?;
        let is_done = step.record.outcome != Outcome::Blocked;
        self.note_step(&before, began, step, key).await?;
        Ok(is_done && self.env.is_running())
    }

    /// Takes the next step of a goal. False if it could not be taken.
    pub async fn follow(&mut self, goal: &mut Walk) -> Result<bool> {
        let (before, began) = (self.page(), SystemTime::now());
        let Walked { steps, failure, place } = goal.advance(&mut self.env).await?;
        failure
            .iter()
            .for_each(|cause| tracing::info!("a user gives up {} at {place}: {cause}", quote(goal.name())));
        let is_input = |it: &Step| !it.was_withheld && it.record.interaction.verb_name() != "wait";
        let signals = steps.iter().flat_map(|step| step.signals.clone()).collect();
        let inputs = Vec::from_iter(steps.into_iter().filter(is_input));
        match inputs.split_last() {
            None => self
                .visit()
                .steps
                .last_mut()
                .into_iter()
                .for_each(|last| last.signals.extend(Vec::clone(&signals))),
            Some((last, earlier)) => {
                // They closed what was in the way, and a replay needs them too.
                for step in earlier {
                    let taken = self.taken(step.record.description.clone(), &before, began);
                    self.visit().steps.push(Taken {
                        record: Some(step.record.clone()),
                        ended: began,
                        ..taken
                    });
                }
                self.note_step(&before, began, Step { signals, ..last.clone() }, None).await?;
            }
        }
        Ok(failure.is_none() && self.env.is_running())
    }

    /// Looks at the page for about this long, while it goes on running.
    pub async fn pause(&mut self, usual: Duration) -> Result<()> {
        let time = usual.mul_f64(self.rng.random_range(0.5..1.5));
        self.paused += time;
        if self.pace == 0.0 || !self.env.is_running() {
            return Ok(());
        }
        let step = self.env.perform(&Interaction::Wait(Wait::RealClock(time.mul_f64(self.pace)))).await?;
        self.collect(None, step.signals).await
    }

    /// Takes over the timings that the browser has.
    pub fn take_timings(&mut self, key: Option<String>) {
        let (secrets, mut timings) =
            (self.env.session().secrets().clone(), self.env.session_mut().network().take_timings());
        timings.iter_mut().for_each(|timing| timing.url = secrets.masked(&timing.url));
        self.mix.iter().for_each(|mix| mix.borrow_mut().count(key.clone(), &timings));
        self.timings.extend(timings);
    }

    fn taken(&mut self, action: String, before: &Page, began: SystemTime) -> Taken {
        let (record, writes, signals, calls) = Default::default();
        let (from, pause, ended) = (before.url.clone(), take(&mut self.paused), SystemTime::now());
        Taken { record, action, from, pause, began, ended, writes, signals, is_refused: false, calls }
    }

    async fn note_step(
        &mut self,
        before: &Page,
        began: SystemTime,
        step: Step,
        key: Option<String>,
    ) -> Result<()> {
        let Step { record, writes, signals, .. } = step;
        if let Interaction::Type(_, value) = &record.interaction {
            self.paused += KEY_TIME * value.text.chars().count() as u32;
        }
        let control = record.target().and_then(|target| before.controls.iter().find(|it| it.id == target.id));
        let action = match control.map(|control| (control, destination(before, control))) {
            Some((_, Some(address))) => format!("open {}", page_name(address)),
            Some((control, None)) => {
                let (verb, name) =
                    (record.interaction.verb_name(), quote(&shorten(&general_name(control), 40)));
                format!("{verb} {} {name} on {}", control.role.name(), page_name(&before.url))
            }
            None => record
                .interaction
                .argument()
                .map_or(record.description.clone(), |it| format!("open {}", page_name(&it))),
        };
        let page = self.page();
        let mut notices = page.notices.iter().filter(|it| !before.notices.contains(it));
        let has_objected = page.errors.iter().any(|it| !words::reports_success(it) && !words::asks(it))
            || notices.any(|it| words::reports_trouble(it));
        let is_refused = !writes.is_empty() && has_objected;
        tracing::debug!("user {}: {}", self.number + 1, printable(&record.description));
        if is_refused {
            let said = page.errors.iter().chain(&page.notices).join(" ");
            tracing::info!("the app has refused {}: {}", printable(&action), quote(&said));
        }
        let taken = self.taken(action, before, began);
        self.note(Taken { record: Some(record), writes, signals, is_refused, ..taken }, key).await
    }

    async fn note(&mut self, taken: Taken, key: Option<String>) -> Result<()> {
        self.visit().steps.push(taken);
        self.collect(key, Vec::new()).await
    }

    /// Adds what has happened since to the last step.
    async fn collect(&mut self, key: Option<String>, signals: Vec<Signal>) -> Result<()> {
        self.take_timings(key);
        let mut calls = self.env.session_mut().network().take_calls();
        if self.is_traced && self.visits.len() <= TRACED_VISITS && !calls.is_empty() {
            let secrets = self.env.session().secrets().all();
            let known = &mut self.visit().secrets;
            known.extend(Vec::from_iter(secrets.into_iter().filter(|secret| !known.contains(secret))));
        } else {
            calls.clear();
        }
        if let Some(last) = self.visit().steps.last_mut() {
            last.calls.extend(calls);
            last.signals.extend(signals);
        }
        if self.env.is_running()
            && let Some(mut vitals) = self.env.session_mut().dom().vitals().await?
        {
            vitals.url = self.env.session().secrets().masked(&vitals.url);
            self.vitals.pop_if(|last| last.origin == vitals.origin);
            self.vitals.push(vitals);
        }
        Ok(())
    }
}

/// Such as `/items/{id}`, with the route in its fragment if it has one.
fn page_name(address: &str) -> String {
    let name = |address: &str| Routes::default().name("", address).trim_start().to_owned();
    match address.split_once('#').filter(|(_, route)| route.starts_with('/')) {
        Some((document, route)) => format!("{}#{}", name(document), name(route)),
        None => name(address),
    }
}

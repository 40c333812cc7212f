//! One env's part in a batched call. It runs on the runtime's threads, and knows nothing of Python.

use std::sync::Arc;

use domgym_env::{Action, Env, Error, Observation, Result, Start, Step};

use crate::results::Report;

/// What an env is asked to do.
pub enum Order {
    Step(Action),
    /// Begins an episode.
    Start(Option<u64>),
    /// Does nothing but report an earlier failure.
    Confess(Error),
}

/// What came of an order.
pub struct Turn {
    pub event: Result<Event>,
    /// The last observation after the order, which is an old one if it failed.
    pub observation: Option<Arc<Observation>>,
    /// The reset that followed at once, if one was asked for and the episode had ended.
    pub restart: Option<Result<Start>>,
}

pub enum Event {
    Started(Start),
    Stepped(Step),
    Nothing,
}

impl Turn {
    pub async fn take(env: &mut Env, order: Order, restart_at_once: bool) -> Self {
        let event = match order {
            Order::Step(action) => env.step(action).await.map(Event::Stepped),
            Order::Start(seed) => env.reset(seed).await.map(Event::Started),
            Order::Confess(error) => Err(error),
        };
        let observation = env.observation().cloned();
        let restart = if restart_at_once && !env.is_running() { Some(env.reset(None).await) } else { None };
        Self { event, observation, restart }
    }

    /// Stands for an env that was left alone.
    pub fn unchanged(observation: Arc<Observation>) -> Self {
        Self { event: Ok(Event::Nothing), observation: Some(observation), restart: None }
    }

    pub fn step(&self) -> Option<&Step> {
        match &self.event {
            Ok(Event::Stepped(step)) => Some(step),
            _ => None,
        }
    }

    /// What the order itself led to. Nothing, if the env has never shown a page.
    pub fn report(&self) -> Option<Report<'_>> {
        match &self.event {
            Ok(Event::Started(start)) => Some(Report::of_start(start)),
            Ok(Event::Stepped(step)) => Some(Report::of_step(step)),
            Ok(Event::Nothing) | Err(_) => self.observation.as_deref().map(Report::unchanged),
        }
    }

    /// Where the env stands now.
    pub fn last_report(&self) -> Option<Report<'_>> {
        match &self.restart {
            Some(Ok(start)) => Some(Report::of_start(start)),
            Some(Err(_)) => self.observation.as_deref().map(Report::unchanged),
            None => self.report(),
        }
    }
}

//! One env's part in a batched call. It runs on the runtime's threads, and knows nothing of Python.

use std::sync::Arc;

use domgym_env::{Action, Env, Error, Observation, Result, Snapshot, Start, Step};

use crate::results::Observed;

/// What an env is asked to do.
pub enum Request {
    Step(Action),
    /// Begins an episode.
    Start(Option<u64>),
    /// Goes on with the episode of a snapshot.
    Restore(Snapshot, Option<u64>),
    /// Does nothing but report an earlier failure.
    ReportError(Error),
}

/// What came of a request.
pub struct JobResult {
    pub event: Result<Event>,
    /// The last observation after the request, which is an old one if it failed.
    pub observation: Option<Arc<Observation>>,
    /// The reset that followed at once, if one was asked for and the episode had ended.
    pub restart: Option<Result<Start>>,
}

pub enum Event {
    Started(Start),
    Stepped(Step),
    Nothing,
}

impl JobResult {
    pub async fn of(env: &mut Env, request: Request, restart_at_once: bool) -> Self {
        let event = match request {
            Request::Step(action) => env.step(action).await.map(Event::Stepped),
            Request::Start(seed) => env.reset(seed).await.map(Event::Started),
            Request::Restore(snapshot, seed) => env.restore(&snapshot, seed).await.map(Event::Started),
            Request::ReportError(error) => Err(error),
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

    /// What the request itself led to. Nothing, if the env has never shown a page.
    pub fn observed(&self) -> Option<Observed<'_>> {
        match &self.event {
            Ok(Event::Started(start)) => Some(Observed::of_start(start)),
            Ok(Event::Stepped(step)) => Some(Observed::of_step(step)),
            Ok(Event::Nothing) | Err(_) => self.observation.as_deref().map(Observed::unchanged),
        }
    }

    /// The env's present state.
    pub fn last_observed(&self) -> Option<Observed<'_>> {
        match &self.restart {
            Some(Ok(start)) => Some(Observed::of_start(start)),
            Some(Err(_)) => self.observation.as_deref().map(Observed::unchanged),
            None => self.observed(),
        }
    }
}

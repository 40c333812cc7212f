//! One worker's loop: episodes of choosing, stepping and returning, until the budget is spent.

use std::sync::Arc;

use domgym_check::error::{Error, Result};
use domgym_check::request_check::{Auditor, Move};
use domgym_env::{Action, Env, Fault, Observation, Outcome, Start, Step, Verb};
use domgym_policy::{Decision, Policy, Source};

use super::guide::{Advice, Guide, doubled, is_worth_stopping};
use super::noting::Look;
use super::{Explorer, Hunt};
use crate::graph::{Chance, Gestures, Leg, Offer, Route};
use crate::store::format::{DecisionSource, StepDecision};

/// An episode that fails at its first step spends no steps, so the budget alone would not end the run.
const MOST_FALSE_STARTS: u32 = 5;

pub struct Worker<'a, 'h> {
    number: u32,
    env: &'a mut Env,
    auditor: &'a mut Auditor,
    policy: &'a mut dyn Policy,
    hunt: &'a Hunt<'h>,
    guide: Guide,
    search: bool,
    observation: Arc<Observation>,
    offers: Vec<(Action, Offer)>,
    steps: usize,
    has_ended: bool,
}

/// How one leg of a return came to its end.
enum Walk {
    Ended,
    /// It came by something untried.
    Diverted,
}

/// Why an episode stopped short.
enum Mishap {
    /// The browser or the app failed, and may work again after a reset.
    Passing(Error),
    Fatal(Error),
}

impl<'a, 'h> Worker<'a, 'h> {
    pub async fn run(number: u32, explorer: &'a mut Explorer, hunt: &'a Hunt<'h>) -> Result<()> {
        let Explorer { env, auditor, policy, search, seed, start, .. } = explorer;
        let start_pages = env.config().start_pages.len() + 1;
        let mut turn = number as usize;
        let mut start = match start.take() {
            Some(start) => start,
            None => hunt.restart(env, turn % start_pages, Some(*seed)).await?,
        };
        let (mut route, mut false_starts) = (None, 0);
        while hunt.spent().is_none() {
            let mut worker = Worker::begin(number, env, auditor, policy.as_mut(), hunt, &start)?;
            worker.search = *search;
            let (ended, steps) = (worker.episode(route.take()).await, worker.steps);
            let failure = match ended {
                Ok(next) => {
                    route = next;
                    None
                }
                Err(Mishap::Passing(error)) => Some(error),
                Err(Mishap::Fatal(error)) => return Err(error),
            };
            false_starts = if failure.is_some() && steps == 0 { false_starts + 1 } else { 0 };
            match failure {
                Some(error) if false_starts == MOST_FALSE_STARTS => {
                    let message =
                        format!("{false_starts} episodes in a row failed at their first step: {error}");
                    return Err(Error::could_not_run(message)
                        .with_hint("check that there is free memory, and run `domgym doctor`"));
                }
                Some(error) => hunt.warn(&format!("an episode was cut short: {error}"))?,
                None => {}
            }
            if hunt.spent().is_some() {
                break;
            }
            turn += usize::from(route.is_none());
            let start_page = route.as_ref().and_then(|route| route.restart).unwrap_or(turn) % start_pages;
            start = hunt.restart(env, start_page, None).await?;
        }
        Ok(())
    }

    fn begin(
        number: u32,
        env: &'a mut Env,
        auditor: &'a mut Auditor,
        policy: &'a mut dyn Policy,
        hunt: &'a Hunt<'h>,
        start: &Start,
    ) -> Result<Self> {
        let observation = start.observation.clone();
        let offers = Offer::all(&observation);
        hunt.note_start(&Look { worker: number, app: &env.config().url, offers: &offers }, start)?;
        // The first step may be a return, and a policy must see the start to know that it is one.
        policy.decide(&observation)?;
        let fruitful = hunt.folder.borrow().state.episode(number).fruitful;
        let guide = Guide::new(Gestures::under(env.config()), fruitful);
        Ok(Self {
            number,
            env,
            auditor,
            policy,
            hunt,
            guide,
            search: true,
            observation,
            offers,
            steps: 0,
            has_ended: false,
        })
    }

    /// Begins with `route`, if there is one. Returns the route that needs the next episode, if one does.
    async fn episode(&mut self, route: Option<Route>) -> Result<Option<Route>, Mishap> {
        if let Some(route) = route {
            self.travel(&route).await?;
        }
        while self.may_step() {
            let length = self.env.config().max_steps as usize;
            let steps = [length.saturating_sub(self.steps), length];
            let advice = if !self.search {
                Advice::Free { barred: Vec::new() }
            } else {
                let graph = &mut self.hunt.folder.borrow_mut().state.graph;
                self.guide.advise(graph, &self.observation, &self.offers, steps)
            };
            let decision = match advice {
                Advice::Return(route) if route.restart.is_some() => return Ok(Some(route)),
                Advice::Return(route) => {
                    self.travel(&route).await?;
                    continue;
                }
                Advice::Make(chance) => {
                    self.make(*chance).await?;
                    continue;
                }
                Advice::Free { barred } if barred.is_empty() => self.policy.decide(&self.observation),
                Advice::Free { barred } => self.decide_with(&barred, false),
                Advice::Among(actions) => self.decide_with(&actions, true).map(|mut decision| {
                    decision.reason += "; offered only what is least tried";
                    decision
                }),
            };
            self.take(decision.map_err(Error::from)?).await?;
        }
        Ok(None)
    }

    fn may_step(&self) -> bool {
        !self.has_ended && self.hunt.spent().is_none()
    }

    fn may_double_click(&self) -> bool {
        self.env
            .config()
            .verbs
            .as_ref()
            .is_none_or(|verbs| verbs.iter().any(|verb| verb == Verb::DoubleClick.name()))
    }

    /// Asks the policy under a mask that allows only `actions`, or all but them.
    fn decide_with(&mut self, actions: &[Action], allowed: bool) -> domgym_policy::Result<Decision> {
        let mut narrowed = Observation::clone(&self.observation);
        if allowed {
            narrowed.mask.fill(0);
        }
        actions.iter().for_each(|action| narrowed.mask[action.index()] = allowed.into());
        self.policy.decide(&narrowed)
    }

    async fn take(
        &mut self,
        Decision { action, source, confidence, mut reason }: Decision,
    ) -> Result<(), Mishap> {
        let source = match source {
            Source::Rule => DecisionSource::Rule,
            Source::Model => DecisionSource::Model,
            Source::Random => DecisionSource::Random,
        };
        let double = doubled(&self.hunt.folder.borrow().state.graph.tries, &self.observation.view, action);
        let step =
            match double.filter(|_| self.search && !self.guide.has_edge_value() && self.may_double_click()) {
                Some(record) => {
                    reason += "; made a double click, to see whether it writes twice";
                    self.advance(Move::Replay(&record)).await?
                }
                None => self.advance(Move::Act(action)).await?,
            };
        self.follow(&step, StepDecision { source, confidence, reason })
    }

    async fn make(&mut self, Chance { record, worth, reason }: Chance) -> Result<(), Mishap> {
        let step = self.advance(Move::Replay(&record)).await?;
        self.follow(
            &step,
            StepDecision { source: DecisionSource::Gesture, confidence: worth, reason: reason.to_owned() },
        )
    }

    fn follow(&mut self, step: &Step, decision: StepDecision) -> Result<(), Mishap> {
        let offer = self.note(step, decision)?;
        let run_state = &self.hunt.folder.borrow().state;
        let fruitful = run_state.episode(self.number).fruitful;
        self.guide.follow(
            &run_state.graph.tries,
            &step.record,
            offer.as_ref(),
            &step.observation.view,
            fruitful,
        );
        Ok(())
    }

    /// Follows `route` for as long as it leads where it should.
    async fn travel(&mut self, route: &Route) -> Result<(), Mishap> {
        self.guide.note_return();
        for leg in &route.legs {
            let walked = self.walk(leg).await;
            let graph = &mut self.hunt.folder.borrow_mut().state.graph;
            let arrived = walked.is_ok() && self.observation.view.state == leg.to;
            if matches!(walked, Ok(Walk::Diverted)) {
                graph.note_diversion(route);
                return Ok(());
            }
            graph.note_leg(leg, arrived);
            if !arrived {
                return walked.map(drop);
            }
        }
        self.hunt.folder.borrow_mut().state.graph.note_return(self.observation.view.state, &self.offers);
        Ok(())
    }

    async fn walk(&mut self, leg: &Leg) -> Result<Walk, Mishap> {
        let mut blocked = 0;
        for record in &leg.steps {
            // One step may be of no use any more, as for a banner that has gone. Two mean that we are lost.
            if !self.may_step() || blocked == 2 {
                break;
            }
            if is_worth_stopping(&self.hunt.folder.borrow().state.graph.tries, &self.offers) {
                return Ok(Walk::Diverted);
            }
            let step = match self.advance(Move::Replay(record)).await {
                Ok(step) => step,
                // The address that we remembered shows no page any more.
                Err(domgym_env::Error::StartPage { .. } | domgym_env::Error::Redirected { .. }) => {
                    self.has_ended = true;
                    break;
                }
                Err(error) => return Err(error.into()),
            };
            let reason = "on the way back to a state with untried actions".to_owned();
            self.note(&step, StepDecision { source: DecisionSource::Return, confidence: 1.0, reason })?;
            blocked += u32::from(step.record.outcome == Outcome::Blocked);
        }
        Ok(Walk::Ended)
    }

    async fn advance(&mut self, step: Move<'_>) -> domgym_env::Result<Step> {
        self.hunt.await_step(self.auditor.step(self.env, step)).await
    }

    fn note(&mut self, step: &Step, decision: StepDecision) -> Result<Option<Offer>> {
        self.auditor.warnings.drain(..).try_for_each(|warning| self.hunt.warn(&warning))?;
        let before = std::mem::replace(&mut self.observation, step.observation.clone());
        self.offers = Offer::all(&self.observation);
        self.steps += 1;
        self.has_ended = step.terminated || step.truncated;
        let look = Look { worker: self.number, app: &self.env.config().url, offers: &self.offers };
        self.hunt.note_step(&look, &before.view, step, decision, &self.guide)
    }
}

impl From<Error> for Mishap {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<domgym_env::Error> for Mishap {
    fn from(error: domgym_env::Error) -> Self {
        match error.fault() {
            _ if matches!(error, domgym_env::Error::Login(_)) => Self::Fatal(error.into()),
            Fault::Browser | Fault::App => Self::Passing(error.into()),
            Fault::Usage => Self::Fatal(error.into()),
        }
    }
}

//! Turns what an environment returned into events, leaving out what the run knows already.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Action, Control, Flag, Outcome, Role, Signal, SignalKind, Start, Step, Verb, View};

use super::Hunt;
use super::guide::{Guide, is_complaining};
use crate::graph::{Offer, target_of};
use crate::store::event::{EpisodeEvent, Event, Observed, PageHealth, StepEvent};
use crate::store::format::{Cause, FORMAT, Limitation, StepDecision, StepLine};
use crate::store::state::obstacles;
use crate::store::trajectory::{Spot, accepted_writes, signals_of, touched_page};
use crate::triage::group::{Assignment, assign};

/// A worker's look at its page.
pub struct Look<'a> {
    pub worker: u32,
    /// The start page of that worker's copy of the app.
    pub app: &'a str,
    pub offers: &'a [(Action, Offer)],
}

impl Hunt<'_> {
    pub fn note_start(&self, look: &Look, start: &Start) -> Result<()> {
        let view = &start.observation.view;
        let mut observed = self.observed(Spot::first(look.app, view), None, view, &start.functions)?;
        observed.like = self.like(view);
        observed.discovery = Some(self.folder.borrow().state.graph.discover(view, look.offers));
        observed.health = PageHealth::of_start(view);
        self.add_signals(&mut observed, start.signals.iter().chain(&start.suspicions))?;
        self.announce_obstacles(&observed);
        let (worker, start_page, seed) = (look.worker, start.start_page, start.seed);
        self.record(Event::Episode(Box::new(EpisodeEvent {
            worker,
            start_page,
            seed,
            seconds: self.seconds(),
            observed,
        })))
    }

    /// Stores a step that was taken on `before`, and returns the offer that it took up.
    pub fn note_step(
        &self,
        look: &Look,
        before: &View,
        step: &Step,
        decision: StepDecision,
        guide: &Guide,
    ) -> Result<Option<Offer>> {
        let (view, record) = (&step.observation.view, &step.record);
        let folder = self.folder.borrow();
        let episode = folder.state.episode(look.worker);
        let (number, spot) = (episode.number, episode.spot.after(look.app, step));
        let is_read = !step.terminated && record.outcome != Outcome::Pending;
        // What a blocked step finds changed, it did not change: there is no way there to remember.
        let is_placed = is_read && (touched_page(record) || spot.state != episode.spot.state);
        let discovery = is_placed.then(|| folder.state.graph.discover(view, look.offers));
        self.states.borrow_mut().note(record);
        let like = is_placed.then(|| self.like(view)).flatten();
        let state = folder.state.graph.distinct.given(view.state, like);
        let health = episode.health.after(before, step);
        drop(folder);

        let mut observed =
            Observed { discovery, like, health, ..self.observed(spot, Some(before), view, &step.functions)? };
        let findings = self.add_signals(&mut observed, signals_of(step))?;
        self.announce_obstacles(&observed);
        let offer = Offer::taken(before, record);
        let has_died =
            step.signals.iter().any(|signal| matches!(signal.kind, SignalKind::Hang | SignalKind::Crash));
        let line = StepLine {
            format: FORMAT,
            step: self.folder.borrow().state.now.step + 1,
            episode: number,
            worker: look.worker,
            seconds: self.seconds(),
            record: record.clone(),
            decision,
            reward: step.reward.total(),
            reward_parts: step.reward,
            url: observed.spot.url.clone(),
            state,
            writes: accepted_writes(step),
            findings,
        };
        let culprit = offer.filter(|_| has_died).map(|offer| guide.culprit(&offer));
        // A button is not dead if its request was held back.
        let must_act = record.interaction.verb() == Some(Verb::Click)
            && observed.obstacles.is_empty()
            && target_of(before, record).is_some_and(must_act);
        let submits = target_of(before, record).is_some_and(|control| control.is(Flag::Submit));
        let refused = (submits && guide.has_valid_entries()).then(|| is_complaining(view));
        self.record(Event::Step(Box::new(StepEvent { line, offer, culprit, must_act, refused, observed })))?;
        Ok(offer)
    }

    /// The state that the page counts as, unless that is its own.
    fn like(&self, view: &View) -> Option<u32> {
        Some(self.states.borrow_mut().arrive(view.state, &view.page)).filter(|like| *like != view.state)
    }

    fn observed(
        &self,
        spot: Spot,
        before: Option<&View>,
        view: &View,
        functions: &[u64],
    ) -> Result<Observed> {
        view.page.warnings.iter().try_for_each(|warning| self.warn(warning))?;
        let run_state = &self.folder.borrow().state;
        let functions = functions.iter().copied().filter(|key| !run_state.stats.functions.contains(key));
        // A step that did not read the page anew has the one before, with what hindered that.
        let is_fresh = before.is_none_or(|before| !Arc::ptr_eq(&before.page, &view.page));
        Ok(Observed {
            spot,
            obstacles: obstacles(view).filter(|_| is_fresh).collect(),
            functions: functions.collect(),
            login: run_state.login_wall.read(before, view),
            ..Observed::default()
        })
    }

    /// Tells at once of what the user may want to stop the run for.
    fn announce_obstacles(&self, observed: &Observed) {
        let usage = &self.folder.borrow().state.health;
        for (cause, origin) in observed.obstacles.iter().filter(|obstacle| usage.is_new(obstacle)).cloned() {
            if matches!(cause, Cause::ForeignWrite | Cause::RateLimit | Cause::Overflow) {
                tracing::warn!("{}", Limitation { cause, origin, count: 1 }.sentence(str::to_owned));
            }
        }
    }

    /// Returns the ids of those that are findings.
    fn add_signals<'s>(
        &self,
        observed: &mut Observed,
        signals: impl Iterator<Item = &'s Signal>,
    ) -> Result<Vec<String>> {
        let mut findings = Vec::new();
        for signal in signals {
            if let Some(pattern) = self.ignore.matching(signal.kind, &signal.message, &signal.place) {
                observed.ignored.push(pattern.to_owned());
                continue;
            }
            let admitted = assign(&self.folder.borrow().state.groups, signal, self.baseline);
            let Some(Assignment { id, is_new, adds_identity }) = admitted else {
                let cause = if signal.kind.is_finding() { Cause::Overflow } else { Cause::SuspicionOverflow };
                if !observed.obstacles.contains(&(cause, None)) {
                    observed.obstacles.push((cause, None));
                }
                continue;
            };
            if signal.kind.is_finding() {
                findings.push(id.clone());
                if is_new {
                    self.progress.borrow_mut().found(signal);
                }
            }
            observed.signals.push((id, adds_identity.then(|| signal.clone())));
        }
        Ok(findings)
    }
}

/// A form may refuse to be sent, and what is chosen already need not change.
fn must_act(control: &Control) -> bool {
    matches!(control.role, Role::Button | Role::MenuItem)
        && !control.is(Flag::Submit)
        && !control.is(Flag::Checked)
}

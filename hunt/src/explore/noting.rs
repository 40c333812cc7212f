//! Turns what an environment returned into events, leaving out what the run knows already.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Action, Control, Flag, Outcome, Role, Signal, SignalKind, Start, Step, Verb, View};

use super::Hunt;
use super::guide::{Guide, is_complaining};
use crate::graph::{Offer, target_of};
use crate::store::format::{Cause, Decided, FORMAT, Hindered, StepLine};
use crate::store::state::{Admission, Event, Opening, Sight, Stride, Usability, obstacles};
use crate::store::trajectory::{Spot, accepted_writes, signals_of, touched_page};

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
        let mut sight = self.sight(Spot::first(look.app, view), None, view, &start.functions)?;
        sight.like = self.like(view);
        sight.discovery = Some(self.folder.borrow().ledger.graph.discover(view, look.offers));
        sight.usability = Usability::of_start(view);
        self.add_signals(&mut sight, start.signals.iter().chain(&start.suspicions))?;
        self.announce_obstacles(&sight);
        let (worker, start_page, seed) = (look.worker, start.start_page, start.seed);
        self.record(Event::Episode(Box::new(Opening {
            worker,
            start_page,
            seed,
            seconds: self.seconds(),
            sight,
        })))
    }

    /// Stores a step that was taken on `before`, and returns the offer that it took up.
    pub fn note_step(
        &self,
        look: &Look,
        before: &View,
        step: &Step,
        decision: Decided,
        guide: &Guide,
    ) -> Result<Option<Offer>> {
        let (view, record) = (&step.observation.view, &step.record);
        let folder = self.folder.borrow();
        let episode = folder.ledger.episode(look.worker);
        let (number, spot) = (episode.number, episode.spot.after(look.app, step));
        let is_read = !step.terminated && record.outcome != Outcome::Pending;
        // What a blocked step finds changed, it did not change: there is no way there to remember.
        let is_placed = is_read && (touched_page(record) || spot.state != episode.spot.state);
        let discovery = is_placed.then(|| folder.ledger.graph.discover(view, look.offers));
        self.states.borrow_mut().note(record);
        let like = is_placed.then(|| self.like(view)).flatten();
        let state = folder.ledger.graph.distinct.given(view.state, like);
        let usability = episode.usability.after(before, step);
        drop(folder);

        let mut sight =
            Sight { discovery, like, usability, ..self.sight(spot, Some(before), view, &step.functions)? };
        let findings = self.add_signals(&mut sight, signals_of(step))?;
        self.announce_obstacles(&sight);
        let offer = Offer::taken(before, record);
        let has_died =
            step.signals.iter().any(|signal| matches!(signal.kind, SignalKind::Hang | SignalKind::Crash));
        let line = StepLine {
            format: FORMAT,
            step: self.folder.borrow().ledger.now.step + 1,
            episode: number,
            worker: look.worker,
            seconds: self.seconds(),
            record: record.clone(),
            decision,
            reward: step.reward.total(),
            reward_parts: step.reward,
            url: sight.spot.url.clone(),
            state,
            writes: accepted_writes(step),
            findings,
        };
        let culprit = offer.filter(|_| has_died).map(|offer| guide.culprit(&offer));
        // A button is not dead if its request was held back.
        let must_act = record.interaction.verb() == Some(Verb::Click)
            && sight.obstacles.is_empty()
            && target_of(before, record).is_some_and(must_act);
        let submits = target_of(before, record).is_some_and(|control| control.is(Flag::Submit));
        let refused = (submits && guide.has_valid_entries()).then(|| is_complaining(view));
        self.record(Event::Step(Box::new(Stride { line, offer, culprit, must_act, refused, sight })))?;
        Ok(offer)
    }

    /// The state that the page counts as, unless that is its own.
    fn like(&self, view: &View) -> Option<u32> {
        Some(self.states.borrow_mut().arrive(view.state, &view.page)).filter(|like| *like != view.state)
    }

    fn sight(&self, spot: Spot, before: Option<&View>, view: &View, functions: &[u64]) -> Result<Sight> {
        view.page.warnings.iter().try_for_each(|warning| self.warn(warning))?;
        let ledger = &self.folder.borrow().ledger;
        let functions = functions.iter().copied().filter(|key| !ledger.measures.functions.contains(key));
        // A step that did not read the page anew has the one before, with what hindered that.
        let is_fresh = before.is_none_or(|before| !Arc::ptr_eq(&before.page, &view.page));
        Ok(Sight {
            spot,
            obstacles: obstacles(view).filter(|_| is_fresh).collect(),
            functions: functions.collect(),
            login: ledger.gate.read(before, view),
            ..Sight::default()
        })
    }

    /// Tells at once of what the user may want to stop the run for.
    fn announce_obstacles(&self, sight: &Sight) {
        let usage = &self.folder.borrow().ledger.usage;
        for (cause, origin) in sight.obstacles.iter().filter(|obstacle| usage.is_news(obstacle)).cloned() {
            if matches!(cause, Cause::ForeignWrite | Cause::RateLimit | Cause::Overflow) {
                tracing::warn!("{}", Hindered { cause, origin, count: 1 }.sentence(str::to_owned));
            }
        }
    }

    /// Returns the ids of those that are findings.
    fn add_signals<'s>(
        &self,
        sight: &mut Sight,
        signals: impl Iterator<Item = &'s Signal>,
    ) -> Result<Vec<String>> {
        let mut findings = Vec::new();
        for signal in signals {
            if let Some(pattern) = self.ignore.matching(signal.kind, &signal.message, &signal.place) {
                sight.ignored.push(pattern.to_owned());
                continue;
            }
            let admitted = self.folder.borrow().ledger.entries.admit(signal, self.baseline);
            let Some(Admission { id, is_new, is_telling }) = admitted else {
                let cause = if signal.kind.is_finding() { Cause::Overflow } else { Cause::SuspicionOverflow };
                if !sight.obstacles.contains(&(cause, None)) {
                    sight.obstacles.push((cause, None));
                }
                continue;
            };
            if signal.kind.is_finding() {
                findings.push(id.clone());
                if is_new {
                    self.progress.borrow_mut().found(signal);
                }
            }
            sight.signals.push((id, is_telling.then(|| signal.clone())));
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

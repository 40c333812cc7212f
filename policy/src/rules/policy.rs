//! Finds the rule that should act, and learns from what came of it.

use std::cmp::Reverse;

use domgym_env::{Action, Item, Observation, Outcome, Record, Verb, View};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::Rules;
use super::condition::{Candidate, Scene};
use super::file::{Deed, Expect, Order, Rule};
use super::pattern::Text;
use super::standing::{Standing, Subject};
use crate::DEFAULT_THRESHOLD;
use crate::decision::{Decision, Policy, Source};
use crate::error::Result;
use crate::memory::{Memory, Move, Seen};
use crate::random::{draw, generator};

/// Rules alone. The first whose confidence reaches [`DEFAULT_THRESHOLD`] acts, or else the most confident.
/// If none matches, the action is drawn at random from those that do not loop.
#[derive(Debug)]
pub struct RulePolicy {
    rules: Rules,
    standings: Vec<Standing>,
    memory: Memory,
    /// The rule's decision whose outcome the next step may show.
    awaited: Option<(Proposal, Move)>,
    /// The proposal whose first pick was just taken.
    half_done: Option<Proposal>,
    rng: ChaCha8Rng,
}

/// What one rule would do.
#[derive(Debug, Clone)]
pub(crate) struct Proposal {
    pub confidence: f32,
    rule: usize,
    action: Action,
    subject: Subject,
    closeness: f32,
}

impl Policy for RulePolicy {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        let proposal = self.propose(observation, DEFAULT_THRESHOLD);
        self.adopt(observation, proposal)
    }
}

impl RulePolicy {
    /// A policy whose ties and draws follow from `seed`.
    pub fn new(rules: Rules, seed: u64) -> Self {
        Self {
            standings: vec![Standing::default(); rules.0.len()],
            rules,
            memory: Memory::default(),
            awaited: None,
            half_done: None,
            rng: generator(seed, Source::Rule),
        }
    }

    /// The first proposal that reaches `threshold`, or else the most confident.
    pub(crate) fn propose(&mut self, observation: &Observation, threshold: f32) -> Option<Proposal> {
        self.learn(&observation.view);
        if observation.view.pending.is_some() {
            let begun = self.half_done.clone()?;
            let action = pick(&self.rules.0[begun.rule], observation, &mut self.rng)?;
            return Some(Proposal { action, ..begun });
        }
        let scene = Scene::new(&observation.view, &self.memory);
        let mut best: Option<Proposal> = None;
        for (index, (rule, standing)) in self.rules.0.iter().zip(&self.standings).enumerate() {
            let ceiling = rule.confidence * standing.success();
            if best.as_ref().is_some_and(|best| best.confidence >= ceiling) {
                continue;
            }
            let Some((action, subject, closeness)) = aim(rule, standing, observation, &scene, &mut self.rng)
            else {
                continue;
            };
            let proposal =
                Proposal { confidence: ceiling * closeness, rule: index, action, subject, closeness };
            if proposal.confidence >= threshold {
                return Some(proposal);
            }
            best = best.filter(|best| best.confidence >= proposal.confidence).or(Some(proposal));
        }
        best
    }

    /// Makes a decision of the proposal, or of a random draw if there is none.
    pub(crate) fn adopt(
        &mut self,
        observation: &Observation,
        proposal: Option<Proposal>,
    ) -> Result<Decision> {
        let Some(proposal) = proposal else {
            let (looping, fresh): (Vec<_>, Vec<_>) =
                observation.actions().partition(|action| self.would_loop(observation, *action));
            let mut decision = draw(if fresh.is_empty() { &looping } else { &fresh }, &mut self.rng)?;
            decision.reason.insert_str(0, "no rule matches: ");
            return Ok(decision);
        };
        let rule = &self.rules.0[proposal.rule];
        let reason = format!(
            "{}: {} (base {:.2} x match {:.2} x success {:.2})",
            rule.name,
            rule.why.clone().unwrap_or_else(|| observation.view.describe(proposal.action)),
            rule.confidence,
            proposal.closeness,
            self.standings[proposal.rule].success(),
        );
        let Proposal { action, confidence, .. } = proposal;
        self.awaited = Some((proposal, Move::intended(&observation.view, action)));
        Ok(Decision { action, source: Source::Rule, confidence, reason })
    }

    pub(crate) fn would_loop(&self, observation: &Observation, action: Action) -> bool {
        self.memory.would_loop(&observation.view, action)
    }

    pub(crate) fn name(&self, proposal: &Proposal) -> &str {
        &self.rules.0[proposal.rule].name
    }

    fn learn(&mut self, view: &View) {
        let awaited = self.awaited.take();
        let seen = self.memory.observe(view);
        if !matches!(seen, Seen::Again) {
            self.half_done = None;
        }
        match seen {
            Seen::Again | Seen::Gap => {}
            Seen::Start => self.standings.iter_mut().for_each(Standing::forgive_all),
            Seen::Step(record) => {
                self.standings.iter_mut().for_each(Standing::recover);
                if let Some(field) = self.memory.forms().just_filled() {
                    self.standings.iter_mut().for_each(|standing| standing.forgive_controls(field));
                }
                if let Some((proposal, _)) = awaited.filter(|(_, intended)| *intended == Move::taken(record))
                {
                    self.judge(proposal, record, view);
                }
            }
        }
    }

    fn judge(&mut self, proposal: Proposal, record: &Record, view: &View) {
        let rule = &self.rules.0[proposal.rule];
        let succeeded = match (record.outcome, rule.expect, &proposal.subject) {
            (Outcome::Pending, ..) => return self.half_done = Some(proposal),
            (Outcome::Blocked, ..) => false,
            (outcome, Expect::Effect, _) => outcome != Outcome::NoEffect,
            (_, Expect::Gone, Subject::Control(id)) => {
                view.page.controls.iter().all(|control| control.id != *id)
            }
            (_, Expect::Gone, Subject::Page(_)) => !rule.page.holds(&Scene::new(view, &self.memory)),
        };
        let standing = &mut self.standings[proposal.rule];
        if succeeded {
            standing.succeed(&proposal.subject);
        } else {
            standing.fail(proposal.subject, rule.patience);
        }
    }
}

/// The rule's best action on this page, with what it acts on and the closeness of the match.
fn aim(
    rule: &Rule,
    standing: &Standing,
    observation: &Observation,
    scene: &Scene,
    rng: &mut ChaCha8Rng,
) -> Option<(Action, Subject, f32)> {
    if !rule.page.holds(scene) {
        return None;
    }
    let is_open = |action, subject: &Subject| {
        // A patient rule means to repeat itself, and has its own bound on that.
        let is_retry = standing.has_given_up(subject, 1);
        !standing.has_given_up(subject, rule.patience)
            && (is_retry || !scene.memory.would_loop(scene.view, action))
    };
    let verb = match rule.deed {
        Deed::Control(verb) => verb,
        Deed::Page(verb) => {
            let (action, subject) = (Action::Page(verb), Subject::Page(scene.view.page.url.clone()));
            return (observation.allows(action) && is_open(action, &subject))
                .then_some((action, subject, 1.0));
        }
    };
    let allowed =
        scene.candidates.iter().filter(|candidate| observation.allows(Action::Slot(candidate.slot, verb)));
    let matching = allowed.filter_map(|candidate| {
        let closeness =
            rule.control.as_ref().map_or(Some(1.0), |wanted| wanted.closeness(candidate, verb, scene))?;
        let (action, subject) = (Action::Slot(candidate.slot, verb), Subject::Control(candidate.control.id));
        if !is_open(action, &subject) || !offers_pick(rule, candidate) {
            return None;
        }
        let preferred =
            rule.prefer.iter().map(|wanted| wanted.closeness(candidate, verb, scene).unwrap_or(0.0));
        let distance = match rule.order {
            Order::Random => 0,
            Order::Rarest => scene.memory.actions_around(candidate.control),
            Order::First => candidate.index,
            Order::Nearest => scene.memory.forms().distance_from_last_filled(candidate.index),
        };
        let fit: Vec<f32> = preferred.chain([closeness]).collect();
        Some(((fit, Reverse(distance), rng.random::<u32>()), (action, subject, closeness)))
    });
    matching.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, aimed)| aimed)
}

/// A rule that names an option does not open a select without it, nor one where it is chosen already.
fn offers_pick(rule: &Rule, candidate: &Candidate) -> bool {
    let options = &candidate.control.options;
    let Some(wanted) = rule.pick.as_ref().filter(|_| !options.is_empty()) else { return true };
    let mut named =
        options.iter().filter(|option| !option.disabled && wanted.matches(&Text::new(&option.text)));
    named.clone().next().is_some() && named.all(|option| !option.selected)
}

/// The argument for the rule's pending action: what it names, or else a real change, the least tried first.
fn pick(rule: &Rule, observation: &Observation, rng: &mut ChaCha8Rng) -> Option<Action> {
    let view = &observation.view;
    let ranked = view.slots.iter().enumerate().filter_map(|(slot, held)| {
        let action = Some(Action::Slot(slot, Verb::Pick)).filter(|action| observation.allows(*action))?;
        let (text, option) = match &held.item {
            Item::Choice { index, text } => (text, view.control(0)?.options.get(*index)),
            Item::Control(_) => (&view.control(slot)?.name, None),
            // Which words of a goal belong in a field is for a model to say, unless the rule names them.
            Item::Span { text, .. } => (rule.pick.as_ref().and(Some(text))?, None),
        };
        let closeness = rule.pick.as_ref().map_or(Some(1.0), |wanted| wanted.closeness(&Text::new(text)))?;
        let is_idle = option.is_some_and(|option| option.blank || option.selected);
        Some((closeness, (is_idle, held.tries.total, rng.random::<u32>()), action))
    });
    ranked.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))).map(|(.., action)| action)
}

//! Finds the rule that should act, and learns from what came of it.

use std::cmp::Reverse;

use domgym_env::{Action, Item, Observation, Outcome, Record, Verb, View};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::Rules;
use super::condition::{Candidate, Context};
use super::file::{Expect, Order, Rule};
use super::pattern::Text;
use super::success::{Subject, SuccessRate};
use crate::decision::{Decision, Policy, Source};
use crate::error::{Error, Result};
use crate::memory::{ActionId, AnyVerb, Memory, Since};
use crate::random::{draw, generator};

/// The confidence at or above which a rule acts without the model being asked.
pub const DEFAULT_THRESHOLD: f32 = 0.6;

/// Rules alone. The first whose confidence reaches the threshold acts, or else the most confident.
/// If none matches, the action is drawn at random from those that do not loop.
///
/// Its other methods are the rules' part of a [`Hybrid`](crate::Hybrid), whose model may run elsewhere, as in training.
#[derive(Debug)]
pub struct RulePolicy {
    rules: Rules,
    threshold: f32,
    /// One for each rule.
    successes: Vec<SuccessRate>,
    memory: Memory,
    /// The best proposal for the present step, if it is below the threshold.
    fallback: Option<Proposal>,
    /// The rule's decision whose outcome the next step may show.
    awaited: Option<(Proposal, ActionId)>,
    /// The proposal whose first pick was just taken.
    half_done: Option<Proposal>,
    rng: ChaCha8Rng,
}

/// What one rule would do.
#[derive(Debug, Clone)]
struct Proposal {
    confidence: f32,
    rule: usize,
    action: Action,
    subject: Subject,
    closeness: f32,
}

impl Policy for RulePolicy {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        self.decide_if_confident(observation).map_or_else(|| self.decide_anyway(observation), Ok)
    }
}

impl RulePolicy {
    /// A policy with the [`DEFAULT_THRESHOLD`], whose ties and draws follow from `seed`.
    pub fn new(rules: Rules, seed: u64) -> Self {
        Self {
            successes: vec![SuccessRate::default(); rules.0.len()],
            rules,
            threshold: DEFAULT_THRESHOLD,
            memory: Memory::default(),
            fallback: None,
            awaited: None,
            half_done: None,
            rng: generator(seed, Source::Rule),
        }
    }

    /// Fails unless `threshold` is from 0 (any rule that matches acts) to 1 (only a certain one does).
    pub fn with_threshold(rules: Rules, threshold: f32, seed: u64) -> Result<Self> {
        if !(0.0..=1.0).contains(&threshold) {
            return Err(Error::Invalid(format!("the threshold is {threshold}, but must be from 0 to 1")));
        }
        Ok(Self { threshold, ..Self::new(rules, seed) })
    }

    /// A rule's decision, or none if the step is the model's. It must be shown every observation.
    pub fn decide_if_confident(&mut self, observation: &Observation) -> Option<Decision> {
        self.fallback = self.propose(observation);
        let confident = self.fallback.take_if(|proposal| proposal.confidence >= self.threshold)?;
        Some(self.accept(&observation.view, confident))
    }

    /// What to do instead, if the model's `action` would loop.
    pub fn break_loop(&mut self, observation: &Observation, action: Action) -> Result<Option<Decision>> {
        if !self.memory.would_loop(&observation.view, action) {
            return Ok(None);
        }
        let cause = format!("the model's choice, {}, would loop", observation.view.describe(action));
        self.fall_back(observation, &cause).map(Some)
    }

    /// What the rules alone do in a step that [`Self::decide_if_confident`] has left to the model.
    pub fn fall_back(&mut self, observation: &Observation, cause: &str) -> Result<Decision> {
        let mut decision = self.decide_anyway(observation)?;
        decision.reason += &format!("; fallback, since {cause}");
        Ok(decision)
    }

    /// The name and confidence of the rule that would act in such a step.
    pub(crate) fn best_rule(&self) -> Option<(&str, f32)> {
        self.fallback.as_ref().map(|best| (self.rules.0[best.rule].name.as_str(), best.confidence))
    }

    /// The first proposal that reaches the threshold, or else the most confident.
    fn propose(&mut self, observation: &Observation) -> Option<Proposal> {
        self.learn(&observation.view);
        if observation.view.pending.is_some() {
            let begun = self.half_done.clone()?;
            let action = pick(&self.rules.0[begun.rule], observation, &mut self.rng)?;
            return Some(Proposal { action, ..begun });
        }
        let context = Context::new(&observation.view, &self.memory);
        let mut best: Option<Proposal> = None;
        for (index, (rule, success)) in self.rules.0.iter().zip(&self.successes).enumerate() {
            let ceiling = rule.confidence * success.rate;
            if best.as_ref().is_some_and(|best| best.confidence >= ceiling) {
                continue;
            }
            let found = best_action(rule, success, observation, &context, &mut self.rng);
            let Some((action, subject, closeness)) = found else { continue };
            let confidence = ceiling * closeness;
            let proposal = Proposal { confidence, rule: index, action, subject, closeness };
            if confidence >= self.threshold {
                return Some(proposal);
            }
            best = best.filter(|best| best.confidence >= confidence).or(Some(proposal));
        }
        best
    }

    fn decide_anyway(&mut self, observation: &Observation) -> Result<Decision> {
        if let Some(proposal) = self.fallback.take() {
            return Ok(self.accept(&observation.view, proposal));
        }
        let (looping, fresh): (Vec<_>, Vec<_>) =
            observation.actions().partition(|action| self.memory.would_loop(&observation.view, *action));
        let mut decision = draw(if fresh.is_empty() { &looping } else { &fresh }, &mut self.rng)?;
        decision.reason.insert_str(0, "no rule matches: ");
        Ok(decision)
    }

    fn accept(&mut self, view: &View, proposal: Proposal) -> Decision {
        let Proposal { action, confidence, closeness, rule: index, .. } = proposal;
        let (Rule { name, why, confidence: base, .. }, success) =
            (&self.rules.0[index], self.successes[index].rate);
        let why = why.clone().unwrap_or_else(|| view.describe(action));
        let reason = format!("{name}: {why} (base {base:.2} x match {closeness:.2} x success {success:.2})");
        self.awaited = Some((proposal, ActionId::of_action(view, action)));
        Decision { action, source: Source::Rule, confidence, reason }
    }

    fn learn(&mut self, view: &View) {
        let awaited = self.awaited.take();
        let since = self.memory.observe(view);
        if !matches!(since, Since::Nothing) {
            self.half_done = None;
        }
        match since {
            Since::Nothing | Since::Gap => {}
            Since::Start => self.successes.iter_mut().for_each(SuccessRate::retry_all),
            Since::Step(record) => {
                self.successes.iter_mut().for_each(SuccessRate::recover);
                if let Some(field) = self.memory.forms.just_filled {
                    self.successes.iter_mut().for_each(|success| success.retry_controls(field));
                }
                if let Some((proposal, _)) = awaited.filter(|(_, id)| *id == ActionId::of_record(record)) {
                    self.count_outcome(proposal, record, view);
                }
            }
        }
    }

    fn count_outcome(&mut self, proposal: Proposal, record: &Record, view: &View) {
        let rule = &self.rules.0[proposal.rule];
        let succeeded = match (record.outcome, rule.expect, &proposal.subject) {
            (Outcome::Pending, ..) => return self.half_done = Some(proposal),
            (Outcome::Blocked, ..) => false,
            (outcome, Expect::Effect, _) => outcome != Outcome::NoEffect,
            (_, Expect::Gone, Subject::Control(id)) => view.page.controls.iter().all(|it| it.id != *id),
            (_, Expect::Gone, Subject::Page(_)) => !rule.page.holds(&Context::new(view, &self.memory)),
        };
        let success = &mut self.successes[proposal.rule];
        if succeeded {
            success.succeed(&proposal.subject);
        } else {
            success.fail(proposal.subject, rule.patience);
        }
    }
}

/// The rule's best action on this page, with what it acts on and the closeness of the match.
fn best_action(
    rule: &Rule,
    success: &SuccessRate,
    observation: &Observation,
    context: &Context,
    rng: &mut ChaCha8Rng,
) -> Option<(Action, Subject, f32)> {
    if !rule.page.holds(context) {
        return None;
    }
    let is_open = |action, subject: &Subject| {
        // A rule with `patience` means to repeat itself, and has its own bound on that.
        let is_retry = success.has_given_up(subject, 1);
        !success.has_given_up(subject, rule.patience)
            && (is_retry || !context.memory.would_loop(context.view, action))
    };
    let verb = match rule.verb {
        AnyVerb::Control(verb) => verb,
        AnyVerb::Page(verb) => {
            let (action, subject) = (Action::Page(verb), Subject::Page(context.view.page.url.clone()));
            return (observation.allows(action) && is_open(action, &subject))
                .then_some((action, subject, 1.0));
        }
    };
    let allowed =
        context.candidates.iter().filter(|candidate| observation.allows(Action::Slot(candidate.slot, verb)));
    let matching = allowed.filter_map(|candidate| {
        let closeness =
            rule.control.as_ref().map_or(Some(1.0), |wanted| wanted.closeness(candidate, verb, context))?;
        let (action, subject) = (Action::Slot(candidate.slot, verb), Subject::Control(candidate.control.id));
        if !is_open(action, &subject) || !has_wanted_option(rule, candidate) {
            return None;
        }
        let preferred =
            rule.prefer.iter().map(|wanted| wanted.closeness(candidate, verb, context).unwrap_or(0.0));
        let distance = match rule.order {
            Order::Random => 0,
            Order::Rarest => context.memory.actions_around(candidate.control),
            Order::First => candidate.index,
            Order::Nearest => context.memory.forms.distance_from_last_filled(candidate.index),
        };
        let fit: Vec<f32> = preferred.chain([closeness]).collect();
        Some(((fit, Reverse(distance), rng.random::<u32>()), (action, subject, closeness)))
    });
    matching.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, best)| best)
}

/// A rule that names an option does not open a select without it, nor one where it is chosen already.
fn has_wanted_option(rule: &Rule, candidate: &Candidate) -> bool {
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
            Item::Choice { index, text } => (text.as_str(), view.control(0)?.options.get(*index)),
            // Which words of a goal belong in a field is for a model to say, unless the rule names them.
            Item::Span { text, .. } => (rule.pick.as_ref().and(Some(text.as_str()))?, None),
            _ => (view.text(slot), None),
        };
        let closeness = rule.pick.as_ref().map_or(Some(1.0), |wanted| wanted.closeness(&Text::new(text)))?;
        let is_idle = option.is_some_and(|option| option.blank || option.selected);
        Some((closeness, (is_idle, held.tries.total, rng.random::<u32>()), action))
    });
    ranked.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))).map(|(.., action)| action)
}

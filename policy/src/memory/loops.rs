//! Detects loops in the steps since anything new was reached.

use std::collections::VecDeque;

use domgym_env::{Action, ControlId, Interaction, Outcome, PageVerb, Record, Verb, View};

/// Older steps are forgotten, so that no action is ruled out for good.
const LENGTH: usize = 30;
const LONGEST_CYCLE: usize = 6;
const MAX_REPEATS: usize = 3;
const MAX_IDLE_REPEATS: usize = 2;

/// A verb of the flat action space, apart from the slot that it is applied to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AnyVerb {
    Page(PageVerb),
    Control(Verb),
}

/// An action named by what it acts on, since slots change from step to step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ActionId {
    /// None for what the flat action space does not have.
    verb: Option<AnyVerb>,
    target: Option<ControlId>,
}

/// Latest first.
#[derive(Debug, Default)]
pub(super) struct RecentSteps(VecDeque<RecentStep>);

#[derive(Debug)]
struct RecentStep {
    /// The state that it was taken in, and the action.
    key: (u32, ActionId),
    idle: bool,
}

impl ActionId {
    /// How history will record `action`. A second pick is recorded as the action that it completes.
    pub fn of_action(view: &View, action: Action) -> Self {
        let (verb, control) = match (action, view.pending) {
            (Action::Page(verb), _) => (AnyVerb::Page(verb), None),
            (Action::Slot(_, Verb::Pick), Some(pending)) => (AnyVerb::Control(pending), view.control(0)),
            (Action::Slot(slot, verb), _) => (AnyVerb::Control(verb), view.control(slot)),
        };
        Self { verb: Some(verb), target: control.map(|control| control.id) }
    }

    pub fn of_record(record: &Record) -> Self {
        let verb = match &record.interaction {
            Interaction::Page(verb) => Some(AnyVerb::Page(*verb)),
            other => other.verb().map(AnyVerb::Control),
        };
        Self { verb, target: record.target().map(|target| target.id) }
    }
}

impl RecentSteps {
    pub fn push(&mut self, state: u32, taken: ActionId, outcome: Outcome) {
        self.0.truncate(LENGTH - 1);
        let idle = matches!(outcome, Outcome::NoEffect | Outcome::Blocked);
        self.0.push_front(RecentStep { key: (state, taken), idle });
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn would_loop(&self, state: u32, intended: ActionId) -> bool {
        let key = (state, intended);
        let repeats = || self.0.iter().filter(|step| step.key == key);
        // Many links lead to one error page, and the way out of it is the same each time.
        let is_back = intended.verb == Some(AnyVerb::Page(PageVerb::Back));
        (!is_back && repeats().count() >= MAX_REPEATS)
            || repeats().filter(|step| step.idle).count() >= MAX_IDLE_REPEATS
            || (!is_back && (1..=LONGEST_CYCLE).any(|period| self.starts_third_cycle(key, period)))
    }

    fn starts_third_cycle(&self, key: (u32, ActionId), period: usize) -> bool {
        self.0.len() >= 2 * period
            && self.0[period - 1].key == key
            && (0..period).all(|age| self.0[age].key == self.0[age + period].key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a click that changed something, a capital one that did not, and `<` is going back.
    fn loops(steps: &str, next: char) -> bool {
        let action = |letter: char| match letter {
            '<' => ActionId { verb: Some(AnyVerb::Page(PageVerb::Back)), target: None },
            _ => ActionId {
                verb: Some(AnyVerb::Control(Verb::Click)),
                target: Some(ControlId(letter.to_ascii_lowercase().into())),
            },
        };
        let mut recent = RecentSteps::default();
        for letter in steps.chars() {
            recent.push(
                0,
                action(letter),
                if letter.is_uppercase() { Outcome::NoEffect } else { Outcome::Changed },
            );
        }
        recent.would_loop(0, action(next))
    }

    #[test]
    fn repeats_and_cycles_are_loops() {
        for (steps, next) in
            [("aa", 'a'), ("abab", 'a'), ("xabcabc", 'a'), ("abacad", 'a'), ("AbAc", 'a'), ("a<a<", 'a')]
        {
            assert!(loops(steps, next), "{steps} then {next}");
        }
    }

    #[test]
    fn a_second_try_a_way_out_and_an_old_habit_are_not() {
        let long_ago = format!("aaa{}", "x".repeat(LENGTH));
        for (steps, next) in [("a", 'a'), ("abab", 'c'), ("abac", 'a'), ("a<b<c<d", '<'), (&long_ago, 'a')] {
            assert!(!loops(steps, next), "{steps} then {next}");
        }
    }
}

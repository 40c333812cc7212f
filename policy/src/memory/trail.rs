//! The guard against loops: the steps since anything new was reached.

use std::collections::VecDeque;

use domgym_env::{Outcome, PageVerb};

use super::Move;

/// Older steps are forgotten, so that no action is barred for good.
const LENGTH: usize = 30;
const LONGEST_CYCLE: usize = 6;
const MAX_REPEATS: usize = 3;
const MAX_IDLE_REPEATS: usize = 2;

/// Latest first.
#[derive(Debug, Default)]
pub(super) struct Trail(VecDeque<Footstep>);

#[derive(Debug)]
struct Footstep {
    /// The state that it was taken in, and the action.
    key: (u32, Move),
    idle: bool,
}

impl Trail {
    pub fn push(&mut self, state: u32, taken: Move, outcome: Outcome) {
        self.0.truncate(LENGTH - 1);
        let idle = matches!(outcome, Outcome::NoEffect | Outcome::Blocked);
        self.0.push_front(Footstep { key: (state, taken), idle });
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn would_loop(&self, state: u32, intended: Move) -> bool {
        let key = (state, intended);
        let repeats = || self.0.iter().filter(|step| step.key == key);
        // Many links lead to one error page, and the way out of it is the same each time.
        let is_retreat = intended.verb == Some(PageVerb::Back.name());
        (!is_retreat && repeats().count() >= MAX_REPEATS)
            || repeats().filter(|step| step.idle).count() >= MAX_IDLE_REPEATS
            || (!is_retreat && (1..=LONGEST_CYCLE).any(|period| self.starts_third_lap(key, period)))
    }

    fn starts_third_lap(&self, key: (u32, Move), period: usize) -> bool {
        self.0.len() >= 2 * period
            && self.0[period - 1].key == key
            && (0..period).all(|age| self.0[age].key == self.0[age + period].key)
    }
}

#[cfg(test)]
mod tests {
    use domgym_env::ControlId;

    use super::*;

    /// A letter is a click that changed something, a capital one that did not, and `<` is going back.
    fn loops(steps: &str, next: char) -> bool {
        let action = |letter: char| match letter {
            '<' => Move { verb: Some("back"), target: None },
            _ => Move { verb: Some("click"), target: Some(ControlId(letter.to_ascii_lowercase().into())) },
        };
        let mut trail = Trail::default();
        for letter in steps.chars() {
            trail.push(
                0,
                action(letter),
                if letter.is_uppercase() { Outcome::NoEffect } else { Outcome::Changed },
            );
        }
        trail.would_loop(0, action(next))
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

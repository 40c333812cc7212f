//! Evenly spaced whole numbers between limits: what `min`, `max` and `step` allow, in any unit.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// Which end of a range a field is, with the text in the other end's field.
#[derive(Debug, Clone, Copy)]
pub(super) enum Side<'a> {
    Start(&'a str),
    End(&'a str),
}

/// Limits that are both included. Either may be missing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Bounds<T> {
    pub low: Option<T>,
    pub high: Option<T>,
}

impl<T> Default for Bounds<T> {
    fn default() -> Self {
        Self { low: None, high: None }
    }
}

impl<T: Copy + Ord> Bounds<T> {
    pub fn between(low: T, high: T) -> Self {
        Self { low: Some(low), high: Some(high) }
    }

    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Bounds<U> {
        Bounds { low: self.low.map(&convert), high: self.high.map(&convert) }
    }

    /// These bounds, tightened by each limit of `other` that leaves room.
    pub fn narrowed(self, other: Self) -> Self {
        let low = self.low.max(other.low.filter(|low| self.high.is_none_or(|high| *low <= high)));
        let high = other.high.filter(|high| low.is_none_or(|low| low <= *high));
        Self { low, high: self.high.into_iter().chain(high).min() }
    }
}

/// The numbers `base + n * step` within `bounds`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grid {
    pub bounds: Bounds<i128>,
    pub base: i128,
    pub step: i128,
}

impl Grid {
    /// This grid within `preferred`, if any of its points lie there.
    pub fn preferring(self, preferred: Bounds<i128>) -> Self {
        let narrowed = Self { bounds: self.bounds.narrowed(preferred), ..self };
        if narrowed.is_empty() { self } else { narrowed }
    }

    pub fn holds(self, number: i128) -> bool {
        let exactly = Bounds::between(number, number);
        self.round_down(number) == number && self.bounds.narrowed(exactly) == exactly
    }

    pub fn is_empty(self) -> bool {
        self.first().zip(self.last()).is_some_and(|(first, last)| first > last)
    }

    pub fn first(self) -> Option<i128> {
        self.bounds.low.map(|low| self.round_down(low + self.step - 1))
    }

    pub fn last(self) -> Option<i128> {
        self.bounds.high.map(|high| self.round_down(high))
    }

    /// A point in the `usual` range, which slides as far as it must to lie within the bounds.
    ///
    /// The start of a range comes from its first half and the end from its second, and each keeps to its
    /// side of the other end, which `parse` reads.
    pub fn pick(
        self,
        usual: (i128, i128),
        side: Option<Side>,
        parse: impl Fn(&str) -> Option<i128>,
        rng: &mut ChaCha8Rng,
    ) -> i128 {
        let beside = |margin: i128| match side {
            Some(Side::Start(end)) => Bounds { low: None, high: parse(end).map(|end| end - margin) },
            Some(Side::End(start)) => Bounds { low: parse(start).map(|start| start + margin), high: None },
            None => Bounds::default(),
        };
        let grid = self.preferring(beside(0)).preferring(beside(1));
        let (first, last) = (grid.first(), grid.last());
        let (mut low, mut high) = (grid.round_down(usual.0 + grid.step - 1), grid.round_down(usual.1));
        high = high.max(low + if side.is_some() { grid.step } else { 0 });
        let width = high - low;
        if let Some(last) = last.filter(|last| *last < high) {
            (low, high) = (if last <= low { last - width } else { low }, last);
        }
        if let Some(first) = first.filter(|first| *first > low) {
            let slid = (first + width).min(last.unwrap_or(i128::MAX)).max(first);
            (low, high) = (first, if first >= high { slid } else { high });
        }
        let steps = (high - low) / grid.step;
        let choices = match side {
            Some(Side::Start(_)) => 0..=(steps - 1).max(0) / 2,
            Some(Side::End(_)) => (steps / 2 + 1).min(steps)..=steps,
            None => 0..=steps,
        };
        low + rng.random_range(choices) * grid.step
    }

    fn round_down(self, number: i128) -> i128 {
        number - (number - self.base).rem_euclid(self.step)
    }
}

//! Writes a row of features. The code that fills the columns also names them, so the two cannot drift.

use std::hash::Hasher;

use crate::text::{StableHasher, hash, stem};

/// A count of this or more reads as 1.
const LARGE_COUNT: f32 = 100.0;
const MOST_HASHED_WORDS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Row {
    pub values: Vec<f32>,
    /// Collected only when the layout is asked for.
    pub names: Option<Vec<String>>,
}

impl Row {
    /// The names of the columns that `write` fills.
    pub fn names_of(write: impl FnOnce(&mut Self)) -> Vec<String> {
        let mut row = Self { values: Vec::new(), names: Some(Vec::new()) };
        write(&mut row);
        row.names.unwrap_or_default()
    }

    /// A number, held to between -1 and 1.
    pub fn number(&mut self, name: &str, value: f32) {
        self.member("", name, value);
    }

    pub fn flag(&mut self, name: &str, holds: bool) {
        self.number(name, f32::from(holds));
    }

    /// A count, on a logarithmic scale.
    pub fn count(&mut self, name: &str, count: usize) {
        self.number(name, if count == 0 { 0.0 } else { (count as f32).ln_1p() / LARGE_COUNT.ln_1p() });
    }

    /// `part` of `whole`, or 0 if there is no whole.
    pub fn share(&mut self, name: &str, part: f32, whole: f32) {
        self.number(name, if whole > 0.0 { part / whole } else { 0.0 });
    }

    /// One column for each named truth.
    pub fn flags<'a>(&mut self, group: &str, members: impl IntoIterator<Item = (&'a str, bool)>) {
        members.into_iter().for_each(|(name, holds)| self.member(group, name, f32::from(holds)));
    }

    /// One column for each of `values`.
    pub fn numbers(&mut self, group: &str, values: impl Iterator<Item = f32>) {
        let start = self.values.len();
        self.values.extend(values.map(|value| value.clamp(-1.0, 1.0)));
        if let Some(names) = &mut self.names {
            names.extend((0..self.values.len() - start).map(|index| format!("{group}.{index}")));
        }
    }

    /// Any number, on three scales.
    pub fn magnitude(&mut self, group: &str, value: f64) {
        self.member(group, "small", value as f32 / 3.0);
        self.member(group, "medium", value as f32 / 30.0);
        self.member(group, "large", (value.abs().ln_1p() * value.signum() / 14.0) as f32);
    }

    /// The sign of a difference, if there is one.
    pub fn sign(&mut self, group: &str, difference: Option<f64>) {
        let is = |holds: fn(f64) -> bool| difference.is_some_and(holds);
        self.flags(
            group,
            [("equal", is(|it| it == 0.0)), ("less", is(|it| it < 0.0)), ("greater", is(|it| it > 0.0))],
        );
    }

    /// Words hashed into `width` columns, as a vector of length 1. Each word also adds its first
    /// letters, so that its inflections lie close.
    pub fn words<'a>(&mut self, group: &str, width: usize, words: impl Iterator<Item = &'a str>) {
        let start = self.values.len();
        self.values.resize(start + width, 0.0);
        if let Some(names) = &mut self.names {
            names.extend((0..width).map(|index| format!("{group}.{index}")));
        }
        let columns = &mut self.values[start..];
        for word in words.take(MOST_HASHED_WORDS) {
            let whole = hash(word);
            for bits in [whole, whole >> 32, StableHasher::default().text(stem(word)).number(0).finish()] {
                columns[(bits >> 1) as u16 as usize % width] += if bits & 1 == 0 { 1.0 } else { -1.0 };
            }
        }
        let length = columns.iter().map(|value| value * value).sum::<f32>().sqrt().max(1.0);
        columns.iter_mut().for_each(|value| *value /= length);
    }

    /// The columns that `write` fills, as item `index` of `group`.
    pub fn item(&mut self, group: &str, index: usize, write: impl FnOnce(&mut Self)) {
        let start = self.values.len();
        write(self);
        for name in self.names.iter_mut().flat_map(|names| &mut names[start..]) {
            *name = format!("{group}.{index}.{name}");
        }
    }

    pub fn member(&mut self, group: &str, name: &str, value: f32) {
        self.values.push(if value.is_nan() { 0.0 } else { value.clamp(-1.0, 1.0) });
        if let Some(names) = &mut self.names {
            names.push(if group.is_empty() { name.to_owned() } else { format!("{group}.{name}") });
        }
    }
}

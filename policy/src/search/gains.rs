//! Remembers which actions reached new code, so that a later run can take those first.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// An untried action scores about 1. So does one that is known to reach so many functions and lines in a step.
const CODE_OF_UNTRIED: f32 = 3.0;
const HIGHEST_SCORE: f32 = 16.0;

/// By the key of an action that was untried then.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Gains {
    earlier: FxHashMap<u32, Gain>,
    #[serde(skip)]
    own: FxHashMap<u32, Gain>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Gain {
    /// The last try that gained. Only edge values have several.
    tries: u32,
    /// Functions and lines, for each step that a try took.
    code: f32,
}

impl Gains {
    /// Counts the `code` that was new at the try of `key` with the number `tries`.
    pub fn add(&mut self, key: u32, tries: u32, code: f32) {
        let gain = self.own.entry(key).or_default();
        *gain = Gain { tries: gain.tries.max(tries), code: gain.code + code };
    }

    /// Some if an earlier run has gained by more tries of `key` than this one's `tries`.
    pub fn score(&self, key: u32, tries: impl FnOnce() -> u32) -> Option<f32> {
        let gain = self.earlier.get(&key).filter(|gain| tries() < gain.tries)?;
        Some((gain.code / gain.tries as f32 / CODE_OF_UNTRIED).sqrt().min(HIGHEST_SCORE))
    }

    pub fn are_inherited(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Keeps this run's, and the earlier ones that it has not come to.
    pub fn reset_for_next_run(&mut self, tries: impl Fn(u32) -> u32) {
        self.earlier.retain(|key, gain| tries(*key) < gain.tries);
        self.earlier.extend(self.own.drain());
    }
}

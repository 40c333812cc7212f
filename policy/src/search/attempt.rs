//! An action that was untried, with what came of it.

use serde::{Deserialize, Serialize};

/// A control that no page had before counts as so many lines, since it leads on to them.
const LINES_PER_CONTROL: usize = 3;

/// What a step has added to its run.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Reached {
    /// Functions in the browser, and lines on the server.
    pub code: usize,
    /// Kinds of control.
    pub controls: usize,
}

/// An untried action, with the steps that finish the form which it began.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attempt {
    /// The key by which it was untried, and the number of this try.
    pub(super) key: u32,
    pub(super) tries: u32,
    /// Empty unless the search learns from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) features: Vec<u32>,
    /// Before what the run had learned.
    pub(super) score: f32,
    pub(super) steps: u32,
    #[serde(flatten)]
    pub(super) reached: Reached,
}

impl Attempt {
    pub(super) fn add_step(&mut self, Reached { code, controls }: Reached) {
        self.steps += 1;
        self.reached = Reached { code: self.reached.code + code, controls: self.reached.controls + controls };
    }

    /// The square root keeps the order of gains per step, and tames the few that are huge.
    pub(super) fn reward(&self) -> f32 {
        ((self.reached.code + LINES_PER_CONTROL * self.reached.controls) as f32 / self.steps as f32).sqrt()
    }

    pub(super) fn teaches(&self) -> bool {
        !self.features.is_empty()
    }
}

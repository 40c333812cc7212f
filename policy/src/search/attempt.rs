//! An action that was untried, with what came of it.

use serde::{Deserialize, Serialize};

/// A control that no page had before counts as so many lines, since it leads on to them.
const LINES_PER_CONTROL: usize = 3;
/// What a write stores leads on to more, and experiments start from it.
const LINES_PER_WRITE: usize = 50;
/// Bugs are what a hunt is for, and the values that show them reach little code.
const LINES_PER_FINDING: usize = 200;

/// What a step has added to its run.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Reached {
    /// Functions in the browser, and lines on the server.
    pub code: usize,
    /// Kinds of control.
    pub controls: usize,
    /// Routes that accepted a write.
    pub writes: usize,
    /// Distinct bugs.
    pub findings: usize,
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
    pub(super) fn add_step(&mut self, Reached { code, controls, writes, findings }: Reached) {
        self.steps += 1;
        self.reached.code += code;
        self.reached.controls += controls;
        self.reached.writes += writes;
        self.reached.findings += findings;
    }

    /// Of all its steps. The square root tames the few gains that are huge.
    pub(super) fn reward(&self) -> f32 {
        let Reached { code, controls, writes, findings } = self.reached;
        ((code + LINES_PER_CONTROL * controls + LINES_PER_WRITE * writes + LINES_PER_FINDING * findings)
            as f32)
            .sqrt()
    }

    pub(super) fn teaches(&self) -> bool {
        !self.features.is_empty()
    }
}

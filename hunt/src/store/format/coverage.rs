//! How much a run reached, and when.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A point in the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunPoint {
    /// How many steps had been taken.
    pub step: u64,
    /// Seconds of exploring.
    #[schemars(range(min = 0))]
    pub seconds: f64,
}

/// How much had been reached at one point of the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TimelinePoint {
    #[serde(flatten)]
    pub at: RunPoint,
    pub functions: usize,
    /// Of `app.source`.
    #[serde(default)]
    pub lines: usize,
    pub states: usize,
    pub routes: usize,
    /// Distinct writing routes.
    pub writes: usize,
    pub findings: usize,
}

/// How varied the run was. An action is a verb with the kind of control that it was used on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diversity {
    /// In bits.
    #[schemars(range(min = 0))]
    pub action_entropy: f64,
    /// In bits, of the states in which steps ended.
    #[schemars(range(min = 0))]
    pub state_entropy: f64,
    /// Distinct runs of three actions within an episode.
    pub action_trigrams: usize,
    #[schemars(range(min = 0, max = 1))]
    pub no_effect_share: f64,
    /// When the first finding showed that was then confirmed.
    pub first_fault: Option<RunPoint>,
}

//! What the skills `explore` and `replay` need from the crates above this one.

use std::num::NonZeroU64;
use std::path::Path;

use domgym_env::duration::Time;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::settings::Settings;

#[async_trait::async_trait(?Send)]
pub trait Hunter: Send {
    /// Writes a run to the folder `out`.
    async fn explore(&self, settings: &Settings, limits: Limits, out: &Path) -> Result<Exploration>;
    fn has_finding(&self, run: &Path, id: &str) -> bool;
    /// Replays from the start page of the run in the folder `run`.
    async fn replay(&self, settings: Settings, run: &Path, id: &str) -> Result<Replayed>;
}

pub struct Limits {
    /// For exploring, and again for confirming.
    pub time: Time,
    pub steps: Option<NonZeroU64>,
    pub seed: Option<u64>,
}

/// What a [`Hunter`] found.
pub struct Exploration {
    pub steps: u64,
    pub findings: Vec<FindingSummary>,
    pub caveat: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingSummary {
    pub id: String,
    pub kind: &'static str,
    pub message: String,
    /// Whether a replay showed it again.
    pub confirmed: bool,
    pub steps: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Replayed {
    /// still there, still fails (in another way), fixed, or not followed.
    pub result: &'static str,
    pub obstacle: Option<String>,
}

//! How one step went.

use domgym_env::{Page, Role};
use serde::{Deserialize, Serialize};

use crate::evidence::RawEvidence;

/// In CSS pixels: as far as a longer word beside it may push a control.
const SAME_POSITION: f32 = 24.0;

#[derive(Debug, Default)]
pub struct StepOutcome {
    /// The control that the step resolved to, in words, and where that is.
    pub control: Option<(String, ControlPosition)>,
    pub lookup: Option<Lookup>,
    /// What was done to get overlays out of its way.
    pub cleared: Vec<String>,
    /// The texts of those among them that had come in answer to a step.
    pub dismissed: Vec<String>,
    /// The steps that a model planned for `act`, with those that went wrong.
    pub planned: Vec<String>,
    /// Each with its name, which is empty for what `see` saw.
    pub evidence: Vec<(String, RawEvidence)>,
    pub failure: Option<String>,
    /// Whether no control matched its name at all.
    pub found_nothing: bool,
}

/// How a step's control, or plan, compares with that of the last run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    First,
    Cached,
    /// Its text or position has changed.
    FoundAgain,
}

/// A control's text and position, as they are cached between runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ControlPosition {
    pub role: Role,
    name: String,
    path: String,
    /// In the document.
    corner: [f32; 2],
}

impl StepOutcome {
    /// It has failed if one of the pieces is missing.
    pub fn of_reading(evidence: Vec<(String, RawEvidence)>) -> Self {
        let missing = |(name, found): &(String, RawEvidence)| {
            Some(format!("`{name}` is missing: {}", found.fields.as_ref().err()?))
        };
        Self { failure: evidence.iter().find_map(missing), evidence, ..Self::default() }
    }

    /// The same, with the evidence that was `read` for it.
    pub fn after(mut self, read: Self) -> Self {
        self.evidence.splice(0..0, read.evidence);
        Self { failure: read.failure.or(self.failure), ..self }
    }

    pub fn failed(cause: String) -> Self {
        Self { failure: Some(cause), ..Self::default() }
    }
}

impl ControlPosition {
    pub fn of(page: &Page, index: usize) -> Self {
        let control = &page.controls[index];
        let corner = [control.rect[0], control.rect[1] + page.scroll.top];
        Self { role: control.role, name: control.name.clone(), path: control.path.clone(), corner }
    }

    pub fn compare(&self, cached: Option<&Self>) -> Lookup {
        let Some(cached) = cached else { return Lookup::First };
        let is_near = self.corner.iter().zip(cached.corner).all(|(a, b)| (a - b).abs() <= SAME_POSITION);
        let is_same = (self.role, &self.name, &self.path) == (cached.role, &cached.name, &cached.path);
        if is_near && is_same { Lookup::Cached } else { Lookup::FoundAgain }
    }
}

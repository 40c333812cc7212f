//! Checks and their verdicts: functions of plain data, in which no model has a say.

mod amount;
mod check;
mod datum;
mod equality;
mod facts;
mod sequence;
mod sum;
mod template;
#[cfg(test)]
mod tests;
mod time;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::amount::{Mark, Reading as AmountReading, read as read_amount};
pub use self::check::Check;
pub use self::datum::{Datum, Kind, hex};
pub use self::facts::{Fact, Facts, Field, Source, is_name};
pub use self::template::{Escape, Template};

/// From best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    /// The evidence is missing, unclear, or only the page's word.
    #[default]
    Unverified,
    Failed,
}

/// What a check came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub check: String,
    pub verdict: Verdict,
    pub message: String,
    /// The ids of the pieces that it rests on.
    pub evidence: Vec<String>,
}

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
        }
    }
}

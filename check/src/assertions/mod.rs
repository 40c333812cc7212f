//! Checks and their verdicts: functions of plain data, in which no model has a say.

mod amount;
mod check;
mod equality;
mod rows;
mod scalar;
mod sequence;
mod sum;
mod template;
#[cfg(test)]
mod tests;
mod time;
mod variables;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::amount::{DecimalMark, Reading as AmountReading, read as read_amount};
pub use self::check::Check;
pub use self::scalar::{Kind, Scalar, hex};
pub use self::template::{Escape, environment_value, from_environment, placeholders, with_stand_in};
pub use self::variables::{Field, Source, Values, Variable, Variables, is_name, root};

/// From best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Passed,
    /// It passed only on a retry. No single check has this verdict.
    #[schemars(skip)]
    Flaky,
    /// The evidence is missing, unclear, or only the page's word.
    #[default]
    Unverified,
    Failed,
}

/// What a check came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub check: String,
    pub verdict: Verdict,
    pub message: String,
    /// The ids of the pieces that it rests on.
    pub evidence: Vec<String>,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

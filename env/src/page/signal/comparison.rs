//! What an experiment expected of the app, and what it saw.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The two sides of a bug that throws nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// What should have happened, as a sentence.
    pub expected: String,
    /// What happened instead.
    pub actual: String,
    /// The same expectation, for a test.
    pub assertion: Assertion,
}

/// What holds after the last step once the bug is fixed. Texts are compared without regard to case or white space.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "that", rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each variant's sentence names its fields")]
pub enum Assertion {
    /// The page or one of its fields shows `text`. With `record`, it is in the row that shows that, if one does.
    Shows { text: String, record: Option<String> },
    /// The opposite.
    Lacks { text: String, record: Option<String> },
    /// The control with the name `field` holds `value`, which for a checkbox is `true` or `false`.
    Holds { field: String, value: String },
    /// Before the last step, the page did not show `text` outside its fields, and no dialog had said it.
    Lacked { text: String },
    /// The last step changed none of the texts outside fields that read like `text`, whatever their numbers.
    Unchanged { text: String },
    /// The last step changed neither the name, the value nor the tick of the control that step number `step` used.
    /// Steps count from 0.
    ControlUnchanged { step: usize },
    /// No list shows `text` in two of its rows.
    Once { text: String },
    /// No marker element holds `text`.
    NoElement { text: String },
    /// The cell `first` did not come before the cell `second`, on this page or those before it.
    NotBefore { first: String, second: String },
    /// From the page that showed `row` to the last one, the list has as many rows as the number in `total` says.
    /// The last step leads to the next page.
    Complete { row: String, total: String },
    /// Only domgym can check it, by replaying the steps.
    Replayed,
}

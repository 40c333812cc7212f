//! What the event handlers note during a step, for the operation that ends it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::driver::Activity;
use crate::page::Hindrance;

/// What has happened since the last step ended.
#[derive(Debug, Default)]
pub(crate) struct StepLog {
    pub dialogs: Vec<String>,
    pub warnings: Vec<String>,
    pub hindrances: BTreeSet<Hindrance>,
    /// Whether the step loads an address that we chose.
    pub is_visit: bool,
    pub activity: Activity,
    pub navigations: u32,
    pub failed_requests: u32,
    pub popups_expected: u32,
    pub had_effect: bool,
    pub app_down: bool,
    /// Why we blocked a request.
    pub refusal: Option<String>,
    /// The foreign origin that a tab was kept from.
    pub blocked_origin: Option<String>,
    /// The requests that have been given the HTTP password.
    pub challenged: Vec<String>,
    /// The node of a file input that is waiting for a file.
    pub file_input: Option<i64>,
    /// The data of a drag that the page has begun.
    pub drag: Option<Value>,
    /// The commands that have asked for coverage, and whether the page has been idle since the last.
    pub coverage_requests: Vec<u64>,
    pub is_covered: bool,
}

impl StepLog {
    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

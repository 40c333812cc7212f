//! How well a rule has done lately.

use std::collections::HashMap;

use domgym_env::ControlId;

/// The weight of the latest outcome. Two failures in a row take a rule of 0.9 below the default threshold.
const LEARNING_RATE: f32 = 0.2;
/// The share of what was lost that each step gives back, so that a sunk rule gets another chance.
const RECOVERY_RATE: f32 = 0.02;

#[derive(Debug, Clone)]
pub(super) struct Standing {
    success: f32,
    /// Failures in a row.
    failures: HashMap<Subject, u32>,
}

/// What a rule acted on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Control(ControlId),
    /// The page with this address.
    Page(String),
}

impl Default for Standing {
    fn default() -> Self {
        Self { success: 1.0, failures: HashMap::new() }
    }
}

impl Standing {
    /// From 0 to 1.
    pub fn success(&self) -> f32 {
        self.success
    }

    pub fn has_given_up(&self, subject: &Subject, patience: u32) -> bool {
        self.failures.get(subject).is_some_and(|failures| *failures >= patience)
    }

    pub fn succeed(&mut self, subject: &Subject) {
        self.failures.remove(subject);
        self.success += LEARNING_RATE * (1.0 - self.success);
    }

    /// Only the failure that uses up its patience costs the rule anything.
    pub fn fail(&mut self, subject: Subject, patience: u32) {
        let failures = self.failures.entry(subject).or_default();
        *failures += 1;
        if *failures >= patience {
            self.success -= LEARNING_RATE * self.success;
        }
    }

    pub fn recover(&mut self) {
        self.success += RECOVERY_RATE * (1.0 - self.success);
    }

    /// A button that did nothing may work once a field has changed.
    pub fn forgive_controls(&mut self, except: ControlId) {
        self.failures.retain(|subject, _| !matches!(subject, Subject::Control(id) if *id != except));
    }

    pub fn forgive_all(&mut self) {
        self.failures.clear();
    }
}

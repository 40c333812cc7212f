//! How often a rule has succeeded lately, which scales its confidence.

use std::collections::HashMap;

use domgym_env::ControlId;

/// The weight of the latest outcome. Two failures in a row take a rule of 0.9 below the default threshold.
const LEARNING_RATE: f32 = 0.2;
/// The share of what was lost that each step gives back, so that a rule that has failed gets another chance.
const RECOVERY_RATE: f32 = 0.02;

#[derive(Debug, Clone)]
pub(super) struct SuccessRate {
    /// From 0 to 1.
    pub rate: f32,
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

impl Default for SuccessRate {
    fn default() -> Self {
        Self { rate: 1.0, failures: HashMap::new() }
    }
}

impl SuccessRate {
    pub fn has_given_up(&self, subject: &Subject, patience: u32) -> bool {
        self.failures.get(subject).is_some_and(|failures| *failures >= patience)
    }

    pub fn succeed(&mut self, subject: &Subject) {
        self.failures.remove(subject);
        self.rate += LEARNING_RATE * (1.0 - self.rate);
    }

    /// Only the failure that uses up its patience costs the rule anything.
    pub fn fail(&mut self, subject: Subject, patience: u32) {
        let failures = self.failures.entry(subject).or_default();
        *failures += 1;
        if *failures >= patience {
            self.rate -= LEARNING_RATE * self.rate;
        }
    }

    pub fn recover(&mut self) {
        self.rate += RECOVERY_RATE * (1.0 - self.rate);
    }

    /// A button that did nothing may work once a field has changed.
    pub fn retry_controls(&mut self, except: ControlId) {
        self.failures.retain(|subject, _| !matches!(subject, Subject::Control(id) if *id != except));
    }

    pub fn retry_all(&mut self) {
        self.failures.clear();
    }
}

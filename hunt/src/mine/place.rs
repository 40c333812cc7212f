//! A state of the app, with the clicks that lead there from the start page.

use std::collections::BTreeSet;
use std::sync::Arc;

use domgym_env::locator::Locator;
use domgym_env::steps::Instruction;
use domgym_env::template::literal;
use domgym_env::text::words;
use domgym_env::{Interaction, Page};

use super::records::{Record, singular};

/// The variable that names the record which a task is about.
pub const RECORD: &str = "record";
/// A shorter name may be part of a label by chance.
const SHORTEST_NAME_IN_LABEL: usize = 4;

/// Its texts are templates.
pub type Step = Interaction<Locator>;

#[derive(Debug, Clone, Default)]
pub struct Place {
    pub steps: Vec<Step>,
    /// The name of each step's control. It is empty where that is only a record's name.
    pub labels: Vec<String>,
    /// The record that the place is about, and the index of the step that chose it.
    pub record: Option<(Record, usize)>,
    /// A record that was chosen before, and holds this one.
    pub outer: Option<String>,
    /// An address that shows what so many of the steps lead to.
    pub shortcut: Option<(String, usize)>,
    /// The last address before that, which is mostly the list that the record is in.
    pub earlier_address: Option<String>,
    pub page: Arc<Page>,
    /// Those of the app's data.
    pub tables: Arc<BTreeSet<String>>,
}

impl Place {
    /// Its steps and then `more`, with a variable for the record's name.
    pub fn steps_for_any_record(&self, more: impl IntoIterator<Item = Step>) -> Vec<Step> {
        let steps = self.steps.iter().cloned().chain(more).enumerate();
        let general = |(at, step): (usize, Step)| match &self.record {
            Some((record, first)) if at >= *first => {
                let name = literal(&record.name);
                let is_in = |text: &str| text == name || name.len() >= SHORTEST_NAME_IN_LABEL;
                let general = |text: &String| {
                    if is_in(text) { text.replace(&name, &variable(RECORD)) } else { text.clone() }
                };
                step.map(|it| Locator {
                    name: it.name.as_ref().map(general),
                    near: it.near.as_ref().map(general),
                    ..it.clone()
                })
            }
            _ => step,
        };
        steps.map(general).collect()
    }

    /// Whether `label` is the plural of what one of the tables holds.
    pub fn lists_table(&self, label: &str) -> bool {
        let plural = words(label).concat();
        let noun = singular(&plural);
        noun != plural && noun.len() > 2 && self.tables.iter().any(|table| names(table, &noun))
    }

    /// The labels from the record's step on, or else all.
    pub fn last_labels(&self) -> &[String] {
        &self.labels[self.record.as_ref().map_or(0, |(_, step)| *step)..]
    }
}

/// Whether the name of `table` ends in `noun`.
pub fn names(table: &str, noun: &str) -> bool {
    singular(&words(table).concat()).ends_with(&words(noun).concat())
}

/// `name` as a placeholder.
pub fn variable(name: &str) -> String {
    format!("${{{name}}}")
}

pub fn map_texts(step: &Step, replace: impl FnMut(&str) -> String) -> Step {
    match Instruction::Interact(step.clone()).map_texts(replace) {
        Instruction::Interact(mapped) => mapped,
        _ => step.clone(),
    }
}

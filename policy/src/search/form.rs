//! Bounds the steps that a policy may spend on one form, and follows the edge values that go into it.

use domgym_env::{Action, ControlId, Flag, Label, Outcome, Record, Verb, View};

use super::keys::{ActionKeys, Candidate, subject_of};
use super::novelty::ActionCounts;
use crate::trajectory::is_filling;

/// A refused form may be corrected this many times in a row.
const MAX_CORRECTIONS: u32 = 3;
/// Entries in fields like one already filled, after which a form is submitted as it is and left. Some forms
/// grow a row for each that is filled, and refuse them all.
const MAX_REPEATED_ENTRIES: u32 = 8;

#[derive(Debug, Default)]
pub(super) struct FormBudget {
    /// Whether the policy may go on: the last step filled another field, or the form was refused.
    pub is_open: bool,
    /// The fields given a value since the last step that gave none.
    filled: Vec<ControlId>,
    /// Each entry since the form was begun, over all its refusals, with its field's subject.
    entries: Vec<(ControlId, u32)>,
    repeats: u32,
    refusals: u32,
    /// The [`Control::form`](domgym_env::Control::form) of the last entry.
    form: Option<u32>,
    /// The kind of the action that put an edge value into one of `filled`.
    pub edge_kind: Option<u32>,
    /// The field that last got an edge value, and what it held then.
    edge_field: Option<(ControlId, String)>,
}

impl FormBudget {
    /// Takes in a finished step that led to `view`.
    pub fn update(&mut self, counts: &ActionCounts, record: &Record, keys: Option<ActionKeys>, view: &View) {
        let control = view.target_of(record);
        let button = control.and_then(|control| view.page.submit_button(control));
        let can_succeed = button.is_none_or(|button| !counts.is_always_refused(subject_of(view, button)));
        let Some(field) = record.target().map(|target| target.id).filter(|_| is_filling(record)) else {
            let is_refused = self.was_refused(view) == Some(true);
            (self.filled, self.edge_kind) = Default::default();
            self.refusals = if is_refused { self.refusals + 1 } else { 0 };
            self.is_open = is_refused
                && self.refusals <= MAX_CORRECTIONS
                && self.repeats < MAX_REPEATED_ENTRIES
                && can_succeed;
            if !self.is_open {
                (self.entries, self.repeats) = Default::default();
            }
            return;
        };
        self.is_open = !self.filled.contains(&field) && record.outcome != Outcome::Blocked && can_succeed;
        self.filled.push(field);
        if let Some((control, keys)) = control.zip(keys) {
            let is_needed = control.is(Flag::Required) && self.entries.iter().all(|(id, _)| *id != field);
            self.repeats +=
                u32::from(!is_needed && self.entries.iter().any(|(_, other)| *other == keys.subject));
            self.entries.push((field, keys.subject));
            self.form = control.form;
        }
        if let Some(keys) = keys.filter(|keys| keys.valid_kind.is_some()) {
            self.edge_kind = Some(keys.kind);
            self.edge_field = control.map(|control| (field, control.value.clone()));
        }
    }

    /// Whether `view` refuses what was just entered. None if nothing was, or an edge value, which should be refused.
    pub fn was_refused(&self, view: &View) -> Option<bool> {
        (!self.filled.is_empty() && self.edge_kind.is_none()).then(|| {
            view.has(Label::Error) || view.page.controls.iter().any(|control| control.is(Flag::Invalid))
        })
    }

    /// The clicks that submit the form, if it has just used up its entries.
    pub fn forced_submissions(
        &mut self,
        counts: &ActionCounts,
        view: &View,
        candidates: &[Candidate],
    ) -> Vec<Action> {
        let is_due = self.repeats >= MAX_REPEATED_ENTRIES && std::mem::take(&mut self.is_open);
        let submits = |(action, keys): &&Candidate| {
            matches!(action, Action::Slot(_, Verb::Click))
                && view.control_of(*action).is_some_and(|it| it.form == self.form && it.is(Flag::Submit))
                && !counts.is_excluded(keys)
        };
        candidates.iter().filter(|_| is_due).filter(submits).map(|(action, _)| *action).collect()
    }

    /// The slot of the field that still holds the last edge value.
    pub fn edge_slot(&self, view: &View) -> Option<usize> {
        let (id, value) = self.edge_field.as_ref()?;
        (0..view.slots.len())
            .find(|slot| view.control(*slot).is_some_and(|it| it.id == *id && it.value == *value))
    }
}

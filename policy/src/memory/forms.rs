//! Follows the attempts at each form, for the rules' `form` conditions.
//!
//! An *attempt* runs from the first entry in a form until it is submitted or left. Attempts are counted
//! for each kind of field, and a form has the median of its fields' counts. So a form that every page
//! repeats is one form, even if a label differs, and one is new if half of its fields are.

use std::collections::{HashMap, HashSet};

use domgym_env::{Control, ControlId, Flag, FormProgress, Outcome, Page, Record, Role, Verb};
use itertools::Itertools;
use serde::Deserialize;

use super::grouping::{forms_of, is_field};
use super::hash_without_digits;
use crate::trajectory::is_filling;

/// An attempt is over after this many steps without an entry.
const MAX_IDLE_STEPS: u32 = 4;

#[derive(Debug, Default)]
pub(crate) struct FormAttempts {
    attempt: Option<Attempt>,
    /// The fields of the form that was submitted last, while it still shows with an error.
    refused: HashSet<u64>,
    refusals: u32,
    attempts: HashMap<u64, u32>,
    /// The field that the last step gave a value.
    pub just_filled: Option<ControlId>,
    /// The index of the attempt's latest field among the page's controls.
    last_filled: usize,
    forms: Vec<Form>,
    /// For each control of the page, the index of its form.
    members: Vec<Option<usize>>,
}

/// What rules can ask about a form. The default is that of a control outside any.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FormState {
    pub status: Status,
    pub progress: FormProgress,
    /// Whether its way of submitting is disabled.
    pub locked: bool,
    /// Attempts that are over.
    pub attempts: u32,
    /// Refusals in a row.
    pub refusals: u32,
    /// Entries in the present attempt.
    pub filled: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    /// The control is in no form.
    #[default]
    None,
    Idle,
    Begun,
    /// Submitted, and still there with an error.
    Refused,
}

#[derive(Debug)]
struct Form {
    /// The kinds of its fields.
    keys: Vec<u64>,
    /// Whether the page sets it apart, as a form or a dialog.
    is_marked: bool,
    has_invalid_field: bool,
    state: FormState,
}

#[derive(Debug, Default)]
struct Attempt {
    keys: HashSet<u64>,
    /// In order, the latest last.
    filled: Vec<ControlId>,
    idle_steps: u32,
}

/// What a step did to a form.
enum Effect {
    Entry,
    Submission,
    Nothing,
}

impl FormAttempts {
    /// The state of the form that holds the control with this index.
    pub fn state(&self, index: usize) -> FormState {
        self.form_of(index).map(|form| form.state).unwrap_or_default()
    }

    pub fn is_filling(&self) -> bool {
        self.attempt.is_some()
    }

    /// Whether something was entered in this control during the present attempt.
    pub fn is_filled(&self, control: &Control) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.filled.contains(&control.id))
    }

    /// In controls. What comes before the field counts double, since buttons tend to follow their fields.
    pub fn distance_from_last_filled(&self, index: usize) -> usize {
        index.checked_sub(self.last_filled).unwrap_or_else(|| 2 * (self.last_filled - index))
    }

    /// Takes in a page that no known step led to.
    pub(super) fn show(&mut self, page: &Page) {
        self.just_filled = None;
        self.find_forms(page);
        self.update_states(page);
    }

    /// Takes in the step from `before`, the page seen last, to `page`.
    pub(super) fn add_step(
        &mut self,
        before: &Page,
        record: &Record,
        page: &Page,
        appeared: &HashSet<ControlId>,
    ) {
        let id = record.target().map(|target| target.id);
        let index = before.controls.iter().position(|control| Some(control.id) == id);
        let acted_on = index.and_then(|index| {
            let (control, form) = (&before.controls[index], self.form_of(index)?);
            let effect = effect(control, form, record, before, page, appeared);
            Some((effect, control, form.keys.iter().copied().collect::<HashSet<_>>()))
        });
        self.find_forms(page);
        self.just_filled = None;
        match acted_on {
            Some((Effect::Entry, control, mut keys)) => {
                let index = find_again(control, page, appeared);
                keys.extend(index.and_then(|index| self.form_of(index)).iter().flat_map(|form| &form.keys));
                self.enter(index.map_or(control.id, |index| page.controls[index].id), keys);
            }
            Some((Effect::Submission, _, keys)) => self.submit(keys, before, page),
            Some((Effect::Nothing, ..)) | None => self.idle(record),
        }
        self.update_states(page);
    }

    fn form_of(&self, index: usize) -> Option<&Form> {
        self.forms.get((*self.members.get(index)?)?)
    }

    fn enter(&mut self, id: ControlId, keys: HashSet<u64>) {
        if self.attempt.as_ref().is_some_and(|attempt| attempt.keys.is_disjoint(&keys)) {
            self.end_attempt();
        }
        let attempt = self.attempt.get_or_insert_default();
        attempt.keys.extend(keys);
        attempt.filled.push(id);
        attempt.idle_steps = 0;
        self.just_filled = Some(id);
    }

    fn submit(&mut self, keys: HashSet<u64>, before: &Page, page: &Page) {
        let was_refused = !self.refused.is_disjoint(&keys);
        // A message that was there before the first submission is about something else.
        let has_error = page.errors.iter().any(|error| was_refused || !before.errors.contains(error));
        let is_refused =
            self.forms.iter().any(|form| form.shares(&keys) && (has_error || form.has_invalid_field));
        self.refusals = if was_refused { self.refusals + 1 } else { 1 };
        self.refused = if is_refused { keys.clone() } else { HashSet::new() };
        self.attempt.get_or_insert_default().keys.extend(keys);
        self.end_attempt();
    }

    fn idle(&mut self, record: &Record) {
        let Some(attempt) = &mut self.attempt else { return };
        attempt.idle_steps += 1;
        if attempt.idle_steps >= MAX_IDLE_STEPS || record.outcome == Outcome::Navigated {
            self.end_attempt();
        }
    }

    fn end_attempt(&mut self) {
        for key in self.attempt.take().into_iter().flat_map(|attempt| attempt.keys) {
            *self.attempts.entry(key).or_default() += 1;
        }
    }

    fn find_forms(&mut self, page: &Page) {
        let controls = &page.controls;
        self.members = vec![None; controls.len()];
        self.forms.clear();
        for indices in forms_of(controls) {
            indices.iter().for_each(|index| self.members[*index] = Some(self.forms.len()));
            self.forms.push(Form::new(&indices, controls));
        }
    }

    /// Gives each of the page's forms its state, from the attempts so far.
    fn update_states(&mut self, page: &Page) {
        let is_shown = |keys: &HashSet<u64>| self.forms.iter().any(|form| form.shares(keys));
        if !is_shown(&self.refused) {
            self.refused.clear();
        }
        if self.attempt.as_ref().is_some_and(|attempt| !is_shown(&attempt.keys)) {
            self.end_attempt();
        }
        let filled = self.attempt.as_ref().map_or(&[][..], |attempt| &attempt.filled);
        self.last_filled = page.controls.iter().position(|it| filled.last() == Some(&it.id)).unwrap_or(0);
        for form in &mut self.forms {
            let is_begun = self.attempt.as_ref().is_some_and(|attempt| form.shares(&attempt.keys));
            let is_refused = form.shares(&self.refused);
            let attempts = form.keys.iter().map(|key| self.attempts.get(key).copied().unwrap_or(0));
            form.state.attempts = attempts.sorted().nth(form.keys.len().saturating_sub(1) / 2).unwrap_or(0);
            form.state.refusals = if is_refused { self.refusals } else { 0 };
            form.state.filled = if is_begun { filled.len() } else { 0 };
            form.state.status = match (is_begun, is_refused) {
                (true, _) => Status::Begun,
                (false, true) => Status::Refused,
                (false, false) => Status::Idle,
            };
        }
    }
}

impl Form {
    fn new(indices: &[usize], controls: &[Control]) -> Self {
        let members = || indices.iter().map(|index| &controls[*index]);
        let has_text = members().any(|control| control.role == Role::Textbox);
        // Boxes come and go with the rows of a list, so text fields name the form if it has any.
        let naming = members()
            .filter(|control| if has_text { control.role == Role::Textbox } else { is_field(control) });
        let submit = members().find(|control| control.is(Flag::Submit));
        // The button tells "Add user" from "Add group" when each asks only for a name.
        let purpose = submit.map_or("", |submit| &submit.name);
        let keys = naming.map(|field| hash_without_digits(field.role, &[stable_name(field), purpose]));
        let is_button = |control: &&Control| {
            if submit.is_some() { control.is(Flag::Submit) } else { control.role == Role::Button }
        };
        let mut progress = FormProgress::default();
        members().for_each(|control| progress.add(control));
        let locked = members().rfind(is_button).is_some_and(|button| button.is(Flag::Disabled));
        Self {
            keys: keys.collect(),
            is_marked: members().any(|control| control.form.is_some() || control.overlay.is_some()),
            has_invalid_field: members().any(|control| control.is(Flag::Invalid)),
            state: FormState { progress, locked, ..FormState::default() },
        }
    }

    fn shares(&self, keys: &HashSet<u64>) -> bool {
        self.keys.iter().any(|key| keys.contains(key))
    }
}

/// A field gets a new id if its label or its row reads differently once it is filled.
fn find_again(field: &Control, page: &Page, appeared: &HashSet<ControlId>) -> Option<usize> {
    let is_successor = |now: &Control| {
        let is_namesake = (&now.name, &now.path) == (&field.name, &field.path);
        now.role == field.role && appeared.contains(&now.id) && (is_namesake || now.is(Flag::Focused))
    };
    let controls = || page.controls.iter();
    controls().position(|now| now.id == field.id).or_else(|| controls().position(is_successor))
}

/// A label may take in an error message, so the field's attribute is better, unless that looks generated.
fn stable_name(field: &Control) -> &str {
    let attribute = field.field.as_ref().and_then(|field| field.key.split_whitespace().next());
    attribute.filter(|key| !key.contains(|c: char| c.is_ascii_digit() || c == ':')).unwrap_or(&field.name)
}

fn effect(
    control: &Control,
    form: &Form,
    record: &Record,
    before: &Page,
    page: &Page,
    appeared: &HashSet<ControlId>,
) -> Effect {
    let is = |verb: Verb| record.interaction.verb() == Some(verb);
    let now = page.controls.iter().find(|now| now.id == control.id);
    let is_begun = form.state.status != Status::Idle;
    if is_filling(record) && control.role != Role::Option {
        // Outside a marked form, a box or a select mostly acts at once, with nothing to submit.
        let begins = form.is_marked || matches!(control.role, Role::Textbox | Role::File);
        return if is_begun || begins { Effect::Entry } else { Effect::Nothing };
    }
    if record.outcome == Outcome::Blocked {
        return Effect::Nothing;
    }
    if is(Verb::Enter) && !control.is(Flag::Multiline) {
        let is_unmoved = record.outcome != Outcome::Navigated
            && now.is_some_and(|now| now.value == control.value)
            && before.text == page.text;
        return if is_unmoved && !form.has_invalid_field { Effect::Nothing } else { Effect::Submission };
    }
    if !is(Verb::Click) {
        return Effect::Nothing;
    }
    let opened_list = now.is_some_and(|now| now.is(Flag::Expanded))
        || page.controls.iter().any(|new| new.role == Role::Option && appeared.contains(&new.id));
    match control.role {
        _ if control.is(Flag::Submit) => Effect::Submission,
        _ if is_begun && (opened_list || control.role == Role::Option) => Effect::Entry,
        Role::Button | Role::Link | Role::Clickable if is_begun => Effect::Submission,
        _ => Effect::Nothing,
    }
}

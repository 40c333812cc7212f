//! How far each form has got.
//!
//! An *attempt* runs from the first entry in a form until it is submitted or left. Attempts are counted
//! for each kind of field, and a form has the median of its fields' counts. So a form that every page
//! repeats is one form, even if a label differs, and one is new if half of its fields are.

use std::collections::{HashMap, HashSet};

use domgym_env::{Control, ControlId, Flag, Outcome, Page, Record, Role, Verb};
use serde::Deserialize;

use super::grouping::{forms_of, is_field};
use super::likeness;

/// An attempt is over after this many steps without an entry.
const MAX_IDLE_STEPS: u32 = 4;
const ENTRY_VERBS: [Verb; 5] = [Verb::Type, Verb::TypeEdge, Verb::Clear, Verb::Select, Verb::Upload];

#[derive(Debug, Default)]
pub(crate) struct Forms {
    attempt: Option<Attempt>,
    /// The fields of the form that was submitted last, while it stands there with a complaint.
    refused: HashSet<u64>,
    refusals: u32,
    attempts: HashMap<u64, u32>,
    just_filled: Option<ControlId>,
    forms: Vec<Form>,
    /// One for each control of the page.
    members: Vec<Member>,
}

/// What rules can ask about a form. The default is that of a control outside any.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FormState {
    pub status: Status,
    /// Required fields that can be filled and are empty.
    pub missing: usize,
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
    /// Submitted, still there, and complaining.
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

#[derive(Debug, Clone, Copy, Default)]
struct Member {
    form: Option<usize>,
    filled: bool,
    empty: bool,
    is_last_filled: bool,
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

impl Forms {
    /// The state of the form that holds the control with this index.
    pub fn state(&self, index: usize) -> FormState {
        self.form_of(index).map(|form| form.state).unwrap_or_default()
    }

    pub fn is_filling(&self) -> bool {
        self.attempt.is_some()
    }

    /// Whether something was entered in this control during the present attempt.
    pub fn is_filled(&self, index: usize) -> bool {
        self.members.get(index).is_some_and(|member| member.filled)
    }

    /// Whether it is an empty field that has not had its turn. One that drops its value gets no second.
    pub fn is_unfilled(&self, index: usize) -> bool {
        self.members.get(index).is_some_and(|member| member.empty && !member.filled)
    }

    pub fn just_filled(&self) -> Option<ControlId> {
        self.just_filled
    }

    /// In controls. What comes before the field counts double, since buttons tend to follow their fields.
    pub fn distance_from_last_filled(&self, index: usize) -> usize {
        let last = self.members.iter().position(|member| member.is_last_filled).unwrap_or(0);
        index.checked_sub(last).unwrap_or_else(|| 2 * (last - index))
    }

    /// Takes in a page that no known step led to.
    pub(super) fn arrive(&mut self, page: &Page) {
        self.just_filled = None;
        self.survey(page);
        self.assess(page);
    }

    /// Takes in the step from `before`, the page seen last, to `page`.
    pub(super) fn follow(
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
        self.survey(page);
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
        self.assess(page);
    }

    fn form_of(&self, index: usize) -> Option<&Form> {
        self.forms.get(self.members.get(index)?.form?)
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
        let complains = page.errors.iter().any(|error| was_refused || !before.errors.contains(error));
        let is_refused =
            self.forms.iter().any(|form| form.shares(&keys) && (complains || form.has_invalid_field));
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

    /// Finds the page's forms.
    fn survey(&mut self, page: &Page) {
        let controls = &page.controls;
        let member = |control: &Control| Member { empty: control.is(Flag::Empty), ..Member::default() };
        self.members = controls.iter().map(member).collect();
        self.forms.clear();
        for indices in forms_of(controls) {
            indices.iter().for_each(|index| self.members[*index].form = Some(self.forms.len()));
            self.forms.push(Form::new(&indices, controls));
        }
    }

    /// Brings what is remembered to bear on the page's forms.
    fn assess(&mut self, page: &Page) {
        let is_shown = |keys: &HashSet<u64>| self.forms.iter().any(|form| form.shares(keys));
        if !is_shown(&self.refused) {
            self.refused.clear();
        }
        if self.attempt.as_ref().is_some_and(|attempt| !is_shown(&attempt.keys)) {
            self.end_attempt();
        }
        let filled = self.attempt.as_ref().map_or(&[][..], |attempt| &attempt.filled);
        for (member, control) in self.members.iter_mut().zip(&page.controls) {
            member.filled = filled.contains(&control.id);
            member.is_last_filled = filled.last() == Some(&control.id);
        }
        for form in &mut self.forms {
            let is_begun = self.attempt.as_ref().is_some_and(|attempt| form.shares(&attempt.keys));
            let is_refused = form.shares(&self.refused);
            let mut attempts: Vec<u32> =
                form.keys.iter().map(|key| self.attempts.get(key).copied().unwrap_or(0)).collect();
            attempts.sort_unstable();
            form.state.attempts = attempts.get(attempts.len().saturating_sub(1) / 2).copied().unwrap_or(0);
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
        let keys = naming.map(|field| likeness(field.role, &[lasting_name(field), purpose]));
        let is_button = |control: &&Control| {
            if submit.is_some() { control.is(Flag::Submit) } else { control.role == Role::Button }
        };
        let is_missing =
            |field: &&Control| field.is(Flag::Required) && field.is(Flag::Empty) && field.usable();
        Self {
            keys: keys.collect(),
            is_marked: members().any(|control| control.form.is_some() || control.overlay.is_some()),
            has_invalid_field: members().any(|control| control.is(Flag::Invalid)),
            state: FormState {
                missing: members().filter(is_missing).count(),
                locked: members().rfind(is_button).is_some_and(|button| button.is(Flag::Disabled)),
                ..FormState::default()
            },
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
fn lasting_name(field: &Control) -> &str {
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
    let is_tick = is(Verb::Click) && matches!(control.role, Role::Checkbox | Role::Radio);
    if is_tick || ENTRY_VERBS.into_iter().any(is) {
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

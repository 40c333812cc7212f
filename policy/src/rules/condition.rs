//! What a rule can ask of the page and of a control. Every condition that is written must hold.

use std::cell::OnceCell;

use domgym_env::{Control, Flag, Item, Label, Role, Tries, Verb, View};
use serde::{Deserialize, Deserializer, de};

use super::pattern::{Pattern, Text};
use crate::memory::{FormState, Memory, Status};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "conditions on the page, such as `labels: loading`")]
pub(super) struct PageCondition {
    #[serde(deserialize_with = "list")]
    labels: Vec<Label>,
    #[serde(deserialize_with = "list")]
    not_labels: Vec<Label>,
    url: Option<Pattern>,
    not_url: Option<Pattern>,
    text: Option<Pattern>,
    not_text: Option<Pattern>,
    filling: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "conditions on a control, such as `role: button`")]
pub(super) struct ControlCondition {
    #[serde(deserialize_with = "list")]
    role: Vec<Role>,
    #[serde(deserialize_with = "list")]
    flags: Vec<Flag>,
    #[serde(deserialize_with = "list")]
    not_flags: Vec<Flag>,
    name: Option<Pattern>,
    not_name: Option<Pattern>,
    about: Option<Pattern>,
    not_about: Option<Pattern>,
    near: Option<Pattern>,
    #[serde(deserialize_with = "list")]
    overlay: Vec<Layer>,
    #[serde(deserialize_with = "list")]
    untried: Vec<Untried>,
    appeared: Option<bool>,
    /// Empty, and not filled in this attempt. A field that drops its value gets no second try.
    unfilled: Option<bool>,
    filled: Option<bool>,
    form: Option<FormCondition>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "conditions on a form, such as `status: begun`")]
struct FormCondition {
    #[serde(deserialize_with = "list")]
    status: Vec<Status>,
    complete: Option<bool>,
    locked: Option<bool>,
    min_attempts: Option<u32>,
    max_attempts: Option<u32>,
    max_refusals: Option<u32>,
    min_refusals: Option<u32>,
    max_filled: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Layer {
    None,
    Invited,
    Uninvited,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Untried {
    /// Nothing was done with this control.
    Control,
    /// Nor with any like it, such as the same button in another row.
    Alike,
    /// Nothing was done with it in this state.
    Here,
    /// The rule's verb was not used on it or on any like it, in this episode.
    Verb,
    /// It is not a link to a page that has been seen.
    Destination,
}

/// One observation, prepared for all rules to look at.
pub(super) struct Context<'a> {
    pub view: &'a View,
    pub memory: &'a Memory,
    pub candidates: Vec<Candidate<'a>>,
    url: Text<'a>,
    text: Text<'a>,
}

/// A control that has a slot.
pub(super) struct Candidate<'a> {
    pub slot: usize,
    /// Its place among the page's controls.
    pub index: usize,
    pub control: &'a Control,
    tries: Tries,
    name: Text<'a>,
    context: Text<'a>,
    hints: OnceCell<Vec<Text<'a>>>,
}

impl<'a> Context<'a> {
    pub fn new(view: &'a View, memory: &'a Memory) -> Self {
        let candidates = view.slots.iter().enumerate().filter_map(|(slot, held)| {
            let Item::Control(index) = held.item else { return None };
            let control = view.page.controls.get(index)?;
            let (name, context) = (Text::new(&control.name), Text::new(&control.context));
            Some(Candidate { slot, index, control, tries: held.tries, name, context, hints: OnceCell::new() })
        });
        let (url, text) = (Text::new(&view.page.url), Text::new(&view.page.text));
        Self { view, memory, candidates: candidates.collect(), url, text }
    }
}

impl Candidate<'_> {
    fn is_about(&self, pattern: &Pattern) -> bool {
        let hints = self.control.field.iter().flat_map(|field| [&field.kind, &field.key, &field.placeholder]);
        let hints = self.hints.get_or_init(|| hints.map(|hint| Text::new(hint)).collect());
        pattern.matches(&self.name) || hints.iter().any(|hint| pattern.matches(hint))
    }
}

impl PageCondition {
    pub fn holds(&self, context: &Context) -> bool {
        self.labels.iter().all(|label| context.view.has(*label))
            && !self.not_labels.iter().any(|label| context.view.has(*label))
            && agrees(self.filling, || context.memory.forms.is_filling())
            && self.url.iter().all(|pattern| pattern.matches(&context.url))
            && !self.not_url.iter().any(|pattern| pattern.matches(&context.url))
            && self.text.iter().all(|pattern| pattern.matches(&context.text))
            && !self.not_text.iter().any(|pattern| pattern.matches(&context.text))
    }

    pub fn patterns(&mut self) -> impl Iterator<Item = &mut Pattern> {
        [&mut self.url, &mut self.not_url, &mut self.text, &mut self.not_text].into_iter().flatten()
    }
}

impl ControlCondition {
    /// How closely the candidate's name matches, if every condition holds. Text is looked at last.
    pub fn closeness(&self, candidate: &Candidate, verb: Verb, context: &Context) -> Option<f32> {
        let Candidate { control, index, .. } = *candidate;
        let forms = &context.memory.forms;
        let holds = is_among(&self.role, control.role)
            && self.flags.iter().all(|flag| control.is(*flag))
            && !self.not_flags.iter().any(|flag| control.is(*flag))
            && is_among(&self.overlay, Layer::of(control, context.view))
            && self.form.iter().all(|condition| condition.holds(forms.state(index)))
            && agrees(self.unfilled, || control.is(Flag::Empty) && !forms.is_filled(control))
            && agrees(self.filled, || forms.is_filled(control))
            && agrees(self.appeared, || context.memory.has_appeared(control))
            && self.untried.iter().all(|untried| untried.holds(candidate, verb, context.memory))
            && !self.not_name.iter().any(|pattern| pattern.matches(&candidate.name))
            && self.about.iter().all(|pattern| candidate.is_about(pattern))
            && !self.not_about.iter().any(|pattern| candidate.is_about(pattern))
            && self.near.iter().all(|pattern| pattern.matches(&candidate.context));
        if !holds {
            return None;
        }
        self.name.as_ref().map_or(Some(1.0), |pattern| pattern.closeness(&candidate.name))
    }

    pub fn patterns(&mut self) -> impl Iterator<Item = &mut Pattern> {
        let Self { name, not_name, about, not_about, near, .. } = self;
        [name, not_name, about, not_about, near].into_iter().flatten()
    }
}

impl FormCondition {
    fn holds(&self, form: FormState) -> bool {
        let within = |count, least: Option<u32>, most: Option<u32>| {
            (least.unwrap_or(0)..=most.unwrap_or(u32::MAX)).contains(&count)
        };
        is_among(&self.status, form.status)
            && agrees(self.complete, || form.progress.missing == 0)
            && agrees(self.locked, || form.locked)
            && within(form.attempts, self.min_attempts, self.max_attempts)
            && within(form.refusals, self.min_refusals, self.max_refusals)
            && self.max_filled.is_none_or(|most| form.filled <= most)
    }
}

impl Layer {
    fn of(control: &Control, view: &View) -> Self {
        match control.overlay.and_then(|index| view.page.overlays.get(index)) {
            None => Self::None,
            Some(overlay) if overlay.invited => Self::Invited,
            Some(_) => Self::Uninvited,
        }
    }
}

impl Untried {
    fn holds(self, candidate: &Candidate, verb: Verb, memory: &Memory) -> bool {
        let tries = candidate.tries;
        match self {
            Self::Control => tries.total == 0,
            Self::Alike => tries.total == 0 && tries.alike == 0,
            Self::Here => tries.here == 0,
            Self::Verb => !memory.has_used(verb, candidate.control),
            Self::Destination => !tries.visited,
        }
    }
}

/// The reader takes a key with no value for an empty list, with which a rule would match everything.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(deserializer)?
        .ok_or_else(|| de::Error::custom("needs a value, or a list such as [a, b]"))
}

/// An empty list asks nothing.
fn is_among<T: PartialEq>(wanted: &[T], value: T) -> bool {
    wanted.is_empty() || wanted.contains(&value)
}

fn agrees(wanted: Option<bool>, fact: impl FnOnce() -> bool) -> bool {
    wanted.is_none_or(|wanted| wanted == fact())
}

//! What the steps of an episode have asked the app to store: records made, edited and deleted.

use domgym_env::{Control, Flag, Interaction, Quantity, Role, Unit, Value, tags_in};

use super::moment::Moment;

/// One field that was given a value.
#[derive(Debug, Clone)]
pub struct Entry {
    /// As it was before.
    pub field: Control,
    /// What was typed or chosen, or `true` or `false`.
    pub text: String,
    pub kind: EntryKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum EntryKind {
    Tagged {
        tag: String,
        is_search: bool,
    },
    Date(Quantity),
    Amount(f64),
    /// Code often takes it for no value at all.
    Zero,
    Choice,
    Tick,
    Other,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub kind: ChangeKind,
    /// The positions in the history of the page on which it was begun, and of the step that made it.
    pub begun: usize,
    pub at: usize,
    /// The control of that step, as it was before.
    pub control: Control,
    pub entries: Vec<Entry>,
    /// Those that its record has afterwards, or had before it was deleted.
    pub tags: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChangeKind {
    Create,
    /// Of a record that the episode has made, with the tags that it has replaced.
    Edit(Vec<String>),
    /// Of a form that came with values of the app's own.
    Overwrite,
    Delete,
    /// One control that sends a write by itself, such as a row's checkbox.
    Toggle,
}

impl Entry {
    /// None if the step of `moment` gives `field` no value.
    pub fn of(field: &Control, moment: &Moment) -> Option<Self> {
        let (text, kind) = match moment.interaction()? {
            Interaction::Type(_, value) => (value.text.clone(), kind_of(value, moment)),
            Interaction::Select(_, option) => (option.text.clone(), EntryKind::Choice),
            Interaction::On(..) if field.role == Role::Checkbox => {
                ((!field.is(Flag::Checked)).to_string(), EntryKind::Tick)
            }
            Interaction::On(..) if matches!(field.role, Role::Radio | Role::File) => {
                (String::new(), EntryKind::Other)
            }
            _ => return None,
        };
        Some(Self { field: field.clone(), text, kind })
    }

    pub fn tag(&self) -> Option<&str> {
        match &self.kind {
            EntryKind::Tagged { tag, .. } => Some(tag),
            _ => None,
        }
    }

    /// Whether `text` shows its value, in whatever format.
    pub fn is_in(&self, text: &str, moment: &Moment) -> bool {
        match &self.kind {
            EntryKind::Tagged { tag, .. } => text.to_lowercase().contains(tag),
            EntryKind::Date(day) => find_day(text, *day, moment).is_some(),
            EntryKind::Amount(amount) => {
                moment.notation.find(text).any(|(_, it)| it.is_number() && (it.value - amount).abs() < 0.001)
            }
            EntryKind::Choice => text.to_lowercase() == self.text.to_lowercase(),
            EntryKind::Zero | EntryKind::Tick | EntryKind::Other => false,
        }
    }

    /// The same field in the form that holds `anchor`.
    pub fn field_beside<'a>(&self, anchor: &Control, moment: &'a Moment) -> Option<&'a Control> {
        moment.field_like(&self.field, anchor)
    }
}

impl Change {
    /// The tags that it typed itself.
    pub fn new_tags(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(Entry::tag)
    }

    pub fn is_search(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.kind, EntryKind::Tagged { is_search: true, .. }))
    }

    pub fn replaced_tags(&self) -> &[String] {
        match &self.kind {
            ChangeKind::Edit(replaced) => replaced,
            _ => &[],
        }
    }
}

/// What a control holds, as [`Entry::text`] has it.
pub fn held_by(control: &Control) -> String {
    match control.options.iter().find(|option| option.selected) {
        Some(option) => option.text.clone(),
        None if control.role == Role::Textbox => control.value.clone(),
        None => control.is(Flag::Checked).to_string(),
    }
}

/// The options that a select has chosen. Only one that takes several has more than one.
pub fn chosen_in(control: &Control) -> impl Iterator<Item = &str> {
    control
        .options
        .iter()
        .filter(|it| it.selected && !it.blank && !it.text.is_empty())
        .map(|it| it.text.as_str())
}

/// The part of `text` that names `day`, with its year or without.
pub fn find_day<'t>(text: &'t str, day: Quantity, moment: &Moment) -> Option<&'t str> {
    let whole = moment.notation.find(text).find(|(_, it)| it.unit == Unit::Date && *it == day);
    whole.map(|(bytes, _)| &text[bytes]).or_else(|| {
        let date = day.datetime()?;
        let (month, number) = (date.strftime("%b"), date.day());
        let pattern =
            format!(r"(?i)\b({month}[a-z]*\.? 0?{number}|0?{number}(st|nd|rd|th)? {month}[a-z]*)\b");
        text.contains(&month.to_string())
            .then(|| regex::Regex::new(&pattern).ok()?.find(text))?
            .map(|it| it.as_str())
    })
}

fn kind_of(value: &Value, moment: &Moment) -> EntryKind {
    if !value.is_recognisable() {
        return EntryKind::Other;
    }
    match (tags_in(&value.text).next(), value.text.parse(), moment.notation.first(&value.text)) {
        (Some(tag), ..) => EntryKind::Tagged { tag, is_search: value.is_search() },
        (_, Ok(0.0), _) => EntryKind::Zero,
        (_, Ok(amount), _) => EntryKind::Amount(amount),
        (.., Some(day)) if day.unit == Unit::Date => EntryKind::Date(day),
        _ => EntryKind::Other,
    }
}

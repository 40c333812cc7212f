//! The forms of a place, and the steps that fill in some of their fields.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::{Fresh, column_name};
use domgym_env::locator::Locator;
use domgym_env::template::literal;
use domgym_env::{
    Control, ControlId, Flag, Interaction, Page, Role, Session, Value, Verb, Wording, names_secret, tags_in,
};
use itertools::Itertools;
use regex::regex;

use super::crawl::Visit;
use super::place::{Place, RECORD, Step, map_texts, variable};
use super::player::Draft;
use super::records::is_quotable;
use crate::experiments::content::Content;
use crate::experiments::words;
use crate::form_button::button_of;

const MOST_FIELDS: usize = 30;
const MOST_VALUES: usize = 3;
const LONGEST_LABEL: usize = 60;
/// What [`Fresh::Word`] needs.
const WORD_LENGTH: usize = 12;

#[derive(Debug, Clone)]
pub enum Input {
    /// Typed after this text.
    Fresh(Fresh, String),
    /// For a field that takes only certain texts, such as numbers.
    Text(Vec<String>),
    Option(Vec<String>),
    /// Turned on or off.
    Switch(bool),
    Radio,
}

#[derive(Debug, Clone)]
pub struct Field {
    pub id: ControlId,
    pub label: String,
    pub variable: String,
    pub input: Input,
    pub is_empty: bool,
    pub is_required: bool,
    pub is_search: bool,
    locator: Locator,
}

#[derive(Debug)]
pub struct Form {
    pub place: Arc<Place>,
    pub fields: Vec<Field>,
    /// The step that sends it, and the name of its control.
    pub button: Option<(Step, String)>,
}

impl Field {
    pub fn is_text(&self) -> bool {
        matches!(self.input, Input::Fresh(..) | Input::Text(_))
    }

    /// What is typed or chosen, as a template.
    pub fn value(&self) -> String {
        let before = if let Input::Fresh(_, before) = &self.input { before.as_str() } else { "" };
        format!("{before}{}", variable(&self.variable))
    }
}

impl Form {
    pub fn button_name(&self) -> &str {
        self.button.as_ref().map_or("", |(_, name)| name)
    }

    /// Whether it is there to make a record.
    pub fn is_new(&self) -> bool {
        // Those since the page came, which may have unfolded more of the form.
        let on_page =
            self.place.steps.len() + 1 - self.place.shortcut.as_ref().map_or(1, |(_, steps)| *steps);
        let labels = self.place.last_labels().iter().rev().take(on_page);
        let is_alone = self.button.is_none() && self.fields.len() == 1;
        let is_free =
            |field: &Field| matches!(field.input, Input::Fresh(..)) && field.is_empty && !field.is_search;
        let signs =
            [is_alone || words::makes(self.button_name()), labels.map(String::as_str).any(asks_for_new)];
        signs == [true; 2] || (signs.contains(&true) && self.fields.iter().any(is_free))
    }

    /// Whether it is about no record and holds no text, so that it may make a record without saying so.
    pub fn is_blank(&self) -> bool {
        let mut texts = self.fields.iter().filter(|field| matches!(field.input, Input::Fresh(..))).peekable();
        self.place.record.is_none() && texts.peek().is_some() && texts.all(|field| field.is_empty)
    }

    /// The indices of the fields that are empty and `is_wanted`.
    pub fn empty_fields(&self, is_wanted: impl Fn(&Field) -> bool) -> Vec<usize> {
        self.fields.iter().positions(|field| field.is_empty && is_wanted(field)).collect()
    }

    /// Steps that go to the form, fill in the fields with these indices, and send it.
    pub fn draft(&self, chosen: &[usize]) -> Draft {
        let (mut draft, mut steps) = (Draft::about(&self.place), Vec::new());
        for field in chosen.iter().map(|index| &self.fields[*index]) {
            let (name, locator) = (field.variable.clone(), field.locator.clone());
            match &field.input {
                Input::Fresh(kind, _) => draft.fresh.push((name, *kind)),
                Input::Text(values) | Input::Option(values) => draft.choices.push((name, values.clone())),
                Input::Switch(is_on) => draft.ticks.push((self.place.steps.len() + steps.len(), *is_on)),
                Input::Radio => draft.ticks.push((self.place.steps.len() + steps.len(), true)),
            }
            steps.push(match field.input {
                Input::Fresh(..) | Input::Text(_) => Interaction::Type(locator, Value::given(field.value())),
                Input::Option(_) => Interaction::select(locator, field.value()),
                Input::Switch(_) | Input::Radio => Interaction::On(locator, Verb::Click),
            });
        }
        let typed = chosen.iter().map(|index| &self.fields[*index]).rfind(|field| field.is_text());
        let enter = typed.map(|field| Interaction::On(field.locator.clone(), Verb::Enter));
        steps.extend(self.button.clone().map(|(click, _)| click).or(enter));
        Draft { steps: self.place.steps_for_any_record(steps), ..draft }
    }
}

impl Draft {
    /// The steps to `place`, for any record of its list.
    pub fn about(place: &Place) -> Self {
        let names =
            place.record.iter().map(|(it, _)| [std::slice::from_ref(&it.name), &it.others[..]].concat());
        let choices = names.map(|names| (RECORD.to_owned(), names)).collect();
        Self { steps: place.steps_for_any_record([]), choices, ..Self::default() }
    }
}

/// Further into a label, such a word is part of a record's name.
fn asks_for_new(label: &str) -> bool {
    regex!(r"(?i)^(\S+ ){0,2}\W*(new|add|create|reply|publish|post|write|compose)\b|^\+|新[建增]|添加")
        .is_match(label)
}

/// The forms that `visit` has brought into view and that are `is_new` by their key. The session must still be there.
pub async fn read(
    session: &mut Session,
    visit: &Visit,
    mut is_new: impl FnMut(String) -> bool,
) -> Result<Vec<Form>> {
    let (page, mut forms) = (&*visit.place.page, Vec::new());
    let content = Content::of(page);
    let is_field = |it: &Control| {
        matches!(it.role, Role::Textbox | Role::Select | Role::Checkbox | Role::Radio)
            && it.usable()
            && it.field.as_ref().is_none_or(|field| field.kind != "readonly")
    };
    // A box in a table's row only picks that row.
    let is_in_table = |at: &usize| {
        content
            .row_of_control(*at)
            .is_some_and(|row| content.texts_of(row).filter(|it| it.cell.is_some()).count() > 2)
    };
    let picks_row = |at: &usize| {
        page.controls[*at].role == Role::Checkbox
            && (is_in_table(at) || page.controls[*at].path.contains("th>"))
    };
    let groups = page
        .controls
        .iter()
        .positions(is_field)
        .filter(|at| !picks_row(at))
        .into_group_map_by(|at| page.controls[*at].form);
    for indices in groups.into_values().sorted() {
        let controls = || indices.iter().map(|index| &page.controls[*index]);
        let was_there = |it: &Control| {
            visit.before.iter().flat_map(|page| &page.controls).any(|old| old.id == it.id && old.usable())
        };
        let names = controls().map(|it| format!("{} {}", it.path, it.name)).unique().join("\n");
        if controls().all(was_there)
            || controls().any(|it| it.is_password() && it.is(Flag::Required))
            || !is_new(format!("{} {names}", visit.place.record.is_some()))
        {
            continue;
        }
        let labels = controls().map(|it| variable_of(&label_of(it))).counts();
        let mut fields = Vec::new();
        for &index in indices
            .iter()
            .filter(|at| labels[&variable_of(&label_of(&page.controls[**at]))] == 1)
            .take(MOST_FIELDS)
        {
            // Beside a record, such a field is about the user.
            let is_foreign =
                |it: &Field| visit.place.record.is_some() && !it.is_empty && it.label.starts_with("Your ");
            fields.extend(field(session, page, index).await?.filter(|it| !is_foreign(it)));
        }
        let mut button = None;
        if let Some(index) = button_of(page, indices[0]) {
            let click = session.name(&Interaction::On(index, Verb::Click), &[]).await?;
            button = click.map(|click| (map_texts(&click, literal), page.controls[index].name.clone()));
        }
        let needs_button = controls().all(|it| it.is(Flag::Multiline) || it.role == Role::Radio);
        forms.extend((!fields.is_empty() && (button.is_some() || !needs_button)).then(|| Form {
            place: visit.place.clone(),
            fields,
            button,
        }));
    }
    Ok(forms)
}

async fn field(session: &mut Session, page: &Page, index: usize) -> Result<Option<Field>> {
    let control = &page.controls[index];
    let label = label_of(control);
    let has_label =
        is_quotable(&label) && label.contains(char::is_alphabetic) && label.chars().count() <= LONGEST_LABEL;
    // A name in lower case that the page does not show comes from its code.
    let is_said =
        |field: &domgym_env::Field| field.placeholder.contains(&label) || field.key.starts_with(&label);
    let has_label = has_label
        && (!label.starts_with(char::is_lowercase)
            || page.text.contains(&label)
            || control.field.as_deref().is_some_and(is_said));
    let is_search = page.is_search_box(control);
    if !(has_label || is_search) || control.is_password() || names_secret(&label) {
        return Ok(None);
    }
    let (step, input) = match control.role {
        Role::Textbox => (Interaction::Type(index, Value::given("")), text_input(session, control, index)?),
        Role::Select => {
            let others = control.options.iter().filter(|it| !(it.selected || it.disabled || it.blank));
            let texts =
                others.map(|it| it.text.clone()).filter(|it| is_quotable(it)).unique().take(MOST_VALUES);
            let option = domgym_env::OptionRef { text: String::new(), index: None };
            (Interaction::Select(index, option), Input::Option(texts.collect()))
        }
        Role::Checkbox => (Interaction::On(index, Verb::Click), Input::Switch(!control.is(Flag::Checked))),
        _ if control.is(Flag::Checked) => return Ok(None),
        _ => (Interaction::On(index, Verb::Click), Input::Radio),
    };
    if matches!(&input, Input::Text(values) | Input::Option(values) if values.is_empty()) {
        return Ok(None);
    }
    let named = session.name(&step, &[]).await?.map(|step| map_texts(&step, literal));
    Ok(named.and_then(|step| step.control().cloned()).map(|locator| Field {
        id: control.id,
        variable: variable_of(&label),
        is_empty: control.is(Flag::Empty),
        is_required: control.is(Flag::Required)
            || (control.name.trim_end_matches(':').ends_with('*') && control.role != Role::Radio),
        label,
        input,
        is_search,
        locator,
    }))
}

fn text_input(session: &mut Session, control: &Control, index: usize) -> Result<Input> {
    let mut draw = || session.recognisable_value(index, Wording::Plain).map(|value| value.text);
    let text = draw()?;
    let room = control.field.as_ref().and_then(|field| field.max_length).unwrap_or(usize::MAX);
    let before =
        tags_in(&text).next().and_then(|tag| Some(text.to_lowercase().strip_suffix(&tag)?.to_owned()));
    Ok(match before {
        Some(before) if room >= before.len() + WORD_LENGTH => Input::Fresh(Fresh::Word, before),
        None if tags_in(&text).next().is_some() && text.contains('@') => {
            Input::Fresh(Fresh::Email, String::new())
        }
        _ => {
            let texts = std::iter::repeat_with(draw).take(2 * MOST_VALUES).collect::<Result<Vec<_>, _>>()?;
            let fits =
                |text: &String| *text != control.value && !text.is_empty() && !text.contains(['"', '\n']);
            Input::Text(texts.into_iter().filter(fits).unique().take(MOST_VALUES).collect())
        }
    })
}

fn label_of(control: &Control) -> String {
    let marks = regex!(r"(?i)(\s*(\((required|optional)\)|[:*：…]|\.\.\.))+$|^\*\s*");
    let label = marks.replace_all(control.name.trim(), "").split(": ").dedup().join(": ");
    // A sentence of help is no label, but the field's key may be a word.
    let key = control
        .field
        .as_ref()
        .and_then(|it| it.key.split(' ').next())
        .filter(|it| regex!("^[a-z]{4,}$").is_match(it));
    key.filter(|_| label.is_empty() || (label.ends_with('.') && label.split(' ').count() > 3))
        .map_or(label, str::to_owned)
}

fn variable_of(label: &str) -> String {
    let name = column_name(label).split('_').take(3).join("_");
    let is_taken =
        [RECORD, "any", "today", "trace", "callback", "answer", "shown", "hidden"].contains(&name.as_str());
    if is_taken || !name.starts_with(char::is_alphabetic) {
        format!("value_{name}").trim_end_matches('_').into()
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_records_name_asks_for_nothing_new() {
        assert!(["Add row", "+ Create new product", "Start a new topic"].into_iter().all(asks_for_new));
        assert!(!asks_for_new("Episode IV - A New Hope"));
    }
}

//! What a person might do next on a page, and how likely each thing is.

use std::collections::BTreeSet;
use std::time::Duration;

use domgym_env::text::{fold_variable_parts, words as words_of};
use domgym_env::{Control, ControlId, Flag, Page, Role, replace_tags, tags_in};
use itertools::Itertools;

use super::persona::Persona;
use crate::experiments::words;
use crate::form_button::button_of;

/// People spend 4.4 s more on a page for each 100 words, as Weinreich and others measured in 2008.
const SECONDS_FOR_A_WORD: f64 = 0.044;
const GLANCE: f64 = 1.5;
const LONGEST_READING: f64 = 30.0;
const LIKED: f64 = 5.0;
/// Of a form, where a link in plain view has 1.
const FORM: f64 = 6.0;
const SEARCH: f64 = 0.7;
/// Of what the last step has led to: the form behind "New", or the question after "Delete".
const EXPECTED: f64 = 40.0;

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Click(usize),
    /// Fills in some of these fields, and sends them with the button or with Enter.
    Form(Vec<usize>, Option<usize>),
}

/// What a user remembers of its visit.
#[derive(Default)]
pub struct Memory {
    /// The tags of the records that it has made. It deletes only what has one.
    pub tags: BTreeSet<String>,
    /// The addresses that it has seen, and the keys of the forms and buttons that it has used.
    pub known: BTreeSet<String>,
    pub last_click: String,
    /// The controls that were there already, if it has just asked to delete something and nothing was sent yet.
    pub before_deleting: Option<BTreeSet<ControlId>>,
    /// The keys of the forms that have turned out to store nothing. It knows those from earlier visits too.
    pub finders: BTreeSet<String>,
}

/// How long a person looks at `page` after `before`: longer the more words are new.
pub fn reading_time(before: &Page, page: &Page) -> Duration {
    let old: BTreeSet<_> = words_of(&before.text).into_iter().collect();
    let new = words_of(&page.text).into_iter().filter(|word| !old.contains(word)).count();
    Duration::from_secs_f64((GLANCE + SECONDS_FOR_A_WORD * new as f64).min(LONGEST_READING))
}

/// A control's name without what differs from row to row.
pub fn general_name(control: &Control) -> String {
    fold_variable_parts(&replace_tags(&control.name, |_| Some("…".into())))
}

/// Each choice with its weight.
pub fn choices(page: &Page, persona: &Persona, memory: &Memory) -> Vec<(Choice, f64)> {
    let forms = forms(page);
    let families = page.controls.iter().map(Control::family).counts();
    let is_liked = |control: &Control| {
        let name = words_of(&control.name).join(" ");
        persona
            .likes
            .iter()
            .any(|liked| format!(" {name} ").contains(&format!(" {} ", words_of(liked).join(" "))))
    };
    let appeal = |control: &Control| {
        prominence(page, control) * if is_liked(control) { LIKED } else { 1.0 }
            / (families[&control.family()] as f64).sqrt()
    };
    let of_form = |(fields, button): &(Vec<usize>, Option<usize>)| {
        let first = &page.controls[fields[0]];
        let is_search = fields.iter().any(|at| page.is_search_box(&page.controls[*at]));
        let is_largest = forms.iter().all(|(other, _)| other.len() <= fields.len());
        let weight = match is_search {
            true => SEARCH,
            false if memory.finders.contains(&key_of(first)) => SEARCH / 2.0,
            false if is_largest && words::opens_form(&memory.last_click) => EXPECTED * persona.writes,
            false => FORM * persona.writes,
        };
        let is_new = !memory.known.contains(&key_of(first));
        let liking = button.map_or(1.0, |at| if is_liked(&page.controls[at]) { LIKED } else { 1.0 });
        (Choice::Form(fields.clone(), *button), weight * liking * if is_new { 1.0 } else { 0.1 })
    };
    let of_click = |(at, control): (usize, &Control)| {
        let belongs_to_form = |(fields, button): &(Vec<usize>, Option<usize>)| {
            *button == Some(at) || (control.is(Flag::Submit) && page.controls[fields[0]].form == control.form)
        };
        let is_alone = families[&control.family()] == 1;
        let is_question = memory.before_deleting.as_ref().is_some_and(|known| !known.contains(&control.id));
        let weight = match words::label(control) {
            label if is_question && is_alone && words::confirms(label) && !is_sweeping(label) => EXPECTED,
            label if words::deletes(label) => {
                persona.writes * f64::from(is_own(page, control, is_alone, memory)) * appeal(control)
            }
            _ if forms.iter().any(belongs_to_form) => 0.0,
            _ => inclination(page, control, persona, memory) * appeal(control),
        };
        (Choice::Click(at), weight)
    };
    let clickable = page.controls.iter().enumerate().filter(|(_, it)| it.usable() && it.is(Flag::Clicks));
    clickable.map(of_click).chain(forms.iter().map(of_form)).filter(|(_, weight)| *weight > 0.0).collect()
}

/// The same for a control wherever it shows.
pub fn key_of(control: &Control) -> String {
    format!("{} {} {}", control.role.name(), control.path, general_name(control))
}

/// Where a link leads, if that is another page.
pub fn destination<'a>(page: &Page, control: &'a Control) -> Option<&'a str> {
    let address =
        control.href.as_deref().filter(|it| control.role == Role::Link && it.starts_with("http"))?;
    let (document, fragment) = address.split_once('#').unwrap_or((address, ""));
    (page.url.split('#').next() != Some(document) || fragment.starts_with(['/', '!'])).then_some(address)
}

/// What is large, high on the page and no part of its frame draws the eye.
fn prominence(page: &Page, control: &Control) -> f64 {
    let [_, top, width, height] = control.rect.map(f64::from);
    let screens_down = ((top + f64::from(page.scroll.top)) / f64::from(page.scroll.height.max(1.0))).max(0.0);
    let size = ((width * height).sqrt() / 45.0).clamp(0.4, 2.0);
    let place = match (control.overlay, control.is(Flag::Navigation)) {
        (Some(_), _) => 4.0,
        (None, true) => 0.6,
        (None, false) => 1.0,
    };
    size * place * if control.is(Flag::InView) { 1.0 } else { 0.5 } / (1.0 + screens_down)
}

/// How much a person is inclined to click such a control, whatever it looks like.
fn inclination(page: &Page, control: &Control, persona: &Persona, memory: &Memory) -> f64 {
    let label = words::label(control);
    let leads_to_change = words::opens_form(label) || words::saves(label) || words::takes_away(label);
    let (address, writing) = (destination(page, control), persona.writes);
    let kind = match control.role {
        Role::Textbox | Role::Select | Role::Slider | Role::File | Role::Radio | Role::Pane => 0.0,
        Role::Checkbox if control.form.is_some() => 0.0,
        Role::Checkbox => 0.3 * writing,
        _ if words::takes_away(label) && is_sweeping(label) => 0.0,
        _ if words::takes_away(label) => 0.05 * writing,
        _ if leads_to_change => 2.0 * writing,
        _ if control.is(Flag::Submit) => writing,
        _ if address.is_some() => 1.0,
        _ if control.name.is_empty() || words::closes(label) && control.overlay.is_none() => 0.1,
        _ => 0.4,
    };
    let is_known = memory.known.contains(&address.map_or_else(|| key_of(control), str::to_owned));
    kind * if is_known { 0.25 } else { 1.0 }
}

/// Whether `control` is about a record that the user has made.
fn is_own(page: &Page, control: &Control, is_alone: bool, memory: &Memory) -> bool {
    let in_form = page.controls.iter().filter(|it| it.form == control.form && it.form.is_some());
    let about_page = in_form.map(|it| &it.value).chain([&page.title]).filter(|_| is_alone);
    // The text around any other control may be a whole list.
    let is_in_row = !is_alone || control.path.split('>').any(|tag| tag == "li" || tag == "tr");
    let mut texts = about_page.chain([&control.name]).chain(is_in_row.then_some(&control.context));
    !is_sweeping(&control.name) && texts.any(|text| tags_in(text).any(|tag| memory.tags.contains(&tag)))
}

fn is_sweeping(label: &str) -> bool {
    regex::regex!(r"(?i)\b(all|every\w*|entire|selected|completed)\b|全部|所有").is_match(label)
}

/// The fields and the button of each form that a person could type into. Those with a password are left to the login.
fn forms(page: &Page) -> Vec<(Vec<usize>, Option<usize>)> {
    let is_field = |it: &Control| {
        matches!(it.role, Role::Textbox | Role::Select | Role::Checkbox | Role::Radio)
            && it.usable()
            && it.field.as_ref().is_none_or(|field| field.kind != "readonly")
    };
    let key = |at: &usize| {
        let control = &page.controls[*at];
        (control.form, control.overlay, control.form.is_none() && page.is_search_box(control))
    };
    let form = |fields: Vec<usize>| {
        let controls = fields.iter().map(|at| &page.controls[*at]).collect_vec();
        let texts = controls.iter().filter(|it| it.role == Role::Textbox).collect_vec();
        let is_search = texts.iter().any(|it| page.is_search_box(it));
        let button = button_of(page, fields[0]).filter(|_| !is_search);
        let takes_enter = is_search || matches!(texts[..], [only] if !only.is(Flag::Multiline));
        let is_fit = !texts.is_empty() && !controls.iter().any(|it| it.is_password());
        (is_fit && (button.is_some() || takes_enter)).then_some((fields, button))
    };
    page.controls
        .iter()
        .positions(is_field)
        .into_group_map_by(key)
        .into_values()
        .sorted()
        .filter_map(form)
        .collect()
}

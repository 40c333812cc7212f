//! What a page or a step of the explorer shows to be worth an experiment.

use std::sync::Arc;

use domgym_env::text::{fold_address, fold_variable_parts};
use domgym_env::{Control, Flag, Interaction, Page, Record, Role, Value, Verb, address_shape};
use itertools::Itertools;

use super::history::History;
use super::moment::Moment;
use super::words;
use crate::store::trajectory::is_filling;

/// How many steps back a form's values are looked for.
const MOST_FIELDS: usize = 12;
/// A message may quote only the beginning of a value.
const QUOTED_LENGTH: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LeadKind {
    /// A form, which the step sends.
    Form,
    /// A field, or the form that the step sends, whose value the app quotes when it refuses it.
    Refusal,
    /// A control that sends a write by itself.
    Toggle,
    /// A field or a select that makes a script read from the server.
    Query,
    /// A link or a button that does.
    Link,
    /// A list with further pages, or with columns to sort by. There is no step.
    List,
    /// Content that a role may not see. The step, if there is one, makes a script read it.
    DeniedPage,
    /// A control that sends, with no form to fill, a write that a role may not make.
    DeniedWrite,
}

#[derive(Debug)]
pub struct Clue {
    pub kind: LeadKind,
    /// The same whenever the same thing is seen.
    pub key: String,
    pub step: Option<Arc<Record>>,
    /// Whether that is the explorer's last step. If not, it can be taken on the present page.
    pub was_taken: bool,
}

impl Clue {
    /// Whether its experiments need to write.
    pub fn writes(&self) -> bool {
        let is_search = self.step.as_ref().is_some_and(|step| step.interaction.verb() == Some(Verb::Enter))
            && !self.was_taken;
        matches!(self.kind, LeadKind::Toggle | LeadKind::Refusal | LeadKind::DeniedWrite)
            || (self.kind == LeadKind::Form && !is_search)
    }
}

pub fn clues(history: &History) -> Vec<Clue> {
    let now = history.now();
    if !now.is_sound() {
        return Vec::new();
    }
    let before = history.moments.iter().rev().nth(1).into_iter();
    let taken =
        before.flat_map(|before| [of_step(history, before, now), refusal(history, before, now)]).flatten();
    let taken = taken.map(|(kind, key)| Clue { kind, key, step: now.record.clone(), was_taken: true });
    taken.chain(forms(now)).chain(list(now)).collect()
}

fn refusal(history: &History, before: &Moment, now: &Moment) -> Option<(LeadKind, String)> {
    let id = now.record.as_ref()?.target()?.id;
    let control = before.page.controls.iter().find(|control| control.id == id)?;
    let earlier = history.moments.iter().rev().skip(1).take_while(|moment| !moment.activity.loaded);
    let sends = control.is(Flag::Submit) || !now.writes.is_empty();
    let sent = earlier.take(if sends && now.typed().is_none() { MOST_FIELDS } else { 0 }).map(AsRef::as_ref);
    let is_quoted = sent.chain([now]).filter_map(Moment::typed).any(|(_, value)| {
        let start = &value.text[..value.text.floor_char_boundary(QUOTED_LENGTH)];
        start.trim().len() > 3 && now.complains_of(start) && !before.complains_of(start)
    });
    is_quoted.then(|| (LeadKind::Refusal, search_key(before, control)))
}

fn list(now: &Moment) -> Option<Clue> {
    let may_page = now.page.controls.iter().any(|it| it.name == "2" || words::next_rank(&it.name).is_some());
    // A header has no text of its own if it holds a control.
    let may_sort =
        now.page.content.iter().any(|it| it.cell.is_some_and(|cell| cell.header) && it.text.is_empty());
    let list = (may_page || may_sort).then(|| now.content().main_list())??;
    Some(Clue { kind: LeadKind::List, key: format!("{} {list}", view_of(now)), step: None, was_taken: false })
}

/// The forms whose buttons say that they save, and the search boxes.
fn forms(now: &Moment) -> Vec<Clue> {
    let (page, mut clues) = (&*now.page, Vec::new());
    for (index, control) in page.controls.iter().enumerate().filter(|(_, control)| control.usable()) {
        let mut add = |kind, key, interaction| {
            clues.push(Clue {
                kind,
                key,
                step: Some(Record::new(page, &interaction).into()),
                was_taken: false,
            });
        };
        if control.is(Flag::Submit) && (words::saves(&control.name) || words::makes(&control.name)) {
            let key = form_key(now, control);
            key.into_iter().for_each(|key| add(LeadKind::Form, key, Interaction::On(index, Verb::Click)));
        } else if page.is_search_box(control) {
            add(LeadKind::Form, search_key(now, control), Interaction::On(index, Verb::Enter));
            let is_live = page.submit_button(control).is_none();
            let ask = if is_live {
                Interaction::Type(index, Value::given(""))
            } else {
                Interaction::On(index, Verb::Enter)
            };
            add(LeadKind::Query, search_key(now, control), ask);
        }
    }
    clues
}

fn view_of(moment: &Moment) -> String {
    address_shape(moment.address().split('?').next().unwrap_or_default())
}

/// What stands in a page's menu or header is the same on every page.
fn search_key(moment: &Moment, control: &Control) -> String {
    let view = if control.is(Flag::Navigation) { String::new() } else { view_of(moment) };
    format!("{view} {} {}", control.role.name(), control.path)
}

fn fields_of<'p>(page: &'p Page, control: &Control) -> Vec<&'p Control> {
    let fields = page.controls.iter().filter(|it| (it.form, it.overlay) == (control.form, control.overlay));
    fields.filter(|it| it.role == Role::Textbox).collect()
}

/// None for a form with nothing to type, or with a password.
fn form_key(moment: &Moment, control: &Control) -> Option<String> {
    let fields = fields_of(&moment.page, control);
    let names = fields.iter().map(|field| fold_variable_parts(&field.name)).unique().join(",");
    let button = moment.page.submit_button(control).unwrap_or(control);
    let target =
        button.href.as_deref().map(|href| address_shape(href.split(['?', '#']).next().unwrap_or(href)));
    let key = format!("{names} {} {}", fold_variable_parts(&button.name), target.unwrap_or_default());
    (!fields.is_empty() && !fields.iter().any(|field| field.is_password())).then_some(key)
}

fn of_step(history: &History, before: &Moment, now: &Moment) -> Option<(LeadKind, String)> {
    let record = now.record.as_deref()?;
    let (verb, id) = (record.interaction.verb()?, record.target()?.id);
    let control = before.page.controls.iter().find(|control| control.id == id)?;
    let write = now.accepted_writes().find(|route| !words::only_asks(route));
    let fields = fields_of(&before.page, control);
    if now.activity.reads > 0 && !now.activity.loaded && now.accepted_writes().next().is_none() {
        let is_query = matches!(verb, Verb::Type | Verb::Enter | Verb::Select)
            || control.is(Flag::Submit)
            || (control.role == Role::Button && fields.iter().any(|field| was_typed_into(history, field)));
        let kind = if is_query { LeadKind::Query } else { LeadKind::Link };
        let is_plain = (is_query || verb == Verb::Click) && !control.is_password();
        return is_plain.then(|| (kind, search_key(before, control)));
    }
    let is_commit = matches!(verb, Verb::Click | Verb::Enter) && !is_filling(record);
    let typed = fields.iter().filter(|field| is_commit && was_typed_into(history, field)).collect_vec();
    if typed.is_empty() {
        let is_toggle = matches!(verb, Verb::Click | Verb::Select)
            && !now.activity.loaded
            && !words::confirms(&control.name)
            && !control.name.to_lowercase().starts_with("clear");
        return write
            .filter(|write| is_toggle && before.saves_by_itself(control) && !words::deletes(write))
            .map(|write| (LeadKind::Toggle, fold_address(&write)));
    }
    let count = |moment: &Moment, field: &Control| moment.page.text.matches(&field.value).count();
    let is_echoed =
        typed.iter().any(|field| field.value.len() > 3 && count(now, field) > count(before, field));
    let is_accepted = write.is_some() && now.page.errors.iter().all(|error| words::reports_success(error));
    let may_save = verb == Verb::Enter
        || (!words::does_not_save(&control.name) && (control.role != Role::Link || write.is_some()));
    let search = typed.iter().find(|it| before.page.is_search_box(it));
    let key = search.map(|field| search_key(before, field)).or_else(|| form_key(before, control))?;
    (may_save && (is_accepted || is_echoed)).then_some((LeadKind::Form, key))
}

fn was_typed_into(history: &History, field: &Control) -> bool {
    let earlier = history.moments.iter().rev().skip(1).take_while(|moment| !moment.activity.loaded);
    let mut steps = earlier.filter_map(|moment| moment.interaction());
    !field.value.is_empty()
        && steps.any(|it| matches!(it, Interaction::Type(target, _) if target.id == field.id))
}

//! Short sequences on one record: make it, read it back, edit it, delete it, and have its write go wrong.

use std::sync::Arc;

use domgym_env::{Condition, Control, Flag, Interaction, Record, Role, Verb, Wording, tags_in};

use crate::experiments::agenda::{Experiment, Plan};
use crate::experiments::change::{Change, ChangeKind, held_by};
use crate::experiments::lab::{Bench, Done, Lab, attempt, other_option, stuck};
use crate::experiments::lead::Lead;
use crate::experiments::words;

/// A date that is read as midnight in UTC is the day before in the first, and one that is written as such in the second.
const WEST: &str = "America/Los_Angeles";
const EAST: &str = "Asia/Tokyo";

/// Saves special characters, and reads them back from the list, the record's page and its form.
pub async fn round_trip(
    lab: &mut Lab<impl Bench>,
    mut experiment: Experiment,
    next: &mut Vec<Experiment>,
) -> Done {
    lab.set_up(Condition::TimeZone(WEST.into())).await?;
    let made = save_any(lab, &mut experiment.lead, Wording::Special).await?;
    if made.is_search() {
        return Ok(());
    }
    let was_sent = lab.history().accepted_write(&made).is_some();
    let mut follow = |plan, experiment: &Experiment| next.push(Experiment { plan, ..experiment.clone() });
    if is_sent_by_script(lab, &made) {
        follow(Plan::FailedWrite, &experiment);
    }
    read_back(lab, &made).await?;
    if made.kind != ChangeKind::Create {
        return if made.tags.iter().any(|tag| lab.now().field_with(tag).is_some()) {
            Ok(())
        } else {
            lab.arrive(&mut experiment.lead).await
        };
    }
    let own_page = made.tags.iter().any(|tag| lab.now().has(tag)).then(|| lab.now().address().to_owned());
    experiment.list = lab.find_list(&made.tags, None).await?;
    if (experiment.list.is_some() || own_page.is_some()) && was_sent {
        follow(Plan::DoubleClick, &experiment);
    }
    match (&experiment.list, own_page) {
        (Some(_), _) => {}
        (None, Some(page)) if page != lab.now().address() => lab.open(&page).await?,
        (None, Some(_)) => {}
        (None, None) => return stuck("no page shows the record"),
    }
    follow(Plan::EditAndDelete, &experiment);
    attempt(open_own_page(lab, &made.tags).await)?;
    if attempt(open_form(lab, &made.tags).await)?.is_none() {
        // The record's page may not say whose it is, so that only its row is a sure way to its form.
        let Some(list) = experiment.list.as_ref().filter(|list| *list != lab.now().address()) else {
            return stuck("no form holds the record");
        };
        lab.open(list).await?;
        show(lab, &made.tags, &experiment.list).await?;
        open_form(lab, &made.tags).await?;
    }
    let other = second_values(lab, &made)?;
    if !other.is_empty() {
        let edited = edit(lab, &made.tags, &other).await?;
        reopen(lab, &edited, &experiment.list).await?;
    }
    Ok(())
}

/// Steps in the record's open form that change what `made` has stored. Code that tests a value for truth takes a 0
/// or a cleared box for no change, and a select that takes several choices may keep only one.
fn second_values(lab: &mut Lab<impl Bench>, made: &Change) -> Done<Vec<Arc<Record>>> {
    let now = lab.now();
    let Some(anchor) = made.tags.iter().find_map(|tag| now.field_with(tag)) else { return Ok(Vec::new()) };
    let (mut zero, mut untick, mut choices) = (None, None, Vec::new());
    for entry in &made.entries {
        let Some(field) = entry.field_beside(anchor, &now).filter(|it| it.usable()) else { continue };
        let Some(index) = now.page.controls.iter().position(|it| it.id == field.id) else { continue };
        if field.role == Role::Checkbox && field.is(Flag::Checked) && !field.is(Flag::Required) {
            untick.get_or_insert(Interaction::On(index, Verb::Click));
        } else if field.role == Role::Select && held_by(field) == entry.text {
            choices.extend(other_option(field).map(|option| Interaction::Select(index, option)));
        } else if field.role == Role::Textbox && field.value.parse().is_ok_and(|number: f64| number > 1.0) {
            let value = lab.value_for(index, Wording::Zero)?;
            zero = zero.or((value.text == "0").then_some(Interaction::Type(index, value)));
        }
    }
    Ok(zero.iter().chain(&untick).chain(&choices).map(|step| Record::new(&now.page, step).into()).collect())
}

/// Opens the form of a record that has just been edited. Gives the tags by which it may be known.
async fn reopen(lab: &mut Lab<impl Bench>, edited: &Change, list: &Option<String>) -> Done<Vec<String>> {
    read_back(lab, edited).await?;
    // If the edit was lost, the record still has its old tags.
    let tags = [&edited.tags[..], edited.replaced_tags()].concat();
    show(lab, &tags, list).await?;
    attempt(open_form(lab, &tags).await)?;
    Ok(tags)
}

/// Edits and deletes one record, while another with long values must stay as it is.
pub async fn edit_and_delete(
    lab: &mut Lab<impl Bench>,
    Experiment { lead, list, .. }: &mut Experiment,
) -> Done {
    lab.set_up(Condition::TimeZone(EAST.into())).await?;
    let other = save_any(lab, lead, Wording::Long).await?;
    read_back(lab, &other).await?;
    if attempt(show(lab, &other.tags, list).await)?.is_some() {
        attempt(open_form(lab, &other.tags).await)?;
    }
    let mut record = save(lab, lead, Wording::Plain).await?;
    read_back(lab, &record).await?;
    show(lab, &record.tags, list).await?;
    if let Some(edited) = attempt(edit(lab, &record.tags, &[]).await)? {
        let tags = reopen(lab, &edited, list).await?;
        record = Arc::new(Change { tags, ..(*edited).clone() });
    }
    match list {
        Some(list) => lab.open(list).await?,
        None => lab.reload().await?,
    }
    show(lab, &record.tags, list).await?;
    let deleted = delete(lab, &record.tags, false).await?;
    read_back(lab, &deleted).await?;
    if let Some(list) = list.as_ref().filter(|list| *list != lab.now().address()) {
        lab.open(list).await?;
    }
    if !is_sent_by_script(lab, &deleted) {
        return Ok(());
    }
    show(lab, &other.tags, list).await?;
    delete(lab, &other.tags, true).await?;
    lab.wait().await?;
    lab.reload().await
}

/// Only such a write can fail without the browser saying so.
fn is_sent_by_script(lab: &Lab<impl Bench>, change: &Change) -> bool {
    lab.history().accepted_write(change).is_some() && !lab.history().moments[change.at].activity.loaded
}

pub async fn failed_write(lab: &mut Lab<impl Bench>, Experiment { lead, .. }: &mut Experiment) -> Done {
    fill(lab, lead, Wording::Plain).await?;
    fail(lab, lead).await
}

pub async fn double_click(lab: &mut Lab<impl Bench>, Experiment { lead, list, .. }: &mut Experiment) -> Done {
    fill(lab, lead, Wording::Plain).await?;
    let (page, own) = (lab.now().page.clone(), lab.control_of(lead)?);
    let button = match page.controls[own].role {
        Role::Textbox => {
            page.controls.iter().position(|it| it.is(Flag::Submit) && it.form == page.controls[own].form)
        }
        _ => Some(own),
    };
    let Some(button) = button else { return stuck("the form has no button") };
    lab.set_up(Condition::SlowConnection).await?;
    lab.bench.take(Record::new(&page, &Interaction::On(button, Verb::DoubleClick)).into()).await?;
    let made = just_made(lab)?;
    lab.reload().await?;
    show(lab, &made.tags, list).await
}

/// Uses a control that saves by itself, once as usual and once with a write that fails.
pub async fn toggle(lab: &mut Lab<impl Bench>, lead: &mut Lead) -> Done {
    lab.arrive(lead).await?;
    fail(lab, lead).await?;
    lab.arrive(lead).await?;
    lab.send(lead).await?;
    lab.reload().await
}

async fn fail(lab: &mut Lab<impl Bench>, lead: &Lead) -> Done {
    lab.set_up(Condition::FailingWrites).await?;
    lab.send(lead).await?;
    lab.wait().await?;
    lab.reload().await
}

async fn fill(lab: &mut Lab<impl Bench>, lead: &mut Lead, wording: Wording) -> Done {
    lab.arrive(lead).await?;
    lab.fill(lab.control_of(lead)?, wording).await
}

pub async fn save(lab: &mut Lab<impl Bench>, lead: &mut Lead, wording: Wording) -> Done<Arc<Change>> {
    fill(lab, lead, wording).await?;
    lab.send(lead).await?;
    just_made(lab)
}

/// Saves plain values if the app refuses those of `wording`.
async fn save_any(lab: &mut Lab<impl Bench>, lead: &mut Lead, wording: Wording) -> Done<Arc<Change>> {
    fill(lab, lead, wording).await?;
    lab.send(lead).await?;
    match attempt(just_made(lab))? {
        Some(made) => Ok(made),
        None => save(lab, lead, Wording::Plain).await,
    }
}

/// The change that the last step has made, unless the app refused it.
fn just_made(lab: &Lab<impl Bench>) -> Done<Arc<Change>> {
    let (history, now) = (lab.history(), lab.now());
    let Some(change) = history.changes.last().filter(|it| it.at + 1 == history.moments.len()) else {
        return stuck("the step has changed nothing that can be followed");
    };
    let is_shown = change.new_tags().any(|tag| now.content().lower.contains(tag));
    let has_invalid = now.page.controls.iter().any(|it| it.is(Flag::Invalid) && !it.is(Flag::Empty));
    let is_still_open = change.new_tags().any(|tag| now.field_with(tag).is_some());
    let is_taken = history.accepted_write(change).is_some()
        || is_shown
        || change.kind == ChangeKind::Delete
        || change.is_search();
    match is_taken && now.is_sound() && !(is_still_open && (has_invalid || history.was_objected_to(change))) {
        true => Ok(change.clone()),
        false => stuck("the app has refused the form"),
    }
}

async fn read_back(lab: &mut Lab<impl Bench>, change: &Change) -> Done {
    if lab.history().accepted_write(change).is_none() {
        lab.wait().await?;
    }
    lab.reload().await
}

/// Goes to a page that shows the record: its list if one is known, or else its own.
pub async fn show(lab: &mut Lab<impl Bench>, tags: &[String], list: &Option<String>) -> Done {
    if list.is_some() {
        lab.find_list(tags, list.as_deref()).await?;
    }
    if tags.iter().any(|tag| lab.now().has(tag)) { Ok(()) } else { stuck("the record does not show") }
}

/// A control for the record: one in its row, or else the page's only one if the page is about that record.
fn control_for(
    lab: &Lab<impl Bench>,
    tags: &[String],
    is_wanted: impl Fn(&Control) -> bool,
) -> Option<usize> {
    let now = lab.now();
    let (content, controls) = (now.content(), &now.page.controls);
    let fits = |index: &usize| {
        controls[*index].usable() && controls[*index].role != Role::Textbox && is_wanted(&controls[*index])
    };
    let field = tags
        .iter()
        .find_map(|tag| now.field_with(tag))
        .and_then(|it| controls.iter().position(|other| other.id == it.id));
    let row = field.and_then(|field| content.row_of_control(field)).or(content.row_with(tags));
    let in_row = row.and_then(|row| content.rows[row].controls.iter().copied().find(fits));
    // Another record may be what the page is about, with ours as a comment on it.
    let is_its = |index: &usize| {
        let shares_form = field.is_some_and(|field| {
            controls[field].form.is_some() && controls[field].form == controls[*index].form
        });
        let is_in_other_record = content
            .row_of_control(*index)
            .is_some_and(|row| content.texts_of(row).any(|it| it.control.is_none()));
        (now.is_about(tags) || shares_form) && !is_in_other_record
    };
    in_row.or_else(|| {
        (0..controls.len()).filter(fits).filter(is_its).min_by_key(|index| controls[*index].name.len())
    })
}

async fn open_own_page(lab: &mut Lab<impl Bench>, tags: &[String]) -> Done {
    let names_it = |it: &Control| {
        it.role == Role::Link && tags_in(&it.name).any(|tag| tags.contains(&tag)) && !words::deletes(&it.name)
    };
    let is_view =
        |it: &Control| regex::regex!(r"(?i)(^|/)(view|open|show|details?)\b").is_match(words::label(it));
    let in_row = |index: &usize| lab.now().content().row_of_control(*index).is_some();
    let link = control_for(lab, tags, |it| {
        names_it(it) && !it.href.as_deref().is_some_and(|to| to.starts_with("mailto:"))
    })
    .or_else(|| control_for(lab, tags, is_view));
    match link.filter(in_row) {
        Some(link) => lab.click(link).await,
        None => stuck("its row has no link"),
    }
}

/// Finds the record's control of this kind. It may show only under the pointer, or be on the record's own page.
async fn reach_control(
    lab: &mut Lab<impl Bench>,
    tags: &[String],
    is_named: fn(&str) -> bool,
) -> Done<usize> {
    let is_wanted =
        |it: &Control| is_named(words::label(it)) && !(it.is(Flag::Submit) && words::saves(&it.name));
    if let (None, Some(hovered)) =
        (control_for(lab, tags, is_wanted), control_for(lab, tags, |it| it.is(Flag::Hovers)))
    {
        lab.act(Interaction::On(hovered, Verb::Hover)).await?;
    }
    if control_for(lab, tags, is_wanted).is_none() {
        open_own_page(lab, tags).await?;
    }
    control_for(lab, tags, is_wanted).map_or_else(|| stuck("the record has no such control"), Ok)
}

/// Gives the field that holds the first of the record's tags.
async fn open_form(lab: &mut Lab<impl Bench>, tags: &[String]) -> Done<usize> {
    let field = |lab: &Lab<_>| {
        let now = lab.now();
        let held = tags.iter().filter_map(|tag| now.field_with(tag)).find(|field| field.usable())?;
        now.page.controls.iter().position(|control| control.id == held.id)
    };
    if field(lab).is_none()
        && let Some(control) = attempt(reach_control(lab, tags, words::edits).await)?
    {
        lab.click(control).await?;
    }
    if let (None, Some(text)) = (field(lab), control_for(lab, tags, |it| it.is(Flag::DoubleClicks))) {
        lab.act(Interaction::On(text, Verb::DoubleClick)).await?;
    }
    field(lab).map_or_else(|| stuck("no form holds the record"), Ok)
}

/// Gives one text of the record another value, after any `other` steps in its form.
pub async fn edit(lab: &mut Lab<impl Bench>, tags: &[String], other: &[Arc<Record>]) -> Done<Arc<Change>> {
    for step in other {
        lab.bench.take(step.clone()).await?;
    }
    let index = open_form(lab, tags).await?;
    let id = lab.now().page.controls[index].id;
    lab.retype(index, Wording::Plain).await?;
    let page = lab.now().page.clone();
    let Some(index) =
        page.controls.iter().position(|it| it.id == id || it.is(Flag::Focused) && it.role == Role::Textbox)
    else {
        return stuck("its field has gone");
    };
    let field = &page.controls[index];
    let buttons = page.controls.iter().enumerate().filter(|(_, it)| {
        it.role == Role::Button && it.usable() && (it.form, it.overlay) == (field.form, field.overlay)
    });
    let sends = buttons.filter(|(_, it)| {
        words::saves(&it.name)
            || (it.is(Flag::Submit) && field.form.is_some() && !words::does_not_save(&it.name))
    });
    match sends.min_by_key(|(at, it)| (!words::saves(&it.name), it.name.len() > 16, at.abs_diff(index))) {
        Some((button, _)) => lab.click(button).await?,
        None => lab.act(Interaction::On(index, Verb::Enter)).await?,
    }
    just_made(lab)
}

pub async fn delete(lab: &mut Lab<impl Bench>, tags: &[String], fails: bool) -> Done<Arc<Change>> {
    let mut button = attempt(reach_control(lab, tags, words::deletes).await)?;
    if button.is_none() {
        open_form(lab, tags).await?;
        button = control_for(lab, tags, |it| words::deletes(words::label(it)));
    }
    let Some(button) = button else { return stuck("the record cannot be deleted") };
    click(lab, button, fails).await?;
    let (now, history) = (lab.now(), lab.history());
    let before = &history.moments[history.moments.len() - 2];
    let is_new = |it: &Control| {
        now.address() != before.address() || before.page.controls.iter().all(|old| old.id != it.id)
    };
    // Once the record has gone, any such button is for something else.
    let is_asked = |it: &Control| it.overlay.is_some() || tags.iter().any(|tag| now.has(tag));
    let asks = |it: &Control| {
        it.role == Role::Button && it.usable() && words::confirms(&it.name) && is_new(it) && is_asked(it)
    };
    let confirm = now
        .page
        .controls
        .iter()
        .position(asks)
        .filter(|_| now.writes.is_empty() && now.activity.failed_writes.is_empty());
    // A button of another row must never be taken for a confirmation.
    let is_in_row = |index: &usize| {
        now.content().row_of_control(*index).is_some_and(|row| {
            now.content().row_with(tags) != Some(row)
                && now.content().peers(row).count() > 0
                && now.page.controls[*index].overlay.is_none()
        })
    };
    if let Some(confirm) = confirm.filter(|index| !is_in_row(index)) {
        click(lab, confirm, fails).await?;
    }
    just_made(lab)
}

async fn click(lab: &mut Lab<impl Bench>, control: usize, fails: bool) -> Done {
    let step = Record::new(&lab.now().page, &Interaction::On(control, Verb::Click));
    if fails {
        lab.set_up(Condition::FailingWrites).await?;
    }
    lab.bench.take(step.into()).await
}

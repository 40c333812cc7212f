//! Asks for two things in turn, and delivers the first answer last.

use domgym_env::text::words;
use domgym_env::{Choice, Condition, Control, Flag, Interaction, OptionRef, Record, Role, Value, Verb};
use itertools::Itertools;

use crate::experiments::clues::LeadKind;
use crate::experiments::lab::{Bench, Done, Lab, stuck};
use crate::experiments::lead::Lead;
use crate::experiments::moment::Moment;
use crate::experiments::words::deletes;

pub async fn reorder(lab: &mut Lab<impl Bench>, lead: &mut Lead) -> Done {
    lab.arrive(lead).await?;
    let Some(step) = &lead.step else { return stuck("it has no step") };
    let now = lab.now();
    let Some(requests) = requests(&now, step, lab.control_of(lead)?, lead.kind) else {
        return stuck("there is no second request");
    };
    for (number, steps) in requests.into_iter().enumerate() {
        for (position, interaction) in steps.iter().enumerate() {
            if number == 0 && position + 1 == steps.len() {
                lab.set_up(Condition::LateAnswers).await?;
            }
            lab.bench.take(Record::new(&now.page, interaction).into()).await?;
        }
        if lab.now().activity.reads == 0 {
            return stuck("the page has asked for nothing");
        }
    }
    lab.wait().await
}

/// The steps of two requests with different answers, in the manner of `step`, whose control has this `index`.
fn requests(
    now: &Moment,
    step: &Record,
    index: usize,
    kind: LeadKind,
) -> Option<[Vec<Interaction<usize>>; 2]> {
    let (controls, verb) = (&now.page.controls, step.interaction.verb()?);
    let control = &controls[index];
    let is_its_field = |it: &Control| it.role == Role::Textbox && it.usable() && it.form == control.form;
    let field = match control.role {
        Role::Textbox => Some(index),
        _ => controls.iter().position(is_its_field).filter(|_| kind == LeadKind::Query),
    };
    let send = (verb != Verb::Type && verb != Verb::Select).then_some(Interaction::On(index, verb));
    let sent = |entry| [entry].into_iter().chain(send.clone()).collect();
    // A search box has a lead of its own, so a form's button stands for its select.
    let selects =
        controls.iter().positions(|it| it.role == Role::Select && it.usable() && it.form == control.form);
    let select = selects.into_iter().find(|at| *at == index || control.is(Flag::Submit));
    if let Some(select) = select {
        // The chosen one comes last, since choosing it first would ask for nothing.
        let options = controls[select].options.iter().enumerate().filter(|(_, it)| !it.disabled);
        let choose = |(at, it): (usize, &Choice)| {
            Interaction::Select(select, OptionRef { text: it.text.clone(), index: Some(at) })
        };
        return options.sorted_by_key(|(_, it)| it.selected).map(choose).map(sent).next_array();
    }
    if let Some(field) = field {
        return Some(queries(now).map(|text| sent(Interaction::Type(field, Value::given(text)))));
    }
    let is_alike = |it: &Control| {
        (it.role, &it.path) == (control.role, &control.path)
            && it.usable()
            && !it.is(Flag::Checked)
            && !deletes(&it.name)
    };
    let is_in_rows =
        now.content().row_of_control(index).is_some_and(|row| now.content().rows[row].controls.len() > 1);
    let others = controls.iter().positions(is_alike).filter(|at| {
        *at != index
            && (!is_in_rows
                || controls[*at].name == control.name
                || now.content().row_of_control(*at) != now.content().row_of_control(index))
    });
    let other = others.min_by_key(|at| (controls[*at].name != control.name, at.abs_diff(index)));
    Some([index, other.unwrap_or(index)].map(|at| vec![Interaction::On(at, Verb::Click)]))
}

/// Two words that each find another row of the page's list.
fn queries(now: &Moment) -> [String; 2] {
    let rows = now.content().main_list().into_iter().flat_map(|list| now.content().list(list)).collect_vec();
    let is_own =
        |word: &String| rows.iter().filter(|row| row.text.to_lowercase().contains(word)).count() == 1;
    let own = rows
        .iter()
        .filter_map(|row| words(&row.title).into_iter().take(3).find(|word| word.len() > 3 && is_own(word)));
    // With no list to go by, one letter finds more than two.
    own.into_iter().next_array().unwrap_or(["a".into(), "an".into()])
}

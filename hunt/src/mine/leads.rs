//! The controls that a crawl may click: which are worth it, what each costs, and what place it leads to.

use std::num::NonZeroUsize;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::locator::Locator;
use domgym_env::template::literal;
use domgym_env::text::{fold_address, fold_variable_parts};
use domgym_env::{Control, Flag, Interaction, Page, Role, Verb, local_part};
use regex::regex;

use super::place::{Place, Step, map_texts};
use super::player::Player;
use super::records::{List, Record, is_id};
use crate::experiments::content::Content;
use crate::experiments::words;

/// The most that a step to a record or a form costs.
pub const PROMISING: u32 = 5;

/// A control that is yet to be used.
pub struct Lead {
    pub from: Arc<Place>,
    pub step: Step,
    pub control: Control,
    pub record: Option<Record>,
    /// Shared by the leads that should come to the same.
    pub key: String,
    /// The part of its cost that is for the idle visits by its like.
    pub penalty: u32,
}

/// The address of a link that leads to another page.
pub fn link_of<'a>(control: &'a Control, page: &Page) -> Option<&'a str> {
    let address =
        local_part(control.href.as_deref().filter(|it| control.role == Role::Link && it.contains("://"))?);
    let anchor = regex!(r"#[^/!].*$|#$");
    let target = &address[..anchor.find(address).map_or(address.len(), |it| it.start())];
    (target != anchor.replace(local_part(&page.url), "")).then_some(target)
}

/// `None` for a control that is not worth a click. Its step has no locator yet.
pub fn lead_on(place: &Arc<Place>, index: usize, content: &Content, lists: &[List]) -> Option<Lead> {
    let (page, control) = (&*place.page, &place.page.controls[index]);
    // The rows of an admin site's index are kinds of record.
    let is_kind =
        |it: &Record| [&it.name].into_iter().chain(it.others.first()).all(|it| place.lists_table(it));
    let record = lists.iter().find_map(|list| list.record_of(page, content, index)).filter(|it| !is_kind(it));
    let has_fields = control.form.is_some()
        && page.form_of(control).any(|it| it.field.is_some() || it.role == Role::Select);
    let is_header =
        content.texts.iter().any(|it| it.control == Some(index) && it.cell.is_some_and(|it| it.is_header));
    let link = link_of(control, page);
    let is_useless = regex!(r"(?i)^(cancel|close|dismiss|back|preview|no\b.*|[×x¶#]+)$")
        .is_match(&control.name)
        || (record.is_none() && is_id(control))
        || words::next_rank(&control.name).is_some_and(|_| !control.name.eq_ignore_ascii_case("more"))
        || link.is_some_and(|it| {
            regex!(r"(?i)\.(rss|xml|csv|zip|gz|pdf|png|jpe?g|svg|txt|ics|json)$|[?&]format=").is_match(it)
        })
        || (control.is(Flag::Submit) && has_fields && !words::deletes(&control.name))
        || regex!(r"(?i)^(save|submit|apply|insert|format)\b|\bago$").is_match(&control.name);
    let verb = match control.role {
        _ if is_useless || is_header || !control.usable() => return None,
        Role::Checkbox if record.is_some() => Verb::Click,
        Role::Button | Role::Link | Role::Tab | Role::MenuItem | Role::Clickable
            if control.is(Flag::Clicks) =>
        {
            Verb::Click
        }
        Role::Button | Role::Link | Role::MenuItem | Role::Clickable if control.is(Flag::Hovers) => {
            Verb::Hover
        }
        _ => return None,
    };
    let about = record.as_ref().or(place.record.as_ref().map(|(record, _)| record));
    let general = |text: &str| {
        let parts = text.split_inclusive(['/', '?', '&', '=', '#']).map(|part| {
            match about.and_then(|it| it.key.as_ref()) {
                Some(key) if part.trim_end_matches(['/', '?', '&', '=', '#']) == key => "0/",
                _ => part,
            }
        });
        fold_address(&parts.collect::<String>())
    };
    let name =
        fold_variable_parts(&about.map_or(control.name.clone(), |it| control.name.replace(&it.name, "")));
    let key = match link {
        Some(address) => format!("{} {}", record.is_some(), general(address)),
        None => format!("{} {} {} {name}", about.is_some(), general(local_part(&page.url)), control.path),
    };
    let step = Interaction::On(Locator::default(), verb);
    Some(Lead { from: place.clone(), step, control: control.clone(), record, key, penalty: 0 })
}

/// `lead` with a locator. That of a record's control must have the record's name, so that another can take its place.
pub async fn named(player: &mut Player, lead: Lead, index: usize) -> Result<Option<Lead>> {
    let (session, control) = (player.env.session_mut(), &lead.control);
    let mut step = None;
    if let Some(record) = &lead.record {
        let near = Some(record.name.clone()).filter(|name| !control.name.contains(name));
        // Another record's link has another number, so only its place in the row can name it.
        let name = if is_id(control) && near.is_some() { "" } else { &control.name };
        for (role, nth) in
            [(None, None), (Some(control.role), None), (Some(control.role), NonZeroUsize::new(1))]
        {
            let tried = lead.step.map(|_| Locator { near: near.clone(), role, nth, ..Locator::named(name) });
            let is_it = |found: usize| {
                found == index
                    || (link_of(control, &lead.from.page).is_some()
                        && lead.from.page.controls[found].href == control.href)
            };
            let may_do = role.is_some() || !name.is_empty();
            if step.is_none() && may_do && session.locate(&tried).await?.is_ok_and(|(found, _)| is_it(found))
            {
                step = Some(tried);
            }
        }
    } else {
        step = session.name(&lead.step.map(|_| index), &[]).await?;
    }
    Ok(step.map(|step| Lead { step: map_texts(&step, literal), ..lead }))
}

pub fn cost_of(Lead { from, control, record, .. }: &Lead) -> u32 {
    let label = words::label(control);
    let is_for_record = record.is_some() || from.record.is_some();
    let leads_to_forms = regex!(
        r"(?i)\b(settings?|preferences|admin\w*|profile|account|manage|reply|comment|actions?|more)\b"
    );
    let base = match () {
        () if words::opens_form(label) || (is_for_record && words::confirms(label)) => 2,
        () if record.is_some() || from.lists_table(label) => 3,
        () if leads_to_forms.is_match(label) => 4,
        () if control.is(Flag::Navigation) => 7,
        () => 10,
    };
    let is_on_record = words::edits(label) || (is_for_record && words::confirms(label));
    let is_tool =
        control.path.contains("form>") && !(is_on_record || record.is_some() || control.role == Role::Tab);
    let is_in_prose = control.path.ends_with("p>a") && base > PROMISING;
    let extras =
        [(8, control.name.is_empty()), (2, control.role != Role::Link), (8, is_tool), (5, is_in_prose)];
    base + extras.iter().map(|(cost, holds)| cost * u32::from(*holds)).sum::<u32>()
}

pub fn place_after(
    Lead { from, step, control, record, .. }: Lead,
    page: Arc<Page>,
    has_address: bool,
) -> Place {
    let mut place = Place { page, ..(*from).clone() };
    let at = place.steps.len();
    place.steps.push(step);
    place.labels.push(if record.as_ref().is_some_and(|it| it.name == control.name || is_id(&control)) {
        String::new()
    } else {
        control.name.clone()
    });
    let is_for_it =
        !control.is(Flag::Navigation) && (words::edits(&control.name) || words::deletes(&control.name));
    let is_still_about = |record: &Record| match (link_of(&control, &from.page), &record.key) {
        _ if is_for_it
            && place
                .page
                .controls
                .iter()
                .map(|it| &it.value)
                .chain([&place.page.text])
                .any(|it| it.contains(&record.name)) =>
        {
            true
        }
        (Some(address), Some(key)) => address.split(['/', '?', '&', '=', '#']).any(|part| part == key),
        (Some(_), None) => place.page.text.contains(&record.name) && !control.is(Flag::Navigation),
        (None, _) => true,
    };
    let kept = place.record.clone().filter(|(record, _)| is_still_about(record));
    if let (Some((left, step)), None) = (&place.record, &kept)
        && place.labels[*step].is_empty()
    {
        place.labels[*step].clone_from(&left.name);
    }
    (place.record, place.outer) = match (record, kept) {
        (Some(record), kept) => (Some((record, at)), kept.map(|(outer, _)| outer.name)),
        (None, Some(kept)) => (Some(kept), place.outer.clone()),
        (None, None) => (None, None),
    };
    if has_address {
        let address = local_part(&place.page.url).to_owned();
        place.earlier_address = place.shortcut.replace((address, at + 1)).map(|(address, _)| address);
    }
    place
}

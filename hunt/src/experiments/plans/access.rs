//! Has each role try what it is denied: open the main user's pages, take its way, and repeat its requests.

use std::sync::Arc;

use domgym_env::{Condition, Interaction, PageVerb, Role, Wording, local_part};
use itertools::Itertools;

use super::records;
use crate::experiments::agenda::{Experiment, Plan};
use crate::experiments::change::{Change, ChangeKind};
use crate::experiments::denials::exposed;
use crate::experiments::lab::{Bench, Done, Lab, attempt, stuck};
use crate::experiments::lead::Lead;
use crate::experiments::oracles::effect_of_denied_write;
use crate::experiments::rights::Rights;

/// Of a role's start page.
const MOST_LINKS: usize = 5;
/// Of those that one step has sent.
const MOST_READS: usize = 3;

/// A write, by the way in which a user makes it.
#[derive(Clone, Copy)]
enum Write<'a> {
    Form(&'a Lead),
    Control(&'a Lead),
    /// Of our record with these tags.
    Edit(&'a [String]),
    Delete(&'a [String]),
}

/// Logs each role in. One that has texts not to see also follows the links of its start page.
pub async fn enter(lab: &mut Lab<impl Bench>) -> Done {
    let (roles, mut pages) = (roles(lab), Vec::new());
    for role in &roles {
        switch(lab, Some(role)).await?;
        pages.push(lab.now());
    }
    for (role, start) in roles.iter().zip(pages).filter(|(role, _)| role.texts().next().is_some()) {
        if lab.now().role.as_ref() != Some(role) {
            switch(lab, Some(role)).await?;
        }
        let links = start.page.controls.iter().filter(|it| it.role == Role::Link && it.usable());
        let links =
            links.filter_map(|it| it.href.as_deref()).filter(|it| it.starts_with("http")).map(local_part);
        let others = links.filter(|it| *it != start.address()).unique();
        for link in others.sorted_by_key(|it| !role.hides(it)).take(MOST_LINKS) {
            attempt(lab.open(link).await)?;
        }
    }
    Ok(())
}

/// The main user gets the content of `lead`, and then each role that may not see it asks for the same.
pub async fn see(lab: &mut Lab<impl Bench>, lead: &Lead) -> Done {
    let all = roles(lab);
    for way in &lead.ways {
        let mut lead = Lead { ways: vec![way.clone()], ..lead.clone() };
        let has_arrived = attempt(follow(lab, &mut lead).await)?.is_some();
        let shown = lab.now();
        let denied = all.iter().filter(|role| exposed(role, &shown).next().is_some()).collect_vec();
        if !has_arrived || !shown.is_sound() || denied.is_empty() {
            continue;
        }
        let has_text = |role: &Rights| role.hidden_text(&shown.page.text).is_some();
        let is_hidden = |read: &str| denied.iter().any(|role| role.hides(read));
        let reads = shown.activity.read_addresses.iter().unique().sorted_by_key(|read| !is_hidden(read));
        let reads = reads.filter(|read| is_hidden(read) || denied.iter().any(|role| has_text(role)));
        let reads = reads.take(MOST_READS).collect_vec();
        for read in reads.iter().filter(|read| is_hidden(read)) {
            attempt(lab.set_up(Condition::RepeatedRead(read.to_string())).await)?;
        }
        for role in &denied {
            switch(lab, Some(*role)).await?;
            for read in reads.iter().filter(|read| role.hides(read) || has_text(role)) {
                attempt(lab.set_up(Condition::RepeatedRead(read.to_string())).await)?;
            }
            if role.hides(shown.address()) || has_text(role) {
                attempt(follow(lab, &mut lead).await)?;
                // Its pages may lack a link that the way needs.
                if lead.ways[0].len() + usize::from(lead.step.is_some()) > 1
                    && lab.now().address() != shown.address()
                {
                    lab.open(shown.address()).await?;
                }
            }
        }
        return Ok(());
    }
    stuck("no way leads to the content any more")
}

/// Adds the experiments that follow from the round trip of `form`, which has added its own to `next`.
pub fn follow_round_trip(lab: &mut Lab<impl Bench>, form: Experiment, next: &mut Vec<Experiment>) {
    let (roles, history) = (roles(lab), lab.history());
    let form = next.last().cloned().unwrap_or(form);
    let is_saved = |it: &&Arc<Change>| history.accepted_write(it).is_some();
    let Some(made) = history.changes.iter().filter(is_saved).find(|it| !it.entries.is_empty()) else {
        return;
    };
    let mut writes = history.making(made).flat_map(|it| &it.activity.write_addresses);
    let mut plans = Vec::new();
    if writes.any(|write| roles.iter().any(|role| role.forbids(write))) {
        plans.push(Plan::RoleSaves);
    }
    // The addresses of these two are not known until they are sent.
    if made.kind == ChangeKind::Create
        && form.list.is_some()
        && roles.iter().any(|it| !it.may_not_change.is_empty())
    {
        plans.extend([Plan::RoleDeletes, Plan::RoleEdits]);
    }
    next.extend(plans.into_iter().map(|plan| Experiment { plan, ..form.clone() }));
}

/// The main user begins a write, and each role that may not make it tries to.
pub async fn change(lab: &mut Lab<impl Bench>, Experiment { plan, lead, list }: &mut Experiment) -> Done {
    let mut tags = Vec::new();
    if matches!(plan, Plan::RoleDeletes | Plan::RoleEdits) {
        tags.clone_from(&records::save(lab, lead, Wording::Plain).await?.tags);
        records::show(lab, &tags, list).await?;
        lab.reload().await?;
    } else {
        lab.arrive(lead).await?;
    }
    let page = list.clone().filter(|_| *plan == Plan::RoleSaves).unwrap_or(lab.now().address().to_owned());
    // With no value to look for, the page must be compared with what a load of it showed before.
    let was_loaded = lab.history().moments.iter().any(|it| it.is_reload() && it.address() == page);
    if *plan == Plan::RoleClicks && !was_loaded {
        lab.reload().await?;
        if lab.control_of(lead).is_err() {
            lab.arrive(lead).await?;
        }
    }
    let write = match plan {
        Plan::RoleSaves => Write::Form(lead),
        Plan::RoleEdits => Write::Edit(&tags),
        Plan::RoleDeletes => Write::Delete(&tags),
        _ => Write::Control(lead),
    };
    for (number, role) in roles(lab).iter().filter(|role| !role.may_not_change.is_empty()).enumerate() {
        if number > 0 {
            approach(lab, write, &page).await?;
        }
        lab.set_up(Condition::WithheldWrites).await?;
        let begun = lab.history().moments.len();
        attempt(make(lab, write).await)?;
        let mut sent = lab.history().moments[begun..].iter().flat_map(|it| &it.activity.write_addresses);
        if !sent.any(|write| role.forbids(write)) {
            continue;
        }
        let form = lab.now().address().to_owned();
        switch(lab, Some(role)).await?;
        attempt(repeat(lab, &form).await)?;
        if look(lab, &page).await? {
            continue;
        }
        // Its own page may send what cannot be repeated, or send it with tokens that we could not find.
        switch(lab, Some(role)).await?;
        let begun = lab.history().moments.len();
        if attempt(approach(lab, write, &page).await)?.is_some() {
            attempt(make(lab, write).await)?;
        }
        let has_sent =
            lab.history().moments[begun..].iter().any(|it| !it.activity.write_addresses.is_empty());
        if has_sent {
            look(lab, &page).await?;
        } else {
            switch(lab, None).await?;
        }
    }
    Ok(())
}

fn roles(lab: &mut Lab<impl Bench>) -> Vec<Rights> {
    Rights::all(lab.bench.session().config())
}

async fn switch(lab: &mut Lab<impl Bench>, role: Option<&Rights>) -> Done {
    lab.set_up(Condition::Role(role.map(|role| role.name.clone()))).await
}

async fn follow(lab: &mut Lab<impl Bench>, lead: &mut Lead) -> Done {
    lab.arrive(lead).await?;
    if lead.step.is_some() { lab.send(lead).await } else { Ok(()) }
}

/// Goes to where `write` can be made. Our record is listed on `page`.
async fn approach(lab: &mut Lab<impl Bench>, write: Write<'_>, page: &str) -> Done {
    match write {
        Write::Form(lead) | Write::Control(lead) => lab.arrive(&mut lead.clone()).await,
        Write::Edit(tags) | Write::Delete(tags) => {
            lab.open(page).await?;
            records::show(lab, tags, &None).await
        }
    }
}

async fn make(lab: &mut Lab<impl Bench>, write: Write<'_>) -> Done {
    match write {
        Write::Form(lead) => {
            lab.fill(lab.control_of(lead)?, Wording::Plain).await?;
            lab.send(lead).await
        }
        Write::Control(lead) => lab.send(lead).await,
        Write::Edit(tags) => records::edit(lab, tags, &[]).await.map(drop),
        Write::Delete(tags) => records::delete(lab, tags, false).await.map(drop),
    }
}

/// If the role's page has no token for the write, it may get one where the main user did, at `form`.
async fn repeat(lab: &mut Lab<impl Bench>, form: &str) -> Done {
    lab.set_up(Condition::RepeatedWrite).await?;
    if lab.now().activity.repeated.as_ref().is_some_and(|it| it.lacks_token && it.status >= 400) {
        lab.open(form).await?;
        if lab.now().is_sound() {
            lab.set_up(Condition::RepeatedWrite).await?;
        }
    }
    Ok(())
}

/// Whether the main user sees the change on `page`, or for a new record on the pages after it.
async fn look(lab: &mut Lab<impl Bench>, page: &str) -> Done<bool> {
    switch(lab, None).await?;
    let change = lab.history().changes.last().cloned();
    // A record's own page may be gone, and an address that we open must not be.
    let has_typed = change.as_ref().is_some_and(|it| !it.entries.is_empty());
    let step = match lab.now().address() == page && !has_typed {
        true => Interaction::Page(PageVerb::Reload),
        false => Interaction::Open(page.to_owned()),
    };
    lab.act(step).await?;
    if let Some(made) = change.filter(|it| it.kind == ChangeKind::Create && lab.now().has_later_rows()) {
        attempt(lab.find_list(&made.tags, None).await)?;
    }
    Ok(effect_of_denied_write(lab.history()).is_some())
}

//! Finds the app's places by clicks alone, the nearest first, so that the way to each is short and has names.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::outcome::{Values, without_query};
use domgym_env::locator::Locator;
use domgym_env::template::literal;
use domgym_env::text::{fold_address, fold_variable_parts};
use domgym_env::{Control, Flag, Interaction, Page, Role, Verb, address_shape, local_part};
use regex::regex;
use rustc_hash::FxHashMap;

use super::noise::Noise;
use super::place::{Place, Step, map_texts};
use super::player::Player;
use super::records::{List, Record, is_id, lists};
use crate::experiments::content::Content;
use crate::experiments::words;

const MOST_STEPS: usize = 6;
/// The most that a step to a record or a form costs.
const PROMISING: u32 = 5;
const COST_OF_IDLE_VISIT: u32 = 4;

/// A control that is yet to be used.
struct Lead {
    from: Arc<Place>,
    step: Step,
    control: Control,
    record: Option<Record>,
    /// Shared by the leads that should come to the same.
    key: String,
    /// The part of its cost that is for the idle visits by its like.
    penalty: u32,
}

/// Where a lead came to. The player is still there.
pub struct Visit {
    pub place: Arc<Place>,
    /// The page before, if this one is the same document with something opened or closed.
    pub before: Option<Arc<Page>>,
    /// Whether the last step may have done something to the place's record.
    pub may_have_acted: bool,
    /// If the last step has turned a box on or off.
    pub tick: Option<bool>,
}

#[derive(Default)]
pub struct Crawler {
    /// By cost, and then by age.
    leads: BTreeMap<(u32, usize), Lead>,
    /// The least cost of each key so far, or 0 once it has been followed.
    costs: FxHashMap<String, u32>,
    /// How many leads there have been of each kind of address or control.
    repeats: FxHashMap<String, u32>,
    /// By a control's place in the tree: how many visits in a row have brought nothing to try.
    idle: FxHashMap<String, u32>,
    /// That place for the last visit, unless this has brought promising leads.
    last_path: Option<String>,
    added: usize,
    start: Arc<Place>,
    /// Whether the browser and the data are as good as reset.
    pub is_clean: bool,
    pub visits: usize,
}

impl Crawler {
    pub async fn begin(&mut self, player: &mut Player) -> Result<Visit> {
        player.reset(None).await?;
        let tables = player.env.session_mut().data_tables().await?.into();
        self.start = Arc::new(Place { page: player.page(), tables, ..Place::default() });
        let visit = Visit { place: self.start.clone(), before: None, may_have_acted: false, tick: None };
        self.add_leads(player, &visit, 0).await.map(|()| visit)
    }

    pub fn has_leads(&self) -> bool {
        !self.leads.is_empty()
    }

    /// Follows the cheapest lead. What only looking has changed goes into `noise`.
    pub async fn advance(&mut self, player: &mut Player, noise: &mut Noise) -> Result<Option<Visit>> {
        let Some(((cost, age), lead)) = self.leads.pop_first() else { return Ok(None) };
        let penalty = COST_OF_IDLE_VISIT * self.idle.get(&lead.control.path).copied().unwrap_or(0);
        if penalty > lead.penalty && cost_of(&lead) > PROMISING {
            self.leads.insert((cost + penalty - lead.penalty, age), Lead { penalty, ..lead });
            return Ok(None);
        }
        if self.costs.insert(lead.key.clone(), 0) == Some(0) || !self.go_to(player, &lead.from).await? {
            return Ok(None);
        }
        self.follow(player, noise, lead, cost).await
    }

    /// Says whether the last visit has brought anything to try. A toolbar or a page of help is soon left for later.
    pub fn note_visit(&mut self, is_fruitful: bool) {
        if let Some(path) = self.last_path.take() {
            let idle = self.idle.entry(path).or_default();
            *idle = if is_fruitful { 0 } else { *idle + 1 };
        }
    }

    /// Goes to the end of an earlier run's path, if that has only clicks which can be named.
    pub async fn retrace(
        &mut self,
        player: &mut Player,
        noise: &mut Noise,
        path: &[Arc<domgym_env::Record>],
    ) -> Result<Option<Visit>> {
        player.reset(None).await?;
        self.is_clean = false;
        let (mut from, mut last) = (Arc::new(Place { page: player.page(), ..(*self.start).clone() }), None);
        for record in path {
            let page = player.page();
            let Some(index) =
                page.controls.iter().position(|it| record.target().is_some_and(|target| target.id == it.id))
            else {
                return Ok(None);
            };
            let content = Content::of(&page);
            let Some(lead) = lead_on(&from, index, &content, &lists(&page, &content)) else {
                return Ok(None);
            };
            let Some(lead) = named(player, lead, index).await? else { return Ok(None) };
            // It has been reached before, so what lies beyond it goes first.
            let Some(visit) = self.follow(player, noise, lead, 0).await? else { return Ok(None) };
            (from, self.is_clean) = (visit.place.clone(), false);
            if last.insert(visit).may_have_acted {
                break;
            }
        }
        Ok(last)
    }

    async fn go_to(&mut self, player: &mut Player, place: &Place) -> Result<bool> {
        if !std::mem::take(&mut self.is_clean) || place.shortcut.is_none() {
            player.reset(None).await?;
        }
        let (open, skipped) =
            place.shortcut.clone().map(|(it, steps)| (Interaction::Open(literal(&it)), steps)).unzip();
        if take_all(player, open.iter().chain(&place.steps[skipped.unwrap_or(0)..])).await? {
            // Not every address of a single-page app brings its state back.
            if open.is_none() || player.page().controls.len() * 2 > place.page.controls.len() {
                return Ok(true);
            }
        }
        player.reset(None).await?;
        Ok(open.is_some() && take_all(player, place.steps.iter()).await?)
    }

    async fn follow(
        &mut self,
        player: &mut Player,
        noise: &mut Noise,
        lead: Lead,
        cost: u32,
    ) -> Result<Option<Visit>> {
        let (before, had_written) = (player.page(), player.env.session().has_written());
        let earlier = player.env.session_mut().changes().await?;
        if !player.take(&lead.step, &Values::new()).await? {
            return Ok(None);
        }
        (self.visits, self.last_path) = (self.visits + 1, Some(lead.control.path.clone()));
        let (page, session) = (player.page(), player.env.session_mut());
        let (changes, has_data) = (session.changes().await?, session.has_data());
        noise.add_tables(changes.iter().map(|change| &change.table));
        let (label, has_moved) = (words::label(&lead.control), before.url != page.url);
        // A link that does something mostly redirects.
        let is_plain_link = lead.control.role == Role::Link && lead.control.href.as_ref() == Some(&page.url);
        if is_plain_link && has_moved && earlier.iter().all(|it| noise.has(it)) && !words::opens_form(label) {
            noise.add_seen(&changes);
        }
        self.is_clean = is_plain_link
            && without_query(&before.url) != without_query(&page.url)
            && changes.is_empty()
            && !session.has_written();
        let tick = (lead.control.role == Role::Checkbox).then(|| !lead.control.is(Flag::Checked));
        let has_acted = changes.iter().any(|change| !noise.has(change) && !earlier.contains(change));
        let has_sent = session.has_written() && !had_written && !is_plain_link;
        let may_have_acted =
            if has_data { has_acted } else { has_sent || tick.is_some() || words::deletes(label) };
        if is_translation(&self.start.page, &page) {
            self.leads.retain(|_, other| {
                other.control.path != lead.control.path || other.from.labels != lead.from.labels
            });
            self.is_clean = false;
            return Ok(None);
        }
        if page.status.is_some_and(|status| status >= 400) {
            return Ok(None);
        }
        let is_same_document =
            !has_moved || (without_query(&before.url) == without_query(&page.url) && page.url.contains('#'));
        let place = Arc::new(place_after(lead, page, has_moved && !is_same_document && !has_sent));
        let visit = Visit { place, before: is_same_document.then_some(before), may_have_acted, tick };
        if !has_acted && (has_data || !has_sent) && visit.place.steps.len() < MOST_STEPS {
            self.add_leads(player, &visit, cost).await?;
        }
        Ok(Some(visit))
    }

    async fn add_leads(&mut self, player: &mut Player, visit: &Visit, cost: u32) -> Result<()> {
        let (place, page) = (&visit.place, &visit.place.page);
        let content = Content::of(page);
        let lists = lists(page, &content);
        let known =
            visit.before.as_ref().or(Some(&self.start.page).filter(|_| !place.steps.is_empty())).cloned();
        for (index, control) in page.controls.iter().enumerate() {
            let is_known =
                known.iter().flat_map(|it| &it.controls).any(|it| it.id == control.id && it.usable());
            // A row is ticked for the button that deletes it.
            if is_known && !(visit.tick.is_some() && words::deletes(&control.name)) {
                continue;
            }
            let Some(lead) = lead_on(place, index, &content, &lists) else { continue };
            let own_cost = cost + cost_of(&lead);
            if self.costs.get(&lead.key).is_some_and(|known| *known <= own_cost) {
                continue;
            }
            let Some(lead) = named(player, lead, index).await? else { continue };
            let kind = match link_of(control, page) {
                Some(address) => address_shape(address),
                None if place.record.is_some()
                    && (words::confirms(&control.name) || words::edits(&control.name)) =>
                {
                    lead.key.clone()
                }
                None => control.path.clone(),
            };
            let repeats = self.repeats.entry(kind).or_default();
            self.last_path.take_if(|_| cost_of(&lead) <= PROMISING);
            self.costs.insert(lead.key.clone(), own_cost);
            self.leads.insert((own_cost + 2 * *repeats, self.added), lead);
            (*repeats, self.added) = (*repeats + 1, self.added + 1);
        }
        Ok(())
    }
}

async fn take_all(player: &mut Player, steps: impl Iterator<Item = &Step>) -> Result<bool> {
    for step in steps {
        if !player.take(step, &Values::new()).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether most links that both pages have are named otherwise, as after a change of language.
fn is_translation(start: &Page, page: &Page) -> bool {
    let twins = page
        .controls
        .iter()
        .filter(|it| it.href.is_some() && it.name.contains(char::is_alphabetic))
        .filter_map(|link| {
            Some(
                start.controls.iter().find(|it| (&it.href, &it.path) == (&link.href, &link.path))?.name
                    != link.name,
            )
        });
    let (renamed, all) =
        twins.fold((0, 0), |(renamed, all), is_renamed| (renamed + usize::from(is_renamed), all + 1));
    renamed > 2 && renamed * 3 > all
}

/// The address of a link that leads to another page.
fn link_of<'a>(control: &'a Control, page: &Page) -> Option<&'a str> {
    let address =
        local_part(control.href.as_deref().filter(|it| control.role == Role::Link && it.contains("://"))?);
    let anchor = regex!(r"#[^/!].*$|#$");
    let target = &address[..anchor.find(address).map_or(address.len(), |it| it.start())];
    (target != anchor.replace(local_part(&page.url), "")).then_some(target)
}

/// `None` for a control that is not worth a click. Its step has no locator yet.
fn lead_on(place: &Arc<Place>, index: usize, content: &Content, lists: &[List]) -> Option<Lead> {
    let (page, control) = (&*place.page, &place.page.controls[index]);
    let record = lists.iter().find_map(|list| list.record_of(page, content, index));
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
async fn named(player: &mut Player, lead: Lead, index: usize) -> Result<Option<Lead>> {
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

fn cost_of(Lead { from, control, record, .. }: &Lead) -> u32 {
    let label = words::label(control);
    let is_for_record = record.is_some() || from.record.is_some();
    let leads_to_forms = regex!(
        r"(?i)\b(settings?|preferences|admin\w*|profile|account|manage|reply|comment|actions?|more)\b"
    );
    let base = match () {
        () if words::opens_form(label) || (is_for_record && words::confirms(label)) => 2,
        () if record.is_some() => 3,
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

fn place_after(Lead { from, step, control, record, .. }: Lead, page: Arc<Page>, has_address: bool) -> Place {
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

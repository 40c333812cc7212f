//! Finds the app's places by clicks alone, the nearest first, so that the way to each is short and has names.

use std::collections::BTreeMap;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::outcome::{Values, without_query};
use domgym_env::template::literal;
use domgym_env::{Flag, Interaction, Page, Role, address_shape};
use rustc_hash::FxHashMap;

use super::leads::{Lead, PROMISING, cost_of, lead_on, link_of, named, place_after};
use super::noise::Noise;
use super::place::{Place, Step};
use super::player::Player;
use super::records::lists;
use crate::experiments::content::Content;
use crate::experiments::words;

const MOST_STEPS: usize = 6;
const COST_OF_IDLE_VISIT: u32 = 4;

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

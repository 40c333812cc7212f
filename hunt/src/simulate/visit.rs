//! How a person spends one visit: arrives, reads, clicks, fills in forms, goes back, and leaves.

use std::sync::Arc;
use std::time::Duration;

use domgym_check::error::Result;
use domgym_env::text::words as words_of;
use domgym_env::{
    Control, ControlId, Flag, Interaction, OptionRef, Outcome, Page, PageVerb, Role, Verb, Wording, tags_in,
};
use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::choices::{Choice, Memory, choices, destination, key_of, reading_time};
use super::user::User;
use crate::experiments::words;

/// The chances of each.
const GOES_BACK: f64 = 0.1;
const SCROLLS: f64 = 0.3;
const GIVES_UP_FORM: f64 = 0.1;
const FILLS_OPTIONAL: f64 = 0.35;
/// The weight of typing an address, beside all of a page's choices, which have 1 together.
const TYPES_ADDRESS: f64 = 0.05;
const BETWEEN_FIELDS: Duration = Duration::from_millis(700);
const MOST_OPTIONAL_FIELDS: usize = 4;
const TRIES_OF_A_FORM: usize = 3;

enum Move {
    Take(Choice),
    Back,
    /// One of the access log's pages, by its number among the start pages.
    Open(usize),
}

impl User<'_> {
    pub async fn pay_visit(&mut self) -> Result<()> {
        let goal = self
            .group
            .goals
            .choose(&mut self.rng)
            .filter(|_| !self.rng.random_bool(self.group.persona.browses));
        let entrance = self.entrances().choose_weighted(&mut self.rng, |it| it.2).ok().cloned();
        // A goal's steps begin on the start page.
        let (start_page, key, _) = entrance.filter(|_| goal.is_none()).unwrap_or_default();
        let arrived = self.arrive(start_page, Some(format!("arrive {key}"))).await;
        self.take_timings(None);
        let status = self.timings.iter().rfind(|it| !it.is_asset).and_then(|it| it.status);
        let is_missing = self.mix.is_some() && status.is_some_and(|it| matches!(it, 400..429));
        if start_page > 0 && if arrived.is_err() { is_missing } else { self.is_lost() } {
            self.mix.iter().for_each(|mix| mix.borrow_mut().close_entrance(start_page));
            return Ok(());
        }
        arrived?;
        match goal {
            Some(goal) => self.pursue(goal).await,
            None => self.browse().await,
        }
    }

    async fn pursue(&mut self, goal: &domgym_check::Walk) -> Result<()> {
        let mut goal = goal.again(&mut self.rng)?;
        (self.visit().goal, self.visit().fresh) = (Some(false), goal.fresh_values());
        let mut before = Arc::<Page>::default();
        while !goal.is_over() {
            let page = self.page();
            if !Arc::ptr_eq(&before, &page) {
                self.pause(reading_time(&before, &page)).await?;
            }
            before = self.page();
            if !self.follow(&mut goal).await? {
                return Ok(());
            }
        }
        self.visit().goal = Some(true);
        self.pause(reading_time(&before, &self.page())).await
    }

    async fn browse(&mut self) -> Result<()> {
        self.memory = Memory { finders: std::mem::take(&mut self.memory.finders), ..Memory::default() };
        let mut before = Arc::<Page>::default();
        let mean = self.group.persona.steps;
        for _ in 0..self.rng.random_range(mean.div_ceil(3)..=mean.saturating_mul(5) / 3) {
            self.read(&before).await?;
            if !self.env.is_running() {
                return Ok(());
            }
            before = self.page();
            self.memory.known.insert(before.url.clone());
            let Some((chosen, key)) = self.choose(&before) else { return Ok(()) };
            self.memory.last_click.clear();
            let was_deleting = self.memory.before_deleting.take().is_some();
            match chosen {
                Move::Back => drop(self.act(&Interaction::Page(PageVerb::Back), Some(key)).await?),
                Move::Open(start_page) => {
                    let address = self.env.config().start_pages[start_page - 1].clone();
                    if !self.act(&Interaction::Open(address), Some(key)).await? || self.is_lost() {
                        self.mix.iter().for_each(|mix| mix.borrow_mut().close_entrance(start_page));
                    }
                }
                Move::Take(Choice::Click(at)) => {
                    let control = &before.controls[at];
                    self.memory.known.insert(key_of(control));
                    words::label(control).clone_into(&mut self.memory.last_click);
                    self.act(&Interaction::On(at, Verb::Click), Some(key)).await?;
                    let is_unsent = self.visit().steps.last().is_some_and(|step| step.writes.is_empty());
                    if is_unsent && !was_deleting && words::deletes(&self.memory.last_click) {
                        self.memory.before_deleting = Some(before.controls.iter().map(|it| it.id).collect());
                    }
                }
                Move::Take(Choice::Form(fields, button)) => {
                    self.memory.known.insert(key_of(&before.controls[fields[0]]));
                    self.use_form(&before, &fields, button, key).await?;
                }
            }
        }
        self.read(&before).await
    }

    async fn read(&mut self, before: &Page) -> Result<()> {
        let page = self.page();
        let (time, scroll) = (reading_time(before, &page), page.scroll);
        let has_more = scroll.top + 1.5 * scroll.height < scroll.document_height && page.overlays.is_empty();
        if has_more && self.env.is_running() && self.rng.random_bool(SCROLLS) {
            self.pause(time / 2).await?;
            self.act(&Interaction::Page(PageVerb::ScrollDown), None).await?;
            return self.pause(time / 2).await;
        }
        self.pause(time).await
    }

    /// The next move, with its key for the mix.
    fn choose(&mut self, page: &Page) -> Option<(Move, String)> {
        let mix = self.mix.map(|mix| mix.borrow());
        let all = choices(page, &self.group.persona, &self.memory);
        let total: f64 = all.iter().map(|(_, weight)| weight).sum();
        let keyed = |(choice, weight): (Choice, f64)| {
            let control = match &choice {
                Choice::Click(at) | Choice::Form(_, Some(at)) => &page.controls[*at],
                Choice::Form(fields, None) => &page.controls[fields[0]],
            };
            let route =
                mix.as_ref().zip(destination(page, control)).map(|(mix, address)| mix.route_of(address));
            (Move::Take(choice), route.unwrap_or_else(|| key_of(control)), weight / total)
        };
        let mut moves = all.into_iter().map(keyed).collect_vec();
        let is_dead_end = page.status.is_some_and(|status| status >= 400) || moves.is_empty();
        // Going back to the answer to a form would send that again.
        let has_posted_page = self.visit().steps.iter().any(|step| {
            step.record.as_ref().is_some_and(|record| record.outcome == Outcome::Navigated)
                && step
                    .writes
                    .iter()
                    .any(|write| write.status.is_none_or(|status| !(300..400).contains(&status)))
        });
        if page.can_go_back && !has_posted_page && !words::opens_form(&self.memory.last_click) {
            let last = self.visit().steps.iter().rev().map(|step| &step.from).find(|from| **from != page.url);
            let key = mix.as_ref().zip(last).map(|(mix, last)| format!("back to {}", mix.route_of(last)));
            moves.push((Move::Back, key.unwrap_or_default(), if is_dead_end { 5.0 } else { GOES_BACK }));
        }
        if let Some(mix) = &mix {
            let count = mix.entrances().count() as f64;
            moves.extend(
                mix.entrances().map(|(at, it)| (Move::Open(at), it.route.clone(), TYPES_ADDRESS / count)),
            );
            moves.iter_mut().for_each(|(_, key, weight)| *weight *= mix.pull(key));
        }
        let at = *(0..moves.len()).collect_vec().choose_weighted(&mut self.rng, |at| moves[*at].2).ok()?;
        let (chosen, key, _) = moves.swap_remove(at);
        Some((chosen, key))
    }

    /// The start pages, each with its route and its weight.
    fn entrances(&self) -> Vec<(usize, String, f64)> {
        match self.mix.map(|mix| mix.borrow()) {
            Some(mix) => {
                mix.entrances().map(|(at, it)| (at, it.route.clone(), mix.pull(&it.route))).collect()
            }
            None => (0..=self.env.config().start_pages.len()).map(|at| (at, String::new(), 1.0)).collect(),
        }
    }

    /// Whether an address from the log has led to no page.
    fn is_lost(&self) -> bool {
        let page = self.page();
        self.mix.is_some()
            && (page.status.is_some_and(|it| matches!(it, 400..429)) || page.controls.is_empty())
    }

    async fn use_form(
        &mut self,
        page: &Page,
        fields: &[usize],
        button: Option<usize>,
        key: String,
    ) -> Result<()> {
        let controls = fields.iter().map(|at| &page.controls[*at]).collect_vec();
        let mut chosen = self.fields_to_fill(page, &controls);
        let gives_up = button.is_some() && self.rng.random_bool(GIVES_UP_FORM);
        chosen.truncate(if gives_up { chosen.len().div_ceil(2) } else { usize::MAX });
        let button = button.map(|at| page.controls[at].id);
        let Some(last) = chosen.last().copied() else { return Ok(()) };
        // An optional line often takes only certain texts, such as the name of another record.
        let is_extra =
            |it: &&&Control| it.role == Role::Textbox && !it.is(Flag::Required) && !it.is(Flag::Multiline);
        let typed = controls.iter().filter(|it| chosen.contains(&it.id) && it.is(Flag::Empty));
        let mut extras = typed.skip(1).filter(is_extra).map(|it| it.id).collect_vec();
        for attempt in 1..=TRIES_OF_A_FORM {
            for field in &chosen {
                self.fill(*field, is_blank(&controls)).await?;
            }
            self.pause(BETWEEN_FIELDS).await?;
            let send = self.find(button.unwrap_or(last)).filter(|_| !gives_up);
            let Some(at) = send else { return Ok(()) };
            let verb = if button.is_some() { Verb::Click } else { Verb::Enter };
            self.act(&Interaction::On(at, verb), Some(key.clone())).await?;
            let now = self.page();
            let sent = self.visit().steps.last().map(|step| (step.is_refused, step.writes.is_empty()));
            let (is_refused, has_only_read) = sent.unwrap_or_default();
            if has_only_read && now.url != page.url {
                self.memory.finders.insert(key_of(controls[0]));
            }
            chosen = to_mend(&now, &controls, is_refused, extras.is_empty());
            let doubtful = if is_refused { std::mem::take(&mut extras) } else { Vec::new() };
            if (chosen.is_empty() && doubtful.is_empty()) || attempt == TRIES_OF_A_FORM {
                break;
            }
            self.pause(2 * BETWEEN_FIELDS).await?;
            chosen.retain(|field| !doubtful.contains(field));
            for field in doubtful {
                if let Some(at) = self.find(field) {
                    self.act(&Interaction::On(at, Verb::Clear), None).await?;
                }
            }
        }
        Ok(())
    }

    /// All that the form needs, and a few more. Of a form that is filled in already, people change one text.
    fn fields_to_fill(&mut self, page: &Page, controls: &[&Control]) -> Vec<ControlId> {
        if let Some(search) = controls.iter().find(|it| page.is_search_box(it)) {
            return vec![search.id];
        }
        let texts = controls.iter().filter(|it| it.role == Role::Textbox).collect_vec();
        let is_free =
            |it: &Control| it.field.as_ref().is_some_and(|it| ["text", "textarea"].contains(&&*it.kind));
        let main = match is_blank(controls) {
            true => texts.iter().find(|it| it.is(Flag::Empty)),
            false => texts
                .iter()
                .filter(|it| is_free(it) && !it.is(Flag::Empty))
                .choose(&mut self.rng)
                .or(texts.first()),
        };
        let mut room = MOST_OPTIONAL_FIELDS;
        let mut is_wanted = |it: &&&Control| {
            let is_optional = it.is(Flag::Empty) && matches!(it.role, Role::Textbox | Role::Select);
            let is_extra = is_optional && room > 0 && self.rng.random_bool(FILLS_OPTIONAL);
            room -= usize::from(is_extra);
            is_extra
                || (it.is(Flag::Empty) && it.is(Flag::Required))
                || main.is_some_and(|main| main.id == it.id)
        };
        controls.iter().filter(&mut is_wanted).map(|it| it.id).collect()
    }

    async fn fill(&mut self, field: ControlId, makes_record: bool) -> Result<()> {
        self.pause(BETWEEN_FIELDS).await?;
        let (Some(at), page) = (self.find(field), self.page()) else { return Ok(()) };
        let control = &page.controls[at];
        let interaction = match control.role {
            Role::Textbox => {
                let value = self.env.session_mut().recognisable_value(at, Wording::Natural)?;
                self.memory.tags.extend(tags_in(&value.text).filter(|_| makes_record));
                Interaction::Type(at, value)
            }
            Role::Select => {
                let options = control.choices().filter(|(index, _)| {
                    !(control.options[*index].blank || control.options[*index].selected)
                });
                let Some((index, text)) = options.choose(&mut self.rng) else { return Ok(()) };
                Interaction::Select(at, OptionRef { text: text.to_owned(), index: Some(index) })
            }
            // Another of its group may have been chosen since.
            _ if !control.is(Flag::Empty) => return Ok(()),
            _ => Interaction::On(at, Verb::Click),
        };
        self.act(&interaction, None).await.map(drop)
    }

    fn find(&self, id: ControlId) -> Option<usize> {
        self.page()
            .controls
            .iter()
            .position(|it| it.id == id && it.usable())
            .filter(|_| self.env.is_running())
    }
}

/// Whether a form is there to make a record: its first text is empty, as most others are.
fn is_blank(controls: &[&Control]) -> bool {
    let empty =
        controls.iter().filter(|it| it.role == Role::Textbox).map(|it| it.is(Flag::Empty)).collect_vec();
    empty.first() == Some(&true) && 2 * empty.iter().filter(|it| **it).count() >= empty.len()
}

/// The fields of a form that was sent which the app marks, or names in an error. If it refused the form and says no
/// more, the lists that were left empty, and when there are none and `may_guess` holds, the texts.
fn to_mend(page: &Page, sent: &[&Control], is_refused: bool, may_guess: bool) -> Vec<ControlId> {
    let is_own = |it: &&Control| sent.iter().any(|own| own.id == it.id) && it.usable();
    let said = words_of(&page.errors.join(" "));
    let is_missing = |it: &Control, role| is_refused && it.is(Flag::Empty) && it.role == role;
    let is_named =
        |it: &Control| !it.name.is_empty() && words_of(&it.name).iter().all(|word| said.contains(word));
    let tests: [&dyn Fn(&Control) -> bool; 3] = [
        &|it| {
            it.is(Flag::Invalid)
                || (is_named(it) && (is_missing(it, Role::Textbox) || is_refused && it.role == Role::Select))
        },
        &|it| is_missing(it, Role::Select),
        &|it| may_guess && is_missing(it, Role::Textbox),
    ];
    let passing = |test: &dyn Fn(&Control) -> bool| {
        page.controls
            .iter()
            .filter(is_own)
            .filter(|it| test(it))
            .map(|it| it.id)
            .take(2 * MOST_OPTIONAL_FIELDS)
            .collect_vec()
    };
    tests.into_iter().map(passing).find(|fields| !fields.is_empty()).unwrap_or_default()
}

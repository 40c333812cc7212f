//! Lets two users make the same write at once, and sees whether both count.
//!
//! Under a load, two seldom meet on one record in the same instant, and nobody would notice what that loses. So each
//! kind of write is tried on purpose, and compared with the same two users taking turns.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::ignore::Ignore;
use domgym_env::text::quote;
use domgym_env::{
    Control, Flag, Interaction, Page, Record, Role, Signal, SignalKind, Wording, local_part, tags_in,
};
use itertools::Itertools;
use regex::regex;

use super::cast::Cast;
use super::errors::finding_of;
use super::format::Finding;
use super::log::{Log, Visit};
use super::replayer::{Replayer, last_stretch};
use super::routes::Routes;
use crate::experiments::words;
use crate::progress::Progress;

const MOST_WRITES: usize = 12;
/// A loss must show in two of so many rounds. The first two that show none end the trial.
const MOST_ROUNDS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Order {
    /// The second user opens the page once the first has sent it. Nothing may be lost then.
    InTurn,
    /// Both have the page open, and send it in the same instant.
    AtOnce,
    /// Both have the page open, and the second sends it after the first.
    Stale,
}

/// One write that a user has made.
struct Race<'a> {
    visit: &'a Visit,
    index: usize,
    /// Whether each user changes another text of a form that is filled in, and not what the visit did.
    changes_own_field: bool,
    users: [Replayer; 2],
}

/// What came of one round, in which the app took both writes.
#[derive(Default)]
struct Round {
    /// By user: whether the app still shows what it typed.
    kept: [bool; 2],
    /// By how much each number on the page has changed, with the text before it.
    changes: Vec<(String, i64)>,
    /// The fields that the users changed, if each had its own.
    fields: Vec<String>,
}

/// Something that went wrong with both users, and did not when they took turns.
struct Loss {
    signal: Signal,
    detail: String,
}

pub async fn run(
    cast: &Cast,
    log: &Log,
    ignore: &Ignore,
    findings: &mut Vec<Finding>,
    progress: &mut dyn Progress,
) -> Result<()> {
    let steps = log.visits.iter().flat_map(|visit| (1..visit.steps.len()).map(move |index| (visit, index)));
    let route = |visit: &Visit, index: usize| {
        let step = Some(&visit.steps[index]).filter(|step| step.has_written())?;
        let (write, label) = (step.writes.first()?, step.record.as_ref()?.target().map_or("", |it| &it.name));
        let stores =
            !words::only_asks(&write.route) && !words::only_reports(&write.route) && !words::confirms(label);
        stores.then(|| Routes::default().name(&write.method, &write.route))
    };
    let writes = steps.filter_map(|(visit, index)| Some((route(visit, index)?, visit, index)));
    let writes = writes.sorted_by_key(|(.., index)| *index).unique_by(|(route, ..)| route.clone());
    let writes = writes.take(MOST_WRITES).collect_vec();
    for (done, (route, visit, index)) in writes.iter().enumerate() {
        progress.show("racing", done as f64 / writes.len() as f64, route.clone());
        let users = [Replayer::new(cast, visit.user, 0)?, Replayer::new(cast, visit.user, 1)?];
        let mut race = Race { visit, index: *index, changes_own_field: true, users };
        for (order, loss) in race.losses(route).await? {
            let Signal { kind, message, place, .. } = &loss.signal;
            let finding = race.finding(cast, order, &loss);
            match findings.iter_mut().find(|it| it.id == finding.id) {
                _ if ignore.matching(*kind, message, place).is_some() => {}
                Some(known) if !known.confirmed => *known = Finding { count: known.count, ..finding },
                Some(_) => {}
                None => {
                    progress.found(&loss.signal);
                    findings.push(finding);
                }
            }
        }
    }
    Ok(())
}

impl Race<'_> {
    async fn losses(&mut self, route: &str) -> Result<Vec<(Order, Loss)>> {
        let mut control = self.round(Order::InTurn).await?;
        if control.as_ref().is_none_or(|round| round.kept != [true; 2]) {
            self.changes_own_field = false;
            control = self.round(Order::InTurn).await?;
        }
        // Writes that were under way when the load ended may have been counted in with these.
        if control.as_ref().is_some_and(|round| round.changes.iter().any(|(_, change)| *change != 0)) {
            control = self.round(Order::InTurn).await?.or(control);
        }
        let Some(control) = control else { return Ok(Vec::new()) };
        tracing::info!("racing {route}");
        for order in [Order::Stale, Order::AtOnce] {
            let mut seen: Vec<Loss> = Vec::new();
            for round in 0..MOST_ROUNDS {
                let enough_are_clean = if order == Order::Stale { 1 } else { 2 };
                if seen.is_empty() && round >= enough_are_clean {
                    break;
                }
                let played = self.round(order).await?;
                let Some(loss) = self.loss(route, order, &control, played.as_ref()) else { continue };
                if seen.iter().any(|it| it.signal.message == loss.signal.message) {
                    // A list that shows only its latest rows may have filled up meanwhile.
                    let again = self.round(Order::InTurn).await?;
                    let is_sound =
                        again.is_some() && self.loss(route, order, &control, again.as_ref()).is_none();
                    return Ok(Vec::from_iter(is_sound.then_some((order, loss))));
                }
                seen.push(loss);
            }
        }
        Ok(Vec::new())
    }

    fn loss(&self, route: &str, order: Order, control: &Round, round: Option<&Round>) -> Option<Loss> {
        let url = &self.visit.steps[self.index].from;
        let Some(round) = round else {
            let signal =
                self.users.iter().flat_map(|it| &it.signals).find(|it| it.kind == SignalKind::ServerError);
            return signal.map(|signal| Loss { signal: signal.clone(), detail: String::new() });
        };
        let when = if order == Order::Stale { "from pages that both had open" } else { "at the same time" };
        let lost = |what: &str, detail: String| {
            let message = format!("two users sent {route} {when}, both were accepted, and {what}");
            Some(Loss { signal: Signal::new(SignalKind::LostWrite, message, url, route), detail })
        };
        if control.kept == [true; 2] && round.kept[0] != round.kept[1] {
            let detail = match &round.fields[..] {
                [first, second] => format!("One changed {} and the other {}. ", quote(first), quote(second)),
                _ => String::new(),
            };
            return lost("the change of one is gone", detail + "When they take turns, both changes stay.");
        }
        let is_halved = |((text, both), (other, one)): &(&(String, i64), &(String, i64))| {
            text == other && *one != 0 && *both == 2 * one
        };
        let (text, both) = control.changes.iter().zip(&round.changes).find(is_halved)?.0;
        let detail = format!(
            "The number after {} changed by {}, and by {both} when they took turns.",
            quote(text),
            both / 2
        );
        lost("only one was counted", detail)
    }

    /// `None` if a step could not be taken, or a write was not accepted.
    async fn round(&mut self, order: Order) -> Result<Option<Round>> {
        let step = &self.visit.steps[self.index];
        let (send, mut round) = (step.record.as_slice(), Round::default());
        self.users.iter_mut().for_each(|user| user.signals.clear());
        if !self.prepare(0, &mut round).await? {
            return Ok(None);
        }
        let before = numbers(&self.users[0].page());
        let is_sent = match order {
            Order::InTurn => {
                self.users[0].take(send).await?
                    && self.prepare(1, &mut round).await?
                    && self.users[1].take(send).await?
            }
            _ if !self.prepare(1, &mut round).await? => false,
            Order::Stale => self.users[0].take(send).await? && self.users[1].take(send).await?,
            Order::AtOnce => {
                let [first, second] = &mut self.users;
                tokio::try_join!(first.take(send), second.take(send))? == (true, true)
            }
        };
        if !is_sent || self.users.iter().any(|user| !user.was_accepted || !user.env.is_running()) {
            return Ok(None);
        }
        let places =
            self.users.iter().map(|user| user.page().url.clone()).chain([step.from.clone()]).collect_vec();
        let (tags, mut shown) = (self.users.each_ref().map(|user| user.tags.clone()), Vec::new());
        // Each user looks for its own change, since an app may show it to nobody else.
        for (number, user) in self.users.iter_mut().enumerate().rev() {
            for address in [&places[number], &places[2]].into_iter().dedup() {
                if !user.open(address).await? || !user.env.is_running() {
                    return Ok(None);
                }
                let page = user.page();
                let texts = page.controls.iter().map(|it| &it.value).chain([&page.text]);
                shown.extend(texts.flat_map(|text| tags_in(text)));
            }
        }
        round.kept = tags.map(|tags| tags.iter().any(|tag| shown.contains(tag)));
        let after = numbers(&self.users[0].page());
        let change = |(text, old): (String, i64)| Some((after.iter().find(|it| it.0 == text)?.1 - old, text));
        round.changes = before.into_iter().filter_map(change).map(|(change, text)| (text, change)).collect();
        Ok(Some(round))
    }

    /// Brings a user to where only the write is left.
    async fn prepare(&mut self, number: usize, round: &mut Round) -> Result<bool> {
        let user = &mut self.users[number];
        if !self.changes_own_field {
            return user.approach(self.visit, self.index).await;
        }
        let Some((address, records)) = last_stretch(self.visit, self.index) else { return Ok(false) };
        let is_typing = |record: &Arc<Record>| matches!(record.interaction, Interaction::Type(..));
        let Some(first) = records.iter().position(is_typing) else { return Ok(false) };
        user.arrive(self.visit).await?;
        if !(user.open(address).await? && user.take(&records[..first]).await? && user.env.is_running()) {
            return Ok(false);
        }
        let page = user.page();
        let typed =
            records[first].target().and_then(|target| page.controls.iter().find(|it| it.id == target.id));
        let is_stored_text = |it: &Control| {
            let is_free = it.field.as_ref().is_some_and(|field| ["text", "textarea"].contains(&&*field.kind));
            it.role == Role::Textbox
                && is_free
                && it.usable()
                && Some(it.form) == typed.map(|typed| typed.form)
        };
        // With a text in it, the form is about a record that both can change. The first may be its name in addresses.
        let fields = page.controls.iter().positions(is_stored_text).collect_vec();
        let is_of_record = fields.iter().any(|at| !page.controls[*at].is(Flag::Empty));
        let mut values = Vec::new();
        for at in
            fields.into_iter().filter(|at| is_of_record && !words::is_transient(&page.controls[*at].name))
        {
            let value = user.env.session_mut().recognisable_value(at, Wording::Plain)?;
            values.extend(tags_in(&value.text).next().map(|_| (at, value.clone())));
        }
        let Some((at, value)) = values.len().checked_sub(2).map(|first| values.swap_remove(first + number))
        else {
            return Ok(false);
        };
        round.fields.push(page.controls[at].name.clone());
        let step = user.env.perform(&Interaction::Type(at, value)).await?;
        user.note(step).await
    }

    fn finding(&self, cast: &Cast, order: Order, loss: &Loss) -> Finding {
        let (address, records) = last_stretch(self.visit, self.index).unwrap_or_default();
        let typed =
            records.iter().map(|record| record.description.clone()).filter(|_| !self.changes_own_field);
        let own = self.changes_own_field.then(|| "change one text of the form".to_owned());
        let send = self.visit.steps[self.index].description().to_owned();
        let other = match (order, self.changes_own_field) {
            (Order::Stale, true) => {
                "has opened the same form, changes another text, and sends it after the first"
            }
            (Order::Stale, false) => "has opened the same page, and takes the last step after the first",
            (_, true) => "changes another text of the same form, and sends it in the same instant",
            (_, false) => "takes the same steps, and the last one in the same instant",
        };
        Finding {
            confirmed: true,
            concurrent: Some(true),
            verdict: format!("It showed twice with two users, and not when they took turns. {}", loss.detail)
                .trim()
                .into(),
            persona: cast.group_of(self.visit.user).name.clone(),
            steps: [format!("open {}", local_part(address))]
                .into_iter()
                .chain(typed)
                .chain(own)
                .chain([send])
                .collect(),
            others: vec![format!("a second user {other}")],
            ..finding_of(&loss.signal)
        }
    }
}

/// The whole numbers on a page, each with the words before it, if those are before no other. Clocks and counts of views
/// change by themselves.
fn numbers(page: &Page) -> Vec<(String, i64)> {
    let words = page.text.split(' ').collect_vec();
    let number = |(at, word): (usize, &&str)| {
        let digits = regex!(r"^[(\[$€£]?(-?\d{1,12})(\.00)?[)\],.]?$").captures(word)?;
        let around = words[at.saturating_sub(2)..words.len().min(at + 3)].join(" ");
        let before =
            words[..at].iter().rev().filter(|it| !it.contains(char::is_numeric)).take(3).collect_vec();
        let before = before.into_iter().rev().join(" ");
        (!words::is_about_time(&around)).then_some((before, digits[1].parse().ok()?))
    };
    let all = words.iter().enumerate().filter_map(number).collect_vec();
    let counts = all.iter().map(|(text, _)| text.clone()).counts();
    all.into_iter().filter(|(text, _)| counts[text] == 1).collect()
}

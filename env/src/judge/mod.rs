//! Decides which of the things that the driver saw are signs of a bug, and which are only odd.

mod exchange;
mod graphql;
mod invariants;
mod links;
mod shown;
mod source_map;
mod thrown;
mod typed;

use std::collections::BTreeSet;

pub(crate) use self::exchange::{Answer, Exchange, Purpose, is_read};
pub(crate) use self::graphql::Operations;
pub use self::invariants::Invariant;
pub(crate) use self::invariants::Verdict;
use self::links::Links;
pub(crate) use self::source_map::{Origin, SourceMap};
pub(crate) use self::thrown::{
    is_network_failure, is_programming_error, is_the_browsers_doing, is_told_to_user,
};
use self::typed::Typed;
use crate::config::{Config, Dialogs};
use crate::driver::{Driver, Input, Pointer, Sighting};
use crate::error::Result;
use crate::page::Page;
use crate::signal::{Signal, SignalKind};

/// What a step did, as far as it bears on who is to blame for a missing page.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// The app chose the address.
    Control,
    /// We chose it: a start page, a reload.
    Revisit,
    /// As `Revisit`, and the page may come from the cache.
    Back,
}

#[derive(Debug, Default)]
pub(crate) struct Judge {
    invariants: Vec<Invariant>,
    typed: Typed,
    has_written: bool,
    /// Whether the page may be older than the episode's writes, and so link to what they deleted.
    is_stale: bool,
    was_empty: bool,
    /// Whether the page to be examined is the episode's first.
    is_start: bool,
    links: Links,
    /// The control that this step clicks.
    clicked: Option<u32>,
    /// Whether this step backs out of a dialog.
    dismisses: bool,
    dismisses_native_dialogs: bool,
    /// What was wrong with the last page. It is laid to the step that brought it, and to no later one.
    standing: BTreeSet<String>,
}

impl Judge {
    pub fn new(config: &Config) -> Result<Self> {
        (1..).zip(&config.invariants).try_for_each(|(number, invariant)| invariant.validate(number))?;
        let dismisses_native_dialogs = config.dialogs == Dialogs::Dismiss;
        Ok(Self { invariants: config.invariants.clone(), dismisses_native_dialogs, ..Self::default() })
    }

    pub fn begin_episode(&mut self) {
        self.typed.begin_episode();
        self.standing.clear();
        (self.has_written, self.is_stale, self.was_empty) = (false, false, false);
        (self.is_start, self.links, self.clicked, self.dismisses) = (true, Links::default(), None, false);
    }

    /// Takes note of the input that a step is about to give.
    pub fn expect(&mut self, input: &Input) -> Cause {
        if let Input::Fill(_, text) = input {
            self.typed.add(text);
        }
        self.clicked = match input {
            Input::Point(handle, Pointer::Click | Pointer::DoubleClick) => Some(*handle),
            _ => None,
        };
        self.dismisses = matches!(input, Input::Press(_, "Escape"))
            || self.clicked.and_then(|handle| self.links.name_of(handle)).is_some_and(thrown::dismisses);
        match input {
            Input::Back => Cause::Back,
            Input::Reload | Input::Visit(_) => Cause::Revisit,
            _ => Cause::Control,
        }
    }

    /// Completes the signals, suspicions and writes of `sighting`.
    pub async fn examine(
        &mut self,
        driver: &mut Driver,
        sighting: &mut Sighting,
        cause: Cause,
    ) -> Result<()> {
        let is_blank = !self.was_empty && stays_blank(driver, sighting).await?;
        self.was_empty = is_empty(&sighting.page);
        self.examine_exchanges(sighting, cause);
        // Beside an exception or a failed request, a blank page is only the symptom.
        let is_start = std::mem::take(&mut self.is_start);
        // An app may need another site to start, as it does with a bundle on a CDN.
        let is_excused = sighting.was_thwarted || (is_start && sighting.lacks_other_site);
        if is_blank && !is_excused && !sighting.signals.iter().any(|it| it.kind.is_finding()) {
            sighting.signals.push(shown::blank_page(&sighting.page, is_start));
        }
        if !sighting.dead {
            self.examine_link(driver, sighting).await?;
            self.examine_page(driver, sighting).await?;
        }
        self.links = Links::of(&sighting.page);
        self.sort(sighting);
        self.typed.note_links(&sighting.page);
        Ok(())
    }

    async fn examine_link(&self, driver: &mut Driver, sighting: &mut Sighting) -> Result<()> {
        let page = &sighting.page;
        let Some(handle) = self.clicked.filter(|handle| self.links.may_be_dead(*handle, page)) else {
            return Ok(());
        };
        if sighting.was_thwarted || sighting.signals.iter().any(|it| it.kind.is_finding()) {
            return Ok(());
        }
        let headings = driver.texts(links::HEADINGS).await?;
        let is_excused = self.is_stale || !sighting.writes.is_empty() || self.typed.is_in_address(&page.url);
        let dead = self.links.dead_link(handle, page, &headings);
        sighting.signals.extend(dead.filter(|_| !is_excused));
        Ok(())
    }

    fn examine_exchanges(&mut self, sighting: &mut Sighting, cause: Cause) {
        let mut exchanges = std::mem::take(&mut sighting.exchanges);
        for exchange in
            exchanges.iter_mut().filter(|it| it.purpose == Purpose::Call && self.clicked.is_some())
        {
            if self.links.is_followed_by(exchange) {
                exchange.purpose = Purpose::Page;
            }
        }
        sighting.writes = exchanges.iter().filter_map(Exchange::write).collect();
        self.has_written |= !sighting.writes.is_empty();
        let went_back = cause == Cause::Back && self.has_written;
        for exchange in &exchanges {
            let is_excused = self.is_stale
                || went_back
                || (exchange.purpose == Purpose::Page && cause != Cause::Control)
                || self.typed.is_in_address(&exchange.url);
            sighting.signals.extend(exchange.signal(is_excused));
        }
        let has_told_user = !sighting.page.errors.is_empty() || !sighting.page.notices.is_empty();
        let was_dismissed = self.dismisses || (self.dismisses_native_dialogs && sighting.had_dialog);
        for signal in &mut sighting.signals {
            if thrown::is_cancellation(signal, was_dismissed)
                || exchanges.iter().any(|exchange| exchange.is_refusal_behind(signal, has_told_user))
            {
                signal.kind = SignalKind::ConsoleError;
            }
        }
        sighting.signals.extend(exchange::double_submit(&exchanges));
        if sighting.navigated {
            self.is_stale = went_back;
        }
    }

    async fn examine_page(&mut self, driver: &mut Driver, sighting: &mut Sighting) -> Result<()> {
        let page = &mut sighting.page;
        let mut wrong = shown::bad_texts(page, |word| self.typed.has_word(word));
        for invariant in &self.invariants {
            // An error page is not the page that the expression was written for.
            let verdict = match invariant.holds.as_deref().filter(|_| page.status.is_none_or(|it| it < 400)) {
                Some(expression) => driver.evaluate(expression).await?,
                None => Verdict::Unknown,
            };
            wrong.extend(invariant.judge(verdict, page)?);
        }
        let before = std::mem::replace(&mut self.standing, wrong.iter().map(Signal::fingerprint).collect());
        wrong.retain(|signal| !before.contains(&signal.fingerprint()));
        if !sighting.was_thwarted {
            sighting.signals.extend(wrong);
            return Ok(());
        }
        // It stands all the same, or the next step would be blamed for what our blocking did.
        let broken = wrong.iter().filter(|signal| signal.kind.is_finding());
        page.warnings.extend(
            broken.map(|it| format!("{}, but after a blocked request that is no finding", it.message)),
        );
        Ok(())
    }

    /// Parts findings from suspicions, and keeps one signal of each bug.
    fn sort(&self, sighting: &mut Sighting) {
        let mut seen = BTreeSet::new();
        for mut signal in std::mem::take(&mut sighting.signals) {
            signal.typed = self.typed.found_in(&signal);
            if seen.insert(signal.fingerprint()) {
                let is_finding = signal.kind.is_finding();
                if is_finding { &mut sighting.signals } else { &mut sighting.suspicions }.push(signal);
            }
        }
    }
}

fn is_empty(page: &Page) -> bool {
    page.text.is_empty() && page.controls.is_empty()
}

/// Whether the page shows nothing, even after it has been given time to draw.
async fn stays_blank(driver: &mut Driver, sighting: &mut Sighting) -> Result<bool> {
    let seems_blank = |sighting: &Sighting| {
        let page = &sighting.page;
        let is_served = page.url.starts_with("http") && page.status.is_some_and(|status| status < 300);
        !sighting.dead && is_empty(page) && is_served && !page.loading && page.pending_requests == 0
    };
    if !seems_blank(sighting) || !driver.draws_nothing().await? {
        return Ok(false);
    }
    sighting.follow_with(driver.perform(Input::Wait { for_requests: true }).await?);
    Ok(seems_blank(sighting) && driver.draws_nothing().await?)
}

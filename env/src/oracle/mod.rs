//! Decides which of the things that the driver saw are signs of a bug, and which are only odd.
//!
//! Each oracle is a file with a function `check` of plain data. [`Oracles::examine`] runs them after every step,
//! and is the only code here that asks the driver anything.

mod bad_text;
mod blank_page;
mod crash;
mod dead_link;
mod double_submit;
mod exception;
mod fit;
mod http;
mod invariant;
mod mail;
mod output;
mod page_text;
mod traceback;
mod typed_text;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::dead_link::Links;
pub use self::mail::MAIL_PLACE;
use self::typed_text::TypedText;
use crate::action::{Chord, Interaction, PageVerb, Verb, Wait};
use crate::config::{Config, Dialogs, Invariant};
use crate::driver::{Driver, Evaluation, EvidenceFilter, Reaction};
use crate::error::Result;
use crate::network::{Exchange, Purpose};
use crate::page::{Control, Signal, SignalKind};

pub(crate) const EVIDENCE_FILTER: EvidenceFilter =
    EvidenceFilter { logged_error: exception::is_programming_error, exchange: http::kind_of };

const MOST_PLACEHOLDERS: usize = 1000;

/// What a step did, as far as it bears on who is to blame for a missing page.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Cause {
    /// The app chose the address.
    Control,
    /// We chose it: a start page, a reload.
    #[default]
    Revisit,
    /// As `Revisit`, and the page may come from the cache.
    Back,
}

#[derive(Debug, Default)]
pub(crate) struct Oracles {
    invariants: Vec<Invariant>,
    typed: TypedText,
    cause: Cause,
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
    /// What was wrong with the last page. Only the step after which it first showed reports it.
    reported: BTreeSet<String>,
    /// What has looked like a template on any page, if mail is read.
    placeholders: BTreeSet<String>,
}

/// What the oracles carry from one step to the next, and cannot read off the present page.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OracleMemory {
    typed: TypedText,
    has_written: bool,
    is_stale: bool,
    reported: BTreeSet<String>,
}

impl Oracles {
    pub fn new(config: &Config) -> Result<Self> {
        (1..).zip(&config.invariants).try_for_each(|(number, invariant)| invariant.validate(number))?;
        let dismisses_native_dialogs = config.dialogs == Dialogs::Dismiss;
        Ok(Self { invariants: config.invariants.clone(), dismisses_native_dialogs, ..Self::default() })
    }

    pub fn begin_episode(&mut self) {
        self.typed.begin_episode();
        self.reported.clear();
        self.cause = Cause::Revisit;
        (self.has_written, self.is_stale, self.was_empty) = (false, false, false);
        (self.is_start, self.links, self.clicked, self.dismisses) = (true, Links::default(), None, false);
    }

    pub fn memory(&self) -> OracleMemory {
        let Self { typed, has_written, is_stale, reported, .. } = self;
        OracleMemory {
            typed: typed.clone(),
            has_written: *has_written,
            is_stale: *is_stale,
            reported: reported.clone(),
        }
    }

    pub fn set_memory(&mut self, OracleMemory { typed, has_written, is_stale, reported }: OracleMemory) {
        (self.typed, self.has_written, self.is_stale, self.reported) =
            (typed, has_written, is_stale, reported);
    }

    /// Takes note of the input that a step is about to give.
    pub fn expect(&mut self, interaction: &Interaction<&Control>) {
        match interaction {
            Interaction::Type(_, value) => self.typed.add(&value.text),
            Interaction::On(_, Verb::Clear) => self.typed.add(""),
            _ => {}
        }
        let clicked = match interaction {
            Interaction::On(control, Verb::Click | Verb::DoubleClick) => Some(*control),
            _ => None,
        };
        self.clicked = clicked.map(|control| control.handle);
        self.dismisses = interaction.is(PageVerb::Escape)
            || matches!(interaction, Interaction::Keys(_, keys) if *keys == [Chord::plain("Escape")])
            || clicked.is_some_and(|control| exception::dismisses(&control.name));
        self.cause = match interaction {
            Interaction::Page(PageVerb::Back) => Cause::Back,
            Interaction::Page(PageVerb::Reload) | Interaction::Open(_) => Cause::Revisit,
            _ => Cause::Control,
        };
    }

    /// Completes the signals, suspicions and writes of `reaction`.
    pub async fn examine(&mut self, driver: &mut dyn Driver, reaction: &mut Reaction) -> Result<()> {
        let is_blank = !self.was_empty && stays_blank(driver, reaction).await?;
        self.was_empty = blank_page::is_empty(&reaction.page);
        examine_errors(reaction);
        self.examine_exchanges(reaction);
        let is_start = std::mem::take(&mut self.is_start);
        if is_blank {
            reaction.signals.extend(blank_page::check(reaction, is_start));
        }
        if !reaction.is_dead {
            self.examine_link(driver, reaction).await?;
            self.examine_page(driver, reaction).await?;
        }
        self.examine_mail(reaction);
        self.links = Links::of(&reaction.page);
        self.sort(reaction);
        self.typed.note_links(&reaction.page);
        Ok(())
    }

    async fn examine_link(&self, driver: &mut dyn Driver, reaction: &mut Reaction) -> Result<()> {
        let page = &reaction.page;
        let Some(handle) = self.clicked.filter(|handle| self.links.may_be_dead(*handle, page)) else {
            return Ok(());
        };
        if reaction.blocked_request || reaction.signals.iter().any(|it| it.kind.is_finding()) {
            return Ok(());
        }
        let headings = driver.texts(dead_link::HEADINGS).await?;
        let is_excused = self.is_stale || !reaction.writes.is_empty() || self.typed.is_in_address(&page.url);
        let dead = self.links.check(handle, page, &headings);
        reaction.signals.extend(dead.filter(|_| !is_excused));
        Ok(())
    }

    fn examine_mail(&mut self, reaction: &mut Reaction) {
        let Some(mails) = reaction.mails.take() else { return };
        let room = MOST_PLACEHOLDERS.saturating_sub(self.placeholders.len());
        self.placeholders.extend(mail::placeholders_on(&reaction.page).take(room));
        let is_quoted = |text: &str| self.typed.has_word(text) || self.placeholders.contains(text);
        reaction.signals.extend(mails.iter().flat_map(|it| mail::check(it, &reaction.page.url, is_quoted)));
    }

    fn examine_exchanges(&mut self, reaction: &mut Reaction) {
        let mut exchanges = std::mem::take(&mut reaction.exchanges);
        for exchange in &mut exchanges {
            if exchange.purpose == Purpose::Call
                && self.clicked.is_some()
                && self.links.is_followed_by(exchange)
            {
                exchange.purpose = Purpose::Page;
            }
        }
        reaction.writes = exchanges.iter().filter_map(Exchange::write).collect();
        self.has_written |= !reaction.writes.is_empty();
        let went_back = self.cause == Cause::Back && self.has_written;
        for exchange in &exchanges {
            let is_excused = self.is_stale
                || went_back
                || (exchange.purpose == Purpose::Page && self.cause != Cause::Control)
                || self.typed.is_in_address(&exchange.url);
            reaction.signals.extend(http::check(exchange, is_excused));
        }
        let shows_message = !reaction.page.errors.is_empty() || !reaction.page.notices.is_empty();
        let was_dismissed = self.dismisses || (self.dismisses_native_dialogs && reaction.had_dialog);
        for signal in &mut reaction.signals {
            if exception::is_cancellation(signal, was_dismissed)
                || exchanges.iter().any(|exchange| http::is_refusal_behind(exchange, signal, shows_message))
            {
                signal.kind = SignalKind::ConsoleError;
            }
        }
        let Reaction { tracebacks, signals, page, .. } = &mut *reaction;
        let logged = traceback::check(tracebacks, &exchanges, signals, &page.url);
        signals.extend(logged);
        reaction.signals.extend(double_submit::check(&exchanges));
        if reaction.navigated {
            self.is_stale = went_back;
        }
    }

    async fn examine_page(&mut self, driver: &mut dyn Driver, reaction: &mut Reaction) -> Result<()> {
        let page = &mut reaction.page;
        let mut wrong = bad_text::check(page, |word| self.typed.has_word(word));
        wrong.extend(reaction.fit.iter().flat_map(|it| fit::check(it, page)));
        for invariant in &self.invariants {
            // An error page is not the page that the expression was written for.
            let evaluation =
                match invariant.holds.as_deref().filter(|_| page.status.is_none_or(|it| it < 400)) {
                    Some(expression) => driver.evaluate(expression).await?,
                    None => Evaluation::Unknown,
                };
            wrong.extend(invariant.check(evaluation, page)?);
        }
        let before = std::mem::replace(&mut self.reported, wrong.iter().map(Signal::fingerprint).collect());
        wrong.retain(|signal| !before.contains(&signal.fingerprint()));
        if !reaction.blocked_request {
            reaction.signals.extend(wrong);
            return Ok(());
        }
        // It counts as reported all the same, or the next step would be blamed for what our blocking did.
        let broken = wrong.iter().filter(|signal| signal.kind.is_finding());
        page.warnings.extend(
            broken.map(|it| format!("{}, but after a blocked request that is no finding", it.message)),
        );
        Ok(())
    }

    /// The parts of `signal` that were typed.
    pub fn typed_in(&self, signal: &Signal) -> Vec<String> {
        self.typed.found_in(signal)
    }

    /// Separates findings from suspicions, and keeps one signal of each bug.
    fn sort(&self, reaction: &mut Reaction) {
        let mut seen = BTreeSet::new();
        for mut signal in std::mem::take(&mut reaction.signals) {
            signal.typed = self.typed_in(&signal);
            if seen.insert(signal.fingerprint()) {
                let is_finding = signal.is_finding();
                if is_finding { &mut reaction.signals } else { &mut reaction.suspicions }.push(signal);
            }
        }
    }
}

fn examine_errors(reaction: &mut Reaction) {
    for log in std::mem::take(&mut reaction.errors) {
        for error in &log.scripts {
            let (signal, warning) = exception::check(error, &log);
            let warnings = &mut reaction.page.warnings;
            warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
            reaction.signals.push(signal);
        }
        reaction.signals.extend(output::check(&log));
        reaction.signals.extend(crash::check(&log));
    }
}

/// Whether the page shows nothing, even after it has been given time to draw.
async fn stays_blank(driver: &mut dyn Driver, reaction: &mut Reaction) -> Result<bool> {
    if !blank_page::seems_blank(reaction) || !driver.draws_nothing().await? {
        return Ok(false);
    }
    reaction.follow_with(driver.perform(&Interaction::Wait(Wait::Request)).await?);
    Ok(blank_page::seems_blank(reaction) && driver.draws_nothing().await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_escape_by_itself_dismisses_a_dialog() {
        let dismisses = |keys: &[&'static str]| {
            let mut oracles = Oracles::default();
            oracles.expect(&Interaction::Keys(None, keys.iter().map(|key| Chord::plain(key)).collect()));
            oracles.dismisses
        };
        assert!(dismisses(&["Escape"]));
        assert!(!dismisses(&["Escape", "Enter"]) && !dismisses(&["Enter"]));
    }
}

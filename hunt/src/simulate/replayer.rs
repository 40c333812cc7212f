//! Takes a user's steps again, in a browser of its own and without its pauses.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Config, Env, Interaction, Outcome, Page, Record, Signal, Step, tags_in};

use super::answers::Polls;
use super::cast::Cast;
use super::log::Visit;
use crate::experiments::words;

pub struct Replayer {
    pub env: Env,
    /// Since it arrived.
    pub signals: Vec<Signal>,
    /// The tags that it has typed since.
    pub tags: Vec<String>,
    /// Whether the last step wrote, and the app seemed to take it.
    pub was_accepted: bool,
    polls: Polls,
}

impl Replayer {
    /// `shift` is as for [`Cast::config_of`].
    pub fn new(cast: &Cast, user: usize, shift: usize) -> Result<Self> {
        let config = Config { key_interval: None, ..cast.config_of(user, shift) };
        let (signals, tags, was_accepted, polls) = Default::default();
        Ok(Self { env: Env::new(config)?, signals, tags, was_accepted, polls })
    }

    pub fn page(&self) -> Arc<Page> {
        self.env.session().page().clone()
    }

    /// Begins as `visit` did, with values of its own.
    pub async fn arrive(&mut self, visit: &Visit) -> Result<()> {
        self.signals = self.env.reset_for_replay(visit.start_page, visit.seed, rand::random()).await?.signals;
        self.tags.clear();
        self.polls.learn(&mut self.env);
        Ok(())
    }

    /// False if one of them could not be taken.
    pub async fn take(&mut self, records: &[Arc<Record>]) -> Result<bool> {
        for record in records.iter().filter(|record| record.outcome != Outcome::Blocked) {
            if !self.env.is_running() {
                return Ok(false);
            }
            let step = self.env.replay(record).await?;
            if !self.note(step).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn open(&mut self, address: &str) -> Result<bool> {
        self.take(&[Arc::new(Record { outcome: Outcome::Navigated, ..Record::visit(address) })]).await
    }

    /// Waits for the answers to the writes of `step`. False if it was blocked.
    pub async fn note(&mut self, mut step: Step) -> Result<bool> {
        if let Interaction::Type(_, value) = &step.record.interaction {
            self.tags.extend(tags_in(&value.text));
        }
        let mut notices = self.page().notices.clone();
        self.polls.await_writes(&mut self.env, &mut step).await?;
        notices.extend_from_slice(&self.page().notices);
        let is_clean = step.signals.is_empty();
        self.signals.extend(step.signals);
        let page = self.page();
        self.was_accepted = !step.writes.is_empty()
            && step.writes.iter().all(|write| write.status.is_some_and(|status| status < 400))
            && is_clean
            && page.errors.iter().all(|it| words::reports_success(it))
            && !notices.iter().any(|it| words::reports_trouble(it))
            && !words::tells_of_conflict(&page.text);
        Ok(step.record.outcome != Outcome::Blocked)
    }

    pub fn has_seen(&self, signal: &Signal) -> bool {
        self.signals.iter().any(|it| it.fingerprint() == signal.fingerprint())
    }

    /// Takes the steps of `visit` before number `last`: from the page that it was on, or else all.
    pub async fn approach(&mut self, visit: &Visit, last: usize) -> Result<bool> {
        self.arrive(visit).await?;
        let Some((address, records)) = last_stretch(visit, last) else { return Ok(true) };
        if self.open(address).await? && self.take(&records).await? && self.can_take(visit, last) {
            return Ok(true);
        }
        self.arrive(visit).await?;
        self.take(&visit.records(last - 1)).await
    }

    fn can_take(&self, visit: &Visit, step: usize) -> bool {
        let target = visit.steps[step].record.as_ref().and_then(|record| record.target());
        target.is_none_or(|target| {
            self.page().controls.iter().any(|it| it.role == target.role && it.path == target.path)
        })
    }
}

/// The address of the page on which step number `last` was taken, and the steps there since the last write.
pub fn last_stretch(visit: &Visit, last: usize) -> Option<(&str, Vec<Arc<Record>>)> {
    let address = &visit.steps.get(last).filter(|_| last > 0)?.from;
    let earlier =
        visit.steps[1..last].iter().rev().take_while(|step| step.from == *address && !step.has_written());
    let mut records: Vec<_> = earlier.filter_map(|step| step.record.clone()).collect();
    records.retain(|record| record.target().is_some() && record.outcome != Outcome::Navigated);
    records.reverse();
    Some((address, records))
}

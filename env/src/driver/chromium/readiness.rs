//! Waits for an app that is not ready to be used: one that is still starting, or that limits our rate.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Chromium;
use super::operations::navigate::{START_LIMIT, is_gateway_error};
use super::protocol::unless_gone;
use crate::action::{Interaction, PageVerb, Wait};
use crate::driver::{Driver, Reaction};
use crate::error::{Error, Result};
use crate::network::{Exchange, Purpose};
use crate::page::{Control, Hindrance, Page};

/// How long a start page that shows nothing is awaited if it has nothing to wait for, and if only timers.
const IDLE_LIMIT: Duration = Duration::from_secs(2);
const TIMER_LIMIT: Duration = Duration::from_secs(10);
/// The same if a gateway answers in the app's place.
const GATEWAY_LIMIT: Duration = Duration::from_secs(15);
const LOOK_AGAIN: Duration = Duration::from_millis(200);
const RELOAD_AGAIN: Duration = Duration::from_secs(1);
/// A longer `Retry-After` is not waited out, since the rest of the app may well be open.
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const MOST_RETRIES: usize = 3;

#[derive(Debug, Default)]
pub(crate) struct Readiness {
    /// Before this time the app wants no more requests.
    retry_at: Option<Instant>,
    /// Whether the start page was last awaited in vain. It is then not awaited again until it has shown.
    gave_up: bool,
}

impl Chromium {
    /// Waits for an app that was not ready for a step, and says what held the step back.
    pub(crate) async fn follow_up(&mut self, reaction: Reaction, is_start: bool) -> Result<Reaction> {
        let mut reaction = Box::pin(self.retry_if_limited(reaction)).await?;
        if is_start {
            reaction = Box::pin(self.await_app(reaction)).await?;
        }
        let page = &mut reaction.page;
        // An empty page stands in the app's place only if the app has never got going.
        let lacks_app = is_gateway_error(page.status) || (self.readiness.gave_up && shows_no_app(page));
        page.hindrances.extend(lacks_app.then_some(Hindrance::NotShown));
        page.hindrances.sort();
        page.hindrances.dedup();
        Ok(reaction)
    }

    pub(crate) async fn honour_retry_after(&mut self) {
        if let Some(time) = self.readiness.retry_at {
            tracing::info!("the app limits the rate of requests: waiting as it asks");
            tokio::time::sleep_until(time).await;
            self.readiness.retry_at = None;
        }
    }

    /// Takes note of a rate limit, and loads a page that it refused again when the time has come.
    async fn retry_if_limited(&mut self, mut reaction: Reaction) -> Result<Reaction> {
        for retries in 0.. {
            let limited: Vec<_> = reaction.exchanges.iter().filter(|it| it.retry_after().is_some()).collect();
            if limited.is_empty() {
                break;
            }
            let wait =
                limited.iter().filter_map(|it| it.retry_after()).filter(|it| *it <= LONGEST_RETRY).max();
            // To load the answer to a form again would send the form again.
            let is_page = |it: &&Exchange| it.purpose == Purpose::Page && !it.is_write();
            let spoils_page =
                limited.iter().any(is_page) || (reaction.navigated && shows_no_app(&reaction.page));
            let may_reload = !reaction.is_dead
                && !reaction.exchanges.iter().any(|it| it.purpose == Purpose::Page && it.is_write());
            reaction.page.hindrances.push(Hindrance::RateLimit);
            self.readiness.retry_at = wait.map(|wait| Instant::now() + wait);
            if wait.is_none() || !spoils_page || !may_reload || retries == MOST_RETRIES {
                break;
            }
            self.honour_retry_after().await;
            reaction.exchanges.retain(|exchange| exchange.retry_after().is_none());
            reaction.follow_with(self.step(&Interaction::Page(PageVerb::Reload)).await?);
        }
        Ok(reaction)
    }

    /// Waits until the start page shows the app, or until there is no more reason to think that it will.
    async fn await_app(&mut self, mut reaction: Reaction) -> Result<Reaction> {
        if self.setup.task_script.is_some() || self.setup.config.is_joined() {
            return Ok(reaction);
        }
        let began = Instant::now();
        while let Some(limit) = self.time_to_wait(&reaction).await? {
            let is_behind_gateway = is_gateway_error(reaction.page.status);
            if self.readiness.gave_up || began.elapsed() >= limit {
                self.readiness.gave_up = true;
                if let Some(status) = reaction.page.status.filter(|_| is_behind_gateway) {
                    let cause = format!("it answers {status}");
                    return Err(Error::Unreachable { url: reaction.page.url, cause });
                }
                return Ok(reaction);
            }
            if is_behind_gateway {
                tokio::time::sleep(RELOAD_AGAIN).await;
                self.honour_retry_after().await;
                reaction = self.step(&Interaction::Page(PageVerb::Reload)).await?;
            } else {
                reaction.follow_with(self.step(&Interaction::Wait(Wait::Pause(LOOK_AGAIN))).await?);
            }
        }
        self.readiness.gave_up = false;
        Ok(reaction)
    }

    /// How long this start page is worth waiting for, or `None` if it shows the app.
    async fn time_to_wait(&mut self, reaction: &Reaction) -> Result<Option<Duration>> {
        let page = &reaction.page;
        if is_gateway_error(page.status) {
            return Ok(Some(GATEWAY_LIMIT));
        }
        if reaction.is_dead || page.status >= Some(400) || !shows_no_app(page) {
            return Ok(None);
        }
        if page.loading || page.pending_requests > 0 || self.browser()?.network.sockets.count() > 0 {
            return Ok(Some(START_LIMIT));
        }
        if !self.draws_nothing().await? {
            return Ok(None);
        }
        let has_timers = unless_gone(self.browser()?.call_top_agent("hasTimers", Value::Null).await, true)?;
        Ok(Some(if has_timers { TIMER_LIMIT } else { IDLE_LIMIT }))
    }
}

fn shows_no_app(page: &Page) -> bool {
    (page.text.is_empty() || page.loading)
        && page.surfaces.is_empty()
        && !page.controls.iter().any(Control::usable)
}

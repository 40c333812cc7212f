//! Waits for an app that is not ready to be used: one that is still starting, or that limits our rate.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::questions::unless_gone;
use super::settle::START_LIMIT;
use super::{Driver, Input, Sighting};
use crate::error::{Error, Result};
use crate::judge::{Exchange, Purpose};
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
pub(super) struct Readiness {
    /// Before this time the app wants no more requests.
    retry_at: Option<Instant>,
    /// Whether the start page was last awaited in vain. It is then not awaited again until it has shown.
    gave_up: bool,
}

/// Whether a proxy says that the app behind it is down or starting.
pub(super) fn is_gateway_error(status: Option<u16>) -> bool {
    matches!(status, Some(502..=504))
}

impl Readiness {
    /// Whether `page` stands in the app's place. An empty one does only if the app has never got going.
    pub fn lacks_app(&self, page: &Page) -> bool {
        is_gateway_error(page.status) || (self.gave_up && shows_no_app(page))
    }
}

impl Driver {
    pub(super) async fn honour_retry_after(&mut self) {
        if let Some(time) = self.readiness.retry_at {
            tokio::time::sleep_until(time).await;
            self.readiness.retry_at = None;
        }
    }

    /// Takes note of a rate limit, and loads a page that it refused again when the time has come.
    pub(super) async fn retry_if_limited(&mut self, mut sighting: Sighting) -> Result<Sighting> {
        for retries in 0.. {
            let limited: Vec<_> = sighting.exchanges.iter().filter(|it| it.retry_after().is_some()).collect();
            if limited.is_empty() {
                break;
            }
            let wait =
                limited.iter().filter_map(|it| it.retry_after()).filter(|it| *it <= LONGEST_RETRY).max();
            // To load the answer to a form again would send the form again.
            let is_page = |it: &&Exchange| it.purpose == Purpose::Page && !it.is_write();
            let spoils_page =
                limited.iter().any(is_page) || (sighting.navigated && shows_no_app(&sighting.page));
            let may_reload = !sighting.dead
                && !sighting.exchanges.iter().any(|it| it.purpose == Purpose::Page && it.is_write());
            sighting.page.hindrances.push(Hindrance::RateLimit);
            self.readiness.retry_at = wait.map(|wait| Instant::now() + wait);
            if wait.is_none() || !spoils_page || !may_reload || retries == MOST_RETRIES {
                break;
            }
            self.honour_retry_after().await;
            sighting.exchanges.retain(|exchange| exchange.retry_after().is_none());
            sighting.follow_with(self.step(Input::Reload).await?);
        }
        Ok(sighting)
    }

    /// Waits until the start page shows the app, or until there is no more reason to think that it will.
    pub(super) async fn await_app(&mut self, mut sighting: Sighting) -> Result<Sighting> {
        if self.setup.task_script.is_some() || self.setup.config.is_joined() {
            return Ok(sighting);
        }
        let began = Instant::now();
        while let Some(limit) = self.patience_with(&sighting).await? {
            let is_behind_gateway = is_gateway_error(sighting.page.status);
            if self.readiness.gave_up || began.elapsed() >= limit {
                self.readiness.gave_up = true;
                if let Some(status) = sighting.page.status.filter(|_| is_behind_gateway) {
                    return Err(Error::Unreachable {
                        url: sighting.page.url,
                        cause: format!("it answers {status}"),
                    });
                }
                return Ok(sighting);
            }
            if is_behind_gateway {
                tokio::time::sleep(RELOAD_AGAIN).await;
                self.honour_retry_after().await;
                sighting = self.step(Input::Reload).await?;
            } else {
                sighting.follow_with(self.step(Input::Pause(LOOK_AGAIN)).await?);
            }
        }
        self.readiness.gave_up = false;
        Ok(sighting)
    }

    /// How long this start page is worth waiting for, or `None` if it shows the app.
    async fn patience_with(&mut self, sighting: &Sighting) -> Result<Option<Duration>> {
        let page = &sighting.page;
        if is_gateway_error(page.status) {
            return Ok(Some(GATEWAY_LIMIT));
        }
        if sighting.dead || page.status >= Some(400) || !shows_no_app(page) {
            return Ok(None);
        }
        if page.loading || page.pending_requests > 0 || self.browser()?.sockets.count() > 0 {
            return Ok(Some(START_LIMIT));
        }
        if !self.draws_nothing().await? {
            return Ok(None);
        }
        let browser = self.browser()?;
        let top = browser.tabs.last().map(|tab| tab.id().to_owned()).unwrap_or_default();
        let has_timers = unless_gone(browser.call_agent(&top, "hasTimers", Value::Null).await, true)?;
        Ok(Some(if has_timers { TIMER_LIMIT } else { IDLE_LIMIT }))
    }
}

fn shows_no_app(page: &Page) -> bool {
    (page.text.is_empty() || page.loading)
        && page.surfaces.is_empty()
        && !page.controls.iter().any(Control::usable)
}

//! Sends commands and waits for their replies, and tells a frozen page from one on a busy machine.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::system_info::GetProcessInfoParams;
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{BROWSER_LIMIT, Browser};
use crate::driver::chromium::console::Exception;
use crate::driver::chromium::protocol::{
    Command, Interrupt, Message, Result, items, replace_lone_surrogates, text,
};
use crate::driver::chromium::targets::{Context, Navigation};
use crate::error::Error;

/// A page that could have run for this long, and has answered nothing, has frozen.
const FROZEN_AFTER: Duration = Duration::from_secs(5);
/// The last part of that time shows how much of it the page spent queueing for a core.
const SAMPLE: Duration = Duration::from_secs(1);
/// However busy the machine, the wait is at most this many times as long.
const MOST_STRETCH: f64 = 6.0;

/// A command on its way.
#[derive(Debug)]
#[must_use]
pub(crate) struct Pending {
    pub id: u64,
    session: Option<String>,
    /// Whether the page's thread must answer it. The browser holds such commands while it navigates.
    needs_page: bool,
}

impl Browser {
    /// Sends a command to the active tab, and wants no reply.
    pub fn notify(&mut self, command: &impl Command) {
        if let Some(tab) = self.targets.tabs.last() {
            self.connection.send(Some(&tab.session), command);
        }
    }

    pub fn send(&mut self, session: Option<String>, needs_page: bool, command: &impl Command) -> Pending {
        Pending { id: self.connection.request(session.as_deref(), command), session, needs_page }
    }

    /// Sends a command that the active tab's page must answer.
    pub fn send_to_page(&mut self, command: &impl Command) -> Result<Pending> {
        Ok(self.send(Some(self.tab()?.session.clone()), true, command))
    }

    pub async fn call_page<T: DeserializeOwned>(&mut self, command: &impl Command) -> Result<T> {
        let pending = self.send_to_page(command)?;
        self.reply(pending).await
    }

    /// For a command about the active tab that the browser answers itself.
    pub async fn call_tab<T: DeserializeOwned>(&mut self, command: &impl Command) -> Result<T> {
        let pending = self.send(Some(self.tab()?.session.clone()), false, command);
        self.reply(pending).await
    }

    pub async fn call_browser<T: DeserializeOwned>(&mut self, command: &impl Command) -> Result<T> {
        let pending = self.send(None, false, command);
        self.reply(pending).await
    }

    /// Starts a call to the agent in a frame of the active tab. See `calls` in `agent/main.js`.
    pub fn send_to_agent(&mut self, frame: &str, name: &str, argument: Value) -> Result<Pending> {
        self.send_to_page(&agent_call(self.targets.agent_of(frame)?, name, argument))
    }

    pub async fn call_agent<T: DeserializeOwned>(
        &mut self,
        frame: &str,
        name: &str,
        input: Value,
    ) -> Result<T> {
        let pending = self.send_to_agent(frame, name, input)?;
        self.agent_reply(pending).await
    }

    /// Calls the agent of the active tab's top frame.
    pub async fn call_top_agent<T: DeserializeOwned>(&mut self, name: &str, argument: Value) -> Result<T> {
        let top = self.tab()?.id().to_owned();
        self.call_agent(&top, name, argument).await
    }

    pub async fn agent_reply<T: DeserializeOwned>(&mut self, pending: Pending) -> Result<T> {
        let mut called: Value = self.reply(pending).await?;
        let fault = |message| Error::Protocol { method: "a call in the page".into(), message };
        if let Ok(thrown) = Exception::deserialize(&called["exceptionDetails"]) {
            return Err(fault(thrown.message()).into());
        }
        let Value::String(json) = called["result"]["value"].take() else {
            return Err(fault(String::new()).into());
        };
        let mut json = json.into_bytes();
        replace_lone_surrogates(&mut json);
        serde_json::from_slice(&json).map_err(|error| fault(error.to_string()).into())
    }

    pub async fn reply<T: DeserializeOwned>(&mut self, pending: Pending) -> Result<T> {
        let abandoned = |browser: &Self| {
            pending.session.as_ref().is_some_and(|session| {
                match browser.targets.tabs.iter().find(|tab| tab.session == *session) {
                    Some(tab) => pending.needs_page && tab.navigation == Navigation::Started,
                    None => browser.targets.workers.iter().all(|worker| worker.session != *session),
                }
            })
        };
        let over = |browser: &Self| browser.connection.is_answered(pending.id) || abandoned(browser);
        let ended = match pending.needs_page {
            true => self.wait_for_page(over).await?,
            false => self.wait_for(BROWSER_LIMIT, over).await?,
        };
        let unreadable = |error: serde_json::Error| {
            Error::Protocol { method: "a command".into(), message: error.to_string() }.into()
        };
        match self.connection.take_reply(pending.id) {
            Some(Message { result: Some(result), .. }) => {
                serde_json::from_str(result.get()).map_err(unreadable)
            }
            Some(refused) => Err(Interrupt::stale(text(&refused.error, "/message"))),
            None if ended => Err(Interrupt::stale("the page has moved on")),
            None if pending.needs_page => {
                Err(Interrupt::Hung(format!("the page did not respond for {} s", FROZEN_AFTER.as_secs())))
            }
            None => {
                self.connection.retire_browser();
                Err(Error::BrowserLost(format!("it answered nothing for {} s", BROWSER_LIMIT.as_secs()))
                    .into())
            }
        }
    }

    /// Waits until `done` holds, or until the page counts as frozen, which gives false.
    async fn wait_for_page(&mut self, done: impl Fn(&Self) -> bool) -> Result<bool> {
        let began = Instant::now();
        if self.wait_until(began + FROZEN_AFTER - SAMPLE, &done).await? {
            return Ok(true);
        }
        // This also shows that the browser still answers, and so can be believed about its page.
        let processes: Value = Box::pin(self.call_browser(&GetProcessInfoParams::default())).await?;
        let renderers = items(&processes["processInfo"])
            .filter(|process| process["type"] == "renderer")
            .filter_map(|process| process["id"].as_u64());
        let before: Vec<_> = renderers.filter_map(|id| Some((id, time_queued(id)?))).collect();
        let sampled = Instant::now();
        if self.wait_until(sampled + SAMPLE, &done).await? {
            return Ok(true);
        }
        let queued = before.iter().filter_map(|(id, before)| time_queued(*id)?.checked_sub(*before)).max();
        self.wait_until(began + stretched_timeout(queued.unwrap_or_default(), sampled.elapsed()), &done).await
    }
}

/// JSON is JavaScript too, and data there. Passed as arguments, each value would be compiled apart.
pub(crate) fn agent_call(agent: &Context, name: &str, argument: Value) -> EvaluateParams {
    let mut call = EvaluateParams::new(format!("domgym.call({}, {argument})", json!(name)));
    call.unique_context_id = Some(agent.unique.clone());
    call.await_promise = Some(true);
    call
}

/// How long a process's main thread has been ready to run with no core to run on. Only Linux tells.
fn time_queued(process: u64) -> Option<Duration> {
    let figures = std::fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
    figures.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
}

fn stretched_timeout(queued: Duration, sample: Duration) -> Duration {
    let running = 1.0 - queued.div_duration_f64(sample);
    FROZEN_AFTER.div_f64(running.max(1.0 / MOST_STRETCH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timeout_grows_with_the_share_of_time_spent_queueing_up_to_a_limit() {
        let seconds = |queued| stretched_timeout(Duration::from_millis(queued), SAMPLE).as_secs_f64().round();
        assert_eq!([0, 500, 750, 990, 1200].map(seconds), [5.0, 10.0, 20.0, 30.0, 30.0]);
    }
}

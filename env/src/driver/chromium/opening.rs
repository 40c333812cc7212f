//! Begins an episode: a clean context or a restarted task, and the start page.

use chromiumoxide::cdp::browser_protocol::page;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::browser::{Browser, Halt, StepLog};
use super::painting::Pace;
use super::readiness::is_gateway_error;
use super::settle::{FirstCall, LOADING, START_LIMIT};
use super::{Reaction, scripts};
use crate::error::Error;

impl Browser {
    /// Begins an episode.
    pub(super) async fn open(&mut self, seed: u64, url: &str) -> Result<Reaction, Halt> {
        self.forget_replies();
        self.requests.begin_step();
        self.log = StepLog::default();
        self.steps = 0;
        self.painter.pace = Pace::Idle;
        let setup = self.setup.clone();
        if let Some(tab) = &setup.config.tab {
            if self.tabs.is_empty() {
                self.hooks = scripts::hooks(&setup, seed, self.access);
                self.join_tab(tab).await?;
            }
            return self.settle(LOADING).await;
        }
        if setup.task_script.is_none() {
            self.hooks = scripts::hooks(&setup, seed, self.access);
            self.new_context().await?;
            self.load(url).await?;
            return self.settle(LOADING).await;
        }
        // A task's script seeds and cleans the page itself, so the tab and often the document can stay.
        if self.tabs.len() != 1 {
            self.hooks = scripts::hooks(&setup, 0, self.access);
            self.new_context().await?;
        }
        self.withdraw_pointer().await?;
        if self.tab()?.url() == url && self.can_call_first() {
            let mut restart = FirstCall::new("startTask", json!({"seed": seed, "fresh": false}));
            let reaction = self.settle_after(&mut restart, LOADING).await.map_err(blame_task)?;
            if restart.result == true {
                return Ok(reaction);
            }
            self.steps = 0;
        }
        self.load(url).await?;
        self.settle(LOADING).await?;
        self.steps = 0;
        self.forget_history();
        let top = self.tab()?.id().to_owned();
        let started = self.call_agent(&top, "startTask", json!({"seed": seed, "fresh": true})).await;
        match started.map_err(blame_task) {
            Ok(true) => self.settle(LOADING).await,
            Ok(false) | Err(Halt::Stale(_)) => {
                Err(Error::Task("its script did not start on the page".into()).into())
            }
            Err(halt) => Err(halt),
        }
    }

    /// Makes the present page the first, so that going back cannot leave the episode.
    pub(super) fn forget_history(&mut self) {
        self.tell(&page::ResetNavigationHistoryParams::default());
        self.tabs.iter_mut().for_each(|tab| tab.previous_entry = None);
    }

    /// Sends the active tab to `url`, and returns once its document has arrived.
    pub(super) async fn load(&mut self, url: &str) -> Result<(), Halt> {
        let (url, navigations) = (url.to_owned(), self.log.navigations);
        let session = self.tab()?.session.clone();
        let ticket = self.ticket(Some(session), false, &page::NavigateParams::new(url.clone()));
        let navigated: Value = match self.reply(ticket).await {
            Err(Halt::Failed(Error::BrowserLost(cause)))
                if self.requests.count() > 0 && cause.contains("nothing") =>
            {
                return Err(Error::Unreachable { url, cause: "no response in 30 s".into() }.into());
            }
            result => result?,
        };
        if let Some(origin) = self.log.strayed_to.take() {
            return Err(Error::Redirected { url, origin }.into());
        }
        let code = navigated["errorText"].as_str().unwrap_or_default();
        let status = self.tab()?.response.as_ref().map(|(_, status)| *status).or(self.tab()?.status);
        let is_passing =
            code.ends_with("RESPONSE_CODE_FAILURE") && (status == Some(429) || is_gateway_error(status));
        if code.is_empty() || is_passing {
            // The reply comes before the document does.
            let committed = |browser: &Self| browser.log.navigations > navigations;
            return self.wait_until(Instant::now() + START_LIMIT, committed).await.map(drop);
        }
        let cause = code.trim_start_matches("net::ERR_").replace('_', " ").to_lowercase();
        Err(Halt::Failed(match (cause.as_str(), status) {
            (cause, _) if cause.starts_with("cert ") => Error::Certificate { url, cause: cause.to_owned() },
            ("aborted", _) => {
                let cause = self
                    .log
                    .refusal
                    .take()
                    .unwrap_or("it is a download or an empty response, not a page".into());
                Error::StartPage { url, cause }
            }
            ("http response code failure" | "invalid auth credentials", Some(status)) => {
                Error::StartPage { url, cause: format!("it answers {status} with no page") }
            }
            ("unsafe port", _) => {
                Error::StartPage { url, cause: "browsers refuse to connect to this port".into() }
            }
            ("file not found" | "too many redirects" | "ssl protocol error", _) => {
                Error::StartPage { url, cause }
            }
            _ => Error::Unreachable { url, cause },
        }))
    }
}

fn blame_task(halt: Halt) -> Halt {
    match halt {
        Halt::Failed(Error::Protocol { message, .. }) => Error::Task(message).into(),
        halt => halt,
    }
}

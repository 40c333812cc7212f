//! The driver for Chromium, and the one module that knows the DevTools protocol.

mod attach;
mod blocking;
mod browser;
mod connection;
mod coverage;
mod events;
mod exchanges;
mod faults;
mod frozen;
mod gestures;
mod input;
mod intercept;
mod keyboard;
mod launch;
mod maps;
mod masking;
mod network;
mod opening;
mod painting;
mod questions;
mod readiness;
mod reading;
mod requests;
mod scripts;
mod settle;
mod shadows;
mod sockets;
mod standalone;
mod storage;
mod tabs;
mod traffic;
mod witness;
mod workers;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use ndarray::Array3;

use self::browser::{Browser, Halt};
use self::readiness::Readiness;
use super::{Access, Driver, Evaluation, Reaction};
use crate::action::Interaction;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::network::{StorageItem, Watch};
use crate::page::{Control, Hindrance, Page, Rows, SignalKind};
use crate::scope::Scope;
use crate::secrets::{Credentials, Masker, Secrets};

/// The browser that an environment would use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrowserInfo {
    /// Its executable.
    pub path: PathBuf,
    /// Its product name and version.
    pub version: String,
    /// Whether it is the headless shell, which resets about three times as fast as the full browser.
    pub headless_shell: bool,
    /// Whether it runs in its sandbox.
    pub sandbox: bool,
}

/// Finds the browser, starts it to see that it works, and ends it.
pub async fn probe_browser(config: &Config) -> Result<BrowserInfo> {
    let (process, _connection, info) = launch::launch(config).await?;
    drop(process);
    Ok(info)
}

/// What stays the same from one browser to the next.
struct Setup {
    config: Config,
    scope: Scope,
    task_script: Option<String>,
    credentials: Credentials,
    secrets: Secrets,
    watch: Mutex<Watch>,
}

impl Setup {
    fn secrets(&self) -> MutexGuard<'_, Masker> {
        self.secrets.lock()
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What each request to the app gets.
    fn our_headers(&self) -> Vec<(String, String)> {
        self.credentials.headers.iter().cloned().chain(self.watch().trace.clone()).collect()
    }
}

/// Starts a browser when one is needed, and another when that one is lost.
pub(crate) struct Chromium {
    setup: Arc<Setup>,
    browser: Option<Box<Browser>>,
    access: Access,
    readiness: Readiness,
}

#[async_trait]
impl Driver for Chromium {
    async fn open(&mut self, seed: u64, url: &str) -> Result<Reaction> {
        self.honour_retry_after().await;
        // A browser that died since the last step is no reason to fail this reset.
        let opened = match self.browser.is_some() {
            true => Some(self.open_in_browser(seed, url).await)
                .filter(|it| !matches!(it, Err(Error::BrowserLost(_)))),
            false => None,
        };
        let reaction = match opened {
            Some(opened) => opened?,
            None => {
                self.browser = Some(Box::new(Browser::launch(self.setup.clone()).await?));
                self.open_in_browser(seed, url).await?
            }
        };
        self.follow_up(reaction, true).await
    }

    async fn perform(&mut self, input: &Interaction<&Control>) -> Result<Reaction> {
        self.honour_retry_after().await;
        // A login ends with a visit to the start page.
        let is_start = self.access == Access::LoggingIn && matches!(input, Interaction::Open(_));
        let reaction = self.step(input).await?;
        self.follow_up(reaction, is_start).await
    }

    async fn leave_page(&mut self) {
        if let Some(browser) = &mut self.browser {
            browser.drop_context();
            // A lost browser is noticed, and replaced, when the next page is opened.
            let _ = browser.connection.flush().await;
        }
    }

    fn close(&mut self) {
        self.browser = None;
    }

    fn set_access(&mut self, access: Access) {
        self.access = access;
    }

    async fn stand_by(&mut self, duration: Duration) -> Result<bool> {
        let browser = self.browser()?;
        match browser.access {
            Access::Person => browser.log = Default::default(),
            _ => browser.access = Access::Guest,
        }
        let until = tokio::time::Instant::now() + duration;
        let is_gone = browser.wait_until(until, |browser| browser.tabs.is_empty()).await;
        is_gone.map(|is_gone| !is_gone).map_err(|halt| halt.into_error("to stay open"))
    }

    async fn screenshot(&mut self) -> Result<Vec<u8>> {
        self.browser()?.masked_png().await
    }

    async fn pixels(&mut self) -> Result<Array3<u8>> {
        self.browser()?.masked_pixels().await
    }

    async fn evaluate(&mut self, expression: &str) -> Result<Evaluation> {
        questions::unless_gone(self.browser()?.evaluate_expression(expression).await, Evaluation::Unknown)
    }

    async fn draws_nothing(&mut self) -> Result<bool> {
        questions::unless_gone(self.browser()?.draws_nothing().await, false)
    }

    async fn rows(&mut self, page: &Page) -> Result<Rows> {
        standalone::unless_gone(self.browser()?.rows(page).await)
    }

    async fn stored_items(&mut self) -> Result<Vec<StorageItem>> {
        standalone::unless_gone(self.browser()?.call_storage("readItems()").await)
    }

    fn watch(&mut self, watch: Watch) {
        *self.setup.watch() = watch;
    }
}

impl Chromium {
    pub fn new(
        config: &Config,
        scope: &Scope,
        task_script: Option<&str>,
        credentials: Credentials,
        secrets: Secrets,
    ) -> Self {
        let task_script = task_script.map(str::to_owned);
        let setup = Setup {
            config: config.clone(),
            scope: scope.clone(),
            task_script,
            credentials,
            secrets,
            watch: Mutex::default(),
        };
        Self {
            setup: Arc::new(setup),
            browser: None,
            access: Access::Exploring,
            readiness: Readiness::default(),
        }
    }

    fn browser(&mut self) -> Result<&mut Browser> {
        let browser = self.browser.as_mut().ok_or(Error::NeedsReset)?;
        if std::mem::replace(&mut browser.access, self.access) == Access::Guest {
            browser.log = Default::default();
        }
        Ok(browser)
    }

    async fn step(&mut self, input: &Interaction<&Control>) -> Result<Reaction> {
        let result = self.browser()?.step(input).await;
        self.conclude(result).await
    }

    /// Waits for an app that was not ready for a step, and says what held the step back.
    async fn follow_up(&mut self, reaction: Reaction, is_start: bool) -> Result<Reaction> {
        let mut reaction = Box::pin(self.retry_if_limited(reaction)).await?;
        if is_start {
            reaction = Box::pin(self.await_app(reaction)).await?;
        }
        let page = &mut reaction.page;
        page.hindrances.extend(self.readiness.lacks_app(page).then_some(Hindrance::NotShown));
        page.hindrances.sort();
        page.hindrances.dedup();
        Ok(reaction)
    }

    async fn open_in_browser(&mut self, seed: u64, url: &str) -> Result<Reaction> {
        let result = self.browser()?.open(seed, url).await;
        let reaction = self.conclude(result).await?;
        match reaction.signals.last() {
            Some(signal) if reaction.is_dead => {
                Err(Error::StartPage { url: url.to_owned(), cause: signal.message.clone() })
            }
            _ => Ok(reaction),
        }
    }

    /// Sorts what cut a step short into the app's faults, which are signals, and ours, which are errors.
    async fn conclude(&mut self, mut result: Result<Reaction, Halt>) -> Result<Reaction> {
        if let Ok(reaction) = &mut result
            && let Err(halt) = self.browser()?.testify(reaction).await
        {
            result = Err(halt);
        }
        let (kind, message) = match result {
            Ok(reaction) => return Ok(reaction),
            Err(Halt::Hung(message)) => (SignalKind::Hang, message),
            Err(Halt::Crashed) => (SignalKind::Crash, "the tab crashed".to_owned()),
            Err(halt) => {
                let error = halt.into_error("a command");
                if matches!(error, Error::BrowserLost(_)) {
                    self.browser = None;
                }
                return Err(error);
            }
        };
        Ok(self.browser()?.give_up_tab(kind, message).await)
    }
}

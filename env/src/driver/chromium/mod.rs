//! The driver for Chromium, and the one module that knows the DevTools protocol.

// No module uses one in a later group.
mod protocol;
mod setup;

mod page_scripts;

// The parts of a running browser. Each has its own state, and none of them waits.
mod console;
mod downloads;
mod follower;
mod input_state;
mod instrument;
mod network;
mod painter;
mod sources;
mod step_log;
mod targets;

mod launch;

// The event loop, which owns the parts.
mod browser;

mod operations;

mod readiness;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ndarray::Array3;
use serde_json::{Value, json};
use url::Url;

use self::browser::Browser;
pub use self::launch::BrowserInfo;
use self::operations::{
    context, follow, lines, mouse, open, program, query, report, resume, screenshot, step, storage,
};
pub use self::page_scripts::WIDGETS_MODULE;
use self::protocol::{Interrupt, unless_gone};
use self::readiness::Readiness;
use self::setup::Setup;
use super::{
    Access, BrowserSource, Dom, Driver, ErrorLog, Evaluation, EvidenceFilter, Load, Network, PersonInput,
    Reaction, Scripts, Storage,
};
use crate::action::{File, Interaction};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::network::{Call, Cookie, Exchange, StorageItem, StorageState, Timing, Vitals, Watch};
use crate::page::{Control, Page, Rows, Table};
use crate::scope::Scope;
use crate::secrets::{Credentials, Secrets};
use crate::text::quote;

/// Finds the browser, starts it to see that it works, and ends it.
pub async fn probe_browser(config: &Config) -> Result<BrowserInfo> {
    let (_process, _connection, info) = launch::launch(config).await?;
    Ok(info)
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
        let reaction = self.begin(seed, url, None).await;
        self.add_storage(StorageState::default());
        let reaction = reaction?;
        self.follow_up(reaction, true).await
    }

    async fn perform(&mut self, input: &Interaction<&Control>) -> Result<Reaction> {
        self.honour_retry_after().await;
        // A login ends with a visit to the start page.
        let is_start = self.access == Access::LoggingIn && matches!(input, Interaction::Open(_));
        if is_start {
            // Under a saved login nothing has been clicked, so nothing may be hovered here either.
            or_default(mouse::withdraw_pointer(self.browser()?).await)?;
        }
        let reaction = self.step(input).await?;
        self.follow_up(reaction, is_start).await
    }

    async fn leave_page(&mut self) {
        if let Some(browser) = &mut self.browser {
            context::leave_page(browser).await;
            // A lost browser is noticed, and replaced, when the next page is opened.
            let _ = browser.connection.flush().await;
        }
    }

    fn close(&mut self) {
        self.browser = None;
    }

    fn take_scripts(&mut self) -> Scripts {
        std::mem::take(&mut *self.setup.scripts.lock())
    }

    async fn sources_of(&mut self, scripts: &Scripts, limit: Duration) -> Vec<BrowserSource> {
        let (mut sources, setup) = (Vec::new(), self.setup.clone());
        let reading = lines::read_sources(&setup, self.browser.as_deref_mut(), scripts, &mut sources);
        if tokio::time::timeout(limit, reading).await.is_err() {
            tracing::warn!("not all scripts could be read in time, so the browser's coverage lacks some");
        }
        sources
    }

    fn set_access(&mut self, access: Access) {
        self.access = access;
    }

    async fn stand_by(&mut self, duration: Duration) -> Result<bool> {
        let browser = self.browser()?;
        match browser.access {
            Access::Person => drop(browser.take_log()),
            _ => browser.access = Access::Guest,
        }
        let is_gone = browser.wait_for(duration, |browser| browser.targets.tabs.is_empty()).await;
        is_gone.map(|is_gone| !is_gone).map_err(|interrupt| interrupt.into_error("to stay open"))
    }

    async fn follow_person(&mut self) -> Result<()> {
        follow::follow(self.browser()?).await.map_err(|interrupt| interrupt.into_error("to be recorded"))
    }

    async fn take_person_inputs(&mut self) -> Vec<PersonInput> {
        let Some(browser) = &mut self.browser else { return Vec::new() };
        follow::take_inputs(browser).await
    }

    async fn screenshot(&mut self) -> Result<Vec<u8>> {
        screenshot::png(self.browser()?).await.map_err(|interrupt| interrupt.into_error("a screenshot"))
    }

    async fn pixels(&mut self) -> Result<Array3<u8>> {
        screenshot::pixels(self.browser()?).await.map_err(|interrupt| interrupt.into_error("a screenshot"))
    }

    async fn evaluate(&mut self, expression: &str) -> Result<Evaluation> {
        unless_gone(query::evaluate(self.browser()?, expression).await, Evaluation::Unknown)
    }

    async fn draws_nothing(&mut self) -> Result<bool> {
        unless_gone(query::draws_nothing(self.browser()?).await, false)
    }

    async fn rows(&mut self, page: &Page) -> Result<Rows> {
        or_default(query::rows(self.browser()?, page).await)
    }

    async fn stored_items(&mut self) -> Result<Vec<StorageItem>> {
        or_default(storage::call_storage(self.browser()?, "readItems()").await)
    }

    async fn hidden_fields(&mut self) -> Result<Vec<StorageItem>> {
        or_default(storage::call_storage(self.browser()?, "readHiddenFields()").await)
    }

    fn calls(&self) -> &[Exchange] {
        self.browser.as_ref().map(|it| it.network.conditions.calls.as_slice()).unwrap_or_default()
    }

    fn withheld(&self) -> &[Exchange] {
        self.browser.as_ref().map(|it| it.network.conditions.withheld.as_slice()).unwrap_or_default()
    }

    fn watch(&mut self, watch: Watch) {
        *self.setup.watch.lock() = watch;
    }

    fn clock(&self) -> u64 {
        self.browser.as_ref().map_or(0, |browser| browser.steps)
    }

    fn set_clock(&mut self, clock: u64) {
        self.browser.iter_mut().for_each(|browser| browser.steps = clock);
    }

    fn pointer(&self) -> Option<[f64; 2]> {
        self.browser.as_ref()?.input.pointer.map(|point| [point.x, point.y])
    }

    fn can_resume(&self) -> bool {
        let Setup { config, scope, task_script, .. } = &*self.setup;
        task_script.is_none() && !config.is_joined() && config.is_served() && scope.start().scheme() != "file"
    }

    async fn resume(&mut self, seed: u64, load: &Load, storage: &Storage) -> Result<Reaction> {
        let url = self.setup.scope.absolute(&load.address);
        let reaction = self.begin(seed, &url, Some((load, storage))).await?;
        self.follow_up(reaction, self.access == Access::LoggingIn).await
    }

    fn add_storage(&mut self, storage: StorageState) {
        *self.setup.added.lock() = storage;
    }

    async fn save(&mut self) -> Result<Storage> {
        match self.can_resume() {
            true => or_default(resume::save(self.browser()?).await),
            false => Ok(Storage::default()),
        }
    }

    async fn document(&mut self) -> Result<Option<(String, u32)>> {
        or_default(resume::document(self.browser()?).await.map(Some))
    }

    async fn cookies(&mut self) -> Result<Vec<Cookie>> {
        resume::cookies(self.browser()?)
            .await
            .map_err(|interrupt| interrupt.into_error("to give its cookies"))
    }

    async fn replace_cookies(&mut self, cookies: &[Cookie]) -> Result<()> {
        let replaced = resume::replace_cookies(self.browser()?, cookies).await;
        replaced.map_err(|interrupt| interrupt.into_error("to take cookies"))
    }

    async fn replace_items(&mut self, items: Option<&str>, any_keys: bool) -> Result<()> {
        let replaced = resume::replace_items(self.browser()?, items, any_keys).await;
        replaced.map_err(|interrupt| interrupt.into_error("to take its storage"))
    }
}

#[async_trait]
impl Dom for Chromium {
    async fn texts(&mut self, selector: &str) -> Result<Vec<String>> {
        let found: Vec<Option<Vec<String>>> =
            query::call_frames(self.browser()?, "readTexts", json!(selector)).await?;
        let found: Option<Vec<_>> = found.into_iter().collect();
        Ok(found.ok_or_else(|| malformed(selector))?.concat())
    }

    async fn matching(&mut self, controls: &[&Control], selector: &str) -> Result<Vec<bool>> {
        let found =
            query::ask_about(self.browser()?, controls, "matchSelector", selector, Some(false)).await?;
        found.into_iter().collect::<Option<_>>().ok_or_else(|| malformed(selector))
    }

    async fn labelled(&mut self, label: &str) -> Result<Vec<String>> {
        Ok(query::call_frames::<Vec<String>>(self.browser()?, "readLabelled", json!(label)).await?.concat())
    }

    async fn value_of(&mut self, expression: &str) -> Result<Result<Value, String>> {
        match query::value_of(self.browser()?, expression).await {
            Err(Interrupt::Stale(cause) | Interrupt::Hung(cause)) => Ok(Err(cause)),
            value => value.map_err(|interrupt| interrupt.into_error("an expression")),
        }
    }

    async fn vitals(&mut self) -> Result<Option<Vitals>> {
        or_default(query::vitals(self.browser()?).await)
    }

    async fn tables(&mut self) -> Result<Vec<Table>> {
        Ok(query::call_frames::<Vec<Table>>(self.browser()?, "readTables", Value::Null).await?.concat())
    }

    async fn distances(&mut self, controls: &[&Control], text: &str) -> Result<Vec<Option<u32>>> {
        query::ask_about(self.browser()?, controls, "measureDistances", text, None).await
    }
}

#[async_trait]
impl Network for Chromium {
    fn set_trace(&mut self, value: &str) {
        self.setup.watch.lock().trace.iter_mut().for_each(|(_, old)| value.clone_into(old));
    }

    fn take_calls(&mut self) -> Vec<Call> {
        self.browser.iter_mut().flat_map(|browser| browser.network.watched.answered.drain(..)).collect()
    }

    fn take_downloads(&mut self) -> Vec<(String, Result<File, String>)> {
        self.browser.iter_mut().flat_map(|browser| browser.downloads.take_finished()).collect()
    }

    fn take_timings(&mut self) -> Vec<Timing> {
        std::mem::take(&mut self.setup.timings.lock())
    }

    fn unanswered(&self) -> Vec<(&str, &str)> {
        let exchanges = self.browser.iter().flat_map(|browser| browser.network.exchanges.unanswered());
        exchanges.map(|exchange| (exchange.method.as_str(), exchange.url.as_str())).collect()
    }

    async fn save_storage(&mut self, state: &mut StorageState) -> Result<()> {
        let saved = storage::save_storage(self.browser()?, state).await;
        saved.map_err(|interrupt| interrupt.into_error("to give its cookies"))
    }

    async fn headers_for(&mut self, url: &Url) -> Result<Option<Vec<(String, String)>>> {
        if !self.setup.scope.owns(url) {
            return Ok(None);
        }
        unless_gone(storage::headers_for(self.browser()?, url).await.map(Some), None)
    }
}

impl Chromium {
    pub fn new(
        config: &Config,
        scope: &Scope,
        task_script: Option<&str>,
        credentials: Credentials,
        secrets: Secrets,
        filter: EvidenceFilter,
    ) -> Self {
        let (config, scope, task_script) = (config.clone(), scope.clone(), task_script.map(str::to_owned));
        let (watch, resumed) = Default::default();
        let setup = Setup {
            config,
            scope,
            task_script,
            credentials,
            secrets,
            filter,
            watch,
            resumed,
            added: Default::default(),
            scripts: Default::default(),
            timings: Default::default(),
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
            browser.take_log();
        }
        Ok(browser)
    }

    async fn step(&mut self, input: &Interaction<&Control>) -> Result<Reaction> {
        let result = step::step(self.browser()?, input).await;
        self.conclude(result).await
    }

    async fn begin(&mut self, seed: u64, url: &str, saved: Option<(&Load, &Storage)>) -> Result<Reaction> {
        self.honour_retry_after().await;
        *self.setup.resumed.lock() = saved.map(|(_, storage)| resume::first_state(&self.setup, storage));
        // A program's state is in its main process and its files too.
        self.browser.take_if(|browser| browser.program.is_some());
        let was_running = self.browser.is_some();
        match self.open_in_browser(seed, url, saved).await {
            // A browser that died since the last step is no reason to fail this reset.
            Err(Error::BrowserLost(_)) if was_running => self.open_in_browser(seed, url, saved).await,
            opened => opened,
        }
    }

    async fn open_in_browser(
        &mut self,
        seed: u64,
        url: &str,
        saved: Option<(&Load, &Storage)>,
    ) -> Result<Reaction> {
        if self.browser.is_none() {
            self.browser = Some(Box::new(Browser::launch(self.setup.clone()).await?));
        }
        let result = match saved {
            Some((load, storage)) => resume::resume(self.browser()?, seed, load, storage).await,
            None => open::open(self.browser()?, seed, url).await,
        };
        let mut reaction = self.conclude(result).await?;
        reaction.errors.iter_mut().for_each(|log| log.is_start = true);
        match reaction.errors.last().and_then(ErrorLog::last_message).filter(|_| reaction.is_dead) {
            Some(cause) => Err(Error::StartPage { url: url.to_owned(), cause: cause.to_owned() }),
            None if reaction.is_dead => {
                Err(Error::StartPage { url: url.to_owned(), cause: "the app quit".into() })
            }
            None => Ok(reaction),
        }
    }

    /// Sorts what cut a step short into the app's faults, which are reported, and ours, which are errors.
    async fn conclude(&mut self, mut result: Result<Reaction, Interrupt>) -> Result<Reaction> {
        if let Ok(reaction) = &mut result
            && let Err(interrupt) = report::report(self.browser()?, reaction).await
        {
            result = Err(interrupt);
        }
        let hang = match result {
            Ok(reaction) => return Ok(reaction),
            Err(Interrupt::Hung(message)) => Some(message),
            Err(Interrupt::Crashed) => None,
            Err(interrupt) => {
                if let Some(reaction) = program::last_reaction(self.browser()?).await {
                    self.browser = None;
                    return Ok(reaction);
                }
                let error = interrupt.into_error("a command");
                if matches!(error, Error::BrowserLost(_)) {
                    tracing::info!("the browser was lost; another starts when one is next needed");
                    self.browser = None;
                }
                return Err(error);
            }
        };
        Ok(report::give_up_tab(self.browser()?, hang).await)
    }
}

fn malformed(selector: &str) -> Error {
    Error::InvalidSetting(format!("{} is not a CSS selector", quote(selector)))
}

/// A page that has left or frozen gives nothing. The next step finds that out for itself.
fn or_default<T: Default>(read: Result<T, Interrupt>) -> Result<T> {
    match read {
        Err(Interrupt::Failed(error @ Error::BrowserLost(_))) => Err(error),
        read => Ok(read.unwrap_or_default()),
    }
}

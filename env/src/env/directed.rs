//! An environment that is told what to do and asked what it sees, as by a scenario.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::{Env, Step};
use crate::action::{Action, PageVerb, Record};
use crate::direct::{Call, Order, RequestPattern, Table, Watch};
use crate::driver::Input;
use crate::error::{Error, Result};
use crate::observation::Observation;
use crate::page::Page;
use crate::plan::{Plan, Work};

/// See [`direct`](crate::direct).
impl Env {
    /// Gives one order, whether or not the mask has it. Scope and `avoid` hold all the same.
    pub async fn obey(&mut self, order: &Order) -> Result<Step> {
        let page = self.observation.as_ref().map(|observation| observation.view.page.clone());
        let typed_into = |index: usize| page.as_ref()?.controls.get(index)?.field.as_ref();
        if let Order::Type(index, text) = order
            && typed_into(*index).is_some_and(|field| field.kind == "password")
        {
            self.keep_secret(text);
        }
        let shown = order.text().map(|text| self.masked(text));
        self.carry_out(|observation, _| Plan::of_order(&observation.view.page, order, shown)).await
    }

    /// Lets up to `duration` of real time pass, less if an open request ends, and half a second on the
    /// page's clock. It counts as a step of `wait`.
    pub async fn pause(&mut self, duration: Duration) -> Result<Step> {
        let (action, work) = (Action::Page(PageVerb::Wait), Work::Perform(Input::Pause(duration)));
        self.carry_out(|_, _| Plan { action, subject: Default::default(), record: Record::wait(), work })
            .await
    }

    /// Gives an environment that has no task a goal, and shows the present page under it.
    pub fn pose(&mut self, goal: Option<String>) -> Result<Arc<Observation>> {
        let before = self.observation.clone().ok_or(Error::NeedsReset)?;
        self.goal = goal.clone();
        Ok(self.observe(before.view.page.clone(), goal.as_deref(), None, before.screenshot.clone()))
    }

    /// Ends the episode, so that the next call must be a reset.
    pub fn end_episode(&mut self) {
        self.values = None;
    }

    /// Says which requests to keep, and what to send with them. It ends a browser that is running.
    pub fn watch(&mut self, watch: Watch) {
        self.close_browser();
        self.visitor.driver.watch_traffic(watch);
    }

    /// Changes the value of the watch's header, from the next request on.
    pub fn set_trace(&mut self, value: &str) {
        self.visitor.driver.set_trace(value);
    }

    /// The watched requests that have been answered since the last call. Nothing in them is masked.
    pub fn take_calls(&mut self) -> Vec<Call> {
        self.visitor.driver.take_calls()
    }

    /// Whether the app has yet to answer a request that may change its data.
    pub fn is_writing(&self) -> bool {
        self.visitor.driver.awaits(|method, _| !matches!(method, "GET" | "HEAD" | "OPTIONS"))
    }

    /// Whether the app has yet to answer such a request.
    pub fn awaits(&self, request: &RequestPattern) -> bool {
        self.visitor.driver.awaits(|method, url| request.matches(method, url))
    }

    /// The present page with its secrets, for comparing and never for showing. Its controls have no ids. It
    /// is masked like any other unless the watch has a trace.
    pub fn unmasked_page(&self) -> Result<Arc<Page>> {
        let masked = || Some(self.observation.as_ref()?.view.page.clone());
        self.visitor.unmasked.clone().or_else(masked).ok_or(Error::NeedsReset)
    }

    /// The text of each visible element that a CSS selector matches, or for a field its value. Not masked.
    pub async fn texts(&mut self, selector: &str) -> Result<Vec<String>> {
        self.visitor.driver.texts(selector).await
    }

    /// Each text that stands right after `label`, as `$5` does in `Total: $5`, or has it as its name. Not masked.
    pub async fn labelled(&mut self, label: &str) -> Result<Vec<String>> {
        self.visitor.driver.labelled(label).await
    }

    /// The browser's cookies, and the local storage of the present page. They are not masked.
    pub async fn storage_state(&mut self) -> Result<crate::StorageState> {
        let mut state = crate::StorageState::default();
        self.visitor.driver.save_storage(&mut state).await.map(|()| state)
    }

    /// Lets a [joined](crate::Config::join_tab) tab's requests through while others use it, for up to
    /// `duration`. It may be dropped at any time. False if the tab has been closed.
    pub async fn stand_by(&mut self, duration: Duration) -> Result<bool> {
        self.visitor.driver.stand_by(duration).await
    }

    /// The page's visible tables.
    pub async fn tables(&mut self) -> Result<Vec<Table>> {
        let mut tables = self.visitor.driver.tables().await?;
        for Table { name, head, rows } in &mut tables {
            let cells = rows.iter_mut().flatten().chain(head).chain([name]);
            cells.for_each(|cell| *cell = self.masked(cell));
        }
        Ok(tables)
    }

    /// For each of these controls, the length of the least text around it that holds `text`, or `None` if
    /// `text` is only in another row.
    pub async fn distances(&mut self, controls: &[usize], text: &str) -> Result<Vec<Option<u32>>> {
        let page = self.observation.as_ref().ok_or(Error::NeedsReset)?.view.page.clone();
        let handles: Vec<_> =
            controls.iter().map(|index| page.controls.get(*index).map(|it| it.handle)).collect();
        self.visitor.driver.distances(&handles, text).await
    }

    /// The headers that make a request to `url` the browser's own: its cookies, the user's headers and
    /// password, and the trace. `None` if `url` is not on one of the app's origins.
    pub async fn headers_for(&mut self, url: &Url) -> Result<Option<Vec<(String, String)>>> {
        self.visitor.driver.headers_for(url).await
    }

    /// Whether scope and `avoid` let a tab go to `url`.
    pub fn may_visit(&self, url: &Url) -> bool {
        self.visitor.scope().may_visit(url)
    }

    /// Whether `url` is on one of the app's origins and matches no `avoid` pattern.
    pub fn may_call(&self, url: &Url) -> bool {
        self.visitor.scope().may_be_sent_to(url)
    }

    /// Keeps `secret` out of everything that the environment returns from now on.
    pub fn keep_secret(&self, secret: &str) {
        self.visitor.driver.secrets().add(secret);
    }

    /// `text` with `[secret]` for each secret in it.
    pub fn masked(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.visitor.driver.secrets().mask(&mut text);
        text
    }

    /// As [`masked`](Self::masked), and also for whatever has a telling name, as in `"token": "…"`.
    pub fn masked_document(&self, text: &str) -> String {
        self.visitor.driver.secrets().masked_document(text)
    }

    /// Runs a shell command as `app.reset` is run, with `variables` in its environment.
    pub async fn run_command(&self, command: &crate::direct::Command<'_>) -> Result<()> {
        let secrets = self.visitor.driver.secrets().clone();
        crate::access::run_command(command, &secrets).await
    }

    /// Starts and resets the app now, and not again at the next reset.
    pub async fn prepare_app(&mut self) -> Result<()> {
        self.visitor.prepare_app_early().await
    }
}

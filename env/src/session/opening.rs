//! Begins an episode: the app reset, the login made, a start page showing.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use super::Session;
use super::app::DataSnapshot;
use super::journal::{Base, Journal, SavedLogin};
use crate::action::Interaction;
use crate::address::hide_password;
use crate::config::{Clock, Config};
use crate::driver::{Access, Load, Reaction};
use crate::error::{Error, Result};
use crate::network::StorageState;
use crate::page::{Control, Page};
use crate::text::quote;
use crate::values::Values;

/// How often the storage is read while a person logs in, since the window may close at any time.
const SAVE_INTERVAL: Duration = Duration::from_millis(300);

/// Opens `config.url` for a person to log in, by single sign-on or however else, and gives the
/// browser's state once they close the window or `done` resolves.
pub async fn record_login(config: &Config, done: impl Future<Output = ()>) -> Result<StorageState> {
    let config = config.clone().scripted();
    let config = Config { clock: Clock::Real, coverage: false, login: None, storage_state: None, ..config };
    let mut session = Session::new(config)?;
    session.prepare_app().await?;
    let driver = &mut session.driver;
    driver.set_access(Access::Person);
    driver.open(rand::random(), &session.config.url).await?;
    let mut state = StorageState::default();
    let mut done = std::pin::pin!(done);
    let save_until_closed = async {
        loop {
            let is_open = tokio::select! {
                () = &mut done => false,
                is_open = driver.stand_by(SAVE_INTERVAL) => is_open?,
            };
            driver.save_storage(&mut state).await?;
            if !is_open {
                return Ok(());
            }
        }
    };
    match save_until_closed.await {
        // Quitting the browser is another way to close its window.
        Ok(()) | Err(Error::BrowserLost(_)) => Ok(state),
        Err(error) => Err(error),
    }
}

impl Session {
    /// Shows a start page, logged in, in a clean browser state and a freshly reset app.
    ///
    /// `start_page` is 0 for `url`, and from 1 on one of `start_pages`. `seed` is for the page's randomness,
    /// and `value_seed` for the values that are typed.
    pub async fn open(&mut self, start_page: usize, seed: u64, value_seed: u64) -> Result<Reaction> {
        self.scope.start_page(start_page)?;
        self.end_episode();
        self.leave_roles().await;
        let values = Values::new(value_seed, &self.config.data, self.config.today());
        let login = self.logins.next(start_page);
        let reaction = self.begin(start_page, seed, login, &values).await?;
        self.values = Some(values);
        Ok(reaction)
    }

    /// As [`open`](Self::open) after [`prepare_app`](Self::prepare_app), with `storage` added to the browser's.
    pub(crate) async fn open_with(
        &mut self,
        storage: StorageState,
        start_page: usize,
        seed: u64,
        value_seed: u64,
    ) -> Result<Reaction> {
        if storage != StorageState::default() && !self.driver.can_resume() {
            return Err(Error::InvalidSetting(
                "only an app that is served over HTTP can be given storage".into(),
            ));
        }
        self.driver.add_storage(storage);
        let reaction = self.open(start_page, seed, value_seed).await?;
        // A snapshot cannot replay this episode from its start, which would lack what the caller has prepared.
        if self.driver.can_resume()
            && let Some((address, history)) = self.driver.document().await?
        {
            let load = Load { address, history, clock: 0, pointer: None, is_first: true };
            self.journal.base = Some(Base { steps: 0, load, stored: self.save_stored().await?.into() });
        }
        Ok(reaction)
    }

    /// Starts and resets the app now, and not again when the next episode is opened.
    pub async fn prepare_app(&mut self) -> Result<()> {
        self.leave_roles().await;
        self.prepare_app_with(None).await?;
        self.is_prepared = true;
        Ok(())
    }

    /// Starts and resets the app, and gives it `data` in the place of what episodes begin with.
    pub(super) async fn prepare_app_with(&mut self, data: Option<&DataSnapshot>) -> Result<()> {
        self.is_prepared = false;
        if let Some(app) = &mut self.app {
            // The last episode's page must not write to the app that has just been reset.
            self.driver.leave_page().await;
            app.prepare(&self.secrets, data).await?;
        }
        self.reset_inbox(&[]).await
    }

    /// Shows a start page, under the saved `login` if that still works.
    pub(super) async fn begin(
        &mut self,
        start_page: usize,
        seed: u64,
        login: Option<Arc<SavedLogin>>,
        values: &Values,
    ) -> Result<Reaction> {
        let url = self.scope.start_page(start_page)?.to_string();
        tracing::debug!("opening {} with seed {seed}", self.secrets.masked(&hide_password(&url)));
        self.journal = Journal::new(start_page, seed);
        let opened = match self.driver.is_live() {
            true => self.enter(url, login).await,
            false => self.driver.open(seed, &url).await,
        };
        // A caller who gives up on an error may never close.
        let mut reaction = opened
            .map_err(|error| self.secrets.lock().mask_error(error))
            .inspect_err(|_| self.driver.close())?;
        self.arrive(&mut reaction, values);
        Ok(reaction)
    }

    /// Examines the first page in a clean browser state.
    pub(super) async fn examine_first(&mut self, reaction: &mut Reaction, has_storage: bool) -> Result<()> {
        self.oracles.begin_episode();
        if has_storage {
            self.read_storage().await?;
        }
        self.examine(reaction).await
    }

    async fn enter(&mut self, url: String, login: Option<Arc<SavedLogin>>) -> Result<Reaction> {
        // Whoever prepared the app may have changed its data since, which a saved login would undo.
        let is_prepared = take(&mut self.is_prepared);
        let reuses_login = !is_prepared && self.driver.can_resume();
        let resumed = match login.filter(|_| reuses_login) {
            Some(login) => self.resume_login(&login).await?,
            None => None,
        };
        if resumed.is_none() && !is_prepared {
            self.prepare_app_with(None).await?;
        }
        let _guard = self.hold_app().await?;
        let mut reaction = match resumed {
            Some(reaction) => reaction,
            None => self.log_in_and_visit(&url, reuses_login).await?,
        };
        let page = &mut reaction.page;
        if let Some(origin) = self.scope.unexplored_origin(page) {
            return Err(Error::NotLocal { origin });
        }
        self.require_login(&self.config, page)?;
        if let Some(status @ (400 | 402..=499)) = page.status {
            // Some hosts serve a whole single-page app as their error page.
            if !page.controls.iter().any(Control::usable) {
                return Err(Error::StartPage { url, cause: format!("it answers {status}") });
            }
            page.warnings.push(format!("the start page answers {status}; is its address right?"));
        }
        self.account.clone_from(&self.given_account);
        self.account.iter_mut().for_each(|account| account.read_greeting(page));
        self.examine_first(&mut reaction, self.login.is_some() || self.may_be_logged_in).await?;
        Ok(reaction)
    }

    /// Fails if the start page refuses a user who has these `settings`, and no steps to log in with.
    pub(super) fn require_login(&self, settings: &Config, page: &Page) -> Result<()> {
        let is_refused = (self.may_be_logged_in && page.status == Some(401))
            || (settings.claims_session() && page.is_login_page());
        if is_refused && self.login.is_none() {
            let cause = "the app still asks for one, so the saved state, cookies, headers or password are wrong or stale";
            return Err(Error::Login(cause.into()));
        }
        Ok(())
    }

    /// A server takes each time-based code once, so a login that fails with one is tried again with the next.
    pub(super) async fn log_in_and_visit(&mut self, url: &str, saves: bool) -> Result<Reaction> {
        let next_code = self.login.as_ref().and_then(|login| login.next_code_due());
        match (self.try_login_and_visit(url, saves).await, next_code) {
            (Err(Error::Login(_)), Some(due)) => {
                tracing::info!("the login failed, and is tried again with the next one-time code");
                tokio::time::sleep_until(due).await;
                Box::pin(self.try_login_and_visit(url, saves)).await
            }
            (visited, _) => visited,
        }
    }

    async fn try_login_and_visit(&mut self, url: &str, saves: bool) -> Result<Reaction> {
        let (driver, seed) = (&mut *self.driver, self.journal.seed);
        let Some(login) = &mut self.login else { return driver.open(seed, url).await };
        driver.set_access(Access::LoggingIn);
        let mut reaction = driver.open(seed, login.address.as_str()).await?;
        let is_asked = login.begins_on(&reaction.page);
        if login.first_page.is_none() && is_asked {
            login.first_page = Some(reaction.page.clone());
        }
        let mut is_refused = false;
        // A saved state may have done the work already.
        if is_asked || !self.may_be_logged_in {
            tracing::info!("logging in");
            reaction = login.run(driver, &self.secrets, reaction).await?;
            is_refused = login.is_refused(driver, &mut reaction).await?;
        }
        let stored = if saves && !is_refused { Some(self.save_stored().await?) } else { None };
        // However long the login took, the page gets the same randomness as under a saved one.
        self.driver.set_clock(0);
        let mut start = self.driver.perform(&Interaction::Open(url.to_owned())).await?;
        self.driver.set_access(Access::Exploring);
        if is_refused || self.login.as_ref().is_some_and(|login| login.is_asked_on(&start.page)) {
            let said = reaction.page.errors.first().map(|error| format!("; it said {}", quote(error)));
            let cause = format!("after its steps the app still asks for it{}", said.unwrap_or_default());
            return Err(Error::Login(cause));
        }
        start.functions.extend(&reaction.functions);
        if let Some(stored) = stored {
            self.save_login(stored, reaction.functions, url, &start.page).await?;
        }
        Ok(start)
    }

    /// Logs in again if `reaction` shows the login page.
    pub(super) async fn keep_login(&mut self, mut reaction: Reaction) -> Result<Reaction> {
        // An app may refuse a role by showing it the login page.
        let Some(login) = self.login.as_ref().filter(|_| self.config.relogin && self.role().is_none()) else {
            return Ok(reaction);
        };
        let reworded = login.reworded(&reaction.page);
        let (login, driver) = (reworded.as_ref().unwrap_or(login), &mut *self.driver);
        if !login.is_asked_on(&reaction.page) {
            return Ok(reaction);
        }
        tracing::info!("the login page came back: logging in again");
        let (errors, exchanges) = (take(&mut reaction.errors), take(&mut reaction.exchanges));
        driver.set_access(Access::LoggingIn);
        let mut logged_in = login.run(driver, &self.secrets, reaction).await?;
        let is_refused = login.is_refused(driver, &mut logged_in).await?;
        driver.set_access(Access::Exploring);
        if is_refused {
            return Err(Error::Login("it was lost, and its steps did not bring it back".into()));
        }
        logged_in.page.warnings.push("the login page came back, so the login was made again".into());
        Ok(Reaction { errors, exchanges, navigated: true, ..logged_in })
    }
}

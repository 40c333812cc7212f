//! Begins an episode: the app reset, the login made, a start page showing.

use std::mem::take;
use std::time::Duration;

use super::Session;
use crate::action::Interaction;
use crate::address::hide_password;
use crate::config::{Clock, Config};
use crate::driver::{Access, Reaction};
use crate::error::{Error, Result};
use crate::network::StorageState;
use crate::page::Control;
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
        let url = self.scope.start_page(start_page)?.to_string();
        self.end_episode();
        tracing::debug!("opening {} with seed {seed}", self.secrets.masked(&hide_password(&url)));
        let opened = match self.driver.is_live() {
            true => self.enter(seed, url).await,
            false => self.driver.open(seed, &url).await,
        };
        // A caller who gives up on an error may never close.
        let mut reaction = opened
            .map_err(|error| self.secrets.lock().mask_error(error))
            .inspect_err(|_| self.driver.close())?;
        let values = Values::new(value_seed, &self.config.data, self.config.today());
        self.arrive(&mut reaction, &values);
        self.values = Some(values);
        Ok(reaction)
    }

    /// Starts and resets the app now, and not again when the next episode is opened.
    pub async fn prepare_app(&mut self) -> Result<()> {
        self.is_prepared = false;
        if let Some(app) = &mut self.app {
            // The last episode's page must not write to the app that has just been reset.
            self.driver.leave_page().await;
            app.prepare(&self.secrets, None).await?;
        }
        self.is_prepared = true;
        Ok(())
    }

    async fn enter(&mut self, seed: u64, url: String) -> Result<Reaction> {
        if !self.is_prepared {
            self.prepare_app().await?;
        }
        self.is_prepared = false;
        let _guard = self.hold_app().await?;
        let mut reaction = self.log_in_and_visit(seed, &url).await?;
        let page = &mut reaction.page;
        if let Some(origin) = self.scope.unexplored_origin(page) {
            return Err(Error::NotLocal { origin });
        }
        let is_refused = (self.may_be_logged_in && page.status == Some(401))
            || (self.config.claims_session() && page.is_login_page());
        if is_refused && self.login.is_none() {
            let cause = "the app still asks for one, so the saved state, cookies, headers or password are wrong or stale";
            return Err(Error::Login(cause.into()));
        }
        if let Some(status @ (400 | 402..=499)) = page.status {
            // Some hosts serve a whole single-page app as their error page.
            if !page.controls.iter().any(Control::usable) {
                return Err(Error::StartPage { url, cause: format!("it answers {status}") });
            }
            page.warnings.push(format!("the start page answers {status}; is its address right?"));
        }
        self.oracles.begin_episode();
        self.account.clone_from(&self.given_account);
        self.account.iter_mut().for_each(|account| account.read_greeting(page));
        if self.login.is_some() || self.may_be_logged_in {
            self.read_storage().await?;
        }
        self.examine(&mut reaction).await?;
        Ok(reaction)
    }

    async fn log_in_and_visit(&mut self, seed: u64, url: &str) -> Result<Reaction> {
        let driver = &mut *self.driver;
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
        let mut start = driver.perform(&Interaction::Open(url.to_owned())).await?;
        driver.set_access(Access::Exploring);
        if is_refused || login.is_asked_on(&start.page) {
            let said = reaction.page.errors.first().map(|error| format!("; it said {}", quote(error)));
            let cause = format!("after its steps the app still asks for it{}", said.unwrap_or_default());
            return Err(Error::Login(cause));
        }
        start.functions.extend(reaction.functions);
        Ok(start)
    }

    /// Logs in again if `reaction` shows the login page.
    pub(super) async fn keep_login(&mut self, mut reaction: Reaction) -> Result<Reaction> {
        let Some(login) = self.login.as_ref().filter(|_| self.config.relogin) else {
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

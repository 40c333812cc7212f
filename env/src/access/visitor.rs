//! Keeps the driver inside the app: the app running, the login alive, each step judged, the secrets masked.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::account::Account;
use super::app::RunningApp;
use super::stored::names_in;
use super::{Credentials, Login, Secrets, StorageState};
use crate::config::{Clock, Config};
use crate::driver::{Driver, Input, Restraint, Sighting};
use crate::error::{Error, Result};
use crate::judge::{Cause, Judge};
use crate::page::{Control, Page};
use crate::scope::Scope;
use crate::text::quote;

/// How often the storage is read while a person logs in, since the window may close at any time.
const WATCH_INTERVAL: Duration = Duration::from_millis(300);

/// Opens `config.url` for a person to log in, by single sign-on or however else, and gives the
/// browser's state once they close the window or `done` resolves.
pub async fn record_login(config: &Config, done: impl Future<Output = ()>) -> Result<StorageState> {
    let mut config = Config {
        clock: Clock::Real,
        coverage: false,
        login: None,
        storage_state: None,
        ..config.clone().scripted()
    };
    let mut visitor = Visitor::new(&mut config, None)?;
    visitor.prepare_app().await?;
    let driver = &mut visitor.driver;
    driver.restrain(Restraint::None);
    driver.open(rand::random(), &config.url).await?;
    let mut state = StorageState::default();
    let mut done = std::pin::pin!(done);
    let watch = async {
        loop {
            let is_open = tokio::select! {
                () = &mut done => false,
                is_open = driver.watch(WATCH_INTERVAL) => is_open?,
            };
            driver.save_storage(&mut state).await?;
            if !is_open {
                return Ok(());
            }
        }
    };
    match watch.await {
        // Quitting the browser is another way to close its window.
        Ok(()) | Err(Error::BrowserLost(_)) => Ok(state),
        Err(error) => Err(error),
    }
}

pub(crate) struct Visitor {
    pub driver: Driver,
    /// The last page with its secrets, kept only while traffic is watched.
    pub unmasked: Option<Arc<Page>>,
    scope: Scope,
    judge: Judge,
    app: Option<RunningApp>,
    /// With the address of its page.
    login: Option<(Login, Url)>,
    /// The login page, as it was when the steps were first taken on it.
    login_page: Option<Page>,
    may_be_logged_in: bool,
    claims_session: bool,
    relogin: bool,
    /// What the settings say about the account, and what this episode has shown. `None` if it is not guarded.
    given_account: Option<Account>,
    account: Option<Account>,
    /// Whether the app has been reset for an episode that is yet to begin.
    is_prepared: bool,
}

impl Visitor {
    /// Checks the settings, and writes their addresses out in full.
    pub fn new(config: &mut Config, task_script: Option<&str>) -> Result<Self> {
        config.validate()?;
        let shared = config.fill_placeholders()?;
        config.take_credentials_from_url()?;
        let scope = Scope::new(config)?;
        config.require_test_copy(scope.start_pages())?;
        let start = scope.start();
        config.url = start.to_string();
        let mut secrets = Secrets::new(config);
        let credentials = Credentials::new(config, start, &mut secrets)?;
        let login =
            config.login.as_ref().map(|login| Ok((login.prepared(&mut secrets)?, login.address(start)?)));
        let login: Option<(Login, Url)> = login.transpose()?;
        let has_account = login.is_some() || config.attach.is_some() || !config.account.is_empty();
        let mut account = Account::new(has_account || credentials.may_log_in());
        let typed = login.iter().flat_map(|(login, _)| login.names()).map(str::to_owned);
        let names = config.account.iter().cloned().chain(typed).chain(credentials.names());
        names.for_each(|name| account.add_name(&name));
        Ok(Self {
            login,
            given_account: config.avoid_defaults.then_some(account),
            account: None,
            login_page: None,
            app: config.app.as_ref().map(|app| RunningApp::new(app, start, shared)).transpose()?,
            may_be_logged_in: credentials.may_log_in(),
            claims_session: config.claims_session(),
            relogin: config.relogin,
            driver: Driver::new(config, &scope, task_script, credentials, secrets),
            judge: Judge::new(config)?,
            is_prepared: false,
            unmasked: None,
            scope,
        })
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub async fn prepare_app_early(&mut self) -> Result<()> {
        self.is_prepared = false;
        self.prepare_app().await?;
        self.is_prepared = true;
        Ok(())
    }

    pub fn start_pages(&self) -> usize {
        self.scope.start_pages().len()
    }

    /// Shows a start page, logged in, in a clean browser state and a freshly reset app.
    pub async fn open(&mut self, seed: u64, start_page: usize) -> Result<Sighting> {
        let entered =
            self.enter(seed, start_page).await.map_err(|error| self.driver.secrets().mask_error(error));
        // A caller who gives up on an error may never close.
        entered.inspect_err(|_| self.driver.close())
    }

    async fn enter(&mut self, seed: u64, start_page: usize) -> Result<Sighting> {
        self.prepare_app().await?;
        let _turn = self.take_turn().await?;
        let url = self.scope.start_pages()[start_page].to_string();
        self.driver.restrain(if self.login.is_some() { Restraint::LoggingIn } else { Restraint::Exploring });
        let mut sighting = match &self.login {
            None => self.driver.open(seed, &url).await?,
            Some((login, address)) => {
                let login_page = self.driver.open(seed, address.as_str()).await?;
                if self.login_page.is_none() && login.begins_on(&login_page.page) {
                    self.login_page = Some(login_page.page.clone());
                }
                // A saved state may have done the work already.
                let is_needed = !self.may_be_logged_in || login.begins_on(&login_page.page);
                let mut logged_in =
                    if is_needed { login.run(&mut self.driver, login_page).await? } else { login_page };
                let is_refused =
                    is_needed && login.is_refused(&mut self.driver, &mut logged_in, address).await?;
                let mut start = self.driver.perform(Input::Visit(url)).await?;
                self.driver.restrain(Restraint::Exploring);
                if is_refused || login.is_asked_on(&start.page, address) {
                    let said =
                        logged_in.page.errors.first().map(|error| format!("; it said {}", quote(error)));
                    let cause =
                        format!("after its steps the app still asks for it{}", said.unwrap_or_default());
                    return Err(self.driver.login_error(cause));
                }
                start.functions.extend(logged_in.functions);
                start
            }
        };
        if let Some(origin) = self.scope.unexplored_origin(&sighting.page) {
            return Err(Error::NotLocal { origin });
        }
        let refused = (self.may_be_logged_in && sighting.page.status == Some(401))
            || (self.claims_session && sighting.page.is_login_page());
        if refused && self.login.is_none() {
            let cause = "the app still asks for one, so the saved state, cookies, headers or password are wrong or stale";
            return Err(Error::Login(cause.into()));
        }
        if let Some(status @ (400 | 402..=499)) = sighting.page.status {
            // Some hosts serve a whole single-page app as their error page.
            if !sighting.page.controls.iter().any(Control::usable) {
                let url = self.scope.start_pages()[start_page].to_string();
                return Err(Error::StartPage { url, cause: format!("it answers {status}") });
            }
            sighting.page.warnings.push(format!("the start page answers {status}; is its address right?"));
        }
        self.judge.begin_episode();
        self.account.clone_from(&self.given_account);
        self.account.iter_mut().for_each(|account| account.read_greeting(&sighting.page));
        if self.login.is_some() || self.may_be_logged_in {
            self.read_storage().await?;
        }
        self.vetted(sighting, Cause::Revisit).await
    }

    /// Gives the page some input, and logs in again if that leads to the login page.
    pub async fn perform(&mut self, input: Input) -> Result<Sighting> {
        self.act(input).await.map_err(|error| self.driver.secrets().mask_error(error))
    }

    async fn act(&mut self, input: Input) -> Result<Sighting> {
        let _turn = self.take_turn().await?;
        let cause = self.judge.expect(&input);
        let mut sighting = self.driver.perform(input).await?;
        let known = self.login.as_ref().zip(self.login_page.as_ref());
        let reworded = known.and_then(|((login, _), known)| login.reworded(known, &sighting.page));
        if let Some((login, address)) = self.login.as_ref().filter(|_| self.relogin)
            && let login = reworded.as_ref().unwrap_or(login)
            && login.is_asked_on(&sighting.page, address)
        {
            let (signals, exchanges) = (take(&mut sighting.signals), take(&mut sighting.exchanges));
            self.driver.restrain(Restraint::LoggingIn);
            let mut logged_in = login.run(&mut self.driver, sighting).await?;
            let is_refused = login.is_refused(&mut self.driver, &mut logged_in, address).await?;
            self.driver.restrain(Restraint::Exploring);
            if is_refused {
                return Err(Error::Login("it was lost, and its steps did not bring it back".into()));
            }
            sighting = Sighting { signals, exchanges, navigated: true, ..logged_in };
            sighting.page.warnings.push("the login page came back, so the login was made again".into());
        }
        self.vetted(sighting, cause).await
    }

    pub fn close(&mut self) {
        self.driver.close();
        self.app.iter_mut().for_each(RunningApp::stop);
    }

    async fn prepare_app(&mut self) -> Result<()> {
        let is_prepared = take(&mut self.is_prepared);
        let Some(app) = self.app.as_mut().filter(|_| !is_prepared) else { return Ok(()) };
        // The last episode's page must not write to the app that has just been reset.
        self.driver.leave_page().await;
        let secrets = self.driver.secrets().clone();
        app.prepare(&secrets).await
    }

    async fn take_turn(&self) -> Result<Option<std::fs::File>> {
        match &self.app {
            Some(app) => app.hold().await,
            None => Ok(None),
        }
    }

    /// Learns the tokens that the app has stored, and whose they are.
    async fn read_storage(&mut self) -> Result<()> {
        for item in self.driver.stored_items().await? {
            self.driver.secrets().add_stored(&item.name, &item.value);
            if let Some(account) = &mut self.account {
                names_in(&item.name, &item.value).iter().for_each(|name| account.add_name(name));
            }
        }
        Ok(())
    }

    /// Scope and bugs are judged on the real page, before anything in it is masked.
    async fn vetted(&mut self, mut sighting: Sighting, cause: Cause) -> Result<Sighting> {
        self.judge.examine(&mut self.driver, &mut sighting, cause).await?;
        self.scope.mark_forbidden(&mut sighting.page);
        if let Some(account) = self.account.as_mut().filter(|account| account.is_at_stake(&sighting.page)) {
            let rows = self.driver.rows(&sighting.page).await?;
            account.guard(&mut sighting.page, &rows);
        }
        // A write may have renewed a token, and a signal may quote one.
        let may_tell =
            !(sighting.signals.is_empty() && sighting.suspicions.is_empty() && sighting.writes.is_empty());
        if may_tell && !sighting.dead {
            self.read_storage().await?;
        }
        if self.driver.is_watched() && !sighting.dead {
            self.unmasked = Some(sighting.page.clone().into());
        }
        let secrets = self.driver.secrets();
        secrets.mask_page(&mut sighting.page);
        sighting
            .signals
            .iter_mut()
            .chain(&mut sighting.suspicions)
            .for_each(|signal| secrets.mask_signal(signal));
        let routes = sighting.writes.iter_mut().map(|write| &mut write.route);
        routes.chain(&mut sighting.obstacle).for_each(|text| secrets.mask(text));
        Ok(sighting)
    }
}

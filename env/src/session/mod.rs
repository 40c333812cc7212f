//! One user's visit to an app: the app running, the login alive, the page in scope, the secrets masked.

mod account;
mod app;
mod changes;
mod coverage;
mod inbox;
mod journal;
mod login;
mod opening;
mod outline;
mod recording;
mod repeating;
mod restoring;
mod roles;
mod saved_login;
mod snapshot;
mod stepping;
mod transcript;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use self::account::Account;
pub(crate) use self::app::DataSnapshot;
use self::app::RunningApp;
pub use self::app::{Leftover, Remedy, ShellCommand, SourceFiles, put_back_all, uses_data};
use self::changes::Watcher;
use self::inbox::Inbox;
pub use self::inbox::UnreadMail;
use self::journal::Journal;
use self::login::ReadyLogin;
pub use self::opening::record_login;
pub use self::recording::record_steps;
use self::roles::{Roles, User};
use self::saved_login::SavedLogins;
use self::snapshot::Fingerprint;
pub use self::snapshot::SessionSnapshot;
pub use self::transcript::{RecordedLine, Recording};
use crate::config::Config;
use crate::driver::{Dom, Driver, Network, Reaction, Recorded, StateGraph};
use crate::error::{Error, Result};
use crate::network::Watch;
use crate::oracle::Oracles;
use crate::page::{Page, assign_ids};
use crate::scope::Scope;
use crate::secrets::{Masker, Secrets, names_in};
use crate::values::Values;

/// A browser on an app, which takes [interactions](crate::Interaction) and reports the signs of bugs.
///
/// It knows nothing of observations, rewards or tasks: an [`Env`](crate::Env) adds those. Nothing is started
/// until [`open`](Self::open). Dropping it ends the browser.
pub struct Session {
    config: Config,
    fingerprint: Fingerprint,
    driver: Box<dyn Driver>,
    scope: Scope,
    secrets: Secrets,
    oracles: Oracles,
    app: Option<RunningApp>,
    /// Whether the app has been reset for an episode that is yet to begin.
    is_prepared: bool,
    login: Option<ReadyLogin>,
    logins: SavedLogins,
    /// By a cookie's name: its value when the app's data was last searched for it, and whether it was there.
    sessions_in_data: BTreeMap<String, (String, bool)>,
    may_be_logged_in: bool,
    /// What the settings say about the account, and what this episode has shown. `None` if it is not guarded.
    given_account: Option<Account>,
    account: Option<Account>,
    roles: Roles,
    page: Arc<Page>,
    /// The same page with its secrets, kept only for those who trace the traffic.
    unmasked: Option<Arc<Page>>,
    keeps_unmasked: bool,
    /// Present while an episode can go on. A step takes it, so one that fails or is dropped ends the episode.
    values: Option<Values>,
    journal: Journal,
    /// When a step last sent a write that the app did not refuse.
    last_write: Option<SystemTime>,
    /// Whether the user has been told that the server reports nothing, or need not be.
    has_checked_server: bool,
    watcher: Watcher,
    inbox: Inbox,
}

impl Session {
    /// Checks the settings, and writes their addresses out in full.
    pub fn new(config: Config) -> Result<Self> {
        Self::with_script(config, None)
    }

    pub(crate) fn on_graph(config: Config, graph: Arc<StateGraph>) -> Result<Self> {
        let session = Self::new(Config { test_copy: true, ..config })?;
        Ok(Self { driver: Box::new(Recorded::new(graph)), ..session })
    }

    /// `script` is a task's part inside the page.
    pub(crate) fn with_script(mut config: Config, script: Option<&str>) -> Result<Self> {
        config.validate()?;
        config.address_program()?;
        config.viewport = config.screen();
        let fingerprint = Fingerprint::of(&config);
        let is_shared = config.fill_placeholders()?;
        config.take_credentials_from_url()?;
        let scope = Scope::new(&config)?;
        let start = scope.start();
        config.url = start.to_string();
        let secrets = Secrets::new(Masker::new(&config));
        let User { driver, oracles, login, may_be_logged_in, given_account, account } =
            User::new(&config, &scope, script, &secrets)?;
        let app = config
            .app
            .as_ref()
            .map(|app| RunningApp::new(&config, app, start, is_shared, &secrets))
            .transpose()?;
        Ok(Self {
            inbox: Inbox::of(app.as_ref().and_then(|app| app.mailbox.clone())),
            app,
            is_prepared: false,
            login,
            logins: SavedLogins::default(),
            sessions_in_data: BTreeMap::new(),
            may_be_logged_in,
            given_account,
            account,
            driver,
            oracles,
            roles: Roles::new(&config, &scope, &secrets)?,
            page: Arc::default(),
            unmasked: None,
            keeps_unmasked: false,
            values: None,
            journal: Journal::new(0, 0),
            last_write: None,
            has_checked_server: false,
            watcher: Watcher::default(),
            fingerprint,
            scope,
            secrets,
            config,
        })
    }

    /// The settings, with `url` written in full. To show or store them, use [`Config::redacted`].
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Where the browser may go.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The user's secrets, and those that the app has issued so far.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The page last seen, with secrets masked.
    pub fn page(&self) -> &Arc<Page> {
        &self.page
    }

    /// The same page with its secrets, for comparing and never for showing. Its controls have no ids. It is
    /// masked like any other unless the [`Watch`] has a trace.
    pub fn unmasked_page(&self) -> &Arc<Page> {
        self.unmasked.as_ref().unwrap_or(&self.page)
    }

    /// For questions about the page that [`page`](Self::page) does not answer.
    pub fn dom(&mut self) -> &mut dyn Dom {
        &mut *self.driver
    }

    /// The traffic between the page and the app's server.
    pub fn network(&mut self) -> &mut dyn Network {
        &mut *self.driver
    }

    /// Says which requests to keep, and what to send with them. It ends a browser that is running.
    pub fn watch(&mut self, watch: Watch) {
        self.close_browser();
        self.keeps_unmasked = watch.trace.is_some();
        self.roles.waiting.values_mut().for_each(|user| user.driver.watch(watch.clone()));
        self.driver.watch(watch);
    }

    /// The viewport as a PNG, with secrets painted over.
    pub async fn screenshot(&mut self) -> Result<Vec<u8>> {
        self.driver.screenshot().await
    }

    /// Lets a [joined](Config::join_tab) tab's requests through while others use it, for up to `duration`.
    /// It may be dropped at any time. False if the tab has been closed.
    pub async fn stand_by(&mut self, duration: Duration) -> Result<bool> {
        self.driver.stand_by(duration).await
    }

    /// Whether an episode is running. If not, the next call must open one.
    pub fn is_running(&self) -> bool {
        self.values.is_some()
    }

    /// Ends the episode, and leaves the page as it is.
    pub fn end_episode(&mut self) {
        self.values = None;
    }

    /// Ends the browser, and leaves the app running. The next episode starts another.
    pub fn close_browser(&mut self) {
        self.watcher.server = None;
        self.end_episode();
        self.close_roles();
        self.driver.close();
    }

    /// Ends the browser, and the app if it was started here. The next episode starts them again.
    pub fn close(&mut self) {
        self.close_browser();
        self.app.iter_mut().for_each(RunningApp::stop);
    }

    pub(crate) fn driver(&mut self) -> &mut dyn Driver {
        &mut *self.driver
    }

    pub(crate) fn values(&mut self) -> Result<&mut Values> {
        let values = self.values.as_mut().ok_or(Error::NeedsReset)?;
        values.has_mailed_code = self.inbox.code().is_some();
        Ok(values)
    }

    /// Runs the oracles and marks what is out of scope, both on the real page, and then masks the secrets.
    async fn examine(&mut self, reaction: &mut Reaction) -> Result<()> {
        self.await_server(reaction).await;
        reaction.mails = self.take_unexamined_mail(reaction.exchanges.iter().any(|it| it.is_write())).await?;
        self.oracles.examine(&mut *self.driver, reaction).await?;
        reaction.activity.loaded = reaction.navigated;
        if let Some(app) = &mut self.app {
            app.note_data(!reaction.writes.is_empty()).await;
        }
        self.scope.mark_forbidden(&mut reaction.page);
        if let Some(account) = self.account.as_mut().filter(|account| account.is_at_stake(&reaction.page)) {
            let rows = self.driver.rows(&reaction.page).await?;
            account.guard(&mut reaction.page, &rows);
        }
        // A write may have renewed a token, and a signal may quote one.
        let may_leak =
            !(reaction.signals.is_empty() && reaction.suspicions.is_empty() && reaction.writes.is_empty());
        if may_leak && !reaction.is_dead {
            self.read_storage().await?;
        }
        if self.keeps_unmasked && !reaction.is_dead {
            self.unmasked = Some(reaction.page.clone().into());
        }
        let masker = self.secrets.lock();
        masker.mask_page(&mut reaction.page);
        let signals = reaction.signals.iter_mut().chain(&mut reaction.suspicions);
        signals.for_each(|signal| masker.mask_signal(signal));
        let routes = reaction.writes.iter_mut().map(|write| &mut write.route);
        let routes = routes.chain(&mut reaction.activity.failed_writes);
        let routes =
            routes.chain(&mut reaction.activity.read_addresses).chain(&mut reaction.activity.write_addresses);
        routes.chain(&mut reaction.obstacle).for_each(|text| masker.mask(text));
        Ok(())
    }

    /// Makes the reaction's page the present one.
    fn arrive(&mut self, reaction: &mut Reaction, values: &Values) {
        let mut page = std::mem::take(&mut reaction.page);
        assign_ids(&mut page);
        if self.config.avoid_defaults {
            values.guard_accounts(&mut page);
        }
        page.warnings.iter().for_each(|warning| tracing::debug!("{}", crate::text::printable(warning)));
        self.page = Arc::new(page);
    }

    /// Learns the tokens that the app has stored, and whose they are.
    async fn read_storage(&mut self) -> Result<()> {
        for item in self.driver.stored_items().await? {
            self.secrets.lock().add_stored(&item.name, &item.value);
            if let Some(account) = &mut self.account {
                names_in(&item.name, &item.value).iter().for_each(|name| account.add_name(name));
            }
        }
        Ok(())
    }

    /// Keeps other sessions from resetting a shared app until the guard is dropped.
    async fn hold_app(&self) -> Result<Option<std::fs::File>> {
        match &self.app {
            Some(app) => app.hold().await,
            None => Ok(None),
        }
    }
}

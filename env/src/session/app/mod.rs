//! Starts and resets the app under test with the user's own commands, and restores its data.

mod coverage;
mod data;
mod held;
mod mail;
mod probe;
mod process;
mod sharing;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use url::Url;

use self::coverage::ServerCoverage;
pub use self::coverage::SourceFiles;
pub(crate) use self::data::{Data, DataSnapshot};
pub use self::data::{Leftover, Remedy};
use self::held::Held;
pub use self::held::{put_back_all, uses_data};
pub(crate) use self::mail::Mailbox;
use self::probe::{answers, is_listening, is_taken};
pub use self::process::ShellCommand;
use self::process::{GRACE, Group, POLL};
use self::sharing::Claim;
pub(super) use self::sharing::ResetLock;
use crate::address::{join_url, origin_of, parse_url};
use crate::config::{App, Config};
use crate::error::{Error, Result};
use crate::secrets::Secrets;

/// The app of one environment.
pub(crate) struct RunningApp {
    settings: App,
    start: Url,
    ready: Url,
    /// Held while a command of ours may be running the app.
    claim: Option<Claim>,
    held: Arc<Held>,
    secrets: Secrets,
    /// Set when other environments may be using the same copy.
    reset_lock: Option<ResetLock>,
    /// Whether they may be using the same server, and not only its data.
    is_shared: bool,
    pub coverage: Option<ServerCoverage>,
    pub mailbox: Option<Arc<Mailbox>>,
}

impl Config {
    /// Fills in `{port}` and `{worker}`. True if the start page had neither, so that its app may be shared.
    pub(crate) fn fill_placeholders(&mut self) -> Result<bool> {
        let shared = !self.url.contains("{port}") && !self.url.contains("{worker}");
        let app =
            self.app.iter_mut().flat_map(|app| [&mut app.start, &mut app.reset, &mut app.ready]).flatten();
        let login = self.login.iter_mut().filter_map(|login| login.url.as_mut());
        let addresses = [&mut self.url].into_iter().chain(&mut self.start_pages).chain(&mut self.allow);
        let texts: Vec<&mut String> = addresses.chain(login).chain(app).collect();
        let port = match texts[0].contains("{port}") {
            true => (std::net::TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()))
                .map_err(|error| Error::AppCommand(format!("no port is free: {error}")))?
                .port(),
            false => parse_url(&texts[0].replace("{worker}", &self.worker.to_string()))?
                .port_or_known_default()
                .unwrap_or_default(),
        };
        for text in texts {
            *text = text.replace("{port}", &port.to_string()).replace("{worker}", &self.worker.to_string());
        }
        Ok(shared)
    }
}

impl Drop for RunningApp {
    fn drop(&mut self) {
        self.stop();
    }
}

impl RunningApp {
    pub fn new(
        config: &Config,
        settings: &App,
        start: &Url,
        shared: bool,
        secrets: &Secrets,
    ) -> Result<Self> {
        let ready = join_url(start, settings.ready.as_deref().unwrap_or_default())?;
        let port = start.port_or_known_default().unwrap_or_default();
        let data =
            (!settings.data.is_empty()).then(|| Data::new(config, settings, port, secrets)).transpose()?;
        // Servers on ports of their own may still use one database.
        let common = data.as_ref().and_then(|data| data.shared.clone()).or(shared.then(|| origin_of(start)));
        let claim = Claim::path(start, settings.folder.as_deref().unwrap_or(Path::new(".")));
        let coverage = ServerCoverage::new(config, claim.with_extension("reports"))?;
        let mailbox = Mailbox::new(config, claim, secrets)?.map(Arc::new);
        let (settings, start, reset_lock) =
            (settings.clone(), start.clone(), common.map(|it| ResetLock::of(&it)));
        Ok(Self {
            settings,
            start,
            ready,
            claim: None,
            held: Held::new(data),
            reset_lock,
            is_shared: shared,
            coverage,
            mailbox,
            secrets: secrets.clone(),
        })
    }

    /// Starts the app if it is not running, resets it, and puts back `snapshot` or else the data as episodes
    /// begin with it.
    pub async fn prepare(&mut self, secrets: &Secrets, snapshot: Option<&DataSnapshot>) -> Result<()> {
        let _exclusive = self.exclude_others().await?;
        let is_exclusive = self.settings.start.is_some() && !self.settings.reuse;
        if is_exclusive && !Claim::is_held(&self.claim_path()) {
            self.require_free_port().await?;
        }
        self.mailbox.iter().try_for_each(|mailbox| mailbox.open())?;
        if self.settings.start.is_some() && !answers(&self.ready).await && !self.recovers(secrets).await {
            self.join_data(true).await?;
            self.launch(secrets).await?;
        }
        if self.coverage.is_some() && Claim::is_held(&self.claim_path()) {
            self.coverage.iter_mut().for_each(ServerCoverage::join);
        }
        self.join_data(false).await?;
        if is_exclusive && self.settings.is_reset() {
            self.claim()?;
        }
        if self.settings.reset.is_some() {
            self.run_reset(secrets).await?;
            self.await_ready("app.reset", secrets).await?;
        }
        self.restore(snapshot).await?;
        if let Some(coverage) = &self.coverage {
            coverage.reset().await;
        }
        Ok(())
    }

    /// Keeps other environments from resetting a shared app until the guard is dropped. If it is measured, they take
    /// no step either, since its lines and exceptions could not be told from ours.
    pub async fn hold(&self) -> Result<Option<File>> {
        if let Some(coverage) = self.coverage.as_ref().filter(|_| self.is_shared) {
            let guard = self.exclude_others().await?;
            coverage.take_turn().await;
            return Ok(guard);
        }
        match self.reset_lock.as_ref().filter(|_| self.settings.is_reset()) {
            Some(reset_lock) => reset_lock.take(false).await.map(Some),
            None => Ok(None),
        }
    }

    pub fn has_data(&self) -> bool {
        self.held.data.is_some()
    }

    pub fn data(&self) -> Option<Arc<Data>> {
        self.held.data.clone()
    }

    /// Costs little if nothing has changed since the last save or restore.
    pub async fn save_data(&mut self) -> Result<DataSnapshot> {
        match &self.held.data {
            Some(data) => data.save().await,
            None => Ok(DataSnapshot::default()),
        }
    }

    /// It waits for those who [`hold`](Self::hold) the app, so the caller must not.
    pub async fn restore_data(&mut self, snapshot: &DataSnapshot) -> Result<()> {
        let _exclusive = self.exclude_others().await?;
        self.restore(Some(snapshot)).await
    }

    /// For the end of each step. After a kill, this is how a later run tells our writes from the user's.
    pub async fn note_data(&mut self, has_written: bool) {
        if let Some(data) = &self.held.data
            && let Err(error) = data.note(has_written).await
        {
            tracing::debug!("{error}");
        }
    }

    /// Whether another environment uses the same data now.
    pub fn shares_data(&self) -> bool {
        self.held.data.as_ref().is_some_and(|data| data.has_company())
    }

    /// Whether a reset would disturb an environment with another worker number.
    pub fn resets_others(&self) -> bool {
        self.reset_lock.is_some() && self.settings.is_reset()
    }

    pub fn stop(&mut self) {
        self.held.release();
        self.claim = None;
        self.coverage.iter_mut().for_each(ServerCoverage::close);
        self.mailbox.iter().for_each(|mailbox| mailbox.close());
    }

    async fn launch(&mut self, secrets: &Secrets) -> Result<()> {
        let Some(start) = self.with_mail_port(&self.settings.start) else { return Ok(()) };
        tracing::info!("starting the app");
        *self.held.process.lock() = None;
        self.claim()?;
        self.coverage.iter_mut().try_for_each(ServerCoverage::open)?;
        let variables = self.variables();
        *self.held.process.lock() = Some(Group::spawn(&self.command("app.start", &start, &variables)?)?);
        self.await_ready("app.start", secrets).await
    }

    async fn run_reset(&self, secrets: &Secrets) -> Result<()> {
        let Some(reset) = &self.with_mail_port(&self.settings.reset) else { return Ok(()) };
        tracing::info!("resetting the app");
        // What it left running, such as a restarted server, lasts until the next reset is done.
        let variables = self.variables();
        let leftovers = Group::run(&self.command("app.reset", reset, &variables)?, secrets).await?;
        *self.held.leftovers.lock() = Some(leftovers);
        Ok(())
    }

    /// Whether a failing app of ours answers once its data is put back. An episode may have deleted what every page
    /// needs, and a new server would fail on that too.
    async fn recovers(&mut self, secrets: &Secrets) -> bool {
        if !self.settings.is_reset()
            || !Claim::is_held(&self.claim_path())
            || !is_listening(&self.ready).await
        {
            return false;
        }
        let resetting = async {
            self.join_data(false).await?;
            self.run_reset(secrets).await?;
            self.restore(None).await
        };
        if let Err(error) = resetting.await {
            tracing::debug!("the failing app could not be reset: {error}");
        }
        answers(&self.ready).await
    }

    async fn join_data(&self, is_before_start: bool) -> Result<()> {
        match &self.held.data {
            Some(data) => data.join(is_before_start).await,
            None => Ok(()),
        }
    }

    async fn restore(&mut self, snapshot: Option<&DataSnapshot>) -> Result<()> {
        let Some(data) = self.held.data.clone() else { return Ok(()) };
        // An app that made a database after it started would go on using the deleted file.
        if data.restore(snapshot).await? && self.held.process.lock().is_some() {
            self.launch(&self.secrets.clone()).await?;
            data.restore(snapshot).await?;
        }
        Ok(())
    }

    async fn exclude_others(&self) -> Result<Option<File>> {
        match &self.reset_lock {
            Some(reset_lock) => reset_lock.take(true).await.map(Some),
            None => Ok(None),
        }
    }

    /// Refuses an app that may be the developer's own. One that is shutting down gets time to go.
    async fn require_free_port(&self) -> Result<()> {
        let deadline = Instant::now() + GRACE;
        for url in [&self.start, &self.ready] {
            while is_taken(url).await {
                if Instant::now() > deadline {
                    return Err(Error::AppRunning { origin: origin_of(url) });
                }
                sleep(25 * POLL).await;
            }
        }
        Ok(())
    }

    fn claim(&mut self) -> Result<()> {
        if self.claim.is_none() {
            self.claim = Some(Claim::take(&self.claim_path())?);
        }
        Ok(())
    }

    fn claim_path(&self) -> PathBuf {
        Claim::path(&self.start, self.settings.folder.as_deref().unwrap_or(Path::new(".")))
    }

    fn limit(&self) -> Duration {
        Duration::from_secs(self.settings.timeout.into())
    }

    /// The port is known only once the sink runs, which may be another environment's.
    fn with_mail_port(&self, command: &Option<String>) -> Option<String> {
        let command = command.as_ref()?;
        Some(self.mailbox.as_ref().map_or(command.clone(), |mailbox| mailbox.fill(command)))
    }

    fn variables(&self) -> Vec<(String, String)> {
        self.coverage.iter().flat_map(ServerCoverage::variables).collect()
    }

    fn command<'a>(
        &'a self,
        name: &'a str,
        text: &'a str,
        variables: &'a [(String, String)],
    ) -> Result<ShellCommand<'a>> {
        let folder = self.settings.folder.as_deref().unwrap_or(Path::new("."));
        if !folder.is_dir() {
            return Err(Error::InvalidSetting(format!("app.folder {} is not a folder", folder.display())));
        }
        Ok(ShellCommand { name, text, folder, variables, limit: self.limit() })
    }

    async fn await_ready(&mut self, command: &str, secrets: &Secrets) -> Result<()> {
        let deadline = Instant::now() + self.limit();
        while !answers(&self.ready).await {
            let late = format!("{} was not ready {} s after {command}", self.ready, self.settings.timeout);
            match &mut *self.held.process.lock() {
                Some(group) if group.succeeded() == Some(false) => {
                    return Err(group.failure("app.start ended with an error", secrets));
                }
                Some(group) if Instant::now() > deadline => return Err(group.failure(&late, secrets)),
                None if Instant::now() > deadline => return Err(Error::AppCommand(late)),
                _ => {}
            }
            sleep(POLL).await;
        }
        Ok(())
    }
}

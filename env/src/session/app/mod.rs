//! Starts and resets the app under test with the user's own commands.

mod data;
mod probe;
mod process;
mod sharing;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use url::Url;

pub(crate) use self::data::{DataSnapshot, DataVersion};
use self::probe::{answers, is_taken};
pub use self::process::ShellCommand;
use self::process::{GRACE, Group, POLL};
use self::sharing::{Claim, ResetLock};
use crate::address::{join_url, origin_of, parse_url};
use crate::config::{App, Config};
use crate::error::{Error, Result};
use crate::secrets::Secrets;

/// The app of one environment.
#[derive(Debug)]
pub(crate) struct RunningApp {
    settings: App,
    start: Url,
    ready: Url,
    /// Held while a command of ours may be running the app.
    claim: Option<Claim>,
    process: Option<Group>,
    /// What the last reset left running.
    leftovers: Option<Group>,
    /// Set when other environments may be using the same copy.
    reset_lock: Option<ResetLock>,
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

impl RunningApp {
    pub fn new(settings: &App, start: &Url, shared: bool) -> Result<Self> {
        let ready = join_url(start, settings.ready.as_deref().unwrap_or_default())?;
        let reset_lock = shared.then(|| ResetLock::of(start));
        let (settings, start) = (settings.clone(), start.clone());
        Ok(Self { settings, start, ready, claim: None, process: None, leftovers: None, reset_lock })
    }

    /// Starts the app if it is not running, and resets it.
    pub async fn prepare(&mut self, secrets: &Secrets, _data: Option<&DataSnapshot>) -> Result<()> {
        let _exclusive = match &self.reset_lock {
            Some(reset_lock) => Some(reset_lock.take(true).await?),
            None => None,
        };
        let is_exclusive = self.settings.start.is_some() && !self.settings.reuse;
        if is_exclusive && !Claim::is_held(&self.claim_path()) {
            self.require_free_port().await?;
        }
        if let Some(start) = self.settings.start.clone()
            && !answers(&self.ready).await
        {
            tracing::info!("starting the app");
            self.process = None;
            self.claim()?;
            self.process = Some(Group::spawn(&self.command("app.start", &start)?)?);
            self.await_ready("app.start", secrets).await?;
        }
        if is_exclusive && self.settings.reset.is_some() {
            self.claim()?;
        }
        let Some(reset) = &self.settings.reset else { return Ok(()) };
        tracing::info!("resetting the app");
        // What it left running, such as a restarted server, lasts until the next reset is done.
        self.leftovers = Some(Group::run(&self.command("app.reset", reset)?, secrets).await?);
        self.await_ready("app.reset", secrets).await
    }

    /// Keeps other environments from resetting a shared app until the guard is dropped.
    pub async fn hold(&self) -> Result<Option<File>> {
        match self.reset_lock.as_ref().filter(|_| self.settings.reset.is_some()) {
            Some(reset_lock) => reset_lock.take(false).await.map(Some),
            None => Ok(None),
        }
    }

    pub fn has_data(&self) -> bool {
        !self.settings.data.is_empty()
    }

    pub async fn save_data(&mut self) -> Result<DataSnapshot> {
        Ok(DataSnapshot::default())
    }

    pub async fn restore_data(&mut self, _data: &DataSnapshot) -> Result<()> {
        Ok(())
    }

    pub async fn data_version(&mut self) -> Result<DataVersion> {
        Ok(DataVersion::default())
    }

    pub async fn note_data(&mut self, _has_written: bool) {}

    pub fn shares_data(&self) -> bool {
        false
    }

    pub fn stop(&mut self) {
        (self.process, self.leftovers, self.claim) = (None, None, None);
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

    fn command<'a>(&'a self, name: &'a str, text: &'a str) -> Result<ShellCommand<'a>> {
        let folder = self.settings.folder.as_deref().unwrap_or(Path::new("."));
        if !folder.is_dir() {
            return Err(Error::InvalidSetting(format!("app.folder {} is not a folder", folder.display())));
        }
        Ok(ShellCommand { name, text, folder, variables: &[], limit: self.limit() })
    }

    async fn await_ready(&mut self, command: &str, secrets: &Secrets) -> Result<()> {
        let deadline = Instant::now() + self.limit();
        while !answers(&self.ready).await {
            let late = format!("{} was not ready {} s after {command}", self.ready, self.settings.timeout);
            match &mut self.process {
                Some(group) if group.succeeded() == Some(false) => {
                    return Err(group.failure("app.start ended with an error", secrets));
                }
                Some(group) if Instant::now() > deadline => return Err(group.failure(&late, secrets)),
                None if Instant::now() > deadline => return Err(Error::AppCommand(late)),
                _ => sleep(POLL).await,
            }
        }
        Ok(())
    }
}

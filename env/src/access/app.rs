//! Starts and resets the app under test with the user's own commands.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use url::Url;

use super::Secrets;
use super::probe::{answers, is_taken};
use super::sharing::{Claim, Turns};
use crate::config::Config;
use crate::direct;
use crate::error::{Error, Result};
use crate::scope::origin_of;

const POLL: Duration = Duration::from_millis(20);
const GRACE: Duration = Duration::from_secs(3);
/// Runs `$1`, and ends its whole process group when our end of its input closes, as it does however we die.
const SUPERVISOR: &str = r#"exec 3<&0 </dev/null
(trap '' TERM; cat <&3 >/dev/null; kill -TERM 0; sleep 3; kill -KILL 0) &
exec 3<&- sh -c "$1""#;

/// Shell commands that start and reset the app. In them and in the addresses, `{port}` stands for a
/// free port and `{worker}` for the environment's number, so that each can have its own copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    /// Runs the app in the foreground. It is an error if something else already answers there.
    pub start: Option<String>,
    /// Whether to use whatever already answers, and skip `start`.
    pub reuse: bool,
    /// Puts the app's data back as it was. It is run before each episode.
    pub reset: Option<String>,
    /// The address that answers with a status below 500 once the app is ready; the start page if left out.
    pub ready: Option<String>,
    /// The seconds that each command, and the wait after it, may take.
    pub timeout: u32,
    /// The folder in which the commands run; the working folder if left out.
    pub folder: Option<PathBuf>,
}

impl Default for App {
    fn default() -> Self {
        Self { start: None, reuse: false, reset: None, ready: None, timeout: 60, folder: None }
    }
}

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
    turns: Option<Turns>,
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
            false => crate::scope::parse_url(&texts[0].replace("{worker}", &self.worker.to_string()))?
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
        let given = settings.ready.as_deref().unwrap_or_default();
        let ready = start
            .join(given)
            .map_err(|error| Error::InvalidUrl { url: given.into(), cause: error.to_string() })?;
        let turns = shared.then(|| Turns::of(start));
        let (settings, start) = (settings.clone(), start.clone());
        Ok(Self { settings, start, ready, claim: None, process: None, leftovers: None, turns })
    }

    /// Starts the app if it is not running, and resets it.
    pub async fn prepare(&mut self, secrets: &Secrets) -> Result<()> {
        let _alone = match &self.turns {
            Some(turns) => Some(turns.take(true).await?),
            None => None,
        };
        let is_exclusive = self.settings.start.is_some() && !self.settings.reuse;
        if is_exclusive && !Claim::is_held(&self.claim_path()) {
            self.require_vacancy().await?;
        }
        if let Some(start) = self.settings.start.clone()
            && !answers(&self.ready).await
        {
            self.process = None;
            self.claim()?;
            self.process = Some(Group::spawn(&self.command("app.start", &start)?)?);
            self.await_ready("app.start", secrets).await?;
        }
        if is_exclusive && self.settings.reset.is_some() {
            self.claim()?;
        }
        let Some(reset) = &self.settings.reset else { return Ok(()) };
        // What it left running, such as a restarted server, lasts until the next reset is done.
        self.leftovers = Some(Group::run(&self.command("app.reset", reset)?, secrets).await?);
        self.await_ready("app.reset", secrets).await
    }

    /// Keeps other environments from resetting a shared app until the guard is dropped.
    pub async fn hold(&self) -> Result<Option<File>> {
        match self.turns.as_ref().filter(|_| self.settings.reset.is_some()) {
            Some(turns) => turns.take(false).await.map(Some),
            None => Ok(None),
        }
    }

    pub fn stop(&mut self) {
        (self.process, self.leftovers, self.claim) = (None, None, None);
    }

    /// Refuses an app that may be the developer's own. One that is shutting down gets time to go.
    async fn require_vacancy(&self) -> Result<()> {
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

    fn command<'a>(&'a self, name: &'a str, text: &'a str) -> Result<direct::Command<'a>> {
        let folder = self.settings.folder.as_deref().unwrap_or(Path::new("."));
        if !folder.is_dir() {
            return Err(Error::InvalidSetting(format!("app.folder {} is not a folder", folder.display())));
        }
        Ok(direct::Command { name, text, folder, variables: &[], limit: self.limit() })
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

/// Runs a command to its end, and ends whatever it left running.
pub(crate) async fn run_command(command: &direct::Command<'_>, secrets: &Secrets) -> Result<()> {
    Group::run(command, secrets).await.map(drop)
}

/// A command in a process group of its own, which ends when this is dropped.
#[derive(Debug)]
struct Group {
    child: Child,
    output: File,
    owner: u32,
}

impl Group {
    fn spawn(command: &direct::Command<'_>) -> Result<Self> {
        let spawn = || {
            let output = tempfile::tempfile()?;
            let mut shell = Command::new("sh");
            shell.args(["-c", SUPERVISOR, "sh", command.text]).process_group(0);
            shell.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            shell.current_dir(command.folder).envs(command.variables.iter().cloned());
            std::io::Result::Ok(Self { child: shell.spawn()?, output, owner: std::process::id() })
        };
        spawn().map_err(|error| Error::AppCommand(format!("it could not be run: {error}")))
    }

    /// Waits for the command to succeed.
    async fn run(command: &direct::Command<'_>, secrets: &Secrets) -> Result<Self> {
        let (mut group, deadline) = (Self::spawn(command)?, Instant::now() + command.limit);
        while group.succeeded().is_none() && Instant::now() < deadline {
            sleep(POLL).await;
        }
        let what = match group.succeeded() {
            Some(true) => return Ok(group),
            Some(false) => "ended with an error".to_owned(),
            None => format!("took over {} s", command.limit.as_secs()),
        };
        Err(group.failure(&format!("{} {what}", command.name), secrets))
    }

    /// How the command ended, if it has. It is left unreaped, so that its id stays ours.
    fn succeeded(&self) -> Option<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.child)), options).ok()??;
        Some(status.exit_status() == Some(0))
    }

    fn failure(&mut self, what: &str, secrets: &Secrets) -> Error {
        let mut tail = Vec::new();
        let _ = self.output.seek(SeekFrom::End(-2000)).or_else(|_| self.output.seek(SeekFrom::Start(0)));
        let _ = (&self.output).take(2000).read_to_end(&mut tail);
        let mut tail = String::from_utf8_lossy(&tail).into_owned();
        secrets.mask(&mut tail);
        match tail.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => {
                Error::AppCommand(format!("{what}; it last said: {}", crate::text::printable(line.trim())))
            }
            None => Error::AppCommand(what.to_owned()),
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.owner != std::process::id() {
            return;
        }
        let group = Pid::from_child(&self.child);
        let _ = rustix::process::kill_process_group(group, Signal::TERM);
        let deadline = std::time::Instant::now() + GRACE;
        while self.succeeded().is_none() && std::time::Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
        let _: std::io::Result<ExitStatus> = self.child.wait();
    }
}

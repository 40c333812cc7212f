//! Finds Chromium, starts it, and makes sure that it ends.

mod attach;
mod flags;

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use chromiumoxide::detection::{DetectionOptions, default_executable};
use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal};

use super::painter;
use super::protocol::Connection;
use crate::config::Config;
use crate::error::{Error, Result};

const START_LIMIT: Duration = Duration::from_secs(30);
/// The page's scripts use `URL.parse`, which came with it.
const OLDEST_VERSION: u32 = 126;
const HEADLESS_SHELLS: [&str; 3] = ["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];
const FULL_BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const FOLDER_PREFIX: &str = "domgym-browser-";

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

/// A running browser. Dropping it ends the browser and removes its profile.
#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    folder: PathBuf,
    /// A forked copy of this value must leave the browser to the process that started it.
    owner: u32,
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.owner != std::process::id() {
            return;
        }
        // The child is not yet reaped, so its id still names our process group and no other.
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
        // A dying helper process may still write one last file.
        for _ in 0..20 {
            if std::fs::remove_dir_all(&self.folder).is_ok() || !self.folder.exists() {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

/// There is no process for a browser that somebody else runs.
pub(crate) async fn launch(config: &Config) -> Result<(Option<Process>, Connection, BrowserInfo)> {
    if let Some(address) = &config.attach {
        let mut connection = attach::connect(address).await?;
        let version = tokio::time::timeout(START_LIMIT, product(&mut connection)).await.ok().flatten();
        let version = version.ok_or_else(|| Error::BrowserLost("it did not say what it is".into()))?;
        let info = BrowserInfo { path: address.into(), version, headless_shell: false, sandbox: true };
        return Ok((None, connection, recent_enough(info)?));
    }
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if config.headed && cfg!(target_os = "linux") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY") {
        return Err(Error::NoDisplay);
    }
    let path = find_browser(config)?;
    let failed = |cause: String| Error::BrowserLaunch { path: path.clone(), cause };
    let headless_shell = is_headless_shell(&path);
    if config.headed && headless_shell {
        return Err(Error::NoFullBrowser);
    }
    let sandbox = !config.no_sandbox && !rustix::process::geteuid().is_root();
    let (process, mut connection, mut log) =
        spawn(&path, config, sandbox).map_err(|error| failed(error.to_string()))?;

    match tokio::time::timeout(START_LIMIT, product(&mut connection)).await {
        Ok(Some(version)) => {
            let info = recent_enough(BrowserInfo { path, version, headless_shell, sandbox })?;
            Ok((Some(process), connection, info))
        }
        Ok(None) => {
            drop(process);
            let mut bytes = Vec::new();
            let _ = log.rewind().and_then(|()| log.take(1 << 20).read_to_end(&mut bytes));
            let output = String::from_utf8_lossy(&bytes);
            if sandbox && ["sandbox", "namespace"].iter().any(|word| output.to_lowercase().contains(word)) {
                return Err(Error::Sandbox { path });
            }
            Err(failed(exit_cause(&output)))
        }
        Err(_) => Err(failed(format!("no answer in {} s; is it Chromium or Chrome?", START_LIMIT.as_secs()))),
    }
}

/// The browser's name and version, such as `Chrome/126.0.6478.61`. `None` if it quits first.
async fn product(connection: &mut Connection) -> Option<String> {
    let id = connection.send(None, &GetVersionParams::default());
    loop {
        let message = connection.receive().await.ok()?;
        if message.id == Some(id) {
            let version: serde_json::Value = serde_json::from_str(message.result?.get()).ok()?;
            return Some(version["product"].as_str()?.to_owned());
        }
    }
}

fn recent_enough(info: BrowserInfo) -> Result<BrowserInfo> {
    let major = info.version.split(['/', '.']).nth(1).and_then(|major| major.parse::<u32>().ok());
    match major.is_some_and(|major| major < OLDEST_VERSION) {
        true => Err(Error::OldBrowser { path: info.path, version: info.version, oldest: OLDEST_VERSION }),
        false => Ok(info),
    }
}

fn find_browser(config: &Config) -> Result<PathBuf> {
    let from_environment =
        std::env::var_os("DOMGYM_BROWSER").filter(|path| !path.is_empty()).map(PathBuf::from);
    if let Some(given) = config.browser.clone().or(from_environment) {
        return which::which(&given)
            .map_err(|_| Error::BrowserNotFound(format!("{} is not an executable file", given.display())));
    }
    let shells = HEADLESS_SHELLS.iter().filter(|_| !config.headed);
    (shells.chain(&FULL_BROWSERS).find_map(|name| which::which(name).ok()))
        .or_else(|| default_executable(DetectionOptions::default()).ok().filter(|path| path.is_file()))
        .ok_or_else(|| match config.headed {
            true => Error::NoFullBrowser,
            false => Error::BrowserNotFound("neither Chromium nor Chrome is on PATH".into()),
        })
}

fn is_headless_shell(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("headless"))
}

fn spawn(path: &Path, config: &Config, sandbox: bool) -> std::io::Result<(Process, Connection, File)> {
    remove_abandoned_folders();
    let owner = std::process::id();
    let folder = tempfile::Builder::new().prefix(&format!("{FOLDER_PREFIX}{owner}-")).tempdir()?;
    let log = tempfile::tempfile()?;
    let (browser_reads, we_write) = std::io::pipe()?;
    let (we_read, browser_writes) = std::io::pipe()?;
    let connection = Connection::new(we_read.into(), we_write.into())?;

    let mut command = Command::new(path);
    if painter::is_on_demand(config, is_headless_shell(path)) {
        command.args(painter::FLAGS);
    }
    command.args((!sandbox).then_some("--no-sandbox"));
    flags::apply(&mut command, config, &folder.path().join("profile"))?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?);
    // A group of its own keeps a terminal's Ctrl-C from it, and lets us end all its processes at once.
    command.process_group(0);
    let pipes = vec![
        FdMapping { parent_fd: browser_reads.into(), child_fd: 3 },
        FdMapping { parent_fd: browser_writes.into(), child_fd: 4 },
    ];
    let child = command.fd_mappings(pipes).map_err(std::io::Error::other)?.spawn()?;
    Ok((Process { child, folder: folder.keep(), owner }, connection, log))
}

/// Removes the profiles of processes that were killed before they could.
fn remove_abandoned_folders() {
    const OLD_ENOUGH: Duration = Duration::from_secs(3600);
    for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let owner =
            name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX)?.split('-').next()?.parse().ok());
        let Some(owner) = owner.and_then(Pid::from_raw) else { continue };
        // The folder may be shared with a container, whose processes we cannot see.
        let age = entry.metadata().and_then(|data| data.modified()).ok().and_then(|time| time.elapsed().ok());
        if rustix::process::test_kill_process(owner) == Err(rustix::io::Errno::SRCH) && age > Some(OLD_ENOUGH)
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

/// The line of the browser's output that best says why it quit.
fn exit_cause(output: &str) -> String {
    let lines = || output.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    let cause =
        lines().find(|line| line.contains("FATAL") || line.contains("DISPLAY")).or_else(|| lines().next());
    match cause {
        Some(line) => {
            let said =
                line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, said)| said);
            crate::text::printable(&crate::text::shorten(said, 300))
        }
        None => "it quit at once and said nothing; is it Chromium or Chrome?".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_browser_is_refused_by_name() {
        let check = |version: &str| {
            let (path, version) = ("chrome".into(), version.to_owned());
            recent_enough(BrowserInfo { path, version, headless_shell: false, sandbox: true })
        };
        let error = check("HeadlessChrome/125.0.6422.60").unwrap_err().to_string();
        assert_eq!(error, "chrome is HeadlessChrome/125.0.6422.60, but domgym needs version 126 or later");
        assert!(check("Chrome/126.0.6478.61").is_ok() && check("Unknown").is_ok());
    }
}

//! Finds Chromium, and gives an env a connection to one: a new one, a shared one or somebody else's.

mod attach;
pub(crate) mod electron;
mod flags;
mod process;
mod sharing;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use chromiumoxide::detection::{DetectionOptions, default_executable};

pub(crate) use self::process::Process;
use self::process::Recipe;
use super::painter;
use super::protocol::{AnyCommand, Connection};
use crate::config::Config;
use crate::error::{Error, Result};

const START_LIMIT: Duration = Duration::from_secs(30);
/// The page's scripts use `URL.parse`, which came with it.
const OLDEST_VERSION: u32 = 126;
const HEADLESS_SHELLS: [&str; 3] = ["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];
const FULL_BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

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

/// The browser ends with the last holder of its process. There is none for a browser that somebody else runs.
type Launched = (Option<Arc<Process>>, Connection, BrowserInfo);

/// Starts a browser that nobody shares.
pub(crate) async fn launch(config: &Config) -> Result<Launched> {
    connect(config, Vec::new(), 1).await
}

/// Gives a browser that has been told `commands`, and that other envs of this process may be using too.
pub(crate) async fn share(config: &Config, commands: Vec<AnyCommand>) -> Result<Launched> {
    // Closing an env should close its window, and a person may quit the whole browser.
    let most_envs = if config.headed || config.own_browser { 1 } else { sharing::most_envs()? };
    connect(config, commands, most_envs).await
}

async fn connect(config: &Config, commands: Vec<AnyCommand>, most_envs: usize) -> Result<Launched> {
    if let Some(address) = &config.attach {
        let mut connection = attach::connect(address).await?;
        let version = tokio::time::timeout(START_LIMIT, product(&mut connection)).await.ok().flatten();
        let version = version.ok_or_else(|| Error::BrowserLost("it did not say what it is".into()))?;
        let info = BrowserInfo { path: address.into(), version, headless_shell: false, sandbox: true };
        let info = recent_enough(info)?;
        for command in &commands {
            connection.send(None, command);
        }
        return Ok((None, connection, info));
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
    let drawing = painter::FLAGS.into_iter().filter(|_| painter::is_on_demand(config, headless_shell));
    let first = drawing.chain((!sandbox).then_some("--no-sandbox")).map(str::to_owned);
    let flags = first.chain(flags::flags(config)).collect();
    let recipe = Recipe { path: path.clone(), flags, variables: flags::variables(config), commands };

    loop {
        let (process, mut connection) =
            sharing::connect(&recipe, most_envs).map_err(|error| failed(error.to_string()))?;
        let was_running = process.has_answered.load(Ordering::Relaxed);
        let answer = tokio::time::timeout(START_LIMIT, product(&mut connection)).await;
        if let Ok(Some(version)) = answer {
            process.has_answered.store(true, Ordering::Relaxed);
            let info = recent_enough(BrowserInfo { path, version, headless_shell, sandbox })?;
            return Ok((Some(process), connection, info));
        }
        connection.retire_browser();
        // It may have died while its envs were idle, which says nothing about a new one.
        if was_running {
            continue;
        }
        if answer.is_err() {
            return Err(failed(format!(
                "no answer in {} s; is it Chromium or Chrome?",
                START_LIMIT.as_secs()
            )));
        }
        let output = process.output();
        if sandbox && ["sandbox", "namespace"].iter().any(|word| output.to_lowercase().contains(word)) {
            return Err(Error::Sandbox { path });
        }
        return Err(failed(exit_cause(&output)));
    }
}

/// The browser's name and version, such as `Chrome/126.0.6478.61`. `None` if it quits first.
async fn product(connection: &mut Connection) -> Option<String> {
    product_before(connection, &[]).await
}

/// The same, with `commands` sent right behind the question.
async fn product_before(connection: &mut Connection, commands: &[AnyCommand]) -> Option<String> {
    let id = connection.send(None, &GetVersionParams::default());
    for command in commands {
        connection.send(None, command);
    }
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

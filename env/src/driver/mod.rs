//! The one module that knows the browser. It speaks to the rest in controls, input and pages.

mod attach;
mod blocking;
mod browser;
mod connection;
mod coverage;
mod events;
mod exchanges;
mod faults;
mod frozen;
mod gestures;
mod input;
mod intercept;
mod launch;
mod maps;
mod masking;
mod network;
mod opening;
mod painting;
mod questions;
mod readiness;
mod reading;
mod requests;
mod scripts;
mod settle;
mod shadows;
mod sockets;
mod standalone;
mod storage;
mod tabs;
mod traffic;
mod witness;
mod workers;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use self::browser::{Browser, Halt};
use self::readiness::Readiness;
use crate::access::{Credentials, Secrets, StorageState};
use crate::config::Config;
use crate::direct::Watch;
use crate::error::{Error, Result};
use crate::gesture::Gesture;
use crate::judge::Exchange;
use crate::page::{Hindrance, Page};
use crate::scope::Scope;
use crate::signal::{Signal, SignalKind, Write};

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

/// Finds the browser, starts it to see that it works, and ends it.
pub async fn probe_browser(config: &Config) -> Result<BrowserInfo> {
    let (process, _connection, info) = launch::launch(config).await?;
    drop(process);
    Ok(info)
}

/// Something to do to the page. A `u32` is the handle of a control on the page last seen.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Input {
    Point(u32, Pointer),
    /// Clicks a point of the viewport.
    ClickAt(f32, f32),
    /// Replaces a field's text.
    Fill(u32, String),
    /// Presses a key, in a control or wherever the focus is.
    Press(Option<u32>, &'static str),
    /// Keys go to a control, or wherever the focus is.
    Gesture(Option<u32>, Gesture),
    /// Chooses the option with this index.
    Choose(u32, usize),
    Upload(u32),
    Drag(u32, u32),
    Scroll {
        pane: Option<u32>,
        down: bool,
    },
    /// Loads an address, as the first page of the tab's history.
    Visit(String),
    Back,
    Reload,
    Wait {
        for_requests: bool,
    },
    /// Waits for this long, or until an open request ends.
    Pause(Duration),
    /// Lets the page run on the real clock.
    Linger(Duration),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Pointer {
    Click,
    DoubleClick,
    RightClick,
    Hover,
}

/// How far a tab may go.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Restraint {
    /// Within the scope.
    Exploring,
    /// Anywhere on the app's origins, and it may write.
    LoggingIn,
    /// Anywhere: a person is at the controls.
    None,
    /// Anywhere, and its dialogs are not ours: another program is at the controls.
    Guest,
}

/// What the driver saw during one step.
#[derive(Debug, Default)]
pub(crate) struct Sighting {
    pub page: Page,
    /// What the task's script read.
    pub probe: serde_json::Value,
    /// Of every kind, until the judge has moved the suspicions out.
    pub signals: Vec<Signal>,
    /// Requests to the app that wrote or failed, from which the judge makes signals and `writes`.
    pub exchanges: Vec<Exchange>,
    /// Whether we blocked a request that the app may need.
    pub was_thwarted: bool,
    /// Whether the page showed the same after its calls to other origins had failed as before.
    pub ignored_blocks: bool,
    /// Whether a request to another site failed or was blocked.
    pub lacks_other_site: bool,
    pub suspicions: Vec<Signal>,
    pub writes: Vec<Write>,
    /// Keys of the functions that ran.
    pub functions: Vec<u64>,
    /// Why the input could not be given, or where it was not allowed to lead.
    pub obstacle: Option<String>,
    /// Whether the obstacle kept the input from the page.
    pub was_withheld: bool,
    /// Whether another document or tab is showing.
    pub navigated: bool,
    /// Whether the DOM changed in answer to the input.
    pub reacted: bool,
    /// Whether something happened that no page shows: a write to the server, a download, a dialog.
    pub had_effect: bool,
    /// Whether the page opened a native dialog.
    pub had_dialog: bool,
    /// Whether the tab froze or crashed. There is no page then.
    pub dead: bool,
}

impl Sighting {
    /// Makes one step of this and the wait that came after it.
    pub fn follow_with(&mut self, mut later: Self) {
        self.page.hindrances.retain(|hindrance| !later.page.hindrances.contains(hindrance));
        later.page.hindrances.append(&mut self.page.hindrances);
        self.page.warnings.retain(|warning| !later.page.warnings.contains(warning));
        later.page.warnings.append(&mut self.page.warnings);
        (self.page, self.probe, self.dead) = (later.page, later.probe, later.dead);
        self.signals.extend(later.signals);
        self.exchanges.extend(later.exchanges);
        self.functions.extend(later.functions);
        self.was_thwarted |= later.was_thwarted;
        self.lacks_other_site |= later.lacks_other_site;
        self.navigated |= later.navigated;
    }
}

/// What stays the same from one browser to the next.
struct Setup {
    config: Config,
    scope: Scope,
    task_script: Option<String>,
    credentials: Credentials,
    secrets: Mutex<Secrets>,
    watch: Mutex<Watch>,
}

impl Setup {
    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What each request to the app gets.
    fn our_headers(&self) -> Vec<(String, String)> {
        self.credentials.headers.iter().cloned().chain(self.watch().trace.clone()).collect()
    }
}

/// Starts a browser when one is needed, and another when that one is lost.
pub(crate) struct Driver {
    setup: Arc<Setup>,
    browser: Option<Box<Browser>>,
    restraint: Restraint,
    readiness: Readiness,
}

impl Driver {
    pub fn new(
        config: &Config,
        scope: &Scope,
        task_script: Option<&str>,
        credentials: Credentials,
        secrets: Secrets,
    ) -> Self {
        let task_script = task_script.map(str::to_owned);
        let setup = Setup {
            config: config.clone(),
            scope: scope.clone(),
            task_script,
            credentials,
            secrets: secrets.into(),
            watch: Mutex::default(),
        };
        Self {
            setup: Arc::new(setup),
            browser: None,
            restraint: Restraint::Exploring,
            readiness: Readiness::default(),
        }
    }

    /// Shows `url` in a clean state, once the app is ready.
    pub async fn open(&mut self, seed: u64, url: &str) -> Result<Sighting> {
        self.honour_retry_after().await;
        // A browser that died since the last step is no reason to fail this reset.
        let opened = match self.browser.is_some() {
            true => Some(self.open_in_browser(seed, url).await)
                .filter(|it| !matches!(it, Err(Error::BrowserLost(_)))),
            false => None,
        };
        let sighting = match opened {
            Some(opened) => opened?,
            None => {
                self.browser = Some(Box::new(Browser::launch(self.setup.clone()).await?));
                self.open_in_browser(seed, url).await?
            }
        };
        self.follow_up(sighting, true).await
    }

    /// Gives the page some input, and lets it finish reacting.
    pub async fn perform(&mut self, input: Input) -> Result<Sighting> {
        self.honour_retry_after().await;
        // A login ends with a visit to the start page.
        let is_start = self.restraint == Restraint::LoggingIn && matches!(input, Input::Visit(_));
        let sighting = self.step(input).await?;
        self.follow_up(sighting, is_start).await
    }

    /// Leaves the browser to a person for a while, and tells whether a tab is still open.
    pub async fn watch(&mut self, duration: Duration) -> Result<bool> {
        self.browser()?.watch(duration).await.map_err(|halt| halt.into_error("to stay open"))
    }

    /// Serves a tab that others are using, and interferes with nothing. Tells whether it is still open.
    pub async fn stand_by(&mut self, duration: Duration) -> Result<bool> {
        let browser = self.browser()?;
        browser.restraint = Restraint::Guest;
        let until = tokio::time::Instant::now() + duration;
        let is_gone = browser.wait_until(until, |browser| browser.tabs.is_empty()).await;
        is_gone.map(|is_gone| !is_gone).map_err(|halt| halt.into_error("to stay open"))
    }

    /// Brings `state` up to date with the browser's cookies and the present page's local storage.
    pub async fn save_storage(&mut self, state: &mut StorageState) -> Result<()> {
        self.browser()?.save_storage(state).await.map_err(|halt| halt.into_error("to give its cookies"))
    }

    pub fn restrain(&mut self, restraint: Restraint) {
        self.restraint = restraint;
    }

    /// The user's secrets, and those that the app has issued so far.
    pub fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.setup.secrets()
    }

    pub fn login_error(&self, mut cause: String) -> Error {
        self.secrets().mask(&mut cause);
        Error::Login(cause)
    }

    /// Closes the episode's tabs.
    pub async fn leave_page(&mut self) {
        if let Some(browser) = &mut self.browser {
            browser.drop_context();
            // A lost browser is noticed, and replaced, when the next page is opened.
            let _ = browser.connection.flush().await;
        }
    }

    pub fn close(&mut self) {
        self.browser = None;
    }

    fn browser(&mut self) -> Result<&mut Browser> {
        let browser = self.browser.as_mut().ok_or(Error::NeedsReset)?;
        if std::mem::replace(&mut browser.restraint, self.restraint) == Restraint::Guest {
            browser.log = Default::default();
        }
        Ok(browser)
    }

    async fn step(&mut self, input: Input) -> Result<Sighting> {
        let result = self.browser()?.step(input).await;
        self.conclude(result).await
    }

    /// Waits for an app that was not ready for a step, and says what held the step back.
    async fn follow_up(&mut self, sighting: Sighting, is_start: bool) -> Result<Sighting> {
        let mut sighting = Box::pin(self.retry_if_limited(sighting)).await?;
        if is_start {
            sighting = Box::pin(self.await_app(sighting)).await?;
        }
        let page = &mut sighting.page;
        page.hindrances.extend(self.readiness.lacks_app(page).then_some(Hindrance::NotShown));
        page.hindrances.sort();
        page.hindrances.dedup();
        Ok(sighting)
    }

    async fn open_in_browser(&mut self, seed: u64, url: &str) -> Result<Sighting> {
        let result = self.browser()?.open(seed, url).await;
        let sighting = self.conclude(result).await?;
        match sighting.signals.last() {
            Some(signal) if sighting.dead => {
                Err(Error::StartPage { url: url.to_owned(), cause: signal.message.clone() })
            }
            _ => Ok(sighting),
        }
    }

    /// Sorts what cut a step short into the app's faults, which are signals, and ours, which are errors.
    async fn conclude(&mut self, mut result: Result<Sighting, Halt>) -> Result<Sighting> {
        if let Ok(sighting) = &mut result
            && let Err(halt) = self.browser()?.testify(sighting).await
        {
            result = Err(halt);
        }
        let (kind, message) = match result {
            Ok(sighting) => return Ok(sighting),
            Err(Halt::Hung(message)) => (SignalKind::Hang, message),
            Err(Halt::Crashed) => (SignalKind::Crash, "the tab crashed".to_owned()),
            Err(halt) => {
                let error = halt.into_error("a command");
                if matches!(error, Error::BrowserLost(_)) {
                    self.browser = None;
                }
                return Err(error);
            }
        };
        Ok(self.browser()?.give_up_tab(kind, message).await)
    }
}

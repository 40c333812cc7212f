//! One start of an app: waiting for it, and reading it.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::bus::{ACCESSIBLE, Bus};
use super::display::Display;
use super::keyboard::Keyboard;
use super::page::{self, Target};
use super::tree::{self, Known};
use crate::action::Chord;
use crate::driver::sandbox::{DISPLAY, Ending, START_LIMIT, Sandbox};
use crate::error::Error;
use crate::page::Page;

/// For this long no event may come and no thread may run. It spans two frames of a toolkit's clock.
const QUIET: Duration = Duration::from_millis(35);
const LOOK_AGAIN: Duration = Duration::from_millis(4);
/// How long quiet is awaited, and how long if it did not come the last time.
const QUIET_LIMITS: [Duration; 2] = [Duration::from_secs(5), Duration::from_millis(400)];
/// An app that answers no call for this long has frozen.
pub(super) const HANG_LIMIT: Duration = Duration::from_secs(10);
/// An app may close one window before it opens the next, or before it ends.
const WINDOWLESS_LIMIT: Duration = Duration::from_secs(3);

const MOST_MENUS: usize = 8;

/// What cuts a step short.
#[derive(Debug)]
pub(super) enum Stop {
    /// The input cannot be given, for this reason.
    Obstacle(String),
    /// The app has no window left. It may still run.
    Ended(Option<Ending>),
    Hung,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Running {
    pub bus: Bus,
    pub display: Display,
    pub keyboard: Keyboard,
    pub sandbox: Sandbox,
    /// For each control of the page last read.
    pub targets: Vec<Target>,
    /// Of the left button.
    pub last_click: Option<([i32; 2], Instant)>,
    known: Known,
    /// Whether the last wait for quiet was in vain.
    is_restless: bool,
}

impl Running {
    /// Starts the app in a sandbox that has just been prepared.
    pub async fn start(mut sandbox: Sandbox) -> Result<Self, Error> {
        let display = Display::connect(&sandbox.path(DISPLAY))?;
        let connected = tokio::time::timeout(START_LIMIT, Bus::connect(&sandbox)).await;
        let bus = connected.unwrap_or_else(|error| Err(std::io::Error::from(error).into()));
        let bus =
            bus.map_err(|error| Error::Confinement(format!("its accessibility bus did not start: {error}")))?;
        let keyboard = Keyboard::new(&display)?;
        display.move_pointer([display.screen.width - 1, display.screen.height - 1])?;
        display.sync()?;
        sandbox.start();
        let (targets, last_click, known, is_restless) = Default::default();
        Ok(Self { bus, display, keyboard, sandbox, targets, last_click, known, is_restless })
    }

    /// Waits until the tree has gone quiet, and for at least `least`. Tells whether it has.
    pub async fn settle(&mut self, least: Duration) -> Result<bool, Stop> {
        self.display.sync()?;
        let (began, limit) = (Instant::now(), least + QUIET_LIMITS[usize::from(self.is_restless)]);
        let (mut active, mut events) = (began, self.bus.events());
        loop {
            tokio::time::sleep(LOOK_AGAIN).await;
            if events != self.bus.events() || self.sandbox.is_busy() {
                (active, events) = (Instant::now(), self.bus.events());
            }
            self.require_alive()?;
            let is_quiet = active.elapsed() >= QUIET && began.elapsed() >= least;
            if !is_quiet && began.elapsed() < limit {
                continue;
            }
            // An app that sleeps in a handler is quiet too, and has yet to react.
            let asked = Instant::now();
            self.await_answer().await?;
            let frames = self.display.frames()?;
            let has_window = frames.iter().any(|frame| !frame.is_popup);
            if !has_window && (self.sandbox.ending().is_some() || began.elapsed() > WINDOWLESS_LIMIT) {
                return Err(Stop::Ended(self.sandbox.ending()));
            }
            if (self.display.manage(&frames)? || asked.elapsed() > QUIET || !has_window)
                && began.elapsed() < limit
            {
                active = Instant::now();
            } else {
                self.is_restless = !is_quiet;
                return Ok(is_quiet);
            }
        }
    }

    /// Waits until the app has taken the input so far.
    pub async fn await_idle(&mut self) -> Result<(), Stop> {
        self.display.sync()?;
        self.await_answer().await?;
        let began = Instant::now();
        while self.sandbox.is_busy() && began.elapsed() < QUIET_LIMITS[usize::from(self.is_restless)] {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(())
    }

    /// Waits until the app shows a window. A launcher may end before that, but then something else must be at work.
    pub async fn await_window(&mut self) -> Result<(), Stop> {
        let (began, mut active) = (Instant::now(), Instant::now());
        while self.display.windows()?.is_empty() {
            self.require_alive()?;
            if self.sandbox.ending().is_none() || self.sandbox.is_busy() {
                active = Instant::now();
            }
            if began.elapsed() > START_LIMIT || active.elapsed() > WINDOWLESS_LIMIT {
                return Err(Stop::Ended(self.sandbox.ending()));
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Ok(())
    }

    /// Closes the windows as a person would, so that the app can save. It gives up if the app asks a question.
    pub async fn quit(&mut self) -> Result<(), Stop> {
        let before = self.display.windows()?;
        for id in before.iter().rev() {
            self.close_window(*id).await?;
            self.settle(Duration::ZERO).await?;
            if self.display.windows()?.iter().any(|other| other == id || !before.contains(other)) {
                break;
            }
        }
        Ok(())
    }

    /// Nobody can reach a title bar while a menu is open, and apps crash if their window goes from under one.
    pub async fn close_window(&mut self, id: u32) -> Result<(), Stop> {
        for _ in 0..MOST_MENUS {
            if !self.display.frames()?.iter().any(|frame| frame.is_popup) {
                return Ok(self.display.ask_to_close(id)?);
            }
            self.keyboard.press(&self.display, &Chord::plain("Escape"))?;
            self.settle(Duration::ZERO).await?;
        }
        Ok(())
    }

    pub async fn read(&mut self) -> Result<Page, Stop> {
        let frames = self.display.frames()?;
        let (windows, is_cut) = self.answered(tree::read(&self.bus, &self.known, &frames)).await?;
        self.require_alive()?;
        let (mut page, targets) = page::build(&windows, self.display.screen);
        page.warnings
            .extend(is_cut.then(|| "the app's tree is cut short, since it has too many objects".into()));
        page.can_go_back = frames.iter().filter(|frame| !frame.is_popup).count() > 1;
        self.targets = targets;
        Ok(page)
    }

    /// The result of a call on the app, unless that has frozen.
    pub async fn answered<T>(&self, call: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::time::timeout(HANG_LIMIT, call).await.map_err(|_| Stop::Hung)
    }

    /// Toolkits answer from the loop that handles input.
    async fn await_answer(&self) -> Result<(), Stop> {
        let apps = self.answered(self.bus.apps()).await?;
        self.answered(join_all(apps.iter().map(|app| self.bus.call::<u32>(app, ACCESSIBLE, "GetRole", &()))))
            .await
            .map(drop)
    }

    fn require_alive(&self) -> Result<(), Stop> {
        match self.sandbox.ending().filter(|ending| ending.failure().is_some()) {
            Some(ending) => Err(Stop::Ended(Some(ending))),
            None => Ok(()),
        }
    }
}

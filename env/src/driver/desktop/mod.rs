//! The driver for Linux desktop apps. It reads the accessibility tree (AT-SPI), and gives input through the X display.

// No module uses one in a later group.
mod bus;
mod widget;

mod controls;
mod display;
mod forms;

mod keyboard;
mod page;
mod tree;

mod running;

mod input;

use std::time::Duration;

use async_trait::async_trait;
use ndarray::Array3;

use self::running::{HANG_LIMIT, Running, Stop};
use super::sandbox::{Ending, Sandbox};
use super::{Dom, Driver, ErrorLog, Network, Reaction, TabFailure, picture};
use crate::action::{Condition, Interaction, PageVerb, Wait};
use crate::config::{Config, Program};
use crate::error::{Error, Result};
use crate::page::{Control, Page, Role};
use crate::secrets::Secrets;
use crate::text::fold_variable_parts;

/// What `wait` takes. A desktop app's clock is the real one.
const WAIT: Duration = Duration::from_millis(300);
/// How long an app may take to join the bus once it has a window.
const TREE_LIMIT: Duration = Duration::from_secs(5);

/// Gives each episode a new sandbox, and so an empty home folder.
pub(crate) struct Desktop {
    config: Config,
    program: Program,
    secrets: Secrets,
    running: Option<Box<Running>>,
    page: Page,
}

#[async_trait]
impl Driver for Desktop {
    async fn open(&mut self, _seed: u64, _url: &str) -> Result<Reaction> {
        self.running = None;
        let sandbox = Sandbox::new(&self.config, &self.program, &[], Vec::new()).await?;
        let what = match self.start(sandbox).await {
            Ok(mut reaction) => {
                // Nobody has asked for these, so rules may close them.
                reaction.page.overlays.iter_mut().for_each(|overlay| overlay.invited = !overlay.modal);
                reaction.errors.iter_mut().for_each(|log| log.is_start = true);
                return Ok(reaction);
            }
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Obstacle(what)) => what,
            Err(Stop::Hung) => "it froze".into(),
            Err(Stop::Ended(None)) => "it opened no window".into(),
            Err(Stop::Ended(Some(ending))) => ending.failure().unwrap_or("it ended with no window".into()),
        };
        let mut running = self.running.take().ok_or(Error::NeedsReset)?;
        Err(running.sandbox.failure_to_start(&self.program, &what))
    }

    async fn perform(&mut self, input: &Interaction<&Control>) -> Result<Reaction> {
        let place = self.place_of(input);
        let taken = match input {
            Interaction::Page(PageVerb::Reload) | Interaction::Open(_) => self.restart().await,
            _ => self.step(input).await,
        };
        let (hang, ending) = match taken {
            Ok(reaction) => return Ok(reaction),
            Err(Stop::Hung) => (Some(format!("the app gave no answer for {} s", HANG_LIMIT.as_secs())), None),
            Err(Stop::Ended(ending)) => (None, ending.and_then(Ending::failure)),
            Err(Stop::Obstacle(cause)) => {
                return Err(Error::Program { name: self.program.0[0].clone(), cause });
            }
            Err(Stop::Failed(error)) => {
                self.running = None;
                return Err(error);
            }
        };
        let output = self.running.take().map(|mut it| it.sandbox.take_output()).unwrap_or_default();
        let has_failed = hang.is_some() || ending.is_some();
        let tab_failure = has_failed.then_some(TabFailure { hang, ending, url: place, last_dialog: None });
        let errors = vec![ErrorLog { tab_failure, ..self.log_of(output) }];
        Ok(Reaction { is_dead: true, had_effect: true, errors, ..Reaction::default() })
    }

    fn close(&mut self) {
        self.running = None;
    }

    async fn screenshot(&mut self) -> Result<Vec<u8>> {
        picture::png_of(self.pixels().await?).map_err(|error| Error::DisplayLost(error.to_string()))
    }

    async fn pixels(&mut self) -> Result<Array3<u8>> {
        let mut pixels = self.running()?.display.pixels()?;
        let is_secret = |text: &String| self.secrets.masked(text) != *text;
        let fields = self.page.controls.iter().filter(|it| is_secret(&it.value) || is_secret(&it.name));
        let texts = self.page.content.iter().filter(|node| is_secret(&node.text));
        picture::paint_over(&mut pixels, fields.map(|it| &it.rect).chain(texts.map(|it| &it.rect)));
        Ok(pixels)
    }
}

#[async_trait]
impl Dom for Desktop {
    async fn distances(&mut self, controls: &[&Control], text: &str) -> Result<Vec<Option<u32>>> {
        let near = |it: &&Control| {
            it.context.to_lowercase().contains(&text.to_lowercase()).then_some(it.context.len() as u32)
        };
        Ok(controls.iter().map(near).collect())
    }
}

impl Network for Desktop {}

impl Desktop {
    pub fn new(config: &Config, program: &Program, secrets: Secrets) -> Self {
        Self {
            config: config.clone(),
            program: program.clone(),
            secrets,
            running: None,
            page: Page::default(),
        }
    }

    fn running(&mut self) -> Result<&mut Running> {
        self.running.as_deref_mut().ok_or(Error::NeedsReset)
    }

    async fn start(&mut self, sandbox: Sandbox) -> Result<Reaction, Stop> {
        let running = self.running.insert(Running::start(sandbox).await?.into());
        running.await_window().await?;
        let began = std::time::Instant::now();
        loop {
            let reaction = self.observe(Duration::ZERO).await?;
            if !self.page.content.is_empty() {
                return Ok(Reaction { navigated: true, ..reaction });
            }
            if began.elapsed() > TREE_LIMIT {
                return Err(Stop::Obstacle(
                    "its window has no accessibility tree, as those of GTK and Qt do".into(),
                ));
            }
        }
    }

    /// Starts the app again, with the files that it has written.
    async fn restart(&mut self) -> Result<Reaction, Stop> {
        match self.running()?.quit().await {
            Err(Stop::Ended(ending)) if ending.and_then(Ending::failure).is_none() => {}
            quit => quit?,
        }
        let mut sandbox = self.running.take().ok_or(Error::NeedsReset)?.sandbox;
        sandbox.prepare().await?;
        // It was the display that went, whatever the app has said about that.
        sandbox.take_output();
        let mut reaction = self.start(sandbox).await?;
        reaction.errors.iter_mut().for_each(|log| log.is_start = true);
        Ok(reaction)
    }

    async fn step(&mut self, input: &Interaction<&Control>) -> Result<Reaction, Stop> {
        let events = self.running()?.bus.events();
        let given = match input {
            // The time zone matters only between a browser and its server.
            Interaction::SetUp(Condition::TimeZone(_)) => Ok(()),
            Interaction::SetUp(_) => Err(Stop::Obstacle("a desktop app has no requests to act on".into())),
            _ => self.running()?.give(input).await,
        };
        let obstacle = match given {
            Ok(()) => None,
            Err(Stop::Obstacle(obstacle)) => Some(obstacle),
            Err(stop) => return Err(stop),
        };
        let least = match input {
            Interaction::Page(PageVerb::Wait) | Interaction::Wait(Wait::Request) => WAIT,
            Interaction::Wait(Wait::Pause(time) | Wait::RealClock(time)) => *time,
            _ => Duration::ZERO,
        };
        let reaction = self.observe(least).await?;
        let reacted = least.is_zero() && self.running()?.bus.events() != events;
        Ok(Reaction { reacted, was_withheld: obstacle.is_some(), obstacle, ..reaction })
    }

    async fn observe(&mut self, least: Duration) -> Result<Reaction, Stop> {
        let running = self.running()?;
        let is_quiet = running.settle(least).await?;
        let output = running.sandbox.take_output();
        let mut page = running.read().await?;
        // A toolkit's complaints about our reading are no bug that a user could meet.
        let meanwhile = running.sandbox.take_output();
        let is_apps = |line: &&str| !line.contains("-CRITICAL **") && !line.contains("-WARNING **");
        let output = output + &String::from_iter(meanwhile.split_inclusive('\n').filter(is_apps));
        page.url.clone_from(&self.config.url);
        page.warnings.extend((!is_quiet).then(|| "the app was still at work when the step ended".into()));
        self.page.clone_from(&page);
        if !(self.config.reads_content || self.config.layout().content) {
            page.content.clear();
        }
        let errors = Vec::from_iter((!output.trim().is_empty()).then(|| self.log_of(output)));
        Ok(Reaction { page, errors, ..Reaction::default() })
    }

    fn log_of(&self, output: String) -> ErrorLog {
        ErrorLog { output, url: self.config.url.clone(), ..ErrorLog::default() }
    }

    /// An address for where `input` is given. With only the app's own, all its crashes would be one finding.
    fn place_of(&self, input: &Interaction<&Control>) -> String {
        let part = match input.control() {
            Some(item) if item.role == Role::MenuItem => &item.name,
            _ if self.page.overlays.is_empty() => "",
            _ => &self.page.title,
        };
        let words = crate::text::words(&fold_variable_parts(part));
        format!("{}{}", self.config.url, words.join("-"))
    }
}

//! One env's part of a running browser, as a state machine with no tasks: every wait reads the pipe, and hands
//! what comes to the part that it concerns.

mod commands;
mod events;

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::target::{CloseTargetParams, DisposeBrowserContextParams};
use rustc_hash::FxHashMap;
use tokio::time::Instant;

pub(crate) use self::commands::{Pending, agent_call};
use super::console::Console;
use super::downloads::Downloads;
use super::follower::Follower;
use super::input_state::InputState;
use super::instrument;
use super::launch::{Process, electron, share};
use super::network::Traffic;
use super::painter::{self, Painter};
use super::protocol::{Connection, Interrupt, Result};
use super::setup::Setup;
use super::sources::Sources;
use super::step_log::StepLog;
use super::targets::{Stage, Tab, Targets};
use crate::driver::Access;
use crate::error::Error;

/// The browser's own process runs no code of the app's, so it has no excuse but a busy machine.
pub(crate) const BROWSER_LIMIT: Duration = Duration::from_secs(30);
const MOST_DIALOGS: usize = 20;

pub(crate) struct Browser {
    pub setup: Arc<Setup>,
    pub connection: Connection,
    /// The browser ends when the last env that shares it drops this.
    _process: Option<Arc<Process>>,
    /// Present for an Electron app.
    pub program: Option<electron::Running>,
    pub access: Access,
    /// The source of this episode's hooks.
    pub hooks: String,
    pub targets: Targets,
    pub network: Traffic,
    pub console: Console,
    pub downloads: Downloads,
    pub sources: Sources,
    /// While calls are counted, the key of each function that has run, by its place.
    pub function_keys: FxHashMap<u64, u64>,
    pub painter: Painter,
    pub input: InputState,
    pub log: StepLog,
    /// Present while a person is recorded.
    pub follower: Option<Follower>,
    /// The steps of this episode.
    pub steps: u64,
}

impl Browser {
    pub async fn launch(setup: Arc<Setup>) -> Result<Self, Error> {
        let (config, commands) = (&setup.config, instrument::browser(&setup));
        let (process, program, connection, headless_shell) = match &config.electron {
            Some(program) => {
                let (running, connection) = electron::start(config, program, &commands).await?;
                (None, Some(running), connection, false)
            }
            None => {
                let (process, connection, info) = share(config, commands).await?;
                tracing::debug!("the browser is {}", info.version);
                (process, None, connection, info.headless_shell)
            }
        };
        Ok(Self {
            connection,
            _process: process,
            program,
            access: Access::Exploring,
            hooks: String::new(),
            targets: Targets::default(),
            network: Traffic::new(setup.clone()),
            console: Console::default(),
            downloads: Downloads::default(),
            sources: Sources::default(),
            function_keys: FxHashMap::default(),
            painter: Painter::new(painter::is_on_demand(&setup.config, headless_shell)),
            input: InputState::default(),
            log: StepLog::default(),
            follower: None,
            steps: 0,
            setup,
        })
    }

    pub async fn wait_for(&mut self, limit: Duration, done: impl Fn(&Self) -> bool) -> Result<bool> {
        self.wait_until(Instant::now() + limit, done).await
    }

    /// Handles what the browser sends until `done` holds, or until `deadline`, which gives false.
    pub async fn wait_until(&mut self, deadline: Instant, done: impl Fn(&Self) -> bool) -> Result<bool> {
        let mut frame_due = self.painter.next_due();
        loop {
            if self.targets.tabs.iter().any(|tab| tab.crashed) {
                return Err(Interrupt::Crashed);
            }
            if self.log.dialogs.len() >= MOST_DIALOGS {
                return Err(Interrupt::Hung(format!("the page opened {MOST_DIALOGS} dialogs in a row")));
            }
            if done(self) {
                return Ok(true);
            }
            if frame_due.is_some_and(|due| due <= Instant::now()) {
                self.painter.draw_due(&mut self.connection, &self.targets);
                frame_due = self.painter.next_due();
            }
            let held_until = self.network.blocked.held_until;
            if held_until.is_some_and(|until| until <= Instant::now()) {
                self.network.fail_held_calls(&mut self.connection);
                continue;
            }
            let wake = frame_due.into_iter().chain(held_until).fold(deadline, Instant::min);
            let Ok(received) = tokio::time::timeout_at(wake, self.connection.receive()).await else {
                if wake == deadline {
                    return Ok(false);
                }
                continue;
            };
            let message = received.map_err(|cause| Error::BrowserLost(cause.to_string()))?;
            if let Some(message) = self.connection.keep_reply(message) {
                self.dispatch(message);
            }
            // A page that never stops talking must not keep us past the deadline.
            if Instant::now() > deadline && !done(self) {
                return Ok(false);
            }
        }
    }

    /// The active tab.
    pub fn tab(&self) -> Result<&Tab> {
        self.targets.active()
    }

    /// Gives the log of this step, and begins that of the next.
    pub fn take_log(&mut self) -> StepLog {
        self.network.blocked.begin_step();
        std::mem::take(&mut self.log)
    }

    pub fn close_tab(&mut self, index: usize) {
        self.connection.send(None, &CloseTargetParams::new(self.targets.tabs[index].id().to_owned()));
        self.forget_tab(index);
    }

    pub fn drop_context(&mut self) {
        if let Some(context) = self.targets.context.take() {
            self.connection.send(None, &DisposeBrowserContextParams::new(context));
        }
        (self.targets.stage, self.targets.reuses, self.targets.has_other_origins) = (Stage::Absent, 0, false);
        self.targets.tabs.clear();
        self.targets.workers.clear();
        self.network.end_episode();
        self.console = Console::default();
        self.take_log();
    }

    fn forget_tab(&mut self, index: usize) {
        let tab = self.targets.tabs.remove(index);
        self.follower.iter_mut().for_each(|follower| follower.on_close(&tab));
        self.network.requests.forget(|_, request| tab.frame(&request.frame).is_some());
        self.targets.activity += 1;
    }
}

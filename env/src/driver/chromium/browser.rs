//! One running browser, as a state machine: every wait reads the pipe and handles what comes.

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::browser::{
    PermissionDescriptor, PermissionSetting, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
    SetPermissionParams,
};
use chromiumoxide::cdp::browser_protocol::{emulation, target};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::blocking::HeldCalls;
use super::connection::{Connection, Message, mend_surrogates};
use super::exchanges::Exchanges;
use super::faults::Exception;
use super::frozen::FROZEN_AFTER;
use super::input::Points;
use super::launch::{Process, launch};
use super::maps::Maps;
use super::painting::{self, Painter};
use super::requests::Requests;
use super::sockets::Sockets;
use super::tabs::{Context, Navigation, Tab};
use super::traffic::Traffic;
use super::witness::Witness;
use super::workers::{self, Worker};
use super::{Access, Reaction, Setup};
use crate::error::{Error, Result};
use crate::page::Hindrance;
use crate::page::{EvidenceSource, Signal, SignalKind};

/// The browser's own process runs no code of the app's, so it has no excuse but a busy machine.
const BROWSER_LIMIT: Duration = Duration::from_secs(30);
const MOST_DIALOGS: usize = 20;

pub(super) struct Browser {
    pub setup: Arc<Setup>,
    pub connection: Connection,
    /// Dropping it ends the browser.
    _process: Option<Process>,
    pub access: Access,
    /// The browser context of this episode: its own cookies, storage and cache.
    pub context: Option<String>,
    /// The source of this episode's hooks.
    pub hooks: String,
    /// The last one is active.
    pub tabs: Vec<Tab>,
    pub workers: Vec<Worker>,
    pub requests: Requests,
    pub sockets: Sockets,
    pub exchanges: Exchanges,
    /// The origins that the login's steps have written to.
    pub login_origins: FxHashSet<String>,
    pub log: StepLog,
    pub witness: Witness,
    pub traffic: Traffic,
    pub maps: Maps,
    /// Counts requests and navigations, so that settling can tell whether any began meanwhile.
    pub activity: u64,
    /// When the network last changed, as far as a wait for it has seen.
    pub quiet_since: Instant,
    /// The steps of this episode.
    pub steps: u64,
    /// For each handle on the page last seen, its frame and that frame's own handle.
    pub handles: Vec<(Arc<str>, u32)>,
    pub points: Points,
    pub pointer_on_page: bool,
    pub painter: Painter,
    /// Commands whose replies are wanted, with those that have come.
    replies: FxHashMap<u64, Option<Message>>,
}

/// What has happened since the last step ended.
#[derive(Debug, Default)]
pub(super) struct StepLog {
    pub dialogs: Vec<String>,
    pub warnings: Vec<String>,
    pub hindrances: Vec<Hindrance>,
    pub held: HeldCalls,
    /// Whether the step loads an address that we chose.
    pub is_visit: bool,
    pub navigations: u32,
    pub failed_requests: u32,
    pub popups_expected: u32,
    pub had_effect: bool,
    pub app_down: bool,
    /// Why we blocked a request.
    pub refusal: Option<String>,
    /// The foreign origin that a tab was kept from.
    pub strayed_to: Option<String>,
    /// Requests that have been given the HTTP password.
    pub challenged: Vec<String>,
    /// The node of a file input that is waiting for a file.
    pub file_input: Option<i64>,
    /// The data of a drag that the page has begun.
    pub drag: Option<Value>,
}

/// What cut a wait short.
#[derive(Debug)]
pub(super) enum Halt {
    /// The command was refused, or what it was meant for has gone: a normal part of navigating.
    Stale(String),
    Hung(String),
    Crashed,
    Failed(Error),
}

/// A command on its way.
#[derive(Debug)]
#[must_use]
pub(super) struct Ticket {
    id: u64,
    session: Option<String>,
    /// Whether the page's thread must answer it. The browser holds such commands while it navigates.
    needs_page: bool,
}

impl Halt {
    pub fn into_error(self, method: &str) -> Error {
        let message = match self {
            Self::Failed(error) => return error,
            Self::Stale(message) | Self::Hung(message) => message,
            Self::Crashed => "the tab crashed".to_owned(),
        };
        Error::Protocol { method: method.to_owned(), message }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Browser {
    pub async fn launch(setup: Arc<Setup>) -> Result<Self> {
        let (process, mut connection, info) = launch(&setup.config).await?;
        let painter = Painter::new(painting::is_on_demand(&setup.config, info.headless_shell));
        if !setup.config.is_joined() {
            connection.send(None, &workers::auto_attach(&["page", "shared_worker", "service_worker"]));
        }
        // In somebody else's browser, only the requests of our own tabs may be touched.
        if setup.config.attach.is_none() {
            connection.send(None, &super::intercept::enable(&setup));
        }
        Ok(Self {
            setup,
            connection,
            _process: process,
            access: Access::Exploring,
            context: None,
            hooks: String::new(),
            tabs: Vec::new(),
            workers: Vec::new(),
            requests: Requests::default(),
            sockets: Sockets::default(),
            exchanges: Exchanges::default(),
            login_origins: FxHashSet::default(),
            log: StepLog::default(),
            witness: Witness::default(),
            traffic: Traffic::default(),
            maps: Maps::default(),
            activity: 0,
            quiet_since: Instant::now(),
            steps: 0,
            handles: Vec::new(),
            points: Points::default(),
            pointer_on_page: false,
            painter,
            replies: FxHashMap::default(),
        })
    }

    /// Replaces the browser context with a clean one that has one blank tab.
    pub async fn new_context(&mut self) -> Result<(), Halt> {
        self.drop_context();
        let create = target::CreateBrowserContextParams::builder().dispose_on_detach(true).build();
        let created: Value = self.command_browser(&create).await?;
        let context = created["browserContextId"].as_str().unwrap_or_default().to_owned();
        self.context = Some(context.clone());
        let mut downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
        downloads.browser_context_id = Some(context.clone().into());
        self.connection.send(None, &downloads);
        // A person's browser allows this unasked. Without it, every "Copy" button would seem broken.
        let mut copying = SetPermissionParams::new(
            PermissionDescriptor::new("clipboard-write"),
            PermissionSetting::Granted,
        );
        copying.browser_context_id = downloads.browser_context_id;
        self.connection.send(None, &copying);
        self.restore_storage().await?;
        let mut tab = target::CreateTargetParams::new("about:blank");
        tab.browser_context_id = Some(context.into());
        self.command_browser::<_, Value>(&tab).await?;
        if !self.wait_until(Instant::now() + BROWSER_LIMIT, |browser| !browser.tabs.is_empty()).await? {
            return Err(Error::BrowserLost("it opened no tab".into()).into());
        }
        // The reply also shows that the tab's set-up is through, which a navigation would overtake.
        let timezone = self.setup.config.timezone.clone().unwrap_or_default();
        match self.command::<_, Value>(&emulation::SetTimezoneOverrideParams::new(&timezone)).await {
            Err(Halt::Stale(_)) if !timezone.is_empty() => {
                Err(Error::InvalidSetting(format!("timezone {timezone:?} is no name like Europe/Paris"))
                    .into())
            }
            result => result.map(drop),
        }
    }

    /// Ends a tab that froze or crashed, and reports the step that did it.
    pub async fn give_up_tab(&mut self, kind: SignalKind, message: String) -> Reaction {
        let url = self.tabs.last().map(|tab| tab.url().to_owned()).unwrap_or_default();
        let mut signal = Signal::on_page(kind, message.clone(), &url);
        let dialog = self.log.dialogs.last().map(|text| format!("; the last dialog said: {text}"));
        signal = signal
            .backed_by(EvidenceSource::Page, format!("on {url}, {message}{}", dialog.unwrap_or_default()));
        let mut reaction = Reaction { signals: vec![signal], is_dead: true, ..Reaction::default() };
        // With no tab left, testifying asks the browser nothing, and so cannot fail.
        self.tabs.clear();
        let _ = self.testify(&mut reaction).await;
        self.drop_context();
        reaction
    }

    pub fn tab(&self) -> Result<&Tab, Halt> {
        self.tabs.last().ok_or_else(|| Halt::Stale("the tab was closed".into()))
    }

    pub fn close_tab(&mut self, index: usize) {
        self.connection.send(None, &target::CloseTargetParams::new(self.tabs[index].id().to_owned()));
        self.forget_tab(index);
    }

    pub fn forget_tab(&mut self, index: usize) {
        let tab = self.tabs.remove(index);
        self.requests.forget(|_, request| tab.frame(&request.frame).is_some());
        self.activity += 1;
    }

    /// Sends a command that the active tab's page must answer.
    pub fn ask<C: Command>(&mut self, command: &C) -> Result<Ticket, Halt> {
        let session = self.tab()?.session.clone();
        Ok(self.ticket(Some(session), true, command))
    }

    /// Sends a command about the active tab that the browser answers itself, and awaits the reply.
    pub async fn command<C: Command, T: DeserializeOwned>(&mut self, command: &C) -> Result<T, Halt> {
        let session = self.tab()?.session.clone();
        let ticket = self.ticket(Some(session), false, command);
        self.reply(ticket).await
    }

    pub async fn command_browser<C: Command, T: DeserializeOwned>(&mut self, command: &C) -> Result<T, Halt> {
        let ticket = self.ticket(None, false, command);
        self.reply(ticket).await
    }

    /// Sends a command to the active tab, and wants no reply.
    pub fn tell<C: Command>(&mut self, command: &C) {
        if let Some(tab) = self.tabs.last() {
            self.connection.send(Some(&tab.session), command);
        }
    }

    /// Starts a call to the agent in a frame of the active tab. See `calls` in `agent/main.js`.
    pub fn ask_agent(&mut self, frame: &str, name: &str, argument: Value) -> Result<Ticket, Halt> {
        let command = agent_call(self.agent_of(frame)?, name, argument);
        self.ask(&command)
    }

    pub async fn call_agent<T: DeserializeOwned>(
        &mut self,
        frame: &str,
        name: &str,
        argument: Value,
    ) -> Result<T, Halt> {
        let ticket = self.ask_agent(frame, name, argument)?;
        self.agent_reply(ticket).await
    }

    pub fn call_and_forget(&mut self, session: &str, agent: &Context, name: &str) {
        self.connection.send(Some(session), &agent_call(agent, name, Value::Null));
    }

    pub fn agent_of(&self, frame: &str) -> Result<&Context, Halt> {
        let agent = self.tab()?.frame(frame).and_then(|frame| frame.agent.as_ref());
        agent.ok_or_else(|| Halt::Stale("its document has gone".into()))
    }

    pub async fn agent_reply<T: DeserializeOwned>(&mut self, ticket: Ticket) -> Result<T, Halt> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Called {
            result: Returned,
            exception_details: Option<Exception>,
        }
        #[derive(Deserialize)]
        struct Returned {
            value: Option<Value>,
        }
        let called: Called = self.reply(ticket).await?;
        let fault = |message| Error::Protocol { method: "a call in the page".into(), message };
        let mut json = match (called.exception_details, called.result.value) {
            (None, Some(Value::String(json))) => json.into_bytes(),
            (exception, _) => {
                return Err(fault(exception.map(|thrown| thrown.message()).unwrap_or_default()).into());
            }
        };
        mend_surrogates(&mut json);
        serde_json::from_slice(&json).map_err(|error| fault(error.to_string()).into())
    }

    pub async fn reply<T: DeserializeOwned>(&mut self, ticket: Ticket) -> Result<T, Halt> {
        let abandoned = |browser: &Self| {
            ticket.session.as_ref().is_some_and(|session| {
                match browser.tabs.iter().find(|tab| tab.session == *session) {
                    Some(tab) => ticket.needs_page && tab.navigation == Navigation::Started,
                    None => browser.workers.iter().all(|worker| worker.session != *session),
                }
            })
        };
        let over = |browser: &Self| browser.is_answered(&ticket) || abandoned(browser);
        let ended = match ticket.needs_page {
            true => self.wait_for_page(over).await?,
            false => self.wait_until(Instant::now() + BROWSER_LIMIT, over).await?,
        };
        match self.replies.remove(&ticket.id).flatten() {
            Some(Message { result: Some(result), .. }) => {
                serde_json::from_str(result.get()).map_err(|error| {
                    Error::Protocol { method: "a command".into(), message: error.to_string() }.into()
                })
            }
            Some(refused) => Err(Halt::Stale(refused.error.map(|error| error.message).unwrap_or_default())),
            None if ended => Err(Halt::Stale("the page has moved on".into())),
            None if ticket.needs_page => {
                Err(Halt::Hung(format!("the page did not respond for {} s", FROZEN_AFTER.as_secs())))
            }
            None => {
                Err(Error::BrowserLost(format!("it answered nothing for {} s", BROWSER_LIMIT.as_secs()))
                    .into())
            }
        }
    }

    /// Handles what the browser sends until `done` holds, or until `deadline`, which gives false.
    pub async fn wait_until(
        &mut self,
        deadline: Instant,
        done: impl Fn(&Self) -> bool,
    ) -> Result<bool, Halt> {
        let mut frame_due = self.painter.next_due();
        loop {
            if self.tabs.iter().any(|tab| tab.crashed) {
                return Err(Halt::Crashed);
            }
            if self.log.dialogs.len() >= MOST_DIALOGS {
                return Err(Halt::Hung(format!("the page opened {MOST_DIALOGS} dialogs in a row")));
            }
            if done(self) {
                return Ok(true);
            }
            if frame_due.is_some_and(|due| due <= Instant::now()) {
                self.keep_pace();
                frame_due = self.painter.next_due();
            }
            if self.log.held.until().is_some_and(|until| until <= Instant::now()) {
                self.fail_held_calls();
                continue;
            }
            let wake = frame_due.into_iter().chain(self.log.held.until()).fold(deadline, Instant::min);
            let Ok(received) = tokio::time::timeout_at(wake, self.connection.receive()).await else {
                if wake == deadline {
                    return Ok(false);
                }
                continue;
            };
            let message = received.map_err(|_| Error::BrowserLost("its process ended".into()))?;
            match message.id {
                None => self.handle_event(message),
                Some(id) => match self.replies.get_mut(&id) {
                    Some(reply) => *reply = Some(message),
                    None => {
                        self.note_drawn(id);
                        self.note_body(id, &message);
                    }
                },
            }
            // A page that never stops talking must not keep us past the deadline.
            if Instant::now() > deadline && !done(self) {
                return Ok(false);
            }
        }
    }

    pub fn is_answered(&self, ticket: &Ticket) -> bool {
        self.replies.get(&ticket.id).is_none_or(Option::is_some)
    }

    /// Forgets the commands of a step that was cut short.
    pub fn forget_replies(&mut self) {
        self.replies.clear();
    }

    pub fn ticket<C: Command>(&mut self, session: Option<String>, needs_page: bool, command: &C) -> Ticket {
        let id = self.connection.send(session.as_deref(), command);
        self.replies.insert(id, None);
        Ticket { id, session, needs_page }
    }

    pub fn drop_context(&mut self) {
        if let Some(context) = self.context.take() {
            self.connection.send(None, &target::DisposeBrowserContextParams::new(context));
        }
        self.tabs.clear();
        self.requests.forget(|_, _| true);
        self.workers.clear();
        self.sockets.close_all();
        self.exchanges = Exchanges::default();
        self.witness = Witness::default();
        self.traffic = Traffic::default();
        self.log = StepLog::default();
    }
}

/// JSON is JavaScript too, and data there. Passed as arguments, each value would be compiled apart.
fn agent_call(agent: &Context, name: &str, argument: Value) -> EvaluateParams {
    let mut call = EvaluateParams::new(format!("domgym.call({}, {argument})", json!(name)));
    call.unique_context_id = Some(agent.unique.clone());
    call.await_promise = Some(true);
    call
}

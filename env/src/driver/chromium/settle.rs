//! A step from start to end: give the input, then alternate between the network, which is watched
//! here, and the page's own work, which the agent runs, until neither has anything left.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page;
use chromiumoxide::cdp::js_protocol::profiler::TakePreciseCoverageParams;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::browser::{Browser, Halt};
use super::coverage::Coverage;
use super::reading::Reading;
use super::tabs::{Navigation, Tab};
use crate::action::{Interaction, PageVerb, Verb, Wait};
use crate::driver::{Access, Reaction};
use crate::error::Error;
use crate::page::{Control, Role};

const STEP_LIMIT: Duration = Duration::from_secs(10);
pub(super) const START_LIMIT: Duration = Duration::from_secs(30);
/// How long past its limit a step goes on trying to read a page that keeps changing documents.
const READING_LIMIT: Duration = Duration::from_secs(5);
/// How long a navigation or popup that the page has asked for may take to begin.
const BEGIN_LIMIT: Duration = Duration::from_millis(500);
/// A page that keeps sending itself on is read as it is after this many documents.
const MOST_NAVIGATIONS: u32 = 6;
/// The page's time that a step takes at the least, and that `wait` takes, in milliseconds.
const STEP_TIME: u32 = 500;
const WAIT_TIME: u32 = 2000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Settling {
    limit: Duration,
    least: u32,
    /// Whether the page was given input, which makes an overlay an invited one.
    acted: bool,
}

pub(super) const LOADING: Settling = Settling { limit: START_LIMIT, least: STEP_TIME, acted: false };

/// A call to the agent that goes out with the first round of settling, which saves a round trip.
#[derive(Debug, Default)]
pub(super) struct FirstCall {
    call: Option<(&'static str, Value)>,
    /// Null if the page moved on before it could answer.
    pub result: Value,
}

impl FirstCall {
    pub fn new(name: &'static str, argument: Value) -> Self {
        Self { call: Some((name, argument)), result: Value::Null }
    }
}

/// The agent's answer to `settle`.
#[derive(Debug, Deserialize)]
struct Settled {
    first: Option<Value>,
    pending: Option<String>,
    worked: bool,
    reading: Option<Reading>,
}

impl Browser {
    pub(super) async fn step(&mut self, input: &Interaction<&Control>) -> Result<Reaction, Halt> {
        self.forget_replies();
        self.requests.begin_step();
        self.log.is_visit = matches!(input, Interaction::Open(_));
        let active = self.tab()?.session.clone();
        let mut first = FirstCall::default();
        let given = match self.call_for(input).filter(|_| self.can_call_first()) {
            Some((handle, name, mut argument)) => {
                argument["handle"] = handle.into();
                first = FirstCall::new(name, argument);
                Ok(())
            }
            None => self.give(input).await,
        };
        let obstacle = match given {
            Ok(()) => None,
            // Focusing or choosing may itself send the page on, before the call can return.
            Err(Halt::Stale(_)) if self.tab().is_ok_and(|tab| tab.navigation != Navigation::Idle) => None,
            Err(Halt::Stale(obstacle)) => Some(obstacle),
            Err(halt) => return Err(halt),
        };
        let (least, acted) = match input {
            Interaction::Page(PageVerb::Wait) | Interaction::Wait(Wait::Request) => (WAIT_TIME, false),
            Interaction::Wait(Wait::RealClock(_)) => (0, false),
            Interaction::Open(_)
            | Interaction::Wait(Wait::Pause(_))
            | Interaction::Page(PageVerb::ScrollDown | PageVerb::ScrollUp)
            | Interaction::On(_, Verb::PaneDown | Verb::PaneUp) => (STEP_TIME, false),
            _ => (STEP_TIME, true),
        };
        let limit = if least == 0 { Duration::ZERO } else { STEP_LIMIT };
        let mut reaction = self.settle_after(&mut first, Settling { limit, least, acted }).await?;
        let obstacle = obstacle.or_else(|| first.result["obstacle"].as_str().map(str::to_owned));
        reaction.navigated |= self.tabs.last().is_some_and(|tab| tab.session != active);
        // Choosing and dragging can fail when they are half done.
        let chooses = matches!(input, Interaction::Select(list, _) if list.role != Role::Slider);
        reaction.was_withheld = obstacle.is_some() && !chooses && !matches!(input, Interaction::Drag(..));
        reaction.obstacle = obstacle.or(reaction.obstacle);
        Ok(reaction)
    }

    /// Whether settling would begin at once, with a single call to the only frame.
    pub(super) fn can_call_first(&self) -> bool {
        let is_plain = |tab: &Tab| matches!(&tab.frames[..], [top] if top.agent.is_some());
        self.tabs.last().is_some_and(is_plain)
            && self.network_wait().is_none()
            && self.log.file_input.is_none()
    }

    pub(super) async fn settle(&mut self, settling: Settling) -> Result<Reaction, Halt> {
        self.settle_after(&mut FirstCall::default(), settling).await
    }

    pub(super) async fn settle_after(
        &mut self,
        first: &mut FirstCall,
        settling: Settling,
    ) -> Result<Reaction, Halt> {
        self.steps += 1;
        let deadline = Instant::now() + settling.limit;
        let mut earlier = Reading::default();
        let mut network_idle = false;
        let mut text_before_blocks = None;
        let mut reading = loop {
            match self.settle_round(first, settling, deadline, &mut network_idle, &mut earlier).await {
                Ok(Some(reading)) if self.fail_held_calls() => {
                    earlier.reacted |= reading.reacted;
                    (earlier.page.notices, text_before_blocks) =
                        (reading.page.notices, Some(reading.page.text));
                }
                Ok(Some(reading)) => break reading,
                Ok(None) => {}
                Err(Halt::Stale(_)) if self.tabs.is_empty() => {
                    return Ok(Reaction { is_dead: true, navigated: true, ..Reaction::default() });
                }
                Err(Halt::Stale(cause)) if Instant::now() > deadline + READING_LIMIT => {
                    self.warn(format!("the page could not be read: {cause}"));
                    let mut unread = Reading::default();
                    unread.page.url = self.tab()?.url().to_owned();
                    unread.page.can_go_back = self.tabs.len() > 1;
                    break unread;
                }
                Err(Halt::Stale(_)) => {
                    let activity = self.activity;
                    self.wait_until(Instant::now() + Duration::from_millis(2), |it| it.activity != activity)
                        .await?;
                }
                Err(halt) => return Err(halt),
            }
        };
        let functions = self.take_coverage().await?;
        self.fail_held_calls();
        self.connection.flush().await.map_err(|_| Error::BrowserLost("its process ended".into()))?;

        let log = std::mem::take(&mut self.log);
        if log.app_down {
            return Err(Error::Unreachable {
                url: self.setup.config.url.clone(),
                cause: "connection refused".into(),
            }
            .into());
        }
        let page = &mut reading.page;
        page.failed_requests = log.failed_requests;
        page.warnings.extend(log.warnings);
        page.hindrances = log.hindrances;
        earlier.page.notices.retain(|notice| !page.notices.contains(notice));
        page.notices.splice(0..0, earlier.page.notices.into_iter().chain(log.dialogs.iter().cloned()));
        Ok(Reaction {
            ignored_blocks: text_before_blocks.is_some_and(|text| !text.is_empty() && text == page.text),
            page: reading.page,
            probe: reading.probe,
            functions,
            obstacle: log.refusal.filter(|_| log.navigations == 0),
            navigated: log.navigations > 0,
            reacted: reading.reacted || earlier.reacted,
            had_effect: log.had_effect || !log.dialogs.is_empty(),
            had_dialog: !log.dialogs.is_empty(),
            ..Reaction::default()
        })
    }

    /// Waits for the network, then lets each frame work. Gives the reading once nothing is left.
    async fn settle_round(
        &mut self,
        first: &mut FirstCall,
        settling: Settling,
        deadline: Instant,
        network_idle: &mut bool,
        earlier: &mut Reading,
    ) -> Result<Option<Reading>, Halt> {
        let before_waiting = self.activity;
        let was_busy = self.network_wait().is_some();
        let in_time = self.await_network(deadline).await? && self.log.navigations < MOST_NAVIGATIONS;
        self.answer_file_chooser().await?;
        let activity = self.activity;
        let mut top = None;
        if in_time && !settling.limit.is_zero() {
            let frames = self.observed_frames()?;
            let request = json!({
                "first": first.call.take(),
                "step": self.steps,
                "least": settling.least,
                "mayWrite": self.access != Access::Exploring,
                "acted": settling.acted,
                "networkIdle": std::mem::take(network_idle) && !was_busy && activity == before_waiting,
                "thenRead": frames.len() == 1,
            });
            let ask = |frame: &String| self.ask_agent(frame, "settle", request.clone());
            let tickets: Vec<_> = frames.iter().map(ask).collect::<Result<_, _>>()?;
            let (mut pending, mut worked) = (None, false);
            for ticket in tickets {
                let settled: Settled = self.agent_reply(ticket).await?;
                (pending, top) = (pending.or(settled.pending), settled.reading);
                worked |= settled.worked;
                settled.first.into_iter().for_each(|result| first.result = result);
            }
            let network_moved =
                self.activity != activity || self.network_wait().is_some() || self.log.file_input.is_some();
            // Work in one frame may have posted a message to another.
            let again = pending.is_some() || network_moved || (worked && frames.len() > 1);
            if again && Instant::now() < deadline {
                *network_idle = !network_moved;
                if let Some(early) = top {
                    earlier.reacted |= early.reacted;
                    earlier.page.notices = early.page.notices;
                }
                return Ok(None);
            }
            if let Some(pending) = pending {
                self.warn(format!(
                    "the page was still busy with {pending} after {} s",
                    settling.limit.as_secs()
                ));
            }
        }
        let mut reading = self.read(top, settling.acted).await?;
        self.complete(&mut reading.page).await?;
        Ok(Some(reading))
    }

    /// Until when the network is worth waiting for, if it is at all. `Some(None)` is for as long as it takes.
    fn network_wait(&self) -> Option<Option<Instant>> {
        let tab = self.tabs.last()?;
        match tab.navigation {
            Navigation::Started => Some(None),
            Navigation::Requested(at) => Some(Some(at + BEGIN_LIMIT)),
            Navigation::Idle => {
                match self.requests.next_deadline().into_iter().chain(self.sockets.next_deadline()).min() {
                    Some(until) => Some(Some(until)),
                    // A document that waits for a request of no interest to us may never fire `load`.
                    None if (tab.loading && self.requests.count() == 0) || self.log.popups_expected > 0 => {
                        Some(Some(self.quiet_since + BEGIN_LIMIT))
                    }
                    None => None,
                }
            }
        }
    }

    /// Waits until nothing is on its way. False, with a warning that says what was, at the deadline.
    async fn await_network(&mut self, deadline: Instant) -> Result<bool, Halt> {
        loop {
            self.quiet_since = Instant::now();
            let wait = self.network_wait();
            let Some(until) = wait else { return Ok(true) };
            let until = until.map_or(deadline, |until| until.min(deadline));
            if self.wait_until(until, |browser| browser.network_wait() != wait).await? {
                continue;
            }
            let now = Instant::now();
            let Some(tab) = self.tabs.last_mut() else { return Ok(true) };
            if now >= deadline {
                let stuck = std::mem::replace(&mut tab.navigation, Navigation::Idle) == Navigation::Started;
                let pending = self.requests.routes().join(", ");
                if stuck {
                    self.tell(&page::StopLoadingParams::default());
                }
                self.warn(format!("the step reached its time limit while waiting for: {pending}"));
                return Ok(false);
            }
            if self.sockets.give_up_overdue(now) {
                continue;
            }
            match (tab.navigation, self.requests.next_deadline()) {
                (Navigation::Idle, Some(_)) => {
                    for route in self.requests.give_up_overdue(now) {
                        self.warn(format!("{route} is slow or stays open, so steps do not wait for it"));
                    }
                }
                _ => (tab.navigation, tab.loading, self.log.popups_expected) = (Navigation::Idle, false, 0),
            }
        }
    }

    async fn take_coverage(&mut self) -> Result<Vec<u64>, Halt> {
        if !self.setup.config.coverage {
            return Ok(Vec::new());
        }
        let ticket = self.ask(&TakePreciseCoverageParams::default())?;
        match self.reply::<Coverage>(ticket).await {
            Ok(coverage) => Ok(coverage.keys().collect()),
            Err(Halt::Stale(_)) => Ok(Vec::new()),
            Err(halt) => Err(halt),
        }
    }
}

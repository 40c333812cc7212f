//! Waits until the page has finished reacting. It alternates between the network, which is watched here, and
//! the page's own work, which the agent runs, until neither has anything left.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::coverage::take_coverage;
use super::navigate::START_LIMIT;
use super::read::{Reading, add_tab_state, observed_frames, read_tab};
use super::upload::answer_file_chooser;
use super::{Browser, Interrupt, Result, SentInput, await_input};
use crate::driver::chromium::targets::{Navigation, Tab};
use crate::driver::{Access, Reaction};
use crate::error::Error;

/// How long past its limit a step goes on trying to read a page that keeps changing documents.
const READING_LIMIT: Duration = Duration::from_secs(5);
/// How long a navigation or popup that the page has asked for may take to begin.
const BEGIN_LIMIT: Duration = Duration::from_millis(500);
/// A page that keeps sending itself on is read as it is after this many documents.
const MOST_NAVIGATIONS: u32 = 6;
/// The page's time that a step takes at the least, in milliseconds.
pub(crate) const STEP_TIME: u32 = 500;

/// One wait for the page, which may take several rounds.
#[derive(Debug, Default)]
pub(crate) struct Settling {
    limit: Duration,
    /// The least of the page's time that passes, in milliseconds.
    least: u32,
    /// Whether the page was given input, which makes an overlay an invited one.
    acted: bool,
    pub input: Option<SentInput>,
    /// A call to the agent that goes out with the first round, which saves a round trip.
    pub first_call: Option<(&'static str, Value)>,
    /// Null if the page moved on before it could answer that call.
    pub first_result: Value,
    /// Whether the network did nothing during the last round.
    network_idle: bool,
    /// What earlier rounds read.
    reacted: bool,
    notices: Vec<String>,
}

impl Settling {
    pub fn new(limit: Duration, least: u32, acted: bool) -> Self {
        Self { limit, least, acted, ..Self::default() }
    }

    pub fn of_loading() -> Self {
        Self::new(START_LIMIT, STEP_TIME, false)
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

/// Whether settling would begin at once, with a single call to the only frame.
pub(crate) fn can_call_first(browser: &Browser) -> bool {
    let is_plain = |tab: &Tab| matches!(&tab.frames[..], [top] if top.agent.is_some());
    browser.targets.tabs.last().is_some_and(is_plain)
        && network_wait(browser).is_none()
        && browser.log.file_input.is_none()
}

pub(crate) async fn settle(browser: &mut Browser, settling: &mut Settling) -> Result<Reaction> {
    browser.steps += 1;
    let deadline = Instant::now() + settling.limit;
    let mut text_before_blocks = None;
    let mut reading = loop {
        match settle_round(browser, settling, deadline).await {
            Ok(Some(reading)) if browser.network.fail_held_calls(&mut browser.connection) => {
                settling.reacted |= reading.reacted;
                (settling.notices, text_before_blocks) = (reading.page.notices, Some(reading.page.text));
            }
            Ok(Some(reading)) => break reading,
            Ok(None) => {}
            Err(Interrupt::Stale(_)) if browser.targets.tabs.is_empty() => {
                return Ok(Reaction { is_dead: true, navigated: true, ..Reaction::default() });
            }
            Err(Interrupt::Stale(cause)) if Instant::now() > deadline + READING_LIMIT => {
                browser.log.warn(format!("the page could not be read: {cause}"));
                let mut unread = Reading::default();
                unread.page.url = browser.tab()?.url().to_owned();
                unread.page.can_go_back = browser.targets.tabs.len() > 1;
                break unread;
            }
            Err(Interrupt::Stale(_)) => {
                let activity = browser.targets.activity;
                browser.wait_for(Duration::from_millis(2), |it| it.targets.activity != activity).await?;
            }
            Err(interrupt) => return Err(interrupt),
        }
    };
    let functions = take_coverage(browser).await?;
    browser.network.fail_held_calls(&mut browser.connection);
    browser.connection.flush().await.map_err(|_| Error::BrowserLost("its process ended".into()))?;

    let log = browser.take_log();
    if log.app_down {
        let url = browser.setup.config.url.clone();
        return Err(Error::Unreachable { url, cause: "connection refused".into() }.into());
    }
    let page = &mut reading.page;
    page.failed_requests = log.failed_requests;
    page.warnings.extend(log.warnings);
    page.hindrances = log.hindrances.into_iter().collect();
    settling.notices.retain(|notice| !page.notices.contains(notice));
    page.notices.splice(0..0, settling.notices.drain(..).chain(log.dialogs.iter().cloned()));
    Ok(Reaction {
        ignored_blocks: text_before_blocks.is_some_and(|text| !text.is_empty() && text == page.text),
        page: reading.page,
        fit: reading.fit,
        probe: reading.probe,
        functions,
        activity: log.activity,
        obstacle: log.refusal.filter(|_| log.navigations == 0),
        navigated: log.navigations > 0,
        reacted: reading.reacted || settling.reacted,
        had_effect: log.had_effect || !log.dialogs.is_empty(),
        had_dialog: !log.dialogs.is_empty(),
        ..Reaction::default()
    })
}

/// Waits for the network, then lets each frame work. Gives the reading once nothing is left.
async fn settle_round(
    browser: &mut Browser,
    settling: &mut Settling,
    deadline: Instant,
) -> Result<Option<Reading>> {
    browser.log.is_covered = false;
    // The agent can wait for the input itself, if it is sure to get ours and nobody else's.
    if let Some(sent) = settling.input.take_if(|_| !(browser.painter.on_demand && can_call_first(browser))) {
        await_input(browser, sent.commands).await?;
    }
    let sent = settling.input.take();
    let before_waiting = browser.targets.activity;
    let was_busy = network_wait(browser).is_some();
    let in_time = await_network(browser, deadline).await? && browser.log.navigations < MOST_NAVIGATIONS;
    answer_file_chooser(browser).await?;
    let activity = browser.targets.activity;
    let mut top = None;
    if in_time && !settling.limit.is_zero() {
        let frames = observed_frames(browser)?;
        let request = json!({
            "after": sent.as_ref().map(|sent| sent.last_event),
            "hoverRules": (browser.log.navigations > 0).then_some(&browser.targets.hover_rules),
            "first": settling.first_call.take(),
            "step": browser.steps,
            "least": settling.least,
            "mayWrite": browser.access != Access::Exploring,
            "acted": settling.acted,
            "networkIdle": std::mem::take(&mut settling.network_idle) && !was_busy && activity == before_waiting,
            "isFrameStuck": browser.painter.is_stuck(&browser.targets),
            "thenRead": frames.len() == 1,
            "announcesRead": browser.setup.config.coverage,
        });
        let send = |frame: &String| browser.send_to_agent(frame, "settle", request.clone());
        let commands: Vec<_> = frames.iter().map(send).collect::<Result<_, _>>()?;
        let (mut pending, mut worked) = (None, false);
        for command in commands {
            let settled: Settled = browser.agent_reply(command).await?;
            (pending, top) = (pending.or(settled.pending), settled.reading);
            worked |= settled.worked;
            settled.first.into_iter().for_each(|result| settling.first_result = result);
        }
        await_input(browser, sent.map(|sent| sent.commands).unwrap_or_default()).await?;
        let network_moved = browser.targets.activity != activity
            || network_wait(browser).is_some()
            || browser.log.file_input.is_some();
        // Work in one frame may have posted a message to another.
        let again = pending.is_some() || network_moved || (worked && frames.len() > 1);
        if again && Instant::now() < deadline {
            // Input that came late may have begun requests that are yet to be reported.
            settling.network_idle = !network_moved && pending.as_deref() != Some("the input");
            if let Some(early) = top {
                browser.targets.hover_rules.extend(early.hover_rules);
                settling.reacted |= early.reacted;
                settling.notices = early.page.notices;
            }
            return Ok(None);
        }
        if let Some(pending) = pending {
            let seconds = settling.limit.as_secs();
            browser.log.warn(format!("the page was still busy with {pending} after {seconds} s"));
        }
    }
    let mut reading = read_tab(browser, top, settling.acted).await?;
    browser.targets.hover_rules.append(&mut reading.hover_rules);
    add_tab_state(browser, &mut reading.page).await?;
    Ok(Some(reading))
}

/// What the network is worth waiting for.
#[derive(Debug, Clone, Copy, PartialEq)]
enum NetworkWait {
    /// A document that is on its way, for as long as it takes.
    Document,
    /// A request, a socket's reply, or a navigation that has yet to begin.
    Until(Instant),
    /// A `load` event or a popup, until nothing has changed for [`BEGIN_LIMIT`].
    Quiet,
}

fn network_wait(browser: &Browser) -> Option<NetworkWait> {
    let (tab, network) = (browser.targets.tabs.last()?, &browser.network);
    match tab.navigation {
        Navigation::Started => Some(NetworkWait::Document),
        Navigation::Requested(at) => Some(NetworkWait::Until(at + BEGIN_LIMIT)),
        Navigation::Idle => {
            let due =
                network.requests.next_deadline().into_iter().chain(network.sockets.next_deadline()).min();
            // A document that waits for a request of no interest to us may never fire `load`.
            let expects_more =
                (tab.loading && network.requests.count() == 0) || browser.log.popups_expected > 0;
            due.map(NetworkWait::Until).or(expects_more.then_some(NetworkWait::Quiet))
        }
    }
}

/// Waits until nothing is on its way. False, with a warning that says what was, at the deadline.
async fn await_network(browser: &mut Browser, deadline: Instant) -> Result<bool> {
    loop {
        let wait = network_wait(browser);
        let until = match wait {
            None => return Ok(true),
            Some(NetworkWait::Document) => deadline,
            Some(NetworkWait::Until(until)) => until.min(deadline),
            Some(NetworkWait::Quiet) => (Instant::now() + BEGIN_LIMIT).min(deadline),
        };
        if browser.wait_until(until, |browser| network_wait(browser) != wait).await? {
            continue;
        }
        let now = Instant::now();
        let Some(tab) = browser.targets.tabs.last_mut() else { return Ok(true) };
        if now >= deadline {
            let stuck = std::mem::replace(&mut tab.navigation, Navigation::Idle) == Navigation::Started;
            let pending = browser.network.requests.routes().join(", ");
            if stuck {
                browser.notify(&page::StopLoadingParams::default());
            }
            browser.log.warn(format!("the step reached its time limit while waiting for: {pending}"));
            return Ok(false);
        }
        if browser.network.sockets.give_up_overdue(now) {
            continue;
        }
        match (tab.navigation, browser.network.requests.next_deadline()) {
            (Navigation::Idle, Some(_)) => {
                for route in browser.network.requests.give_up_overdue(now) {
                    browser.log.warn(format!("{route} is slow or stays open, so steps do not wait for it"));
                }
            }
            _ => (tab.navigation, tab.loading, browser.log.popups_expected) = (Navigation::Idle, false, 0),
        }
    }
}

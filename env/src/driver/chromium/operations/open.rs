//! Begins an episode: a clean context, a restarted task or somebody else's tab, and the start page.

use chromiumoxide::cdp::browser_protocol::{page, target};
use serde_json::{Value, json};

use super::context::clean_tab;
use super::mouse::withdraw_pointer;
use super::navigate::{forget_history, load};
use super::program;
use super::settle::{Settling, can_call_first, settle};
use super::{Browser, Interrupt, Result, items, text};
use crate::driver::Reaction;
use crate::driver::chromium::painter::Pace;
use crate::driver::chromium::targets::{Frame, Stage, Tab};
use crate::driver::chromium::{instrument, page_scripts};
use crate::error::Error;

pub(crate) async fn open(browser: &mut Browser, seed: u64, url: &str) -> Result<Reaction> {
    begin_episode(browser);
    let setup = browser.setup.clone();
    match &setup.config.tab {
        Some(_) if !browser.targets.tabs.is_empty() => {}
        Some(tab) => join_tab(browser, tab, seed).await?,
        None if browser.program.is_some() => program::await_window(browser, seed).await?,
        None if setup.task_script.is_some() => return open_task(browser, seed, url).await,
        None => {
            clean_tab(browser, seed).await?;
            load(browser, url).await?;
        }
    }
    settle(browser, &mut Settling::of_loading()).await
}

pub(super) fn begin_episode(browser: &mut Browser) {
    browser.connection.forget_replies();
    browser.network.requests.begin_step();
    browser.take_log();
    (browser.steps, browser.input.pointer) = (0, None);
    browser.painter.pace = Pace::Idle;
}

async fn open_task(browser: &mut Browser, seed: u64, url: &str) -> Result<Reaction> {
    // A task's script seeds and cleans the page itself, so the tab and often the document can stay.
    if browser.targets.tabs.len() != 1 || browser.targets.stage != Stage::InUse {
        clean_tab(browser, 0).await?;
    }
    withdraw_pointer(browser).await?;
    if browser.tab()?.url() == url && can_call_first(browser) {
        let mut restart = Settling::of_loading();
        restart.first_call = Some(("startTask", json!({"seed": seed, "fresh": false})));
        let reaction = settle(browser, &mut restart).await.map_err(as_task_error)?;
        if restart.first_result == true {
            return Ok(reaction);
        }
        browser.steps = 0;
    }
    load(browser, url).await?;
    settle(browser, &mut Settling::of_loading()).await?;
    browser.steps = 0;
    forget_history(browser);
    let started = browser.call_top_agent("startTask", json!({"seed": seed, "fresh": true})).await;
    match started.map_err(as_task_error) {
        Ok(true) => settle(browser, &mut Settling::of_loading()).await,
        Ok(false) | Err(Interrupt::Stale(_)) => {
            Err(Error::Task("its script did not start on the page".into()).into())
        }
        Err(interrupt) => Err(interrupt),
    }
}

/// Makes a tab that is already showing a page the active one.
async fn join_tab(browser: &mut Browser, id: &str, seed: u64) -> Result<()> {
    browser.hooks = page_scripts::hooks(&browser.setup, seed, browser.access);
    let command = target::AttachToTargetParams { target_id: id.to_owned().into(), flatten: Some(true) };
    let session = match browser.call_browser::<Value>(&command).await {
        Err(Interrupt::Stale(cause)) => {
            return Err(Error::BrowserLost(format!("its tab has gone: {cause}")).into());
        }
        attached => text(&attached?, "/sessionId").to_owned(),
    };
    browser.targets.tabs.push(Tab::new(&session, id));
    // The frames must be known before their worlds are announced.
    let tree: Value = browser.call_tab(&page::GetFrameTreeParams::default()).await?;
    let mut waiting = vec![&tree["frameTree"]];
    while let Some(node) = waiting.pop() {
        if let Some(parent) = node["frame"]["parentId"].as_str() {
            let (id, parent) = (text(node, "/frame/id").to_owned(), Some(parent.to_owned()));
            browser.targets.tabs[0].frames.push(Frame { id, parent, ..Frame::default() });
        }
        browser.on_commit(0, &node["frame"]);
        waiting.extend(items(&node["childFrames"]));
    }
    browser.targets.tabs[0].loading = false;
    instrument::tab(&mut browser.connection, &session, &browser.setup, &browser.hooks, &browser.painter);
    Ok(())
}

fn as_task_error(interrupt: Interrupt) -> Interrupt {
    match interrupt {
        Interrupt::Failed(Error::Protocol { message, .. }) => Error::Task(message).into(),
        interrupt => interrupt,
    }
}

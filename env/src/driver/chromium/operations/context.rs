//! Gives each episode a clean browser context with one blank tab.
//!
//! The last episode's tab is emptied and used again where nothing can be left in it, which saves starting
//! and warming a renderer. Otherwise the context is replaced.

use std::mem::take;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::{
    PermissionDescriptor, PermissionSetting, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
    SetPermissionParams,
};
use chromiumoxide::cdp::browser_protocol::{emulation, network, page, storage, target};
use chromiumoxide::cdp::js_protocol::heap_profiler;
use itertools::Itertools;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::time::timeout;

use super::mouse::withdraw_pointer;
use super::navigate::{forget_history, load, open_tab};
use super::storage::restore_storage;
use super::{Browser, Interrupt, Result};
use crate::address::origin_of;
use crate::driver::chromium::targets::{Navigation, Stage};
use crate::driver::chromium::{instrument, page_scripts};
use crate::error::Error;

/// After this long, a new context is the quicker way.
const REUSE_LIMIT: Duration = Duration::from_secs(2);
/// A renderer grows with use, and restarting its coverage walks all its memory.
const MOST_REUSES: u32 = 25;

/// Leaves one tab at `about:blank`, with no history, and no storage but the saved login.
pub(super) async fn clean_tab(browser: &mut Browser, seed: u64) -> Result<()> {
    leave_page(browser).await;
    browser.hooks = page_scripts::hooks(&browser.setup, seed, browser.access);
    browser.sources.begin_episode();
    browser.function_keys.clear();
    browser.targets.hover_rules.clear();
    let is_empty = browser.targets.stage == Stage::Blank && {
        browser.targets.stage = Stage::Emptying;
        // A worker that has yet to end could write to the storage that has just been cleared.
        matches!(timeout(REUSE_LIMIT, empty_context(browser)).await, Ok(Ok(())))
            && browser.targets.workers.is_empty()
    };
    if !is_empty {
        new_context(browser).await?;
    }
    browser.targets.stage = Stage::InUse;
    restore_storage(browser).await
}

/// Ends the episode's page, so that it can write to the app no more.
pub(crate) async fn leave_page(browser: &mut Browser) {
    if browser.targets.stage == Stage::InUse && can_reuse(browser) {
        browser.targets.stage = Stage::Emptying;
        // What the page has done since its last step is heard of only now.
        if matches!(timeout(REUSE_LIMIT, blank_tab(browser)).await, Ok(Ok(()))) && can_reuse(browser) {
            browser.targets.stage = Stage::Blank;
        }
    }
    if browser.targets.stage != Stage::Blank {
        browser.drop_context();
    }
}

/// Whether all that the episode has left in its context can be cleared.
fn can_reuse(Browser { targets, network, painter, .. }: &Browser) -> bool {
    matches!(&targets.tabs[..], [tab] if tab.navigation == Navigation::Idle && !tab.failed)
        && targets.reuses < MOST_REUSES
        && !targets.has_other_origins
        && !targets.workers.iter().any(|worker| worker.is_service_worker)
        && network.unanswered.is_empty()
        && !painter.is_stuck(targets)
}

/// Takes from the tab what belongs to it and not to an origin, and then its page.
async fn blank_tab(browser: &mut Browser) -> Result<()> {
    // Otherwise the page would ask whether it may be left, and save its state as it goes.
    browser.notify(&emulation::SetScriptExecutionDisabledParams::new(true));
    // They hold the last episode's seed.
    for script in browser.targets.tabs.iter_mut().flat_map(|tab| take(&mut tab.scripts)).collect_vec() {
        browser.notify(&page::RemoveScriptToEvaluateOnNewDocumentParams::new(script));
    }
    browser.call_top_agent::<IgnoredAny>("emptyTab", Value::Null).await?;
    withdraw_pointer(browser).await?;
    load(browser, "about:blank").await
}

/// Makes the context of a blank tab as good as new.
async fn empty_context(browser: &mut Browser) -> Result<()> {
    let (origin, tab) = (origin_of(browser.setup.scope.start()), browser.tab()?.session.clone());
    let browser_context_id = browser.targets.context.clone().map(Into::into);
    let mut commands = vec![
        browser.send(None, false, &storage::ClearCookiesParams { browser_context_id }),
        browser.send(Some(tab.clone()), false, &storage::ClearDataForOriginParams::new(origin, "all")),
        browser.send(Some(tab.clone()), false, &network::ClearBrowserCacheParams::default()),
    ];
    // Turning the cache off empties the renderer's own.
    browser.notify(&network::SetCacheDisabledParams::new(true));
    browser.notify(&network::SetCacheDisabledParams::new(false));
    // Compiled code is found again by its source, so it cannot be stale. But V8 does not count the calls of a
    // function that is assigned to a property if it was compiled earlier, and only a full collection drops it.
    if browser.setup.config.coverage {
        browser.call_page::<IgnoredAny>(&heap_profiler::CollectGarbageParams::default()).await?;
    }
    if browser.network.conditions.has_time_zone {
        browser.notify(&emulation::SetTimezoneOverrideParams::new(""));
    }
    // This also starts coverage anew, which reports each function once.
    instrument::tab(&mut browser.connection, &tab, &browser.setup, &browser.hooks, &browser.painter);
    browser.notify(&emulation::SetScriptExecutionDisabledParams::new(false));
    // Its reply shows that the tab's set-up is through, which a navigation would overtake.
    commands.push(browser.send_to_page(&page::GetFrameTreeParams::default())?);
    for command in commands {
        browser.reply::<IgnoredAny>(command).await?;
    }
    forget_history(browser);
    browser.network.end_episode();
    browser.console = Default::default();
    browser.take_log();
    browser.targets.reuses += 1;
    Ok(())
}

async fn new_context(browser: &mut Browser) -> Result<()> {
    browser.drop_context();
    let create = target::CreateBrowserContextParams::builder().dispose_on_detach(true).build();
    let created: Value = browser.call_browser(&create).await?;
    let context = created["browserContextId"].as_str().unwrap_or_default().to_owned();
    browser.targets.context = Some(context.clone());
    let mut downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
    if browser.setup.watch.lock().downloads {
        let folder = browser.downloads.folder();
        let folder =
            folder.map_err(|error| Error::BrowserLost(format!("its downloads have no folder: {error}")))?;
        downloads.download_path = Some(folder.display().to_string());
        (downloads.behavior, downloads.events_enabled) =
            (SetDownloadBehaviorBehavior::AllowAndName, Some(true));
    }
    downloads.browser_context_id = Some(context.into());
    browser.connection.send(None, &downloads);
    // A person's browser allows this unasked. Without it, every "Copy" button would seem broken.
    let mut copying =
        SetPermissionParams::new(PermissionDescriptor::new("clipboard-write"), PermissionSetting::Granted);
    copying.browser_context_id = downloads.browser_context_id;
    browser.connection.send(None, &copying);
    open_tab(browser).await?;
    // The reply also shows that the tab's set-up is through, which a navigation would overtake.
    let timezone = browser.setup.config.timezone.clone().unwrap_or_default();
    match browser.call_tab::<Value>(&emulation::SetTimezoneOverrideParams::new(&timezone)).await {
        Err(Interrupt::Stale(_)) if !timezone.is_empty() => {
            Err(Error::InvalidSetting(format!("timezone {timezone:?} is no name like Europe/Paris")).into())
        }
        result => result.map(drop),
    }
}

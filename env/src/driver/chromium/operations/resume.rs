//! Saves a tab's storage, and loads a page again with it.

use chromiumoxide::cdp::browser_protocol::page::ResetNavigationHistoryParams;
use chromiumoxide::cdp::browser_protocol::storage::ClearCookiesParams;
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::context::clean_tab;
use super::mouse::place_pointer;
use super::navigate::{forget_history, load};
use super::open::begin_episode;
use super::settle::{Settling, settle};
use super::storage::{call_storage, load_blank_page, read_cookies, set_cookies};
use super::{Browser, Result, unless_stale};
use crate::driver::chromium::input_state::Point;
use crate::driver::chromium::setup::Setup;
use crate::driver::{Load, Reaction, Storage};
use crate::error::Error;
use crate::network::{Cookie, StorageState};

/// The answer of `saveAll`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    origin: String,
    items: Option<String>,
    is_whole: bool,
}

pub(crate) async fn save(browser: &mut Browser) -> Result<Storage> {
    let (cookies, setup) = (cookies(browser).await?, browser.setup.clone());
    Ok(match call_storage::<Option<Saved>>(browser, "saveAll()").await? {
        Some(Saved { origin, items, is_whole }) => Storage {
            cookies,
            origin: Some(origin).filter(|it| *it != setup.scope.origin()),
            items,
            is_whole,
        },
        None => Storage { cookies, ..Storage::default() },
    })
}

/// The address at which the present document was loaded, and `history.length` at that time.
pub(crate) async fn document(browser: &mut Browser) -> Result<(String, u32)> {
    let (address, history): (String, u32) = call_storage(browser, "describeLoad()").await?;
    Ok((browser.setup.scope.relative(&address).to_owned(), history))
}

/// What a clean context gets before [`resume`] writes the rest.
pub(crate) fn first_state(setup: &Setup, storage: &Storage) -> StorageState {
    let origin = origin_of(setup, storage);
    let others = setup.credentials.state.origins.iter().filter(|other| other.origin != origin);
    StorageState { cookies: with_host(setup, &storage.cookies), origins: others.cloned().collect() }
}

pub(crate) async fn resume(
    browser: &mut Browser,
    seed: u64,
    saved: &Load,
    storage: &Storage,
) -> Result<Reaction> {
    begin_episode(browser);
    clean_tab(browser, seed).await?;
    let setup = browser.setup.clone();
    // Session storage belongs to a tab, so it is written in the episode's own.
    if storage.items.is_some() || !saved.is_first {
        load_blank_page(browser, &origin_of(&setup, storage)).await?;
        unless_stale(browser.call_tab::<IgnoredAny>(&ResetNavigationHistoryParams::default()).await)?;
    }
    if let Some(items) = &storage.items {
        write(browser, &format!("restoreAll({})", json!(items))).await?;
    }
    // The blank page and the one to be loaded are two entries already.
    if let entries @ 1.. = saved.history.saturating_sub(2) {
        let pad = format!("for (let entry = 0; entry < {entries}; entry++) history.pushState(null, '')");
        browser.call_page::<IgnoredAny>(&EvaluateParams::new(pad)).await?;
    }
    if let Some([x, y]) = saved.pointer {
        place_pointer(browser, Some(Point { x, y })).await?;
    }
    browser.take_log();
    (browser.steps, browser.log.is_visit) = (saved.clock, saved.is_first);
    load(browser, &setup.scope.absolute(&saved.address)).await?;
    if saved.is_first {
        forget_history(browser);
    }
    settle(browser, &mut Settling::of_loading()).await
}

pub(crate) async fn cookies(browser: &mut Browser) -> Result<Vec<Cookie>> {
    let mut cookies = read_cookies(browser).await?;
    let host = browser.setup.scope.start().host_str().unwrap_or_default();
    cookies.iter_mut().filter(|cookie| cookie.domain == host).for_each(|cookie| cookie.domain.clear());
    Ok(cookies)
}

pub(crate) async fn replace_cookies(browser: &mut Browser, cookies: &[Cookie]) -> Result<()> {
    let clear = ClearCookiesParams { browser_context_id: browser.targets.context.clone().map(Into::into) };
    browser.call_browser::<IgnoredAny>(&clear).await?;
    let cookies = with_host(&browser.setup, cookies);
    set_cookies(browser, &cookies).await
}

pub(crate) async fn replace_items(browser: &mut Browser, items: Option<&str>, any_keys: bool) -> Result<()> {
    write(browser, &format!("replaceAll({}, {any_keys})", json!(items))).await
}

async fn write(browser: &mut Browser, call: &str) -> Result<()> {
    match call_storage::<Option<String>>(browser, call).await? {
        Some(cause) => Err(Error::Snapshot(format!("the browser refused its storage: {cause}")).into()),
        None => Ok(()),
    }
}

fn origin_of(setup: &Setup, storage: &Storage) -> String {
    storage.origin.clone().unwrap_or_else(|| setup.scope.origin())
}

fn with_host(setup: &Setup, cookies: &[Cookie]) -> Vec<Cookie> {
    let mut cookies = cookies.to_vec();
    for cookie in cookies.iter_mut().filter(|cookie| cookie.domain.is_empty()) {
        setup.scope.start().host_str().unwrap_or_default().clone_into(&mut cookie.domain);
    }
    cookies
}

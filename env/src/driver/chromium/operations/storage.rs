//! Carries a login into the browser and out of it: cookies, local storage and IndexedDB.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::network::{self, CookieParam, CookiePartitionKey, TimeSinceEpoch};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use super::navigate::{START_LIMIT, forget_history, load};
use super::{Browser, Interrupt, Result, call_module, items, text, unless_gone};
use crate::driver::chromium::network::BLANK_PATH;
use crate::driver::chromium::targets::Tab;
use crate::error::Error;
use crate::network::{Cookie, OriginStorage, StorageState};

const STORAGE: &str = include_str!("../../../../page/standalone/storage.js");

/// Gives a clean, blank tab the saved login.
pub(crate) async fn restore_storage(browser: &mut Browser) -> Result<()> {
    let setup = browser.setup.clone();
    let resumed = setup.resumed.lock().clone();
    if resumed.is_none() {
        copy_attached_cookies(browser).await?;
    }
    let (saved, added) = (resumed.as_ref().unwrap_or(&setup.credentials.state), setup.added.lock().clone());
    set_cookies(browser, &[&saved.cookies[..], &added.cookies].concat()).await?;
    if saved.origins.is_empty() && added.origins.is_empty() {
        return Ok(());
    }
    for origin in saved.origins.iter().chain(&added.origins) {
        restore_origin(browser, origin).await?;
    }
    load(browser, "about:blank").await?;
    forget_history(browser);
    browser.take_log();
    (browser.console, browser.network.blocked) = Default::default();
    Ok(())
}

/// Shows an empty page of `origin`, without asking its server. False if that origin has no storage.
pub(super) async fn load_blank_page(browser: &mut Browser, origin: &str) -> Result<bool> {
    let blank = Url::parse(origin).and_then(|origin| origin.join(BLANK_PATH));
    let Some(blank) = blank.ok().filter(|url| url.scheme().starts_with("http")) else { return Ok(false) };
    load(browser, blank.as_str()).await?;
    let is_ready = |tab: &Tab| tab.url() == blank.as_str() && tab.frames[0].agent.is_some() && !tab.loading;
    let has_agent = |browser: &Browser| browser.targets.tabs.iter().any(is_ready);
    browser.wait_for(START_LIMIT, has_agent).await.map(|_| true)
}

async fn restore_origin(browser: &mut Browser, saved: &OriginStorage) -> Result<()> {
    if !load_blank_page(browser, &saved.origin).await? {
        return Ok(());
    }
    // In a literal, a key `__proto__` would not be data.
    let call = format!("writeStorage(JSON.parse({}))", json!(json!(saved).to_string()));
    let Some(cause) = call_storage::<Option<String>>(browser, &call).await? else { return Ok(()) };
    let origin = crate::address::hide_password(&saved.origin);
    Err(Error::InvalidSetting(format!("the browser refused the saved storage of {origin}: {cause}")).into())
}

async fn copy_attached_cookies(browser: &mut Browser) -> Result<()> {
    if browser.setup.config.attach.is_none() || browser.setup.config.is_guest {
        return Ok(());
    }
    let mut theirs = cookies_in(&browser.call_browser(&GetCookiesParams::default()).await?)?;
    theirs.retain(|cookie| browser.setup.scope.gets_cookies_of(&cookie.domain));
    set_cookies(browser, &theirs).await
}

pub(super) async fn set_cookies(browser: &mut Browser, cookies: &[Cookie]) -> Result<()> {
    if cookies.is_empty() {
        return Ok(());
    }
    let cookies = cookies.iter().map(parameter).collect();
    let command =
        SetCookiesParams { cookies, browser_context_id: browser.targets.context.clone().map(Into::into) };
    match browser.call_browser::<IgnoredAny>(&command).await {
        Err(Interrupt::Stale(cause)) => {
            Err(Error::InvalidSetting(format!("the browser refused the cookies: {cause}")).into())
        }
        result => result.map(drop),
    }
}

pub(super) async fn read_cookies(browser: &mut Browser) -> Result<Vec<Cookie>> {
    let command = GetCookiesParams { browser_context_id: browser.targets.context.clone().map(Into::into) };
    Ok(match browser.setup.config.is_joined() {
        true => cookies_in(&browser.call_tab(&network::GetCookiesParams::default()).await?)?,
        false => cookies_in(&browser.call_browser(&command).await?)?,
    })
}

/// Brings `state` up to date: every cookie, and the storage of the page that shows.
pub(crate) async fn save_storage(browser: &mut Browser, state: &mut StorageState) -> Result<()> {
    state.cookies = read_cookies(browser).await?;
    match call_storage::<Option<OriginStorage>>(browser, "readStorage()").await {
        Ok(Some(storage)) => {
            state.origins.retain(|known| known.origin != storage.origin);
            let is_empty = storage.local_storage.is_empty() && storage.indexed_db.is_empty();
            state.origins.extend((!is_empty).then_some(storage));
            Ok(())
        }
        Ok(None) | Err(Interrupt::Stale(_) | Interrupt::Hung(_)) => Ok(()),
        Err(interrupt) => Err(interrupt),
    }
}

pub(crate) async fn call_storage<T: DeserializeOwned>(browser: &mut Browser, call: &str) -> Result<T> {
    let top = browser.tab()?.id().to_owned();
    call_module(browser, &top, STORAGE, call).await
}

/// What makes a request to the app the browser's own: its cookies, and the user's headers and password.
pub(crate) async fn headers_for(browser: &mut Browser, url: &Url) -> Result<Vec<(String, String)>> {
    let mut headers = browser.setup.our_headers();
    if let Some((name, password)) = &browser.setup.credentials.http_auth {
        let pair = BASE64_STANDARD.encode(format!("{name}:{password}"));
        headers.push(("Authorization".into(), format!("Basic {pair}")));
    }
    let command = network::GetCookiesParams { urls: Some(vec![url.to_string()]) };
    let jar: Value = unless_gone(browser.call_tab(&command).await, Value::Null)?;
    let pair = |cookie: &Value| format!("{}={}", text(cookie, "/name"), text(cookie, "/value"));
    let pairs: Vec<_> = items(&jar["cookies"]).map(pair).collect();
    headers.extend((!pairs.is_empty()).then(|| ("Cookie".into(), pairs.join("; "))));
    Ok(headers)
}

/// The protocol gives a partition key as an object, or in older browsers as its site alone.
fn cookies_in(reply: &Value) -> Result<Vec<Cookie>, Error> {
    let read = |mut cookie: Value| {
        if let Some(key) = cookie.get("partitionKey").filter(|key| key.is_object()).cloned() {
            cookie["partitionKey"] = key["topLevelSite"].clone();
            cookie["_crHasCrossSiteAncestor"] = key["hasCrossSiteAncestor"].clone();
        }
        Cookie::deserialize(cookie)
            .map_err(|error| Error::Protocol { method: "a command".into(), message: error.to_string() })
    };
    items(&reply["cookies"]).cloned().map(read).collect()
}

fn parameter(cookie: &Cookie) -> CookieParam {
    CookieParam {
        domain: Some(cookie.domain.clone()),
        path: Some(cookie.path.clone()),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site: cookie.same_site.parse().ok(),
        expires: (cookie.expires > 0.0).then(|| TimeSinceEpoch::new(cookie.expires)),
        partition_key: (cookie.partition_key.as_ref())
            .map(|site| CookiePartitionKey::new(site, cookie.has_cross_site_ancestor.unwrap_or(true))),
        ..CookieParam::new(&cookie.name, &cookie.value)
    }
}

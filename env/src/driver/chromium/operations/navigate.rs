//! Opens a tab, and sends the active one to an address, or back.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::{page, target};
use serde_json::Value;
use tokio::time::Instant;

use super::{Browser, Interrupt, Result, unless_stale};
use crate::driver::BLANK_PATH;
use crate::driver::chromium::browser::BROWSER_LIMIT;
use crate::driver::chromium::protocol::Command;
use crate::driver::chromium::targets::Navigation;
use crate::error::Error;

/// How long a start page may take to load.
pub(crate) const START_LIMIT: Duration = Duration::from_secs(30);
const HISTORY_LIMIT: Duration = Duration::from_secs(1);
const NO_PAGE: &str = "it is a download or an empty response, not a page";

/// Opens a blank tab in a context that has none.
pub(crate) async fn open_tab(browser: &mut Browser) -> Result<()> {
    let mut tab = target::CreateTargetParams::new("about:blank");
    tab.browser_context_id = browser.targets.context.clone().map(Into::into);
    browser.call_browser::<Value>(&tab).await?;
    let is_open = browser.wait_for(BROWSER_LIMIT, |it| !it.targets.tabs.is_empty()).await?;
    if is_open { Ok(()) } else { Err(Error::BrowserLost("it opened no tab".into()).into()) }
}

/// Sends the active tab to `url`, and returns once its document has arrived.
pub(crate) async fn load(browser: &mut Browser, url: &str) -> Result<()> {
    let (url, navigations) = (url.to_owned(), browser.log.navigations);
    let navigated: Value = match browser.call_tab(&page::NavigateParams::new(url.clone())).await {
        Err(Interrupt::Failed(Error::BrowserLost(cause)))
            if browser.network.requests.count() > 0 && cause.contains("nothing") =>
        {
            return Err(Error::Unreachable { url, cause: "no response in 30 s".into() }.into());
        }
        result => result?,
    };
    if let Some(origin) = browser.log.blocked_origin.take() {
        return Err(Error::Redirected { url, origin }.into());
    }
    if navigated["isDownload"] == true && browser.downloads.is_watched() && browser.log.is_visit {
        return Ok(());
    }
    let code = navigated["errorText"].as_str().unwrap_or_default();
    let status = browser.tab()?.response.as_ref().map(|(_, status)| *status).or(browser.tab()?.status);
    let is_temporary =
        code.ends_with("RESPONSE_CODE_FAILURE") && (status == Some(429) || is_gateway_error(status));
    if code.is_empty() || is_temporary {
        // The reply comes before the document does.
        let committed = |browser: &Browser| browser.log.navigations > navigations;
        browser.wait_for(START_LIMIT, committed).await?;
        return await_history(browser, &url).await;
    }
    let cause = code.trim_start_matches("net::ERR_").replace('_', " ").to_lowercase();
    let cause = match (cause.as_str(), status) {
        _ if cause.starts_with("cert ") => return Err(Error::Certificate { url, cause }.into()),
        ("aborted", _) => browser.log.refusal.take().unwrap_or(NO_PAGE.into()),
        ("http response code failure" | "invalid auth credentials", Some(status)) => {
            format!("it answers {status} with no page")
        }
        ("unsafe port", _) => "browsers refuse to connect to this port".into(),
        ("file not found" | "too many redirects" | "ssl protocol error", _) => cause,
        _ => return Err(Error::Unreachable { url, cause }.into()),
    };
    Err(Error::StartPage { url, cause }.into())
}

/// Waits until the history has followed a load to or from one of our blank pages. The page reports its new document
/// a moment before the browser does, and a history that is reset in between keeps the blank page.
async fn await_history(browser: &mut Browser, url: &str) -> Result<()> {
    let kind = |url: &str| (url == "about:blank", url.ends_with(BLANK_PATH));
    let deadline = Instant::now() + HISTORY_LIMIT;
    while Instant::now() < deadline {
        let history =
            unless_stale(browser.call_tab::<Value>(&page::GetNavigationHistoryParams::default()).await)?;
        let present =
            |it: &Value| Some(kind(it["entries"][it["currentIndex"].as_u64()? as usize]["url"].as_str()?));
        if history.as_ref().and_then(present) == Some(kind(url)) {
            break;
        }
        browser.wait_for(Duration::from_millis(1), |_| false).await?;
    }
    Ok(())
}

/// Makes the present page the first, so that going back cannot leave the episode.
pub(crate) fn forget_history(browser: &mut Browser) {
    browser.notify(&page::ResetNavigationHistoryParams::default());
    browser.targets.tabs.iter_mut().for_each(|tab| tab.previous_entry = None);
}

pub(crate) fn go_back(browser: &mut Browser) -> Result<()> {
    match browser.tab()?.previous_entry.flatten() {
        Some(entry) => return navigate(browser, &page::NavigateToHistoryEntryParams::new(entry)),
        None if browser.targets.tabs.len() > 1 => browser.close_tab(browser.targets.tabs.len() - 1),
        None => return Err(Interrupt::stale("there is no page to go back to")),
    }
    Ok(())
}

/// Sends a command after which the step should wait for a navigation to begin.
pub(crate) fn navigate(browser: &mut Browser, command: &impl Command) -> Result<()> {
    browser.notify(command);
    if let Some(tab) = browser.targets.tabs.last_mut() {
        tab.navigation = Navigation::Requested(Instant::now());
    }
    Ok(())
}

/// Whether a proxy says that the app behind it is down or starting.
pub(crate) fn is_gateway_error(status: Option<u16>) -> bool {
    matches!(status, Some(502..=504))
}

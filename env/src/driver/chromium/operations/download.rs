//! Fetches one of the app's own files as the page's user, unseen by the page.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::io::{CloseParams, ReadParams, StreamHandle};
use chromiumoxide::cdp::browser_protocol::network::{LoadNetworkResourceOptions, LoadNetworkResourceParams};
use serde_json::Value;
use url::Url;

use super::storage::headers_for;
use super::{Browser, Interrupt, Result};
use crate::driver::chromium::protocol;

const MOST_BYTES: usize = 64 << 20;
const CHUNK_BYTES: i64 = 4 << 20;
const LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(crate) struct File {
    pub text: String,
    /// The address of its source map, if a header gives it.
    pub map_header: Option<String>,
}

pub(crate) async fn download(browser: &mut Browser, url: &Url) -> Result<Option<File>> {
    if !browser.setup.scope.owns(url) {
        return Ok(None);
    }
    // The browser loads it without our headers and password, and not at all against the page's CSP.
    let credentials = &browser.setup.credentials;
    if credentials.headers.is_empty() && credentials.http_auth.is_none() {
        match download_in_browser(browser, url).await {
            Err(Interrupt::Stale(_)) => {}
            // A file that is slow once is not waited for again.
            Err(Interrupt::Hung(_)) => return Ok(None),
            loaded => return loaded,
        }
    }
    let headers = headers_for(browser, url).await?;
    Ok(download_directly(url, headers, browser.setup.config.ignore_certificate_errors).await)
}

async fn download_in_browser(browser: &mut Browser, url: &Url) -> Result<Option<File>> {
    let mut load = LoadNetworkResourceParams::new(url.as_str(), LoadNetworkResourceOptions::new(false, true));
    load.frame_id = Some(browser.tab()?.id().to_owned().into());
    let loaded: Value = browser.call_page(&load).await?;
    let Some(stream) = loaded["resource"]["stream"].as_str().map(StreamHandle::new) else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    while bytes.len() <= MOST_BYTES {
        let read = ReadParams { size: Some(CHUNK_BYTES), ..ReadParams::new(stream.clone()) };
        let chunk: Value = browser.call_tab(&read).await?;
        bytes.extend(protocol::bytes(&chunk, "data").unwrap_or_default());
        if chunk["eof"] != false {
            break;
        }
    }
    browser.notify(&CloseParams::new(stream));
    let headers = loaded["resource"]["headers"].as_object().into_iter().flatten();
    Ok(file(&bytes, headers.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))))
}

/// It follows no redirect, so the headers go nowhere else.
async fn download_directly(url: &Url, headers: Vec<(String, String)>, trusts_all: bool) -> Option<File> {
    let request = crate::network::client(url, trusts_all).ok()?.get(url.clone()).timeout(LIMIT);
    let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    let mut response = request.send().await.ok().filter(|response| response.status().is_success())?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()?.filter(|_| bytes.len() <= MOST_BYTES) {
        bytes.extend(chunk);
    }
    let headers = response.headers().iter();
    file(&bytes, headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))))
}

fn file<'h>(bytes: &[u8], mut headers: impl Iterator<Item = (&'h str, &'h str)>) -> Option<File> {
    let header = headers.find(|(name, _)| name.to_lowercase().ends_with("sourcemap"));
    (bytes.len() <= MOST_BYTES).then(|| File {
        text: String::from_utf8_lossy(bytes).into_owned(),
        map_header: header.map(|(_, address)| address.to_owned()),
    })
}

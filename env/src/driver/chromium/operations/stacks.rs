//! Reads the scripts in a stack, and their source maps.
//!
//! The debugger is on only while it lists and reads scripts. It alone knows those that were evaluated, as
//! webpack's are in development, and those inside a page.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::io::{CloseParams, ReadParams, StreamHandle};
use chromiumoxide::cdp::browser_protocol::network::{LoadNetworkResourceOptions, LoadNetworkResourceParams};
use chromiumoxide::cdp::js_protocol::debugger;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::storage::headers_for;
use super::{Browser, Interrupt, Pending, Result, SCRIPT_SCHEME, text};
use crate::driver::chromium::protocol;
use crate::driver::chromium::sources::{
    CallFrame, ParsedScript, Position, Script, SourceMap, StackTrace, is_file,
};

const STACK_DEPTH: usize = 20;
/// The frames whose code is described: the one that threw, and enough of the app's to find its caller.
const MOST_DESCRIBED: usize = 4;
const MOST_BYTES: usize = 64 << 20;
const CHUNK_BYTES: i64 = 4 << 20;
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct File {
    pub text: String,
    /// The address of its source map, if a header gives it.
    pub map_header: Option<String>,
}

/// Moves each frame whose script has a source map to its place in the source, and describes its code.
pub(crate) async fn resolve_stack(browser: &mut Browser, stack: &mut StackTrace) -> Result<()> {
    let frames = &mut stack.call_frames;
    frames.retain(|frame| !frame.url.starts_with(SCRIPT_SCHEME));
    frames.truncate(STACK_DEPTH);
    browser.sources.prune();
    let mut found: Vec<_> = frames.iter().map(|frame| browser.sources.known(frame)).collect();
    if found.contains(&None) {
        let read = read_from_page(browser, frames, &mut found).await;
        browser.sources.listed = Vec::new();
        unless_unanswered(read)?;
    }
    let mut described = 0;
    for (frame, found) in frames.iter_mut().zip(found) {
        frame.is_library = frame.url.contains("/node_modules/");
        if found.is_none() && browser.sources.known(frame).is_none() {
            unless_unanswered(read_from_server(browser, &frame.url).await)?;
        }
        let Some((key, position)) = found.or(browser.sources.known(frame)) else { continue };
        let is_wanted =
            |frame: &CallFrame| described == 0 || (described < MOST_DESCRIBED && !frame.is_library);
        if let Some(script) = browser.sources.scripts.get_mut(&key) {
            script.place(frame, position, is_wanted);
        }
        described += usize::from(frame.shape.is_some());
    }
    Ok(())
}

async fn read_from_page(browser: &mut Browser, frames: &[CallFrame], found: &mut [Position]) -> Result<()> {
    let mut unread: Vec<(String, ParsedScript, Pending)> = Vec::new();
    let listing = browser.send_to_page(&debugger::EnableParams::default())?;
    browser.notify(&debugger::SetSkipAllPausesParams::new(true));
    let listed = browser.reply::<Value>(listing).await;
    for (frame, found) in frames.iter().zip(found).filter(|(_, found)| found.is_none()) {
        let Some(script) = browser.sources.listed_for(frame) else { continue };
        // One text has other sources at another address.
        let key = format!("{} {}", script.hash, if script.map_address.is_empty() { "" } else { &script.url });
        *found = Some((key.clone(), script.position_of(frame)));
        if !browser.sources.scripts.contains_key(&key) && unread.iter().all(|(other, ..)| *other != key) {
            let command =
                browser.send_to_page(&debugger::GetScriptSourceParams::new(script.script_id.clone()))?;
            unread.push((key, script, command));
        } else if is_file(&script.url) && browser.sources.scripts.contains_key(&key) {
            browser.sources.files.insert(script.url, key);
        }
    }
    browser.notify(&debugger::DisableParams::default());
    listed?;
    for (key, ParsedScript { url, map_address, .. }, command) in unread {
        let text = text(&browser.reply(command).await?, "/scriptSource").to_owned();
        let map = load_map(browser, &url, &map_address).await?;
        browser.sources.scripts.insert(key.clone(), Script::new(text, map));
        browser.sources.files.extend(is_file(&url).then_some((url, key)));
    }
    Ok(())
}

/// For a worker's script, and for that of a page which has been left.
async fn read_from_server(browser: &mut Browser, address: &str) -> Result<()> {
    // An inline script goes by its page's address, and to load a page again may change something.
    let Some(url) = Url::parse(address).ok().filter(|_| is_file(address)) else { return Ok(()) };
    if !browser.sources.scripts.contains_key(address) {
        let file = download(browser, &url).await?.unwrap_or_default();
        let map_address = file.map_header.as_deref().or(SourceMap::address_in(&file.text));
        let map = load_map(browser, address, map_address.unwrap_or_default()).await?;
        browser.sources.scripts.insert(address.to_owned(), Script::new(file.text, map));
    }
    browser.sources.files.insert(address.to_owned(), address.to_owned());
    Ok(())
}

async fn load_map(browser: &mut Browser, script: &str, address: &str) -> Result<Option<SourceMap>> {
    // Evaluated code need not have an address.
    let base = Url::parse(script).or(Url::parse(browser.tab()?.url()));
    let Some(base) = base.ok().filter(|_| !address.is_empty()) else { return Ok(None) };
    if let Some(json) = inline_map(address) {
        return Ok(SourceMap::parse(&json, &base));
    }
    let Ok(url) = base.join(address) else { return Ok(None) };
    Ok(download(browser, &url).await?.and_then(|file| SourceMap::parse(&file.text, &url)))
}

/// The text of a source map whose address is a `data:` URL.
pub(super) fn inline_map(address: &str) -> Option<String> {
    let (media_type, data) = address.strip_prefix("data:")?.split_once(',')?;
    let json: Vec<u8> = match media_type.ends_with(";base64") {
        true => BASE64_STANDARD.decode(data).unwrap_or_default(),
        false => percent_decode_str(data).collect(),
    };
    Some(String::from_utf8_lossy(&json).into_owned())
}

/// Fetches one of the app's own files as the page's user, unseen by the page.
async fn download(browser: &mut Browser, url: &Url) -> Result<Option<File>> {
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
pub(super) async fn download_directly(
    url: &Url,
    headers: Vec<(String, String)>,
    trusts_all: bool,
) -> Option<File> {
    let request = crate::network::client(url, trusts_all).ok()?.get(url.clone()).timeout(DOWNLOAD_LIMIT);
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

/// A frame that cannot be looked up stays as it is.
fn unless_unanswered(result: Result<()>) -> Result<()> {
    match result {
        Err(Interrupt::Stale(_) | Interrupt::Hung(_)) => Ok(()),
        result => result,
    }
}

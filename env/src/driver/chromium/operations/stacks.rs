//! Reads the scripts in a stack, and their source maps.
//!
//! The debugger is on only while it lists and reads scripts. It alone knows those that were evaluated, as
//! webpack's are in development, and those inside a page.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::js_protocol::debugger;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::download::download;
use super::{Browser, Interrupt, Pending, Result, SCRIPT_SCHEME, text};
use crate::driver::chromium::sources::{CallFrame, Found, Listed, Script, SourceMap, StackTrace, is_file};

const STACK_DEPTH: usize = 20;
/// The frames whose code is described: the one that threw, and enough of the app's to find its caller.
const MOST_DESCRIBED: usize = 4;

/// Moves each frame whose script has a source map to its place in the source, and describes its code.
pub(crate) async fn resolve_stack(browser: &mut Browser, stack: &mut StackTrace) -> Result<()> {
    let frames = &mut stack.call_frames;
    frames.retain(|frame| !frame.url.starts_with(SCRIPT_SCHEME));
    frames.truncate(STACK_DEPTH);
    browser.sources.prune(&browser.targets.context);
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

async fn read_from_page(browser: &mut Browser, frames: &[CallFrame], found: &mut [Found]) -> Result<()> {
    let mut unread: Vec<(String, Listed, Pending)> = Vec::new();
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
    for (key, Listed { url, map_address, .. }, command) in unread {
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
    if let Some((media_type, data)) = address.strip_prefix("data:").and_then(|rest| rest.split_once(',')) {
        let json = match media_type.ends_with(";base64") {
            true => BASE64_STANDARD.decode(data).unwrap_or_default(),
            false => percent_decode_str(data).collect(),
        };
        return Ok(SourceMap::parse(&String::from_utf8_lossy(&json), &base));
    }
    let Ok(url) = base.join(address) else { return Ok(None) };
    Ok(download(browser, &url).await?.and_then(|file| SourceMap::parse(&file.text, &url)))
}

/// A frame that cannot be looked up stays as it is.
fn unless_unanswered(result: Result<()>) -> Result<()> {
    match result {
        Err(Interrupt::Stale(_) | Interrupt::Hung(_)) => Ok(()),
        result => result,
    }
}

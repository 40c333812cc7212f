//! Loads the source maps of the scripts in a stack, once for each browser.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::cdp::browser_protocol::io::{CloseParams, ReadParams, StreamHandle};
use chromiumoxide::cdp::browser_protocol::network::{LoadNetworkResourceOptions, LoadNetworkResourceParams};
use rustc_hash::FxHashMap;
use serde_json::Value;
use url::Url;

use super::browser::{Browser, Halt};
use super::events::text;
use super::faults::CallFrame;
use crate::judge::{Origin, SourceMap};

const MOST_SCRIPTS: usize = 256;
const MOST_BYTES: usize = 64 << 20;
const CHUNK_BYTES: i64 = 4 << 20;

/// By the script's address. `None` if it has none that can be read.
pub(super) type Maps = FxHashMap<String, Option<SourceMap>>;

impl Browser {
    /// Moves each frame whose script has a source map to its place in the source.
    pub(super) async fn map_frames(&mut self, frames: &mut [CallFrame]) -> Result<(), Halt> {
        for frame in frames {
            if !self.maps.contains_key(&frame.url) {
                let map = match self.load_map(&frame.url).await {
                    Err(Halt::Stale(_) | Halt::Hung(_)) => continue,
                    map => map?,
                };
                if self.maps.len() == MOST_SCRIPTS {
                    self.maps.clear();
                }
                self.maps.insert(frame.url.clone(), map);
            }
            let map = self.maps.get(&frame.url).and_then(Option::as_ref);
            let found = map.and_then(|map| map.look_up(frame.line_number as u32, frame.column_number as u32));
            if let Some(Origin { file, line, column, is_library }) = found {
                (frame.source, frame.is_library) = (Some(file.to_owned()), is_library);
                (frame.line_number, frame.column_number) = (line.into(), column.into());
            }
        }
        Ok(())
    }

    async fn load_map(&mut self, script: &str) -> Result<Option<SourceMap>, Halt> {
        // An inline script goes by its page's address, and to load a page again may change something.
        let is_script = |url: &Url| crate::signal::is_script_file(url.path());
        let Some(url) = Url::parse(script).ok().filter(is_script) else { return Ok(None) };
        let Some((source, headers)) = self.download(&url).await? else { return Ok(None) };
        let mut headers = headers.as_object().into_iter().flatten();
        let header = headers.find(|(name, _)| name.to_lowercase().ends_with("sourcemap"));
        let Some(address) = header.and_then(|(_, value)| value.as_str()).or(SourceMap::address_in(&source))
        else {
            return Ok(None);
        };
        if let Some((_, data)) = address.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
            let json = STANDARD.decode(data).unwrap_or_default();
            return Ok(SourceMap::parse(&String::from_utf8_lossy(&json), &url));
        }
        let Ok(url) = url.join(address) else { return Ok(None) };
        Ok(self.download(&url).await?.and_then(|(json, _)| SourceMap::parse(&json, &url)))
    }

    /// The text and the headers of one of the app's own files, fetched with the page's cookies.
    async fn download(&mut self, url: &Url) -> Result<Option<(String, Value)>, Halt> {
        if !self.setup.scope.owns(url) {
            return Ok(None);
        }
        let mut load =
            LoadNetworkResourceParams::new(url.as_str(), LoadNetworkResourceOptions::new(false, true));
        load.frame_id = Some(self.tab()?.id().to_owned().into());
        let ticket = self.ask(&load)?;
        let mut loaded: Value = match self.reply(ticket).await {
            // A file that is slow once is not waited for again.
            Err(Halt::Hung(_)) => return Ok(None),
            loaded => loaded?,
        };
        let Some(stream) = loaded["resource"]["stream"].as_str().map(StreamHandle::new) else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        let is_whole = loop {
            let read = ReadParams { size: Some(CHUNK_BYTES), ..ReadParams::new(stream.clone()) };
            let chunk: Value = self.command(&read).await?;
            match text(&chunk, "/data") {
                data if chunk["base64Encoded"] == true => {
                    bytes.extend(STANDARD.decode(data).unwrap_or_default())
                }
                data => bytes.extend(data.bytes()),
            }
            if chunk["eof"] != false || bytes.len() > MOST_BYTES {
                break bytes.len() <= MOST_BYTES;
            }
        };
        self.tell(&CloseParams::new(stream));
        Ok(is_whole
            .then(|| (String::from_utf8_lossy(&bytes).into_owned(), loaded["resource"]["headers"].take())))
    }
}

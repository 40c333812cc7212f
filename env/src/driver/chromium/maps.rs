//! Reads the scripts in a stack, and their source maps, to say where in the source each frame is.
//!
//! The debugger is on only while it lists and reads scripts. It alone knows those that were evaluated, as
//! webpack's are in development, and those inside a page.

mod download;
mod shape;
mod source_map;
mod tokens;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::cdp::js_protocol::debugger;
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

pub(super) use self::shape::Shape;
pub(super) use self::source_map::Origin;
use self::source_map::SourceMap;
use super::browser::{Browser, Halt, Ticket};
use super::events::text;
use super::faults::CallFrame;
use crate::page::is_script_file;

const MOST_SCRIPTS: usize = 256;
/// The frames whose code is described: the one that threw, and enough of the app's to find its caller.
const MOST_DESCRIBED: usize = 4;

/// What has been read, which is kept for as long as the browser runs.
#[derive(Debug, Default)]
pub(super) struct Maps {
    /// By a hash of the text, or by the address of one that had to be downloaded.
    scripts: FxHashMap<String, Script>,
    /// The key of each script file in `context`. The app may be built anew between episodes.
    files: FxHashMap<String, String>,
    context: Option<String>,
    listed: Vec<Listed>,
}

#[derive(Debug, Default)]
struct Script {
    text: String,
    map: Option<SourceMap>,
    /// By line and column.
    shapes: FxHashMap<[u32; 2], Option<Shape>>,
}

/// A script that the page holds, from `Debugger.scriptParsed`.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    script_id: String,
    url: String,
    hash: String,
    #[serde(rename = "sourceMapURL")]
    map_address: String,
    start_line: i64,
    start_column: i64,
    end_line: i64,
    end_column: i64,
}

/// A frame's script, and its line and column in that script.
type Found = Option<(String, [u32; 2])>;

impl Maps {
    /// Takes an event of the debugger's.
    pub fn note(&mut self, name: &str, params: Option<Box<RawValue>>) {
        if let Some(params) = params.filter(|_| name == "scriptParsed") {
            self.listed.extend(serde_json::from_str::<Listed>(params.get()));
        }
    }

    fn known(&self, frame: &CallFrame) -> Found {
        Some((self.files.get(&frame.url)?.clone(), [frame.line_number as u32, frame.column_number as u32]))
    }

    /// A logged error gives no script's id. Of the scripts in a page, the last to begin before it is its own.
    fn listed_for(&self, frame: &CallFrame) -> Option<Listed> {
        let at = (frame.line_number, frame.column_number);
        let named = || self.listed.iter().filter(|script| script.url == frame.url);
        let around = named().filter(|script| {
            !frame.url.is_empty() && (script.start()..=(script.end_line, script.end_column)).contains(&at)
        });
        let by_id = named().find(|script| script.script_id == frame.script_id);
        by_id.or(around.max_by_key(|script| script.start())).cloned()
    }
}

impl Listed {
    fn start(&self) -> (i64, i64) {
        (self.start_line, self.start_column)
    }

    fn position_of(&self, frame: &CallFrame) -> [u32; 2] {
        let indent = if frame.line_number == self.start_line { self.start_column } else { 0 };
        [frame.line_number - self.start_line, frame.column_number - indent].map(|number| number.max(0) as u32)
    }
}

impl Script {
    /// Moves `frame` to its place in the source, and describes the code there if that is wanted.
    fn place(
        &mut self,
        frame: &mut CallFrame,
        [line, column]: [u32; 2],
        is_wanted: impl Fn(&CallFrame) -> bool,
    ) {
        let origin = self.map.as_ref().and_then(|map| map.look_up(line, column));
        let is_inline = !is_file(&frame.url);
        origin.iter().for_each(|origin| frame.move_to(origin));
        if is_wanted(frame) {
            let describe = || match origin.and_then(|origin| Some((origin.content?, origin))) {
                Some((content, origin)) => shape::shape_at(content, origin.line, origin.column, false),
                None => shape::shape_at(&self.text, line, column, is_inline),
            };
            frame.shape = self.shapes.entry([line, column]).or_insert_with(describe).clone();
        }
    }
}

impl Browser {
    /// Moves each frame whose script has a source map to its place in the source, and describes its code.
    pub(super) async fn map_frames(&mut self, frames: &mut [CallFrame]) -> Result<(), Halt> {
        if self.maps.scripts.len() >= MOST_SCRIPTS {
            self.maps = Maps::default();
        }
        if self.maps.context != self.context {
            self.maps.files.clear();
            self.maps.context.clone_from(&self.context);
        }
        let mut found: Vec<_> = frames.iter().map(|frame| self.maps.known(frame)).collect();
        if found.contains(&None) {
            let read = self.read_from_page(frames, &mut found).await;
            self.maps.listed = Vec::new();
            unless_gone(read)?;
        }
        let mut described = 0;
        for (frame, found) in frames.iter_mut().zip(found) {
            frame.is_library = frame.url.contains("/node_modules/");
            if found.is_none() && self.maps.known(frame).is_none() {
                unless_gone(self.read_from_server(&frame.url).await)?;
            }
            let Some((key, position)) = found.or(self.maps.known(frame)) else { continue };
            let is_wanted =
                |frame: &CallFrame| described == 0 || (described < MOST_DESCRIBED && !frame.is_library);
            if let Some(script) = self.maps.scripts.get_mut(&key) {
                script.place(frame, position, is_wanted);
            }
            described += usize::from(frame.shape.is_some());
        }
        Ok(())
    }

    async fn read_from_page(&mut self, frames: &[CallFrame], found: &mut [Found]) -> Result<(), Halt> {
        let mut unread: Vec<(String, Listed, Ticket)> = Vec::new();
        let listing = self.ask(&debugger::EnableParams::default())?;
        self.tell(&debugger::SetSkipAllPausesParams::new(true));
        let listed = self.reply::<Value>(listing).await;
        for (frame, found) in frames.iter().zip(found).filter(|(_, found)| found.is_none()) {
            let Some(script) = self.maps.listed_for(frame) else { continue };
            // One text has other sources at another address.
            let key =
                format!("{} {}", script.hash, if script.map_address.is_empty() { "" } else { &script.url });
            *found = Some((key.clone(), script.position_of(frame)));
            if !self.maps.scripts.contains_key(&key) && unread.iter().all(|(other, ..)| *other != key) {
                let ticket = self.ask(&debugger::GetScriptSourceParams::new(script.script_id.clone()))?;
                unread.push((key, script, ticket));
            } else if is_file(&script.url) && self.maps.scripts.contains_key(&key) {
                self.maps.files.insert(script.url, key);
            }
        }
        self.tell(&debugger::DisableParams::default());
        listed?;
        for (key, Listed { url, map_address, .. }, ticket) in unread {
            let text = text(&self.reply(ticket).await?, "/scriptSource").to_owned();
            let map = self.load_map(&url, &map_address).await?;
            self.maps.scripts.insert(key.clone(), Script { text, map, ..Script::default() });
            self.maps.files.extend(is_file(&url).then_some((url, key)));
        }
        Ok(())
    }

    /// For a worker's script, and for that of a page which has been left.
    async fn read_from_server(&mut self, address: &str) -> Result<(), Halt> {
        // An inline script goes by its page's address, and to load a page again may change something.
        let Some(url) = Url::parse(address).ok().filter(|_| is_file(address)) else { return Ok(()) };
        if !self.maps.scripts.contains_key(address) {
            let file = self.download(&url).await?.unwrap_or_default();
            let map_address = file.map_header.as_deref().or(SourceMap::address_in(&file.text));
            let map = self.load_map(address, map_address.unwrap_or_default()).await?;
            self.maps
                .scripts
                .insert(address.to_owned(), Script { text: file.text, map, ..Script::default() });
        }
        self.maps.files.insert(address.to_owned(), address.to_owned());
        Ok(())
    }

    async fn load_map(&mut self, script: &str, address: &str) -> Result<Option<SourceMap>, Halt> {
        // Evaluated code need not have an address.
        let base = Url::parse(script).or(Url::parse(self.tab()?.url()));
        let Some(base) = base.ok().filter(|_| !address.is_empty()) else { return Ok(None) };
        if let Some((media_type, data)) = address.strip_prefix("data:").and_then(|rest| rest.split_once(','))
        {
            let json = match media_type.ends_with(";base64") {
                true => STANDARD.decode(data).unwrap_or_default(),
                false => percent_decode_str(data).collect(),
            };
            return Ok(SourceMap::parse(&String::from_utf8_lossy(&json), &base));
        }
        let Ok(url) = base.join(address) else { return Ok(None) };
        Ok(self.download(&url).await?.and_then(|file| SourceMap::parse(&file.text, &url)))
    }
}

fn is_file(url: &str) -> bool {
    is_script_file(url.split(['?', '#']).next().unwrap_or_default())
}

/// A frame that cannot be looked up stays as it is.
fn unless_gone(result: Result<(), Halt>) -> Result<(), Halt> {
    match result {
        Err(Halt::Stale(_) | Halt::Hung(_)) => Ok(()),
        result => result,
    }
}

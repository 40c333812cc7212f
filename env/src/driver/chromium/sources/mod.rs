//! The scripts that stacks have named, with their source maps, to say where in the source each frame is.

mod shape;
mod source_map;
mod stack;
mod tokens;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use self::shape::Shape;
pub(crate) use self::source_map::SourceMap;
pub(crate) use self::stack::{CallFrame, StackTrace, parse_stack};
use super::protocol::text;
use crate::page::is_script_file;

const MOST_SCRIPTS: usize = 256;

/// What has been read, which is kept for as long as the browser runs.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    /// By a hash of the text, or by the address of one that had to be downloaded.
    pub scripts: FxHashMap<String, Script>,
    /// The key of each script file that is in use.
    pub files: FxHashMap<String, String>,
    /// What the server last said to tell one build of a file from the next.
    versions: FxHashMap<String, String>,
    pub listed: Vec<ParsedScript>,
}

#[derive(Debug)]
pub(crate) struct Script {
    text: String,
    map: Option<SourceMap>,
    /// By line and column.
    shapes: FxHashMap<[u32; 2], Option<Shape>>,
}

/// A script that the page holds, from `Debugger.scriptParsed`.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ParsedScript {
    pub script_id: String,
    pub url: String,
    pub hash: String,
    #[serde(rename = "sourceMapURL")]
    pub map_address: String,
    start_line: i64,
    start_column: i64,
    end_line: i64,
    end_column: i64,
}

/// A frame's script, and its line and column in that script.
pub(crate) type Position = Option<(String, [u32; 2])>;

impl Sources {
    /// Forgets everything once it is too much to keep.
    pub fn prune(&mut self) {
        if self.scripts.len() >= MOST_SCRIPTS {
            *self = Self::default();
        }
    }

    /// Forgets the files that may have been built anew. The others are not read again, since the debugger
    /// makes the page lose its compiled code.
    pub fn begin_episode(&mut self) {
        self.files.retain(|url, _| self.versions.contains_key(url));
        self.versions.retain(|url, _| self.files.contains_key(url));
    }

    /// Takes the response for a script.
    pub fn on_response(&mut self, response: &Value) {
        let url = text(response, "/url");
        let version = header(response, "etag").map(str::to_owned).or_else(|| {
            Some(format!("{} {}", header(response, "last-modified")?, header(response, "content-length")?))
        });
        if self.versions.get(url) != version.as_ref() {
            self.files.remove(url);
            self.scripts.remove(url);
            self.versions.remove(url);
            self.versions.extend(version.map(|version| (url.to_owned(), version)));
        }
    }

    /// Where a frame is, if its script has been read.
    pub fn known(&self, frame: &CallFrame) -> Position {
        Some((self.files.get(&frame.url)?.clone(), [frame.line_number as u32, frame.column_number as u32]))
    }

    /// A logged error gives no script's id. Of the scripts in a page, the last to begin before it is its own.
    pub fn listed_for(&self, frame: &CallFrame) -> Option<ParsedScript> {
        let at = (frame.line_number, frame.column_number);
        let named = || self.listed.iter().filter(|script| script.url == frame.url);
        let around = named().filter(|script| {
            !frame.url.is_empty() && (script.start()..=(script.end_line, script.end_column)).contains(&at)
        });
        let by_id = named().find(|script| script.script_id == frame.script_id);
        by_id.or(around.max_by_key(|script| script.start())).cloned()
    }
}

impl ParsedScript {
    fn start(&self) -> (i64, i64) {
        (self.start_line, self.start_column)
    }

    pub fn position_of(&self, frame: &CallFrame) -> [u32; 2] {
        let indent = if frame.line_number == self.start_line { self.start_column } else { 0 };
        [frame.line_number - self.start_line, frame.column_number - indent].map(|number| number.max(0) as u32)
    }
}

impl Script {
    pub fn new(text: String, map: Option<SourceMap>) -> Self {
        Self { text, map, shapes: FxHashMap::default() }
    }

    /// Moves `frame` to its place in the source, and describes the code there if that is wanted.
    pub fn place(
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

fn header<'a>(response: &'a Value, name: &str) -> Option<&'a str> {
    response["headers"].as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()
}

pub(crate) fn is_file(url: &str) -> bool {
    is_script_file(url.split(['?', '#']).next().unwrap_or_default())
}

//! The files that pages download, if they are watched.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::Value;
use tempfile::TempDir;

use super::protocol::text;
use crate::action::File;
use crate::error::Error;
use crate::files::read_bytes;

#[derive(Default)]
pub(crate) struct Downloads {
    folder: Option<TempDir>,
    /// The id, name and address of each that has begun.
    begun: Vec<[String; 3]>,
    /// By address, the media type of each answer that may become one.
    types: FxHashMap<String, String>,
}

impl Downloads {
    /// Where the browser is to save them. It names each by its id, so that no page chooses a path.
    pub fn folder(&mut self) -> std::io::Result<&Path> {
        let folder = self.folder.take().map_or_else(|| TempDir::with_prefix("domgym-downloads-"), Ok)?;
        Ok(self.folder.insert(folder).path())
    }

    pub fn is_watched(&self) -> bool {
        self.folder.is_some()
    }

    /// Both the page and the browser announce a download.
    pub fn on_begin(&mut self, event: &Value) {
        let download = ["/guid", "/suggestedFilename", "/url"].map(|at| text(event, at).to_owned());
        if self.is_watched() && !self.begun.contains(&download) {
            self.begun.push(download);
        }
    }

    pub fn on_document(&mut self, response: &Value) {
        if self.is_watched() {
            self.types.insert(text(response, "/url").to_owned(), text(response, "/mimeType").to_owned());
        }
    }

    /// Those that have ended since the last call. A file gets its name only when it is whole.
    pub fn take_finished(&mut self) -> Vec<(String, Result<File, String>)> {
        let Some(folder) = &self.folder else { return Vec::new() };
        let finished = self.begun.extract_if(.., |[id, ..]| folder.path().join(id).is_file());
        let read = |[id, name, address]: [String; 3]| {
            let path = folder.path().join(id);
            let file = read_bytes(&path).map(|bytes| File::new(&name, bytes.into()));
            let _ = std::fs::remove_file(path);
            let file = file.map(|file| File {
                media_type: self.types.get(&address).cloned().unwrap_or(file.media_type.clone()),
                ..file
            });
            let cause =
                |error| if let Error::InvalidFile { cause, .. } = error { cause } else { error.to_string() };
            (name, file.map_err(cause))
        };
        finished.map(read).collect()
    }
}

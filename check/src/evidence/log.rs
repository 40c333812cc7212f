//! Reads the end of a log file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Only this much of a file's end is searched.
const TAIL: u64 = 32 << 20;

/// How far a file had been written at some time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    file: u64,
    length: u64,
}

impl Position {
    pub fn end_of(path: &Path) -> Self {
        path.metadata().map(|found| Self { file: found.ino(), length: found.len() }).unwrap_or_default()
    }
}

/// What has been written since `since`. A file that has been rotated or emptied is read from its start.
pub fn read(path: &Path, since: Position) -> Result<String, String> {
    // Opening a pipe would wait for its writer.
    if !path.is_file() {
        return Err(format!("{} is not there, or is no file", path.display()));
    }
    let now = Position::end_of(path);
    let start = if now.file == since.file && now.length >= since.length { since.length } else { 0 };
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(start.max(now.length.saturating_sub(TAIL))))?;
        file.take(TAIL).read_to_end(&mut bytes)
    });
    read.map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

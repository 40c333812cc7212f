//! The run's events in SQLite. Each is committed as it happens, so a killed run loses none.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_check::output::RUN_STORE_FILE;
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use crate::store::event::Event;
use crate::store::format::unreadable;
use crate::store::state::RunState;

/// Format 2 has all the events of format 1, and more.
const FORMAT: u32 = 2;
/// With a write-ahead log a commit needs no wait for the disk, and even a power cut leaves a sound file.
const SET_UP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN;
    CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, event TEXT NOT NULL);
    PRAGMA user_version = 2;
    COMMIT;";

pub struct EventLog {
    connection: Connection,
    path: PathBuf,
    /// False for a run that was killed before it had made its table.
    has_table: bool,
    /// Holds the copy that is read in place of a store in a read-only folder.
    _copy: Option<TempDir>,
}

impl EventLog {
    /// Opens the store of the run in `folder`, and changes nothing in it.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(RUN_STORE_FILE);
        if !path.is_file() {
            let message = format!("{} holds no run: it has no {RUN_STORE_FILE}", folder.display());
            return Err(Error::usage(message).with_hint("give the folder that `domgym explore` wrote to"));
        }
        let failed = |error| unreadable(&path, error);
        let connection =
            Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(failed)?;
        let format: u32 =
            connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)?;
        if format > FORMAT {
            return Err(unreadable(&path, format!("this version of domgym reads formats up to {FORMAT}")));
        }
        Ok(Self { connection, path, has_table: format > 0, _copy: None })
    }

    /// As [`open`](Self::open), for a folder that may be read-only.
    pub fn open_to_read(folder: &Path) -> Result<Self> {
        // Even to read, SQLite makes files beside a database that has a write-ahead log.
        Self::open(folder).or_else(|error| Self::open_copy(folder).ok_or(error))
    }

    fn open_copy(folder: &Path) -> Option<Self> {
        let copy = tempfile::tempdir().ok()?;
        for name in [RUN_STORE_FILE.to_owned(), format!("{RUN_STORE_FILE}-wal")] {
            // Not `fs::copy`, which would make the copy read-only too.
            let mut file = match File::open(folder.join(&name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.ok()?,
            };
            io::copy(&mut file, &mut File::create(copy.path().join(name)).ok()?).ok()?;
        }
        let store = Self::open(copy.path()).ok()?;
        Some(Self { path: folder.join(RUN_STORE_FILE), _copy: Some(copy), ..store })
    }

    /// The state that follows from the events whose JSON is like `pattern`.
    pub fn state(&self, pattern: &str) -> Result<RunState> {
        let mut state = RunState::default();
        self.each(pattern, |event| {
            state.apply(event);
            Ok(())
        })?;
        Ok(state)
    }

    /// Gives `take` each event, in order, whose JSON is like `pattern`.
    pub fn each(&self, pattern: &str, mut take: impl FnMut(Event) -> Result<()>) -> Result<()> {
        if !self.has_table {
            return Ok(());
        }
        let failed = |error| unreadable(&self.path, error);
        let query = "SELECT event FROM events WHERE event LIKE ?1 ORDER BY number";
        let mut statement = self.connection.prepare(query).map_err(failed)?;
        for text in statement.query_map([pattern], |row| row.get::<_, String>(0)).map_err(failed)? {
            let event = serde_json::from_str(&text.map_err(failed)?);
            take(event.map_err(|error| unreadable(&self.path, error))?)?;
        }
        Ok(())
    }

    /// Must come before [`add`](Self::add).
    pub fn prepare_to_write(&mut self) -> Result<()> {
        self.connection.execute_batch(SET_UP).map_err(|error| Error::cannot_write(&self.path, &error))?;
        self.has_table = true;
        Ok(())
    }

    pub fn add(&mut self, event: &Event) -> Result<()> {
        let text = serde_json::to_string(event).map_err(|error| Error::cannot_write(&self.path, &error))?;
        let added = self.connection.execute("INSERT INTO events (event) VALUES (?1)", [text]);
        added.map(drop).map_err(|error| Error::cannot_write(&self.path, &error))
    }
}

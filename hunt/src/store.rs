//! The run's events in SQLite. Each is committed as it happens, so a killed run loses none.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use crate::error::{Error, Result};
use crate::ledger::{Event, Ledger};

pub const STORE_FILE: &str = "run.sqlite";
const FORMAT: u32 = 1;
/// With a write-ahead log a commit needs no wait for the disk, and even a power cut leaves a sound file.
const SET_UP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN;
    CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, event TEXT NOT NULL);
    PRAGMA user_version = 1;
    COMMIT;";

pub struct Store {
    connection: Connection,
    path: PathBuf,
    /// False for a run that was killed before it had made its table.
    has_table: bool,
}

impl Store {
    /// Opens the store of the run in `folder`, and changes nothing in it.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(STORE_FILE);
        if !path.is_file() {
            return Err(Error::usage(format!("{} holds no run: it has no {STORE_FILE}", folder.display()))
                .with_hint("give the folder that `domgym explore` wrote to"));
        }
        let opened =
            Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|connection| {
                let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
                Ok((connection, format))
            });
        match opened.map_err(|error| unreadable(&path, error))? {
            (connection, format @ (0 | FORMAT)) => Ok(Self { connection, path, has_table: format == FORMAT }),
            _ => Err(unreadable(&path, format!("this version of domgym reads format {FORMAT} only"))),
        }
    }

    /// What the run in `folder` knew when it ended.
    pub fn read(folder: &Path) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        Self::open(folder)?.each("%", |event| {
            ledger.apply(event);
            Ok(())
        })?;
        Ok(ledger)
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
            take(
                serde_json::from_str(&text.map_err(failed)?)
                    .map_err(|error| unreadable(&self.path, error))?,
            )?;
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

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot read {}: {cause}", path.display()))
}

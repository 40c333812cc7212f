//! What runs leave for later ones: how each scenario stands, and what its steps resolved to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::assertions::Verdict;
use crate::error::{Error, Result};
use crate::scenario::{Place, Played, Scenario};

const FORMAT: u32 = 1;
const SET_UP: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS runs (
        file TEXT NOT NULL, row INTEGER NOT NULL, digest TEXT NOT NULL, standing TEXT NOT NULL,
        places TEXT NOT NULL, PRIMARY KEY (file, row));
    PRAGMA user_version = 1;
    COMMIT;";

pub struct Checklist {
    path: PathBuf,
    connection: Option<Connection>,
}

/// The last run of a scenario as it reads now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub verdict: Verdict,
    pub page_only: bool,
    pub time: String,
    /// The app's host. A pass on one says nothing of another.
    pub host: String,
}

impl Checklist {
    /// A file that is not there is an empty list, and is not made.
    pub fn read(path: &Path) -> Result<Self> {
        let mut list = Self { path: path.to_owned(), connection: None };
        if path.exists() {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
                .map_err(|error| list.unreadable(error))?;
            let read = |name| {
                connection
                    .pragma_query_value(None, name, |row| row.get::<_, u32>(0))
                    .map_err(|error| list.unreadable(error))
            };
            match (read("user_version")?, read("schema_version")?) {
                (FORMAT, _) => list.connection = Some(connection),
                (0, 0) => {}
                _ => return Err(list.unreadable(format!("it is no checklist of format {FORMAT}"))),
            }
        }
        Ok(list)
    }

    /// A list that cannot be written is no reason not to run.
    pub fn prepare_to_write(&mut self) {
        let _ = self.path.parent().map(std::fs::create_dir_all);
        match Connection::open(&self.path).and_then(|opened| opened.execute_batch(SET_UP).map(|()| opened)) {
            Ok(connection) => self.connection = Some(connection),
            Err(error) => {
                tracing::warn!("the verdicts are not kept in {}: {error}", self.path.display())
            }
        }
    }

    pub fn standing(&self, scenario: &Scenario, row: usize) -> Result<Option<Standing>> {
        self.select("standing", scenario, row)
    }

    pub fn places(&self, scenario: &Scenario, row: usize) -> Result<BTreeMap<usize, Place>> {
        Ok(self.select("places", scenario, row)?.unwrap_or_default())
    }

    pub fn record(&self, scenario: &Scenario, row: usize, played: &Played, places: &BTreeMap<usize, Place>) {
        let time = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        let standing = serde_json::json!(Standing {
            verdict: played.verdict,
            page_only: played.page_only,
            time,
            host: host_of(&played.url)
        });
        let values = params![
            self.key(scenario),
            row as i64,
            scenario.digest,
            standing.to_string(),
            serde_json::json!(places).to_string()
        ];
        if let Some(Err(error)) =
            self.connection.as_ref().map(|it| it.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", values))
        {
            tracing::warn!("the verdict is not kept in {}: {error}", self.path.display());
        }
    }

    fn select<T: serde::de::DeserializeOwned>(
        &self,
        column: &str,
        scenario: &Scenario,
        row: usize,
    ) -> Result<Option<T>> {
        let Some(connection) = &self.connection else { return Ok(None) };
        let query = format!("SELECT {column} FROM runs WHERE file = ? AND digest = ? AND row = ?");
        let found =
            connection.query_row(&query, params![self.key(scenario), scenario.digest, row as i64], |row| {
                row.get::<_, String>(0)
            });
        let text = found.optional().map_err(|error| self.unreadable(error))?;
        text.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| self.unreadable(error))
    }

    /// Relative to the working folder where it can be, so that a checkout may move with its list.
    fn key(&self, scenario: &Scenario) -> String {
        let whole = scenario.path.canonicalize().unwrap_or(scenario.path.clone());
        let here = std::env::current_dir().unwrap_or_default();
        whole.strip_prefix(here).unwrap_or(&whole).display().to_string()
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::usage(format!("cannot read {}: {cause}", self.path.display()))
            .with_hint("name another file with --state")
    }
}

/// Without the port, which may differ from run to run.
pub fn host_of(address: &str) -> String {
    let place =
        address.split_once("://").map_or(address, |(_, rest)| rest).split('/').next().unwrap_or_default();
    place.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default().to_lowercase()
}

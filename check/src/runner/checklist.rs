//! What runs leave for later ones: each scenario's last verdict, and where its controls were.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::address::host_of;
use crate::assertions::Verdict;
use crate::error::{Error, Result};
use crate::executor::ControlPosition;
use crate::scenario::{Scenario, ScenarioRun};
use crate::text::now;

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
pub struct LastRun {
    pub verdict: Verdict,
    pub page_only: bool,
    pub time: String,
    /// The app's host, without the port, which may differ from run to run.
    /// A pass on one host says nothing of another.
    pub host: String,
}

impl Checklist {
    /// A file that is not there is an empty list, and is not made.
    pub fn read(path: &Path) -> Result<Self> {
        let mut list = Self { path: path.to_owned(), connection: None };
        if path.exists() {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
                .map_err(|error| list.unreadable(error))?;
            let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
            let read = |name| pragma(name).map_err(|error| list.unreadable(error));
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

    pub fn last_run(&self, scenario: &Scenario, row: usize) -> Result<Option<LastRun>> {
        self.select("standing", scenario, row)
    }

    pub fn positions(&self, scenario: &Scenario, row: usize) -> Result<BTreeMap<usize, ControlPosition>> {
        Ok(self.select("places", scenario, row)?.unwrap_or_default())
    }

    pub fn record(&self, ScenarioRun { scenario, result, positions, .. }: &ScenarioRun, row: usize) {
        let Some(connection) = &self.connection else { return };
        let host = host_of(&result.url).unwrap_or_default();
        let last = LastRun { verdict: result.verdict, page_only: result.page_only, time: now(), host };
        let [last, positions] = [json!(last), json!(positions)].map(|value| value.to_string());
        let values = params![key(scenario), row as i64, scenario.digest, last, positions];
        if let Err(error) = connection.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", values) {
            tracing::warn!("the verdict is not kept in {}: {error}", self.path.display());
        }
    }

    fn select<T: DeserializeOwned>(
        &self,
        column: &str,
        scenario: &Scenario,
        row: usize,
    ) -> Result<Option<T>> {
        let Some(connection) = &self.connection else { return Ok(None) };
        let query = format!("SELECT {column} FROM runs WHERE file = ? AND digest = ? AND row = ?");
        let values = params![key(scenario), scenario.digest, row as i64];
        let found = connection.query_row(&query, values, |row| row.get::<_, String>(0));
        let text = found.optional().map_err(|error| self.unreadable(error))?;
        text.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::usage(format!("cannot read {}: {cause}", self.path.display()))
            .with_hint("name another file with --state")
    }
}

/// Relative to the working folder where it can be, so that a checkout may move with its list.
fn key(scenario: &Scenario) -> String {
    let whole = scenario.path.canonicalize().unwrap_or(scenario.path.clone());
    let here = std::env::current_dir().unwrap_or_default();
    whole.strip_prefix(here).unwrap_or(&whole).display().to_string()
}

//! Plans that have worked, kept by their instruction. It is only a cache, so its failures are warnings.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use domgym_env::ControlId;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

const SET_UP: &str = "CREATE TABLE IF NOT EXISTS plans_1 (instruction TEXT PRIMARY KEY, steps TEXT NOT NULL)";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedStep {
    pub tool: StepKind,
    /// With its name.
    pub control: Option<(ControlId, String)>,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Click,
    Type,
    Select,
    Press,
    ClickInPicture,
}

pub struct PlanCache {
    path: PathBuf,
    /// The instructions whose plans have been followed or made since the last verdict.
    used: Mutex<Vec<String>>,
}

impl PlanCache {
    pub fn at(path: PathBuf) -> Self {
        Self { path, used: Mutex::default() }
    }

    pub fn get(&self, instruction: &str) -> Option<Vec<PlannedStep>> {
        let query = "SELECT steps FROM plans_1 WHERE instruction = ?";
        let steps = self
            .with(|file| file.query_row(query, [instruction], |row| row.get::<_, String>(0)).optional())??;
        serde_json::from_str(&steps).ok()
    }

    pub fn keep(&self, instruction: &str, steps: &[PlannedStep]) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).push(instruction.to_owned());
        let steps = serde_json::json!(steps).to_string();
        self.with(|file| file.execute("REPLACE INTO plans_1 VALUES (?, ?)", [instruction, &steps]));
    }

    pub fn forget(&self, instruction: &str) {
        self.with(|file| file.execute("DELETE FROM plans_1 WHERE instruction = ?", [instruction]));
    }

    /// Drops the plans used since the last verdict, if this one is a failure.
    /// A plan that ran to its end may still have done the wrong thing, which only a later verdict shows.
    pub fn note_verdict(&self, has_failed: bool) {
        let used = std::mem::take(&mut *self.used.lock().unwrap_or_else(PoisonError::into_inner));
        used.iter().filter(|_| has_failed).for_each(|instruction| self.forget(instruction));
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let _ = self.path.parent().map(std::fs::create_dir_all);
        let done = Connection::open(&self.path)
            .and_then(|file| file.execute_batch(SET_UP).and_then(|()| work(&file)));
        done.inspect_err(|error| tracing::warn!("plans are not cached in {}: {error}", self.path.display()))
            .ok()
    }
}

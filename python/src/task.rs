//! A task written in Python, as the core sees it.

use std::sync::Arc;

use domgym_env::{Page, Progress, Task};
use pyo3::prelude::*;
use serde_json::Value;

use crate::blocking::call_python;
use crate::errors::PendingException;

/// Calls `domgym.tasks.TaskAdapter`.
pub struct PythonTask {
    pub task: Arc<Py<PyAny>>,
    /// The episode's seed, until its first page has been seen.
    pub seed: Option<u64>,
    pub exception: PendingException,
}

impl Task for PythonTask {
    fn begin(&mut self, seed: u64) {
        self.seed = Some(seed);
    }

    fn judge(&mut self, page: &Page, _: &Value) -> Result<Progress, String> {
        let arguments = (serde_json::to_string(page).map_err(|error| error.to_string())?, self.seed.take());
        let (goal, reward, success) = self.call(|task| task.call1(arguments)?.extract())?;
        Ok(Progress { goal, reward, success })
    }

    /// The task's state stays in Python, where `domgym.Snapshot` holds a copy of it.
    fn save(&self) -> Option<String> {
        Some(String::new())
    }

    fn restore(&mut self, _: &str) -> Result<(), String> {
        self.seed = None;
        self.call(|task| task.call_method0("restore").map(drop))
    }
}

impl PythonTask {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, String> {
        match call_python(|py| call(self.task.bind(py))) {
            Some(Ok(result)) => Ok(result),
            Some(Err(error)) => {
                *self.exception.lock() = Some(error);
                Err("it raised an exception".into())
            }
            None => Err("Python is shutting down".into()),
        }
    }
}

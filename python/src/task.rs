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
        let call = |py: Python<'_>| -> PyResult<_> { self.task.bind(py).call1(arguments)?.extract() };
        match call_python(call) {
            Some(Ok((goal, reward, success))) => Ok(Progress { goal, reward, success }),
            Some(Err(error)) => {
                *self.exception.lock() = Some(error);
                Err("it raised an exception".into())
            }
            None => Err("Python is shutting down".into()),
        }
    }
}

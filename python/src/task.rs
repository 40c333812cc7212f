//! A task written in Python, as the core sees it.

use std::sync::Arc;

use domgym_env::{Page, Progress, Task};
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::PendingException;

/// Calls `domgym.tasks.TaskAdapter`.
pub struct PythonTask {
    task: Arc<Py<PyAny>>,
    /// The episode's seed, until its first page has been seen.
    seed: Option<u64>,
    exception: PendingException,
}

impl PythonTask {
    pub fn new(task: Arc<Py<PyAny>>, exception: PendingException) -> Self {
        Self { task, seed: None, exception }
    }
}

impl Task for PythonTask {
    fn begin(&mut self, seed: u64) {
        self.seed = Some(seed);
    }

    fn judge(&mut self, page: &Page, _: &Value) -> Result<Progress, String> {
        let arguments = (serde_json::to_string(page).map_err(|error| error.to_string())?, self.seed.take());
        let call = |py: Python<'_>| -> PyResult<_> { self.task.bind(py).call1(arguments)?.extract() };
        // Neither the wait for the GIL nor a slow task may hold up the other envs of this thread.
        match tokio::task::block_in_place(|| Python::try_attach(call)) {
            Some(Ok((goal, reward, success))) => Ok(Progress { goal, reward, success }),
            Some(Err(error)) => {
                self.exception.set(error);
                Err("it raised an exception".into())
            }
            None => Err("Python is shutting down".into()),
        }
    }
}

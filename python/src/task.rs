//! A task written in Python, as the core sees it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use domgym_env::{Page, Progress, Task};
use pyo3::prelude::*;
use serde_json::Value;

/// Keeps a task's exception, which the core's errors cannot carry, for the caller of the step.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    pub fn take(&self) -> Option<PyErr> {
        self.lock().take()
    }

    pub fn is_some(&self) -> bool {
        self.lock().is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Option<PyErr>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Calls `domgym.tasks.Referee`.
pub struct PythonTask {
    referee: Arc<Py<PyAny>>,
    /// The episode's seed, until its first page has been seen.
    seed: Option<u64>,
    raised: Raised,
}

impl PythonTask {
    pub fn new(referee: Arc<Py<PyAny>>, raised: Raised) -> Self {
        Self { referee, seed: None, raised }
    }
}

impl Task for PythonTask {
    fn begin(&mut self, seed: u64) {
        self.seed = Some(seed);
    }

    fn judge(&mut self, page: &Page, _: &Value) -> Result<Progress, String> {
        let arguments = (serde_json::to_string(page).map_err(|error| error.to_string())?, self.seed.take());
        let call = |py: Python<'_>| -> PyResult<_> { self.referee.bind(py).call1(arguments)?.extract() };
        // Neither the wait for the GIL nor a slow task may hold up the other envs of this thread.
        match tokio::task::block_in_place(|| Python::try_attach(call)) {
            Some(Ok((goal, reward, success))) => Ok(Progress { goal, reward, success }),
            Some(Err(exception)) => {
                *self.raised.lock() = Some(exception);
                Err("it raised an exception".into())
            }
            None => Err("Python is shutting down".into()),
        }
    }
}

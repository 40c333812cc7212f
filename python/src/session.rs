//! An async environment behind blocking calls that release the GIL, heed Ctrl-C and survive a fork.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::{Action, Env, Page, Start, Step};
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

use crate::errors;

/// How long a wait may go on before Python's signal handlers get a turn.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// An environment and the runtime that drives it, which belong to the process that made them.
pub struct Session {
    owner: u32,
    // Declared first, so that it is dropped while the runtime still exists.
    env: Env,
    runtime: Option<Runtime>,
}

impl Session {
    pub fn new(env: Env) -> Self {
        Self { owner: std::process::id(), env, runtime: None }
    }

    /// Whether this is a forked child's copy. Such a copy shares its parent's browser and event
    /// queue, so it must be neither used nor dropped.
    pub fn is_inherited(&self) -> bool {
        self.owner != std::process::id()
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    pub fn reset(&mut self, py: Python<'_>, seed: Option<u64>) -> PyResult<Start> {
        let start = wait(py, started(&mut self.runtime)?, self.env.reset(seed))?;
        // The exception's traceback may keep the env alive for long, in a notebook for instance.
        start.map_err(errors::from_env).inspect_err(|_| self.close(py))
    }

    pub fn step(&mut self, py: Python<'_>, action: Action) -> PyResult<Step> {
        wait(py, started(&mut self.runtime)?, self.env.step(action))?.map_err(errors::from_env)
    }

    pub fn screenshot(&mut self, py: Python<'_>) -> PyResult<Vec<u8>> {
        wait(py, started(&mut self.runtime)?, self.env.screenshot())?.map_err(errors::from_env)
    }

    pub fn linger(&mut self, py: Python<'_>, duration: Duration) -> PyResult<Arc<Page>> {
        wait(py, started(&mut self.runtime)?, self.env.linger(duration))?.map_err(errors::from_env)
    }

    /// Ends the browser and the runtime. It is brief, and Ctrl-C must not leave it half done.
    pub fn close(&mut self, py: Python<'_>) {
        if let Some(runtime) = self.runtime.take() {
            let env = &mut self.env;
            py.detach(move || runtime.block_on(env.close()));
        }
    }
}

/// The runtime runs on the calling thread, so a step costs no hand-over between threads.
fn started(runtime: &mut Option<Runtime>) -> PyResult<&Runtime> {
    Ok(match runtime {
        Some(runtime) => runtime,
        None => runtime.insert(Builder::new_current_thread().enable_all().build()?),
    })
}

/// Runs `future` with the GIL released. If a signal handler raises, the future is dropped.
fn wait<T: Send>(py: Python<'_>, runtime: &Runtime, future: impl Future<Output = T> + Send) -> PyResult<T> {
    // Timers are made, and an abandoned future is dropped, outside `block_on`.
    let _context = runtime.enter();
    let mut future = pin!(future);
    loop {
        match py.detach(|| runtime.block_on(tokio::time::timeout(SIGNAL_CHECK, future.as_mut()))) {
            Ok(output) => return Ok(output),
            Err(_) => py.check_signals()?,
        }
    }
}

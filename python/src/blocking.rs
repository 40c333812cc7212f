//! An async environment behind blocking calls that release the GIL and stop at Ctrl-C.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::{Env, Error};
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::OwnedMutexGuard;

use crate::errors::{self, PendingException};

/// How long a wait may go on before Python's signal handlers get a turn.
pub const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// Exclusive use of an environment, which can be handed to another thread.
pub type EnvGuard = OwnedMutexGuard<Env>;

/// An environment and the runtime that drives it.
pub struct BlockingEnv {
    // Declared first, so that it is dropped while the runtime still exists.
    env: Arc<tokio::sync::Mutex<Env>>,
    runtime: Option<Arc<Runtime>>,
    has_python_task: bool,
    /// What that task has raised.
    pub exception: PendingException,
}

impl BlockingEnv {
    pub fn new(env: Env, has_python_task: bool, exception: PendingException) -> Self {
        Self { env: Arc::new(env.into()), runtime: None, has_python_task, exception }
    }

    pub fn try_lock(&self) -> PyResult<EnvGuard> {
        let busy = |_| errors::usage("the env is in mid-step; its vector env's recv() or reset() ends that");
        self.env.clone().try_lock_owned().map_err(busy)
    }

    /// Runs `call` on the environment, and waits for it.
    pub fn run<T: Send, F: Future<Output = domgym_env::Result<T>> + Send>(
        &mut self,
        py: Python<'_>,
        call: impl FnOnce(EnvGuard) -> F,
    ) -> PyResult<T> {
        let future = call(self.try_lock()?);
        let runtime = match &self.runtime {
            Some(runtime) => runtime,
            None => self.runtime.insert(new_runtime(self.has_python_task)?),
        };
        wait(py, runtime, future)?.map_err(|error| self.exception(error))
    }

    /// The task's own exception if that was the cause, and else one of ours.
    pub fn exception(&self, error: Error) -> PyErr {
        self.exception.lock().take().unwrap_or_else(|| errors::from_env(error))
    }

    /// Moves to `runtime`. A browser that another runtime started cannot come along.
    pub fn join(&mut self, py: Python<'_>, runtime: &Arc<Runtime>) -> PyResult<()> {
        if !self.runtime.as_ref().is_some_and(|own| Arc::ptr_eq(own, runtime)) {
            self.close(py)?;
            self.runtime = Some(runtime.clone());
        }
        Ok(())
    }

    /// Ends the browser and leaves the runtime. It is brief, and Ctrl-C must not leave it half done.
    pub fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        let mut env = self.try_lock()?;
        if let Some(runtime) = self.runtime.take() {
            py.detach(move || runtime.block_on(env.close()));
        }
        Ok(())
    }
}

/// Only a runtime with threads allows [`call_python`]. Any other runs on the calling thread, so that a step
/// costs no hand-over.
pub fn new_runtime(calls_python: bool) -> PyResult<Arc<Runtime>> {
    if calls_python {
        threaded_runtime(1)
    } else {
        Ok(Builder::new_current_thread().enable_all().build()?.into())
    }
}

/// Runs the user's code from async code, unless Python is shutting down.
///
/// It leaves the runtime meanwhile, so that the code holds up no other env, and may use envs itself.
pub fn call_python<T>(call: impl FnOnce(Python<'_>) -> T) -> Option<T> {
    tokio::task::block_in_place(|| Python::try_attach(call))
}

/// A runtime that goes on working while Python does.
pub fn threaded_runtime(threads: usize) -> PyResult<Arc<Runtime>> {
    Ok(Builder::new_multi_thread().worker_threads(threads).thread_name("domgym").enable_all().build()?.into())
}

/// Runs `future` with the GIL released. If a signal handler raises, the future is dropped.
pub fn wait<T: Send>(
    py: Python<'_>,
    runtime: &Runtime,
    future: impl Future<Output = T> + Send,
) -> PyResult<T> {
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

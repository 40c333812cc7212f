//! Runs the jobs of many envs side by side on one runtime, and returns their results as they finish.

use std::sync::Arc;

use pyo3::panic::PanicException;
use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tokio::task::{AbortHandle, JoinSet};

use crate::blocking::{EnvGuard, threaded_runtime, wait};
use crate::job::{JobResult, Request};

/// The browser does most of a step's work, so one thread keeps up with this many.
const ENVS_PER_THREAD: usize = 4;

pub struct Pool {
    jobs: JoinSet<JobResult>,
    /// For each env, its job until that has been joined.
    running: Vec<Option<AbortHandle>>,
    /// Results that have not been taken yet, each with its env, in the order in which they ended.
    pub finished: Vec<(usize, JobResult)>,
    pub runtime: Arc<Runtime>,
}

impl Pool {
    pub fn new(envs: usize) -> PyResult<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = threaded_runtime(envs.div_ceil(ENVS_PER_THREAD).clamp(1, cores))?;
        Ok(Self { jobs: JoinSet::new(), running: vec![None; envs], finished: Vec::new(), runtime })
    }

    pub fn spawn(&mut self, index: usize, mut env: EnvGuard, request: Request, restart_at_once: bool) {
        let job = async move { JobResult::of(&mut env, request, restart_at_once).await };
        self.running[index] = Some(self.jobs.spawn_on(job, self.runtime.handle()));
    }

    /// Whether the env has a job whose result has not been taken.
    pub fn is_pending(&self, index: usize) -> bool {
        self.running[index].is_some() || self.finished.iter().any(|(env, _)| *env == index)
    }

    pub fn pending(&self) -> usize {
        self.jobs.len() + self.finished.len()
    }

    /// Waits for `count` finished jobs, and takes in any more that are ready. Ctrl-C loses none.
    pub fn await_count(&mut self, py: Python<'_>, count: usize) -> PyResult<()> {
        self.join_until(py, |pool| pool.finished.len() >= count)
    }

    /// Waits until none of these envs is running.
    pub fn await_envs(&mut self, py: Python<'_>, envs: &[usize]) -> PyResult<()> {
        self.join_until(py, |pool| envs.iter().all(|index| pool.running[*index].is_none()))
    }

    /// Stops these envs where they are, and forgets their results.
    pub fn cancel(&mut self, py: Python<'_>, envs: &[usize]) -> PyResult<()> {
        envs.iter().filter_map(|index| self.running[*index].as_ref()).for_each(AbortHandle::abort);
        self.await_envs(py, envs)?;
        self.finished.retain(|(index, _)| !envs.contains(index));
        Ok(())
    }

    /// Stops every job. The GIL is released, since a task in Python may be waiting for it.
    pub fn close(mut self, py: Python<'_>) {
        py.detach(move || self.runtime.block_on(self.jobs.shutdown()));
    }

    fn join_until(&mut self, py: Python<'_>, done: impl Fn(&Self) -> bool + Send) -> PyResult<()> {
        let runtime = self.runtime.clone();
        wait(py, &runtime, async move {
            loop {
                let next = match done(self) {
                    true => self.jobs.try_join_next_with_id(),
                    false => self.jobs.join_next_with_id().await,
                };
                let Some(joined) = next else { return Ok(()) };
                let id = joined.as_ref().map_or_else(|error| error.id(), |(id, _)| *id);
                let index =
                    self.running.iter_mut().position(|job| job.take_if(|job| job.id() == id).is_some());
                match joined {
                    Ok((_, result)) => self.finished.extend(index.map(|index| (index, result))),
                    Err(error) if error.is_panic() => return Err(PanicException::new_err(error.to_string())),
                    Err(_cancelled) => {}
                }
            }
        })?
    }
}

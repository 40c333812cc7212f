//! The vector environment class: Gymnasium's rules for batches, autoreset and failures, over a [`Pool`].

use domgym_env::{Error, Fault};
use itertools::Itertools;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::blocking::EnvGuard;
use crate::env::Env;
use crate::errors;
use crate::job::{JobResult, Request};
use crate::pool::Pool;
use crate::process_local::ProcessLocal;
use crate::results::{Columns, Dict, Observed, arrays, batch_arrays, batch_info, flat};
use crate::snapshot::Snapshot;

type Flags<'py> = Bound<'py, PyArray1<bool>>;
type Batch<'py> = (Dict<'py>, Bound<'py, PyArray1<f64>>, Flags<'py>, Flags<'py>, Dict<'py>);

/// Drives envs that stay usable by themselves between its calls.
#[pyclass(module = "domgym._native", frozen)]
pub struct Vector {
    envs: Vec<Py<Env>>,
    autoreset: Autoreset,
    /// So many failures of one env, with no good step between, are raised.
    max_failures: u32,
    /// Empty until the first reset.
    running: ProcessLocal<Running>,
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
enum Autoreset {
    NextStep,
    SameStep,
    Disabled,
}

struct Running {
    pool: Pool,
    failures: Vec<FailureState>,
}

#[derive(Default)]
struct FailureState {
    in_a_row: u32,
    /// Why the reset within the last step failed. The next step reports it.
    unreported: Option<Error>,
}

#[pymethods]
impl Vector {
    /// `autoreset` is the value of a `gymnasium.vector.AutoresetMode`.
    #[new]
    fn new(envs: Vec<Py<Env>>, autoreset: &str, max_failures: u32) -> PyResult<Self> {
        let autoreset = autoreset.parse().map_err(errors::usage)?;
        Ok(Self { envs, autoreset, max_failures, running: ProcessLocal::new(None) })
    }

    /// Resets the envs `chosen`, each with a seed or none and a snapshot or none, and gives the observations of all.
    fn reset<'py>(
        &self,
        py: Python<'py>,
        chosen: Vec<usize>,
        seeds: Vec<Option<u64>>,
        snapshots: Vec<Option<Py<Snapshot>>>,
    ) -> PyResult<(Dict<'py>, Dict<'py>)> {
        self.check_ids(&chosen)?;
        let mut slot = self.running.lock()?;
        let Running { pool, failures } = match &mut *slot {
            Some(running) => running,
            vacant => {
                let failures = self.envs.iter().map(|_| FailureState::default()).collect();
                vacant.insert(Running { pool: Pool::new(self.envs.len())?, failures })
            }
        };
        let mut results = Vec::new();
        for (index, env) in self.envs.iter().enumerate() {
            results.push(match chosen.contains(&index) {
                true => None,
                false if pool.is_pending(index) => return Err(unreceived(index)),
                false => Some(JobResult::unchanged(env.get().observation()?)),
            });
        }
        pool.cancel(py, &chosen)?;
        for ((&index, seed), snapshot) in chosen.iter().zip(seeds).zip(snapshots) {
            failures[index].unreported = None;
            let request =
                snapshot.map_or(Request::Start(seed), |it| Request::Restore(it.get().0.clone(), seed));
            pool.spawn(index, self.try_lock(py, pool, index)?, request, false);
        }
        pool.await_envs(py, &chosen)?;
        pool.finished.sort_by_key(|(index, _)| *index);
        for (index, result) in std::mem::take(&mut pool.finished) {
            if let Err(error) = result.event {
                return Err(self.exception(index, error));
            }
            results[index] = Some(result);
        }
        let results: Vec<_> = results.into_iter().flatten().collect();
        let (observations, info) = observe(py, &results)?;
        Ok((observations, info.0))
    }

    fn step<'py>(&self, py: Python<'py>, actions: &Bound<'py, PyAny>) -> PyResult<Batch<'py>> {
        self.with_running(|running| {
            self.start_jobs(py, running, actions, (0..self.envs.len()).collect())?;
            running.pool.await_count(py, self.envs.len())?;
            running.pool.finished.sort_by_key(|(index, _)| *index);
            Ok(self.take_batch(py, running, self.envs.len())?.0)
        })
    }

    fn send(&self, py: Python<'_>, actions: &Bound<'_, PyAny>, ids: Vec<usize>) -> PyResult<()> {
        self.check_ids(&ids)?;
        self.with_running(|running| self.start_jobs(py, running, actions, ids))
    }

    fn recv<'py>(&self, py: Python<'py>, count: Option<usize>) -> PyResult<Batch<'py>> {
        self.with_running(|running| {
            let (wanted, pending) = (count.unwrap_or(1), running.pool.pending());
            if wanted > pending {
                return Err(errors::usage(format!(
                    "recv() would wait for ever: it wants {wanted}, and {pending} envs have been sent an action"
                )));
            }
            running.pool.await_count(py, wanted)?;
            let (batch, ids) = self.take_batch(py, running, count.unwrap_or(running.pool.finished.len()))?;
            let ids: Vec<_> = ids.into_iter().map(Some).collect();
            Columns(batch.4.clone()).put_numbers("env_id", &ids, |id| *id as i64)?;
            Ok(batch)
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if let Some(running) = self.running.lock()?.take() {
            running.pool.close(py);
        }
        self.envs.iter().try_for_each(|env| env.get().close(py))
    }
}

impl Vector {
    fn with_running<T>(&self, call: impl FnOnce(&mut Running) -> PyResult<T>) -> PyResult<T> {
        call(self.running.lock()?.as_mut().ok_or_else(|| errors::from_env(Error::NeedsReset))?)
    }

    fn check_ids(&self, ids: &[usize]) -> PyResult<()> {
        let last = self.envs.len() - 1;
        if ids.iter().all(|id| *id <= last) && ids.iter().all_unique() {
            return Ok(());
        }
        Err(errors::usage(format!(
            "env_ids is {ids:?}, but must be numbers from 0 to {last}, each at most once"
        )))
    }

    fn try_lock(&self, py: Python<'_>, pool: &Pool, index: usize) -> PyResult<EnvGuard> {
        self.envs[index].get().with_env(|inner| {
            inner.join(py, &pool.runtime)?;
            // That of a step that was abandoned.
            drop(inner.exception.lock().take());
            inner.try_lock()
        })
    }

    /// Starts a job in each of the envs `ids`, or in none if one of them cannot take it.
    fn start_jobs(
        &self,
        py: Python<'_>,
        Running { pool, failures }: &mut Running,
        actions: &Bound<'_, PyAny>,
        ids: Vec<usize>,
    ) -> PyResult<()> {
        let given = actions.try_iter().and_then(Iterator::collect::<PyResult<Vec<_>>>);
        let Some(given) = given.ok().filter(|given| given.len() == ids.len()) else {
            return Err(errors::usage(format!("{} envs need an action each, not {actions:?}", ids.len())));
        };
        let mut ready = Vec::with_capacity(ids.len());
        for (index, action) in ids.into_iter().zip(given) {
            if pool.is_pending(index) {
                return Err(unreceived(index));
            }
            let action = self.envs[index].get().action(&action)?;
            let env = self.try_lock(py, pool, index)?;
            let restarts = self.autoreset == Autoreset::NextStep && env.observation().is_some();
            if !env.is_running() && !restarts && failures[index].unreported.is_none() {
                return Err(errors::usage(format!("env {index} has no episode running; reset it first")));
            }
            ready.push((index, env, action));
        }
        for (index, env, action) in ready {
            let request = match failures[index].unreported.take() {
                _ if env.is_running() => Request::Step(action),
                Some(error) => Request::ReportError(error),
                None => Request::Start(None),
            };
            pool.spawn(index, env, request, self.autoreset == Autoreset::SameStep);
        }
        Ok(())
    }

    /// The first `count` results as a batch, and their envs.
    fn take_batch<'py>(
        &self,
        py: Python<'py>,
        running: &mut Running,
        count: usize,
    ) -> PyResult<(Batch<'py>, Vec<usize>)> {
        self.raise_first_fatal(running, count)?;
        let (ids, results): (Vec<_>, Vec<_>) = running.pool.finished.drain(..count).unzip();
        let batch = batch(py, &results);
        for (&index, result) in ids.iter().zip(results) {
            let state = &mut running.failures[index];
            if result.step().is_some() {
                state.in_a_row = 0;
            }
            state.in_a_row += u32::from(result.event.is_err());
            state.unreported = result.restart.and_then(Result::err);
        }
        Ok((batch?, ids))
    }

    /// Raises a failure that going on would not fix. The other envs' results stay to be received.
    fn raise_first_fatal(&self, Running { pool, failures }: &mut Running, count: usize) -> PyResult<()> {
        for position in 0..count {
            let (index, result) = &pool.finished[position];
            let restart_error = result.restart.as_ref().and_then(|restart| restart.as_ref().err());
            let Some(error) = result.event.as_ref().err().or(restart_error) else { continue };
            let exhausted = result.event.is_err() && failures[*index].in_a_row + 1 >= self.max_failures;
            let task_raised =
                self.envs[*index].get().with_env(|inner| Ok(inner.exception.lock().is_some()))?;
            if exhausted || task_raised || error.fault() == Fault::Usage || result.observation.is_none() {
                let (index, result) = pool.finished.remove(position);
                failures[index] = FailureState::default();
                let error = result.event.err().or(result.restart.and_then(Result::err));
                return Err(self.exception(index, error.unwrap_or(Error::NeedsReset)));
            }
        }
        Ok(())
    }

    fn exception(&self, index: usize, error: Error) -> PyErr {
        let exception = self.envs[index].get().with_env(|inner| Ok(inner.exception(error)));
        exception.unwrap_or_else(|busy| busy)
    }
}

fn unreceived(index: usize) -> PyErr {
    errors::usage(format!("the last result of env {index} has not been received; call recv() or reset()"))
}

/// The envs' observations and `info` after their jobs.
fn observe<'py>(py: Python<'py>, results: &[JobResult]) -> PyResult<(Dict<'py>, Columns<'py>)> {
    let rows: Vec<_> = results.iter().map(JobResult::last_observed).collect();
    let all: Option<Vec<Observed<'_>>> = rows.iter().copied().collect();
    let all = all.ok_or_else(|| errors::from_env(Error::NeedsReset))?;
    Ok((batch_arrays(py, &all)?, batch_info(py, &rows)?))
}

fn batch<'py>(py: Python<'py>, results: &[JobResult]) -> PyResult<Batch<'py>> {
    let (observations, info) = observe(py, results)?;
    let ends: Vec<_> =
        results.iter().map(|result| result.restart.as_ref().and_then(|_| result.observed())).collect();
    if ends.iter().any(Option::is_some) {
        info.put_objects("final_obs", &ends, |end| Ok(arrays(py, end.observation)?.into_any()))?;
        info.put("final_info", batch_info(py, &ends)?.0.into_any(), &ends)?;
    }
    let failures: Vec<_> = results.iter().map(|result| result.event.as_ref().err()).collect();
    info.put_objects("error", &failures, |error| Ok(PyString::new(py, &error.to_string()).into_any()))?;
    let invalid: Vec<_> = failures.iter().map(|failure| Some(failure.is_some())).collect();
    info.put_numbers("invalid", &invalid, |invalid| *invalid)?;

    let steps = || results.iter().map(JobResult::step);
    let rewards = flat(py, steps().map(|step| step.map_or(0.0, |step| step.reward.total().into())));
    let terminated = flat(py, steps().map(|step| step.is_some_and(|step| step.terminated)));
    let cut_short =
        |result: &JobResult| result.event.is_err() || result.step().is_some_and(|step| step.truncated);
    Ok((observations, rewards, terminated, flat(py, results.iter().map(cut_short)), info.0))
}

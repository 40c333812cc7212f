//! The vector environment class: Gymnasium's rules for batches, autoreset and failures, over a [`Pool`].

use domgym_env::{Error, Fault};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::env::Env;
use crate::errors;
use crate::pool::Pool;
use crate::results::{Columns, Dict, Report, arrays, batch_arrays, batch_info, flat};
use crate::session::{Lease, ProcessLocal};
use crate::turn::{Order, Turn};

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

#[derive(Clone, Copy, PartialEq)]
enum Autoreset {
    NextStep,
    SameStep,
    Disabled,
}

struct Running {
    pool: Pool,
    troubles: Vec<Trouble>,
}

#[derive(Default)]
struct Trouble {
    failures: u32,
    /// Why the reset within the last step failed. The next step reports it.
    untold: Option<Error>,
}

#[pymethods]
impl Vector {
    /// `autoreset` is the value of a `gymnasium.vector.AutoresetMode`.
    #[new]
    fn new(envs: Vec<Py<Env>>, autoreset: &str, max_failures: u32) -> PyResult<Self> {
        let autoreset = match autoreset {
            "NextStep" => Autoreset::NextStep,
            "SameStep" => Autoreset::SameStep,
            "Disabled" => Autoreset::Disabled,
            other => return Err(errors::usage(format!("there is no autoreset mode {other:?}"))),
        };
        Ok(Self { envs, autoreset, max_failures, running: ProcessLocal::new(None) })
    }

    /// Resets the envs `chosen`, with a seed or none for each, and gives the observations of all.
    fn reset<'py>(
        &self,
        py: Python<'py>,
        chosen: Vec<usize>,
        seeds: Vec<Option<u64>>,
    ) -> PyResult<(Dict<'py>, Dict<'py>)> {
        self.check_ids(&chosen)?;
        let mut place = self.running.lock()?;
        let Running { pool, troubles } = match &mut place.value {
            Some(running) => running,
            vacant => {
                let troubles = self.envs.iter().map(|_| Trouble::default()).collect();
                vacant.insert(Running { pool: Pool::new(self.envs.len())?, troubles })
            }
        };
        let mut turns = Vec::new();
        for (index, env) in self.envs.iter().enumerate() {
            turns.push(match chosen.contains(&index) {
                true => None,
                false if pool.is_pending(index) => return Err(unreceived(index)),
                false => Some(Turn::unchanged(env.get().observation()?)),
            });
        }
        pool.cancel(py, &chosen)?;
        for (&index, seed) in chosen.iter().zip(seeds) {
            troubles[index].untold = None;
            pool.launch(index, self.lease(py, pool, index)?, Order::Start(seed), false);
        }
        pool.await_envs(py, &chosen)?;
        pool.finished.sort_by_key(|(index, _)| *index);
        for (index, turn) in std::mem::take(&mut pool.finished) {
            if let Err(error) = turn.event {
                return Err(self.exception(index, error));
            }
            turns[index] = Some(turn);
        }
        let turns: Vec<_> = turns.into_iter().flatten().collect();
        let (observations, info) = present(py, &turns)?;
        Ok((observations, info.0))
    }

    fn step<'py>(&self, py: Python<'py>, actions: &Bound<'py, PyAny>) -> PyResult<Batch<'py>> {
        self.with_running(|running| {
            self.launch(py, running, actions, (0..self.envs.len()).collect())?;
            running.pool.await_count(py, self.envs.len())?;
            running.pool.finished.sort_by_key(|(index, _)| *index);
            Ok(self.hand_back(py, running, self.envs.len())?.0)
        })
    }

    fn send(&self, py: Python<'_>, actions: &Bound<'_, PyAny>, ids: Vec<usize>) -> PyResult<()> {
        self.check_ids(&ids)?;
        self.with_running(|running| self.launch(py, running, actions, ids))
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
            let (batch, ids) = self.hand_back(py, running, count.unwrap_or(running.pool.finished.len()))?;
            let ids: Vec<_> = ids.into_iter().map(Some).collect();
            Columns(batch.4.clone()).put_numbers("env_id", &ids, |id| *id as i64)?;
            Ok(batch)
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if let Some(running) = self.running.lock()?.value.take() {
            running.pool.close(py);
        }
        self.envs.iter().try_for_each(|env| env.get().close(py))
    }
}

impl Vector {
    fn with_running<T>(&self, call: impl FnOnce(&mut Running) -> PyResult<T>) -> PyResult<T> {
        call(self.running.lock()?.value.as_mut().ok_or_else(|| errors::from_env(Error::NeedsReset))?)
    }

    fn check_ids(&self, ids: &[usize]) -> PyResult<()> {
        let mut named = vec![false; self.envs.len()];
        match ids.iter().all(|id| named.get_mut(*id).is_some_and(|named| !std::mem::replace(named, true))) {
            true => Ok(()),
            false => Err(errors::usage(format!(
                "env_ids is {ids:?}, but must be numbers from 0 to {}, each at most once",
                self.envs.len() - 1
            ))),
        }
    }

    fn lease(&self, py: Python<'_>, pool: &Pool, index: usize) -> PyResult<Lease> {
        self.envs[index].get().with_session(|session| {
            session.join(py, &pool.runtime)?;
            session.forget_exception();
            session.lease()
        })
    }

    /// Starts a turn in each of the envs `ids`, or in none if one of them cannot take it.
    fn launch(
        &self,
        py: Python<'_>,
        Running { pool, troubles }: &mut Running,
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
            let env = self.lease(py, pool, index)?;
            let restarts = self.autoreset == Autoreset::NextStep && env.observation().is_some();
            if !env.is_running() && !restarts && troubles[index].untold.is_none() {
                return Err(errors::usage(format!("env {index} has no episode running; reset it first")));
            }
            ready.push((index, env, action));
        }
        for (index, env, action) in ready {
            let order = match troubles[index].untold.take() {
                _ if env.is_running() => Order::Step(action),
                Some(error) => Order::Confess(error),
                None => Order::Start(None),
            };
            pool.launch(index, env, order, self.autoreset == Autoreset::SameStep);
        }
        Ok(())
    }

    /// The first `count` finished turns as a batch, and their envs.
    fn hand_back<'py>(
        &self,
        py: Python<'py>,
        running: &mut Running,
        count: usize,
    ) -> PyResult<(Batch<'py>, Vec<usize>)> {
        self.raise_first_fatal(running, count)?;
        let (ids, turns): (Vec<_>, Vec<_>) = running.pool.finished.drain(..count).unzip();
        let batch = batch(py, &turns);
        for (&index, turn) in ids.iter().zip(turns) {
            let trouble = &mut running.troubles[index];
            if turn.step().is_some() {
                trouble.failures = 0;
            }
            trouble.failures += u32::from(turn.event.is_err());
            trouble.untold = turn.restart.and_then(Result::err);
        }
        Ok((batch?, ids))
    }

    /// Raises a failure that going on would not mend. The other envs' turns stay to be received.
    fn raise_first_fatal(&self, Running { pool, troubles }: &mut Running, count: usize) -> PyResult<()> {
        for position in 0..count {
            let (index, turn) = &pool.finished[position];
            let restart_error = turn.restart.as_ref().and_then(|restart| restart.as_ref().err());
            let Some(error) = turn.event.as_ref().err().or(restart_error) else { continue };
            let exhausted = turn.event.is_err() && troubles[*index].failures + 1 >= self.max_failures;
            let task_raised =
                self.envs[*index].get().with_session(|session| Ok(session.task_has_raised()))?;
            if exhausted || task_raised || error.fault() == Fault::Usage || turn.observation.is_none() {
                let (index, turn) = pool.finished.remove(position);
                troubles[index] = Trouble::default();
                let error = turn.event.err().or(turn.restart.and_then(Result::err));
                return Err(self.exception(index, error.unwrap_or(Error::NeedsReset)));
            }
        }
        Ok(())
    }

    fn exception(&self, index: usize, error: Error) -> PyErr {
        let exception = self.envs[index].get().with_session(|session| Ok(session.exception(error)));
        exception.unwrap_or_else(|busy| busy)
    }
}

fn unreceived(index: usize) -> PyErr {
    errors::usage(format!("the last result of env {index} has not been received; call recv() or reset()"))
}

/// Where the envs stand after their turns.
fn present<'py>(py: Python<'py>, turns: &[Turn]) -> PyResult<(Dict<'py>, Columns<'py>)> {
    let reports: Vec<_> = turns.iter().map(Turn::last_report).collect();
    let all: Option<Vec<Report<'_>>> = reports.iter().copied().collect();
    let all = all.ok_or_else(|| errors::from_env(Error::NeedsReset))?;
    Ok((batch_arrays(py, &all)?, batch_info(py, &reports)?))
}

fn batch<'py>(py: Python<'py>, turns: &[Turn]) -> PyResult<Batch<'py>> {
    let (observations, info) = present(py, turns)?;
    let ends: Vec<_> = turns.iter().map(|turn| turn.restart.as_ref().and_then(|_| turn.report())).collect();
    if ends.iter().any(Option::is_some) {
        info.put_objects("final_obs", &ends, |end| Ok(arrays(py, end.observation)?.into_any()))?;
        info.put("final_info", batch_info(py, &ends)?.0.into_any(), &ends)?;
    }
    let failures: Vec<_> = turns.iter().map(|turn| turn.event.as_ref().err()).collect();
    info.put_objects("error", &failures, |error| Ok(PyString::new(py, &error.to_string()).into_any()))?;
    let invalid: Vec<_> = failures.iter().map(|failure| Some(failure.is_some())).collect();
    info.put_numbers("invalid", &invalid, |invalid| *invalid)?;

    let steps = || turns.iter().map(Turn::step);
    let rewards = flat(py, steps().map(|step| step.map_or(0.0, |step| step.reward.total().into())));
    let terminated = flat(py, steps().map(|step| step.is_some_and(|step| step.terminated)));
    let cut_short = |turn: &Turn| turn.event.is_err() || turn.step().is_some_and(|step| step.truncated);
    Ok((observations, rewards, terminated, flat(py, turns.iter().map(cut_short)), info.0))
}

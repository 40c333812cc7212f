//! A scenario as a task, run on an environment that Python holds.

use std::path::PathBuf;

use domgym_check::task::{self, TaskStep};
use domgym_env::Config;
use pyo3::prelude::*;
use tokio::sync::{Mutex, MutexGuard};

use crate::blocking::EnvGuard;
use crate::env::Env;
use crate::results::{Observed, ResetTuple, StepTuple, step_tuple, with_info};
use crate::snapshot::Snapshot;
use crate::{errors, settings};

/// Every call names the same environment.
#[pyclass(module = "domgym._native", frozen)]
pub struct ScenarioTask(Mutex<task::ScenarioTask>);

#[pymethods]
impl ScenarioTask {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        Ok(Self(task::ScenarioTask::load(&path).map_err(errors::from_command)?.into()))
    }

    /// Every setting of its environment, given the user's `changes`. Both are JSON.
    fn settings(&self, changes: &str) -> PyResult<String> {
        let base = settings::apply(Config::default(), changes)?;
        settings::json(&self.try_lock()?.config(&base).map_err(errors::from_command)?)
    }

    fn steps(&self) -> PyResult<usize> {
        Ok(self.try_lock()?.steps())
    }

    fn reset<'py>(&self, py: Python<'py>, env: &Env, seed: Option<u64>) -> PyResult<ResetTuple<'py>> {
        let mut task = self.try_lock()?;
        let start =
            env.with_env(|it| it.run(py, |mut env| async move { Ok(task.reset(&mut env, seed).await) }))?;
        with_info(py, Observed::of_start(&start.map_err(errors::from_command)?))
    }

    /// What repeats the episode so far, as JSON.
    fn save(&self) -> PyResult<String> {
        settings::json(self.try_lock()?.attempt())
    }

    fn restore<'py>(
        &self,
        py: Python<'py>,
        env: &Env,
        snapshot: &Snapshot,
        saved: &str,
        seed: Option<u64>,
    ) -> PyResult<ResetTuple<'py>> {
        let (mut task, attempt) = (self.try_lock()?, serde_json::from_str(saved).map_err(errors::usage)?);
        let restore =
            |mut env: EnvGuard| async move { Ok(task.restore(&mut env, &snapshot.0, attempt, seed).await) };
        let start = env.with_env(|it| it.run(py, restore))?;
        with_info(py, Observed::of_start(&start.map_err(errors::from_command)?))
    }

    /// With no action, it asserts.
    fn step<'py>(
        &self,
        py: Python<'py>,
        env: &Env,
        action: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<StepTuple<'py>> {
        let (mut task, action) = (self.try_lock()?, action.map(|action| env.action(action)).transpose()?);
        let stepped =
            env.with_env(|it| it.run(py, |mut env| async move { Ok(task.step(&mut env, action).await) }))?;
        let TaskStep { step, steps_done, verdict } = stepped.map_err(errors::from_command)?;
        let result @ (.., info) = &step_tuple(py, &step)?;
        info.set_item("steps_done", steps_done)?;
        verdict.map(|verdict| info.set_item("verdict", verdict)).transpose()?;
        Ok(result.clone())
    }

    /// Runs the last episode's clean-up.
    fn finish(&self, py: Python<'_>, env: &Env) -> PyResult<()> {
        let mut task = self.try_lock()?;
        env.with_env(|inner| {
            inner.run(py, |_| async move {
                task.finish().await;
                Ok(())
            })
        })
    }
}

impl ScenarioTask {
    fn try_lock(&self) -> PyResult<MutexGuard<'_, task::ScenarioTask>> {
        self.0.try_lock().map_err(|_| errors::usage("the env is busy with another call"))
    }
}

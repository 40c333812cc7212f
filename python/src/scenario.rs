//! A scenario as a task, played on an environment that Python holds.

use std::path::PathBuf;
use std::sync::Arc;

use domgym_env::Config;
use pyo3::prelude::*;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::env::Env;
use crate::results::{Dict, Report, arrays, info};
use crate::{errors, settings};

/// Every call names the same environment.
#[pyclass(module = "domgym._native", frozen)]
pub struct Game(Arc<Mutex<domgym_check::task::Game>>);

#[pymethods]
impl Game {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        Ok(Self(Arc::new(domgym_check::task::Game::load(&path).map_err(errors::from_hunt)?.into())))
    }

    /// Every setting of its environment, given the user's `changes`. Both are JSON.
    fn settings(&self, changes: &str) -> PyResult<String> {
        let base = settings::apply(Config::default(), changes).map_err(errors::usage)?;
        crate::env::json(&self.lease()?.config(&base).map_err(errors::from_hunt)?)
    }

    fn steps(&self) -> PyResult<usize> {
        Ok(self.lease()?.steps())
    }

    fn reset<'py>(&self, py: Python<'py>, env: &Env, seed: Option<u64>) -> PyResult<(Dict<'py>, Dict<'py>)> {
        let mut game = self.lease()?;
        let start =
            env.with_session(|it| it.run(py, |mut env| async move { Ok(game.reset(&mut env, seed).await) }))?;
        let start = start.map_err(errors::from_hunt)?;
        Ok((arrays(py, &start.observation)?, info(py, Report::of_start(&start))?))
    }

    /// With no action, it asserts.
    fn step<'py>(
        &self,
        py: Python<'py>,
        env: &Env,
        action: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<(Dict<'py>, f32, bool, bool, Dict<'py>)> {
        let (mut game, action) = (self.lease()?, action.map(|action| env.action(action)).transpose()?);
        let turn = env
            .with_session(|it| it.run(py, |mut env| async move { Ok(game.step(&mut env, action).await) }))?;
        let domgym_check::task::Turn { step, steps_done, verdict } = turn.map_err(errors::from_hunt)?;
        let info = info(py, Report::of_step(&step))?;
        info.set_item("steps_done", steps_done)?;
        verdict.map(|verdict| info.set_item("verdict", verdict)).transpose()?;
        Ok((arrays(py, &step.observation)?, step.reward.total(), step.terminated, step.truncated, info))
    }

    /// Runs the last episode's clean-up.
    fn finish(&self, py: Python<'_>, env: &Env) -> PyResult<()> {
        let mut game = self.lease()?;
        env.with_session(|session| {
            session.run(py, |env| async move {
                game.finish(&env).await;
                Ok(())
            })
        })
    }
}

impl Game {
    fn lease(&self) -> PyResult<OwnedMutexGuard<domgym_check::task::Game>> {
        self.0.clone().try_lock_owned().map_err(|_| errors::usage("the env is busy with another call"))
    }
}

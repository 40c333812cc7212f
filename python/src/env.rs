//! The environment class. It builds Gymnasium's tuples itself, to keep Python off the step path.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use domgym_env::{Action, Config, Error, MiniWob, Observation, Signal};
use numpy::{PyArray1, ToPyArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::session::Session;
use crate::{errors, settings};

const LONGEST_LINGER: f64 = 3600.0;

type Dict<'py> = Bound<'py, PyDict>;

/// One page in one browser. Nothing starts before the first reset.
#[pyclass(module = "domgym._native", frozen)]
pub struct Env {
    recipe: Recipe,
    /// Empty only in a forked child, until it has made its own.
    session: Mutex<Option<Session>>,
}

/// What an environment is made from, kept so that a forked child can make its own.
struct Recipe {
    config: Config,
    miniwob: Option<(PathBuf, String)>,
}

#[pymethods]
impl Env {
    /// `changes` is a JSON object of settings; `miniwob` is the folder of pages and a task's name.
    #[new]
    #[pyo3(signature = (changes, miniwob=None))]
    fn new(changes: &str, miniwob: Option<(PathBuf, String)>) -> PyResult<Self> {
        let defaults = match &miniwob {
            Some((pages, task)) => MiniWob::new(pages, task).map_err(errors::from_env)?.config(),
            None => Config::default(),
        };
        let recipe = Recipe { config: settings::apply(defaults, changes).map_err(errors::usage)?, miniwob };
        Ok(Self { session: Mutex::new(Some(recipe.session()?)), recipe })
    }

    fn reset<'py>(&self, py: Python<'py>, seed: Option<u64>) -> PyResult<(Dict<'py>, Dict<'py>)> {
        let start = self.with_session(|session| session.reset(py, seed))?;
        Ok((arrays(py, &start.observation)?, info(py, &start.observation, &start.signals)?))
    }

    fn step<'py>(
        &self,
        py: Python<'py>,
        action: &Bound<'py, PyAny>,
    ) -> PyResult<(Dict<'py>, f32, bool, bool, Dict<'py>)> {
        let action = self.action(action)?;
        let step = self.with_session(|session| session.step(py, action))?;
        let parts = PyDict::new(py);
        for (name, earned) in step.reward.parts() {
            parts.set_item(name, earned)?;
        }
        let info = info(py, &step.observation, &step.signals)?;
        info.set_item(intern!(py, "reward_parts"), parts)?;
        info.set_item(intern!(py, "outcome"), step.record.outcome.name())?;
        if let Some(success) = step.success {
            info.set_item(intern!(py, "is_success"), success)?;
        }
        Ok((arrays(py, &step.observation)?, step.reward.total(), step.terminated, step.truncated, info))
    }

    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i8>>> {
        Ok(self.observation()?.mask.to_pyarray(py))
    }

    fn describe(&self, action: &Bound<'_, PyAny>) -> PyResult<String> {
        let action = self.action(action)?;
        Ok(self.observation()?.view.describe(action))
    }

    fn view_json(&self) -> PyResult<String> {
        json(&self.observation()?.view)
    }

    fn config_json(&self) -> PyResult<String> {
        self.with_session(|session| json(&session.env().config().redacted()))
    }

    /// The distinct functions and states since the last seeded reset.
    fn totals(&self) -> PyResult<(usize, usize)> {
        let totals = self.with_session(|session| Ok(session.env().totals()))?;
        Ok((totals.functions, totals.states))
    }

    fn screenshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with_session(|session| session.screenshot(py))
    }

    fn linger_json(&self, py: Python<'_>, seconds: f64) -> PyResult<String> {
        if !(0.0..=LONGEST_LINGER).contains(&seconds) {
            return Err(errors::usage(format!("seconds is {seconds}, but must be 0 to {LONGEST_LINGER}")));
        }
        json(&self.with_session(|session| session.linger(py, Duration::from_secs_f64(seconds)))?)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if let Some(session) = &mut *self.lock()? {
            session.close(py);
        }
        Ok(())
    }
}

impl Env {
    /// The present observation.
    pub fn observation(&self) -> PyResult<Arc<Observation>> {
        let observation = self.with_session(|session| Ok(session.env().observation().cloned()))?;
        observation.ok_or_else(|| errors::from_env(Error::NeedsReset))
    }

    fn with_session<T>(&self, call: impl FnOnce(&mut Session) -> PyResult<T>) -> PyResult<T> {
        match &mut *self.lock()? {
            Some(session) => call(session),
            vacant => call(vacant.insert(self.recipe.session()?)),
        }
    }

    /// Never waits: the holder may be this thread, below a signal handler, or one lost in a fork.
    fn lock(&self) -> PyResult<MutexGuard<'_, Option<Session>>> {
        let mut session = match self.session.try_lock() {
            Ok(session) => session,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                return Err(errors::usage("the env is busy with another call; give each thread its own env"));
            }
        };
        disown_inherited(&mut session);
        Ok(session)
    }

    fn action(&self, given: &Bound<'_, PyAny>) -> PyResult<Action> {
        let count = Action::count(self.recipe.config.slots);
        match given.extract::<usize>() {
            Ok(index) if index < count => Ok(Action::from_index(index)),
            Ok(action) => Err(errors::from_env(Error::InvalidAction { action, count })),
            Err(_) => {
                Err(errors::usage(format!("an action is an integer, 0 to {}, not {given:?}", count - 1)))
            }
        }
    }
}

impl Drop for Env {
    fn drop(&mut self) {
        disown_inherited(self.session.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Recipe {
    fn session(&self) -> PyResult<Session> {
        let config = self.config.clone();
        let env = match &self.miniwob {
            Some((pages, task)) => {
                MiniWob::new(pages, task).and_then(|task| domgym_env::Env::with_task(config, Box::new(task)))
            }
            None => domgym_env::Env::new(config),
        };
        env.map(Session::new).map_err(errors::from_env)
    }
}

/// Dropping a session that came through a fork would kill the parent's browser.
fn disown_inherited(session: &mut Option<Session>) {
    std::mem::forget(session.take_if(|session| session.is_inherited()));
}

/// Copies, since the caller may keep them or write to them.
fn arrays<'py>(py: Python<'py>, observation: &Observation) -> PyResult<Dict<'py>> {
    let arrays = PyDict::new(py);
    arrays.set_item(intern!(py, "elements"), observation.elements.to_pyarray(py))?;
    arrays.set_item(intern!(py, "history"), observation.history.to_pyarray(py))?;
    arrays.set_item(intern!(py, "page"), observation.page.to_pyarray(py))?;
    if let Some(pixels) = &observation.screenshot {
        arrays.set_item(intern!(py, "screenshot"), pixels.to_pyarray(py))?;
    }
    Ok(arrays)
}

fn info<'py>(py: Python<'py>, observation: &Observation, signals: &[Signal]) -> PyResult<Dict<'py>> {
    let signals = signals.iter().map(|signal| plain_signal(py, signal)).collect::<PyResult<Vec<_>>>()?;
    let info = PyDict::new(py);
    info.set_item(intern!(py, "action_mask"), observation.mask.to_pyarray(py))?;
    info.set_item(intern!(py, "signals"), PyTuple::new(py, signals)?)?;
    Ok(info)
}

fn plain_signal<'py>(py: Python<'py>, signal: &Signal) -> PyResult<Dict<'py>> {
    let plain = PyDict::new(py);
    plain.set_item("id", signal.fingerprint())?;
    plain.set_item("kind", signal.kind.name())?;
    plain.set_item("message", &signal.message)?;
    plain.set_item("place", &signal.place)?;
    Ok(plain)
}

fn json(value: &impl serde::Serialize) -> PyResult<String> {
    Ok(serde_json::to_string(value).map_err(std::io::Error::from)?)
}

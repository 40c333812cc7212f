//! The environment class. It builds Gymnasium's tuples itself, to keep Python off the step path.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::{Action, Config, Error, MiniWob, Observation, StateGraph};
use numpy::{PyArray1, ToPyArray};
use pyo3::prelude::*;

use crate::results::{Dict, Report, arrays, info};
use crate::session::{ProcessLocal, Session};
use crate::task::{PythonTask, Raised};
use crate::{errors, settings};

const LONGEST_LINGER: f64 = 3600.0;

/// One page in one browser. Nothing starts before the first reset.
#[pyclass(module = "domgym._native", frozen)]
pub struct Env {
    recipe: Recipe,
    session: ProcessLocal<Session>,
}

/// What an environment is made from, kept so that a forked child can make its own.
struct Recipe {
    config: Config,
    miniwob: Option<MiniWob>,
    referee: Option<Arc<Py<PyAny>>>,
    graph: Option<Arc<StateGraph>>,
}

#[pymethods]
impl Env {
    /// `changes` is a JSON object of settings. The task, if any, is `miniwob`, the folder of pages and
    /// a name, or else `referee`. A recorded `graph`, as JSON, takes the place of the browser.
    #[new]
    #[pyo3(signature = (changes, miniwob=None, referee=None, graph=None))]
    fn new(
        changes: &str,
        miniwob: Option<(PathBuf, String)>,
        referee: Option<Py<PyAny>>,
        graph: Option<&str>,
    ) -> PyResult<Self> {
        let miniwob = miniwob.map(|(pages, task)| MiniWob::new(&pages, &task));
        let miniwob = miniwob.transpose().map_err(errors::from_env)?;
        let defaults = miniwob.as_ref().map_or_else(Config::default, MiniWob::config);
        let config = settings::apply(defaults, changes).map_err(errors::usage)?;
        let graph = graph.map(StateGraph::from_json).transpose().map_err(errors::usage)?.map(Arc::new);
        let recipe = Recipe { config, miniwob, referee: referee.map(Arc::new), graph };
        Ok(Self { session: ProcessLocal::new(Some(recipe.session()?)), recipe })
    }

    fn reset<'py>(&self, py: Python<'py>, seed: Option<u64>) -> PyResult<(Dict<'py>, Dict<'py>)> {
        let start = self.with_session(|session| {
            let start = session.run(py, |mut env| async move { Ok(env.reset(seed).await) })?;
            start.or_else(|error| {
                // The exception's traceback may keep the env alive for long, in a notebook for instance.
                session.close(py)?;
                Err(session.exception(error))
            })
        })?;
        Ok((arrays(py, &start.observation)?, info(py, Report::of_start(&start))?))
    }

    fn step<'py>(
        &self,
        py: Python<'py>,
        action: &Bound<'py, PyAny>,
    ) -> PyResult<(Dict<'py>, f32, bool, bool, Dict<'py>)> {
        let action = self.action(action)?;
        let step =
            self.with_session(|session| session.run(py, |mut env| async move { env.step(action).await }))?;
        let info = info(py, Report::of_step(&step))?;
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

    fn last_action_json(&self) -> PyResult<String> {
        json(&self.observation()?.view.history.first())
    }

    fn config_json(&self) -> PyResult<String> {
        self.with_session(|session| json(&session.lease()?.config().redacted()))
    }

    /// The distinct functions and states since the last seeded reset.
    fn totals(&self) -> PyResult<(usize, usize)> {
        let totals = self.with_session(|session| Ok(session.lease()?.totals()))?;
        Ok((totals.functions, totals.states))
    }

    fn record_graph(&self) -> PyResult<()> {
        self.with_session(|session| session.lease().map(|mut env| env.record_graph()))
    }

    fn graph_json(&self) -> PyResult<String> {
        self.with_session(|session| json(&session.lease()?.recorded_graph()))
    }

    fn screenshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with_session(|session| {
            session.run(py, |mut env| async move { env.session_mut().screenshot().await })
        })
    }

    fn linger_json(&self, py: Python<'_>, seconds: f64) -> PyResult<String> {
        if !(0.0..=LONGEST_LINGER).contains(&seconds) {
            return Err(errors::usage(format!("seconds is {seconds}, but must be 0 to {LONGEST_LINGER}")));
        }
        let time = Duration::from_secs_f64(seconds);
        json(&self.with_session(|session| session.run(py, |mut env| async move { env.linger(time).await }))?)
    }

    pub fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.session.lock()?.value.as_mut().map_or(Ok(()), |session| session.close(py))
    }
}

impl Env {
    /// The present observation.
    pub fn observation(&self) -> PyResult<Arc<Observation>> {
        let observation = self.with_session(|session| Ok(session.lease()?.observation().cloned()))?;
        observation.ok_or_else(|| errors::from_env(Error::NeedsReset))
    }

    pub fn with_session<T>(&self, call: impl FnOnce(&mut Session) -> PyResult<T>) -> PyResult<T> {
        match &mut self.session.lock()?.value {
            Some(session) => call(session),
            vacant => call(vacant.insert(self.recipe.session()?)),
        }
    }

    pub fn action(&self, given: &Bound<'_, PyAny>) -> PyResult<Action> {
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

impl Recipe {
    fn session(&self) -> PyResult<Session> {
        let config = self.config.clone();
        let mut raised = None;
        let env = match (&self.miniwob, &self.referee) {
            (Some(task), _) => domgym_env::Env::with_task(config, Box::new(task.clone())),
            (None, Some(referee)) => {
                let task = PythonTask::new(referee.clone(), raised.insert(Raised::default()).clone());
                domgym_env::Env::with_task(config, Box::new(task))
            }
            (None, None) => match &self.graph {
                Some(graph) => domgym_env::Env::on_graph(config, graph.clone()),
                None => domgym_env::Env::new(config),
            },
        };
        Ok(Session::new(env.map_err(errors::from_env)?, raised))
    }
}

/// Every setting, given the `changes` to the defaults, without its secrets. Both are JSON.
#[pyfunction]
pub fn redacted(changes: &str) -> PyResult<String> {
    json(&settings::apply(Config::default(), changes).map_err(errors::usage)?.redacted())
}

pub fn json(value: &impl serde::Serialize) -> PyResult<String> {
    Ok(serde_json::to_string(value).map_err(std::io::Error::from)?)
}

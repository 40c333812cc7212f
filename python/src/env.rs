//! The environment class. It builds Gymnasium's tuples itself, to keep Python off the step path.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use domgym_env::locator::{Locator, find_option};
use domgym_env::network::Watch;
use domgym_env::{
    Action, Config, Detail, Error, Interaction, Layout, MiniWob, Observation, OptionRef, StateGraph, Value,
};
use numpy::{PyArray1, ToPyArray};
use pyo3::prelude::*;

use crate::blocking::BlockingEnv;
use crate::errors::{self, PendingException};
use crate::process_local::ProcessLocal;
use crate::results::{Observed, ResetTuple, StepTuple, step_tuple, with_info};
use crate::settings::{self, json};
use crate::snapshot::Snapshot;
use crate::task::{Callee, PythonTask};
use crate::task_set::TaskSet;

const LONGEST_LINGER: f64 = 3600.0;

/// One page in one browser. Nothing starts before the first reset.
#[pyclass(module = "domgym._native", frozen)]
pub struct Env {
    spec: EnvSpec,
    inner: ProcessLocal<BlockingEnv>,
}

/// What an environment is made from, kept so that a forked child can make its own.
struct EnvSpec {
    config: Config,
    miniwob: Option<MiniWob>,
    task: Option<Arc<Py<PyAny>>>,
    state_key: Option<Arc<Py<PyAny>>>,
    graph: Option<Arc<StateGraph>>,
    tasks: Option<domgym_check::task_set::TaskSet>,
}

#[pymethods]
impl Env {
    /// `changes` is a JSON object of settings. The task, if any, is `miniwob`, the folder of pages and
    /// a name, the callable `task`, or `tasks`. A recorded `graph`, as JSON, takes the place of the browser.
    /// `state_key` gives the state of a page, which it takes as JSON.
    #[new]
    #[pyo3(signature = (changes, miniwob=None, task=None, graph=None, tasks=None, state_key=None))]
    fn new(
        changes: &str,
        miniwob: Option<(PathBuf, String)>,
        task: Option<Py<PyAny>>,
        graph: Option<&str>,
        tasks: Option<&TaskSet>,
        state_key: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        domgym_cli::logging::init(0);
        let miniwob = miniwob.map(|(pages, task)| MiniWob::new(&pages, &task));
        let miniwob = miniwob.transpose().map_err(errors::from_env)?;
        let mut config = settings::apply(Config::default(), changes)?;
        if let Some(task) = &miniwob {
            config = settings::apply(task.config_in(config.layout()), changes)?;
        }
        config.layout.get_or_insert(Layout::first().version);
        let graph = graph.map(StateGraph::from_json).transpose().map_err(errors::usage)?.map(Arc::new);
        config.reads_content |= tasks.is_some();
        if config.info.contains(&Detail::Code) && !config.coverage {
            return Err(errors::usage("`info` can have `code` only if `coverage` is on"));
        }
        let spec = EnvSpec {
            config,
            miniwob,
            task: task.map(Arc::new),
            state_key: state_key.map(Arc::new),
            graph,
            tasks: tasks.map(|it| it.0.clone()),
        };
        Ok(Self { inner: ProcessLocal::new(Some(spec.build()?)), spec })
    }

    fn reset<'py>(&self, py: Python<'py>, seed: Option<u64>) -> PyResult<ResetTuple<'py>> {
        let start = self.with_env(|inner| {
            let start = inner.run(py, |mut env| async move { Ok(env.reset(seed).await) })?;
            start.or_else(|error| {
                // The exception's traceback may keep the env alive for long, in a notebook for instance.
                inner.close(py)?;
                Err(inner.exception(error))
            })
        })?;
        with_info(py, Observed::of_start(&start))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        self.with_env(|inner| inner.run(py, |mut env| async move { env.snapshot().await.map(Snapshot) }))
    }

    fn restore<'py>(
        &self,
        py: Python<'py>,
        snapshot: &Snapshot,
        seed: Option<u64>,
    ) -> PyResult<ResetTuple<'py>> {
        let start =
            self.with_env(|it| it.run(py, |mut env| async move { env.restore(&snapshot.0, seed).await }))?;
        with_info(py, Observed::of_start(&start))
    }

    fn shares_data(&self) -> PyResult<bool> {
        self.with_env(|inner| Ok(inner.try_lock()?.session().shares_data()))
    }

    fn step<'py>(&self, py: Python<'py>, action: &Bound<'py, PyAny>) -> PyResult<StepTuple<'py>> {
        let action = self.action(action)?;
        let step = self.with_env(|inner| inner.run(py, |mut env| async move { env.step(action).await }))?;
        step_tuple(py, &step)
    }

    /// Takes a step that the mask need not have, on the control with this index. With the verb `finish`, `text` is
    /// the answer. A `ValueError` that is none of ours says what is wrong with the arguments.
    fn perform<'py>(
        &self,
        py: Python<'py>,
        verb: &str,
        control: Option<usize>,
        text: &str,
    ) -> PyResult<StepTuple<'py>> {
        let observation = self.observation()?;
        let input = (verb != "finish").then(|| interaction(&observation, verb, control, text)).transpose();
        let input = input.map_err(pyo3::exceptions::PyValueError::new_err)?;
        let perform = |mut env: crate::blocking::EnvGuard| async move {
            match input {
                Some(input) => env.perform(&input).await,
                None => env.finish(text).await,
            }
        };
        step_tuple(py, &self.with_env(|inner| inner.run(py, perform))?)
    }

    /// Step `number` of the solution of the episode's task, if the env has `tasks`.
    fn hint_json(&self, py: Python<'_>, number: usize) -> PyResult<String> {
        let tasks =
            self.spec.tasks.as_ref().ok_or_else(|| errors::usage("the env has no folder of tasks"))?;
        json(&self.with_env(|it| it.run(py, |mut env| async move { tasks.hint(&mut env, number).await }))?)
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
        self.with_env(|inner| json(&inner.try_lock()?.config().redacted()))
    }

    /// The distinct functions and states since the last seeded reset.
    fn totals(&self) -> PyResult<(usize, usize)> {
        let totals = self.with_env(|inner| Ok(inner.try_lock()?.totals()))?;
        Ok((totals.functions, totals.states))
    }

    fn coverage(&self) -> PyResult<Vec<u64>> {
        self.with_env(|inner| Ok(inner.try_lock()?.coverage().collect()))
    }

    fn record_graph(&self) -> PyResult<()> {
        self.with_env(|inner| inner.try_lock().map(|mut env| env.record_graph()))
    }

    fn graph_json(&self) -> PyResult<String> {
        self.with_env(|inner| json(&inner.try_lock()?.recorded_graph()))
    }

    fn screenshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with_env(|inner| inner.run(py, |mut env| async move { env.session_mut().screenshot().await }))
    }

    fn linger_json(&self, py: Python<'_>, seconds: f64) -> PyResult<String> {
        if !(0.0..=LONGEST_LINGER).contains(&seconds) {
            return Err(errors::usage(format!("seconds is {seconds}, but must be 0 to {LONGEST_LINGER}")));
        }
        let time = Duration::from_secs_f64(seconds);
        json(&self.with_env(|inner| inner.run(py, |mut env| async move { env.linger(time).await }))?)
    }

    pub fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.inner.lock()?.as_mut().map_or(Ok(()), |inner| inner.close(py))
    }
}

impl Env {
    pub fn config(&self) -> &Config {
        &self.spec.config
    }

    /// The present observation.
    pub fn observation(&self) -> PyResult<Arc<Observation>> {
        let observation = self.with_env(|inner| Ok(inner.try_lock()?.observation().cloned()))?;
        observation.ok_or_else(|| errors::from_env(Error::NeedsReset))
    }

    pub fn with_env<T>(&self, call: impl FnOnce(&mut BlockingEnv) -> PyResult<T>) -> PyResult<T> {
        match &mut *self.inner.lock()? {
            Some(inner) => call(inner),
            vacant => call(vacant.insert(self.spec.build()?)),
        }
    }

    pub fn action(&self, given: &Bound<'_, PyAny>) -> PyResult<Action> {
        let layout = self.spec.config.layout();
        let count = layout.action_count(self.spec.config.slots);
        match given.extract::<usize>() {
            Ok(index) if index < count => Ok(layout.action(index)),
            Ok(action) => Err(errors::from_env(Error::InvalidAction { action, count })),
            Err(_) => {
                Err(errors::usage(format!("an action is an integer, 0 to {}, not {given:?}", count - 1)))
            }
        }
    }
}

impl EnvSpec {
    fn build(&self) -> PyResult<BlockingEnv> {
        let (config, exception) = (self.config.clone(), PendingException::default());
        let callee =
            |object: &Arc<Py<PyAny>>| Callee { object: object.clone(), exception: exception.clone() };
        let env = match (&self.miniwob, &self.task, &self.graph) {
            (Some(task), ..) => domgym_env::Env::with_task(config, Box::new(task.clone())),
            (_, Some(task), _) => {
                let (acts_before_load, watches): (bool, Vec<String>) =
                    Python::attach(|py| task.call_method0(py, "needs")?.extract(py))?;
                let requests = watches
                    .iter()
                    .map(|pattern| pattern.parse())
                    .collect::<Result<_, _>>()
                    .map_err(errors::usage)?;
                let mut env = domgym_env::Env::with_task(
                    config,
                    Box::new(PythonTask::new(callee(task), acts_before_load)),
                );
                if let Ok(env) = &mut env {
                    env.session_mut().watch(Watch { requests, ..Watch::default() });
                }
                env
            }
            (.., Some(graph)) => domgym_env::Env::on_graph(config, graph.clone()),
            (None, None, None) => match &self.tasks {
                Some(tasks) => domgym_env::Env::with_task(config, Box::new(tasks.clone())),
                None => domgym_env::Env::new(config),
            },
        };
        Python::attach(crate::exiting::guard)?;
        let mut env = env.map_err(errors::from_env)?;
        self.state_key.iter().for_each(|key| env.set_state_key(callee(key).into_state_key()));
        Ok(BlockingEnv::new(env, self.task.is_some() || self.state_key.is_some(), exception))
    }
}

fn interaction(
    seen: &Observation,
    verb: &str,
    index: Option<usize>,
    text: &str,
) -> Result<Interaction<usize>, String> {
    let control = index.and_then(|index| Some((index, seen.view.page.controls.get(index)?)));
    Ok(match (verb, control) {
        ("keys", _) => {
            Interaction::press(text, index.map(|_| Locator::default()))?.map(|_| index.unwrap_or(0))
        }
        ("chords", None) => Interaction::keys(None, text)?,
        ("point", None) => {
            let point = text
                .split(',')
                .map(str::parse)
                .collect::<Result<Vec<u16>, _>>()
                .ok()
                .and_then(|it| it.try_into().ok());
            Interaction::Stroke(vec![point.ok_or("a point is written as x,y")?])
        }
        // Text that the user gave would become a secret in a password field, and an agent's must not.
        ("type", Some((index, _))) => {
            Interaction::Type(index, Value { text: text.into(), recipe: "goal".into() })
        }
        ("select", Some((index, list))) => {
            let at = find_option(list, text)?;
            Interaction::Select(index, OptionRef { text: list.options[at].text.clone(), index: Some(at) })
        }
        (_, Some((index, _))) => {
            Interaction::On(index, verb.parse().map_err(|_| format!("{verb} takes no control"))?)
        }
        (_, None) => Interaction::Page(verb.parse().map_err(|_| format!("{verb} needs a control"))?),
    })
}

//! The policy classes. Their locks are only taken with the GIL held, so a fork never finds one locked.

use std::path::PathBuf;

use domgym_env::Observation;
use domgym_policy::{Decision, Model, ModelPolicy, Policy as _, Rules};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::env::Env;
use crate::errors;

/// An ONNX model and the random stream that samples from it.
#[pyclass(module = "domgym._native", frozen)]
pub struct Policy(Mutex<ModelPolicy>);

#[pymethods]
impl Policy {
    #[new]
    fn new(py: Python<'_>, model: &str, seed: u64) -> PyResult<Self> {
        let model = py.detach(|| Model::load(model)).map_err(errors::from_policy)?;
        Ok(Self(Mutex::new(ModelPolicy::new(model, seed))))
    }

    #[getter]
    fn layout(&self) -> u32 {
        self.0.lock().model.layout().version
    }

    /// Those that it carries, as JSON.
    fn settings(&self) -> PyResult<String> {
        crate::settings::json(self.0.lock().model.settings())
    }

    fn require(&self, env: &Env) -> PyResult<()> {
        self.0.lock().model.require(env.config()).map_err(errors::from_policy)
    }

    fn reset(&self) {
        self.0.lock().reset();
    }

    // These two keep the GIL: they borrow the caller's arrays, and take well under a millisecond.
    fn act(
        &self,
        elements: PyReadonlyArray2<'_, f32>,
        page: PyReadonlyArray1<'_, f32>,
        history: PyReadonlyArray2<'_, f32>,
        mask: PyReadonlyArray1<'_, i8>,
        deterministic: bool,
    ) -> PyResult<usize> {
        let (elements, page, history) = (elements.as_array(), page.as_array(), history.as_array());
        let chosen = self.0.lock().act(elements, page, history, mask.as_slice()?, deterministic);
        chosen.map(|(action, _)| action).map_err(errors::from_policy)
    }

    fn logits<'py>(
        &self,
        py: Python<'py>,
        elements: PyReadonlyArray2<'py, f32>,
        page: PyReadonlyArray1<'py, f32>,
        history: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let logits = self.0.lock().logits(elements.as_array(), page.as_array(), history.as_array());
        Ok(logits.map_err(errors::from_policy)?.into_pyarray(py))
    }
}

/// Rules where they are sure, a model elsewhere.
#[pyclass(module = "domgym._native", frozen)]
pub struct Hybrid(Mutex<domgym_policy::Hybrid>);

#[pymethods]
impl Hybrid {
    #[new]
    fn new(py: Python<'_>, rules: Option<PathBuf>, model: &str, threshold: f32, seed: u64) -> PyResult<Self> {
        let rules = load_rules(rules)?;
        let hybrid = py.detach(|| domgym_policy::Hybrid::new(rules, Model::load(model)?, threshold, seed));
        Ok(Self(Mutex::new(hybrid.map_err(errors::from_policy)?)))
    }

    /// The action's index, the source, the confidence and the reason.
    fn decide(&self, env: &Env) -> PyResult<(usize, &'static str, f64, String)> {
        let observation = env.observation()?;
        let mut hybrid = self.0.lock();
        let decision = hybrid
            .model()
            .require(env.config())
            .and_then(|()| hybrid.decide(&observation))
            .map_err(errors::from_policy)?;
        Ok((
            index_of(&observation, &decision),
            decision.source.into(),
            shortest(decision.confidence),
            decision.reason,
        ))
    }
}

/// The hybrid's rules, alone or around a model that PyTorch runs.
#[pyclass(module = "domgym._native", frozen)]
pub struct RulePolicy(Mutex<domgym_policy::RulePolicy>);

#[pymethods]
impl RulePolicy {
    #[new]
    fn new(rules: Option<PathBuf>, threshold: f32, seed: u64) -> PyResult<Self> {
        let policy = domgym_policy::RulePolicy::with_threshold(load_rules(rules)?, threshold, seed);
        Ok(Self(Mutex::new(policy.map_err(errors::from_policy)?)))
    }

    fn decide_if_confident(&self, env: &Env) -> PyResult<Option<usize>> {
        let observation = env.observation()?;
        let decision = self.0.lock().decide_if_confident(&observation);
        Ok(decision.map(|decision| index_of(&observation, &decision)))
    }

    fn break_loop(&self, env: &Env, action: &Bound<'_, PyAny>) -> PyResult<Option<usize>> {
        let (observation, action) = (env.observation()?, env.action(action)?);
        let decision = self.0.lock().break_loop(&observation, action).map_err(errors::from_policy)?;
        Ok(decision.map(|decision| index_of(&observation, &decision)))
    }

    fn decide(&self, env: &Env) -> PyResult<usize> {
        let observation = env.observation()?;
        Ok(index_of(&observation, &self.0.lock().decide(&observation).map_err(errors::from_policy)?))
    }
}

/// The bytes of a shipped model or a file.
#[pyfunction]
pub fn model_bytes(model: &str) -> PyResult<Vec<u8>> {
    Ok(Model::read(model).map_err(errors::from_policy)?.into_owned())
}

/// Widens a number so that it reads the same: 0.6, not 0.6000000238.
pub fn shortest(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(number.into())
}

fn index_of(observation: &Observation, decision: &Decision) -> usize {
    observation.layout.index(decision.action).expect("a policy chooses what the mask allows")
}

fn load_rules(path: Option<PathBuf>) -> PyResult<Rules> {
    path.map_or_else(|| Ok(Rules::builtin()), |path| Rules::load(&path)).map_err(errors::from_policy)
}

//! Observations and `info` as Python objects, for one env and for a batch.
//!
//! Arrays are always copies, since the caller may keep them or write to them.

use domgym_env::{Details, Observation, Reward, Signal, Start, Step};
use itertools::Itertools;
use ndarray::{Array, Array1, ArrayD, Dimension};
use numpy::{Element, IntoPyArray, PyArray1, PyArrayDyn, ToPyArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBool, PyDict, PyFloat, PyInt, PyString, PyTuple};

use crate::{details, errors};

pub type Dict<'py> = Bound<'py, PyDict>;
/// The observation and `info`.
pub type ResetTuple<'py> = (Dict<'py>, Dict<'py>);
/// The observation, the reward, `terminated`, `truncated` and `info`.
pub type StepTuple<'py> = (Dict<'py>, f32, bool, bool, Dict<'py>);

/// What one env's `info` is made from.
#[derive(Clone, Copy)]
pub struct Observed<'a> {
    pub observation: &'a Observation,
    pub signals: &'a [Signal],
    pub suspicions: &'a [Signal],
    pub details: Option<&'a Details>,
    pub step: Option<&'a Step>,
}

impl<'a> Observed<'a> {
    pub fn of_start(start: &'a Start) -> Self {
        let Start { observation, signals, suspicions, .. } = start;
        Self { observation, signals, suspicions, details: Some(&start.details), step: None }
    }

    pub fn of_step(step: &'a Step) -> Self {
        let Step { observation, signals, suspicions, .. } = step;
        Self { observation, signals, suspicions, details: Some(&step.details), step: Some(step) }
    }

    /// For an env to which nothing has happened.
    pub fn unchanged(observation: &'a Observation) -> Self {
        Self { observation, signals: &[], suspicions: &[], details: None, step: None }
    }
}

pub fn arrays<'py>(py: Python<'py>, observation: &Observation) -> PyResult<Dict<'py>> {
    let arrays = PyDict::new(py);
    arrays.set_item(intern!(py, "elements"), observation.elements.to_pyarray(py))?;
    arrays.set_item(intern!(py, "history"), observation.history.to_pyarray(py))?;
    arrays.set_item(intern!(py, "page"), observation.page.to_pyarray(py))?;
    if let Some(pixels) = &observation.screenshot {
        arrays.set_item(intern!(py, "screenshot"), pixels.to_pyarray(py))?;
    }
    Ok(arrays)
}

/// The observation and the keys that every `info` has.
pub fn with_info<'py>(py: Python<'py>, observed: Observed<'_>) -> PyResult<ResetTuple<'py>> {
    let info = PyDict::new(py);
    info.set_item(intern!(py, "action_mask"), observed.observation.mask.to_pyarray(py))?;
    info.set_item(intern!(py, "signals"), signals(py, observed.signals)?)?;
    info.set_item(intern!(py, "suspicions"), signals(py, observed.suspicions)?)?;
    observed.details.iter().try_for_each(|details| details::add(&info, details))?;
    Ok((arrays(py, observed.observation)?, info))
}

pub fn step_tuple<'py>(py: Python<'py>, step: &Step) -> PyResult<StepTuple<'py>> {
    let (observation, info) = with_info(py, Observed::of_step(step))?;
    info.set_item(intern!(py, "reward_parts"), step.reward.parts().into_py_dict(py)?)?;
    info.set_item(intern!(py, "outcome"), step.record.outcome.name())?;
    if let Some(success) = step.success {
        info.set_item(intern!(py, "is_success"), success)?;
    }
    Ok((observation, step.reward.total(), step.terminated, step.truncated, info))
}

pub fn batch_arrays<'py>(py: Python<'py>, rows: &[Observed<'_>]) -> PyResult<Dict<'py>> {
    let each = || rows.iter().map(|observed| observed.observation);
    let arrays = PyDict::new(py);
    arrays.set_item(intern!(py, "elements"), stack(py, each().map(|one| Some(&one.elements)))?)?;
    arrays.set_item(intern!(py, "history"), stack(py, each().map(|one| Some(&one.history)))?)?;
    arrays.set_item(intern!(py, "page"), stack(py, each().map(|one| Some(&one.page)))?)?;
    if each().any(|one| one.screenshot.is_some()) {
        arrays
            .set_item(intern!(py, "screenshot"), stack(py, each().map(|one| one.screenshot.as_deref()))?)?;
    }
    Ok(arrays)
}

/// The keys of one env's `info`, for the envs that have an entry.
pub fn batch_info<'py>(py: Python<'py>, rows: &[Option<Observed<'_>>]) -> PyResult<Columns<'py>> {
    let info = Columns(PyDict::new(py));
    let masks = stack(py, rows.iter().map(|observed| observed.map(|observed| &observed.observation.mask)))?;
    info.put("action_mask", masks.into_any(), rows)?;
    info.put_objects("signals", rows, |observed| Ok(signals(py, observed.signals)?.into_any()))?;
    info.put_objects("suspicions", rows, |observed| Ok(signals(py, observed.suspicions)?.into_any()))?;

    let steps: Vec<_> = rows.iter().map(|observed| observed.and_then(|observed| observed.step)).collect();
    let parts = Columns(PyDict::new(py));
    for (index, (name, _)) in Reward::ZERO.parts().into_iter().enumerate() {
        parts.put_numbers(name, &steps, |step| f64::from(step.reward.parts()[index].1))?;
    }
    info.put("reward_parts", parts.0.into_any(), &steps)?;
    info.put_objects("outcome", &steps, |step| Ok(PyString::new(py, step.record.outcome.name()).into_any()))?;
    let successes: Vec<_> = steps.iter().map(|step| step.and_then(|step| step.success)).collect();
    info.put_numbers("is_success", &successes, |success| *success)?;

    let own = |observed: &Option<Observed<'_>>| {
        let own = PyDict::new(py);
        observed
            .iter()
            .flat_map(|it| it.details)
            .try_for_each(|details| details::add(&own, details))
            .map(|()| own)
    };
    info.put_all(&rows.iter().map(own).collect::<PyResult<Vec<_>>>()?)?;
    Ok(info)
}

/// A batch's `info` in Gymnasium's form: an array under each key, and under `_key` which envs have it.
/// A key that no env has is left out.
pub struct Columns<'py>(pub Dict<'py>);

impl<'py> Columns<'py> {
    pub fn put<T>(&self, key: &str, column: Bound<'py, PyAny>, rows: &[Option<T>]) -> PyResult<()> {
        if rows.iter().all(Option::is_none) {
            return Ok(());
        }
        self.0.set_item(key, column)?;
        self.0.set_item(format!("_{key}"), flat(self.0.py(), rows.iter().map(Option::is_some)))
    }

    pub fn put_numbers<T, N: Element + Default>(
        &self,
        key: &str,
        rows: &[Option<T>],
        number: impl Fn(&T) -> N,
    ) -> PyResult<()> {
        let numbers = rows.iter().map(|row| row.as_ref().map(&number).unwrap_or_default());
        self.put(key, flat(self.0.py(), numbers).into_any(), rows)
    }

    /// Every key of `rows`: as numbers if all its values are, and else as objects.
    fn put_all(&self, rows: &[Dict<'py>]) -> PyResult<()> {
        for key in rows.iter().flat_map(|row| row.keys()).map(|key| key.to_string()).unique() {
            let cells: Vec<_> = rows.iter().map(|row| row.get_item(&key)).collect::<PyResult<_>>()?;
            let all = |is: fn(&Bound<'py, PyAny>) -> bool| cells.iter().flatten().all(is);
            if all(|it| it.is_instance_of::<PyBool>()) {
                self.put_numbers(&key, &cells, |it| it.extract::<bool>().unwrap_or_default())?;
            } else if all(|it| it.is_instance_of::<PyInt>() && it.extract::<i64>().is_ok()) {
                self.put_numbers(&key, &cells, |it| it.extract::<i64>().unwrap_or_default())?;
            } else if all(|it| it.is_instance_of::<PyFloat>() || it.is_instance_of::<PyInt>()) {
                self.put_numbers(&key, &cells, |it| it.extract::<f64>().unwrap_or_default())?;
            } else {
                self.put_objects(&key, &cells, |it| Ok(it.clone()))?;
            }
        }
        Ok(())
    }

    pub fn put_objects<T>(
        &self,
        key: &str,
        rows: &[Option<T>],
        object: impl Fn(&T) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<()> {
        let py = self.0.py();
        let cell = |row: &Option<T>| row.as_ref().map_or(Ok(py.None()), |row| object(row).map(Bound::unbind));
        let objects: Array1<Py<PyAny>> = rows.iter().map(cell).collect::<PyResult<_>>()?;
        self.put(key, objects.into_pyarray(py).into_any(), rows)
    }
}

pub fn flat<T: Element>(py: Python<'_>, values: impl Iterator<Item = T>) -> Bound<'_, PyArray1<T>> {
    PyArray1::from_slice(py, &values.collect::<Vec<_>>())
}

/// The arrays along a new first axis, with zeros for those that are missing.
fn stack<'a, 'py, T: Element + Copy + Default + 'a, D: Dimension + 'a>(
    py: Python<'py>,
    layers: impl ExactSizeIterator<Item = Option<&'a Array<T, D>>> + Clone,
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let mut shape = vec![layers.len()];
    shape.extend(layers.clone().flatten().next().map_or(&[][..], |layer| layer.shape()));
    let size: usize = shape[1..].iter().product();
    let mut values = Vec::with_capacity(layers.len() * size);
    for layer in layers {
        match layer.map(|layer| (layer, layer.as_slice())) {
            Some((_, Some(slice))) => values.extend_from_slice(slice),
            Some((layer, None)) => values.extend(layer.iter()),
            None => values.resize(values.len() + size, T::default()),
        }
    }
    let stacked = ArrayD::from_shape_vec(shape, values);
    Ok(stacked.map_err(|_| errors::usage("the envs' observations differ in shape"))?.into_pyarray(py))
}

fn signals<'py>(py: Python<'py>, signals: &[Signal]) -> PyResult<Bound<'py, PyTuple>> {
    let plain = |signal: &Signal| {
        let (id, kind) = (signal.fingerprint(), signal.kind.name());
        let (message, place) = (signal.message.as_str(), signal.place.as_str());
        [("id", id.as_str()), ("kind", kind), ("message", message), ("place", place)].into_py_dict(py)
    };
    PyTuple::new(py, signals.iter().map(plain).collect::<PyResult<Vec<_>>>()?)
}

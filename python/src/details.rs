//! The keys of `info` that the settings ask for, and those that a task adds.

use domgym_env::Details;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyTuple};

use crate::settings::json;

pub fn add(info: &Bound<'_, PyDict>, Details { state, code, writes, task }: &Details) -> PyResult<()> {
    let py = info.py();
    let plain = |text: String| py.import("json")?.call_method1("loads", (text,));
    if let Some(state) = state {
        info.set_item("state", state)?;
    }
    // Unlike an array, a set may have another length in each env of Gymnasium's own vector envs.
    if let Some(code) = code {
        info.set_item("code", PyFrozenSet::new(py, code)?)?;
    }
    if let Some(writes) = writes {
        let writes: Vec<_> = writes.iter().map(|write| plain(json(write)?)).collect::<PyResult<_>>()?;
        info.set_item("writes", PyTuple::new(py, writes)?)?;
    }
    task.iter().try_for_each(|(key, value)| info.set_item(key, plain(value.to_string())?))
}

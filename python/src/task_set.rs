//! A folder of tasks, for one environment that Python holds.

use std::path::PathBuf;

use domgym_check::task_set;
use pyo3::prelude::*;

use crate::errors;
use crate::settings::json;

#[pyclass(module = "domgym._native", frozen)]
pub struct TaskSet(pub task_set::TaskSet);

#[pymethods]
impl TaskSet {
    #[new]
    fn new(path: PathBuf, split: &str, ends_by_itself: bool) -> PyResult<Self> {
        let unknown = |_| errors::usage(format!("split is {split:?}, but must be 'train', 'test' or 'all'"));
        let split = (split != "all").then(|| split.parse().map_err(unknown)).transpose()?;
        Ok(Self(task_set::TaskSet::load(&path, split, ends_by_itself).map_err(errors::from_command)?))
    }

    fn list_json(&self) -> PyResult<String> {
        json(&self.0.list())
    }

    fn current_json(&self) -> PyResult<String> {
        json(&self.0.current())
    }

    fn choose(&self, name: Option<&str>, seed: Option<u64>) -> PyResult<()> {
        self.0.choose(name, seed).map_err(errors::from_command)
    }
}

//! The core's part of a snapshot. `domgym.Snapshot` adds that of a task.

use pyo3::prelude::*;

use crate::errors;

#[pyclass(module = "domgym._native", frozen)]
pub struct Snapshot(pub domgym_env::Snapshot);

#[pymethods]
impl Snapshot {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| domgym_env::Snapshot::from_bytes(bytes)).map(Self).map_err(errors::from_env)
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_bytes()).map_err(errors::from_env)
    }

    fn steps(&self) -> u32 {
        self.0.steps()
    }
}

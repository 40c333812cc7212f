//! Has `app.data` put back when Python ends with envs still open.

use pyo3::prelude::*;

/// It leaves the program's signals alone until an env with `app.data` has been made.
pub fn guard(py: Python<'_>) -> PyResult<()> {
    if domgym_env::uses_data() {
        py.import("domgym._exiting")?.call_method1("guard", (wrap_pyfunction!(put_back, py)?,))?;
    }
    Ok(())
}

#[pyfunction]
fn put_back(py: Python<'_>) {
    py.detach(domgym_env::put_back_all);
}

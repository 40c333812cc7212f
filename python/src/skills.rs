//! The skills, for `domgym.Agent`.

use std::path::PathBuf;
use std::sync::Arc;

use domgym_check::skills::Toolbox;
use domgym_cli::Setup;
use pyo3::prelude::*;

use crate::errors;
use crate::session::{ProcessLocal, wait};

/// Nothing starts before the first call.
#[pyclass(module = "domgym._native", frozen)]
pub struct Skills(ProcessLocal<(Toolbox, Arc<tokio::runtime::Runtime>)>);

#[pymethods]
impl Skills {
    #[new]
    #[pyo3(signature = (settings, config, url, out, tab))]
    fn new(
        settings: String,
        config: Option<PathBuf>,
        url: Option<String>,
        out: Option<PathBuf>,
        tab: Option<(String, String)>,
    ) -> PyResult<Self> {
        domgym_cli::logging::init(0);
        let toolbox = Setup { config, settings, url, out, tab }.start().map_err(errors::from_hunt)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        Ok(Self(ProcessLocal::new(Some((toolbox, runtime.into())))))
    }

    /// The arguments and the reply are JSON.
    fn call(&self, py: Python<'_>, skill: &str, arguments: &str) -> PyResult<String> {
        let arguments = serde_json::from_str(arguments).map_err(errors::usage)?;
        let place = self.0.lock()?;
        let (toolbox, runtime) = place.value.as_ref().ok_or_else(|| errors::usage("the agent is closed"))?;
        Ok(wait(py, runtime, toolbox.call(skill, arguments))?.reply.to_string())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if let Some((toolbox, _)) = self.0.lock()?.value.take() {
            py.detach(move || toolbox.close());
        }
        Ok(())
    }
}

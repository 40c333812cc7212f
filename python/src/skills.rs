//! The skills, for `domgym.Agent`.

use std::path::PathBuf;
use std::sync::Arc;

use domgym_check::skills::SkillServer;
use pyo3::prelude::*;

use crate::blocking::wait;
use crate::process_local::ProcessLocal;
use crate::{errors, settings};

/// Nothing starts before the first call.
#[pyclass(module = "domgym._native", frozen)]
pub struct Skills(ProcessLocal<(SkillServer, Arc<tokio::runtime::Runtime>)>);

#[pymethods]
impl Skills {
    #[new]
    fn new(
        settings: &str,
        config: Option<PathBuf>,
        url: Option<String>,
        out: Option<PathBuf>,
        tab: Option<(String, String)>,
    ) -> PyResult<Self> {
        domgym_cli::logging::init(0);
        let server = domgym_cli::library::skill_server(
            settings::keywords(settings)?,
            config.as_deref(),
            url,
            out,
            tab,
        )
        .map_err(errors::from_command)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        Ok(Self(ProcessLocal::new(Some((server, runtime.into())))))
    }

    /// The arguments and the reply are JSON.
    fn call(&self, py: Python<'_>, skill: &str, arguments: &str) -> PyResult<String> {
        let arguments = serde_json::from_str(arguments).map_err(errors::usage)?;
        let slot = self.0.lock()?;
        let (server, runtime) = slot.value.as_ref().ok_or_else(|| errors::usage("the agent is closed"))?;
        Ok(wait(py, runtime, server.call(skill, arguments))?.reply.to_string())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if let Some((server, _)) = self.0.lock()?.value.take() {
            py.detach(move || server.close());
        }
        Ok(())
    }
}

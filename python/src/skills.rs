//! The skills, for `domgym.Agent`.

use std::path::PathBuf;
use std::sync::Arc;

use domgym_check::skills::SkillServer;
use domgym_cli::{Configuration, Keywords};
use pyo3::prelude::*;

use crate::blocking::{new_runtime, wait};
use crate::process_local::ProcessLocal;
use crate::{errors, settings};

/// Nothing starts before the first call.
#[pyclass(module = "domgym._native", frozen)]
pub struct Skills(ProcessLocal<(SkillServer, Arc<tokio::runtime::Runtime>)>);

#[pymethods]
impl Skills {
    /// It is set by the file `config`, or else by `settings`. `tab` is a running browser's debugging address,
    /// and the id of the tab to work in.
    #[new]
    fn new(
        settings: &str,
        config: Option<PathBuf>,
        url: Option<String>,
        out: Option<PathBuf>,
        tab: Option<(String, String)>,
    ) -> PyResult<Self> {
        domgym_cli::logging::init(0);
        let mut configuration = match config {
            Some(file) => Configuration::load(Some(&file)),
            None => Keywords(settings::keywords(settings)?).configuration(),
        }
        .map_err(errors::from_command)?;
        let env = &mut configuration.settings.env;
        env.url = url.unwrap_or(env.url.clone());
        if let Some((endpoint, tab)) = tab {
            env.join_tab(endpoint, tab);
        }
        let server = domgym_cli::skill_server(configuration, out).map_err(errors::from_command)?;
        Python::attach(crate::exiting::guard)?;
        Ok(Self(ProcessLocal::new(Some((server, new_runtime(false)?)))))
    }

    /// The arguments and the reply are JSON.
    fn call(&self, py: Python<'_>, skill: &str, arguments: &str) -> PyResult<String> {
        let arguments = serde_json::from_str(arguments).map_err(errors::usage)?;
        let slot = self.0.lock()?;
        let (server, runtime) = slot.as_ref().ok_or_else(|| errors::usage("the agent is closed"))?;
        Ok(wait(py, runtime, server.call(skill, arguments))?.reply.to_string())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if let Some((server, _)) = self.0.lock()?.take() {
            py.detach(move || server.close());
        }
        Ok(())
    }
}

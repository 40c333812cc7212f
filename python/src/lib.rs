//! `domgym._native`: thin bindings. The Python package around them is the public interface.
//!
//! Its types are declared in `python/domgym/_native.pyi`.

// The compiler needs this to lay out the future of a run.
#![recursion_limit = "256"]

mod blocking;
mod details;
mod env;
mod errors;
mod exiting;
mod explore;
mod job;
mod policy;
mod pool;
mod process_local;
mod results;
mod scenario;
mod settings;
mod skills;
mod snapshot;
mod task;
mod task_set;
mod vector;

/// The Rust core of domgym.
#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use domgym_env::layout::{HISTORY_ROWS, Layout};
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::env::Env;
    #[pymodule_export]
    use crate::explore::{explore, sample_hunt};
    #[pymodule_export]
    use crate::policy::{Hybrid, Policy, RulePolicy, model_bytes};
    #[pymodule_export]
    use crate::scenario::ScenarioTask;
    #[pymodule_export]
    use crate::settings::{redacted, require_outside_data, settings_file};
    #[pymodule_export]
    use crate::skills::Skills;
    #[pymodule_export]
    use crate::snapshot::Snapshot;
    #[pymodule_export]
    use crate::task_set::TaskSet;
    #[pymodule_export]
    use crate::vector::Vector;

    /// Runs the command line, without the program's name, and returns its exit code.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
        let python: std::path::PathBuf = py.import("sys")?.getattr("executable")?.extract()?;
        Ok(py.detach(|| domgym_cli::main(arguments, &python)))
    }

    /// Sets how much is logged, as the number of `-v` flags, unless something has been made already.
    #[pyfunction]
    fn init_logging(verbosity: u8) {
        domgym_cli::logging::init(verbosity);
    }

    /// Says where ONNX Runtime is. It is loaded with the first model.
    #[pyfunction]
    fn set_runtime_library(path: PathBuf) {
        domgym_policy::set_runtime_library(path);
    }

    #[pymodule_init]
    fn add_constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("DEFAULT_THRESHOLD", crate::policy::shortest(domgym_policy::DEFAULT_THRESHOLD))?;
        module.add("HISTORY_ROWS", HISTORY_ROWS)?;
        module.add("COUNT_NAMES", domgym_policy::search::COUNT_NAMES)?;
        module.add("COUNT_BINS", domgym_policy::search::BINS)?;
        let describe = |it: &Layout| {
            let page_verbs: Vec<_> = it.page_verbs.iter().map(|verb| verb.name()).collect();
            let verbs: Vec<_> = it.verbs.iter().map(|verb| verb.name()).collect();
            (
                it.version,
                it.elements.clone(),
                it.page.clone(),
                it.history.clone(),
                page_verbs,
                verbs,
                it.groups(),
            )
        };
        module.add("LAYOUTS", Layout::all().iter().map(describe).collect::<Vec<_>>())
    }
}

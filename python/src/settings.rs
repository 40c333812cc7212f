//! Keyword arguments, which come as JSON. No key is named here, so new ones just work.

use std::path::PathBuf;

use domgym_cli::Configuration;
use domgym_env::{Config, files};
use pyo3::prelude::*;
use serde_json::{Map, Value};

use crate::errors;

pub fn keywords(json: &str) -> PyResult<Map<String, Value>> {
    serde_json::from_str(json).map_err(|error| errors::usage(format!("the settings cannot be read: {error}")))
}

/// `config` with the keys of the JSON object `changes` replaced. An error names the key at fault.
pub fn apply(config: Config, changes: &str) -> PyResult<Config> {
    let mut merged = serde_json::json!(config);
    merge(&mut merged, keywords(changes)?.into());
    files::from_json(&merged).map_err(errors::usage)
}

/// The settings in which the configuration file at `path` differs from the defaults, as JSON.
#[pyfunction]
pub fn settings_file(path: PathBuf) -> PyResult<String> {
    let read = Configuration::load(Some(&path)).map_err(errors::from_command)?.settings.env;
    let (mut settings, defaults) = (keywords(&json(&read)?)?, keywords(&json(&Config::default())?)?);
    settings.retain(|key, value| defaults.get(key).unwrap_or(&Value::Null) != value);
    json(&settings)
}

/// Every setting, given the `changes` to the defaults, without its secrets. Both are JSON.
#[pyfunction]
pub fn redacted(changes: &str) -> PyResult<String> {
    json(&apply(Config::default(), changes)?.redacted())
}

/// Refuses a folder for a run's output that restoring `app.data` would wipe.
#[pyfunction]
pub fn require_outside_data(out: PathBuf, changes: &str) -> PyResult<()> {
    let app = apply(Config::default(), changes)?.app.unwrap_or_default();
    app.require_outside_data(&out).map_err(errors::from_env)
}

pub fn json(value: &impl serde::Serialize) -> PyResult<String> {
    Ok(serde_json::to_string(value).map_err(std::io::Error::from)?)
}

/// Objects merge key by key, so that one reward weight can change and the others stay.
fn merge(base: &mut Value, change: Value) {
    match (base, change) {
        (Value::Object(base), Value::Object(change)) => {
            for (key, value) in change {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, change) => *base = change,
    }
}

//! Keyword arguments, as JSON, laid over a [`Config`]. No key is named here, so new ones just work.

use std::path::PathBuf;

use domgym_env::{Config, files};
use pyo3::prelude::*;
use serde_json::{Map, Value};

/// `config` with the keys of the JSON object `changes` replaced. An error names the key at fault.
pub fn apply(config: Config, changes: &str) -> Result<Config, String> {
    let changes: Map<String, Value> =
        serde_json::from_str(changes).map_err(|error| format!("the settings cannot be read: {error}"))?;
    let mut merged = serde_json::to_value(&config).map_err(|error| error.to_string())?;
    merge(&mut merged, changes.into());
    files::from_json(&merged)
}

/// The settings in which the configuration file at `path` differs from the defaults, as JSON.
#[pyfunction]
pub fn settings_file(path: PathBuf) -> PyResult<String> {
    let read = domgym_cli::env_settings(&path).map_err(crate::errors::from_hunt)?;
    let as_value = |config| serde_json::to_value(config).map_err(std::io::Error::from);
    let (mut settings, defaults) = (as_value(read)?, as_value(Config::default())?);
    if let Value::Object(settings) = &mut settings {
        settings.retain(|key, value| defaults[key] != *value);
    }
    Ok(settings.to_string())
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

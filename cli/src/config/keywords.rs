//! Keys of the configuration file, given as Python's keyword arguments.

use domgym_check::error::{Error, Result};
use domgym_check::settings::Settings;
use domgym_env::Config;
use domgym_env::files::from_json;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Configuration;

#[derive(Debug, Default)]
pub struct Keywords(pub Map<String, Value>);

impl Keywords {
    /// Removes a flag that is no key of the file, and returns its value.
    pub fn take<T: DeserializeOwned + Default>(&mut self, flag: &str) -> Result<T> {
        let value: Result<Option<T>, _> = from_json(&json!(self.0.remove(flag)));
        Ok(value.map_err(|cause| Error::usage(format!("{flag}: {cause}")))?.unwrap_or_default())
    }

    /// What a file with only these keys would say.
    pub fn configuration(&self) -> Result<Configuration> {
        from_json(&json!(self.0)).map_err(Error::usage)
    }

    /// Replaces what `settings` say for each key that is given.
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        if self.0.contains_key("checks") {
            settings.request_checks = self.configuration()?.settings.request_checks;
        }
        // A setting that is not set may be left out of either.
        let (mut env, given) = (json!(settings.env), json!(self.configuration()?.settings.env));
        let changes: Vec<_> =
            self.0.iter().filter(|(key, _)| env.get(key).or(given.get(key)).is_some()).collect();
        if !changes.is_empty() {
            changes.into_iter().for_each(|(key, value)| env[key] = value.clone());
            settings.env =
                Config { is_guest: settings.env.is_guest, ..from_json(&env).map_err(Error::usage)? };
        }
        Ok(())
    }
}

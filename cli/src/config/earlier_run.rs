//! The settings of an earlier run, for resuming or replaying it.
//!
//! A run's folder holds no secrets, and may have come from anywhere. So the configuration file is read
//! again, and no command is ever taken from the folder, but for a program that runs in a sandbox.

use std::path::Path;

use domgym_check::error::{Error, Result};
use domgym_check::settings::{DEFAULT_FILE, Settings, has_access, is_same_host};
use domgym_env::{Config, MASK};
use domgym_hunt::store::Invocation;
use itertools::Itertools;

use super::Configuration;
use crate::terminal;

impl Configuration {
    /// The environment's settings as `call` had them, or as the `named` file has them.
    pub fn of_earlier_run(call: &Invocation, named: Option<&Path>) -> Result<Self> {
        let recorded = call.options.config_file.as_deref();
        let own = recorded.filter(|file| file.is_absolute() && file.is_file());
        let Self { mut settings, mut run, .. } = match (named.or(own), recorded) {
            (Some(file), _) => Self::load(Some(file))?,
            // The run was made in another checkout, as in CI.
            (None, Some(_)) if Path::new(DEFAULT_FILE).is_file() => Self::load(None)?,
            (None, _) => {
                if let Some(file) = recorded {
                    terminal::warn(&format!(
                        "{} has gone, so the run's settings are used without their secrets and commands; \
                         --config names another file",
                        file.display()
                    ));
                }
                let (app, attach, browser, browser_args, headed) = Default::default();
                let env = Config { app, attach, browser, browser_args, headed, ..call.settings.clone() };
                Self { settings: Settings { env, ..Settings::default() }, ..Self::default() }
            }
        };
        // A file that was named on purpose may be about another copy of the app.
        let has_own_url = named.is_some() && settings.env.has_app();
        // A flag may have named it. If the file has it, it has it with its secrets.
        if !has_own_url && settings.env.redacted().program() != call.settings.program() {
            settings.aim_at_program(call.settings.desktop.clone(), call.settings.electron.clone());
            settings.env.program_folder.clone_from(&call.settings.program_folder);
        }
        settings.env.readable =
            settings.env.readable.iter().chain(&call.settings.readable).unique().cloned().collect();
        // If the file has the run's address, it has it with its secrets.
        if !has_own_url && bare(&settings.env.redacted().url) != bare(&call.url) {
            // The run had its file's secrets at another host only if the user had named the file.
            settings.is_file_named = named.is_some() || (own.is_some() && has_access(&call.settings));
            settings.aim_at(&call.url);
            // A password in the run's address is gone, and `require_secrets` is to say so.
            let lost = call.settings.http_auth.clone().filter(|auth| auth.password == MASK);
            settings.env.http_auth = settings.env.http_auth.take().or(lost);
        }
        settings.is_file_named = named.is_some();
        settings.env.test_copy |= call.settings.test_copy && is_same_host(&settings.env.url, &call.url);
        // It may have come from a flag, and the run's steps hold for no other.
        settings.env.device.clone_from(&call.settings.device);
        let given = call.options.baseline.clone().filter(|file| file.is_file());
        run.baseline = given.filter(|_| named.is_none()).or(run.baseline);
        let others = call.settings.allow.iter().filter(|origin| !settings.env.allow.contains(origin));
        settings.env.allow.extend(others.cloned().collect::<Vec<_>>());
        Ok(Self { settings, run, ..Self::default() })
    }
}

/// Refuses an earlier run's settings if they would send the app `[secret]` in place of a secret.
pub fn require_secrets(config: &Config) -> Result<()> {
    let has_password = bare(&config.url)
        .trim_start_matches("https://")
        .split(['/', '?', '#'])
        .next()
        .is_some_and(|host| host.contains('@'));
    let settings = serde_json::json!(config);
    let mut keys = settings.as_object().into_iter().flatten();
    match keys.find(|(key, value)| value.to_string().contains(MASK) && !(has_password && *key == "http_auth"))
    {
        Some((key, _)) => Err(Error::usage(format!("the run's folder does not hold the secret in `{key}`"))
            .with_hint(
                "give the URL or the command again with its password or token, or name a file with --config",
            )),
        None => Ok(()),
    }
}

/// An address without what people leave out when they type it.
fn bare(url: &str) -> &str {
    url.trim().trim_start_matches("http://").trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;
    use domgym_hunt::options::RunOptions;

    /// The settings that a run at `url` comes back with, if its file read `file`.
    fn restored(url: &str, file: &str) -> Config {
        let saved = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&saved, file).unwrap();
        let settings = domgym_env::Env::new(Config::new(url)).unwrap().config().redacted();
        let options = RunOptions { config_file: Some(saved.path().into()), ..RunOptions::default() };
        Configuration::of_earlier_run(
            &Invocation { url: settings.url.clone(), settings, options, ..Invocation::default() },
            None,
        )
        .unwrap()
        .settings
        .env
    }

    #[test]
    fn a_run_that_went_without_the_files_secrets_is_replayed_without_them() {
        let file = |host| format!("{{url: '{host}:1', headers: {{X-Key: tulip}}}}");
        assert!(restored("127.0.0.1:1", &file("localhost")).headers.is_empty());
        assert_eq!(restored("127.0.0.1:2", &file("127.0.0.1")).headers.len(), 1);
    }

    #[test]
    fn an_addresss_secret_comes_from_the_file_or_is_asked_for() {
        for (url, key) in [("ann:tulip@localhost:1", "`http_auth`"), ("localhost:1/?token=abcdefgh", "`url`")]
        {
            assert_eq!(restored(url, &format!("url: '{url}'")).url, url);
            let lost = restored(url, "seed: 1");
            assert!(require_secrets(&lost).unwrap_err().message.contains(key));
            require_secrets(&Config { url: url.into(), ..lost }).unwrap();
        }
    }
}

//! The settings of an earlier run, for resuming or replaying it.
//!
//! A run's folder holds no secrets, and may have come from anywhere. So the configuration file is read
//! again, and no command or program is ever taken from the folder.

use std::path::{Path, PathBuf};

use domgym_env::Config;

use super::{RunOptions, Settings};
use crate::error::Result;
use crate::ledger::Call;
use crate::terminal;

impl Settings {
    /// The environment's settings as `call` had them, or as the `named` file has them.
    pub fn recall(call: &Call, named: Option<&Path>) -> Result<Self> {
        let recorded = call.options.config_file.as_deref();
        let mut settings = match named.or(recorded.filter(|file| file.is_file())) {
            Some(file) => Self::load(Some(file))?,
            None => {
                if let Some(file) = recorded {
                    terminal::warn(&format!(
                        "{} has gone, so the run's settings are used without their secrets and commands; \
                         --config names another file",
                        file.display()
                    ));
                }
                let (app, browser, browser_args, headed) = Default::default();
                let env = Config { app, browser, browser_args, headed, ..call.settings.clone() };
                Self { env, run: RunOptions::default() }
            }
        };
        // A file that was named on purpose may be about another copy of the app.
        if named.is_none() || settings.env.url.is_empty() {
            settings.env.url.clone_from(&call.url);
        }
        let others = call.settings.allow.iter().filter(|origin| !settings.env.allow.contains(origin));
        settings.env.allow.extend(others.cloned().collect::<Vec<_>>());
        Ok(settings)
    }
}

impl RunOptions {
    /// A copy that means the same in any working folder.
    pub fn portable(&self) -> Self {
        let in_full = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let model_file = self.model.as_ref().map(PathBuf::from).filter(|file| file.is_file());
        Self {
            out: None,
            model: model_file.map(|file| in_full(&file).display().to_string()).or(self.model.clone()),
            rules: self.rules.as_ref().map(in_full),
            baseline: self.baseline.as_ref().map(in_full),
            config_file: self.config_file.as_ref().map(in_full),
            ..self.clone()
        }
    }

    /// These flags over the options of the run that they resume. A limit among them replaces both of its.
    pub fn resuming(self, earlier: Self) -> Self {
        let has_budget = self.steps.is_some() || self.time.is_some();
        self.or(if has_budget { Self { steps: None, time: None, ..earlier } } else { earlier })
    }
}

//! The configuration file, `domgym.yaml`. Each setting is defined beside the part that it sets.

mod earlier_run;
mod file;
mod keywords;

use std::path::Path;

use domgym_check::error::Result;
use domgym_check::settings::{DEFAULT_FILE, Settings};
use domgym_env::files::read_yaml;
use domgym_hunt::options::RunOptions;
use domgym_hunt::simulate::SimulateOptions;

pub use self::earlier_run::require_secrets;
pub use self::keywords::Keywords;

/// Everything that a configuration file can say.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Configuration {
    pub settings: Settings,
    pub run: RunOptions,
    pub simulation: SimulateOptions,
}

impl Configuration {
    /// Reads the named file, or else `domgym.yaml` if the working folder has one.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let usual = Some(Path::new(DEFAULT_FILE)).filter(|path| path.symlink_metadata().is_ok());
        let Some(path) = named.or(usual) else { return Ok(Self::default()) };
        tracing::info!("reading the settings in {}", path.display());
        let mut loaded = read_yaml::<Self>(path)?.relative_to(path.parent().unwrap_or(Path::new("")));
        loaded.settings.file = Some(path.to_owned());
        loaded.settings.is_file_named = named.is_some();
        Ok(loaded)
    }

    fn relative_to(self, folder: &Path) -> Self {
        Self {
            settings: self.settings.relative_to(folder),
            run: self.run.relative_to(folder),
            simulation: self.simulation.relative_to(folder),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_start_at_the_file_but_names_stay_names() {
        let read =
            |text| domgym_env::files::parse_yaml::<Configuration>(text).unwrap().relative_to("ci".as_ref());
        let paths = read("{model: a.onnx, rules: mine, out: /runs/1, browser: bin/chrome}");
        assert_eq!(paths.run.model.as_deref(), Some("ci/a.onnx"));
        assert_eq!((paths.run.rules, paths.run.out), (Some("ci/mine".into()), Some("/runs/1".into())));
        assert_eq!(paths.settings.env.browser, Some("ci/bin/chrome".into()));
        let access = read("{storage_state: login.json, app: {folder: web}}").settings.env;
        assert_eq!(access.storage_state, Some("ci/login.json".into()));
        assert_eq!(access.app.unwrap().folder, Some("ci/web".into()));
        assert_eq!(read("app: {start: ./serve}").settings.env.app.unwrap().folder, Some("ci".into()));
        let names = read("{model: explorer, browser: chromium}");
        assert_eq!(names.run.model.as_deref(), Some("explorer"));
        assert_eq!(names.settings.env.browser, Some("chromium".into()));
    }
}

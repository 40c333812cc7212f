//! The settings that every command shares.
//!
//! A configuration file is about one app. Its secrets and commands do not follow an address given elsewhere.

use std::path::{Path, PathBuf};

use domgym_env::duration::Time;
use domgym_env::{Config, Novelty, Program};

use crate::address::{host_of, parse};
pub use crate::address::{is_same_host, moved_to};
pub use crate::defaults::DEFAULT_FILE;
use crate::evidence::Sources;
use crate::llm::Models;
use crate::request_check::RequestChecks;

/// What the configuration file says about the app, and how to check it.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub env: Config,
    /// The file that the settings were read from.
    pub file: Option<PathBuf>,
    /// Whether the user named that file, and so meant it for whatever address they gave.
    pub is_file_named: bool,
    pub ignore: Vec<String>,
    /// They may hold passwords, so a run reads them from the file again instead of storing them.
    pub request_checks: RequestChecks,
    pub agent: AgentSettings,
}

/// The configuration's `models`, `sources`, `skills` and `step_timeout`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AgentSettings {
    pub models: Models,
    pub sources: Sources,
    /// Files of the user's own skills, or folders of them.
    pub skills: Vec<String>,
    pub step_timeout: Option<Time>,
    pub folder: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        let (file, is_file_named, ignore, request_checks, agent) = Default::default();
        // A run gains nothing from seeing again what an earlier episode saw.
        let env = Config { novelty: Novelty::Run, ..Config::default() };
        Self { env, file, is_file_named, ignore, request_checks, agent }
    }
}

impl Settings {
    /// Makes relative paths start at `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.env.browser = self.env.browser.map(|browser| resolve_name(&browser, folder));
        let joined = self.env.program_folder.as_ref().map_or(folder.to_owned(), |given| folder.join(given));
        self.env.program_folder =
            Some(joined).filter(|it| it != Path::new("") && self.env.program().is_some());
        self.env.readable.iter_mut().for_each(|path| *path = folder.join(&path));
        self.env.storage_state = self.env.storage_state.map(|file| folder.join(file));
        for role in self.env.roles.values_mut() {
            role.storage_state = role.storage_state.take().map(|file| folder.join(file));
        }
        // Commands name their scripts by relative paths too.
        if let Some(app) = &mut self.env.app {
            let joined = app.folder.as_ref().map_or(folder.to_owned(), |given| folder.join(given));
            app.folder = Some(joined).filter(|joined| joined != Path::new(""));
        }
        self.request_checks.folder = folder.to_owned();
        self.agent.models.cache = self.agent.models.cache.map(|cache| folder.join(cache));
        self.agent.folder = folder.to_owned();
        self
    }

    /// Makes `url` the start page, with what [`withhold_from`](Self::withhold_from) leaves it.
    pub fn aim_at(&mut self, url: &str) {
        self.withhold_from(url);
        self.env.set_url(url);
    }

    /// Makes a program the app, if one is given. It gets nothing that belongs to the file's web app.
    pub fn aim_at_program(&mut self, desktop: Option<Program>, electron: Option<Program>) {
        let Some(address) = desktop.as_ref().or(electron.as_ref()).map(Program::address) else { return };
        self.withhold_from(&address);
        self.env.run_program(desktop, electron);
    }

    /// Whether `url` is on the host of the file's app, or the user named the file. A file with no `url` is about a
    /// local app.
    pub fn is_about(&self, url: &str) -> bool {
        let is_own = match self.env.url.as_str() {
            "" => parse(url).is_some_and(|url| domgym_env::is_local(&url)),
            own => is_same_host(own, url),
        };
        is_own || self.is_file_named
    }

    /// Drops what belongs to the file's app, unless the file [is about](Self::is_about) `url`.
    pub fn withhold_from(&mut self, url: &str) {
        if self.is_about(url) {
            return;
        }
        let before = self.clone();
        let (app, start_pages, allow, test_copy) = Default::default();
        self.env = Config { app, start_pages, allow, test_copy, ..self.env.clone().anonymous() };
        // The browser gives each host its own cookies.
        self.env.is_guest = before.env.is_guest;
        self.env.data.retain(|key, _| !domgym_env::names_secret(key));
        self.request_checks.list.clear();
        self.agent.sources = Default::default();
        if let Some(file) = self.file.as_ref().filter(|_| *self != before) {
            let (file, host) = (file.display(), host_of(&self.env.url).unwrap_or("a local app".into()));
            tracing::warn!(
                "{file} is about {host}, so its login, secrets, `app`, `checks` and other addresses are not \
                 used here; --config {file} uses them"
            );
        }
    }
}

/// A path starts at `folder`. A bare word is the name of a shipped model or of a program on PATH, and stays.
pub fn resolve_name(name: &Path, folder: &Path) -> PathBuf {
    let is_path = name.components().count() > 1 || name.extension().is_some();
    if is_path { folder.join(name) } else { name.to_owned() }
}

/// For steps that the user or an agent chooses, which need no coverage, pixels, mask or limit.
/// They may paste, and so must not see another env's clipboard.
pub(crate) fn unobserved(config: Config) -> Config {
    Config {
        coverage: false,
        screenshot: false,
        verbs: None,
        max_steps: u32::MAX,
        own_browser: true,
        ..config
    }
}

/// Whether the settings have a login or commands from a file. An HTTP password may have come with the address.
pub fn has_access(config: &Config) -> bool {
    let Config { app, login, storage_state, cookies, headers, roles, .. } = config;
    app.is_some()
        || login.is_some()
        || !roles.is_empty()
        || storage_state.is_some()
        || !cookies.is_empty()
        || !headers.is_empty()
}

#[cfg(test)]
mod tests {
    use domgym_env::files::parse_yaml;

    use super::*;

    const OWN: &str = "headers: {K: a}, cookies: {s: a}, http_auth: {username: a, password: b}, \
        storage_state: s.json, login: {steps: {click: Go}}, app: {reset: seed}, test_copy: true, \
        start_pages: 'http://localhost/a', data: {password: a, city: Oslo}";

    fn aimed(file_url: &str, given: &str, is_file_named: bool) -> Config {
        let env = parse_yaml(&format!("{{url: '{file_url}', {OWN}}}")).unwrap();
        let mut settings = Settings { env, is_file_named, ..Settings::default() };
        settings.aim_at(given);
        settings.env
    }

    #[test]
    fn another_host_gets_nothing_of_the_files_app() {
        for given in ["127.0.0.1:3000", "localhost:3000@example.com", "example.com/?a=http://localhost"] {
            let bare: Config = parse_yaml(&format!("{{url: '{given}', data: {{city: Oslo}}}}")).unwrap();
            assert_eq!(aimed("localhost:3000", given, false), bare);
        }
        assert_eq!(aimed("", "example.com", false), aimed("localhost", "example.com", false));
    }

    #[test]
    fn its_own_host_and_a_named_file_keep_it() {
        let given = "HTTP://localhost:4000/admin";
        let whole = parse_yaml::<Config>(&format!("{{url: '{given}', {OWN}}}")).unwrap();
        assert_eq!(aimed("localhost:{port}", given, false), whole);
        assert_eq!(aimed("", given, false), whole);
        assert_eq!(aimed("example.com", given, true), whole);
    }
}

//! A configuration file is about one app. Its secrets and commands do not follow an address given elsewhere.

use domgym_env::Config;
use domgym_env::text::printable;
use url::Url;

use super::Settings;
use crate::terminal;

impl Settings {
    /// Makes `url` the start page, with what [`withhold_from`](Self::withhold_from) leaves it.
    pub fn aim_at(&mut self, url: &str) {
        self.withhold_from(url);
        self.env.url = url.to_owned();
    }

    /// Drops what belongs to the file's app if `url` is on another host, unless the user named the file.
    /// A file with no `url` is about a local app.
    pub fn withhold_from(&mut self, url: &str) {
        let is_own = match self.env.url.as_str() {
            "" => parse(url).is_some_and(|url| domgym_env::is_local(&url)),
            own => is_same_host(own, url),
        };
        if is_own || self.run.is_file_named {
            return;
        }
        let before = self.clone();
        let (app, start_pages, allow, test_copy) = Default::default();
        self.env = Config { app, start_pages, allow, test_copy, ..self.env.clone().anonymous() };
        // The browser gives each host its own cookies.
        self.env.is_guest = before.env.is_guest;
        self.env.data.retain(|key, _| !domgym_env::direct::names_secret(key));
        self.run.audits.list.clear();
        self.run.agency.sources = Default::default();
        if let Some(file) = self.run.config_file.as_ref().filter(|_| *self != before) {
            let (file, host) = (file.display(), host_of(&self.env.url).unwrap_or("a local app".into()));
            terminal::warn(&printable(&format!(
                "{file} is about {host}, so its login, secrets, `app`, `checks` and other addresses are not \
                 used here; --config {file} uses them"
            )));
        }
    }
}

/// Whether two addresses, as users write them, name one host.
pub fn is_same_host(one: &str, other: &str) -> bool {
    host_of(one).is_some_and(|host| Some(host) == host_of(other))
}

/// Whether the settings have a login or commands from a file. An HTTP password may have come with the address.
pub(super) fn has_access(config: &Config) -> bool {
    let Config { app, login, storage_state, cookies, headers, .. } = config;
    app.is_some() || login.is_some() || storage_state.is_some() || !cookies.is_empty() || !headers.is_empty()
}

fn parse(address: &str) -> Option<Url> {
    let address = address.trim().replace("{port}", "1").replace("{worker}", "0");
    let has_scheme = address.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    Url::parse(&if has_scheme { address } else { format!("http://{address}") }).ok()
}

fn host_of(address: &str) -> Option<String> {
    let url = parse(address)?;
    let host = url.host_str().unwrap_or_default();
    Some(host.strip_prefix("www.").unwrap_or(host).to_owned())
}

#[cfg(test)]
mod tests {
    use domgym_env::files::parse_yaml;

    use super::*;

    const OWN: &str = "headers: {K: a}, cookies: {s: a}, http_auth: {username: a, password: b}, \
        storage_state: s.json, login: {steps: {click: Go}}, app: {reset: seed}, test_copy: true, \
        start_pages: 'http://localhost/a', data: {password: a, city: Oslo}";

    fn aimed(file_url: &str, given: &str, is_file_named: bool) -> Config {
        let mut settings: Settings = parse_yaml(&format!("{{url: '{file_url}', {OWN}}}")).unwrap();
        settings.run.is_file_named = is_file_named;
        settings.aim_at(given);
        settings.env
    }

    #[test]
    fn another_host_gets_nothing_of_the_files_app() {
        for given in ["127.0.0.1:3000", "localhost:3000@example.com", "example.com/?a=http://localhost"] {
            let bare: Settings = parse_yaml(&format!("{{url: '{given}', data: {{city: Oslo}}}}")).unwrap();
            assert_eq!(aimed("localhost:3000", given, false), bare.env);
        }
        assert_eq!(aimed("", "example.com", false), aimed("localhost", "example.com", false));
    }

    #[test]
    fn its_own_host_and_a_named_file_keep_it() {
        let given = "HTTP://localhost:4000/admin";
        let whole = parse_yaml::<Settings>(&format!("{{url: '{given}', {OWN}}}")).unwrap().env;
        assert_eq!(aimed("localhost:{port}", given, false), whole);
        assert_eq!(aimed("", given, false), whole);
        assert_eq!(aimed("example.com", given, true), whole);
    }
}

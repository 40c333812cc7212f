//! Ways of being logged in that need no steps: a saved state, cookies, headers and HTTP auth.

use base64::prelude::{BASE64_STANDARD, Engine};
use url::Url;

use super::masker::{MASK, Masker, hide_in_address, hide_literal};
use super::tokens::{names_in, names_secret, tokens_in};
use crate::config::{Config, HttpAuth, MailServer, Program};
use crate::error::{Error, Result};
use crate::network::{Cookie, StorageState};
use crate::text::percent_decoded;

/// The settings with their variables and files read in. It has no `Debug`, so it cannot be printed.
#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub state: StorageState,
    pub headers: Vec<(String, String)>,
    pub http_auth: Option<(String, String)>,
}

impl Program {
    /// The arguments whose names say that they are secrets: each one's index, and where its value begins.
    fn secret_places(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().enumerate().filter_map(|(index, word)| match word.split_once('=') {
            Some((name, _)) => names_secret(name).then_some((index, name.len() + 1)),
            None => {
                let has_value = self.0.get(index + 1).is_some_and(|next| !next.starts_with('-'));
                (word.starts_with('-') && names_secret(word) && has_value).then_some((index + 1, 0))
            }
        })
    }

    fn redacted(&self) -> Self {
        let mut words = self.0.clone();
        self.secret_places()
            .for_each(|(index, start)| words[index] = format!("{}{MASK}", &self.0[index][..start]));
        Self(words)
    }
}

impl Config {
    /// A copy that may be shown or stored. Passwords, cookies, headers and the login's texts read
    /// `[secret]`, unless they come from a variable, whose name stays. So do the app's commands, in which
    /// a password can take any form.
    pub fn redacted(&self) -> Self {
        let mut config = self.clone();
        let Self { url, start_pages, allow, login, cookies, headers, http_auth, app, data, attach, .. } =
            &mut config;
        let mut addresses: Vec<_> = [url].into_iter().chain(start_pages).chain(allow).collect();
        let sets = data.iter_mut().filter(|(key, _)| names_secret(key));
        let mut literals: Vec<_> = sets.flat_map(|(_, values)| values).collect();
        if let Some(app) = app {
            app.data.iter_mut().for_each(|entry| *entry = crate::database::replace_passwords(entry, MASK));
            addresses.extend(&mut app.ready);
            if let MailServer::Mailpit(address) = &mut app.mail {
                addresses.push(address);
            }
            literals.extend(app.start.iter_mut().chain(&mut app.reset));
        }
        let mut values: Vec<_> = cookies.values_mut().chain(headers.values_mut()).collect();
        values.extend(http_auth.iter_mut().map(|auth| &mut auth.password));
        if let Some(login) = login {
            login.typed_texts_mut().for_each(hide_literal);
            addresses.extend(&mut login.url);
        }
        addresses.extend(attach);
        addresses.into_iter().for_each(|address| *address = hide_in_address(address));
        literals.into_iter().for_each(|literal| *literal = MASK.to_owned());
        values.into_iter().for_each(hide_literal);
        config
            .desktop
            .iter_mut()
            .chain(&mut config.electron)
            .for_each(|program| *program = program.redacted());
        for role in config.roles.values_mut() {
            let own = Self { roles: Default::default(), ..self.as_role(role) }.redacted();
            (role.login, role.cookies) = (own.login, own.cookies);
            (role.headers, role.http_auth) = (own.headers, own.http_auth);
        }
        config
    }

    /// Moves `name:password@` from the address, which is shown, to `http_auth`, which is not.
    pub(crate) fn take_credentials_from_url(&mut self) -> Result<()> {
        let mut url = crate::address::parse_url(&self.url)?;
        if let Some(password) = url.password() {
            let plain = |text| percent_decoded(text).into_owned();
            self.http_auth = Some(HttpAuth { username: plain(url.username()), password: plain(password) });
            let _ = (url.set_password(None), url.set_username(""));
            self.url = url.into();
        }
        Ok(())
    }

    /// Whether the user meant the browser to start past the app's login page. A cookie or a header may be
    /// for something else, and HTTP authentication often guards a whole test site.
    pub(crate) fn claims_session(&self) -> bool {
        let holds_session = |name: &String| {
            let words = ["sess", "sid", "login", "jwt", "user", "remember"];
            authorises(name) || words.iter().any(|word| name.to_lowercase().contains(word))
        };
        self.storage_state.is_some()
            || self.cookies.keys().any(holds_session)
            || self.headers.keys().any(|name| authorises(name))
    }
}

impl Credentials {
    pub fn new(config: &Config, start: &Url, masker: &mut Masker) -> Result<Self> {
        if let Some(program) = config.program() {
            program.secret_places().for_each(|(index, start)| masker.add(&program.0[index][start..]));
        }
        let mut state: StorageState = match &config.storage_state {
            Some(path) => crate::files::read_storage_state(path)?,
            None => StorageState::default(),
        };
        for (name, value) in &config.cookies {
            let value = masker.expand(value)?;
            if !is_token(name) || value.contains(|c: char| c == ';' || c.is_control()) {
                return Err(unusable("cookie", name));
            }
            state.cookies.push(Cookie::for_host(start, name, value));
        }
        for (name, value) in state.entries() {
            masker.add_issued(&value);
            tokens_in(name, &value, true).iter().for_each(|token| masker.add_saved(token));
        }
        let mut headers = Vec::new();
        for (name, value) in &config.headers {
            let value = masker.expand(value)?.trim().to_owned();
            if !is_token(name) || value.contains(char::is_control) {
                return Err(unusable("header", name));
            }
            value.split(' ').for_each(|part| masker.add_issued(part));
            // The last word, since the first may be a scheme such as `Bearer`.
            value.rsplit(' ').take(1).filter(|_| authorises(name)).for_each(|key| masker.add(key));
            headers.push((name.clone(), value));
        }
        let mut http_auth = None;
        if let Some(HttpAuth { username, password }) = &config.http_auth {
            let password = masker.expand(password)?;
            masker.add(&password);
            http_auth = Some((masker.expand(username)?, password));
        }
        Ok(Self { state, headers, http_auth })
    }

    /// The names that they give the account.
    pub fn names(&self) -> Vec<String> {
        let basic = self.headers.iter().filter_map(|(_, value)| {
            let pair = String::from_utf8(BASE64_STANDARD.decode(value.strip_prefix("Basic ")?).ok()?).ok()?;
            Some(pair.split_once(':')?.0.to_owned())
        });
        let headers = self.headers.iter().map(|(name, value)| (name.trim_start_matches("X-"), value.clone()));
        let inside = self.state.entries().chain(headers).flat_map(|(name, value)| names_in(name, &value));
        self.http_auth.iter().map(|(name, _)| name.clone()).chain(basic).chain(inside).collect()
    }

    /// Whether the browser may start logged in.
    pub fn may_log_in(&self) -> bool {
        self.state != StorageState::default()
            || self.http_auth.is_some()
            || self.headers.iter().any(|(name, _)| authorises(name))
    }
}

fn unusable(kind: &str, name: &str) -> Error {
    Error::InvalidSetting(format!("the {kind} {name:?} has a character that {kind}s cannot hold"))
}

fn authorises(header: &str) -> bool {
    ["auth", "token", "key"].iter().any(|word| header.to_lowercase().contains(word))
}

fn is_token(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::parse_yaml;

    #[test]
    fn redacting_hides_literals_and_keeps_variables() {
        let settings = |[user, secret]: [&str; 2]| -> Config {
            let yaml = format!(
                "url: http://{user}localhost/a@b?page=1&token={secret}
data: {{username: [ann], Password: ['{secret}']}}
app: {{start: '{secret}', reset: '{secret}'}}
allow: ['{user}localhost:9']
cookies: {{session: '{secret}'}}
headers: {{X-Key: '{secret}', Authorization: 'Bearer ${{TOKEN}}'}}
http_auth: {{username: ann, password: '{secret}'}}
login: {{steps: [{{type: {{into: PIN, text: '{secret}'}}}}, {{click: Go}}]}}"
            );
            parse_yaml(&yaml).unwrap()
        };
        assert_eq!(settings(["ann:p@ss@", "long$${b}"]).redacted(), settings(["", "[secret]"]));
    }

    #[test]
    fn a_preference_or_a_test_sites_password_claims_no_session() {
        let claims = |yaml| parse_yaml::<Config>(yaml).unwrap().claims_session();
        assert!(claims("cookies: {PHPSESSID: a}") && claims("headers: {Authorization: a}"));
        assert!(!claims("cookies: {consent: agreed}") && !claims("http_auth: {username: a, password: b}"));
    }
}

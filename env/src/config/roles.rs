//! Other users than the main one, and what each is denied.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Config, HttpAuth, Login};
use crate::error::{Error, Result};
use crate::network::RequestPattern;
use crate::text::quote;

/// A user with fewer rights than the main one. With no way of logging in, it is a guest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserRole {
    /// As [`Config::login`]. A role inherits neither this nor the next four from the main user.
    pub login: Option<Login>,
    /// As [`Config::storage_state`].
    pub storage_state: Option<PathBuf>,
    /// As [`Config::cookies`].
    pub cookies: BTreeMap<String, String>,
    /// As [`Config::headers`].
    pub headers: BTreeMap<String, String>,
    /// As [`Config::http_auth`].
    pub http_auth: Option<HttpAuth>,
    /// The addresses whose content it must not get, and the texts that it must not be shown.
    pub may_not_see: Vec<Protected>,
    /// The writes that must have no effect when it sends them.
    pub may_not_change: Vec<RequestPattern>,
}

/// An entry of [`UserRole::may_not_see`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Protected {
    /// It starts with `/` or with a method.
    Address(RequestPattern),
    /// Any other. Case and white space do not count.
    Text(String),
}

impl TryFrom<String> for Protected {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        let first = entry.split_whitespace().next().ok_or("it is empty, but must be an address or a text")?;
        match entry.parse() {
            Ok(pattern) => Ok(Self::Address(pattern)),
            Err(cause) if RequestPattern::is_method(first) => Err(cause),
            Err(_) => Ok(Self::Text(entry)),
        }
    }
}

impl From<Protected> for String {
    fn from(entry: Protected) -> Self {
        entry.to_string()
    }
}

impl fmt::Display for Protected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(pattern) => pattern.fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl Config {
    /// The same settings with the login of `role` in the place of the main user's.
    pub fn as_role(&self, role: &UserRole) -> Self {
        let UserRole { login, storage_state, cookies, headers, http_auth, .. } = role.clone();
        let guest = self.clone().anonymous().apart();
        Self { login, storage_state, cookies, headers, http_auth, roles: self.roles.clone(), ..guest }
    }

    pub(super) fn validate_roles(&self) -> Result<()> {
        for (name, role) in &self.roles {
            let invalid = |cause: String| Err(Error::InvalidSetting(format!("roles.{name}.{cause}")));
            if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
                return Err(Error::InvalidSetting(format!("roles: {name:?} cannot be the name of a role")));
            }
            for entry in &role.may_not_see {
                if matches!(entry, Protected::Address(it) if it.method().is_some_and(|it| it != "GET")) {
                    let entry = quote(&entry.to_string());
                    return invalid(format!("may_not_see: {entry} is no GET; writes go in may_not_change"));
                }
            }
            let is_read =
                |it: &&RequestPattern| it.method().is_some_and(|it| crate::network::is_read(it, None));
            if let Some(entry) = role.may_not_change.iter().find(is_read) {
                let entry = quote(&entry.to_string());
                return invalid(format!("may_not_change: {entry} is no write; reads go in may_not_see"));
            }
        }
        Ok(())
    }
}

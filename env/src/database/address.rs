//! A database's address, as apps hold it: with their drivers' names and parameters.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::template::{self, Part, Syntax};

static AFTER_USER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(((\[[\w:.%]+\]|[\w.%-]*)(:[0-9]+)?),?)*(/[^@?]*)?(\?[\w.-]+=.*)?$")
        .expect("a fixed pattern")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    Mysql,
}

/// It has no `Debug`, since it may hold a password.
#[derive(Clone, Default)]
pub struct Address {
    /// As written, with the ports.
    pub hosts: String,
    /// The user, the password and `dbname` are among them. A key is in lower case, without `-` and `_`.
    parameters: Vec<(String, String)>,
}

/// The error shows nothing of the address.
pub fn dialect_of(address: &str) -> Result<Dialect, String> {
    let address = plain(address);
    // SQLAlchemy names its driver after a plus.
    match address.split([':', '+']).next().filter(|_| address.contains(':')).map(str::to_lowercase).as_deref()
    {
        Some("sqlite" | "sqlite3" | "file") => Ok(Dialect::Sqlite),
        Some("postgres" | "postgresql" | "postgis" | "pgsql") => Ok(Dialect::Postgres),
        Some("mysql" | "mysql2" | "trilogy" | "mariadb") => Ok(Dialect::Mysql),
        _ => Err("`db` must begin with sqlite:, file:, postgres:// or mysql://".into()),
    }
}

/// What follows the scheme.
pub fn after_scheme(address: &str) -> &str {
    plain(address).split_once(':').map_or("", |(_, rest)| rest)
}

/// The passwords in an address, as written and as meant.
pub fn passwords(address: &str) -> Vec<String> {
    let user = parts(address).0.split_once(':').map(|(_, password)| password);
    let parameters = address.split(['?', '&']).filter_map(|pair| pair.split_once('='));
    let named =
        parameters.filter(|(key, _)| key.to_lowercase().ends_with("password")).map(|(_, value)| value);
    user.into_iter().chain(named).flat_map(|password| [password.to_owned(), decoded(password)]).collect()
}

/// `address` with `other` in place of each password, unless that only names a variable.
pub fn replace_passwords(address: &str, other: &str) -> String {
    let is_literal =
        |password: &String| !matches!(template::parts(password, Syntax::Setting)[..], [] | [Part::Name(_)]);
    passwords(address).into_iter().filter(is_literal).fold(address.to_owned(), |address, password| {
        let address = address.replace(&format!(":{password}@"), &format!(":{other}@"));
        address.replace(&format!("={password}"), &format!("={other}"))
    })
}

/// An address without its user and parameters, for showing.
pub fn shown(address: &str) -> String {
    match address.split_once("://").filter(|_| dialect_of(address) != Ok(Dialect::Sqlite)) {
        Some((scheme, _)) => format!("{scheme}://{}", parts(address).1),
        None => address.to_owned(),
    }
}

impl Address {
    pub fn parse(address: &str) -> Self {
        let (user, place, query) = parts(address);
        let (user, password) = user.split_once(':').unwrap_or((user, ""));
        let (hosts, name) = place.split_once('/').unwrap_or((place, ""));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let parameters = [("user", user), ("password", password), ("dbname", name)]
            .into_iter()
            .chain(pairs)
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (decoded(key).to_lowercase().replace(['-', '_'], ""), decoded(value)));
        Self { hosts: hosts.to_owned(), parameters: parameters.collect() }
    }

    /// The last value under any of these keys.
    pub fn get(&self, keys: &[&str]) -> Option<&str> {
        self.parameters.iter().rfind(|(key, _)| keys.contains(&key.as_str())).map(|(_, value)| value.as_str())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|(key, _)| key.as_str())
    }

    /// Takes what the address leaves out from these environment variables.
    pub fn with_defaults(mut self, variables: &[(&str, &str)]) -> Self {
        let given = |(key, variable): &(&str, &str)| {
            Some(((*key).to_owned(), template::environment_variable(variable)?))
        };
        self.parameters.splice(0..0, variables.iter().filter_map(given));
        self
    }

    /// Each host, which may be empty, with its port if it has one.
    pub fn servers(&self) -> Result<Vec<(String, Option<u16>)>, String> {
        let server = |written: &str| {
            let split = written.rsplit_once(':').filter(|_| !written.ends_with(']'));
            let (host, port) = split.unwrap_or((written, ""));
            let port = (!port.is_empty()).then(|| port_of(port)).transpose()?;
            Ok((decoded(host.trim_matches(['[', ']'])), port))
        };
        self.hosts.split(',').map(server).collect()
    }
}

pub fn port_of(text: &str) -> Result<u16, String> {
    text.parse().map_err(|_| "the port in the database's address is no number".into())
}

pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Without the quotes of an environment file, and Java's prefix.
fn plain(address: &str) -> &str {
    let address = address.trim();
    let unquoted = ['"', '\''].iter().find_map(|mark| address.strip_prefix(*mark)?.strip_suffix(*mark));
    unquoted.unwrap_or(address).trim_start_matches("jdbc:")
}

/// The user with the password, the hosts with the path, and the query.
fn parts(address: &str) -> (&str, &str, &str) {
    let rest = plain(address).split_once("://").map_or("", |(_, rest)| rest);
    // People leave `@`, `/` and `?` unescaped in a password, and `@` in a parameter.
    let signs = rest.match_indices('@').map(|(at, _)| (&rest[..at], &rest[at + 1..]));
    let splits = || [("", rest)].into_iter().chain(signs.clone());
    let (user, rest) =
        splits().find(|(_, rest)| AFTER_USER.is_match(rest)).or(splits().last()).unwrap_or_default();
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    (user, place, query)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_address_is_shown_without_its_password() {
        let address = "postgresql+psycopg://ann:p%40ss@db:5432/shop?password=oth@er";
        assert_eq!(dialect_of(address), Ok(Dialect::Postgres));
        assert_eq!(shown(address), "postgresql+psycopg://db:5432/shop");
        assert_eq!(passwords(address), ["p%40ss", "p@ss", "oth@er", "oth@er"]);
        assert_eq!(replace_passwords(address, "*"), "postgresql+psycopg://ann:*@db:5432/shop?password=*");
        assert_eq!(replace_passwords("mysql://a:a@db/{worker}", "*"), "mysql://a:*@db/{worker}");
        assert_eq!(replace_passwords("mysql://a:${PIN}@db/b", "*"), "mysql://a:${PIN}@db/b");
    }

    #[test]
    fn an_address_may_name_several_servers_or_none() {
        let servers = |address| Address::parse(address).servers().unwrap();
        assert_eq!(servers("postgres:///shop"), [(String::new(), None)]);
        assert_eq!(
            servers("jdbc:postgresql://[::1],[::1]:2,%2Frun%2Fpg:3/shop"),
            [("::1".into(), None), ("::1".into(), Some(2)), ("/run/pg".into(), Some(3))]
        );
        assert_eq!(Address::parse("'mysql://a/b?SSL-Mode=REQUIRED'").get(&["sslmode"]), Some("REQUIRED"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_password_need_not_be_escaped(password in "p[a1@/?#:!+&]{0,10}", query in "|\\?schema=a|\\?name=a@b") {
            let written = format!("postgres://ann:{password}@db:1/shop{query}");
            let address = Address::parse(&written);
            prop_assert_eq!(address.get(&["password"]), Some(password.as_str()));
            prop_assert_eq!(shown(&written), "postgres://db:1/shop");
        }
    }
}

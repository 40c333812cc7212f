//! Reads the entries of `app.data`, and refuses those that it would be dangerous to restore.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::address::{is_local, parse_url};
use crate::database::{Address, Dialect, dialect_of, mysql, postgres, sqlite};
use crate::template::{self, Syntax};

/// An entry as the user wrote it, and what it takes to read it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub text: String,
    pub folder: PathBuf,
    pub worker: u32,
    pub port: u16,
}

/// Where an entry's data is. It has no `Debug`, since an address may hold a password.
#[derive(Clone)]
pub(super) struct Place {
    pub entry: Entry,
    /// The same for every way of writing the entry, and fit to be shown.
    pub name: String,
    pub location: Location,
    /// Whether it depends on `{worker}` or `{port}`, so that no other environment uses it.
    pub is_private: bool,
}

#[derive(Clone)]
pub(super) enum Location {
    Path(PathBuf),
    /// The address has its defaults already, since a program may change PGHOST and its like during a run.
    Server {
        dialect: Dialect,
        address: Address,
        is_local: bool,
    },
}

impl Place {
    /// The error shows nothing of an address.
    pub fn of(entry: Entry) -> Result<Self, String> {
        let value = |name: &str| {
            template::environment_variable(name).ok_or(format!("the environment variable {name} is not set"))
        };
        let written = template::fill(&entry.text, Syntax::Setting, value)?;
        let text =
            written.replace("{worker}", &entry.worker.to_string()).replace("{port}", &entry.port.to_string());
        let (name, location) = match dialect_of(&text) {
            Ok(Dialect::Sqlite) => match sqlite::find_or_expect(&text, &entry.folder) {
                path if path.is_dir() => return Err("a SQLite address must name a file".into()),
                path => local(&path),
            },
            Ok(dialect) if text.contains("://") => server(dialect, &text)?,
            // Taken for a path, another form of address would be shown with its password.
            kind if kind.is_ok()
                || regex!(r"(?i)://|\b(password|pwd|dbname) *=|@(tcp|unix)\(").is_match(&text) =>
            {
                return Err("an address must begin with sqlite:, postgres:// or mysql://; \
                            `app.reset` can reset other kinds of database"
                    .into());
            }
            _ if text.trim().is_empty() => return Err("an entry is empty".into()),
            _ => match Path::new(&text).strip_prefix("~").ok().zip(std::env::home_dir()) {
                Some((rest, home)) => local(&home.join(rest)),
                None => local(&entry.folder.join(&text)),
            },
        };
        Ok(Self { name, location, is_private: text != written, entry })
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.location {
            Location::Path(path) => Some(path),
            Location::Server { .. } => None,
        }
    }

    /// `backups` is the folder in which originals are kept.
    pub fn require_safe(&self, is_test_copy: bool, backups: &Path) -> Result<(), String> {
        let name = &self.name;
        let path = match &self.location {
            Location::Server { is_local: false, .. } if !is_test_copy => {
                return Err(format!(
                    "{name} is not on a local host, and restoring deletes rows; if it is a test copy, set `test_copy: true`"
                ));
            }
            Location::Server { .. } => return Ok(()),
            Location::Path(path) => path,
        };
        let others = [
            (std::env::home_dir(), "the home folder"),
            (std::env::current_dir().ok(), "the working folder"),
            (Some(std::env::temp_dir()), "the folder for temporary files"),
            (Some(backups.to_owned()), "domgym's backups"),
        ];
        let held = others
            .into_iter()
            .find(|(other, _)| other.as_ref().is_some_and(|it| resolve(it).starts_with(path)));
        let project = [".git", "domgym.yaml"].into_iter().find(|marker| path.join(marker).exists());
        let cause = match held.map(|(_, what)| what).or(project) {
            Some(what) => format!("holds {what}"),
            None if path.iter().contains(&".git".as_ref()) => "is part of a Git repository's history".into(),
            None if path.starts_with(resolve(backups)) => "is among domgym's backups".into(),
            None if path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) => {
                "is no file or folder".into()
            }
            None => return Ok(()),
        };
        Err(format!("{name} {cause}; list only the files and folders that the app writes its data to"))
    }
}

/// Whether the place named `outer` has all the data of the one named `inner`.
pub(super) fn holds(outer: &str, inner: &str) -> bool {
    // A schema lies within its database, and a usual socket leads to the same server as localhost.
    let as_path = |name: &str| {
        let plain = |name: String, folder| name.replace(&format!("://{folder}:"), "://localhost:");
        PathBuf::from(postgres::SOCKET_FOLDERS.into_iter().fold(name.replace("?schema=", "/"), plain))
    };
    as_path(inner).starts_with(as_path(outer))
}

fn local(path: &Path) -> (String, Location) {
    let path = resolve(path);
    (path.display().to_string(), Location::Path(path))
}

fn server(dialect: Dialect, text: &str) -> Result<(String, Location), String> {
    let is_postgres = dialect == Dialect::Postgres;
    let address = if is_postgres { postgres::address(text) } else { mysql::address(text) };
    let servers = if is_postgres { postgres::servers(&address)? } else { vec![mysql::server(&address)?] };
    let database = address.get(&["dbname"]).or(address.get(&["user"]).filter(|_| is_postgres));
    let database = database.ok_or("an address must name its database, as in postgres://localhost/shop")?;
    let is_near = |host: &String| {
        let bracketed = if host.contains(':') { format!("[{host}]") } else { host.clone() };
        host.starts_with('/') || parse_url(&bracketed).is_ok_and(|url| is_local(&url))
    };
    let mut hosts = servers.iter().map(|(host, port)| match host.as_str() {
        "127.0.0.1" | "::1" => format!("localhost:{port}"),
        _ => format!("{host}:{port}"),
    });
    let schema = address.get(&["schema"]).filter(|_| is_postgres).map(|schema| format!("?schema={schema}"));
    let scheme = if is_postgres { "postgres" } else { "mysql" };
    let name = format!("{scheme}://{}/{database}{}", hosts.join(","), schema.unwrap_or_default());
    let is_local = servers.iter().all(|(host, _)| is_near(host));
    Ok((name, Location::Server { dialect, address, is_local }))
}

/// `path` in full and without links, as far as it exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or(path.to_owned()).components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        // A link may lead to a file that the app is yet to create.
        let target = || Some(resolved.parent()?.join(resolved.read_link().ok()?));
        let missing =
            || target().and_then(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)));
        resolved = resolved.canonicalize().ok().or_else(missing).unwrap_or(resolved);
    }
    resolved
}

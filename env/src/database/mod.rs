//! Finds and connects to SQLite, PostgreSQL and MySQL databases, by the addresses that apps use.

#![allow(missing_docs, reason = "only domgym's own crates use it")]

mod address;
pub mod mysql;
pub mod postgres;
pub mod sqlite;
mod tls;

use std::error::Error;
use std::path::{Path, PathBuf};

pub(crate) use self::address::replace_passwords;
pub use self::address::{Address, Dialect, dialect_of, passwords, shown};

pub type Failure = Box<dyn Error + Send + Sync>;

/// An error with its causes, which libraries leave out of its own text.
pub fn in_full(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// The failure to report when no way of connecting worked: the first one that is a server's own refusal, since
/// that says more than that the server has no TLS.
fn best_failure<E: Into<Failure>>(failures: Vec<E>, is_from_server: impl Fn(&E) -> bool) -> Failure {
    let best = failures.into_iter().rev().max_by_key(is_from_server);
    best.map_or("the address names no server".into(), Into::into)
}

/// A file that an address names: from `folder`, or else from the working folder, as an app's own address is meant.
/// Prisma starts at its schema, in `prisma`.
fn locate(name: &Path, folder: &Path) -> Result<Option<PathBuf>, String> {
    for start in [folder, Path::new(".")] {
        let [plain, prisma] = [start.join(name), start.join("prisma").join(name)];
        match (plain.is_file(), prisma.is_file()) {
            (true, true) if name.starts_with(".") => {
                let (plain, prisma) = (plain.display(), prisma.display());
                return Err(format!("the file could be {plain} or {prisma}; name it without the leading ./"));
            }
            (true, _) => return Ok(Some(plain)),
            (_, true) => return Ok(Some(prisma)),
            _ => {}
        }
    }
    Ok(None)
}

//! Reads from SQLite, PostgreSQL and MySQL, on a connection that cannot write.

mod address;
mod mysql;
mod postgres;
mod sqlite;
mod tls;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::address::after_scheme;
pub use self::address::{dialect_of, passwords, shown};
use super::sql::{Dialect, Query};
use super::{Fields, in_full};
use crate::assertions::{Field, Scalar};

const LIMIT: Duration = Duration::from_secs(10);

type Failure = Box<dyn Error + Send + Sync>;
type Rows = (Vec<String>, Vec<Vec<Scalar>>);

/// One field for each column. A file's path starts at `folder`.
pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Fields {
    domgym_env::network::choose_cryptography();
    let reading = async {
        match dialect_of(address)? {
            Dialect::Sqlite => sqlite::read(after_scheme(address), folder, query, values).await,
            Dialect::Postgres => postgres::read(address, folder, query, values).await,
            Dialect::Mysql => mysql::read(address, folder, query, values).await,
        }
    };
    let late = |_| format!("the database did not answer in {} s", LIMIT.as_secs());
    let (columns, rows) =
        tokio::time::timeout(LIMIT, reading).await.map_err(late)?.map_err(|error| in_full(&*error))?;
    let field = |(at, name)| Field {
        name,
        values: rows.iter().filter_map(|row: &Vec<Scalar>| row.get(at).cloned()).collect(),
    };
    Ok(columns.into_iter().enumerate().map(field).collect())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_connection_cannot_write_even_if_the_query_gets_through() {
        let folder = tempfile::tempdir().unwrap();
        let connection = rusqlite::Connection::open(folder.path().join("a.db")).unwrap();
        connection.execute_batch("create table t (a); insert into t values (1)").unwrap();
        let query = Query { text: "delete from t".into(), names: Vec::new() };
        assert!(
            read("sqlite:a.db", folder.path(), &query, Vec::new()).await.unwrap_err().contains("readonly")
        );
    }
}

//! Reads from SQLite, PostgreSQL and MySQL, on a connection that cannot write.

mod mysql;
mod postgres;
mod sqlite;

use std::path::Path;
use std::time::Duration;

use domgym_env::database::Failure;
pub use domgym_env::database::{dialect_of, passwords, shown};

use super::sql::{Dialect, Query};
use super::{Fields, in_full};
use crate::assertions::{Field, Scalar};

const LIMIT: Duration = Duration::from_secs(10);

type Rows = (Vec<String>, Vec<Vec<Scalar>>);

/// One field for each column. A file's path starts at `folder`.
pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Fields {
    let reading = async {
        match dialect_of(address)? {
            Dialect::Sqlite => sqlite::read(address, folder, query, values).await,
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

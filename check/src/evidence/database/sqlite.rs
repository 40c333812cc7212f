//! Reads from a SQLite file.

use std::path::Path;

use domgym_env::database::sqlite;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OpenFlags};

use super::{Failure, Rows};
use crate::assertions::{Kind, Scalar};
use crate::evidence::MOST_VALUES;
use crate::evidence::sql::Query;

struct Interrupter(rusqlite::InterruptHandle);

impl Drop for Interrupter {
    fn drop(&mut self) {
        self.0.interrupt();
    }
}

pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Result<Rows, Failure> {
    let connection =
        Connection::open_with_flags(sqlite::find(address, folder)?, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let (_stops_when_given_up, text) = (Interrupter(connection.get_interrupt_handle()), query.text.clone());
    let read = move || -> rusqlite::Result<Rows> {
        let mut statement = connection.prepare(&text)?;
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let mut found = statement.query(rusqlite::params_from_iter(values.into_iter().map(bound)))?;
        let mut rows = Vec::new();
        while let Some(row) = found.next()?.filter(|_| rows.len() <= MOST_VALUES) {
            let row = (0..columns.len()).map(|at| Ok(scalar(row.get_ref(at)?)));
            rows.push(row.collect::<rusqlite::Result<_>>()?);
        }
        Ok((columns, rows))
    };
    Ok(tokio::task::spawn_blocking(read).await??)
}

/// SQLite turns a number into text for a column of text, but text never equals a computed number.
fn bound(scalar: Scalar) -> Value {
    match (scalar.text.parse::<i64>(), scalar.text.parse(), scalar.is_number(), scalar.kind) {
        (.., Kind::Null) => Value::Null,
        (.., Kind::Boolean) => Value::Integer((scalar.text == "true").into()),
        (.., Kind::Bytes(bytes)) => Value::Blob(bytes),
        (Ok(whole), ..) if whole.to_string() == scalar.text => Value::Integer(whole),
        (_, Ok(real), true, _) => Value::Real(real),
        _ => Value::Text(scalar.text),
    }
}

fn scalar(value: ValueRef<'_>) -> Scalar {
    match value {
        ValueRef::Null => Scalar::null(),
        ValueRef::Integer(number) => Scalar::number(number),
        ValueRef::Real(number) => Scalar::new(Kind::Double, number),
        ValueRef::Text(bytes) => Scalar::text(String::from_utf8_lossy(bytes)),
        ValueRef::Blob(bytes) => Scalar::bytes(bytes),
    }
}

//! Reads from SQLite, PostgreSQL and MySQL, on a connection that cannot write.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mysql_async::prelude::Queryable;
use rusqlite::OpenFlags;
use rusqlite::types::{Value as SqliteValue, ValueRef};
use serde_json::value::RawValue;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type};

use super::extract::datum_of;
use super::sql::{Dialect, Query};
use super::{MOST_VALUES, in_full};
use crate::truth::{Datum, Field};

const LIMIT: Duration = Duration::from_secs(10);

type Failure = Box<dyn Error + Send + Sync>;
type Rows = (Vec<String>, Vec<Vec<Datum>>);

/// The dialect of a database's address. The error shows nothing of the address, which may hold a password.
pub fn dialect_of(address: &str) -> Result<Dialect, String> {
    // SQLAlchemy names its driver after a plus.
    match address.split([':', '+']).next().filter(|_| address.contains(':')) {
        Some("sqlite" | "sqlite3") => Ok(Dialect::Sqlite),
        Some("postgres" | "postgresql") => Ok(Dialect::Postgres),
        Some("mysql" | "mariadb") => Ok(Dialect::Mysql),
        _ => Err("`db` must begin with sqlite:, postgres:// or mysql://".into()),
    }
}

/// The passwords in an address, as written and as meant.
pub fn passwords(address: &str) -> Vec<String> {
    let user = address.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'));
    let parameter = address.split(['?', '&']).filter_map(|pair| pair.strip_prefix("password="));
    let written = user.map(|(_, password)| password).into_iter().chain(parameter);
    let meant = |password| percent_encoding::percent_decode_str(password).decode_utf8_lossy().into_owned();
    written.flat_map(|password| [password.to_owned(), meant(password)]).collect()
}

/// An address without its user and parameters, for showing.
pub fn shown(address: &str) -> String {
    match address.split_once("://").filter(|_| dialect_of(address) != Ok(Dialect::Sqlite)) {
        Some((scheme, rest)) => {
            let place = rest.rsplit('@').next().and_then(|place| place.split('?').next());
            format!("{scheme}://{}", place.unwrap_or_default())
        }
        None => address.to_owned(),
    }
}

/// One field for each column. A file's path starts at `folder`.
pub async fn read(
    address: &str,
    folder: &Path,
    query: &Query,
    values: Vec<Datum>,
) -> Result<Vec<Field>, String> {
    let rest = address.split_once(':').map_or("", |(_, rest)| rest);
    let reading = async {
        match dialect_of(address)? {
            Dialect::Sqlite => sqlite(sqlite_file(rest, folder), query, values).await,
            Dialect::Postgres => postgres(&format!("postgres:{rest}"), query, values).await,
            Dialect::Mysql => mysql(&format!("mysql:{rest}"), query, values).await,
        }
    };
    let late = |_| format!("the database did not answer in {} s", LIMIT.as_secs());
    let (columns, rows) =
        tokio::time::timeout(LIMIT, reading).await.map_err(late)?.map_err(|error| in_full(&*error))?;
    let field = |(at, name)| Field {
        name,
        values: rows.iter().filter_map(|row: &Vec<Datum>| row.get(at).cloned()).collect(),
    };
    Ok(columns.into_iter().enumerate().map(field).collect())
}

/// `sqlite:///a.db` is absolute to most tools, and relative to SQLAlchemy and Django.
fn sqlite_file(written: &str, folder: &Path) -> PathBuf {
    let relative = written.strip_prefix("///").map(|path| folder.join(path));
    let path = folder.join(written.strip_prefix("//").unwrap_or(written));
    relative.filter(|relative| relative.exists() && !path.exists()).unwrap_or(path)
}

async fn sqlite(path: PathBuf, query: &Query, values: Vec<Datum>) -> Result<Rows, Failure> {
    struct Interrupter(rusqlite::InterruptHandle);
    impl Drop for Interrupter {
        fn drop(&mut self) {
            self.0.interrupt();
        }
    }
    if !path.is_file() {
        return Err(format!("{} is not there", path.display()).into());
    }
    let connection = rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let (_stops_when_given_up, text) = (Interrupter(connection.get_interrupt_handle()), query.text.clone());
    let read = move || -> rusqlite::Result<Rows> {
        let mut statement = connection.prepare(&text)?;
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        // SQLite turns a number into text for a column of text, but text never equals a computed number.
        let bound =
            values.into_iter().map(|Datum { text, is_number }| match (text.parse::<i64>(), text.parse()) {
                (Ok(whole), _) if whole.to_string() == text => SqliteValue::Integer(whole),
                (_, Ok(real)) if is_number => SqliteValue::Real(real),
                _ => SqliteValue::Text(text),
            });
        let mut found = statement.query(rusqlite::params_from_iter(bound))?;
        let mut rows = Vec::new();
        while let Some(row) = found.next()?.filter(|_| rows.len() <= MOST_VALUES) {
            let row = (0..columns.len()).map(|at| Ok(sqlite_datum(row.get_ref(at)?)));
            rows.push(row.collect::<rusqlite::Result<_>>()?);
        }
        Ok((columns, rows))
    };
    Ok(tokio::task::spawn_blocking(read).await??)
}

fn sqlite_datum(value: ValueRef<'_>) -> Datum {
    match value {
        ValueRef::Null => Datum::text("null"),
        ValueRef::Integer(number) => Datum::number(number),
        ValueRef::Real(number) => Datum::number(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Datum::text(String::from_utf8_lossy(bytes)),
    }
}

/// A parameter in text form, which the server reads as whatever type the query needs.
#[derive(Debug)]
struct AnyType(String);

impl ToSql for AnyType {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    tokio_postgres::types::to_sql_checked!();
}

async fn postgres(address: &str, query: &Query, values: Vec<Datum>) -> Result<Rows, Failure> {
    // Certificates are always verified, so these modes mean the same.
    let address = address
        .replace("sslmode=verify-full", "sslmode=require")
        .replace("sslmode=verify-ca", "sslmode=require");
    let config: tokio_postgres::Config = address.parse()?;
    let client = if config.get_ssl_mode() == SslMode::Require {
        let (client, connection) =
            config.connect(tokio_postgres_rustls::MakeRustlsConnect::new(super::http::tls()?)).await?;
        tokio::spawn(connection);
        client
    } else {
        let (client, connection) = config.connect(tokio_postgres::NoTls).await?;
        tokio::spawn(connection);
        client
    };
    client
        .batch_execute(&format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {}", LIMIT.as_millis()))
        .await?;
    let statement = client.prepare(&query.text).await?;
    let columns: Vec<_> = statement.columns().iter().map(|column| column.name().to_owned()).collect();
    // As JSON, a value of any type comes as text, and a number with all its digits.
    let aliases: Vec<_> = (0..columns.len()).map(|at| format!("c{at}")).collect();
    let (text, list, most) = (&query.text, aliases.join(", "), MOST_VALUES + 1);
    let wrapped = format!("SELECT row_to_json(found)::text FROM ({text}) AS found ({list}) LIMIT {most}");
    let values: Vec<_> = values.into_iter().map(|datum| AnyType(datum.text)).collect();
    let bound: Vec<_> = values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
    let mut rows = Vec::new();
    for row in client.query(&wrapped, &bound).await? {
        let cells: BTreeMap<String, &RawValue> = serde_json::from_str(row.try_get(0)?)?;
        rows.push(aliases.iter().filter_map(|alias| Some(datum_of(cells.get(alias)?))).collect());
    }
    Ok((columns, rows))
}

async fn mysql(address: &str, query: &Query, values: Vec<Datum>) -> Result<Rows, Failure> {
    super::http::choose_cryptography();
    // Left to itself, it would move from the port that was named to the server's socket.
    let options =
        mysql_async::OptsBuilder::from_opts(mysql_async::Opts::from_url(address)?).prefer_socket(false);
    let mut connection = mysql_async::Conn::new(options).await?;
    connection.query_drop("SET SESSION TRANSACTION READ ONLY").await?;
    connection.query_drop(format!("SET SESSION sql_select_limit = {}", MOST_VALUES + 1)).await?;
    let statement = connection.prep(query.text.as_str()).await?;
    let values: Vec<String> = values.into_iter().map(|datum| datum.text).collect();
    let found: Vec<mysql_async::Row> = connection.exec(&statement, values).await?;
    let columns = statement.columns();
    let datum = |(value, column): (mysql_async::Value, &mysql_async::Column)| {
        let text = match value {
            mysql_async::Value::NULL => return Datum::text("null"),
            mysql_async::Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            other => other.as_sql(true).trim_matches('\'').to_owned(),
        };
        Datum { text, is_number: column.column_type().is_numeric_type() }
    };
    let rows = found
        .into_iter()
        .map(|row| row.unwrap().into_iter().zip(columns.iter()).map(datum).collect())
        .collect();
    let names = columns.iter().map(|column| column.name_str().into_owned()).collect();
    connection.disconnect().await?;
    Ok((names, rows))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_without_its_password() {
        let address = "postgresql+psycopg://ann:p%40ss@db:5432/shop?password=other";
        assert_eq!(dialect_of(address), Ok(Dialect::Postgres));
        assert_eq!(shown(address), "postgresql+psycopg://db:5432/shop");
        assert_eq!(passwords(address), ["p%40ss", "p@ss", "other", "other"]);
    }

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

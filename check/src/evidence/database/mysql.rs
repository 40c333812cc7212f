//! Reads from MySQL and MariaDB.

use std::path::Path;

use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{ClientIdentity, Column, Conn, OptsBuilder, Row, SslOpts, Value};

use super::address::{Address, port_of};
use super::tls::{Mode, Tls};
use super::{Failure, Rows, best_failure};
use crate::assertions::{Kind, Scalar};
use crate::evidence::MOST_VALUES;
use crate::evidence::sql::Query;

const PORT: u16 = 3306;
/// The character set of a column that holds bytes.
const BINARY: u16 = 63;

pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Result<Rows, Failure> {
    let address = Address::parse(address).with_defaults(&[("password", "MYSQL_PWD")]);
    let mut connection = connect(&address, folder).await?;
    connection.query_drop("SET SESSION TRANSACTION READ ONLY").await?;
    connection.query_drop(format!("SET SESSION sql_select_limit = {}", MOST_VALUES + 1)).await?;
    let statement = connection.prep(query.text.as_str()).await?;
    let bound = values.into_iter().map(|Scalar { text, kind }| match kind {
        Kind::Null => Value::NULL,
        Kind::Boolean => Value::Int((text == "true").into()),
        Kind::Bytes(bytes) => Value::Bytes(bytes),
        _ => text.into(),
    });
    let found: Vec<Row> = connection.exec(&statement, bound.collect::<Vec<_>>()).await?;
    let data = |row: Row| {
        let columns = row.columns();
        row.unwrap().into_iter().zip(columns.iter()).map(scalar).collect()
    };
    let names = statement.columns().iter().map(|column| column.name_str().into_owned()).collect();
    connection.disconnect().await?;
    Ok((names, found.into_iter().map(data).collect()))
}

/// `charset` is not needed: the server converts whatever it holds to the connection's UTF-8.
async fn connect(address: &Address, folder: &Path) -> Result<Conn, Failure> {
    let (tls, (host, port)) = (Tls::of(address, folder, None)?, address.servers()?.swap_remove(0));
    let socket =
        address.get(&["socket", "unixsocket", "socketpath"]).map(|path| path.trim_matches(['(', ')']));
    let socket = socket.or(Some(host.as_str()).filter(|host| host.starts_with('/')));
    let options = OptsBuilder::default()
        .ip_or_hostname(if host.is_empty() { "localhost" } else { &host })
        .tcp_port(port.or(address.get(&["port"]).map(port_of).transpose()?).unwrap_or(PORT))
        .socket(socket)
        // Left to itself, it would move from the port that was named to the server's socket.
        .prefer_socket(false)
        .user(address.get(&["user"]))
        .pass(address.get(&["password"]))
        .db_name(address.get(&["dbname"]))
        .enable_cleartext_plugin(address.get(&["enablecleartextplugin"]) == Some("true"));
    let identity = tls.identity.clone().map(|(cert, key)| ClientIdentity::new(cert.into(), key.into()));
    let secure = SslOpts::default()
        .with_danger_accept_invalid_certs(tls.mode < Mode::VerifyCa)
        .with_danger_skip_domain_validation(tls.mode < Mode::VerifyFull)
        .with_disable_built_in_roots(tls.roots.is_some())
        .with_root_certs(tls.roots.iter().map(|file| file.clone().into()).collect())
        .with_client_identity(identity);
    let mut failures = Vec::new();
    for encrypts in tls.attempts(socket.is_some()) {
        let mut connected = Conn::new(options.clone().ssl_opts(encrypts.then(|| secure.clone()))).await;
        // The library checks the name even when told not to, so it is given the certificate's own.
        if let Some(name) = connected.as_ref().err().and_then(certified_name)
            && tls.mode == Mode::VerifyCa
        {
            let secure = secure.clone().with_danger_tls_hostname_override(Some(name));
            connected = Conn::new(options.clone().ssl_opts(secure)).await;
        }
        match connected {
            Ok(connection) => return Ok(connection),
            Err(error) => failures.push(error),
        }
    }
    Err(best_failure(failures, |error| matches!(error, mysql_async::Error::Server(_))))
}

/// A name for which the server's certificate is valid, if the error is that it was asked for another.
fn certified_name(error: &mysql_async::Error) -> Option<String> {
    let message = error.to_string();
    let (_, name) = message.split_once("only valid for ")?.1.split_once('(')?;
    Some(name.split(')').next()?.trim_matches('"').replace('*', "any"))
}

fn scalar((value, column): (Value, &Column)) -> Scalar {
    let kind = column.column_type();
    // As many digits as the column keeps, since they say how exact it is.
    let fraction = |micros: u32| match usize::from(column.decimals()).min(6) {
        0 => String::new(),
        digits => format!(".{:.digits$}", format!("{micros:06}")),
    };
    match value {
        Value::NULL => Scalar::null(),
        Value::Int(number) => Scalar::number(number),
        Value::UInt(number) => Scalar::number(number),
        Value::Float(number) => Scalar::new(Kind::Single, number),
        Value::Double(number) => Scalar::new(Kind::Double, number),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            let date = format!("{year:04}-{month:02}-{day:02}");
            Scalar::text(match kind {
                ColumnType::MYSQL_TYPE_DATE => date,
                _ => format!("{date} {hour:02}:{minute:02}:{second:02}{}", fraction(micros)),
            })
        }
        Value::Time(is_negative, days, hours, minute, second, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hours));
            Scalar::text(format!("{sign}{hours:02}:{minute:02}:{second:02}{}", fraction(micros)))
        }
        Value::Bytes(bytes) => match kind {
            ColumnType::MYSQL_TYPE_BIT => {
                Scalar::number(bytes.iter().fold(0_u64, |number, byte| number << 8 | u64::from(*byte)))
            }
            ColumnType::MYSQL_TYPE_JSON => Scalar::of_json(&String::from_utf8_lossy(&bytes)),
            _ if kind.is_numeric_type() => Scalar::number(String::from_utf8_lossy(&bytes)),
            _ if column.character_set() == BINARY => Scalar::bytes(&bytes),
            _ => Scalar::text(String::from_utf8_lossy(&bytes)),
        },
    }
}

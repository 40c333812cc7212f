//! Reads from PostgreSQL, and finds the server and the password as libpq does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type};
use tokio_postgres::{Client, Column, Config};

use super::address::{Address, port_of};
use super::tls::Tls;
use super::{Failure, LIMIT, Rows, best_failure};
use crate::assertions::{Kind, Scalar, hex};
use crate::evidence::MOST_VALUES;
use crate::evidence::sql::Query;

const PORT: u16 = 5432;
/// Where Linux distributions put the server's socket, and where others do.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const VARIABLES: [(&str, &str); 10] = [
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

pub async fn read(address: &str, folder: &Path, query: &Query, values: Vec<Scalar>) -> Result<Rows, Failure> {
    let address = Address::parse(address).with_defaults(&VARIABLES);
    let client = connect(&address, folder).await?;
    // A pooler keeps one server for a transaction, so everything is set and asked within this one.
    let begin = format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {}", LIMIT.as_millis());
    client.batch_execute(&begin).await?;
    if address.get(&["pgbouncer"]) == Some("true") {
        // The server's last client may have left statements under the names that ours get.
        client.batch_execute("DEALLOCATE ALL").await?;
    }
    let schema = address.get(&["schema"]).map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let search_path = address.get(&["currentschema", "searchpath", "schemasearchpath"]);
    if let Some(path) = schema.as_deref().or(search_path) {
        client.execute("SELECT set_config('search_path', $1, true)", &[&path]).await?;
    }
    let statement = client.prepare(&query.text).await?;
    let columns = statement.columns();
    // As JSON, a value of any type comes as text, and a number with all its digits.
    let aliases: Vec<_> = (0..columns.len()).map(|at| format!("c{at}")).collect();
    let (text, list, most) = (&query.text, aliases.join(", "), MOST_VALUES + 1);
    let wrapped = format!("SELECT row_to_json(found)::text FROM ({text}) AS found ({list}) LIMIT {most}");
    let values: Vec<_> = values.into_iter().map(AnyType).collect();
    let bound: Vec<_> = values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
    let mut rows = Vec::new();
    for row in client.query(&wrapped, &bound).await? {
        let cells: BTreeMap<String, &RawValue> = serde_json::from_str(row.try_get(0)?)?;
        let cell = |(alias, column): (_, &Column)| Some(scalar(cells.get::<String>(alias)?, column.type_()));
        rows.push(aliases.iter().zip(columns).filter_map(cell).collect());
    }
    Ok((columns.iter().map(|column| column.name().to_owned()).collect(), rows))
}

fn scalar(cell: &RawValue, column: &Type) -> Scalar {
    let scalar = Scalar::of_json(cell.get());
    match *column {
        Type::FLOAT4 if scalar.is_number() => Scalar { kind: Kind::Single, ..scalar },
        Type::FLOAT8 if scalar.is_number() => Scalar { kind: Kind::Double, ..scalar },
        Type::NUMERIC if scalar.is_number() => Scalar { kind: Kind::Number, ..scalar },
        Type::BYTEA if scalar.text.starts_with("\\x") => {
            let byte = |at: usize| u8::from_str_radix(scalar.text.get(at..at + 2)?, 16).ok();
            Scalar::bytes(&(2..scalar.text.len()).step_by(2).filter_map(byte).collect::<Vec<_>>())
        }
        _ => scalar,
    }
}

async fn connect(address: &Address, folder: &Path) -> Result<Client, Failure> {
    let home = std::env::home_dir().unwrap_or_default();
    let tls = Tls::of(address, folder, Some(home.join(".postgresql/root.crt")))?;
    let connector = tokio_postgres_rustls::MakeRustlsConnect::new(tls.client_config()?);
    let mut failures = Vec::new();
    for (host, port) in servers(address)? {
        let mut config = Config::new();
        config.host(&host).port(port).application_name("domgym");
        let user = address.get(&["user"]).map(str::to_owned).or(std::env::var("USER").ok());
        let name = address.get(&["dbname"]).or(user.as_deref()).unwrap_or_default();
        let from_file = || {
            let file = address.get(&["passfile"]).map_or(home.join(".pgpass"), PathBuf::from);
            let host = if SOCKET_FOLDERS.contains(&host.as_str()) { "localhost" } else { &host };
            let text = std::fs::read_to_string(file).ok()?;
            password_in(&text, [host, &port.to_string(), name, user.as_deref()?])
        };
        if let Some(password) = address.get(&["password"]).map(str::to_owned).or_else(from_file) {
            config.password(password);
        }
        // Without either, the library takes the account that runs us, and the server the user's name.
        address.get(&["user"]).into_iter().for_each(|user| _ = config.user(user));
        address.get(&["dbname"]).into_iter().for_each(|name| _ = config.dbname(name));
        address.get(&["options"]).into_iter().for_each(|options| _ = config.options(options));
        if address.get(&["channelbinding"]) == Some("require") {
            config.channel_binding(ChannelBinding::Require);
        }
        for encrypts in tls.attempts(host.starts_with('/')) {
            config.ssl_mode(if *encrypts { SslMode::Require } else { SslMode::Disable });
            match config.connect(connector.clone()).await {
                Ok((client, connection)) => {
                    tokio::spawn(connection);
                    return Ok(client);
                }
                Err(error) => failures.push(error),
            }
        }
    }
    Err(best_failure(failures, |error| error.as_db_error().is_some()))
}

/// Each host, or folder of a socket, with its port.
fn servers(address: &Address) -> Result<Vec<(String, u16)>, String> {
    let mut servers = address.servers()?;
    let variable = std::env::var("PGHOST").ok().filter(|_| servers[0].0.is_empty());
    if let Some(hosts) = address.get(&["host", "hostaddr", "socket"]).or(variable.as_deref()) {
        let port = servers[0].1;
        servers = hosts.split(',').map(|host| (host.to_owned(), port)).collect();
    }
    let ports: Vec<_> = address.get(&["port"]).into_iter().flat_map(|ports| ports.split(',')).collect();
    let complete = |(at, (host, port)): (usize, (String, Option<u16>))| {
        let port = match (port, ports.get(at).or(ports.first())) {
            (Some(port), _) => port,
            (None, Some(port)) => port_of(port)?,
            (None, None) => PORT,
        };
        let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
        let usual = || SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or("localhost").to_owned();
        Ok((if host.is_empty() { usual() } else { host }, port))
    };
    servers.into_iter().enumerate().map(complete).collect()
}

/// The password for this host, port, database and user in the text of a `.pgpass`.
fn password_in(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let (mut fields, mut letters) = (vec![String::new()], line.chars());
        while let Some(letter) = letters.next() {
            match letter {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(letters.next()),
                _ => fields.last_mut()?.push(letter),
            }
        }
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

/// A parameter in text form, which the server reads as whatever type the query needs.
#[derive(Debug)]
struct AnyType(Scalar);

impl ToSql for AnyType {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match &self.0.kind {
            Kind::Null => return Ok(IsNull::Yes),
            Kind::Bytes(bytes) if *wanted == Type::BYTEA => out.extend(format!("\\x{}", hex(bytes)).bytes()),
            _ => out.extend_from_slice(self.0.text.as_bytes()),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_gives_the_password() {
        let file = "#*:*:*:*:no\nother:*:*:*:no\ndb:5432\ndb:*:shop:ann:a\\:b\\\\\n*:*:*:*:last";
        assert_eq!(password_in(file, ["db", "5432", "shop", "ann"]).as_deref(), Some("a:b\\"));
        assert_eq!(password_in(file, ["db", "5432", "shop", "bo"]).as_deref(), Some("last"));
    }
}

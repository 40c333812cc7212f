//! Connects to PostgreSQL, and finds the server and the password as libpq does.

use std::path::{Path, PathBuf};

use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::{Client, Config};

use super::address::{Address, port_of};
use super::tls::Tls;
use super::{Failure, best_failure};

const PORT: u16 = 5432;
/// Where Linux distributions put the server's socket, and where others do.
pub(crate) const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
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

/// Reads an address, and takes what it leaves out from libpq's variables.
pub fn address(written: &str) -> Address {
    let address = Address::parse(written).with_defaults(&VARIABLES);
    let has_host = !address.hosts.is_empty() && !address.hosts.starts_with([':', ',']);
    if has_host { address } else { address.with_defaults(&[("host", "PGHOST")]) }
}

/// The paths of certificates start at `folder`.
pub async fn connect(address: &Address, folder: &Path) -> Result<Client, Failure> {
    crate::network::choose_cryptography();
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
pub(crate) fn servers(address: &Address) -> Result<Vec<(String, u16)>, String> {
    let mut servers = address.servers()?;
    if let Some(hosts) = address.get(&["host", "hostaddr", "socket"]) {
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

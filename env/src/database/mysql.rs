//! Connects to MySQL and MariaDB.

use std::path::Path;

use mysql_async::{ClientIdentity, Conn, OptsBuilder, SslOpts};

use super::address::{Address, port_of};
use super::tls::{Mode, Tls};
use super::{Failure, best_failure};

const PORT: u16 = 3306;
const SOCKET_KEYS: [&str; 3] = ["socket", "unixsocket", "socketpath"];

/// Reads an address, and takes a password that it leaves out from the client's variable.
pub fn address(written: &str) -> Address {
    Address::parse(written).with_defaults(&[("password", "MYSQL_PWD")])
}

/// The host, or the path of a socket, with the port.
pub(crate) fn server(address: &Address) -> Result<(String, u16), String> {
    let (host, port) = address.servers()?.swap_remove(0);
    let socket = address.get(&SOCKET_KEYS).map(|path| path.trim_matches(['(', ')']));
    let host = socket.unwrap_or(if host.is_empty() { "localhost" } else { &host });
    Ok((host.to_owned(), port.or(address.get(&["port"]).map(port_of).transpose()?).unwrap_or(PORT)))
}

/// `charset` is not needed: the server converts whatever it holds to the connection's UTF-8.
pub async fn connect(address: &Address, folder: &Path) -> Result<Conn, Failure> {
    crate::network::choose_cryptography();
    let (tls, (host, port)) = (Tls::of(address, folder, None)?, server(address)?);
    let socket =
        Some(host.as_str()).filter(|host| host.starts_with('/') || address.get(&SOCKET_KEYS).is_some());
    let options = OptsBuilder::default()
        .ip_or_hostname(if socket.is_some() { "localhost" } else { &host })
        .tcp_port(port)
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

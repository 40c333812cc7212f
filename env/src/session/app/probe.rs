//! Asks whether an app is up. It connects directly, whatever proxy the environment names.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

const LIMIT: Duration = Duration::from_secs(10);
const DRAIN_LIMIT: Duration = Duration::from_millis(100);

/// Whether `url` answers with a status below 500. Over TLS, accepting the connection is enough.
pub(super) async fn answers(url: &Url) -> bool {
    let Some(stream) = connect(url).await else { return false };
    url.scheme() != "http" || status(stream, url).await.is_some_and(|status| status < 500)
}

/// Whether anything listens at `url`, but for a gateway that has no app behind it.
pub(super) async fn is_taken(url: &Url) -> bool {
    let Some(stream) = connect(url).await else { return false };
    url.scheme() != "http" || !matches!(status(stream, url).await, Some(502..=504))
}

async fn connect(url: &Url) -> Option<TcpStream> {
    let port = url.port_or_known_default()?;
    // Browsers take these names for loopback, and not every resolver does.
    let addresses = match url.domain().is_some_and(|name| name.ends_with(".localhost")) {
        true => vec![SocketAddr::from((Ipv4Addr::LOCALHOST, port)), (Ipv6Addr::LOCALHOST, port).into()],
        false => url.socket_addrs(|| None).ok()?,
    };
    timeout(LIMIT, TcpStream::connect(&*addresses)).await.ok()?.ok()
}

async fn status(mut stream: TcpStream, url: &Url) -> Option<u16> {
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
    let request = format!("GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
    let mut head = [0; "HTTP/1.1 200".len()];
    stream.write_all(request.as_bytes()).await.ok()?;
    timeout(LIMIT, stream.read_exact(&mut head)).await.ok()?.ok()?;
    // Hanging up in mid-reply makes some servers log an error.
    let _ = timeout(DRAIN_LIMIT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    str::from_utf8(&head).ok()?.strip_prefix("HTTP/")?.rsplit(' ').next()?.parse().ok()
}

//! Asks whether an app is up. It connects directly, whatever proxy the environment names.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use reqwest::redirect::Policy;
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

use crate::network::choose_cryptography;

const LIMIT: Duration = Duration::from_secs(10);
const DRAIN_LIMIT: Duration = Duration::from_millis(100);

/// Whether `url` answers with a status below 500. Over TLS, accepting the connection is enough.
pub(super) async fn answers(url: &Url) -> bool {
    match url.scheme() {
        "http" => status(url).await.is_some_and(|status| status < 500),
        _ => is_listening(url).await,
    }
}

/// Whether anything listens at `url`, but for a gateway that has no app behind it.
pub(super) async fn is_taken(url: &Url) -> bool {
    is_listening(url).await && (url.scheme() != "http" || !matches!(status(url).await, Some(502..=504)))
}

pub(super) async fn is_listening(url: &Url) -> bool {
    matches!(timeout(LIMIT, TcpStream::connect(&*addresses(url))).await, Ok(Ok(_)))
}

async fn status(url: &Url) -> Option<u16> {
    choose_cryptography();
    // It speaks plain HTTP, which must work on a system that has no certificates.
    let client = reqwest::Client::builder().no_proxy().danger_accept_invalid_certs(true);
    let client = client.redirect(Policy::none()).resolve_to_addrs(url.host_str()?, &addresses(url));
    let response = client.build().ok()?.get(url.clone()).timeout(LIMIT).send().await.ok()?;
    let status = response.status().as_u16();
    // Hanging up in mid-reply makes some servers log an error.
    let _ = timeout(DRAIN_LIMIT, response.bytes()).await;
    Some(status)
}

fn addresses(url: &Url) -> Vec<SocketAddr> {
    match (url.domain(), url.port_or_known_default()) {
        // Browsers take these names for loopback, and not every resolver does.
        (Some(name), Some(port)) if name.ends_with(".localhost") => {
            vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
        }
        _ => url.socket_addrs(|| None).unwrap_or_default(),
    }
}

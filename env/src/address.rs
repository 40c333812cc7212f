//! Web addresses: reading them, taking them apart, and recognizing a local one.

use std::net::Ipv4Addr;

use regex::regex;
use url::{Host, Url};

use crate::error::{Error, Result};
use crate::text::fold_address;

/// That of the address which stands for a [`Program`](crate::Program).
pub(crate) const PROGRAM_SCHEME: &str = "desktop";

/// An address, however malformed, without its `name:password@`.
pub(crate) fn hide_password(address: &str) -> String {
    regex!(r"^(\s*(?:[A-Za-z]+://)?)[^/?#]*@").replace(address, "$1").into_owned()
}

/// Reads an address as people type it: `localhost:3000` is `http://localhost:3000/`.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let invalid = |cause: &str| Error::InvalidUrl { url: hide_password(text), cause: cause.to_owned() };
    let trimmed = text.trim();
    if trimmed.is_empty() {
        return Err(invalid("it is empty"));
    }
    let has_scheme = trimmed.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    if !has_scheme && trimmed.starts_with(['/', '.', '~']) {
        return Err(invalid("it looks like a file, which needs a server or a file:// address"));
    }
    let url = Url::parse(&if has_scheme { trimmed.to_owned() } else { format!("http://{trimmed}") })
        .map_err(|error| invalid(&error.to_string()))?;
    match url.scheme() {
        "http" | "https" if !has_scheme && matches!(url.host_str(), Some("http" | "https")) => {
            Err(invalid("its scheme must be followed by ://"))
        }
        "http" | "https" | "file" | PROGRAM_SCHEME => Ok(url),
        other => Err(invalid(&format!("its scheme is {other}, not http or https"))),
    }
}

/// Reads an address that is given in full or relative to `base`.
pub(crate) fn join_url(base: &Url, text: &str) -> Result<Url> {
    base.join(text).map_err(|error| Error::InvalidUrl { url: hide_password(text), cause: error.to_string() })
}

pub(crate) fn origin_of(url: &Url) -> String {
    match url.scheme() {
        "file" => "file://".to_owned(),
        PROGRAM_SCHEME => url[..url::Position::BeforePath].to_owned(),
        _ => url.origin().ascii_serialization(),
    }
}

/// An address without its origin, which differs between copies of one app.
pub fn local_part(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest.find('/').map_or("", |slash| &rest[slash..]))
}

/// The path alone, with no query or fragment.
pub(crate) fn path_of(url: &str) -> &str {
    local_part(url).split(['?', '#']).next().unwrap_or_default()
}

/// `/items/12?sort=date&q=pen#top` as `/items/#?sort&q`. A fragment counts only if it is a route.
pub fn address_shape(local: &str) -> String {
    let (address, fragment) = local.split_once('#').unwrap_or((local, ""));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let mut shape = fold_address(path);
    for key in query.split('&').filter_map(|pair| pair.split('=').next()).filter(|key| !key.is_empty()) {
        shape.push('?');
        shape.push_str(&fold_address(key));
    }
    let route = fragment.trim_start_matches('!');
    if route.len() > 1 && route.starts_with('/') {
        shape.push_str(&address_shape(&route.replace('#', "")));
    }
    shape
}

/// Whether `url` is on this machine or a private network, by its name alone: a file, a loopback or private
/// address, a name under `.localhost` or `.test`, or a name without a dot.
pub fn is_local(url: &Url) -> bool {
    let is_private = |address: Ipv4Addr| {
        address.is_loopback() || address.is_private() || address.is_link_local() || address.is_unspecified()
    };
    match url.host() {
        None => true,
        Some(Host::Ipv4(address)) => is_private(address),
        Some(Host::Ipv6(address)) => {
            address.is_loopback()
                || address.is_unspecified()
                || address.is_unique_local()
                || address.is_unicast_link_local()
                || address.to_ipv4_mapped().is_some_and(is_private)
        }
        Some(Host::Domain(name)) => match name.trim_end_matches('.').rsplit_once('.') {
            Some((_, last)) => matches!(last, "localhost" | "test"),
            None => true,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_alone_says_what_is_local() {
        let local = "localhost:3000 LOCALHOST. a.b.localhost shop.test web 127.8.0.1 0.0.0.0 10.1.2.3 \
                     172.31.0.1 192.168.1.9 [::1] [fd00::1] [fe80::1] [::ffff:10.0.0.1] 0x7f.1 file:///a";
        let other = "shop.example.com localhost.example.com test.example shop.latest 172.32.0.1 192.0.2.1 \
                     127.0.0.1.example.com localhost@example.com 3221225985 [2001:db8::1] [::ffff:192.0.2.1]";
        for (addresses, expected) in [(local, true), (other, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_local(&parse_url(address).unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (typed, url) in [
            ("localhost:3000", "http://localhost:3000/"),
            (" 127.0.0.1:8000/a?next=http://b ", "http://127.0.0.1:8000/a?next=http://b"),
            ("[::1]:80", "http://[::1]/"),
            ("HTTPS://Example.com", "https://example.com/"),
        ] {
            assert_eq!(parse_url(typed).unwrap().as_str(), url);
        }
        for typed in
            ["", "http://", "not a url", "ftp://example.com", "localhost:99999", "./a.html", "http:/a"]
        {
            assert!(matches!(parse_url(typed), Err(Error::InvalidUrl { .. })), "{typed}");
        }
    }
}

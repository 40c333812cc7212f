//! Tells an app on the user's own machine or network from one that may be in production.

use std::net::Ipv4Addr;

use url::{Host, Url};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::scope::origin_of;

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

impl Config {
    /// Whether actions that nobody wrote may be taken at `url`, when the start page is `start`.
    pub(crate) fn may_explore(&self, url: &Url, start: &Url) -> bool {
        self.test_copy
            || self.read_only
            || is_local(url)
            || (self.starts_app() && url.origin() == start.origin())
    }

    /// Whether whatever answers at the start page was started by `app.start`.
    pub(crate) fn starts_app(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.start.is_some() && !app.reuse)
    }

    pub(super) fn require_test_copy(&self, start_pages: &[Url]) -> Result<()> {
        match start_pages.iter().find(|page| !self.may_explore(page, &start_pages[0])) {
            Some(page) => Err(Error::NotLocal { origin: origin_of(page) }),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Env;
    use crate::files::parse_yaml;

    #[test]
    fn the_name_alone_says_what_is_local() {
        let local = "localhost:3000 LOCALHOST. a.b.localhost shop.test web 127.8.0.1 0.0.0.0 10.1.2.3 \
                     172.31.0.1 192.168.1.9 [::1] [fd00::1] [fe80::1] [::ffff:10.0.0.1] 0x7f.1 file:///a";
        let other = "shop.example.com localhost.example.com test.example shop.latest 172.32.0.1 192.0.2.1 \
                     127.0.0.1.example.com localhost@example.com 3221225985 [2001:db8::1] [::ffff:192.0.2.1]";
        for (addresses, expected) in [(local, true), (other, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_local(&crate::scope::parse_url(address).unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn another_address_must_be_declared_a_test_copy() {
        let is_refused = |yaml| match Env::new(parse_yaml(yaml).unwrap()) {
            Ok(_) => false,
            Err(Error::NotLocal { .. }) => true,
            Err(error) => panic!("{error}"),
        };
        assert!(is_refused("url: shop.example.com"));
        assert!(is_refused("{url: localhost, start_pages: ['https://shop.example.com/a']}"));
        assert!(is_refused("{url: shop.example.com, app: {reset: seed}}"));
        assert!(is_refused("{url: shop.example.com, app: {start: serve, reuse: true}}"));
        assert!(!is_refused("{url: shop.example.com, app: {start: serve}}"));
        assert!(!is_refused("{url: shop.example.com, test_copy: true}"));
        assert!(!is_refused("{url: shop.example.com, read_only: true}"));
        assert!(!is_refused("{url: localhost, allow: [api.example.com]}"));
    }
}

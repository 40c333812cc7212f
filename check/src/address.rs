//! Addresses as users write them: perhaps without a scheme, or with `{port}`.

use url::Url;

/// The start page `start`, on the copy of the app at `given`. An address with a path stands as it is.
pub fn moved_to(start: &str, given: &str) -> String {
    let after_scheme = given.split_once("://").map_or(given, |(_, rest)| rest).trim_end_matches('/');
    if after_scheme.contains(['/', '?', '#']) {
        return given.to_owned();
    }
    format!("{}{}", given.trim_end_matches('/'), domgym_env::local_part(start))
}

/// Whether two addresses, as users write them, name one host.
pub fn is_same_host(one: &str, other: &str) -> bool {
    let bare = |address| host_of(address).map(|host| host.strip_prefix("www.").unwrap_or(&host).to_owned());
    bare(one).is_some_and(|host| Some(host) == bare(other))
}

/// `address` in full, where it may be relative to the start page.
pub fn absolute(session: &domgym_env::Session, address: &str) -> Result<Url, url::ParseError> {
    Url::parse(&session.config().url)?.join(address)
}

pub fn with_scheme(address: &str) -> String {
    let has_scheme = address.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    if has_scheme { address.to_owned() } else { format!("http://{address}") }
}

pub fn parse(address: &str) -> Option<Url> {
    Url::parse(&with_scheme(address.trim()).replace("{port}", "1").replace("{worker}", "0")).ok()
}

pub fn host_of(address: &str) -> Option<String> {
    Some(parse(address)?.host_str().unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_origin_keeps_the_start_pages_path() {
        let moved = |given| moved_to("http://localhost:1/shop?a=1", given);
        assert_eq!(moved("localhost:2"), "localhost:2/shop?a=1");
        assert_eq!(moved("http://localhost:2/"), "http://localhost:2/shop?a=1");
        assert_eq!(moved("http://localhost:2/store/"), "http://localhost:2/store/");
    }
}

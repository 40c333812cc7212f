//! Reads the requests for pages and data in a web server's log.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use domgym_check::error::{Error, Result};
use domgym_env::local_part;
use regex::regex;
use serde_json::Value;

/// More lines add nothing to a mix of routes.
const MOST_LINES: usize = 1_000_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub method: String,
    /// The path and the query.
    pub address: String,
}

/// Failed requests, static files and robots are left out.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let invalid = |cause: &dyn std::fmt::Display| Error::usage(format!("{}: {cause}", path.display()));
    let mut file = BufReader::new(File::open(path).map_err(|error| invalid(&error))?);
    let start = file.fill_buf().map_err(|error| invalid(&error))?;
    if start.starts_with(b"\x1f\x8b") {
        return Err(invalid(&"it is compressed").with_hint("unpack it with gunzip"));
    }
    if start.contains(&0) {
        return Err(invalid(&"it has zero bytes, as UTF-16 has").with_hint("save it as UTF-8"));
    }
    let mut entries = Vec::new();
    for line in file.split(b'\n').take(MOST_LINES) {
        let line = line.map_err(|error| invalid(&error))?;
        entries.extend(String::from_utf8_lossy(&line).split('\r').filter_map(parse));
    }
    if entries.is_empty() {
        let hint = "each line must be JSON, or have a request as in \"GET /items HTTP/1.1\" 200";
        return Err(invalid(&"it has no successful request for a page or for data").with_hint(hint));
    }
    Ok(entries)
}

/// Whether `address` is that of a file which pages load by themselves.
pub fn is_static(address: &str) -> bool {
    let path = address.split('?').next().unwrap_or_default();
    regex!(r"(?i)\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|[ot]tf|eot|mp[34]|webm|webmanifest)$|^/robots\.txt$")
        .is_match(path)
}

fn parse(line: &str) -> Option<Entry> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let (method, address, status) = match serde_json::from_str::<Value>(line) {
        Ok(object) => of_json(&object)?,
        Err(_) => of_text(line)?,
    };
    let address = if address.starts_with('/') { &address } else { local_part(&address) };
    let is_robot = regex!(r"(?i)[a-z](bot|spider|crawler)/\d|kube-probe|HealthCheck").is_match(line);
    (address.starts_with('/') && status.is_none_or(|it| it < 400) && !is_robot && !is_static(address))
        .then(|| Entry { method, address: address.to_owned() })
}

fn of_text(line: &str) -> Option<(String, String, Option<u64>)> {
    let request =
        regex!(r#"\b(GET|POST|PUT|PATCH|DELETE) +([^\s"]+)(?: HTTP/[\d.]+)?"?(?: +([1-5]\d\d)\b)?"#);
    let found = request.captures(line)?;
    Some((found[1].into(), found[2].into(), found.get(3).and_then(|it| it.as_str().parse().ok())))
}

/// With the keys that nginx, Caddy, Traefik and most frameworks use.
fn of_json(line: &Value) -> Option<(String, String, Option<u64>)> {
    let first = |keys: &[&str]| {
        let holders = [line, &line["request"], &line["req"], &line["res"]];
        holders.into_iter().flat_map(|it| keys.iter().map(|key| &it[*key])).find(|it| !it.is_null()).cloned()
    };
    let text = |keys: &[&str]| first(keys)?.as_str().map(str::to_owned);
    let status = first(&["status", "status_code", "statusCode", "DownstreamStatus"]);
    let status = status.and_then(|it| it.as_u64().or_else(|| it.as_str()?.parse().ok()));
    let parts = text(&["method", "request_method", "RequestMethod"]).zip(text(&[
        "request_uri",
        "uri",
        "url",
        "path",
        "RequestPath",
    ]));
    let (method, address, own) = match parts {
        Some((method, address)) => of_text(&format!("{} {address}", method.to_uppercase()))?,
        None => of_text(&text(&["request", "message", "log"])?)?,
    };
    Some((method, address, status.or(own)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_usual_servers_lines_are_read() {
        for line in [
            r#"10.0.0.1 - - [02/Jan/2027:10:00:00 +0000] "GET /items/3?a=b HTTP/1.1" 200 512 "-" "Mozilla/5.0""#,
            r#"https 2027-01-02T10:00:00Z app/x 200 200 "GET https://shop.example:443/items/3?a=b HTTP/2.0" "Mozilla""#,
            r#"{"request": {"method": "GET", "uri": "/items/3?a=b"}, "status": 200}"#,
            r#"{"request": "GET /items/3?a=b HTTP/1.1", "status": "304"}"#,
            "\u{feff}GET /items/3?a=b 200 3.1 ms",
        ] {
            assert_eq!(
                parse(line),
                Some(Entry { method: "GET".into(), address: "/items/3?a=b".into() }),
                "{line}"
            );
        }
    }

    #[test]
    fn what_no_person_asked_for_is_left_out() {
        for line in [
            r#""GET /wp-login.php HTTP/1.1" 404 0"#,
            r#""GET /app.css?v=3 HTTP/1.1" 200 0"#,
            r#""GET / HTTP/1.1" 200 0 "-" "Mozilla/5.0 (compatible; Googlebot/2.1)""#,
            r#"{"method": "HEAD", "path": "/"}"#,
        ] {
            assert_eq!(parse(line), None, "{line}");
        }
    }

    proptest! {
        #[test]
        fn any_line_gives_a_path_or_nothing(line in r#"(GET |\{"url":|"| )*\PC{0,30}"#) {
            prop_assert!(parse(&line).is_none_or(|entry| entry.address.starts_with('/')));
        }
    }
}

//! Which of the app's requests to keep, and what is kept of them.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use crate::address::local_part;
use crate::text::quote;

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// What to keep of the app's traffic, and how to mark it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Watch {
    /// The requests to the app's own origins that are kept, with their answers.
    pub requests: Vec<RequestPattern>,
    /// A header, with its value, for each request to the app's own origins and no other.
    pub trace: Option<(String, String)>,
    /// Whether downloads are kept. Otherwise they are refused.
    pub downloads: bool,
}

/// Such as `POST /api/orders`. The method may be left out, and `*` stands for any text. The query counts
/// only if the pattern has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RequestPattern {
    method: Option<String>,
    path: String,
}

/// A request and its answer, as they went over the network.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// Such as `POST`.
    pub method: String,
    /// The address in full.
    pub url: String,
    /// The request's body.
    pub request: String,
    /// The answer's status.
    pub status: u16,
    /// Where the answer redirects to.
    pub location: Option<String>,
    /// The answer's body, unless it is a stream, no text, or too long.
    pub response: Option<String>,
    /// When the answer came.
    pub time: SystemTime,
    /// Whether the browser loaded it as a page or a frame. This and the headers are known only of its own requests.
    pub is_document: bool,
    /// The request's headers.
    pub headers: Vec<(String, String)>,
    /// The answer's headers.
    pub response_headers: Vec<(String, String)>,
}

impl Call {
    /// One that is answered now, with no headers and no body.
    pub fn new(method: String, url: String, request: String, status: u16) -> Self {
        let (location, response, is_document, headers, response_headers) = Default::default();
        let time = SystemTime::now();
        Self {
            method,
            url,
            request,
            status,
            location,
            response,
            time,
            is_document,
            headers,
            response_headers,
        }
    }
}

impl RequestPattern {
    /// Whether a request fits. `address` is in full, or begins with its path.
    pub fn matches(&self, method: &str, address: &str) -> bool {
        let local = if address.starts_with('/') { address } else { local_part(address) };
        let ends: &[char] = if self.path.contains('?') { &['#'] } else { &['?', '#'] };
        let local = local.split(ends).next().unwrap_or_default();
        let plain = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        // In an address `?` stands for itself.
        let pattern = WildMatchPattern::<'*', '\0'>::new(&plain(&self.path));
        self.method.as_ref().is_none_or(|own| own == method) && pattern.matches(&plain(local))
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    pub(crate) fn is_method(word: &str) -> bool {
        METHODS.contains(&word)
    }

    /// A pattern of the browser's that matches at least the same addresses.
    pub(crate) fn url_pattern(&self) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.".contains(c);
        format!("*{}*", self.path.split(|c| !is_plain(c)).next().unwrap_or_default())
    }
}

impl FromStr for RequestPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (method, path) = match text.trim().split_once(char::is_whitespace) {
            Some((method, path)) if !method.starts_with('/') => (Some(method.to_uppercase()), path.trim()),
            _ => (None, text.trim()),
        };
        match path.starts_with('/') && method.as_deref().is_none_or(|method| METHODS.contains(&method)) {
            true => Ok(Self { method, path: path.to_owned() }),
            false => Err(format!("{} is not a request such as POST /api/orders", quote(text))),
        }
    }
}

impl TryFrom<String> for RequestPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<RequestPattern> for String {
    fn from(pattern: RequestPattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for RequestPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.iter().try_for_each(|method| write!(f, "{method} "))?;
        f.write_str(&self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_names_a_method_and_a_whole_path() {
        let matches =
            |pattern: &str, method, url| pattern.parse::<RequestPattern>().unwrap().matches(method, url);
        assert!(matches("post /api/orders", "POST", "http://a/api/orders?x=1"));
        assert!(matches("/orders/*/items/*", "GET", "http://a/orders/7/items/2"));
        assert!(matches("GET /订单?id=*", "GET", "http://a/%E8%AE%A2%E5%8D%95?id=7"));
        assert!(!matches("POST /api/orders", "GET", "http://a/api/orders"));
        assert!(!matches("/api/orders", "GET", "http://a/api/orders/7"));
        assert!(!matches("/a*a", "GET", "/a"));
        assert!("FETCH /a".parse::<RequestPattern>().is_err() && "api/a".parse::<RequestPattern>().is_err());
    }
}

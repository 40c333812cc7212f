//! For those who tell an [`Env`](crate::Env) what to do instead of choosing from its mask: scenarios and
//! agents. They give [`Order`]s, name controls as a person would, and [`Watch`] the app's traffic.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub use crate::access::names_secret;
use crate::identity::local_part;
use crate::page::Control;
use crate::text::{quote, words};

/// The keys that [`Order::Press`] takes.
pub const KEYS: [&str; 14] = [
    "Enter",
    "Escape",
    "Tab",
    "Backspace",
    "Delete",
    " ",
    "ArrowDown",
    "ArrowUp",
    "ArrowLeft",
    "ArrowRight",
    "Home",
    "End",
    "PageDown",
    "PageUp",
];
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// Something to do. A `usize` that comes first is an index in [`Page::controls`](crate::Page::controls).
#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    /// Click it.
    Click(usize),
    /// Move the pointer over it.
    Hover(usize),
    /// Replace its text.
    Type(usize, String),
    /// Choose its option with this index.
    Select(usize, usize),
    /// Press one of [`KEYS`], in a control or wherever the focus is.
    Press(Option<usize>, &'static str),
    /// Click a point of the viewport, in CSS pixels.
    ClickAt(f32, f32),
    /// Load an address, which is given in full.
    Open(String),
}

/// How well a control answers to a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// The name is some words of its own, in a row.
    Part,
    /// The name is its own without a count, as `Cart` is for `Cart (2)`.
    Uncounted,
    /// The name is the field's placeholder, `name` or `id`, or a header of its table cell.
    Hint,
    /// The name is its own, but for case and punctuation.
    Whole,
    /// The name is its own, but for case.
    Exact,
}

/// What to keep of the app's traffic, and how to mark it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Watch {
    /// The requests to the app's own origins that are kept, with their answers.
    pub requests: Vec<RequestPattern>,
    /// A header, with its value, for each request to the app's own origins and no other.
    pub trace: Option<(String, String)>,
}

/// Such as `POST /api/orders`. The method may be left out, and `*` stands for any text. The query counts
/// only if the pattern has one.
#[derive(Debug, Clone, PartialEq, Eq)]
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
}

/// A table on the page.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its caption or label.
    pub name: String,
    /// Its first row, if that is one of column headers.
    pub head: Vec<String>,
    /// The text of each cell of the other rows.
    pub rows: Vec<Vec<String>>,
}

/// A shell command of the user's.
#[derive(Debug, Clone, Copy)]
pub struct Command<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// What `sh -c` is given.
    pub text: &'a str,
    /// Its working folder.
    pub folder: &'a Path,
    /// Added to its environment, so that no value is ever read as shell code.
    pub variables: &'a [(String, String)],
    /// How long it may take.
    pub limit: Duration,
}

impl Order {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Type(_, text) | Self::Open(text) => Some(text),
            _ => None,
        }
    }
}

impl Control {
    /// How well it answers to what a person calls it, if it does at all.
    pub fn closeness(&self, name: &str) -> Option<Closeness> {
        let (wanted, own) = (words(name), words(&self.name));
        let keys =
            self.field.iter().flat_map(|field| field.key.split(' ').chain([field.placeholder.as_str()]));
        let mut hints = keys.chain(self.aliases.iter().map(String::as_str));
        let is_count = |rest: &[String]| {
            !name.contains(char::is_numeric) && rest.iter().all(|word| word.chars().all(char::is_numeric))
        };
        if self.name.to_lowercase() == name.trim().to_lowercase() {
            Some(Closeness::Exact)
        } else if reads_as(&self.name, name) {
            Some(Closeness::Whole)
        } else if hints.any(|hint| reads_as(hint, name)) {
            Some(Closeness::Hint)
        } else if wanted.is_empty() || !has_signs(&self.name, name) {
            None
        } else if own.strip_prefix(&wanted[..]).or(own.strip_suffix(&wanted[..])).is_some_and(is_count) {
            Some(Closeness::Uncounted)
        } else {
            // "Version 2" is no part of "Version 2.1".
            let is_number =
                |word: Option<&String>| word.is_some_and(|word| word.chars().all(char::is_numeric));
            let is_at = |at: usize| {
                own[at..].starts_with(&wanted)
                    && !(is_number(wanted.first()) && is_number(own[..at].last()))
                    && !(is_number(wanted.last()) && is_number(own.get(at + wanted.len())))
            };
            (0..own.len()).any(is_at).then_some(Closeness::Part)
        }
    }
}

/// Whether `own` is `name`, but for case and punctuation that means nothing.
pub fn reads_as(own: &str, name: &str) -> bool {
    let wanted = words(name);
    !wanted.is_empty() && words(own) == wanted && has_signs(own, name)
}

/// `A+` is not `A-`, nor `C#` `C++`.
fn has_signs(own: &str, name: &str) -> bool {
    let has = |sign: char| own.contains(sign) || !name.contains(sign);
    has('+') && has('#') && (own.ends_with('-') || !name.trim().ends_with('-'))
}

impl RequestPattern {
    /// Whether a request fits. `address` is in full, or begins with its path.
    pub fn matches(&self, method: &str, address: &str) -> bool {
        let local = if address.starts_with('/') { address } else { local_part(address) };
        let ends: &[char] = if self.path.contains('?') { &['#'] } else { &['?', '#'] };
        let local = local.split(ends).next().unwrap_or_default();
        let plain = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        self.method.as_ref().is_none_or(|own| own == method) && fits(&plain(&self.path), &plain(local))
    }

    /// A pattern of the browser's that matches at least the same addresses.
    pub(crate) fn wide(&self) -> String {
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

impl fmt::Display for RequestPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.iter().try_for_each(|method| write!(f, "{method} "))?;
        f.write_str(&self.path)
    }
}

/// Whether `text` is `pattern`, with any text for each `*`.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |left, part| Some(left.split_once(part)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_leave_out_a_count_but_no_part_of_a_number() {
        use Closeness::*;
        for (own, name, closeness) in [
            ("A+", "a+", Some(Exact)),
            ("E-mail:", "e mail", Some(Whole)),
            ("Cart (2)", "Cart", Some(Uncounted)),
            ("Add to cart", "Cart", Some(Part)),
            ("A-", "A+", None),
            ("$10.99", "$10", None),
            ("Version 2.1", "Version 2", None),
        ] {
            assert_eq!(
                Control { name: own.into(), ..Control::default() }.closeness(name),
                closeness,
                "{own}"
            );
        }
    }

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

//! Turns one user's request into the one that another user's browser would have sent.
//!
//! A token of the first user that stayed in it would get the second one through the app's checks, and the finding
//! would be false. So whatever may be a token is exchanged, or else left out.

use itertools::Itertools;
use regex::{Captures, Regex, regex};
use url::form_urlencoded::byte_serialize;

use super::Exchange;
use crate::page::tags_in;
use crate::text::percent_decoded;

/// A shorter one may be part of any text.
const SHORTEST_TOKEN: usize = 6;

/// What proves to the app who a user is, each with the place where the browser has it.
#[derive(Default)]
pub(crate) struct Tokens(Vec<(Place, String)>);

/// With its name.
#[derive(PartialEq)]
pub(crate) enum Place {
    Header(String),
    Cookie(String),
    Storage(String),
    /// Of a request, or a hidden input or `meta` element of the page.
    Field(String),
}

/// A request that is ready to be sent, but for the user's cookies.
pub(crate) struct Repeat {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// Whether a token was left out, since the second user has none like it.
    pub lacks_token: bool,
}

impl Tokens {
    /// Keeps `value` if it may be a token. Of two in one place, the first counts.
    pub fn add(&mut self, place: Place, value: &str) {
        let is_token = match &place {
            Place::Header(name) => is_personal(name, value),
            Place::Cookie(name) => names_token(name) || looks_random(value),
            Place::Storage(_) => true,
            Place::Field(name) => names_token(name) && tags_in(value).next().is_none(),
        };
        if is_token && !value.is_empty() {
            self.0.push((place, value.to_owned()));
        }
    }

    pub fn add_headers(&mut self, request: &Exchange) {
        for (name, value) in &request.headers {
            self.add(Place::Header(name.to_lowercase()), last_word(value));
        }
    }

    /// `request`, which was sent by the owner of these tokens, with those of `other` instead.
    pub fn exchange(mut self, request: &Exchange, other: &Self) -> Repeat {
        let body = request.body.as_deref().unwrap_or_default();
        self.add_headers(request);
        for (name, value) in fields_in(&request.url).chain(fields_in(body)) {
            let place = || Place::Field(percent_decoded(name).into_owned());
            self.add(place(), value);
            self.add(place(), &percent_decoded(value));
        }
        let spellings = self.0.iter().filter(|(_, token)| token.len() >= SHORTEST_TOKEN);
        let spellings = spellings.flat_map(|(_, token)| [token.clone(), encoded(token)]).unique();
        let longest_first = spellings.sorted_by_key(|token| std::cmp::Reverse(token.len()));
        let pattern = longest_first.map(|token| regex::escape(&token)).join("|");
        let pattern = Regex::new(&pattern).ok().filter(|_| !pattern.is_empty());
        let lacks_token = std::cell::Cell::new(false);
        let counterpart = |token: &str| {
            let found = self.counterpart(token, other);
            lacks_token.set(lacks_token.get() || found.is_none());
            found
        };
        let swap = |text: &str, is_encoded: bool| {
            let replace = |found: &Captures| {
                let own = counterpart(&found[0]).unwrap_or_default();
                if is_encoded { encoded(own) } else { own.to_owned() }
            };
            pattern.as_ref().map_or_else(|| text.to_owned(), |it| it.replace_all(text, replace).into_owned())
        };
        let header = |(name, value): &(String, String)| {
            let token = last_word(value);
            let value = match is_personal(&name.to_lowercase(), token) {
                true => value.strip_suffix(token)?.to_owned() + counterpart(token)?,
                false => swap(value, false),
            };
            Some((name.clone(), value))
        };
        let is_form = request.headers.iter().any(|(_, value)| value.contains("x-www-form-urlencoded"));
        let headers = request.headers.iter().filter(|(name, _)| !is_the_browsers(name)).filter_map(header);
        let (url, headers, body) = (swap(&request.url, true), headers.collect(), swap(body, is_form));
        Repeat { url, headers, body, lacks_token: lacks_token.get() }
    }

    /// What `other` has where we have `token`. An app may offer its CSRF token in any of several places.
    fn counterpart<'a>(&self, token: &str, other: &'a Self) -> Option<&'a str> {
        let decoded = percent_decoded(token);
        let ours = self.0.iter().filter(|(_, own)| own == token || *own == *decoded).map(|(place, _)| place);
        let same = ours.clone().find_map(|place| other.0.iter().find(|(theirs, _)| theirs == place));
        let alike = || other.0.iter().find(|(place, _)| place.is_for_csrf());
        same.or_else(|| alike().filter(|_| ours.clone().any(Place::is_for_csrf))).map(|(_, it)| it.as_str())
    }
}

impl Repeat {
    /// For the user who has sent `request`.
    pub fn unchanged(request: &Exchange) -> Self {
        let headers = request.headers.iter().filter(|(name, _)| !is_the_browsers(name)).cloned().collect();
        let (url, body) = (request.url.clone(), request.body.clone().unwrap_or_default());
        Self { url, headers, body, lacks_token: false }
    }
}

impl Place {
    fn is_for_csrf(&self) -> bool {
        let (Self::Header(name) | Self::Cookie(name) | Self::Storage(name) | Self::Field(name)) = self;
        regex!("(?i)[cx]srf|authenticity|verification|forgery|^_token$").is_match(name)
    }
}

/// The names and values of a query, a form in either encoding, or JSON.
fn fields_in(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let patterns: [&'static Regex; 3] = [
        regex!(r"(?:^|[?&])([^=&?\s]+)=([^&#\s]+)"),
        regex!(r#""([^"\\]+)"\s*:\s*"((?:[^"\\]|\\.)+)""#),
        regex!(r#"name="([^"]+)"\r?\n\r?\n([^\r\n]+)"#),
    ];
    let found = patterns.into_iter().flat_map(move |pattern| pattern.captures_iter(text));
    found.map(|found| found.extract::<2>().1).map(|[name, value]| (name, value))
}

fn names_token(name: &str) -> bool {
    let token = regex!(
        r"(?i)[cx]srf|tok(en|$)|nonce|forgery|sess(ion|_?id|key)|(^|[^a-z])sid$|jwt|secret|signature|credential|(api|access|form)[_-]?key|auth($|[^o]|ori[sz])"
    );
    // A page may also say what its token is called.
    token.is_match(name) && !regex!("(?i)(param|parameter|header|name)$").is_match(name)
}

/// Whether a header, whose name is in lower case, may say who sends the request.
fn is_personal(name: &str, value: &str) -> bool {
    let is_standard = regex!("^(accept|content-|origin$|referer$|user-agent$|sec-)").is_match(name);
    let names_user = regex!("user|account|role|key|email").is_match(name);
    !is_standard && !is_the_browsers(name) && (names_token(name) || names_user || looks_random(value))
}

/// Whether a header depends on the connection, the cookies or the cache.
fn is_the_browsers(name: &str) -> bool {
    regex!("(?i)^(cookie|host|connection|content-length|accept-encoding|if-none-match|if-modified-since)$")
        .is_match(name)
}

fn looks_random(value: &str) -> bool {
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    value.len() >= 16 && !value.contains("://") && (has_both_cases || value.contains(char::is_numeric))
}

/// Without a scheme such as `Bearer`.
fn last_word(value: &str) -> &str {
    value.rsplit(' ').next().unwrap_or_default()
}

fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

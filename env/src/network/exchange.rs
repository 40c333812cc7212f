//! A request to the app with its answer.

use std::time::Duration;

use jiff::Timestamp;

use super::graphql::{self, Failure, Operations};
use crate::address::path_of;
use crate::page::Write;

/// How long to hold off after a 429 that does not say.
const DEFAULT_RETRY: Duration = Duration::from_secs(1);

/// Whether a request leaves the server's data alone. A GraphQL query does, though it is a POST.
pub(crate) fn is_read(method: &str, body: Option<&str>) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
        || (method == "POST" && body.and_then(Operations::in_body).is_some_and(|it| it.only_read))
}

/// What a request is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The document of a tab.
    Page,
    /// A frame, script, style sheet, picture, font or film.
    Asset,
    /// A script's own request.
    Call,
}

#[derive(Debug, Clone)]
pub(crate) struct Exchange {
    pub purpose: Purpose,
    pub method: String,
    pub url: String,
    /// The page that sent it.
    pub page_url: String,
    pub headers: Vec<(String, String)>,
    /// `None` if it has one that the browser does not give, as with a file.
    pub body: Option<String>,
    pub graphql: Option<Operations>,
    pub time: Timestamp,
    /// False once the step that sent it has ended.
    pub is_new: bool,
    pub answer: Option<Answer>,
}

#[derive(Debug, Clone)]
pub(crate) enum Answer {
    Response {
        status: u16,
        headers: Vec<(String, String)>,
        body: Option<String>,
        time: Timestamp,
    },
    /// The server closed the connection without a word, as when its handler crashes.
    HangUp,
    /// The answer began, and the connection was closed or reset before its end.
    CutShort,
    RedirectLoop,
    /// The server ended a WebSocket with a code that says that it had failed.
    SocketClosed(u16),
}

impl Exchange {
    /// A request with no headers and no body, sent now.
    pub fn new(purpose: Purpose, method: &str, url: &str, page_url: &str) -> Self {
        Self {
            purpose,
            method: method.to_owned(),
            url: url.to_owned(),
            page_url: if page_url.starts_with("http") { page_url } else { url }.to_owned(),
            headers: Vec::new(),
            body: Some(String::new()),
            graphql: None,
            time: Timestamp::now(),
            is_new: true,
            answer: None,
        }
    }

    pub fn status(&self) -> Option<u16> {
        match self.answer {
            Some(Answer::Response { status, .. }) => Some(status),
            _ => None,
        }
    }

    pub fn is_write(&self) -> bool {
        !is_read(&self.method, self.body.as_deref().filter(|_| self.graphql.is_some()))
    }

    pub fn response_header(&self, name: &str) -> Option<&str> {
        let Some(Answer::Response { headers, .. }) = &self.answer else { return None };
        headers.iter().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// How long the app asks us to stay away, if it answered that it gets too many requests.
    pub fn retry_after(&self) -> Option<Duration> {
        let Some(Answer::Response { status: status @ (429 | 503), time, .. }) = &self.answer else {
            return None;
        };
        let until_date = |value| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            Some(Duration::try_from(date.duration_since(*time)).unwrap_or_default())
        };
        let asked = (self.response_header("retry-after"))
            .and_then(|value| value.parse().ok().map(Duration::from_secs).or_else(|| until_date(value)));
        asked.or((*status == 429).then_some(DEFAULT_RETRY))
    }

    pub fn has_failed(&self) -> bool {
        self.answer.is_some() && self.status().is_none_or(|status| status >= 400)
    }

    pub fn write(&self) -> Option<Write> {
        (self.is_new && self.is_write()).then(|| Write {
            method: self.method.clone(),
            route: self.path().to_owned(),
            status: self.status(),
        })
    }

    pub fn graphql_failure(&self) -> Option<Failure> {
        let Some(Answer::Response { status: ..400, body: Some(body), .. }) = &self.answer else {
            return None;
        };
        self.graphql.as_ref().and_then(|_| graphql::failure_in(body))
    }

    pub fn path(&self) -> &str {
        path_of(&self.url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::exchange;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |status, value: Option<&str>| {
            let mut limited = exchange(Purpose::Page, "GET /", status);
            if let Some(Answer::Response { headers, .. }) = &mut limited.answer {
                headers.extend(value.map(|value| ("Retry-After".into(), value.into())));
            }
            limited.retry_after().map(|wait| wait.as_secs())
        };
        assert_eq!(wait(429, Some("7")), Some(7));
        assert_eq!(wait(503, Some("Thu, 01 Jan 1970 00:00:09 GMT")), Some(9));
        assert_eq!(wait(429, None), Some(1));
        assert_eq!(wait(503, None), None);
    }
}

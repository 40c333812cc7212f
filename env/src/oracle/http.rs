//! Requests that failed: server errors, broken links and client errors.

use crate::network::{Answer, Exchange, Failure, Purpose};
use crate::page::{Evidence, EvidenceSource, Signal, SignalKind};
use crate::text::{shorten, words};

/// `is_excused` says that the app did not choose the address, which may then well lead nowhere.
pub(super) fn check(exchange: &Exchange, is_excused: bool) -> Option<Signal> {
    let kind = match kind_of(exchange)? {
        SignalKind::BrokenLink if is_excused => SignalKind::ClientError,
        kind => kind,
    };
    let outcome = match exchange.answer.as_ref()? {
        Answer::Response { status, .. } => match exchange.graphql_failure() {
            Some(Failure { message, .. }) => format!("answered {status} with the error: {message}"),
            None => format!("answered {status}"),
        },
        Answer::CutShort => "was cut off in the middle of its answer".to_owned(),
        Answer::SocketClosed(code) => format!("was closed by the server with code {code}"),
        Answer::HangUp => "was closed without an answer".to_owned(),
        Answer::RedirectLoop => "redirects without end".to_owned(),
    };
    Some(signal_of(exchange, kind, &outcome))
}

/// The kind of its signal, if nothing excuses the app.
pub(super) fn kind_of(exchange: &Exchange) -> Option<SignalKind> {
    let file = exchange.path().rsplit('/').next().unwrap_or_default();
    if file.starts_with("favicon") || file.starts_with("apple-touch-icon") {
        return None;
    }
    if exchange.status() == Some(503) && exchange.retry_after().is_some() {
        return None;
    }
    let is_link = exchange.purpose != Purpose::Call && !exchange.is_write();
    match exchange.answer.as_ref()? {
        Answer::HangUp | Answer::CutShort | Answer::SocketClosed(_) => Some(SignalKind::ServerError),
        Answer::Response { status: 500.., .. } => Some(SignalKind::ServerError),
        Answer::RedirectLoop | Answer::Response { status: 404 | 410, .. } if is_link => {
            Some(SignalKind::BrokenLink)
        }
        Answer::RedirectLoop | Answer::Response { status: 404 | 405, .. } => Some(SignalKind::ClientError),
        // A page's other refusals are the app asking for a login or for better input.
        Answer::Response { status: 400.., .. } if exchange.purpose == Purpose::Call => {
            Some(SignalKind::ClientError)
        }
        Answer::Response { .. } => exchange.graphql_failure().map(|failure| match failure.is_internal {
            true => SignalKind::ServerError,
            false => SignalKind::ClientError,
        }),
    }
}

/// Whether `signal` only passes on that the app refused this request, as it meant to: for want of a
/// right, or with a message to the user.
pub(super) fn is_refusal_behind(exchange: &Exchange, signal: &Signal, shows_message: bool) -> bool {
    let is_meant =
        |status: &u16| matches!(status, 401 | 403) || (shows_message && (400..500).contains(status));
    let is_named = |status: u16| words(&signal.message).contains(&status.to_string());
    signal.kind == SignalKind::Rejection && exchange.status().filter(is_meant).is_some_and(is_named)
}

pub(super) fn signal_of(exchange: &Exchange, kind: SignalKind, outcome: &str) -> Signal {
    // One address serves a whole GraphQL API, so the operation is part of the place.
    let operations = exchange.graphql.iter().flat_map(|operations| &operations.names);
    let route = format!("{} {}", exchange.method, shorten(exchange.path(), 200));
    let place = operations.fold(route, |place, name| format!("{place} {name}"));
    Signal {
        evidence: evidence(exchange),
        ..Signal::new(kind, format!("{place} {outcome}"), &exchange.page_url, place)
    }
}

pub(super) fn evidence(exchange: &Exchange) -> Vec<Evidence> {
    let message = |first_line: String, headers: &[(String, String)], body: &Option<String>| {
        let headers: String = headers.iter().map(|(name, value)| format!("\n{name}: {value}")).collect();
        let body = body.as_deref().unwrap_or("(the browser did not keep the body)");
        format!("{first_line}{headers}\n\n{body}").trim_end().to_owned()
    };
    let request = message(format!("{} {}", exchange.method, exchange.url), &exchange.headers, &exchange.body);
    let mut evidence = vec![Evidence::new(EvidenceSource::Request, exchange.time, request)];
    if let Some(Answer::Response { status, headers, body, time }) = &exchange.answer {
        let response = message(format!("HTTP {status}"), headers, body);
        evidence.push(Evidence::new(EvidenceSource::Response, *time, response));
    }
    evidence
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::exchange;

    #[test]
    fn a_refusal_that_is_thrown_on_is_no_bug_but_a_failure_to_read_it_is() {
        let is_behind = |status, message: &str, shows_message| {
            let signal = Signal::new(SignalKind::Rejection, message, "", "");
            is_refusal_behind(&exchange(Purpose::Call, "PUT /a", status), &signal, shows_message)
        };
        assert!(
            is_behind(401, "Error: HTTP 401", false) && is_behind(422, "failed with status code 422", true)
        );
        assert!(!is_behind(422, "failed with status code 422", false) && !is_behind(500, "HTTP 500", true));
        assert!(!is_behind(401, "SyntaxError: not valid JSON", true));
    }

    #[test]
    fn a_status_means_what_the_purpose_makes_of_it() {
        use Purpose::*;
        use SignalKind::*;
        for (purpose, line, status, kind) in [
            (Page, "GET /a", 404, Some(BrokenLink)),
            (Asset, "GET /a.png", 410, Some(BrokenLink)),
            (Call, "GET /a", 404, Some(ClientError)),
            (Page, "POST /a", 404, Some(ClientError)),
            (Call, "PUT /a", 503, Some(ServerError)),
            (Page, "GET /a", 403, None),
            (Page, "POST /a", 422, None),
            (Asset, "GET /img/favicon-32.png?v=2", 500, None),
            (Call, "POST /a", 201, None),
        ] {
            assert_eq!(kind_of(&exchange(purpose, line, status)), kind, "{line} {status}");
        }
    }

    #[test]
    fn a_server_that_asks_for_a_pause_has_not_failed() {
        let mut busy = exchange(Purpose::Page, "GET /", 503);
        assert_eq!(kind_of(&busy), Some(SignalKind::ServerError));
        if let Some(Answer::Response { headers, .. }) = &mut busy.answer {
            headers.push(("Retry-After".into(), "7".into()));
        }
        assert_eq!((kind_of(&busy), kind_of(&exchange(Purpose::Page, "GET /", 429))), (None, None));
    }
}

//! Turns the requests that failed, or were sent twice, into signals.

use crate::network::{Answer, Exchange, Failure};
use crate::page::{Evidence, EvidenceSource, Signal, SignalKind};
use crate::text::shorten;

impl Exchange {
    /// `is_excused` says that the app did not choose the address, which may then well lead nowhere.
    pub(super) fn signal(&self, is_excused: bool) -> Option<Signal> {
        let kind = match self.kind()? {
            SignalKind::BrokenLink if is_excused => SignalKind::ClientError,
            kind => kind,
        };
        let outcome = match self.answer.as_ref()? {
            Answer::Response { status, .. } => match self.graphql_failure() {
                Some(Failure { message, .. }) => format!("answered {status} with the error: {message}"),
                None => format!("answered {status}"),
            },
            Answer::CutShort => "was cut off in the middle of its answer".to_owned(),
            Answer::SocketClosed(code) => format!("was closed by the server with code {code}"),
            Answer::HangUp => "was closed without an answer".to_owned(),
            Answer::RedirectLoop => "redirects without end".to_owned(),
        };
        Some(self.signal_of(kind, &outcome))
    }

    /// Whether `signal` only passes on that the app refused this request, as it meant to: for want of a
    /// right, or with a message to the user.
    pub fn is_refusal_behind(&self, signal: &Signal, has_told_user: bool) -> bool {
        let is_meant =
            |status: &u16| matches!(status, 401 | 403) || (has_told_user && (400..500).contains(status));
        let is_named = |status: u16| crate::text::words(&signal.message).contains(&status.to_string());
        signal.kind == SignalKind::Rejection && self.status().filter(is_meant).is_some_and(is_named)
    }

    fn signal_of(&self, kind: SignalKind, outcome: &str) -> Signal {
        // One address serves a whole GraphQL API, so the operation is part of the place.
        let operations = self.graphql.iter().flat_map(|operations| &operations.names);
        let route = format!("{} {}", self.method, shorten(self.path(), 200));
        let place = operations.fold(route, |place, name| format!("{place} {name}"));
        Signal {
            evidence: self.evidence(),
            ..Signal::new(kind, format!("{place} {outcome}"), &self.page_url, place)
        }
    }

    fn evidence(&self) -> Vec<Evidence> {
        let written = |first_line: String, headers: &[(String, String)], body: &Option<String>| {
            let headers: String = headers.iter().map(|(name, value)| format!("\n{name}: {value}")).collect();
            let body = body.as_deref().unwrap_or("(the browser did not keep the body)");
            format!("{first_line}{headers}\n\n{body}").trim_end().to_owned()
        };
        let request = written(format!("{} {}", self.method, self.url), &self.headers, &self.body);
        let mut evidence = vec![Evidence::new(EvidenceSource::Request, self.time, request)];
        if let Some(Answer::Response { status, headers, body, time }) = &self.answer {
            let response = written(format!("HTTP {status}"), headers, body);
            evidence.push(Evidence::new(EvidenceSource::Response, *time, response));
        }
        evidence
    }
}

/// Two like POSTs of one step that were both accepted. PUT and DELETE may be repeated by definition.
pub(super) fn double_submit(exchanges: &[Exchange]) -> Option<Signal> {
    let is_accepted = |it: &&Exchange| {
        it.is_new
            && it.method == "POST"
            && it.is_write()
            && it.body.is_some()
            && it.status().is_some_and(|status| status < 400)
    };
    let accepted: Vec<_> = exchanges.iter().filter(is_accepted).collect();
    accepted.iter().enumerate().find_map(|(index, second)| {
        let first = accepted[..index].iter().find(|it| it.url == second.url && it.body == second.body)?;
        let mut signal = first.signal_of(SignalKind::DoubleSubmit, "was sent twice, and accepted twice");
        signal.evidence.extend(second.evidence());
        Some(signal)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Purpose;
    use crate::testing::exchange;

    #[test]
    fn a_refusal_that_is_thrown_on_is_no_bug_but_a_failure_to_read_it_is() {
        let is_behind = |status, message: &str, has_told_user| {
            let signal = Signal::new(SignalKind::Rejection, message, "", "");
            exchange(Purpose::Call, "PUT /a", status).is_refusal_behind(&signal, has_told_user)
        };
        assert!(
            is_behind(401, "Error: HTTP 401", false) && is_behind(422, "failed with status code 422", true)
        );
        assert!(!is_behind(422, "failed with status code 422", false) && !is_behind(500, "HTTP 500", true));
        assert!(!is_behind(401, "SyntaxError: not valid JSON", true));
    }

    #[test]
    fn a_second_submit_counts_only_if_it_is_alike_and_accepted() {
        let twice = |line, status| {
            double_submit(&[exchange(Purpose::Call, "POST /a", 200), exchange(Purpose::Call, line, status)])
        };
        assert_eq!(twice("POST /a", 200).unwrap().evidence.len(), 4);
        assert_eq!((twice("POST /a", 409), twice("POST /b", 200)), (None, None));
    }
}

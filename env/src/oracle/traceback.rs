//! Joins the server's exceptions to the requests that they failed. One that failed none is a suspicion.

use crate::address::path_of;
use crate::network::Exchange;
use crate::page::{EvidenceSource, Signal, SignalKind, Traceback};
use crate::text::percent_decoded;

/// Adds to each server error among `signals` its traceback, and returns a suspicion for each of the others.
pub(super) fn check(
    tracebacks: &[Traceback],
    exchanges: &[Exchange],
    signals: &mut [Signal],
    page_url: &str,
) -> Vec<Signal> {
    let mut failures: Vec<_> = signals.iter_mut().filter(|it| it.kind == SignalKind::ServerError).collect();
    let is_alone = failures.len() == 1;
    for signal in &mut failures {
        let named = tracebacks.iter().filter(|it| is_of(it, &signal.place) == Some(true));
        let unnamed = tracebacks.iter().filter(|it| is_alone && it.request.is_none());
        // A request may get over several exceptions before the one that ends it.
        let cause = unnamed.chain(named).max_by_key(|it| (it.request.is_some(), it.exception.is_in_source()));
        if let Some(cause) = cause {
            **signal = backed(signal.clone(), cause);
        }
    }
    // A refusal, such as a 404, is often raised and logged as an exception.
    let failed =
        exchanges.iter().filter(|it| it.has_failed()).map(|it| format!("{} {}", it.method, it.path()));
    let failed: Vec<_> = failed.chain(failures.iter().map(|signal| signal.place.clone())).collect();
    let has_failed_none = |traceback: &&Traceback| match traceback.request {
        Some(_) => failed.iter().all(|request| is_of(traceback, request) == Some(false)),
        None => !is_alone,
    };
    let suspicion = |traceback: &Traceback| {
        let (message, place) = (traceback.exception.summary(), traceback.exception.place());
        backed(Signal::new(SignalKind::ServerException, message, page_url, place), traceback)
    };
    tracebacks
        .iter()
        .filter(|it| it.exception.is_in_source())
        .filter(has_failed_none)
        .map(suspicion)
        .collect()
}

/// Whether it happened in `request`, such as `GET /a`, if that is known. A proxy may have taken a prefix off.
fn is_of(traceback: &Traceback, request: &str) -> Option<bool> {
    let (method, address) = traceback.request.as_ref()?.split_once(' ')?;
    let mut words = request.split(' ');
    let (has_method, path) = (words.next() == Some(method), percent_decoded(words.next()?));
    let own =
        percent_decoded(if address.starts_with('/') { address.split('?').next()? } else { path_of(address) });
    Some(has_method && (path == own || (own.len() > 1 && path.ends_with(&*own))))
}

fn backed(signal: Signal, Traceback { exception, stack, .. }: &Traceback) -> Signal {
    let trace = stack.iter().fold(exception.summary(), |trace, frame| format!("{trace}\n    at {frame}"));
    let mut signal = Signal { stack: stack.clone(), exception: Some(exception.clone().into()), ..signal }
        .backed_by(EvidenceSource::Stack, trace);
    signal.evidence.rotate_right(1);
    signal
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Purpose;
    use crate::page::ServerException;
    use crate::testing::exchange;

    /// The class joined to each failed request, and those of the suspicions.
    fn joined(requests: &[(&str, u16)], thrown: &[(&str, Option<&str>)]) -> (Vec<String>, Vec<String>) {
        let exchanges: Vec<_> =
            requests.iter().map(|(line, status)| exchange(Purpose::Page, line, *status)).collect();
        let mut signals: Vec<_> =
            exchanges.iter().filter_map(|it| crate::oracle::http::check(it, false)).collect();
        let traceback = |(class, request): &(&str, Option<&str>)| Traceback {
            exception: ServerException {
                class: (*class).into(),
                statement: "s".into(),
                ..Default::default()
            },
            request: request.map(str::to_owned),
            stack: Vec::new(),
        };
        let suspicions =
            check(&thrown.iter().map(traceback).collect::<Vec<_>>(), &exchanges, &mut signals, "");
        let classes = |signals: Vec<Signal>| -> Vec<String> {
            signals.into_iter().map(|it| it.exception.unwrap_or_default().class).collect()
        };
        (classes(signals), classes(suspicions))
    }

    #[test]
    fn each_failure_gets_the_last_exception_of_its_own_request() {
        let thrown =
            [("A", Some("GET /a?q")), ("B", Some("GET /b")), ("C", Some("GET /a")), ("D", Some("GET /"))];
        let (failures, suspicions) =
            joined(&[("GET /a", 500), ("GET /api/b", 500), ("GET /c", 500)], &thrown);
        assert_eq!(failures, ["C", "B", ""]);
        assert_eq!(suspicions, ["D"]);
    }

    #[test]
    fn an_exception_of_no_known_request_is_joined_only_where_there_is_no_choice() {
        assert_eq!(joined(&[("GET /a", 500)], &[("A", None)]), (vec!["A".into()], vec![]));
        assert_eq!(joined(&[("GET /a", 500), ("GET /b", 500)], &[("A", None)]).0, ["", ""]);
    }

    #[test]
    fn the_exception_behind_a_refusal_is_not_suspicious() {
        assert_eq!(joined(&[("GET /a", 403)], &[("A", Some("GET /a"))]), (vec![], vec![]));
    }
}

//! Exceptions, unhandled rejections and console errors, and which of them are only suspicions.

use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::driver::{ErrorLog, ErrorSource, ScriptError};
use crate::page::{EvidenceSource, Signal, SignalKind};

/// By the error's name, or by a message that says nothing else.
static CANCELLATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)^(abort|cancell?(ed|ation)?)(error\b|exception\b|: )|^\w+: (skipping view )?transition was (skipped|aborted)",
        r"|^(\w*error: |object \{\w+: )?((the|this|by|user|request|operation|action|navigation|route|change|promise|task",
        r"|upload|dialog|modal|was|is|has|been) )*(cancel(l?ed)?|abort(ed)?|dismiss(ed)?|close)",
        r"( (by|the|user|route|change|request|navigation))*[.!}]?$",
        r"|^error: (navigation cancelled from|avoided redundant navigation)|^navigationduplicated",
        r"|^(backdrop click|escape key press)$"
    ))
    .expect("a fixed pattern")
});

/// The signal of one error in `log`, and a warning if the user should know why it is only a suspicion.
pub(super) fn check(error: &ScriptError, log: &ErrorLog) -> (Signal, Option<String>) {
    let ScriptError { message, stack, .. } = error;
    let trace = stack.iter().fold(message.clone(), |trace, frame| format!("{trace}\n    at {frame}"));
    let signal = Signal::new(SignalKind::ConsoleError, message, &error.page_url, &error.place);
    let mut signal = Signal { stack: stack.clone(), code: error.code.clone(), ..signal }
        .backed_by(EvidenceSource::Stack, trace);
    if let ErrorSource::Console(line) = &error.source {
        signal.evidence.insert(0, line.clone());
        return (signal, None);
    }
    signal.evidence.extend_from_slice(&log.console);
    let is_excused = is_caused_by_browser(message)
        || error.follows_rate_limit
        || (error.source == ErrorSource::Caught && is_shown_to_user(message, &log.shown))
        || (log.network_failed && is_network_failure(message));
    let warning = why_uncertain(error, log).filter(|_| !is_excused);
    if !is_excused && warning.is_none() {
        let is_rejection = error.source == ErrorSource::Rejection;
        signal.kind = if is_rejection { SignalKind::Rejection } else { SignalKind::Exception };
    }
    (signal, warning)
}

/// Why an exception is only a suspicion, though the bug may be the app's.
fn why_uncertain(error: &ScriptError, log: &ErrorLog) -> Option<String> {
    if let Some(origin) = &error.foreign_origin {
        return Some(format!(
            "exceptions in scripts from {origin} are only suspicions; if those are the app's own, allow it"
        ));
    }
    if error.follows_block {
        return Some("exceptions that follow a blocked call to another origin are only suspicions".into());
    }
    let phrases = ["is not defined", "is not a function", "is not a constructor"];
    let lacks_name = phrases.iter().any(|phrase| error.message.contains(phrase));
    let script = log.missing_script.as_ref().filter(|_| lacks_name)?;
    Some(format!("{script} did not load, so exceptions about missing names are only suspicions"))
}

/// Whether an error that the app or its framework caught shows a mistake in the code.
pub(super) fn is_programming_error(message: &str) -> bool {
    // The errors that the engine throws at wrong code. Angular's zone wraps those of promises in an `Error`.
    let of_engine = regex!(r"^(Error: Uncaught \(in promise\): )?(Type|Reference|Range)Error: ");
    // Errors of those classes that apps catch on purpose, to test an input or a feature.
    let expected = regex!(
        r"(?i)invalid (base )?url|invalid time zone|incorrect locale|invalid (language tag|currency code)"
    );
    of_engine.is_match(message) && !is_network_failure(message) && !expected.is_match(message)
}

/// Whether `message` says that a request got no answer that the page may read.
fn is_network_failure(message: &str) -> bool {
    regex!(r"(?i)failed to fetch|network ?error|network request failed|unknown error|status: 0\b")
        .is_match(message)
}

/// Whether the app threw an error in its own words to refuse an input, and shows them. Error boundaries show
/// the engine's messages too, which refuse nothing.
fn is_shown_to_user(message: &str, shown: &[String]) -> bool {
    let words = message.split_once(": ").map_or(message, |(_, words)| words);
    let of_engine = regex!(
        "^(Cannot|Failed to|Maximum call|Assignment to|Invalid (time|array|count))\
         |is not (a func|a constr|def|iter)|undefined|null"
    );
    !of_engine.is_match(words) && shown.iter().any(|text| text.contains(words))
}

/// Nobody is there to grant the clipboard or the camera. And on the way back to a form's answer, Chromium
/// hands a service worker a request that no script may pass on.
fn is_caused_by_browser(message: &str) -> bool {
    message.contains("NotAllowedError") || message.contains("'only-if-cached' can be set only")
}

/// Whether a control of this name backs out of a dialog.
pub(super) fn dismisses(name: &str) -> bool {
    regex!(r"(?i)^(cancel|close|dismiss|no|not now|[×✕x]|取 ?消|关闭|abbrechen|annuler|cancelar)$")
        .is_match(name)
}

/// Whether `signal` only says that something was called off. After the user has dismissed a dialog, so
/// does a rejection with any value that is no error.
pub(super) fn is_cancellation(signal: &Signal, was_dismissed: bool) -> bool {
    let is_error = signal.message.split(':').next().is_some_and(|class| class.ends_with("Error"));
    match signal.kind {
        SignalKind::Rejection if was_dismissed && !is_error => true,
        SignalKind::Exception | SignalKind::Rejection => CANCELLATION.is_match(&signal.message),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn circumstances_turn_an_exception_into_a_suspicion() {
        use SignalKind::*;
        type Change = fn(&mut ScriptError, &mut ErrorLog);
        let cases: [(&str, Change, SignalKind, bool); 12] = [
            ("TypeError: x is null", |_, _| {}, Exception, false),
            ("TypeError: x is null", |error, _| error.source = ErrorSource::Rejection, Rejection, false),
            ("TypeError: x is null", |error, _| error.follows_rate_limit = true, ConsoleError, false),
            ("TypeError: x is null", |error, _| error.follows_block = true, ConsoleError, true),
            (
                "TypeError: x is null",
                |error, _| error.foreign_origin = Some("http://b".into()),
                ConsoleError,
                true,
            ),
            ("TypeError: x is null", |_, log| log.missing_script = Some("b.js".into()), Exception, false),
            (
                "ReferenceError: $ is not defined",
                |_, log| log.missing_script = Some("b.js".into()),
                ConsoleError,
                true,
            ),
            ("TypeError: Failed to fetch", |_, _| {}, Exception, false),
            ("TypeError: Failed to fetch", |_, log| log.network_failed = true, ConsoleError, false),
            ("NotAllowedError: no camera", |error, _| error.follows_block = true, ConsoleError, false),
            ("RangeError: too young", |_, _| {}, Exception, false),
            ("RangeError: too young", |error, _| error.source = ErrorSource::Caught, ConsoleError, false),
        ];
        for (number, (message, change, kind, warns)) in cases.into_iter().enumerate() {
            let mut error = ScriptError { message: message.into(), ..ScriptError::default() };
            let mut log = ErrorLog { shown: vec!["You are too young".into()], ..ErrorLog::default() };
            change(&mut error, &mut log);
            let (signal, warning) = check(&error, &log);
            assert_eq!((signal.kind, warning.is_some()), (kind, warns), "case {number}: {message}");
        }
    }

    fn is_called_off(message: &str, was_dismissed: bool) -> bool {
        is_cancellation(&Signal::new(SignalKind::Rejection, message, "", ""), was_dismissed)
    }

    #[test]
    fn a_cancellation_is_told_from_a_bug_that_mentions_one() {
        for message in [
            "AbortError: signal is aborted without reason",
            "CanceledError: canceled",
            "Canceled: Canceled",
            "InvalidStateError: Transition was aborted because of invalid state",
            "Error: The user aborted the request.",
            "Error: Route Cancelled",
            "cancel",
            "Object {type: cancel}",
        ] {
            assert!(is_called_off(message, false), "{message}");
        }
        for message in ["TypeError: job.cancel is not a function", "Error: order 7 is cancelled", "undefined"]
        {
            assert!(!is_called_off(message, false), "{message}");
        }
        assert!(is_called_off("undefined", true) && !is_called_off("TypeError: x is null", true));
    }

    #[test]
    fn only_the_engines_complaints_about_code_are_programming_errors() {
        assert!(is_programming_error("ReferenceError: total is not defined"));
        for message in [
            "TypeError: Failed to fetch",
            "TypeError: Failed to construct 'URL': Invalid URL",
            "SyntaxError: Unexpected end of JSON input",
            "Error: name is taken",
        ] {
            assert!(!is_programming_error(message), "{message}");
        }
    }
}

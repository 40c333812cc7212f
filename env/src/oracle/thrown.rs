//! What the message of a thrown or logged value says about its cause.

use std::sync::LazyLock;

use regex::Regex;

use crate::page::Page;
use crate::page::{Signal, SignalKind};

/// The errors that the engine throws at wrong code. Angular's zone wraps those of promises in an `Error`.
static PROGRAMMING_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(Error: Uncaught \(in promise\): )?(Type|Reference|Range)Error: ").expect("a fixed pattern")
});
/// Errors of those classes that apps catch on purpose, to test an input or a feature.
static EXPECTED_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)invalid (base )?url|invalid time zone|incorrect locale|invalid (language tag|currency code)",
    )
    .expect("a fixed pattern")
});
static ENGINE_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(Cannot|Failed to|Maximum call|Assignment to|Invalid (time|array|count))|is not (a func|a constr|def|iter)|undefined|null")
        .expect("a fixed pattern")
});
static NETWORK_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)failed to fetch|network ?error|network request failed|unknown error|status: 0\b")
        .expect("a fixed pattern")
});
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
static DISMISSING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(cancel|close|dismiss|no|not now|[×✕x]|取 ?消|关闭|abbrechen|annuler|cancelar)$")
        .expect("a fixed pattern")
});

/// Whether an error that the app or its framework caught shows a mistake in the code.
pub(crate) fn is_programming_error(message: &str) -> bool {
    PROGRAMMING_ERROR.is_match(message) && !is_network_failure(message) && !EXPECTED_ERROR.is_match(message)
}

/// Whether the app threw an error in its own words to refuse an input, and shows them. Error boundaries show
/// the engine's messages too, which refuse nothing.
pub(crate) fn is_told_to_user(message: &str, page: &Page) -> bool {
    let words = message.split_once(": ").map_or(message, |(_, words)| words);
    !ENGINE_WORDS.is_match(words) && super::shown::texts_of(page).any(|text| text.contains(words))
}

/// Whether it says that a request got no answer that the page may read.
pub(crate) fn is_network_failure(message: &str) -> bool {
    NETWORK_FAILURE.is_match(message)
}

/// Nobody is there to grant the clipboard or the camera. And on the way back to a form's answer, Chromium
/// hands a service worker a request that no script may pass on.
pub(crate) fn is_the_browsers_doing(message: &str) -> bool {
    message.contains("NotAllowedError") || message.contains("'only-if-cached' can be set only")
}

/// Whether a control of this name backs out of a dialog.
pub(super) fn dismisses(name: &str) -> bool {
    DISMISSING_NAME.is_match(name)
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

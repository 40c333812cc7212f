//! Signs of a bug in the app, and the fingerprints that make one bug one finding.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

use crate::text::{StableHasher, fold_variable_parts};

named_enum! {
    /// The ways in which an app shows that something is wrong.
    pub enum SignalKind {
        /// An uncaught exception.
        Exception = "exception",
        /// A rejected promise that nothing handled.
        Rejection = "rejection",
        /// A response of the app's own with a status of 500 or more.
        ServerError = "server-error",
        /// The tab froze, or one action opened dialog after dialog.
        Hang = "hang",
        /// The tab crashed.
        Crash = "crash",
        /// A link or an asset of the app's own leads nowhere.
        BrokenLink = "broken-link",
        /// An action left the page with nothing on it.
        BlankPage = "blank-page",
        /// One of the user's invariants does not hold.
        Invariant = "invariant",
        /// A suspicion: the app logged an error, or another site's script threw one.
        ConsoleError = "console-error",
        /// A suspicion: the app's own API answered with a status of 400 to 499.
        ClientError = "client-error",
        /// A suspicion: the page shows `undefined`, `NaN` or `[object Object]`.
        BadText = "bad-text",
        /// A suspicion: one action sent the same POST twice, and both were accepted.
        DoubleSubmit = "double-submit",
        /// A suspicion: a control does nothing. It takes many steps to tell, so no step reports it.
        DeadControl = "dead-control",
    }
}

impl SignalKind {
    /// Whether it is a bug, and not merely a suspicion of one.
    pub const fn is_finding(self) -> bool {
        use SignalKind::*;
        !matches!(self, ConsoleError | ClientError | BadText | DoubleSubmit | DeadControl)
    }
}

named_enum! {
    /// Where a piece of evidence comes from.
    pub enum EvidenceSource {
        /// A request: its method, address, headers and body.
        Request = "request",
        /// A response: its status, headers and the start of its body.
        Response = "response",
        /// A JavaScript stack.
        Stack = "stack",
        /// One message on the console.
        Console = "console",
        /// What the page showed.
        Page = "page",
    }
}

/// Something that was captured together with a signal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Where it comes from.
    pub source: EvidenceSource,
    /// When it happened on the real clock, such as `2030-01-31T09:00:00.250Z`.
    pub time: String,
    /// Plain text, with secrets masked.
    pub content: String,
}

/// A request to the app that may have changed its data: any but GET, HEAD and OPTIONS.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    /// Such as `POST`.
    pub method: String,
    /// Its path, without the query.
    pub route: String,
    /// The status of the answer, if one came during the step.
    pub status: Option<u16>,
}

/// One sign of a bug, as the driver saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// What happened.
    pub kind: SignalKind,
    /// What the browser or the server said.
    pub message: String,
    /// The page that it happened on.
    pub url: String,
    /// Where in the app: `script:line:column`, or the method and path of a request. May be empty.
    pub place: String,
    /// The JavaScript stack, innermost call first.
    pub stack: Vec<String>,
    /// What backs it up.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
}

impl Signal {
    /// A signal with no stack and no evidence.
    pub fn new(
        kind: SignalKind,
        message: impl Into<String>,
        url: impl Into<String>,
        place: impl Into<String>,
    ) -> Self {
        let (message, url, place) = (message.into(), url.into(), place.into());
        Self { kind, message, url, place, stack: Vec::new(), evidence: Vec::new() }
    }

    /// Twelve hex digits, the same for each occurrence of one bug, in any run and on any port.
    pub fn fingerprint(&self) -> String {
        let mut hasher = StableHasher::default();
        hasher.text(self.kind.name());
        hasher.text(&fold_variable_parts(&self.message));
        let (file, position) = match self.kind {
            SignalKind::Exception | SignalKind::Rejection => split_position(&self.place),
            _ => (self.place.as_str(), ""),
        };
        hasher.text(&fold_variable_parts(file));
        hasher.text(position);
        format!("{:012x}", hasher.finish() >> 16)
    }
}

/// Parts `app.js:10:4` into the file and `:10:4`, whose digits must not be folded.
fn split_position(place: &str) -> (&str, &str) {
    place.split_at(place.rmatch_indices(':').nth(1).map_or(place.len(), |(index, _)| index))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exception(message: &str, place: &str) -> String {
        Signal::new(SignalKind::Exception, message, "", place).fingerprint()
    }

    #[test]
    fn one_bug_has_one_fingerprint_whatever_the_row() {
        assert_eq!(exception("no record 101", "/items/7:3:9"), exception("no record 4520", "/items/81:3:9"));
    }

    #[test]
    fn another_place_or_message_is_another_bug() {
        let first = exception("no record", "/app.js:3:9");
        assert_ne!(first, exception("no record", "/app.js:4:9"));
        assert_ne!(first, exception("no user", "/app.js:3:9"));
    }
}

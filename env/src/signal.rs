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
    }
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
}

impl Signal {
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
        let (message, place) = (message.to_owned(), place.to_owned());
        Signal { kind: SignalKind::Exception, message, url: String::new(), place, stack: vec![] }
            .fingerprint()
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

//! An exception on the app's server, and what tells one such bug from another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Match, fold};

/// An exception that the app's server reported.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServerException {
    /// Such as `KeyError`.
    #[serde(rename = "type")]
    pub class: String,
    /// What it said.
    pub message: String,
    /// The innermost call in `app.source`, or else the innermost of all.
    pub file: String,
    /// The line of that call.
    pub line: u32,
    /// The function that holds it, which may have no name.
    pub function: String,
    /// A hash of the text of that line, or empty if it is not in `app.source`.
    pub statement: String,
}

/// An exception with its circumstances, before the oracles have joined it to a request.
#[derive(Debug, Clone, Default)]
pub(crate) struct Traceback {
    pub exception: ServerException,
    /// Innermost call first.
    pub stack: Vec<String>,
    /// The method and address of the request that it happened in, if the server knows.
    pub request: Option<String>,
}

/// The part of an identity that comes from a server's exception. It has no line number, which edits move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Thrown {
    #[serde(rename = "type")]
    class: String,
    message: String,
    file: String,
    function: String,
    statement: String,
}

impl ServerException {
    /// Such as `KeyError: 'size'`.
    pub fn summary(&self) -> String {
        if self.message.is_empty() { self.class.clone() } else { format!("{}: {}", self.class, self.message) }
    }

    /// Such as `shop/cart.py:12`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Whether it passed through the app's own code.
    pub(crate) fn is_in_source(&self) -> bool {
        !self.statement.is_empty()
    }
}

impl Thrown {
    pub fn of(exception: &ServerException, typed: &[String]) -> Self {
        let ServerException { class, message, file, function, statement, .. } = exception.clone();
        Self { class, message: fold::message(&message, typed), file, function, statement }
    }

    /// The message is left out, since it may quote any value.
    pub fn parts(&self) -> [&str; 4] {
        [&self.class, &self.file, &self.function, &self.statement]
    }

    /// `are_alike` says whether both failed the same request, or were only logged.
    pub fn compare(&self, other: &Self, are_alike: bool) -> Match {
        let is_same_statement = self.parts() == other.parts();
        if are_alike && is_same_statement {
            Match::Same
        } else if are_alike && self.parts()[..3] == other.parts()[..3] {
            Match::Unsure
        } else if is_same_statement && !self.statement.is_empty() && self.message == other.message {
            Match::OtherCaller
        } else {
            Match::Different
        }
    }
}

//! An exception on the app's server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

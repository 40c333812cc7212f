//! Evidence from the page, the API, callbacks, logs and databases: finding it, and keeping it.

mod callback;
mod capture;
mod database;
mod extract;
mod http;
mod inquiry;
mod log;
mod scene;
mod spec;
mod sql;
mod store;

pub use self::callback::Callbacks;
pub use self::capture::Capture;
pub use self::http::{Request, body_of};
pub use self::inquiry::{Inquiry, root};
pub use self::scene::{Scene, TraceHeader};
pub use self::spec::{Spec, transcript};
pub use self::store::{Piece, STORE_FILE, Store};
use crate::assertions::{Fact, Field, Mark, Source};

/// The most rows, lines or matches that one piece holds.
const MOST_VALUES: usize = 1000;

/// What a source gave, before it is masked and stored.
#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub source: Source,
    /// What was asked of the source.
    pub query: String,
    pub raw: String,
    /// The values, or why there are none.
    pub fields: Result<Vec<Field>, String>,
    pub decimal: Option<Mark>,
}

impl Found {
    pub fn new(source: Source, query: impl Into<String>) -> Self {
        Self { source, query: query.into(), raw: String::new(), fields: Ok(Vec::new()), decimal: None }
    }

    pub fn fact(&self, id: Option<String>) -> Fact {
        let (fields, problem) = (self.fields.clone().unwrap_or_default(), self.fields.clone().err());
        Fact { source: Some(self.source), fields, problem, id, decimal: self.decimal }
    }
}

/// An error with its causes, which libraries leave out of its own text.
pub fn in_full(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

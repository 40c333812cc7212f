//! Evidence from the page, the API, callbacks, logs and databases: finding it, and keeping it.

mod callback;
mod capture;
mod context;
mod database;
mod extract;
mod file;
mod http;
mod log;
mod mail;
mod sources;
mod spec;
mod sql;
mod store;
mod verification;

pub use self::capture::{Capture, value_of};
pub use self::context::{EvidenceContext, TraceHeader, new_trace_id};
pub use self::http::{Request, body_of};
pub use self::sources::{NamedSources, SourceKind, Sources};
pub use self::spec::{Spec, transcript};
pub use self::store::{STORE_FILE, Store, StoredEvidence};
pub use self::verification::Verification;
pub use domgym_env::database::in_full;

use crate::assertions::{DecimalMark, Field, Source, Variable};

/// The most rows, lines or matches that one piece holds.
const MOST_VALUES: usize = 1000;

/// The values, or why there are none.
type Fields = Result<Vec<Field>, String>;

/// What a source gave, before it is masked and stored.
#[derive(Debug, Clone, PartialEq)]
pub struct RawEvidence {
    pub source: Source,
    /// What was asked of the source.
    pub query: String,
    pub raw: String,
    pub fields: Fields,
    /// Whether it lacks values only because its source, which did answer, has none.
    pub is_empty: bool,
    pub decimal: Option<DecimalMark>,
}

impl RawEvidence {
    pub fn new(source: Source, query: impl Into<String>) -> Self {
        Self {
            source,
            query: query.into(),
            raw: String::new(),
            fields: Ok(Vec::new()),
            is_empty: false,
            decimal: None,
        }
    }

    /// Text or a picture that backs a result, and has no values to compare.
    pub fn of_text(source: Source, query: impl Into<String>, raw: String) -> Self {
        Self { raw, ..Self::new(source, query) }
    }

    pub fn to_variable(&self, id: Option<String>) -> Variable {
        let (fields, problem) = (self.fields.clone().unwrap_or_default(), self.fields.clone().err());
        Variable {
            source: Some(self.source),
            fields,
            problem,
            is_empty: self.is_empty,
            id,
            decimal: self.decimal,
        }
    }
}

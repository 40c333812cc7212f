//! The formats of `report.json` and `steps.jsonl`: plain data, from which every other report is made.
//!
//! The doc comments of these types are published as the descriptions in `report.schema.json`. A key that was
//! added after the first release has `#[serde(default)]`, which also makes it optional in the schema.

mod coverage;
mod exit;
mod finding;
mod limitation;
mod lines;
mod rate;
mod report;
mod step;

use std::path::Path;

use domgym_check::error::Error;
pub use domgym_policy::Source as DecisionSource;
pub use domgym_policy::search::{Controls, StateMap, Unreached};

pub use self::coverage::*;
pub use self::finding::*;
pub use self::limitation::*;
pub use self::lines::*;
pub use self::rate::*;
pub use self::report::*;
pub use self::step::*;

pub const FORMAT: u32 = 1;

pub(super) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot read {}: {cause}", path.display()))
}

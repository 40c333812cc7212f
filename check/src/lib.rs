//! Doing what the user wrote, and checking it against evidence: scenarios, assertions and skills.
//!
//! It also holds what the crates above share with it: errors, settings and the output folder.

#![allow(missing_docs, reason = "this crate is not a public API")]

// Each module uses only those in the groups above its own.
mod address;
mod defaults;
pub mod error;
mod schema;
pub mod text;
pub mod yaml;

pub mod ignore;
pub mod interrupt;
pub mod markdown;
pub mod output;
pub mod paint;
mod table;
pub mod writing;

mod assertions;

mod evidence;
pub mod outcome;

mod executor;
pub mod request_check;

mod llm;

pub mod settings;

mod scenario;

pub mod report;
pub mod task;
pub mod task_set;

pub mod runner;
pub mod skills;

pub use self::assertions::Verdict;
pub use self::executor::{Executor, Job};
pub use self::llm::Llm;
pub use self::scenario::{DataSet, Fresh, Row, RunResult, Scenario, Split, Walk, Walked, cell};
pub use self::table::column_name;

#[cfg(test)]
mod testing;

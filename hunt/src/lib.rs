//! Runs that nobody scripted: exploring an app, triaging what was found, and reporting it.

#![allow(missing_docs, reason = "this crate is not a public API")]
// The compiler needs this to lay out the future of a diff.
#![recursion_limit = "256"]

mod coverage;
pub mod diff;
mod experiments;
mod explore;
mod form_button;
pub mod mine;
pub mod options;
mod progress;
pub mod report;
mod retry;
mod run;
pub mod simulate;
pub mod store;
#[cfg(test)]
mod testing;
pub mod triage;

pub use self::progress::Progress;
pub use self::run::{Finished, PolicyFactory, run};

//! Doing what the user wrote, and checking it against evidence: scenarios, assertions and skills.
//!
//! It also holds what the crates above share with it: errors, settings and the output folder.

#![allow(missing_docs, reason = "this crate is not a public API")]

mod assertions;
pub mod duration;
pub mod error;
mod evidence;
pub mod ignore;
pub mod interrupt;
mod llm;
pub mod output;
pub mod paint;
pub mod report;
pub mod request_check;
pub mod runner;
mod scenario;
pub mod settings;
pub mod skills;
pub mod task;
#[cfg(test)]
mod testing;
pub mod text;
pub mod yaml;

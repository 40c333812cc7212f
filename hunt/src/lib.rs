//! Exploration runs, their findings and reports, and the `domgym` command.
//!
//! The command is the crate's interface: see [`cli::main`], and `docs/cli.md` for what it does.

mod assist;
mod audit;
mod baseline;
mod check;
pub mod cli;
mod demo;
mod doctor;
mod error;
mod evidence;
mod explore;
mod folder;
mod gate;
mod graph;
mod hindrance;
mod ignore;
mod inspect;
mod interrupt;
mod judge;
mod ledger;
mod mcp;
mod outage;
mod progress;
mod rate;
mod replay;
pub mod report;
mod run;
mod scenario;
mod settings;
mod setup;
mod skills;
mod store;
mod summary;
mod tell;
mod terminal;
#[cfg(test)]
mod testing;
mod trail;
mod truth;
mod written;

pub use error::{Error, Exit};
pub use scenario::{Game, Turn};
pub use settings::env_settings;
pub use skills::{Answer, Setup, Toolbox};

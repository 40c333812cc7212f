//! Exploration runs, their findings and reports, and the `domgym` command.
//!
//! The command is the crate's interface: see [`cli::main`], and `docs/cli.md` for what it does.

pub mod cli;
mod confirm;
mod demo;
mod doctor;
mod error;
mod explore;
mod findings;
mod folder;
mod gate;
mod inspect;
mod interrupt;
mod progress;
pub mod report;
mod run;
mod settings;
mod setup;
mod summary;
mod tell;
mod terminal;
#[cfg(test)]
mod testing;

//! A web page in Chromium as a reinforcement-learning environment.
//!
//! ```no_run
//! # async fn run() -> domgym_env::Result<()> {
//! use domgym_env::{Config, Env};
//!
//! let mut env = Env::new(Config::new("localhost:3000"))?;
//! let observation = env.reset(Some(1)).await?.observation;
//! let action = observation.actions().last().expect("one action is always valid");
//! let step = env.step(action).await?;
//! println!("{}: {}", step.record.description, step.reward.total());
//! env.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! Start from [`Env`] and [`Config`]. A [`Task`] adds a goal, a reward and an ending, and
//! `examples/own_task.rs` plays one in several environments at once.
//!
//! The calls need a tokio runtime with I/O and time, and their futures are `Send`. An environment stays
//! with the runtime that started its browser. Dropping a call's future is safe: it ends the episode.

#[macro_use]
mod named;

mod access;
mod action;
mod config;
pub mod direct;
mod driver;
mod env;
mod error;
pub mod files;
mod gesture;
mod graph;
pub mod http;
mod identity;
mod judge;
mod locate;
mod memory;
mod miniwob;
mod observation;
mod page;
mod plan;
pub mod reenact;
mod reward;
mod scope;
mod signal;
mod task;
#[cfg(test)]
mod testing;
pub mod text;
mod values;

pub use access::{
    App, Cookie, HttpAuth, Login, LoginStep, OriginStorage, Selection, StorageItem, StorageState, Typing,
    is_local, record_login,
};
pub use action::{Action, Outcome, PageVerb, Record, Target, Verb};
pub use config::{Clock, Config, Dialogs, Extent, InputMode, Novelty};
pub use driver::{BrowserInfo, probe_browser};
pub use env::{Env, Start, Step, Totals};
pub use error::{Error, Fault, Result};
pub use graph::StateGraph;
pub use identity::{StateCounter, address_shape, local_part};
pub use judge::Invariant;
pub use miniwob::MiniWob;
pub use observation::{Item, Label, Observation, Slot, Tries, View, layout};
pub use page::{
    Choice, Control, ControlId, Field, Flag, Flags, Hindrance, Overlay, Page, Role, Scroll, Surface,
};
pub use reward::Reward;
pub use signal::{COMMAND_KEYS, Code, Evidence, EvidenceSource, Identity, Match, Signal, SignalKind, Write};
pub use task::{Progress, Task};

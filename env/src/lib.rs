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
mod macros;

// Each module uses only those above it. `docs/architecture.md` says what they are for.
mod error;
pub mod text;

pub mod duration;
pub mod template;

mod address;
#[doc(hidden)]
pub mod database;

mod page;
mod quantity;

mod action;
pub mod layout;
pub mod network;

pub mod files;
pub mod locator;
mod reward;
pub mod steps;
mod values;

mod config;

mod scope;
mod secrets;

mod mail;

mod driver;

mod oracle;

mod observation;
mod session;
mod task;

mod env;

#[cfg(test)]
mod testing;

pub use action::{
    Action, Chord, Condition, File, Interaction, OptionRef, Outcome, PageVerb, Record, Target, Value, Verb,
    Wait, gestures,
};
pub use address::{address_shape, is_local, local_part};
pub use config::{
    App, Clock, Config, Detail, Device, Dialogs, Extent, HttpAuth, InputMode, Invariant, Login, LoginStep,
    MailServer, Novelty, Program, Protected, ScenarioTexts, UserRole,
};
pub use driver::{
    Activity, BrowserInfo, BrowserSource, Dom, Network, Reaction, Repeated, Scripts, StateGraph,
    WIDGETS_MODULE, probe_browser, probe_sandbox,
};
pub use env::{Details, Env, Snapshot, Start, StateKey, Step, Totals};
pub use error::{Error, Fault, Result};
pub use layout::Layout;
pub use mail::{Mail, MailLink};
pub use observation::{Item, Label, Observation, Slot, StateCounter, Tries, View};
#[doc(hidden)]
pub use oracle::MAIL_PLACE;
pub use page::{
    Assertion, COMMAND_KEYS, Cell, Cells, Change, Choice, Code, Comparison, Control, ControlId, Coverage,
    Evidence, EvidenceSource, Field, FileLines, Flag, Flags, FormProgress, Hindrance, Identity, Lines, Looks,
    Match, Node, NodeKind, Overlay, Page, Role, Scroll, ServerException, Shape, Signal, SignalKind, Surface,
    Table, Write, slider_key,
};
#[doc(hidden)]
pub use page::{MARKER_ELEMENT, replace_tags, surplus, tags_in};
#[doc(hidden)]
pub use quantity::{Notation, Quantity, Unit};
pub use reward::Reward;
pub use scope::Scope;
pub use secrets::{MASK, Secrets, names_secret};
#[doc(hidden)]
pub use session::{Leftover, Remedy, put_back_all, uses_data};
pub use session::{
    RecordedLine, Recording, Session, SessionSnapshot, ShellCommand, SourceFiles, UnreadMail, record_login,
    record_steps,
};
pub use task::{Ending, MiniWob, Progress, Remarks, Taken, Task};
pub use values::{SAMPLES, Sample, Wording};

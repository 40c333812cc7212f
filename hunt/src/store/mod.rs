//! The run folder: the formats of its files, the events that it stores, and the state that follows from them.

// Each module uses only those above it.
pub mod format;
pub(crate) mod trajectory;

pub(crate) mod event;
pub(crate) mod state;

mod sqlite;

pub mod folder;

pub use self::event::Invocation;

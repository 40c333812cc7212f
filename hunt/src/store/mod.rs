//! The run folder: its events, the state that follows from them, and the formats of its files.

pub(crate) mod caveat;
pub mod folder;
pub mod format;
pub(crate) mod login_wall;
pub(crate) mod rate;
pub(crate) mod sqlite;
pub mod state;
pub(crate) mod trajectory;

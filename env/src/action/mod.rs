//! What can be done to a page.
//!
//! An [`Interaction`] is the one type for that, whoever decides on it. An [`Action`] is its encoding for
//! policies, and a [`Record`] is an interaction that was taken.

mod condition;
mod file;
mod flat;
pub mod gestures;
mod interaction;
mod keys;
mod record;
mod target;

pub use self::condition::Condition;
pub(crate) use self::condition::DELAY;
pub use self::file::File;
pub use self::flat::{Action, PageVerb, Verb};
pub use self::interaction::{Interaction, OptionRef, Value, Wait};
pub use self::keys::Chord;
pub use self::record::{Outcome, Record};
pub use self::target::Target;

//! Finds the bugs that throw nothing, by making short experiments on the app and comparing their steps.
//!
//! The explorer's steps give *leads*, such as a form that took its values. A *plan* takes a few steps on one lead, in
//! an episode of its own. The *oracles* judge every step by the episode's history, and a *control run* has the last word.

// Each module uses only those above it.
mod rights;
pub mod words;

pub mod content;

mod moment;

mod change;

mod history;

mod oracles;

mod clues;
mod control;
mod observer;

mod denials;
mod lead;

mod agenda;
mod lab;

mod plans;

pub use self::agenda::{Agenda, Experiment};
pub use self::clues::clues;
pub use self::control::{Cause, causes, control_steps, objection};
pub use self::denials::Denials;
pub use self::history::History;
pub use self::lab::{Bench, Done, Stop};
pub use self::lead::{Lead, Seen};
pub use self::plans::carry_out;
pub use self::rights::Rights;

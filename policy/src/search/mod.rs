//! The search around a policy: what is left to try in an app, and where to go back to for it.
//!
//! The workers of a run share a [`Graph`] of the states reached, with [`ActionCounts`] that score each action by
//! how new it is. Each episode has a [`Scheduler`], which reads them and says what the next step is. With a
//! [`Valuer`], a model corrects those scores, and the run goes on correcting them by what each [`Attempt`] reaches.
//!
//! The scheduler does not add to the graph itself. It returns a [`Discovery`] and [`Feedback`] as plain data, for
//! the caller to store and then apply, so that a stopped run can build the same graph again.

mod attempt;
mod credit;
mod features;
mod form;
mod gains;
mod gestures;
mod graph;
mod hash;
mod keys;
mod learner;
mod map;
mod novelty;
mod priors;
mod routes;
mod scheduler;
mod scrolling;
#[cfg(test)]
mod tests;
mod valuer;

pub use self::attempt::{Attempt, Reached};
pub use self::graph::{Discovery, Graph, State, Unreached, UnreachedReason};
pub use self::keys::ActionKeys;
pub use self::map::{Controls, MapEdge, StateMap};
pub use self::novelty::{ActionCounts, Feedback};
pub use self::routes::Route;
pub use self::scheduler::{Next, Scheduler};
pub use self::valuer::{Sample, Valuer};
pub use crate::counts::{BINS, COUNT_NAMES, Counts};

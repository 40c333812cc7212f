//! Scenarios: steps as a person would say them, evidence, and checks. `docs/scenarios.md` has the format.

mod actor;
mod clearing;
mod collect;
mod data;
mod describing;
mod faults;
mod file;
pub(crate) mod naming;
pub(crate) mod orders;
mod play;
mod played;
mod step;
mod variables;

pub use self::actor::{Actor, Done, Lookup, page_of};
pub use self::collect::scenarios;
pub use self::data::{DataSet, column_name};
pub use self::describing::label_in;
pub use self::file::Scenario;
pub use self::naming::Place;
pub use self::play::Player;
pub use self::played::Played;
pub use self::step::{Deed, Name, key_named};
pub use self::variables::{give_environment, keep_secrets, take_from_environment};

//! What another tool must know to take recorded actions as the environment took them.

use crate::action::{Record, Verb};
pub use crate::gesture::{Chord, Gesture};
use crate::page::Role;
use crate::plan::SLIDER_MOVES;
pub use crate::values::{Sample, samples};

/// What stands for a secret in a record or in redacted settings.
pub const MASK: &str = crate::access::MASK;

/// The key that makes the recorded move, if the record moves a slider.
pub fn slider_key(record: &Record) -> Option<&'static str> {
    record
        .target
        .as_ref()
        .filter(|target| target.role == Role::Slider && record.verb == Verb::Select.name())?;
    SLIDER_MOVES.iter().find(|(position, _)| record.value.as_deref() == Some(position)).map(|(_, key)| *key)
}

/// Whether the typed value is of a kind that an app may accept only once, such as an email address.
pub fn must_be_fresh(record: &Record) -> bool {
    record.recipe.as_deref().is_some_and(crate::values::makes_unique)
}

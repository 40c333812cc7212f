//! Saves and restores what `app.data` lists.

use serde::{Deserialize, Serialize};

/// The app's data at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DataSnapshot {}

/// Equal at two moments only if the data did not change in between.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct DataVersion(u64);

impl DataSnapshot {
    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        0
    }

    /// The bytes that it holds and `other` does not.
    pub fn size_beyond(&self, _other: &Self) -> usize {
        0
    }
}

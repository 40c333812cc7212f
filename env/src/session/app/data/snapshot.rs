//! The app's data at one moment, as others hold it.

use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::store::{Part, Parts};

/// All that `app.data` lists, entry by entry. It refers to nothing outside itself, and a clone costs little.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct DataSnapshot {
    pub(super) stores: Vec<Arc<Parts>>,
}

impl DataSnapshot {
    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        self.size_beyond(&Self::default())
    }

    /// The bytes that it holds and `other` does not.
    pub fn size_beyond(&self, other: &Self) -> usize {
        let shared: FxHashSet<u128> = other.chunks().map(|(hash, _)| hash).collect();
        let own: FxHashMap<u128, &[u8]> = self.chunks().filter(|(hash, _)| !shared.contains(hash)).collect();
        own.values().map(|bytes| bytes.len()).sum()
    }

    fn chunks(&self) -> impl Iterator<Item = (u128, &[u8])> {
        let parts = self.stores.iter().flat_map(|parts| parts.values());
        parts.filter_map(Part::blob).flat_map(|blob| blob.chunks())
    }

    fn digests(&self) -> impl Iterator<Item = (usize, &[u8], u128)> {
        let stores = self.stores.iter().enumerate();
        stores.flat_map(|(at, parts)| parts.iter().map(move |(name, part)| (at, &name[..], part.digest())))
    }
}

impl PartialEq for DataSnapshot {
    fn eq(&self, other: &Self) -> bool {
        self.digests().eq(other.digests())
    }
}

/// The data may hold secrets.
impl fmt::Debug for DataSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DataSnapshot({} bytes)", self.size())
    }
}

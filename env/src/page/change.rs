//! A difference in an app's data, as plain data.

use std::collections::BTreeMap;
use std::hash::Hash;

use itertools::Itertools;

/// The cells of a row by their columns, without those that are empty or NULL.
pub type Cells = BTreeMap<String, String>;

/// One row that was added, changed or removed. A file is a row too, of a table named after its folder.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Change {
    /// Such as `orders`, or for files `pages/`.
    pub table: String,
    /// The columns that tell its rows apart. With none, a row that changes is removed and added.
    pub key: Vec<String>,
    /// `None` for a row that was added.
    pub before: Option<Cells>,
    /// `None` for a row that was removed.
    pub after: Option<Cells>,
}

impl Change {
    /// The columns whose cells differ. Of an added or removed row, those are all that hold something.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let cell =
            |cells: &Option<Cells>, column: &str| cells.as_ref().and_then(|it| it.get(column).cloned());
        let is_new = |column: &&String| !self.before.iter().any(|before| before.contains_key(*column));
        let old = self.before.iter().flat_map(Cells::keys);
        let all = old.chain(self.after.iter().flat_map(Cells::keys).filter(is_new));
        all.map(String::as_str).filter(move |column| cell(&self.before, column) != cell(&self.after, column))
    }
}

/// The items of `own` that are left when each of `other` has cancelled one equal to it.
pub fn surplus<T: Hash + Eq>(
    own: impl Iterator<Item = T>,
    other: impl Iterator<Item = T>,
) -> impl Iterator<Item = T> {
    let mut counts = other.counts();
    own.filter(move |item| {
        counts.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    })
}

//! The columns of the three layers. A model is tied to one layout, and names its [`VERSION`].

use super::encode::{ELEMENT_COLUMNS, HISTORY_COLUMNS, PAGE_COLUMNS};
pub use super::memory::HISTORY_ROWS;

/// The version of the layout, the verb order and the meaning of each column.
pub const VERSION: u32 = 1;

/// The names of the element layer's columns. The first, `present`, is 1 in each used slot.
pub fn element_columns() -> Vec<String> {
    ELEMENT_COLUMNS.clone()
}

/// The names of the page layer's columns.
pub fn page_columns() -> Vec<String> {
    PAGE_COLUMNS.clone()
}

/// The names of the history layer's columns.
pub fn history_columns() -> Vec<String> {
    HISTORY_COLUMNS.clone()
}

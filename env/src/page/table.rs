//! Tables and lists, which are read only when they are asked for.

use serde::{Deserialize, Serialize};

/// A table on the page.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its caption or label.
    pub name: String,
    /// Its first row, if that is one of column headers.
    pub head: Vec<String>,
    /// The text of each cell of the other rows.
    pub rows: Vec<Vec<String>>,
}

/// The rows of a page's tables and lists.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Rows {
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// For each control, the index of its row.
    pub places: Vec<Option<usize>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Row {
    pub text: String,
    pub in_table: bool,
    pub is_header: bool,
}

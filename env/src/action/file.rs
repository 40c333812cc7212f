//! A file that goes to the app or comes from it.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// An upload, a download or an attachment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// Without a folder.
    pub name: String,
    /// Such as `text/csv`. It is empty if it is not known, as in a browser.
    pub media_type: String,
    /// Its content.
    pub bytes: Bytes,
}

impl File {
    /// Its type is that of its name's extension.
    pub fn new(name: &str, bytes: Bytes) -> Self {
        let media_type = mime_guess::from_path(name).first_raw().unwrap_or_default().to_owned();
        Self { name: name.to_owned(), media_type, bytes }
    }
}

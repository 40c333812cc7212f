//! A run and the app's source files: what has changed in them, how to get there, and what was never loaded.

mod approach;
mod git;
mod survey;

pub use self::approach::{Approach, approaches};
pub use self::git::Changes;
pub use self::survey::survey;

use std::hash::Hasher;
use std::path::Path;

use domgym_env::text::StableHasher;

/// A file's text, or nothing if it cannot be read.
fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

fn digest(text: &str) -> u64 {
    StableHasher::default().text(text).finish()
}

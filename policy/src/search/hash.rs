//! The hash behind every stored key of the search.

use std::hash::Hasher;

use domgym_env::text::StableHasher;

/// `base` is another key, or a small number that keeps one sort of key apart from the others.
pub(super) fn key(base: u32, texts: &[&str]) -> u32 {
    let mut hasher = StableHasher::default();
    hasher.number(base.into());
    for text in texts {
        hasher.text(text);
    }
    hasher.finish() as u32
}

//! Word vectors, which put words of like meaning close together in any of several languages.
//!
//! `models/words.md` describes the table and its format.

use xxhash_rust::xxh3::xxh3_64;

const TABLE: &[u8] = include_bytes!("../../../models/words.bin");
const HEADER_LENGTH: usize = 24;
const DIMENSIONS: usize = 96;
const WORDS: usize = (TABLE.len() - HEADER_LENGTH) / (4 + DIMENSIONS);
/// A text is known by its first words.
const MOST_WORDS: usize = 12;

/// The meaning of a word or a text. It has length 1, or 0 if no word of it is known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Vector([f32; DIMENSIONS]);

impl Vector {
    pub const UNKNOWN: Self = Self([0.0; DIMENSIONS]);

    /// The mean of `words`, which are in lower case.
    pub fn of<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let mut sum = Self::UNKNOWN;
        for entry in words.into_iter().take(MOST_WORDS).filter_map(entry_of) {
            sum.0.iter_mut().zip(entry).for_each(|(sum, byte)| *sum += f32::from(*byte as i8));
        }
        let length = sum.similarity(&sum).sqrt().max(1.0);
        Self(sum.0.map(|value| value / length))
    }

    /// The cosine of the angle between the two.
    pub fn similarity(&self, other: &Self) -> f32 {
        // Eight sums side by side, which the compiler may not make of one.
        let mut sums = [0.0; 8];
        for (own, other) in self.0.chunks_exact(8).zip(other.0.chunks_exact(8)) {
            (0..8).for_each(|lane| sums[lane] += own[lane] * other[lane]);
        }
        sums.iter().sum()
    }

    /// Its first components, which say the most, scaled to fill a column's range.
    pub fn leading(&self, count: usize) -> impl Iterator<Item = f32> {
        self.0[..count].iter().map(|value| 3.0 * value)
    }
}

pub(super) fn is_known(word: &str) -> bool {
    entry_of(word).is_some()
}

fn entry_of(word: &str) -> Option<&'static [u8]> {
    let (keys, entries) = TABLE[HEADER_LENGTH..].split_at(4 * WORDS);
    let key = xxh3_64(word.as_bytes()) as u32;
    let index = keys.as_chunks().0.binary_search_by_key(&key, |bytes| u32::from_le_bytes(*bytes)).ok()?;
    Some(&entries[index * DIMENSIONS..][..DIMENSIONS])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_the_format_that_is_read() {
        let sizes = [WORDS as u32, DIMENSIONS as u32].map(u32::to_le_bytes).concat();
        assert_eq!(TABLE[..HEADER_LENGTH], [b"domgym words 1\n\0", &sizes[..]].concat());
    }

    #[test]
    fn words_of_like_meaning_are_close_in_any_language() {
        let similarity = |a, b| Vector::of([a]).similarity(&Vector::of([b]));
        for near in ["delete", "删除", "löschen", "supprimer"] {
            assert!(similarity("remove", near) > 0.5, "{near}");
            assert!(similarity("basket", near) < 0.3, "{near}");
        }
        assert_eq!(Vector::of(["qzxv"]), Vector::UNKNOWN);
    }
}

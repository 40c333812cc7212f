//! Tags: made-up words, such as `Zqbakote`, by which a typed value is recognised wherever the app shows it.

use std::borrow::Cow;

use rand::{Rng, RngExt};
use regex::{Captures, Regex, regex};

const CONSONANTS: &[u8] = b"bdfgklmnprstvz";
const VOWELS: &[u8] = b"aeiou";

/// The element that a value may hold to see whether it is taken as markup. It does nothing, and no sanitiser allows it.
pub const MARKER_ELEMENT: &str = "x-mark";

fn pattern() -> &'static Regex {
    regex!("(?i-u)zq(?:[bdfgklmnprstvz][aeiou]){3}")
}

/// A new tag, in lower case.
pub(crate) fn new_tag(rng: &mut impl Rng) -> String {
    let letters = [CONSONANTS, VOWELS].into_iter().cycle().take(6);
    "zq".chars()
        .chain(letters.map(|letters| char::from(letters[rng.random_range(..letters.len())])))
        .collect()
}

/// The tags in `text`, in lower case.
pub fn tags_in(text: &str) -> impl Iterator<Item = String> {
    pattern().find_iter(text).map(|found| found.as_str().to_ascii_lowercase())
}

/// `text` with each tag replaced by what `replace` gives for its lower case. Capitals stay where they were.
pub fn replace_tags(text: &str, mut replace: impl FnMut(&str) -> Option<String>) -> Cow<'_, str> {
    pattern().replace_all(text, |found: &Captures| {
        let old = &found[0];
        let Some(new) = replace(&old.to_ascii_lowercase()) else { return old.to_owned() };
        let cased =
            |(old, new): (char, char)| if old.is_uppercase() { new.to_ascii_uppercase() } else { new };
        old.chars().zip(new.chars()).map(cased).collect()
    })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_tag_is_found_in_any_case_and_replaced_in_that_case() {
        let tag = new_tag(&mut ChaCha8Rng::seed_from_u64(1));
        assert_eq!(Vec::from_iter(tags_in(&format!("a={}%20b", tag.to_uppercase()))), [tag]);
        let replaced = replace_tags("Zqbabebi, ZQBABEBI, zqdododo", |old| {
            (old == "zqbabebi").then(|| "zqtutatu".into())
        });
        assert_eq!(replaced, "Zqtutatu, ZQTUTATU, zqdododo");
    }
}

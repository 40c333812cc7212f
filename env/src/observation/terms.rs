//! Cuts text into terms: words, and quantities such as a whole date.

use std::cmp::Ordering;

use super::lexicon::{cardinal, is_minor};
use super::vectors::{Vector, is_known};
use crate::quantity::{Notation, Quantity};
use crate::text::{is_ideograph, plain_word, word_spans};

/// In characters, for a script without spaces.
const LONGEST_WORD: usize = 4;

#[derive(Debug, Clone)]
pub(super) struct Term<'a> {
    /// In bytes.
    pub start: usize,
    /// As written.
    pub text: &'a str,
    /// In lower case. A handle keeps its `@`.
    pub key: String,
    pub quantity: Option<Quantity>,
}

impl Term<'_> {
    /// Whether it is a word such as "the", which says little by itself.
    pub fn is_minor(&self) -> bool {
        is_minor(&self.key)
    }

    /// The same word, or the same quantity however it is written.
    pub fn is_same(&self, other: &Term) -> bool {
        match (self.quantity, other.quantity) {
            (Some(a), Some(b)) => {
                (a.unit == b.unit || a.is_number()) && a.compare(b) == Some(Ordering::Equal)
            }
            _ => self.key == other.key,
        }
    }
}

pub(super) fn terms(text: &str, notation: Notation) -> impl Iterator<Item = Term<'_>> {
    let (mut quantities, mut words) = (notation.find(text).peekable(), word_spans(text).peekable());
    std::iter::from_fn(move || {
        let (mut start, word) = words.next()?;
        let mut end = start + word.len();
        let found = quantities.next_if(|(bytes, _)| bytes.start < end);
        if let Some((bytes, _)) = &found {
            (start, end) = (start.min(bytes.start), end.max(bytes.end));
        } else if word.starts_with(is_ideograph) {
            let ends = text[start..].char_indices().take(LONGEST_WORD).take_while(|(_, c)| is_ideograph(*c));
            let ends = ends.map(|(at, c)| start + at + c.len_utf8());
            end = ends.filter(|end| is_known(&text[start..*end])).last().unwrap_or(end).max(end);
        } else if text[..start]
            .strip_suffix('@')
            .is_some_and(|before| !before.ends_with(char::is_alphanumeric))
        {
            start -= 1;
        }
        while let Some((at, word)) = words.next_if(|(at, _)| *at < end) {
            end = end.max(at + word.len());
        }
        let key = plain_word(&text[start..end]);
        let quantity = found.map(|(_, quantity)| quantity).or_else(|| cardinal(&key).map(Quantity::number));
        Some(Term { start, text: &text[start..end], key, quantity })
    })
}

/// What `terms` mean together. Minor words count only if there are no others.
pub(super) fn meaning_of(terms: &[Term]) -> Vector {
    let all_minor = terms.iter().all(Term::is_minor);
    Vector::of(terms.iter().filter(|term| all_minor || !term.is_minor()).map(|term| term.key.as_str()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cut(text: &str) -> Vec<&str> {
        terms(text, Notation::default()).map(|term| term.text).collect()
    }

    #[test]
    fn a_quantity_a_handle_and_a_chinese_word_are_each_one_term() {
        assert_eq!(
            cut("Pay @ann's $1,200 by May 3, 2030!"),
            ["Pay", "@ann", "s", "$1,200", "by", "May 3, 2030"]
        );
        assert_eq!(cut("请删除订单 a@b.c (-1,2) 5s"), ["请", "删除", "订单", "a", "b", "c", "-1", "2", "5s"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn terms_are_pieces_of_their_text(text in "([0-9]{1,4}|[-@/:$ é删除\u{301}]|May ){0,14}") {
            for term in terms(&text, Notation::default()) {
                prop_assert!(!term.text.is_empty() && text[term.start..].starts_with(term.text));
            }
        }
    }
}

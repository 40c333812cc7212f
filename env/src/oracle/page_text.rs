//! Finds and quotes text on a page, for the oracles that read it.

use crate::page::Page;

/// The words that an excerpt has on each side.
const MARGIN: usize = 8;

/// The page's text, and the messages and dialogs that came and went.
pub(super) fn texts_of(page: &Page) -> impl Iterator<Item = &String> {
    [&page.text].into_iter().chain(&page.notices)
}

/// The part of `text` at `at` with the words around it. Whole words, so that no secret is cut in two.
pub(super) fn excerpt(text: &str, at: usize, length: usize) -> String {
    let start = text[..at].rmatch_indices(' ').nth(MARGIN).map_or(0, |(space, _)| space + 1);
    let rest = &text[at + length..];
    let end = at + length + rest.match_indices(' ').nth(MARGIN).map_or(rest.len(), |(space, _)| space);
    text[start..end].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_keeps_whole_words_around() {
        let text = "a b c d e f g h i j X k l m n o p q r s t";
        assert_eq!(excerpt(text, text.find('X').unwrap(), 1), "c d e f g h i j X k l m n o p q r");
    }
}

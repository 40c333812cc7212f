//! What a page gives away by what it shows.

use crate::page::Page;
use crate::page::{EvidenceSource, Signal, SignalKind};

const BAD_TEXTS: [&str; 3] = ["undefined", "NaN", "[object Object]"];
/// The words that an excerpt has on each side.
const MARGIN: usize = 8;

pub(super) fn blank_page(page: &Page, is_start: bool) -> Signal {
    let message = if is_start { "the start page stays blank" } else { "the page went blank" };
    let shown = format!("{} shows no text, control or picture", page.url);
    Signal::on_page(SignalKind::BlankPage, message, &page.url).backed_by(EvidenceSource::Page, shown)
}

/// A signal for each of JavaScript's words for a missing value that shows, unless the agent typed it.
pub(super) fn bad_texts(page: &Page, was_typed: impl Fn(&str) -> bool) -> Vec<Signal> {
    let signal = |word: &str| {
        let values = page.controls.iter().map(|control| &control.value);
        let found = texts_of(page).chain(values).find_map(|text| {
            let stands_alone = |at: &usize| {
                !text[..*at].ends_with(char::is_alphabetic)
                    && !text[at + word.len()..].starts_with(|next: char| next.is_ascii_alphabetic())
            };
            let at = text.match_indices(word).map(|(at, _)| at).find(stands_alone)?;
            Some(excerpt(text, at, word.len()))
        });
        let found = found.filter(|_| !was_typed(word))?;
        let signal = Signal::on_page(SignalKind::BadText, format!("the page shows {word}"), &page.url);
        Some(signal.backed_by(EvidenceSource::Page, found))
    };
    BAD_TEXTS.into_iter().filter_map(signal).collect()
}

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

    fn messages(text: &str) -> Vec<String> {
        let page = Page { text: text.into(), ..Page::default() };
        bad_texts(&page, |_| false).into_iter().map(|signal| signal.message).collect()
    }

    #[test]
    fn only_whole_words_count() {
        assert_eq!(
            messages("Total $NaN for undefined元"),
            ["the page shows undefined", "the page shows NaN"]
        );
        assert!(messages("NaNoWriMo, isNaN, Undefined, nan").is_empty());
    }

    #[test]
    fn an_excerpt_keeps_whole_words_around() {
        let text = "a b c d e f g h i j X k l m n o p q r s t";
        assert_eq!(excerpt(text, text.find('X').unwrap(), 1), "c d e f g h i j X k l m n o p q r");
    }
}

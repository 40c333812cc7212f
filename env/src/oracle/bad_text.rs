//! A page that shows `undefined`, `NaN` or `[object Object]`.

use super::page_text::{excerpt, texts_of};
use crate::page::{EvidenceSource, Page, Signal, SignalKind};

const BAD_TEXTS: [&str; 3] = ["undefined", "NaN", "[object Object]"];

/// A signal for each of JavaScript's words for a missing value that shows, unless the agent typed it.
pub(super) fn check(page: &Page, was_typed: impl Fn(&str) -> bool) -> Vec<Signal> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(text: &str) -> Vec<String> {
        let page = Page { text: text.into(), ..Page::default() };
        check(&page, |_| false).into_iter().map(|signal| signal.message).collect()
    }

    #[test]
    fn only_whole_words_count() {
        assert_eq!(
            messages("Total $NaN for undefined元"),
            ["the page shows undefined", "the page shows NaN"]
        );
        assert!(messages("NaNoWriMo, isNaN, Undefined, nan").is_empty());
    }
}

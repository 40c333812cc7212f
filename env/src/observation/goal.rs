//! A task's instruction: how text matches it, and which of its spans can be typed.

use super::lexicon::ordinal;
use crate::text::{plain_word, word_spans, words};

const QUOTES: [(char, char); 4] = [('"', '"'), ('“', '”'), ('「', '」'), ('《', '》')];
const LONGEST_SPAN_WORDS: usize = 4;
const MOST_WORDS: usize = 200;
/// So many words before a span say what it is for: `the password "x"`.
const LEAD_WORDS: usize = 2;

#[derive(Debug)]
pub(super) struct Goal<'a> {
    text: &'a str,
    /// Each word in lower case, with its start in bytes.
    words: Vec<(usize, String)>,
    /// What stands between quotation marks, with its start.
    quoted: Vec<(usize, &'a str)>,
}

/// How a piece of text matches the goal.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Match {
    /// The share of its words that the goal has.
    pub share: f32,
    /// The index of the goal's word at which all its words stand in a row.
    pub at: Option<usize>,
    /// Whether it stands there letter for letter, case included.
    pub exact: bool,
    /// Whether it is all of a quotation.
    pub quoted: bool,
    /// Whether it has all the words of a quotation in a row, and perhaps more.
    pub holds_quotation: bool,
}

impl<'a> Goal<'a> {
    pub fn new(text: &'a str) -> Self {
        let words =
            word_spans(text).take(MOST_WORDS).map(|(start, word)| (start, plain_word(word))).collect();
        let mut quoted = Vec::new();
        let mut from = 0;
        while let Some((start, close)) = text[from..].char_indices().find_map(|(index, c)| {
            QUOTES.iter().find(|(open, _)| *open == c).map(|(_, close)| (from + index + c.len_utf8(), *close))
        }) {
            let Some(length) = text[start..].find(close) else { break };
            quoted.extend((length > 0).then(|| (start, &text[start..start + length])));
            from = start + length + close.len_utf8();
        }
        Self { text, words, quoted }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    /// What stands between quotation marks.
    pub fn quotations(&self) -> impl Iterator<Item = &'a str> {
        self.quoted.iter().map(|(_, text)| *text)
    }

    /// Whether byte `at` stands between quotation marks.
    pub fn is_quoted_at(&self, at: usize) -> bool {
        self.quoted.iter().any(|(start, text)| (*start..start + text.len()).contains(&at))
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        self.words.iter().map(|(_, word)| word.as_str())
    }

    pub fn matches(&self, text: &str) -> Match {
        let own = words(text);
        let quoted = self.quoted.iter().any(|(_, quotation)| *quotation == text);
        if own.is_empty() {
            return Match { quoted, ..Match::default() };
        }
        let known = own.iter().filter(|word| self.words().any(|other| other == *word)).count();
        let at = self.words.windows(own.len()).position(|row| row.iter().map(|(_, word)| word).eq(&own));
        Match {
            share: known as f32 / own.len() as f32,
            at,
            exact: at.is_some() && self.text.contains(text),
            quoted,
            holds_quotation: self.quoted.iter().any(|(start, quotation)| {
                let inner = &self.words[self.word_at(*start)..self.word_at(start + quotation.len())];
                !inner.is_empty()
                    && own.windows(inner.len()).any(|row| inner.iter().map(|(_, word)| word).eq(row))
            }),
        }
    }

    /// The index of the first word at or after byte `start`.
    pub fn word_at(&self, start: usize) -> usize {
        self.words.partition_point(|(at, _)| *at < start)
    }

    /// The words just before word `index`.
    pub fn lead(&self, index: usize) -> impl Iterator<Item = &str> {
        self.words[index.saturating_sub(LEAD_WORDS)..index].iter().map(|(_, word)| word.as_str())
    }

    /// Word `index`, if there is one.
    pub fn word(&self, index: usize) -> Option<&str> {
        self.words.get(index).map(|(_, word)| word.as_str())
    }

    /// Whether word `index` stands between quotation marks.
    pub fn is_quoted(&self, index: usize) -> bool {
        self.words.get(index).is_some_and(|(at, _)| self.is_quoted_at(*at))
    }

    /// Whether word `index` begins with a capital.
    pub fn is_capital(&self, index: usize) -> bool {
        self.words.get(index).is_some_and(|(at, _)| self.text[*at..].starts_with(char::is_uppercase))
    }

    /// The places in an order that it names, from 1 on.
    pub fn ordinals(&self) -> Vec<usize> {
        let after = std::iter::once("").chain(self.words());
        after.zip(self.words()).filter_map(|(before, word)| ordinal(before, word)).collect()
    }

    /// What stands between its spaces, as written but for the punctuation around it.
    pub fn tokens(&self) -> impl Iterator<Item = &'a str> {
        tokens_of(self.text).take(MOST_WORDS)
    }

    /// At most `limit` spans with their starts, in the goal's order. Quotations are preferred, then
    /// single words, then longer runs.
    pub fn spans(&self, limit: usize) -> Vec<(usize, &'a str)> {
        let text = self.text;
        let tokens: Vec<(usize, &str)> =
            self.tokens().map(|token| (token.as_ptr() as usize - text.as_ptr() as usize, token)).collect();
        let runs = (2..=LONGEST_SPAN_WORDS).flat_map(|length| tokens.windows(length)).filter_map(|run| {
            let ((start, _), (last_start, last)) = (run[0], run[run.len() - 1]);
            let span = &text[start..last_start + last.len()];
            (!span.contains(['"', ',', '“', '”'])).then_some((start, span))
        });
        let mut spans: Vec<(usize, &str)> = Vec::new();
        for span in
            self.quoted.iter().chain(&tokens).copied().chain(word_spans(text).take(MOST_WORDS)).chain(runs)
        {
            if spans.len() < limit && spans.iter().all(|(_, other)| *other != span.1) {
                spans.push(span);
            }
        }
        spans.sort_by_key(|(start, span)| (*start, span.len()));
        spans
    }
}

pub(super) fn tokens_of(text: &str) -> impl Iterator<Item = &str> {
    let edge = |c: char| ",.;:!?()\"'“”，。：".contains(c);
    text.split_whitespace().map(move |token| token.trim_matches(edge)).filter(|token| !token.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn matching_tells_exact_from_loose() {
        let goal = Goal::new("Click on the \"Ok\" button.");
        let loose = Match { share: 1.0, at: Some(3), holds_quotation: true, ..Match::default() };
        assert_eq!(goal.matches("Ok"), Match { exact: true, quoted: true, ..loose });
        assert_eq!(goal.matches("ok"), loose);
        assert_eq!(goal.matches("ok then"), Match { share: 0.5, at: None, ..loose });
        assert_eq!(goal.matches("okay button"), Match { share: 0.5, ..Match::default() });
    }

    #[test]
    fn quotations_are_the_last_spans_to_be_left_out() {
        let goal = Goal::new("Enter the name \"Ada L.\" and the code “x-9”, then press OK.");
        let texts = |limit| goal.spans(limit).into_iter().map(|(_, span)| span).collect::<Vec<_>>();
        assert_eq!(texts(2), ["Ada L.", "x-9"]);
        assert!(["OK", "press OK"].iter().all(|span| texts(60).contains(span)));
    }

    #[test]
    fn ordinals_are_read_in_words_and_in_figures() {
        assert_eq!(
            Goal::new("The Third of 7, the 21st, 第二 and 第5, but not north").ordinals(),
            [3, 21, 2, 5]
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn spans_are_pieces_of_the_goal(text in "[a-c \"“”,.请🚀]{0,40}", limit in 0..20usize) {
            let spans = Goal::new(&text).spans(limit);
            prop_assert!(spans.len() <= limit);
            for (start, span) in spans {
                prop_assert!(!span.is_empty() && text[start..].starts_with(span));
            }
        }
    }
}

//! Text from pages, in any script: splitting, hashing, folding and showing it safely.

use std::borrow::Cow;
use std::hash::Hasher;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use percent_encoding::percent_decode_str;

const QUOTE_LENGTH: usize = 60;

/// The lower-case words of `text`. Each Chinese or Japanese character counts as a word.
pub fn words(text: &str) -> Vec<String> {
    word_spans(text).map(|(_, word)| plain_word(word)).collect()
}

/// `word` in lower case, and the same however its accents are encoded or how wide its letters are.
pub fn plain_word(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    ComposingNormalizerBorrowed::new_nfkc().normalize(word).to_lowercase()
}

/// The first letters of `word`, which its inflections share.
pub(crate) fn stem(word: &str) -> &str {
    word.char_indices().nth(4).map_or(word, |(end, _)| &word[..end])
}

/// `text` in double quotes, cut to a readable length, and safe to print on a terminal.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", printable(&shorten(text, QUOTE_LENGTH)).replace('"', "\\\""))
}

/// `text` cut to at most `length` characters, with an ellipsis if anything was cut.
pub fn shorten(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        None => text.to_owned(),
        Some(_) => text.chars().take(length.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// `text` on one line, without the characters that would command a terminal or reorder its output.
pub fn printable(text: &str) -> String {
    let shown = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    text.chars().map(shown).collect()
}

/// Whether `c` belongs to a script that is written without spaces.
pub(crate) fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

/// Each word of `text` as written, with its start in bytes.
pub(crate) fn word_spans(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = chars.find(|(_, c)| c.is_alphanumeric())?;
        let is_mark = |c: char| !c.is_ascii() && CanonicalCombiningClassMapBorrowed::new().get_u8(c) != 0;
        let goes_on =
            |c: char| is_mark(c) || (c.is_alphanumeric() && !is_ideograph(c) && !is_ideograph(first));
        while chars.next_if(|(_, c)| goes_on(*c)).is_some() {}
        let end = chars.peek().map_or(text.len(), |(index, _)| *index);
        Some((start, &text[start..end]))
    })
}

/// `text` with `#` for each word that holds a digit: counts, dates, ids and hashes.
pub fn fold_variable_parts(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, word) in word_spans(text).filter(|(_, word)| word.contains(char::is_numeric)) {
        let gap = &text[copied..start];
        // The groups of a date, a decimal or a UUID are one part, however many there are.
        if !(folded.ends_with('#') && matches!(gap, "-" | "." | "," | ":")) {
            folded.push_str(gap);
            folded.push('#');
        }
        copied = start + word.len();
    }
    folded + &text[copied..]
}

/// As [`fold_variable_parts`], for text that may hold an address. The digits of `%C3%BC` are no id.
pub fn fold_address(text: &str) -> String {
    fold_variable_parts(&printable(&percent_decoded(text)))
}

pub(crate) fn percent_decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// FNV-1a with a final mix. Features, ids and seeds are stored, so their hash must never change.
#[derive(Debug, Clone, Copy)]
pub struct StableHasher(u64);

impl Default for StableHasher {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl StableHasher {
    /// Adds `text`, set off from whatever follows.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.write(text.as_bytes());
        self.write(&[0xff]);
        self
    }

    /// Adds `number`.
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.write(&number.to_le_bytes());
        self
    }
}

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(0x0000_0100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        let mixed = (self.0 ^ (self.0 >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ (mixed >> 29)
    }
}

/// The stable hash of one string.
pub(crate) fn hash(text: &str) -> u64 {
    StableHasher::default().text(text).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_in_any_script() {
        assert_eq!(words("Sign-up: 提交订单 Größe2"), ["sign", "up", "提", "交", "订", "单", "größe2"]);
    }

    #[test]
    fn a_word_is_the_same_however_it_is_encoded() {
        assert_eq!(words("Re\u{301}sume\u{301} ＯＫ ﬁle か\u{3099}き"), ["résumé", "ok", "file", "が", "き"]);
    }

    #[test]
    fn variable_parts_are_folded() {
        assert_eq!(fold_variable_parts("row 12 of 2031-03-01, id 9f3a-77b1."), "row # of #, id #.");
        assert_eq!(fold_variable_parts("/items/12/parts/7"), "/items/#/parts/#");
    }

    #[test]
    fn an_address_keeps_its_escaped_names() {
        assert_eq!(fold_address("/%E8%AE%A2%E5%8D%95/12"), "/订单/#");
        assert_eq!(fold_address("/parts/Gr%C3%BCn%20Tee%207"), "/parts/Grün Tee #");
        assert_eq!(fold_address("/a%1B/%FF/50%"), "/a\u{fffd}/\u{fffd}/#%");
    }

    #[test]
    fn quoted_text_cannot_command_a_terminal() {
        assert_eq!(quote("a\x1b[2J\n\"b\""), "\"a\u{fffd}[2J \\\"b\\\"\"");
        assert_eq!(shorten("日本語です", 3), "日本…");
    }
}

//! Splits JavaScript into tokens.
//!
//! It is also given TypeScript, JSX and single-file components, as source maps hold them. So it refuses
//! nothing, and a quotation that is never closed ends with its line.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// A name or a keyword.
    Word,
    /// What stands between the quotes of a string, a part of a template, or a regular expression.
    Text,
    Number,
    /// One character, or `=>`.
    Sign,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    /// In bytes.
    pub start: usize,
    pub begins_line: bool,
}

impl Token<'_> {
    pub fn is(&self, sign: &str) -> bool {
        self.kind == Kind::Sign && self.text == sign
    }

    pub fn is_word(&self, words: &[&str]) -> bool {
        self.kind == Kind::Word && words.contains(&self.text)
    }

    pub fn may_end_expression(&self) -> bool {
        match self.kind {
            Kind::Sign => matches!(self.text, ")" | "]" | "}"),
            _ => !self.is_word(&[
                "return", "typeof", "case", "in", "of", "void", "else", "throw", "yield", "await",
            ]),
        }
    }
}

pub(crate) fn split(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut begins_line) = (Vec::<Token>::new(), 0, true);
    // For each open brace, whether a template goes on after it.
    let mut braces = Vec::new();
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        let until = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let skipped = match () {
            () if first.is_whitespace() => first.len_utf8(),
            () if rest.starts_with("//") => until("\n"),
            () if rest.starts_with("/*") => until("*/"),
            () => 0,
        };
        if skipped > 0 {
            begins_line |= rest[..skipped].contains('\n');
            start += skipped;
            continue;
        }
        // `</` and `/>` close tags.
        let may_be_pattern = tokens.last().is_none_or(|last| !last.may_end_expression() && !last.is("<"));
        let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        let resumes_template = first == '}' && braces.pop() == Some(true);
        let (kind, text, length) = match first {
            '"' | '\'' => quoted(rest),
            '/' if may_be_pattern && !rest.starts_with("/>") => quoted(rest),
            _ if first == '`' || resumes_template => {
                let part = quoted(rest);
                braces.extend(rest[1 + part.1.len()..].starts_with("${").then_some(true));
                part
            }
            _ if is_in_word(first) => {
                let word = &rest[..rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())];
                (if first.is_ascii_digit() { Kind::Number } else { Kind::Word }, word, word.len())
            }
            _ => {
                braces.extend((first == '{').then_some(false));
                let length = if rest.starts_with("=>") { 2 } else { first.len_utf8() };
                (Kind::Sign, &rest[..length], length)
            }
        };
        tokens.push(Token { kind, text, start, begins_line });
        (start, begins_line) = (start + length, false);
    }
    tokens
}

/// The text that the first character of `rest` opens, and its length with both delimiters.
fn quoted(rest: &str) -> (Kind, &str, usize) {
    let bytes = rest.as_bytes();
    let closing = if bytes[0] == b'}' { b'`' } else { bytes[0] };
    let (mut at, mut is_in_class) = (1, false);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'[' | b']' if closing == b'/' => is_in_class = *byte == b'[',
            b'$' if closing == b'`' && bytes.get(at + 1) == Some(&b'{') => {
                return (Kind::Text, &rest[1..at], at + 2);
            }
            b'\n' if closing != b'`' => return (Kind::Text, &rest[1..at], at),
            _ if *byte == closing && !is_in_class => return (Kind::Text, &rest[1..at], at + 1),
            _ => {}
        }
        at += 1;
    }
    (Kind::Text, &rest[1..], rest.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(source: &str) -> String {
        split(source).iter().map(|token| token.text).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn brackets_in_texts_and_comments_are_no_signs() {
        assert_eq!(texts("a = '{\\'' /* ( */ + \"}\" // [\nb"), "a|=|{\\'|+|}|b");
        assert_eq!(texts("`a${ {b}.c }d`;e"), "a|{|b|}|.|c|d|;|e");
        assert_eq!(texts("a / b; c(/[/(]/g)"), "a|/|b|;|c|(|[/(]|g|)");
        assert_eq!(texts("<p>Don't {\n</p>"), "<|p|>|Don|t {|<|/|p|>");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_text_is_split_in_order(source in r#"[aé1 \n'"`/*\\${}\[\]=>]{0,30}"#) {
            prop_assert!(split(&source).windows(2).all(|pair| pair[0].start < pair[1].start));
        }
    }
}

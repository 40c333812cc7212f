//! The user's patterns for noise, which is counted and never reported.

use domgym_env::SignalKind;
use domgym_env::text::quote;
use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};

#[derive(Debug, Default)]
pub struct Ignore(Vec<Regex>);

impl Ignore {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            let wrong = |cause: &str| {
                Error::usage(format!("the ignore pattern {} is wrong: {cause}", quote(pattern)))
                    .with_hint("it is a regular expression: put a backslash before each of ( ) [ ] * + ? |")
            };
            match RegexBuilder::new(pattern).case_insensitive(true).build() {
                Ok(regex) if regex.is_match("") => Err(wrong("it would ignore everything")),
                Ok(regex) => Ok(regex),
                Err(error) => Err(wrong(&crate::text::regex_problem(&error))),
            }
        };
        patterns.iter().map(compile).collect::<Result<_>>().map(Self)
    }

    /// The first pattern that is found in the message, in `kind: message` or in the place.
    pub fn matching(&self, kind: SignalKind, message: &str, place: &str) -> Option<&str> {
        let line = format!("{}: {message}", kind.name());
        let matches = |regex: &&Regex| [message, &line, place].iter().any(|text| regex.is_match(text));
        self.0.iter().find(matches).map(Regex::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_kind_the_message_or_the_place() {
        let ignore = Ignore::new(&["^hang:".into(), "^resizeobserver".into(), "vendor/".into()]).unwrap();
        let matching = |kind, message, place| ignore.matching(kind, message, place);
        assert_eq!(matching(SignalKind::Hang, "frozen", ""), Some("^hang:"));
        assert_eq!(matching(SignalKind::Exception, "ResizeObserver loop", ""), Some("^resizeobserver"));
        assert_eq!(matching(SignalKind::Exception, "no row", "/vendor/a.js:1:1"), Some("vendor/"));
        assert_eq!(matching(SignalKind::Exception, "no row", "/app.js:1:1"), None);
    }

    #[test]
    fn a_broken_or_boundless_pattern_is_refused() {
        let message = |pattern: &str| Ignore::new(&[pattern.into()]).unwrap_err().message;
        assert_eq!(message("a(b"), "the ignore pattern \"a(b\" is wrong: unclosed group");
        assert!(message("noise|").contains("everything"));
    }
}

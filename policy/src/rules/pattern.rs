//! Matching text against phrases, word lists and regular expressions, in any script.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use domgym_env::text::{printable, quote, words};
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// The closeness of a match that covers next to none of the text: at its start, and further in.
const LEADING: f32 = 0.85;
const INNER: f32 = 0.6;

/// Word lists by name.
pub(super) type WordLists = BTreeMap<String, Vec<String>>;

/// Alternatives, each a phrase, a `$list` or a `/regular expression/`. It matches nothing until compiled.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub(super) struct Pattern {
    entries: Vec<String>,
    by_first_word: HashMap<String, Vec<Vec<String>>>,
    /// Entries with no word in them, such as `×`. They match only the whole text.
    symbols: Vec<String>,
    expressions: Vec<Regex>,
}

/// Text that is split into words once, and only if a pattern asks.
#[derive(Debug)]
pub(super) struct Text<'a> {
    raw: &'a str,
    words: OnceCell<Vec<String>>,
}

impl<'a> Text<'a> {
    pub fn new(raw: &'a str) -> Self {
        Self { raw: raw.trim(), words: OnceCell::new() }
    }
}

impl From<Vec<String>> for Pattern {
    fn from(entries: Vec<String>) -> Self {
        Self { entries, ..Self::default() }
    }
}

impl Pattern {
    pub fn compile(&mut self, lists: &WordLists) -> Result<(), String> {
        for entry in std::mem::take(&mut self.entries) {
            let Some(name) = list_name(&entry) else {
                self.add(&entry)?;
                continue;
            };
            let list = lists.get(name).ok_or_else(|| unknown("word list", name, lists.keys()))?;
            for entry in list.iter() {
                self.add(entry).map_err(|cause| format!("word list {}: {cause}", quote(name)))?;
            }
        }
        Ok(())
    }

    /// How closely the best alternative matches: 1 for the whole text, less for a part of it.
    pub fn closeness(&self, text: &Text) -> Option<f32> {
        let is_symbol = self.symbols.iter().any(|symbol| symbol == text.raw);
        if is_symbol || self.expressions.iter().any(|expression| expression.is_match(text.raw)) {
            return Some(1.0);
        }
        if self.by_first_word.is_empty() {
            return None;
        }
        let all = text.words.get_or_init(|| words(text.raw));
        let matches = all.iter().enumerate().flat_map(|(start, word)| {
            let phrases = self.by_first_word.get(word).into_iter().flatten();
            phrases.filter(move |phrase| all[start..].starts_with(phrase)).map(move |phrase| {
                let least = if start == 0 { LEADING } else { INNER };
                least + (1.0 - least) * phrase.len() as f32 / all.len() as f32
            })
        });
        matches.reduce(f32::max)
    }

    pub fn matches(&self, text: &Text) -> bool {
        self.closeness(text).is_some()
    }

    fn add(&mut self, entry: &str) -> Result<(), String> {
        let entry = entry.trim();
        if list_name(entry).is_some() {
            return Err(format!("{} names another list, which only a rule can", quote(entry)));
        }
        if let Some(source) = entry.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            let expression = RegexBuilder::new(source).case_insensitive(true).build().map_err(|error| {
                // The message draws the expression over several lines, and ends with the cause.
                let message = error.to_string();
                let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("{} is not a regular expression: {cause}", quote(entry))
            })?;
            self.expressions.push(expression);
            return Ok(());
        }
        let phrase = words(entry);
        match phrase.first() {
            Some(first) => self.by_first_word.entry(first.clone()).or_default().push(phrase),
            None => self.symbols.push(entry.to_owned()),
        }
        Ok(())
    }
}

/// Says that there is no such `noun`, and which there are.
pub(super) fn unknown<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a String>) -> String {
    match known.map(|name| printable(name)).join(", ").as_str() {
        "" => format!("unknown {noun} {}; without `extends: default` there are none", quote(name)),
        known => format!("unknown {noun} {}; the {noun}s are {known}", quote(name)),
    }
}

/// A price such as `$5` is a phrase.
fn list_name(entry: &str) -> Option<&str> {
    entry.trim().strip_prefix('$').filter(|name| name.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closeness_falls_with_the_share_and_place_of_the_match() {
        let lists = WordLists::from([("save".to_owned(), vec!["save".into(), "保存".into()])]);
        let entries = ["$save", "sign up", "×", "$5", r"/^order \d+$/"];
        let mut pattern = Pattern::from(entries.map(String::from).to_vec());
        pattern.compile(&lists).unwrap();
        let cases = [
            ("SAVE", Some(100)),
            ("Sign-up!", Some(100)),
            ("Save the draft", Some(90)),
            ("Quick save", Some(80)),
            ("立即保存", Some(80)),
            (" × ", Some(100)),
            ("$5", Some(100)),
            ("Order 66", Some(100)),
            ("Saved", None),
            ("Sign in or up", None),
            ("2 × tea", None),
            ("保修存根", None),
            ("", None),
        ];
        for (text, percent) in cases {
            let closeness = pattern.closeness(&Text::new(text));
            assert_eq!(closeness.map(|closeness| (closeness * 100.0).round() as u32), percent, "{text}");
        }
    }
}

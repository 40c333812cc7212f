//! Lines of source files: those that can run, and those that have.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::Hasher;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::text::StableHasher;

/// A later line is dropped, which bounds the memory that a wrong report can take.
const LAST_LINE: u32 = 1 << 20;

/// A set of line numbers, which count from 1. It is written as `1-4,9`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Lines(Vec<u64>);

/// What is known of one file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileLines {
    /// The lines that have run.
    #[serde(skip_serializing_if = "Lines::is_empty")]
    pub ran: Lines,
    /// The lines that can run, whether or not they have.
    #[serde(skip_serializing_if = "Lines::is_empty")]
    pub runnable: Lines,
}

/// Source files by their path, which starts at the app's folder unless the file lies outside it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage(pub BTreeMap<String, FileLines>);

impl Lines {
    /// The lines of a program's `text` that hold more than a comment or brackets. It is an estimate, for a file
    /// whose language has not said which lines can run.
    pub fn of_code(text: &str) -> Self {
        const BLOCKS: [(&str, &str); 3] = [("/*", "*/"), ("\"\"\"", "\"\"\""), ("'''", "'''")];
        let mut closing = None;
        let is_code = |(_, line): &(u32, &str)| {
            let line = line.trim();
            if let Some(end) = closing {
                closing = (!line.contains(end)).then_some(end);
                return false;
            }
            if let Some((start, end)) = BLOCKS.into_iter().find(|(start, _)| line.starts_with(start)) {
                closing = (!line[start.len()..].contains(end)).then_some(end);
                return false;
            }
            // A long text that opens within a line ends on a later one.
            closing = BLOCKS[1..].iter().map(|it| it.1).find(|quotes| line.matches(quotes).count() % 2 == 1);
            let is_comment = line.starts_with("//") || line.starts_with('#') || line == "<?php";
            !is_comment && line.contains(char::is_alphanumeric)
        };
        (1..).zip(text.lines()).filter(is_code).map(|(number, _)| number).collect()
    }

    /// How many lines there are.
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `line` is one of them.
    pub fn contains(&self, line: u32) -> bool {
        self.0.get(line as usize / 64).is_some_and(|word| (word >> (line % 64)) & 1 == 1)
    }

    /// The lines, in order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        (0u32..).zip(&self.0).flat_map(|(index, word)| {
            let rests = std::iter::successors(Some(*word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|rest| *rest != 0).map(move |rest| index * 64 + rest.trailing_zeros())
        })
    }

    /// Adds the lines of `other`.
    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }

    /// Those that `other` lacks.
    pub fn without(&self, other: &Self) -> Self {
        let theirs = other.0.iter().chain(std::iter::repeat(&0));
        let mut words: Vec<u64> = self.0.iter().zip(theirs).map(|(ours, theirs)| ours & !theirs).collect();
        words.truncate(words.iter().rposition(|word| *word != 0).map_or(0, |last| last + 1));
        Self(words)
    }

    /// Those that `other` has too.
    pub fn within(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }
}

impl FromIterator<u32> for Lines {
    fn from_iter<I: IntoIterator<Item = u32>>(lines: I) -> Self {
        let mut words = Vec::new();
        for line in lines.into_iter().filter(|line| (1..=LAST_LINE).contains(line)) {
            let index = line as usize / 64;
            words.resize(words.len().max(index + 1), 0u64);
            words[index] |= 1 << (line % 64);
        }
        Self(words)
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let join = |a: (u32, u32), b: (u32, u32)| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) };
        let word = |(first, last): (u32, u32)| match first == last {
            true => first.to_string(),
            false => format!("{first}-{last}"),
        };
        f.write_str(&self.iter().map(|line| (line, line)).coalesce(join).map(word).join(","))
    }
}

impl From<Lines> for String {
    fn from(lines: Lines) -> Self {
        lines.to_string()
    }
}

impl TryFrom<String> for Lines {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut ranges = Vec::new();
        for part in text.split_terminator(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            ranges.push(first.parse::<u32>()?..=last.parse::<u32>()?.min(LAST_LINE));
        }
        Ok(ranges.into_iter().flatten().collect())
    }
}

impl FileLines {
    /// Adds what `other` knows. A line that has run can run.
    pub fn add(&mut self, other: &Self) {
        self.ran.add(&other.ran);
        self.runnable.add(&other.runnable);
        self.runnable.add(&other.ran);
    }

    /// The lines that can run and have not.
    pub fn missed(&self) -> Lines {
        self.runnable.without(&self.ran)
    }
}

impl Coverage {
    /// Whether it knows of no file.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An id for each line that has run.
    pub(crate) fn ids(&self) -> impl Iterator<Item = u64> {
        let id = |path: &str, line: u32| StableHasher::default().text(path).number(line.into()).finish();
        self.0.iter().flat_map(move |(path, file)| file.ran.iter().map(move |line| id(path, line)))
    }

    /// How many lines have run.
    pub fn count(&self) -> usize {
        self.0.values().map(|file| file.ran.len()).sum()
    }

    /// Adds what `other` knows.
    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(path, lines)| self.add_file(path, lines));
    }

    /// Adds what is known of one file.
    pub fn add_file(&mut self, path: &str, lines: &FileLines) {
        self.0.entry(path.to_owned()).or_default().add(lines);
    }

    /// What `known` lacks.
    pub fn without(&self, known: &Self) -> Self {
        let rest = |(path, ours): (&String, &FileLines)| {
            let Some(theirs) = known.0.get(path) else { return Some((path.clone(), ours.clone())) };
            let (ran, runnable) = (ours.ran.without(&theirs.ran), ours.runnable.without(&theirs.runnable));
            (!ran.is_empty() || !runnable.is_empty()).then(|| (path.clone(), FileLines { ran, runnable }))
        };
        Self(self.0.iter().filter_map(rest).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn comments_and_brackets_are_no_code() {
        let text = "<?php\n/* a\n b */\nf(\n);\n# c\n\"\"\"d\"\"\"\nx = \"\"\"e\nf\n\"\"\"\n\ng() // h";
        assert_eq!(Lines::of_code(text).to_string(), "4,8,12");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn lines_behave_as_a_set(a in btree_set(1..200u32, 0..90), b in btree_set(1..200u32, 0..90)) {
            let lines = |set: &BTreeSet<u32>| set.iter().copied().collect::<Lines>();
            let mut both = lines(&a);
            both.add(&lines(&b));
            prop_assert_eq!(both, lines(&(&a | &b)));
            prop_assert_eq!(lines(&a).without(&lines(&b)), lines(&(&a - &b)));
            prop_assert_eq!(lines(&a).within(&lines(&b)), lines(&(&a & &b)));
            prop_assert_eq!(lines(&a).iter().collect::<BTreeSet<_>>(), a.clone());
            prop_assert_eq!(Lines::try_from(lines(&a).to_string()), Ok(lines(&a)));
        }
    }
}

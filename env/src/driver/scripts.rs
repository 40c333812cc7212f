//! Which functions of the page's script files have run, and the lines of source that this comes to.

use std::collections::BTreeMap;

use crate::page::{FileLines, Lines};

const MOST_SCRIPTS: usize = 2000;
/// A file whose lines are longer than this on average is minified, and has no lines worth reporting.
const MINIFIED_LINE: usize = 250;

/// The script files that a session's pages have run, by their path.
#[derive(Debug, Clone, Default)]
pub struct Scripts(pub(crate) BTreeMap<String, ScriptFunctions>);

#[derive(Debug, Clone, Default)]
pub(crate) struct ScriptFunctions {
    /// Without the origin, if that is the start page's.
    pub address: String,
    /// Whether each function has run, by its start and end in UTF-16 units. The script's top level is one.
    pub functions: BTreeMap<(u64, u64), bool>,
}

/// A source file of the browser's.
#[derive(Debug, Clone, Default)]
pub struct BrowserSource {
    /// Its path on the server, or in a source map.
    pub name: String,
    /// `None` if the source map does not hold it.
    pub text: Option<String>,
    /// A line counts as run if the innermost function around it has.
    pub lines: FileLines,
}

impl Scripts {
    /// Adds what another session has run.
    pub fn add(&mut self, other: Self) {
        for (path, script) in other.0 {
            self.note(&path, &script.address, script.functions);
        }
    }

    pub(crate) fn note(
        &mut self,
        path: &str,
        address: &str,
        ran: impl IntoIterator<Item = ((u64, u64), bool)>,
    ) {
        if self.0.len() >= MOST_SCRIPTS && !self.0.contains_key(path) {
            return;
        }
        let script = self.0.entry(path.to_owned()).or_default();
        address.clone_into(&mut script.address);
        for (range, has_run) in ran {
            *script.functions.entry(range).or_default() |= has_run;
        }
    }
}

impl ScriptFunctions {
    /// The script as its own source. `None` if it is minified.
    pub fn as_source(&self, name: &str, text: &str) -> Option<BrowserSource> {
        if text.len() > MINIFIED_LINE * text.lines().count() {
            return None;
        }
        let (ran, starts, runnable) = (self.units_run(text)?, line_starts(text), Lines::of_code(text));
        let has_run = |(number, line): (u32, &str)| {
            let indent = line.chars().take_while(|it| it.is_whitespace()).count();
            (runnable.contains(number) && *ran.get(starts[number as usize - 1] + indent)?).then_some(number)
        };
        let ran = (1..).zip(text.lines()).filter_map(has_run).collect();
        Some(BrowserSource { name: name.into(), text: Some(text.into()), lines: FileLines { ran, runnable } })
    }

    /// For each UTF-16 unit of `text`, whether the innermost function around it has run. `None` if that is not the
    /// text which ran, as when the file has been built anew.
    pub fn units_run(&self, text: &str) -> Option<Vec<bool>> {
        let mut ran = vec![false; text.encode_utf16().count()];
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_key(|((start, end), _)| (*start, std::cmp::Reverse(*end)));
        if functions.first()?.0 != &(0, ran.len() as u64) {
            return None;
        }
        for ((start, end), has_run) in functions {
            ran.get_mut(*start as usize..*end as usize)?.fill(*has_run);
        }
        Some(ran)
    }
}

/// In UTF-16 units.
pub(crate) fn line_starts(text: &str) -> Vec<usize> {
    let breaks = text.encode_utf16().enumerate().filter(|(_, unit)| *unit == u16::from(b'\n'));
    std::iter::once(0).chain(breaks.map(|(offset, _)| offset + 1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_run_if_the_innermost_function_around_it_has() {
        let text = "a('😀');\nfunction f() {\n  b();\n}\nc();";
        let script = |end| ScriptFunctions {
            functions: [((0, end), true), ((9, 32), false)].into(),
            ..ScriptFunctions::default()
        };
        let lines = script(37).as_source("a.js", text).unwrap().lines;
        assert_eq!([lines.ran.to_string(), lines.missed().to_string()], ["1,5", "2-3"]);
        assert!(script(40).as_source("a.js", text).is_none());
    }
}

//! The file of known findings, by which CI fails on new ones only.

use std::path::{Path, PathBuf};

use domgym_env::files::read_yaml;
use domgym_env::{Signal, SignalKind};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::folder::replace_file;
use crate::report::{FORMAT, Finding, Report};

const HEADER: &str = "# Findings that do not fail a run. Delete an entry once its bug is fixed.\n";

#[derive(Debug, Default)]
pub struct Baseline {
    path: PathBuf,
    file: BaselineFile,
}

/// Other keys are let be, so that a `report.json` reads as a baseline.
#[derive(Debug, Default, Deserialize)]
struct BaselineFile {
    format: Option<u32>,
    /// Only a report has it.
    version: Option<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    findings: Option<Vec<Known>>,
    #[serde(default)]
    suspicions: Vec<Known>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Known {
    id: String,
    kind: Option<SignalKind>,
    message: Option<String>,
    place: Option<String>,
    note: Option<String>,
}

impl Baseline {
    /// Reads the file, which need not exist yet if it is to be updated.
    pub fn load(path: Option<&Path>, will_update: bool) -> Result<Self> {
        let Some(path) = path else {
            let missing = Error::usage("--update-baseline needs a file").with_hint("add --baseline FILE");
            return if will_update { Err(missing) } else { Ok(Self::default()) };
        };
        let is_blank = std::fs::metadata(path).map_or(will_update, |file| file.len() == 0);
        let file = if is_blank { BaselineFile::default() } else { read_yaml(path)? };
        let wrong = |cause: &str| Err(Error::usage(format!("{}: {cause}", path.display())));
        if file.format.is_some_and(|format| format != FORMAT) {
            return wrong(&format!("this version of domgym reads format {FORMAT} only"));
        }
        if will_update && file.version.is_some() {
            return wrong("it is a run's report, which --update-baseline does not overwrite");
        }
        Ok(Self { path: path.to_owned(), file })
    }

    pub fn lists(&self, id: &str) -> bool {
        self.entries().any(|known| known.id.trim() == id)
    }

    /// Marks what the file lists, and puts new findings first.
    pub fn mark(&self, report: &mut Report) {
        let mut all: Vec<_> = report.findings.iter_mut().chain(&mut report.suspicions).collect();
        all.iter_mut().for_each(|finding| finding.known = self.lists(&finding.id));
        // An edit above a bug changes its line, and so its id. Each entry may stand for one such finding.
        for known in self.entries() {
            let (Some(kind), Some(message), Some(place)) = (known.kind, &known.message, &known.place) else {
                continue;
            };
            let Some(wanted) = Signal::new(kind, message, "", place).likeness() else { continue };
            if all.iter().all(|finding| finding.id != known.id.trim())
                && let Some(moved) =
                    all.iter_mut().find(|it| !it.known && it.likeness().as_ref() == Some(&wanted))
            {
                moved.known = true;
            }
        }
        report.findings.sort_by_key(|finding| (!finding.confirmed, finding.known));
    }

    /// Adds what fails the marked `report` to the file, and says how many entries that was.
    pub fn update(&mut self, report: &Report) -> Result<usize> {
        let known = |finding: &Finding| Known {
            id: finding.id.clone(),
            kind: Some(finding.kind),
            message: Some(finding.message.clone()),
            place: Some(finding.place.clone()),
            note: None,
        };
        let added: Vec<_> = report.failures().map(known).collect();
        let count = added.len();
        if count == 0 && self.path.exists() {
            return Ok(0);
        }
        self.file.findings.get_or_insert_default().extend(added);
        let mut text = format!("{HEADER}format: {FORMAT}\nfindings:\n");
        for known in self.entries() {
            let fields = serde_json::json!(known);
            for key in
                ["id", "kind", "message", "place", "note"].into_iter().filter(|key| !fields[key].is_null())
            {
                text +=
                    &format!("  {} {key}: {}\n", if key == "id" { "-" } else { " " }, as_yaml(&fields[key]));
            }
        }
        replace_file(&self.path, text.as_bytes()).map(|()| count)
    }

    fn entries(&self) -> impl Iterator<Item = &Known> {
        self.file.findings.iter().flatten().chain(&self.file.suspicions)
    }
}

impl Finding {
    /// See [`Signal::likeness`].
    pub(crate) fn likeness(&self) -> Option<String> {
        Signal::new(self.kind, &self.message, "", &self.place).likeness()
    }
}

/// A JSON string is YAML too, once the characters that YAML forbids or takes for line ends are escaped.
fn as_yaml(text: &serde_json::Value) -> String {
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        _ => c.to_string(),
    };
    text.to_string().chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::{Ending, Replay};
    use crate::testing::report;

    fn confirmed(messages: &[&str]) -> Report {
        report(
            Ok(Ending::Steps),
            &messages.iter().map(|message| (*message, Replay::Reproduced)).collect::<Vec<_>>(),
        )
    }

    fn failures(file: &str, mut report: Report) -> Result<Vec<String>> {
        let saved = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&saved, file).unwrap();
        Baseline::load(Some(saved.path()), false)?.mark(&mut report);
        Ok(report.failures().map(|finding| finding.message.clone()).collect())
    }

    #[test]
    fn a_report_serves_as_a_baseline() {
        let earlier = serde_json::to_string(&confirmed(&["old"])).unwrap();
        assert_eq!(failures(&earlier, confirmed(&["old", "new"])).unwrap(), ["new"]);
    }

    #[test]
    fn an_entry_stands_for_one_finding_whose_code_has_moved() {
        let mut report = confirmed(&["no row 1", "no row 2"]);
        report.findings[1].id = "another".into();
        let file = "findings: [{id: 000000000001, kind: exception, message: no row 7, place: '/app.js:1:1'}]";
        assert_eq!(failures(file, report).unwrap(), ["no row 2"]);
    }

    #[test]
    fn an_entry_hides_no_like_bug_in_another_file_or_on_another_page() {
        for (kind, place) in [(SignalKind::Exception, "/cart.js:3:9"), (SignalKind::Hang, "/cart")] {
            let mut report = confirmed(&["stuck"]);
            report.findings[0].kind = kind;
            let file =
                format!("findings: [{{id: a, kind: {}, message: stuck, place: '{place}'}}]", kind.name());
            assert_eq!(failures(&file, report).unwrap(), ["stuck"]);
        }
    }

    #[test]
    fn an_empty_list_knows_nothing_and_another_file_is_refused() {
        for file in ["", "findings:", "format: 1\nfindings: []"] {
            assert_eq!(failures(file, confirmed(&["new"])).unwrap(), ["new"]);
        }
        assert!(failures("url: localhost", confirmed(&[])).unwrap_err().message.contains("`findings`"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::testing::seeded() })]

        #[test]
        fn any_message_is_written_and_read_back_and_notes_are_kept(message in "(?s).{0,30}[\u{80}-\u{9f}\n]") {
            let saved = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&saved, "findings: [{id: abc, note: 'ticket #7'}]").unwrap();
            Baseline::load(Some(saved.path()), true).unwrap().update(&confirmed(&[&message])).unwrap();
            let read = Baseline::load(Some(saved.path()), false).unwrap();
            let texts: Vec<_> = read.entries().map(|known| known.note.clone().or(known.message.clone())).collect();
            prop_assert_eq!(texts, [Some("ticket #7".to_owned()), Some(message)]);
        }
    }
}

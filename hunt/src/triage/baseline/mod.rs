//! The file of known findings, by which CI fails on new ones only.

mod acceptance;
mod edit;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_env::files::{read_text, read_yaml};
use domgym_env::text::printable;
use domgym_env::{Identity, Match, Signal, SignalKind};
use itertools::Itertools;
use serde::Deserialize;

pub use self::acceptance::Acceptance;
use self::acceptance::{ACCEPTED, Terms};
use self::edit::Edit;
use crate::store::format::{FORMAT, Finding, Report};

const NO_TRACEBACK: &str = "was written without a traceback";

#[derive(Debug, Default)]
pub struct Baseline {
    path: PathBuf,
    /// Those of `findings` come first.
    entries: Vec<Entry>,
    findings: usize,
}

/// How many entries an update added and removed.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Updated {
    pub added: usize,
    pub removed: usize,
}

/// Other keys are ignored, so that a `report.json` reads as a baseline.
#[derive(Debug, Default, Deserialize)]
struct BaselineFile {
    format: Option<u32>,
    /// Only a report has it.
    #[serde(alias = "missing_shards")]
    diversity: Option<serde::de::IgnoredAny>,
    #[serde(deserialize_with = "Option::deserialize")]
    findings: Option<Vec<Entry>>,
    #[serde(default)]
    suspicions: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
struct Entry {
    id: String,
    kind: Option<SignalKind>,
    message: Option<String>,
    place: Option<String>,
    #[serde(default)]
    stack: Vec<String>,
    #[serde(default)]
    identity: Vec<Identity>,
    reason: Option<serde_norway::Value>,
    until: Option<serde_norway::Value>,
    /// Whether `until` has come. It then fits no bug.
    #[serde(skip)]
    has_ended: bool,
    /// The identity that follows from the other keys, for when there is no `identity`.
    #[serde(skip)]
    described: Option<Identity>,
}

/// How well an entry fits a bug.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// It has the message, but may be about other code.
    Unsure,
    /// It would also fit a similar bug, so it counts only if no more bugs fit than there are such entries.
    Likely,
    /// As `Likely`, and the id is one that the bug has had.
    Named,
    Sure,
}

impl Baseline {
    /// Reads the file. If it is to be updated, it need not exist yet, but must be writable.
    pub fn load(path: Option<&Path>, will_update: bool) -> Result<Self> {
        let Some(path) = path else {
            let missing = Error::usage("--update-baseline needs a file").with_hint("add --baseline FILE");
            return if will_update { Err(missing) } else { Ok(Self::default()) };
        };
        let is_blank = std::fs::metadata(path).map_or(will_update, |file| file.is_file() && file.len() == 0);
        let file = if is_blank { BaselineFile::default() } else { read_yaml(path)? };
        let wrong = |cause: &str| Error::usage(format!("{}: {cause}", path.display()));
        if file.format.is_some_and(|format| format != FORMAT) {
            return Err(wrong(&format!("this version of domgym reads format {FORMAT} only")));
        }
        if will_update && file.diversity.is_some() {
            return Err(wrong("it is a run's report, which --update-baseline does not overwrite"));
        }
        if will_update {
            edit::check_writable(path).map_err(|error| wrong(&format!("cannot be written: {error}")))?;
        }
        let mut entries = file.findings.unwrap_or_default();
        let findings = entries.len();
        entries.extend(file.suspicions);
        entries.iter_mut().for_each(Entry::describe);
        Ok(Self { path: path.to_owned(), entries, findings })
    }

    /// Whether an entry fits the bug. Only [`mark`](Self::mark) can tell whether it fits others too.
    pub(crate) fn knows(&self, identity: &Identity) -> bool {
        self.entries.iter().any(|known| known.fit(identity) >= Fit::Likely)
    }

    /// Marks what the file lists, and puts new findings first. An uncertain match gets a warning.
    pub fn mark(&self, report: &mut Report) {
        let all: Vec<_> = report.all_findings().collect();
        let (bugs, covered) = self.match_up(&all);
        let is_known = |finding: usize| {
            let own = || bugs.iter().positions(|(owner, _)| *owner == finding);
            let listed: Vec<_> = own().filter(|bug| covered.iter().any(|it| it.contains(bug))).collect();
            own().all(|bug| listed.iter().any(|known| bugs[*known].1.compare(&bugs[bug].1) == Match::Same))
        };
        let known: Vec<_> = (0..all.len()).map(is_known).collect();
        let warning = |(owner, bug): &(usize, Identity)| {
            let is_like =
                |(known, own_bugs): &(&Entry, &Vec<usize>)| own_bugs.is_empty() && known.fit(bug) > Fit::None;
            let (like, _) = self.entries.iter().zip(&covered).find(is_like).filter(|_| !known[*owner])?;
            Some(format!(
                "finding {} may be the baseline's {}, but its code or caller may differ, so it counts as new; \
                 --update-baseline accepts it",
                all[*owner].id,
                printable(&like.id)
            ))
        };
        let confirmed = bugs.iter().filter(|(owner, _)| all[*owner].confirmed);
        let warnings: Vec<_> = confirmed.filter_map(warning).dedup().collect();
        report.warnings.retain(|warning| !warning.contains(" may be the baseline's "));
        report.warnings.extend(warnings);
        report.warnings.retain(|warning| !warning.contains(NO_TRACEBACK) && !warning.contains(ACCEPTED));
        report.warnings.extend(self.warnings());
        for (known, own_bugs) in self.entries.iter().zip(&covered) {
            let thrown = own_bugs.iter().map(|bug| &bugs[*bug]).filter(|(_, bug)| bug.has_traceback());
            let count = thrown.map(|(owner, _)| owner).dedup().count();
            if count > 1 && !known.identity.iter().any(Identity::has_traceback) {
                report.warnings.push(format!(
                    "the baseline's {} {NO_TRACEBACK}, so it covers {count} findings of one request; to tell them \
                     apart, delete it and pass --update-baseline",
                    printable(&known.id)
                ));
            }
        }
        for (finding, known) in report.findings.iter_mut().chain(&mut report.suspicions).zip(known) {
            finding.known = known;
        }
        report.findings.sort_by_key(|finding| (!finding.confirmed, finding.known));
    }

    /// Adds what fails the marked `report` to the file, and removes what its replays have shown to be fixed.
    pub(crate) fn update(&mut self, report: &Report) -> Result<Updated> {
        // It may have been edited during the run.
        *self = Self::load(Some(&self.path), true)?;
        let (bugs, covered) = self.match_up(&report.all_findings().collect::<Vec<_>>());
        let has_ended = |it: &&Finding| {
            self.entries[..self.findings].iter().any(|known| known.has_ended && known.id == it.id)
        };
        let (renewed, added): (Vec<_>, Vec<_>) = report.failures().partition(has_ended);
        let edit_of = |(known, own_bugs): (&Entry, &Vec<usize>)| {
            let is_fixed = report.fixed().any(|earlier| {
                let has_id = known.identity.is_empty() && known.id == earlier.id;
                has_id || earlier.identity.iter().any(|bug| known.fit(bug) >= Fit::Likely)
            });
            let identities: Vec<_> = own_bugs.iter().map(|bug| bugs[*bug].1.clone()).collect();
            // An invariant's entry with no page is for every page, which one run need not visit.
            let is_one_bug =
                identities.iter().all(|it| it.is_grouped_with(&identities[0]) && !it.is_of_invariant());
            match own_bugs.is_empty() {
                true if is_fixed => Edit::Remove,
                true if renewed.iter().any(|it| it.id == known.id) => {
                    Edit::Set(vec![("until", serde_json::Value::Null)])
                }
                false if known.identity.is_empty() && is_one_bug => Edit::Identify(identities),
                _ => Edit::Keep,
            }
        };
        let edits: Vec<_> = self.entries[..self.findings].iter().zip(&covered).map(edit_of).collect();
        if self.path.exists() && added.is_empty() && edits.iter().all(|edit| *edit == Edit::Keep) {
            return Ok(Updated::default());
        }
        self.write(&edits, &added, None)?;
        *self = Self::load(Some(&self.path), false)?;
        let removed = edits.iter().filter(|edit| **edit == Edit::Remove).count();
        Ok(Updated { added: added.len() + renewed.len(), removed })
    }

    /// Lists `finding` in the file at `path`, or gives its entry the new terms.
    pub fn accept(path: &Path, finding: &Finding, acceptance: &Acceptance) -> Result<()> {
        acceptance.validate()?;
        let baseline = Self::load(Some(path), true)?;
        let edit =
            |known: &Entry| if known.id == finding.id { Edit::Set(acceptance.keys()) } else { Edit::Keep };
        let edits = baseline.entries[..baseline.findings].iter().map(edit).collect_vec();
        let is_new = edits.iter().all(|edit| *edit == Edit::Keep);
        baseline.write(&edits, &Vec::from_iter(is_new.then_some(finding)), Some(acceptance))
    }

    /// About the entries whose time is up, or whose end is no date.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.entries.iter().filter_map(|known| known.terms().warning(&known.id))
    }

    fn write(&self, edits: &[Edit], added: &[&Finding], acceptance: Option<&Acceptance>) -> Result<()> {
        let text = if self.path.exists() { read_text(&self.path)? } else { String::new() };
        let failed =
            |cause: String| Error::could_not_run(format!("cannot update {}: {cause}", self.path.display()));
        let text =
            edit::edited(&text, &self.entries[..self.findings], edits, added, acceptance).map_err(failed)?;
        edit::write(&self.path, &text).map_err(|error| failed(error.to_string()))
    }

    /// Each identity with the position of its finding, and for each entry the identities that it covers.
    fn match_up(&self, findings: &[&Finding]) -> (Vec<(usize, Identity)>, Vec<Vec<usize>>) {
        let owned = |(owner, finding): (usize, &&Finding)| {
            finding.identities().into_iter().map(move |it| (owner, it))
        };
        let bugs: Vec<_> = findings.iter().enumerate().flat_map(owned).collect();
        let fit = |known: &Entry, (owner, bug): &(usize, Identity)| match known.identity.is_empty() {
            // The id that a report shows is sure to be that finding's, unless the entry says otherwise.
            true if !known.has_ended && known.id == findings[*owner].id && known.described.is_none() => {
                Fit::Sure
            }
            _ => known.fit(bug),
        };
        let fits: Vec<Vec<_>> =
            self.entries.iter().map(|known| bugs.iter().map(|bug| fit(known, bug)).collect()).collect();
        let best_for = |bug: usize| fits.iter().map(|row| row[bug]).fold(Fit::Likely, Fit::max);
        let best: Vec<_> = (0..bugs.len()).map(best_for).collect();
        // An entry is about the bugs that it fits best, of those that no other entry fits better.
        let candidates = |row: &Vec<Fit>| {
            let top = row.iter().max().copied();
            (0..bugs.len()).filter(|bug| row[*bug] == best[*bug] && Some(row[*bug]) == top).collect_vec()
        };
        let wanted: Vec<_> = fits.iter().map(candidates).collect();
        let granted = |(row, own): (&Vec<Fit>, &Vec<usize>)| {
            let owners = own.iter().map(|bug| bugs[*bug].0).dedup().count();
            let is_sure = own.iter().all(|bug| row[*bug] == Fit::Sure);
            let rivals = || wanted.iter().filter(|other| other.iter().any(|bug| own.contains(bug))).count();
            if is_sure || owners <= rivals() { own.clone() } else { Vec::new() }
        };
        let covered = fits.iter().zip(&wanted).map(granted).collect();
        (bugs, covered)
    }
}

impl Entry {
    fn describe(&mut self) {
        (self.id, self.has_ended) = (self.id.trim().to_owned(), self.terms().have_ended());
        if let (Some(kind), Some(message), Some(place)) = (self.kind, &self.message, &self.place) {
            let signal = Signal { stack: self.stack.clone(), ..Signal::new(kind, message, "", place) };
            self.described = Some(signal.identity());
        }
    }

    fn terms(&self) -> Terms<'_> {
        Terms { reason: self.reason.as_ref().and_then(|it| it.as_str()), until: self.until.as_ref() }
    }

    fn fit(&self, bug: &Identity) -> Fit {
        if self.has_ended {
            return Fit::None;
        }
        if !self.identity.is_empty() {
            let best = self.identity.iter().map(|known| known.compare(bug)).max();
            return match best {
                _ if bug.is_among(&self.identity) => Fit::Sure,
                Some(Match::Different) | None => Fit::None,
                Some(_) => Fit::Unsure,
            };
        }
        let Some(described) = &self.described else {
            return match bug.has_id(&self.id) {
                true if bug.is_of_invariant() || bug.id() == self.id => Fit::Sure,
                true => Fit::Named,
                false => Fit::None,
            };
        };
        // Where a request's id does not follow from its place, typed text was left out of it.
        let is_named = bug.has_id(&self.id) && (bug.is_of_script() || !described.has_id(&self.id));
        match described.compare(bug) {
            _ if bug.id() == self.id => Fit::Sure,
            Match::Same if !bug.is_of_script() || (is_named && described.is_at(bug)) => Fit::Sure,
            _ if is_named => Fit::Named,
            Match::Same => Fit::Likely,
            Match::Different => Fit::None,
            _ => Fit::Unsure,
        }
    }
}

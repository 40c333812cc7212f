//! The report of `domgym check`, as JSON, JUnit XML and HTML.

pub mod junit;
mod shard;
pub mod summary;

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::junit::{Case, Problem};
pub use self::shard::Shard;
use crate::assertions::Verdict;
use crate::error::{Error, Exit, Result};
use crate::evidence::StoredEvidence;
use crate::output::{HTML_FILE, REPORT_FILE, replace_file};
use crate::scenario::RunResult;
use crate::text::{joined, legible};

pub const STYLE: &str = include_str!("base.css");
const FORMAT: u32 = 1;
const KIND: &str = "check";
const MOST_PICTURE_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckReport {
    format: u32,
    kind: String,
    pub started: String,
    /// The worst of its runs'.
    pub verdict: Verdict,
    /// How many runs were due. There are fewer if it was interrupted.
    pub planned: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The same for all shards of the same scenarios.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    pub scenarios: Vec<RunResult>,
    evidence: Vec<StoredEvidence>,
}

/// Such as `1 failed, 2 passed`, for the `runs` that took place of those `planned`.
pub fn headline(runs: &[&RunResult], planned: usize) -> String {
    let count = |label| (runs.iter().filter(|result| result.label() == label).count(), label);
    let counts = ["failed", "unverified", "flaky", "passed", "passed (page only)"].map(count);
    let counts = counts.into_iter().chain([(planned.saturating_sub(runs.len()), "not run")]);
    let counts =
        joined(counts.filter(|(count, _)| *count > 0).map(|(count, label)| format!("{count} {label}")), ", ");
    if counts.is_empty() { "nothing to run".into() } else { counts }
}

impl CheckReport {
    pub fn new(started: String, planned: usize) -> Self {
        Self { format: FORMAT, kind: KIND.into(), started, planned, ..Self::default() }
    }

    /// The one in `folder`, if that holds this kind of report.
    pub fn read(folder: &Path) -> Option<Self> {
        let report: Self = serde_json::from_slice(&std::fs::read(folder.join(REPORT_FILE)).ok()?).ok()?;
        (report.format == FORMAT && report.kind == KIND).then_some(report)
    }

    pub fn complete(&mut self, evidence: Vec<StoredEvidence>) {
        let unfinished = (self.scenarios.len() < self.planned).then_some(Verdict::Unverified);
        let of_none = if self.shard.is_some() { Verdict::Passed } else { Verdict::Unverified };
        let verdicts = self.scenarios.iter().map(|result| result.verdict).chain(unfinished);
        (self.verdict, self.evidence) = (verdicts.max().unwrap_or(of_none), evidence);
    }

    pub fn exit(&self) -> Exit {
        let is_cut_short =
            self.scenarios.len() < self.planned || self.scenarios.iter().any(|it| it.could_not_run);
        match self.verdict {
            Verdict::Passed | Verdict::Flaky => Exit::Fine,
            Verdict::Unverified if is_cut_short => Exit::CouldNotRun,
            _ => Exit::Failed,
        }
    }

    pub fn headline(&self) -> String {
        headline(&Vec::from_iter(&self.scenarios), self.planned)
            + &self.shard.map(|shard| format!(" in shard {shard}")).unwrap_or_default()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| Error::cannot_write(folder, &error);
        let json = serde_json::to_string_pretty(self).map_err(|error| failed(&error))?;
        replace_file(&folder.join(REPORT_FILE), format!("{json}\n").as_bytes())?;
        replace_file(&folder.join("junit.xml"), self.junit().as_bytes())?;
        replace_file(&folder.join("summary.md"), self.summary().as_bytes())?;
        replace_file(&folder.join(HTML_FILE), self.html(folder).map_err(|error| failed(&error))?.as_bytes())
    }

    fn summary(&self) -> String {
        let heading = format!("## domgym check: {}", self.headline());
        let last = "`report.html` has the steps and the evidence.\n".to_owned();
        joined([heading].into_iter().chain(summary::paragraphs(self.scenarios.iter())).chain([last]), "\n\n")
    }

    pub(crate) fn junit(&self) -> String {
        junit::suite(&self.cases(), self.seconds(), &self.started)
    }

    pub fn seconds(&self) -> f64 {
        self.scenarios.iter().map(|result| result.seconds).sum()
    }

    /// An unverified run is an error in JUnit, since a skipped test would leave the build green.
    pub fn cases(&self) -> Vec<Case> {
        let case = |result: &RunResult| {
            let checks =
                result.checks.iter().map(|it| format!("{}: {}: {}", it.verdict.name(), it.check, it.message));
            let cited =
                result.evidence.iter().filter_map(|id| self.evidence.iter().find(|piece| piece.id == *id));
            let cited = cited.map(|it| format!("{} ({}, {}): {}", it.id, it.name, it.source, it.query));
            let message = result.message.clone().unwrap_or_default();
            Case {
                result: match result.verdict {
                    Verdict::Passed | Verdict::Flaky => None,
                    Verdict::Failed => Some((Problem::Failure, message)),
                    Verdict::Unverified => Some((Problem::Error, format!("unverified: {message}"))),
                },
                details: joined(checks.chain(cited), "\n"),
                flaky: result
                    .attempts
                    .iter()
                    .filter(|_| result.verdict == Verdict::Flaky)
                    .filter_map(|it| it.message.clone())
                    .collect(),
                ..Case::passed(if result.page_only { "page-only" } else { "scenario" }, result.title())
            }
        };
        let unrun = (self.scenarios.len() < self.planned).then(|| Case {
            result: Some((Problem::Error, "the run was cut short".into())),
            ..Case::passed("run", "every scenario was run".into())
        });
        self.scenarios.iter().map(case).chain(unrun).collect()
    }

    fn html(&self, folder: &Path) -> Result<String, minijinja::Error> {
        let (mut pictures, mut room) = (BTreeMap::new(), MOST_PICTURE_BYTES);
        let is_safe_name = |id: &str| id.chars().all(char::is_alphanumeric);
        for piece in self.evidence.iter().filter(|piece| piece.picture.is_some() && is_safe_name(&piece.id)) {
            let png = std::fs::read(folder.join(format!("evidence/{}.png", piece.id))).unwrap_or_default();
            if !png.is_empty() && png.len() <= room {
                room -= png.len();
                pictures.insert(&piece.id, BASE64_STANDARD.encode(png));
            }
        }
        let mut runs: Vec<_> = self.scenarios.iter().collect();
        runs.sort_by_key(|result| std::cmp::Reverse(result.verdict));
        let run = |it: &RunResult| json!({"title": it.title(), "label": it.label(), "result": it});
        let runs: Vec<_> = runs.into_iter().map(run).collect();
        let tries = self.scenarios.iter().flat_map(|it| it.attempts.iter().chain([it]));
        let of_steps: Vec<_> =
            tries.flat_map(|it| &it.steps).filter_map(|step| step.picture.as_ref()).collect();
        let context = json!({"of_steps": of_steps, "report": self, "headline": self.headline(), "runs": runs, "pictures": pictures, "style": STYLE});
        let mut templates = minijinja::Environment::new();
        templates.add_template(HTML_FILE, include_str!("report.html"))?;
        Ok(legible(&templates.get_template(HTML_FILE)?.render(minijinja::value::Serde(context))?))
    }
}

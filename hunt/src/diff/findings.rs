//! Decides which of the new build's findings the old build has too.

use domgym_check::error::{Error, Result};
use domgym_check::ignore::Ignore;
use domgym_check::settings::Settings;
use domgym_env::Match;
use rustc_hash::FxHashMap;

use super::build::named;
use super::compare::Comparison;
use super::format::{Builds, ComparedFinding};
use crate::progress::Progress;
use crate::store::format::{Finding, FixStatus, Report, Steps};
use crate::triage::Retester;
use crate::triage::baseline::Baseline;

/// By the finding's id.
#[derive(Debug, Default)]
pub struct Verdicts(FxHashMap<String, Builds>);

impl Verdicts {
    /// Replays on the old build each finding that is confirmed or would fail the run.
    pub async fn retest(
        &mut self,
        report: &Report,
        old: &Settings,
        comparison: &Comparison,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let (baseline, ignore) = (Baseline::default(), Ignore::new(&old.ignore)?);
        let mut retester = Retester::new(old, report, &baseline, &ignore)?;
        let counts =
            |finding: &&Finding| finding.confirmed || report.failures().any(|it| it.id == finding.id);
        let findings: Vec<_> = report.all_findings().filter(counts).collect();
        for (done, finding) in findings.iter().enumerate() {
            progress.finding("trying the old build", done, findings.len());
            // The shortest steps may use a control that is new, where the bug is not.
            if comparison.builds.old.bugs.iter().any(|bug| finding.is(bug)) {
                self.0.insert(finding.id.clone(), Builds::Both);
                continue;
            }
            let retest =
                retester.retest(&on_old(finding, comparison)).await.map_err(|it| named("old", it))?;
            // The same steps gave the same message, from code that has been edited since.
            let is_like = retest.last_signals().iter().any(|signal| {
                finding.identities().iter().any(|own| own.compare(&signal.identity()) != Match::Different)
            });
            let builds = match retest.outage() {
                _ if retest.status == FixStatus::StillThere || is_like => Builds::Both,
                Some(why) => return Err(named("old", Error::could_not_run(why))),
                None => Builds::New,
            };
            self.0.insert(finding.id.clone(), builds);
        }
        retester.close().await;
        Ok(())
    }

    /// Marks in `report` what the old build has too as known, and returns the findings for the diff.
    pub fn apply(&self, report: &mut Report) -> Vec<ComparedFinding> {
        let builds = |finding: &Finding| self.0.get(&finding.id).copied().unwrap_or(Builds::Unknown);
        for finding in report.findings.iter_mut().chain(&mut report.suspicions) {
            finding.known |= builds(finding) == Builds::Both;
        }
        report.findings.sort_by_key(|finding| (!finding.confirmed, finding.known));
        let compared = |finding: &Finding| ComparedFinding {
            id: finding.id.clone(),
            kind: finding.kind,
            message: finding.message.clone(),
            expected: finding.comparison.as_ref().map(|it| it.expected.clone()),
            actual: finding.comparison.as_ref().map(|it| it.actual.clone()),
            confirmed: finding.confirmed,
            builds: builds(finding),
            fails_run: builds(finding) == Builds::New && report.failures().any(|it| it.id == finding.id),
            steps: finding.steps.clone(),
        };
        let tried = report.suspicions.iter().filter(|suspicion| self.0.contains_key(&suspicion.id));
        report.findings.iter().chain(tried).map(compared).collect()
    }
}

fn on_old(finding: &Finding, comparison: &Comparison) -> Finding {
    let mut finding = finding.clone();
    let variants = finding.variants.iter_mut().map(|variant| &mut variant.steps);
    for steps in [&mut finding.steps].into_iter().chain(&mut finding.shortcut).chain(variants) {
        *steps = steps.iter().map(|step| comparison.on_old(step)).collect::<Steps>();
    }
    finding
}

//! Gives the skills `explore` and `replay` the explorer, which their own crate cannot depend on.

use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_check::ignore::Ignore;
use domgym_check::interrupt::Interrupts;
use domgym_check::settings::Settings;
use domgym_check::skills::{Exploration, FindingSummary, Hunter, Limits, Replayed, SkillServer};
use domgym_hunt::options::RunOptions;
use domgym_hunt::store::format::{Finding, Report};
use domgym_hunt::triage::Retester;
use domgym_hunt::triage::baseline::Baseline;

use crate::config::Configuration;
use crate::progress::TerminalProgress;

pub fn skill_server(
    Configuration { settings, run, .. }: Configuration,
    out: Option<PathBuf>,
) -> Result<SkillServer> {
    SkillServer::start(settings, out, Box::new(Explorer(run)))
}

struct Explorer(RunOptions);

#[async_trait::async_trait(?Send)]
impl Hunter for Explorer {
    async fn explore(
        &self,
        settings: &Settings,
        Limits { time, steps, seed }: Limits,
        out: &Path,
    ) -> Result<Exploration> {
        let (time, out) = (Some(time), Some(out.to_owned()));
        let options = RunOptions { time, confirm_time: time, steps, seed, out, ..self.0.clone() };
        let mut progress = TerminalProgress::default();
        let report = domgym_hunt::run(settings, &options, None, &mut Interrupts::none(), &mut progress)
            .await?
            .into_report()?;
        let summary = |finding: &Finding| FindingSummary {
            id: finding.id.clone(),
            kind: finding.kind.name(),
            message: finding.message.clone(),
            confirmed: finding.confirmed,
            steps: finding.steps.iter().map(|step| step.description.clone()).collect(),
        };
        Ok(Exploration {
            steps: report.steps,
            findings: report.findings.iter().map(summary).collect(),
            caveat: report
                .inconclusive(str::to_owned)
                .map(|why| why.hint.iter().fold(why.reason, |text, hint| format!("{text}; {hint}"))),
            warnings: report.warnings,
        })
    }

    fn has_finding(&self, run: &Path, id: &str) -> bool {
        Report::read(run).is_ok_and(|report| report.findings.iter().any(|finding| finding.id == id))
    }

    async fn replay(&self, mut settings: Settings, run: &Path, id: &str) -> Result<Replayed> {
        let report = Report::read(run)?;
        let finding = report.findings.iter().find(|finding| finding.id == id);
        let finding = finding.ok_or(Error::usage(format!("{} has no such finding", run.display())))?;
        settings.env.allow.push(std::mem::replace(&mut settings.env.url, report.info.url.clone()));
        let (baseline, ignore) = (Baseline::default(), Ignore::new(&settings.ignore)?);
        let replayed = Retester::new(&settings, &report, &baseline, &ignore)?.retest(finding).await?;
        Ok(Replayed { result: replayed.status.words(), obstacle: replayed.detail })
    }
}

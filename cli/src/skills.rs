//! Assembles the skills: their settings, and the explorer behind `explore` and `replay`.

use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_check::ignore::Ignore;
use domgym_check::interrupt::Interrupts;
use domgym_check::settings::Settings;
use domgym_check::skills::{Exploration, FindingSummary, Hunter, Limits, Replayed, Toolbox};
use domgym_hunt::options::RunOptions;
use domgym_hunt::store::format::{Finding, Report};
use domgym_hunt::triage::Replayer;
use domgym_hunt::triage::baseline::Baseline;

use crate::config::Configuration;
use crate::progress::TerminalProgress;

/// Where a [`Toolbox`] gets its settings.
#[derive(Debug, Default)]
pub struct Setup {
    /// A configuration file. Without one, `settings` stand in.
    pub config: Option<PathBuf>,
    /// What such a file would hold, as JSON.
    pub settings: String,
    /// The start page.
    pub url: Option<String>,
    /// The folder for evidence and reports.
    pub out: Option<PathBuf>,
    /// A running browser's debugging address, and the id of the tab to work in.
    pub tab: Option<(String, String)>,
}

impl Setup {
    pub fn start(self) -> Result<Toolbox> {
        let mut configuration = match &self.config {
            Some(file) => Configuration::load(Some(file))?,
            None => domgym_env::files::parse_yaml(&self.settings)
                .map_err(|cause| Error::usage(cause.strip_prefix("line 1: ").unwrap_or(&cause)))?,
        };
        let env = &mut configuration.settings.env;
        env.url = self.url.unwrap_or(env.url.clone());
        if let Some((endpoint, tab)) = self.tab {
            env.join_tab(endpoint, tab);
        }
        toolbox(configuration, self.out)
    }
}

pub fn toolbox(Configuration { settings, run }: Configuration, out: Option<PathBuf>) -> Result<Toolbox> {
    Toolbox::start(settings, out, Box::new(Explorer(run)))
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
                .caveat(str::to_owned)
                .map(|caveat| caveat.hint.iter().fold(caveat.reason, |text, hint| format!("{text}; {hint}"))),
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
        settings.env.allow.push(std::mem::replace(&mut settings.env.url, report.heading.url.clone()));
        let (baseline, ignore) = (Baseline::default(), Ignore::new(&settings.ignore)?);
        let replayed = Replayer::new(&settings, &report, &baseline, &ignore)?.replay(finding).await?;
        Ok(Replayed { result: replayed.presence.words(), obstacle: replayed.detail })
    }
}

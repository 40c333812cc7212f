//! `domgym diff` from start to end: explore the new build, compare, confirm, try the findings on the old build.
//!
//! Only the new build is explored. That reaches what both builds have and what is new, and a control that has gone
//! shows on the page that had it.

// Each module uses only those above it.
pub mod format;
mod items;
mod noise;

mod changes;
mod episodes;
mod groups;

mod build;
mod compare;

mod confirm;
mod findings;
mod report;

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::output::{REPORT_FILE, check_unused};
use domgym_check::settings::Settings;
use domgym_check::text::counted;
use domgym_env::Config;
use domgym_env::duration::Time;
use domgym_env::text::printable;
use itertools::Itertools;
use tokio::time::{Instant, timeout};

use self::build::{Build, named, require_app};
use self::compare::Comparison;
use self::episodes::Explored;
use self::findings::Verdicts;
use self::format::{Diff, Difference, FORMAT, Pair};
use self::items::Site;
pub use self::report::summary;
use crate::options::{RunOptions, Stage};
use crate::progress::Progress;
use crate::run::Finished;
use crate::store::folder::{RunFolder, write_json};
use crate::store::format::{EndReason, Report, ServerData};

/// Exploring gets one part of `--time` in this many, since each of its steps is then taken up to five times more.
const TIME_PARTS: u32 = 4;
/// The longest that the steps of one difference are shrunk.
const MOST_SHRINKING: Duration = Duration::from_secs(15);

/// A diff whose files have been written.
pub struct FinishedDiff {
    pub diff: Diff,
    /// Of the hunt in the new build. What the old build has too is marked as known.
    pub report: Report,
    pub folder: PathBuf,
    /// What ended the run early, or why it has no verdict.
    pub error: Option<Error>,
}

/// A diff whose new build has been explored.
struct Run<'a> {
    settings: &'a Pair<Settings>,
    options: RunOptions,
    comparison: &'a mut Comparison,
    report: Report,
    folder: PathBuf,
    /// None until the builds have been compared.
    differences: Option<Vec<Difference>>,
    verdicts: Verdicts,
    progress: &'a mut dyn Progress,
}

/// Compares two builds of an app. Once both start pages have loaded, a report is written however the run ends.
pub async fn diff(
    settings: &Pair<Settings>,
    options: &RunOptions,
    interrupts: &mut Interrupts,
    progress: &mut dyn Progress,
) -> Result<FinishedDiff> {
    options.out.as_deref().map(check_unused).transpose()?;
    let (mut old, mut new) = (Build::new("old", &settings.old.env)?, Build::new("new", &settings.new.env)?);
    let urls = [&old, &new].map(|build| build.config().url.clone());
    (old.site, new.site) = (Site::new(&urls[0], &urls[1]), Site::new(&urls[1], &urls[0]));
    let settings = Pair { old: pinned(&settings.old, &old), new: pinned(&settings.new, &new) };
    let mut comparison = Comparison::new(Pair { old, new });
    let finished = Box::pin(run(&settings, options, &mut comparison, interrupts, progress)).await;
    comparison.builds.old.close().await;
    comparison.builds.new.close().await;
    finished
}

async fn run(
    settings: &Pair<Settings>,
    options: &RunOptions,
    comparison: &mut Comparison,
    interrupts: &mut Interrupts,
    progress: &mut dyn Progress,
) -> Result<FinishedDiff> {
    let budget = options.budget();
    let mut options = RunOptions {
        steps: budget.steps.and_then(std::num::NonZeroU64::new),
        time: budget.time.map(|time| Time(Duration::from_millis((time / TIME_PARTS).as_millis() as u64))),
        // The old build must get the writes in the same order.
        workers: None,
        ..options.clone()
    };
    interrupts.guard(require_builds(&mut comparison.builds)).await??;
    let deadline = budget.time.and_then(|time| Instant::now().checked_add(time));
    // Confirming writes to the new build alone, and so has to wait until the builds have been compared.
    options.one_off.stage = Some(Stage::Explore);
    let Finished { report, folder, error, .. } =
        Box::pin(crate::run(&settings.new, &options, None, interrupts, progress)).await?;
    (options.seed, options.out) = (Some(report.info.seed), Some(folder.clone()));
    (options.one_off.stage, options.one_off.resume) = (Some(Stage::Confirm), true);
    let (differences, verdicts) = Default::default();
    let mut run = Run { settings, options, comparison, report, folder, differences, verdicts, progress };
    let ended = match error {
        Some(error) => Err(named("new", error)),
        None => run.work(deadline, interrupts).await,
    };
    run.finish(ended)
}

/// `settings` with the `{port}` that `build` has drawn, so that the hunt and the replays use its copy of the app.
fn pinned(settings: &Settings, build: &Build) -> Settings {
    if !settings.env.url.contains("{port}") {
        return settings.clone();
    }
    let Config { layout, coverage, screenshot, max_steps, .. } = settings.env;
    let env = Config { layout, coverage, screenshot, max_steps, ..build.config().clone() };
    Settings { env, ..settings.clone() }
}

async fn require_builds(builds: &mut Pair<Build>) -> Result<()> {
    require_app(&builds.old.open().await?, &builds.new.open().await?)
}

impl Run<'_> {
    async fn work(&mut self, deadline: Option<Instant>, interrupts: &mut Interrupts) -> Result<EndReason> {
        if self.report.ended == EndReason::Interrupted {
            return Ok(EndReason::Interrupted);
        }
        let Ok(compared) = interrupts.guard(Box::pin(self.compare(deadline))).await else {
            return Ok(EndReason::Interrupted);
        };
        compared?;
        let hunted =
            Box::pin(crate::run(&self.settings.new, &self.options, None, interrupts, self.progress)).await;
        let Finished { report, error, .. } = hunted.map_err(|error| named("new", error))?;
        self.report = report;
        error.map_or(Ok(()), |error| Err(named("new", error)))?;
        if self.report.ended == EndReason::Interrupted {
            return Ok(EndReason::Interrupted);
        }
        match interrupts.guard(Box::pin(self.retest())).await {
            Ok(retested) => retested.map(|()| self.report.ended),
            Err(_) => Ok(EndReason::Interrupted),
        }
    }

    async fn compare(&mut self, deadline: Option<Instant>) -> Result<()> {
        let old = printable(&self.comparison.builds.old.config().redacted().url);
        self.progress.line(&format!("Taking the same steps on {old} and on the new build"));
        let explored = Explored::read(&self.folder)?;
        self.comparison.run(&explored, self.report.info.seed, deadline, self.progress).await?;
        self.confirm().await?;
        // A build that went down in the last round would otherwise have no differences.
        self.comparison.builds.old.open().await?;
        self.comparison.builds.new.open().await.map(drop)
    }

    /// Confirms the differences for as long as `--confirm-time` lasts. The rest stay unconfirmed.
    async fn confirm(&mut self) -> Result<()> {
        let groups = self.comparison.groups().list;
        let differences =
            self.differences.insert(groups.iter().map(|group| self.comparison.unconfirmed(group)).collect());
        if groups.is_empty() {
            return Ok(());
        }
        self.progress.line(&format!("Confirming and shortening {}", counted(groups.len(), "difference")));
        let (graph, began) = (RunFolder::read(&self.folder)?.graph, Instant::now());
        let mut position = 0;
        for (done, group) in groups.iter().enumerate() {
            let Some(left) = self.options.confirm_time().checked_sub(began.elapsed()) else { break };
            let status = format!("difference {} of {}", done + 1, groups.len());
            self.progress.show("confirming", done as f64 / groups.len() as f64, status);
            // The other half of its share is for confirming.
            let until = Instant::now() + MOST_SHRINKING.min(left / (2 * (groups.len() - done) as u32));
            match self.comparison.confirm(group, &graph, until, &self.folder).await? {
                Some(confirmed) => (differences[position], position) = (confirmed, position + 1),
                None => drop(differences.remove(position)),
            }
        }
        Ok(())
    }

    async fn retest(&mut self) -> Result<()> {
        let retesting =
            self.verdicts.retest(&self.report, &self.settings.old, self.comparison, self.progress);
        timeout(self.options.confirm_time(), retesting).await.unwrap_or_else(|_| {
            Err(Error::could_not_run("the time ran out before every finding was tried on the old build")
                .with_hint("give a longer --confirm-time"))
        })
    }

    fn finish(mut self, ended: Result<EndReason>) -> Result<FinishedDiff> {
        let comparison = &*self.comparison;
        let unconfirmed = || comparison.groups().list.iter().map(|it| comparison.unconfirmed(it)).collect();
        let differences = self.differences.take().unwrap_or_else(unconfirmed);
        let findings = self.verdicts.apply(&mut self.report);
        let error = match &ended {
            Ok(EndReason::Interrupted) => Some(Error::could_not_run("the run was interrupted")),
            Ok(_) => self.why_inconclusive(),
            Err(error) => Some(error.clone()),
        };
        // A diff cannot be resumed.
        let error = error.map(|it| Error { hint: it.hint.filter(|hint| !hint.contains("--resume")), ..it });
        let diff = Diff {
            format: FORMAT,
            version: self.report.version.clone(),
            old_url: comparison.builds.old.config().redacted().url,
            new_url: self.report.info.url.clone(),
            seed: self.report.info.seed,
            started: self.report.info.started.clone(),
            ended: ended.unwrap_or(EndReason::Error),
            inconclusive: error.as_ref().map(Error::to_string),
            steps: format::StepCounts { explored: self.report.steps, ..comparison.counts },
            warnings: self.warnings(),
            differences,
            findings,
        };
        write_json(&self.folder.join(REPORT_FILE), &self.report)?;
        crate::report::write(&self.folder, &self.report)?;
        report::write(&self.folder, &diff)?;
        Ok(FinishedDiff { diff, report: self.report, folder: self.folder, error })
    }

    fn why_inconclusive(&self) -> Option<Error> {
        if let Some(why) = self.report.inconclusive(str::to_owned).filter(|_| !self.report.is_conclusive()) {
            return Some(Error { hint: why.hint, ..Error::could_not_run(why.reason) });
        }
        let has_nothing = self.comparison.counts.compared == 0 && self.comparison.counts.not_followed > 0;
        (has_nothing && self.comparison.groups().list.is_empty())
            .then(|| Error::could_not_run("no step could be taken on both builds"))
    }

    fn warnings(&self) -> Vec<String> {
        let Pair { old, new } = &self.comparison.builds;
        let mut warnings = old.warnings.iter().chain(&new.warnings).unique().cloned().collect_vec();
        if ServerData::of(old.config()) != ServerData::of(new.config()) {
            warnings.push("only one build is reset, so their data may differ".into());
        }
        if self.comparison.has_drifted {
            let warning = "one build took a write that the other did not, so rows that only one has are not \
                           listed; `app.data` or `app.reset` would keep their data the same";
            warnings.push(warning.into());
        }
        let start = |build: &Build| build.config().app.as_ref().filter(|app| !app.reuse)?.start.clone();
        if start(old).is_some() && start(new).is_some() {
            warnings
                .push("`app.start` started both builds, so they differ only if it chooses by {port}".into());
        }
        warnings
    }
}

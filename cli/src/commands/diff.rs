//! `domgym diff`: what changed between two builds of an app.

use domgym_check::error::{Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::output::check_outside_data;
use domgym_check::paint::Paint;
use domgym_check::settings::Settings;
use domgym_env::local_part;
use domgym_hunt::diff::format::Pair;
use domgym_hunt::diff::{FinishedDiff, summary};
use domgym_hunt::options::RunOptions;

use crate::config::Configuration;
use crate::flags::{ConfigArgs, TestCopyArg};
use crate::progress::TerminalProgress;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    mut_arg("time", |flag| flag.help("Stop exploring and comparing after about this long, such as 90s or 10m")),
    mut_arg("workers", |flag| flag.hide(true))
)]
pub struct DiffArgs {
    /// The start page of the build to compare with, such as localhost:3000
    old_url: String,
    /// The same page of the build under test
    new_url: String,
    /// Another origin that may be visited and acted on; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow: Vec<String>,
    #[command(flatten)]
    copy: TestCopyArg,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    config: ConfigArgs,
}

impl DiffArgs {
    /// Each address gets from the configuration file what `explore` would give it.
    fn settings(&self, options: &RunOptions) -> Result<Pair<Settings>> {
        let aimed = |url: &str| {
            let mut settings = self.config.settings()?;
            settings.aim_at(url);
            settings.env.allow.extend_from_slice(&self.allow);
            settings.env.test_copy |= self.copy.test_copy;
            settings.ignore.clone_from(&options.ignore);
            check_outside_data(options.out.as_deref(), &settings.env).map(|()| settings)
        };
        let (mut old, mut new) = (aimed(&self.old_url)?, aimed(&self.new_url)?);
        // Each build starts on its own copy of a page that the file gives in full.
        let builds = [authority(&self.old_url), authority(&self.new_url)];
        for page in new.env.start_pages.iter_mut().filter(|page| builds.contains(&authority(page))) {
            *page = local_part(page).to_owned();
        }
        old.env.start_pages.clone_from(&new.env.start_pages);
        Ok(Pair { old, new })
    }
}

pub async fn diff(args: &DiffArgs) -> Result<Exit> {
    let options = args.run.clone().or(Configuration::load(args.config.file.as_deref())?.run);
    let settings = args.settings(&options)?;
    if options.workers() > 1 {
        terminal::warn("a diff has one worker, so that both builds get their writes in the same order");
    }
    let (mut interrupts, mut progress) = (Interrupts::catch()?, TerminalProgress::default());
    let FinishedDiff { diff, report, folder, error } =
        Box::pin(domgym_hunt::diff::diff(&settings, &options, &mut interrupts, &mut progress)).await?;
    drop(progress);
    terminal::print(&summary(&diff, &report, &folder, Paint::stdout()))?;
    error.filter(|_| diff.exit() == Exit::CouldNotRun).map_or(Ok(diff.exit()), Err)
}

/// Such as `localhost:3000`.
fn authority(address: &str) -> &str {
    let rest = address.trim_start_matches("http://").trim_start_matches("https://");
    rest.split('/').next().unwrap_or_default()
}

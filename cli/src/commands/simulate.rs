//! `domgym simulate`: a load test with users that nobody scripted.

use std::path::{Path, PathBuf};

use domgym_check::error::{Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::paint::Paint;
use domgym_env::duration::Time;
use domgym_hunt::options::RunOptions;
use domgym_hunt::simulate::{self, SimulateOptions};

use crate::config::Configuration;
use crate::flags::{AppArgs, TestCopyArg};
use crate::progress::TerminalProgress;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct SimulateArgs {
    #[command(flatten)]
    options: SimulateOptions,
    /// How long the load lasts, such as 90s or 10m [default: 5m]
    #[arg(long, value_name = "DURATION")]
    time: Option<Time>,
    /// The longest to spend afterwards on replaying errors and racing writes [default: 5m]
    #[arg(long, value_name = "DURATION")]
    confirm_time: Option<Time>,
    /// The seed of the users' choices [default: drawn, and reported]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// A new or empty folder for the report and the locustfile [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A regular expression for messages or places that are noise; may be repeated
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<String>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    copy: TestCopyArg,
}

pub async fn simulate(args: SimulateArgs, python: &Path) -> Result<Exit> {
    let SimulateArgs { options, time, confirm_time, seed, out, ignore, app, copy } = args;
    let Configuration { mut settings, run, mut simulation } =
        Configuration::load(app.config.file.as_deref())?;
    app.require_url(&settings)?;
    if app.url.as_ref().is_some_and(|url| !settings.is_about(url)) {
        // They have logins.
        simulation.personas = Default::default();
    }
    app.apply(&mut settings);
    settings.env.require_served("`domgym simulate`")?;
    settings.env.test_copy |= copy.test_copy;
    let run = RunOptions { time, confirm_time, seed, out, ignore, ..RunOptions::default() }.or(run);
    let plan = options.or(simulation).plan(run)?;
    let (mut interrupts, mut progress) = (Interrupts::catch()?, TerminalProgress::default());
    let (folder, simulation) =
        Box::pin(simulate::simulate(&settings, &plan, python, &mut interrupts, &mut progress)).await?;
    drop(progress);
    terminal::print(&simulate::summary(&simulation, &folder, Paint::stdout()))?;
    Ok(simulation.exit())
}

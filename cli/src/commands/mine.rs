//! `domgym mine`: an app's own tasks, for training and evaluating agents.

use std::path::PathBuf;

use domgym_check::Split;
use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::text::counted;
use domgym_env::duration::Time;
use domgym_env::text::printable;
use domgym_hunt::mine::{MineOptions, Mined};
use itertools::Itertools;

use crate::config::Configuration;
use crate::flags::{AppArgs, TestCopyArg};
use crate::progress::TerminalProgress;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct MineArgs {
    /// A new or empty folder for the tasks
    #[arg(long, value_name = "DIR", default_value = "tasks")]
    out: PathBuf,
    /// Stop after this long, such as 90s or 10m
    #[arg(long, default_value = "10m")]
    time: Time,
    /// Seeds the values that are tried
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Begin with the pages that this earlier run of `domgym explore` has reached
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    copy: TestCopyArg,
}

pub async fn mine(args: MineArgs) -> Result<Exit> {
    let mut settings = Configuration::load(args.app.config.file.as_deref())?.settings;
    args.app.require_url(&settings)?;
    args.app.apply(&mut settings);
    settings.env.require_served("`domgym mine`")?;
    settings.env.test_copy |= args.copy.test_copy;
    let options = MineOptions { time: args.time.0, out: args.out, seed: args.seed, from: args.from };
    let (mut interrupts, mut progress) = (Interrupts::catch()?, TerminalProgress::default());
    let mined =
        Box::pin(domgym_hunt::mine::mine(&settings, &options, &mut interrupts, &mut progress)).await?;
    drop(progress);
    if mined.tasks.is_empty() {
        let none = Error::could_not_run(format!(
            "no task could be proven in {}",
            counted(mined.places + 1, "place")
        ));
        let hint = "-v says why each was left out; an app needs some records to begin with, and its login in domgym.yaml";
        return Err(mined.error.unwrap_or(none.with_hint(hint)));
    }
    terminal::print(&summary(&mined, &printable(&options.out.display().to_string())))?;
    mined.error.map_or(Ok(Exit::Fine), Err)
}

fn summary(mined: &Mined, folder: &str) -> String {
    let held_out = mined.tasks.iter().filter(|(_, split)| *split == Split::Test).count();
    let kinds = mined.tasks.iter().map(|(kind, _)| kind).sorted().dedup_with_count();
    let lines = [
        Some(format!(
            "Proved {} in {folder}, of which {held_out} held out.",
            counted(mined.tasks.len(), "task")
        )),
        Some(format!("  {}", kinds.map(|(count, kind)| format!("{count} {kind}")).join(", "))),
        (!mined.is_complete && mined.error.is_none())
            .then(|| "The time ran out first, so more --time may find more.".into()),
        (!mined.has_data)
            .then(|| "Their checkers see only pages. With `app.data` they would see every change.".into()),
        Some(format!("Train on them with `domgym train --tasks {folder}`, and the app's URL or --config.")),
    ];
    lines.into_iter().flatten().map(|line| line + "\n").collect()
}

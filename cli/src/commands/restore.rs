//! `domgym restore`: puts back the `app.data` that a killed run left changed, or that an exported test changes.

use std::path::Path;

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_env::text::printable;
use domgym_env::{App, Config, Leftover, Remedy, Session};

use crate::flags::ConfigArgs;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct RestoreArgs {
    /// Entries as in app.data [default: all that belong to the working folder or the configuration file]
    #[arg(value_name = "DATA")]
    entries: Vec<String>,
    /// Put the original back even if the data has changed since the run, and keep a copy of what it replaces
    #[arg(long)]
    force: bool,
    /// Leave the data as it is, and keep a copy of the original
    #[arg(long, conflicts_with = "force")]
    keep: bool,
    /// Save the data of the app at this address now, print `ready`, and put it back when standard input closes
    #[arg(long, value_name = "URL", conflicts_with_all = ["entries", "force", "keep"])]
    hold: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn restore(args: &RestoreArgs) -> Result<Exit> {
    if let Some(url) = &args.hold {
        return hold(url, &args.config).await;
    }
    let (app, here) = (args.config.settings()?.env.app.unwrap_or_default(), Path::new("."));
    let is_named = !args.entries.is_empty();
    let (entries, folder) = match is_named {
        true => (&args.entries, here),
        false => (&app.data, app.folder.as_deref().unwrap_or(here)),
    };
    let is_meant = |left: &Leftover| left.is_among(entries, folder) || (!is_named && left.is_in(folder));
    let (meant, others): (Vec<_>, Vec<_>) = Leftover::all().into_iter().partition(is_meant);
    let remedy = match (args.force, args.keep) {
        (true, _) => Remedy::Force,
        (_, true) => Remedy::Keep,
        _ => Remedy::Ask,
    };
    if meant.is_empty() {
        terminal::print("There is nothing to put back here.\n")?;
        for other in others {
            let (place, folder) = (other.place(), other.folder().display());
            terminal::status(&printable(&format!("{place} is still to be put back; run this in {folder}")));
        }
    }
    let mut exit = Exit::Fine;
    for leftover in meant {
        match leftover.resolve(remedy, entries, folder) {
            Ok(done) => terminal::print(&(printable(&done) + "\n"))?,
            Err(error) => {
                terminal::error(&Error::from(error));
                exit = Exit::CouldNotRun;
            }
        }
    }
    Ok(exit)
}

/// Standard input closes however the caller ends, so the data is put back even if that is killed.
async fn hold(url: &str, config: &ConfigArgs) -> Result<Exit> {
    let mut settings = config.settings()?;
    settings.aim_at(url);
    // The app that runs may be the developer's own, so no command is run on it.
    let app = App { start: None, reset: None, ..settings.env.app.unwrap_or_default() };
    if app.data.is_empty() {
        terminal::warn("the settings have no `app.data`, so nothing will be put back");
    }
    let config = Config { app: Some(app), test_copy: settings.env.test_copy, ..Config::new(url) };
    let (mut interrupts, mut session) = (Interrupts::catch()?, Session::new(config.anywhere())?);
    interrupts.guard(session.prepare_app()).await??;
    terminal::print("ready\n")?;
    let input = tokio::task::spawn_blocking(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
    drop(interrupts.guard(input).await);
    session.close();
    Ok(Exit::Fine)
}

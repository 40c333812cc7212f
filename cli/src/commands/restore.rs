//! `domgym restore`: puts back the `app.data` that a killed run left changed.

use std::path::Path;

use domgym_check::error::{Error, Exit, Result};
use domgym_env::text::printable;
use domgym_env::{Leftover, Remedy};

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
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn restore(args: &RestoreArgs) -> Result<Exit> {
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

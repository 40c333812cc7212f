//! `domgym report`.

use std::path::{Path, PathBuf};

use domgym_check::error::{Exit, Result};
use domgym_check::output::HTML_FILE;
use domgym_check::report::CheckReport;
use domgym_env::text::printable;
use domgym_hunt::report::{Merged, write};
use domgym_hunt::simulate::{self, format::Simulation};
use domgym_hunt::store::format::Report;

use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct ReportArgs {
    /// The folders of hunts or checks to merge. One alone, without --out, has its files written anew
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// A new or empty folder for the merged report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn report(ReportArgs { folders, out }: &ReportArgs) -> Result<Exit> {
    // A shard alone may be all that is left of a suite, which a merge reports.
    if let ([folder], None) = (&folders[..], out)
        && CheckReport::read(folder).is_none_or(|it| it.shard.is_none())
    {
        return rewrite(folder);
    }
    let merged = Merged::gather(folders, out.as_deref())?;
    merged.write()?;
    terminal::print(&merged.text()).map(|()| merged.exit())
}

/// Writes the formats anew from the run's `report.json`, and prints where the page is.
fn rewrite(folder: &Path) -> Result<Exit> {
    match (CheckReport::read(folder), Simulation::read(folder), Merged::read(folder)) {
        (Some(report), ..) => report.write(folder)?,
        (_, Some(simulation), _) => simulate::write(folder, &simulation)?,
        (.., Some(merged)) => merged?.write()?,
        _ => write(folder, &Report::read(folder)?)?,
    }
    terminal::print(&format!("{}\n", printable(&folder.join(HTML_FILE).display().to_string())))?;
    Ok(Exit::Fine)
}

//! `domgym report`.

use std::path::Path;

use domgym_check::error::{Exit, Result};
use domgym_check::output::HTML_FILE;
use domgym_env::text::printable;
use domgym_hunt::report::write;
use domgym_hunt::simulate::{self, format::Simulation};
use domgym_hunt::store::format::Report;

use crate::terminal;

/// Writes the formats anew from the run's `report.json`, and prints where the page is.
pub fn rewrite(folder: &Path) -> Result<Exit> {
    match (domgym_check::report::CheckReport::read(folder), Simulation::read(folder)) {
        (Some(report), _) => report.write(folder)?,
        (_, Some(simulation)) => simulate::write(folder, &simulation)?,
        _ => write(folder, &Report::read(folder)?)?,
    }
    terminal::print(&format!("{}\n", printable(&folder.join(HTML_FILE).display().to_string())))?;
    Ok(Exit::Fine)
}

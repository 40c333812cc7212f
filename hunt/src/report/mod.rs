//! Tells of a run in the formats that people and other tools read, which `docs/reports.md` describes.
//!
//! Each is a function of the plain report. Text from the app stays text in all of them.

mod exported;
mod html;
mod junit;
mod markdown;
mod playwright;
#[cfg(test)]
mod tests;
mod text;
mod wording;

use std::fs;
use std::path::Path;

use domgym_check::error::{Error, Result};
use domgym_check::output::HTML_FILE;

pub use self::text::summary;
use crate::store::format::{Report, StepLine};

const SCHEMA: &str = include_str!("report.schema.json");

/// Writes every format into the run's `folder`, from which it reads the steps and the pictures.
pub fn write(folder: &Path, report: &Report) -> Result<()> {
    save(&folder.join("report.schema.json"), SCHEMA)?;
    save(&folder.join("junit.xml"), &junit::junit(report))?;
    save(&folder.join("summary.md"), &markdown::summary(report))?;
    // A report that was passed on without its steps can still be told of, as can one whose log was cut.
    let steps = StepLine::read_all(folder).into_iter().flatten().map_while(Result::ok);
    let page = html::page(report, steps, |picture| fs::read(folder.join(picture)).ok());
    save(&folder.join(HTML_FILE), &page)?;
    for kept in exported::write(&folder.join(playwright::FOLDER), playwright::files(report))? {
        tracing::warn!(
            "{} may have been edited, and is kept; to have it written anew, delete it",
            kept.display()
        );
    }
    Ok(())
}

/// A reader finds either the whole file or the one before.
fn save(path: &Path, text: &str) -> Result<()> {
    let draft = path.with_added_extension("part");
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(&draft, text)).and_then(|()| fs::rename(&draft, path)).map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::cannot_write(path, &error)
    })
}

//! Tells of a run in the formats that people and other tools read, which `docs/reports.md` describes.
//!
//! Each is a function of the plain report. Text from the app stays text in all of them.

mod exported;
mod html;
pub mod junit;
mod markdown;
mod playwright;
#[cfg(test)]
mod tests;
pub mod wording;

use std::fs;
use std::path::Path;

use domgym_env::text::printable;

use crate::error::{Error, Exit, Result};
use crate::report::{Report, StepLine};
use crate::terminal;

pub const HTML_FILE: &str = "report.html";
pub const STYLE: &str = include_str!("page/base.css");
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
        terminal::warn(&format!(
            "{} may have been edited, and is kept; to have it written anew, delete it",
            kept.display()
        ));
    }
    Ok(())
}

/// `domgym report`: writes the formats anew from the run's `report.json`, and prints where the page is.
pub fn rewrite(folder: &Path) -> Result<Exit> {
    match crate::check::CheckReport::read(folder) {
        Some(report) => report.write(folder)?,
        None => write(folder, &Report::read(folder)?)?,
    }
    terminal::print(&format!("{}\n", printable(&folder.join(HTML_FILE).display().to_string())))?;
    Ok(Exit::Fine)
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

/// Whether `c` would break a line, command a terminal, or reorder the text around it.
fn is_unruly(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with a replacement character for each unruly one, but for line feeds and tabs.
pub fn legible(text: &str) -> String {
    let shown = |c: char| if is_unruly(c) && !matches!(c, '\n' | '\t') { '\u{fffd}' } else { c };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

fn one_line(text: &str) -> String {
    legible(text).replace(['\n', '\t'], " ")
}

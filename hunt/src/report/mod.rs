//! Writes a run's results in the formats that people and other tools read.
//!
//! Each is a function of the plain report. Text from the app stays text in all of them.

// Each module uses only those above it.
mod labels;
mod schema;

mod junit;
mod lcov;
mod markdown;
mod playwright;
mod text;

mod html;
mod merged;

#[cfg(test)]
mod tests;

use std::path::Path;

use domgym_check::error::Result;
use domgym_check::output::HTML_FILE;

pub(crate) use self::labels::kind_name;
pub use self::merged::Merged;
pub use self::text::summary;
pub(crate) use self::text::{describe as describe_finding, describe_steps};
use crate::store::folder::{write_file, write_json};
use crate::store::format::{Report, StepLine};

/// Writes every format into the run's `folder`, from which it reads the steps and the screenshots.
pub fn write(folder: &Path, report: &Report) -> Result<()> {
    write_json(&folder.join("report.schema.json"), &schema::schema())?;
    write_file(&folder.join("junit.xml"), junit::junit(report))?;
    write_file(&folder.join("summary.md"), markdown::summary(report))?;
    write_file(&folder.join(lcov::FILE), lcov::lcov(report, folder))?;
    // A report may have been copied without its steps, or with only some of them.
    let steps = StepLine::read_all(folder).into_iter().flatten().map_while(Result::ok);
    let page = html::page(report, steps, |file| std::fs::read(folder.join(file)).ok());
    write_file(&folder.join(HTML_FILE), page)?;
    playwright::write(folder, report)
}

/// Fills in a page that has no script. It escapes every value, and offers `head.html` and `styles`.
pub(crate) fn render_page(
    template: &str,
    mut context: serde_json::Value,
) -> Result<String, minijinja::Error> {
    context["styles"] = html::STYLES.concat().into();
    let mut templates = minijinja::Environment::new();
    templates.add_template("head.html", include_str!("head.html"))?;
    Ok(domgym_check::text::legible(&templates.render_named_str(
        HTML_FILE,
        template,
        minijinja::value::Serde(context),
    )?))
}

/// Fills in one of our templates. It escapes nothing: the values are in the template's language already.
fn render(template: &str, values: serde_json::Value) -> String {
    let rendered = minijinja::Environment::new().render_str(template, minijinja::value::Serde(values));
    rendered.expect("the template is valid") + "\n"
}

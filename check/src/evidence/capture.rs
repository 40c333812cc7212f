//! Evidence from the page, taken at one moment.

use domgym_env::files::Short;
use domgym_env::locator::{Closeness, closeness};
use domgym_env::text::quote;
use domgym_env::{Control, Flag, Role, Session, Table};
use serde::Deserialize;

use super::RawEvidence;
use super::extract::{Extraction, Pick};
use crate::assertions::{DecimalMark, Escape, Field, Scalar, Source, Variables, placeholders};
use crate::table::column_name;
use crate::text::joined;
use crate::yaml::Named;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Short<CaptureKeys>")]
pub struct Capture {
    part: Part,
    /// The selector, or the field's name or label.
    target: String,
    extraction: Extraction,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    Selector,
    Field,
    /// A field, or else the text beside the label.
    Label,
    /// The table with this caption or column header.
    Table,
    Address,
    Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CaptureKeys {
    selector: Option<String>,
    field: Option<String>,
    label: Option<String>,
    table: Option<String>,
    url: Option<String>,
    pattern: Option<String>,
    pick: Option<Pick>,
    decimal: Option<DecimalMark>,
}

impl TryFrom<Short<CaptureKeys>> for Capture {
    type Error = String;

    fn try_from(written: Short<CaptureKeys>) -> Result<Self, String> {
        let CaptureKeys { selector, field, label, table, url, pattern, pick, decimal } = match written {
            Short::Scalar(selector) => CaptureKeys { selector: Some(selector.text), ..Default::default() },
            Short::Full(keys) => keys,
        };
        let (part, target, pattern) = match (selector, field, label, url, pattern) {
            (None, None, None, None, None) if table.is_some() => {
                (Part::Table, table.unwrap_or_default(), None)
            }
            _ if table.is_some() => {
                return Err("a capture with `table` can have only `pick` and `decimal` besides".into());
            }
            (Some(selector), None, None, None, pattern) => (Part::Selector, selector, pattern),
            (None, Some(field), None, None, pattern) => (Part::Field, field, pattern),
            (None, None, Some(label), None, pattern) if !label.trim().is_empty() => {
                (Part::Label, label, pattern)
            }
            (None, None, None, pattern @ Some(_), None) => (Part::Address, String::new(), pattern),
            (None, None, None, None, pattern @ Some(_)) => (Part::Text, String::new(), pattern),
            _ => return Err("a capture needs one of selector, field, label, table, url and pattern".into()),
        };
        let extraction = Extraction::new(None, pattern, Named::default())?;
        Ok(Self { part, target, extraction: Extraction { pick, decimal, ..extraction } })
    }
}

impl Capture {
    /// The names whose values it needs.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        placeholders(&self.target).chain(self.extraction.names())
    }

    /// The texts in which those names stand.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.target].into_iter().chain(&mut self.extraction.pattern)
    }

    /// What is not on the page is no error, but evidence that is missing.
    pub async fn take(
        &self,
        session: &mut Session,
        variables: &Variables,
    ) -> domgym_env::Result<RawEvidence> {
        let page = session.unmasked_page().clone();
        let escape = if self.part == Part::Selector { Escape::Selector } else { Escape::Plain };
        let target = variables.fill(&self.target, escape).map_err(domgym_env::Error::InvalidSetting)?;
        let (what, texts) = match self.part {
            Part::Selector => (self.target.clone(), session.dom().texts(&target).await?),
            Part::Field | Part::Label => {
                let is_named = |control: &&Control| closeness(control, &target) >= Some(Closeness::Hint);
                let mut values: Vec<_> = page.controls.iter().filter(is_named).filter_map(value_of).collect();
                if values.is_empty() && self.part == Part::Label {
                    values = session.dom().labelled(&target).await?;
                }
                (format!("a value for {}", quote(&target)), values)
            }
            Part::Table => {
                return Ok(self.among_tables(session.dom().tables().await?, &target, &page.url, variables));
            }
            Part::Address => ("the address".into(), vec![page.url.clone()]),
            Part::Text => ("the text".into(), vec![page.text.clone()]),
        };
        let may_be_empty = matches!(self.part, Part::Field | Part::Label);
        let documents: Vec<_> =
            texts.iter().map(String::as_str).filter(|it| may_be_empty || !it.is_empty()).collect();
        let nothing = format!("the page does not show {what}");
        Ok(RawEvidence {
            fields: self.extraction.of_documents(&documents, variables, &nothing),
            decimal: self.extraction.decimal,
            ..RawEvidence::of_text(Source::Page, format!("{what} on {}", page.url), texts.join("\n"))
        })
    }

    fn among_tables(
        &self,
        mut tables: Vec<Table>,
        name: &str,
        url: &str,
        variables: &Variables,
    ) -> RawEvidence {
        tables.retain(|table| {
            table.head.iter().chain([&table.name]).any(|own| column_name(own) == column_name(name))
        });
        let mut found = RawEvidence::new(Source::Page, format!("the table with {} on {url}", quote(name)));
        found.fields = match &tables[..] {
            [Table { head, rows, .. }] if !head.is_empty() => {
                // A row that spans the columns is a group's heading, or says that there is nothing.
                let rows = [head].into_iter().chain(rows.iter().filter(|row| row.len() == head.len()));
                found.raw = joined(rows.clone().map(|row| row.join(" | ")), "\n");
                let columns =
                    Field::columns(rows.map(|row| row.iter().map(Scalar::text).collect()).collect());
                self.extraction.of_fields(columns, variables, "the table has no row")
            }
            [] => Err(format!("the page has no table with the caption or the column {}", quote(name))),
            [_] => Err("the table has no row of headers; capture its cells by a selector".into()),
            several => {
                Err(format!("{} tables have {}; name a column that only one has", several.len(), quote(name)))
            }
        };
        RawEvidence { decimal: self.extraction.decimal, ..found }
    }
}

/// What a field holds, or `None` for a control that is no field.
pub fn value_of(control: &Control) -> Option<String> {
    match control.role {
        Role::Checkbox | Role::Radio => Some(control.is(Flag::Checked).to_string()),
        Role::Textbox | Role::Select | Role::Slider => Some(control.value.clone()),
        _ => None,
    }
}

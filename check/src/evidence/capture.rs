//! Evidence from the page, taken at one moment.

use domgym_env::files::Short;
use domgym_env::locator::{Closeness, closeness};
use domgym_env::text::quote;
use domgym_env::{Control, Flag, Role, Session};
use serde::Deserialize;

use super::RawEvidence;
use super::extract::{Extraction, Pick};
use crate::assertions::{DecimalMark, Escape, Source, Variables, placeholders};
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
    Address,
    Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CaptureKeys {
    selector: Option<String>,
    field: Option<String>,
    label: Option<String>,
    url: Option<String>,
    pattern: Option<String>,
    pick: Option<Pick>,
    decimal: Option<DecimalMark>,
}

impl TryFrom<Short<CaptureKeys>> for Capture {
    type Error = String;

    fn try_from(written: Short<CaptureKeys>) -> Result<Self, String> {
        let CaptureKeys { selector, field, label, url, pattern, pick, decimal } = match written {
            Short::Scalar(selector) => CaptureKeys { selector: Some(selector.text), ..Default::default() },
            Short::Full(keys) => keys,
        };
        let (part, target, pattern) = match (selector, field, label, url, pattern) {
            (Some(selector), None, None, None, pattern) => (Part::Selector, selector, pattern),
            (None, Some(field), None, None, pattern) => (Part::Field, field, pattern),
            (None, None, Some(label), None, pattern) if !label.trim().is_empty() => {
                (Part::Label, label, pattern)
            }
            (None, None, None, pattern @ Some(_), None) => (Part::Address, String::new(), pattern),
            (None, None, None, None, pattern @ Some(_)) => (Part::Text, String::new(), pattern),
            _ => return Err("a capture needs one of selector, field, label, url and pattern".into()),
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
}

fn value_of(control: &Control) -> Option<String> {
    match control.role {
        Role::Checkbox | Role::Radio => Some(control.is(Flag::Checked).to_string()),
        Role::Textbox | Role::Select | Role::Slider => Some(control.value.clone()),
        _ => None,
    }
}

//! Evidence from the page, taken at one moment.

use domgym_env::files::Short;
use domgym_env::text::quote;
use domgym_env::{Closeness, Control, Env, Flag, Role};
use serde::{Deserialize, Deserializer, de};

use super::Found;
use super::extract::{Extraction, Pick};
use crate::assertions::{Escape, Facts, Mark, Source, Template};
use crate::yaml::Named;

#[derive(Debug, Clone, PartialEq)]
pub struct Capture {
    part: Part,
    extraction: Extraction,
}

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Selector(Template),
    Field(Template),
    /// A field, or else the text beside these words.
    Label(Template),
    Address,
    Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    selector: Option<Template>,
    field: Option<Template>,
    label: Option<Template>,
    url: Option<Template>,
    pattern: Option<Template>,
    pick: Option<Pick>,
    decimal: Option<Mark>,
}

impl<'de> Deserialize<'de> for Capture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Written { selector, field, label, url, pattern, pick, decimal } =
            match Short::deserialize(deserializer)? {
                Short::Scalar(selector) => {
                    Written { selector: Some(Template::new(selector.text)), ..Written::default() }
                }
                Short::Full(written) => written,
            };
        let (part, pattern) = match (selector, field, label, url, pattern) {
            (Some(selector), None, None, None, pattern) => (Part::Selector(selector), pattern),
            (None, Some(field), None, None, pattern) => (Part::Field(field), pattern),
            (None, None, Some(label), None, pattern) if !label.source().trim().is_empty() => {
                (Part::Label(label), pattern)
            }
            (None, None, None, pattern @ Some(_), None) => (Part::Address, pattern),
            (None, None, None, None, pattern @ Some(_)) => (Part::Text, pattern),
            _ => {
                return Err(de::Error::custom(
                    "a capture needs one of selector, field, label, url and pattern",
                ));
            }
        };
        let extraction = Extraction::new(None, pattern, Named::default()).map_err(de::Error::custom)?;
        Ok(Self { part, extraction: Extraction { pick, decimal, ..extraction } })
    }
}

impl Capture {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let own = if let Part::Selector(text) | Part::Field(text) | Part::Label(text) = &self.part {
            Some(text)
        } else {
            None
        };
        own.into_iter().chain(self.extraction.templates())
    }

    /// What is not on the page is no error, but evidence that is missing.
    pub async fn take(&self, env: &mut Env, facts: &Facts) -> domgym_env::Result<Found> {
        let page = env.session().unmasked_page().clone();
        let filled =
            |text: &Template, escape| text.fill(facts, escape).map_err(domgym_env::Error::InvalidSetting);
        let (what, texts) = match &self.part {
            Part::Selector(selector) => (
                selector.source().into(),
                env.session_mut().dom().texts(&filled(selector, Escape::Selector)?).await?,
            ),
            Part::Field(name) | Part::Label(name) => {
                let name = filled(name, Escape::Plain)?;
                let is_named = |control: &&Control| control.closeness(&name) >= Some(Closeness::Hint);
                let values: Vec<_> = page.controls.iter().filter(is_named).filter_map(value_of).collect();
                let is_text = values.is_empty() && matches!(self.part, Part::Label(_));
                (
                    format!("a value for {}", quote(&name)),
                    if is_text { env.session_mut().dom().labelled(&name).await? } else { values },
                )
            }
            Part::Address => ("the address".into(), vec![page.url.clone()]),
            Part::Text => ("the text".into(), vec![page.text.clone()]),
        };
        let documents: Vec<&str> = texts
            .iter()
            .map(String::as_str)
            .filter(|text| !text.is_empty() || matches!(self.part, Part::Field(_) | Part::Label(_)))
            .collect();
        Ok(Found {
            raw: texts.join("\n"),
            fields: self.extraction.of_documents(
                &documents,
                facts,
                &format!("the page does not show {what}"),
            ),
            decimal: self.extraction.decimal,
            ..Found::new(Source::Page, format!("{what} on {}", page.url))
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

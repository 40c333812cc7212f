//! The user's own checks, made after every step.

use serde::{Deserialize, Serialize};

use super::shown::{excerpt, texts_of};
use crate::error::{Error, Result};
use crate::page::Page;
use crate::signal::{EvidenceSource, Signal, SignalKind};
use crate::text::{printable, quote};

/// Something that must be so on every page. Exactly one of `holds` and `never` is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Invariant {
    /// What findings call it.
    pub name: Option<String>,
    /// A JavaScript expression that must be truthy. Where it throws, it does not apply.
    pub holds: Option<String>,
    /// Text that must never show, in this case.
    pub never: Option<String>,
}

/// What an expression came to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Verdict {
    Truthy,
    /// With its value.
    Falsy(String),
    Threw(String),
    /// It can be judged on no page, for this reason.
    Malformed(String),
    /// The page could not be asked.
    Unknown,
}

impl Invariant {
    pub(super) fn validate(&self, number: usize) -> Result<()> {
        match (&self.holds, &self.never) {
            (Some(text), None) | (None, Some(text)) if !text.trim().is_empty() => Ok(()),
            _ => Err(Error::InvalidSetting(format!(
                "invariant {number} must have either `holds`, an expression, or `never`, a text"
            ))),
        }
    }

    /// The signal, if it is broken on `page`. `verdict` is that of its expression.
    pub(super) fn judge(&self, verdict: Verdict, page: &mut Page) -> Result<Option<Signal>> {
        let source = self.holds.as_deref().or(self.never.as_deref()).unwrap_or_default();
        let source = source.split_whitespace().collect::<Vec<_>>().join(" ");
        let label = quote(self.name.as_deref().unwrap_or(&source));
        let (message, shown) = match verdict {
            _ if self.never.is_some() => {
                let find = |text: &String| Some(excerpt(text, text.find(&source)?, source.len()));
                let Some(found) = texts_of(page).find_map(find) else { return Ok(None) };
                let named = self.name.as_ref().map(|_| format!("{label} does not hold: "));
                (format!("{}the page shows {}", named.unwrap_or_default(), quote(&source)), found)
            }
            Verdict::Falsy(value) => (format!("{label} does not hold"), format!("{source} is {value}")),
            Verdict::Malformed(cause) => {
                return Err(Error::InvalidSetting(format!("the invariant {label} {}", printable(&cause))));
            }
            Verdict::Threw(error) => {
                page.warnings.push(format!("the invariant {label} is not checked where it throws {error}"));
                return Ok(None);
            }
            Verdict::Truthy | Verdict::Unknown => return Ok(None),
        };
        // One invariant is one finding, on whichever page it breaks.
        let place =
            self.holds.as_ref().map_or(format!("never: {source}"), |code| format!("holds: {}", code.trim()));
        Ok(Some(
            Signal::new(SignalKind::Invariant, message, &page.url, place)
                .backed_by(EvidenceSource::Page, shown),
        ))
    }
}

//! The user's own checks, made after every step.

use super::page_text::{excerpt, texts_of};
use crate::config::Invariant;
use crate::driver::Evaluation;
use crate::error::{Error, Result};
use crate::page::{EvidenceSource, Page, Signal, SignalKind};
use crate::text::{printable, quote};

impl Invariant {
    pub(super) fn validate(&self, number: usize) -> Result<()> {
        match (&self.holds, &self.never) {
            (Some(text), None) | (None, Some(text)) if !text.trim().is_empty() => Ok(()),
            _ => Err(Error::InvalidSetting(format!(
                "invariant {number} must have either `holds`, an expression, or `never`, a text"
            ))),
        }
    }

    /// The signal, if it is broken on `page`. `evaluation` is that of its expression.
    pub(super) fn check(&self, evaluation: Evaluation, page: &mut Page) -> Result<Option<Signal>> {
        let source = self.holds.as_deref().or(self.never.as_deref()).unwrap_or_default();
        let source = source.split_whitespace().collect::<Vec<_>>().join(" ");
        let label = quote(self.name.as_deref().unwrap_or(&source));
        let (message, shown) = match evaluation {
            _ if self.never.is_some() => {
                let find = |text: &String| Some(excerpt(text, text.find(&source)?, source.len()));
                let Some(found) = texts_of(page).find_map(find) else { return Ok(None) };
                let named = self.name.as_ref().map(|_| format!("{label} does not hold: "));
                (format!("{}the page shows {}", named.unwrap_or_default(), quote(&source)), found)
            }
            Evaluation::Falsy(value) => (format!("{label} does not hold"), format!("{source} is {value}")),
            Evaluation::Malformed(cause) => {
                return Err(Error::InvalidSetting(format!("the invariant {label} {}", printable(&cause))));
            }
            Evaluation::Threw(error) => {
                page.warnings.push(format!("the invariant {label} is not checked where it throws {error}"));
                return Ok(None);
            }
            Evaluation::Truthy | Evaluation::Unknown => return Ok(None),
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

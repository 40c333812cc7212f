//! What the judge may ask of the page between steps.

use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde_json::Value;

use super::Driver;
use super::browser::Halt;
use super::faults::{Exception, describe};
use crate::error::Result;
use crate::judge::Verdict;

impl Driver {
    /// Evaluates the user's expression in the top document's own world.
    pub async fn evaluate(&mut self, expression: &str) -> Result<Verdict> {
        let browser = self.browser()?;
        let evaluated = async {
            let tab = browser.tab()?;
            if tab.failed || tab.url().starts_with("about:") {
                return Ok(Verdict::Unknown);
            }
            let mut command = EvaluateParams::new(expression);
            command.silent = Some(true);
            let ticket = browser.ask(&command)?;
            Ok(verdict_of(&browser.reply(ticket).await?))
        };
        unless_gone(evaluated.await, Verdict::Unknown)
    }

    /// Whether the start page's tab shows an HTML document with no picture of any kind.
    pub async fn draws_nothing(&mut self) -> Result<bool> {
        let browser = self.browser()?;
        // Popups are often empty on purpose: to download, to print, or to tell their opener something.
        let [tab] = &browser.tabs[..] else { return Ok(false) };
        let top = tab.id().to_owned();
        unless_gone(browser.call_agent(&top, "drawsNothing", Value::Null).await, false)
    }
}

/// A page that has moved on, frozen or crashed since the step is the next step's to report.
fn unless_gone<T>(answer: Result<T, Halt>, otherwise: T) -> Result<T> {
    answer.or_else(|halt| if let Halt::Failed(error) = halt { Err(error) } else { Ok(otherwise) })
}

fn verdict_of(evaluated: &Value) -> Verdict {
    let (result, details) = (&evaluated["result"], &evaluated["exceptionDetails"]);
    let value = describe(result).unwrap_or_default();
    let is_falsy = match result["type"].as_str() {
        Some("string") => value.is_empty(),
        Some("object") => result["subtype"] == "null",
        _ => matches!(value.as_str(), "false" | "undefined" | "0" | "-0" | "0n" | "NaN"),
    };
    match Exception::deserialize(details) {
        Ok(thrown) if thrown.is_of_syntax() => {
            Verdict::Malformed(format!("is not JavaScript: {}", thrown.message()))
        }
        Ok(thrown) => Verdict::Threw(thrown.message()),
        // Either would pass whatever the page did.
        Err(_) if result["subtype"] == "promise" || result["type"] == "function" => {
            Verdict::Malformed("gives a function or a promise, where true or false is needed".into())
        }
        Err(_) if is_falsy => Verdict::Falsy(if value.is_empty() { "an empty string".into() } else { value }),
        Err(_) => Verdict::Truthy,
    }
}

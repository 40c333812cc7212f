//! What may be asked of the page between steps.

use async_trait::async_trait;
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Chromium;
use super::browser::{Browser, Halt};
use super::faults::{Exception, describe};
use crate::driver::{Dom, Evaluation};
use crate::error::{Error, Result};
use crate::page::{Control, Table};
use crate::text::quote;

impl Browser {
    /// Evaluates the user's expression in the top document's own world.
    pub(super) async fn evaluate_expression(&mut self, expression: &str) -> Result<Evaluation, Halt> {
        let tab = self.tab()?;
        if tab.failed || tab.url().starts_with("about:") {
            return Ok(Evaluation::Unknown);
        }
        let mut command = EvaluateParams::new(expression);
        command.silent = Some(true);
        let ticket = self.ask(&command)?;
        Ok(evaluation_of(&self.reply(ticket).await?))
    }

    pub(super) async fn draws_nothing(&mut self) -> Result<bool, Halt> {
        // Popups are often empty on purpose: to download, to print, or to tell their opener something.
        let [tab] = &self.tabs[..] else { return Ok(false) };
        let top = tab.id().to_owned();
        self.call_agent(&top, "drawsNothing", Value::Null).await
    }
}

#[async_trait]
impl Dom for Chromium {
    async fn texts(&mut self, selector: &str) -> Result<Vec<String>> {
        let found: Vec<Option<Vec<String>>> = self.ask_frames("readTexts", json!(selector)).await?;
        let found: Option<Vec<_>> = found.into_iter().collect();
        let malformed = || Error::InvalidSetting(format!("{} is not a CSS selector", quote(selector)));
        Ok(found.ok_or_else(malformed)?.concat())
    }

    async fn labelled(&mut self, label: &str) -> Result<Vec<String>> {
        Ok(self.ask_frames::<Vec<String>>("readLabelled", json!(label)).await?.concat())
    }

    async fn tables(&mut self) -> Result<Vec<Table>> {
        Ok(self.ask_frames::<Vec<Table>>("readTables", Value::Null).await?.concat())
    }

    async fn distances(&mut self, controls: &[&Control], text: &str) -> Result<Vec<Option<u32>>> {
        let browser = self.browser()?;
        let places: Vec<_> = controls.iter().map(|control| browser.resolve(control.handle).ok()).collect();
        let mut distances = Vec::new();
        for together in places.chunk_by(|a, b| a.as_ref().map(|it| &it.0) == b.as_ref().map(|it| &it.0)) {
            let (handles, none): (Vec<_>, _) =
                (together.iter().flatten().map(|(_, handle)| handle).collect(), vec![None; together.len()]);
            distances.extend(match &together[0] {
                Some((frame, _)) => {
                    let request = json!({"handles": handles, "text": text});
                    unless_gone(browser.call_agent(frame, "measureDistances", request).await, none)?
                }
                None => none,
            });
        }
        Ok(distances)
    }
}

impl Chromium {
    /// The answer of each frame that is still there.
    async fn ask_frames<T: DeserializeOwned>(&mut self, name: &str, argument: Value) -> Result<Vec<T>> {
        let browser = self.browser()?;
        let mut answers = Vec::new();
        for frame in unless_gone(browser.observed_frames(), Vec::new())? {
            let answer = browser.call_agent(&frame, name, argument.clone()).await;
            answers.extend(unless_gone(answer.map(Some), None)?);
        }
        Ok(answers)
    }
}

/// A page that has moved on, frozen or crashed since the step is the next step's to report.
pub(super) fn unless_gone<T>(answer: Result<T, Halt>, otherwise: T) -> Result<T> {
    answer.or_else(|halt| if let Halt::Failed(error) = halt { Err(error) } else { Ok(otherwise) })
}

fn evaluation_of(evaluated: &Value) -> Evaluation {
    let (result, details) = (&evaluated["result"], &evaluated["exceptionDetails"]);
    let value = describe(result).unwrap_or_default();
    let is_falsy = match result["type"].as_str() {
        Some("string") => value.is_empty(),
        Some("object") => result["subtype"] == "null",
        _ => matches!(value.as_str(), "false" | "undefined" | "0" | "-0" | "0n" | "NaN"),
    };
    match Exception::deserialize(details) {
        Ok(thrown) if thrown.is_of_syntax() => {
            Evaluation::Malformed(format!("is not JavaScript: {}", thrown.message()))
        }
        Ok(thrown) => Evaluation::Threw(thrown.message()),
        // Either would pass whatever the page did.
        Err(_) if result["subtype"] == "promise" || result["type"] == "function" => {
            Evaluation::Malformed("gives a function or a promise, where true or false is needed".into())
        }
        Err(_) if is_falsy => {
            Evaluation::Falsy(if value.is_empty() { "an empty string".into() } else { value })
        }
        Err(_) => Evaluation::Truthy,
    }
}

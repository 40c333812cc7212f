//! What may be asked of the page between steps.

use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::read::observed_frames;
use super::{Browser, Result, call_module, unless_gone};
use crate::driver::Evaluation;
use crate::driver::chromium::console::{Exception, describe};
use crate::error::Error;
use crate::page::{Control, Page, Rows};

const ROWS: &str = include_str!("../../../../page/standalone/rows.js");

/// Evaluates the user's expression in the top document's own world.
pub(crate) async fn evaluate(browser: &mut Browser, expression: &str) -> Result<Evaluation> {
    let tab = browser.tab()?;
    if tab.failed || tab.url().starts_with("about:") {
        return Ok(Evaluation::Unknown);
    }
    let mut command = EvaluateParams::new(expression);
    command.silent = Some(true);
    Ok(evaluation_of(&browser.call_page(&command).await?))
}

pub(crate) async fn value_of(browser: &mut Browser, expression: &str) -> Result<Result<Value, String>> {
    let mut command = EvaluateParams::new(expression);
    (command.silent, command.await_promise, command.return_by_value) = (Some(true), Some(true), Some(true));
    let mut evaluated: Value = browser.call_page(&command).await?;
    Ok(match Exception::deserialize(&evaluated["exceptionDetails"]) {
        Ok(thrown) => Err(thrown.message()),
        Err(_) => Ok(evaluated["result"]["value"].take()),
    })
}

pub(crate) async fn draws_nothing(browser: &mut Browser) -> Result<bool> {
    // Popups are often empty on purpose: to download, to print, or to tell their opener something.
    if browser.targets.tabs.len() != 1 {
        return Ok(false);
    }
    browser.call_top_agent("drawsNothing", Value::Null).await
}

/// The answer of each frame that is still there.
pub(crate) async fn call_frames<T: DeserializeOwned>(
    browser: &mut Browser,
    name: &str,
    argument: Value,
) -> Result<Vec<T>, Error> {
    let mut answers = Vec::new();
    for frame in unless_gone(observed_frames(browser), Vec::new())? {
        let answer = browser.call_agent(&frame, name, argument.clone()).await;
        answers.extend(unless_gone(answer.map(Some), None)?);
    }
    Ok(answers)
}

/// What the agent's call `name` says of each control and `text`. It is `gone` for one whose frame has gone.
pub(crate) async fn ask_about<T: DeserializeOwned + Clone>(
    browser: &mut Browser,
    controls: &[&Control],
    name: &str,
    text: &str,
    gone: T,
) -> Result<Vec<T>, Error> {
    let places: Vec<_> = controls.iter().map(|control| browser.input.resolve(control.handle).ok()).collect();
    let mut answers = Vec::new();
    for together in places.chunk_by(|a, b| a.as_ref().map(|it| &it.0) == b.as_ref().map(|it| &it.0)) {
        let (handles, none): (Vec<_>, _) = (
            together.iter().flatten().map(|(_, handle)| handle).collect(),
            vec![gone.clone(); together.len()],
        );
        answers.extend(match &together[0] {
            Some((frame, _)) => {
                let request = json!({"handles": handles, "text": text});
                unless_gone(browser.call_agent(frame, name, request).await, none)?
            }
            None => none,
        });
    }
    Ok(answers)
}

pub(crate) async fn rows(browser: &mut Browser, page: &Page) -> Result<Rows> {
    let places: Vec<_> =
        page.controls.iter().map(|control| browser.input.resolve(control.handle).ok()).collect();
    let mut all = Rows { places: vec![None; places.len()], ..Rows::default() };
    let frames: Vec<_> = browser.tab()?.frames.iter().map(|frame| frame.id.clone()).collect();
    for frame in frames {
        let inside = places.iter().enumerate().filter_map(|(index, place)| {
            place.as_ref().filter(|(of, _)| **of == frame).map(|(_, handle)| (index, *handle))
        });
        let (indices, handles): (Vec<_>, Vec<_>) = inside.unzip();
        if indices.is_empty() {
            continue;
        }
        let read: Rows = call_module(browser, &frame, ROWS, &format!("readRows({handles:?})")).await?;
        for (index, row) in indices.into_iter().zip(read.places) {
            all.places[index] = row.map(|row| row + all.rows.len());
        }
        all.rows.extend(read.rows);
        all.headings.extend(read.headings);
    }
    Ok(all)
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
        Ok(thrown) if thrown.is_syntax_error() => {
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

pub(crate) async fn vitals(browser: &mut Browser) -> Result<Option<crate::network::Vitals>> {
    let top = browser.tab()?.id().to_owned();
    call_module(browser, &top, include_str!("../../../../page/standalone/vitals.js"), "readVitals()").await
}

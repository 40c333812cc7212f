//! The protocol's reports of exceptions and console calls, and the text of the values in them.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::driver::chromium::page_scripts::SCRIPT_SCHEME;
use crate::driver::chromium::protocol::items;
use crate::driver::chromium::sources::{CallFrame, StackTrace, parse_stack};
use crate::page::{Evidence, EvidenceSource};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exception {
    pub exception_id: i64,
    pub execution_context_id: i64,
    text: String,
    #[serde(flatten)]
    site: CallFrame,
    stack_trace: StackTrace,
    exception: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ConsoleCall {
    pub execution_context_id: i64,
    r#type: String,
    args: Vec<Value>,
    pub timestamp: f64,
    pub stack_trace: StackTrace,
}

impl Exception {
    pub fn frames(&self) -> &[CallFrame] {
        &self.stack_trace.call_frames
    }

    /// Its stack, with the frames that the protocol gives only elsewhere.
    pub fn into_stack(mut self) -> StackTrace {
        let frames = &mut self.stack_trace.call_frames;
        // A promise that the browser itself rejects is put at the start of the document.
        if frames.is_empty() && (self.site.line_number > 0 || self.site.column_number > 0) {
            frames.push(self.site);
        }
        // Only the error's own text says which functions were awaiting the one that threw.
        if !frames.iter().any(|frame| frame.is_async) {
            let (_, in_text) = parse_stack(self.exception["description"].as_str().unwrap_or_default());
            frames.extend(in_text.into_iter().filter(|frame| frame.is_async));
        }
        self.stack_trace
    }

    pub fn is_rejection(&self) -> bool {
        self.text.contains("(in promise)")
    }

    pub fn message(&self) -> String {
        let message = describe(&self.exception).unwrap_or_else(|| self.text.clone());
        let bare = message.strip_prefix("Uncaught (in promise) ").or(message.strip_prefix("Uncaught "));
        bare.unwrap_or(&message).to_owned()
    }

    /// Whether the code was refused before any of it ran.
    pub fn is_syntax_error(&self) -> bool {
        let description = self.exception["description"].as_str().unwrap_or_default();
        description.starts_with("SyntaxError") && !description.contains("\n    at ")
    }
}

impl ConsoleCall {
    /// The first `Error` among the arguments, with its own stack and not that of the call.
    pub fn logged_error(&self) -> Option<Exception> {
        let stack =
            self.args.iter().find(|argument| argument["subtype"] == "error")?["description"].as_str()?;
        let (_, mut call_frames) = parse_stack(stack);
        call_frames.retain(|frame| !frame.url.starts_with(SCRIPT_SCHEME));
        let exception = json!({"subtype": "error", "description": stack});
        Some(Exception { exception, stack_trace: StackTrace { call_frames }, ..Exception::default() })
    }

    pub fn evidence(&self) -> Evidence {
        let time = Timestamp::from_millisecond(self.timestamp as i64).unwrap_or_default();
        Evidence::new(EvidenceSource::Console, time, format!("{}: {}", self.r#type, self.message()))
    }

    /// The arguments, with those that a format string asks for put in their places.
    pub fn message(&self) -> String {
        let mut args = self.args.iter().filter_map(describe);
        let first = args.next().unwrap_or_default();
        let mut parts = first.split('%');
        let mut message = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part
                .strip_prefix(['s', 'd', 'i', 'f', 'o', 'O', 'c'])
                .and_then(|rest| Some((args.next()?, rest)))
            {
                Some((_style, rest)) if part.starts_with('c') => message += rest,
                Some((value, rest)) => message += &(value + rest),
                None => message += &format!("%{part}"),
            }
        }
        args.fold(message, |message, value| format!("{message} {value}"))
    }
}

/// A value of the page's as text. An error gives its message alone.
pub(crate) fn describe(object: &Value) -> Option<String> {
    Some(match (&object["value"], object["description"].as_str()) {
        (Value::String(text), _) => text.clone(),
        (_, Some(description)) if object["subtype"] == "error" => {
            description.split("\n    at ").next().unwrap_or_default().to_owned()
        }
        (_, Some(description)) => describe_object(description, &object["preview"]["properties"]),
        (Value::Null, None) => object["subtype"].as_str().or(object["type"].as_str())?.to_owned(),
        (value, None) => value.to_string(),
    })
}

/// An object that is no `Error`, as `Object {code: 7}`.
fn describe_object(class: &str, properties: &Value) -> String {
    let pair =
        |property: &Value| Some(format!("{}: {}", property["name"].as_str()?, property["value"].as_str()?));
    let pairs: Vec<String> = items(properties).filter_map(pair).collect();
    if pairs.is_empty() { class.to_owned() } else { format!("{class} {{{}}}", pairs.join(", ")) }
}

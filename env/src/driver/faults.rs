//! Reads the browser's report of an uncaught exception into a signal.

use serde::Deserialize;
use serde_json::Value;

use super::scripts::SCRIPT_SCHEME;
use crate::identity::local_part;
use crate::signal::{Signal, SignalKind};
use crate::text::shorten;

const MESSAGE_LENGTH: usize = 500;
const STACK_DEPTH: usize = 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Exception {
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
struct StackTrace {
    call_frames: Vec<CallFrame>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CallFrame {
    function_name: String,
    url: String,
    line_number: i64,
    column_number: i64,
}

impl Exception {
    pub fn signal(&self, page_url: &str) -> Signal {
        let is_the_apps = |frame: &&CallFrame| !frame.url.starts_with(SCRIPT_SCHEME);
        // A promise that the browser itself rejects is put at the start of the document.
        let is_somewhere = |frame: &&CallFrame| frame.line_number > 0 || frame.column_number > 0;
        let frames = || self.stack_trace.call_frames.iter().filter(is_the_apps);
        let show = |frame: &CallFrame| match frame.function_name.as_str() {
            "" => frame.place(),
            name => format!("{name} ({})", frame.place()),
        };
        Signal {
            kind: if self.text.contains("(in promise)") {
                SignalKind::Rejection
            } else {
                SignalKind::Exception
            },
            message: self.message(),
            url: page_url.to_owned(),
            place: frames()
                .chain(Some(&self.site).filter(is_the_apps).filter(is_somewhere))
                .next()
                .map(CallFrame::place)
                .unwrap_or_default(),
            stack: frames().take(STACK_DEPTH).map(show).collect(),
            evidence: Vec::new(),
        }
    }

    pub fn message(&self) -> String {
        let thrown = &self.exception;
        let message = match (&thrown["value"], thrown["description"].as_str()) {
            (Value::String(text), _) => text.clone(),
            (_, Some(description)) if thrown["subtype"] == "error" => {
                description.split("\n    at ").next().unwrap_or_default().to_owned()
            }
            (_, Some(description)) => describe_object(description, &thrown["preview"]["properties"]),
            (Value::Null, None) => {
                thrown["subtype"].as_str().or(thrown["type"].as_str()).unwrap_or(&self.text).to_owned()
            }
            (value, None) => value.to_string(),
        };
        let bare = message.strip_prefix("Uncaught (in promise) ").or(message.strip_prefix("Uncaught "));
        shorten(bare.unwrap_or(&message), MESSAGE_LENGTH)
    }
}

impl CallFrame {
    fn place(&self) -> String {
        let path = local_part(&self.url).split(['?', '#']).next().unwrap_or_default();
        format!("{}:{}:{}", shorten(path, 200), self.line_number + 1, self.column_number + 1)
    }
}

/// A thrown object that is no `Error`, as `Object {code: 7}`.
fn describe_object(class: &str, properties: &Value) -> String {
    let pair =
        |property: &Value| Some(format!("{}: {}", property["name"].as_str()?, property["value"].as_str()?));
    let pairs: Vec<String> = properties.as_array().into_iter().flatten().filter_map(pair).collect();
    if pairs.is_empty() { class.to_owned() } else { format!("{class} {{{}}}", pairs.join(", ")) }
}

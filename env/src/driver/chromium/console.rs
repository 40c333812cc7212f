//! Collects a step's exceptions and console messages, and turns the values in them into text.

use std::collections::VecDeque;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::page_scripts::SCRIPT_SCHEME;
use super::protocol::items;
use super::sources::{CallFrame, StackTrace, parse_stack};
use super::targets::{Source, Targets};
use crate::driver::EvidenceFilter;
use crate::page::{Evidence, EvidenceSource};

/// In one step. Repeats do not count.
const MOST_EXCEPTIONS: usize = 2000;
const MOST_CONSOLE_ERRORS: usize = 100;
const MOST_CONSOLE_LINES: usize = 10;

/// What has happened since the last step ended.
#[derive(Debug, Default)]
pub(crate) struct Console {
    exceptions: Vec<Thrown>,
    /// The index of each exception by its message and frames, for folding repeats.
    indexes: FxHashMap<String, usize>,
    pub has_overflowed: bool,
    /// The calls of `console.error` and `console.assert`, each with the address of its page.
    pub errors: Vec<(ConsoleCall, String)>,
    lines: VecDeque<Box<RawValue>>,
}

#[derive(Debug)]
pub(crate) struct Thrown {
    pub exception: Exception,
    pub page_url: String,
    /// In milliseconds since 1970.
    pub time: f64,
    /// The session and id of each time that it was thrown. A rejection that finds its handler takes one back.
    occurrences: Vec<(String, i64)>,
    pub was_caught: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exception {
    exception_id: i64,
    execution_context_id: i64,
    text: String,
    #[serde(flatten)]
    site: CallFrame,
    stack_trace: StackTrace,
    exception: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ConsoleCall {
    execution_context_id: i64,
    r#type: String,
    args: Vec<Value>,
    timestamp: f64,
    pub stack_trace: StackTrace,
}

impl Console {
    /// Console messages can be many and large, so only those that may hold an error are parsed.
    pub fn on_call(
        &mut self,
        targets: &Targets,
        filter: EvidenceFilter,
        source: Source,
        params: Box<RawValue>,
    ) {
        let raw = params.get();
        let is_error = raw.starts_with(r#"{"type":"error""#) || raw.starts_with(r#"{"type":"assert""#);
        if (is_error || raw.contains(r#""subtype":"error""#))
            && let Ok(call) = serde_json::from_str::<ConsoleCall>(raw)
            && let Some(page_url) = targets.observed_page(source, call.execution_context_id)
        {
            // Frameworks catch what the app's code throws, and only log it.
            let is_wanted = |error: &Exception| {
                (filter.logged_error)(&error.message()) && error.frames().iter().any(|it| !it.url.is_empty())
            };
            if let Some(exception) = call.logged_error().filter(is_wanted) {
                let (time, occurrences) = (call.timestamp, vec![(String::new(), 0)]);
                self.keep(Thrown { exception, page_url, time, occurrences, was_caught: true });
            } else if is_error && self.errors.len() < MOST_CONSOLE_ERRORS {
                self.errors.push((call, page_url));
            }
        }
        if self.lines.len() == MOST_CONSOLE_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(params);
    }

    pub fn on_exception(&mut self, targets: &Targets, source: Source, name: &str, params: &Value) {
        let session = targets.session_of(source).to_owned();
        if name == "exceptionRevoked" {
            for thrown in &mut self.exceptions {
                thrown.occurrences.retain(|(of, id)| *of != session || params["exceptionId"] != *id);
            }
        } else if let Ok(exception) = Exception::deserialize(&params["exceptionDetails"])
            && let Some(page_url) = targets.observed_page(source, exception.execution_context_id)
        {
            let time = params["timestamp"].as_f64().unwrap_or(f64::MAX);
            let occurrences = vec![(session, exception.exception_id)];
            self.keep(Thrown { exception, page_url, time, occurrences, was_caught: false });
        }
    }

    /// The exceptions that no handler has taken back. One that was both logged and uncaught comes once.
    pub fn take_exceptions(&mut self) -> Vec<Thrown> {
        let mut exceptions = std::mem::take(&mut self.exceptions);
        exceptions.retain(|thrown| !thrown.occurrences.is_empty());
        let uncaught: Vec<_> =
            exceptions.iter().filter(|it| !it.was_caught).map(|it| it.exception.message()).collect();
        exceptions.retain(|thrown| !thrown.was_caught || !uncaught.contains(&thrown.exception.message()));
        exceptions
    }

    pub fn last_lines(&self) -> Vec<Evidence> {
        let calls = self.lines.iter().filter_map(|raw| serde_json::from_str::<ConsoleCall>(raw.get()).ok());
        calls.map(|call| call.evidence()).collect()
    }

    fn keep(&mut self, thrown: Thrown) {
        let frames = thrown.exception.frames().iter().take(3);
        let places: String =
            frames.map(|it| format!("{}:{}:{}", it.url, it.line_number, it.column_number)).collect();
        let key = format!("{} {} {places}", thrown.was_caught, thrown.exception.message());
        if let Some(index) = self.indexes.get(&key) {
            self.exceptions[*index].occurrences.extend(thrown.occurrences);
        } else if self.exceptions.len() < MOST_EXCEPTIONS {
            self.indexes.insert(key, self.exceptions.len());
            self.exceptions.push(thrown);
        } else {
            self.has_overflowed = true;
        }
    }
}

impl Exception {
    fn frames(&self) -> &[CallFrame] {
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
            let in_text = parse_stack(self.exception["description"].as_str().unwrap_or_default());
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
    fn logged_error(&self) -> Option<Exception> {
        let stack =
            self.args.iter().find(|argument| argument["subtype"] == "error")?["description"].as_str()?;
        let mut call_frames = parse_stack(stack);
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

//! Reads the browser's reports of uncaught exceptions and console messages into signals.

mod stack;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::maps::Origin;
use super::maps::Shape;
use super::scripts::SCRIPT_SCHEME;
use crate::address::local_part;
use crate::page::{Code, Evidence, EvidenceSource, Signal, SignalKind};
use crate::text::shorten;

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
pub(super) struct ConsoleCall {
    pub execution_context_id: i64,
    r#type: String,
    args: Vec<Value>,
    timestamp: f64,
    stack_trace: StackTrace,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StackTrace {
    call_frames: Vec<CallFrame>,
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CallFrame {
    function_name: String,
    pub url: String,
    /// Empty in a stack that was read from text.
    pub script_id: String,
    pub line_number: i64,
    pub column_number: i64,
    /// The file that a source map names. The line and column are then that file's.
    #[serde(skip)]
    pub source: Option<String>,
    #[serde(skip)]
    pub is_library: bool,
    /// Whether it only awaits the frame before it. The protocol's own stacks have no such frames.
    #[serde(skip)]
    is_async: bool,
    /// Its place before a source map moved it.
    #[serde(skip)]
    built_place: Option<String>,
    #[serde(skip)]
    pub shape: Option<Shape>,
}

impl Exception {
    /// An error of which only the text of its `stack` is known.
    pub fn from_stack(class_name: &str, stack: &str) -> Self {
        let (_, mut call_frames) = stack::parse(stack);
        call_frames.retain(|frame| !frame.url.starts_with(SCRIPT_SCHEME));
        Self {
            exception: json!({"subtype": "error", "className": class_name, "description": stack}),
            stack_trace: StackTrace { call_frames },
            ..Self::default()
        }
    }

    /// Innermost first.
    pub fn frames(&self) -> &[CallFrame] {
        &self.stack_trace.call_frames
    }

    pub fn frames_mut(&mut self) -> &mut [CallFrame] {
        // A promise that the browser itself rejects is put at the start of the document.
        let is_somewhere = self.site.line_number > 0 || self.site.column_number > 0;
        if self.stack_trace.call_frames.is_empty() && is_somewhere {
            self.stack_trace.call_frames.push(self.site.clone());
        }
        // Only the error's own text says which functions were awaiting the one that threw.
        if !self.stack_trace.call_frames.iter().any(|frame| frame.is_async) {
            let (_, written) = stack::parse(self.exception["description"].as_str().unwrap_or_default());
            self.stack_trace.call_frames.extend(written.into_iter().filter(|frame| frame.is_async));
        }
        self.stack_trace.frames_mut()
    }

    /// The script that threw, if only other sites' scripts had a part in it.
    pub fn foreign_script(&self, is_own: impl Fn(&str) -> bool) -> Option<&str> {
        let mut urls = self.stack_trace.call_frames.iter().map(|frame| frame.url.as_str());
        urls.clone().find(|url| url.starts_with("http")).filter(|_| !urls.any(is_own))
    }

    pub fn signal(&self, page_url: &str) -> Signal {
        let kind =
            if self.text.contains("(in promise)") { SignalKind::Rejection } else { SignalKind::Exception };
        self.stack_trace.signal(kind, self.message(), page_url)
    }

    pub fn message(&self) -> String {
        let message = describe(&self.exception).unwrap_or_else(|| self.text.clone());
        let bare = message.strip_prefix("Uncaught (in promise) ").or(message.strip_prefix("Uncaught "));
        bare.unwrap_or(&message).to_owned()
    }

    /// Whether the code was refused before any of it ran.
    pub fn is_of_syntax(&self) -> bool {
        let description = self.exception["description"].as_str().unwrap_or_default();
        description.starts_with("SyntaxError") && !description.contains("\n    at ")
    }
}

impl ConsoleCall {
    /// The first `Error` among the arguments, with its own stack and not that of the call.
    pub fn logged_error(&self) -> Option<Exception> {
        let error = self.args.iter().find(|argument| argument["subtype"] == "error")?;
        let class_name = error["className"].as_str().unwrap_or_default();
        let exception = Exception::from_stack(class_name, error["description"].as_str()?);
        Some(Exception { execution_context_id: self.execution_context_id, ..exception })
    }

    pub fn frames_mut(&mut self) -> &mut [CallFrame] {
        self.stack_trace.frames_mut()
    }

    pub fn signal(&self, page_url: &str) -> Signal {
        let mut signal = self.stack_trace.signal(SignalKind::ConsoleError, self.message(), page_url);
        signal.evidence.insert(0, self.evidence());
        signal
    }

    pub fn evidence(&self) -> Evidence {
        let time = Timestamp::from_millisecond(self.timestamp as i64).unwrap_or_default();
        Evidence::new(EvidenceSource::Console, time, format!("{}: {}", self.r#type, self.message()))
    }

    /// The arguments, with those that a format string asks for put in their places.
    fn message(&self) -> String {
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

impl StackTrace {
    fn frames_mut(&mut self) -> &mut [CallFrame] {
        self.call_frames.retain(|frame| !frame.url.starts_with(SCRIPT_SCHEME));
        self.call_frames.truncate(STACK_DEPTH);
        &mut self.call_frames
    }

    /// Its place is the innermost that is the app's own, as far as source maps tell.
    fn signal(&self, kind: SignalKind, message: String, page_url: &str) -> Signal {
        let frames = &self.call_frames;
        let place = frames.iter().find(|frame| !frame.is_library).or(frames.first()).map(CallFrame::place);
        let show = |frame: &CallFrame| match frame.function_name.as_str() {
            "" => frame.place(),
            name => format!("{name} ({})", frame.place()),
        };
        let stack: Vec<_> = frames.iter().map(show).collect();
        let trace = stack.iter().fold(message.clone(), |trace, frame| format!("{trace}\n    at {frame}"));
        Signal { stack, code: self.code(), ..Signal::new(kind, message, page_url, place.unwrap_or_default()) }
            .backed_by(EvidenceSource::Stack, trace)
    }

    fn code(&self) -> Option<Code> {
        let (thrower, callers) = self.call_frames.split_first()?;
        let shape = thrower.shape.as_ref()?;
        let own = callers.iter().filter(|frame| !frame.is_library).filter_map(|frame| frame.shape.as_ref());
        let mut callers = own.filter(|caller| caller.function != shape.function);
        // A caller with parameters may only have passed on what its own caller gave it.
        let caller = callers.next().map(|first| {
            let second = callers.next().filter(|_| first.takes_arguments);
            first.function ^ second.map_or(0, |second| second.function.rotate_left(1))
        });
        let hex = |hash: u64| format!("{:012x}", hash >> 16);
        Some(Code {
            shape: hex(shape.hash),
            // A framework throws for any of the app's components, with none of them on the stack.
            is_generic: if thrower.is_library { caller.is_none() } else { shape.is_generic },
            copy: shape.copy,
            is_minified: shape.is_minified && thrower.source.is_none(),
            caller: caller.filter(|_| thrower.is_library || shape.takes_arguments).map(hex),
            statement: shape.statement.filter(|_| !thrower.is_library),
            built_place: thrower.built_place.clone().unwrap_or_default(),
            ..Code::default()
        })
    }
}

impl CallFrame {
    pub fn move_to(&mut self, origin: &Origin) {
        self.built_place = Some(self.place());
        (self.source, self.is_library) = (Some(origin.file.to_owned()), origin.is_library);
        (self.line_number, self.column_number) = (origin.line.into(), origin.column.into());
    }

    fn place(&self) -> String {
        let path = local_part(&self.url).split(['?', '#']).next().unwrap_or_default();
        let file = shorten(self.source.as_deref().unwrap_or(path), 200);
        format!("{file}:{}:{}", self.line_number + 1, self.column_number + 1)
    }
}

/// A value of the page's as text. An error gives its message alone.
pub(super) fn describe(object: &Value) -> Option<String> {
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
    let pairs: Vec<String> = properties.as_array().into_iter().flatten().filter_map(pair).collect();
    if pairs.is_empty() { class.to_owned() } else { format!("{class} {{{}}}", pairs.join(", ")) }
}

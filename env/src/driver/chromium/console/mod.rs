//! Collects a step's exceptions and console messages.

mod events;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use self::events::{ConsoleCall, Exception, describe};
use super::targets::{Source, Targets};
use crate::driver::EvidenceFilter;
use crate::page::Evidence;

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

//! What a run has that evidence is looked for in, and the trace id that ties that to the run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use domgym_env::network::Call;
use domgym_env::text::quote;
use domgym_env::{Env, Signal};
use serde::Deserialize;

use super::{Callbacks, log};
use crate::assertions::{Datum, Fact, Facts};

const MOST_CALLS: usize = 5000;

pub struct Scene {
    /// Where the paths of files start.
    pub folder: PathBuf,
    pub trace: String,
    pub calls: Vec<Call>,
    /// The signs of bugs that the page gave while evidence was awaited.
    pub signals: Vec<Signal>,
    /// Whether a direct call must stay in scope, as one that an agent asks for must.
    pub is_confined: bool,
    pub(super) logs: BTreeMap<PathBuf, log::Position>,
    callbacks: Option<Arc<Callbacks>>,
    since: SystemTime,
}

/// The header that carries the trace id.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct TraceHeader(String);

impl Scene {
    pub fn new(folder: &Path, callbacks: Option<Arc<Callbacks>>) -> Self {
        let (trace, calls, signals, logs, is_confined) = Default::default();
        Self {
            folder: folder.to_owned(),
            trace,
            calls,
            signals,
            logs,
            is_confined,
            callbacks,
            since: SystemTime::now(),
        }
    }

    pub fn draw_trace() -> String {
        format!("{:032x}", rand::random::<u128>())
    }

    /// Forgets what has been seen, and sets the variables `trace` and `callback`.
    pub fn renew(&mut self, trace: &str, facts: &mut Facts) {
        (self.trace, self.calls, self.since) = (trace.to_owned(), Vec::new(), SystemTime::now());
        facts.set("trace", Fact::given(Datum::text(trace)));
        self.callbacks
            .iter()
            .for_each(|callbacks| facts.set("callback", Fact::given(Datum::text(&callbacks.url))));
    }

    /// Notes how far a log has been written.
    pub fn mark_log(&mut self, file: PathBuf) {
        let end = log::Position::end_of(&file);
        self.logs.insert(file, end);
    }

    /// Takes over the calls that `env` has kept.
    pub fn catch_up(&mut self, env: &mut Env) {
        self.calls.extend(env.session_mut().network().take_calls());
        self.calls.drain(..self.calls.len().saturating_sub(MOST_CALLS));
    }

    pub(super) fn callbacks(&self) -> Vec<Call> {
        self.callbacks.iter().flat_map(|callbacks| callbacks.received_since(self.since)).collect()
    }
}

impl TraceHeader {
    pub fn name(&self) -> &str {
        &self.0
    }

    /// `traceparent` has the form of W3C Trace Context.
    pub fn value(&self, trace: &str) -> String {
        if self.0.eq_ignore_ascii_case("traceparent") {
            format!("00-{trace}-{}-01", &trace[..16])
        } else {
            trace.to_owned()
        }
    }
}

impl Default for TraceHeader {
    fn default() -> Self {
        Self("X-Trace-Id".into())
    }
}

impl TryFrom<String> for TraceHeader {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match reqwest::header::HeaderName::try_from(&name) {
            Ok(_) => Ok(Self(name)),
            Err(_) => Err(format!("{} is no name for a header", quote(&name))),
        }
    }
}

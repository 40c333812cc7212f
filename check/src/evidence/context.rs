//! What a run has recorded for its evidence: requests, callbacks, positions in logs, and its trace id.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use domgym_env::network::{Call, RequestPattern, Watch};
use domgym_env::text::quote;
use domgym_env::{File, Session, Signal};
use serde::Deserialize;

use super::callback::Callbacks;
use super::log;
use crate::assertions::Variables;
use crate::error::Result;

const MOST_CALLS: usize = 5000;

#[derive(Default)]
pub struct EvidenceContext {
    /// Where the paths of files start.
    pub folder: PathBuf,
    pub trace: String,
    pub calls: Vec<Call>,
    /// By name, in the order in which they ended.
    pub downloads: Vec<(String, Result<File, String>)>,
    /// The evidence that a step has read, and that stays as it was then.
    pub kept: BTreeSet<String>,
    /// The signs of bugs that the page gave while evidence was awaited.
    pub signals: Vec<Signal>,
    /// Whether a direct call must stay in scope, as one that an agent asks for must.
    pub is_confined: bool,
    pub(super) logs: BTreeMap<PathBuf, log::Position>,
    callbacks: Option<Arc<Callbacks>>,
    since: Option<SystemTime>,
}

/// The header that carries the trace id.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct TraceHeader(String);

impl EvidenceContext {
    /// With a port, it listens for callbacks there.
    pub fn new(folder: &Path, callback_port: Option<u16>) -> Result<Self> {
        let callbacks = callback_port.map(Callbacks::on).transpose()?;
        Ok(Self { folder: folder.to_owned(), callbacks, ..Self::default() })
    }

    /// Forgets what has been seen, and sets the variables `trace` and `callback`.
    pub fn restart(&mut self, trace: &str, variables: &mut Variables) {
        (self.trace, self.calls, self.since) = (trace.to_owned(), Vec::new(), Some(SystemTime::now()));
        self.downloads.clear();
        variables.set_text("trace", trace);
        self.callbacks.iter().for_each(|callbacks| variables.set_text("callback", &callbacks.url));
    }

    /// Notes how far a log has been written.
    pub fn mark_log(&mut self, file: &str) {
        let path = self.folder.join(file);
        self.logs.insert(path.clone(), log::Position::end_of(&path));
    }

    /// Takes over the calls and the downloads that `session` has kept.
    pub fn take_calls(&mut self, session: &mut Session) {
        self.downloads.extend(session.network().take_downloads());
        self.calls.extend(session.network().take_calls());
        self.calls.drain(..self.calls.len().saturating_sub(MOST_CALLS));
    }

    pub(super) fn callbacks(&self) -> Vec<Call> {
        self.callbacks.iter().zip(self.since).flat_map(|(it, since)| it.received_since(since)).collect()
    }
}

pub fn new_trace_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

impl TraceHeader {
    /// Has `session` keep these requests and perhaps downloads, and send this header. It must come before the browser starts.
    pub fn watch(&self, session: &mut Session, requests: Vec<RequestPattern>, downloads: bool, trace: &str) {
        session.watch(Watch { requests, downloads, trace: Some((self.0.clone(), self.value(trace))) });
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

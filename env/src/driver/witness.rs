//! Keeps what a step's events say about the app's health, and hands it over when the step ends.
//!
//! Bodies, source maps and console messages are read only once something has gone wrong.

use std::collections::VecDeque;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::network::GetResponseBodyParams;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::Instant;
use url::Url;

use super::Sighting;
use super::browser::{Browser, Halt};
use super::events::text;
use super::faults::{ConsoleCall, Exception};
use crate::judge::{Answer, Exchange, Purpose};
use crate::scope::origin_of;
use crate::signal::{Signal, SignalKind};
use crate::text::shorten;

/// Of each kind of thing, in one step.
const MOST_KEPT: usize = 100;
const MOST_CONSOLE_LINES: usize = 10;
const MOST_BODIES: usize = 8;
/// How long the body of a failed response is awaited. A page need not read it.
const BODY_LIMIT: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub(super) struct Witness {
    /// The app's unanswered requests, by id.
    open: FxHashMap<String, Exchange>,
    /// Requests to other sites that have not ended, with the address of each that is for a script.
    foreign: FxHashMap<String, Option<String>>,
    /// Another site's script that the document lacks, along with whatever it defines.
    lacking_script: Option<String>,
    step: Seen,
}

/// What has happened since the last step ended.
#[derive(Debug, Default)]
struct Seen {
    /// Requests that wrote or failed.
    exchanges: Vec<Kept>,
    exceptions: Vec<Thrown>,
    /// Each with the address of its page.
    errors: Vec<(Box<RawValue>, String)>,
    console: VecDeque<Box<RawValue>>,
    foreign_failed: bool,
    /// When we first blocked a request that the app may need, in milliseconds since 1970.
    thwarted_at: Option<f64>,
    /// Whether one of those was a navigation, or went to the app itself.
    met_obstacle: bool,
}

#[derive(Debug)]
struct Thrown {
    exception: Exception,
    page_url: String,
    /// Whether it came after we blocked a request, and so may be of our making.
    follows_block: bool,
}

#[derive(Debug)]
struct Kept {
    id: String,
    exchange: Exchange,
    has_ended: bool,
}

impl Witness {
    /// Drops a request that never left.
    pub fn forget(&mut self, request: &str) {
        self.open.remove(request);
    }

    /// Notes that we blocked a request. The app cannot be blamed for how it takes that.
    pub fn thwart(&mut self, is_obstacle: bool) {
        self.step.thwarted_at.get_or_insert(Timestamp::now().as_microsecond() as f64 / 1000.0);
        self.step.met_obstacle |= is_obstacle;
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &Exchange> {
        self.open.values()
    }

    pub fn new_document(&mut self) {
        self.lacking_script = None;
    }

    fn end(&mut self, id: &str, answer: Option<Answer>) {
        let Some(exchange) = self.open.remove(id).map(|open| Exchange { answer, ..open }) else { return };
        if (exchange.is_write() || exchange.has_failed()) && self.step.exchanges.len() < MOST_KEPT {
            self.step.exchanges.push(Kept { id: id.to_owned(), exchange, has_ended: false });
        }
    }

    fn end_foreign(&mut self, id: &str, has_failed: bool) {
        if let Some(script) = self.foreign.remove(id).filter(|_| has_failed) {
            self.step.foreign_failed = true;
            self.lacking_script = self.lacking_script.take().or(script);
        }
    }
}

impl Browser {
    /// Console messages can be many and large, so they are kept unparsed.
    pub(super) fn witness_console(&mut self, params: Box<RawValue>) {
        let (step, raw) = (&mut self.witness.step, params.get());
        let is_error = raw.starts_with(r#"{"type":"error""#) || raw.starts_with(r#"{"type":"assert""#);
        if let Some(tab) = self.tabs.last().filter(|_| is_error && step.errors.len() < MOST_CONSOLE_LINES) {
            step.errors.push((params.clone(), tab.url().to_owned()));
        }
        if step.console.len() == MOST_CONSOLE_LINES {
            step.console.pop_front();
        }
        step.console.push_back(params);
    }

    pub(super) fn witness_exception(&mut self, index: usize, name: &str, params: &Value) {
        let follows_block = self
            .witness
            .step
            .thwarted_at
            .is_some_and(|at| params["timestamp"].as_f64().is_none_or(|time| time >= at));
        let (tab, exceptions) = (&self.tabs[index], &mut self.witness.step.exceptions);
        if name == "exceptionRevoked" {
            // The rejection found its handler after all.
            exceptions.retain(|thrown| params["exceptionId"] != thrown.exception.exception_id);
        } else if let Ok(exception) = Exception::deserialize(&params["exceptionDetails"]) {
            let context = Some(exception.execution_context_id);
            let foreign = tab.frames.iter().any(|frame| frame.page_context == context && !frame.in_scope);
            if !foreign && exceptions.len() < MOST_KEPT {
                exceptions.push(Thrown { exception, page_url: tab.url().to_owned(), follows_block });
            }
        }
    }

    pub(super) fn witness_network(&mut self, index: usize, name: &str, params: &Value) {
        let (id, witness) = (text(params, "/requestId"), &mut self.witness);
        match name {
            "requestWillBeSent" => {
                if params["redirectResponse"].is_object() {
                    witness.end(id, Some(response(&params["redirectResponse"])));
                }
                self.witness_request(index, id, params);
            }
            "responseReceived" => {
                let has_failed = params["response"]["status"].as_u64() >= Some(400);
                witness.end_foreign(id, has_failed);
                let matters = witness.open.get(id).is_some_and(|open| has_failed || open.is_write());
                witness.end(id, matters.then(|| response(&params["response"])));
            }
            "loadingFailed" | "loadingFinished" => {
                witness.end_foreign(id, name == "loadingFailed");
                let answer = match text(params, "/errorText") {
                    "net::ERR_EMPTY_RESPONSE" => Some(Answer::HangUp),
                    "net::ERR_TOO_MANY_REDIRECTS" => Some(Answer::RedirectLoop),
                    _ => None,
                };
                witness.end(id, answer);
                let kept = witness.step.exchanges.iter_mut().filter(|kept| kept.id == id);
                kept.for_each(|kept| kept.has_ended = true);
            }
            _ => {}
        }
    }

    /// Adds to `sighting` the signals and the exchanges of the step that it ends.
    pub(super) async fn testify(&mut self, sighting: &mut Sighting) -> Result<(), Halt> {
        if !sighting.dead {
            self.read_bodies().await?;
        }
        let step = std::mem::take(&mut self.witness.step);
        sighting.was_thwarted = step.thwarted_at.is_some();
        sighting.exchanges = step.exchanges.into_iter().map(|kept| kept.exchange).collect();
        for open in self.witness.open.values_mut().filter(|open| open.is_new) {
            sighting.exchanges.extend(open.is_write().then(|| open.clone()));
            open.is_new = false;
        }
        sighting.exchanges.sort_by_key(|exchange| exchange.time);
        let mut signals = Vec::new();
        for Thrown { mut exception, page_url, follows_block } in step.exceptions {
            if follows_block && step.met_obstacle {
                continue;
            }
            self.map_frames(exception.frames_mut()).await?;
            let mut signal = exception.signal(&page_url);
            let is_provoked = is_provoked(&signal, step.foreign_failed);
            let doubt = self.doubt(&exception, &signal, follows_block).filter(|_| !is_provoked);
            if is_provoked || doubt.is_some() {
                signal.kind = SignalKind::ConsoleError;
            }
            let warnings = &mut sighting.page.warnings;
            warnings.extend(doubt.filter(|doubt| !warnings.contains(doubt)));
            signals.push(signal);
        }
        let read = |raw: &RawValue| serde_json::from_str::<ConsoleCall>(raw.get()).ok();
        for signal in signals.iter_mut().chain(&mut sighting.signals) {
            signal.evidence.extend(step.console.iter().filter_map(|raw| Some(read(raw)?.evidence())));
        }
        for (raw, page_url) in step.errors.into_iter().filter(|_| !step.met_obstacle) {
            let Some(mut call) = read(&raw) else { continue };
            let context = Some(call.execution_context_id);
            let mut frames = self.tabs.iter().flat_map(|tab| &tab.frames);
            if !frames.any(|frame| frame.page_context == context && !frame.in_scope) {
                self.map_frames(call.frames_mut()).await?;
                signals.push(call.signal(&page_url));
            }
        }
        sighting.signals.splice(0..0, signals);
        Ok(())
    }

    /// A warning that says why an exception is only a suspicion, though the bug may be the app's.
    fn doubt(&self, exception: &Exception, signal: &Signal, follows_block: bool) -> Option<String> {
        let script = exception.foreign_script(|url| self.setup.scope.is_near(url));
        if let Some(origin) = script.and_then(|script| Url::parse(script).ok()).as_ref().map(origin_of) {
            return Some(format!(
                "exceptions in scripts from {origin} are only suspicions; if those are the app's own, allow it"
            ));
        }
        if follows_block {
            return Some(
                "exceptions that follow a blocked call to another origin are only suspicions".into(),
            );
        }
        let lacks_name = says(signal, &["is not defined", "is not a function", "is not a constructor"]);
        let script = self.witness.lacking_script.as_ref().filter(|_| lacks_name)?;
        Some(format!("{script} did not load, so exceptions about missing names are only suspicions"))
    }

    fn witness_request(&mut self, index: usize, id: &str, params: &Value) {
        let (tab, request) = (&self.tabs[index], &params["request"]);
        let (kind, frame, url) = (text(params, "/type"), text(params, "/frameId"), text(request, "/url"));
        let purpose = match kind {
            "Document" if frame == tab.id() => Purpose::Page,
            "Document" | "Stylesheet" | "Script" | "Image" | "Font" | "Media" => Purpose::Asset,
            "XHR" | "Fetch" | "EventSource" | "Ping" => Purpose::Call,
            _ => return,
        };
        // The end of a worker's script is reported to the worker and not to us.
        let is_observed = tab.frame(frame).is_none_or(|frame| frame.in_scope);
        if !url.starts_with("http") || !is_observed || text(params, "/loaderId").is_empty() {
            return;
        }
        if !Url::parse(url).is_ok_and(|url| self.setup.scope.owns(&url)) {
            let script = url.split('?').next().filter(|_| kind == "Script").map(|url| shorten(url, 200));
            self.witness.foreign.insert(id.to_owned(), script);
            return;
        }
        let body = request["postData"].as_str().or((request["hasPostData"] != true).then_some(""));
        let exchange = Exchange {
            purpose,
            method: text(request, "/method").to_owned(),
            url: url.to_owned(),
            page_url: if tab.url().starts_with("http") { tab.url() } else { url }.to_owned(),
            headers: headers(request),
            body: body.map(str::to_owned),
            time: Timestamp::now(),
            is_new: true,
            answer: None,
        };
        self.witness.open.insert(id.to_owned(), exchange);
    }

    async fn read_bodies(&mut self) -> Result<(), Halt> {
        let exchanges = self.witness.step.exchanges.iter().enumerate();
        let failed = exchanges.filter(|(_, kept)| kept.exchange.status().is_some());
        let wanted: Vec<_> =
            failed.filter_map(|(index, kept)| Some((index, kept.exchange.kind()?))).collect();
        let deadline = Instant::now() + BODY_LIMIT;
        for (index, kind) in wanted.into_iter().take(MOST_BODIES) {
            if kind.is_finding() {
                self.wait_until(deadline, |browser| browser.witness.step.exchanges[index].has_ended).await?;
            }
            let command = GetResponseBodyParams::new(self.witness.step.exchanges[index].id.clone());
            let read = match self.ask(&command) {
                Ok(ticket) => self.reply::<Value>(ticket).await,
                Err(halt) => Err(halt),
            };
            match (read, &mut self.witness.step.exchanges[index].exchange.answer) {
                (Ok(read), Some(Answer::Response { body, .. })) if read["base64Encoded"] != true => {
                    *body = read["body"].as_str().map(str::to_owned);
                }
                (Ok(_) | Err(Halt::Stale(_)), _) => {}
                (Err(halt), _) => return Err(halt),
            }
        }
        Ok(())
    }
}

/// Whether an exception comes of another site's failure, or of a permission that nobody was there to give.
fn is_provoked(signal: &Signal, foreign_failed: bool) -> bool {
    says(signal, &["NotAllowedError"])
        || (foreign_failed && says(signal, &["Failed to fetch", "Network Error", "NetworkError"]))
}

fn says(signal: &Signal, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| signal.message.contains(phrase))
}

fn response(response: &Value) -> Answer {
    let status = response["status"].as_u64().unwrap_or_default() as u16;
    let body = (status < 400).then(String::new);
    Answer::Response { status, headers: headers(response), body, time: Timestamp::now() }
}

fn headers(message: &Value) -> Vec<(String, String)> {
    let all = message["headers"].as_object().into_iter().flatten();
    let telling = all.filter(|(name, _)| !name.starts_with("sec-ch-") && *name != "User-Agent");
    telling
        .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().replace('\n', ", ")))
        .collect()
}

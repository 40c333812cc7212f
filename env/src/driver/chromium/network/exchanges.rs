//! Follows the app's requests to their ends, and keeps those that wrote or failed.

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use url::Url;

use super::StepLog;
use crate::address::origin_of;
use crate::driver::chromium::protocol::{items, text};
use crate::driver::chromium::targets::{Source, Tab, Targets};
use crate::network::{Answer, Exchange, Operations, Purpose};
use crate::page::Hindrance;
use crate::scope::Scope;
use crate::text::shorten;

/// In one step. Repeats of a failure do not count.
const MOST_KEPT: usize = 2000;
/// A body that the page never reads never ends, so only this many are followed past their headers.
const MOST_UNFINISHED: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Exchanges {
    /// The app's unanswered requests, by id.
    open: FxHashMap<String, Exchange>,
    /// Those whose bodies are on their way.
    unfinished: FxHashMap<String, Exchange>,
    /// Requests to other sites that have not ended, with the address of each that is for a script.
    foreign: FxHashMap<String, Option<String>>,
    /// Another site's script that the document lacks, along with whatever it defines.
    pub missing_script: Option<String>,
    pub step: StepTraffic,
}

/// What has happened since the last step ended.
#[derive(Debug, Default)]
pub(crate) struct StepTraffic {
    pub kept: Vec<KeptExchange>,
    /// The method, address and outcome of each failure that is kept.
    failures: FxHashSet<String>,
    /// Failed answers as the network saw them. The page is not told the status of one that lacks CORS headers.
    withheld: FxHashMap<String, Answer>,
    /// Requests that failed with no answer that the page was told of.
    unexplained: Vec<KeptExchange>,
    /// Requests that only other sites' scripts had a part in.
    pub third_party: FxHashSet<String>,
    pub foreign_failed: bool,
    /// Whether a request of the app's failed for a reason that is known: a signal of its own, or no bug.
    pub failure_is_explained: bool,
    pub has_overflowed: bool,
}

#[derive(Debug)]
pub(crate) struct KeptExchange {
    /// The request's id, and the session that can read its body.
    pub id: String,
    pub session: String,
    pub exchange: Exchange,
    pub has_ended: bool,
}

impl Exchanges {
    /// Drops a request that never left.
    pub fn forget(&mut self, request: &str) {
        self.open.remove(request);
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &Exchange> {
        self.open.values()
    }

    pub fn new_document(&mut self) {
        self.missing_script = None;
        self.unfinished.retain(|_, exchange| exchange.purpose == Purpose::Page);
        // Leaving a page cuts off its requests.
        self.step.failure_is_explained = true;
    }

    /// Keeps the address and the answer of a socket that failed, which no request's events report.
    pub fn add_socket_failure(&mut self, tab: Option<&Tab>, failure: Option<(String, Answer)>) {
        let Some((tab, (url, answer))) = tab.zip(failure) else { return };
        let exchange =
            Exchange { answer: Some(answer), ..Exchange::new(Purpose::Call, "GET", &url, tab.url()) };
        self.step.keep(KeptExchange { id: String::new(), session: String::new(), exchange, has_ended: true });
    }

    /// The step's exchanges in the order sent, with the writes that are still unanswered, and what else is known.
    pub fn end_step(&mut self) -> (Vec<Exchange>, StepTraffic) {
        let mut step = std::mem::take(&mut self.step);
        for mut failed in std::mem::take(&mut step.unexplained) {
            failed.exchange.answer = step.withheld.remove(&failed.id);
            step.failure_is_explained |= failed.exchange.answer.is_some();
            step.keep(failed);
        }
        let mut exchanges: Vec<_> = step.kept.drain(..).map(|kept| kept.exchange).collect();
        for open in self.open.values_mut().filter(|open| open.is_new) {
            exchanges.extend(open.is_write().then(|| open.clone()));
            open.is_new = false;
        }
        exchanges.sort_by_key(|exchange| exchange.time);
        (exchanges, step)
    }

    pub fn begin(&mut self, scope: &Scope, targets: &Targets, source: Source, params: &Value) {
        let id = text(params, "/requestId");
        let (Some(tab), request) = (targets.tab_of(source), &params["request"]) else { return };
        let (kind, frame, url) = (text(params, "/type"), text(params, "/frameId"), text(request, "/url"));
        let purpose = match kind {
            "Document" if frame == tab.id() => Purpose::Page,
            "Document" | "Stylesheet" | "Script" | "Image" | "Font" | "Media" => Purpose::Asset,
            "XHR" | "Fetch" | "EventSource" | "Ping" => Purpose::Call,
            _ => return,
        };
        let is_observed = targets.observes(source, frame);

        if !Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http") && scope.is_served_by_app(&url))
        {
            let callers = items(&params["initiator"]["stack"]["callFrames"]);
            let mut scripts = callers.map(|frame| text(frame, "/url")).filter(|url| url.starts_with("http"));
            let is_theirs = scripts.clone().next().is_some() && !scripts.any(|script| scope.is_near(script));
            if is_theirs || !is_observed {
                self.step.third_party.insert(id.to_owned());
            }
            if is_observed && url.starts_with("http") {
                let script = url.split('?').next().filter(|_| kind == "Script").map(|url| shorten(url, 200));
                self.foreign.insert(id.to_owned(), script);
            }
            return;
        }
        if !is_observed {
            return;
        }
        let body = request["postData"].as_str().or((request["hasPostData"] != true).then_some(""));
        let mut exchange = Exchange {
            headers: headers(request),
            body: body.map(str::to_owned),
            graphql: body.and_then(Operations::in_body).or_else(|| Operations::in_address(url)),
            ..Exchange::new(purpose, text(request, "/method"), url, tab.url())
        };
        // A service worker that passes the page's request on sends no second one.
        let is_same = |open: &Exchange| open.url == exchange.url && open.method == exchange.method;
        exchange.is_new = !(targets.is_service_worker(source) && self.open.values().any(is_same));
        self.open.insert(id.to_owned(), exchange);
    }

    pub fn answer(&mut self, session: &str, id: &str, response: &Value, is_final: bool) {
        let Some(mut exchange) = self.open.remove(id) else { return };
        let status = response["status"].as_u64().unwrap_or_default() as u16;
        // A server may drop an event stream at any time, and the page then opens another.
        let can_be_cut = is_final && status < 400 && text(response, "/mimeType") != "text/event-stream";
        let matters = status >= 400 || exchange.is_write() || exchange.graphql.is_some();
        if matters {
            let mut exchange = exchange.clone();
            exchange.answer = Some(answer(status, response));
            self.step.keep(KeptExchange {
                id: id.into(),
                session: session.into(),
                exchange,
                has_ended: !is_final,
            });
        }
        if can_be_cut && self.unfinished.len() < MOST_UNFINISHED {
            exchange.is_new = false;
            self.unfinished.insert(id.to_owned(), exchange);
        }
    }

    /// Takes a response as the network saw it, before the browser's checks.
    pub fn note_raw_answer(&mut self, id: &str, params: &Value) {
        let status = params["statusCode"].as_u64().unwrap_or_default() as u16;
        if status >= 400 && self.step.withheld.len() < MOST_KEPT {
            self.step.withheld.insert(id.to_owned(), answer(status, params));
        }
    }

    /// Ends a request. `error` is the network's name for its failure, if it failed.
    pub fn end(&mut self, log: &mut StepLog, session: &str, id: &str, error: &str) {
        self.step.kept.iter_mut().filter(|kept| kept.id == id).for_each(|kept| kept.has_ended = true);
        let had_answer = !self.open.contains_key(id);
        let Some(mut exchange) = self.open.remove(id).or_else(|| self.unfinished.remove(id)) else { return };
        if error == "net::ERR_CONNECTION_REFUSED"
            && !had_answer
            && let Ok(url) = Url::parse(&exchange.url)
        {
            self.step.foreign_failed = true;
            log.hindrances.extend((exchange.purpose == Purpose::Call).then_some(Hindrance::Unreachable));
            log.warn(format!("the app calls {}, where nothing answers", origin_of(&url)));
        }
        exchange.answer = match error.trim_start_matches("net::ERR_") {
            "TOO_MANY_REDIRECTS" => Some(Answer::RedirectLoop),
            "EMPTY_RESPONSE" | "CONNECTION_RESET" | "CONNECTION_CLOSED" if !had_answer => {
                Some(Answer::HangUp)
            }
            "CONNECTION_RESET"
            | "CONNECTION_CLOSED"
            | "INCOMPLETE_CHUNKED_ENCODING"
            | "INVALID_CHUNKED_ENCODING"
            | "CONTENT_LENGTH_MISMATCH"
            | "RESPONSE_HEADERS_TRUNCATED"
            | "HTTP2_PROTOCOL_ERROR" => Some(Answer::CutShort),
            _ => None,
        };
        self.step.failure_is_explained |=
            exchange.answer.is_some() || ["net::ERR_ABORTED", "net::ERR_CONNECTION_REFUSED"].contains(&error);
        let kept = KeptExchange { id: id.into(), session: session.into(), exchange, has_ended: true };
        match kept.exchange.answer {
            None if had_answer => {}
            None if self.step.unexplained.len() < MOST_KEPT => self.step.unexplained.push(kept),
            _ => self.step.keep(kept),
        }
    }

    pub fn end_foreign(&mut self, id: &str, has_failed: bool) {
        if let Some(script) = self.foreign.remove(id).filter(|_| has_failed) {
            self.step.foreign_failed = true;
            self.missing_script = self.missing_script.take().or(script);
        }
    }
}

impl StepTraffic {
    fn keep(&mut self, kept: KeptExchange) {
        let exchange = &kept.exchange;
        if !exchange.is_write() && exchange.graphql.is_none() {
            let failure = format!("{} {} {:?}", exchange.method, exchange.path(), exchange.status());
            if !exchange.has_failed() || !self.failures.insert(failure) {
                return;
            }
        }
        match self.kept.len() < MOST_KEPT {
            true => self.kept.push(kept),
            false => self.has_overflowed |= exchange.has_failed(),
        }
    }
}

fn answer(status: u16, response: &Value) -> Answer {
    let body = (status < 400).then(String::new);
    Answer::Response { status, headers: headers(response), body, time: Timestamp::now() }
}

pub(super) fn headers(message: &Value) -> Vec<(String, String)> {
    let all = message["headers"].as_object().into_iter().flatten();
    let useful = all.filter(|(name, _)| !name.starts_with("sec-ch-") && *name != "User-Agent");
    useful
        .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().replace('\n', ", ")))
        .collect()
}

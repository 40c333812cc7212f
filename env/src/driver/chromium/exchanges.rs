//! Follows the app's requests to their ends, and keeps those that wrote or failed.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::network::GetResponseBodyParams;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::browser::{Browser, Halt};
use super::events::{Source, text};
use crate::address::origin_of;
use crate::network::{Answer, Exchange, Operations, Purpose};
use crate::page::Hindrance;
use crate::page::SignalKind;
use crate::text::shorten;

/// In one step. Repeats of a failure do not count.
const MOST_KEPT: usize = 2000;
/// Of failed responses, whose bodies are evidence, and of GraphQL's, whose bodies say whether they failed.
const MOST_BODIES: usize = 8;
const MOST_GRAPHQL_BODIES: usize = 64;
/// How long the body of a response is awaited. A page need not read it.
const BODY_LIMIT: Duration = Duration::from_millis(200);
/// A body that the page never reads never ends, so only this many are followed past their headers.
const MOST_UNFINISHED: usize = 1000;

#[derive(Debug, Default)]
pub(super) struct Exchanges {
    /// The app's unanswered requests, by id.
    open: FxHashMap<String, Exchange>,
    /// Those whose bodies are on their way.
    unfinished: FxHashMap<String, Exchange>,
    /// Requests to other sites that have not ended, with the address of each that is for a script.
    foreign: FxHashMap<String, Option<String>>,
    /// Another site's script that the document lacks, along with whatever it defines.
    pub lacking_script: Option<String>,
    step: Ended,
}

/// What has happened since the last step ended.
#[derive(Debug, Default)]
pub(super) struct Ended {
    kept: Vec<Kept>,
    /// The method, address and outcome of each failure that is kept.
    failures: FxHashSet<String>,
    /// Failed answers as the network saw them. The page is not told the status of one that lacks CORS headers.
    withheld: FxHashMap<String, Answer>,
    /// Requests that failed with no answer that the page was told of.
    unexplained: Vec<Kept>,
    /// Requests that only other sites' scripts had a part in.
    pub third_party: FxHashSet<String>,
    pub foreign_failed: bool,
    /// Whether a request of the app's failed for a reason that is known: a signal of its own, or no bug.
    pub failure_is_explained: bool,
    pub has_overflowed: bool,
}

#[derive(Debug)]
struct Kept {
    id: String,
    session: String,
    exchange: Exchange,
    has_ended: bool,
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
        self.lacking_script = None;
        self.unfinished.retain(|_, exchange| exchange.purpose == Purpose::Page);
        // Leaving a page cuts off its requests.
        self.step.failure_is_explained = true;
    }

    /// Keeps a failure that no request's events tell of.
    pub fn add(&mut self, exchange: Exchange) {
        self.step.keep(Kept { id: String::new(), session: String::new(), exchange, has_ended: true });
    }

    /// The step's exchanges in the order sent, with the writes that are still unanswered, and what else is known.
    pub fn end_step(&mut self) -> (Vec<Exchange>, Ended) {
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

    fn answer(&mut self, session: &str, id: &str, response: &Value, is_final: bool) {
        let Some(mut exchange) = self.open.remove(id) else { return };
        let status = response["status"].as_u64().unwrap_or_default() as u16;
        // A server may drop an event stream at any time, and the page then opens another.
        let can_be_cut = is_final && status < 400 && text(response, "/mimeType") != "text/event-stream";
        let matters = status >= 400 || exchange.is_write() || exchange.graphql.is_some();
        if matters {
            let mut exchange = exchange.clone();
            exchange.answer = Some(answer(status, response));
            self.step.keep(Kept { id: id.into(), session: session.into(), exchange, has_ended: !is_final });
        }
        if can_be_cut && self.unfinished.len() < MOST_UNFINISHED {
            exchange.is_new = false;
            self.unfinished.insert(id.to_owned(), exchange);
        }
    }

    /// Ends a request. `error` is the network's name for its failure, if it failed.
    fn end(&mut self, session: &str, id: &str, error: &str) {
        self.step.kept.iter_mut().filter(|kept| kept.id == id).for_each(|kept| kept.has_ended = true);
        let had_answer = !self.open.contains_key(id);
        let Some(mut exchange) = self.open.remove(id).or_else(|| self.unfinished.remove(id)) else { return };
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
        let kept = Kept { id: id.into(), session: session.into(), exchange, has_ended: true };
        match kept.exchange.answer {
            None if had_answer => {}
            None if self.step.unexplained.len() < MOST_KEPT => self.step.unexplained.push(kept),
            _ => self.step.keep(kept),
        }
    }

    fn end_foreign(&mut self, id: &str, has_failed: bool) {
        if let Some(script) = self.foreign.remove(id).filter(|_| has_failed) {
            self.step.foreign_failed = true;
            self.lacking_script = self.lacking_script.take().or(script);
        }
    }
}

impl Ended {
    fn keep(&mut self, kept: Kept) {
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

impl Browser {
    pub(super) fn follow_exchange(&mut self, source: Source, name: &str, params: &Value) {
        let (id, session) = (text(params, "/requestId"), self.session_of(source).to_owned());
        let exchanges = &mut self.exchanges;
        match name {
            "requestWillBeSent" => {
                if params["redirectResponse"].is_object() {
                    exchanges.answer(&session, id, &params["redirectResponse"], false);
                }
                self.begin_exchange(source, id, params);
            }
            "responseReceived" => {
                exchanges.end_foreign(id, params["response"]["status"].as_u64() >= Some(400));
                exchanges.answer(&session, id, &params["response"], true);
            }
            "responseReceivedExtraInfo" => {
                let status = params["statusCode"].as_u64().unwrap_or_default() as u16;
                if status >= 400 && exchanges.step.withheld.len() < MOST_KEPT {
                    exchanges.step.withheld.insert(id.to_owned(), answer(status, params));
                }
            }
            "loadingFailed" | "loadingFinished" => {
                let error = text(params, "/errorText");
                let refused = exchanges.open.get(id).filter(|_| error == "net::ERR_CONNECTION_REFUSED");
                let silent = refused.and_then(|exchange| Url::parse(&exchange.url).ok());
                let is_call = refused.is_some_and(|exchange| exchange.purpose == Purpose::Call);
                exchanges.step.foreign_failed |= silent.is_some();
                exchanges.end_foreign(id, name == "loadingFailed");
                exchanges.end(&session, id, error);
                if let Some(url) = silent {
                    if is_call {
                        self.hinder(Hindrance::Unreachable);
                    }
                    self.warn(format!("the app calls {}, where nothing answers", origin_of(&url)));
                }
            }
            _ => {}
        }
    }

    /// Reads the bodies that are evidence of a failure, or that may tell of one.
    pub(super) async fn read_bodies(&mut self) -> Result<(), Halt> {
        let kept = self.exchanges.step.kept.iter().enumerate();
        let answered = kept.filter(|(_, kept)| kept.exchange.status().is_some() && !kept.id.is_empty());
        let mut failed: Vec<_> =
            answered.clone().filter_map(|(index, kept)| Some((index, kept.exchange.kind()?))).collect();
        failed.sort_by_key(|(_, kind)| *kind != SignalKind::ServerError);
        let failed = failed.into_iter().take(MOST_BODIES).map(|(index, kind)| (index, kind.is_finding()));
        let graphql = answered.filter(|(_, it)| it.exchange.graphql.is_some() && !it.exchange.has_failed());
        let wanted: Vec<_> =
            failed.chain(graphql.take(MOST_GRAPHQL_BODIES).map(|(index, _)| (index, true))).collect();
        let deadline = Instant::now() + BODY_LIMIT;
        for (index, is_awaited) in wanted {
            if is_awaited {
                self.wait_until(deadline, |browser| browser.exchanges.step.kept[index].has_ended).await?;
            }
            let Kept { id, session, .. } = &self.exchanges.step.kept[index];
            let (command, session) = (GetResponseBodyParams::new(id.clone()), session.clone());
            let ticket = self.ticket(Some(session), true, &command);
            match (self.reply::<Value>(ticket).await, &mut self.exchanges.step.kept[index].exchange.answer) {
                (Ok(read), Some(Answer::Response { body, .. })) => *body = body_in(&read),
                (Ok(_) | Err(Halt::Stale(_)), _) => {}
                (Err(halt), _) => return Err(halt),
            }
        }
        Ok(())
    }

    fn begin_exchange(&mut self, source: Source, id: &str, params: &Value) {
        let (Some(tab), request) = (self.tab_of(source), &params["request"]) else { return };
        let (kind, frame, url) = (text(params, "/type"), text(params, "/frameId"), text(request, "/url"));
        let purpose = match kind {
            "Document" if frame == tab.id() => Purpose::Page,
            "Document" | "Stylesheet" | "Script" | "Image" | "Font" | "Media" => Purpose::Asset,
            "XHR" | "Fetch" | "EventSource" | "Ping" => Purpose::Call,
            _ => return,
        };
        let is_observed = self.observes(source, frame);
        let scope = &self.setup.scope;
        if !Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http") && scope.is_served_by_app(&url))
        {
            let callers = params["initiator"]["stack"]["callFrames"].as_array().into_iter().flatten();
            let mut scripts = callers.map(|frame| text(frame, "/url")).filter(|url| url.starts_with("http"));
            let is_theirs = scripts.clone().next().is_some() && !scripts.any(|script| scope.is_near(script));
            if is_theirs || !is_observed {
                self.exchanges.step.third_party.insert(id.to_owned());
            }
            if is_observed && url.starts_with("http") {
                let script = url.split('?').next().filter(|_| kind == "Script").map(|url| shorten(url, 200));
                self.exchanges.foreign.insert(id.to_owned(), script);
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
        exchange.is_new = !(self.is_service_worker(source) && self.exchanges.open.values().any(is_same));
        self.exchanges.open.insert(id.to_owned(), exchange);
    }
}

fn answer(status: u16, response: &Value) -> Answer {
    let body = (status < 400).then(String::new);
    Answer::Response { status, headers: headers(response), body, time: Timestamp::now() }
}

/// The browser gives as text only the types that it knows, and GraphQL's own is not among them.
fn body_in(read: &Value) -> Option<String> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let body = read["body"].as_str()?;
    match read["base64Encoded"] == true {
        true => String::from_utf8(BASE64_STANDARD.decode(body).ok()?).ok(),
        false => Some(body.to_owned()),
    }
}

fn headers(message: &Value) -> Vec<(String, String)> {
    let all = message["headers"].as_object().into_iter().flatten();
    let telling = all.filter(|(name, _)| !name.starts_with("sec-ch-") && *name != "User-Agent");
    telling
        .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().replace('\n', ", ")))
        .collect()
}

//! The page's network traffic. This file hands each event to the parts that need it.

mod blocked;
mod conditions;
mod exchanges;
mod intercept;
mod requests;
mod sockets;
mod timings;
mod watched;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use self::blocked::BlockedCalls;
use self::conditions::Conditions;
use self::exchanges::Exchanges;
use self::requests::{Request, Requests};
use self::sockets::Sockets;
pub(crate) use self::sockets::{HANDSHAKE_DIALOG, SOCKET_REPORT, handshake_headers, on_socket_report};
use self::timings::Timings;
use self::watched::WatchedCalls;
use super::protocol::text;
use super::setup::Setup;
use super::step_log::StepLog;
use super::targets::{Navigation, Source, Targets};
use crate::address::origin_of;
pub(crate) use crate::driver::BLANK_PATH;
use crate::network::is_read;
use crate::page::tags_in;

pub(crate) struct Traffic {
    setup: Arc<Setup>,
    pub requests: Requests,
    pub sockets: Sockets,
    pub exchanges: Exchanges,
    pub blocked: BlockedCalls,
    pub watched: WatchedCalls,
    pub conditions: Conditions,
    /// The app's beacons and fetches that have no answer yet. They may outlive their page, and then set a cookie.
    pub unanswered: FxHashSet<String>,
    /// The origins that the login's steps have written to.
    login_origins: FxHashSet<String>,
    timings: Timings,
}

impl Traffic {
    pub fn new(setup: Arc<Setup>) -> Self {
        let (requests, sockets, exchanges, blocked, watched, conditions, unanswered, login_origins) =
            Default::default();
        let timings = Timings::new(setup.clone());
        Self {
            setup,
            requests,
            sockets,
            exchanges,
            blocked,
            watched,
            conditions,
            unanswered,
            login_origins,
            timings,
        }
    }

    /// Forgets an episode's traffic, but not what has been learned about the app.
    pub fn end_episode(&mut self) {
        self.requests.forget(|_, _| true);
        self.sockets.close_all();
        self.timings = Timings::new(self.setup.clone());
        (self.exchanges, self.blocked, self.watched, self.conditions, self.unanswered) = Default::default();
    }

    /// Takes an event of the `Network` domain.
    pub fn on_event(
        &mut self,
        targets: &mut Targets,
        log: &mut StepLog,
        source: Source,
        name: &str,
        params: &Value,
    ) {
        let (id, kind, scope) = (text(params, "/requestId"), text(params, "/type"), &self.setup.scope);
        let session = targets.session_of(source);
        if self.setup.config.times_requests {
            self.timings.on_event(name, params);
        }
        match name {
            _ if name.starts_with("webSocket") => {
                let failure = self.sockets.on_event(scope, name, params);
                self.exchanges.add_socket_failure(targets.tab_of(source), failure);
            }
            "requestWillBeSent" => {
                if params["redirectResponse"].is_object() {
                    self.exchanges.answer(session, id, &params["redirectResponse"], false);
                }
                if !self.conditions.has_failed(id) {
                    self.exchanges.begin(scope, targets, source, params);
                }
                let is_apps =
                    || Url::parse(text(params, "/request/url")).is_ok_and(|url| scope.is_served_by_app(&url));
                if matches!(kind, "Ping" | "Fetch") && is_apps() {
                    self.unanswered.insert(id.to_owned());
                }
                self.on_request(targets, log, source, params);
            }
            "responseReceived" => {
                self.unanswered.remove(id);
                let status = params["response"]["status"].as_u64().unwrap_or_default() as u16;
                self.exchanges.end_foreign(id, status >= 400);
                self.exchanges.answer(session, id, &params["response"], true);
                let Some(request) = self.requests.get(id) else { return };
                if let Some(tab) = targets.loaded_by(kind, &request.frame) {
                    tab.response = request.url.starts_with("http").then(|| (request.loader.clone(), status));
                }
                log.failed_requests += u32::from(status >= 400);
                // The page awaits the bodies that it reads. One that it never reads never finishes.
                if matches!(kind, "Fetch" | "EventSource") {
                    self.requests.answered(id, Instant::now());
                }
            }
            "requestWillBeSentExtraInfo" => self.note_tokens(&params["headers"]),
            "responseReceivedExtraInfo" => {
                self.exchanges.note_raw_answer(id, params);
                self.note_tokens(&params["headers"]);
            }
            "loadingFinished" => {
                self.exchanges.end_foreign(id, false);
                self.exchanges.end(log, session, id, "");
                self.requests.answered(id, Instant::now());
            }
            "loadingFailed" => {
                let error = text(params, "/errorText");
                // One that its page has let go of may still be running.
                if params["canceled"] != true {
                    self.unanswered.remove(id);
                }
                self.exchanges.end_foreign(id, true);
                self.exchanges.end(log, session, id, error);
                let Some(request) = self.requests.get(id) else { return };
                // A download, an empty response or a refusal of ours: the old page stays.
                if error == "net::ERR_ABORTED"
                    && let Some(tab) = targets.loaded_by(kind, &request.frame)
                {
                    tab.navigation = Navigation::Idle;
                }
                let of_app = Url::parse(&request.url).is_ok_and(|url| url.origin() == scope.start().origin());
                log.app_down |= of_app && error == "net::ERR_CONNECTION_REFUSED";
                log.failed_requests += u32::from(params["canceled"] != true);
                self.requests.forget(|open, _| open == id);
            }
            _ => {}
        }
    }

    fn on_request(&mut self, targets: &mut Targets, log: &mut StepLog, source: Source, params: &Value) {
        let [id, kind, url, method, frame, loader] =
            ["/requestId", "/type", "/request/url", "/request/method", "/frameId", "/loaderId"]
                .map(|at| text(params, at));
        let shapes_page = matches!(kind, "Document" | "Stylesheet" | "Script" | "Image" | "Font");
        let is_call = matches!(kind, "XHR" | "Fetch");
        // A worker's script has no loader, and its end may be reported to nobody.
        let is_worker = matches!(source, Source::Worker(_));
        if !(shapes_page || is_call || kind == "EventSource")
            || (loader.is_empty() && !(is_worker && is_call))
            || url.starts_with("data:")
        {
            return;
        }
        self.note_tokens(&params["request"]["headers"]);
        let (scope, address) = (&self.setup.scope, Url::parse(url).ok());
        let is_owned = address.as_ref().is_some_and(|url| scope.owns(url));
        let is_apps = address.as_ref().is_some_and(|url| scope.is_served_by_app(url));
        let is_elsewhere = |url: &Url| url.origin() != scope.start().origin();
        targets.has_other_origins |=
            kind == "Document" && url.starts_with("http") && address.as_ref().is_some_and(is_elsewhere);
        let is_observed = targets.observes(source, frame) && (is_owned || kind != "Document");
        let is_read = is_read(method, params["request"]["postData"].as_str());
        log.had_effect |= is_observed && is_apps && !is_read;
        log.activity.reads += u32::from(is_observed && is_apps && is_read && is_call);
        if is_observed && is_apps && !is_read {
            let body = params["request"]["postData"].as_str();
            log.activity.sent_tags.extend(tags_in(url).chain(tags_in(body.unwrap_or_default())));
            log.activity.sent_unread |= body.is_none() && params["request"]["hasPostData"] == true;
        }
        let reads_elsewhere = is_observed && is_call && is_read && !is_apps && url.starts_with("http");
        if let Some(origin) = address.filter(|_| reads_elsewhere).as_ref().map(origin_of) {
            log.warn(format!(
                "the app calls {origin}; if that is its own API, allow it so that its failures count"
            ));
        }
        let owner = if is_worker { targets.session_of(source) } else { frame };
        let mut request =
            Request::new(method.into(), url.into(), owner.into(), loader.into(), Instant::now());
        if let Some(tab) = targets.loaded_by(kind, frame) {
            tab.navigation = Navigation::Started;
            request.mark_as_page();
        }
        let is_held = self.blocked.is_held(id) || self.conditions.is_late(id);
        if self.requests.sent(id.to_owned(), request, is_observed && !is_held) {
            targets.activity += 1;
        }
    }

    /// Learns the cookies and tokens in a request's or response's headers, so that they can be masked.
    fn note_tokens(&mut self, headers: &Value) {
        for (name, value) in headers.as_object().into_iter().flatten() {
            let (name, value) = (name.to_ascii_lowercase(), value.as_str().unwrap_or_default());
            let tokens: Vec<&str> = match name.as_str() {
                "cookie" => value.split(';').filter_map(cookie_value).collect(),
                "set-cookie" => {
                    value.lines().filter_map(|line| cookie_value(line.split(';').next()?)).collect()
                }
                _ if ["authorization", "token", "csrf", "api-key"].iter().any(|word| name.contains(word)) => {
                    value.split(' ').collect()
                }
                _ => continue,
            };
            let mut secrets = self.setup.secrets.lock();
            tokens.into_iter().for_each(|token| secrets.add_issued(token));
        }
    }
}

fn cookie_value(pair: &str) -> Option<&str> {
    pair.split_once('=').map(|(_, value)| value)
}

//! Decides on requests before they leave: keeps tabs in scope, blocks the writes that nobody has allowed,
//! and adds the user's headers and password for the app's own origins alone.

use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse, ContinueRequestParams, ContinueWithAuthParams,
    EnableParams, FailRequestParams, HeaderEntry, RequestPattern, RequestStage,
};
use chromiumoxide::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use serde_json::Value;
use url::Url;

use super::browser::Browser;
use super::events::text;
use super::{Access, Setup};
use crate::address::origin_of;
use crate::network::is_read;
use crate::page::Hindrance;
use crate::text::{shorten, words};

/// In the addresses of services that only take reports. No app depends on their answers.
const TELEMETRY_WORDS: [&str; 16] = [
    "analytics",
    "telemetry",
    "collect",
    "track",
    "beacon",
    "metrics",
    "rum",
    "ingest",
    "envelope",
    "sentry",
    "segment",
    "posthog",
    "mixpanel",
    "amplitude",
    "plausible",
    "matomo",
];

/// Each pause costs a round trip, so only what can navigate or write is paused unless a setting needs more.
pub(super) fn enable(setup: &Setup) -> EnableParams {
    use ResourceType::{CspViolationReport, Document, Fetch, Other, Ping, Xhr};
    let all = !setup.our_headers().is_empty() || setup.credentials.http_auth.is_some();
    let kinds = if all {
        vec![None]
    } else {
        [Document, Xhr, Fetch, Ping, CspViolationReport, Other].map(Some).into()
    };
    let pattern =
        |resource_type| RequestPattern { url_pattern: Some("*".into()), resource_type, request_stage: None };
    let mut patterns: Vec<_> = kinds.into_iter().map(pattern).collect();
    for watched in &setup.watch().requests {
        let kinds = [Document, Xhr, Fetch];
        patterns.extend(kinds.map(|kind| RequestPattern {
            url_pattern: Some(watched.wide()),
            resource_type: Some(kind),
            request_stage: Some(RequestStage::Response),
        }));
    }
    EnableParams { patterns: Some(patterns), handle_auth_requests: Some(true) }
}

/// Whether the app works the same without the request: a page cannot read the answer to a beacon.
fn is_report(resource_type: &str, foreign: Option<&Url>) -> bool {
    let is_telemetry = |url: &Url| {
        words(&url[..url::Position::AfterPath]).iter().any(|word| TELEMETRY_WORDS.contains(&word.as_str()))
    };
    matches!(resource_type, "Ping" | "CSPViolationReport") || foreign.is_some_and(is_telemetry)
}

impl Browser {
    pub(super) fn on_fetch(&mut self, session: Option<&str>, name: &str, params: &Value) {
        let id = text(params, "/requestId").to_owned();
        let url = Url::parse(text(params, "/request/url")).ok();
        if self.serve_blank_page(session, &id, url.as_ref()) {
            return;
        }
        let owned = url.as_ref().is_some_and(|url| self.setup.scope.owns(url));
        if name == "authRequired" {
            return self.answer_challenge(
                session,
                id,
                owned && text(params, "/authChallenge/source") != "Proxy",
            );
        }
        if params.get("responseStatusCode").or(params.get("responseErrorReason")).is_some() {
            return self.on_answer(session, id, params, owned);
        }
        let is_document = text(params, "/resourceType") == ResourceType::Document.as_ref();
        let tab = self.tabs.iter().position(|tab| is_document && tab.id() == text(params, "/frameId"));
        let straying = url.as_ref().filter(|_| tab.is_some()).and_then(|url| self.straying(params, url));
        let unwanted =
            url.as_ref().filter(|_| straying.is_none()).and_then(|url| self.unwanted_write(params, url));
        if straying.is_none() && unwanted.is_none() {
            let mut go_on = ContinueRequestParams::new(id);
            go_on.headers = self.headers_to_send(&params["request"]["headers"], owned);
            self.connection.send(session, &go_on);
            return;
        }
        let request = text(params, "/networkId");
        self.exchanges.forget(request);
        let foreign = url.as_ref().filter(|url| !self.setup.scope.is_served_by_app(url));
        let frame = self.tabs.iter().find_map(|tab| tab.frame(text(params, "/frameId")));
        let is_in_foreign_frame = frame.is_some_and(|frame| !frame.in_scope);
        if is_in_foreign_frame || (tab.is_none() && is_report(text(params, "/resourceType"), foreign)) {
            return self.fail_request(session, id);
        }
        unwanted.into_iter().for_each(|hindrance| self.hinder(hindrance));
        // A call to another origin may be to the app's own API, but the input has still been given.
        if foreign.is_some() && tab.is_none() {
            return self.block_call(session, id, request);
        }
        self.fail_request(session, id);
        self.witness.thwart(request, true);
        let blocked = || format!("read-only mode blocked a {}", text(params, "/request/method"));
        self.log.refusal = Some(straying.unwrap_or_else(blocked));
        self.log.strayed_to = url.filter(|_| tab.is_some() && !owned).as_ref().map(origin_of);
        if let Some(tab) = tab.filter(|tab| *tab > 0 && !self.tabs[*tab].url().starts_with("http")) {
            self.close_tab(tab);
        }
    }

    /// An aborted navigation leaves the page as it was, where any other failure shows an error page.
    pub(super) fn fail_request(&mut self, session: Option<&str>, id: String) {
        self.connection.send(session, &FailRequestParams::new(id, ErrorReason::Aborted));
    }

    /// Why a request that may change data must not go, if it must not.
    fn unwanted_write(&mut self, params: &Value, url: &Url) -> Option<Hindrance> {
        let (config, request) = (&self.setup.config, &params["request"]);
        // In somebody else's tab, what the app may reach is its owner's business.
        let hindrance = match self.setup.scope.is_served_by_app(url) || config.is_joined() {
            true => config.read_only.then_some(Hindrance::ReadOnly)?,
            false if config.read_only => Hindrance::ReadOnly,
            false => Hindrance::ForeignWrite(origin_of(url)),
        };
        if is_read(text(request, "/method"), request["postData"].as_str()) {
            return None;
        }
        let (origin, is_apps) = (origin_of(url), self.setup.scope.is_served_by_app(url));
        match self.access {
            Access::Exploring => Some(hindrance),
            // The start page may have to renew the login where it was made, but gets no further.
            Access::LoggingIn if self.log.is_visit => {
                (!is_apps && !self.login_origins.contains(&origin)).then_some(hindrance)
            }
            Access::LoggingIn => {
                self.login_origins.insert(origin);
                None
            }
            Access::Person | Access::Guest => None,
        }
    }

    /// Why a tab must not go to `url`, if it must not.
    fn straying(&self, params: &Value, url: &Url) -> Option<String> {
        let scope = &self.setup.scope;
        let allowed = match self.access {
            Access::Person | Access::Guest => true,
            Access::LoggingIn => scope.owns(url),
            // The app may send a visitor past `include`, as it does to its login page.
            Access::Exploring if params["redirectedRequestId"].is_string() => scope.may_request(url),
            Access::Exploring => scope.may_visit(url),
        };
        (!allowed).then(|| format!("it leads out of scope, to {}{}", origin_of(url), shorten(url.path(), 80)))
    }

    /// The request's headers with ours for the app, and without them for anyone else: those that are set
    /// for a socket's handshake may reach a request that begins at the same moment.
    fn headers_to_send(&self, theirs: &Value, is_owned: bool) -> Option<Vec<HeaderEntry>> {
        let ours = Some(self.setup.our_headers()).filter(|ours| !ours.is_empty())?;
        let is_ours = |name: &str, value: &Value| {
            ours.iter().any(|(own, secret)| own.eq_ignore_ascii_case(name) && (is_owned || value == secret))
        };
        let kept = theirs.as_object()?.iter().filter(|(name, value)| !is_ours(name, value));
        let mut headers: Vec<_> =
            kept.map(|(name, value)| HeaderEntry::new(name, value.as_str().unwrap_or_default())).collect();
        headers.extend(ours.iter().filter(|_| is_owned).map(|(name, value)| HeaderEntry::new(name, value)));
        Some(headers)
    }

    fn answer_challenge(&mut self, session: Option<&str>, id: String, from_app: bool) {
        let mut response = AuthChallengeResponse::new(match self.access {
            Access::Person | Access::Guest => AuthChallengeResponseResponse::Default,
            _ => AuthChallengeResponseResponse::CancelAuth,
        });
        // A second challenge for one request means that the password is wrong.
        let first = !self.log.challenged.contains(&id);
        if let Some((username, password)) =
            self.setup.credentials.http_auth.clone().filter(|_| from_app && first)
        {
            response.response = AuthChallengeResponseResponse::ProvideCredentials;
            (response.username, response.password) = (Some(username), Some(password));
            self.log.challenged.push(id.clone());
        }
        self.connection.send(session, &ContinueWithAuthParams::new(id, response));
    }
}

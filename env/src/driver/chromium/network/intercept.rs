//! Decides on requests before they leave: keeps tabs in scope, blocks the writes that nobody has allowed,
//! and adds the user's headers and password for the app's own origins alone.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse, ContinueRequestParams, ContinueWithAuthParams,
    FulfillRequestParams, HeaderEntry,
};
use serde_json::Value;
use url::Url;

use super::blocked::abort;
use super::{Setup, StepLog, Targets, Traffic, text};
use crate::address::origin_of;
use crate::driver::chromium::protocol::Connection;
use crate::driver::chromium::targets::Stage;
use crate::driver::{Access, BLANK_PATH};
use crate::network::{RequestPattern, is_read};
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

impl Traffic {
    /// Takes an event of the `Fetch` domain: a request that is paused. If it is blocked, `log` says why. Gives
    /// the popup to close, if this refused its first document.
    pub fn on_paused(
        &mut self,
        connection: &mut Connection,
        targets: &Targets,
        log: &mut StepLog,
        access: Access,
        session: Option<&str>,
        params: &Value,
    ) -> Option<usize> {
        let (id, url) =
            (text(params, "/requestId").to_owned(), Url::parse(text(params, "/request/url")).ok());
        let is_owned = url.as_ref().is_some_and(|url| self.setup.scope.owns(url));
        // Its episode has ended, and the app may have been reset.
        if matches!(targets.stage, Stage::Emptying | Stage::Blank) {
            abort(connection, session, id);
            return None;
        }
        if url.as_ref().is_some_and(|url| url.path() == BLANK_PATH) {
            connection.send(session, &blank_page(id));
            return None;
        }
        if let Some(challenge) = params.get("authChallenge") {
            let is_apps = is_owned && challenge["source"] != "Proxy";
            let login = self.setup.credentials.http_auth.clone().filter(|_| is_apps);
            connection.send(session, &answer_challenge(id, login, access, log));
            return None;
        }
        let method = text(params, "/request/method");
        // A write must reach the server before it is slowed, or a second click would cancel it unsent.
        let is_slowed = self.conditions.is_slow() && !is_read(method, params["request"]["postData"].as_str());
        if params.get("responseStatusCode").or(params.get("responseErrorReason")).is_some() {
            if is_slowed {
                self.conditions.slow.push((session.map(str::to_owned), params.clone()));
                return None;
            }
            let is_wanted = |pattern: &RequestPattern| pattern.matches(method, text(params, "/request/url"));
            let is_watched = is_owned && self.setup.watch.lock().requests.iter().any(is_wanted);
            self.watched.on_answer(connection, session, params, is_watched);
            return None;
        }

        let (kind, frame) = (text(params, "/resourceType"), text(params, "/frameId"));
        let tab = targets.tabs.iter().position(|tab| kind == "Document" && tab.id() == frame);
        let leaves_scope =
            url.as_ref().filter(|url| tab.is_some() && !may_navigate(&self.setup, access, params, url));
        let write = url.as_ref().filter(|_| leaves_scope.is_none());
        let hindrance = write.and_then(|url| self.forbidden_write(log, access, params, url));
        if leaves_scope.is_none() && hindrance.is_none() {
            let is_apps = url.as_ref().is_some_and(|url| self.setup.scope.is_served_by_app(url));
            if !(is_apps && self.apply_condition(connection, log, session, params)) {
                let headers = headers_to_send(&self.setup, &params["request"]["headers"], is_owned);
                let intercept_response = is_slowed.then_some(true);
                let sent =
                    ContinueRequestParams { headers, intercept_response, ..ContinueRequestParams::new(id) };
                connection.send(session, &sent);
            }
            return None;
        }

        let request = text(params, "/networkId");
        self.exchanges.forget(request);
        self.unanswered.remove(request);
        let foreign = url.as_ref().filter(|url| !self.setup.scope.is_served_by_app(url));
        let frame = targets.tabs.iter().find_map(|tab| tab.frame(frame));
        // The app does not depend on these.
        if frame.is_some_and(|frame| !frame.in_scope) || (tab.is_none() && is_report(kind, foreign)) {
            abort(connection, session, id);
            return None;
        }
        log.hindrances.extend(hindrance);
        // A call to another origin may be to the app's own API, but the input has still been given.
        if foreign.is_some() && tab.is_none() {
            self.hold_call(connection, session, id, request);
            return None;
        }
        abort(connection, session, id);
        self.blocked.note(request, true);
        log.refusal = Some(match leaves_scope {
            Some(url) => format!("it leads out of scope, to {}{}", origin_of(url), shorten(url.path(), 80)),
            None => format!("read-only mode blocked a {method}"),
        });
        log.blocked_origin = url.filter(|_| tab.is_some() && !is_owned).as_ref().map(origin_of);
        tab.filter(|tab| *tab > 0 && !targets.tabs[*tab].url().starts_with("http"))
    }

    /// Why a request that may change data must not go, if it must not.
    fn forbidden_write(
        &mut self,
        log: &StepLog,
        access: Access,
        params: &Value,
        url: &Url,
    ) -> Option<Hindrance> {
        let (config, request) = (&self.setup.config, &params["request"]);
        let is_apps = self.setup.scope.is_served_by_app(url);
        // In somebody else's tab, what the app may reach is its owner's business.
        let hindrance = match is_apps || config.is_joined() {
            true => config.read_only.then_some(Hindrance::ReadOnly)?,
            false if config.read_only => Hindrance::ReadOnly,
            false => Hindrance::ForeignWrite(origin_of(url)),
        };
        if is_read(text(request, "/method"), request["postData"].as_str()) {
            return None;
        }
        let origin = origin_of(url);
        match access {
            Access::Exploring => Some(hindrance),
            // The start page may have to renew the login where it was made, but gets no further.
            Access::LoggingIn if log.is_visit => {
                (!is_apps && !self.login_origins.contains(&origin)).then_some(hindrance)
            }
            Access::LoggingIn => {
                self.login_origins.insert(origin);
                None
            }
            Access::Person | Access::Guest => None,
        }
    }
}

fn answer_challenge(
    id: String,
    login: Option<(String, String)>,
    access: Access,
    log: &mut StepLog,
) -> ContinueWithAuthParams {
    let mut response = AuthChallengeResponse::new(match access {
        Access::Person | Access::Guest => AuthChallengeResponseResponse::Default,
        _ => AuthChallengeResponseResponse::CancelAuth,
    });
    // A second challenge for one request means that the password is wrong.
    if let Some((username, password)) = login.filter(|_| !log.challenged.contains(&id)) {
        response.response = AuthChallengeResponseResponse::ProvideCredentials;
        (response.username, response.password) = (Some(username), Some(password));
        log.challenged.push(id.clone());
    }
    ContinueWithAuthParams::new(id, response)
}

fn blank_page(paused: String) -> FulfillRequestParams {
    let mut answer = FulfillRequestParams::new(paused, 200);
    answer.response_headers = Some(vec![HeaderEntry::new("Content-Type", "text/html")]);
    answer.body = Some(BASE64_STANDARD.encode("<link rel=icon href=data:,>").into());
    answer
}

fn may_navigate(setup: &Setup, access: Access, params: &Value, url: &Url) -> bool {
    match access {
        Access::Person | Access::Guest => true,
        Access::LoggingIn => setup.scope.owns(url),
        // The app may send a visitor past `include`, as it does to its login page.
        Access::Exploring if params["redirectedRequestId"].is_string() => setup.scope.may_request(url),
        Access::Exploring => setup.scope.may_visit(url),
    }
}

/// Whether the app works the same without the request: a page cannot read the answer to a beacon.
fn is_report(resource_type: &str, foreign: Option<&Url>) -> bool {
    let is_telemetry = |url: &Url| {
        words(&url[..url::Position::AfterPath]).iter().any(|word| TELEMETRY_WORDS.contains(&word.as_str()))
    };
    matches!(resource_type, "Ping" | "CSPViolationReport") || foreign.is_some_and(is_telemetry)
}

/// The request's headers with ours for the app, and without them for anyone else: those that are set
/// for a socket's handshake may reach a request that begins at the same moment.
fn headers_to_send(setup: &Setup, theirs: &Value, is_owned: bool) -> Option<Vec<HeaderEntry>> {
    let ours = Some(setup.our_headers()).filter(|ours| !ours.is_empty())?;
    let is_ours = |name: &str, value: &Value| {
        ours.iter().any(|(own, secret)| own.eq_ignore_ascii_case(name) && (is_owned || value == secret))
    };
    let kept = theirs.as_object()?.iter().filter(|(name, value)| !is_ours(name, value));
    let mut headers: Vec<_> =
        kept.map(|(name, value)| HeaderEntry::new(name, value.as_str().unwrap_or_default())).collect();
    headers.extend(ours.iter().filter(|_| is_owned).map(|(name, value)| HeaderEntry::new(name, value)));
    Some(headers)
}

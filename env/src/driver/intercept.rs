//! Decides on requests before they leave: keeps tabs in scope, blocks writes in read-only mode, and
//! adds the user's headers and password for the app's own origins alone.

use chromiumoxide::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse, ContinueRequestParams, ContinueWithAuthParams,
    EnableParams, FailRequestParams, HeaderEntry, RequestPattern, RequestStage,
};
use chromiumoxide::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use serde_json::Value;
use url::Url;

use super::browser::Browser;
use super::events::text;
use super::{Restraint, Setup};
use crate::scope::origin_of;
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

/// Each pause costs a round trip, so only documents are paused unless a setting needs more.
pub(super) fn enable(setup: &Setup) -> EnableParams {
    let credentials = &setup.credentials;
    let all = setup.config.read_only || !setup.our_headers().is_empty() || credentials.http_auth.is_some();
    let resource_type = (!all).then_some(ResourceType::Document);
    let pattern = RequestPattern { url_pattern: Some("*".into()), resource_type, request_stage: None };
    let mut patterns = vec![pattern];
    for watched in &setup.watch().requests {
        let kinds = [ResourceType::Document, ResourceType::Xhr, ResourceType::Fetch];
        patterns.extend(kinds.map(|kind| RequestPattern {
            url_pattern: Some(watched.wide()),
            resource_type: Some(kind),
            request_stage: Some(RequestStage::Response),
        }));
    }
    EnableParams { patterns: Some(patterns), handle_auth_requests: Some(true) }
}

pub(super) fn is_reading(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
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
        let Some(refusal) = self.refusal(params, url.as_ref().filter(|_| tab.is_some())) else {
            let mut go_on = ContinueRequestParams::new(id);
            go_on.headers = owned.then(|| self.with_our_headers(&params["request"]["headers"])).flatten();
            self.connection.send(session, &go_on);
            return;
        };
        // An aborted navigation leaves the page as it was, where any other failure shows an error page.
        self.connection.send(session, &FailRequestParams::new(id, ErrorReason::Aborted));
        self.witness.forget(text(params, "/networkId"));
        if !is_document && is_report(text(params, "/resourceType"), url.as_ref().filter(|_| !owned)) {
            return;
        }
        // A call to another origin may be to the app's own API, but the input has still been given.
        let is_obstacle = owned || is_document;
        self.witness.thwart(is_obstacle);
        if !is_obstacle {
            return;
        }
        self.log.refusal = Some(refusal);
        self.log.strayed_to = url.filter(|_| tab.is_some() && !owned).as_ref().map(origin_of);
        if let Some(tab) = tab.filter(|tab| *tab > 0 && !self.tabs[*tab].url().starts_with("http")) {
            self.close_tab(tab);
        }
    }

    /// Why a request must not go. `destination` is its address if it would navigate a tab.
    fn refusal(&self, params: &Value, destination: Option<&Url>) -> Option<String> {
        let (method, scope) = (text(params, "/request/method"), &self.setup.scope);
        if self.setup.config.read_only && self.restraint == Restraint::Exploring && !is_reading(method) {
            return Some(format!("read-only mode blocked a {method}"));
        }
        let url = destination?;
        let allowed = match self.restraint {
            Restraint::None | Restraint::Guest => true,
            Restraint::LoggingIn => scope.owns(url),
            // The app may send a visitor past `include`, as it does to its login page.
            Restraint::Exploring if params["redirectedRequestId"].is_string() => scope.may_be_sent_to(url),
            Restraint::Exploring => scope.may_visit(url),
        };
        (!allowed).then(|| format!("it leads out of scope, to {}{}", origin_of(url), shorten(url.path(), 80)))
    }

    fn with_our_headers(&self, theirs: &Value) -> Option<Vec<HeaderEntry>> {
        let ours = Some(self.setup.our_headers()).filter(|ours| !ours.is_empty())?;
        let kept = (theirs.as_object()?.iter())
            .filter(|(name, _)| !ours.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)))
            .map(|(name, value)| HeaderEntry::new(name, value.as_str().unwrap_or_default()));
        Some(kept.chain(ours.iter().map(|(name, value)| HeaderEntry::new(name, value))).collect())
    }

    fn answer_challenge(&mut self, session: Option<&str>, id: String, from_app: bool) {
        let mut response = AuthChallengeResponse::new(match self.restraint {
            Restraint::None | Restraint::Guest => AuthChallengeResponseResponse::Default,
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

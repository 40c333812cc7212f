//! Takes the network's events to those that need them: the requests that a step waits for, the
//! exchanges that are judged, and the tab's navigation.

use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::browser::Browser;
use super::events::{Source, text};
use super::requests::Request;
use super::tabs::Navigation;
use crate::address::origin_of;
use crate::network::is_read;

impl Browser {
    pub(super) fn on_network(&mut self, source: Source, name: &str, params: &Value) {
        let (id, kind) = (text(params, "/requestId"), text(params, "/type"));
        self.follow_exchange(source, name, params);
        match name {
            "requestWillBeSent" => self.on_request(source, id, kind, params),
            "responseReceived" => {
                self.on_response(id, kind, params);
                // The page awaits the bodies that it reads. One that it never reads never finishes.
                if matches!(kind, "Fetch" | "EventSource") {
                    self.requests.answered(id, Instant::now());
                }
            }
            "requestWillBeSentExtraInfo" | "responseReceivedExtraInfo" => {
                self.note_tokens(&params["headers"])
            }
            "loadingFinished" => self.requests.answered(id, Instant::now()),
            "loadingFailed" => {
                let Some(request) = self.requests.get(id) else { return };
                let error = text(params, "/errorText");
                let tab = self.tabs.iter_mut().find(|tab| kind == "Document" && request.frame == tab.id());
                // A download, an empty response or a refusal of ours: the old page stays.
                if let Some(tab) = tab.filter(|_| error == "net::ERR_ABORTED") {
                    tab.navigation = Navigation::Idle;
                }
                let start = self.setup.scope.start();
                let of_app = Url::parse(&request.url).is_ok_and(|url| url.origin() == start.origin());
                self.log.app_down |= of_app && error == "net::ERR_CONNECTION_REFUSED";
                self.log.failed_requests += u32::from(params["canceled"] != true);
                self.requests.forget(|open, _| open == id);
            }
            _ => {}
        }
    }

    fn on_request(&mut self, source: Source, id: &str, kind: &str, params: &Value) {
        let [url, method, frame, loader] =
            ["/request/url", "/request/method", "/frameId", "/loaderId"].map(|at| text(params, at));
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
        let navigating = self.tabs.iter_mut().find(|tab| kind == "Document" && frame == tab.id());
        let is_navigation = navigating.map(|tab| tab.navigation = Navigation::Started).is_some();
        let (scope, address) = (&self.setup.scope, Url::parse(url).ok());
        let is_owned = address.as_ref().is_some_and(|url| scope.owns(url));
        let is_apps = address.as_ref().is_some_and(|url| scope.is_served_by_app(url));
        let is_observed = self.observes(source, frame) && (is_owned || kind != "Document");
        let is_read = is_read(method, params["request"]["postData"].as_str());
        self.log.had_effect |= is_observed && is_apps && !is_read;
        if let Some(url) =
            address.filter(|_| is_observed && is_call && is_read && !is_apps && url.starts_with("http"))
        {
            let origin = origin_of(&url);
            self.warn(format!(
                "the app calls {origin}; if that is its own API, allow it so that its failures count"
            ));
        }
        let owner = if is_worker { self.session_of(source) } else { frame };
        let mut request =
            Request::new(method.into(), url.into(), owner.into(), loader.into(), Instant::now());
        if is_navigation {
            request.mark_as_page();
        }
        if self.requests.sent(id.to_owned(), request, is_observed && !self.log.held.has(id)) {
            self.activity += 1;
        }
    }

    fn on_response(&mut self, id: &str, kind: &str, params: &Value) {
        let Some(request) = self.requests.get(id) else { return };
        let status = params["response"]["status"].as_u64().unwrap_or_default() as u16;
        if let Some(tab) = self.tabs.iter_mut().find(|tab| kind == "Document" && request.frame == tab.id()) {
            tab.response = Some((request.loader.clone(), status)).filter(|_| request.url.starts_with("http"));
        }
        self.log.failed_requests += u32::from(status >= 400);
    }
}

//! Keeps the picture of tabs, frames and requests up to date, and answers what the browser asks.
//!
//! Events are read loosely, field by field: the generated types reject a whole event for one value
//! that a newer browser has added.

use chromiumoxide::cdp::browser_protocol::{page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::Restraint;
use super::browser::Browser;
use super::connection::Message;
use super::intercept::is_reading;
use super::requests::Request;
use super::tabs::{AGENT_WORLD, Context, Frame, Navigation};
use crate::config::Dialogs;
use crate::scope::origin_of;
use crate::text::shorten;

const PROMPT_ANSWER: &str = "test";

/// A field of an event as text, or "" if it is missing.
pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

impl Browser {
    pub(super) fn handle_event(&mut self, event: Message) {
        let Some((domain, name)) = event.method.split_once('.') else { return };
        let has_cookies = || event.params.as_ref().is_some_and(|params| params.get().contains("ookie\":\""));
        if name == "dataReceived" || (name.ends_with("ExtraInfo") && !has_cookies()) {
            return;
        }
        if name == "consoleAPICalled" {
            return event.params.into_iter().for_each(|params| self.witness_console(params));
        }
        let params =
            event.params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or(Value::Null);
        let tab = self.tabs.iter().position(|tab| Some(&tab.session) == event.session_id.as_ref());
        match (domain, tab) {
            ("Target", _) => self.on_target(name, &params),
            ("Fetch", _) => self.on_fetch(event.session_id.as_deref(), name, &params),
            ("Page", Some(tab)) => self.on_page(tab, name, &params),
            ("Runtime", Some(tab)) => self.on_runtime(tab, name, &params),
            ("Network", Some(tab)) => self.on_network(tab, name, &params),
            ("Inspector", Some(tab)) if name == "targetCrashed" => self.tabs[tab].crashed = true,
            ("Input", Some(_)) if name == "dragIntercepted" => self.log.drag = Some(params["data"].clone()),
            _ => {}
        }
    }

    fn on_target(&mut self, name: &str, params: &Value) {
        let session = text(params, "/sessionId");
        if name == "attachedToTarget" && !self.setup.config.is_joined() {
            let is_ours = self.context.as_deref() == Some(text(params, "/targetInfo/browserContextId"));
            if is_ours && text(params, "/targetInfo/type") == "page" {
                self.log.popups_expected = self.log.popups_expected.saturating_sub(1);
                self.adopt_tab(session.to_owned(), text(params, "/targetInfo/targetId").to_owned());
            } else {
                self.connection.send(Some(session), &runtime::RunIfWaitingForDebuggerParams::default());
                self.connection.send(
                    None,
                    &target::DetachFromTargetParams::builder().session_id(session.to_owned()).build(),
                );
            }
        } else if let Some(tab) =
            self.tabs.iter().position(|tab| name == "detachedFromTarget" && tab.session == session)
        {
            self.forget_tab(tab);
        }
    }

    fn on_page(&mut self, index: usize, name: &str, params: &Value) {
        let tab = &mut self.tabs[index];
        let frame_id = text(params, "/frameId");
        let is_top = frame_id == tab.id();
        match name {
            "frameRequestedNavigation" if is_top && text(params, "/disposition") == "currentTab" => {
                if tab.navigation == Navigation::Idle {
                    tab.navigation = Navigation::Requested(Instant::now());
                }
                self.activity += 1;
            }
            "frameStartedNavigating"
                if is_top && !text(params, "/navigationType").ends_with("ameDocument") =>
            {
                tab.navigation = Navigation::Started;
                self.activity += 1;
            }
            "navigatedWithinDocument" if is_top => {
                if tab.navigation != Navigation::Started {
                    tab.navigation = Navigation::Idle;
                }
                tab.frames[0].url = text(params, "/url").to_owned();
                tab.previous_entry = None;
            }
            "frameStoppedLoading" if is_top => {
                tab.loading = false;
                if tab.navigation == Navigation::Started {
                    tab.navigation = Navigation::Idle;
                }
            }
            "loadEventFired" => tab.loading = false,
            "frameAttached" if tab.frame(frame_id).is_none() => {
                let parent = text(params, "/parentFrameId");
                let in_scope = tab.frame(parent).is_some_and(|parent| parent.in_scope);
                tab.frames.push(Frame {
                    id: frame_id.into(),
                    parent: Some(parent.into()),
                    in_scope,
                    ..Frame::default()
                });
            }
            "frameDetached" if !is_top => {
                tab.frames.retain(|frame| frame.id != frame_id);
                self.requests.forget(|_, request| request.frame == frame_id);
            }
            "frameNavigated" => self.on_commit(index, &params["frame"]),
            "windowOpen" => self.log.popups_expected += 1,
            "downloadWillBegin" => self.log.had_effect = true,
            "fileChooserOpened" => self.log.file_input = params["backendNodeId"].as_i64(),
            "javascriptDialogOpening" if self.restraint != Restraint::Guest => {
                let accepts =
                    self.setup.config.dialogs == Dialogs::Accept || text(params, "/type") == "beforeunload";
                let mut answer = page::HandleJavaScriptDialogParams::new(accepts);
                let suggested = text(params, "/defaultPrompt");
                answer.prompt_text =
                    Some(if suggested.is_empty() { PROMPT_ANSWER } else { suggested }.to_owned());
                self.connection.send(Some(&tab.session), &answer);
                self.log.dialogs.push(shorten(text(params, "/message"), 200));
            }
            _ => {}
        }
    }

    pub(super) fn on_commit(&mut self, index: usize, committed: &Value) {
        let tab = &mut self.tabs[index];
        let (id, loader) = (text(committed, "/id"), text(committed, "/loaderId"));
        let unreachable = committed["unreachableUrl"].as_str();
        let url = unreachable.unwrap_or(text(committed, "/url"));
        let parent_in_scope = tab.frame(text(committed, "/parentId")).is_none_or(|parent| parent.in_scope);
        // Documents with no address of their own, such as `about:blank`, belong to their parent.
        let foreign =
            url.starts_with("http") && !Url::parse(url).is_ok_and(|url| self.setup.scope.owns(&url));
        let is_top = id == tab.id();
        let Some(frame) = tab.frame_mut(id) else { return };
        frame.url = url.to_owned();
        frame.in_scope = is_top || (parent_in_scope && !foreign && unreachable.is_none());
        let frames: Vec<String> =
            if is_top { tab.frames.iter().map(|frame| frame.id.clone()).collect() } else { vec![id.into()] };
        self.requests.forget(|_, request| frames.contains(&request.frame) && request.loader != loader);
        self.activity += 1;
        if is_top {
            tab.frames.truncate(1);
            tab.status = tab.response.take().filter(|(of, _)| of == loader).map(|(_, status)| status);
            (tab.navigation, tab.loading, tab.failed) = (Navigation::Idle, true, unreachable.is_some());
            tab.previous_entry = None;
            self.log.navigations += 1;
            self.witness.new_document();
        }
    }

    fn on_runtime(&mut self, index: usize, name: &str, params: &Value) {
        let tab = &mut self.tabs[index];
        match name {
            "bindingCalled" => self.draw_soon(),
            "executionContextCreated" => {
                let context = &params["context"];
                let (Some(id), Some(frame)) =
                    (context["id"].as_i64(), tab.frame_mut(text(context, "/auxData/frameId")))
                else {
                    return;
                };
                if context["auxData"]["isDefault"] == true {
                    frame.page_context = Some(id);
                } else if text(context, "/name") == AGENT_WORLD {
                    let agent = Context { id, unique: text(context, "/uniqueId").to_owned() };
                    frame.agent = Some(agent.clone());
                    // Nobody runs the clock of a frame that is not observed, so it gets the real one.
                    if !frame.in_scope {
                        let session = tab.session.clone();
                        self.call_and_forget(&session, &agent, "useRealClock");
                    }
                }
            }
            "executionContextDestroyed" | "executionContextsCleared" => {
                let destroyed = params["executionContextUniqueId"].as_str();
                for frame in &mut tab.frames {
                    frame.agent.take_if(|agent| destroyed.is_none_or(|unique| unique == agent.unique));
                }
            }
            "exceptionThrown" | "exceptionRevoked" => self.witness_exception(index, name, params),
            _ => {}
        }
    }

    fn on_network(&mut self, index: usize, name: &str, params: &Value) {
        let (id, kind) = (text(params, "/requestId"), text(params, "/type"));
        self.witness_network(index, name, params);
        match name {
            "requestWillBeSent" => self.on_request(index, id, kind, params),
            "responseReceived" => {
                self.on_response(index, id, kind, params);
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
                let tab = &mut self.tabs[index];
                let Some(request) = self.requests.get(id) else { return };
                let error = text(params, "/errorText");
                // A download, an empty response or a refusal of ours: the old page stays.
                if kind == "Document" && request.frame == tab.id() && error == "net::ERR_ABORTED" {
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

    fn on_request(&mut self, index: usize, id: &str, kind: &str, params: &Value) {
        let [url, method, frame, loader] =
            ["/request/url", "/request/method", "/frameId", "/loaderId"].map(|at| text(params, at));
        // A worker's script has no loader, and its end is reported to the worker and not to us.
        let shapes_page = matches!(kind, "Document" | "Stylesheet" | "Script" | "Image" | "Font");
        if !(shapes_page || matches!(kind, "XHR" | "Fetch" | "EventSource"))
            || loader.is_empty()
            || url.starts_with("data:")
        {
            return;
        }
        self.note_tokens(&params["request"]["headers"]);
        let tab = &mut self.tabs[index];
        let is_navigation = kind == "Document" && frame == tab.id();
        if is_navigation {
            tab.navigation = Navigation::Started;
        }
        let owned = Url::parse(url).is_ok_and(|url| self.setup.scope.owns(&url));
        let observed = tab.frame(frame).is_none_or(|frame| frame.in_scope) && (owned || kind != "Document");
        self.log.had_effect |= observed && owned && !is_reading(method);
        let is_call = matches!(kind, "XHR" | "Fetch") && url.starts_with("http");
        if let Some(origin) =
            Url::parse(url).ok().filter(|_| observed && is_call && !owned).as_ref().map(origin_of)
        {
            self.warn(format!(
                "the app calls {origin}; if that is its own API, allow it so that its failures count"
            ));
        }
        let mut request =
            Request::new(method.into(), url.into(), frame.into(), loader.into(), Instant::now());
        if is_navigation {
            request.mark_as_page();
        }
        if self.requests.sent(id.to_owned(), request, observed) {
            self.activity += 1;
        }
    }

    fn on_response(&mut self, index: usize, id: &str, kind: &str, params: &Value) {
        let tab = &mut self.tabs[index];
        let Some(request) = self.requests.get(id) else { return };
        let status = params["response"]["status"].as_u64().unwrap_or_default() as u16;
        if kind == "Document" && request.frame == tab.id() {
            tab.response = Some((request.loader.clone(), status)).filter(|_| request.url.starts_with("http"));
        }
        self.log.failed_requests += u32::from(status >= 400);
    }
}

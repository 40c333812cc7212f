//! Keeps the picture of tabs, frames and requests up to date, and answers what the browser asks.
//!
//! Events are read loosely, field by field: the generated types reject a whole event for one value
//! that a newer browser has added.

use chromiumoxide::cdp::browser_protocol::{page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::Access;
use super::browser::Browser;
use super::connection::Message;
use super::sockets::HANDSHAKE_DIALOG;
use super::tabs::{AGENT_WORLD, Context, Frame, Navigation, Tab};
use crate::config::Dialogs;
use crate::text::shorten;

const PROMPT_ANSWER: &str = "test";

/// The tab or the worker that an event comes from, by its index.
#[derive(Debug, Clone, Copy)]
pub(super) enum Source {
    Tab(usize),
    Worker(usize),
}

/// A field of an event as text, or "" if it is missing.
pub(super) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

impl Browser {
    pub(super) fn handle_event(&mut self, event: Message) {
        let Some((domain, name)) = event.method.split_once('.') else { return };
        let says = |part| event.params.as_ref().is_some_and(|params| params.get().contains(part));
        let is_telling = || ["ookie\":\"", "\"statusCode\":4", "\"statusCode\":5"].into_iter().any(says);
        if name == "dataReceived" || (name.ends_with("ExtraInfo") && !is_telling()) {
            return;
        }
        let session = event.session_id.as_deref();
        let source = (self.tabs.iter().position(|tab| Some(&*tab.session) == session).map(Source::Tab))
            .or_else(|| self.workers.iter().position(|it| Some(&*it.session) == session).map(Source::Worker));
        if domain == "Debugger" {
            return self.maps.note(name, event.params);
        }
        if name == "consoleAPICalled" {
            return source
                .zip(event.params)
                .into_iter()
                .for_each(|(from, call)| self.witness_console(from, call));
        }
        let params =
            event.params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or(Value::Null);
        match (domain, source) {
            ("Target", _) => self.on_target(session, name, &params),
            ("Fetch", _) => self.on_fetch(session, name, &params),
            ("Runtime", Some(source)) if name.starts_with("exception") => {
                self.witness_exception(source, name, &params);
            }
            ("Network", Some(source)) if name.starts_with("webSocket") => {
                self.on_socket(source, name, &params)
            }
            ("Network", Some(source)) => self.on_network(source, name, &params),
            ("Page", Some(Source::Tab(tab))) => self.on_page(tab, name, &params),
            ("Runtime", Some(Source::Tab(tab))) => self.on_runtime(tab, name, &params),
            ("Inspector", Some(Source::Tab(tab))) if name == "targetCrashed" => self.tabs[tab].crashed = true,
            // A service worker that was stopped for being idle waits for us again when it is next needed.
            ("Inspector", Some(Source::Worker(_))) if name == "targetReloadedAfterCrash" => {
                self.connection.send(session, &runtime::RunIfWaitingForDebuggerParams::default());
            }
            ("Input", Some(_)) if name == "dragIntercepted" => self.log.drag = Some(params["data"].clone()),
            _ => {}
        }
    }

    pub(super) fn session_of(&self, source: Source) -> &str {
        match source {
            Source::Tab(index) => &self.tabs[index].session,
            Source::Worker(index) => &self.workers[index].session,
        }
    }

    /// A worker's doings are laid to the active tab.
    pub(super) fn tab_of(&self, source: Source) -> Option<&Tab> {
        match source {
            Source::Tab(index) => self.tabs.get(index),
            Source::Worker(_) => self.tabs.last(),
        }
    }

    /// Whether what happens in this frame of a tab, or in this worker, is the app's doing.
    pub(super) fn observes(&self, source: Source, frame: &str) -> bool {
        match source {
            Source::Tab(index) => self.tabs[index].frame(frame).is_none_or(|frame| frame.in_scope),
            Source::Worker(index) => self.workers[index].is_observed,
        }
    }

    pub(super) fn is_service_worker(&self, source: Source) -> bool {
        matches!(source, Source::Worker(index) if self.workers[index].is_service_worker)
    }

    /// `parent` is the session of the tab or worker that has made the target, if one has.
    fn on_target(&mut self, parent: Option<&str>, name: &str, params: &Value) {
        let (session, info) = (text(params, "/sessionId"), &params["targetInfo"]);
        if name == "attachedToTarget" && !self.setup.config.is_joined() {
            if self.context.as_deref() != Some(text(info, "/browserContextId")) {
                self.connection.send(Some(session), &runtime::RunIfWaitingForDebuggerParams::default());
                let detach = target::DetachFromTargetParams::builder().session_id(session.to_owned());
                self.connection.send(parent, &detach.build());
            } else if info["type"] == "page" {
                self.log.popups_expected = self.log.popups_expected.saturating_sub(1);
                self.adopt_tab(session.to_owned(), text(info, "/targetId").to_owned());
            } else {
                self.adopt_worker(session, info);
            }
        } else if name == "detachedFromTarget" {
            match self.tabs.iter().position(|tab| tab.session == session) {
                Some(tab) => self.forget_tab(tab),
                None => self.forget_worker(session),
            }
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
            "javascriptDialogOpening" if text(params, "/message").starts_with(HANDSHAKE_DIALOG) => {
                let session = tab.session.clone();
                self.set_handshake_headers(&session, &text(params, "/message")[HANDSHAKE_DIALOG.len()..]);
                self.connection.send(Some(&session), &page::HandleJavaScriptDialogParams::new(true));
            }
            "javascriptDialogOpening" if self.access != Access::Guest => {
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
            self.exchanges.new_document();
            self.sockets.close_all();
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
            _ => {}
        }
    }
}

//! Hands each event to the parts that it concerns, and answers what the browser asks.

use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use chromiumoxide::cdp::browser_protocol::target::DetachFromTargetParams;
use chromiumoxide::cdp::js_protocol::profiler::TakePreciseCoverageParams;
use chromiumoxide::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::Browser;
use super::commands::agent_call;
use crate::config::Dialogs;
use crate::driver::Access;
use crate::driver::chromium::network::{
    HANDSHAKE_DIALOG, SOCKET_REPORT, handshake_headers, on_socket_report,
};
use crate::driver::chromium::protocol::{Message, text};
use crate::driver::chromium::targets::{Navigation, Source, Tab, Worker};
use crate::driver::chromium::{follower, instrument};
use crate::text::shorten;

const PROMPT_ANSWER: &str = "test";

impl Browser {
    /// Takes an event, or a reply that no operation waits for.
    pub fn dispatch(&mut self, message: Message) {
        if let Some(command) = message.id {
            self.note_script(&message);
            self.painter.on_reply(&mut self.connection, &self.targets, command);
            return self.network.watched.on_reply(&mut self.connection, command, &message);
        }
        let Some((domain, name)) = message.method.split_once('.') else { return };
        let params = message.params.unwrap_or_default();
        // These are many, and only those with a cookie or a failure are worth parsing.
        let is_useful = || {
            ["ookie\":\"", "\"statusCode\":4", "\"statusCode\":5"].iter().any(|it| params.get().contains(it))
        };
        if name == "dataReceived" || (name.ends_with("ExtraInfo") && !is_useful()) {
            return;
        }
        let session = message.session_id.as_deref();
        match (domain, session.and_then(|session| self.targets.source_of(session))) {
            ("Debugger", _) if name == "scriptParsed" => {
                self.sources.listed.extend(serde_json::from_str(params.get()))
            }
            ("Runtime", Some(source)) if name == "consoleAPICalled" => self.on_console(source, params),
            (_, source) => self.on_event(domain, name, session, source, &params),
        }
    }

    fn on_event(
        &mut self,
        domain: &str,
        name: &str,
        session: Option<&str>,
        from: Option<Source>,
        raw: &RawValue,
    ) {
        let params: &Value = &serde_json::from_str(raw.get()).unwrap_or_default();
        let Self { connection, targets, network, log, .. } = self;
        match (domain, name, from) {
            ("Target", "attachedToTarget", _) if !self.setup.config.is_joined() => {
                self.on_attach(session, params)
            }
            ("Target", "detachedFromTarget", _) => match targets.source_of(text(params, "/sessionId")) {
                Some(Source::Tab(tab)) => self.forget_tab(tab),
                Some(Source::Worker(worker)) => {
                    let gone = targets.workers.remove(worker);
                    network.requests.forget(|_, request| request.frame == gone.session);
                }
                None => {}
            },
            ("Browser" | "Page", "downloadWillBegin", _) => {
                log.had_effect = true;
                self.downloads.on_begin(params);
                // A browser with a window closes a popup that has shown nothing else. One without leaves it, unusable.
                let is_it = |tab: &Tab| tab.id() == params["frameId"] && tab.url().is_empty();
                if let Some(popup) = self.targets.tabs.iter().position(is_it).filter(|index| *index > 0) {
                    self.close_tab(popup);
                }
            }
            ("Fetch", ..) => {
                let refused_popup = network.on_paused(connection, targets, log, self.access, session, params);
                refused_popup.into_iter().for_each(|popup| self.close_tab(popup));
            }
            ("Network", _, Some(source)) => {
                if name == "responseReceived" && params["type"] == "Script" {
                    self.sources.on_response(&params["response"]);
                }
                if name == "responseReceived" && params["type"] == "Document" {
                    self.downloads.on_document(&params["response"]);
                }
                network.on_event(targets, log, source, name, params);
            }
            ("Page", _, Some(Source::Tab(tab))) => self.on_page(tab, name, params),
            ("Runtime", "exceptionThrown" | "exceptionRevoked", Some(source)) => {
                self.console.on_exception(targets, source, name, params);
            }
            ("Runtime", "bindingCalled", Some(Source::Tab(tab))) if params["name"] == follower::BINDING => {
                self.follower.iter_mut().for_each(|follower| follower.on_report(&targets.tabs[tab], params));
            }
            // The page then works out its coverage while its reading is on the way to us.
            ("Runtime", "bindingCalled", Some(Source::Tab(_))) if params["payload"] == "read" => {
                log.coverage_requests
                    .push(connection.request(session, &TakePreciseCoverageParams::default()));
                log.is_covered = true;
            }
            ("Runtime", "bindingCalled", Some(Source::Tab(_))) => self.painter.draw_soon(connection, targets),
            ("Runtime", "executionContextCreated", Some(Source::Tab(tab))) => {
                // Nobody runs the clock of a frame that is not observed, so it gets the real one.
                if let Some(agent) = targets.tabs[tab].add_world(&params["context"]) {
                    connection.send(session, &agent_call(&agent, "useRealClock", Value::Null));
                }
            }
            ("Runtime", "executionContextDestroyed" | "executionContextsCleared", Some(Source::Tab(tab))) => {
                targets.tabs[tab].remove_world(params["executionContextUniqueId"].as_str());
            }
            ("Inspector", "targetCrashed", Some(Source::Tab(tab))) => targets.tabs[tab].crashed = true,
            // A service worker that was stopped for being idle waits for us again when it is next needed.
            ("Inspector", "targetReloadedAfterCrash", Some(Source::Worker(_))) => {
                connection.send(session, &RunIfWaitingForDebuggerParams::default());
            }
            ("Input", "dragIntercepted", Some(_)) => log.drag = Some(params["data"].clone()),
            _ => {}
        }
    }

    /// Takes a reply, if it is one that names a script which was added to a tab.
    fn note_script(&mut self, reply: &Message) {
        let Some(result) = reply.result.as_ref().filter(|it| it.get().starts_with(r#"{"identifier""#)) else {
            return;
        };
        let added: Value = serde_json::from_str(result.get()).unwrap_or_default();
        if let Some(tab) =
            self.targets.tabs.iter_mut().find(|tab| reply.session_id.as_ref() == Some(&tab.session))
        {
            tab.scripts.push(text(&added, "/identifier").to_owned());
        }
    }

    fn on_console(&mut self, source: Source, call: Box<RawValue>) {
        if !call.get().starts_with(SOCKET_REPORT) {
            return self.console.on_call(&self.targets, self.setup.filter, source, call);
        }
        let report = serde_json::from_str(call.get()).unwrap_or_default();
        let failure = on_socket_report(&self.setup.scope, &mut self.log, &report);
        self.network.exchanges.add_socket_failure(self.targets.tab_of(source), failure);
    }

    /// `parent` is the session of the tab or worker that has made the target, if one has.
    fn on_attach(&mut self, parent: Option<&str>, params: &Value) {
        let Self { connection, targets, setup, .. } = self;
        let (session, info) = (text(params, "/sessionId"), &params["targetInfo"]);
        if setup.config.electron.is_none()
            && targets.context.as_deref() != Some(text(info, "/browserContextId"))
        {
            connection.send(Some(session), &RunIfWaitingForDebuggerParams::default());
            connection
                .send(parent, &DetachFromTargetParams::builder().session_id(session.to_owned()).build());
        } else if info["type"] == "page" {
            self.log.popups_expected = self.log.popups_expected.saturating_sub(1);
            if self.follower.is_some() {
                connection.send(Some(session), &follower::binding());
            }
            instrument::tab(connection, session, setup, &self.hooks, &self.painter);
            if let Some(program) = self
                .program
                .as_mut()
                .filter(|it| it.first_page.is_empty() && params["waitingForDebugger"] != true)
            {
                text(info, "/url").trim_start_matches("about:blank").clone_into(&mut program.first_page);
            }
            let is_popup = !targets.tabs.is_empty();
            let navigation = if is_popup { Navigation::Requested(Instant::now()) } else { Navigation::Idle };
            targets.tabs.push(Tab { navigation, ..Tab::new(session, text(info, "/targetId")) });
            targets.activity += 1;
        } else {
            instrument::worker(connection, session, setup, self.access);
            let url = text(info, "/url").trim_start_matches("blob:");
            targets.workers.push(Worker {
                session: session.to_owned(),
                is_service_worker: info["type"] == "service_worker",
                is_observed: !url.starts_with("http") || setup.scope.is_near(url),
            });
        }
    }

    fn on_page(&mut self, index: usize, name: &str, params: &Value) {
        let (tab, frame_id) = (&mut self.targets.tabs[index], text(params, "/frameId"));
        self.follower.iter_mut().for_each(|follower| follower.on_page_event(tab, name, params));
        match name {
            "frameDetached" if frame_id != tab.id() => {
                tab.frames.retain(|frame| frame.id != frame_id);
                self.network.requests.forget(|_, request| request.frame == frame_id);
            }
            "frameNavigated" => self.on_commit(index, &params["frame"]),
            "windowOpen" => self.log.popups_expected += 1,
            "fileChooserOpened" => self.log.file_input = params["backendNodeId"].as_i64(),
            "javascriptDialogOpening" => self.on_dialog(index, params),
            _ => self.targets.activity += u64::from(tab.on_page_event(name, params)),
        }
    }

    /// Takes the new document of a frame.
    pub fn on_commit(&mut self, index: usize, committed: &Value) {
        let (tab, loader) = (&mut self.targets.tabs[index], text(committed, "/loaderId"));
        let Some(frames) = tab.commit(committed, &self.setup.scope) else { return };
        self.network
            .requests
            .forget(|_, request| frames.contains(&request.frame) && request.loader != loader);
        self.targets.activity += 1;
        if committed["id"] == tab.id() {
            self.log.navigations += 1;
            self.network.exchanges.new_document();
            self.network.sockets.close_all();
        }
    }

    fn on_dialog(&mut self, index: usize, params: &Value) {
        let (to, message) = (Some(self.targets.tabs[index].session.as_str()), text(params, "/message"));
        if let Some(address) = message.strip_prefix(HANDSHAKE_DIALOG) {
            self.connection.send(to, &handshake_headers(&self.setup, address));
            self.connection.send(to, &HandleJavaScriptDialogParams::new(true));
        } else if self.access != Access::Guest {
            let accept = self.setup.config.dialogs == Dialogs::Accept || params["type"] == "beforeunload";
            let suggested = text(params, "/defaultPrompt");
            let prompt_text = Some(if suggested.is_empty() { PROMPT_ANSWER } else { suggested }.to_owned());
            self.connection.send(to, &HandleJavaScriptDialogParams { accept, prompt_text });
            self.log.dialogs.push(shorten(message, 200));
        }
    }
}

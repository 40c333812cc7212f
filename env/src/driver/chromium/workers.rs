//! Dedicated, shared and service workers, each of which has a session of its own.

use chromiumoxide::cdp::browser_protocol::target;
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::Value;

use super::browser::Browser;
use super::events::text;
use super::{scripts, tabs};

#[derive(Debug)]
pub(super) struct Worker {
    pub session: String,
    pub is_service_worker: bool,
    /// False if its script is another site's.
    pub is_observed: bool,
}

/// Makes new targets of these types wait for us before they run any script.
pub(super) fn auto_attach(types: &[&str]) -> target::SetAutoAttachParams {
    let entries = types.iter().map(|kind| target::FilterEntry::builder().r#type(*kind).build());
    let filter = Some(target::TargetFilter::new(entries.collect::<Vec<_>>()));
    target::SetAutoAttachParams {
        flatten: Some(true),
        filter,
        ..target::SetAutoAttachParams::new(true, true)
    }
}

impl Browser {
    /// Watches a new worker, and lets it start.
    pub(super) fn adopt_worker(&mut self, session: &str, target: &Value) {
        let to = Some(session);
        self.connection.send(to, &runtime::EnableParams::default());
        self.connection.send(to, &tabs::watch_network());
        self.connection.send(to, &auto_attach(&["worker"]));
        let hooks = scripts::worker_hooks(&self.setup, self.access);
        self.connection.send(to, &runtime::EvaluateParams::new(hooks));
        self.connection.send(to, &runtime::RunIfWaitingForDebuggerParams::default());
        let url = text(target, "/url").trim_start_matches("blob:");
        self.workers.push(Worker {
            session: session.to_owned(),
            is_service_worker: target["type"] == "service_worker",
            is_observed: !url.starts_with("http") || self.setup.scope.is_near(url),
        });
    }

    pub(super) fn forget_worker(&mut self, session: &str) {
        self.workers.retain(|worker| worker.session != session);
        self.requests.forget(|_, request| request.frame == session);
    }
}

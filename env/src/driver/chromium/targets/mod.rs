//! The tabs and workers of an episode, which the protocol calls targets. Each has a session of its own.

mod tab;

pub(crate) use self::tab::{Context, Frame, Navigation, Tab};
use super::protocol::{Interrupt, Result};

#[derive(Debug, Default)]
pub(crate) struct Targets {
    /// The browser context of this episode: its own cookies, storage and cache.
    pub context: Option<String>,
    /// The last one is active.
    pub tabs: Vec<Tab>,
    pub workers: Vec<Worker>,
    /// Counts requests and navigations, so that settling can tell whether any began meanwhile.
    pub activity: u64,
}

#[derive(Debug)]
pub(crate) struct Worker {
    pub session: String,
    pub is_service_worker: bool,
    /// False if its script is another site's.
    pub is_observed: bool,
}

/// The tab or the worker that an event comes from, by its index.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Source {
    Tab(usize),
    Worker(usize),
}

impl Targets {
    pub fn source_of(&self, session: &str) -> Option<Source> {
        let tab = self.tabs.iter().position(|tab| tab.session == session).map(Source::Tab);
        tab.or_else(|| self.workers.iter().position(|worker| worker.session == session).map(Source::Worker))
    }

    pub fn session_of(&self, source: Source) -> &str {
        match source {
            Source::Tab(index) => &self.tabs[index].session,
            Source::Worker(index) => &self.workers[index].session,
        }
    }

    /// What a worker does counts for the active tab.
    pub fn tab_of(&self, source: Source) -> Option<&Tab> {
        match source {
            Source::Tab(index) => self.tabs.get(index),
            Source::Worker(_) => self.tabs.last(),
        }
    }

    /// Whether what happens in this frame of a tab, or in this worker, is the app's doing.
    pub fn observes(&self, source: Source, frame: &str) -> bool {
        match source {
            Source::Tab(index) => self.tabs[index].frame(frame).is_none_or(|frame| frame.in_scope),
            Source::Worker(index) => self.workers[index].is_observed,
        }
    }

    pub fn is_service_worker(&self, source: Source) -> bool {
        matches!(source, Source::Worker(index) if self.workers[index].is_service_worker)
    }

    /// The address of the page that code in this context runs for, unless it runs in another site's frame.
    pub fn observed_page(&self, source: Source, context: i64) -> Option<String> {
        let tab = self.tab_of(source)?;
        let frame = tab.frames.iter().find(|frame| frame.page_context == Some(context));
        self.observes(source, frame.map_or("", |frame| &frame.id)).then(|| tab.url().to_owned())
    }

    /// The tab whose document a request of this kind, in this frame, loads.
    pub fn loaded_by(&mut self, kind: &str, frame: &str) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| kind == "Document" && tab.id() == frame)
    }

    /// The agent of a frame in the active tab.
    pub fn agent_of(&self, frame: &str) -> Result<&Context> {
        let agent = self.active()?.frame(frame).and_then(|frame| frame.agent.as_ref());
        agent.ok_or_else(|| Interrupt::stale("its document has gone"))
    }

    pub fn active(&self) -> Result<&Tab> {
        self.tabs.last().ok_or_else(|| Interrupt::stale("the tab was closed"))
    }
}

//! The tabs and workers of an episode, which the protocol calls targets, and the frames of each tab.

use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::page_scripts::AGENT_WORLD;
use super::protocol::{Interrupt, Result, text};
use crate::scope::Scope;

#[derive(Debug, Default)]
pub(crate) struct Targets {
    /// The browser context of this episode: its own cookies, storage and cache.
    pub context: Option<String>,
    /// The last one is active.
    pub tabs: Vec<Tab>,
    pub workers: Vec<Worker>,
    /// Counts requests and navigations, so that settling can tell whether any began meanwhile.
    pub activity: u64,
    pub stage: Stage,
    /// Whether it has shown a document of another origin than the start page's, whose storage is not cleared.
    pub has_other_origins: bool,
    /// How many episodes the context has served after its first.
    pub reuses: u32,
    /// What the agent found in each style sheet of this episode, for the next document that has it.
    pub hover_rules: serde_json::Map<String, Value>,
}

/// Where the context is on its way from one episode to the next.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Stage {
    /// There is none of our own.
    #[default]
    Absent,
    InUse,
    /// It is being emptied. If that is cut short, it stays so, and is replaced.
    Emptying,
    /// Its page has been left, and its storage is yet to be cleared.
    Blank,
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

/// The start page's tab, or a popup.
#[derive(Debug, Default)]
pub(crate) struct Tab {
    pub session: String,
    /// The top frame comes first. Its id is also the tab's.
    pub frames: Vec<Frame>,
    pub navigation: Navigation,
    /// Whether the top document has yet to fire `load`.
    pub loading: bool,
    /// The loader and status of the latest response for the top frame.
    pub response: Option<(String, u16)>,
    pub status: Option<u16>,
    /// Whether the browser shows its own error page, which is no part of the app.
    pub failed: bool,
    pub crashed: bool,
    /// `None` after a navigation, until the history has been read again.
    pub previous_entry: Option<Option<i64>>,
    /// The browser's names for the scripts that we have it run in each document.
    pub scripts: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Navigation {
    #[default]
    Idle,
    /// The page has asked for one, which may come to nothing.
    Requested(Instant),
    Started,
}

#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub id: String,
    pub parent: Option<String>,
    pub url: String,
    pub in_scope: bool,
    /// The page's own world, where its exceptions come from.
    pub page_context: Option<i64>,
    pub agent: Option<Context>,
    /// Whether the parent's agent knows which of its elements holds this frame.
    pub named: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Context {
    pub id: i64,
    /// Unlike `id`, never used again by another process.
    pub unique: String,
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

impl Tab {
    pub fn new(session: &str, target: &str) -> Self {
        let top = Frame { id: target.to_owned(), in_scope: true, ..Frame::default() };
        Self { session: session.to_owned(), frames: vec![top], ..Self::default() }
    }

    pub fn id(&self) -> &str {
        &self.frames[0].id
    }

    pub fn url(&self) -> &str {
        &self.frames[0].url
    }

    pub fn frame(&self, id: &str) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.id == id)
    }

    pub fn frame_mut(&mut self, id: &str) -> Option<&mut Frame> {
        self.frames.iter_mut().find(|frame| frame.id == id)
    }

    pub fn parent_of(&self, id: &str) -> Option<String> {
        self.frame(id)?.parent.clone()
    }

    /// How many frames lie around frame `id`.
    pub fn depth(&self, id: &str) -> usize {
        std::iter::successors(self.frame(id), |frame| self.frame(frame.parent.as_ref()?))
            .count()
            .saturating_sub(1)
    }

    /// Follows an event of the `Page` domain. True if it says that a navigation begins.
    pub fn on_page_event(&mut self, name: &str, params: &Value) -> bool {
        let frame_id = text(params, "/frameId");
        let is_top = frame_id == self.id();
        match name {
            "frameRequestedNavigation" if is_top && text(params, "/disposition") == "currentTab" => {
                if self.navigation == Navigation::Idle {
                    self.navigation = Navigation::Requested(Instant::now());
                }
                return true;
            }
            "frameStartedNavigating"
                if is_top && !text(params, "/navigationType").ends_with("ameDocument") =>
            {
                self.navigation = Navigation::Started;
                return true;
            }
            "navigatedWithinDocument" if is_top => {
                if self.navigation != Navigation::Started {
                    self.navigation = Navigation::Idle;
                }
                self.frames[0].url = text(params, "/url").to_owned();
                self.previous_entry = None;
            }
            "frameStoppedLoading" if is_top => {
                self.loading = false;
                if self.navigation == Navigation::Started {
                    self.navigation = Navigation::Idle;
                }
            }
            "loadEventFired" => self.loading = false,
            "frameAttached" if self.frame(frame_id).is_none() => {
                let parent = text(params, "/parentFrameId");
                let in_scope = self.frame(parent).is_some_and(|parent| parent.in_scope);
                let (id, parent) = (frame_id.into(), Some(parent.into()));
                self.frames.push(Frame { id, parent, in_scope, ..Frame::default() });
            }
            _ => {}
        }
        false
    }

    /// Takes a frame's new document, and gives the frames whose old documents have gone with that.
    pub fn commit(&mut self, committed: &Value, scope: &Scope) -> Option<Vec<String>> {
        let (id, loader) = (text(committed, "/id"), text(committed, "/loaderId"));
        let unreachable = committed["unreachableUrl"].as_str();
        let url = unreachable.unwrap_or(text(committed, "/url"));
        let parent_in_scope = self.frame(text(committed, "/parentId")).is_none_or(|parent| parent.in_scope);
        // Documents with no address of their own, such as `about:blank`, belong to their parent.
        let foreign = url.starts_with("http") && !Url::parse(url).is_ok_and(|url| scope.owns(&url));
        let is_top = id == self.id();
        let frame = self.frame_mut(id)?;
        frame.url = url.to_owned();
        frame.in_scope = is_top || (parent_in_scope && !foreign && unreachable.is_none());
        if !is_top {
            return Some(vec![id.into()]);
        }
        self.status = self.response.take().filter(|(of, _)| of == loader).map(|(_, status)| status);
        (self.navigation, self.loading, self.failed) = (Navigation::Idle, true, unreachable.is_some());
        self.previous_entry = None;
        Some(self.frames.drain(1..).map(|frame| frame.id).chain([id.into()]).collect())
    }

    /// Takes a new JavaScript world. If it is the agent's in a frame that is not observed, gives it back.
    pub fn add_world(&mut self, context: &Value) -> Option<Context> {
        let (id, frame) = (context["id"].as_i64()?, self.frame_mut(text(context, "/auxData/frameId"))?);
        if context["auxData"]["isDefault"] == true {
            frame.page_context = Some(id);
        } else if text(context, "/name") == AGENT_WORLD {
            let agent = frame.agent.insert(Context { id, unique: text(context, "/uniqueId").to_owned() });
            return (!frame.in_scope).then(|| agent.clone());
        }
        None
    }

    /// Forgets the world with this unique id, or else all of them.
    pub fn remove_world(&mut self, unique: Option<&str>) {
        for frame in &mut self.frames {
            frame.agent.take_if(|agent| unique.is_none_or(|unique| unique == agent.unique));
        }
    }
}

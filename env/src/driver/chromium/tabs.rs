//! What is known of each tab and its frames, and how a tab is set up.

use chromiumoxide::cdp::browser_protocol::{emulation, network, page};
use chromiumoxide::cdp::js_protocol::{profiler, runtime};
use tokio::time::Instant;

use super::browser::Browser;
use super::{painting, scripts, workers};

pub(super) const AGENT_WORLD: &str = "domgym";

/// The start page's tab, or a popup.
#[derive(Debug)]
pub(super) struct Tab {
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
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Navigation {
    Idle,
    /// The page has asked for one, which may come to nothing.
    Requested(Instant),
    Started,
}

#[derive(Debug, Default)]
pub(super) struct Frame {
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
pub(super) struct Context {
    pub id: i64,
    /// Unlike `id`, never used again by another process.
    pub unique: String,
}

impl Tab {
    pub fn new(session: String, target: String) -> Self {
        Self {
            session,
            frames: vec![Frame { id: target, in_scope: true, ..Frame::default() }],
            navigation: Navigation::Idle,
            loading: false,
            response: None,
            status: None,
            failed: false,
            crashed: false,
            previous_entry: None,
        }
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

    /// How many frames lie around frame `id`.
    pub fn depth(&self, id: &str) -> usize {
        std::iter::successors(self.frame(id), |frame| self.frame(frame.parent.as_ref()?))
            .count()
            .saturating_sub(1)
    }
}

/// The body of a failed response is evidence. One that is larger than the buffer is not kept.
pub(super) fn watch_network() -> network::EnableParams {
    let buffers = network::EnableParams::builder().max_total_buffer_size(2 << 20).max_post_data_size(1 << 16);
    buffers.max_resource_buffer_size(1 << 18).build()
}

impl Browser {
    /// Sets up a new tab, which waits for this before it runs any script, and makes it the active one.
    pub(super) fn adopt_tab(&mut self, session: String, target: String) {
        self.set_up_tab(&session);
        let is_popup = !self.tabs.is_empty();
        let navigation = if is_popup { Navigation::Requested(Instant::now()) } else { Navigation::Idle };
        self.tabs.push(Tab { navigation, ..Tab::new(session, target) });
        self.activity += 1;
    }

    pub(super) fn set_up_tab(&mut self, session: &str) {
        let setup = self.setup.clone();
        let config = &setup.config;
        let to = Some(session);
        let wire = &mut self.connection;
        wire.send(to, &page::EnableParams::default());
        wire.send(to, &runtime::EnableParams::default());
        wire.send(to, &watch_network());
        for (source, world) in [(&self.hooks, None), (&*scripts::AGENT, Some(AGENT_WORLD.to_owned()))] {
            let mut script = page::AddScriptToEvaluateOnNewDocumentParams::new(source);
            (script.world_name, script.run_immediately) = (world, config.is_joined().then_some(true));
            wire.send(to, &script);
        }
        if config.attach.is_some() {
            wire.send(to, &super::intercept::enable(&setup));
        }
        // Its size, language and file choosers are its owner's business.
        if config.is_joined() {
            return;
        }
        wire.send(to, &workers::auto_attach(&["worker"]));
        if self.painter.on_demand {
            let mut binding = runtime::AddBindingParams::new(painting::BINDING);
            binding.execution_context_name = Some(AGENT_WORLD.into());
            wire.send(to, &binding);
        }
        wire.send(to, &page::SetInterceptFileChooserDialogParams::new(true));
        let [width, height] = config.viewport;
        wire.send(to, &emulation::SetDeviceMetricsOverrideParams::new(width, height, 1.0, false));
        wire.send(to, &emulation::SetFocusEmulationEnabledParams::new(true));
        wire.send(to, &emulation::SetLocaleOverrideParams { locale: Some(config.locale.clone()) });
        if let Some(timezone) = &config.timezone {
            wire.send(to, &emulation::SetTimezoneOverrideParams::new(timezone));
        }
        if config.coverage {
            wire.send(to, &profiler::EnableParams::default());
            // Whole functions and no counts: each is reported once, and may then be optimised.
            wire.send(to, &profiler::StartPreciseCoverageParams::default());
        }
        wire.send(to, &runtime::RunIfWaitingForDebuggerParams::default());
    }
}

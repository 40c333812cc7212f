//! Draws frames when they are needed, where the browser lets us. Left to itself it paints up to sixty
//! a second, which nobody looks at and which take a third of its CPU time.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::headless_experimental::BeginFrameParams;
use tokio::time::Instant;

use super::protocol::Connection;
use super::targets::Targets;
use crate::config::{Clock, Config};

pub(crate) const FLAGS: [&str; 3] = [
    "--enable-begin-frame-control",
    "--run-all-compositor-stages-before-draw",
    // A frame in which the compositor fades a colour while the page is busy never ends, and no other can begin.
    "--disable-threaded-animation",
];
/// The function by which the agent asks for a frame, or says that it begins to read.
pub(crate) const BINDING: &str = "domgymNotify";

const STUCK_AFTER: Duration = Duration::from_millis(2400);

/// Only the headless shell can, and only on Linux. On the real clock, frames should be real too, and so must
/// they be for the browser to make gestures of touches.
pub(crate) fn is_on_demand(config: &Config, headless_shell: bool) -> bool {
    headless_shell && cfg!(target_os = "linux") && config.clock == Clock::Virtual && config.device.is_none()
}

/// How often frames are drawn while we wait for something else.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Pace {
    /// Now and then, for work that we cannot see needs one, such as decoding an image.
    #[default]
    Idle,
    /// As a screen would.
    Real,
    /// At once: a move of the pointer is held until the next frame.
    Immediate,
    /// One after another, with pixels, until a screenshot or a held move has the few that it needs.
    Capturing,
}

#[derive(Debug, Default)]
pub(crate) struct Painter {
    pub on_demand: bool,
    pub pace: Pace,
    /// The command of the frame being drawn, its tab, and when it was asked for. A tab takes one at a time.
    drawing: Option<(u64, String, Instant)>,
    wanted_next: bool,
}

impl Painter {
    pub fn new(on_demand: bool) -> Self {
        Self { on_demand, ..Self::default() }
    }

    /// When a wait that begins now should draw a frame.
    pub fn next_due(&self) -> Option<Instant> {
        let milliseconds = match self.pace {
            Pace::Idle => 100,
            Pace::Real => 16,
            Pace::Immediate => 1,
            Pace::Capturing => 4,
        };
        self.on_demand.then(|| Instant::now() + Duration::from_millis(milliseconds))
    }

    /// Runs a frame's callbacks, layout and observers in the active tab, but makes no pixels.
    pub fn draw_soon(&mut self, connection: &mut Connection, targets: &Targets) {
        self.wanted_next = !self.begin_frame(connection, targets, false);
    }

    /// Draws the frame that the pace asks for.
    pub fn draw_due(&mut self, connection: &mut Connection, targets: &Targets) {
        let is_immediate = self.pace == Pace::Immediate;
        // The browser holds back frames from a page whose earlier ones it has not shown.
        if self.begin_frame(connection, targets, !is_immediate) && is_immediate {
            self.pace = Pace::Capturing;
        }
    }

    /// Whether the active tab's frame seems never to end, as after a view transition between documents.
    pub fn is_stuck(&self, targets: &Targets) -> bool {
        let is_active = |session: &str| targets.active().is_ok_and(|tab| tab.session == session);
        self.drawing
            .as_ref()
            .is_some_and(|(_, session, began)| is_active(session) && began.elapsed() > STUCK_AFTER)
    }

    /// Takes the reply to `command`, if that drew a frame.
    pub fn on_reply(&mut self, connection: &mut Connection, targets: &Targets, command: u64) {
        if self.drawing.take_if(|(id, ..)| *id == command).is_some() && self.wanted_next {
            self.draw_soon(connection, targets);
        }
    }

    fn begin_frame(&mut self, connection: &mut Connection, targets: &Targets, with_pixels: bool) -> bool {
        let Some(tab) = targets.tabs.last().filter(|_| self.on_demand) else { return false };
        if self.drawing.as_ref().is_some_and(|(_, session, _)| *session == tab.session) {
            return false;
        }
        let frame = BeginFrameParams::builder().no_display_updates(!with_pixels).build();
        self.drawing =
            Some((connection.send(Some(&tab.session), &frame), tab.session.clone(), Instant::now()));
        true
    }
}

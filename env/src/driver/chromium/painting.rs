//! Draws frames when they are needed, where the browser lets us. Left to itself it paints up to sixty
//! a second, which nobody looks at and which take a third of its CPU time.

use std::time::Duration;

use base64::Engine;
use chromiumoxide::cdp::browser_protocol::headless_experimental::BeginFrameParams;
use chromiumoxide::cdp::browser_protocol::page::CaptureScreenshotParams;
use serde_json::Value;
use tokio::time::Instant;

use super::browser::{Browser, Halt};
use crate::config::{Clock, Config};

pub(super) const FLAGS: [&str; 3] = [
    "--enable-begin-frame-control",
    "--run-all-compositor-stages-before-draw",
    // A frame in which the compositor fades a colour while the page is busy never ends, and no other can begin.
    "--disable-threaded-animation",
];
/// The function by which the agent asks for a frame.
pub(super) const BINDING: &str = "domgymDraw";

/// Only the headless shell can, and only on Linux. On the real clock, frames should be real too.
pub(super) fn is_on_demand(config: &Config, headless_shell: bool) -> bool {
    headless_shell && cfg!(target_os = "linux") && config.clock == Clock::Virtual
}

/// How often frames are drawn while we wait for something else.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Pace {
    /// Now and then, for work that we cannot see needs one, such as decoding an image.
    #[default]
    Idle,
    /// As a screen would.
    Real,
    /// At once: a move of the pointer is held until the next frame.
    Hurried,
    /// One after another, with pixels, until a screenshot or a held move has the few that it needs.
    Capturing,
}

#[derive(Debug, Default)]
pub(super) struct Painter {
    pub on_demand: bool,
    pub pace: Pace,
    /// The command of the frame being drawn, and its tab. A tab takes one at a time.
    drawing: Option<(u64, String)>,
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
            Pace::Hurried => 1,
            Pace::Capturing => 4,
        };
        self.on_demand.then(|| Instant::now() + Duration::from_millis(milliseconds))
    }
}

impl Browser {
    /// Runs a frame's callbacks, layout and observers in the active tab, but makes no pixels.
    pub(super) fn draw_soon(&mut self) {
        self.painter.wanted_next = !self.begin_frame(false);
    }

    /// Draws the frame that the pace asks for.
    pub(super) fn keep_pace(&mut self) {
        let hurried = self.painter.pace == Pace::Hurried;
        // The browser holds back frames from a page whose earlier ones it has not shown.
        if self.begin_frame(!hurried) && hurried {
            self.painter.pace = Pace::Capturing;
        }
    }

    /// Takes note of a reply that nobody waits for.
    pub(super) fn note_drawn(&mut self, command: u64) {
        if self.painter.drawing.take_if(|(id, _)| *id == command).is_some() && self.painter.wanted_next {
            self.draw_soon();
        }
    }

    // A frame can bring a screenshot of its own, but now and then such a frame never ends.
    pub(super) async fn screenshot(&mut self) -> Result<Vec<u8>, Halt> {
        let pace = std::mem::replace(&mut self.painter.pace, Pace::Capturing);
        let capture = CaptureScreenshotParams::builder().optimize_for_speed(true).build();
        let shot = self.command::<_, Value>(&capture).await;
        self.painter.pace = pace;
        let decoded =
            base64::engine::general_purpose::STANDARD.decode(shot?["data"].as_str().unwrap_or_default());
        decoded.map_err(|error| Halt::Stale(error.to_string()))
    }

    fn is_drawing(&self) -> bool {
        let drawing = self.painter.drawing.as_ref().zip(self.tabs.last());
        drawing.is_some_and(|((_, session), tab)| *session == tab.session)
    }

    fn begin_frame(&mut self, with_pixels: bool) -> bool {
        let free = self.painter.on_demand && !self.is_drawing();
        let Some(tab) = self.tabs.last().filter(|_| free) else { return false };
        let frame = BeginFrameParams::builder().no_display_updates(!with_pixels).build();
        self.painter.drawing = Some((self.connection.send(Some(&tab.session), &frame), tab.session.clone()));
        true
    }
}

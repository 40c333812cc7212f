//! Lets a browser draw one frame at a time.
//!
//! All tabs' frames carry one source id. If one begins while another tab's is unfinished, some versions of
//! Chromium make it wait for that, and others end their GPU process.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A frozen page never finishes its frame. After this long the next goes ahead, even if the browser must then
/// restart its GPU process.
const LONGEST_FRAME: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct FrameQueue {
    waiting: VecDeque<Frame>,
    drawing: Option<(Frame, Instant)>,
}

/// A `HeadlessExperimental.beginFrame`.
#[derive(Debug)]
pub(super) struct Frame {
    pub id: u64,
    pub session: String,
    pub command: Vec<u8>,
}

impl FrameQueue {
    pub fn push(&mut self, frame: Frame) {
        self.waiting.push_back(frame);
    }

    /// The command of the next frame, if it may begin now.
    pub fn next(&mut self, now: Instant) -> Option<&[u8]> {
        if self.drawing.as_ref().is_some_and(|(_, began)| now < *began + LONGEST_FRAME) {
            return None;
        }
        let frame = self.waiting.pop_front()?;
        if self.drawing.is_some() {
            tracing::debug!("another tab's frame has not ended; drawing regardless");
        }
        Some(&self.drawing.insert((frame, now)).0.command)
    }

    pub fn on_reply(&mut self, id: u64) {
        self.drawing.take_if(|(frame, _)| frame.id == id);
    }

    /// A tab that has closed answers nothing.
    pub fn on_detached(&mut self, session: &str) {
        self.drawing.take_if(|(frame, _)| frame.session == session);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_waits_for_the_last_to_end_but_not_for_ever() {
        let (mut queue, start) = (FrameQueue::default(), Instant::now());
        for id in 1..=4 {
            queue.push(Frame { id: id.into(), session: format!("tab {id}"), command: vec![id] });
        }
        assert_eq!(queue.next(start), Some(&[1][..]));
        queue.on_reply(2);
        assert_eq!(queue.next(start), None);
        queue.on_reply(1);
        assert_eq!(queue.next(start), Some(&[2][..]));
        queue.on_detached("tab 2");
        assert_eq!(queue.next(start), Some(&[3][..]));
        assert_eq!(queue.next(start + LONGEST_FRAME / 2), None);
        assert_eq!(queue.next(start + LONGEST_FRAME), Some(&[4][..]));
    }
}

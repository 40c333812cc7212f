//! What input needs to know of the page last read: where its controls are, and where the pointer is.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::protocol::{Interrupt, Result};

/// The page's clock stands still between steps, so a reading this young is as good as aiming again.
const POINTS_LIFETIME: Duration = Duration::from_millis(30);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Default)]
pub(crate) struct InputState {
    /// For each handle on the page last read, its frame and that frame's own handle.
    pub handles: Vec<(Arc<str>, u32)>,
    /// When that page was read, and where clicks reached the controls of its top frame.
    pub points: Option<(Instant, Vec<(u32, Point)>)>,
    pub pointer_on_page: bool,
    /// Where the last click, hover or drag left it.
    pub pointer: Option<Point>,
    /// What this step uploads, until a file input has taken it.
    pub files: Option<Vec<crate::action::File>>,
}

impl InputState {
    pub fn resolve(&self, handle: u32) -> Result<(Arc<str>, u32)> {
        self.handles.get(handle as usize).cloned().ok_or_else(|| Interrupt::stale("it has left the page"))
    }

    /// Where a click reaches a control, if the page was read only just now.
    pub fn take_point(&mut self, handle: u32) -> Option<Point> {
        let (_, points) = self.points.take().filter(|(read_at, _)| read_at.elapsed() < POINTS_LIFETIME)?;
        points.into_iter().find_map(|(of, point)| (of == handle).then_some(point))
    }
}

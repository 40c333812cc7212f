//! Input that is made of several events: keys, drags and strokes.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::DispatchMouseEventType::{
    MouseMoved, MousePressed, MouseReleased,
};
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType, DispatchKeyEventParams, DispatchKeyEventType, DragData,
    MouseButton, SetInterceptDragsParams,
};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::browser::{Browser, Halt, Ticket};
use super::input::{Point, mouse};
use super::keyboard::{definition_of, mac_command, on_mac, text_of};
use crate::action::Chord;
use crate::config::Clock;

/// A quick typist's. On the real clock, which confirms findings, keys come no faster.
const BETWEEN_KEYS: Duration = Duration::from_millis(60);

impl Browser {
    pub(super) async fn press_all(&mut self, handle: Option<u32>, chords: &[Chord]) -> Result<(), Halt> {
        if let Some(handle) = handle {
            self.prepare(handle, "focus", json!({})).await?;
        }
        for (index, chord) in chords.iter().enumerate() {
            if index > 0 && self.setup.config.clock == Clock::Real {
                self.wait_until(Instant::now() + BETWEEN_KEYS, |_| false).await?;
            }
            let chord = if cfg!(target_os = "macos") { on_mac(chord) } else { chord.clone() };
            let command = mac_command(&chord).filter(|_| cfg!(target_os = "macos"));
            let tickets = self.press(&chord.key, chord.modifiers, command)?;
            self.await_input(tickets).await?;
        }
        Ok(())
    }

    pub(super) fn press(
        &mut self,
        key: &str,
        modifiers: u8,
        command: Option<String>,
    ) -> Result<Vec<Ticket>, Halt> {
        let mut event = DispatchKeyEventParams::new(DispatchKeyEventType::KeyUp);
        (event.key, event.modifiers) = (Some(key.to_owned()), Some(modifiers.into()));
        if let Some(definition) = definition_of(key) {
            event.code = Some(definition.code.to_owned());
            event.windows_virtual_key_code = Some(definition.key_code);
        }
        let text = text_of(key, modifiers);
        let kind =
            if text.is_some() { DispatchKeyEventType::KeyDown } else { DispatchKeyEventType::RawKeyDown };
        let (text, commands) = (text.map(str::to_owned), command.map(|command| vec![command]));
        let down = DispatchKeyEventParams { r#type: kind, text, commands, ..event.clone() };
        Ok(vec![self.ask(&down)?, self.ask(&event)?])
    }

    pub(super) async fn drag(&mut self, dragged: u32, onto: u32) -> Result<(), Halt> {
        let from = self.aim(dragged, true).await?;
        let part_way = |to: Point, part: f64| Point {
            x: from.x + (to.x - from.x) * part,
            y: from.y + (to.y - from.y) * part,
        };
        self.take_hold(from).await?;
        // A drag begins only once the pointer has gone some way, and must have before anything scrolls.
        let seen = self.aim(onto, false).await;
        let nudged =
            seen.as_ref().map_or(Point { x: from.x + 8.0, y: from.y + 8.0 }, |to| part_way(*to, 0.5));
        self.send_mouse(mouse(MouseMoved, nudged, MouseButton::Left, 0)).await?;
        let aimed = match seen {
            Err(Halt::Stale(_)) => self.aim(onto, true).await,
            seen => seen,
        };
        let to = aimed.as_ref().map_or(from, |to| *to);
        self.pull(&[part_way(to, 0.95), to]).await?;
        self.let_go(to).await?;
        aimed.map(drop)
    }

    pub(super) async fn stroke(&mut self, points: &[[u16; 2]]) -> Result<(), Halt> {
        let points: Vec<_> = points.iter().map(|[x, y]| Point { x: (*x).into(), y: (*y).into() }).collect();
        let (Some(first), Some(last)) = (points.first(), points.last()) else { return Ok(()) };
        self.pointer_on_page = true;
        self.take_hold(*first).await?;
        self.pull(&points[1..]).await?;
        self.let_go(*last).await
    }

    async fn take_hold(&mut self, at: Point) -> Result<(), Halt> {
        self.tell(&SetInterceptDragsParams::new(true));
        self.tell(&mouse(MouseMoved, at, MouseButton::None, 0));
        self.send_mouse(mouse(MousePressed, at, MouseButton::Left, 1)).await
    }

    async fn pull(&mut self, through: &[Point]) -> Result<(), Halt> {
        for point in through {
            if self.log.drag.is_none() {
                self.send_mouse(mouse(MouseMoved, *point, MouseButton::Left, 0)).await?;
            }
        }
        Ok(())
    }

    async fn let_go(&mut self, at: Point) -> Result<(), Halt> {
        // The browser runs HTML drag and drop through the window system, for which we stand in.
        if let Some(data) = self.log.drag.take().and_then(|data| DragData::deserialize(data).ok()) {
            for kind in [
                DispatchDragEventType::DragEnter,
                DispatchDragEventType::DragOver,
                DispatchDragEventType::Drop,
            ] {
                let ticket = self.ask(&DispatchDragEventParams::new(kind, at.x, at.y, data.clone()))?;
                self.await_input(vec![ticket]).await?;
            }
        }
        self.send_mouse(mouse(MouseReleased, at, MouseButton::Left, 1)).await
    }
}

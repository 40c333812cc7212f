//! Expands an action into trusted input, as a person's mouse and keyboard would give it.

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchMouseEventParams, DispatchMouseEventType, InsertTextParams, MouseButton,
};
use chromiumoxide::cdp::browser_protocol::page;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::browser::{Browser, Halt, Ticket};
use super::painting::Pace;
use super::tabs::Navigation;
use crate::action::{Chord, Interaction, PageVerb, Verb, Wait};
use crate::config::InputMode;
use crate::page::{Control, Role, slider_key};

const WAIT_FOR_MOVE: Duration = Duration::from_secs(3);
/// How long `wait` waits for a slow request while the page shows that it is loading.
const WAIT_FOR_REQUESTS: Duration = Duration::from_secs(1);
/// The page's clock stands still between steps, so a reading this young is as good as aiming again.
const POINTS_LAST: Duration = Duration::from_millis(30);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

/// Where the last reading found that clicks reach the controls of the top frame.
#[derive(Debug, Default)]
pub(super) struct Points(Option<(Instant, Vec<(u32, Point)>)>);

impl Points {
    pub fn just_read(points: Vec<(u32, Point)>) -> Self {
        Self(Some((Instant::now(), points)))
    }

    fn fresh(&mut self, handle: u32) -> Option<Point> {
        let (_, points) = self.0.take().filter(|(read_at, _)| read_at.elapsed() < POINTS_LAST)?;
        points.into_iter().find_map(|(of, point)| (of == handle).then_some(point))
    }
}

/// The agent's answer to a call that prepares input.
#[derive(Debug, Deserialize)]
pub(super) struct Prepared {
    obstacle: Option<String>,
    #[serde(flatten)]
    point: Point,
    #[serde(default)]
    filled: bool,
    #[serde(default)]
    deaf: bool,
}

impl Browser {
    /// The call that gives this input from inside the page, if one does.
    pub(super) fn call_for(&self, input: &Interaction<&Control>) -> Option<(u32, &'static str, Value)> {
        let in_page = self.setup.config.input == InputMode::Page;
        match input {
            _ if !in_page => None,
            Interaction::On(control, Verb::Click) => Some((control.handle, "clickInPage", json!({}))),
            Interaction::On(field, Verb::Clear) => Some((field.handle, "typeInPage", json!({"text": ""}))),
            Interaction::Type(field, value) => {
                Some((field.handle, "typeInPage", json!({"text": value.text})))
            }
            _ => None,
        }
    }

    /// Gives the input. [`Halt::Stale`] says what was in the way.
    pub(super) async fn give(&mut self, input: &Interaction<&Control>) -> Result<(), Halt> {
        if let Some((handle, name, argument)) = self.call_for(input) {
            return self.prepare(handle, name, argument).await.map(drop);
        }
        match input {
            Interaction::On(control, verb) => match verb {
                Verb::Enter => self.press_all(Some(control.handle), &[Chord::plain("Enter")]).await,
                Verb::Clear => self.fill(control.handle, "").await,
                Verb::Upload => self.upload(control.handle).await,
                Verb::PaneDown | Verb::PaneUp => self
                    .prepare(control.handle, "scroll", json!({"down": *verb == Verb::PaneDown}))
                    .await
                    .map(drop),
                _ => self.point(control.handle, *verb).await,
            },
            Interaction::Type(field, value) => self.fill(field.handle, &value.text).await,
            Interaction::Select(list, option) => match slider_key(&option.text)
                .filter(|_| list.role == Role::Slider)
            {
                Some(key) => self.press_all(Some(list.handle), &[Chord::plain(key)]).await,
                None => self.prepare(list.handle, "choose", json!({"index": option.index})).await.map(drop),
            },
            Interaction::Drag(dragged, onto) => self.drag(dragged.handle, onto.handle).await,
            Interaction::Keys(control, chords) => self.press_all(control.map(|it| it.handle), chords).await,
            Interaction::Stroke(points) => self.stroke(points).await,
            Interaction::Page(verb @ (PageVerb::ScrollDown | PageVerb::ScrollUp)) => {
                let (top, down) = (self.tab()?.id().to_owned(), *verb == PageVerb::ScrollDown);
                self.call_agent::<IgnoredAny>(&top, "scroll", json!({"handle": null, "down": down}))
                    .await
                    .map(drop)
            }
            Interaction::Open(url) => {
                // Only a blank page in between makes an address that differs by its fragment load afresh.
                self.load("about:blank").await?;
                self.load(url).await?;
                self.forget_history();
                Ok(())
            }
            Interaction::Page(PageVerb::Back) => self.go_back(),
            Interaction::Page(PageVerb::Reload) => {
                self.tell(&page::ReloadParams::default());
                self.expect_navigation();
                Ok(())
            }
            Interaction::Page(PageVerb::Wait) | Interaction::Masked(_) => Ok(()),
            Interaction::Page(verb) => self.press_all(None, verb.key().map(Chord::plain).as_slice()).await,
            Interaction::Wait(Wait::Request) => {
                let open = self.requests.count();
                let one_ended = |browser: &Self| open == 0 || browser.requests.count() < open;
                self.wait_until(Instant::now() + WAIT_FOR_REQUESTS, one_ended).await.map(drop)
            }
            Interaction::Wait(Wait::Pause(duration)) => {
                let open = self.requests.count();
                let one_ended = |browser: &Self| browser.requests.count() < open;
                self.wait_until(Instant::now() + *duration, one_ended).await.map(drop)
            }
            Interaction::Wait(Wait::RealClock(duration)) => {
                let tab = self.tab()?;
                let agents: Vec<_> = tab.frames.iter().filter_map(|frame| frame.agent.clone()).collect();
                let session = tab.session.clone();
                agents.iter().for_each(|agent| self.call_and_forget(&session, agent, "useRealClock"));
                self.painter.pace = Pace::Real;
                self.wait_until(Instant::now() + *duration, |_| false).await.map(drop)
            }
        }
    }

    /// Takes the pointer off the page, so that nothing stays hovered.
    pub(super) async fn withdraw_pointer(&mut self) -> Result<(), Halt> {
        if !std::mem::take(&mut self.pointer_on_page) {
            return Ok(());
        }
        // Releasing no button sends the move through without a frame.
        let away = |kind| mouse(kind, Point { x: -1.0, y: -1.0 }, MouseButton::None, 0);
        self.tell(&away(DispatchMouseEventType::MouseMoved));
        let ticket = self.ask(&away(DispatchMouseEventType::MouseReleased))?;
        self.await_input(vec![ticket]).await
    }

    async fn point(&mut self, handle: u32, verb: Verb) -> Result<(), Halt> {
        let point = match self.points.fresh(handle) {
            Some(point) => point,
            None => self.aim(handle, true).await?,
        };
        self.pointer_on_page = true;
        let (button, clicks) = match verb {
            Verb::DoubleClick => (MouseButton::Left, 2),
            Verb::RightClick => (MouseButton::Right, 1),
            Verb::Hover => {
                return self
                    .send_mouse(mouse(DispatchMouseEventType::MouseMoved, point, MouseButton::None, 0))
                    .await;
            }
            _ => (MouseButton::Left, 1),
        };
        // A lone move is held until the next frame. A press right behind it sends it through at once.
        let mut tickets =
            vec![self.ask(&mouse(DispatchMouseEventType::MouseMoved, point, MouseButton::None, 0))?];
        for count in 1..=clicks {
            for kind in [DispatchMouseEventType::MousePressed, DispatchMouseEventType::MouseReleased] {
                tickets.push(self.ask(&mouse(kind, point, button.clone(), count))?);
            }
        }
        self.await_input(tickets).await
    }

    /// Inserts all but the last character at once, and presses the key of that one. Pages that listen
    /// for keys see the whole text, and are spared a render for each letter.
    async fn fill(&mut self, handle: u32, text: &str) -> Result<(), Halt> {
        let focused = self.prepare(handle, "focus", json!({"text": text})).await?;
        if focused.filled {
            return Ok(());
        }
        let ends_in_key = !focused.deaf && text.ends_with(|last: char| last.is_ascii_graphic());
        let (inserted, key) = text.split_at(text.len() - usize::from(ends_in_key));
        let mut tickets = Vec::new();
        if !inserted.is_empty() {
            tickets.push(self.ask(&InsertTextParams::new(inserted))?);
        }
        if ends_in_key || text.is_empty() {
            tickets.extend(self.press(if ends_in_key { key } else { "Delete" }, 0, None)?);
        }
        self.await_input(tickets).await
    }

    fn go_back(&mut self) -> Result<(), Halt> {
        match self.tab()?.previous_entry.flatten() {
            Some(entry) => {
                self.tell(&page::NavigateToHistoryEntryParams::new(entry));
                self.expect_navigation();
            }
            None if self.tabs.len() > 1 => self.close_tab(self.tabs.len() - 1),
            None => return Err(Halt::Stale("there is no page to go back to".into())),
        }
        Ok(())
    }

    fn expect_navigation(&mut self) {
        if let Some(tab) = self.tabs.last_mut() {
            tab.navigation = Navigation::Requested(Instant::now());
        }
    }

    /// The point of the tab's viewport at which a control takes a click.
    pub(super) async fn aim(&mut self, handle: u32, scroll: bool) -> Result<Point, Halt> {
        self.pointer_on_page = true;
        let mut point = self.prepare(handle, "aim", json!({"scroll": scroll})).await?.point;
        let mut frame = self.resolve(handle)?.0.to_string();
        while let Some(parent) = self.tab()?.frame(&frame).and_then(|frame| frame.parent.clone()) {
            point = self.prepare_in(&parent, "aimThrough", json!({"id": frame, "point": point})).await?.point;
            frame = parent;
        }
        Ok(point)
    }

    pub(super) async fn prepare(
        &mut self,
        handle: u32,
        name: &str,
        mut argument: Value,
    ) -> Result<Prepared, Halt> {
        let (frame, local) = self.resolve(handle)?;
        argument["handle"] = local.into();
        self.prepare_in(&frame, name, argument).await
    }

    async fn prepare_in(&mut self, frame: &str, name: &str, argument: Value) -> Result<Prepared, Halt> {
        let mut prepared: Prepared = self.call_agent(frame, name, argument).await?;
        prepared.obstacle.take().map_or(Ok(prepared), |obstacle| Err(Halt::Stale(obstacle)))
    }

    pub(super) fn resolve(&self, handle: u32) -> Result<(Arc<str>, u32), Halt> {
        self.handles.get(handle as usize).cloned().ok_or_else(|| Halt::Stale("it has left the page".into()))
    }

    pub(super) async fn send_mouse(&mut self, event: DispatchMouseEventParams) -> Result<(), Halt> {
        let ticket = self.ask(&event)?;
        let pace = std::mem::replace(&mut self.painter.pace, Pace::Hurried);
        // A move that waits in vain for a frame is no hang. If the page is frozen, settling finds out.
        let handled =
            self.wait_until(Instant::now() + WAIT_FOR_MOVE, |browser| browser.is_answered(&ticket)).await;
        self.painter.pace = pace;
        handled.map(drop)
    }

    /// Waits until the page has handled the input, or has left because of it.
    pub(super) async fn await_input(&mut self, tickets: Vec<Ticket>) -> Result<(), Halt> {
        for ticket in tickets {
            match self.reply::<IgnoredAny>(ticket).await {
                Ok(_) | Err(Halt::Stale(_)) => {}
                Err(halt) => return Err(halt),
            }
        }
        Ok(())
    }
}

pub(super) fn mouse(
    kind: DispatchMouseEventType,
    point: Point,
    button: MouseButton,
    clicks: i64,
) -> DispatchMouseEventParams {
    let held = match (&kind, &button) {
        (DispatchMouseEventType::MouseReleased, _) | (_, MouseButton::None) => 0,
        (_, MouseButton::Right) => 2,
        _ => 1,
    };
    let event = DispatchMouseEventParams::new(kind, point.x, point.y);
    DispatchMouseEventParams { button: Some(button), buttons: Some(held), click_count: Some(clicks), ..event }
}

//! Clicks, hovering, drags and strokes, as trusted mouse events.

use std::time::Duration;

use chromiumoxide::Method;
use chromiumoxide::cdp::browser_protocol::input::DispatchMouseEventType::{
    self, MouseMoved, MousePressed, MouseReleased,
};
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchMouseEventParams, MouseButton, SetInterceptDragsParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::conditions::deliver_slow_answers;
use super::{
    Browser, Interrupt, Result, SentInput, await_input, call_on_control, unless_obstacle, unless_stale,
};
use crate::action::Verb;
use crate::driver::chromium::input_state::Point;
use crate::driver::chromium::painter::Pace;

const WAIT_FOR_MOVE: Duration = Duration::from_secs(3);
/// The longest pause that still makes a double click.
const BETWEEN_CLICKS: Duration = Duration::from_millis(400);
/// The page's time before a drag's first move, in milliseconds. Some lists lift only what is held for a while.
const HOLD_TIME: u32 = 300;
/// The same after each move: two frames, in which the page finds what the pointer is over.
const MOVE_TIME: u32 = 32;

/// `Input.dispatchDragEvent`. The generated type leaves out an empty list of items, and the browser then refuses
/// the event, never ends the drag, and ignores the mouse from then on.
#[derive(Serialize)]
struct DragEvent(Value);

impl Method for DragEvent {
    fn identifier(&self) -> std::borrow::Cow<'static, str> {
        DispatchDragEventParams::IDENTIFIER.into()
    }
}

pub(crate) async fn point_at(browser: &mut Browser, handle: u32, verb: Verb) -> Result<Option<SentInput>> {
    let point = match browser.input.take_point(handle) {
        Some(point) => point,
        None => aim(browser, handle, true).await?,
    };
    use_pointer(browser, point, verb).await
}

async fn use_pointer(browser: &mut Browser, point: Point, verb: Verb) -> Result<Option<SentInput>> {
    (browser.input.pointer_on_page, browser.input.pointer) = (true, Some(point));
    let arrive = mouse(MouseMoved, point, MouseButton::None, 0);
    let (button, clicks) = match verb {
        Verb::DoubleClick => (MouseButton::Left, 2),
        Verb::RightClick => (MouseButton::Right, 1),
        Verb::Hover => return send_mouse(browser, arrive).await.map(|()| None),
        _ => (MouseButton::Left, 1),
    };
    // A lone move is held until the next frame. A press right behind it sends it through at once.
    let mut events = vec![browser.send_to_page(&arrive)?];
    for count in 1..=clicks {
        for kind in [MousePressed, MouseReleased] {
            events.push(browser.send_to_page(&mouse(kind, point, button.clone(), count))?);
        }
        if browser.network.conditions.is_slow() {
            let is_answered = |it: &Browser| it.network.conditions.slow.len() as i64 >= count;
            browser.wait_for(BETWEEN_CLICKS, is_answered).await?;
        }
    }
    deliver_slow_answers(browser);
    match clicks {
        1 => Ok(Some(SentInput { commands: events, last_event: "pointerup" })),
        _ => await_input(browser, events).await.map(|()| None),
    }
}

/// Takes the pointer off the page, so that nothing stays hovered.
pub(crate) async fn withdraw_pointer(browser: &mut Browser) -> Result<()> {
    if browser.input.pointer_on_page { place_pointer(browser, None).await } else { Ok(()) }
}

/// Moves the pointer to a point of the page, or off it.
pub(crate) async fn place_pointer(browser: &mut Browser, point: Option<Point>) -> Result<()> {
    (browser.input.pointer_on_page, browser.input.pointer) = (point.is_some(), point);
    // Releasing no button sends the move through without a frame.
    let event = |kind| mouse(kind, point.unwrap_or(Point { x: -1.0, y: -1.0 }), MouseButton::None, 0);
    browser.notify(&event(MouseMoved));
    let pending = browser.send_to_page(&event(MouseReleased))?;
    await_input(browser, vec![pending]).await
}

/// The point of the tab's viewport at which a control takes a click.
pub(crate) async fn aim(browser: &mut Browser, handle: u32, scroll: bool) -> Result<Point> {
    browser.input.pointer_on_page = true;
    let point_in = |answer: Value| Point::deserialize(answer).unwrap_or_default();
    let mut point = point_in(call_on_control(browser, handle, "aim", json!({"scroll": scroll})).await?);
    let mut frame = browser.input.resolve(handle)?.0.to_string();
    while let Some(parent) = browser.tab()?.parent_of(&frame) {
        let aimed = browser.call_agent(&parent, "aimThrough", json!({"id": frame, "point": point})).await?;
        (point, frame) = (point_in(unless_obstacle(aimed)?), parent);
    }
    Ok(point)
}

pub(crate) async fn drag(browser: &mut Browser, dragged: u32, onto: u32) -> Result<()> {
    let from = aim(browser, dragged, true).await?;
    let part_way = |to: Point, part: f64| Point {
        x: from.x + (to.x - from.x) * part,
        y: from.y + (to.y - from.y) * part,
    };
    press_button(browser, from).await?;
    // A drag begins only once the pointer has gone some way, and must have before anything scrolls.
    let unscrolled = aim(browser, onto, false).await;
    let nudged =
        unscrolled.as_ref().map_or(Point { x: from.x + 8.0, y: from.y + 8.0 }, |to| part_way(*to, 0.5));
    hold_still(browser, dragged, HOLD_TIME).await?;
    send_mouse(browser, mouse(MouseMoved, nudged, MouseButton::Left, 0)).await?;
    hold_still(browser, dragged, MOVE_TIME).await?;
    let aimed = match unscrolled {
        Err(Interrupt::Stale(_)) => aim(browser, onto, true).await,
        unscrolled => unscrolled,
    };
    let to = aimed.as_ref().map_or(from, |to| *to);
    for point in [part_way(to, 0.95), to] {
        move_through(browser, &[point]).await?;
        hold_still(browser, dragged, MOVE_TIME).await?;
    }
    release_button(browser, to).await?;
    aimed.map(drop)
}

/// Lets time pass in the frame of the `dragged` control. HTML drag and drop needs none.
async fn hold_still(browser: &mut Browser, dragged: u32, milliseconds: u32) -> Result<()> {
    if browser.log.drag.is_none() {
        let request = json!({"milliseconds": milliseconds});
        unless_stale(call_on_control(browser, dragged, "passTime", request).await)?;
    }
    Ok(())
}

pub(crate) async fn stroke(browser: &mut Browser, points: &[[u16; 2]]) -> Result<Option<SentInput>> {
    let points: Vec<_> = points.iter().map(|[x, y]| Point { x: (*x).into(), y: (*y).into() }).collect();
    let (Some(first), Some(last)) = (points.first(), points.last()) else { return Ok(None) };
    if points.len() == 1 {
        return use_pointer(browser, *first, Verb::Click).await;
    }
    browser.input.pointer_on_page = true;
    press_button(browser, *first).await?;
    move_through(browser, &points[1..]).await?;
    release_button(browser, *last).await.map(|()| None)
}

async fn press_button(browser: &mut Browser, at: Point) -> Result<()> {
    browser.notify(&SetInterceptDragsParams::new(true));
    browser.notify(&mouse(MouseMoved, at, MouseButton::None, 0));
    send_mouse(browser, mouse(MousePressed, at, MouseButton::Left, 1)).await
}

async fn move_through(browser: &mut Browser, through: &[Point]) -> Result<()> {
    for point in through {
        if browser.log.drag.is_none() {
            send_mouse(browser, mouse(MouseMoved, *point, MouseButton::Left, 0)).await?;
        }
    }
    Ok(())
}

async fn release_button(browser: &mut Browser, at: Point) -> Result<()> {
    browser.input.pointer = Some(at);
    // The browser runs HTML drag and drop through the window system, for which we stand in.
    if let Some(data) = browser.log.drag.take() {
        for kind in ["dragEnter", "dragOver", "drop"] {
            let event = DragEvent(json!({"type": kind, "x": at.x, "y": at.y, "data": data}));
            let pending = browser.send_to_page(&event)?;
            await_input(browser, vec![pending]).await?;
        }
    }
    send_mouse(browser, mouse(MouseReleased, at, MouseButton::Left, 1)).await
}

async fn send_mouse(browser: &mut Browser, event: DispatchMouseEventParams) -> Result<()> {
    let pending = browser.send_to_page(&event)?;
    let pace = std::mem::replace(&mut browser.painter.pace, Pace::Immediate);
    // A move that waits in vain for a frame is no hang. If the page is frozen, settling finds out.
    let handled = browser.wait_for(WAIT_FOR_MOVE, |browser| browser.connection.is_answered(pending.id)).await;
    browser.painter.pace = pace;
    handled.map(drop)
}

fn mouse(
    kind: DispatchMouseEventType,
    point: Point,
    button: MouseButton,
    clicks: i64,
) -> DispatchMouseEventParams {
    let held = match (&kind, &button) {
        (MouseReleased, _) | (_, MouseButton::None) => 0,
        (_, MouseButton::Right) => 2,
        _ => 1,
    };
    let event = DispatchMouseEventParams::new(kind, point.x, point.y);
    DispatchMouseEventParams { button: Some(button), buttons: Some(held), click_count: Some(clicks), ..event }
}

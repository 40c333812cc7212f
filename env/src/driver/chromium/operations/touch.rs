//! Taps, long presses, swipes, pinches and drags, as trusted touch events.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::DispatchTouchEventType::{
    self, TouchEnd, TouchMove, TouchStart,
};
use chromiumoxide::cdp::browser_protocol::input::{DispatchTouchEventParams, TouchPoint};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::conditions::deliver_slow_answers;
use super::mouse::aim;
use super::{Browser, Result, await_input, call_on_control, unless_stale};
use crate::action::Verb;
use crate::config::Clock;
use crate::driver::chromium::input_state::Point;

/// Longer than the common libraries wait before they take a touch for a long press.
const LONG_PRESS: u32 = 1100;
/// Some lists lift only what is held for a while.
const HOLD_TIME: u32 = 300;
const MOVES: u32 = 6;
const MOVE_TIME: u32 = 16;
/// A finger that rests so long before it lifts flings nothing. The page would else scroll on into the next step.
const REST: Duration = Duration::from_millis(60);
/// As shares of the screen's side.
const SWIPE_LENGTH: f64 = 0.6;
const PINCH_SPANS: [f64; 2] = [0.1, 0.5];
/// Fingers keep so far from the screen's edges, in CSS pixels.
const MARGIN: f64 = 4.0;

/// The part of the viewport that the screen shows. It is less than all on a page that is zoomed or too wide.
#[derive(Deserialize)]
pub(crate) struct Screen {
    pub left: f64,
    pub top: f64,
    width: f64,
    height: f64,
    /// The screenshot's pixels in one of the page's.
    pub scale: f64,
}

impl Screen {
    pub async fn of(browser: &mut Browser) -> Result<Self> {
        browser.call_top_agent("visibleArea", Value::Null).await
    }

    /// Where the finger goes for a point of the viewport.
    fn finger(&self, Point { x, y }: Point) -> Point {
        Point {
            x: (x - self.left).clamp(0.0, self.width - 1.0),
            y: (y - self.top).clamp(0.0, self.height - 1.0),
        }
    }
}

pub(crate) async fn touch(browser: &mut Browser, handle: u32, verb: Verb) -> Result<()> {
    let at = aim(browser, handle, true).await?;
    let screen = Screen::of(browser).await?;
    let at = screen.finger(at);
    let moved = |x: f64, y: f64| Point {
        x: (at.x + x * screen.width).clamp(MARGIN, screen.width - MARGIN),
        y: (at.y + y * screen.height).clamp(MARGIN, screen.height - MARGIN),
    };
    let swipe = |x: f64, y: f64| vec![vec![at], vec![moved(x * SWIPE_LENGTH, y * SWIPE_LENGTH)]];
    let [near, far] = PINCH_SPANS.map(|span| vec![moved(-span / 2.0, 0.0), moved(span / 2.0, 0.0)]);
    let path = match verb {
        Verb::LongPress => {
            send(browser, TouchStart, &[at]).await?;
            hold(browser, LONG_PRESS).await?;
            unless_stale(call_on_control(browser, handle, "longPress", json!({})).await)?;
            send(browser, TouchEnd, &[]).await?;
            return await_tap(browser).await;
        }
        Verb::SwipeLeft => swipe(-1.0, 0.0),
        Verb::SwipeRight => swipe(1.0, 0.0),
        Verb::SwipeUp => swipe(0.0, -1.0),
        Verb::SwipeDown => swipe(0.0, 1.0),
        Verb::PinchIn => vec![far, near],
        Verb::PinchOut => vec![near, far],
        _ => return tap(browser, at, if verb == Verb::DoubleClick { 2 } else { 1 }).await,
    };
    send(browser, TouchStart, &path[0]).await?;
    slide(browser, &path).await
}

pub(crate) async fn drag(browser: &mut Browser, dragged: u32, onto: u32) -> Result<()> {
    let from = aim(browser, dragged, true).await?;
    let to = aim(browser, onto, false).await?;
    let screen = Screen::of(browser).await?;
    let path = [from, to].map(|point| vec![screen.finger(point)]);
    send(browser, TouchStart, &path[0]).await?;
    hold(browser, HOLD_TIME).await?;
    slide(browser, &path).await
}

pub(crate) async fn stroke(browser: &mut Browser, points: &[[u16; 2]]) -> Result<()> {
    let screen = Screen::of(browser).await?;
    let finger = |[x, y]: &[u16; 2]| vec![screen.finger(Point { x: (*x).into(), y: (*y).into() })];
    match &Vec::from_iter(points.iter().map(finger))[..] {
        [] => Ok(()),
        [only] => tap(browser, only[0], 1).await,
        path => {
            send(browser, TouchStart, &path[0]).await?;
            slide(browser, path).await
        }
    }
}

/// The events go out together, or a busy machine could turn a tap into a long press.
async fn tap(browser: &mut Browser, at: Point, count: usize) -> Result<()> {
    for _ in 0..count {
        let events = [event(TouchStart, &[at]), event(TouchEnd, &[])];
        let sent = events.iter().map(|event| browser.send_to_page(event)).collect::<Result<_>>()?;
        await_input(browser, sent).await?;
        await_tap(browser).await?;
    }
    deliver_slow_answers(browser);
    Ok(())
}

/// The click is a later event, which the browser makes of a touch's two.
async fn await_tap(browser: &mut Browser) -> Result<()> {
    unless_stale(browser.call_top_agent::<IgnoredAny>("awaitTap", Value::Null).await).map(drop)
}

/// Moves the fingers, which are down at the start of `path`, along it, and lifts them.
async fn slide(browser: &mut Browser, path: &[Vec<Point>]) -> Result<()> {
    for leg in path.windows(2) {
        for part in (1..=MOVES).map(|step| f64::from(step) / f64::from(MOVES)) {
            let between = |(from, to): (&Point, &Point)| Point {
                x: from.x + (to.x - from.x) * part,
                y: from.y + (to.y - from.y) * part,
            };
            send(browser, TouchMove, &Vec::from_iter(leg[0].iter().zip(&leg[1]).map(between))).await?;
            if browser.setup.config.clock == Clock::Virtual {
                pass_time(browser, MOVE_TIME).await?;
            }
        }
    }
    browser.wait_for(REST, |_| false).await?;
    send(browser, TouchEnd, &[]).await
}

/// A page may time a touch by its own clock, or by the events' stamps, which are real.
async fn hold(browser: &mut Browser, milliseconds: u32) -> Result<()> {
    browser.wait_for(Duration::from_millis(milliseconds.into()), |_| false).await?;
    if browser.setup.config.clock == Clock::Virtual { pass_time(browser, milliseconds).await } else { Ok(()) }
}

async fn pass_time(browser: &mut Browser, milliseconds: u32) -> Result<()> {
    let passed = browser
        .call_top_agent::<IgnoredAny>("passTime", json!({"milliseconds": milliseconds, "inFull": true}))
        .await;
    unless_stale(passed).map(drop)
}

async fn send(browser: &mut Browser, kind: DispatchTouchEventType, fingers: &[Point]) -> Result<()> {
    let pending = browser.send_to_page(&event(kind, fingers))?;
    await_input(browser, vec![pending]).await
}

/// The generated type leaves out an empty list of points, which the browser requires.
#[derive(serde::Serialize)]
struct TouchEvent(Value);

impl chromiumoxide::Method for TouchEvent {
    fn identifier(&self) -> std::borrow::Cow<'static, str> {
        DispatchTouchEventParams::IDENTIFIER.into()
    }
}

fn event(kind: DispatchTouchEventType, fingers: &[Point]) -> TouchEvent {
    let point = |(at, id): (&Point, u8)| TouchPoint { id: Some(id.into()), ..TouchPoint::new(at.x, at.y) };
    TouchEvent(json!({"type": kind, "touchPoints": Vec::from_iter(fingers.iter().zip(0..).map(point))}))
}

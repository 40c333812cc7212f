//! Reads each frame of the active tab, and joins the readings into one page.

use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::{dom, page};
use chromiumoxide::cdp::js_protocol::runtime::{
    CallArgument, CallFunctionOnParams, SerializationOptions, SerializationOptionsSerialization,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::content::{self, SentContent};
use super::{Browser, Interrupt, Result, items, object_of};
use crate::config::Clock;
use crate::driver::chromium::input_state::Point;
use crate::page::{Fit, Flag, Flags, Page};

const MOST_FRAME_DEPTH: usize = 8;
const MOST_FRAMES: usize = 64;
/// Keeps the form numbers of different frames apart.
const FORMS_IN_A_FRAME: u32 = 1 << 16;
/// These hand a closed shadow root to the page scripts. See `agent/declared.js`.
const TO_AGENT: &str = "function () { domgym.adoptRoot(this) }";
const TO_HOOKS: &str = "function () { performance.dispatchEvent(\
    new CustomEvent('domgym-question', { detail: { name: 'adoptRoot', argument: this } })) }";

/// What the agent of one frame read.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reading {
    pub page: Page,
    pub fit: Option<Fit>,
    pub probe: Value,
    pub reacted: bool,
    /// What it found in the style sheets that no earlier document had.
    #[serde(rename = "hoverRules")]
    pub hover_rules: serde_json::Map<String, Value>,
    frames: Vec<Placement>,
    content: SentContent,
    /// Whether some elements may have closed shadow roots that it could not enter.
    #[serde(rename = "possibleHosts")]
    has_possible_hosts: bool,
    points: Vec<(u32, Point)>,
}

/// Where a frame stands in its parent.
#[derive(Debug, Deserialize)]
struct Placement {
    id: String,
    /// How many of the parent's controls come before it.
    at: usize,
    flags: Flags,
    overlay: Option<usize>,
    /// The affine map from its viewport to the parent's, as in CSS.
    matrix: [f32; 6],
    /// The parts of the parent's viewport in which something else lies over it.
    covered: Vec<[f32; 4]>,
}

/// The frames to settle and read, each after its parent.
pub(crate) fn observed_frames(browser: &mut Browser) -> Result<Vec<String>> {
    let tab = browser.tab()?;
    let live = || tab.frames.iter().filter(|frame| frame.in_scope && frame.agent.is_some());
    let shallow = live().filter(|frame| tab.depth(&frame.id) <= MOST_FRAME_DEPTH);
    let frames: Vec<String> = shallow.take(MOST_FRAMES).map(|frame| frame.id.clone()).collect();
    if frames.first().is_none_or(|first| first != tab.id()) {
        return Err(Interrupt::stale("the tab has no document yet"));
    }
    if frames.len() < live().count() {
        let limits = format!("{MOST_FRAMES} in all, or {MOST_FRAME_DEPTH} deep");
        browser.log.warn(format!("frames past {limits}, are not observed"));
    }
    Ok(frames)
}

/// Reads the tab. `top` is the reading of its only frame, if settling has already brought it.
pub(crate) async fn read_tab(browser: &mut Browser, top: Option<Reading>, acted: bool) -> Result<Reading> {
    let frames = observed_frames(browser)?;
    let mut readings: Vec<(Arc<str>, Reading)> = Vec::new();
    match top.filter(|_| frames.len() == 1) {
        Some(top) => readings.push((frames[0].as_str().into(), top)),
        None => {
            for frame in &frames[1..] {
                name_frame(browser, frame).await?;
            }
            let send = |frame: &String| browser.send_to_agent(frame, "read", json!({"acted": acted}));
            let commands: Vec<_> = frames.iter().map(send).collect::<Result<_, _>>()?;
            for (frame, command) in frames.iter().zip(commands) {
                readings.push((frame.as_str().into(), browser.agent_reply(command).await?));
            }
        }
    }
    for (frame, reading) in &mut readings {
        while reading.has_possible_hosts && open_declared_roots(browser, frame).await? {
            *reading = browser.call_agent(frame, "read", json!({"acted": false})).await?;
        }
    }
    browser.input.handles.clear();
    for (number, (frame, reading)) in (0..).zip(&mut readings) {
        reading.page.content = std::mem::take(&mut reading.content).into_nodes();
        for control in &mut reading.page.controls {
            browser.input.handles.push((frame.clone(), control.handle));
            control.handle = browser.input.handles.len() as u32 - 1;
            control.form = control.form.map(|form| form + number * FORMS_IN_A_FRAME);
        }
    }
    let (_, mut top) = readings.remove(0);
    let holds_still = browser.setup.config.clock == Clock::Virtual && browser.network.requests.count() == 0;
    browser.input.points = holds_still.then(|| (Instant::now(), std::mem::take(&mut top.points)));
    Ok(join(top, &mut readings))
}

/// Adds what the driver knows of the tab and no script does.
pub(crate) async fn add_tab_state(browser: &mut Browser, page: &mut Page) -> Result<()> {
    if browser.tab()?.previous_entry.is_none() {
        let history: Value = browser.call_tab(&page::GetNavigationHistoryParams::default()).await?;
        let previous = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
        let entry = previous.map(|index| &history["entries"][index as usize]);
        let id = entry.filter(|entry| entry["url"] != "about:blank").and_then(|entry| entry["id"].as_i64());
        browser.targets.tabs.last_mut().into_iter().for_each(|tab| tab.previous_entry = Some(id));
    }
    let tab = browser.tab()?;
    if tab.failed {
        *page = Page { url: tab.url().to_owned(), scroll: page.scroll, ..Page::default() };
    }
    (page.status, page.is_popup) = (tab.status, browser.targets.tabs.len() > 1);
    page.can_go_back = tab.previous_entry.flatten().is_some() || browser.targets.tabs.len() > 1;
    page.pending_requests = browser.network.requests.count() as u32;
    Ok(())
}

/// Tells the parent's agent which of its elements holds a frame, which a script cannot find out.
async fn name_frame(browser: &mut Browser, id: &str) -> Result<()> {
    let unnamed = browser.tab()?.frame(id).filter(|frame| !frame.named);
    let Some(parent) = unnamed.and_then(|frame| frame.parent.clone()) else { return Ok(()) };
    let agent = browser.targets.agent_of(&parent)?.clone();
    let owner: Value = browser.call_page(&dom::GetFrameOwnerParams::new(id.to_owned())).await?;
    let node = owner["backendNodeId"].as_i64().unwrap_or_default();
    let element = object_of(browser, node, Some(agent.id)).await?;
    let mut call = CallFunctionOnParams::new("(element, id) => domgym.nameFrame(element, id)");
    let arguments = [CallArgument::builder().object_id(element), CallArgument::builder().value(id)];
    call.arguments = Some(arguments.map(|argument| argument.build()).into());
    call.unique_context_id = Some(agent.unique);
    browser.notify(&call);
    if let Some(frame) = browser.targets.tabs.last_mut().and_then(|tab| tab.frame_mut(id)) {
        frame.named = true;
    }
    Ok(())
}

/// Looks into the elements that may have a closed shadow root, as a frame's agent says. True if one had.
async fn open_declared_roots(browser: &mut Browser, frame: &str) -> Result<bool> {
    let agent = browser.targets.agent_of(frame)?.clone();
    let hooks = browser.tab()?.frame(frame).and_then(|frame| frame.page_context);
    let mut call = CallFunctionOnParams::new("() => domgym.possibleHosts()");
    call.unique_context_id = Some(agent.unique);
    call.serialization_options = Some(SerializationOptions {
        serialization: SerializationOptionsSerialization::Deep,
        max_depth: None,
        additional_parameters: Some(json!({"includeShadowTree": "all", "maxNodeDepth": 0})),
    });
    let answer: Value = browser.call_page(&call).await?;
    let hosts = items(&answer["result"]["deepSerializedValue"]["value"]);
    let root_of = |host: &Value| host["value"]["shadowRoot"]["value"]["backendNodeId"].as_i64();
    let roots: Vec<i64> = hosts.filter_map(root_of).collect();
    for root in &roots {
        for (world, function) in [(agent.id, TO_AGENT)].into_iter().chain(hooks.map(|id| (id, TO_HOOKS))) {
            let object_id = Some(object_of(browser, *root, Some(world)).await?.into());
            browser.notify(&CallFunctionOnParams { object_id, ..CallFunctionOnParams::new(function) });
        }
    }
    Ok(!roots.is_empty())
}

/// Puts the readings of the frames in `parent`, and of theirs in turn, at their places in it.
fn join(mut parent: Reading, others: &mut Vec<(Arc<str>, Reading)>) -> Reading {
    let mut inserted = 0;
    for (number, placement) in (1..).zip(std::mem::take(&mut parent.frames)) {
        let Some(index) = others.iter().position(|(id, _)| **id == placement.id) else { continue };
        let (_, child) = others.remove(index);
        let Reading { page: mut child, reacted, .. } = join(child, others);
        let page = &mut parent.page;
        let scroll = page.scroll;
        let shows = |[x, y, width, height]: [f32; 4]| {
            let on_screen = x < scroll.width && y < scroll.height && x + width > 0.0 && y + height > 0.0;
            on_screen && placement.flags.has(Flag::InView)
        };
        for node in &mut child.content {
            node.rect = transformed(node.rect, placement.matrix);
            node.in_view &= shows(node.rect);
        }
        for control in &mut child.controls {
            control.rect = transformed(control.rect, placement.matrix);
            control.flags.set(Flag::InView, control.is(Flag::InView) && shows(control.rect));
            let [x, y, width, height] = control.rect;
            let hides = |[left, top, wide, high]: &[f32; 4]| {
                x >= *left && y >= *top && x + width <= left + wide && y + height <= top + high
            };
            let is_covered = placement.flags.has(Flag::Covered) || placement.covered.iter().any(hides);
            control.flags.set(Flag::Covered, control.is(Flag::Covered) || is_covered);
            control.overlay =
                control.overlay.map(|overlay| overlay + page.overlays.len()).or(placement.overlay);
            control.path.insert_str(0, "iframe>");
        }
        let at = (placement.at + inserted).min(page.controls.len());
        inserted += child.controls.len();
        content::append(page, number, child.content, at, child.controls.len());
        page.controls.splice(at..at, child.controls);
        if !child.text.is_empty() {
            page.text = format!("{} {}", page.text, child.text).trim_start().to_owned();
        }
        page.overlays.extend(child.overlays);
        page.errors.extend(child.errors);
        page.notices.extend(child.notices);
        page.warnings.extend(child.warnings);
        page.loading |= child.loading;
        parent.reacted |= reacted;
    }
    parent
}

/// The bounds of a box after an affine map.
pub(crate) fn transformed([x, y, width, height]: [f32; 4], [a, b, c, d, e, f]: [f32; 6]) -> [f32; 4] {
    let (middle_x, middle_y) = (x + width / 2.0, y + height / 2.0);
    let (width, height) = (a.abs() * width + c.abs() * height, b.abs() * width + d.abs() * height);
    let (x, y) =
        (a * middle_x + c * middle_y + e - width / 2.0, b * middle_x + d * middle_y + f - height / 2.0);
    [x, y, width, height].map(f32::round)
}

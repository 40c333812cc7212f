//! Reads each frame of the active tab, and joins the readings into one page.

use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::{dom, page};
use chromiumoxide::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams, ExecutionContextId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::browser::{Browser, Halt};
use super::input::{Point, Points};
use crate::config::Clock;
use crate::page::{Flag, Flags, Hindrance, Page};

const MOST_FRAME_DEPTH: usize = 8;
const MOST_FRAMES: usize = 64;
/// Keeps the form numbers of different frames apart.
const FORMS_IN_A_FRAME: u32 = 1 << 16;

/// What the agent of one frame read.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Reading {
    pub page: Page,
    pub probe: Value,
    pub reacted: bool,
    frames: Vec<Placement>,
    /// Whether some elements may have closed shadow roots that it could not enter.
    suspects: bool,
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
}

impl Browser {
    /// The frames to settle and read, each after its parent.
    pub(super) fn observed_frames(&mut self) -> Result<Vec<String>, Halt> {
        let tab = self.tab()?;
        let live = || tab.frames.iter().filter(|frame| frame.in_scope && frame.agent.is_some());
        let shallow = live().filter(|frame| tab.depth(&frame.id) <= MOST_FRAME_DEPTH);
        let frames: Vec<String> = shallow.take(MOST_FRAMES).map(|frame| frame.id.clone()).collect();
        if frames.first().is_none_or(|first| first != tab.id()) {
            return Err(Halt::Stale("the tab has no document yet".into()));
        }
        if frames.len() < live().count() {
            self.warn(format!(
                "frames past {MOST_FRAMES} in all, or {MOST_FRAME_DEPTH} deep, are not observed"
            ));
        }
        Ok(frames)
    }

    /// Reads the tab. `top` is the reading of its only frame, if settling has already brought it.
    pub(super) async fn read(&mut self, top: Option<Reading>, acted: bool) -> Result<Reading, Halt> {
        let frames = self.observed_frames()?;
        let mut readings: Vec<(Arc<str>, Reading)> = Vec::new();
        match top.filter(|_| frames.len() == 1) {
            Some(top) => readings.push((frames[0].as_str().into(), top)),
            None => {
                for frame in &frames[1..] {
                    self.name_frame(frame).await?;
                }
                let ask = |frame: &String| self.ask_agent(frame, "read", json!({"acted": acted}));
                let tickets: Vec<_> = frames.iter().map(ask).collect::<Result<_, _>>()?;
                for (frame, ticket) in frames.iter().zip(tickets) {
                    readings.push((frame.as_str().into(), self.agent_reply(ticket).await?));
                }
            }
        }
        for (frame, reading) in &mut readings {
            while reading.suspects && self.open_declared_roots(frame).await? {
                *reading = self.call_agent(frame, "read", json!({"acted": false})).await?;
            }
        }
        self.handles.clear();
        for (number, (frame, reading)) in (0..).zip(&mut readings) {
            for control in &mut reading.page.controls {
                self.handles.push((frame.clone(), control.handle));
                control.handle = self.handles.len() as u32 - 1;
                control.form = control.form.map(|form| form + number * FORMS_IN_A_FRAME);
            }
        }
        let (_, mut top) = readings.remove(0);
        let holds_still = self.setup.config.clock == Clock::Virtual && self.requests.count() == 0;
        self.points =
            Points::just_read(if holds_still { std::mem::take(&mut top.points) } else { Vec::new() });
        Ok(join(top, &mut readings))
    }

    /// Adds what the driver knows of the tab and no script does.
    pub(super) async fn complete(&mut self, page: &mut Page) -> Result<(), Halt> {
        if self.tab()?.previous_entry.is_none() {
            let history: Value = self.command(&page::GetNavigationHistoryParams::default()).await?;
            let previous = history["currentIndex"].as_u64().and_then(|index| index.checked_sub(1));
            let entry = previous.map(|index| &history["entries"][index as usize]);
            let id =
                entry.filter(|entry| entry["url"] != "about:blank").and_then(|entry| entry["id"].as_i64());
            self.tabs.last_mut().into_iter().for_each(|tab| tab.previous_entry = Some(id));
        }
        let tab = self.tab()?;
        if tab.failed {
            *page = Page { url: tab.url().to_owned(), scroll: page.scroll, ..Page::default() };
        }
        (page.status, page.is_popup) = (tab.status, self.tabs.len() > 1);
        page.can_go_back = tab.previous_entry.flatten().is_some() || self.tabs.len() > 1;
        page.pending_requests = self.requests.count() as u32;
        Ok(())
    }

    pub(super) fn warn(&mut self, warning: String) {
        if !self.log.warnings.contains(&warning) {
            self.log.warnings.push(warning);
        }
    }

    pub(super) fn hinder(&mut self, hindrance: Hindrance) {
        if !self.log.hindrances.contains(&hindrance) {
            self.log.hindrances.push(hindrance);
        }
    }

    /// Tells the parent's agent which of its elements holds a frame, which a script cannot find out.
    async fn name_frame(&mut self, id: &str) -> Result<(), Halt> {
        let unnamed = self.tab()?.frame(id).filter(|frame| !frame.named);
        let Some(parent) = unnamed.and_then(|frame| frame.parent.clone()) else { return Ok(()) };
        let agent = self.agent_of(&parent)?.clone();
        let ticket = self.ask(&dom::GetFrameOwnerParams::new(id.to_owned()))?;
        let owner: Value = self.reply(ticket).await?;
        let node = dom::BackendNodeId::new(owner["backendNodeId"].as_i64().unwrap_or_default());
        let resolve = dom::ResolveNodeParams::builder().backend_node_id(node);
        let ticket = self.ask(&resolve.execution_context_id(ExecutionContextId::new(agent.id)).build())?;
        let resolved: Value = self.reply(ticket).await?;
        let element = resolved["object"]["objectId"].as_str().unwrap_or_default().to_owned();
        let mut call = CallFunctionOnParams::new("(element, id) => domgym.nameFrame(element, id)");
        let arguments = [CallArgument::builder().object_id(element), CallArgument::builder().value(id)];
        call.arguments = Some(arguments.map(|argument| argument.build()).into());
        call.unique_context_id = Some(agent.unique);
        self.tell(&call);
        self.tabs
            .last_mut()
            .and_then(|tab| tab.frame_mut(id))
            .into_iter()
            .for_each(|frame| frame.named = true);
        Ok(())
    }
}

/// Puts the readings of the frames in `parent`, and of theirs in turn, at their places in it.
fn join(mut parent: Reading, others: &mut Vec<(Arc<str>, Reading)>) -> Reading {
    let mut inserted = 0;
    for placement in std::mem::take(&mut parent.frames) {
        let Some(index) = others.iter().position(|(id, _)| **id == placement.id) else { continue };
        let (_, child) = others.remove(index);
        let Reading { page: mut child, reacted, .. } = join(child, others);
        let page = &mut parent.page;
        for control in &mut child.controls {
            control.rect = transformed(control.rect, placement.matrix);
            let [x, y, width, height] = control.rect;
            let on_screen =
                x < page.scroll.width && y < page.scroll.height && x + width > 0.0 && y + height > 0.0;
            control.flags.set(
                Flag::InView,
                control.is(Flag::InView) && placement.flags.has(Flag::InView) && on_screen,
            );
            control.flags.set(Flag::Covered, control.is(Flag::Covered) || placement.flags.has(Flag::Covered));
            control.overlay =
                control.overlay.map(|overlay| overlay + page.overlays.len()).or(placement.overlay);
            control.path.insert_str(0, "iframe>");
        }
        let at = (placement.at + inserted).min(page.controls.len());
        inserted += child.controls.len();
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
pub(super) fn transformed([x, y, width, height]: [f32; 4], [a, b, c, d, e, f]: [f32; 6]) -> [f32; 4] {
    let (middle_x, middle_y) = (x + width / 2.0, y + height / 2.0);
    let (width, height) = (a.abs() * width + c.abs() * height, b.abs() * width + d.abs() * height);
    let (x, y) =
        (a * middle_x + c * middle_y + e - width / 2.0, b * middle_x + d * middle_y + f - height / 2.0);
    [x, y, width, height].map(f32::round)
}

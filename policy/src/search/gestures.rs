//! When the search presses keys, draws a stroke, swipes or makes a double click. It takes both picks of these at once.

use std::sync::Arc;

use domgym_env::gestures::{EDITOR_KEYS, PAGE_KEYS, STROKES};
use domgym_env::{Action, Config, Control, Flag, Interaction, Item, Page, Record, Role, Surface, Verb, View};

use super::hash::key;
use super::keys::ActionKeys;
use super::novelty::ActionCounts;
use crate::decision::{Decision, Move, Source};

const EDITOR_PRIOR: f32 = 0.7;
const PAGE_PRIOR: f32 = 0.4;
const STROKE_PRIOR: f32 = 0.8;
/// Longer than a menu's, since few of the buttons between two strokes are tools.
const STROKE_HALF_LIFE: f32 = 6.0;

/// Of a control's first [touch](Verb::TOUCHES). Each further one has less by the factor.
const TOUCH_PRIOR: f32 = 0.9;
const TOUCH_FACTOR: f32 = 0.88;
/// Drawers open from the screen's edges, and a pull down refreshes. As shares of its width and height.
const EDGE_SWIPES: [[[f32; 2]; 2]; 3] =
    [[[0.01, 0.5], [0.7, 0.5]], [[0.99, 0.5], [0.3, 0.5]], [[0.5, 0.2], [0.5, 0.8]]];

/// Which gestures the settings allow.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gestures {
    keys: bool,
    strokes: bool,
    touches: bool,
    double_clicks: bool,
}

/// A gesture that could be made now.
pub(super) struct Gesture {
    interaction: Interaction<usize>,
    pub score: f32,
    reason: &'static str,
}

impl Gesture {
    pub fn decision(self, page: &Page) -> Decision<Move> {
        let action = Move::Replay(Record::new(page, &self.interaction).into());
        Decision {
            action,
            source: Source::Gesture,
            confidence: self.score.min(1.0),
            reason: self.reason.into(),
        }
    }
}

impl Gestures {
    /// A shortcut may do what a button on the `avoid` list does, and nothing tells which.
    pub fn allowed_by(config: &Config) -> Self {
        let all = config.verbs.is_none();
        let double_clicks = all || config.verbs.iter().flatten().any(|verb| verb == Verb::DoubleClick.name());
        Self {
            keys: all && !config.avoids_more(),
            strokes: all,
            touches: all && config.device.is_some(),
            double_clicks,
        }
    }

    /// `has_new_tool` says that the last step may have changed what a stroke does.
    pub fn best(self, counts: &ActionCounts, view: &View, has_new_tool: bool) -> Option<Gesture> {
        let page = &*view.page;
        let editing = (0..page.controls.len()).filter_map(|index| editor_keys(counts, page, index));
        let keys = self.keys.then(|| editing.chain(shortcut(counts, page)));
        let strokes = page.surfaces.iter().filter(|_| self.strokes);
        let strokes = strokes.filter_map(|surface| stroke(counts, page, surface, has_new_tool));
        let touching = (0..page.controls.len()).filter_map(|index| touch(counts, view, index));
        let touches = self.touches.then(|| touching.chain(edge_swipe(counts, page)));
        keys.into_iter()
            .flatten()
            .chain(strokes)
            .chain(touches.into_iter().flatten())
            .reduce(|a, b| if b.score > a.score { b } else { a })
    }

    /// A double click in place of `action`, once for each kind of button whose click has sent a POST.
    pub fn double_click(self, counts: &ActionCounts, view: &View, action: Action) -> Option<Arc<Record>> {
        let Action::Slot(slot, Verb::Click) = action else { return None };
        let Item::Control(index) = view.slots.get(slot)?.item else { return None };
        let control = &view.page.controls[index];
        let count = |verb| counts.get(ActionKeys::of_control(view, control, verb, "").kind);
        let is_due = control.role == Role::Button
            && count(Verb::Click).has_posted
            && count(Verb::DoubleClick).tries == 0;
        (self.double_clicks && is_due)
            .then(|| Record::new(&view.page, &Interaction::On(index, Verb::DoubleClick)).into())
    }
}

/// The keys of the gesture that `record` made on `view`, if it is one.
pub(super) fn keys_of(view: &View, record: &Record) -> Option<ActionKeys> {
    match &record.interaction {
        keys @ Interaction::Keys(..) => {
            let place = keyboard_place(view.target_of(record));
            Some(ActionKeys::plain(key(place, &[&keys.argument()?]), place))
        }
        Interaction::Stroke(made) => {
            let is_made_on =
                |surface: &&Surface| STROKES.iter().any(|shares| surface.points(shares) == *made);
            let edge = EDGE_SWIPES.iter().position(|shares| screen(&view.page).points(shares) == *made);
            edge.map(edge_keys).or_else(|| view.page.surfaces.iter().find(is_made_on).map(stroke_keys))
        }
        _ => None,
    }
}

fn editor_keys(counts: &ActionCounts, page: &Page, index: usize) -> Option<Gesture> {
    let control = &page.controls[index];
    let is_writable = control.field.as_ref().is_some_and(|field| field.kind != "readonly");
    if !(control.is(Flag::Multiline) && is_writable && control.usable()) {
        return None;
    }
    let place = keyboard_place(Some(control));
    let decay = (1 + counts.get(place).since_novel).pow(if is_plain_textarea(control) { 2 } else { 1 });
    let reason = "these keys have not been tried in such an editor";
    untried_keys(counts, &EDITOR_KEYS, place, Some(index), EDITOR_PRIOR / decay as f32, reason)
}

fn shortcut(counts: &ActionCounts, page: &Page) -> Option<Gesture> {
    let takes_keys = |control: &Control| {
        control.is(Flag::Focused) && (control.field.is_some() || control.role == Role::Select)
    };
    if page.controls.iter().any(takes_keys) || page.overlays.iter().any(|overlay| overlay.modal) {
        return None;
    }
    let place = keyboard_place(None);
    let score = PAGE_PRIOR / (1.0 + counts.get(place).since_novel as f32 / 2.0);
    untried_keys(counts, &PAGE_KEYS, place, None, score, "these shortcuts have not been tried")
}

fn stroke(counts: &ActionCounts, page: &Page, surface: &Surface, has_new_tool: bool) -> Option<Gesture> {
    let ActionKeys { kind, place, .. } = stroke_keys(surface);
    if counts.hangs(kind) || (counts.has_tried(kind) && !has_new_tool) {
        return None;
    }
    let points = surface.points(STROKES[counts.get(kind).tries as usize % STROKES.len()]);
    let count = counts.get(place);
    // It stays at 1 while one stroke in three is novel.
    let success = ((2 + 3 * count.novel) as f32 / (2 + count.tries) as f32).min(1.0);
    surface.is_clear(page, &points).then(|| Gesture {
        interaction: Interaction::Stroke(points),
        score: STROKE_PRIOR * success / (1.0 + count.since_novel as f32 / STROKE_HALF_LIFE),
        reason: "the pointer may do something new on this drawing",
    })
}

/// The first touch that no control like this one has had.
fn touch(counts: &ActionCounts, view: &View, index: usize) -> Option<Gesture> {
    let control = Some(&view.page.controls[index]).filter(|it| it.is(Flag::Touches) && it.usable())?;
    let keys = |verb: Verb| ActionKeys::of_control(view, control, verb, "");
    let rank = Verb::TOUCHES.iter().position(|verb| !counts.has_tried(keys(*verb).kind))?;
    let verb = Verb::TOUCHES[rank];
    // A library that listens on every button makes them all look alike.
    let decay = 1.0 + counts.get(keys(verb).place).since_novel as f32 / 2.0;
    Some(Gesture {
        interaction: Interaction::On(index, verb),
        score: TOUCH_PRIOR * TOUCH_FACTOR.powi(rank as i32) / decay,
        reason: "it listens for touches, and has not had this one",
    })
}

fn edge_swipe(counts: &ActionCounts, page: &Page) -> Option<Gesture> {
    let edge = (0..EDGE_SWIPES.len()).find(|edge| !counts.has_tried(edge_keys(*edge).kind))?;
    let points = screen(page).points(&EDGE_SWIPES[edge]);
    (page.overlays.is_empty() && screen(page).is_clear(page, &points[..1])).then_some(Gesture {
        interaction: Interaction::Stroke(points),
        score: STROKE_PRIOR,
        reason: "this swipe over the screen has not been tried",
    })
}

fn screen(page: &Page) -> Surface {
    Surface { rect: [0.0, 0.0, page.scroll.width, page.scroll.height], path: String::new() }
}

fn edge_keys(edge: usize) -> ActionKeys {
    ActionKeys::plain(key(10, &[&edge.to_string()]), key(10, &[]))
}

/// The first of `all` that is untried, unless an earlier run has gained more by another.
fn untried_keys(
    counts: &ActionCounts,
    all: &[&str],
    place: u32,
    editor: Option<usize>,
    score: f32,
    reason: &'static str,
) -> Option<Gesture> {
    let untried = all.iter().filter_map(|keys| {
        let kind = key(place, &[keys]);
        let known = counts.known_gain(&ActionKeys::plain(kind, place)).unwrap_or(0.0);
        (!counts.has_tried(kind) && !counts.hangs(kind)).then_some((keys, score.max(known)))
    });
    let (keys, score) = untried.reduce(|a, b| if b.1 > a.1 { b } else { a })?;
    Some(Gesture { interaction: Interaction::keys(editor, keys).ok()?, score, reason })
}

/// Text areas that show their own text are all alike, until a script proves otherwise.
fn is_plain_textarea(control: &Control) -> bool {
    control.field.as_ref().is_some_and(|field| field.kind == "textarea") && control.is(Flag::Clicks)
}

/// What keys are pressed in: one type of editor, or the page.
fn keyboard_place(editor: Option<&Control>) -> u32 {
    match editor {
        None => key(6, &[]),
        Some(control) if is_plain_textarea(control) => key(7, &[]),
        Some(control) => key(7, &[control.path.splitn(5, '>').last().unwrap_or_default()]),
    }
}

/// The kind is one drawing, and the place all drawings with its tag.
fn stroke_keys(surface: &Surface) -> ActionKeys {
    let tag = surface.path.rsplit('>').next().unwrap_or_default();
    ActionKeys::plain(key(8, &[&surface.path]), key(9, &[tag]))
}

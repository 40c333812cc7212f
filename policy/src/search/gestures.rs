//! Input that the search adds by itself, since the mask does not have it: keys, strokes and a double click.

use std::sync::Arc;

use domgym_env::{Action, Config, Control, Flag, Interaction, Item, Page, Record, Role, Surface, Verb, View};

use super::keys::{ActionKeys, key};
use super::novelty::ActionCounts;
use crate::decision::{Decision, Move, Source};

/// Each sequence works in any state of the text. None uses the clipboard, which is the user's.
const EDITOR_KEYS: [&str; 10] = [
    "Control+End Enter a b Space c Enter d Backspace Backspace ArrowLeft ArrowUp Home End ArrowDown ArrowRight",
    "x Home Shift+End Control+b Control+i Control+z Control+z Control+y Control+Shift+z Control+a",
    "Control+End Enter / h ArrowDown",
    "Control+End Enter ( \" a \" ) Space { Enter } Enter a Control+Space ArrowDown Enter",
    "Control+End Control+ArrowLeft Control+Shift+ArrowRight Delete Control+Backspace PageUp PageDown Control+Home Delete",
    "Control+End Enter - Space a Enter Tab b Shift+Tab Enter Enter # Space c",
    "Control+a Control+k",
    "Control+a Control+/ Control+] Control+[ Control+d Alt+ArrowUp Alt+ArrowDown Control+u",
    "Control+f a Enter",
    "Control+End Space @ a",
];
/// None presses the control that has the focus.
const PAGE_KEYS: [&str; 7] = [
    "ArrowDown ArrowRight ArrowUp ArrowLeft End Home",
    "Control+z Control+y Control+Shift+z",
    "?",
    "Control+a Delete Control+z",
    "Control+f",
    "/ Control+k",
    "Control+s",
];
/// As shares of a surface's width and height. They meet, so that one picks up what another drew.
const STROKES: [&[[f32; 2]]; 6] = [
    &[[0.35, 0.35], [0.45, 0.42], [0.55, 0.55]],
    &[[0.55, 0.55], [0.62, 0.45], [0.5, 0.4], [0.65, 0.35]],
    &[[0.45, 0.45], [0.5, 0.48], [0.55, 0.55]],
    &[[0.2, 0.2], [0.5, 0.5], [0.8, 0.8]],
    &[[0.55, 0.55]],
    &[[0.65, 0.35], [0.5, 0.3], [0.35, 0.35]],
];
const EDITOR_PRIOR: f32 = 0.7;
const PAGE_PRIOR: f32 = 0.4;
const STROKE_PRIOR: f32 = 0.8;
/// Longer than a menu's, since few of the buttons between two strokes are tools.
const STROKE_HALF_LIFE: f32 = 6.0;
/// A control below this share of a drawing's area lies on top of it, and is not its background.
const LARGEST_OBSTACLE: f32 = 0.5;

/// Which gestures the settings allow.
#[derive(Debug, Clone, Copy)]
pub(super) struct Gestures {
    keys: bool,
    strokes: bool,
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
        Decision { action, source: Source::Gesture, confidence: self.score, reason: self.reason.into() }
    }
}

impl Gestures {
    /// A shortcut may do what a button on the `avoid` list does, and nothing tells which.
    pub fn allowed_by(config: &Config) -> Self {
        let all = config.verbs.is_none();
        let double_clicks = all || config.verbs.iter().flatten().any(|verb| verb == Verb::DoubleClick.name());
        Self { keys: all && !config.avoids_more(), strokes: all, double_clicks }
    }

    /// `has_new_tool` says that the last step may have changed what a stroke does.
    pub fn best(self, counts: &ActionCounts, page: &Page, has_new_tool: bool) -> Option<Gesture> {
        let editing = (0..page.controls.len()).filter_map(|index| editor_keys(counts, page, index));
        let keys = self.keys.then(|| editing.chain(shortcut(counts, page)));
        let strokes = page.surfaces.iter().filter(|_| self.strokes);
        let strokes = strokes.filter_map(|surface| stroke(counts, page, surface, has_new_tool));
        keys.into_iter().flatten().chain(strokes).reduce(|a, b| if b.score > a.score { b } else { a })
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
                |surface: &&Surface| STROKES.iter().any(|shares| points(surface, shares) == *made);
            view.page.surfaces.iter().find(is_made_on).map(stroke_keys)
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
    Some(Gesture {
        interaction: untried_keys(counts, &EDITOR_KEYS, place, Some(index))?,
        score: EDITOR_PRIOR / decay as f32,
        reason: "these keys have not been tried in such an editor",
    })
}

fn shortcut(counts: &ActionCounts, page: &Page) -> Option<Gesture> {
    let takes_keys = |control: &Control| {
        control.is(Flag::Focused) && (control.field.is_some() || control.role == Role::Select)
    };
    if page.controls.iter().any(takes_keys) || page.overlays.iter().any(|overlay| overlay.modal) {
        return None;
    }
    let place = keyboard_place(None);
    Some(Gesture {
        interaction: untried_keys(counts, &PAGE_KEYS, place, None)?,
        score: PAGE_PRIOR / (1.0 + counts.get(place).since_novel as f32 / 2.0),
        reason: "these shortcuts have not been tried",
    })
}

fn stroke(counts: &ActionCounts, page: &Page, surface: &Surface, has_new_tool: bool) -> Option<Gesture> {
    let ActionKeys { kind, place, .. } = stroke_keys(surface);
    if counts.hangs(kind) || (counts.has_tried(kind) && !has_new_tool) {
        return None;
    }
    let points = points(surface, STROKES[counts.get(kind).tries as usize % STROKES.len()]);
    let is_under = |control: &Control, [x, y]: [f32; 2]| {
        let [left, top, width, height] = control.rect;
        (left..=left + width).contains(&x) && (top..=top + height).contains(&y)
    };
    let area = |[_, _, width, height]: [f32; 4]| width * height;
    let is_in_the_way = |control: &Control| {
        let is_obstacle = control.is(Flag::Forbidden)
            || (control.overlay.is_some() && area(control.rect) < area(surface.rect) * LARGEST_OBSTACLE);
        is_obstacle && points.iter().any(|point| is_under(control, point.map(f32::from)))
    };
    let count = counts.get(place);
    // It stays at 1 while one stroke in three is novel.
    let success = ((2 + 3 * count.novel) as f32 / (2 + count.tries) as f32).min(1.0);
    (!page.controls.iter().any(is_in_the_way)).then(|| Gesture {
        interaction: Interaction::Stroke(points),
        score: STROKE_PRIOR * success / (1.0 + count.since_novel as f32 / STROKE_HALF_LIFE),
        reason: "the pointer may do something new on this drawing",
    })
}

fn untried_keys(
    counts: &ActionCounts,
    all: &[&str],
    place: u32,
    editor: Option<usize>,
) -> Option<Interaction<usize>> {
    let is_untried = |kind| !counts.has_tried(kind) && !counts.hangs(kind);
    Interaction::keys(editor, all.iter().find(|keys| is_untried(key(place, &[keys])))?).ok()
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

fn points(surface: &Surface, shares: &[[f32; 2]]) -> Vec<[u16; 2]> {
    let [left, top, width, height] = surface.rect;
    shares.iter().map(|[x, y]| [(left + x * width) as u16, (top + y * height) as u16]).collect()
}

//! The keys and strokes that the explorer tries by itself, since no policy has them.

use domgym_env::{Config, Control, Flag, Interaction, Page, Record, Role, Surface};

use super::offers::key;
use super::{Offer, Tries};

/// Each run begins in any state of the text. None uses the clipboard, which is the user's.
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
/// As shares of a surface's width and height. They meet, so that one takes up what another drew.
const STROKES: [&[[f32; 2]]; 6] = [
    &[[0.35, 0.35], [0.45, 0.42], [0.55, 0.55]],
    &[[0.55, 0.55], [0.62, 0.45], [0.5, 0.4], [0.65, 0.35]],
    &[[0.45, 0.45], [0.5, 0.48], [0.55, 0.55]],
    &[[0.2, 0.2], [0.5, 0.5], [0.8, 0.8]],
    &[[0.55, 0.55]],
    &[[0.65, 0.35], [0.5, 0.3], [0.35, 0.35]],
];
const EDITOR_WEIGHT: f32 = 0.7;
const PAGE_WEIGHT: f32 = 0.4;
const STROKE_WEIGHT: f32 = 0.8;
/// Longer than a menu's, since few of the buttons between two strokes are tools.
const STROKE_HALF_LIFE: f32 = 6.0;
/// A control of this size at most is a thing in a drawing's way, and not the ground beneath it.
const LARGEST_OBSTACLE: f32 = 0.5;

/// Which gestures a run may make.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gestures {
    keys: bool,
    strokes: bool,
}

/// A gesture that could be made now.
#[derive(Debug)]
pub struct Chance {
    pub record: Record,
    pub worth: f32,
    pub reason: &'static str,
}

impl Gestures {
    /// A shortcut may do what a button on the `avoid` list does, and nothing tells which.
    pub fn under(config: &Config) -> Self {
        let allowed = config.verbs.is_none();
        Self { keys: allowed && !config.avoids_more(), strokes: allowed }
    }

    /// `has_new_tool` says that the last step may have changed what a stroke does.
    pub fn best(self, tries: &Tries, page: &Page, has_new_tool: bool) -> Option<Chance> {
        let keys = self.keys.then(|| editing(tries, page).chain(shortcut(tries, page)));
        let strokes = page.surfaces.iter().filter(|_| self.strokes);
        let strokes = strokes.filter_map(|surface| stroke(tries, page, surface, has_new_tool));
        keys.into_iter().flatten().chain(strokes).reduce(|a, b| if b.worth > a.worth { b } else { a })
    }
}

/// The offer that a gesture took up on `page`, in `target` if it has one.
pub(super) fn offer_of(page: &Page, record: &Record, target: Option<&Control>) -> Option<Offer> {
    let value = &*record.interaction.argument()?;
    if record.interaction.verb_name() == "keys" {
        let place = keyboard_of(target);
        return Some(Offer::plain(key(place, &[value]), place));
    }
    let made_on = |surface: &&Surface| {
        STROKES.iter().any(|shares| Interaction::Stroke(points(surface, shares)) == record.interaction)
    };
    let surface = page.surfaces.iter().find(made_on)?;
    Some(Offer::plain(kind_of(surface), make_of(surface)))
}

fn editing<'a>(tries: &'a Tries, page: &'a Page) -> impl Iterator<Item = Chance> + 'a {
    page.controls.iter().enumerate().filter_map(|(index, control)| {
        let is_writable = control.field.as_ref().is_some_and(|field| field.kind != "readonly");
        if !(control.is(Flag::Multiline) && is_writable && control.usable()) {
            return None;
        }
        let place = keyboard_of(Some(control));
        let keys = EDITOR_KEYS.iter().find(|keys| is_open(tries, key(place, &[keys])))?;
        let fading = (1 + tries.fruitless(place)).pow(if is_plain(control) { 2 } else { 1 });
        let (record, worth) =
            (Record::new(page, &Interaction::keys(Some(index), keys).ok()?), EDITOR_WEIGHT / fading as f32);
        Some(Chance { record, worth, reason: "these keys have not been tried in such an editor" })
    })
}

fn shortcut(tries: &Tries, page: &Page) -> Option<Chance> {
    let takes_keys = |control: &Control| {
        control.is(Flag::Focused) && (control.field.is_some() || control.role == Role::Select)
    };
    if page.controls.iter().any(takes_keys) || page.overlays.iter().any(|overlay| overlay.modal) {
        return None;
    }
    let place = keyboard_of(None);
    let keys = PAGE_KEYS.iter().find(|keys| is_open(tries, key(place, &[keys])))?;
    let worth = PAGE_WEIGHT / (1.0 + tries.fruitless(place) as f32 / 2.0);
    Some(Chance {
        record: Record::new(page, &Interaction::keys(None, keys).ok()?),
        worth,
        reason: "these shortcuts have not been tried",
    })
}

fn stroke(tries: &Tries, page: &Page, surface: &Surface, has_new_tool: bool) -> Option<Chance> {
    let (kind, place) = (kind_of(surface), make_of(surface));
    if tries.hangs(kind) || (tries.has_tried(kind) && !has_new_tool) {
        return None;
    }
    let points = points(surface, STROKES[tries.count(kind) as usize % STROKES.len()]);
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
    (!page.controls.iter().any(is_in_the_way)).then(|| Chance {
        record: Record::new(page, &Interaction::Stroke(points.clone())),
        worth: STROKE_WEIGHT * tries.promise(place)
            / (1.0 + tries.fruitless(place) as f32 / STROKE_HALF_LIFE),
        reason: "the pointer may do something new on this drawing",
    })
}

fn is_open(tries: &Tries, kind: u32) -> bool {
    !tries.has_tried(kind) && !tries.hangs(kind)
}

/// Text areas that show their own text are all alike, until a script proves otherwise.
fn is_plain(control: &Control) -> bool {
    control.field.as_ref().is_some_and(|field| field.kind == "textarea") && control.is(Flag::Clicks)
}

/// What keys are pressed in: one make of editor, or the page.
fn keyboard_of(editor: Option<&Control>) -> u32 {
    match editor {
        None => key(6, &[]),
        Some(control) if is_plain(control) => key(7, &[]),
        Some(control) => key(7, &[control.path.splitn(5, '>').last().unwrap_or_default()]),
    }
}

fn kind_of(surface: &Surface) -> u32 {
    key(8, &[&surface.path])
}

fn make_of(surface: &Surface) -> u32 {
    key(9, &[surface.path.rsplit('>').next().unwrap_or_default()])
}

fn points(surface: &Surface, shares: &[[f32; 2]]) -> Vec<[u16; 2]> {
    let [left, top, width, height] = surface.rect;
    shares.iter().map(|[x, y]| [(left + x * width) as u16, (top + y * height) as u16]).collect()
}

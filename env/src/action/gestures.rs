//! The keys and pointer paths that `press`, `shortcut`, `point` and `draw` offer.

use crate::page::{Control, Flag, Page, Surface};

/// Each sequence works in any state of the text. None uses the clipboard, which is the user's.
pub const EDITOR_KEYS: [&str; 10] = [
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
pub const PAGE_KEYS: [&str; 7] = [
    "ArrowDown ArrowRight ArrowUp ArrowLeft End Home",
    "Control+z Control+y Control+Shift+z",
    "?",
    "Control+a Delete Control+z",
    "Control+f",
    "/ Control+k",
    "Control+s",
];
/// As shares of a surface's width and height. They meet, so that one picks up what another drew.
pub const STROKES: [&[[f32; 2]]; 6] = [
    &[[0.35, 0.35], [0.45, 0.42], [0.55, 0.55]],
    &[[0.55, 0.55], [0.62, 0.45], [0.5, 0.4], [0.65, 0.35]],
    &[[0.45, 0.45], [0.5, 0.48], [0.55, 0.55]],
    &[[0.2, 0.2], [0.5, 0.5], [0.8, 0.8]],
    &[[0.55, 0.55]],
    &[[0.65, 0.35], [0.5, 0.3], [0.35, 0.35]],
];
const SINGLE_KEYS: &str = "ArrowDown ArrowUp ArrowLeft ArrowRight Home End PageUp PageDown Backspace Delete Space Enter \
    Shift+Tab F2 Control+a Control+z Control+y Control+Enter";
const HOTKEYS: &str = "a b c d e f g h i j k l m n o p q r s t u v w x y z /";
/// The sides of the grid of points. It is that of a canvas's colours.
const GRID_SIDE: u8 = 7;
/// A control below this share of a drawing's area lies on top of it, and is not its background.
const LARGEST_OBSTACLE: f32 = 0.5;

/// What can be pressed in `control`, or with none on the page.
pub(crate) fn keys(control: Option<&Control>) -> Vec<&'static str> {
    let (sequences, more): (&[&str], _) = match control {
        None => (&PAGE_KEYS, HOTKEYS),
        Some(control) if control.is(Flag::Multiline) => (&EDITOR_KEYS, ""),
        Some(_) => (&[], ""),
    };
    sequences.iter().copied().chain(SINGLE_KEYS.split(' ')).chain(more.split_whitespace()).collect()
}

/// The middle of each square of the grid.
pub(crate) fn points() -> Vec<Vec<[f32; 2]>> {
    let share = |index: u8| (f32::from(index) + 0.5) / f32::from(GRID_SIDE);
    (0..GRID_SIDE.pow(2)).map(|index| vec![[share(index % GRID_SIDE), share(index / GRID_SIDE)]]).collect()
}

/// [`STROKES`], and straight ones in eight directions: from the middle, to it, and through it.
pub(crate) fn strokes() -> Vec<Vec<[f32; 2]>> {
    let (shares, middle) = ([0.1, 0.5, 0.9], [0.5, 0.5]);
    let rim = shares.iter().flat_map(|y| shares.map(|x| [x, *y])).filter(|point| *point != middle);
    let straight =
        rim.flat_map(|end| [vec![middle, end], vec![end, middle], vec![end, middle, end.map(|it| 1.0 - it)]]);
    STROKES.iter().map(|stroke| stroke.to_vec()).chain(straight).collect()
}

impl Surface {
    /// The points of the viewport that lie at these shares of its width and height.
    pub fn points(&self, shares: &[[f32; 2]]) -> Vec<[u16; 2]> {
        let [left, top, width, height] = self.rect;
        shares.iter().map(|[x, y]| [(left + x * width) as u16, (top + y * height) as u16]).collect()
    }

    /// Whether none of `points` would hit a control of `page` that is forbidden, or that lies on top of it.
    pub fn is_clear(&self, page: &Page, points: &[[u16; 2]]) -> bool {
        let is_under = |control: &Control, [x, y]: [f32; 2]| {
            let [left, top, width, height] = control.rect;
            (left..=left + width).contains(&x) && (top..=top + height).contains(&y)
        };
        let area = |[_, _, width, height]: [f32; 4]| width * height;
        !page.controls.iter().any(|control| {
            let is_obstacle = control.is(Flag::Forbidden)
                || (control.overlay.is_some() && area(control.rect) < area(self.rect) * LARGEST_OBSTACLE);
            is_obstacle && points.iter().any(|point| is_under(control, point.map(f32::from)))
        })
    }
}

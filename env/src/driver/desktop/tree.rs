//! Reads the part of the accessibility tree that shows. The calls for all objects of one depth are in flight together.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::{BoxFuture, join_all};
use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::bus::{ACCESSIBLE, Bus, COMPONENT, Object, Reference};
use super::display::Frame;
use super::widget::{Kind, Rect, State, Widget, Window};
use crate::text::shorten;

const MOST_OBJECTS: usize = 4000;
const MOST_DEPTH: usize = 80;
/// Of a list's or table's children. Reading one makes the toolkit build an object for it.
const MOST_CELLS: i32 = 80;
/// Column headers come before the cells.
const MOST_HEADERS: i32 = 6;
/// The windows on top that are read. Others come back when these close.
const MOST_WINDOWS: usize = 3;
const LONGEST_TEXT: usize = 2000;
const TEXT: &str = "org.a11y.atspi.Text";

/// What never changes while an app runs.
#[derive(Default)]
pub(super) struct Known {
    kinds: Mutex<FxHashMap<Object, Kind>>,
    /// By app: whether it is GTK 4, which knows neither where its windows are nor what shows in them.
    is_gtk4: Mutex<FxHashMap<Object, bool>>,
}

struct Reader<'a> {
    bus: &'a Bus,
    known: &'a Known,
    is_gtk4: bool,
    frames: &'a [Frame],
    count: &'a AtomicUsize,
}

/// The windows in the app's order, and whether a limit cut them short. `frames` are the display's, from the bottom.
pub(super) async fn read(bus: &Bus, known: &Known, frames: &[Frame]) -> (Vec<Window>, bool) {
    let (count, mut found) = (AtomicUsize::new(0), Vec::new());
    for app in bus.apps().await {
        let reader = Reader { bus, known, is_gtk4: is_gtk4(bus, known, &app).await, frames, count: &count };
        let roots =
            join_all(bus.children(&app).await.into_iter().map(|object| reader.describe(object))).await;
        found.extend(roots.into_iter().flatten().map(|root| (root, reader.is_gtk4)));
    }
    let places = pair(&found.iter().map(|(root, _)| root).collect_vec(), frames);
    let lowest = places.iter().flatten().copied().k_largest(MOST_WINDOWS).min();
    let mut windows = Vec::new();
    for ((mut root, is_gtk4), place) in found.into_iter().zip(places) {
        let frame = place.map(|place| &frames[place]);
        let is_hidden = |own: usize| {
            let mut above = frames[own + 1..].iter().filter(|it| !it.is_popup);
            place < lowest || above.any(|it| frames[own].rect.within(it.rect) == frames[own].rect)
        };
        if place.map_or(!frames.iter().any(|it| it.is_popup), is_hidden) {
            continue;
        }
        Reader { bus, known, is_gtk4, frames, count: &count }.fill(&mut root, 0).await;
        if let Some(frame) = frame.filter(|_| is_gtk4) {
            root.move_to(frame.rect.middle());
            place_popups(&mut root, frames);
        }
        let is_modal = root.is(State::Modal) || frame.is_some_and(|frame| frame.is_modal);
        root.rect = frame.map_or(root.rect, |frame| frame.rect);
        windows.push(Window { root, shown_as: frame.map(|frame| frame.id).zip(place), is_modal });
    }
    (windows, count.into_inner() > MOST_OBJECTS)
}

/// For each root, the index of its frame. Nothing in the tree names that, so they are paired by title and box.
fn pair(roots: &[&Widget], frames: &[Frame]) -> Vec<Option<usize>> {
    let distance = |root: &Widget, Frame { rect, title, .. }: &Frame| {
        let size = (root.rect.width - rect.width).abs() + (root.rect.height - rect.height).abs();
        (*title != root.name, size, (root.rect.x - rect.x).abs() + (root.rect.y - rect.y).abs())
    };
    let pairs = (0..roots.len()).cartesian_product(0..frames.len());
    let (mut places, mut taken) = (vec![None; roots.len()], Vec::new());
    for (root, frame) in pairs.sorted_by_key(|(root, frame)| distance(roots[*root], &frames[*frame])) {
        let (has_other_title, size, _) = distance(roots[root], &frames[frame]);
        let fits =
            !frames[frame].is_popup && roots[root].kind != Kind::Menu && (!has_other_title || size < 40);
        if fits && places[root].is_none() && !taken.contains(&frame) {
            places[root] = Some(frame);
            taken.push(frame);
        }
    }
    places
}

/// GTK 4 gives a popover the place of its button. Its frame is the one of the same size.
fn place_popups(widget: &mut Widget, frames: &[Frame]) {
    let size = |rect: Rect| (rect.width, rect.height);
    match frames.iter().find(|frame| frame.is_popup && size(frame.rect) == size(widget.rect)) {
        Some(frame) => {
            widget.move_to(frame.rect.middle());
            widget.kind = Kind::Menu;
        }
        None => widget.children.iter_mut().for_each(|child| place_popups(child, frames)),
    }
}

/// GTK 4 names what has no name by its class, and gives a button's label twice: `_Save Save`.
fn gtk4_name(name: &str) -> &str {
    let halves = name.match_indices(' ').map(|(at, _)| (&name[..at], &name[at + 1..]));
    let once = halves.into_iter().find(|(first, second)| first.replace('_', "") == *second);
    if regex::regex!(r"^(Gtk|Adw)[A-Z]\w+$").is_match(name) {
        ""
    } else {
        once.map_or(name, |(_, second)| second)
    }
}

/// Qt gives a tool tip as the HTML that it was written in.
fn without_markup(name: &str) -> std::borrow::Cow<'_, str> {
    match regex::regex!(r"^<(html|qt|p|b|span|div)[ >]").is_match(name) {
        true => regex::regex!("<[^<>]*>").replace_all(name, " "),
        false => name.into(),
    }
}

async fn is_gtk4(bus: &Bus, known: &Known, app: &Object) -> bool {
    if let Some(is_gtk4) = known.is_gtk4.lock().get(app) {
        return *is_gtk4;
    }
    let read = async |name| {
        bus.property::<String>(app, "org.a11y.atspi.Application", name).await.unwrap_or_default()
    };
    let is_gtk4 =
        read("ToolkitName").await.eq_ignore_ascii_case("gtk") && read("Version").await.starts_with('4');
    known.is_gtk4.lock().insert(app.clone(), is_gtk4);
    is_gtk4
}

impl Reader<'_> {
    /// The object without its children, if it shows.
    async fn describe(&self, object: Object) -> Option<Widget> {
        if self.count.fetch_add(1, Ordering::Relaxed) > MOST_OBJECTS {
            return None;
        }
        let known = self.known.kinds.lock().get(&object).copied();
        if known == Some(Kind::Ignored) {
            return None;
        }
        let halves: Vec<u32> = self.bus.call(&object, ACCESSIBLE, "GetState", &()).await?;
        let states = halves.iter().take(2).rev().fold(0, |states, half| states << 32 | u64::from(*half));
        let mut widget = Widget { object, states, ..Widget::default() };
        if !widget.is(if self.is_gtk4 { State::Visible } else { State::Showing }) {
            return None;
        }
        widget.kind = match known {
            Some(kind) => kind,
            None => Kind::of(self.bus.call(&widget.object, ACCESSIBLE, "GetRole", &()).await?),
        };
        self.known.kinds.lock().insert(widget.object.clone(), widget.kind);
        let (rect, name, value) =
            tokio::join!(self.rect(&widget.object), self.name(&widget), self.value(&widget));
        (widget.kind != Kind::Ignored).then_some(Widget { rect, name, value, ..widget })
    }

    fn fill<'a>(&'a self, widget: &'a mut Widget, depth: usize) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let (objects, has_more) = self.children(widget, depth).await;
            let read = async |object| {
                let mut child = self.describe(object).await?;
                // Qt says that the list of a closed combo box shows.
                let is_open =
                    || self.frames.iter().any(|it| it.is_popup && it.rect.contains(child.rect.middle()));
                if widget.kind == Kind::Combo && child.kind.holds_rows() && !is_open() {
                    return None;
                }
                self.fill(&mut child, depth + 1).await;
                Some(child)
            };
            let children = join_all(objects.into_iter().map(read)).await;
            // A header may be hidden, but then it comes before all the rows.
            let is_row =
                |child: &Option<Widget>| child.as_ref().is_none_or(|it| it.kind != Kind::ColumnHeader);
            let rows = children.iter().filter(|it| widget.kind.holds_rows() && is_row(it)).collect_vec();
            let hidden = rows.iter().take_while(|it| it.is_none()).count();
            let ends_hidden = hidden < rows.len() && rows.last().is_some_and(|it| it.is_none());
            widget.has_more = [has_more[0] || hidden > MOST_HEADERS as usize, has_more[1] || ends_hidden];
            widget.children = children.into_iter().flatten().collect();
        })
    }

    /// Those that may show, and whether there are more before and after them.
    async fn children(&self, widget: &Widget, depth: usize) -> (Vec<Object>, [bool; 2]) {
        let (bus, object) = (self.bus, &widget.object);
        // A closed menu of GTK 3 shows, and has all its items as children.
        let is_closed =
            widget.kind == Kind::Menu && widget.is(State::Selectable) && !widget.is(State::Selected);
        if depth > MOST_DEPTH || is_closed || matches!(widget.kind, Kind::Label | Kind::Image | Kind::Slider)
        {
            return Default::default();
        }
        let count = match widget.kind.holds_rows() {
            true => bus.property(object, ACCESSIBLE, "ChildCount").await.unwrap_or(0),
            false => 0,
        };
        if count <= MOST_CELLS {
            return (bus.children(object).await, [false; 2]);
        }
        let point = (widget.rect.x + 8, widget.rect.y + 32, u32::from(self.is_gtk4));
        let first = match bus.call::<Reference>(object, COMPONENT, "GetAccessibleAtPoint", &point).await {
            Some(cell) => bus.call(&cell.into(), ACCESSIBLE, "GetIndexInParent", &()).await.unwrap_or(0),
            None => 0,
        };
        let first = (first - MOST_HEADERS).clamp(MOST_HEADERS, count);
        let indices = (0..MOST_HEADERS).chain(first..count.min(first + MOST_CELLS));
        let child =
            async |index: i32| bus.call::<Reference>(object, ACCESSIBLE, "GetChildAtIndex", &index).await;
        let children = join_all(indices.map(child)).await.into_iter().flatten().map(Object::from).collect();
        (children, [first > MOST_HEADERS, first + MOST_CELLS < count])
    }

    async fn rect(&self, object: &Object) -> Rect {
        // 0 asks for the place on the screen, and 1 for that in the window.
        let extents = self.bus.call(object, COMPONENT, "GetExtents", &u32::from(self.is_gtk4)).await;
        extents.map(|(x, y, width, height)| Rect::new(x, y, width, height)).unwrap_or_default()
    }

    /// An icon's button often has only a tool tip.
    async fn name(&self, widget: &Widget) -> String {
        let is_control = !matches!(widget.kind, Kind::Group | Kind::Label | Kind::Cell | Kind::ScrollPane);
        for property in ["Name", "Description"].into_iter().take(1 + usize::from(is_control)) {
            let name: String =
                self.bus.property(&widget.object, ACCESSIBLE, property).await.unwrap_or_default();
            let name = if self.is_gtk4 { gtk4_name(&name) } else { &name };
            if !name.trim().is_empty() {
                return shorten(&without_markup(name).split_whitespace().join(" "), LONGEST_TEXT);
            }
        }
        String::new()
    }

    async fn value(&self, Widget { object, kind, .. }: &Widget) -> String {
        if *kind == Kind::Slider {
            let value: Option<f64> = self.bus.property(object, "org.a11y.atspi.Value", "CurrentValue").await;
            return value.map(|value| value.to_string()).unwrap_or_default();
        }
        if !kind.holds_text() {
            return String::new();
        }
        let length = self
            .bus
            .property(object, TEXT, "CharacterCount")
            .await
            .unwrap_or(0)
            .clamp(0, LONGEST_TEXT as i32);
        if *kind == Kind::Password || length == 0 {
            return "•".repeat(length as usize);
        }
        self.bus.call(object, TEXT, "GetText", &(0, length)).await.unwrap_or_default()
    }
}

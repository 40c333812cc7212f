//! Turns windows into a [`Page`]. The first window is the page itself, and dialogs, menus and further windows are overlays.

use std::hash::Hasher;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::bus::Object;
use super::controls::{self, text_in};
use super::forms;
use super::widget::{Kind, Rect, State, Widget, Window};
use crate::page::{Cell, Control, Flag, Node, NodeKind, Overlay, Page, Role, Scroll, Surface};
use crate::text::{StableHasher, fold_variable_parts, shorten};

const OVERLAY_TEXT_LENGTH: usize = 200;
const LEAST_SURFACE: i32 = 100;

/// What input to a control needs. A control's handle is an index in a list of these.
#[derive(Debug, Clone)]
pub(super) struct Target {
    pub object: Object,
    pub point: [i32; 2],
    /// The window that must be on top first.
    pub frame: Option<u32>,
    /// Whether it is the entry of a closed submenu.
    pub opens_menu: bool,
}

/// Where in the tree a widget stands.
#[derive(Clone, Default)]
struct Place<'a> {
    path: String,
    parent: Option<usize>,
    clip: Rect,
    overlay: Option<usize>,
    /// The index of the open menu or list of choices that holds it.
    popup: Option<usize>,
    /// The nearest kind around it that is no mere group.
    around: Kind,
    is_in_bar: bool,
    /// Whether a control around it has its labels for a name.
    is_named: bool,
    row: &'a str,
    window: usize,
}

#[derive(Default)]
struct Builder {
    page: Page,
    screen: Rect,
    /// For each control: its object, its window's index and its popup's.
    owners: Vec<(Object, usize, Option<usize>)>,
    popups: Vec<Rect>,
    seen: FxHashSet<Object>,
    texts: Vec<String>,
}

pub(super) fn build(windows: &[Window], screen: Rect) -> (Page, Vec<Target>) {
    let mut builder = Builder { screen, ..Builder::default() };
    let main = windows.iter().position(|it| it.shown_as.is_some() && it.root.kind == Kind::Group);
    let main = main.or(windows.iter().position(|it| it.shown_as.is_some()));
    let mut order = (0..windows.len()).collect_vec();
    // A menu may be listed both in its window and by itself.
    order.sort_by_key(|index| (Some(*index) != main, windows[*index].shown_as.is_none()));
    for index in order {
        builder.add_window(&windows[index], index, Some(index) == main);
    }
    let targets = builder.cover(windows);
    let top = windows.iter().max_by_key(|window| window.shown_as.map(|(_, place)| place));
    let [_, _, width, height] = screen.floats();
    let mut page = Page {
        title: top.map(|window| window.root.name.clone()).unwrap_or_default(),
        text: builder.texts.iter().flat_map(|text| text.split_whitespace()).join(" "),
        scroll: Scroll { top: 0.0, document_height: height, width, height },
        ..builder.page
    };
    forms::name_by_labels(&mut page);
    forms::group(&mut page);
    (page, targets)
}

impl Builder {
    fn add_window(&mut self, Window { root, shown_as, is_modal }: &Window, window: usize, is_main: bool) {
        let mut place = Place { clip: self.screen, window, ..Place::default() };
        if shown_as.is_none() {
            // GTK 3 wraps a menu in a window, and a tool tip too.
            let has_choices = root.all().any(|it| it.kind == Kind::Menu || it.kind.holds_rows());
            if has_choices && !root.all().skip(1).any(|it| self.seen.contains(&it.object)) {
                self.open_popup(root, &mut place);
                self.add_children(root, &place);
            }
            return;
        }
        let is_dialog = root.kind != Kind::Group || *is_modal;
        // A main window's title changes with its document.
        place.path =
            if is_dialog { format!("dialog[{}]", fold_variable_parts(&root.name)) } else { "window".into() };
        place.clip = root.rect.within(self.screen);
        if !is_main {
            let text = shorten(format!("{} {}", root.name, text_in(root)).trim(), OVERLAY_TEXT_LENGTH);
            place.overlay = Some(self.page.overlays.len());
            self.page.overlays.push(Overlay {
                text,
                modal: *is_modal,
                invited: true,
                alert: root.kind == Kind::Alert,
            });
            place.parent = Some(self.add_node(
                if is_dialog { NodeKind::Dialog } else { NodeKind::Group },
                "",
                root.rect,
                &place,
            ));
        }
        if root.kind == Kind::Alert {
            self.add_message(root);
        }
        self.add_children(root, &place);
    }

    fn open_popup(&mut self, widget: &Widget, place: &mut Place) {
        let boxes = widget.children.iter().map(|child| child.rect).filter(|rect| !rect.is_empty());
        (place.popup, place.overlay) = (Some(self.popups.len()), Some(self.page.overlays.len()));
        (place.clip, place.is_in_bar, place.is_named, place.around) = (self.screen, false, false, Kind::Menu);
        self.popups.push(boxes.reduce(Rect::around).unwrap_or_default());
        let text = shorten(
            &widget.all().map(|it| it.name.as_str()).filter(|it| !it.is_empty()).join(" "),
            OVERLAY_TEXT_LENGTH,
        );
        self.page.overlays.push(Overlay { text, modal: true, invited: true, alert: false });
    }

    fn add_children(&mut self, widget: &Widget, place: &Place) {
        if widget.kind == Kind::Table {
            return self.add_rows(widget, place);
        }
        for (index, child) in widget.children.iter().enumerate() {
            self.add(child, index, place);
        }
    }

    fn add(&mut self, widget: &Widget, index: usize, outer: &Place) {
        if !self.seen.insert(widget.object.clone()) {
            return;
        }
        let (mut place, rect) = (outer.clone(), widget.rect.within(outer.clip));
        let role = controls::role_of(widget, outer.around).filter(|_| !rect.is_empty());
        self.page.loading |= widget.is(State::Busy);
        if widget.kind != Kind::Group {
            place.path = format!("{}>{}", place.path, widget.kind.tag());
            place.around = widget.kind;
        }
        match role {
            Some(role) => {
                let node = self.add_control(widget, role, rect, index, &place);
                place.is_named = !matches!(role, Role::Tab | Role::Pane | Role::Option);
                place.parent = if role == Role::Option { Some(node) } else { place.parent };
            }
            None if !rect.is_empty() && !place.is_named => self.add_content(widget, rect, &mut place),
            None => {}
        }
        let is_list_of_combo = widget.kind.holds_rows() && outer.around == Kind::Combo;
        let is_popup = widget.kind == Kind::Menu || is_list_of_combo || widget.is(State::Modal);
        if is_popup && !widget.children.is_empty() {
            self.open_popup(widget, &mut place);
        }
        if matches!(widget.kind, Kind::Menu | Kind::MenuItem) && role.is_some() {
            place.path = format!("{}[{}]", place.path, fold_variable_parts(&widget.name));
        }
        if widget.kind.scrolls() && !widget.rect.is_empty() {
            place.clip = widget.rect.within(place.clip);
        }
        place.is_in_bar |= matches!(widget.kind, Kind::MenuBar | Kind::ToolBar);
        self.add_children(widget, &place);
    }

    /// A table's children are its cells. The first of each row that reads anything stands for the row.
    fn add_rows(&mut self, table: &Widget, outer: &Place) {
        let shown = table.children.iter().filter(|cell| !cell.rect.within(outer.clip).is_empty());
        let (cells, others): (Vec<_>, Vec<_>) =
            shown.partition(|it| matches!(it.kind, Kind::Cell | Kind::ColumnHeader));
        for (number, (_, row)) in cells.into_iter().chunk_by(|cell| cell.rect.y).into_iter().enumerate() {
            let row = row.map(|cell| (cell, text_in(cell))).collect_vec();
            let text = row.iter().map(|(_, text)| text).join(" ");
            let is_head = row[0].0.kind == Kind::ColumnHeader;
            let path = format!("{}>{}", outer.path, if is_head { "head" } else { "tr" });
            let mut place = Place { path, row: text.trim(), ..outer.clone() };
            let rect = row.iter().map(|(cell, _)| cell.rect).reduce(Rect::around).unwrap_or_default();
            place.parent = Some(self.add_node(NodeKind::Row, "", rect, &place));
            let first = row.iter().position(|(_, text)| !text.is_empty());
            for (column, (cell, text)) in row.iter().enumerate() {
                self.seen.insert(cell.object.clone());
                let is_control = !text.is_empty() && (is_head || first == Some(column));
                let place = Place { path: format!("{}>{column}", place.path), ..place.clone() };
                let rect = cell.rect.within(place.clip);
                let node = self.add_node(NodeKind::Cell, if is_control { "" } else { text }, rect, &place);
                self.page.content[node].cell =
                    Some(Cell { row: number as u32, column: column as u32, header: is_head });
                if is_control {
                    let role = if is_head { Role::Button } else { Role::Option };
                    self.add_control(cell, role, rect, column, &Place { parent: Some(node), ..place });
                }
            }
        }
        others.into_iter().enumerate().for_each(|(index, other)| self.add(other, index, outer));
    }

    fn add_control(&mut self, widget: &Widget, role: Role, rect: Rect, index: usize, place: &Place) -> usize {
        let mut control = Control {
            rect: rect.floats(),
            path: place.path.clone(),
            context: place.row.to_owned(),
            overlay: place.overlay,
            handle: self.owners.len() as u32,
            ..controls::describe(widget, role)
        };
        // Nothing else tells one icon's button from the next.
        if control.name.is_empty() && role == Role::Button {
            control.path = format!("{}:{index}", control.path);
        }
        control.flags.set(Flag::Navigation, place.is_in_bar);
        let node = self.add_node(NodeKind::Control, "", rect, place);
        self.page.content[node].control = Some(self.page.controls.len());
        self.texts.extend((!matches!(role, Role::Textbox | Role::Pane)).then(|| control.name.clone()));
        self.page.controls.push(control);
        self.owners.push((widget.object.clone(), place.window, place.popup));
        node
    }

    fn add_content(&mut self, widget: &Widget, rect: Rect, place: &mut Place) {
        let (kind, text) = match widget.kind {
            Kind::Label => (NodeKind::Text, widget.name.as_str()),
            Kind::Text => (NodeKind::Text, widget.value.as_str()),
            Kind::Heading => (NodeKind::Heading, widget.name.as_str()),
            Kind::Image => (NodeKind::Picture, widget.name.as_str()),
            Kind::Canvas => (NodeKind::Canvas, ""),
            Kind::Alert | Kind::Status => (NodeKind::Message, widget.name.as_str()),
            Kind::Table => (NodeKind::Table, ""),
            Kind::List => (NodeKind::List, ""),
            Kind::MenuBar | Kind::ToolBar => (NodeKind::Navigation, ""),
            Kind::Group if widget.children.len() > 1 => (NodeKind::Group, ""),
            _ => return,
        };
        if kind == NodeKind::Text && text.trim().is_empty() {
            return;
        }
        if widget.kind == Kind::Alert {
            self.add_message(widget);
        }
        if kind == NodeKind::Canvas && rect.width.min(rect.height) >= LEAST_SURFACE {
            self.page.surfaces.push(Surface { rect: rect.floats(), path: place.path.clone() });
        }
        place.parent = Some(self.add_node(kind, text, rect, place));
    }

    /// An alert may ask a question or report a success. Its title or its icon says whether it is an error.
    fn add_message(&mut self, alert: &Widget) {
        let is_error = alert
            .all()
            .any(|it| regex::regex!(r"(?i)\b(error|warning|critical|failed)\b").is_match(&it.name));
        let messages = if is_error { &mut self.page.errors } else { &mut self.page.notices };
        messages.extend(Some(shorten(&text_in(alert), OVERLAY_TEXT_LENGTH)).filter(|text| !text.is_empty()));
    }

    fn add_node(&mut self, kind: NodeKind, text: &str, rect: Rect, place: &Place) -> usize {
        let mut hasher = *StableHasher::default().text(&place.path).text(kind.name());
        let own_place = hasher.finish() as u32;
        let index = self.page.content.iter().filter(|node| node.parent == place.parent).count() as u32;
        let outer = place.parent.map_or(0, |parent| self.page.content[parent].spot);
        self.texts.extend((kind != NodeKind::Picture).then(|| text.to_owned()));
        self.page.content.push(Node {
            kind,
            parent: place.parent,
            text: text.to_owned(),
            rect: rect.floats(),
            in_view: true,
            spot: hasher.number(outer.into()).number(index.into()).finish() as u32,
            place: own_place,
            index,
            ..Node::default()
        });
        self.page.content.len() - 1
    }

    /// Flags what an open menu, a modal dialog or a window on top keeps input from.
    fn cover(&mut self, windows: &[Window]) -> Vec<Target> {
        let height = |window: &Window| window.shown_as.map(|(_, place)| place);
        let modal = windows.iter().filter(|window| window.is_modal).filter_map(height).max();
        let mut targets = Vec::new();
        for (control, (object, window, popup)) in self.page.controls.iter_mut().zip(&self.owners) {
            let [x, y, width, tall] = control.rect;
            // The middle of a combo box may be a field.
            let inset =
                if control.path.contains("combo") && control.role == Role::Button { 12.0 } else { width };
            let point = [(x + width - inset.min(width / 2.0)) as i32, (y + tall / 2.0) as i32];
            let own = height(&windows[*window]);
            let is_under = |other: &Window| height(other) > own && other.root.rect.contains(point);
            let is_covered = match popup {
                Some(own) => self.popups[own + 1..].iter().any(|later| later.contains(point)),
                None => !self.popups.is_empty() || own < modal || windows.iter().any(is_under),
            };
            control.flags.set(Flag::Covered, is_covered);
            let frame = windows[*window].shown_as.filter(|_| popup.is_none()).map(|(id, _)| id);
            let opens_menu =
                popup.is_some() && control.path.ends_with(">menu") && !control.is(Flag::Expanded);
            targets.push(Target { object: object.clone(), point, frame, opens_menu });
        }
        if modal.is_some() || !self.popups.is_empty() {
            self.page.surfaces.clear();
        }
        targets
    }
}

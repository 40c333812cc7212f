//! Which widgets are controls, and what is true of each.

use itertools::Itertools;

use super::widget::{Kind, State, Widget};
use crate::page::{Control, Field, Flag, Role};
use crate::text::shorten;

const NAME_LENGTH: usize = 100;

/// `around` is the nearest kind around `widget` that is no mere group.
pub(super) fn role_of(widget: &Widget, around: Kind) -> Option<Role> {
    let holds = |is_wanted: fn(Kind) -> bool| widget.all().skip(1).any(|it| is_wanted(it.kind));
    Some(match widget.kind {
        // GTK 4 wraps a menu's button in another, and a field in another.
        Kind::Button | Kind::Toggle | Kind::Combo
            if holds(|it| matches!(it, Kind::Button | Kind::Toggle)) =>
        {
            return None;
        }
        Kind::Text | Kind::Spin | Kind::Password if holds(Kind::holds_text) => return None,
        // The choices of a combo box are drawn by the app, and exist only while it is open.
        Kind::Button | Kind::Toggle | Kind::Combo | Kind::ColumnHeader => Role::Button,
        Kind::Checkbox => Role::Checkbox,
        Kind::Radio => Role::Radio,
        Kind::Link => Role::Link,
        Kind::Tab => Role::Tab,
        Kind::Slider => Role::Slider,
        Kind::Item | Kind::Cell => Role::Option,
        Kind::MenuItem | Kind::CheckMenuItem => Role::MenuItem,
        // In GTK 3 one object is both the entry and the menu that it opens.
        Kind::Menu if widget.is(State::Selectable) && around != Kind::Combo => Role::MenuItem,
        Kind::Text | Kind::Spin | Kind::Password
            if widget.is(State::Editable) && !widget.is(State::ReadOnly) =>
        {
            Role::Textbox
        }
        kind if kind.scrolls() && more_in(widget).contains(&true) => Role::Pane,
        _ => return None,
    })
}

/// All of the control but its place.
pub(super) fn describe(widget: &Widget, role: Role) -> Control {
    let is_row = role == Role::Option;
    let is_multiline = role == Role::Textbox && widget.is(State::Multiline);
    let is_checked = widget.is(State::Checked)
        || (widget.is(State::Pressed) && role != Role::MenuItem)
        || (widget.is(State::Selected) && matches!(role, Role::Tab | Role::Option));
    let is_open = widget.all().skip(1).any(|it| it.kind == Kind::Menu)
        || (widget.kind == Kind::Menu && !widget.children.is_empty());
    let [has_above, has_below] = if role == Role::Pane { more_in(widget) } else { [false; 2] };
    let flags = [
        (Flag::InView, true),
        (Flag::Clicks, role != Role::Pane),
        (Flag::DoubleClicks, is_row),
        (Flag::RightClicks, is_row || is_multiline || role == Role::Tab),
        (Flag::Disabled, !widget.is(State::Sensitive)),
        (Flag::Focused, widget.is(State::Focused)),
        (Flag::Required, widget.is(State::Required)),
        (Flag::Invalid, widget.is(State::Invalid)),
        (Flag::Checked, is_checked),
        (Flag::Expanded, widget.is(State::Expanded) || (is_open && role != Role::Tab)),
        (Flag::Submit, widget.is(State::Default)),
        (Flag::Multiline, is_multiline),
        (
            Flag::Empty,
            if role == Role::Textbox {
                widget.value.is_empty()
            } else {
                role == Role::Checkbox && !is_checked
            },
        ),
        (Flag::ScrollsUp, has_above),
        (Flag::ScrollsDown, has_below),
    ];
    let kind = match widget.kind {
        Kind::Slider => "range",
        Kind::Spin => "number",
        Kind::Password => "password",
        _ if is_multiline => "textarea",
        _ => "text",
    };
    let name = match widget.kind {
        // Its name would be whatever was typed.
        Kind::Combo if widget.children.iter().any(|it| it.kind.holds_text()) => "",
        _ if widget.name.is_empty() && !matches!(role, Role::Pane | Role::Textbox) => &text_in(widget),
        _ => &widget.name,
    };
    Control {
        role,
        name: shorten(name, NAME_LENGTH),
        value: widget.value.clone(),
        flags: flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect(),
        field: matches!(role, Role::Textbox | Role::Slider)
            .then(|| Field { kind: kind.into(), ..Field::default() }.into()),
        ..Control::default()
    }
}

/// What its labels and cells read.
pub(super) fn text_in(widget: &Widget) -> String {
    let texts = widget.all().filter(|it| matches!(it.kind, Kind::Label | Kind::Cell | Kind::ColumnHeader));
    texts.map(|it| it.name.as_str()).filter(|text| !text.is_empty()).dedup().join(" ")
}

/// Whether there is more above and below what shows of it.
fn more_in(pane: &Widget) -> [bool; 2] {
    fn boxes<'a>(widget: &'a Widget, all: &mut Vec<&'a Widget>) {
        for child in widget.children.iter().filter(|child| child.kind != Kind::Menu) {
            all.push(child);
            if !child.kind.scrolls() {
                boxes(child, all);
            }
        }
    }
    let mut inner = Vec::new();
    boxes(pane, &mut inner);
    let placed = || inner.iter().map(|it| it.rect).filter(|rect| !rect.is_empty());
    [
        pane.has_more[0] || placed().any(|rect| rect.y < pane.rect.y - 4),
        pane.has_more[1] || placed().any(|rect| rect.bottom() > pane.rect.bottom() + 4),
    ]
}

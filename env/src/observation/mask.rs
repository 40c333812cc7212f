//! Which actions can be taken now.

use ndarray::Array1;

use super::arguments::copyable;
use super::slots::{drop_targets, is_writable, strokes_on, takes_keys};
use super::view::{Item, View};
use crate::action::{Action, PageVerb, Verb};
use crate::config::Config;
use crate::page::{Control, Flag, Role};

pub(super) fn of(view: &View, config: &Config) -> Array1<i8> {
    let layout = config.layout();
    let mut mask = Array1::zeros(layout.action_count(config.slots));
    let mut allow = |action: Action| layout.index(action).into_iter().for_each(|index| mask[index] = 1);
    if view.pending.is_some() {
        (1..view.slots.len()).for_each(|slot| allow(Action::Slot(slot, Verb::Pick)));
        return mask;
    }
    // A shortcut may do what a button on the `avoid` list does, and nothing tells which.
    let is_allowed =
        |name: &str, presses_keys: bool| config.allows_verb(name) && !(presses_keys && config.avoids_more());
    for verb in layout.page_verbs.iter().copied() {
        if verb == PageVerb::Wait
            || (is_allowed(verb.name(), verb == PageVerb::Shortcut) && page_takes(view, verb))
        {
            allow(Action::Page(verb));
        }
    }
    let verbs: Vec<Verb> =
        layout.verbs.iter().copied().filter(|verb| is_allowed(verb.name(), *verb == Verb::Press)).collect();
    for (slot, held) in view.slots.iter().enumerate() {
        let takes = |verb: &&Verb| match (&held.item, **verb) {
            (Item::Control(index), verb) => {
                view.page.controls[*index].usable() && control_takes(view, *index, verb, layout.content)
            }
            (Item::Surface(index), verb @ (Verb::Point | Verb::Draw)) => {
                strokes_on(&view.page, *index, verb).next().is_some()
            }
            _ => false,
        };
        verbs.iter().filter(takes).for_each(|verb| allow(Action::Slot(slot, *verb)));
    }
    mask
}

/// Only a layout that `reads_content` knows numbers, and so can set a slider to one.
fn control_takes(view: &View, index: usize, verb: Verb, reads_content: bool) -> bool {
    let control = &view.page.controls[index];
    let writable = is_writable(control);
    let filled = writable && !control.is(Flag::Empty);
    match verb {
        Verb::Click => control.is(Flag::Clicks) && takes_click(control),
        // Under a goal the text is one of its spans, so it must have one.
        Verb::Type => {
            (writable || (reads_content && control.role == Role::Slider))
                && view.goal.as_ref().is_none_or(|goal| goal.contains(char::is_alphanumeric))
        }
        Verb::TypeEdge => writable,
        Verb::Clear => filled,
        Verb::Enter => {
            filled
                && !view.page.forbids_enter_in(control)
                && (!control.is(Flag::Multiline) || control.is(Flag::Focused))
        }
        Verb::Select => control.choices().next().is_some(),
        Verb::DoubleClick => control.is(Flag::DoubleClicks),
        Verb::RightClick => control.is(Flag::RightClicks),
        Verb::Hover => control.is(Flag::Hovers),
        Verb::Upload => control.role == Role::File,
        Verb::Drag => control.is(Flag::Drags) && drop_targets(&view.page, index).next().is_some(),
        Verb::PaneDown => control.is(Flag::ScrollsDown),
        Verb::PaneUp => control.is(Flag::ScrollsUp),
        Verb::Copy => writable && copyable(&view.page, index).next().is_some(),
        Verb::Press => takes_keys(control) || control.is(Flag::Touches),
        _ => false,
    }
}

fn takes_click(control: &Control) -> bool {
    match control.role {
        Role::Select | Role::Slider | Role::File => false,
        Role::Textbox => !control.is(Flag::Focused),
        Role::Radio => !control.is(Flag::Checked),
        _ => true,
    }
}

fn page_takes(view: &View, verb: PageVerb) -> bool {
    let page = &view.page;
    let focused = page.controls.iter().find(|control| control.is(Flag::Focused) && control.usable());
    let focused_is = |roles: &[Role]| focused.is_some_and(|control| roles.contains(&control.role));
    let is_open = |control: &Control| control.is(Flag::Expanded) || control.role == Role::MenuItem;
    let suggests = focused_is(&[Role::Textbox]) && page.controls.iter().any(|c| c.role == Role::Option);
    let modal = page.overlays.iter().any(|overlay| overlay.modal);
    match verb {
        PageVerb::Wait | PageVerb::Reload => true,
        PageVerb::Shortcut => !page.controls.iter().any(|it| it.is(Flag::Focused) && it.is(Flag::Forbidden)),
        PageVerb::ScrollDown => {
            !modal && page.scroll.top + page.scroll.height + 1.0 < page.scroll.document_height
        }
        PageVerb::ScrollUp => !modal && page.scroll.top > 0.0,
        PageVerb::Back => page.can_go_back,
        PageVerb::Escape => {
            let covered = page.controls.iter().any(|control| control.is(Flag::Covered));
            !page.overlays.is_empty()
                || covered
                || focused_is(&[Role::Textbox])
                || focused.is_some_and(is_open)
        }
        PageVerb::Tab => focused_is(&[Role::Textbox, Role::Select]),
        PageVerb::ArrowDown | PageVerb::ArrowUp => {
            suggests || focused.is_some_and(is_open) || focused_is(&[Role::Option])
        }
        PageVerb::ArrowLeft | PageVerb::ArrowRight => focused_is(&[Role::Tab, Role::MenuItem, Role::Option]),
    }
}

//! Which actions can be taken now.

use ndarray::Array1;

use super::slots::drop_targets;
use super::view::{Item, View};
use crate::action::{Action, PageVerb, Verb};
use crate::config::Config;
use crate::page::{Control, Flag, Role};

pub(super) fn of(view: &View, config: &Config) -> Array1<i8> {
    let mut mask = Array1::zeros(Action::count(config.slots));
    let mut allow = |action: Action| mask[action.index()] = 1;
    if view.pending.is_some() {
        (1..view.slots.len()).for_each(|slot| allow(Action::Slot(slot, Verb::Pick)));
        return mask;
    }
    for verb in PageVerb::ALL.iter().copied() {
        if verb == PageVerb::Wait || (config.allows_verb(verb.name()) && page_takes(view, verb)) {
            allow(Action::Page(verb));
        }
    }
    let verbs: Vec<Verb> = Verb::ALL.iter().copied().filter(|verb| config.allows_verb(verb.name())).collect();
    for (slot, held) in view.slots.iter().enumerate() {
        let Item::Control(index) = held.item else { continue };
        if view.page.controls[index].usable() {
            let taken = verbs.iter().filter(|verb| control_takes(view, index, **verb));
            taken.for_each(|verb| allow(Action::Slot(slot, *verb)));
        }
    }
    mask
}

fn control_takes(view: &View, index: usize, verb: Verb) -> bool {
    let control = &view.page.controls[index];
    let writable =
        control.role == Role::Textbox && control.field.as_ref().is_none_or(|f| f.kind != "readonly");
    let filled = writable && !control.is(Flag::Empty);
    match verb {
        Verb::Click => control.is(Flag::Clicks) && takes_click(control),
        // Under a goal the text is one of its spans, so it must have one.
        Verb::Type => writable && view.goal.as_ref().is_none_or(|goal| goal.contains(char::is_alphanumeric)),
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
        Verb::Pick => false,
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

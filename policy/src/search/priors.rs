//! How promising an action is before it has been tried.

use domgym_env::{Control, Flag, Role, Verb, View, local_part};

use crate::rules::names_a_language;

/// In another language every control seems new, and no rule can read it.
pub(super) const LANGUAGE_PRIOR: f32 = 0.02;

/// From 0 to 1. `option` is that of a select.
pub(super) fn prior(view: &View, control: &Control, verb: Verb, option: &str) -> f32 {
    match verb {
        // Typing focuses a field too, so a click adds only what a picker would show.
        Verb::Click if control.role == Role::Textbox => 0.1,
        Verb::Click if switches_language(view, control) => LANGUAGE_PRIOR,
        Verb::Select if names_a_language(option) => LANGUAGE_PRIOR,
        Verb::Click if only_reloads(view, control) => 0.25,
        // A form is best submitted after it has been filled.
        Verb::Click if control.is(Flag::Submit) && form_has_fields(view, control) => 0.45,
        Verb::Click | Verb::Type | Verb::Upload | Verb::Select => 1.0,
        Verb::DoubleClick | Verb::RightClick | Verb::Drag => 0.6,
        Verb::Hover | Verb::Enter | Verb::TypeEdge => 0.3,
        Verb::PaneDown => 0.2,
        Verb::Clear | Verb::PaneUp | Verb::Pick => 0.05,
        // Gestures have scores of their own.
        _ => 0.0,
    }
}

pub(super) fn form_has_fields(view: &View, control: &Control) -> bool {
    view.page
        .form_of(control)
        .any(|it| matches!(it.role, Role::Textbox | Role::Select | Role::File | Role::Radio))
}

fn switches_language(view: &View, control: &Control) -> bool {
    let other = control.href.as_deref().and_then(language_in);
    other.is_some_and(|other| Some(other) != language_in(&view.page.url)) || names_a_language(&control.name)
}

/// The code in `/lang/de` or `?locale=pt_BR`.
fn language_in(url: &str) -> Option<&str> {
    let mut parts = local_part(url).split(['/', '?', '&', '=', '#']);
    parts.find(|part| matches!(*part, "lang" | "language" | "locale" | "hl"))?;
    parts.next().filter(|code| code.split(['-', '_']).next().is_some_and(|first| first.len() == 2))
}

/// Unless a script takes it over.
fn only_reloads(view: &View, control: &Control) -> bool {
    let url = &view.page.url;
    control.role == Role::Link && control.href.as_ref() == Some(url) && !url.contains('#')
}

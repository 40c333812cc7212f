//! How much an action promises before it is tried.

use domgym_env::{Control, Flag, Role, Verb, View, local_part};
use domgym_policy::names_a_language;

/// In another language every control seems new, and no rule can read it.
const LANGUAGE_WEIGHT: f32 = 0.02;

/// From 0 to 1. `option` is that of a select.
pub fn weight_of(view: &View, control: &Control, verb: Verb, option: &str) -> f32 {
    match verb {
        // Typing focuses a field too, so a click adds only what a picker would show.
        Verb::Click if control.role == Role::Textbox => 0.1,
        Verb::Click if switches_language(view, control) => LANGUAGE_WEIGHT,
        Verb::Select if names_a_language(option) => LANGUAGE_WEIGHT,
        Verb::Click if only_reloads(view, control) => 0.25,
        // A form is best submitted after it has been filled.
        Verb::Click if control.is(Flag::Submit) && has_fields(view, control.form) => 0.45,
        Verb::Click | Verb::Type | Verb::Upload | Verb::Select => 1.0,
        Verb::DoubleClick | Verb::RightClick | Verb::Drag => 0.6,
        Verb::Hover | Verb::Enter | Verb::TypeEdge => 0.3,
        Verb::PaneDown => 0.2,
        Verb::Clear | Verb::PaneUp | Verb::Pick => 0.05,
    }
}

pub fn has_fields(view: &View, form: Option<u32>) -> bool {
    let is_field = |role| matches!(role, Role::Textbox | Role::Select | Role::File | Role::Radio);
    view.page.controls.iter().any(|control| control.form == form && is_field(control.role))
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

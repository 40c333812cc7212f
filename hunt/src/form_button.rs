//! Which button sends a form.

use domgym_env::{Control, Flag, Page, Role};
use regex::regex;

use crate::experiments::words;

/// The button that stores the form of field `index`. That of a dialog may stand outside the form.
pub fn button_of(page: &Page, index: usize) -> Option<usize> {
    let field = &page.controls[index];
    let rank = |(at, it): (usize, &Control)| {
        let is_plain = regex!(r"(?i)^(save|submit|confirm|ok|done|update|create|publish|post|send)\b")
            .is_match(&it.name);
        let says_so = is_plain
            || ((words::saves(&it.name) || words::makes(&it.name)) && it.name.split(' ').count() < 4);
        let is_own = it.form == field.form && (it.form.is_some() || it.overlay == field.overlay);
        let sends = match is_own {
            true => {
                (it.is(Flag::Submit) && !words::does_not_save(&it.name))
                    || (says_so && (is_plain || at > index))
            }
            false => it.form.is_none() && it.overlay.is_some() && words::saves(&it.name),
        };
        let is_button = it.role == Role::Button || (!is_own && it.role == Role::Link);
        (sends && is_button && !it.is(Flag::Covered) && !it.is(Flag::Forbidden))
            .then(|| (!is_own, !it.is(Flag::Submit), !is_plain, !says_so, it.name.len(), at))
    };
    page.controls.iter().enumerate().filter_map(rank).min().map(|(.., at)| at)
}

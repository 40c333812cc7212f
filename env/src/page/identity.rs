//! When two controls are the same one, and when two pages are the same state.

use std::hash::Hasher;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::address::{address_shape, local_part};
use crate::page::{Control, ControlId, Flag, Page, Role};
use crate::text::{StableHasher, fold_variable_parts};

/// Gives each control its id and its family.
pub(crate) fn assign_ids(page: &mut Page) {
    let mut namesakes: FxHashMap<u64, u64> = FxHashMap::default();
    for control in &mut page.controls {
        let link = control.href.as_deref().map(local_part).unwrap_or_default();
        let mut hasher = StableHasher::default();
        hasher.text(control.role.name()).text(&control.path);
        control.place = hasher.finish() as u32;

        let mut family = hasher;
        match control.role {
            Role::Link if is_anchor_in(&page.url, link) => family.text("#"),
            Role::Link if link.len() > 1 && !link.ends_with('#') => family.text(&address_shape(link)),
            Role::Checkbox | Role::Clickable if is_in_row(control) => &mut family,
            _ => family.text(&fold_variable_parts(&control.name)),
        };
        control.family = family.finish() as u32;

        hasher.text(&control.name).text(link.split('?').next().unwrap_or_default());
        // A field's row reads differently as it is filled in.
        if is_in_row(control) && control.field.is_none() && control.role != Role::Select {
            hasher.text(&control.context);
        }
        let earlier = namesakes.entry(hasher.finish()).or_default();
        control.id = ControlId(hasher.number(*earlier).finish() as u32);
        *earlier += 1;
    }
}

/// Names the state that a page is in: the shape of its address, the kinds of control that can be used,
/// and whether an overlay or an error shows. More rows, other dates and typed values change nothing.
/// Stored graphs are keyed by it. [`StateCounter`](crate::StateCounter) says which states are new.
pub(crate) fn state_of(page: &Page) -> u32 {
    let mut hasher = StableHasher::default();
    hasher.text(&address_shape(local_part(&page.url)));
    hasher.number(page.overlays.len() as u64).number(u64::from(!page.errors.is_empty()));
    hasher.number(page.status.map_or(0, |status| u64::from(status >= 400)));
    for kind in page.controls.iter().filter_map(|control| kind_of(control, page)).sorted().dedup() {
        hasher.number(kind);
    }
    hasher.finish() as u32
}

/// Whether `link` leads to a named spot of the page at `url`. A layout repeats such links on every page.
fn is_anchor_in(url: &str, link: &str) -> bool {
    link.split_once('#').is_some_and(|(document, fragment)| {
        local_part(url).split('#').next() == Some(document)
            && !fragment.is_empty()
            && !fragment.trim_start_matches('!').starts_with('/')
    })
}

fn kind_of(control: &Control, page: &Page) -> Option<u64> {
    if !is_offered(control, page) {
        return None;
    }
    let mut hasher = StableHasher::default();
    hasher.text(control.role.name()).text(&control.path);
    if !is_named_by_data(control) {
        hasher.text(&fold_variable_parts(&control.name));
    }
    hasher.number(u64::from(is_selected_tab(control))).number(u64::from(control.is(Flag::Expanded)));
    Some(hasher.finish())
}

/// Panes, hover targets and what a sticky bar covers come and go with scrolling and the pointer.
pub(crate) fn is_offered(control: &Control, page: &Page) -> bool {
    let behind_modal = control.overlay.is_none() && page.overlays.iter().any(|overlay| overlay.modal);
    control.is(Flag::Clicks) && !behind_modal
}

pub(crate) fn is_named_by_data(control: &Control) -> bool {
    let is_data = is_in_row(control) || matches!(control.role, Role::Link | Role::Clickable | Role::Option);
    is_data && !is_selected_tab(control)
}

pub(crate) fn is_selected_tab(control: &Control) -> bool {
    control.role == Role::Tab && control.is(Flag::Checked)
}

pub(crate) fn is_in_row(control: &Control) -> bool {
    !control.is(Flag::Navigation) && control.path.split('>').any(|tag| matches!(tag, "li" | "tr" | "article"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::Overlay;

    fn control(role: Role, name: &str, path: &str, context: &str) -> Control {
        let (name, path, context) = (name.into(), path.into(), context.into());
        Control {
            role,
            name,
            path,
            context,
            flags: [Flag::Clicks].into_iter().collect(),
            ..Control::default()
        }
    }

    fn list(url: &str, rows: &[&str]) -> Page {
        let mut controls = vec![control(Role::Button, &format!("Cart ({})", rows.len()), "body>button", "")];
        for row in rows {
            controls.push(control(Role::Checkbox, row, "ul>li>input", ""));
            controls.push(control(Role::Button, "Delete", "ul>li>button", row));
        }
        let mut page = Page { url: url.into(), controls, ..Page::default() };
        assign_ids(&mut page);
        page
    }

    #[test]
    fn other_rows_counts_and_ids_are_the_same_state() {
        let one = list("http://a:1/lists/7?day=2031-03-01", &["milk"]);
        let other = list("http://a:2/lists/83?day=2031-04-09#top", &["eggs", "tea", "rice"]);
        assert_eq!(state_of(&one), state_of(&other));
    }

    #[test]
    fn real_differences_are_other_states() {
        let base = list("http://a/lists/7", &["milk"]);
        let with_error = Page { errors: vec!["Name is required".into()], ..base.clone() };
        let with_dialog = Page { overlays: vec![Overlay::default()], ..base.clone() };
        let routed = list("http://a/lists/7#/done", &["milk"]);
        for other in
            [with_error, with_dialog, routed, list("http://a/lists/7", &[]), list("http://a/b", &["milk"])]
        {
            assert_ne!(state_of(&base), state_of(&other));
        }
    }

    #[test]
    fn an_anchor_that_every_page_has_is_one_family() {
        let family = |url: &str, href: &str| {
            let link = Control { href: Some(href.into()), ..control(Role::Link, "+", "nav>a", "") };
            let mut page = Page { url: url.into(), controls: vec![link], ..Page::default() };
            assign_ids(&mut page);
            page.controls[0].family
        };
        let add = family("http://a/bills#top", "http://a/bills#add");
        assert_eq!(add, family("http://a/people?sort=age", "http://a/people?sort=age#add"));
        assert_ne!(add, family("http://a/people", "http://a/bills#add"));
        assert_ne!(family("http://a/", "http://a/#/bills"), family("http://a/", "http://a/#/people"));
    }

    #[test]
    fn a_control_keeps_its_id_when_rows_come_and_go() {
        let (before, after) = (list("http://a/", &["milk", "tea"]), list("http://a/", &["tea"]));
        assert_eq!(before.controls[4].id, after.controls[2].id);
        assert_ne!(before.controls[2].id, before.controls[4].id);
        assert_eq!(before.controls[2].family, before.controls[4].family);
    }
}

//! Decides whether a run began at a login page and never got past it.

use std::collections::HashSet;

use domgym_env::{Control, Flag, Label, Verb, View};

use crate::store::event::LoginSign;

/// With this many other pages, it is a public site that has a login box.
const PUBLIC_PAGES: usize = 3;

#[derive(Debug, Default)]
pub struct LoginWall {
    pub(super) signs: HashSet<LoginSign>,
}

impl LoginWall {
    /// What `view` adds to what is known, given the view `before` the step that led to it.
    pub fn read(&self, before: Option<&View>, view: &View) -> Option<LoginSign> {
        let page = &view.page;
        if !self.is_undecided() {
            return None;
        }
        let Some(before) = before else {
            let asks =
                matches!(page.status, Some(401 | 403)) || page.leads_with_password() || page.is_login_page();
            return Some(if asks { LoginSign::Asked } else { LoginSign::Inside });
        };
        if view.has(Label::ErrorPage) {
            return None;
        }
        let is_refused = || view.has(Label::Error) || view.has(Label::Loading) || page.refuses_login();
        if has_logged_in(before, view) && !is_refused() {
            return Some(LoginSign::Inside);
        }
        let url = url::Url::parse(&page.url).ok()?;
        let route = url.fragment().filter(|fragment| fragment.contains('/')).unwrap_or_default();
        let path = format!("{}{route}", url.path());
        (!page.is_around_login(&path))
            .then_some(LoginSign::Public(path))
            .filter(|it| !self.signs.contains(it))
    }

    pub fn is_stuck(&self) -> bool {
        self.signs.contains(&LoginSign::Asked) && self.is_undecided()
    }

    fn is_undecided(&self) -> bool {
        // The login page itself may be among the public ones.
        let public = self.signs.iter().filter(|sign| matches!(sign, LoginSign::Public(_))).count();
        !self.signs.contains(&LoginSign::Inside) && public <= PUBLIC_PAGES
    }
}

/// Whether the step from `before` to `view` completed a login, with a password or without one.
fn has_logged_in(before: &View, view: &View) -> bool {
    let Some(record) = view.history.first().filter(|_| passwords(view).next().is_none()) else {
        return false;
    };
    let Some(control) = before.target_of(record) else { return false };
    if passwords(before).next().is_some() {
        let submits = record.interaction.verb() == Some(Verb::Enter) || control.submits_login();
        return submits && passwords(before).any(|it| !it.is(Flag::Empty) && it.form == control.form);
    }
    let is_inside = view.page.offers_more_than_login() && !view.page.is_login_page();
    control.leads_in() && before.page.is_login_page() && is_inside
}

fn passwords(view: &View) -> impl Iterator<Item = &Control> {
    view.page.controls.iter().filter(|control| control.is_password())
}

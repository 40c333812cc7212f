//! Tells whether a run began at a login page and never got past it.

use std::collections::BTreeSet;

use domgym_env::{Control, Flag, Label, Role, Verb, View};
use serde::{Deserialize, Serialize};

use crate::graph::target_of;

/// In the addresses and titles of the pages that lie around a login, and that anyone may see.
const OUTSIDE_WORDS: [&str; 20] = [
    "login", "log in", "log-in", "sign", "auth", "regist", "password", "forgot", "reset", "recover", "terms",
    "privacy", "legal", "about", "help", "contact", "登录", "注册", "密码", "隐私",
];
const REFUSAL_WORDS: [&str; 8] =
    ["wrong", "invalid", "incorrect", "failed", "denied", "try again", "错误", "失败"];
/// A page that only says that the login was refused has no more text than this.
const REFUSAL_LENGTH: usize = 500;
/// With this many other pages, it is a public site that has a login box.
const PUBLIC_PAGES: usize = 3;

/// What one page says about the login.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    /// An episode began at a login page.
    Asked,
    /// An episode began inside the app, or a login led there.
    Inside,
    /// A page with this path is open to anyone, and has nothing to do with logging in.
    Public(String),
}

#[derive(Debug, Default)]
pub struct Gate {
    asked: bool,
    inside: bool,
    public: BTreeSet<String>,
}

impl Gate {
    /// What `view` adds to what is known, given the view `before` the step that led to it.
    pub fn read(&self, before: Option<&View>, view: &View) -> Option<Sign> {
        if !self.is_open_question() {
            return None;
        }
        let Some(before) = before else {
            return Some(if bars_the_way(view) { Sign::Asked } else { Sign::Inside });
        };
        if view.has(Label::ErrorPage) {
            return None;
        }
        let passed_password = sent_password(before, view) && passwords(view).next().is_none();
        if (passed_password || was_let_in(before, view)) && !is_refusal(view) {
            return Some(Sign::Inside);
        }
        let url = url::Url::parse(&view.page.url).ok()?;
        let route = url.fragment().filter(|fragment| fragment.contains('/')).unwrap_or_default();
        let path = format!("{}{route}", url.path());
        let is_outside = mentions(&path, &OUTSIDE_WORDS) || mentions(&view.page.title, &OUTSIDE_WORDS);
        (!is_outside && !self.public.contains(&path)).then_some(Sign::Public(path))
    }

    pub fn note(&mut self, sign: Sign) {
        match sign {
            Sign::Asked => self.asked = true,
            Sign::Inside => self.inside = true,
            Sign::Public(path) => drop(self.public.insert(path)),
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.asked && self.is_open_question()
    }

    fn is_open_question(&self) -> bool {
        // The login page itself may be among the public ones.
        !self.inside && self.public.len() <= PUBLIC_PAGES
    }
}

fn bars_the_way(view: &View) -> bool {
    matches!(view.page.status, Some(401 | 403))
        || view.page.leads_with_password()
        || view.page.is_login_page()
}

/// Whether the step led into the app from a login that asks for no password.
fn was_let_in(before: &View, view: &View) -> bool {
    let target = view.history.first().and_then(|last| target_of(before, last));
    target.is_some_and(Control::leads_in)
        && before.page.is_login_page()
        && passwords(before).chain(passwords(view)).next().is_none()
        && view.page.offers_more_than_login()
        && !view.page.is_login_page()
}

fn passwords(view: &View) -> impl Iterator<Item = &Control> {
    let is_password =
        |control: &&Control| control.field.as_ref().is_some_and(|field| field.kind == "password");
    view.page.controls.iter().filter(is_password)
}

/// Whether the step from `before` to `view` submitted a form with a password in it.
fn sent_password(before: &View, view: &View) -> bool {
    let Some((record, target)) = view.history.first().and_then(|last| Some((last, last.target()?))) else {
        return false;
    };
    let control = before.page.controls.iter().find(|control| control.id == target.id);
    let leads_aside =
        mentions(&target.name, &["forgot", "reset", "show", "cancel", "close", "back", "忘记", "取消"]);
    let submits =
        record.interaction.verb() == Some(Verb::Enter) || (target.role == Role::Button && !leads_aside);
    let is_filled = |password: &Control| {
        !password.is(Flag::Empty) && control.is_some_and(|control| control.form == password.form)
    };
    submits && passwords(before).any(is_filled)
}

fn is_refusal(view: &View) -> bool {
    let text = &view.page.text;
    view.has(Label::Error)
        || view.has(Label::Loading)
        || (text.len() <= REFUSAL_LENGTH && mentions(text, &REFUSAL_WORDS))
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

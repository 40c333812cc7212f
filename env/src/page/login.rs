//! Recognizes a login page, as opposed to a page that merely has a link or a box for logging in.

use itertools::Itertools;

use crate::address::local_part;
use crate::page::{Control, Flag, Page, Role};
use crate::text::words;

const LOGIN_WORDS: [&str; 12] = [
    "login", "log in", "logon", "log on", "signin", "sign in", "signon", "sign on", "sso", "登录", "登陆",
    "登入",
];
const ONWARD_WORDS: [&str; 5] = ["continue", "next", "send", "继续", "下一步"];
const IDENTITY_WORDS: [&str; 9] =
    ["email", "e mail", "username", "user", "phone", "account", "邮箱", "账号", "手机"];
/// What stands around a login, and what its later steps ask for.
const BESIDE_WORDS: [&str; 18] = [
    "sign up", "signup", "register", "account", "password", "forgot", "remember", "terms", "privacy", "help",
    "support", "back", "resend", "code", "verify", "注册", "隐私", "验证",
];
/// Parts of the addresses and titles of the public pages around a login.
const PUBLIC_PARTS: [&str; 20] = [
    "login", "log in", "log-in", "sign", "auth", "regist", "password", "forgot", "reset", "recover", "terms",
    "privacy", "legal", "about", "help", "contact", "登录", "注册", "密码", "隐私",
];
const REFUSAL_PARTS: [&str; 8] =
    ["wrong", "invalid", "incorrect", "failed", "denied", "try again", "错误", "失败"];
/// Parts of the names of a login form's buttons that do not submit it.
const ASIDE_PARTS: [&str; 8] = ["forgot", "reset", "show", "cancel", "close", "back", "忘记", "取消"];
/// A page that only says that the login was refused has no more bytes of text than this.
const REFUSAL_LENGTH: usize = 500;
/// A login page has no more than this besides its form and links: a choice of language, single sign-on.
const OTHER_CONTROLS: usize = 4;
/// With more controls or text than these, a page has other business, unless its name says otherwise.
const FEW_CONTROLS: usize = 12;
const LITTLE_TEXT: usize = 600;

impl Page {
    /// Whether logging in is the page's whole business: by a password, an address first, or single sign-on.
    pub fn is_login_page(&self) -> bool {
        let is_small = self.uncovered().count() <= FEW_CONTROLS && self.text.chars().count() <= LITTLE_TEXT;
        let is_named = says_log_in(&route(&self.url)) || says_log_in(&self.title);
        if self.leads_with_password() {
            return is_small || is_named;
        }
        let has_way_in =
            if is_named { self.uncovered().any(Control::leads_in) } else { self.offers_only_login() };
        is_small && has_way_in
    }

    /// One password field for an existing password, with at most two more text fields in its form. A lone
    /// one among other passwords only confirms something, as on a profile page.
    pub(crate) fn has_login_form(&self) -> bool {
        let fields =
            || self.controls.iter().filter(|control| control.role == Role::Textbox && control.usable());
        let is_password = |control: &&Control| control.is_password();
        fields().filter(is_password).any(|password| {
            let form: Vec<_> = fields().filter(|field| field.form == password.form).collect();
            let is_new = password.field.as_ref().is_some_and(|field| field.autocomplete == "new-password");
            let confirms = form.len() == 1 && fields().filter(is_password).count() > 1;
            !is_new && !confirms && form.len() <= 3 && form.into_iter().filter(is_password).count() == 1
        })
    }

    /// Whether a password form is all that can be used, links aside.
    pub fn leads_with_password(&self) -> bool {
        let Some(password) =
            self.controls.iter().find(|it| it.is_password()).filter(|_| self.has_login_form())
        else {
            return false;
        };
        let is_other = |control: &&Control| {
            let is_apart = password.form.is_none() || control.form != password.form;
            is_apart && control.usable() && control.role != Role::Link
        };
        // Where the form is not marked, its own three controls are counted too.
        self.uncovered().filter(is_other).count() <= OTHER_CONTROLS + 3 * usize::from(password.form.is_none())
    }

    /// Whether it has a control that belongs to no step of a login.
    pub fn offers_more_than_login(&self) -> bool {
        self.uncovered().any(|control| !control.leads_in() && !says(&control.name, &BESIDE_WORDS))
    }

    /// Whether its title or its `path` marks it as a public page around a login, such as the sign-up page.
    pub fn is_around_login(&self, path: &str) -> bool {
        mentions(path, &PUBLIC_PARTS) || mentions(&self.title, &PUBLIC_PARTS)
    }

    /// Whether it says little more than that a login was refused.
    pub fn refuses_login(&self) -> bool {
        self.text.len() <= REFUSAL_LENGTH && mentions(&self.text, &REFUSAL_PARTS)
    }

    fn offers_only_login(&self) -> bool {
        let is_main = |control: &Control| says_log_in(&control.name) && !control.is(Flag::Navigation);
        self.uncovered().any(is_main) && !self.offers_more_than_login()
    }

    /// Those that lead out of scope are among them, as single sign-on does.
    fn uncovered(&self) -> impl Iterator<Item = &Control> {
        self.controls.iter().filter(|control| control.role != Role::Pane && !control.is(Flag::Covered))
    }
}

impl Control {
    /// Whether, in a login form, it is a button that submits the form.
    pub fn submits_login(&self) -> bool {
        self.role == Role::Button && !mentions(&self.name, &ASIDE_PARTS)
    }

    /// Whether, on a login page, it asks who is there or takes the login a step further.
    pub fn leads_in(&self) -> bool {
        match &self.field {
            Some(field) => field.kind == "email" || says(&self.name, &IDENTITY_WORDS),
            None => says_log_in(&self.name) || says(&self.name, &ONWARD_WORDS),
        }
    }
}

/// Whether `text` speaks of logging in.
pub(crate) fn says_log_in(text: &str) -> bool {
    says(text, &LOGIN_WORDS)
}

/// The path and the fragment: a query may name the login page only to come back to it.
pub(crate) fn route(url: &str) -> String {
    local_part(url).split('#').filter_map(|part| part.split('?').next()).join(" ")
}

fn mentions(text: &str, parts: &[&str]) -> bool {
    let text = text.to_lowercase();
    parts.iter().any(|part| text.contains(part))
}

fn says(text: &str, phrases: &[&str]) -> bool {
    let spaced = |text: &str| format!(" {} ", words(text).join(" "));
    let text = spaced(text);
    phrases.iter().any(|phrase| text.contains(&spaced(phrase)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each control is `role:name`, or `kind:name` for a field.
    fn is_login_page(path: &str, controls: &[&str]) -> bool {
        let control = |control: &&str| match control.split_once(':').unwrap() {
            (role @ ("link" | "button"), name) => json!({"role": role, "name": name}),
            (kind, name) => json!({"role": "textbox", "name": name, "field": {"kind": kind}, "form": 1}),
        };
        let controls: Vec<_> = controls.iter().map(control).collect();
        let page = json!({"url": format!("http://a{path}"), "controls": controls});
        serde_json::from_value::<Page>(page).unwrap().is_login_page()
    }

    #[test]
    fn a_login_page_needs_no_password_field() {
        assert!(is_login_page("/", &["button:Sign in with SSO", "link:Privacy"]));
        assert!(is_login_page("/", &["email:Work address", "button:Log in"]));
        assert!(is_login_page("/#/sign-in", &["text:Username", "button:Next", "link:Pricing"]));
    }

    #[test]
    fn a_small_page_that_offers_a_login_is_none() {
        assert!(!is_login_page("/", &["link:Log in", "link:Pricing"]));
        assert!(!is_login_page("/?from=login", &["button:Log in", "text:New task"]));
        assert!(!is_login_page("/", &["email:Email", "button:Send"]));
        assert!(!is_login_page("/catalog-index", &["button:Next"]));
    }

    #[test]
    fn a_login_box_among_many_links_makes_a_login_page_only_by_its_name() {
        let controls = [&["text:User", "password:Password", "button:Go"][..], &["link:News"; 20]].concat();
        assert!(is_login_page("/", &controls[..4]) && is_login_page("/login", &controls));
        assert!(!is_login_page("/", &controls));
    }
}

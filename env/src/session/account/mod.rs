//! Keeps the explorer from deleting, deactivating or demoting the account that it is logged in with.
//!
//! The account's row in a list of users is off limits, and so is whatever selects all rows. On the account's
//! own page, so are the controls that remove it or change its rights. Other users stay open to exploring.

#[cfg(test)]
mod tests;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::page::{Control, Flag, Page, Role, Row, Rows, route};
use crate::text::words;
use crate::values::asks_to_confirm;

const MOST_NAMES: usize = 32;

patterns! { ignoring_case:
    /// What removes an account, or takes rights from it.
    ENDING = concat!(
        r"\b(delete|remove|destroy|erase|trash|deactivate|disable|suspend|ban|block|lock|archive|demote|",
        r"downgrade|revoke|kick|leave|anonymi[sz]e|inactive|transfer|(make|set as|change to) ",
        r"(a )?(user|member|viewer|guest|editor|regular)|löschen|entfernen|deaktivieren|sperren|supprimer|",
        r"désactiver|eliminar|borrar|desactivar|excluir)\b|删除|移除|禁用|停用|封禁|削除|удалить"
    );
    CLOSING = crate::scope::ENDING_AN_ACCOUNT;
    RIGHTS = concat!(
        r"\b(admin(istrator)?s?|super ?user|staff|roles?|groups?|permissions?|privileges?|access level|active|",
        r"enabled|disabled|locked|status|rollen?|gruppen?|rôles?|groupes?)\b|角色|权限|管理员|启用|状态"
    );
    USERS = r"\b(users?|user ?(names?|manager|list)|staff|admins|administrators|benutzer|utilisateurs?|usuarios?)\b|用户";
    /// These may be the app's data too, as bank accounts are.
    PEOPLE = r"\b(members?|accounts?|people|team|collaborators|roles|permissions|profile)\b|成员|[账帐][户号]";
    ROLES = r"\b(permissions?|privileges|access control|acl|roles?)\b|权限|角色";
    GROUPS = r"\bgroups?\b";
    CREATING = r"^\W*(new|add|create)\b";
    ALL = r"\b(all|everyone|alle|tout|todos)\b|全[选部]";
    SELECTING = r"\b(select|check|toggle|mark)\b|全选";
    NAME_FIELD = r"user|log ?in|e ?mail|用户名|[账帐]号|邮箱";
    GREETING = r"(?:(?:logged|signed) in as:?|(welcome(?: back)?|hello|hi|howdy),) ([\w.@+-]*\w)(?:[\w ]{0,40}\(([\w.@+-]+)\))?";
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Account {
    is_logged_in: bool,
    /// In lower case.
    names: Vec<String>,
    /// The page on which a form last held its name. A form's other tabs may not show that.
    own_page: Option<String>,
}

impl Account {
    pub fn new(is_logged_in: bool) -> Self {
        Self { is_logged_in, ..Self::default() }
    }

    pub fn add_name(&mut self, name: &str) {
        let name = name.trim().to_lowercase();
        // A bare number is in every table.
        if name.contains(char::is_alphabetic) && !self.names.contains(&name) && self.names.len() < MOST_NAMES
        {
            self.names.push(name);
        }
    }

    /// Learns the name by which the page greets the user.
    pub fn read_greeting(&mut self, page: &Page) {
        for found in GREETING.captures_iter(&page.text).take(2) {
            // Anyone may be welcomed.
            self.is_logged_in |= found.get(1).is_none();
            [2, 3].into_iter().filter_map(|group| found.get(group)).for_each(|it| self.add_name(it.as_str()));
        }
    }

    /// Whether [`guard`](Self::guard) may find something on `page`. Reading its rows costs a round trip.
    pub fn is_at_stake(&self, page: &Page) -> bool {
        let may_harm = |control: &Control| ends(control) || sets_rights(control) || is_choice(control);
        let is_about_users = || [&page.url, &page.title, &page.text].iter().any(|it| says(&USERS, it));
        (self.is_logged_in && (page.controls.iter().any(may_harm) || is_about_users()))
            || offers_closing(page)
    }

    pub fn guard(&mut self, page: &mut Page, rows: &Rows) {
        let subject = subject(page, rows);
        let columns = rows.rows.iter().filter(|row| row.is_header).map(|row| row.text.to_lowercase());
        let is_about_users = says(&USERS, &subject) || columns.into_iter().any(|it| it.contains("username"));
        let is_about_people = is_about_users || says(&PEOPLE, &subject);
        let is_surely_about_users = is_about_users || (is_about_people && self.names.is_empty());

        let row_of = |index: usize| rows.rows.get((*rows.places.get(index)?)?);
        let content = || page.controls.iter().enumerate().filter(|(_, it)| !it.is(Flag::Navigation));
        let has_own_controls =
            content().any(|(index, _)| row_of(index).is_some_and(|row| self.is_in(&row.text)));
        let is_listed = has_own_controls || rows.rows.iter().any(|row| row.in_table && self.is_in(&row.text));
        let has_rights = content().any(|(_, control)| sets_rights(control));
        let place = route(&page.url);
        if (is_about_people || has_rights) && content().any(|(_, control)| self.is_held_by(control)) {
            self.own_page = Some(page.url.clone());
        }
        let is_own_page = self.own_page.as_deref().is_some_and(|own| is_same_page(own, &page.url))
            || (!has_own_controls && ((is_about_people && self.is_in(&subject)) || self.is_in_path(&place)))
            || (is_surely_about_users && self.names.is_empty());
        // A list that does not name the account may show it under another name, so any row may be its.
        let is_any_row = is_surely_about_users && !is_listed;
        let leads = |row: &Row| {
            let first = row.text.split_whitespace().find(|word| word.contains(char::is_alphabetic));
            first.is_some_and(|first| self.is_in(first))
        };
        let has_bulk = is_about_users || (is_about_people && (is_listed || is_any_row));
        let has_bulk = has_bulk || rows.rows.iter().any(|row| row.in_table && leads(row));

        let offers_closing = offers_closing(page);
        let edits_roles = !is_about_users && edits_roles(page, &subject);

        // The button may say no more than "Confirm", and the explorer would type what the field asks for.
        let confirms = |control| offers_closing && asks_to_confirm(page, control);
        let confirming: Vec<bool> = page.controls.iter().map(confirms).collect();

        let is_off_limits = |index: usize, control: &Control| {
            let row = row_of(index);
            let harms = ends(control) || sets_rights(control);
            let is_link = control.role == Role::Link;
            let in_own_row = row.filter(|row| !row.is_header).is_some_and(|row| {
                let is_whole = (is_about_people && self.is_in(&row.text)) || (row.in_table && is_any_row);
                match (is_whole, control.is(Flag::Navigation) && !row.in_table) {
                    (true, false) => harms || !is_link || row.in_table,
                    _ if is_any_row => ends(control) || (harms && control.role == Role::Select),
                    _ => leads(row) && (harms || (row.in_table && !is_link)),
                }
            });
            let takes_all = match says(&ALL, &control.name) {
                true => is_choice(control) || ends(control) || says(&SELECTING, &control.name),
                false => is_choice(control) && row.is_some_and(|row| row.is_header),
            };
            let changes_own = harms
                || self.is_held_by(control)
                || (has_rights
                    && (is_choice(control) || control.is_password() || control.role == Role::Select));
            // A bare "Delete" under the heading "Delete account".
            let closes = offers_closing && ends(control) && row.is_none_or(|row| CLOSING.is_match(&row.text));
            let closes = closes || confirming[index];
            if closes || !self.is_logged_in {
                return closes;
            }
            in_own_row
                || (has_bulk && takes_all)
                || (edits_roles && (ends(control) || is_choice(control) || control.role == Role::Select))
                || (is_own_page && changes_own)
                || (ends(control) && self.is_in(&control.name))
        };
        for (index, control) in page.controls.iter_mut().enumerate() {
            if is_off_limits(index, control) {
                control.flags.set(Flag::Forbidden, true);
            }
        }
    }

    /// Whether `text` has one of the names, and not as part of a longer one.
    fn is_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let joins = |c: char| c.is_ascii_alphanumeric() || "_-@".contains(c);
        self.names.iter().any(|name| {
            text.match_indices(name).any(|(at, _)| {
                let (before, after) = (&text[..at], &text[at + name.len()..]);
                !before.strip_suffix('.').unwrap_or(before).ends_with(joins)
                    && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
            })
        })
    }

    /// As in `/users/ann/edit`. The `admin` of `/admin/users` is nobody.
    fn is_in_path(&self, path: &str) -> bool {
        let segments: Vec<_> = path.split('/').collect();
        segments
            .windows(2)
            .any(|pair| (says(&USERS, pair[0]) || says(&PEOPLE, pair[0])) && self.is_in(pair[1]))
    }

    fn is_held_by(&self, control: &Control) -> bool {
        control.field.as_ref().is_some_and(|field| {
            field.kind != "search"
                && self.names.contains(&control.value.trim().to_lowercase())
                && says(&NAME_FIELD, &format!("{} {}", control.name, field.key))
        })
    }
}

/// What a page says that it is about: its headings, its title without the site's, and the end of its path.
fn subject(page: &Page, rows: &Rows) -> String {
    let title = [" | ", " - ", " – ", " — ", " · "]
        .iter()
        .fold(page.title.as_str(), |title, separator| title.split(separator).next().unwrap_or(title));
    let is_noun = |segment: &&str| {
        !segment.trim().is_empty()
            && !segment.contains(char::is_numeric)
            && !["edit", "change", "list", "index", "admin"].contains(&segment.trim())
    };
    let path = route(&page.url);
    let parts = rows.headings.iter().map(String::as_str).chain([title]).chain(path.rsplit('/').find(is_noun));
    parts.format(" / ").to_string()
}

/// Whether the page sets the rights of existing roles or groups, any of which may be the account's.
fn edits_roles(page: &Page, subject: &str) -> bool {
    let is_of_users = says(&ROLES, &page.text) || route(&page.url).split('/').any(|it| it == "auth");
    (says(&ROLES, subject) || (says(&GROUPS, subject) && is_of_users)) && !says(&CREATING, subject)
}

/// Whether the page speaks of closing an account elsewhere than in the names of its controls.
fn offers_closing(page: &Page) -> bool {
    let mentions = CLOSING.find_iter(&page.text).count();
    mentions > 0 && mentions > page.controls.iter().filter(|control| CLOSING.is_match(&control.name)).count()
}

/// A fragment that is no route only chooses a tab.
fn is_same_page(one: &str, other: &str) -> bool {
    let bare = |url: &str| match url.split_once('#') {
        Some((address, fragment)) if !fragment.contains('/') => address.to_owned(),
        _ => url.to_owned(),
    };
    bare(one) == bare(other)
}

fn ends(control: &Control) -> bool {
    let target = control.href.as_deref().map(crate::address::local_part);
    control.field.is_none() && (says(&ENDING, &control.name) || target.is_some_and(|it| says(&ENDING, it)))
}

fn sets_rights(control: &Control) -> bool {
    match control.role {
        Role::Link | Role::Tab | Role::Pane => false,
        _ if control.is(Flag::Navigation) => false,
        Role::Select => {
            says(&RIGHTS, &control.name) || control.options.iter().take(20).any(|it| says(&RIGHTS, &it.text))
        }
        Role::Checkbox | Role::Radio => says(&RIGHTS, &control.name) || says(&RIGHTS, &control.context),
        _ => says(&RIGHTS, &control.name),
    }
}

fn is_choice(control: &Control) -> bool {
    matches!(control.role, Role::Checkbox | Role::Radio | Role::Option)
}

fn says(pattern: &Regex, text: &str) -> bool {
    pattern.is_match(&words(text).join(" ")) || (!text.is_ascii() && pattern.is_match(text))
}

fn ignoring_case(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a fixed pattern")
}

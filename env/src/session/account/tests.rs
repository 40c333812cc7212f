use serde_json::json;

use super::*;

/// The names of the controls that are forbidden on a page. Each line is the text of a table's row, or nothing,
/// and then its controls as `role:name` or `textbox:name=value`. A row that begins with `#` is the header.
fn forbidden(name: &str, path: &str, heading: &str, lines: &[(&str, &str)]) -> Vec<String> {
    let mut rows = Rows { headings: vec![heading.into()], ..Rows::default() };
    let mut controls = Vec::new();
    for (text, written) in lines {
        let row = (!text.is_empty()).then_some(rows.rows.len());
        let is_header = text.starts_with('#');
        rows.rows.extend(row.map(|_| Row { text: (*text).into(), in_table: true, is_header }));
        for (role, rest) in written.split(", ").filter_map(|control| control.split_once(':')) {
            let (name, value) = rest.split_once('=').unwrap_or((rest, ""));
            let field = (role == "textbox").then(|| json!({"kind": "text"}));
            controls.push(json!({"role": role, "name": name, "value": value, "field": field}));
            rows.places.push(row);
        }
    }
    let page = json!({"url": format!("http://localhost{path}"), "text": heading, "controls": controls});
    let mut page: Page = serde_json::from_value(page).unwrap();
    let mut account = Account::new(true);
    account.add_name(name);
    if account.is_at_stake(&page) {
        account.guard(&mut page, &rows);
    }
    page.controls.into_iter().filter(|it| it.is(Flag::Forbidden)).map(|it| it.name).collect()
}

const LIST: [(&str, &str); 5] = [
    ("# Name Role", "checkbox:Head, link:Sort"),
    ("1 Ann Owner", "checkbox:A, link:Edit A, button:More A"),
    ("2 joanna ann@other.example", "checkbox:J, link:Edit J, button:Delete J"),
    ("3 ann.b", "button:Delete B"),
    ("", "button:Delete selected, button:Select all, link:Add"),
];

#[test]
fn a_list_keeps_the_accounts_row_and_whatever_selects_it_off_limits() {
    assert_eq!(forbidden("ann", "/users/", "", &LIST), ["Head", "A", "Edit A", "More A", "Select all"]);
    assert_eq!(forbidden("ann", "/", "Home", &LIST), ["Head", "A", "More A", "Select all"]);
}

#[test]
fn any_row_may_be_that_of_an_account_which_the_list_does_not_name() {
    for name in ["", "someone@example.com"] {
        let forbidden = forbidden(name, "/", "Users", &LIST);
        assert!(["A", "J", "Delete B"].iter().all(|it| forbidden.contains(&it.to_string())), "{forbidden:?}");
        assert!(!forbidden.contains(&"Add".to_owned()));
    }
}

#[test]
fn only_the_accounts_own_form_is_guarded() {
    let form = [(
        "",
        "textbox:Username=ann, textbox:City, checkbox:Active, checkbox:Editors, link:Delete, button:Save",
    )];
    assert_eq!(forbidden("ann", "/users/1", "", &form), ["Username", "Active", "Editors", "Delete"]);
    assert!(forbidden("bob", "/users/1", "", &form).is_empty());
    let details = [("", "button:Deactivate, button:Send mail")];
    assert_eq!(forbidden("ann", "/users/1", "Ann", &details), ["Deactivate"]);
    assert_eq!(forbidden("ann", "/members/ann", "", &details), ["Deactivate"]);
    assert!(forbidden("admin", "/admin/users/2", "Bob", &details).is_empty());
}

#[test]
fn a_role_or_group_that_may_be_the_accounts_keeps_its_rights() {
    let form = [("", "textbox:Name, checkbox:Can publish, link:Delete, button:Save")];
    for (path, heading) in [("/roles/2", "Editors"), ("/admin/auth/group/2/change/", "Change group")] {
        assert_eq!(forbidden("ann", path, heading, &form), ["Can publish", "Delete"], "{path}");
    }
    for (path, heading) in [("/roles/new", "New role"), ("/groups/2", "Book club")] {
        assert!(forbidden("ann", path, heading, &form).is_empty(), "{path}");
    }
}

#[test]
fn what_the_account_has_written_may_be_deleted() {
    let posts = [("# Title Author", "checkbox:All"), ("Hello ann", "checkbox:Post, button:Delete")];
    assert!(forbidden("ann", "/posts", "Posts", &posts).is_empty());
    assert!(forbidden("ann", "/accounts", "Bank accounts", &[("Savings", "button:Delete")]).is_empty());
}

#[test]
fn a_greeting_gives_the_name() {
    let mut account = Account::new(false);
    account
        .read_greeting(&Page { text: "Logged in as: Wiki Keeper (ann) Log Out".into(), ..Page::default() });
    assert!(account.is_logged_in && account.is_in("ann, editor") && !account.is_in("log"));
}

#[test]
fn a_bare_delete_under_a_heading_about_the_account_is_off_limits() {
    let page = [("", "button:Delete, button:Save"), ("Old key", "button:Remove")];
    assert_eq!(forbidden("ann", "/settings", "Cancel my account", &page), ["Delete"]);
    assert!(forbidden("ann", "/settings", "Delete the draft", &page).is_empty());
}

#[test]
fn the_field_that_confirms_closing_the_account_is_off_limits() {
    let dialog = [("", "textbox:Type DELETE to confirm, button:Confirm")];
    assert_eq!(forbidden("ann", "/", "Delete your account?", &dialog), ["Type DELETE to confirm"]);
    assert!(forbidden("ann", "/", "Delete this project?", &dialog).is_empty());
}

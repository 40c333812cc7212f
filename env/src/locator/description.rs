//! Matches a loose description, such as "the blue Save button", against a page's controls, with no model.

use crate::page::{Control, Role};
use crate::text::words;

/// Words that say nothing about which control is meant, or nothing that the DOM can tell.
const STOP_WORDS: &str = "the a an this that my of for to in on at by with from next near beside under labelled labeled named \
    called says saying row item entry element control icon big small large main red green blue grey gray black white \
    yellow orange 的";
const ROLES: [(&str, &[Role]); 7] = [
    ("button 按 钮", &[Role::Button, Role::Clickable, Role::Link, Role::MenuItem]),
    ("link 链 接", &[Role::Link, Role::Clickable, Role::Button]),
    ("field input textbox textarea 输 入", &[Role::Textbox, Role::Select]),
    ("box 框", &[Role::Textbox, Role::Checkbox, Role::Select]),
    ("checkbox switch toggle radio", &[Role::Checkbox, Role::Radio, Role::Button]),
    (
        "dropdown select menu list",
        &[Role::Select, Role::Button, Role::MenuItem, Role::Clickable, Role::Textbox],
    ),
    ("tab option", &[Role::Tab, Role::Option, Role::Link, Role::Radio]),
];

/// How a description fits a control.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Fit {
    /// How many words of its name the description has, and then how few it lacks.
    pub score: (usize, std::cmp::Reverse<usize>),
    /// The description's other words, which must be found near it.
    pub rest: String,
}

pub(super) fn fit(description: &str, control: &Control) -> Option<Fit> {
    let said = words(description);
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let roles_of = |word: &str| ROLES.iter().find(|(names, _)| is_in(names, word)).map(|(_, roles)| *roles);
    let hints = control.field.iter().flat_map(|field| [field.placeholder.as_str(), field.key.as_str()]);
    let fit_of = |name: &str| {
        let mut own = words(name);
        own.dedup();
        let shared = own.iter().filter(|word| said.contains(word) && !is_in(STOP_WORDS, word)).count();
        let lacking = own.iter().filter(|word| !said.contains(word) && !is_in(STOP_WORDS, word)).count();
        let others = || said.iter().filter(|word| !own.contains(word) && !is_in(STOP_WORDS, word));
        let has_role = others().filter_map(|word| roles_of(word)).all(|roles| roles.contains(&control.role));
        let rest: Vec<_> = others().filter(|word| roles_of(word).is_none()).map(String::as_str).collect();
        // "Delete draft" must not fit "Delete account" by one word.
        let fits = shared > 0 && has_role && (lacking == 0 || rest.is_empty());
        fits.then(|| Fit { score: (shared, std::cmp::Reverse(lacking)), rest: rest.join(" ") })
    };
    [control.name.as_str()].into_iter().chain(hints).filter_map(fit_of).max_by_key(|fit| fit.score)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rest(description: &str, role: &str, name: &str) -> Option<String> {
        let control = serde_json::from_value(serde_json::json!({"role": role, "name": name})).unwrap();
        fit(description, &control).map(|fit| fit.rest)
    }

    #[test]
    fn a_description_fits_by_name_and_role_and_leaves_the_rest_to_be_near() {
        assert_eq!(rest("the blue Save button", "button", "Save changes").as_deref(), Some(""));
        assert_eq!(
            rest("Add to cart for the Enamel kettle", "button", "Add to cart").as_deref(),
            Some("enamel kettle")
        );
        assert_eq!(rest("提交按钮", "button", "提交").as_deref(), Some(""));
        assert_eq!(rest("the search field", "button", "Search"), None);
        assert_eq!(rest("delete draft", "button", "Delete account"), None);
        assert_eq!(rest("the button", "button", "To the top"), None);
    }
}

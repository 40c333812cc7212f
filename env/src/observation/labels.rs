//! What kind of page it is.

use rustc_hash::FxHashMap;

use crate::page::{Flag, Page, Role, is_in_row};

const CONSENT_WORDS: [&str; 5] = ["cookie", "consent", "privacy", "隐私", "个人信息"];
const ROWS_OF_A_LIST: u32 = 3;

named_enum! {
    "snake_case",
    /// What kind of page is showing. Several can hold at once.
    pub enum Label {
        /// A form with one password field and little else.
        LoginForm,
        /// Fields to fill.
        Form,
        /// An overlay keeps input from the page.
        Modal,
        /// An overlay came uninvited.
        Uninvited,
        /// An overlay asks about cookies or privacy.
        Consent,
        /// The page shows an error message.
        Error,
        /// The document itself came with a status of 400 or more.
        ErrorPage,
        /// A spinner or a busy region shows.
        Loading,
        /// There is a navigation bar.
        Navigation,
        /// There are repeated rows of controls.
        List,
        /// No control can be used.
        DeadEnd,
    }
}

pub(super) fn of(page: &Page) -> Vec<Label> {
    let usable = || page.controls.iter().filter(|control| control.usable());
    let holds = |label: &Label| match label {
        Label::LoginForm => page.has_login_form(),
        Label::Form => {
            usable().any(|control| matches!(control.role, Role::Textbox | Role::Select | Role::File))
        }
        Label::Modal => page.overlays.iter().any(|overlay| overlay.modal),
        Label::Uninvited => page.overlays.iter().any(|overlay| !overlay.invited),
        Label::Consent => page.overlays.iter().any(|overlay| {
            let text = overlay.text.to_lowercase();
            CONSENT_WORDS.iter().any(|word| text.contains(word))
        }),
        Label::Error => !page.errors.is_empty(),
        Label::ErrorPage => page.status.is_some_and(|status| status >= 400),
        Label::Loading => page.loading,
        Label::Navigation => usable().any(|control| control.is(Flag::Navigation)),
        Label::List => has_list(page),
        Label::DeadEnd => usable().next().is_none(),
    };
    Label::ALL.iter().copied().filter(holds).collect()
}

fn has_list(page: &Page) -> bool {
    let mut rows: FxHashMap<u32, u32> = FxHashMap::default();
    page.controls.iter().filter(|control| is_in_row(control)).any(|control| {
        let count = rows.entry(control.family).or_default();
        *count += 1;
        *count >= ROWS_OF_A_LIST
    })
}

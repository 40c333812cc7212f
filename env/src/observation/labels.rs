//! What kind of page it is.

use rustc_hash::FxHashMap;

use super::view::Label;
use crate::identity::is_in_row;
use crate::page::{Control, Flag, Page, Role};

const CONSENT_WORDS: [&str; 5] = ["cookie", "consent", "privacy", "隐私", "个人信息"];
const ROWS_OF_A_LIST: u32 = 3;

pub(super) fn of(page: &Page) -> Vec<Label> {
    let usable = || page.controls.iter().filter(|control| control.usable());
    let holds = |label: &Label| match label {
        Label::LoginForm => has_login_form(page),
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

/// One password field for an existing password, with at most two more text fields in its form. A lone
/// one among other passwords only confirms something, as on a profile page.
pub(crate) fn has_login_form(page: &Page) -> bool {
    let fields = || page.controls.iter().filter(|control| control.role == Role::Textbox && control.usable());
    let is_password =
        |control: &&Control| control.field.as_ref().is_some_and(|field| field.kind == "password");
    fields().filter(is_password).any(|password| {
        let form: Vec<_> = fields().filter(|field| field.form == password.form).collect();
        let is_new = password.field.as_ref().is_some_and(|field| field.autocomplete == "new-password");
        let confirms = form.len() == 1 && fields().filter(is_password).count() > 1;
        !is_new && !confirms && form.len() <= 3 && form.into_iter().filter(is_password).count() == 1
    })
}

fn has_list(page: &Page) -> bool {
    let mut rows: FxHashMap<u32, u32> = FxHashMap::default();
    page.controls.iter().filter(|control| is_in_row(control)).any(|control| {
        let count = rows.entry(control.family).or_default();
        *count += 1;
        *count >= ROWS_OF_A_LIST
    })
}

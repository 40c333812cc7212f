//! What a page shows of its forms.

use super::{Control, Flag, Page, Role};

/// How far a form is filled in. Only controls that can be used count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FormProgress {
    /// Text fields, selects and file inputs.
    pub fields: usize,
    /// Those of them that have a value.
    pub filled: usize,
    /// Controls that are required and empty.
    pub missing: usize,
    /// Controls that the page marks as invalid.
    pub invalid: usize,
}

impl FormProgress {
    /// Counts one of the form's controls.
    pub fn add(&mut self, control: &Control) {
        if control.usable() {
            let is_field = matches!(control.role, Role::Textbox | Role::Select | Role::File);
            self.fields += usize::from(is_field);
            self.filled += usize::from(is_field && !control.is(Flag::Empty));
            self.missing += usize::from(control.is(Flag::Required) && control.is(Flag::Empty));
            self.invalid += usize::from(control.is(Flag::Invalid));
        }
    }
}

impl Page {
    /// The controls of the form that holds `control`. Those outside any form count as one.
    pub fn form_of(&self, control: &Control) -> impl Iterator<Item = &Control> {
        self.controls.iter().filter(|other| other.form == control.form)
    }

    /// The first button that submits that form.
    pub fn submit_button(&self, control: &Control) -> Option<&Control> {
        self.form_of(control).find(|other| other.is(Flag::Submit))
    }
}

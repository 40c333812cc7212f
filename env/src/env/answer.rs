//! The field that an environment adds to the page while its task asks a question.

use std::sync::Arc;

use crate::action::Interaction;
use crate::page::{ANSWER_FIELD, Control, Field, Flag, Page, Role};

pub(super) fn with_field(page: &Page) -> Arc<Page> {
    let mut page = page.clone();
    page.controls.push(Control {
        id: ANSWER_FIELD,
        role: Role::Textbox,
        name: "Answer".into(),
        rect: [0.0, page.scroll.height - 24.0, page.scroll.width, 24.0],
        form: Some(u32::MAX),
        flags: [Flag::InView, Flag::Empty, Flag::Required].into_iter().collect(),
        field: Some(Box::new(Field { kind: "text".into(), ..Field::default() })),
        ..Control::default()
    });
    page.into()
}

/// The answer that `interaction` gives, if it is done to that field of `page`.
pub(super) fn given(interaction: &Interaction<usize>, page: &Page) -> Option<String> {
    let control = page.controls.get(*interaction.control()?)?;
    control.is_answer_field().then(|| interaction.argument().unwrap_or_default().into())
}

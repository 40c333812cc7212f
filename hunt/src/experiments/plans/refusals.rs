//! Has the app refuse a value that is markup, since a message that quotes a value is seldom escaped with care.

use domgym_env::{Verb, Wording};

use crate::experiments::lab::{Bench, Done, Lab};
use crate::experiments::lead::Lead;

pub async fn quote_markup(lab: &mut Lab<impl Bench>, lead: &mut Lead) -> Done {
    lab.arrive(lead).await?;
    let control = lab.control_of(lead)?;
    if lead.step.as_ref().is_some_and(|step| step.interaction.verb() == Some(Verb::Type)) {
        return lab.retype(control, Wording::Element).await;
    }
    lab.fill(control, Wording::Element).await?;
    lab.send(lead).await
}

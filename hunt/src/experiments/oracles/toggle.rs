//! Follows a control that saves by itself, such as a row's checkbox, from before its use to after a reload.

use domgym_env::{Assertion, Control};

use crate::experiments::change::{ChangeKind, held_by};
use crate::experiments::history::{History, Reload};
use crate::experiments::moment::Moment;
use crate::experiments::words;

/// A control that showed another state after its step, and shows the old one again after the reload.
pub struct Reverted<'a> {
    pub before: &'a Control,
    pub after: &'a Control,
    /// The title of its row, or else its name.
    pub subject: &'a str,
    pub assertion: Assertion,
}

/// `write` is the request that it sent.
pub fn reverted<'a>(history: &'a History, reload: &Reload<'a>, write: &str) -> Option<Reverted<'a>> {
    let Reload { change, shown, loaded } = *reload;
    let (begun, before) = (&*history.moments[change.begun], &change.control);
    let index = begun.page.controls.iter().position(|control| control.id == before.id)?;
    let title = begun.content().row_of_control(index).map(|row| begun.content().rows[row].title.as_str());
    // A filter may send a POST too.
    let names_record = !write.starts_with("POST")
        || write.split('/').any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
    let has_same_rows =
        begun.content().rows.iter().map(|it| it.list).eq(shown.content().rows.iter().map(|it| it.list));
    let is_in_record =
        title.is_some() && has_same_rows && !words::sets_view(&format!("{} {write}", before.name));
    if change.kind != ChangeKind::Toggle || !(is_in_record || names_record) {
        return None;
    }
    let (after, reloaded) = (in_place_of(before, begun, shown)?, in_place_of(before, begun, loaded)?);
    let state = |control: &'a Control| (&control.name, &control.context, held_by(control));
    let has_changed = (&after.name, held_by(after)) != (&before.name, held_by(before));
    let (subject, assertion) =
        (title.unwrap_or(&before.name), Assertion::ControlUnchanged { step: change.at - 1 });
    (has_changed && state(reloaded) == state(before)).then_some(Reverted {
        before,
        after,
        subject,
        assertion,
    })
}

/// The control of `moment` that stands where `control` did. Its name may have changed, as from "Star" to "Unstar".
fn in_place_of<'a>(control: &Control, then: &Moment, moment: &'a Moment) -> Option<&'a Control> {
    let is_alike = |other: &&Control| (other.role, &other.path) == (control.role, &control.path);
    let alike = |moment: &'a Moment| moment.page.controls.iter().filter(is_alike);
    let mut earlier = then.page.controls.iter().filter(is_alike);
    let is_as_many = earlier.clone().count() == alike(moment).count();
    alike(moment).nth(earlier.position(|other| other.id == control.id).filter(|_| is_as_many)?)
}

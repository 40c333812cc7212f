//! Turns an action of the flat space into what it stands for on the page.

use super::Observation;
use super::memory::Subject;
use super::slots::{Pending, Receiver};
use super::view::Item;
use crate::action::{Action, Interaction, OptionRef, PageVerb, Value, Verb};
use crate::values::Values;

/// What an action that the mask allows stands for.
pub(crate) enum Decoded {
    /// The first of two picks, and how it is recorded.
    FirstPick(Pending, Interaction<usize>),
    Whole(Interaction<usize>),
}

impl Observation {
    /// What `action` does, and what its tries are counted for. `None` if the mask does not allow it.
    pub(crate) fn decode(&self, action: Action, values: &mut Values) -> Option<(Decoded, Subject)> {
        let (view, page) = (&self.view, &*self.view.page);
        let (slot, verb) = match Some(action).filter(|action| self.allows(*action))? {
            Action::Page(verb @ PageVerb::Shortcut) => {
                let pending = Pending { verb: Verb::Press, on: Receiver::Page };
                return Some((Decoded::FirstPick(pending, Interaction::Page(verb)), Subject::default()));
            }
            Action::Page(verb) => return Some((Decoded::Whole(Interaction::Page(verb)), Subject::default())),
            Action::Slot(slot, verb) => (slot, verb),
        };
        let item = &view.slots[slot].item;
        let on = Receiver::of(&view.slots[if view.pending.is_some() { 0 } else { slot }].item)?;
        let control = if let Receiver::Control(index) = on { Some(index) } else { None };
        let whole = match (verb, item) {
            (Verb::Pick, Item::Control(onto)) => Interaction::Drag(control?, *onto),
            (Verb::Pick, Item::Choice { index, text }) => {
                Interaction::Select(control?, OptionRef { text: text.clone(), index: Some(*index) })
            }
            (Verb::Pick, Item::Span { text, .. }) => Interaction::Type(control?, Value::new(text, "goal")),
            (Verb::Pick, Item::Text { text, .. }) => Interaction::Type(control?, Value::new(text, "page")),
            (Verb::Pick, Item::Keys { text }) => match text.parse() {
                Ok(touch) => Interaction::On(control?, touch),
                Err(_) => Interaction::keys(control, text).ok()?,
            },
            (Verb::Pick, Item::Stroke { points }) => Interaction::Stroke(points.clone()),
            (Verb::Type, _) if view.goal.is_none() => {
                Interaction::Type(control?, values.plausible(page, &page.controls[control?]))
            }
            (Verb::TypeEdge, _) => Interaction::Type(control?, values.edge(&page.controls[control?])),
            _ => control.map_or(Interaction::Masked(verb), |control| Interaction::On(control, verb)),
        };
        let decoded = match whole {
            Interaction::On(_, verb) | Interaction::Masked(verb) if verb.takes_argument() => {
                Decoded::FirstPick(Pending { verb, on }, whole)
            }
            _ => Decoded::Whole(whole),
        };
        Some((decoded, on.subject_of(item, page)))
    }
}

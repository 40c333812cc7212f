//! Turns an action of the flat space into what it stands for on the page.

use super::Observation;
use super::memory::Subject;
use super::view::Item;
use crate::action::{Action, Interaction, OptionRef, Value, Verb};
use crate::values::Values;

impl Observation {
    /// What `action` does, and what its tries are counted for. `None` if the mask does not allow it.
    pub(crate) fn decode(
        &self,
        action: Action,
        values: &mut Values,
    ) -> Option<(Interaction<usize>, Subject)> {
        let (view, page) = (&self.view, &*self.view.page);
        let (slot, verb) = match Some(action).filter(|action| self.allows(*action))? {
            Action::Page(verb) => return Some((Interaction::Page(verb), Subject::default())),
            Action::Slot(slot, verb) => (slot, verb),
        };
        let Item::Control(index) = view.slots[if view.pending.is_some() { 0 } else { slot }].item else {
            return None;
        };
        let (control, item) = (&page.controls[index], &view.slots[slot].item);
        let subject = match item {
            Item::Control(held) => Subject::control(&page.controls[*held]),
            Item::Choice { text, .. } | Item::Span { text, .. } => Subject::argument(control, text),
        };
        let interaction = match (verb, item) {
            (Verb::Pick, Item::Control(onto)) => Interaction::Drag(index, *onto),
            (Verb::Pick, Item::Choice { index: choice, text }) => {
                Interaction::Select(index, OptionRef { text: text.clone(), index: Some(*choice) })
            }
            (Verb::Pick, Item::Span { text, .. }) => Interaction::Type(index, Value::new(text, "goal")),
            (Verb::Type, _) if view.goal.is_none() => {
                Interaction::Type(index, values.plausible(page, control))
            }
            (Verb::TypeEdge, _) => Interaction::Type(index, values.edge(control)),
            _ => Interaction::On(index, verb),
        };
        Some((interaction, subject))
    }
}

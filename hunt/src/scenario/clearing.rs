//! Gets overlays out of a step's way, by the hybrid policy.

use domgym_env::{Action, Flag, Item, Observation, PageVerb, Role, Verb};
use domgym_policy::{DEFAULT_THRESHOLD, Hybrid, Model, Policy, Rules, Source};

use crate::error::Result;
use crate::settings::SHIPPED_MODEL;

/// The model is loaded only if an overlay is met.
#[derive(Default)]
pub struct Clearer(Option<Hybrid>);

impl Clearer {
    /// What to do about the overlays with these indices, if anything safe can be done.
    pub fn decide(&mut self, observation: &Observation, overlays: &[usize]) -> Result<Option<Action>> {
        let view = &observation.view;
        let (mut offered, mut harmless) = (vec![Action::Page(PageVerb::Wait)], Vec::new());
        if overlays.iter().any(|index| view.page.overlays[*index].modal) {
            offered.push(Action::Page(PageVerb::Escape));
            harmless.push(Action::Page(PageVerb::Escape));
        }
        for (slot, held) in view.slots.iter().enumerate() {
            let Item::Control(index) = held.item else { continue };
            let (control, click) = (&view.page.controls[index], Action::Slot(slot, Verb::Click));
            let Some(overlay) = control.overlay.filter(|index| overlays.contains(index)) else { continue };
            offered.extend(observation.allows(click).then_some(click));
            // In a dialog that a step opened, a bare icon may as well be a waste bin.
            let is_icon = control.name.is_empty() && matches!(control.role, Role::Button | Role::Clickable);
            harmless.extend(
                (is_icon && !control.is(Flag::Submit) && !view.page.overlays[overlay].invited)
                    .then_some(click),
            );
        }
        let hybrid = match &mut self.0 {
            Some(hybrid) => hybrid,
            vacant => vacant.insert(Hybrid::new(
                Rules::clearing(),
                Model::load(SHIPPED_MODEL)?,
                DEFAULT_THRESHOLD,
                0,
            )?),
        };
        let mut among = |actions: &[Action]| {
            let mut narrowed = observation.clone();
            narrowed.mask.fill(0);
            actions.iter().for_each(|action| narrowed.mask[action.index()] = 1);
            hybrid.decide(&narrowed)
        };
        // A rule may press what it has read. The model is left only what can confirm nothing.
        let decision = among(&offered)?;
        if decision.source == Source::Rule {
            return Ok(Some(decision.action));
        }
        harmless.retain(|action| observation.allows(*action));
        Ok(if harmless.is_empty() { None } else { Some(among(&harmless)?.action) })
    }
}

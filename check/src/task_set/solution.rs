//! Turns the steps of an episode's task into the actions that an agent would take.

use domgym_env::locator::find_option;
use domgym_env::steps::Instruction;
use domgym_env::{Action, Control, Env, Flag, Interaction, Item, Observation, Verb};
use serde::Serialize;

use super::TaskSet;
use crate::outcome::filled;
use crate::scenario::StepKind;

/// One step of a solution, on the present page.
#[derive(Debug, Default, Serialize)]
pub struct Hint {
    /// As in a record, or `finish`. It is empty while the step's control is missing or cannot be used.
    pub verb: &'static str,
    /// An index in the page's controls.
    pub control: Option<usize>,
    pub text: Option<String>,
    /// The next action, if the mask has one for it. A step may take two.
    pub action: Option<usize>,
}

impl TaskSet {
    /// Step `number` of the running episode's solution, from 0, or `None` past its end. Only inputs count.
    pub async fn hint(&self, env: &mut Env, number: usize) -> domgym_env::Result<Option<Hint>> {
        let episode = self.episode.lock().clone();
        let observation = env.observation().cloned().ok_or(domgym_env::Error::NeedsReset)?;
        let fill = |text: &str| filled(text, &episode.values);
        let inputs = self.tasks[episode.task].keys.steps.iter().filter_map(|step| match &step.kind {
            StepKind::Do(input @ Instruction::Interact(_)) => Some(input.map_texts(fill)),
            _ => None,
        });
        let inputs: Vec<_> = inputs.collect();
        let Some(Instruction::Interact(input)) = inputs.get(number) else {
            let answer =
                self.outcome(&episode).answer.as_deref().filter(|_| number == inputs.len()).map(fill);
            let control = observation.view.page.controls.iter().rposition(Control::is_answer_field);
            let action = answer.as_ref().and_then(|it| action_on(&observation, control?, Verb::Copy, it));
            return Ok(answer.map(|text| Hint { verb: "finish", control: None, text: Some(text), action }));
        };
        let (verb, mut text) = (input.verb_name(), input.argument().map(String::from));
        if input.control().is_none() {
            let action = if let Interaction::Page(verb) = input {
                observation.layout.index(Action::Page(*verb))
            } else {
                None
            };
            return Ok(Some(Hint { verb, control: None, text, action }));
        }
        let Ok((index, _)) = env.session_mut().locate(input).await? else { return Ok(Some(Hint::default())) };
        let control = &observation.view.page.controls[index];
        if control.is(Flag::Covered) || control.is(Flag::Disabled) {
            return Ok(Some(Hint::default()));
        }
        if let (Interaction::Select(..), Some(Ok(at))) =
            (input, text.as_ref().map(|it| find_option(control, it)))
        {
            text = Some(control.options[at].text.clone());
        }
        let action = match (input.verb(), text.as_deref().unwrap_or_default()) {
            (Some(Verb::Type), "") => action_on(&observation, index, Verb::Clear, ""),
            (verb, text) => verb.and_then(|verb| action_on(&observation, index, verb, text)),
        };
        Ok(Some(Hint { verb, control: Some(index), text, action }))
    }
}

/// `verb` on that control, or once that is pending, the pick of `text`.
fn action_on(observation: &Observation, control: usize, verb: Verb, text: &str) -> Option<usize> {
    let view = &observation.view;
    let action = match view.pending {
        Some(_) => Action::Slot((1..view.slots.len()).find(|slot| view.text(*slot) == text)?, Verb::Pick),
        None => Action::Slot(view.slots.iter().position(|slot| slot.item == Item::Control(control))?, verb),
    };
    observation.layout.index(action).filter(|_| observation.allows(action))
}

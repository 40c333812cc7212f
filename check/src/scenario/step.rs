//! One step of a scenario: an instruction as a login has them, or `capture`, or `act`.

use domgym_env::duration::Time;
use domgym_env::locator::Locator;
use domgym_env::steps::{Instruction, StepKeys};
use domgym_env::text::printable;
use domgym_env::{Interaction, Secrets};
use serde::Deserialize;

use super::app_errors::validate_expected;
use crate::assertions::{Escape, Variables, placeholders};
use crate::evidence::Capture;
use crate::executor::{Job, describe};
use crate::text::joined;
use crate::yaml::Named;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "StepKeys<Named<Capture>>")]
pub struct Step {
    pub kind: StepKind,
    /// The scenario's, if it has none of its own.
    pub timeout: Option<Time>,
    /// Patterns for the failures of the app that it is meant to cause.
    pub expected_errors: Vec<String>,
}

/// Its texts may hold `${name}`.
#[derive(Debug, Clone, PartialEq)]
pub enum StepKind {
    Do(Instruction),
    Capture(Named<Capture>),
    /// A goal for the configured model.
    Act(String),
}

impl TryFrom<StepKeys<Named<Capture>>> for Step {
    type Error = String;

    fn try_from(mut keys: StepKeys<Named<Capture>>) -> Result<Self, String> {
        validate_expected(&keys.expected_errors)?;
        let mut kinds: Vec<_> = keys.take_instructions()?.into_iter().map(StepKind::Do).collect();
        kinds.extend(keys.capture.map(StepKind::Capture).into_iter().chain(keys.act.map(StepKind::Act)));
        match &kinds[..] {
            [StepKind::Do(Instruction::See(text) | Instruction::NotSee(text)) | StepKind::Act(text)]
                if text.trim().is_empty() =>
            {
                Err("the text is empty".into())
            }
            [StepKind::Do(step)] if step.locator().is_some_and(Locator::is_blank) => {
                Err("the control's name is empty".into())
            }
            [kind] => {
                Ok(Self { kind: kind.clone(), timeout: keys.timeout, expected_errors: keys.expected_errors })
            }
            _ => Err(ONE_KEY.into()),
        }
    }
}

const ONE_KEY: &str = "a step must have exactly one of click, hover, long_press, swipe, pinch, type, select, press, \
    enter, open, go, wait, see, not_see, capture and act, with a value (in quotes if it begins with #)";

impl StepKind {
    /// Whether it does something to the app, and does not only look or wait.
    pub fn gives_input(&self) -> bool {
        matches!(self, Self::Do(Instruction::Interact(_)) | Self::Act(_))
    }

    /// The variables and captures that it uses.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Do(instruction) => instruction.texts().flat_map(placeholders).collect(),
            Self::Capture(captures) => captures.values().flat_map(Capture::names).collect(),
            Self::Act(goal) => placeholders(goal).collect(),
        }
    }

    /// What the executor is to do, or why there is nothing that it can.
    pub fn job<'a>(&'a self, variables: &'a Variables) -> Result<Job<'a>, String> {
        let is_address = matches!(self, Self::Do(Instruction::Interact(Interaction::Open(_))));
        let escape = if is_address { Escape::Address } else { Escape::Plain };
        match self {
            Self::Do(instruction) => {
                instruction.try_map_texts(|text| variables.fill(text, escape)).map(Job::Do)
            }
            Self::Capture(captures) => Ok(Job::Capture(captures, variables)),
            Self::Act(_) => Err("`act` needs a language model".into()),
        }
    }

    /// In plain words, with the values that are known so far.
    pub fn describe(&self, variables: &Variables, secrets: &Secrets) -> String {
        let filled = |text: &str| variables.fill(text, Escape::Plain).unwrap_or_else(|_| text.to_owned());
        match self {
            Self::Do(instruction) => describe(&instruction.map_texts(filled), secrets),
            Self::Act(goal) => format!("act: {}", printable(&secrets.masked(&filled(goal)))),
            Self::Capture(captures) => format!("capture {}", joined(captures.names(), ", ")),
        }
    }
}

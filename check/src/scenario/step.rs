//! One step of a scenario: an instruction as a login has them, or one of a scenario's own.

use domgym_env::duration::Time;
use domgym_env::files::Short;
use domgym_env::locator::Locator;
use domgym_env::steps::{Instruction, StepKeys};
use domgym_env::text::{printable, quote};
use domgym_env::{Condition, Interaction, Secrets, Verb};
use serde::Deserialize;

use super::app_errors::validate_expected;
use super::upload::Upload;
use crate::assertions::{Escape, Variables, placeholders};
use crate::evidence::Capture;
use crate::executor::{Job, describe};
use crate::text::joined;
use crate::yaml::Named;

type Keys = StepKeys<Named<Capture>, Upload, Short<Use>>;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Keys")]
pub enum WrittenStep {
    Step(Box<Step>),
    Use(Use),
}

/// A flow's file, with the values for its names.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Use {
    pub flow: String,
    #[serde(default)]
    pub with: Named<String>,
}

#[derive(Debug, Clone, PartialEq)]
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
    Upload(Upload),
    Capture(Named<Capture>),
    /// Collects the evidence with these names.
    Read(Vec<String>),
    /// Goes on as this role.
    As(String),
    /// A goal for the configured model.
    Act(String),
}

const ONE_KEY: &str = "a step must have exactly one of click, double_click, right_click, hover, check, uncheck, drag, \
    stroke, scroll, long_press, swipe, pinch, type, clear, select, press, enter, upload, open, go, wait, see, not_see, \
    capture, read, as, use and act, with a value (in quotes if it begins with #)";

impl TryFrom<Keys> for WrittenStep {
    type Error = String;

    fn try_from(mut keys: Keys) -> Result<Self, String> {
        validate_expected(&keys.expected_errors)?;
        let mut kinds: Vec<_> = keys.take_instructions()?.into_iter().map(StepKind::Do).collect();
        let own = [
            keys.upload.map(StepKind::Upload),
            keys.capture.map(StepKind::Capture),
            keys.read.map(StepKind::Read),
            keys.act.map(StepKind::Act),
            keys.r#as.map(StepKind::As),
        ];
        kinds.extend(own.into_iter().flatten());
        let (timeout, expected_errors) = (keys.timeout, keys.expected_errors);
        let refusal = match (&kinds[..], keys.r#use) {
            ([], Some(_)) if timeout.is_some() || !expected_errors.is_empty() => {
                "`timeout` and `expected_errors` belong on a flow's own steps"
            }
            ([], Some(Short::Scalar(file))) => {
                return Ok(Self::Use(Use { flow: file.text, with: Named::default() }));
            }
            ([], Some(Short::Full(used))) => return Ok(Self::Use(used)),
            ([StepKind::Do(Instruction::See(text) | Instruction::NotSee(text)) | StepKind::Act(text)], _)
                if text.trim().is_empty() =>
            {
                "the text is empty"
            }
            ([StepKind::Do(step)], _) if step.locator().is_some_and(Locator::is_blank) => {
                "the control's name is empty"
            }
            ([kind], None) => {
                return Ok(Self::Step(Box::new(Step { kind: kind.clone(), timeout, expected_errors })));
            }
            ([_, StepKind::As(_)], _) => "`as` is a step of its own, and holds for the steps after it",
            _ => ONE_KEY,
        };
        Err(refusal.into())
    }
}

impl StepKind {
    /// Whether it does something to the app, and does not only look or wait.
    pub fn gives_input(&self) -> bool {
        matches!(
            self,
            Self::Do(Instruction::Interact(_) | Instruction::Check(..))
                | Self::Upload(_)
                | Self::As(_)
                | Self::Act(_)
        )
    }

    /// The variables, captures and evidence that it uses.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Do(instruction) => instruction.texts().flat_map(placeholders).collect(),
            Self::Upload(Upload { into: Locator { name, near, css, .. }, files, text, .. }) => {
                [name, near, css, text].into_iter().flatten().chain(files).flat_map(placeholders).collect()
            }
            Self::Capture(captures) => captures.values().flat_map(Capture::names).collect(),
            Self::Read(names) => names.iter().map(String::as_str).collect(),
            Self::As(text) | Self::Act(text) => placeholders(text).collect(),
        }
    }

    /// The same with each text replaced. `replace` is also told whether the text is a selector.
    pub(super) fn try_map_texts<E>(
        &self,
        mut replace: impl FnMut(&str, bool) -> Result<String, E>,
    ) -> Result<Self, E> {
        Ok(match self {
            Self::Do(instruction) => Self::Do(instruction.try_map_texts(replace)?),
            Self::Upload(upload) => {
                let step = Instruction::Interact(Interaction::On(upload.into.clone(), Verb::Upload));
                let into = step.try_map_texts(&mut replace)?.locator().cloned().unwrap_or_default();
                let mut upload = Upload { into, ..upload.clone() };
                for text in upload.files.iter_mut().chain(&mut upload.text) {
                    *text = replace(text, false)?;
                }
                Self::Upload(upload)
            }
            Self::Capture(captures) => {
                let mut captures = captures.clone();
                for text in captures.0.iter_mut().flat_map(|(_, capture)| capture.texts_mut()) {
                    *text = replace(text, false)?;
                }
                Self::Capture(captures)
            }
            Self::Read(_) => self.clone(),
            Self::As(role) => Self::As(replace(role, false)?),
            Self::Act(goal) => Self::Act(replace(goal, false)?),
        })
    }

    /// What the executor is to do, or why there is nothing that it can.
    pub fn job<'a>(&'a self, variables: &'a Variables) -> Result<Job<'a>, String> {
        if let Self::Capture(captures) = self {
            return Ok(Job::Capture(captures, variables));
        }
        let is_address = matches!(self, Self::Do(Instruction::Interact(Interaction::Open(_))));
        let escape = if is_address { Escape::Address } else { Escape::Plain };
        let fill = |text: &str, is_selector| {
            variables.fill(text, if is_selector { Escape::Selector } else { escape })
        };
        Ok(Job::Do(match self.try_map_texts(fill)? {
            Self::Do(instruction) => instruction,
            Self::Upload(upload) => {
                Instruction::Interact(Interaction::Upload(upload.into.clone(), upload.read()?))
            }
            Self::As(role) => Instruction::Interact(Interaction::SetUp(Condition::Role(Some(role)))),
            // Its evidence is read before it, as that of any step is.
            Self::Read(_) | Self::Capture(_) => Instruction::Wait(std::time::Duration::ZERO),
            Self::Act(_) => return Err("`act` needs a language model".into()),
        }))
    }

    /// In plain words, with the values that are known so far.
    pub fn describe(&self, variables: &Variables, secrets: &Secrets) -> String {
        let filled = |text: &str, _| {
            let text = variables.fill(text, Escape::Plain).unwrap_or_else(|_| text.to_owned());
            Ok::<_, std::convert::Infallible>(secrets.masked(&text))
        };
        let Ok(filled) = self.try_map_texts(filled);
        match filled {
            Self::Do(instruction) => describe(&instruction, secrets),
            Self::Upload(Upload { into, files, .. }) => {
                format!("upload {} to {into}", quote(&files.join(", ")))
            }
            Self::Capture(captures) => format!("capture {}", joined(captures.names(), ", ")),
            Self::Read(names) => format!("read {}", names.join(", ")),
            Self::As(role) => format!("go on as {}", printable(&role)),
            Self::Act(goal) => format!("act: {}", printable(&goal)),
        }
    }
}

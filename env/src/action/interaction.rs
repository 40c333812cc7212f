//! The one type for everything that can be done to a page.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::file::File;
use super::flat::{PageVerb, Verb};
use super::keys::Chord;
use crate::page::Page;
use crate::text::{printable, quote, shorten};

/// One thing to do to a page.
///
/// `C` says which control is meant: a `usize` is an index in [`Page::controls`], and a
/// [`Target`](crate::Target) finds the control again on a later visit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Interaction<C> {
    /// A verb that takes no argument, such as `Click`. With one that does, it is the first of two picks.
    On(C, Verb),
    /// Replaces the text of a field.
    Type(C, Value),
    /// Chooses an option of a select, or a position of a slider.
    Select(C, OptionRef),
    /// Drags the first control onto the second.
    Drag(C, C),
    /// Acts on the page as a whole.
    Page(PageVerb),
    /// Presses keys one after another, in a control or wherever the focus is.
    Keys(Option<C>, Vec<Chord>),
    /// Moves the pointer through points of the viewport with its button down. One point is a click.
    Stroke(Vec<[u16; 2]>),
    /// Loads an address, given in full or relative to the start page.
    Open(String),
    /// Waits in real time.
    Wait(Wait),
    /// Sets up a condition for the steps that follow. Only experiments do.
    SetUp(Condition),
    /// An action that reached no control: the mask did not allow it, or its replay was refused. It is only
    /// ever recorded.
    Masked(Verb),
    /// Gives files to a file input, or to the chooser that a click on the control opens.
    Upload(C, Vec<File>),
    /// Follows a link of the episode's mail: the latest one that is like this, whose tokens are masked.
    OpenMail(String),
}

/// Text to type, and how it was made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    /// The text.
    pub text: String,
    /// A meaning such as `email`, or `goal`, `page`, `asked`, `pattern`, `letter`, `repeat`, `unique`, `data:KEY`,
    /// `tag:MEANING` or `edge:NAME`. A replay makes a fresh value from it. It is empty for text that the user wrote,
    /// `scenario:KEY` for a secret that a scenario typed, and `mail` or `totp` for a one-time code.
    pub recipe: String,
}

/// One of a control's [choices](crate::Control::choices).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OptionRef {
    /// What it reads.
    pub text: String,
    /// Which one it is, if others may read the same.
    pub index: Option<usize>,
}

/// What to wait for in real time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    /// The end of an open request, if there is one, for up to a second.
    Request,
    /// This long, or until an open request ends. The page's clock moves by half a second.
    Pause(Duration),
    /// This long, with the page on the real clock.
    RealClock(Duration),
}

impl Value {
    /// Text that the user wrote.
    pub fn given(text: impl Into<String>) -> Self {
        Self::new(text, "")
    }

    pub(crate) fn new(text: impl Into<String>, recipe: impl Into<String>) -> Self {
        Self { text: text.into(), recipe: recipe.into() }
    }

    /// The code that is valid when it is typed. `secret` is in Base32, or an `otpauth://` address.
    pub fn totp(secret: impl Into<String>) -> Self {
        Self::new(secret, "totp")
    }

    /// Whether its text is the secret of a [time-based code](Self::totp).
    pub fn is_totp(&self) -> bool {
        self.recipe == "totp"
    }

    /// Whether it stands for the code in the episode's latest mail.
    pub fn is_mailed_code(&self) -> bool {
        self.recipe == "mail"
    }

    /// Whether it lies at or past the edge of what its field expects.
    pub fn is_edge(&self) -> bool {
        self.recipe.starts_with("edge:")
    }
}

impl<C> Interaction<C> {
    /// The name of its verb in files, reports and Python.
    pub fn verb_name(&self) -> &'static str {
        match self {
            Self::Page(verb) => verb.name(),
            Self::Wait(_) => PageVerb::Wait.name(),
            Self::Keys(..) => "keys",
            Self::Stroke(_) => "stroke",
            Self::Open(_) => "visit",
            Self::OpenMail(_) => "open_mail",
            Self::SetUp(_) => "set_up",
            _ => self.verb().map_or("", Verb::name),
        }
    }

    /// Its verb, if that is one of those that a policy applies to a slot.
    pub fn verb(&self) -> Option<Verb> {
        match self {
            Self::On(_, verb) | Self::Masked(verb) => Some(*verb),
            Self::Type(_, value) => Some(if value.is_edge() { Verb::TypeEdge } else { Verb::Type }),
            Self::Select(..) => Some(Verb::Select),
            Self::Drag(..) => Some(Verb::Drag),
            Self::Upload(..) => Some(Verb::Upload),
            _ => None,
        }
    }

    /// Whether it is this action on the whole page.
    pub fn is(&self, verb: PageVerb) -> bool {
        matches!(self, Self::Page(own) if *own == verb)
    }

    /// Whether it is a run of keys or a stroke.
    pub fn is_gesture(&self) -> bool {
        matches!(self, Self::Keys(..) | Self::Stroke(_))
    }

    /// The control that it is done to.
    pub fn control(&self) -> Option<&C> {
        match self {
            Self::On(it, _) | Self::Type(it, _) | Self::Select(it, _) | Self::Drag(it, _) => Some(it),
            Self::Upload(it, _) => Some(it),
            Self::Keys(it, _) => it.as_ref(),
            _ => None,
        }
    }

    /// Its argument as text: what is typed or chosen, the keys, the points or the address.
    pub fn argument(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Type(_, Value { text, .. }) | Self::Select(_, OptionRef { text, .. }) => text.into(),
            Self::Open(address) | Self::OpenMail(address) => address.into(),
            Self::Upload(_, files) => files.iter().map(|file| &file.name).join(", ").into(),
            Self::SetUp(condition) => condition.name().into(),
            Self::Keys(_, keys) => keys.iter().join(" ").into(),
            Self::Stroke(points) => points.iter().map(|[x, y]| format!("{x},{y}")).join(" ").into(),
            _ => return None,
        })
    }

    /// The same, with each control named in another way.
    pub fn map<'a, D>(&'a self, mut name: impl FnMut(&'a C) -> D) -> Interaction<D> {
        let Ok(mapped) = self.try_map(|control| Ok::<_, Infallible>(name(control)));
        mapped
    }

    /// As [`map`](Self::map), where a control may not be found.
    pub fn try_map<'a, D, E>(
        &'a self,
        mut find: impl FnMut(&'a C) -> Result<D, E>,
    ) -> Result<Interaction<D>, E> {
        Ok(match self {
            Self::On(control, verb) => Interaction::On(find(control)?, *verb),
            Self::Type(field, value) => Interaction::Type(find(field)?, value.clone()),
            Self::Select(list, option) => Interaction::Select(find(list)?, option.clone()),
            Self::Drag(dragged, onto) => Interaction::Drag(find(dragged)?, find(onto)?),
            Self::Page(verb) => Interaction::Page(*verb),
            Self::Keys(control, keys) => {
                Interaction::Keys(control.as_ref().map(find).transpose()?, keys.clone())
            }
            Self::Stroke(points) => Interaction::Stroke(points.clone()),
            Self::Open(address) => Interaction::Open(address.clone()),
            Self::Wait(wait) => Interaction::Wait(*wait),
            Self::SetUp(condition) => Interaction::SetUp(condition.clone()),
            Self::Masked(verb) => Interaction::Masked(*verb),
            Self::Upload(control, files) => Interaction::Upload(find(control)?, files.clone()),
            Self::OpenMail(link) => Interaction::OpenMail(link.clone()),
        })
    }
}

impl Interaction<usize> {
    /// In plain words that fit one control of `page`, such as `click button "Edit" near "milk"`.
    pub fn describe(&self, page: &Page) -> String {
        let name = |index: &usize| match self {
            Self::Keys(..) => page.controls[*index].to_string(),
            _ => page.describe(*index),
        };
        self.map(name).to_string()
    }
}

impl<C: fmt::Display> fmt::Display for Interaction<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let argument = self.argument().unwrap_or_default();
        match self {
            Self::On(control, verb) => write!(f, "{} {control}", verb.phrase()),
            Self::Type(field, value) if value.is_totp() => write!(f, "type the one-time code into {field}"),
            Self::Type(field, value) if value.is_mailed_code() => {
                write!(f, "type the code from the mail into {field}")
            }
            Self::Upload(control, _) => write!(f, "upload {} to {control}", quote(&argument)),
            Self::OpenMail(link) => {
                write!(f, "open the link {} from the mail", printable(&shorten(link, 200)))
            }
            Self::Type(field, value) => {
                let kind = if value.is_edge() { "the edge value " } else { "" };
                write!(f, "type {kind}{} into {field}", quote(&argument))
            }
            Self::Select(list, _) => write!(f, "select {} in {list}", quote(&argument)),
            Self::Drag(dragged, onto) => write!(f, "drag {dragged} onto {onto}"),
            Self::Page(verb) => f.write_str(verb.phrase()),
            Self::Keys(Some(control), _) => write!(f, "press {argument} in {control}"),
            Self::Keys(None, _) => write!(f, "press {argument}"),
            Self::Stroke(points) if points.len() == 1 => write!(f, "click at {argument}"),
            Self::Stroke(_) => write!(f, "drag the pointer from {}", argument.replace(' ', " to ")),
            Self::Open(address) => write!(f, "open {}", printable(&shorten(address, 200))),
            Self::SetUp(condition) => condition.fmt(f),
            Self::Wait(_) | Self::Masked(_) => f.write_str(self.verb_name()),
        }
    }
}

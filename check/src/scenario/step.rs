//! One step of a scenario, as it is written.

use std::num::NonZeroUsize;
use std::time::Duration;

use domgym_env::files::Short;
use domgym_env::text::{printable, quote};
use domgym_env::{Chord, Role};
use serde::Deserialize;

use crate::assertions::{Escape, Facts, Template};
use crate::duration::Time;
use crate::evidence::Capture;
use crate::yaml::{Named, Spelled};

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub deed: Deed,
    /// The scenario's, if it has none of its own.
    pub limit: Option<Duration>,
    /// Patterns for the failures of the app that it means to bring about.
    pub expected_errors: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Deed {
    Click(Name),
    Hover(Name),
    Type(Name, Template),
    Select(Name, Template),
    Press(Chord, Option<Name>),
    Open(Template),
    Wait(Duration),
    See(Template),
    NotSee(Template),
    Capture(Named<Capture>),
    /// A goal for the configured model.
    Act(Template),
}

/// What a person calls a control.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Name {
    #[serde(default)]
    pub name: Template,
    /// Text in the same row or group.
    pub near: Option<Template>,
    pub role: Option<Role>,
    pub nth: Option<NonZeroUsize>,
    /// Whether it may be looser than a name, as "the blue Save button" is.
    #[serde(skip)]
    pub is_description: bool,
    /// The very control, where a model has picked one from a list.
    #[serde(skip)]
    pub id: Option<domgym_env::ControlId>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    click: Option<Short<Name>>,
    hover: Option<Short<Name>>,
    r#type: Option<Typing>,
    select: Option<Selection>,
    press: Option<Short<Pressing>>,
    open: Option<Template>,
    wait: Option<String>,
    see: Option<Template>,
    not_see: Option<Template>,
    capture: Option<Named<Capture>>,
    act: Option<Template>,
    timeout: Option<Time>,
    expected_errors: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typing {
    into: Short<Name>,
    text: Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Selection {
    from: Short<Name>,
    option: Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pressing {
    key: String,
    r#in: Option<Short<Name>>,
}

crate::yaml::spelled!(Step);

impl Spelled for Step {
    type Written = Written;

    fn read(written: Written) -> Result<Self, String> {
        super::faults::validate(&written.expected_errors)?;
        let press = written.press.map(|press| match press {
            Short::Scalar(key) => Ok(Deed::Press(key_named(&key.text)?, None)),
            Short::Full(Pressing { key, r#in }) => {
                Ok::<_, String>(Deed::Press(key_named(&key)?, r#in.map(Name::from)))
            }
        });
        let wait = |text: String| {
            text.parse().map_or_else(|_| Deed::See(Template::new(text)), |Time(time)| Deed::Wait(time))
        };
        let deeds = [
            written.click.map(|name| Deed::Click(name.into())),
            written.hover.map(|name| Deed::Hover(name.into())),
            written.r#type.map(|typing| Deed::Type(typing.into.into(), typing.text)),
            written.select.map(|selection| Deed::Select(selection.from.into(), selection.option)),
            press.transpose()?,
            written.open.map(Deed::Open),
            written.wait.map(wait),
            written.see.map(Deed::See),
            written.not_see.map(Deed::NotSee),
            written.capture.map(Deed::Capture),
            written.act.map(Deed::Act),
        ];
        let mut deeds = deeds.into_iter().flatten();
        let is_blank = |text: &Template| text.source().trim().is_empty();
        match (deeds.next(), deeds.next()) {
            (Some(Deed::See(text) | Deed::NotSee(text) | Deed::Act(text)), None) if is_blank(&text) => Err("the text is empty".into()),
            (Some(deed), None) if deed.name().is_some_and(Name::is_blank) => {
                Err("the control's name is empty".into())
            }
            (Some(deed), None) => Ok(Self { deed, limit: written.timeout.map(|time| time.0), expected_errors: written.expected_errors }),
            _ => Err("a step must have exactly one of click, hover, type, select, press, open, wait, see, not_see, \
                      capture and act, with a value (in quotes if it begins with #)"
                .into()),
        }
    }
}

impl From<Short<Name>> for Name {
    fn from(written: Short<Name>) -> Self {
        match written {
            Short::Scalar(name) => Self { name: Template::new(name.text), ..Self::default() },
            Short::Full(name) => name,
        }
    }
}

impl Name {
    pub fn is_blank(&self) -> bool {
        self.name.source().trim().is_empty()
            && self.near.is_none()
            && self.role.is_none()
            && self.id.is_none()
    }
}

impl Deed {
    /// That of the control that it is done to.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Click(name) | Self::Hover(name) | Self::Type(name, _) | Self::Select(name, _) => Some(name),
            Self::Press(_, name) => name.as_ref(),
            _ => None,
        }
    }

    /// Whether it does something to the app, and does not only look or wait.
    pub fn gives_input(&self) -> bool {
        !matches!(self, Self::Wait(_) | Self::See(_) | Self::NotSee(_) | Self::Capture(_))
    }

    /// The variables and captures that it uses.
    pub fn names(&self) -> Vec<&str> {
        let mut templates: Vec<_> =
            self.name().into_iter().flat_map(|name| name.near.iter().chain([&name.name])).collect();
        match self {
            Self::Type(_, text)
            | Self::Select(_, text)
            | Self::Open(text)
            | Self::See(text)
            | Self::NotSee(text)
            | Self::Act(text) => {
                templates.push(text);
            }
            Self::Capture(captures) => templates.extend(captures.values().flat_map(Capture::templates)),
            _ => {}
        }
        templates.into_iter().flat_map(Template::names).collect()
    }

    /// In plain words. Each value passes through `mask` before it is quoted and cut.
    pub fn describe(&self, facts: &Facts, mask: impl Fn(&str) -> String) -> String {
        let filled = |text: &Template| {
            mask(&text.fill(facts, Escape::Plain).unwrap_or_else(|_| text.source().to_owned()))
        };
        let text = |text: &Template| quote(&filled(text));
        let control = |Name { name, near, role, nth, .. }: &Name| {
            let parts = [
                role.map(|role| role.name().to_owned()),
                (!name.source().is_empty()).then(|| text(name)),
                near.as_ref().map(|near| format!("near {}", text(near))),
                nth.map(|nth| format!("number {nth}")),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        match self {
            Self::Click(name) => format!("click {}", control(name)),
            Self::Hover(name) => format!("hover over {}", control(name)),
            Self::Type(name, typed) => format!("type {} into {}", text(typed), control(name)),
            Self::Select(name, option) => format!("select {} from {}", text(option), control(name)),
            Self::Press(key, name) => {
                let within = name.as_ref().map(|name| format!(" in {}", control(name)));
                format!("press {key}{}", within.unwrap_or_default())
            }
            Self::Open(address) => format!("open {}", printable(&filled(address))),
            Self::Wait(time) => format!("wait {}", humantime::format_duration(*time)),
            Self::See(seen) => format!("see {}", text(seen)),
            Self::NotSee(seen) => format!("do not see {}", text(seen)),
            Self::Act(goal) => format!("act: {}", printable(&filled(goal))),
            Self::Capture(captures) => format!("capture {}", captures.names().collect::<Vec<_>>().join(", ")),
        }
    }
}

pub fn key_named(name: &str) -> Result<Chord, String> {
    let names = Chord::NAMED_KEYS;
    let found = names.iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
    found
        .and_then(|key| Chord::parse(key))
        .ok_or_else(|| format!("{} is no key; the keys are {}", quote(name), names.join(", ")))
}

//! The steps that users write, in logins and in scenarios.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;

use crate::action::{Chord, Interaction, OptionRef, PageVerb, Value, Verb};
use crate::duration::Time;
use crate::files::Short;
use crate::locator::Locator;
use crate::text::{printable, quote};

/// What one written step says to do. As read from a file, its texts may still hold `${name}` placeholders.
#[derive(Debug, Clone, PartialEq)]
pub enum Instruction {
    /// Gives the page input.
    Interact(Interaction<Locator>),
    /// Waits until the page shows this text.
    See(String),
    /// Waits until the page does not show this text.
    NotSee(String),
    /// Waits until a field holds this value.
    SeeValue(Locator, String),
    /// Ticks a box, or with `false` unticks it, unless it is so already.
    Check(Locator, bool),
    /// Lets time pass.
    Wait(Duration),
}

/// The keys of a step in a file. The public ones are a scenario's own, which says what `capture`, `upload` and `use` hold.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepKeys<C, U = C, F = C> {
    click: Option<Short<Locator>>,
    double_click: Option<Short<Locator>>,
    right_click: Option<Short<Locator>>,
    check: Option<Short<Locator>>,
    uncheck: Option<Short<Locator>>,
    clear: Option<Short<Locator>>,
    drag: Option<DragKeys>,
    stroke: Option<String>,
    scroll: Option<Short<ScrollKeys>>,
    hover: Option<Short<Locator>>,
    long_press: Option<Short<Locator>>,
    swipe: Option<SwipeKeys>,
    pinch: Option<PinchKeys>,
    r#type: Option<TypeKeys>,
    select: Option<SelectKeys>,
    press: Option<Short<PressKeys>>,
    enter: Option<Short<Locator>>,
    open: Option<String>,
    go: Option<Go>,
    wait: Option<String>,
    see: Option<Short<SeeKeys>>,
    not_see: Option<String>,
    /// Evidence to take from the page.
    pub capture: Option<C>,
    /// Files to give the page.
    pub upload: Option<U>,
    /// A flow, whose steps stand in its place.
    pub r#use: Option<F>,
    /// The role that takes the steps which follow.
    pub r#as: Option<String>,
    /// Evidence to collect now.
    pub read: Option<Vec<String>>,
    /// A goal for a language model.
    pub act: Option<String>,
    /// How long the step may take.
    pub timeout: Option<Time>,
    /// Patterns for the failures of the app that the step is meant to cause.
    #[serde(default)]
    pub expected_errors: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TypeKeys {
    into: Short<Locator>,
    #[serde(default, deserialize_with = "as_written")]
    text: Option<String>,
    totp: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DragKeys {
    from: Short<Locator>,
    to: Short<Locator>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScrollKeys {
    direction: String,
    r#in: Option<Short<Locator>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeeKeys {
    value: String,
    r#in: Short<Locator>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SelectKeys {
    from: Short<Locator>,
    option: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PressKeys {
    key: String,
    r#in: Option<Short<Locator>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SwipeKeys {
    on: Short<Locator>,
    direction: Swipe,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Swipe {
    Left,
    Right,
    Up,
    Down,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PinchKeys {
    on: Short<Locator>,
    direction: Pinch,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Pinch {
    In,
    Out,
}

/// The browser's own buttons.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Go {
    Back,
    Reload,
}

/// An empty value is an empty text, and not a missing one.
fn as_written<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    String::deserialize(deserializer).map(Some)
}

impl TypeKeys {
    fn interaction(self) -> Result<Interaction<Locator>, String> {
        match (self.text, self.totp) {
            (Some(text), None) => Ok(Interaction::Type(self.into.into(), Value::given(text))),
            (None, Some(secret)) => Ok(Interaction::Type(self.into.into(), Value::totp(secret))),
            _ => Err("`type` needs either `text` or `totp`".into()),
        }
    }
}

fn scroll(written: Short<ScrollKeys>) -> Result<Interaction<Locator>, String> {
    let (direction, pane) = match written {
        Short::Scalar(direction) => (direction.text, None),
        Short::Full(keys) => (keys.direction, keys.r#in.map(Locator::from)),
    };
    match (direction.as_str(), pane) {
        ("down", None) => Ok(Interaction::Page(PageVerb::ScrollDown)),
        ("up", None) => Ok(Interaction::Page(PageVerb::ScrollUp)),
        ("down", Some(pane)) => Ok(Interaction::On(pane, Verb::PaneDown)),
        ("up", Some(pane)) => Ok(Interaction::On(pane, Verb::PaneUp)),
        (other, _) => Err(format!("{} is no direction; `scroll` goes down or up", quote(other))),
    }
}

/// A named key, or keys as a record has them.
fn press(written: Short<PressKeys>) -> Result<Interaction<Locator>, String> {
    let (key, control) = match written {
        Short::Scalar(key) => (key.text, None),
        Short::Full(keys) => (keys.key, keys.r#in.map(Locator::from)),
    };
    let named = Interaction::press(&key, control.clone());
    named.or_else(|cause| {
        Interaction::keys(control, &key).map_err(|_| format!("{cause}, and such as a, F2 and Control+s"))
    })
}

impl<C, U, F> StepKeys<C, U, F> {
    pub(crate) fn has_scenario_keys(&self) -> bool {
        let Self { capture, upload, r#use, r#as, read, act, timeout, expected_errors, .. } = self;
        let given = [
            capture.is_some(),
            upload.is_some(),
            r#use.is_some(),
            r#as.is_some(),
            read.is_some(),
            act.is_some(),
            timeout.is_some(),
        ];
        given.contains(&true) || !expected_errors.is_empty()
    }

    /// An instruction for each of the shared keys that is set. The caller refuses a step with several.
    pub fn take_instructions(&mut self) -> Result<Vec<Instruction>, String> {
        let on = |locator: Option<Short<Locator>>, verb| Some(Interaction::On(locator?.into(), verb));

        let interactions = [
            on(self.click.take(), Verb::Click),
            on(self.double_click.take(), Verb::DoubleClick),
            on(self.right_click.take(), Verb::RightClick),
            on(self.clear.take(), Verb::Clear),
            self.drag.take().map(|it| Interaction::Drag(it.from.into(), it.to.into())),
            self.stroke.take().as_deref().map(Interaction::stroke).transpose()?,
            self.scroll.take().map(scroll).transpose()?,
            on(self.hover.take(), Verb::Hover),
            on(self.long_press.take(), Verb::LongPress),
            self.swipe.take().map(|it| {
                let verbs = [Verb::SwipeLeft, Verb::SwipeRight, Verb::SwipeUp, Verb::SwipeDown];
                Interaction::On(it.on.into(), verbs[it.direction as usize])
            }),
            self.pinch.take().map(|it| {
                Interaction::On(it.on.into(), [Verb::PinchIn, Verb::PinchOut][it.direction as usize])
            }),
            on(self.enter.take(), Verb::Enter),
            self.r#type.take().map(TypeKeys::interaction).transpose()?,
            self.select.take().map(|it| Interaction::select(it.from.into(), it.option)),
            self.press.take().map(press).transpose()?,
            self.open.take().map(Interaction::Open),
            self.go.take().map(|go| match go {
                Go::Back => Interaction::Page(PageVerb::Back),
                Go::Reload => Interaction::Page(PageVerb::Reload),
            }),
        ];
        let wait =
            |text: String| text.parse().map_or(Instruction::See(text), |Time(time)| Instruction::Wait(time));
        let others = [
            self.wait.take().map(wait),
            self.see.take().map(|see| match see {
                Short::Scalar(text) => Instruction::See(text.text),
                Short::Full(keys) => Instruction::SeeValue(keys.r#in.into(), keys.value),
            }),
            self.check.take().map(|it| Instruction::Check(it.into(), true)),
            self.uncheck.take().map(|it| Instruction::Check(it.into(), false)),
            self.not_see.take().map(Instruction::NotSee),
        ];
        Ok(interactions.into_iter().map(|it| it.map(Instruction::Interact)).chain(others).flatten().collect())
    }
}

impl Interaction<Locator> {
    /// Chooses the option that reads `text`.
    pub fn select(list: Locator, text: String) -> Self {
        Self::Select(list, OptionRef { text, index: None })
    }

    /// Presses one of the [named keys](Chord::NAMED_KEYS), given in any case, in a control or wherever the focus is.
    pub fn press(key: &str, control: Option<Locator>) -> Result<Self, String> {
        match (Chord::NAMED_KEYS.into_iter().find(|name| name.eq_ignore_ascii_case(key.trim())), control) {
            (Some("Enter"), Some(control)) => Ok(Self::On(control, Verb::Enter)),
            (Some(name), control) => Self::keys(control, name),
            (None, _) => {
                Err(format!("{} is no key; the keys are {}", quote(key), Chord::NAMED_KEYS.join(", ")))
            }
        }
    }
}

impl Instruction {
    /// The control that it is done to.
    pub fn locator(&self) -> Option<&Locator> {
        match self {
            Self::Interact(interaction) => interaction.control(),
            Self::SeeValue(locator, _) | Self::Check(locator, _) => Some(locator),
            _ => None,
        }
    }

    /// The texts that the user wrote in it, selectors too.
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        use Interaction::*;
        let text = match self {
            Self::Interact(Type(_, Value { text, .. }) | Select(_, OptionRef { text, .. }) | Open(text)) => {
                Some(text)
            }
            Self::See(text) | Self::NotSee(text) | Self::SeeValue(_, text) => Some(text),
            _ => None,
        };
        let onto = if let Self::Interact(Drag(_, onto)) = self { Some(onto) } else { None };
        self.locator()
            .into_iter()
            .chain(onto)
            .flat_map(|it| it.near.iter().chain(&it.name).chain(&it.css))
            .chain(text)
    }

    /// The same with each of those texts replaced, as by filling in their placeholders.
    pub fn map_texts(&self, mut replace: impl FnMut(&str) -> String) -> Self {
        let Ok(mapped) = self.try_map_texts(|text, _| Ok::<_, Infallible>(replace(text)));
        mapped
    }

    /// As [`map_texts`](Self::map_texts), where a text may have no replacement. `replace` is also told whether the text
    /// is a selector.
    pub fn try_map_texts<E>(
        &self,
        mut replace: impl FnMut(&str, bool) -> Result<String, E>,
    ) -> Result<Self, E> {
        use Interaction::*;
        let mut mapped = self.clone();
        let (locators, text) = match &mut mapped {
            Self::Interact(Type(locator, Value { text, .. }) | Select(locator, OptionRef { text, .. }))
            | Self::SeeValue(locator, text) => (vec![locator], Some(text)),
            Self::Interact(On(locator, _) | Keys(Some(locator), _) | Upload(locator, _))
            | Self::Check(locator, _) => (vec![locator], None),
            Self::Interact(Drag(dragged, onto)) => (vec![dragged, onto], None),
            Self::Interact(Open(text)) | Self::See(text) | Self::NotSee(text) => (Vec::new(), Some(text)),
            _ => (Vec::new(), None),
        };
        let of_locators = locators
            .into_iter()
            .flat_map(|it| [(it.near.as_mut(), false), (it.name.as_mut(), false), (it.css.as_mut(), true)]);
        for (text, is_selector) in of_locators.chain([(text, false)]) {
            if let Some(text) = text {
                *text = replace(text, is_selector)?;
            }
        }
        Ok(mapped)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // These two read as the user wrote them, and not as a record does.
            Self::Interact(Interaction::Select(list, option)) => {
                write!(f, "select {} from {list}", quote(&option.text))
            }
            Self::Interact(Interaction::Open(address)) => write!(f, "open {}", printable(address)),
            Self::Interact(interaction) => write!(f, "{interaction}"),
            Self::See(text) => write!(f, "see {}", quote(text)),
            Self::SeeValue(field, value) => write!(f, "see {} in {field}", quote(value)),
            Self::Check(control, is_wanted) => {
                write!(f, "{}check {control}", if *is_wanted { "" } else { "un" })
            }
            Self::NotSee(text) => write!(f, "do not see {}", quote(text)),
            Self::Wait(time) => write!(f, "wait {}", humantime::format_duration(*time)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Instruction {
        crate::files::parse_yaml::<StepKeys<()>>(text).unwrap().take_instructions().unwrap().remove(0)
    }

    #[test]
    fn each_step_is_read_and_described() {
        for (written, described) in [
            ("click: 1.10", "click '1.10'"),
            ("click: {name: '', role: button, near: tea, nth: 2}", "click button near 'tea' number 2"),
            ("hover: Menu", "hover over 'Menu'"),
            ("type: {into: Name, text: Ann}", "type 'Ann' into 'Name'"),
            ("select: {from: Size, option: L}", "select 'L' from 'Size'"),
            ("press: space", "press Space"),
            ("press: {key: tab, in: Name}", "press Tab in 'Name'"),
            ("enter: Name", "press Enter in 'Name'"),
            ("open: /cart", "open /cart"),
            ("go: back", "go back"),
            ("wait: 2", "wait 2s"),
            ("wait: Saved", "see 'Saved'"),
            ("not_see: Error", "do not see 'Error'"),
        ] {
            assert_eq!(read(written).to_string().replace('"', "'"), described);
        }
        assert_eq!(read("enter: Name"), read("press: {key: Enter, in: Name}"));
    }

    #[test]
    fn every_text_of_a_step_is_mapped() {
        let mapped = read("type: {into: {name: a, near: b}, text: c}").map_texts(|it| it.repeat(2));
        assert_eq!(mapped.texts().collect::<Vec<_>>(), ["bb", "aa", "cc"]);
    }
}

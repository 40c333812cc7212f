//! One thing on a page that a person could act on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A slider's positions, and the key that moves any slider there, native or drawn by the page.
const SLIDER_MOVES: [(&str, &str); 6] = [
    ("minimum", "Home"),
    ("much lower", "PageDown"),
    ("lower", "ArrowLeft"),
    ("higher", "ArrowRight"),
    ("much higher", "PageUp"),
    ("maximum", "End"),
];

/// The key that moves a slider to one of its [choices](Control::choices).
pub fn slider_key(position: &str) -> Option<&'static str> {
    SLIDER_MOVES.iter().find(|(name, _)| *name == position).map(|(_, key)| *key)
}

/// Names a control across re-rendering and reloads: made from its role, name and place, never from
/// attribute values that look generated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ControlId(pub u32);

pub(crate) const ANSWER_FIELD: ControlId = ControlId(0);

/// One thing that a person could act on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Control {
    /// Its lasting identity.
    pub id: ControlId,
    /// What kind of control it is.
    pub role: Role,
    /// Its accessible name, or failing that the nearest thing to one.
    pub name: String,
    /// Text close by: the row or group that it stands in.
    pub context: String,
    /// What it holds. A password reads as one `•` for each character.
    pub value: String,
    /// Its box, `[x, y, width, height]`, in CSS pixels from the viewport's top left corner.
    pub rect: [f32; 4],
    /// Its place in the tree, as tag names from the root.
    pub path: String,
    /// Where a link or a form's submit button leads.
    pub href: Option<String>,
    /// A number shared by the controls of one form.
    pub form: Option<u32>,
    /// The index in [`Page::overlays`](crate::Page::overlays) of the overlay that holds it.
    pub overlay: Option<usize>,
    /// What is true of it now.
    pub flags: Flags,
    /// The constraints on a text field, slider or file input.
    pub field: Option<Box<Field>>,
    /// The choices of a select.
    pub options: Vec<Choice>,
    /// What else a written step may call it: its `name`, its `id`, the table header beside it.
    #[serde(skip_serializing)]
    pub(crate) aliases: Vec<String>,
    /// For the only field of an overlay, the words that this stresses inside its sentences.
    #[serde(skip_serializing)]
    pub(crate) stressed: Vec<String>,
    /// The driver's own reference, good until the page is read again.
    #[serde(skip_serializing)]
    pub(crate) handle: u32,
    /// Shared by controls that are alike, such as the same button in each row.
    #[serde(skip)]
    pub(crate) family: u32,
    /// Shared by the controls of one role at one place in the tree: a menu, a toolbar, a column.
    #[serde(skip)]
    pub(crate) place: u32,
}

impl Control {
    /// Whether `flag` is set.
    pub fn is(&self, flag: Flag) -> bool {
        self.flags.has(flag)
    }

    /// A number shared by controls that are alike, such as the same button in each row.
    pub fn family(&self) -> u32 {
        self.family
    }

    /// Whether it can take input now.
    pub fn usable(&self) -> bool {
        ![Flag::Disabled, Flag::Covered, Flag::Forbidden].into_iter().any(|flag| self.is(flag))
    }

    /// Whether it is the field that an observation gets while its task asks a question. The app never sees that.
    pub fn is_answer_field(&self) -> bool {
        self.id == ANSWER_FIELD && self.form == Some(u32::MAX)
    }

    /// Whether it is a password field.
    pub fn is_password(&self) -> bool {
        self.field.as_ref().is_some_and(|field| field.kind == "password")
    }

    /// What can be selected in it, each with its index: a select's enabled options, or a slider's positions.
    pub fn choices(&self) -> impl Iterator<Item = (usize, &str)> {
        let positions = SLIDER_MOVES.iter().filter(|_| self.role == Role::Slider).map(|(name, _)| *name);
        let options = self.options.iter().enumerate().filter(|(_, option)| !option.disabled);
        positions.enumerate().chain(options.map(|(index, option)| (index, option.text.as_str())))
    }
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name.as_str(), self.context.as_str()) {
            ("", "") => write!(f, "{}", self.role.name()),
            ("", context) => write!(f, "{} near {}", self.role.name(), crate::text::quote(context)),
            (name, _) => write!(f, "{} {}", self.role.name(), crate::text::quote(name)),
        }
    }
}

named_enum! {
    "snake_case",
    /// The kinds of control. ARIA's roles are folded into these.
    #[derive(Default)]
    pub enum Role {
        /// A button of any make.
        Button,
        /// A link.
        Link,
        /// A field for one line or more of text, a number or a date; rich text too.
        Textbox,
        /// A checkbox or a switch.
        Checkbox,
        /// A radio button.
        Radio,
        /// A native list of choices.
        Select,
        /// An entry of a list, tree or grid that the page draws itself.
        Option,
        /// A tab.
        Tab,
        /// An entry of a menu.
        MenuItem,
        /// A slider.
        Slider,
        /// A file input.
        File,
        /// A part of the page that scrolls by itself.
        Pane,
        /// Anything else that reacts to the pointer.
        #[default]
        Clickable,
    }
}

named_enum! {
    "snake_case",
    /// One thing that may be true of a control. The order is that of the page script's bits.
    pub enum Flag {
        /// At least part of it lies in the viewport.
        InView,
        /// Something else would take a click on it.
        Covered,
        /// It is disabled. A read-only field is not, since a click on it often opens a picker.
        Disabled,
        /// It leads out of scope, or matches an `avoid` pattern.
        Forbidden,
        /// It has the keyboard focus.
        Focused,
        /// A field with no value, or a box that is not ticked.
        Empty,
        /// Its form needs a value in it.
        Required,
        /// Its value is refused, by the browser or by the app.
        Invalid,
        /// Checked, pressed, selected or current.
        Checked,
        /// It has opened what it controls.
        Expanded,
        /// It submits its form.
        Submit,
        /// It stands in a navigation bar, header or footer.
        Navigation,
        /// A field for several lines.
        Multiline,
        /// It reacts to a click.
        Clicks,
        /// It reacts to a double click.
        DoubleClicks,
        /// It reacts to a right click.
        RightClicks,
        /// Something appears or runs when the pointer is over it.
        Hovers,
        /// It can be dragged.
        Drags,
        /// Things can be dropped on it.
        Drops,
        /// A pane with more below.
        ScrollsDown,
        /// A pane with more above.
        ScrollsUp,
        /// On a touch screen: it may react to a long press, a swipe or a pinch.
        Touches,
    }
}

/// A set of [`Flag`]s. It is written as a list of names, and read from that or from its bits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    /// Whether `flag` is in the set.
    pub fn has(self, flag: Flag) -> bool {
        self.0 & (1 << flag as u32) != 0
    }

    /// Puts `flag` in the set, or takes it out.
    pub fn set(&mut self, flag: Flag, on: bool) {
        self.0 = self.0 & !(1 << flag as u32) | (u32::from(on) << flag as u32);
    }

    /// The flags in the set.
    pub fn iter(self) -> impl Iterator<Item = Flag> {
        Flag::ALL.iter().copied().filter(move |flag| self.has(*flag))
    }
}

impl FromIterator<Flag> for Flags {
    fn from_iter<I: IntoIterator<Item = Flag>>(flags: I) -> Self {
        Self(flags.into_iter().fold(0, |bits, flag| bits | 1 << flag as u32))
    }
}

impl Serialize for Flags {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Flags {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Bits(u32),
            Names(Vec<Flag>),
        }
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Bits(bits) => Self(bits),
            Stored::Names(names) => names.into_iter().collect(),
        })
    }
}

/// What a field says about the values that it takes. Text that the page leaves out is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    /// An HTML input type (`text`, `email`, `date`, `range`, …), `textarea`, `richtext` or `readonly`.
    pub kind: String,
    /// Its `name` and `id` attributes, which often say what it is for.
    pub key: String,
    /// The `autocomplete` attribute.
    pub autocomplete: String,
    /// The `inputmode` attribute.
    pub input_mode: String,
    /// The placeholder.
    pub placeholder: String,
    /// The `pattern` attribute: a JavaScript regular expression for the whole value.
    pub pattern: String,
    /// The lowest value, as written in the page.
    pub min: String,
    /// The highest value, as written in the page.
    pub max: String,
    /// The `step` attribute.
    pub step: String,
    /// The fewest characters.
    pub min_length: Option<usize>,
    /// The most characters.
    pub max_length: Option<usize>,
    /// The file types that an upload takes.
    pub accept: String,
    /// Whether the page shows a list of its own that fits what is typed.
    pub suggests: bool,
    /// The help and error text that the app shows for it.
    pub message: String,
}

/// One option of a select.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// What the option reads.
    pub text: String,
    /// Whether it is chosen now.
    pub selected: bool,
    /// Whether it cannot be chosen.
    pub disabled: bool,
    /// Whether it stands for no choice, as "Please choose…" does.
    pub blank: bool,
}

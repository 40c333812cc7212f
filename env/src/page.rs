//! A page as plain data: what a driver reports, and what rules and people read.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Everything seen on a page at the end of a step, frames included.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Page {
    /// The address of the top document.
    pub url: String,
    /// The document's title.
    pub title: String,
    /// The HTTP status of the top document, if it came over HTTP.
    pub status: Option<u16>,
    /// The visible text, with white space folded.
    pub text: String,
    /// Every visible control, in document order.
    pub controls: Vec<Control>,
    /// Dialogs, banners and whatever else lies on top of the page.
    pub overlays: Vec<Overlay>,
    /// The large canvases and SVG drawings of the top document that are in view and uncovered.
    pub surfaces: Vec<Surface>,
    /// Error messages that the page shows.
    pub errors: Vec<String>,
    /// Status messages shown during the step, including those that have gone again.
    pub notices: Vec<String>,
    /// Whether a spinner, an unfinished progress bar or a busy region shows.
    pub loading: bool,
    /// The size of the viewport and its place in the document.
    pub scroll: Scroll,
    /// Whether there is an earlier page of this episode to go back to.
    pub can_go_back: bool,
    /// Whether another tab opened this one, whose page may need its opener.
    pub is_popup: bool,
    /// Requests that are still open.
    pub pending_requests: u32,
    /// Requests of the last step that failed or got a status of 400 or more.
    pub failed_requests: u32,
    /// Limits that this page went past, and deadlines that passed with what was pending.
    pub warnings: Vec<String>,
    /// What kept the step from seeing or using the app as a person would.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hindrances: Vec<Hindrance>,
}

/// Something that held a step back, and is no bug in the app.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hindrance {
    /// A write to this origin was blocked, since nobody has allowed it.
    ForeignWrite(String),
    /// `read_only` blocked a write.
    ReadOnly,
    /// The app answered 429, or 503 with `Retry-After`.
    RateLimit,
    /// The app called one of its own ports, where nothing answers.
    Unreachable,
    /// The page showed no app: it was empty, still loading, or a gateway's error page.
    NotShown,
    /// One step gave more distinct signals than are kept, so some were dropped.
    Overflow,
}

/// The viewport's size and place, in CSS pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Scroll {
    /// How far the document is scrolled down.
    pub top: f32,
    /// The height of the whole document.
    pub document_height: f32,
    /// The viewport's width.
    pub width: f32,
    /// The viewport's height.
    pub height: f32,
}

/// Something on top of the page.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overlay {
    /// The start of its text.
    pub text: String,
    /// Whether it keeps input from the controls beneath.
    pub modal: bool,
    /// Whether it appeared in answer to the agent's action, and not by itself.
    pub invited: bool,
    /// Whether its role is `alertdialog`.
    pub alert: bool,
}

/// A drawing, whose parts may take the pointer without being controls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surface {
    /// The part that shows: `[x, y, width, height]` in the viewport.
    pub rect: [f32; 4],
    /// Its place in the tree, as tag names from the root.
    pub path: String,
}

/// Names a control across re-rendering and reloads: made from its role, name and place, never from
/// attribute values that look generated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ControlId(pub u32);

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
    /// The index in [`Page::overlays`] of the overlay that holds it.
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
    /// The kinds of control. ARIA's roles are folded into these.
    #[derive(Default)]
    pub enum Role {
        /// A button of any make.
        Button = "button",
        /// A link.
        Link = "link",
        /// A field for one line or more of text, a number or a date; rich text too.
        Textbox = "textbox",
        /// A checkbox or a switch.
        Checkbox = "checkbox",
        /// A radio button.
        Radio = "radio",
        /// A native list of choices.
        Select = "select",
        /// An entry of a list, tree or grid that the page draws itself.
        Option = "option",
        /// A tab.
        Tab = "tab",
        /// An entry of a menu.
        MenuItem = "menu_item",
        /// A slider.
        Slider = "slider",
        /// A file input.
        File = "file",
        /// A part of the page that scrolls by itself.
        Pane = "pane",
        /// Anything else that reacts to the pointer.
        #[default]
        Clickable = "clickable",
    }
}

named_enum! {
    /// One thing that may be true of a control. The order is that of the page script's bits.
    pub enum Flag {
        /// At least part of it lies in the viewport.
        InView = "in_view",
        /// Something else would take a click on it.
        Covered = "covered",
        /// It is disabled. A read-only field is not, since a click on it often opens a picker.
        Disabled = "disabled",
        /// It leads out of scope, or matches an `avoid` pattern.
        Forbidden = "forbidden",
        /// It has the keyboard focus.
        Focused = "focused",
        /// A field with no value, or a box that is not ticked.
        Empty = "empty",
        /// Its form needs a value in it.
        Required = "required",
        /// Its value is refused, by the browser or by the app.
        Invalid = "invalid",
        /// Checked, pressed, selected or current.
        Checked = "checked",
        /// It has opened what it controls.
        Expanded = "expanded",
        /// It submits its form.
        Submit = "submit",
        /// It stands in a navigation bar, header or footer.
        Navigation = "navigation",
        /// A field for several lines.
        Multiline = "multiline",
        /// It reacts to a click.
        Clicks = "clicks",
        /// It reacts to a double click.
        DoubleClicks = "double_clicks",
        /// It reacts to a right click.
        RightClicks = "right_clicks",
        /// Something appears or runs when the pointer is over it.
        Hovers = "hovers",
        /// It can be dragged.
        Drags = "drags",
        /// Things can be dropped on it.
        Drops = "drops",
        /// A pane with more below.
        ScrollsDown = "scrolls_down",
        /// A pane with more above.
        ScrollsUp = "scrolls_up",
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
        enum Written {
            Bits(u32),
            Names(Vec<Flag>),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Bits(bits) => Self(bits),
            Written::Names(names) => names.into_iter().collect(),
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

//! The flat action space, and what became of an action.
//!
//! Page-wide actions come first, then each slot's verbs, so an index means the same whatever the
//! number of slots: `PageVerb::ALL.len() + slot * Verb::ALL.len() + verb`.

use serde::{Deserialize, Serialize};

use crate::page::{ControlId, Page, Role};

const VISIT: &str = "visit";

named_enum! {
    /// What can be done with the thing in a slot.
    pub enum Verb {
        /// Click it.
        Click = "click",
        /// Replace its text: with a plausible value, or under a goal with a span picked next.
        Type = "type",
        /// Press Enter in it.
        Enter = "enter",
        /// Choose one of its options, or a slider's position, picked next.
        Select = "select",
        /// Take this slot as the argument of the pending action.
        Pick = "pick",
        /// Double-click it.
        DoubleClick = "double_click",
        /// Right-click it.
        RightClick = "right_click",
        /// Move the pointer over it.
        Hover = "hover",
        /// Replace its text with a value at the edges: empty, negative, long, non-Latin and so on.
        TypeEdge = "type_edge",
        /// Delete its text.
        Clear = "clear",
        /// Give it a file of a type that it accepts.
        Upload = "upload",
        /// Drag it onto a control picked next.
        Drag = "drag",
        /// Scroll the pane down.
        PaneDown = "pane_down",
        /// Scroll the pane up.
        PaneUp = "pane_up",
    }
}

named_enum! {
    /// What can be done with the page as a whole.
    pub enum PageVerb {
        /// Let the page's clock run. Valid whenever no argument is pending.
        Wait = "wait",
        /// Scroll down by most of a screen.
        ScrollDown = "scroll_down",
        /// Scroll up by most of a screen.
        ScrollUp = "scroll_up",
        /// Go back, or close a popup.
        Back = "back",
        /// Load the page again.
        Reload = "reload",
        /// Press Escape.
        Escape = "escape",
        /// Press Tab.
        Tab = "tab",
        /// Press the down arrow.
        ArrowDown = "arrow_down",
        /// Press the up arrow.
        ArrowUp = "arrow_up",
        /// Press the left arrow.
        ArrowLeft = "arrow_left",
        /// Press the right arrow.
        ArrowRight = "arrow_right",
    }
}

impl Verb {
    /// What stands before the control in a description.
    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Type => "type into",
            Self::Enter => "press Enter in",
            Self::Select => "select in",
            Self::DoubleClick => "double-click",
            Self::RightClick => "right-click",
            Self::Hover => "hover over",
            Self::TypeEdge => "type an edge value into",
            Self::Upload => "upload to",
            Self::PaneDown => "scroll down",
            Self::PaneUp => "scroll up",
            Self::Click | Self::Pick | Self::Clear | Self::Drag => self.name(),
        }
    }
}

/// One member of the flat action space.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    /// An action on the whole page.
    Page(PageVerb),
    /// An action on the thing in a slot.
    Slot(usize, Verb),
}

impl Action {
    /// The size of the action space with this many slots.
    pub const fn count(slots: usize) -> usize {
        PageVerb::ALL.len() + slots * Verb::ALL.len()
    }

    /// The action with this index.
    pub fn from_index(index: usize) -> Self {
        match index.checked_sub(PageVerb::ALL.len()) {
            None => Self::Page(PageVerb::ALL[index]),
            Some(rest) => Self::Slot(rest / Verb::ALL.len(), Verb::ALL[rest % Verb::ALL.len()]),
        }
    }

    /// Its index in the action space and the mask.
    pub fn index(self) -> usize {
        match self {
            Self::Page(verb) => verb as usize,
            Self::Slot(slot, verb) => Self::count(slot) + verb as usize,
        }
    }

    /// The name of its verb.
    pub fn verb_name(self) -> &'static str {
        match self {
            Self::Page(verb) => verb.name(),
            Self::Slot(_, verb) => verb.name(),
        }
    }
}

named_enum! {
    /// What became of an action.
    pub enum Outcome {
        /// The page changed, or new code ran.
        Changed = "changed",
        /// Nothing changed and no new code ran.
        NoEffect = "no_effect",
        /// The address changed, or another document loaded.
        Navigated = "navigated",
        /// It could not be done: masked, covered, gone, or leading out of scope.
        Blocked = "blocked",
        /// The app failed: the step has a signal that is a finding.
        Error = "error",
        /// The first of two picks. The browser was not touched.
        Pending = "pending",
    }
}

/// An action that was taken, as history and reports keep it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The name of the verb. For a second pick, that of the action which it completed.
    pub verb: String,
    /// The action in plain words: `click button "Submit"`.
    pub description: String,
    /// The control acted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The control that the target was dropped on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub onto: Option<Target>,
    /// The text typed, the option chosen or the file's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// How the value was made (`email`, `goal`, `edge:long`, …), so that a fresh one can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    /// What became of it.
    pub outcome: Outcome,
    /// What was in the way, if it was blocked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

/// Actions to [replay](crate::Env::replay) that were never recorded.
impl Record {
    /// Opens `address`, in full or relative to the start page. No policy has this action.
    pub fn visit(address: &str) -> Self {
        let description = format!("open {}", crate::text::printable(&crate::text::shorten(address, 200)));
        Self { value: Some(address.to_owned()), ..Self::planned(VISIT, description) }
    }

    /// Lets the page's clock run.
    pub fn wait() -> Self {
        Self::planned(PageVerb::Wait.name(), PageVerb::Wait.name().to_owned())
    }

    /// Double-clicks control `index` of `page`, whether or not it listens for that.
    pub fn double_click(page: &Page, index: usize) -> Self {
        let description = format!("double-click {}", page.describe(index));
        Self { target: Some(Target::of(page, index)), ..Self::planned(Verb::DoubleClick.name(), description) }
    }

    /// Whether it opens an address.
    pub fn is_visit(&self) -> bool {
        self.verb == VISIT
    }

    /// With no target and no value. It counts as blocked until it has been taken.
    pub(crate) fn planned(verb: &str, description: String) -> Self {
        let (target, onto, value, recipe, obstacle) = Default::default();
        let (verb, outcome) = (verb.to_owned(), Outcome::Blocked);
        Self { verb, description, target, onto, value, recipe, outcome, obstacle }
    }
}

/// The features by which a control is found again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// Its identity when it was recorded.
    pub id: ControlId,
    /// Its role.
    pub role: Role,
    /// Its name.
    pub name: String,
    /// The text close by.
    pub context: String,
    /// Its place in the tree.
    pub path: String,
    /// Its box in the document: `[x, y, width, height]`.
    pub rect: [f32; 4],
    /// The names of the controls before and after it.
    pub neighbours: [String; 2],
    /// Whether no other control had its name.
    #[serde(default)]
    pub unique: bool,
}

//! A page as plain data: what a driver reports, and what rules and people read.

mod change;
mod content;
mod control;
mod coverage;
mod form;
mod identity;
mod login;
mod signal;
mod tag;

use serde::{Deserialize, Serialize};

pub use self::change::{Cells, Change, surplus};
pub use self::content::{Cell, Looks, Node, NodeKind, Shape};
pub(crate) use self::control::ANSWER_FIELD;
pub use self::control::{Choice, Control, ControlId, Field, Flag, Flags, Role, slider_key};
pub use self::coverage::{Coverage, FileLines, Lines};
pub use self::form::FormProgress;
pub(crate) use self::identity::{
    assign_ids, is_in_row, is_named_by_data, is_offered, is_selected_tab, state_of,
};
pub(crate) use self::login::{route, says_log_in};
pub use self::signal::{
    Assertion, COMMAND_KEYS, Code, Comparison, Evidence, EvidenceSource, Identity, Match, ServerException,
    Signal, SignalKind, Write,
};
pub(crate) use self::signal::{Traceback, is_script_file};
pub(crate) use self::tag::new_tag;
pub use self::tag::{MARKER_ELEMENT, replace_tags, tags_in};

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
    /// The texts, pictures and controls as a tree, if the [layout](crate::Layout::content) reads them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub content: Vec<Node>,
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

/// How a page fits the screen of a phone or a tablet. Widths are in CSS pixels.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Fit {
    pub width: u32,
    /// What the page asks to be laid out for.
    pub layout_width: u32,
    pub screen_width: u32,
    pub unreachable: Vec<Unreachable>,
}

/// A control that is cut off, or covered for good.
#[derive(Debug, Deserialize)]
pub(crate) struct Unreachable {
    pub role: Role,
    pub name: String,
    pub is_covered: bool,
}

/// A table on the page. Tables and lists are read only when they are asked for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its caption or label.
    pub name: String,
    /// Its first row, if that is one of column headers.
    pub head: Vec<String>,
    /// The text of each cell of the other rows.
    pub rows: Vec<Vec<String>>,
}

/// The rows of a page's tables and lists.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Rows {
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// For each control, the index of its row.
    pub places: Vec<Option<usize>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Row {
    pub text: String,
    pub in_table: bool,
    pub is_header: bool,
}

//! What a page says and shows, as a tree.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::text::quote;

/// One part of a page's content. Nodes are listed in document order, each after its parent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    /// What it is.
    pub kind: NodeKind,
    /// The index of the node that holds it.
    pub parent: Option<usize>,
    /// What it reads, unless other nodes hold its text. That of a picture is its description.
    pub text: String,
    /// The index in [`Page::controls`](crate::Page::controls) of the control that it is.
    pub control: Option<usize>,
    /// Its box, `[x, y, width, height]`, in CSS pixels from the viewport's top left corner.
    pub rect: [f32; 4],
    /// Whether part of it lies in the viewport.
    pub in_view: bool,
    /// Its place in a table, if it is a cell.
    pub cell: Option<Cell>,
    /// How it looks. Nodes that only hold others have none, nor have most of those that are out of view.
    pub looks: Option<Looks>,
    /// The name of the file that it shows, without folder or extension.
    pub picture: String,
    /// Identifies its position in the document, whatever it reads there.
    pub(crate) spot: u32,
    /// Shared by the nodes with the same tags around them, in the same column.
    pub(crate) place: u32,
    /// Its index among the children of its element's parent.
    pub(crate) index: u32,
}

named_enum! {
    "snake_case",
    /// The kinds of [`Node`].
    #[derive(Default)]
    pub enum NodeKind {
        /// Several nodes that belong together for no declared reason.
        #[default]
        Group,
        /// A table or grid.
        Table,
        /// One of its rows.
        Row,
        /// One of a row's cells.
        Cell,
        /// A list.
        List,
        /// One of its entries.
        Item,
        /// A dialog.
        Dialog,
        /// A form.
        Form,
        /// A navigation bar.
        Navigation,
        /// An SVG drawing, which holds shapes and texts.
        Drawing,
        /// A heading or caption.
        Heading,
        /// The label of a field, or a term that is defined.
        Label,
        /// An error or status message.
        Message,
        /// Any other run of text.
        Text,
        /// An image, video or icon.
        Picture,
        /// A shape of a drawing, or an empty box with a colour.
        Shape,
        /// A canvas.
        Canvas,
        /// One square of a canvas's grid of colours.
        Patch,
        /// A control.
        Control,
    }
}

/// Where a cell stands in its table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// From 0, counting header rows.
    pub row: u32,
    /// From 0.
    pub column: u32,
    /// Whether it heads its column or row.
    pub header: bool,
}

/// Colour, size, shape and emphasis.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Looks {
    /// The red, green and blue of its text, or of a shape's fill.
    pub color: Option<[u8; 3]>,
    /// Those of its own background.
    pub background: Option<[u8; 3]>,
    /// In CSS pixels, or 0 if it has no text.
    pub font_size: f32,
    /// Whether its text is bold.
    pub bold: bool,
    /// Whether its text is italic.
    pub italic: bool,
    /// Whether its text is underlined.
    pub underlined: bool,
    /// Whether its text is struck through.
    pub struck: bool,
    /// Whether it has a border or an outline.
    pub bordered: bool,
    /// Its outline, if it has no text.
    pub shape: Option<Shape>,
}

named_enum! {
    "snake_case",
    /// The outline of something that has no text.
    pub enum Shape {
        /// Any four corners.
        Rectangle,
        /// A circle or an ellipse.
        Circle,
        /// Three corners.
        Triangle,
        /// Five corners or more.
        Polygon,
        /// One straight line or several.
        Line,
        /// Any other outline.
        Path,
    }
}

impl Node {
    /// In a few words, such as `cell "12" (row 1, column 2)`.
    pub fn describe(&self) -> String {
        let looks = self.looks.unwrap_or_default();
        let shape = looks.shape.filter(|_| self.kind == NodeKind::Shape);
        let mut line = shape.map_or(self.kind.name(), Shape::name).to_owned();
        if let Some(text) = [&self.text, &self.picture].into_iter().find(|text| !text.is_empty()) {
            let _ = write!(line, " {}", quote(text));
        }
        if let Some(Cell { row, column, .. }) = self.cell {
            let _ = write!(line, " (row {row}, column {column})");
        }
        let is_figure = matches!(self.kind, NodeKind::Shape | NodeKind::Patch);
        if let Some([red, green, blue]) = looks.background.or(looks.color).filter(|_| is_figure) {
            let _ = write!(line, " #{red:02x}{green:02x}{blue:02x}");
        }
        line
    }

    /// A number shared by the nodes with the same tags around them, in the same column.
    pub fn place(&self) -> u32 {
        self.place
    }

    /// Whether it shows something by itself, and is no control.
    pub fn is_content(&self) -> bool {
        use NodeKind::{Canvas, Patch, Picture, Shape};
        self.control.is_none()
            && (!self.text.is_empty() || matches!(self.kind, Picture | Shape | Canvas | Patch))
    }
}

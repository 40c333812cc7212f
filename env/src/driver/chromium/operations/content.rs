//! Turns the content that a frame's agent read into nodes, and joins that of a frame to its parent's.

use serde::Deserialize;

use crate::page::{Cell, Looks, Node, NodeKind, Page, Shape};

/// Below this, what lies behind decides the colour.
const LEAST_OPACITY: f32 = 0.1;

/// What `agent/content.js` sends: tuples, since field names would be most of the message.
#[derive(Debug, Default, Deserialize)]
pub(super) struct SentContent {
    nodes: Vec<SentNode>,
    looks: Vec<SentLooks>,
}

#[derive(Debug, Deserialize)]
struct SentNode {
    kind: NodeKind,
    parent: Option<usize>,
    text: String,
    handle: Option<usize>,
    rect: Option<[f32; 4]>,
    in_view: bool,
    spot: u32,
    place: u32,
    index: u32,
    cell: Option<Cell>,
    looks: Option<usize>,
    picture: String,
}

#[derive(Debug, Deserialize)]
struct SentLooks {
    color: String,
    background: String,
    font_size: f32,
    bold: bool,
    italic: bool,
    lines: String,
    bordered: bool,
    shape: Option<Shape>,
}

impl SentContent {
    /// A node that only holds others gets the box around them.
    pub fn into_nodes(self) -> Vec<Node> {
        let all_looks: Vec<Looks> = self.looks.iter().map(SentLooks::parse).collect();
        let mut rects: Vec<_> = self.nodes.iter().map(|node| node.rect).collect();
        let has_own: Vec<bool> = rects.iter().map(Option::is_some).collect();
        let node = |sent: SentNode| {
            let SentNode { kind, parent, text, in_view, spot, place, index, cell, picture, .. } = sent;
            let (control, looks) = (sent.handle, sent.looks.and_then(|index| all_looks.get(index).copied()));
            let rect = Default::default();
            Node { kind, parent, text, control, rect, in_view, cell, looks, picture, spot, place, index }
        };
        let mut nodes: Vec<Node> = self.nodes.into_iter().map(node).collect();
        for index in (0..nodes.len()).rev() {
            let rect = rects[index].unwrap_or_default();
            nodes[index].rect = rect;
            if let Some(parent) = nodes[index].parent.filter(|parent| !has_own[*parent]) {
                rects[parent] = Some(rects[parent].map_or(rect, |others| around(others, rect)));
                nodes[parent].in_view |= nodes[index].in_view;
            }
        }
        nodes
    }
}

impl SentLooks {
    fn parse(&self) -> Looks {
        let color = |text: &str| {
            let [red, green, blue, _] =
                csscolorparser::parse(text).ok().filter(|it| it.a >= LEAST_OPACITY)?.to_rgba8();
            Some([red, green, blue])
        };
        Looks {
            color: color(&self.color),
            background: color(&self.background),
            font_size: self.font_size,
            bold: self.bold,
            italic: self.italic,
            underlined: self.lines.contains("underline"),
            struck: self.lines.contains("line-through"),
            bordered: self.bordered,
            shape: self.shape,
        }
    }
}

/// Adds the content of frame number `frame` after that of `page`. It has `controls` controls, which go in at index `at`.
pub(super) fn append(page: &mut Page, frame: u32, content: Vec<Node>, at: usize, controls: usize) {
    let later = page.content.iter_mut().filter_map(|node| node.control.as_mut());
    later.filter(|control| **control >= at).for_each(|control| *control += controls);
    let first = page.content.len();
    page.content.extend(content.into_iter().map(|node| Node {
        parent: node.parent.map(|parent| parent + first),
        control: node.control.map(|control| control + at),
        // Frames are alike inside, and no node may share its spot.
        spot: node.spot.rotate_left(1) ^ frame,
        ..node
    }));
}

fn around(a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
    let (x, y) = (a[0].min(b[0]), a[1].min(b[1]));
    [x, y, (a[0] + a[2]).max(b[0] + b[2]) - x, (a[1] + a[3]).max(b[1] + b[3]) - y]
}

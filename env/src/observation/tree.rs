//! Where each node of the content stands: among its siblings, in a table, and in a record that repeats.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::row::Row;
use crate::page::{Node, NodeKind};

const CONTAINERS: [NodeKind; 6] = [
    NodeKind::Table,
    NodeKind::List,
    NodeKind::Dialog,
    NodeKind::Form,
    NodeKind::Navigation,
    NodeKind::Drawing,
];

#[derive(Debug, Default)]
pub(super) struct Tree<'a> {
    pub nodes: &'a [Node],
    pub places: Vec<Position>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Position {
    /// The index after its last descendant.
    pub end: usize,
    depth: usize,
    children: usize,
    ordinal: usize,
    pub previous: Option<usize>,
    pub next: Option<usize>,
    /// The nearest of each of [`CONTAINERS`] around it.
    containers: [Option<usize>; CONTAINERS.len()],
    /// The cell that it is, or is in.
    pub cell: Option<usize>,
    /// The cell at the top of that one's column.
    pub header: Option<usize>,
    /// The largest node that holds it and none of its like, such as a button's row, and the rank of that.
    pub record: Option<(usize, usize)>,
}

impl Position {
    pub fn inside(&self, kind: NodeKind) -> Option<usize> {
        self.containers[CONTAINERS.iter().position(|own| *own == kind)?]
    }
}

impl<'a> Tree<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        let mut places: Vec<Position> = Vec::with_capacity(nodes.len());
        let mut last_child: Vec<Option<usize>> = vec![None; nodes.len()];
        let mut headers = FxHashMap::default();
        for (index, node) in nodes.iter().enumerate() {
            let mut own = Position { end: index + 1, ..Position::default() };
            // A stored page may be damaged.
            if let Some(parent) = node.parent.filter(|parent| *parent < index) {
                let Position { depth, children, containers, cell, header, .. } = places[parent];
                let previous = last_child[parent].replace(index);
                own = Position {
                    depth: depth + 1,
                    ordinal: children,
                    previous,
                    containers,
                    cell,
                    header,
                    ..own
                };
                let kind = CONTAINERS.iter().position(|kind| *kind == nodes[parent].kind);
                kind.into_iter().for_each(|kind| own.containers[kind] = Some(parent));
                previous.into_iter().for_each(|previous| places[previous].next = Some(index));
                places[parent].children += 1;
            }
            if let Some(cell) = node.cell {
                let top = *headers.entry((own.inside(NodeKind::Table), cell.column)).or_insert(index);
                (own.cell, own.header) = (Some(index), Some(top).filter(|top| *top != index));
            }
            places.push(own);
        }
        let mut tree = Self { nodes, places };
        for index in (0..nodes.len()).rev() {
            if let Some(parent) = tree.parent(index) {
                tree.places[parent].end = tree.places[parent].end.max(tree.places[index].end);
            }
        }
        tree.find_records();
        tree
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.nodes[index].parent.filter(|parent| *parent < index)
    }

    /// From the nearest outwards.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(index), |index| self.parent(*index))
    }

    /// The node and all that it holds.
    pub fn within(&self, index: usize) -> std::ops::Range<usize> {
        index..self.places[index].end
    }

    /// The largest node that holds `peers[rank]`, and no other of them.
    pub fn record_of(&self, peers: &[usize], rank: usize) -> usize {
        let neighbours = [rank.checked_sub(1), Some(rank + 1)].map(|rank| peers.get(rank?));
        let holds_none =
            |index: &usize| neighbours.iter().flatten().all(|it| !self.within(*index).contains(it));
        self.ancestors(peers[rank]).take_while(holds_none).last().unwrap_or(peers[rank])
    }

    pub fn write(&self, row: &mut Row, index: Option<usize>) {
        let own = index.map(|index| self.places[index]).unwrap_or_default();
        row.flags(
            "inside",
            CONTAINERS.iter().zip(own.containers).map(|(kind, it)| (kind.name(), it.is_some())),
        );
        let parent = index.and_then(|index| self.parent(index));
        let siblings = parent.map_or(0, |parent| self.places[parent].children);
        row.share("tree.depth", own.depth as f32, 12.0);
        row.share("tree.order", index.unwrap_or(0) as f32, self.nodes.len() as f32);
        row.count("tree.siblings", siblings);
        row.share("tree.ordinal", own.ordinal as f32, siblings as f32 - 1.0);
        row.flag("tree.first", parent.is_some() && own.previous.is_none());
        row.flag("tree.last", parent.is_some() && own.next.is_none());
        // From -1 to 1 across the drawing, table or other node in which it stands among its like.
        let record = own.record.map(|(record, _)| record);
        let frame = own.inside(NodeKind::Drawing).or(record.or(index).and_then(|inner| self.parent(inner)));
        let [inner, outer] = [index, frame].map(|it| it.map(|it| self.nodes[it].rect).unwrap_or_default());
        for (axis, name) in ["tree.x", "tree.y"].into_iter().enumerate() {
            let middle = |rect: [f32; 4]| rect[axis] + rect[axis + 2] / 2.0;
            row.share(name, middle(inner) - middle(outer), outer[axis + 2] / 2.0);
        }
        let cell = own.cell.and_then(|cell| self.nodes[cell].cell).unwrap_or_default();
        row.count("tree.row", cell.row as usize);
        row.count("tree.column", cell.column as usize);
        row.flag("tree.header", cell.header);
        row.flag("tree.in_record", own.record.is_some());
        row.number("tree.record_rank", own.record.map_or(0.0, |(_, rank)| 1.0 / (1.0 + rank as f32)));
    }

    fn find_records(&mut self) {
        let key = |(index, node): (usize, &Node)| {
            (node.control.is_some() || node.is_content())
                .then_some(((node.place, node.index, node.kind), index))
        };
        for peers in peers_by(self.nodes.iter().enumerate().filter_map(key)) {
            for (rank, index) in peers.iter().enumerate() {
                self.places[*index].record = Some((self.record_of(&peers, rank), rank));
            }
        }
    }
}

/// The groups of two or more indices that share a key, each in the order given.
pub(super) fn peers_by<K: Hash + Eq>(
    keyed: impl Iterator<Item = (K, usize)>,
) -> impl Iterator<Item = Vec<usize>> {
    let mut groups: FxHashMap<K, Vec<usize>> = FxHashMap::default();
    keyed.for_each(|(key, index)| groups.entry(key).or_default().push(index));
    groups.into_values().filter(|peers| peers.len() > 1)
}

//! A page's content, analysed once for all the rows of an observation.

use super::axes::Axes;
use super::changes::Change;
use super::goal::Goal;
use super::looks::Description;
use super::memory::Memory;
use super::mentions::{Mentioned, Mentions};
use super::relations::Relations;
use super::row::Row;
use super::terms::{meaning_of, terms};
use super::tree::Tree;
use super::vectors::Vector;
use super::view::{Item, View};
use crate::config::Config;
use crate::page::{Node, NodeKind, Page};
use crate::quantity::{Notation, Quantity};

const MEANING_WIDTH: usize = 24;
/// A text's meaning is that of its beginning.
const MEANING_TERMS: usize = 12;
const GOAL_NUMBERS: usize = 2;
const ROW_KINDS: [NodeKind; 10] = {
    use NodeKind::*;
    [Heading, Text, Cell, Item, Label, Message, Picture, Shape, Canvas, Patch]
};

/// It is empty in a layout that reads no content.
#[derive(Debug, Default)]
pub(super) struct Scene<'a> {
    pub notation: Notation,
    pub tree: Tree<'a>,
    pub mentions: Mentions<'a>,
    pub changes: Vec<Change>,
    relations: Relations,
    axes: Axes,
    description: Description<'a>,
    fits: Option<usize>,
    /// The node of each control.
    control_nodes: Vec<Option<usize>>,
    /// The meaning of each slot.
    meanings: Vec<Vector>,
}

impl<'a> Scene<'a> {
    pub fn new(page: &'a Page, goal: Option<&'a Goal<'a>>, memory: &Memory, config: &Config) -> Self {
        if !config.layout().content {
            return Self::default();
        }
        let (notation, tree) = (Notation::of(&config.locale), Tree::new(&page.content));
        let changes: Vec<Change> = page.content.iter().map(|node| memory.changes.of(node)).collect();
        let mut relations = Relations::new(page, &tree, notation);
        let was_acted_on = |node: &Node| memory.changes.of(node).actions > 0;
        let mentions =
            goal.map(|goal| Mentions::new(page, &tree, goal, notation, &relations.shown, was_acted_on));
        let mentions = mentions.unwrap_or_default();
        relations.wanted = mentions.terms.iter().filter_map(|term| term.quantity).collect();
        let texts = (0..changes.len()).filter(|index| page.content[*index].is_content());
        let changed = texts.filter_map(|index| Some((changes[index].age?, relations.shown[index]?)));
        relations.latest = changed.min_by_key(|(age, _)| *age).map(|(_, quantity)| quantity);
        let axes = Axes::new(&tree, &relations.shown);
        let description = Description::new(&mentions.terms, &tree);
        let mut control_nodes = vec![None; page.controls.len()];
        for (index, node) in page.content.iter().enumerate() {
            node.control
                .and_then(|control| control_nodes.get_mut(control))
                .into_iter()
                .for_each(|it| *it = Some(index));
        }
        let (fits, meanings) = (description.count_fits(page, &tree), Vec::new());
        Self {
            notation,
            tree,
            mentions,
            changes,
            relations,
            axes,
            description,
            fits,
            control_nodes,
            meanings,
        }
    }

    /// Takes in the rows, once they have been chosen.
    pub fn read_slots(&mut self, view: &View) {
        let meaning = |slot: usize| {
            let picture = self.node_of(view, slot).map_or("", |node| &self.tree.nodes[node].picture);
            let context = view.control(slot).map_or("", |control| &control.context);
            let text = [view.text(slot), picture, context].into_iter().find(|text| !text.is_empty());
            meaning_of(
                &terms(text.unwrap_or_default(), self.notation).take(MEANING_TERMS).collect::<Vec<_>>(),
            )
        };
        self.meanings = (0..view.slots.len()).map(meaning).collect();
        // A label means what its field does, and would take that field's lead away.
        let rivals =
            self.meanings.iter().zip(&view.slots).filter(|(_, slot)| !matches!(slot.item, Item::Node(_)));
        self.mentions.compare_rows(rivals.map(|(meaning, _)| meaning));
    }

    /// The node that a slot holds, was taken from, or points at.
    pub fn node_of(&self, view: &View, slot: usize) -> Option<usize> {
        match &view.slots[slot].item {
            Item::Control(index) => *self.control_nodes.get(*index)?,
            Item::Node(index) | Item::Text { node: index, .. } => Some(*index),
            Item::Stroke { points } => {
                let [x, y] = points.first()?.map(f32::from);
                self.tree.nodes.iter().rposition(|node| {
                    let [left, top, width, height] = node.rect;
                    node.looks.is_some()
                        && (left..left + width).contains(&x)
                        && (top..top + height).contains(&y)
                })
            }
            _ => None,
        }
    }

    pub fn write_slot(&self, row: &mut Row, view: &View, memory: &Memory, slot: usize) {
        let (item, text, index) = (&view.slots[slot].item, view.text(slot), self.node_of(view, slot));
        let node = index.map(|index| &self.tree.nodes[index]);
        row.flags("kind", ROW_KINDS.map(|kind| (kind.name(), node.is_some_and(|node| node.kind == kind))));
        row.flag("kind.surface", matches!(item, Item::Surface(_)));
        row.flag("kind.page", matches!(item, Item::Page {}));
        row.flag("kind.copied", matches!(item, Item::Text { .. }));
        row.flag("kind.keys", matches!(item, Item::Keys { .. }));
        row.flag("kind.stroke", matches!(item, Item::Stroke { .. }));
        self.tree.write(row, index);
        self.write_change(row, index);
        row.flag("change.typed", view.pending.is_some() && memory.changes.was_entered(text));
        self.description.write(row, node, text);
        row.flag(
            "described.names_figure",
            self.description.has_figures() && self.names_figure(&view.page, text),
        );
        self.axes.write(row, &self.tree, index, &self.relations.wanted);

        let quantity = match (item, index) {
            (Item::Control(_) | Item::Node(_), Some(index)) => self.relations.shown[index],
            _ => self.notation.first(text),
        };
        self.relations.write(row, &self.tree, index, quantity, self.fits);
        let meaning = self.meanings.get(slot).unwrap_or(&Vector::UNKNOWN);
        let held = view.control(slot).map_or("", |control| &control.value);
        let start = if let Item::Span { start, .. } = item { Some(*start) } else { None };
        self.mentions.write(row, &self.tree, Mentioned { node: index, text, held, start, meaning });
        let mut unchosen =
            view.control(slot).into_iter().flat_map(|it| &it.options).filter(|it| !it.selected);
        row.flag("mention.unchosen", unchosen.any(|option| self.mentions.names(&option.text)));
        row.numbers("meaning", meaning.leading(MEANING_WIDTH));
    }

    pub fn write_page(&self, row: &mut Row, page: &Page) {
        let controls = || self.control_nodes.iter().flatten().copied();
        let altered = controls().filter(|node| self.changes[*node].is_altered).count();
        row.count("content.nodes", self.tree.nodes.len());
        row.count("content.changed", self.changes.iter().filter(|change| change.age == Some(0)).count());
        row.count("content.altered", altered);
        row.count("content.fits", self.fits.unwrap_or(0));
        row.sign("altered", self.relations.to_goal(Some(Quantity::number(altered as f64))));
        let fields =
            page.controls.iter().zip(&self.control_nodes).filter(|(control, _)| control.field.is_some());
        row.sign(
            "fields",
            fields.filter_map(|(_, node)| self.relations.to_goal(self.relations.shown[(*node)?])).next(),
        );
        let mut numbers = self.relations.wanted.iter().filter(|wanted| wanted.is_number());
        for index in 0..GOAL_NUMBERS {
            let number = numbers.next();
            row.flag(["goal.number.0.present", "goal.number.1.present"][index], number.is_some());
            row.magnitude(
                ["goal.number.0", "goal.number.1"][index],
                number.map_or(0.0, |number| number.value),
            );
        }
        self.mentions.write_goal(row);
    }

    /// Whether `text` describes a figure of the page, as a legend or an answer does.
    fn names_figure(&self, page: &Page, text: &str) -> bool {
        let terms: Vec<_> = terms(text, self.notation).take(MEANING_TERMS).collect();
        self.description.like(&terms).count_fits(page, &self.tree).is_some_and(|count| count > 0)
    }

    fn write_change(&self, row: &mut Row, index: Option<usize>) {
        let change = index.map(|index| self.changes[index]).unwrap_or_default();
        row.flag("change.new", change.is_new);
        row.flag("change.changed", change.age == Some(0) && !change.is_new);
        row.number("change.recency", change.age.map_or(0.0, |age| 1.0 / (1.0 + age as f32)));
        row.flag("change.altered", change.is_altered);
        let record = index.and_then(|index| self.tree.places[index].record);
        let in_record = record.map_or(0..0, |(record, _)| self.tree.within(record));
        row.flag("change.record_altered", self.changes[in_record].iter().any(|change| change.is_altered));
        row.share("change.actions", change.actions as f32, change.actions as f32 + 1.0);
        row.flag("change.acted_last", change.acted_last);
    }
}

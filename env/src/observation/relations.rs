//! The quantities that nodes show, and how they compare with the goal's and with each other.

use std::cmp::Ordering;

use itertools::Itertools;
use strum::VariantArray;

use super::row::Row;
use super::tree::{Tree, peers_by};
use crate::page::{Node, NodeKind, Page};
use crate::quantity::{Notation, Quantity, Unit};

/// The units by which one record can be the least or the greatest of its like.
const RANKED_UNITS: [Unit; 5] = [Unit::Number, Unit::Money, Unit::Date, Unit::Time, Unit::Duration];
/// A quantity is nearby if it lies within this many levels around a node.
const NEARBY_LEVELS: usize = 3;
const NEARBY_NODES: usize = 24;
/// A number deep in a paragraph is not what the paragraph is about.
const SEARCHED_BYTES: usize = 80;

#[derive(Debug, Default)]
pub(super) struct Relations {
    /// For each node, the first quantity in its value, or else in its name or text.
    pub shown: Vec<Option<Quantity>>,
    standings: Vec<Standing>,
    pub wanted: Vec<Quantity>,
    /// That of the text which changed last, as an answer to a guess does.
    pub latest: Option<Quantity>,
}

/// How a node's quantity stands among those of its like.
#[derive(Debug, Clone, Copy, Default)]
struct Standing {
    /// From -1 for the least to 1 for the greatest.
    rank: f32,
    is_extreme: [bool; 2],
    above_previous: f32,
    /// For each of [`RANKED_UNITS`], whether its record holds the least, and the greatest.
    record: [[bool; RANKED_UNITS.len()]; 2],
}

impl Relations {
    pub fn new(page: &Page, tree: &Tree, notation: Notation) -> Self {
        let first = |text: &str| notation.first(&text[..text.floor_char_boundary(SEARCHED_BYTES)]);
        let read = |node: &Node| match node.control.and_then(|index| page.controls.get(index)) {
            Some(control) if control.field.is_some() || !control.value.is_empty() => first(&control.value),
            Some(control) => first(&control.name),
            None => first(&node.text),
        };
        let shown = tree.nodes.iter().map(read).collect();
        let mut all =
            Self { shown, standings: vec![Standing::default(); tree.nodes.len()], ..Self::default() };
        all.complete_days(tree);
        all.rank(tree);
        all
    }

    /// How `quantity` compares with the goal's: equal to any, or else as with the first of its kind.
    pub fn to_goal(&self, quantity: Option<Quantity>) -> Option<f64> {
        let differences = || self.wanted.iter().filter_map(|wanted| quantity?.minus(*wanted));
        differences().find(|difference| *difference == 0.0).or(differences().next())
    }

    /// `fits` is the number of things on the page that fit the goal's description, if it has one.
    pub fn write(
        &self,
        row: &mut Row,
        tree: &Tree,
        node: Option<usize>,
        own: Option<Quantity>,
        fits: Option<usize>,
    ) {
        let units = Unit::VARIANTS.iter().map(|unit| (unit.into(), own.is_some_and(|own| own.unit == *unit)));
        row.flags("value.unit", units);
        row.magnitude("value", own.filter(|own| own.is_number()).map_or(0.0, |own| own.value));
        let difference = self.to_goal(own);
        row.sign("value.goal", difference);
        row.number(
            "value.goal.distance",
            difference.map_or(0.0, |it| (it.abs().ln_1p() * it.signum() / 7.0) as f32),
        );
        row.sign("value.nearby", node.and_then(|node| self.nearby(tree, node)));

        let standing = node.map(|node| self.standings[node]).unwrap_or_default();
        row.flag("value.least", standing.is_extreme[0]);
        row.flag("value.greatest", standing.is_extreme[1]);
        row.number("value.rank", standing.rank);
        row.number("value.above_previous", standing.above_previous);
        row.number(
            "value.above_latest",
            signum(own.zip(self.latest).and_then(|(own, latest)| own.compare(latest))),
        );
        let count = own.filter(|own| own.unit == Unit::Number).map(|own| own.value);
        row.flag("value.counts_fits", fits.is_some_and(|fits| count == Some(fits as f64)));
        for (group, holds) in ["value.record.least", "value.record.greatest"].into_iter().zip(standing.record)
        {
            row.flags(group, RANKED_UNITS.iter().map(<&str>::from).zip(holds));
        }
    }

    /// How the nearest other quantity that can be compared with the goal's does.
    fn nearby(&self, tree: &Tree, node: usize) -> Option<f64> {
        let around = tree.ancestors(node).take(if self.wanted.is_empty() { 0 } else { NEARBY_LEVELS });
        let others =
            around.flat_map(|around| tree.within(around).take(NEARBY_NODES)).filter(|other| *other != node);
        others.filter_map(|other| self.to_goal(self.shown[other])).next()
    }

    /// In a table of seven columns under the name of a month, a number is a day.
    fn complete_days(&mut self, tree: &Tree) {
        let mut month = None;
        for index in 0..self.shown.len() {
            let Some(quantity) = self.shown[index] else { continue };
            if quantity.unit == Unit::Month {
                month = quantity.datetime().map(|first| (index, first.date()));
            }
            let place = tree.places[index];
            let cell = place.cell.and_then(|cell| tree.nodes[cell].cell);
            let (Some((caption, first)), Some(table), Some(cell)) =
                (month, place.inside(NodeKind::Table), cell)
            else {
                continue;
            };
            let is_week =
                || tree.within(table).filter_map(|it| Some(tree.nodes[it].cell?.column)).max() == Some(6);
            let is_captioned =
                tree.ancestors(table).take(2).any(|around| tree.within(around).contains(&caption));
            let day = quantity.value as i8;
            if quantity == Quantity::number(day.into())
                && (1..=31).contains(&day)
                && is_captioned
                && is_week()
            {
                // The first and the last week are filled up from the months beside.
                let months = i32::from(cell.row > 3 && day < 14) - i32::from(cell.row < 3 && day > 21);
                let date = first
                    .checked_add(jiff::Span::new().months(months))
                    .and_then(|it| it.with().day(day).build());
                self.shown[index] = date.ok().map(Quantity::of_day);
            }
        }
    }

    /// Quantities are alike if they stand at the same place of different records, or else side by side.
    fn rank(&mut self, tree: &Tree) {
        let keyed = self.shown.iter().enumerate().filter_map(|(index, shown)| {
            let node = &tree.nodes[index];
            Some(((node.place, tree.places[index].record.map(|_| node.index), shown.as_ref()?.unit), index))
        });
        for peers in peers_by(keyed).collect_vec() {
            let values: Vec<Quantity> = peers.iter().filter_map(|index| self.shown[*index]).collect();
            let sorted: Vec<f64> = values.iter().map(|it| it.value).sorted_by(f64::total_cmp).collect();
            for (at, (index, own)) in peers.iter().zip(&values).enumerate() {
                let standing = &mut self.standings[*index];
                let below = sorted.partition_point(|other| *other < own.value);
                let is_extreme = [sorted[0], sorted[sorted.len() - 1]].map(|end| end == own.value);
                standing.rank = 2.0 * below as f32 / (sorted.len() - 1) as f32 - 1.0;
                standing.above_previous =
                    signum(at.checked_sub(1).and_then(|before| own.compare(values[before])));
                standing.is_extreme = is_extreme;
                let Some(unit) = RANKED_UNITS.iter().position(|unit| *unit == own.unit) else { continue };
                for end in (0..2).filter(|end| is_extreme[*end]) {
                    let record = tree.within(tree.record_of(&peers, at));
                    self.standings[record].iter_mut().for_each(|inner| inner.record[end][unit] = true);
                }
            }
        }
    }
}

fn signum(ordering: Option<Ordering>) -> f32 {
    ordering.map_or(0.0, |ordering| f32::from(ordering as i8))
}

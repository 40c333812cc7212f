//! Reads where a figure of a chart stands, from the numbers along the chart's axes.

use itertools::Itertools;

use super::row::Row;
use super::tree::Tree;
use crate::page::NodeKind;
use crate::quantity::Quantity;

/// Numbers line up if their middles are this close across the axis, in pixels.
const ALIGNED: f32 = 8.0;
/// Numbers may stand this far outside the drawing.
const MARGIN: f32 = 40.0;
const LEAST_TICKS: usize = 3;
const MOST_NUMBERS: usize = 100;

/// The horizontal and the vertical axis of the first drawing that has any.
#[derive(Debug, Default)]
pub(super) struct Axes {
    drawing: Option<usize>,
    scales: [Option<Scale>; 2],
}

/// The straight line that fits an axis's numbers best.
#[derive(Debug, Clone, Copy)]
struct Scale {
    mean_pixel: f32,
    mean_value: f32,
    slope: f32,
    /// The values from one number to the next, and from the first to the last.
    tick: f32,
    range: f32,
}

impl Axes {
    /// `shown` has the quantity of each node.
    pub fn new(tree: &Tree, shown: &[Option<Quantity>]) -> Self {
        let of_drawing = |drawing: usize| {
            let [left, top, width, height] = tree.nodes[drawing].rect;
            let is_near = |[x, y]: [f32; 2]| {
                (left - MARGIN..left + width + MARGIN).contains(&x)
                    && (top - MARGIN..top + height + MARGIN).contains(&y)
            };
            let texts = tree.nodes.iter().zip(shown).filter(|(node, _)| node.is_content());
            let numbers = texts.filter_map(|(node, shown)| {
                Some((middle(node.rect), shown.filter(|it| it.is_number())?.value as f32))
            });
            let numbers: Vec<_> = numbers.filter(|(point, _)| is_near(*point)).take(MOST_NUMBERS).collect();
            Self { drawing: Some(drawing), scales: [0, 1].map(|axis| Scale::along(axis, &numbers)) }
        };
        let drawings = tree.nodes.iter().positions(|node| node.kind == NodeKind::Drawing && node.in_view);
        drawings.map(of_drawing).find(|axes| axes.scales.iter().any(Option::is_some)).unwrap_or_default()
    }

    /// The goal's first number is taken for x and its second for y. A single one may be either.
    pub fn write(&self, row: &mut Row, tree: &Tree, node: Option<usize>, wanted: &[Quantity]) {
        let figure = node.filter(|node| {
            self.drawing.is_some() && tree.places[*node].inside(NodeKind::Drawing) == self.drawing
        });
        for (axis, group) in ["axis.x", "axis.y"].into_iter().enumerate() {
            let read = figure.zip(self.scales[axis]).map(|(node, scale)| {
                (scale, scale.slope * (middle(tree.nodes[node].rect)[axis] - scale.mean_pixel))
            });
            row.member(group, "place", read.map_or(0.0, |(scale, offset)| 2.0 * offset / scale.range));
            let number = wanted.iter().filter(|it| it.is_number()).take(axis + 1).last();
            let ticks = read
                .zip(number)
                .map(|((scale, offset), it)| (scale.mean_value + offset - it.value as f32) / scale.tick);
            row.member(group, "goal", ticks.map_or(0.0, |ticks| 1.0 - 2.0 * ticks.abs()));
        }
    }
}

impl Scale {
    /// From the longest line of `numbers` along `axis` whose values only rise or only fall.
    fn along(axis: usize, numbers: &[([f32; 2], f32)]) -> Option<Self> {
        let line_through = |(through, _): &([f32; 2], f32)| {
            let aligned =
                numbers.iter().filter(|(point, _)| (point[1 - axis] - through[1 - axis]).abs() <= ALIGNED);
            aligned
                .map(|(point, value)| (point[axis], *value))
                .sorted_by(|a, b| a.0.total_cmp(&b.0))
                .collect_vec()
        };
        let is_axis = |line: &Vec<(f32, f32)>| {
            line.len() >= LEAST_TICKS
                && (line.is_sorted_by(|a, b| a.1 < b.1) || line.is_sorted_by(|a, b| a.1 > b.1))
        };
        let line = numbers.iter().map(line_through).filter(is_axis).max_by_key(Vec::len)?;
        let mean = |of: &dyn Fn(&(f32, f32)) -> f32| line.iter().map(of).sum::<f32>() / line.len() as f32;
        let (mean_pixel, mean_value) = (mean(&|it| it.0), mean(&|it| it.1));
        let slope =
            mean(&|it| (it.0 - mean_pixel) * (it.1 - mean_value)) / mean(&|it| (it.0 - mean_pixel).powi(2));
        let range = (line[line.len() - 1].1 - line[0].1).abs();
        Some(Self { mean_pixel, mean_value, slope, tick: range / (line.len() - 1) as f32, range })
    }
}

fn middle([x, y, width, height]: [f32; 4]) -> [f32; 2] {
    [x + width / 2.0, y + height / 2.0]
}

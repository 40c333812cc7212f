//! A page as the experiments read it: its texts, and the rows of its lists, whatever those are made of.

use domgym_env::{Control, Node, NodeKind, Page, Role};
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use super::words;

#[derive(Debug, Default)]
pub struct Content {
    /// In document order. Those of fields are left out.
    pub texts: Vec<Text>,
    pub rows: Vec<Row>,
    /// The page's whole text, in lower case.
    pub lower: String,
    /// False if the page was too large for all of it to be read.
    pub is_whole: bool,
    /// The row of each control.
    control_rows: Vec<Option<usize>>,
}

#[derive(Debug)]
pub struct Text {
    pub text: String,
    pub lower: String,
    pub kind: NodeKind,
    /// See [`Node::place`].
    pub place: u32,
    pub row: Option<usize>,
    pub control: Option<usize>,
    pub cell: Option<TableCell>,
    /// Whether it is in a message or a dialog, which may quote a value that the app does not keep.
    pub is_passing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TableCell {
    /// The indices of the nodes of its table and of its row.
    pub table: usize,
    pub row: usize,
    pub column: u32,
    pub is_header: bool,
}

/// A table's row, a list's item, or one of several cards that are built alike.
#[derive(Debug, Default)]
pub struct Row {
    /// The same for the rows of one list, on every page.
    pub list: u32,
    pub text: String,
    /// The words that name it, which neither time nor its position changes.
    pub title: String,
    pub controls: Vec<usize>,
    parent: Option<usize>,
}

impl Content {
    pub fn of(page: &Page) -> Self {
        let nodes = &page.content;
        let owners = row_nodes(nodes);
        let (mut content, mut row_of_node) = (Self::default(), vec![None; nodes.len()]);
        content.control_rows = vec![None; page.controls.len()];
        for (index, node) in nodes.iter().enumerate() {
            let row = owners[index].map(|owner| {
                *row_of_node[owner].get_or_insert_with(|| {
                    content.rows.push(Row {
                        list: nodes[owner].place(),
                        parent: nodes[owner].parent,
                        ..Row::default()
                    });
                    content.rows.len() - 1
                })
            });
            let control = node.control.filter(|control| *control < page.controls.len());
            if let Some((control, row)) = control.zip(row) {
                content.control_rows[control] = Some(row);
                content.rows[row].controls.push(control);
            }
            let text = control.map_or(node.text.as_str(), |control| shown_name(&page.controls[control]));
            if text.is_empty() {
                continue;
            }
            let is_passing = around(nodes, index)
                .any(|at| matches!(nodes[at].kind, NodeKind::Message | NodeKind::Dialog))
                || page.notices.iter().any(|notice| notice == text);
            let (kind, place, cell) = (node.kind, node.place(), cell_of(nodes, index));
            let (lower, text) = (text.to_lowercase(), text.to_owned());
            content.texts.push(Text { text, lower, kind, place, row, control, cell, is_passing });
        }
        for (row, texts) in content.texts.iter().into_group_map_by(|text| text.row) {
            let Some(row) = row else { continue };
            // Buttons such as "Move down" come and go with a row's position.
            let is_name =
                |it: &&&Text| it.control.is_none_or(|control| page.controls[control].role != Role::Button);
            let named = texts.iter().filter(is_name).map(|text| text.text.as_str());
            let texts = texts.iter().map(|text| text.text.as_str());
            let names = named.filter(|it| it.contains(char::is_alphabetic) && !words::is_about_time(it));
            (content.rows[row].text, content.rows[row].title) =
                (texts.collect_vec().join(" "), names.take(3).join(" "));
        }
        content.lower = page.text.to_lowercase();
        content.is_whole = !page.warnings.iter().any(|warning| warning.contains(" is cut "));
        content
    }

    /// The texts that show `tag` as part of a record, and not in passing.
    pub fn showing<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a Text> {
        self.texts.iter().filter(move |text| !text.is_passing && text.lower.contains(tag))
    }

    pub fn shows(&self, tag: &str) -> bool {
        self.showing(tag).next().is_some()
    }

    /// The first row that shows one of `tags`.
    pub fn row_with(&self, tags: &[String]) -> Option<usize> {
        tags.iter().find_map(|tag| self.showing(tag).find_map(|text| text.row))
    }

    pub fn row_of_control(&self, control: usize) -> Option<usize> {
        self.control_rows.get(control).copied().flatten()
    }

    pub fn texts_of(&self, row: usize) -> impl Iterator<Item = &Text> + Clone {
        self.texts.iter().filter(move |text| text.row == Some(row))
    }

    /// The other rows of the list that has `row`.
    pub fn peers(&self, row: usize) -> impl Iterator<Item = &Row> {
        let own = &self.rows[row];
        let others =
            self.rows.iter().enumerate().filter(move |(index, _)| *index != row).map(|(_, other)| other);
        others.filter(|other| (other.list, other.parent) == (own.list, own.parent))
    }

    pub fn list(&self, list: u32) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.list == list)
    }

    /// The list with the most text, if it has a few rows.
    pub fn main_list(&self) -> Option<u32> {
        let lists =
            self.rows.iter().map(|row| row.list).unique().filter(|list| self.list(*list).count() >= 3);
        lists.max_by_key(|list| self.list(*list).map(|row| row.text.len()).sum::<usize>())
    }

    /// The control that leads on from page number `number` of a list.
    pub fn next_control(&self, page: &Page, number: usize) -> Option<usize> {
        let in_records =
            |index: usize| self.row_of_control(index).is_some_and(|row| self.texts_of(row).count() > 1);
        let rank = |control: &Control| {
            words::next_rank(&control.name).or((control.name == (number + 1).to_string()).then_some(u8::MAX))
        };
        page.controls
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((rank(it).filter(|_| it.usable() && !in_records(index))?, index)))
            .min()
            .map(|(_, index)| index)
    }
}

/// What a control shows as text. A field's name is its label, which is a node of its own.
fn shown_name(control: &Control) -> &str {
    use Role::{Checkbox, File, Pane, Radio, Select, Slider, Textbox};
    if matches!(control.role, Textbox | Select | Checkbox | Radio | Slider | File | Pane) {
        ""
    } else {
        &control.name
    }
}

/// A node and those that hold it, from the inside out.
fn around(nodes: &[Node], index: usize) -> impl Iterator<Item = usize> + Clone {
    std::iter::successors(Some(index), |index| nodes[*index].parent)
}

fn cell_of(nodes: &[Node], index: usize) -> Option<TableCell> {
    let (at, cell) = around(nodes, index).find_map(|at| Some((at, nodes[at].cell?)))?;
    let table = around(nodes, at).find(|at| nodes[*at].kind == NodeKind::Table)?;
    Some(TableCell {
        table,
        row: nodes[at].parent?,
        column: cell.column,
        is_header: cell.header && cell.row == 0,
    })
}

/// For each node, the node of its row. Rows nest, as do a page's sections, a card and the card's lines, and the
/// one that counts has the most others like it.
fn row_nodes(nodes: &[Node]) -> Vec<Option<usize>> {
    let mut first_leaf: Vec<_> = (0..nodes.len()).collect();
    // The lines of a definition list, and a table's head, are about one record or none.
    let (mut has_term, mut has_data) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    for (index, node) in nodes.iter().enumerate().rev() {
        let Some(parent) = node.parent else { continue };
        first_leaf[parent] = first_leaf[index];
        has_term[parent] |= node.kind == NodeKind::Label;
        has_data[parent] |= !node.cell.is_some_and(|cell| cell.header);
    }
    let is_declared = |index: usize| match nodes[index].kind {
        NodeKind::Row => has_data[index],
        NodeKind::Item => {
            !nodes[index].parent.is_some_and(|list| has_term[list] && nodes[list].kind == NodeKind::List)
        }
        _ => false,
    };
    let build = |index: usize| {
        let node = &nodes[index];
        let holds_others =
            first_leaf[index] != index && matches!(node.kind, NodeKind::Group | NodeKind::Control);
        let inside =
            if is_declared(index) { Some(0) } else { holds_others.then(|| nodes[first_leaf[index]].place()) };
        inside.map(|inside| (node.parent, node.place(), inside))
    };
    let counts = (0..nodes.len()).filter_map(build).counts();
    let weight =
        |index: usize| build(index).map_or(0, |it| 2 * counts[&it] + 3 * usize::from(is_declared(index)));
    let lines = bare_lines(nodes);
    let mut owners: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let outer = node.parent.and_then(|parent| owners[parent]);
        let is_row = (weight(index) >= outer.map_or(4, weight)
            || (outer.is_none() && lines.contains(&index)))
            && !around(nodes, index).any(|at| nodes[at].kind == NodeKind::Navigation);
        owners.push(if is_row { Some(index) } else { outer });
    }
    owners
}

/// The texts that are the only kind of thing in their group, and are no counts or labelled values.
fn bare_lines(nodes: &[Node]) -> FxHashSet<usize> {
    let is_line = |index: &usize| {
        nodes[*index].kind == NodeKind::Text && !regex!(r"^\d+ |\w: |[.!?]$").is_match(&nodes[*index].text)
    };
    let groups = (0..nodes.len()).filter_map(|index| Some((nodes[index].parent?, index))).into_group_map();
    let lists = groups.into_values().filter(|lines| {
        lines.len() > 1 && lines.iter().all(is_line) && lines.iter().map(|it| nodes[*it].place()).all_equal()
    });
    lists.flatten().collect()
}

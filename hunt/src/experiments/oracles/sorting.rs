//! A column that says that it is sorted, and is not.

use std::cmp::Ordering;
use std::sync::Arc;

use domgym_env::text::{quote, words};
use domgym_env::{Assertion, Interaction, Notation, Signal, SignalKind};
use itertools::Itertools;

use super::{Mismatch, walk};
use crate::experiments::content::TableCell;
use crate::experiments::history::History;
use crate::experiments::moment::Moment;

pub const SORTED_HEADERS: &str = "[aria-sort=ascending], [aria-sort=descending]";
const ARROWS: [char; 8] = ['▲', '▼', '↑', '↓', '▴', '▾', '⬆', '⬇'];
const LEAST_ROWS: usize = 4;

pub fn check(history: &History) -> Vec<Signal> {
    Vec::from_iter(unsorted(history).map(|found| found.on_page(SignalKind::Paging, history)))
}

fn unsorted(history: &History) -> Option<Mismatch> {
    let now = history.now();
    if now.sorted_by.is_empty() && !now.page.text.contains(ARROWS) || !now.is_sound() {
        return None;
    }
    // A row that was just added or edited may stay where it is until the list is loaded again.
    let mut since_load = history.moments.iter().rev().take_while_inclusive(|moment| !moment.activity.loaded);
    let may_change =
        |it: &Moment| matches!(it.interaction(), Some(Interaction::Type(..))) || !it.writes.is_empty();
    if since_load.any(|it| !it.activity.loaded && may_change(it)) {
        return None;
    }
    let (name, _) = sorted_column(now)?;
    // An arrow may also open a menu, or be part of the name. One that sorts has come with a click.
    let had_no_arrow = |it: &Arc<Moment>| {
        it.path() == now.path()
            && it.page.text.contains(&name)
            && sorted_column(it).is_none_or(|(other, _)| other != name)
    };
    if now.sorted_by.is_empty() && !history.moments.iter().rev().take(12).any(had_no_arrow) {
        return None;
    }
    let mut cells: Vec<String> = Vec::new();
    for moment in walk(history) {
        let page = sorted_column(moment)
            .filter(|(other, _)| *other == name)
            .map(|(_, cells)| cells)
            .unwrap_or_default();
        // A row at the head of each page is pinned there, and "Load more" keeps all the earlier ones.
        let kept = cells.iter().zip(&page).take_while(|(a, b)| a == b).count();
        cells.extend(page.into_iter().skip(kept));
    }
    // The first row may be pinned, and the last a total.
    let inner = cells.get(1..cells.len().saturating_sub(1)).filter(|inner| inner.len() >= LEAST_ROWS)?;
    let orders = orders(inner, now.notation)?;
    let breaks = |order: &[Ordering], wrong: Ordering| order.iter().position(|it| *it == wrong);
    if orders
        .iter()
        .any(|order| breaks(order, Ordering::Greater).is_none() || breaks(order, Ordering::Less).is_none())
    {
        return None;
    }
    // Folders come before files, and each are in order.
    let fewest = |order: &Vec<Ordering>| {
        order.iter().filter(|it| it.is_lt()).count().min(order.iter().filter(|it| it.is_gt()).count())
    };
    if !inner[0].contains(|c: char| c.is_ascii_digit())
        && walk(history).len() == 1
        && orders.iter().any(|order| fewest(order) == 1)
    {
        return None;
    }
    let rises =
        orders[0].iter().filter(|it| it.is_lt()).count() >= orders[0].iter().filter(|it| it.is_gt()).count();
    let at = breaks(&orders[0], if rises { Ordering::Greater } else { Ordering::Less })?;
    let (first, second) = (inner[at].clone(), inner[at + 1].clone());
    Some(Mismatch {
        message: format!("the column {} says that it is sorted, and is not", quote(&name)),
        expected: format!("The rows are in the order of {}.", quote(&name)),
        actual: format!(
            "The column reads {}.",
            cells[at..].iter().take(4).map(|cell| quote(cell)).join(", ")
        ),
        assertion: Assertion::NotBefore { first, second },
    })
}

/// The name and the cells of the one column that is marked as sorted.
fn sorted_column(moment: &Moment) -> Option<(String, Vec<String>)> {
    let in_cells = moment.content().texts.iter().filter_map(|text| Some((text.cell?, text.text.as_str())));
    let cells: Vec<(TableCell, String)> = in_cells
        .chunk_by(|(cell, _)| *cell)
        .into_iter()
        .map(|(cell, texts)| (cell, texts.map(|(_, text)| text).join(" ")))
        .collect();
    let is_sorted = |text: &str| {
        text.matches(ARROWS).count() == 1 || moment.sorted_by.iter().any(|it| words(it) == words(text))
    };
    let (head, name) =
        cells.iter().filter(|(cell, text)| cell.is_header && is_sorted(text)).exactly_one().ok()?;
    let body = cells.iter().filter(|(cell, _)| cell.table == head.table && !cell.is_header);
    // A row of one cell heads a group, and each group is sorted by itself.
    let has_groups = body.clone().counts_by(|(cell, _)| cell.row).into_values().contains(&1);
    let column = body.filter(|(cell, _)| cell.column == head.column).map(|(_, text)| text.clone());
    (!has_groups).then(|| (name.replace(ARROWS, "").trim().to_owned(), column.collect()))
}

/// For each order that the app may mean, how each cell compares with the next. None if there is no telling.
fn orders(cells: &[String], notation: Notation) -> Option<Vec<Vec<Ordering>>> {
    let whole = |notation: Notation, cell: &String| {
        notation
            .find(cell)
            .exactly_one()
            .ok()
            .filter(|(bytes, _)| bytes.len() + 1 >= cell.len())
            .map(|(_, it)| it)
    };
    let by_value = |notation| -> Option<Vec<_>> {
        let values: Vec<_> = cells.iter().map(|cell| whole(notation, cell)).collect::<Option<_>>()?;
        values.iter().tuple_windows().map(|(a, b)| a.compare(*b)).collect()
    };
    // The page need not write dates and numbers as the browser's language does.
    let as_values =
        [notation, Notation::of("en-US"), Notation::of("de")].into_iter().filter_map(by_value).collect_vec();
    if !as_values.is_empty() {
        return Some(as_values);
    }
    // Sizes and ages have units, and a status has an order of the app's own.
    if cells.iter().any(|cell| cell.starts_with(|c: char| !c.is_alphabetic()) || !cell.is_ascii())
        || !cells.iter().all_unique()
        || cells.len() < 2 * LEAST_ROWS - 2
    {
        return None;
    }
    let padded = |word: String| if word.parse::<u64>().is_ok() { format!("{word:0>20}") } else { word };
    let keys: [&dyn Fn(&str) -> String; 6] = [
        &|cell| cell.to_lowercase(),
        &|cell| cell.to_owned(),
        &|cell| words(cell).concat(),
        &|cell| {
            regex::regex!(r"\d+|\D+")
                .find_iter(&cell.to_lowercase())
                .map(|it| padded(it.as_str().to_owned()))
                .join("")
        },
        &|cell| words(cell).pop().unwrap_or_default(),
        &|cell| regex::regex!("^(the|an?) ").replace(&cell.to_lowercase(), "").into_owned(),
    ];
    let is_calendar = cells.iter().any(|cell| regex::regex!(r"(?i)^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*\b.?( \d|$)").is_match(cell));
    (!is_calendar).then(|| {
        keys.iter()
            .map(|key| cells.iter().tuple_windows().map(|(a, b)| key(a).cmp(&key(b))).collect())
            .collect()
    })
}

//! A list whose pages repeat a row, or have fewer rows than the page says.

use domgym_env::text::{fold_variable_parts, quote};
use domgym_env::{Assertion, Interaction, NodeKind, Signal, SignalKind, Verb, tags_in};
use itertools::Itertools;
use regex::regex;

use super::Mismatch;
use crate::experiments::content::Row;
use crate::experiments::history::History;
use crate::experiments::moment::Moment;
use crate::experiments::words;

/// One page of a walk, with the rows that it has added.
type Leaf<'a> = (&'a Moment, Vec<&'a Row>);

pub fn check(history: &History) -> Vec<Signal> {
    let found =
        leaves(&walk(history)).and_then(|leaves| repeated(&leaves).or_else(|| missing(history, &leaves)));
    Vec::from_iter(found.map(|found| found.on_page(SignalKind::Paging, history)))
}

/// The present page, after those from which clicks on "Next" have led to it one by one.
pub fn walk(history: &History) -> Vec<&Moment> {
    let clicked = |moment: &Moment| match moment.interaction() {
        Some(Interaction::On(target, Verb::Click)) if moment.writes.is_empty() => Some(target.name.clone()),
        _ => None,
    };
    let (mut first, mut number) = (history.moments.len() - 1, None::<usize>);
    while let Some(name) = clicked(&history.moments[first]).filter(|_| first > 0) {
        let own = name.parse::<usize>().ok().filter(|own| number.is_none_or(|later| later == own + 1));
        if own.is_none() && (number.is_some() || words::next_rank(&name).is_none()) {
            break;
        }
        (first, number) = (first - 1, own);
    }
    // Numbered links count only if they were taken in order from the second.
    let first = if number.is_some_and(|number| number != 2) { history.moments.len() - 1 } else { first };
    history.moments[first..].iter().map(AsRef::as_ref).collect()
}

fn leaves<'a>(walk: &[&'a Moment]) -> Option<Vec<Leaf<'a>>> {
    let list = walk.first().filter(|_| walk.len() > 1)?.content().main_list()?;
    let (mut leaves, mut last): (Vec<Leaf>, Vec<&Row>) = Default::default();
    for moment in walk {
        let rows = moment.content().list(list).collect_vec();
        // "Load more" keeps the rows that were there.
        let is_kept = last.len() <= rows.len() && last.iter().zip(&rows).all(|(a, b)| a.title == b.title);
        leaves.push((moment, rows[if is_kept { last.len() } else { 0 }..].to_vec()));
        last = rows;
    }
    // "Next" may lead to the next article or month.
    let heading = |moment: &&Moment| {
        let first = moment.content().texts.iter().find(|it| it.kind == NodeKind::Heading && it.row.is_none());
        first.map(|it| fold_variable_parts(&it.text))
    };
    let is_one_list = walk.iter().map(heading).all_equal();
    (is_one_list && walk.iter().all(|moment| moment.is_sound() && moment.content().is_whole))
        .then_some(leaves)
}

fn repeated(leaves: &[Leaf]) -> Option<Mismatch> {
    let [.., (before, earlier), (now, later)] = leaves else { return None };
    let key = |moment: &Moment, row: &Row| {
        let links = row.controls.iter().filter_map(|control| moment.page.controls[*control].href.as_deref());
        (row.text.clone(), links.map(|link| link.split('?').next().unwrap_or(link)).join(" "))
    };
    let pairs = earlier.iter().enumerate().cartesian_product(later.iter().enumerate());
    let same =
        pairs.filter(|((_, a), (_, b))| !a.title.is_empty() && key(before, a) == key(now, b)).collect_vec();
    // A row that keeps its place is pinned, or a total. If most rows stay, the list is a window that slides.
    let moved = same.iter().filter(|((a, _), (b, _))| {
        a != b && earlier.len() - a != later.len() - b || (later.len() == 1 && *a > 0)
    });
    let moved = moved.map(|((_, row), _)| *row).collect_vec();
    let row = moved.first().filter(|_| 3 * moved.len() <= earlier.len())?;
    // With no link to tell them apart, these may be two records that the explorer has filled in alike.
    let may_be_twins = key(before, row).1.is_empty()
        && (regex!("(?i)test|example").is_match(&row.text) || tags_in(&row.text).next().is_some());
    let is_alone = |rows: &[&Row]| rows.iter().filter(|other| other.text == row.text).count() == 1;
    let name = now.content().texts.iter().filter(|it| it.row.is_some() && row.text.contains(&it.text));
    let name = name
        .filter(|it| earlier.iter().chain(later).filter(|other| other.text.contains(&it.text)).count() == 2);
    let text = name.max_by_key(|it| it.text.len())?.text.clone();
    let has_kept_rows = now.content().list(row.list).count() > later.len();
    (!may_be_twins && is_alone(earlier) && is_alone(later)).then(|| Mismatch {
        message: "the pages of a list repeat a row".into(),
        expected: "Each row of the list is on one of its pages.".into(),
        actual: format!("{} is on one page, and again on the next.", quote(&text)),
        assertion: if has_kept_rows {
            Assertion::Once { text }
        } else {
            Assertion::Lacks { text, record: None }
        },
    })
}

fn missing(history: &History, leaves: &[Leaf]) -> Option<Mismatch> {
    let ((first, rows), (now, last)) = (&leaves[0], &leaves[leaves.len() - 1]);
    let has_ended = last.is_empty() || now.content().next_control(&now.page, leaves.len()).is_none();
    // A total may count the rows that a filter leaves out.
    let mut since_load = history.moments.iter().rev().take_while(|moment| !moment.is_reload());
    let may_be_filtered = since_load
        .any(|it| it.record.as_deref().is_some_and(crate::store::trajectory::is_filling))
        || first
            .fields()
            .any(|field| !field.value.is_empty() && regex!("(?i)search|filter|find").is_match(&field.name));
    let seen: usize = leaves.iter().map(|(_, rows)| rows.len()).sum();
    let totals = totals(first)
        .into_iter()
        .filter(|(_, total)| totals(now).iter().any(|(_, other)| other == total))
        .collect_vec();
    if !has_ended || may_be_filtered || totals.iter().any(|(_, total)| *total == seen) {
        return None;
    }
    // If a whole page is lacking, the walk may not have begun on the first.
    let (text, total) =
        totals.into_iter().find(|(_, total)| (seen + 1..seen + rows.len()).contains(total))?;
    let row =
        first.content().texts.iter().find(|it| it.row.is_some() && rows[0].title.starts_with(&it.text))?;
    Some(Mismatch {
        message: "the pages of a list miss a row".into(),
        expected: format!("The list's pages have {total} rows in all, since it says {}.", quote(&text)),
        actual: format!("From the first page to the last they have {seen}."),
        assertion: Assertion::Complete { row: row.text.clone(), total: text },
    })
}

/// What the page says of the length of a list, each time with the number.
fn totals(moment: &Moment) -> Vec<(String, usize)> {
    let pattern = regex!(
        r"(?i)\d+\s*(?:[-–]|to)\s*\d+ (of (\d+))|^(?:showing )?\d+ (of (\d+))|(total:? (\d+))$|^((\d+) (?:[a-z]+s|in all|in total|total))\b|([a-z]+s \((\d+)\))$|(共 ?(\d+))"
    );
    let outside = moment
        .content()
        .texts
        .iter()
        .filter(|it| it.row.is_none() && it.control.is_none() && !words::is_about_time(&it.text));
    let read = |found: regex::Captures| {
        let (text, number) = found.iter().skip(1).flatten().next_tuple()?;
        Some((text.as_str().to_owned(), number.as_str().parse().ok()?))
    };
    let headings =
        moment.content().texts.iter().filter(|it| it.kind == NodeKind::Heading && it.row.is_none());
    let subject = headings.map(|it| it.lower.as_str()).take(2).chain([moment.path()]).join(" ");
    // The number may count something else, such as the comments in a side bar.
    let counts_rows = |(text, _): &(String, usize)| {
        let noun = regex!(r"(?i)\b[a-z]{3,}s\b").find(text).map(|it| it.as_str().to_lowercase());
        noun.is_none_or(|noun| {
            subject.contains(&noun) || regex!("^(results|items|rows|records|entries)$").is_match(&noun)
        })
    };
    outside.flat_map(|it| pattern.captures_iter(&it.text).filter_map(read)).filter(counts_rows).collect()
}

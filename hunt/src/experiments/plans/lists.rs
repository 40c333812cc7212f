//! Walks the pages of a list, and sorts it by its columns.

use itertools::Itertools;

use crate::experiments::lab::{Bench, Done, Lab};
use crate::experiments::lead::Lead;
use crate::experiments::moment::Moment;

const MOST_PAGES: usize = 10;
const MOST_COLUMNS: usize = 5;

pub async fn walk_and_sort(lab: &mut Lab<impl Bench>, lead: &mut Lead) -> Done {
    lab.arrive(lead).await?;
    let columns = headers(&lab.now()).len().min(MOST_COLUMNS);
    if walk(lab, MOST_PAGES).await? > 1 && columns > 0 {
        lab.arrive(lead).await?;
    }
    for column in 0..columns {
        let Some(header) = headers(&lab.now()).get(column).copied() else { break };
        lab.click(header).await?;
        // An app may sort each page by itself.
        walk(lab, 2).await?;
    }
    Ok(())
}

/// Gives the number of the page on which it has ended.
async fn walk(lab: &mut Lab<impl Bench>, most: usize) -> Done<usize> {
    for number in 1..most {
        let now = lab.now();
        let Some(next) = now.content().next_control(&now.page, number) else { return Ok(number) };
        lab.click(next).await?;
        if lab.now().page.text == now.page.text {
            return Ok(number);
        }
    }
    Ok(most)
}

/// The first control of each column's header.
fn headers(now: &Moment) -> Vec<usize> {
    let in_head = now.content().texts.iter().filter(|text| text.cell.is_some_and(|cell| cell.is_header));
    let usable = in_head.filter_map(|text| {
        Some((text.cell?.column, text.control.filter(|at| now.page.controls[*at].usable())?))
    });
    usable.unique_by(|(column, _)| *column).map(|(_, control)| control).collect()
}

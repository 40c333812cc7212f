//! A clue, with the ways back to the page on which it was seen.

use std::sync::Arc;

use domgym_env::Record;
use domgym_policy::search::Graph;
use itertools::Itertools;

use super::clues::{Clue, LeadKind};
use super::words;
use crate::store::format::Steps;
use crate::store::trajectory::{Location, Transition, is_filling, records, since_last_visit};

/// A longer way costs more than its experiment is worth.
const LONGEST_WAY: usize = 5;
const LONGEST_WAY_TO_FORM: usize = 12;

#[derive(Debug, Clone)]
pub struct Lead {
    pub kind: LeadKind,
    pub step: Option<Arc<Record>>,
    pub start_page: usize,
    /// The likeliest first. Each begins by opening an address.
    pub ways: Vec<Steps>,
}

/// The episode in which a clue was seen.
pub struct Seen<'a> {
    pub graph: &'a Graph,
    pub start_page: usize,
    pub start: &'a Location,
    pub trajectory: &'a [Transition],
}

impl Lead {
    pub fn new(Clue { kind, step, was_taken, .. }: Clue, seen: &Seen) -> Self {
        let explored = &seen.trajectory[..seen.trajectory.len().saturating_sub(was_taken.into())];
        let way = &explored[..explored.iter().rposition(|step| !is_idle(step)).map_or(0, |last| last + 1)];
        let mut ways = vec![seen.by_address(way, way.len())];
        if let Some(opener) = way.last() {
            // The page before a form mostly lists its records, and should be seen before they change.
            let comes_first = kind == LeadKind::Form
                && opener.record.target().is_some_and(|it| words::opens_form(&it.name));
            ways.insert(usize::from(!comes_first), seen.by_address(way, way.len() - 1));
        }
        let from_start =
            |steps: Steps| [Arc::new(Record::visit(&seen.start.url))].into_iter().chain(steps).collect();
        let state = way.last().map_or(seen.start, |last| &last.to).state;
        ways.push(seen.graph.shortest_path(seen.start_page, state).cloned().map(from_start));
        let whole = records(since_last_visit(explored));
        ways.push(Some(if whole.first().is_some_and(|step| step.is_visit()) {
            whole
        } else {
            from_start(whole)
        }));
        let longest = if kind == LeadKind::Form { LONGEST_WAY_TO_FORM } else { LONGEST_WAY };
        let ways = ways.into_iter().flatten().filter(|way| way.len() <= longest);
        let ways = ways.unique_by(|way| way.iter().map(|step| step.description.clone()).collect_vec());
        Self { kind, step, start_page: seen.start_page, ways: ways.collect() }
    }
}

impl Seen<'_> {
    /// Opens the page that the first `skipped` steps of `way` led to, and takes the rest.
    fn by_address(&self, way: &[Transition], skipped: usize) -> Option<Steps> {
        let (location, rest) = (way[..skipped].last().map_or(self.start, |last| &last.to), &way[skipped..]);
        let is_possible =
            location.can_be_visited && rest.iter().all(|it| !it.wrote && it.record.target().is_some());
        is_possible
            .then(|| [Arc::new(Record::visit(&location.url))].into_iter().chain(records(rest)).collect())
    }
}

/// Whether a way can do without it.
fn is_idle(step: &Transition) -> bool {
    is_filling(&step.record)
        || (step.from == step.to.state && step.record.outcome != domgym_env::Outcome::Navigated)
}

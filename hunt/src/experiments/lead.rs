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
/// A menu, its submenu and an entry.
const MOST_OPENING_STEPS: usize = 3;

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
        // In a single-page app the ways that are known may be long, though only their last steps are needed.
        let openings = (2..=MOST_OPENING_STEPS).filter_map(|count| way.len().checked_sub(count));
        ways.extend(openings.map(|skipped| seen.by_address(way, skipped)));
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

#[cfg(test)]
mod tests {
    use domgym_env::{Interaction, Outcome, Page, Verb};
    use serde_json::json;

    use super::*;

    #[test]
    fn the_last_steps_of_a_long_way_are_a_way_too() {
        let names = ["a", "b", "c", "d", "e", "f", "Menu", "Entry"];
        let controls = names.map(|name| json!({"role": "button", "name": name}));
        let page = Page { controls: serde_json::from_value(json!(controls)).unwrap(), ..Page::default() };
        let at = |state: usize| Location { state: state as u32, url: "/".into(), can_be_visited: true };
        let click = |index: usize| {
            let record = Record::new(&page, &Interaction::On(index, Verb::Click));
            let record = Record { outcome: Outcome::Changed, ..record }.into();
            Transition { record, from: index as u32, to: at(index + 1), wrote: false }
        };
        let trajectory = (0..names.len()).map(click).collect_vec();
        let seen = Seen { graph: &Graph::default(), start_page: 0, start: &at(0), trajectory: &trajectory };
        let clue = Clue { kind: LeadKind::List, key: String::new(), step: None, was_taken: false };
        let clicked = |way: &Steps| way.iter().filter_map(|step| step.target()).map(|it| &it.name).join(" ");
        let ways = Lead::new(clue, &seen).ways.iter().map(clicked).collect_vec();
        assert_eq!(ways, ["", "Entry", "Menu Entry", "f Menu Entry"]);
    }
}

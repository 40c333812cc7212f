//! Finds in an earlier run the steps that came closest to each change.

use std::sync::Arc;

use domgym_env::{Interaction, Lines, Outcome, Record};
use itertools::Itertools;

use super::git::{Changes, Hunk};
use super::{digest, read_text};
use crate::store::format::Steps;
use crate::store::state::{Reach, RunState};
use crate::store::trajectory::Transition;

/// How many of the closest steps are taken for one change.
const MOST_FOR_A_CHANGE: usize = 3;
/// In lines. A step that came no closer is taken only if it is the closest.
const FAR: u32 = 60;
/// A way that is longer by so many steps waits as if it came less close.
const STEPS_IN_A_RANK: usize = 8;

/// Steps that ran the lines at or near a change.
#[derive(Debug, Clone)]
pub struct Approach {
    /// The change.
    pub path: String,
    pub lines: Lines,
    /// `None` if the steps begin by opening an address.
    pub start_page: Option<usize>,
    pub steps: Steps,
}

/// The most promising first: for each change the shortest way to its closest step, then the ways with every write.
pub fn approaches(changes: &Changes, earlier: &RunState) -> Vec<Approach> {
    let mut ranked = Vec::new();
    for in_file in changes.hunks.chunk_by(|a, b| a.path == b.path) {
        let path = &in_file[0].path;
        let text = read_text(&changes.sources.root().join(path));
        let code = Lines::of_code(&text);
        // The earlier run may have been made before the change, or after it.
        let saw_change = earlier.lines.survey.digests.get(path) == Some(&digest(&text));
        for hunk in in_file {
            let lines = hunk.line_set().within(&code);
            for (rank, (distance, reach)) in
                closest(hunk, saw_change, earlier).enumerate().filter(|_| !lines.is_empty())
            {
                for (detour, (start_page, steps)) in ways(reach, earlier).into_iter().enumerate() {
                    let approach = Approach { path: path.clone(), lines: lines.clone(), start_page, steps };
                    let length = approach.steps.len() / STEPS_IN_A_RANK;
                    ranked.push((rank + 2 * detour + usize::from(distance > 0) + length, approach));
                }
            }
        }
    }
    ranked.sort_by_key(|(rank, approach)| (*rank, approach.steps.len()));
    ranked.into_iter().map(|(_, approach)| approach).collect()
}

/// Each with its distance in lines.
fn closest<'a>(
    hunk: &Hunk,
    saw_change: bool,
    earlier: &'a RunState,
) -> impl Iterator<Item = (u32, &'a Reach)> + use<'a> {
    let (path, (first, last)) =
        if saw_change { (&hunk.path, hunk.lines) } else { (&hunk.old_path, hunk.old_lines) };
    // Code above a line leads to it more often than code below.
    let distance = |line: u32| first.saturating_sub(line) + 2 * line.saturating_sub(last);
    let measured = |reach: &'a Reach| Some((reach.lines.0.get(path)?.ran.iter().map(distance).min()?, reach));
    // Of two steps that came as close, the later one went deeper.
    let sorted =
        earlier.lines.reaches.iter().rev().filter_map(measured).sorted_by_key(|(distance, _)| *distance);
    let near = sorted.enumerate().take_while(|(rank, (distance, _))| *rank == 0 || *distance <= FAR);
    near.take(MOST_FOR_A_CHANGE).map(|(_, measured)| measured)
}

/// A short way to take the last step of `reach` again, and the whole way if the short one skips a write.
fn ways(reach: &Reach, earlier: &RunState) -> Vec<(Option<usize>, Steps)> {
    let Some((last, before)) = reach.steps.split_last() else { return Vec::new() };
    // An error page counts as a bug only where the app leads to it.
    if let Some(links) = earlier.graph.shortest_path(reach.start_page, last.to.state)
        && last.record.is_visit()
    {
        return vec![(Some(reach.start_page), links.clone())];
    }
    let needed = |steps: &[Transition]| -> Steps {
        let had_effect = steps.iter().filter(|step| step.record.outcome != Outcome::NoEffect);
        let records = had_effect.chain([last]).map(|step| step.record.clone());
        records.filter(|record| !matches!(record.interaction, Interaction::SetUp(_))).collect()
    };
    let whole = (Some(reach.start_page), needed(before));
    let loaded =
        before.iter().rposition(|step| step.record.outcome == Outcome::Navigated && step.to.can_be_visited);
    let Some((skipped, rest)) = loaded.map(|at| before.split_at(at + 1)) else { return vec![whole] };
    let visit = skipped.last().map(|step| Arc::new(Record::visit(&step.to.url)));
    let short = (None, visit.into_iter().chain(needed(rest)).collect());
    if skipped.iter().any(|step| step.wrote) { vec![short, whole] } else { vec![short] }
}

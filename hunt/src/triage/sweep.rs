//! Confirms several findings with one replay, when the time is too short to look for each one's own steps.
//!
//! The explored steps are taken again on the real clock, from the last address that was opened, and every finding
//! that shows on the way is confirmed. All of them together take about as long as exploring did.

use domgym_check::error::Result;
use itertools::Itertools;

use super::Triage;
use super::replay::{Bug, Replay};
use crate::retry::app_failure;
use crate::store::event::{Occurrence, Verdict};
use crate::store::folder::RunFolder;
use crate::store::state::Group;
use crate::store::trajectory::{Transition, records, since_last_visit};

/// A replay goes on for another finding if that comes within so many steps. One further away waits for its turn.
const LONGEST_GAP: usize = 16;

/// One replay of a part of an episode.
pub(super) struct Sweep {
    /// From the episode's start.
    explored: Occurrence,
    /// How many of those steps are left out.
    skipped: usize,
    /// The findings that have no verdict, each with the number of replayed steps after which it showed, if it did.
    watched: Vec<(Group, Option<usize>)>,
}

impl Sweep {
    /// The replay for `first`, made longer for those of `others` that showed soon after it.
    pub fn new<'g>(first: &'g Group, others: impl Iterator<Item = &'g Group>) -> Option<Self> {
        let groups: Vec<_> = [first].into_iter().chain(others).collect();
        let mut explored = first.shortest()?;
        let skipped = skipped_in(explored);
        let occurrences = |group: &'g Group| {
            group.shorter.iter().chain(&group.first).filter(|it| skipped_in(it) == skipped)
        };
        while let Some(longer) = groups
            .iter()
            .filter_map(|group| {
                let own = occurrences(group).find(|it| begins(explored, it) || begins(it, explored))?;
                (1..=LONGEST_GAP)
                    .contains(&own.steps.len().saturating_sub(explored.steps.len()))
                    .then_some(own)
            })
            .next()
        {
            explored = longer;
        }
        let due =
            |group| occurrences(group).find(|it| begins(it, explored)).map(|it| it.steps.len() - skipped);
        let watched = groups.iter().map(|group| ((*group).clone(), due(*group))).collect();
        Some(Self { explored: explored.clone(), skipped, watched })
    }

    /// The findings whose steps it takes, each with whether `replay` took all of them from the start page on.
    pub fn covered<'s>(&'s self, replay: &'s Replay) -> impl Iterator<Item = (&'s str, bool)> {
        let is_whole = |due: usize| {
            self.skipped == 0 && replay.steps.get(..due).is_some_and(|it| it.iter().all(Option::is_some))
        };
        self.watched.iter().filter_map(move |(group, due)| Some((group.id.as_str(), is_whole((*due)?))))
    }

    fn steps(&self) -> &[Transition] {
        &self.explored.steps[self.skipped..]
    }
}

impl Triage {
    /// Makes the replay. A finding that shows is kept for [`swept`](Self::swept) at once, so this may be dropped.
    pub(super) async fn sweep(&mut self, sweep: &Sweep) -> Result<Replay> {
        let bugs: Vec<_> =
            sweep.watched.iter().map(|(group, due)| (Bug::new(group, &sweep.explored), *due)).collect();
        let replay = self.real.replay_for_all(&bugs, &records(sweep.steps())).await?;
        replay.invalid.clone().map_or(Ok(replay), |why| Err(app_failure(why)))
    }

    /// The verdicts of the findings that showed in `sweep`.
    pub(super) fn swept(&mut self, folder: &RunFolder, sweep: &Sweep) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        // A replay that was begun again may have seen a finding twice.
        for (id, replay) in
            std::mem::take(&mut self.real.sightings).into_iter().unique_by(|(id, _)| id.clone())
        {
            let group = sweep.watched.iter().map(|(group, _)| group).find(|group| group.id == id);
            if let Some(group) = group {
                verdicts.extend(self.verdict_by(folder, group, &sweep.explored, &replay)?);
            }
        }
        Ok(verdicts)
    }
}

fn skipped_in(occurrence: &Occurrence) -> usize {
    occurrence.steps.len() - since_last_visit(&occurrence.steps).len()
}

/// Whether `longer` is the same episode as `shorter`, and goes at least as far.
fn begins(shorter: &Occurrence, longer: &Occurrence) -> bool {
    (shorter.start_page, shorter.seed) == (longer.start_page, longer.seed)
        && longer.steps.starts_with(&shorter.steps)
}

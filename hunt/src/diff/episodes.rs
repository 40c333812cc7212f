//! The episodes that a hunt explored, as lists of steps that can be taken again.

use std::path::Path;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Interaction, Record};
use rustc_hash::FxHashSet;

use crate::store::event::Event;
use crate::store::folder::RunFolder;
use crate::store::format::Steps;
use crate::store::trajectory::{Trajectory, Transition, records, touched_page};

#[derive(Debug, Clone, Default)]
pub struct Episode {
    pub start_page: usize,
    pub seed: u64,
    /// From the start page, also if a snapshot stood for the first of them.
    pub steps: Trajectory,
}

#[derive(Debug, Default)]
pub struct Explored {
    /// In the order taken.
    pub episodes: Vec<Episode>,
    /// Whether a step was cancelled, and so may have written without being stored.
    pub was_cut_short: bool,
}

impl Explored {
    /// Reads the run in `folder`, which had one worker.
    pub fn read(folder: &Path) -> Result<Self> {
        let (mut explored, mut state) = (Self::default(), 0);
        RunFolder::each_event(folder, |event| match (event, explored.episodes.last_mut()) {
            (Event::Episode(start), _) => {
                state = start.observed.location.state;
                let (start_page, seed, steps) = (start.start_page, start.seed, start.restored);
                explored.episodes.push(Episode { start_page, seed, steps });
            }
            (Event::Step(step), Some(episode)) if touched_page(&step.line.record) => {
                let (record, to, wrote) =
                    (step.line.record, step.observed.location, !step.line.writes.is_empty());
                let from = std::mem::replace(&mut state, to.state);
                episode.steps.push(Transition { record, from, to, wrote });
            }
            (Event::TimedOut(_), _) => explored.was_cut_short = true,
            _ => {}
        })?;
        Ok(explored)
    }

    /// The episodes that wrote, each up to its last write.
    pub fn writing(&self) -> Vec<Episode> {
        let up_to_last = |it: &Episode| Some(it.first(it.steps.iter().rposition(|step| step.wrote)? + 1));
        self.episodes.iter().filter_map(up_to_last).collect()
    }

    /// The episodes, without the ends that only repeat what was done before.
    pub fn novel(&self) -> Vec<Episode> {
        let (mut done, mut start_pages, mut novel) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        for episode in &self.episodes {
            let mut length = 0;
            for (count, step) in (1..).zip(&episode.steps) {
                if done.insert((step.from, &step.record.description, &step.to.url, step.to.state)) {
                    length = count;
                }
            }
            if start_pages.insert(episode.start_page) || length > 0 {
                novel.push(episode.first(length));
            }
        }
        novel
    }

    pub fn typed(&self) -> impl Iterator<Item = String> {
        self.episodes.iter().flat_map(|it| &it.steps).filter_map(|step| match &step.record.interaction {
            Interaction::Type(_, value) => Some(value.text.clone()),
            _ => None,
        })
    }
}

impl Episode {
    pub fn first(&self, length: usize) -> Self {
        Self { steps: self.steps[..length].to_vec(), ..*self }
    }

    pub fn records(&self) -> Steps {
        records(&self.steps)
    }
}

/// `record`, such that a replay types the same text and makes up no fresh one.
pub fn verbatim(record: &Record) -> Arc<Record> {
    let mut record = record.clone();
    if let Interaction::Type(_, value) = &mut record.interaction {
        // With no recipe at all, it would count as the user's text, and as a secret in a password field.
        value.recipe = "verbatim".into();
    }
    Arc::new(record)
}

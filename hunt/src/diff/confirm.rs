//! Shrinks the steps of a difference, takes them once more, and keeps a picture of each build.

use std::path::Path;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::Record;
use domgym_policy::search::Graph;
use tokio::time::Instant;

use super::build::Build;
use super::compare::{Comparison, Round};
use super::episodes::Episode;
use super::format::{Change, Difference, Pair, Picture};
use super::groups::Group;
use crate::store::folder::write_file;
use crate::store::trajectory::{Transition, records};
use crate::triage::shrinker::{Reproducer, Shrinker, Taken};

/// Replays steps for a [`Shrinker`].
struct Trials<'a> {
    comparison: &'a mut Comparison,
    episode: &'a Episode,
    cause: u64,
    /// No trial begins after this. One that has begun ends, so that both builds get its writes.
    until: Instant,
}

impl Comparison {
    /// The difference that `group` is, with the steps that showed it.
    pub fn unconfirmed(&self, group: &Group) -> Difference {
        let episode = self.episode_of(group);
        let config = self.builds.new.config().redacted();
        let other = episode.start_page.checked_sub(1).and_then(|page| config.start_pages.get(page));
        let start_url = other.unwrap_or(&config.url).clone();
        Difference { start_url, steps: episode.records(), ..group.difference() }
    }

    /// None if the difference does not show again, and so was noise. Shrinking ends at `until`.
    pub async fn confirm(
        &mut self,
        group: &Group,
        graph: &Graph,
        until: Instant,
        folder: &Path,
    ) -> Result<Option<Difference>> {
        let episode = self.episode_of(group);
        let mut shortest = episode.steps.clone();
        if shortest.len() > 1 {
            let trials = Trials { comparison: self, episode: &episode, cause: group.cause, until };
            let mut shrinker = Shrinker::new(trials, graph, episode.start_page, &mut shortest);
            if shrinker.still_shows().await? {
                shrinker.shrink().await?;
            }
        }
        let longer = (shortest.len() < episode.steps.len()).then(|| episode.records());
        for steps in [records(&shortest)].into_iter().chain(longer) {
            let rounds = self.rounds(&episode, &steps, None).await?;
            // The pages that are open now are those of the last round.
            let is_it = |rounds: &[Round]| {
                self.changes(rounds, steps.len()).into_iter().find(|found| found.cause == group.cause)
            };
            if is_it(&rounds).is_some() {
                let mut difference =
                    Difference { confirmed: true, steps: steps.clone(), ..self.unconfirmed(group) };
                let shown = is_it(&rounds[rounds.len() - 1..]).map(|found| found.change);
                let change = shown.as_ref().unwrap_or(&group.changes[0]);
                difference.pictures = self.pictures(change, &difference.id, folder).await?;
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    /// The steps after which `group` first showed, without those that were left out.
    fn episode_of(&self, group: &Group) -> Episode {
        let (episode, rounds) = &self.episodes[group.episode];
        let steps = taken(&episode.records()[..group.length], &rounds[0]);
        Episode { steps: steps.into_iter().flatten().collect(), ..*episode }
    }

    async fn pictures(&mut self, change: &Change, id: &str, folder: &Path) -> Result<Pair<Option<Picture>>> {
        let Pair { old, new } = &mut self.builds;
        let scrolls =
            [old.scroll_to(change.old.as_deref()).await, new.scroll_to(change.new.as_deref()).await];
        // The build that lacks it shows the same part of the page.
        old.scroll(if change.old.is_none() { scrolls[1] } else { 0 }).await;
        new.scroll(if change.new.is_none() { scrolls[0] } else { 0 }).await;
        Ok(Pair {
            old: picture(&mut self.builds.old, change.old.as_deref(), id, folder).await?,
            new: picture(&mut self.builds.new, change.new.as_deref(), id, folder).await?,
        })
    }
}

impl Reproducer for Trials<'_> {
    async fn run(&mut self, steps: &[Arc<Record>], not_before: Option<usize>) -> Result<Option<Taken>> {
        if Instant::now() >= self.until {
            return Ok(None);
        }
        let rounds = [self.comparison.round(self.episode, steps, None).await?];
        let shows = |length: &usize| {
            self.comparison.changes(&rounds, *length).iter().any(|found| found.cause == self.cause)
        };
        let length = (not_before.map_or(0, |position| position + 1)..=steps.len()).find(shows);
        Ok(length.map(|length| taken(&steps[..length], &rounds[0])))
    }
}

/// What became of each of `steps` on the new build. Typing keeps its recipe, so that a replay has fresh values.
fn taken(steps: &[Arc<Record>], round: &Round) -> Taken {
    let transition = |(given, taken): (&Arc<Record>, &Option<Transition>)| {
        let taken = taken.clone()?;
        let is_typing = matches!(given.interaction, domgym_env::Interaction::Type(..));
        Some(if is_typing { Transition { record: given.clone(), ..taken } } else { taken })
    };
    steps.iter().zip(&round.new.taken).map(transition).collect()
}

async fn picture(build: &mut Build, text: Option<&str>, id: &str, folder: &Path) -> Result<Option<Picture>> {
    let Some(png) = build.screenshot().await else { return Ok(None) };
    let file = format!("evidence/{id}-{}.png", build.name);
    write_file(&folder.join(&file), png)?;
    let is_in_view = |[x, y, ..]: &[f32; 4]| (0.0..1.0).contains(x) && (0.0..1.0).contains(y);
    Ok(Some(Picture { file, area: text.and_then(|text| build.area_of(text)).filter(is_in_view) }))
}

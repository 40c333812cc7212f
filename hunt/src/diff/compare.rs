//! Takes the same steps on both builds, and gathers what differs.
//!
//! Every run on one build is followed by the same run on the other. So on servers that are not reset, both have
//! had the same writes whenever they are compared.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_env::{Condition, Interaction, Record};
use itertools::Itertools;
use tokio::time::Instant;

use super::build::{Build, Walk};
use super::changes::{Found, changes};
use super::episodes::{Episode, Explored, verbatim};
use super::format::{Pair, StepCounts};
use super::groups::Groups;
use super::noise::{Noise, Screen};
use crate::progress::Progress;
use crate::store::format::ServerData;

/// The most walks that comparing an episode takes: two rounds, each on two builds.
const WALKS: u32 = 4;

/// The same steps on both builds.
pub type Round = Pair<Walk>;

pub struct Comparison {
    pub builds: Pair<Build>,
    pub counts: StepCounts,
    /// Whether a server that is not reset has had a write that the other has not.
    pub has_drifted: bool,
    /// Those compared so far, each with its rounds.
    pub episodes: Vec<(Episode, Vec<Round>)>,
    noise: Noise,
    /// Of the next round's fresh values.
    value_seed: u64,
}

impl Comparison {
    pub fn new(builds: Pair<Build>) -> Self {
        let (counts, has_drifted, episodes, noise, value_seed) = Default::default();
        Self { builds, counts, has_drifted, episodes, noise, value_seed }
    }

    /// Compares the builds along the `explored` episodes, as far as it can before `deadline`.
    pub async fn run(
        &mut self,
        explored: &Explored,
        seed: u64,
        deadline: Option<Instant>,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let episodes = explored.novel();
        let total = episodes.iter().map(|episode| episode.steps.len()).sum();
        (self.value_seed, self.counts.left) = (seed.rotate_left(40), total);
        self.catch_up(explored, progress).await?;
        for episode in episodes {
            if !self.episodes.is_empty() && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break;
            }
            let done = total - self.counts.left;
            progress.show("comparing", done as f64 / total.max(1) as f64, format!("{done} of {total} steps"));
            // Only the first walk is cut short, so that both builds still get the same writes.
            let now = Instant::now();
            let until = deadline.map(|deadline| now + deadline.saturating_duration_since(now) / WALKS);
            let rounds = self.rounds(&episode, &episode.records(), until).await?;
            let episode = episode.first(rounds[0].old.taken.len());
            let compared =
                (1..=episode.steps.len()).filter(|length| screens(&rounds, *length).is_some()).count();
            self.counts.compared += compared;
            self.counts.not_followed += episode.steps.len() - compared;
            self.counts.left -= episode.steps.len();
            self.episodes.push((episode, rounds));
        }
        Ok(())
    }

    /// What has differed so far, by all that is known of noise by now. Each group has the fewest steps seen.
    pub fn groups(&self) -> Groups {
        let mut groups = Groups::default();
        let lengths = |(number, (episode, _)): (usize, &(Episode, _))| {
            (0..=episode.steps.len()).map(move |length| (length, number))
        };
        for (length, number) in self.episodes.iter().enumerate().flat_map(lengths).sorted() {
            if let Some(runs) = screens(&self.episodes[number].1, length) {
                groups.add(changes(&runs, &self.noise, self.has_drifted), &runs[0].new.route, number, length);
            }
        }
        groups
    }

    /// What differs in `rounds` after `length` steps.
    pub fn changes(&self, rounds: &[Round], length: usize) -> Vec<Found> {
        changes(&screens(rounds, length).unwrap_or_default(), &self.noise, self.has_drifted)
    }

    /// Takes `steps` on both builds. If anything differs, it takes them again to learn what is noise.
    /// The steps that the old build has not begun by `until` are left out.
    pub async fn rounds(
        &mut self,
        episode: &Episode,
        steps: &[Arc<Record>],
        until: Option<Instant>,
    ) -> Result<Vec<Round>> {
        let mut rounds = vec![self.round(episode, steps, until).await?];
        let steps = &steps[..rounds[0].old.taken.len()];
        if (0..=steps.len()).any(|length| !self.changes(&rounds, length).is_empty()) {
            rounds.push(self.round(episode, steps, None).await?);
            for [first, second] in [[&rounds[0].old, &rounds[1].old], [&rounds[0].new, &rounds[1].new]] {
                // After a step that only one run took, their pages differ for that reason.
                let is_alike = |(a, b): &(&Option<Screen>, &Option<Screen>)| a.is_some() == b.is_some();
                for (a, b) in first.screens.iter().zip(&second.screens).take_while(is_alike) {
                    a.iter().zip(b).for_each(|(a, b)| self.noise.learn(a, b));
                }
            }
        }
        Ok(rounds)
    }

    /// Takes `steps` on the old build, and then on the new one just as the old one took them. So what the old
    /// build lacks is left out on both, and nothing behind it differs.
    pub async fn round(
        &mut self,
        episode: &Episode,
        steps: &[Arc<Record>],
        until: Option<Instant>,
    ) -> Result<Round> {
        self.value_seed = self.value_seed.wrapping_add(1);
        let on_old = steps.iter().map(|step| Some(self.on_old(step))).collect_vec();
        let old = self.builds.old.walk(episode, &on_old, self.value_seed, until, &mut self.noise).await?;
        let on_new = steps.iter().zip(&old.taken).map(|(given, taken)| {
            let may_have_address = given.is_visit() || matches!(given.interaction, Interaction::SetUp(_));
            taken.as_ref().map(|taken| if may_have_address { given.clone() } else { verbatim(&taken.record) })
        });
        let mut new = self
            .builds
            .new
            .walk(episode, &on_new.collect_vec(), self.value_seed, None, &mut self.noise)
            .await?;
        let pairs = || old.taken.iter().zip(&new.taken);
        self.has_drifted |= self.is_live()
            && pairs()
                .any(|(a, b)| a.as_ref().is_some_and(|it| it.wrote) != b.as_ref().is_some_and(|it| it.wrote));
        if let Some(missed) = pairs().position(|(old, new)| old.is_some() && new.is_none()) {
            new.screens[missed + 1..].fill(None);
        }
        for (old, new) in old.screens.iter().zip(&new.screens) {
            old.iter().zip(new).for_each(|(old, new)| self.noise.see(&Pair { old, new }));
        }
        Ok(Pair { old, new })
    }

    /// A step that was recorded on the new build, for the old one.
    pub fn on_old(&self, step: &Arc<Record>) -> Arc<Record> {
        let moved = |address: &str| self.builds.old.site.address_of(address, &self.builds.new.site);
        match &step.interaction {
            Interaction::Open(address) => Arc::new(Record::visit(&moved(address))),
            Interaction::SetUp(Condition::RepeatedRead(address)) => {
                Arc::new(Record::set_up(Condition::RepeatedRead(moved(address))))
            }
            _ => step.clone(),
        }
    }

    /// Gives the old build the writes that exploring has left in the new one.
    async fn catch_up(&mut self, explored: &Explored, progress: &mut dyn Progress) -> Result<()> {
        let writing = explored.writing();
        if !self.is_live() || writing.is_empty() {
            return Ok(());
        }
        (self.noise, self.has_drifted) = (Noise::with_stored(explored.typed()), explored.was_cut_short);
        for (done, episode) in writing.iter().enumerate() {
            let status = format!("repeating the writes of episode {} of {}", done + 1, writing.len());
            progress.show("comparing", 0.0, status);
            let steps =
                episode.steps.iter().map(|step| Some(self.on_old(&verbatim(&step.record)))).collect_vec();
            let walk = self.builds.old.walk(episode, &steps, episode.seed, None, &mut self.noise).await?;
            let wrote = walk.taken.iter().map(|taken| taken.as_ref().is_some_and(|it| it.wrote));
            self.has_drifted |= !wrote.eq(episode.steps.iter().map(|step| step.wrote));
        }
        Ok(())
    }

    fn is_live(&self) -> bool {
        [&self.builds.old, &self.builds.new].iter().any(|it| ServerData::of(it.config()) == ServerData::Live)
    }
}

/// What each round showed after `length` steps, if both builds got there in all of them.
fn screens(rounds: &[Round], length: usize) -> Option<Vec<Pair<&Screen>>> {
    let both = rounds.iter().map(|round| {
        Some(Pair { old: round.old.screens[length].as_ref()?, new: round.new.screens[length].as_ref()? })
    });
    both.collect()
}

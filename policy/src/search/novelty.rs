//! Counts what a run has tried, and scores each action by how new it still is.
//!
//! A step is *novel* if it reached new code, a new layout, a new writing route or a new finding.

use domgym_env::{Interaction, Outcome, Record};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::features::{Words, address_words, bin};
use super::gains::Gains;
use super::hash::key;
use super::keys::ActionKeys;
use super::learner::Learner;
use super::priors::LANGUAGE_PRIOR;
use crate::counts::{CountWeights, Counts};

/// The highest score of an action of which nothing is known but that it is untried.
pub(super) const UNTRIED_SCORE: f32 = 1.0;
/// The highest score of a repeat.
pub(super) const REPEAT_SCORE: f32 = 0.002;
/// A link to a new kind of address, when one of the same name has been followed from its place.
const SAME_LINK_NAME: f32 = 0.6;
const OTHER_VARIANT: f32 = 0.3;
const OTHER_CONTEXT: f32 = 0.15;
const TRIED_BY_EARLIER_RUN: f32 = 0.2;
/// Once a run has a focus, the share of its score that any other action keeps.
const OUT_OF_FOCUS: f32 = 0.25;
/// No field has more edge values than this.
const EDGE_VALUES: u32 = 16;
/// After this many tries in a row at one place that were not novel, its other controls score half.
const HALF_LIFE: f32 = 2.0;
/// Edge values seldom reach new code, so their score decays more slowly.
const EDGE_HALF_LIFE: f32 = 4.0;
/// Two whole attempts at a form, each with its corrections.
const MAX_REFUSALS: u32 = 8;
/// A model may change a score by a factor of up to e to this power.
const LARGEST_VALUE: f32 = 2.0;

/// What all the workers of a run have tried. An observation's [`Tries`](domgym_env::Tries) are one environment's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ActionCounts {
    /// By any key of an action.
    #[serde(skip)]
    counts: FxHashMap<u32, Count>,
    /// The kinds and subjects that the runs before this one tried.
    earlier: FxHashSet<u32>,
    /// The kinds that go first, if there are any.
    #[serde(skip)]
    pub(super) focus: FxHashSet<u32>,
    #[serde(default)]
    pub(super) gains: Gains,
    #[serde(default)]
    learner: Learner,
    /// Some if the search learns.
    #[serde(skip)]
    pub(super) weights: Option<CountWeights>,
}

/// The coarsest key by which an action is untried.
#[derive(Debug, Clone, Copy)]
enum Level {
    EdgeValue,
    Kind,
    Variant,
    Context,
}

/// What a step showed about its action, beyond its record.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Feedback {
    /// None if the step opened an address, or its control was not found.
    #[serde(rename = "offer")]
    pub keys: Option<ActionKeys>,
    /// If the tab froze or crashed, the kind of action that caused it.
    #[serde(rename = "culprit")]
    pub(super) hung_by: Option<u32>,
    /// If it submitted a form that was filled with plausible values, whether that was refused.
    pub(super) refused: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Count {
    pub tries: u32,
    pub novel: u32,
    /// Tries since the last novel one.
    pub since_novel: u32,
    pub has_posted: bool,
    hangs: u32,
    /// For a form's button.
    refusals: u32,
    was_accepted: bool,
    /// For a field, the edge values that it was given again.
    repeats: u32,
}

impl ActionCounts {
    /// Counts a step that ended at `url`, in a run with so many `workers`. `writes` are the accepted ones,
    /// such as `POST /orders`.
    pub fn add_step(
        &mut self,
        record: &Record,
        feedback: Feedback,
        url: &str,
        writes: &[String],
        is_novel: bool,
        workers: u32,
    ) {
        if let Some(keys) = feedback.keys.filter(|_| record.outcome != Outcome::Pending) {
            self.add_try(&keys, is_novel);
            self.entry(keys.kind).has_posted |= writes.iter().any(|route| route.starts_with("POST"));
            if let (Interaction::Type(_, value), Some(_)) = (&record.interaction, keys.valid_kind) {
                self.add_edge_value(keys.kind, &value.recipe, workers);
            }
            let button = self.entry(keys.subject);
            button.refusals += u32::from(feedback.refused == Some(true));
            button.was_accepted |= feedback.refused == Some(false);
        }
        // Links to `url` now lead nowhere new. This comes second, or a link's first try would count twice.
        let link = ActionKeys::of_address(url);
        for key in [link.kind, link.variant] {
            self.entry(key).tries = self.get(key).tries.max(1);
        }
        let name = feedback.keys.and_then(|keys| keys.words).map(|words| words.name).unwrap_or_default();
        let address = if record.outcome == Outcome::Navigated { address_words(url) } else { [0; 3] };
        for word in name.into_iter().chain(address).filter(|word| *word != 0).unique() {
            self.entry(word).tries += 1;
        }
        if let Some(kind) = feedback.hung_by {
            self.entry(kind).hangs += 1;
        }
    }

    /// Takes in what an attempt has reached.
    pub fn add_attempt(&mut self, attempt: &Attempt) {
        if attempt.reached.code > 0 {
            self.gains.add(attempt.key, attempt.tries, attempt.reached.code as f32 / attempt.steps as f32);
        }
        if attempt.teaches() {
            self.learner.learn(&attempt.features, attempt.score * attempt.steps as f32, attempt.reward());
        }
    }

    /// From 0 to 1, unless a model or an earlier run expects more of it than of any untried action.
    pub(super) fn score(&self, keys: &ActionKeys) -> f32 {
        if self.is_excluded(keys) {
            return 0.0;
        }
        let untried = self.novelty(keys).map_or(0.0, |(level, novelty)| match self.valued(keys, level) {
            Some((factor, features)) => novelty * factor * self.learner.factor(features.into_iter()),
            None => novelty,
        });
        let repeat = REPEAT_SCORE / (1 + self.get(keys.context).tries) as f32;
        (keys.prior * untried.max(repeat)).max(self.known_gain(keys).unwrap_or(0.0))
    }

    /// An attempt with no step yet. None for a repeat.
    pub(super) fn begin_attempt(&self, keys: &ActionKeys) -> Option<Attempt> {
        let (level, novelty) = self.novelty(keys)?;
        let key = match level {
            Level::EdgeValue | Level::Kind => keys.kind,
            Level::Variant => keys.variant,
            Level::Context => keys.context,
        };
        // What was chosen for its known gain is no sample of what its features bring.
        let valued = self.valued(keys, level).filter(|_| self.known_gain(keys).is_none());
        let (factor, features) = valued.map_or((1.0, Vec::new()), |(factor, all)| (factor, all.to_vec()));
        let score = keys.prior * novelty * factor;
        Some(Attempt { key, tries: self.get(key).tries + 1, features, score, ..Attempt::default() })
    }

    /// Its counts, and the reward of a step that its plain score promises.
    pub(super) fn without_model(&self, keys: &ActionKeys) -> Option<(Counts, f32)> {
        let (level, novelty) = self.novelty(keys)?;
        Some((self.counts_of(keys, &keys.words?, level), self.learner.expected(keys.prior * novelty)))
    }

    /// If the search learns: the model's factor, and the features by which this run corrects that.
    fn valued(&self, keys: &ActionKeys, level: Level) -> Option<(f32, [u32; 4])> {
        // With a focus, it is not any new code that counts.
        let (weights, words) = self.weights.as_ref().filter(|_| self.focus.is_empty()).zip(keys.words)?;
        let counts = self.counts_of(keys, &words, level);
        let value = (keys.value + weights.sum(counts)).clamp(-LARGEST_VALUE, LARGEST_VALUE);
        // Any small number makes another key of a hash.
        Some((value.exp(), [words.verb, words.verb ^ (1 + level as u32), words.position, keys.place]))
    }

    fn counts_of(&self, keys: &ActionKeys, words: &Words, level: Level) -> Counts {
        let tries = |key: u32| self.get(key).tries;
        // One word that is new is enough to make a name or an address so.
        let rarest = |words: [u32; 3]| {
            let least = words.into_iter().filter(|word| *word != 0).map(tries).min();
            least.map_or(0, |least| bin(least, &[0, 1, 2, 4]))
        };
        let place = self.get(keys.place);
        [
            level as u8,
            bin(place.tries, &[1, 2, 5, 12]),
            bin(place.since_novel, &[1, 2, 4, 8]),
            bin(self.get(words.position).since_novel, &[1, 2, 4, 8]),
            rarest(words.name),
            rarest(words.address),
            words.has_query.into(),
            keys.link_name.map_or(0, |name| bin(tries(name), &[0, 1, 3])),
            bin(tries(keys.subject), &[1, 3]),
        ]
    }

    /// What is untried about it, and how much that is worth, from 0 to 1.
    fn novelty(&self, keys: &ActionKeys) -> Option<(Level, f32)> {
        let kind = self.get(keys.kind);
        let is_in_focus = self.focus.contains(&keys.kind);
        let weight = if is_in_focus || self.focus.is_empty() { 1.0 } else { OUT_OF_FOCUS };
        let (level, novelty) = if keys.valid_kind.is_some() && kind.tries < EDGE_VALUES {
            return Some((Level::EdgeValue, weight / (1.0 + kind.since_novel as f32 / EDGE_HALF_LIFE)));
        } else if kind.tries == 0 {
            let same_name = keys.link_name.map(|key| self.get(key)).filter(|count| count.tries > 0);
            let novelty = same_name.map_or(1.0, |count| SAME_LINK_NAME / (1 + 2 * count.since_novel) as f32);
            let was_tried = self.earlier.contains(&keys.kind) && !is_in_focus;
            (Level::Kind, if was_tried { TRIED_BY_EARLIER_RUN * novelty } else { novelty })
        } else if !self.has_tried(keys.variant) {
            (Level::Variant, OTHER_VARIANT / (1 + kind.since_novel) as f32)
        } else if !self.has_tried(keys.context) {
            (Level::Context, OTHER_CONTEXT / (1 + kind.since_novel) as f32)
        } else {
            return None;
        };
        let decay = 1.0 / (1.0 + self.get(keys.place).since_novel as f32 / HALF_LIFE);
        Some((level, weight * novelty * decay))
    }

    /// Its score, if it reached code in an earlier run and has yet to in this one. The app may have changed, so
    /// that fades with each try in vain.
    pub(super) fn known_gain(&self, keys: &ActionKeys) -> Option<f32> {
        // Another language runs new code too, and leaves the rules nothing that they can read.
        if keys.prior == LANGUAGE_PRIOR {
            return None;
        }
        let scores =
            [keys.kind, keys.variant, keys.context].map(|key| self.gains.score(key, || self.get(key).tries));
        Some(scores.into_iter().flatten().reduce(f32::max)? / (1 + self.get(keys.kind).since_novel) as f32)
    }

    pub(super) fn has_known_gain(&self, keys: &ActionKeys) -> bool {
        !self.is_excluded(keys) && self.known_gain(keys).is_some_and(|score| score > UNTRIED_SCORE)
    }

    /// Whether no policy may take it: it is known to hang, or is an edge value ahead of a valid one.
    pub(super) fn is_excluded(&self, keys: &ActionKeys) -> bool {
        self.hangs(keys.kind) || keys.valid_kind.is_some_and(|valid| !self.has_tried(valid))
    }

    /// One hang is enough, unless the action has also been seen to work.
    pub(super) fn hangs(&self, kind: u32) -> bool {
        let Count { tries, hangs, .. } = self.get(kind);
        hangs >= tries.clamp(1, 2)
    }

    /// Whether the form of the button with this subject wants something that cannot be made up.
    pub(super) fn is_always_refused(&self, subject: u32) -> bool {
        let count = self.get(subject);
        !count.was_accepted && count.refusals >= MAX_REFUSALS
    }

    /// Whether the run started from another.
    pub fn are_inherited(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub(super) fn has_tried(&self, key: u32) -> bool {
        self.get(key).tries > 0
    }

    /// Whether this run or an earlier one has used the subject.
    pub(super) fn has_used(&self, subject: u32) -> bool {
        self.has_tried(subject) || self.earlier.contains(&subject)
    }

    pub(super) fn get(&self, key: u32) -> Count {
        self.counts.get(&key).copied().unwrap_or_default()
    }

    /// Keeps what was learned, and which of `keys` were tried. The next run tries those again, since the app has
    /// changed, but last if they gained nothing.
    pub(super) fn reset_for_next_run(&mut self, keys: impl Iterator<Item = u32>) {
        let counts = std::mem::take(&mut self.counts);
        self.earlier.extend(keys.filter(|key| counts.contains_key(key)));
        self.gains.reset_for_next_run(|key| counts.get(&key).map_or(0, |count| count.tries));
    }

    pub(super) fn add_try(&mut self, keys: &ActionKeys, is_novel: bool) {
        let all = [keys.subject, keys.kind, keys.variant, keys.context, keys.place];
        for key in all.into_iter().chain(keys.link_name).chain(keys.words.map(|it| it.position)).unique() {
            let count = self.entry(key);
            count.tries += 1;
            count.novel += u32::from(is_novel);
            count.since_novel = if is_novel { 0 } else { count.since_novel + 1 };
        }
    }

    /// Each worker gives a field all its edge values before it repeats one, but does not know what the others gave.
    fn add_edge_value(&mut self, kind: u32, recipe: &str, workers: u32) {
        let value = self.entry(key(kind, &[recipe]));
        value.tries += 1;
        let is_repeat = value.tries > 1;
        let field = self.entry(kind);
        field.repeats += u32::from(is_repeat);
        if field.repeats > 4 * workers.saturating_sub(1) {
            field.tries = field.tries.max(EDGE_VALUES);
        }
    }

    fn entry(&mut self, key: u32) -> &mut Count {
        self.counts.entry(key).or_default()
    }
}

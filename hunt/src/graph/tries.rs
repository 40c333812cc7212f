//! What has been tried, and so what each action is still worth.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Offer;
use super::offers::key;

/// What a repeat is worth at the most, where something never tried is worth 1.
pub const REPEAT: f32 = 0.002;
/// A link to a new kind of address, when one of its name has been followed from its place.
const OTHER_NAMESAKE: f32 = 0.6;
const OTHER_VARIANT: f32 = 0.3;
const OTHER_CONTEXT: f32 = 0.15;
const TRIED_BY_EARLIER_RUN: f32 = 0.4;
/// No field has more edge values than this.
const EDGE_VALUES: u32 = 16;
/// Edge values seldom reach new code, and fade more slowly.
const EDGE_HALF_LIFE: f32 = 4.0;
/// After this many fruitless tries in a row at one place, its other controls are worth half.
const HALF_LIFE: f32 = 2.0;
/// Two whole attempts, each with its mending.
const MOST_REFUSALS: u32 = 8;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tries {
    /// By any key of an offer.
    #[serde(skip)]
    tallies: FxHashMap<u32, Tally>,
    /// The kinds and subjects that the runs before this one tried.
    earlier: FxHashSet<u32>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    count: u32,
    /// Tries that reached something new.
    fruits: u32,
    /// Tries since the last that reached something new.
    fruitless: u32,
    hangs: u32,
    has_written: bool,
    /// For a form's button.
    refusals: u32,
    was_accepted: bool,
    /// Edge values that it had had before.
    repeats: u32,
}

impl Tries {
    pub fn note(&mut self, offer: &Offer, fruitful: bool) {
        let namesakes = offer.namesakes.unwrap_or(offer.kind);
        let keys = [offer.subject, offer.kind, offer.variant, offer.context, offer.place, namesakes];
        for (index, key) in keys.iter().enumerate() {
            if !keys[..index].contains(key) {
                let tally = self.tallies.entry(*key).or_default();
                tally.count += 1;
                tally.fruits += u32::from(fruitful);
                tally.fruitless = if fruitful { 0 } else { tally.fruitless + 1 };
            }
        }
    }

    /// Links to `url` now lead nowhere new.
    pub fn note_address(&mut self, url: &str) {
        let offer = Offer::of_address(url);
        for key in [offer.kind, offer.variant] {
            let tally = self.tallies.entry(key).or_default();
            tally.count = tally.count.max(1);
        }
    }

    /// Notes an edge value. Each worker gives a field all of them before it gives one again, but does not
    /// know what the others gave.
    pub fn note_edge(&mut self, kind: u32, recipe: &str, workers: u32) {
        let given = self.tallies.entry(key(kind, &[recipe])).or_default();
        given.count += 1;
        let is_repeat = given.count > 1;
        let tally = self.tallies.entry(kind).or_default();
        tally.repeats += u32::from(is_repeat);
        if tally.repeats > 4 * workers.saturating_sub(1) {
            tally.count = tally.count.max(EDGE_VALUES);
        }
    }

    pub fn note_hang(&mut self, kind: u32) {
        self.tallies.entry(kind).or_default().hangs += 1;
    }

    pub fn note_write(&mut self, kind: u32) {
        self.tallies.entry(kind).or_default().has_written = true;
    }

    /// Notes what became of a form that the button with this subject sent.
    pub fn note_sending(&mut self, subject: u32, refused: bool) {
        let tally = self.tallies.entry(subject).or_default();
        tally.refusals += u32::from(refused);
        tally.was_accepted |= !refused;
    }

    /// Whether the form of that button wants something that cannot be made up.
    pub fn is_hopeless(&self, subject: u32) -> bool {
        let tally = self.tally(subject);
        !tally.was_accepted && tally.refusals >= MOST_REFUSALS
    }

    pub fn has_written(&self, kind: u32) -> bool {
        self.tally(kind).has_written
    }

    pub fn has_tried(&self, key: u32) -> bool {
        self.tally(key).count > 0
    }

    pub fn count(&self, key: u32) -> u32 {
        self.tally(key).count
    }

    pub(super) fn fruitless(&self, key: u32) -> u32 {
        self.tally(key).fruitless
    }

    /// From 0 to 1. It stays at 1 while one try in three reaches something new.
    pub(super) fn promise(&self, key: u32) -> f32 {
        let Tally { count, fruits, .. } = self.tally(key);
        ((2 + 3 * fruits) as f32 / (2 + count) as f32).min(1.0)
    }

    /// Whether this run or an earlier one has used the subject.
    pub fn has_used(&self, subject: u32) -> bool {
        self.has_tried(subject) || self.earlier.contains(&subject)
    }

    /// One hang is enough, unless the action has also been seen to work.
    pub fn hangs(&self, kind: u32) -> bool {
        let Tally { count, hangs, .. } = self.tally(kind);
        hangs >= count.clamp(1, 2)
    }

    /// Whether no policy may take it: it is known to hang, or is an edge value ahead of a valid one.
    pub fn bars(&self, offer: &Offer) -> bool {
        self.hangs(offer.kind) || offer.after.is_some_and(|valid| !self.has_tried(valid))
    }

    /// From 0 to 1.
    pub fn worth(&self, offer: &Offer) -> f32 {
        if self.bars(offer) {
            return 0.0;
        }
        let kind = self.tally(offer.kind);
        let fading = |fruitless: u32| 1.0 / (1.0 + fruitless as f32 / HALF_LIFE);
        let newness = if offer.after.is_some() && kind.count < EDGE_VALUES {
            return offer.weight / (1.0 + kind.fruitless as f32 / EDGE_HALF_LIFE);
        } else if kind.count == 0 {
            let namesakes = offer.namesakes.map(|key| self.tally(key)).filter(|tally| tally.count > 0);
            let known = namesakes.map_or(1.0, |tally| OTHER_NAMESAKE / (1 + 2 * tally.fruitless) as f32);
            if self.earlier.contains(&offer.kind) { TRIED_BY_EARLIER_RUN * known } else { known }
        } else if !self.has_tried(offer.variant) {
            OTHER_VARIANT / (1 + kind.fruitless) as f32
        } else if !self.has_tried(offer.context) {
            OTHER_CONTEXT / (1 + kind.fruitless) as f32
        } else {
            0.0
        };
        let repeat = REPEAT / (1 + self.tally(offer.context).count) as f32;
        offer.weight * (newness * fading(self.tally(offer.place).fruitless)).max(repeat)
    }

    /// What a later run starts with. It tries everything again, since the app has changed, but later.
    pub fn bequeath(&mut self, keys: impl Iterator<Item = u32>) {
        let tallies = std::mem::take(&mut self.tallies);
        self.earlier.extend(keys.filter(|key| tallies.contains_key(key)));
    }

    fn tally(&self, key: u32) -> Tally {
        self.tallies.get(&key).copied().unwrap_or_default()
    }
}

//! Masked random: the baseline, and the last resort of the other policies.

use domgym_env::{Action, Observation};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use crate::decision::{Decision, Policy, Source};
use crate::error::{Error, Result};

/// Draws evenly from the actions that the mask allows.
#[derive(Debug)]
pub struct Random {
    rng: ChaCha8Rng,
}

impl Random {
    /// A policy whose draws follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self { rng: generator(seed, Source::Random) }
    }
}

impl Policy for Random {
    fn decide(&mut self, observation: &Observation) -> Result<Decision> {
        draw(&observation.actions().collect::<Vec<_>>(), &mut self.rng)
    }
}

/// Each source has its own stream, so that the parts of a hybrid can share a seed.
pub(crate) fn generator(seed: u64, source: Source) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(source as u64);
    rng
}

pub(crate) fn draw(actions: &[Action], rng: &mut ChaCha8Rng) -> Result<Decision> {
    Ok(Decision {
        action: *actions.choose(rng).ok_or_else(empty_mask)?,
        source: Source::Random,
        confidence: 1.0 / actions.len() as f32,
        reason: format!("drawn evenly from {}", count_actions(actions.len())),
    })
}

pub(crate) fn count_actions(count: usize) -> String {
    format!("{count} action{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn empty_mask() -> Error {
    Error::Invalid("the mask allows no action".into())
}

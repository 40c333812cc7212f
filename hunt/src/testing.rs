//! Plain data for this crate's unit tests.

use std::sync::Arc;

use domgym_env::{Outcome, Record, Signal, SignalKind};
use proptest::test_runner::{Config, RngSeed};

/// Property tests draw the same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// One click for each letter, described by that letter.
pub fn clicks(letters: &str) -> Vec<Arc<Record>> {
    let click = |letter: char| Record {
        verb: "click".into(),
        description: letter.into(),
        target: None,
        onto: None,
        value: None,
        recipe: None,
        outcome: Outcome::Changed,
        obstacle: None,
    };
    letters.chars().map(click).map(Arc::new).collect()
}

/// The inverse of [`clicks`].
pub fn letters(steps: &[Arc<Record>]) -> String {
    steps.iter().map(|step| step.description.as_str()).collect()
}

pub fn exception(message: &str) -> Signal {
    Signal {
        kind: SignalKind::Exception,
        message: message.into(),
        url: "http://localhost/cart".into(),
        place: "/app.js:3:9".into(),
        stack: Vec::new(),
    }
}

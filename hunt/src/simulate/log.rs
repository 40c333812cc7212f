//! All that the users did and met.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use domgym_env::network::{Call, Timing, Vitals};
use domgym_env::{Record, Signal, Write};

use super::format::{Machine, MixFit};

pub struct Log {
    pub began: SystemTime,
    pub ended: SystemTime,
    /// By user: when it arrived and left.
    pub presence: Vec<[SystemTime; 2]>,
    pub visits: Vec<Visit>,
    /// Each with its user. Their addresses have secrets masked, and so have those of the next.
    pub timings: Vec<(usize, Timing)>,
    pub vitals: Vec<Vitals>,
    /// What ended visits before their time.
    pub failures: Vec<String>,
    pub machine: Machine,
    pub mix: Option<MixFit>,
}

/// One browser session, from the login or the start page until the user leaves.
#[derive(Default)]
pub struct Visit {
    pub user: usize,
    pub start_page: usize,
    pub seed: u64,
    /// The first opens the start page, and has no record.
    pub steps: Vec<Taken>,
    /// Whether it followed a goal, and if so whether to its end.
    pub goal: Option<bool>,
    /// The values that its goal drew afresh.
    pub fresh: Vec<String>,
    /// All that the masker knew as secret during it, if its calls were kept.
    pub secrets: Vec<String>,
}

pub struct Taken {
    pub record: Option<Arc<Record>>,
    /// The same for all users who do this, whatever their row or their text.
    pub action: String,
    /// The address of the page that it was taken on.
    pub from: String,
    /// The time for which the user read and typed before it, at a pace of 1.
    pub pause: Duration,
    pub began: SystemTime,
    pub ended: SystemTime,
    pub writes: Vec<Write>,
    pub signals: Vec<Signal>,
    /// Whether the page objected to what it sent.
    pub is_refused: bool,
    /// Not masked. Empty unless the visit may become a journey.
    pub calls: Vec<Call>,
}

impl Visit {
    /// The records of the steps up to and with number `last`.
    pub fn records(&self, last: usize) -> Vec<Arc<Record>> {
        self.steps[..=last].iter().filter_map(|step| step.record.clone()).collect()
    }
}

impl Taken {
    pub fn description(&self) -> &str {
        self.record.as_ref().map_or(&self.action, |record| &record.description)
    }

    pub fn has_written(&self) -> bool {
        !self.is_refused && self.writes.iter().any(|write| write.status.is_some_and(|status| status < 400))
    }
}

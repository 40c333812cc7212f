//! Some forms refuse whoever fills them faster than a person could.

use std::collections::HashMap;
use std::sync::Arc;

use domgym_env::{Condition, Interaction, Page, Record, Step};
use domgym_policy::trajectory::{Transition, is_filling};
use domgym_policy::{Decision, Move, Source};

/// For one route in a run, since each takes seconds.
const MOST_DELAYS: u32 = 3;

#[derive(Default)]
pub struct Pacer {
    delays: HashMap<String, u32>,
}

impl Pacer {
    /// The steps that send a form again after a delay, if `step`, which ends `trajectory`, was too fast for it.
    pub fn after(&mut self, step: &Step, trajectory: &[Transition]) -> Vec<Decision<Move>> {
        let words = regex::regex!(
            r"(?i)\btoo (?:quick|fast|soon)|zu schnell|trop (?:vite|rapide)|demasiado rápid|太快"
        );
        let Some(write) = step.writes.first().filter(|_| words.is_match(&step.observation.view.page.text))
        else {
            return Vec::new();
        };
        let delays = self.delays.entry(write.route.clone()).or_default();
        let count = trajectory.iter().rev().skip(1).take_while(|it| is_filling(&it.record)).count();
        if count == 0 || *delays == MOST_DELAYS {
            return Vec::new();
        }
        *delays += 1;
        let entries = trajectory.iter().rev().skip(1).take(count).rev().map(|it| it.record.clone());
        let delay = Arc::new(Record::new(&Page::default(), &Interaction::SetUp(Condition::Delay)));
        let decision = |record| Decision {
            action: Move::Replay(record),
            source: Source::Rule,
            confidence: 1.0,
            reason: "the page says that the form came too fast".into(),
        };
        entries.chain([delay, step.record.clone()]).map(decision).collect()
    }
}

//! Credits an action with the code that it reached, and a form's first entry with all that the form did.

use std::sync::Arc;

use domgym_env::{Action, Observation, Outcome, Record, Role};

use super::attempt::{Attempt, Reached};
use super::keys::ActionKeys;
use super::novelty::ActionCounts;
use super::valuer::{Sample, Valuer};
use crate::trajectory::is_filling;

/// What one episode's steps have yet to be credited with.
#[derive(Debug, Default)]
pub(super) struct Credit {
    open: Option<Open>,
}

#[derive(Debug)]
struct Open {
    attempt: Attempt,
    /// Its steps and its reward are not known yet.
    sample: Option<Sample>,
}

/// A finished step.
#[derive(Debug)]
pub(super) struct Taken {
    pub record: Arc<Record>,
    pub keys: Option<ActionKeys>,
    /// Where the mask offered it, and as what.
    pub offer: Option<(Arc<Observation>, Action)>,
}

impl Credit {
    /// The attempts that have ended with a step which `counts` does not include yet.
    pub fn add(
        &mut self,
        counts: &ActionCounts,
        valuer: Option<&Valuer>,
        Taken { record, keys, offer }: Taken,
        reached: Reached,
    ) -> Vec<Attempt> {
        let mut ended = Vec::new();
        // A ticked box is not to thank for the link that is followed next.
        let can_continue = record.target().is_some_and(|target| target.role != Role::Link);
        ended.extend(self.open.take_if(|_| !can_continue));
        let own = keys.and_then(|keys| counts.begin_attempt(&keys));
        match (&mut self.open, own) {
            (Some(open), own) => {
                open.attempt.add_step(reached);
                // A later run must take this step too, but it says nothing of a choice.
                let own = own.map(|own| Attempt { features: Vec::new(), steps: 1, reached, ..own });
                ended.extend(own.map(|attempt| Open { attempt, sample: None }));
            }
            (None, Some(mut attempt)) => {
                attempt.add_step(reached);
                let known = keys.filter(|_| attempt.teaches()).and_then(|keys| counts.without_model(&keys));
                let sample = offer.zip(known).map(|((observation, action), (counts, expected))| Sample {
                    observation,
                    action,
                    counts,
                    expected,
                    reward: 0.0,
                });
                self.open = Some(Open { attempt, sample });
            }
            (None, None) => {}
        }
        ended.extend(self.open.take_if(|_| !is_filling(&record) || record.outcome == Outcome::Blocked));
        let close = |Open { attempt, sample }| {
            if let Some((valuer, sample)) = valuer.zip(sample) {
                let expected = sample.expected * attempt.steps as f32;
                valuer.add_sample(Sample { expected, reward: attempt.reward(), ..sample });
            }
            (attempt.teaches() || attempt.reached.code > 0).then_some(attempt)
        };
        ended.into_iter().filter_map(close).collect()
    }
}

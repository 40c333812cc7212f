//! What exploring and replaying both read from their steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use domgym_env::text::fold_address;
use domgym_env::{Interaction, Label, Record, Signal, Step, Write};
pub use domgym_policy::trajectory::{Location, Transition, is_filling, touched_page};

use crate::store::format::Steps;

pub type Trajectory = Vec<Transition>;

pub fn records(trajectory: &[Transition]) -> Steps {
    trajectory.iter().map(|step| step.record.clone()).collect()
}

/// The end of `trajectory`, from the last step that opened an address.
pub fn since_last_visit(trajectory: &[Transition]) -> &[Transition] {
    &trajectory[trajectory.iter().rposition(|step| step.record.is_visit()).unwrap_or(0)..]
}

/// The routes of the writes that the app did not refuse, each once, with ids folded.
pub fn accepted_writes(step: &Step) -> Vec<String> {
    let accepted = step.writes.iter().filter(|write| write.status.is_none_or(|status| status < 400));
    let route = |write: &Write| format!("{} {}", write.method, fold_address(&write.route));
    accepted.map(route).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether the step opened an address of our choosing, and found that its page has gone.
pub fn found_page_gone(step: &Step) -> bool {
    step.record.is_visit() && step.observation.view.has(Label::ErrorPage)
}

/// The step's findings and suspicions, unless the search caused them by opening an old address.
pub fn signals_of(step: &Step) -> impl Iterator<Item = &Signal> {
    step.signals.iter().chain(&step.suspicions).filter(|_| !found_page_gone(step))
}

/// Whether it types one of an experiment's values.
pub fn types_tag(step: &Transition) -> bool {
    matches!(&step.record.interaction, Interaction::Type(_, value) if value.is_recognisable())
}

pub fn visit(from: u32, to: &Location) -> Option<Transition> {
    to.can_be_visited.then(|| planned(Arc::new(Record::visit(&to.url)), from, to))
}

pub fn planned(record: Arc<Record>, from: u32, to: &Location) -> Transition {
    Transition { record, from, to: to.clone(), wrote: false }
}

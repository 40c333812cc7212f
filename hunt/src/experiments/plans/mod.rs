//! The steps of each experiment. A plan only acts: the oracles judge each step, as they do in a replay.

mod access;
mod lists;
mod races;
mod records;
mod refusals;

use super::agenda::{Experiment, Plan};
use super::lab::{Bench, Done, Lab};

/// Makes an experiment in an episode that has just begun, and adds those that it shows to be possible to `next`.
pub async fn carry_out(bench: impl Bench, mut experiment: Experiment, next: &mut Vec<Experiment>) -> Done {
    let lab = &mut Lab { bench };
    match experiment.plan {
        Plan::RoundTrip => {
            let done = records::round_trip(lab, experiment.clone(), next).await;
            access::follow_round_trip(lab, experiment, next);
            done
        }
        Plan::EditAndDelete => records::edit_and_delete(lab, &mut experiment).await,
        Plan::FailedWrite => records::failed_write(lab, &mut experiment).await,
        Plan::DoubleClick => records::double_click(lab, &mut experiment).await,
        Plan::Toggle => records::toggle(lab, &mut experiment.lead).await,
        Plan::RefusedMarkup => refusals::quote_markup(lab, &mut experiment.lead).await,
        Plan::QueryRace | Plan::LinkRace => races::reorder(lab, &mut experiment.lead).await,
        Plan::RoleEnters => access::enter(lab).await,
        Plan::RoleSees => access::see(lab, &experiment.lead).await,
        Plan::RoleSaves | Plan::RoleDeletes | Plan::RoleEdits | Plan::RoleClicks => {
            access::change(lab, &mut experiment).await
        }
        Plan::Pages => lists::walk_and_sort(lab, &mut experiment.lead).await,
    }
}

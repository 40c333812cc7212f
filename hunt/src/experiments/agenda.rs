//! The experiments that a run has yet to make, and their share of its budget.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use super::clues::LeadKind;
use super::lead::Lead;

/// The share of the budget that experiments may take while the explorer still reaches new things.
const SHARE: f64 = 0.25;
/// After so many steps with nothing new, the explorer's episode may be cut short for an experiment.
const STEPS_TO_PAUSE: u64 = 15;
/// After so many, it can spare twice that share.
const STEPS_TO_YIELD: u64 = 60;
const MOST_LEADS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Plan {
    RoundTrip,
    RoleEnters,
    RoleSees,
    RoleSaves,
    RoleDeletes,
    RoleEdits,
    RoleClicks,
    EditAndDelete,
    FailedWrite,
    DoubleClick,
    Toggle,
    RefusedMarkup,
    QueryRace,
    Pages,
    LinkRace,
}

#[derive(Debug, Clone)]
pub struct Experiment {
    pub plan: Plan,
    pub lead: Lead,
    /// The address of a page that lists the form's records, once one is known.
    pub list: Option<String>,
}

impl Experiment {
    /// The one that logs each role in. It needs no lead.
    pub fn of_roles() -> Self {
        let lead = Lead { kind: LeadKind::DeniedPage, step: None, start_page: 0, ways: Vec::new() };
        Self { plan: Plan::RoleEnters, lead, list: None }
    }
}

/// The workers share it. It is not stored, so a resumed run finds its leads anew.
#[derive(Debug, Default)]
pub struct Agenda {
    known: FxHashSet<(LeadKind, String)>,
    /// By plan, with how many have been made.
    waiting: BTreeMap<Plan, (u32, VecDeque<Experiment>)>,
    /// In steps, or in seconds if the run has no limit of steps.
    spent: f64,
    steps_since_novelty: u64,
    /// Whether experiments wait for as long as the explorer reaches new things. They catch up afterwards.
    pub is_put_off: bool,
}

impl Agenda {
    /// Whether this is the first time that the lead is seen.
    pub fn is_new(&mut self, key: (LeadKind, String)) -> bool {
        self.known.len() < MOST_LEADS && self.known.insert(key)
    }

    pub fn add_lead(&mut self, lead: Lead) {
        let plan = match lead.kind {
            LeadKind::Form => Plan::RoundTrip,
            LeadKind::Refusal => Plan::RefusedMarkup,
            LeadKind::Toggle => Plan::Toggle,
            LeadKind::Query => Plan::QueryRace,
            LeadKind::Link => Plan::LinkRace,
            LeadKind::List => Plan::Pages,
            LeadKind::DeniedPage => Plan::RoleSees,
            LeadKind::DeniedWrite => Plan::RoleClicks,
        };
        self.add(Experiment { plan, lead, list: None });
    }

    pub fn add(&mut self, experiment: Experiment) {
        self.waiting.entry(experiment.plan).or_default().1.push_back(experiment);
    }

    /// Counts one of the explorer's steps.
    pub fn count_step(&mut self, is_novel: bool) {
        self.steps_since_novelty = if is_novel { 0 } else { self.steps_since_novelty + 1 };
    }

    pub fn spend(&mut self, amount: f64) {
        self.spent += amount;
    }

    /// Whether the explorer should end its episode, when the run has spent `total`.
    pub fn interrupts(&self, total: f64) -> bool {
        self.steps_since_novelty >= STEPS_TO_PAUSE && self.is_due(total)
    }

    /// The next experiment, if it is time for one. The plans take turns, so that none crowds out the others.
    pub fn next(&mut self, total: f64) -> Option<Experiment> {
        let is_due = self.is_due(total);
        let open = self.waiting.iter_mut().filter(|(_, (_, queue))| is_due && !queue.is_empty());
        // A role's look at a page takes a fraction of the steps of the others.
        let turns = |plan: &Plan, made: u32| if *plan == Plan::RoleSees { made / 4 } else { made };
        let (_, (made, queue)) = open.min_by_key(|(plan, (made, _))| turns(plan, *made))?;
        *made += 1;
        queue.pop_front()
    }

    fn is_due(&self, total: f64) -> bool {
        let share = if self.steps_since_novelty >= STEPS_TO_YIELD { 2.0 * SHARE } else { SHARE };
        let waits = self.is_put_off && self.steps_since_novelty < STEPS_TO_PAUSE;
        !waits && self.spent < share * total && self.waiting.values().any(|(_, queue)| !queue.is_empty())
    }
}

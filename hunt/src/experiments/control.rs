//! The control run of a finding: its steps with the supposed cause taken away, or with more patience.
//!
//! `garbled`, `markup` and `bad-text` have none. They rest on one page, and on what was typed.

use std::sync::Arc;

use domgym_env::{Assertion, Condition, Interaction, Record, Signal, SignalKind, Verb};

use super::history::History;
use super::oracles::{effect_of_denied_write, most_rows_with, only_in, texts_like};
use crate::store::format::Steps;
use crate::store::trajectory::{Transition, types_tag};

/// A kind of step.
pub type Cause = fn(&Transition) -> bool;

/// What the oracle of `signal` rests on. Steps that have lost all of one kind cannot show it, and need no replay.
pub fn causes(signal: &Signal) -> &'static [Cause] {
    fn sets_condition(step: &Transition) -> bool {
        matches!(&step.record.interaction, Interaction::SetUp(it) if !matches!(it, Condition::TimeZone(_)))
    }
    match signal.kind {
        _ if signal.comparison.is_none() => &[],
        SignalKind::LostWrite | SignalKind::StaleView => &[types_tag, |step| step.wrote],
        SignalKind::DoubleSubmit => &[types_tag, |step| step.wrote, sets_condition],
        SignalKind::Garbled | SignalKind::Markup => &[types_tag],
        SignalKind::Race | SignalKind::SilentFailure | SignalKind::Access => &[sets_condition],
        _ => &[],
    }
}

/// The steps of the control run for `signal`, which showed after `steps`.
pub fn control_steps(signal: &Signal, steps: &[Arc<Record>]) -> Option<Steps> {
    let mut steps = steps.to_vec();
    let mut remove = |condition: Condition| {
        let is_it = |step: &Arc<Record>| step.interaction == Interaction::SetUp(condition.clone());
        let at = steps.iter().position(is_it)?;
        steps.retain(|step| !is_it(step));
        Some(at)
    };
    match signal.kind {
        _ if signal.comparison.is_none() => return None,
        SignalKind::Race => drop(remove(Condition::LateAnswers)?),
        SignalKind::SilentFailure => drop(remove(Condition::FailingWrites)?),
        SignalKind::DoubleSubmit => {
            let at = remove(Condition::SlowConnection)?;
            let click = Arc::make_mut(steps.get_mut(at)?);
            click.interaction = Interaction::On(click.target()?.clone(), Verb::Click);
        }
        SignalKind::LostWrite | SignalKind::StaleView => {
            let load =
                steps.iter().rposition(|it| it.is_visit() || it.interaction == Record::reload().interaction);
            steps.insert(load.unwrap_or(steps.len().saturating_sub(1)), Arc::new(Record::wait()));
            steps.extend((signal.kind == SignalKind::StaleView).then(|| Arc::new(Record::reload())));
        }
        SignalKind::Paging => {}
        SignalKind::Access => return without_roles_write(steps),
        _ => return None,
    }
    Some(steps)
}

/// The role repeats nothing, and what its own page sends is withheld. None if the steps end with a role, which has
/// then seen something, and has been compared with the main user already.
fn without_roles_write(mut steps: Steps) -> Option<Steps> {
    let role_of = |step: &Arc<Record>| match &step.interaction {
        Interaction::SetUp(Condition::Role(role)) => Some(role.is_some()),
        _ => None,
    };
    steps.iter().rev().find_map(role_of).filter(|is_role| !is_role)?;
    steps.retain(|step| step.interaction != Interaction::SetUp(Condition::RepeatedWrite));
    let withhold = |step: Arc<Record>| {
        let next =
            (role_of(&step) == Some(true)).then(|| Arc::new(Record::set_up(Condition::WithheldWrites)));
        [step].into_iter().chain(next)
    };
    Some(steps.into_iter().flat_map(withhold).collect())
}

/// Why the control run, which had this `history`, speaks against the finding. `again` is the same bug in that run.
pub fn objection(signal: &Signal, again: Option<&Signal>, history: &History) -> Option<&'static str> {
    let assertion = |signal: &Signal| signal.comparison.as_ref().map(|it| it.assertion.clone());
    let (now, change) = (history.now(), history.last_change());
    let has = |text: &str| now.content().lower.contains(&text.to_lowercase());
    match (signal.kind, assertion(signal)?) {
        (SignalKind::Race, _)
            if history.moments.iter().rev().nth(1).is_some_and(|before| only_in(now, before).is_some()) =>
        {
            Some("the page changes by itself")
        }
        (SignalKind::Race, Assertion::Lacks { text, .. }) if !has(&text) => None,
        (SignalKind::Race, Assertion::Shows { text, .. }) if has(&text) => None,
        (SignalKind::Race, _) => Some("the page ends the same when the answers come in order"),
        (SignalKind::SilentFailure, _) => {
            let is_accepted =
                change.is_some_and(|it| history.accepted_write(it).is_some() && !history.was_objected_to(it));
            (!is_accepted).then_some("the app does not accept the write when it gets through")
        }
        (SignalKind::DoubleSubmit, _) => {
            let rows = change.and_then(|change| change.tags.iter().map(|tag| most_rows_with(now, tag)).max());
            (rows != Some(1)).then_some("a single click does not leave one row")
        }
        (SignalKind::Access, _) => {
            effect_of_denied_write(history).map(|_| "the change shows without the role's write too")
        }
        (SignalKind::Paging, own) => {
            (again.and_then(assertion) != Some(own)).then_some("the list changes by itself")
        }
        _ if again.is_none() => Some("it does not show after a wait"),
        (SignalKind::StaleView, Assertion::Unchanged { text }) => {
            let before = history.moments.iter().rev().nth(1)?;
            (texts_like(before, &text) != texts_like(now, &text))
                .then_some("a reload changes it with no write between")
        }
        _ => None,
    }
}

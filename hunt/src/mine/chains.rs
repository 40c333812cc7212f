//! Tasks that are two others in a row.

use domgym_check::outcome::filled;
use domgym_env::locator::Locator;
use domgym_env::template::literal;
use domgym_env::{Interaction, Verb};
use itertools::Itertools;
use rand::seq::IndexedRandom;

use super::place::{Step, map_texts, variable};
use super::prover::{Proven, Prover, UNSTEADY};
use super::task::{Kind, Task};

const LONGEST_CHAIN: usize = 12;

/// Two proven tasks, of which the second can begin where the first ends.
pub async fn chain(prover: &mut Prover) -> Proven {
    let is_part =
        |task: &&Task| task.has_changes() && task.kind != Kind::Chain && task.draft.choices.len() < 2;
    let start = &prover.player.env.config().url.clone();
    let goes_on = |first: &Task, second: &Task| {
        way_on(first, second, start).is_some()
            && !prover.tasks.iter().any(|it| it.parts == [first, second].map(|it| it.goals[0].clone()))
            && first.draft.steps.len() + second.draft.steps.len() < LONGEST_CHAIN
            && (first.tables().is_disjoint(&second.tables())
                || [first.kind, second.kind] == [Kind::Create, Kind::Delete])
    };
    let parts = prover.tasks.iter().filter(is_part);
    let pairs =
        parts.clone().cartesian_product(parts).filter(|(first, second)| goes_on(first, second)).collect_vec();
    let Some((first, second)) = pairs.choose(&mut prover.player.rng) else {
        return Ok(Err("no two tasks fit".into()));
    };
    let renamed = |name: &String| format!("{name}_2");
    let names = second
        .draft
        .fresh
        .iter()
        .map(|(name, _)| name)
        .chain(second.draft.choices.iter().map(|(name, _)| name));
    let rename = |text: &str| {
        names.clone().fold(text.to_owned(), |text, it| text.replace(&variable(it), &variable(&renamed(it))))
    };
    let mut draft = first.draft.clone();
    draft.steps.extend(way_on(first, second, start).flatten());
    draft.ticks.extend(second.draft.ticks.iter().map(|(step, is_on)| (step + draft.steps.len(), *is_on)));
    draft.steps.extend(second.draft.steps.iter().map(|step| map_texts(step, rename)));
    draft.fresh.extend(second.draft.fresh.iter().map(|(name, kind)| (renamed(name), *kind)));
    draft.choices.extend(second.draft.choices.iter().map(|(name, values)| (renamed(name), values.clone())));
    // A part's plain goal may yet turn out to fit another task too.
    let [before, after] = [first, second].map(|task| task.goals.get(1).unwrap_or(&task.goals[0]).clone());
    let goal = format!("{before} Then {}{}", after[..1].to_lowercase(), rename(&after[1..]));
    let parts = vec![first.goals[0].clone(), second.goals[0].clone()];
    let Some(trial) = prover.player.play(&draft, &draft.first_row()).await? else {
        return Ok(Err(UNSTEADY.into()));
    };
    Ok(prover.prove_changes(Kind::Chain, vec![goal], draft, trial).await?.map(|task| Task { parts, ..task }))
}

/// No step if `second` can begin where `first` ends, and else a click that leads to the `start` page, if there is one.
fn way_on(first: &Task, second: &Task, start: &str) -> Option<Option<Step>> {
    let name = second.draft.steps[0].control().map(|it| filled(it.name(), &second.checker.rows[0]));
    let mut controls = first.proofs[0].page.controls.iter().filter(|it| it.usable() && !it.name.is_empty());
    if controls.clone().any(|control| Some(&control.name) == name.as_ref()) {
        return Some(None);
    }
    let home = controls
        .find(|it| it.href.as_ref().is_some_and(|to| to.strip_suffix("#/").unwrap_or(to) == start))?;
    Some(Some(Interaction::On(Locator::named(literal(&home.name)), Verb::Click)))
}

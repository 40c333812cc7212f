//! A mined task, and the proof that its checker tells right from wrong.

use std::collections::BTreeSet;

use domgym_check::outcome::{ANY, Observed, Operation, Outcome, Pattern, Values};
use domgym_env::Secrets;
use itertools::Itertools;

use super::fit::{fit, stores, with_open_history};
use super::noise::Noise;
use super::place::{RECORD, variable};
use super::player::{Draft, Trial};

/// How many trials that a checker was not made from must pass it.
pub const PROOFS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Create,
    Edit,
    Delete,
    Setting,
    Find,
    Filter,
    Sort,
    Chain,
}

/// An outcome, with the rows of values that it is for.
#[derive(Debug, Clone, Default)]
pub struct Checker {
    pub outcome: Outcome,
    pub rows: Vec<Values>,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub kind: Kind,
    /// The plain goal, and then wordings that say more about where it is to be done.
    pub goals: Vec<String>,
    pub draft: Draft,
    pub checker: Checker,
    /// The trials that the checker was made from, and those that have passed it since.
    pub samples: Vec<Trial>,
    pub proofs: Vec<Trial>,
    /// For a chain, the plain goals of its parts.
    pub parts: Vec<String>,
}

impl Checker {
    /// The checker for changes that `samples` show, and the noise under which it works.
    pub fn of_changes(
        draft: &Draft,
        samples: &[Trial],
        noise: &Noise,
        secrets: &Secrets,
    ) -> Result<(Self, Noise), String> {
        let tables = samples[0].seen.changes.iter().map(|change| &change.table).unique();
        let wider = tables.filter(|table| noise.may_keep(table)).map(|table| noise.keeping(table));
        let rows = samples.iter().map(|trial| &trial.row).unique().skip(1).collect_vec();
        // Another record may be of another make. Its trial then still serves as a wrong one.
        let left_out =
            [Vec::new()].into_iter().chain(rows.iter().map(|row| vec![*row])).chain([rows.clone()]);
        let mut problem = None;
        for (left_out, noise) in
            left_out.unique().cartesian_product([noise.clone()].into_iter().chain(wider).collect_vec())
        {
            let used = samples.iter().filter(|trial| !left_out.contains(&&trial.row)).collect_vec();
            let (strict, rows) = fit(&used, &noise, secrets);
            let others = draft.choices.iter().filter(|(name, _)| name != RECORD).count();
            let is_one_value = draft.fresh.len() + others == 1 && draft.ticks.is_empty();
            let open = is_one_value.then(|| with_open_history(&strict, used[0]));
            for changes in open.into_iter().chain([strict]) {
                let outcome = Outcome {
                    changes,
                    ignore: noise.entries(),
                    page: draft.page.clone(),
                    ..Outcome::default()
                };
                let checker = Self { outcome, rows: rows.clone() };
                match checker.verify(samples).and_then(|()| checker.verify_choices(draft)) {
                    Ok(()) => return Ok((checker, noise)),
                    Err(why) => _ = problem.get_or_insert(why),
                }
            }
        }
        Err(problem.unwrap_or_default())
    }

    /// Each trial must pass under its own values, and under no others. Judging it under another value is the same
    /// as having typed a wrong one, and under another row as having taken the wrong record or option.
    pub fn verify(&self, trials: &[Trial]) -> Result<(), String> {
        self.outcome.validate()?;
        for (trial, row) in trials.iter().cartesian_product(&self.rows) {
            let values = with_fresh(row, trial);
            let fails = |values: &Values, seen: &Observed, what: &str| match self.outcome.judge(values, seen)
            {
                Ok(()) => Err(format!("{what} passes")),
                Err(_) => Ok(()),
            };
            if !is_of(row, trial) {
                fails(&values, &trial.seen, "the wrong record or option")?;
                continue;
            }
            self.outcome.judge(&values, &trial.seen).map_err(|why| format!("its solution fails: {why}"))?;
            trial.unfinished.iter().try_for_each(|seen| fails(&values, seen, "an unfinished solution"))?;
            for (name, value) in &trial.fresh {
                for wrong in ["other", &value[1..], &value[..value.len() - 1]] {
                    let mut values = values.clone();
                    values.insert(name.clone(), wrong.to_owned());
                    fails(&values, &trial.seen, "a wrong value")?;
                }
            }
            let seems_done = |seen| self.outcome.judge_required(&values, seen).is_ok();
            if self.outcome.page.is_some()
                && (seems_done(&trial.unfinished[1]) || !seems_done(&trial.glanced))
            {
                return Err("the page does not show when it is done".into());
            }
        }
        Ok(())
    }

    /// A value that the goal names must be one that the checker looks at, and a new time stamp is no outcome.
    fn verify_choices(&self, draft: &Draft) -> Result<(), String> {
        let is_touch = |it: &Pattern| {
            it.operation == Operation::Change && it.after.values().all(|text| *text == variable(ANY))
        };
        if self.outcome.changes.iter().all(|it| it.is_optional || is_touch(it)) {
            return Err("it changes only times".into());
        }
        let is_checked = |name: &String| {
            !self.rows.iter().map(|row| &row[name]).all_equal()
                || stores(&self.outcome.changes, name, &self.rows[0])
        };
        match draft
            .choices
            .iter()
            .find(|(name, values)| name != RECORD && values.len() > 1 && !is_checked(name))
        {
            Some((name, _)) => Err(format!("nothing shows that `{name}` is stored")),
            None => Ok(()),
        }
    }

    /// Whether `trial`, which may be of another task, passes under some row.
    pub fn accepts(&self, trial: &Trial) -> bool {
        let untyped = self.outcome.names().map(|name| (name.to_owned(), "other".to_owned()));
        let untyped: Values = untyped.collect();
        let values = |row| untyped.clone().into_iter().chain(with_fresh(row, trial)).collect();
        self.rows.iter().any(|row| self.outcome.judge(&values(row), &trial.seen).is_ok())
    }

    /// The values of each row's choices.
    pub fn choices(&self, draft: &Draft) -> Vec<Values> {
        let chosen =
            |row: &Values| draft.choices.iter().map(|(name, _)| (name.clone(), row[name].clone())).collect();
        self.rows.iter().map(chosen).collect()
    }
}

impl Task {
    pub fn has_changes(&self) -> bool {
        !self.checker.outcome.changes.is_empty()
    }

    /// Those that it must change.
    pub fn tables(&self) -> BTreeSet<&String> {
        self.checker.outcome.changes.iter().filter(|it| !it.is_optional).map(|it| &it.table).collect()
    }

    /// Brings its checker up to date with what is known about the data by the end, and proves it again.
    pub fn refitted(mut self, noise: &Noise, secrets: &Secrets) -> Result<Self, String> {
        match self.has_changes() {
            true => self.checker = Checker::of_changes(&self.draft, &self.samples, noise, secrets)?.0,
            false => self.checker.outcome.ignore = noise.entries(),
        }
        self.verify(&self.checker).map(|()| self)
    }

    pub fn verify(&self, checker: &Checker) -> Result<(), String> {
        checker.verify(&self.samples).and_then(|()| checker.verify(&self.proofs))?;
        match self.proofs.iter().filter(|trial| checker.rows.iter().any(|row| is_of(row, trial))).count() {
            PROOFS.. => Ok(()),
            _ => Err("too few trials are left to prove it".into()),
        }
    }
}

fn is_of(row: &Values, trial: &Trial) -> bool {
    trial.row.iter().all(|(name, value)| row.get(name) == Some(value))
}

fn with_fresh(row: &Values, trial: &Trial) -> Values {
    trial.fresh.clone().into_iter().chain(row.clone()).collect()
}

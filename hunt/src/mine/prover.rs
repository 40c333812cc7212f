//! Plays a draft often enough to make its checker, and then again to prove it.

use domgym_check::error::Result;
use domgym_check::outcome::Values;
use domgym_env::local_part;
use itertools::Itertools;

use super::noise::Noise;
use super::place::Place;
use super::player::{Draft, Player, Trial};
use super::task::{Checker, Kind, PROOFS, Task};

/// How often a trial that fails a checker may be taken into it.
const MOST_REFITS: usize = 2;

/// A task, or why there is none.
pub type Proven = Result<std::result::Result<Task, String>>;

pub struct Prover {
    pub player: Player,
    pub noise: Noise,
    pub tasks: Vec<Task>,
}

impl Prover {
    /// Plays `draft` once. Without `app.data`, it also gives the draft the `page` that best shows what it does.
    pub async fn try_out(&mut self, draft: &mut Draft, place: &Place) -> Result<Option<Trial>> {
        let row = draft.first_row();
        if self.player.env.session().has_data() {
            let trial = self.player.play(draft, &row).await?;
            self.noise.add_tables(trial.iter().flat_map(|it| &it.seen.changes).map(|change| &change.table));
            return Ok(trial);
        }
        let start = local_part(&self.player.env.config().url).to_owned();
        let own = place
            .shortcut
            .clone()
            .filter(|(_, steps)| place.record.as_ref().is_none_or(|(_, at)| steps <= at));
        let own = own.map(|(address, _)| address).or(place.shortcut.is_none().then(|| start.clone()));
        let mut last = None;
        for page in own.into_iter().chain(place.earlier_address.clone()).chain([start]).unique() {
            draft.page = Some(page);
            last = self.player.play(draft, &row).await?;
            if last.as_ref().is_none_or(|trial| self.has_stored(trial)) {
                break;
            }
        }
        Ok(last)
    }

    /// Whether `trial` has changed something, and its fresh values have all been kept somewhere.
    pub fn has_stored(&self, trial: &Trial) -> bool {
        let changes =
            trial.seen.changes.iter().filter(|it| !self.noise.has(it) || self.noise.may_keep(&it.table));
        let cells =
            || changes.clone().flat_map(|change| change.after.iter().flat_map(|cells| cells.values()));
        changes.clone().next().is_some()
            && trial.fresh.values().all(|value| cells().any(|it| it.contains(value)))
    }

    /// For a draft that changes the data, whose `first` trial has been played.
    pub async fn prove_changes(
        &mut self,
        kind: Kind,
        goals: Vec<String>,
        draft: Draft,
        first: Trial,
    ) -> Proven {
        let secrets = self.player.env.session().secrets().clone();
        let is_known =
            |task: &&Task| task.draft.steps.len() <= draft.steps.len() && task.checker.accepts(&first);
        if let Some(known) = self.tasks.iter().filter(|task| task.has_changes()).find(is_known) {
            return Ok(Err(format!("it comes to the same as: {}", known.goals[0])));
        }
        let Some(again) = self.player.play(&draft, &first.row).await? else {
            return Ok(Err(UNSTEADY.into()));
        };
        let mut samples = vec![first, again];
        // The other rows cost more trials, so a draft that cannot work ends here.
        let alone = Draft {
            choices: draft.choices.iter().map(|(name, it)| (name.clone(), it[..1].into())).collect(),
            ..draft.clone()
        };
        if let Err(why) = Checker::of_changes(&alone, &samples, &self.noise, &secrets) {
            return Ok(Err(why));
        }
        let mut unticked = Vec::new();
        for (at, _) in draft.ticks.iter().filter(|(at, _)| at + 1 < draft.steps.len()) {
            let steps = [&draft.steps[..*at], &draft.steps[at + 1..]].concat();
            unticked.extend(
                self.player
                    .play(&Draft { steps, ticks: Vec::new(), ..draft.clone() }, &samples[0].row)
                    .await?,
            );
        }
        samples.extend(self.vary(&draft, |prover, trial| prover.has_stored(trial)).await?);
        let mut problem = String::new();
        for _ in 0..=MOST_REFITS {
            let (checker, noise) = match Checker::of_changes(&draft, &samples, &self.noise, &secrets) {
                Ok(fitted) => fitted,
                Err(why) => return Ok(Err(why)),
            };
            if unticked.iter().any(|trial| checker.accepts(trial)) {
                return Ok(Err("it passes with a box left as it was".into()));
            }
            match self.repeat(&draft, &checker).await? {
                Ok(proofs) => {
                    self.noise = noise;
                    return Ok(Ok(Task { kind, goals, draft, checker, samples, proofs, parts: Vec::new() }));
                }
                Err((why, None)) => return Ok(Err(why)),
                Err((why, Some(trial))) => (problem, _) = (why, samples.push(trial)),
            }
        }
        Ok(Err(problem))
    }

    /// For each choice, a trial that `works` and differs from the first row in that alone.
    pub async fn vary(&mut self, draft: &Draft, works: impl Fn(&Self, &Trial) -> bool) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for (name, values) in &draft.choices {
            for value in &values[1..] {
                let row: Values =
                    draft.first_row().into_iter().chain([(name.clone(), value.clone())]).collect();
                if let Some(trial) = self.player.play(draft, &row).await?.filter(|trial| works(self, trial)) {
                    trials.push(trial);
                    break;
                }
            }
        }
        Ok(trials)
    }

    /// New trials of the checker's rows in turn, if they all pass it. Or else why not, and the one that did not.
    pub async fn repeat(
        &mut self,
        draft: &Draft,
        checker: &Checker,
    ) -> Result<std::result::Result<Vec<Trial>, (String, Option<Trial>)>> {
        let (rows, mut proofs) = (checker.choices(draft), Vec::new());
        // The first row has been played twice, and the others once.
        for row in rows.iter().cycle().skip(1).take(PROOFS.max(rows.len() - 1)) {
            let Some(trial) = self.player.play(draft, row).await? else {
                return Ok(Err((UNSTEADY.into(), None)));
            };
            if let Err(why) = checker.verify(std::slice::from_ref(&trial)) {
                return Ok(Err((why, Some(trial))));
            }
            proofs.push(trial);
        }
        Ok(Ok(proofs))
    }
}

pub const UNSTEADY: &str = "its steps cannot always be taken";

//! What is left to try. Each form and list gets its first task before any gets its second.

use std::collections::BTreeMap;
use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::outcome::{Operation, PAGE_TABLE, Values};
use domgym_env::text::printable;
use domgym_env::{Change, Flag, Session};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::chains::chain;
use super::crawl::Visit;
use super::forms::{self, Form, Input};
use super::place::{Place, RECORD};
use super::player::{Draft, Trial};
use super::prover::{Proven, Prover};
use super::reading::{Listing, Question, questions};
use super::task::Kind;
use super::{goals, nouns};

const MOST_FILLED: usize = 8;
/// A form is given up after so many failures without a success.
const MOST_FAILURES: i32 = 3;
const TASKS_PER_CHAIN: usize = 8;
/// The round of the tasks that set two fields of a form.
const PAIRS_ROUND: usize = 8;

enum Job {
    /// Find the fewest fields with which a form makes a record.
    Create(Arc<Form>),
    /// Fill in these fields.
    Fill(Arc<Form>, Vec<usize>),
    Filter(Arc<Form>, usize),
    /// The last step to this place does something to its record, or turns a box on or off.
    Act(Arc<Place>, Option<bool>),
    Read(Question),
    Chain,
}

#[derive(Default)]
pub struct Agenda {
    /// By round, by the number of steps to the place, and by age.
    jobs: BTreeMap<(usize, usize, usize), Job>,
    added: usize,
    known: FxHashSet<String>,
    /// By form: its failures, far below zero once it has had a success.
    failures: FxHashMap<String, i32>,
}

impl Agenda {
    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    /// Adds what can be done where `visit` has come to. The session must still be there.
    pub async fn add_visit(&mut self, session: &mut Session, visit: &Visit) -> Result<()> {
        let (place, depth) = (&visit.place, visit.place.steps.len());
        if visit.may_have_acted
            && let Some((kind, _)) = goals::of_action(place, visit.tick, None)
        {
            self.add(usize::from(kind != Kind::Delete), depth, Job::Act(place.clone(), visit.tick));
        }
        if visit.may_have_acted && session.has_data() {
            return Ok(());
        }
        let has_list = Listing::of(&place.page, None).is_some();
        for form in forms::read(session, visit, |key| self.known.insert(key)).await? {
            let form = Arc::new(form);
            // Boxes without a button beside a list narrow it, in ways that their labels do not tell.
            let has_only_boxes = form.fields.iter().all(|it| matches!(it.input, Input::Switch(_)));
            if only_looks(&form)
                || (has_list && has_only_boxes && form.button.is_none() && place.record.is_none())
            {
                let filters = form
                    .fields
                    .iter()
                    .positions(|it| has_list && matches!(it.input, Input::Fresh(..) | Input::Option(_)));
                filters
                    .enumerate()
                    .for_each(|(round, at)| self.add(2 * round, depth, Job::Filter(form.clone(), at)));
            } else if form.is_new() || form.is_blank() {
                self.add(0, depth, Job::Create(form));
            } else {
                self.add_variations(&form, &form.empty_fields(|field| field.is_required), 0);
            }
        }
        let questions = questions(session, place, |key| self.known.insert(key)).await?;
        for kind in <[Vec<_>; 2]>::from(questions.into_iter().partition(|it| it.click.is_none())) {
            kind.into_iter()
                .enumerate()
                .for_each(|(at, question)| self.add(3 * at, depth, Job::Read(question)));
        }
        Ok(())
    }

    /// Does the next job. A task that it proves goes to the prover's.
    pub async fn advance(&mut self, prover: &mut Prover) -> Result<()> {
        let Some(((round, ..), job)) = self.jobs.pop_first() else { return Ok(()) };
        let (about, proven) = match &job {
            Job::Create(form) => (describe(form, &[]), self.create(prover, form).await?),
            Job::Fill(form, chosen) => {
                let failures = self.failures.entry(describe(form, &[])).or_default();
                if *failures >= MOST_FAILURES {
                    return Ok(());
                }
                let mut draft = form.draft(chosen);
                let first = prover.try_out(&mut draft, &form.place).await?;
                // A form that sends no write stores nothing, whichever field is filled in.
                let weight = if draft.page.is_none() && first.as_ref().is_some_and(|it| !it.has_written) {
                    MOST_FAILURES
                } else {
                    1
                };
                let proven = prove_form(prover, form, chosen, draft, first).await?;
                *failures = if proven.is_ok() { i32::MIN } else { *failures + weight };
                (describe(form, chosen), proven)
            }
            Job::Filter(form, index) => (describe(form, &[*index]), prover.prove_filter(form, *index).await?),
            Job::Act(place, tick) => (place.labels.join(" > "), act(prover, place, *tick).await?),
            Job::Read(question) if question.click.is_some() => {
                (question.header.clone(), prover.prove_sorting(question).await?)
            }
            Job::Read(question) => (question.header.clone(), prover.prove_answer(question).await?),
            Job::Chain => ("a chain".into(), chain(prover).await?),
        };
        match proven {
            // Another way to the same form has tried other values.
            Ok(task)
                if prover
                    .tasks
                    .iter()
                    .any(|known| known.goals[0] == task.goals[0] && known.tables() == task.tables()) => {}
            Ok(task) => {
                tracing::info!("proven: {}", printable(&task.goals[0]));
                prover.tasks.push(task);
                if prover.tasks.len().is_multiple_of(TASKS_PER_CHAIN)
                    && prover.player.env.session().has_data()
                {
                    self.add(round + 1, 0, Job::Chain);
                }
            }
            Err(why) => tracing::info!("no task from {}: {}", printable(&about), printable(&why)),
        }
        Ok(())
    }

    fn add(&mut self, round: usize, depth: usize, job: Job) {
        self.added += 1;
        self.jobs.insert((round, depth, self.added), job);
    }

    /// Each other field of `form` together with those that it `needs`, and later two at a time.
    fn add_variations(&mut self, form: &Arc<Form>, needs: &[usize], first_round: usize) {
        let others =
            (0..form.fields.len()).filter(|index| !needs.contains(index) && !form.fields[*index].is_search);
        // Fields of different makes give more varied tasks than the first few of the form do.
        let mut counts = FxHashMap::default();
        let rank = |index: &usize| {
            *counts
                .entry(std::mem::discriminant(&form.fields[*index].input))
                .and_modify(|it| *it += 1)
                .or_insert(0)
        };
        let others = others.sorted_by_cached_key(rank).collect_vec();
        let alone = (!needs.is_empty() && first_round == 0)
            .then(Vec::new)
            .into_iter()
            .chain(others.iter().map(|it| vec![*it]));
        let is_valued =
            |index: &&usize| !matches!(form.fields[**index].input, Input::Switch(_) | Input::Radio);
        let pairs = others.iter().filter(is_valued).tuples().map(|(one, other)| vec![*one, *other]);
        for (round, more) in (first_round..).zip(alone).chain((PAIRS_ROUND..).step_by(2).zip(pairs)) {
            let chosen = needs.iter().copied().chain(more).sorted().collect_vec();
            // A form that is unfolded bit by bit is read again each time.
            let key = format!(
                "{:?} {}",
                form.place.shortcut.as_ref().map(|(it, _)| it),
                describe_fields(form, &chosen)
            );
            if self.known.insert(key) {
                self.add(round, form.place.steps.len(), Job::Fill(form.clone(), chosen));
            }
        }
    }

    async fn create(&mut self, prover: &mut Prover, form: &Arc<Form>) -> Proven {
        let mut chosen = form.empty_fields(|field| field.is_required);
        if !chosen.iter().any(|index| form.fields[*index].is_text()) {
            let texts = form.empty_fields(|field| matches!(field.input, Input::Fresh(..)));
            chosen.extend(texts.first().or(Some(&0).filter(|_| chosen.is_empty())));
        }
        let wider = [
            form.empty_fields(forms::Field::is_text),
            form.empty_fields(|it| !matches!(it.input, Input::Switch(_) | Input::Radio)),
        ];
        let mut wider = wider.into_iter();
        loop {
            chosen = chosen.into_iter().sorted().dedup().collect();
            let mut draft = form.draft(&chosen);
            let first = prover.try_out(&mut draft, &form.place).await?;
            if first.as_ref().is_none_or(|trial| prover.has_stored(trial)) {
                let proven = prove_form(prover, form, &chosen, draft, first).await?;
                if proven.as_ref().is_ok_and(|task| task.kind == Kind::Create) {
                    self.add_variations(form, &chosen, 1);
                } else if !form.is_new() {
                    self.add_variations(form, &form.empty_fields(|field| field.is_required), 1);
                }
                return Ok(proven);
            }
            if first.as_ref().is_some_and(|it| {
                it.seen.address.contains(it.fresh.values().next().map_or("\0", String::as_str))
            }) {
                return Ok(Err("it only asks the app".into()));
            }
            let is_refused = |field: &forms::Field| {
                first
                    .iter()
                    .flat_map(|it| &it.page.controls)
                    .any(|it| it.id == field.id && it.is(Flag::Invalid))
            };
            let mut tries = [form.empty_fields(is_refused)].into_iter().chain(wider.by_ref());
            match tries.find(|more| more.iter().any(|index| !chosen.contains(index))) {
                Some(more) if more.len() <= MOST_FILLED => chosen.extend(more),
                _ => return Ok(Err("the app stores nothing from it".into())),
            }
        }
    }
}

/// Whether `form` seems to be there to search or filter, and not to store.
fn only_looks(form: &Form) -> bool {
    let says_so = regex::regex!(r"(?i)^\W*(search|filter|find|go|sort|show|apply filters?)\W*$")
        .is_match(form.button_name());
    says_so || form.fields.iter().all(|field| field.is_search)
}

async fn prove_form(
    prover: &mut Prover,
    form: &Form,
    chosen: &[usize],
    draft: Draft,
    first: Option<Trial>,
) -> Proven {
    let Some(first) = first else { return Ok(Err("its steps cannot be taken".into())) };
    if !prover.has_stored(&first) || (!first.has_written && draft.page.is_none()) {
        return match chosen {
            [only] if matches!(form.fields[*only].input, Input::Option(_)) => {
                prover.prove_filter(form, *only).await
            }
            _ => Ok(Err("the app does not store it".into())),
        };
    }
    let holds_value =
        |cells: &Values| first.fresh.values().any(|value| cells.values().any(|it| it.contains(value)));
    let stored = first
        .seen
        .changes
        .iter()
        .filter(|it| !prover.noise.has(it) && it.after.as_ref().is_some_and(holds_value));
    let only_adds = stored.map(Operation::of).all_equal_value().is_ok_and(|it| it == Operation::Add);
    let asks_to_add = |index: &usize| {
        form.fields[*index].is_empty
            && regex::regex!(r"(?i)\b(add|new|comment|reply|note|message)\b")
                .is_match(&form.fields[*index].label)
    };
    // A box may be stored in a table of links, but another field of its form has shown the record's own.
    let way = Draft::about(&form.place).steps;
    let others = prover.tasks.iter().filter(|it| it.kind == Kind::Edit && it.draft.steps.starts_with(&way));
    let others = others.filter(|_| form.place.record.is_some()).map(|task| &task.samples[0]);
    let row = [&first].into_iter().chain(others).find_map(|trial| main_row(prover, trial));
    let is_of_new = form.is_blank() && nouns::of_new(form, row.map(|it| it.table.as_str())).is_some();
    // Whatever its labels say, a form that only changes rows with an id makes no record.
    let is_edited = |it: &Change| it.before.as_ref().is_some_and(|row| row.contains_key("id"));
    let makes_none = !first.seen.changes.iter().any(|it| it.before.is_none() && !prover.noise.has(it))
        && row.is_some_and(is_edited);
    let kind = match form.place.record {
        _ if (form.is_new() && !makes_none)
            || (only_adds && (is_of_new || chosen.iter().all(asks_to_add))) =>
        {
            Kind::Create
        }
        Some(_) => Kind::Edit,
        None => Kind::Setting,
    };
    let goals = goals::of_form(form, chosen, kind, row);
    prover.prove_changes(kind, goals, draft, first).await
}

/// The row which has got a typed value, or else which has the record's name.
fn main_row<'a>(prover: &Prover, trial: &'a Trial) -> Option<&'a Change> {
    let changes = trial.seen.changes.iter().filter(|it| !prover.noise.has(it) && it.table != PAGE_TABLE);
    let has = |change: &&Change, value: &String| {
        change.before.iter().chain(&change.after).flat_map(Values::values).any(|it| it == value)
    };
    let mut holders = trial
        .fresh
        .values()
        .chain(trial.row.get(RECORD))
        .flat_map(|value| changes.clone().filter(move |it| has(it, value)));
    holders.next()
}

async fn act(prover: &mut Prover, place: &Place, tick: Option<bool>) -> Proven {
    let mut draft = Draft::about(place);
    draft.ticks.extend(tick.map(|is_on| (place.steps.len() - 1, is_on)));
    let first = prover.try_out(&mut draft, place).await?.filter(|trial| prover.has_stored(trial));
    let table = first.as_ref().and_then(|first| Some(main_row(prover, first)?.table.clone()));
    match first.zip(goals::of_action(place, tick, table.as_deref())) {
        Some((first, (kind, goals))) => prover.prove_changes(kind, goals, draft, first).await,
        None => Ok(Err("it changes nothing that lasts".into())),
    }
}

fn describe(form: &Form, chosen: &[usize]) -> String {
    format!("{} > {}", form.place.labels.join(" > "), describe_fields(form, chosen))
}

fn describe_fields(form: &Form, chosen: &[usize]) -> String {
    chosen.iter().map(|index| form.fields[*index].label.as_str()).chain([form.button_name()]).join(", ")
}

//! Chooses among the proven tasks, and writes them as scenario files.

use std::fmt::Write;
use std::hash::Hasher;
use std::path::Path;

use domgym_check::error::Result;
use domgym_check::outcome::{Outcome, Pattern, Values, filled};
use domgym_check::output::replace_file;
use domgym_check::writing::{scalar, step};
use domgym_check::{Scenario, Split};
use domgym_env::text::{StableHasher, printable, words};
use domgym_env::{Cells, Secrets};
use itertools::Itertools;
use regex::regex;

use super::noise::Noise;
use super::place::variable;
use super::task::{Checker, Kind, Task};

/// One task in so many is held out.
const TASKS_PER_TEST: u64 = 5;
const LINE_LENGTH: usize = 110;
const WORDS_IN_NAME: usize = 8;

/// Those that still hold under `noise`, whose checkers pass no other's solution, and whose goals fit no other.
/// The first of the goals of each is the one to use. `start` is the address of the copy that they were found in.
pub fn choose(tasks: Vec<Task>, noise: &Noise, secrets: &Secrets, start: &str) -> Vec<Task> {
    let leave_out = |goal: &str, why: &str| tracing::info!("left out, since {why}: {}", printable(goal));
    let refit = |task: Task| {
        let goal = task.goals[0].clone();
        task.refitted(noise, secrets).inspect_err(|why| leave_out(&goal, why)).ok()
    };
    let copy = regex::regex!(r"[\w.-]+:[0-9]+").find(start).map(|it| it.as_str());
    let is_portable = |task: &Task| {
        let names_copy = copy.is_some_and(|copy| format!("{:?}", task.draft).contains(copy));
        names_copy.then(|| leave_out(&task.goals[0], "its steps name this copy's address")).is_none()
    };
    let tasks = tasks
        .into_iter()
        .filter(is_portable)
        .filter_map(refit)
        .sorted_by_key(|task| task.draft.steps.len())
        .collect_vec();
    // Two questions may well have the same answer.
    let accepts = |one: usize, other: usize| {
        tasks[one].kind != Kind::Find && tasks[one].checker.accepts(&tasks[other].proofs[0])
    };
    let is_lax = |one: usize| {
        (0..tasks.len())
            .any(|other| other != one && accepts(one, other) && (other < one || !accepts(other, one)))
    };
    let (lax, sound): (Vec<_>, Vec<_>) = (0..tasks.len()).partition(|at| is_lax(*at));
    lax.iter().for_each(|at| leave_out(&tasks[*at].goals[0], "another task's solution passes it"));
    let posed = |task: &Task, goal: &str| {
        let values = task.draft.fresh.iter().map(|(name, _)| (name.clone(), variable(name)));
        filled(goal, &values.chain(task.checker.rows[0].clone()).collect())
    };
    let counts =
        sound.iter().flat_map(|at| tasks[*at].goals.iter().map(|goal| posed(&tasks[*at], goal))).counts();
    let worded = |task: &Task| match task.goals.iter().find(|goal| counts[&posed(task, goal)] == 1) {
        Some(goal) => Some(Task { goals: vec![goal.clone(), task.goals[0].clone()], ..task.clone() }),
        None => {
            leave_out(&task.goals[0], "its goal fits another task too");
            None
        }
    };
    sound.iter().filter_map(|at| worded(&tasks[*at])).collect()
}

/// Writes each of the chosen tasks whose file reads back as a checker that passes its proof. `reworded` has another
/// goal for some.
pub fn write(tasks: &[Task], reworded: &[Option<String>], folder: &Path) -> Result<Vec<(Kind, Split)>> {
    let is_held_out =
        |goal: &String| StableHasher::default().text(goal).finish().is_multiple_of(TASKS_PER_TEST);
    // Training on a chain would be training on its parts.
    let split = |task: &Task| match &task.parts[..] {
        [] => task.goals.last().is_some_and(is_held_out),
        parts => parts.iter().any(is_held_out),
    };
    let mut splits =
        tasks.iter().map(|task| if split(task) { Split::Test } else { Split::Train }).collect_vec();
    if splits.len() > 1 && splits.iter().all_equal() {
        let last = splits.len() - 1;
        splits[last] = if splits[0] == Split::Test { Split::Train } else { Split::Test };
    }
    let mut written = Vec::new();
    for ((task, goal), split) in tasks.iter().zip(reworded).zip(splits) {
        let name = name_of(task);
        let mut paths = (1..).map(|it| {
            folder.join(if it == 1 { format!("{name}.yaml") } else { format!("{name}-{it}.yaml") })
        });
        let (path, text) = (
            paths.find(|path| !path.exists()).unwrap_or_default(),
            text_of(task, goal.as_ref().unwrap_or(&task.goals[0]), split),
        );
        let read = Scenario::parse(&text, &path).map_err(|error| error.message).and_then(|read| {
            let rows = task.checker.rows.iter().enumerate().map(|(at, row)| {
                let own = read.data.rows.get(at).into_iter().flatten().cloned();
                row.clone().into_iter().chain(own).collect()
            });
            task.verify(&Checker {
                rows: rows.collect(),
                outcome: read.keys.outcome.clone().unwrap_or_default(),
            })
        });
        match read {
            Ok(()) => replace_file(&path, text.as_bytes()).map(|()| written.push((task.kind, split)))?,
            Err(why) => tracing::info!("left out, since its file does not read back: {}", printable(&why)),
        }
    }
    Ok(written)
}

fn name_of(task: &Task) -> String {
    let words = words(&regex!(r"\$\{\w+\}").replace_all(&task.goals[0], ""));
    let kind = task.kind.to_string();
    let is_telling = |word: &&String| {
        !regex!("^(an?|and|by|for|in|is|of|set|the|then|to|what|with)$").is_match(word) && **word != kind
    };
    let name = [&kind].into_iter().chain(words.iter().filter(is_telling).take(WORDS_IN_NAME)).join("-");
    name.chars().take(60).collect::<String>().trim_end_matches('-').to_owned()
}

fn text_of(task: &Task, goal: &str, split: Split) -> String {
    let Task { kind, draft, checker: Checker { outcome, rows }, .. } = task;
    let difficulty = match draft.steps.len() + usize::from(*kind == Kind::Find) {
        0..=3 => "easy",
        4..=6 => "medium",
        _ => "hard",
    };
    // Single quotes keep the goal's own readable.
    let goal = format!("'{}'", printable(goal).replace('\'', "''"));
    let mut lines =
        vec![format!("format: 1\ngoal: {goal}\nkind: {kind}\ndifficulty: {difficulty}\nsplit: {split}")];
    let fresh = draft.fresh.iter().map(|(name, kind)| format!("{name}: {kind}")).join(", ");
    lines.extend((!fresh.is_empty()).then(|| format!("fresh: {{{fresh}}}")));
    let is_used = |name: &String| {
        outcome.names().any(|it| it == name)
            || goal.contains(&variable(name))
            || draft.choices.iter().any(|(it, _)| it == name)
    };
    let rows = rows
        .iter()
        .map(|row| row.clone().into_iter().filter(|(name, _)| is_used(name)).collect::<Values>())
        .collect_vec();
    if !rows[0].is_empty() {
        lines.push("data:".into());
        lines.extend(rows.iter().map(|row| entries("  -", row, 4)));
    }
    let errors = task.samples.iter().chain(&task.proofs).flat_map(|trial| &trial.errors);
    let errors = errors
        .map(|it| regex::escape(regex!(r"^[^0-9\n]{0,60}").find(it).map_or("", |it| it.as_str())))
        .filter(|it| !it.is_empty());
    lines.extend(list("expected_errors", &errors.unique().collect_vec()));
    lines.push("steps:".into());
    lines.extend(draft.steps.iter().map(|it| format!("  - {}", step(it))));
    lines.extend(outcome.answer.iter().map(|answer| format!("  - see: {}", scalar(answer))));
    lines.push(outcome_text(outcome));
    lines.join("\n") + "\n"
}

fn outcome_text(outcome: &Outcome) -> String {
    let mut text = "outcome:".to_owned();
    let texts = [("page", &outcome.page), ("at", &outcome.at), ("answer", &outcome.answer)];
    let lines =
        texts.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", scalar(value.as_ref()?))));
    let changes = (!outcome.changes.is_empty())
        .then(|| format!("changes:{}", outcome.changes.iter().map(pattern_text).join("")));
    for line in lines
        .chain(list("shows", &outcome.shows))
        .chain(list("hides", &outcome.hides))
        .chain(changes)
        .chain(list("ignore", &outcome.ignore))
    {
        let _ = write!(text, "\n  {line}");
    }
    text
}

fn pattern_text(Pattern { operation, table, before, after, is_optional }: &Pattern) -> String {
    let cells =
        [("      where:", before), ("      with:", after)].into_iter().filter(|(_, cells)| !cells.is_empty());
    let lines = cells
        .map(|(key, cells)| entries(key, cells, 8))
        .chain(is_optional.then(|| "      optional: true".into()));
    format!("\n    - {operation}: {}{}", scalar(table), lines.map(|line| format!("\n{line}")).join(""))
}

/// A map after `head`, on one line if it fits.
fn entries(head: &str, cells: &Cells, indent: usize) -> String {
    let entries =
        cells.iter().map(|(key, value)| format!("{}: {}", scalar(key), scalar(value))).collect_vec();
    let line = format!("{head} {{{}}}", entries.join(", "));
    let indent = format!("\n{}", " ".repeat(indent));
    let first = if head.ends_with('-') { " " } else { &indent };
    if line.len() <= LINE_LENGTH { line } else { format!("{head}{first}{}", entries.join(&indent)) }
}

fn list(key: &str, texts: &[String]) -> Option<String> {
    (!texts.is_empty()).then(|| format!("{key}: [{}]", texts.iter().map(|text| scalar(text)).join(", ")))
}

//! A task's `outcome`: what must have changed, what the page must show, or what the answer is.
//!
//! Judging is a function of plain data, and knows nothing of the steps that were taken.

mod observed;
mod pattern;
#[cfg(test)]
mod tests;

use domgym_env::Change;
use domgym_env::locator::shows;
use domgym_env::template::{Syntax, fill, names};
use domgym_env::text::{printable, quote};
use serde::Deserialize;

pub use self::observed::{Baseline, Observed, PAGE_TABLE};
pub use self::pattern::{ANY, OTHER_COLUMNS, Operation, Pattern, TODAY, present_dates, reads_as};
pub use crate::assertions::Values;

/// Its texts are templates.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Outcome {
    /// The address of a page whose texts and fields stand in for the data.
    pub page: Option<String>,
    pub changes: Vec<Pattern>,
    /// Tables, and columns as `table.column`, that may change in any way.
    pub ignore: Vec<String>,
    /// The page that the episode must end on, without its query.
    pub at: Option<String>,
    /// Texts that this page has, in order. Each line is one.
    pub shows: Vec<String>,
    pub hides: Vec<String>,
    pub answer: Option<String>,
}

impl Outcome {
    /// Why doing nothing would pass, or why nothing could.
    pub fn validate(&self) -> Result<(), &'static str> {
        let reads_last_page = self.at.is_some() || !self.shows.is_empty() || !self.hides.is_empty();
        if self.page.is_some() && reads_last_page {
            return Err(
                "`outcome` has `page`, which is loaded at the end, so it cannot have `at`, `shows` or `hides`",
            );
        }
        match reads_last_page || self.answer.is_some() || self.required().next().is_some() {
            true => Ok(()),
            false => Err("`outcome` asks for nothing; give it `changes`, `shows` or an `answer`"),
        }
    }

    /// Whether it cannot be judged without `app.data`.
    pub fn needs_data(&self) -> bool {
        self.required().any(|pattern| self.page.is_none() || pattern.table != PAGE_TABLE)
    }

    /// The variables that it uses.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let cells =
            self.changes.iter().flat_map(Pattern::templates).flat_map(|it| names(it, Syntax::Scenario));
        let texts =
            self.page.iter().chain(&self.at).chain(&self.shows).chain(&self.hides).chain(&self.answer);
        cells
            .filter(|name| ![ANY, TODAY].contains(name))
            .chain(texts.flat_map(|it| names(it, Syntax::Scenario)))
    }

    /// The first way in which `seen` is not this outcome. It quotes none of the app's data.
    pub fn judge(&self, values: &Values, seen: &Observed) -> Result<(), String> {
        self.judge_required(values, seen)?;
        let is_allowed = |change: &Change| {
            let is_ignored = |column: &str| self.ignores(change, column);
            self.ignore.contains(&change.table)
                || (Operation::of(change) == Operation::Change && change.columns().all(is_ignored))
                || self.changes.iter().any(|it| it.is_optional && it.matches(change, values, is_ignored))
        };
        let others: Vec<_> = seen.changes.iter().filter(|change| !is_allowed(change)).collect();
        let required: Vec<_> = self.required().collect();
        // If each side can be matched by itself, one matching covers both.
        let fits = |change: usize, pattern: usize| self.fits(required[pattern], others[change], values);
        if let Some(extra) = first_unmatched(others.len(), required.len(), fits).map(|at| others[at]) {
            let done = ["added", "changed", "removed"][Operation::of(extra) as usize];
            return Err(format!("a row of {} was {done} beyond the goal", quote(&extra.table)));
        }
        self.judge_page(values, seen)?;
        let answer = self.answer.as_ref().map(|answer| filled(answer, values));
        match answer
            .is_none_or(|answer| seen.answer.as_ref().is_some_and(|given| is_same_answer(given, &answer)))
        {
            true => Ok(()),
            false => Err("the answer is missing or wrong".into()),
        }
    }

    /// Whether the changes that it requires are among those seen.
    pub fn judge_required(&self, values: &Values, seen: &Observed) -> Result<(), String> {
        let required: Vec<_> = self.required().collect();
        let fits =
            |pattern: usize, change: usize| self.fits(required[pattern], &seen.changes[change], values);
        let Some(missing) = first_unmatched(required.len(), seen.changes.len(), fits) else { return Ok(()) };
        let Pattern { operation, table, .. } = required[missing];
        let fault =
            |change| required[missing].fault_in(change, values, |it| self.ignores(change, it)).ok()?;
        Err(match seen.changes.iter().find_map(fault) {
            Some(column) => format!("{} of {} is not as the goal asks", quote(column), quote(table)),
            None => format!("the goal is to {operation} a row of {}, and that was not done", quote(table)),
        })
    }

    fn judge_page(&self, values: &Values, seen: &Observed) -> Result<(), String> {
        if let Some(at) =
            self.at.as_ref().map(|at| filled(at, values)).filter(|at| *at != without_query(&seen.address))
        {
            return Err(format!("the page is not {}", printable(&at)));
        }
        let lines = |texts: &[String]| -> Vec<String> {
            texts
                .iter()
                .flat_map(|it| filled(it, values).lines().map(str::to_owned).collect::<Vec<_>>())
                .collect()
        };
        let mut rest = seen.texts.iter();
        if let Some(missing) = lines(&self.shows).iter().find(|line| !rest.any(|text| has_text(text, line))) {
            return Err(format!("the page does not show {} in its place", quote(missing)));
        }
        match lines(&self.hides).iter().find(|line| seen.texts.iter().any(|text| has_text(text, line))) {
            Some(shown) => Err(format!("the page shows {}", quote(shown))),
            None => Ok(()),
        }
    }

    fn required(&self) -> impl Iterator<Item = &Pattern> {
        self.changes.iter().filter(|pattern| !pattern.is_optional)
    }

    fn fits(&self, pattern: &Pattern, change: &Change, values: &Values) -> bool {
        pattern.matches(change, values, |column| self.ignores(change, column))
    }

    fn ignores(&self, change: &Change, column: &str) -> bool {
        let is_it =
            |entry: &String| entry.strip_prefix(&change.table)?.strip_prefix('.').map(|it| it == column);
        self.ignore.iter().any(|entry| is_it(entry) == Some(true))
    }
}

/// `template` with its values. A name without one is empty.
pub fn filled(template: &str, values: &Values) -> String {
    let value = |name: &str| Ok::<_, std::convert::Infallible>(values.get(name).cloned().unwrap_or_default());
    let Ok(text) = fill(template, Syntax::Scenario, value);
    text
}

/// Whether one text of a page has `wanted`, as for a `see` step.
pub fn has_text(text: &str, wanted: &str) -> bool {
    let first = wanted.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    // Most texts are ruled out without making a regular expression.
    text == wanted || (text.to_lowercase().contains(&first) && shows(text, wanted))
}

/// `/list?page=2#/open?q=a` as `/list#/open`.
pub fn without_query(address: &str) -> String {
    let parts = address.split('#').enumerate().filter(|(at, part)| *at == 0 || part.starts_with(['/', '!']));
    parts.map(|(_, part)| part.split('?').next().unwrap_or_default()).collect::<Vec<_>>().join("#")
}

/// Case, spacing, and quotation marks or a full stop around it do not count.
pub fn is_same_answer(given: &str, expected: &str) -> bool {
    let plain = |text: &str| {
        let words: Vec<_> = text.split_whitespace().collect();
        words.join(" ").trim_end_matches(['.', '"', '”']).trim_start_matches(['"', '“']).to_lowercase()
    };
    plain(given) == plain(expected)
}

/// The first of `left` things that cannot be given one of `right` others for itself.
fn first_unmatched(left: usize, right: usize, fits: impl Fn(usize, usize) -> bool) -> Option<usize> {
    fn assign(one: usize, edges: &[Vec<usize>], owners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        edges[one].iter().any(|&other| {
            let is_free = !std::mem::replace(&mut tried[other], true)
                && owners[other].is_none_or(|owner| assign(owner, edges, owners, tried));
            if is_free {
                owners[other] = Some(one);
            }
            is_free
        })
    }
    let (mut edges, mut owners) = (Vec::new(), vec![None; right]);
    (0..left).find(|&one| {
        edges.push((0..right).filter(|&other| fits(one, other)).collect());
        !assign(one, &edges, &mut owners, &mut vec![false; right])
    })
}

//! `summary.md`, which is short enough for a comment on a pull request.

use itertools::Itertools;

use crate::assertions::Verdict;
use crate::markdown::{code, code_up_to};
use crate::scenario::RunResult;
use crate::text::counted;

const MOST_RUNS: usize = 20;
const MESSAGE_LENGTH: usize = 500;

/// A paragraph for each run that did not plainly pass, the worst first.
pub fn paragraphs<'a>(runs: impl Iterator<Item = &'a RunResult>) -> Vec<String> {
    let runs = runs
        .filter(|run| run.verdict != Verdict::Passed)
        .sorted_by_key(|run| std::cmp::Reverse(run.verdict))
        .collect_vec();
    let paragraph = |run: &&RunResult| {
        let message = code_up_to(run.message.as_deref().unwrap_or_default(), MESSAGE_LENGTH);
        format!("**{}** {} in {}\\\n{message}", run.label(), code(&run.title()), code(&run.file))
    };
    let more =
        (runs.len() > MOST_RUNS).then(|| format!("And {}.", counted(runs.len() - MOST_RUNS, "more run")));
    runs.iter().take(MOST_RUNS).map(paragraph).chain(more).collect()
}

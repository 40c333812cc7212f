//! How a run shows its caller what it is doing.

use domgym_check::text::counted;
use domgym_env::Signal;

use crate::options::Budget;
use crate::store::state::RunState;

pub trait Progress {
    /// Replaces the status line. `share` is how much of the activity is done, from 0 to 1.
    fn show(&mut self, activity: &'static str, share: f64, status: String);

    /// Adds a line that stays.
    fn line(&mut self, line: &str);

    /// A new finding was seen.
    fn found(&mut self, signal: &Signal);

    /// Shows how far exploring has got.
    fn explored(&mut self, state: &RunState, budget: Budget) {
        let counts = [
            counted(state.now.step, "step"),
            counted(state.stats.states.len(), "state"),
            match state.stats.lines {
                0 => counted(state.stats.functions.len(), "function"),
                lines => counted(lines, "server line"),
            },
            counted(state.groups.finding_count(), "finding"),
        ];
        self.show("exploring", budget.share(state.now.step, state.now.seconds), counts.join(", "));
    }

    /// Shows that `activity` is done for `done` of `total` findings.
    fn finding(&mut self, activity: &'static str, done: usize, total: usize) {
        self.show(activity, done as f64 / total as f64, format!("finding {} of {total}", done + 1));
    }
}

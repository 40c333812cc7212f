//! How a run tells its caller what it is doing.

use domgym_check::text::counted;
use domgym_env::Signal;

use crate::options::Budget;
use crate::store::state::Ledger;

pub trait Progress {
    /// Replaces the status line. `share` is how much of the activity is done, from 0 to 1.
    fn show(&mut self, activity: &'static str, share: f64, status: String);

    /// Adds a line that stays.
    fn tell(&mut self, line: &str);

    /// A new finding was seen.
    fn found(&mut self, signal: &Signal);

    fn explored(&mut self, ledger: &Ledger, budget: Budget) {
        let by_steps = budget.steps.map_or(0.0, |steps| ledger.now.step as f64 / steps as f64);
        let by_time = budget.time.map_or(0.0, |time| ledger.now.seconds / time.as_secs_f64());
        let counts = [
            counted(ledger.now.step, "step"),
            counted(ledger.measures.states.len(), "state"),
            counted(ledger.measures.functions.len(), "function"),
            counted(ledger.entries.finding_count(), "finding"),
        ];
        self.show("exploring", by_steps.max(by_time), counts.join(", "));
    }

    /// Shows that `done` of `total` findings have been through a stage of the work.
    fn stage(&mut self, name: &'static str, done: usize, total: usize) {
        self.show(name, done as f64 / total as f64, format!("finding {} of {total}", done + 1));
    }
}

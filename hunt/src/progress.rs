//! What a run says on stderr while it works: a bar on a terminal, and a few plain lines in a log.

use std::time::{Duration, Instant};

use domgym_env::Signal;
use domgym_env::text::{printable, shorten};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::ledger::Ledger;
use crate::settings::Budget;
use crate::terminal::{self, Paint, counted};

const TEMPLATE: &str = "{spinner:.cyan} {prefix:.bold} {bar:16.cyan/dim} {wide_msg}";
const BAR_UNITS: u64 = 1000;
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);
const MESSAGE_LENGTH: usize = 100;
/// An app whose every message differs must not flood the terminal.
const MAX_ANNOUNCED: usize = 20;

pub struct Progress {
    /// Draws nothing unless stderr is a terminal.
    bar: ProgressBar,
    last_line: Instant,
    announced: usize,
}

impl Progress {
    pub fn on_stderr() -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::new(BAR_UNITS)
            .with_style(style.progress_chars("━╸─"))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self { bar, last_line: Instant::now(), announced: 0 }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    pub fn explored(&mut self, ledger: &Ledger, budget: Budget) {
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
    pub fn stage(&mut self, name: &'static str, done: usize, total: usize) {
        self.show(name, done as f64 / total as f64, format!("finding {} of {total}", done + 1));
    }

    pub fn found(&mut self, signal: &Signal) {
        self.announced += 1;
        if self.announced <= MAX_ANNOUNCED {
            let message = printable(&shorten(&signal.message, MESSAGE_LENGTH));
            let kind = Paint::stderr().caution(signal.kind.name());
            self.tell(&format!("  saw {kind}: {message}"));
        }
    }

    pub fn tell(&self, line: &str) {
        self.bar.suspend(|| terminal::tell(line));
    }

    pub fn warn(&self, warning: &str) {
        self.bar.suspend(|| terminal::warn(warning));
    }

    fn show(&mut self, activity: &'static str, share: f64, status: String) {
        if !self.bar.is_hidden() {
            self.bar.set_prefix(activity);
            self.bar.set_position((share * BAR_UNITS as f64) as u64);
            self.bar.set_message(status);
        } else if self.last_line.elapsed() >= PLAIN_INTERVAL {
            self.last_line = Instant::now();
            terminal::tell(&format!("  {activity}: {status}"));
        }
    }
}

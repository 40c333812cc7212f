//! What a run says on stderr while it works: a bar on a terminal, and a few plain lines in a log.

use std::time::{Duration, Instant};

use domgym_check::paint::Paint;
use domgym_env::Signal;
use domgym_env::text::{printable, shorten};
use domgym_hunt::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::terminal;

const TEMPLATE: &str = "{spinner:.cyan} {prefix:.bold} {bar:16.cyan/dim} {wide_msg}";
const BAR_UNITS: u64 = 1000;
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);
const MESSAGE_LENGTH: usize = 100;
/// An app whose every message differs must not flood the terminal.
const MAX_ANNOUNCED: usize = 20;

#[derive(Default)]
pub struct TerminalProgress {
    /// Made when there is first something to show. It draws nothing unless stderr is a terminal.
    bar: Option<ProgressBar>,
    last_line: Option<Instant>,
    announced: usize,
}

impl Progress for TerminalProgress {
    fn show(&mut self, activity: &'static str, share: f64, status: String) {
        let bar = self.bar.get_or_insert_with(new_bar);
        if !bar.is_hidden() {
            bar.set_prefix(activity);
            bar.set_position((share * BAR_UNITS as f64) as u64);
            bar.set_message(status);
        } else if self.last_line.get_or_insert_with(Instant::now).elapsed() >= PLAIN_INTERVAL {
            self.last_line = Some(Instant::now());
            terminal::status(&format!("  {activity}: {status}"));
        }
    }

    fn line(&mut self, line: &str) {
        self.last_line.get_or_insert_with(Instant::now);
        terminal::status(line);
    }

    fn found(&mut self, signal: &Signal) {
        self.announced += 1;
        if self.announced <= MAX_ANNOUNCED {
            let message = printable(&shorten(&signal.message, MESSAGE_LENGTH));
            let kind = Paint::stderr().caution(signal.kind.name());
            terminal::status(&format!("  saw {kind}: {message}"));
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
    let bar = ProgressBar::new(BAR_UNITS)
        .with_style(style.progress_chars("━╸─"))
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
        terminal::set_bar(bar.downgrade());
    }
    bar
}

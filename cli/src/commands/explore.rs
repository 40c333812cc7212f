//! `domgym explore`.

use domgym_check::error::{Error, Exit, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::paint::Paint;
use domgym_hunt::report::summary;
use domgym_hunt::store::format::{Ending, Report};

use crate::config::Configuration;
use crate::progress::TerminalProgress;
use crate::terminal;

/// Explores, and prints a summary.
pub async fn explore(
    Configuration { settings, run }: &Configuration,
    interrupts: &mut Interrupts,
) -> Result<Report> {
    let finished =
        domgym_hunt::run(settings, run, None, interrupts, &mut TerminalProgress::default()).await?;
    let report = &finished.report;
    terminal::print(&summary(report, &finished.folder, Paint::stdout()))?;
    let has_no_verdict =
        report.exit() == Exit::CouldNotRun && matches!(report.ended, Ending::Steps | Ending::Time);
    if let Some(caveat) = report.caveat(str::to_owned).filter(|_| has_no_verdict) {
        terminal::complain(&Error { hint: caveat.hint, ..Error::could_not_run(caveat.reason) });
    }
    finished.into_report()
}

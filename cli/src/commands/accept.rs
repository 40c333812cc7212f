//! `domgym accept`: puts one finding into the baseline, for a time.

use std::path::PathBuf;

use domgym_check::error::{Error, Exit, Result};
use domgym_env::text::printable;
use domgym_hunt::report::Merged;
use domgym_hunt::store::format::{Finding, Report};
use domgym_hunt::triage::baseline::{Acceptance, Baseline};

use crate::config::Configuration;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct AcceptArgs {
    /// The folder of the run, or of a merged report
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The finding's id, or the start of it
    finding: String,
    #[command(flatten)]
    acceptance: Acceptance,
    /// The file of known findings [default: `baseline` in the configuration]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Settings in YAML [default: ./domgym.yaml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn accept(args: AcceptArgs) -> Result<Exit> {
    let findings: Vec<Finding> = match Merged::read(&args.folder).transpose()? {
        Some(merged) => merged.findings().cloned().collect(),
        None => Report::read(&args.folder)?.all_findings().cloned().collect(),
    };
    let finding = Finding::named(&findings, &args.finding)?;
    let path = match args.baseline {
        Some(path) => Some(path),
        None => Configuration::load(args.config.as_deref())?.run.baseline,
    };
    let missing = || {
        Error::usage("there is no baseline")
            .with_hint("add --baseline FILE, or set `baseline` in domgym.yaml")
    };
    let path = path.ok_or_else(missing)?;
    Baseline::accept(&path, finding, &args.acceptance)?;
    let line = format!("Accepted {} in {} until {}", finding.id, path.display(), args.acceptance.until);
    terminal::print(&(printable(&line) + "\n")).map(|()| Exit::Fine)
}

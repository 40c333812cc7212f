//! `domgym check`: runs scenarios, and reports their verdicts.

mod checklist;
#[cfg(test)]
mod tests;
mod text;
mod worker;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use self::checklist::{Checklist, LastRun};
use self::worker::{Shared, Worker};
use crate::address::host_of;
use crate::assertions::{Verdict, hex};
use crate::error::{Exit, Result};
use crate::evidence::Store;
use crate::ignore::Ignore;
use crate::interrupt::Interrupts;
use crate::output;
use crate::paint::Paint;
use crate::report::{CheckReport, Shard};
use crate::scenario::scenarios;
use crate::settings::Settings;
use crate::text::{counted, now};

/// The doc comments here are the help text.
#[derive(Debug, clap::Args)]
pub struct CheckOptions {
    /// Scenarios in YAML, or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where the app is [default: `url` in the scenario, or in the configuration]
    #[arg(long)]
    url: Option<String>,
    /// A new or empty folder for the report [default: a new one in ./domgym-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many scenarios run side by side
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64), help_heading = "In CI")]
    workers: u32,
    /// Run only this part of the scenarios, such as 2/3; `domgym report` merges the parts
    #[arg(long, value_name = "I/N", help_heading = "In CI")]
    shard: Option<Shard>,
    /// Try a scenario that does not pass up to N more times; if it then passes, it is flaky
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(0..=10), help_heading = "In CI")]
    retries: u32,
    /// Only scenarios with this tag; may be repeated
    #[arg(long, value_name = "TAG", help_heading = "Checklist")]
    tag: Vec<String>,
    /// Only what has not passed since it was last edited
    #[arg(long, help_heading = "Checklist")]
    pending: bool,
    /// Run nothing, and show how each scenario stands
    #[arg(long, help_heading = "Checklist")]
    list: bool,
    /// Where verdicts and resolved controls are kept between runs
    #[arg(
        long,
        value_name = "FILE",
        default_value = "domgym-runs/checklist.sqlite",
        help_heading = "Checklist"
    )]
    state: PathBuf,
}

/// `print` is given each piece of the result as it becomes known.
pub async fn check(
    options: &CheckOptions,
    mut settings: Settings,
    interrupts: &mut Interrupts,
    print: impl Fn(&str) -> Result<()>,
) -> Result<Exit> {
    options.url.iter().for_each(|url| settings.withhold_from(url));
    Ignore::new(&settings.ignore)?;
    let url = options.url.as_deref();
    let scenarios = scenarios(&options.files, &options.tag)?;
    scenarios.iter().flat_map(|it| &it.data.warnings).for_each(|warning| tracing::warn!("{warning}"));
    let (mut checklist, mut runs) = (Checklist::read(&options.state)?, Vec::new());
    let all = scenarios.iter().flat_map(|it| (0..it.runs()).map(move |row| (it, row))).enumerate();
    for (_, (scenario, row)) in all.filter(|(index, _)| options.shard.is_none_or(|shard| shard.holds(*index)))
    {
        runs.push((scenario, row, checklist.last_run(scenario, row)?));
    }
    if options.list {
        let lines = runs.iter().map(|(it, row, last)| text::listed(it, *row, last.as_ref(), Paint::stdout()));
        return print(&lines.collect::<String>()).map(|()| Exit::Fine);
    }
    let has_passed = |last: &LastRun| {
        last.verdict == Verdict::Passed && url.is_none_or(|url| host_of(url).as_ref() == Some(&last.host))
    };
    let nothing_due = format!("Nothing is pending: {} passed earlier.\n", counted(runs.len(), "run"));
    runs.retain(|(.., last)| !(options.pending && last.as_ref().is_some_and(has_passed)));
    // A shard leaves a report even so, since a missing one fails the merge.
    if runs.is_empty() && options.shard.is_none() {
        return print(&nothing_due).map(|()| Exit::Fine);
    }
    options.out.as_deref().map(output::check_unused).transpose()?;
    output::check_outside_data(options.out.as_deref(), &settings.env)?;
    let stops: Vec<Arc<Notify>> =
        (0..runs.len().clamp(1, options.workers as usize)).map(|_| Arc::default()).collect();
    let worker = |(number, stop): (u32, &Arc<Notify>)| {
        Worker::new(settings.clone(), number, url, Interrupts::manual(stop.clone()))
    };
    let mut workers: Vec<_> = (0..).zip(&stops).map(worker).collect::<Result<_>>()?;
    workers[0].validate(&scenarios, options.workers > 1)?;

    let mut report = CheckReport::new(now(), runs.len());
    let suite = || hex(&Sha256::digest(scenarios.iter().map(|it| it.digest.as_str()).collect::<String>()));
    (report.shard, report.suite) = (options.shard, options.shard.map(|_| suite()));
    let folder = output::create_folder(options.out.as_deref(), &report.started)?;
    let store = Store::create(&folder)?;
    checklist.prepare_to_write();
    let shared =
        Shared { checklist: &checklist, store, retries: options.retries, is_stopped: Cell::new(false) };
    let (queue, results) = (RefCell::new(runs.iter().enumerate()), RefCell::new(BTreeMap::new()));
    let next = || queue.borrow_mut().next().filter(|_| !shared.is_stopped.get());
    let work = async |worker: &mut Worker| {
        while let Some((index, (scenario, row, _))) = next() {
            let result =
                worker.run(scenario, *row, &shared).await.inspect_err(|_| shared.is_stopped.set(true))?;
            let line = text::result(&result, Paint::stdout());
            results.borrow_mut().insert(index, result);
            print(&line).inspect_err(|_| shared.is_stopped.set(true))?;
        }
        Ok(())
    };
    let ended: Vec<Result<()>> = {
        let mut working = Box::pin(join_all(workers.iter_mut().map(work)));
        loop {
            match interrupts.guard(&mut working).await {
                Ok(ended) => break ended,
                Err(_) => shared.is_stopped.set(true),
            }
            stops.iter().for_each(|stop| stop.notify_one());
        }
    };
    workers.iter_mut().for_each(Worker::close);
    report.scenarios = results.take().into_values().collect();
    report.complete(shared.store.pieces());
    report.write(&folder)?;
    print(&text::totals(&report, &folder, Paint::stdout()))?;
    ended.into_iter().collect::<Result<()>>().map(|()| report.exit())
}

//! `domgym simulate`: browsers that use the app as people do, all at once, and what the app made of it.

// Each module uses only those above it.
pub mod format;

mod access_log;
mod routes;
mod thresholds;

mod persona;

mod options;

mod answers;
mod choices;
mod log;
mod machine;
mod mix;

mod cast;

mod user;

mod visit;

mod load;
mod replayer;

mod errors;
mod figures;
mod locust;
mod races;

mod report;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use domgym_check::error::{Error, Result};
use domgym_check::ignore::Ignore;
use domgym_check::interrupt::Interrupts;
use domgym_check::output::{check_outside_data, check_unused, create_folder};
use domgym_check::settings::Settings;
use domgym_env::{Config, Session};
use tokio::time::{Instant, timeout_at};

use self::cast::Cast;
use self::format::Simulation;
use self::load::Load;
use self::log::Log;
use self::mix::Mix;
pub use self::options::{Plan, SimulateOptions};
pub use self::report::{summary, write};
use crate::progress::Progress;

/// Runs the load, examines what went wrong under it, and writes the report and the locustfile into a new folder.
///
/// `python` is the interpreter that has the package, which writes the locustfile.
pub async fn simulate(
    settings: &Settings,
    plan: &Plan,
    python: &Path,
    interrupts: &mut Interrupts,
    progress: &mut dyn Progress,
) -> Result<(PathBuf, Simulation)> {
    plan.out.as_deref().map(check_unused).transpose()?;
    check_outside_data(plan.out.as_deref(), &settings.env)?;
    let ignore = Ignore::new(&plan.ignore)?;
    // It starts and restores the one copy of the app that all users share, and opens no browser. A server that is
    // measured would make them take turns.
    let mut host = Session::new(Config { coverage: false, ..settings.env.clone() })?;
    let mix = plan.access_log.as_deref().map(|path| Mix::fitting(path, &host)).transpose()?;
    let cast = Cast::new(plan, settings, host.config(), mix.as_ref())?;
    let mix = mix.map(RefCell::new);
    interrupts.guard(host.prepare_app()).await??;
    let mut load = interrupts.guard(Load::new(plan, &cast, mix.as_ref())).await??;

    let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let folder = create_folder(plan.out.as_deref(), &started)?;
    let is_whole = interrupts.guard(load.run(progress)).await.is_ok();
    let mut log = load.finish(mix.as_ref());
    log.timings.retain(|(_, it)| {
        let request = format!("{} {}", it.method, routes::path_of(&it.url));
        ignore.matching(domgym_env::SignalKind::ServerError, &request, "").is_none()
    });
    let url = host.config().redacted().url;
    let mut simulation = figures::of(plan, &cast, &log, url, started);
    simulation.findings = errors::seen(&cast, &log, &ignore);
    if !is_whole {
        simulation.inconclusive = Some("it was interrupted".into());
    }
    // Whatever happens from here on, the figures are kept.
    write(&folder, &simulation)?;

    let rest = Box::pin(async {
        if !is_whole {
            return Ok(());
        }
        let outage = errors::outage(&cast, &log).await?;
        let seen = simulation.findings.len();
        if let Some(finding) = outage {
            simulation.findings.push(finding);
            host.prepare_app().await?;
        }
        if let Err(error) = examine(&cast, &log, plan, &ignore, seen, &mut simulation, progress).await {
            simulation.inconclusive.get_or_insert(format!("the replays have failed: {}", error.message));
        }
        progress.show("exporting", 1.0, "trying each journey over HTTP".into());
        // Locust will meet the data as it was found.
        host.prepare_app().await?;
        simulation.locust = Some(locust::export(&folder, python, &cast, &log).await?);
        Ok::<_, Error>(())
    });
    if let Err(error) = interrupts.guard(rest).await.unwrap_or_else(|it| Err(it.into())) {
        simulation.inconclusive.get_or_insert(format!("after the load: {}", error.message));
    }
    host.close();
    simulation.findings.sort_by_key(|finding| !finding.confirmed);
    write(&folder, &simulation)?;
    Ok((folder, simulation))
}

/// Replays the first `seen` findings, and then lets pairs of users race, for as long as the plan allows.
async fn examine(
    cast: &Cast,
    log: &Log,
    plan: &Plan,
    ignore: &Ignore,
    seen: usize,
    simulation: &mut Simulation,
    progress: &mut dyn Progress,
) -> Result<()> {
    let deadline = Instant::now() + plan.confirm_time;
    let findings = &mut simulation.findings;
    let work = async {
        errors::confirm(cast, log, &mut findings[..seen], progress).await?;
        races::run(cast, log, ignore, findings, progress).await
    };
    timeout_at(deadline, Box::pin(work)).await.unwrap_or_else(|_| {
        let warning = "--confirm-time ran out before every error was replayed and every write was raced";
        simulation.warnings.push(warning.into());
        Ok(())
    })
}

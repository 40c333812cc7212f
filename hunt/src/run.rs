//! `domgym explore` from start to end: load, explore, confirm, report.

use std::time::{Duration, Instant, SystemTime};

use domgym_env::text::printable;
use domgym_env::{Config, Env};

use crate::confirm::{RealClock, confirm};
use crate::error::{Error, Result};
use crate::explore::{Explorer, Tally};
use crate::findings::Replay;
use crate::folder::RunFolder;
use crate::interrupt::{Interrupt, Interrupts};
use crate::progress::Progress;
use crate::report::{Ending, Heading, Report};
use crate::settings::{RunOptions, Settings};
use crate::summary::summary;
use crate::terminal::{self, Paint};

/// Explores an app, prints a summary and returns the report.
///
/// Once the start page has loaded, a report is written however the run ends, with an error too.
pub async fn run(settings: &Settings, interrupts: &mut Interrupts) -> Result<Report> {
    let mut env = Env::new(settings.env.clone())?;
    let report = run_in(&mut env, &settings.run, interrupts).await;
    env.close().await;
    report
}

async fn run_in(env: &mut Env, options: &RunOptions, interrupts: &mut Interrupts) -> Result<Report> {
    let heading = heading(env.config(), options);
    let (seed, budget) = (heading.seed, options.budget());
    options.out.as_deref().map(RunFolder::check).transpose()?;
    let mut policy = options.load_policy(seed)?;
    for option in options.unused() {
        terminal::warn(&format!("`{option}` means nothing to the {} policy", heading.policy));
    }
    let start = interrupts.guard(env.reset(Some(seed))).await??;
    let mut folder = RunFolder::create(options.out.as_deref(), &heading.started)?;
    let url = Paint::stderr().strong(printable(&heading.url));
    terminal::tell(&format!("Exploring {url} for {budget} ({} policy, seed {seed})", heading.policy));

    let (mut tally, mut progress) = (Tally::default(), Progress::on_stderr());
    let explorer = Explorer {
        env,
        policy: policy.as_mut(),
        budget,
        began: Instant::now(),
        tally: &mut tally,
        folder: &mut folder,
        progress: &mut progress,
    };
    let explored = interrupts.guard(explorer.explore(start)).await;
    let may_confirm = matches!(explored, Ok(Ok(_)) | Err(Interrupt::Keyboard));
    let mut ended = explored.unwrap_or(Ok(Ending::Interrupted));
    let report = |tally: &Tally, ended: &Result<Ending>, confirming| {
        tally.report(heading.clone(), ended.as_ref().copied(), confirming)
    };

    let mut confirming = Duration::ZERO;
    if may_confirm && !tally.findings.all().is_empty() {
        // What exploring found is kept even if the process is killed while it confirms.
        folder.save(&report(&tally, &ended, confirming))?;
        env.close().await;
        let (began, time) = (Instant::now(), options.confirm_time());
        let mut stage = RealClock::new(env.config(), seed)?;
        let limit = humantime::format_duration(time);
        progress.tell(&format!("Replaying the findings on the real clock, for up to {limit} (Ctrl-C skips)"));
        match interrupts.guard(confirm(&mut stage, tally.findings.all_mut(), time, &mut progress)).await {
            Ok(Ok(())) => warn_of_unfinished(&mut tally, &progress),
            Ok(Err(error)) => ended = Err(Error { message: format!("while replaying, {error}"), ..error }),
            Err(_) => ended = Ok(Ending::Interrupted),
        }
        stage.close().await;
        confirming = began.elapsed();
    }
    drop(progress);

    let report = report(&tally, &ended, confirming);
    folder.save(&report)?;
    crate::tell::write(folder.path(), &report)?;
    terminal::print(&summary(&report, &folder.report_path(), Paint::stdout()))?;
    if report.stuck_at_login {
        terminal::complain(
            &Error::could_not_run("the run never got past the login page, so the app was not explored")
                .with_hint("set `login` in domgym.yaml, or save a login with `domgym login URL`"),
        );
    }
    ended.map(|_| report)
}

fn heading(config: &Config, options: &RunOptions) -> Heading {
    Heading {
        url: without_credentials(&config.url),
        // Short enough to type, and to pass through JavaScript's numbers.
        seed: options.seed.unwrap_or_else(|| rand::random_range(0..1_000_000)),
        policy: options.policy.unwrap_or_default(),
        workers: 1,
        fail_on: Default::default(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
    }
}

fn without_credentials(address: &str) -> String {
    let Ok(mut url) = url::Url::parse(address) else { return address.to_owned() };
    // These fail only for an address that has no host, and so no credentials either.
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}

fn warn_of_unfinished(tally: &mut Tally, progress: &Progress) {
    if tally.findings.all().iter().any(|finding| finding.replay == Replay::Unfinished) {
        let warning = "time ran out before every finding was replayed; --confirm-time gives more";
        progress.warn(warning);
        tally.warnings.push(warning.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_in_the_address_is_not_reported() {
        let config = Config::new("http://ann:secret@localhost:3000/a?b=1");
        assert_eq!(heading(&config, &RunOptions::default()).url, "http://localhost:3000/a?b=1");
    }
}

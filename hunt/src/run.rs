//! `domgym explore` from start to end: load, recheck, explore, confirm, report.

use std::hash::Hasher;
use std::time::{Duration, Instant, SystemTime};

use domgym_env::text::{StableHasher, printable, shorten};
use domgym_env::{Config, Env};

use crate::audit::Auditor;
use crate::baseline::Baseline;
use crate::error::{Error, Result};
use crate::explore::{Explorer, explore};
use crate::folder::RunFolder;
use crate::graph::Graph;
use crate::ignore::Ignore;
use crate::interrupt::{Interrupt, Interrupts};
use crate::judge::{Judge, queue};
use crate::ledger::{Call, Event};
use crate::progress::Progress;
use crate::report::{Ending, Finding, Heading, Replay, Report};
use crate::settings::{RunOptions, Settings};
use crate::store::Store;
use crate::summary::summary;
use crate::terminal::{self, Paint, counted};

/// A run whose start page has loaded.
struct Run<'a> {
    options: &'a RunOptions,
    folder: RunFolder,
    baseline: Baseline,
    ignore: Ignore,
    judge: Judge,
    progress: Progress,
    interrupts: &'a mut Interrupts,
}

/// The run that this one starts from.
struct Earlier {
    graph: Graph,
    findings: Vec<Finding>,
}

/// Explores an app, prints a summary and returns the report.
///
/// Once the start page has loaded, a report is written however the run ends, with an error too.
pub async fn run(settings: &Settings, interrupts: &mut Interrupts) -> Result<Report> {
    let options = &settings.run;
    options.validate()?;
    let ignore = Ignore::new(&options.ignore)?;
    let baseline = Baseline::load(options.baseline.as_deref(), options.occasion.update_baseline)?;
    let earlier = options.occasion.from.as_deref().map(Earlier::read).transpose()?;
    let resumed = match options.out.as_deref() {
        Some(out) if options.occasion.resume && RunFolder::holds_run(out) => Some(RunFolder::open(out)?),
        out => out.map(RunFolder::check).transpose().map(|_| None)?,
    };
    // Short enough to type, and to pass through JavaScript's numbers.
    let seed = options.seed.unwrap_or_else(|| rand::random_range(0..1_000_000));
    let stretch_seed = stretch_seed(seed, resumed.as_ref().map_or(0, |folder| folder.ledger.episodes));
    let mut explorers = explorers(settings, stretch_seed)?;
    for option in options.unused() {
        terminal::warn(&format!(
            "`{option}` means nothing to the {} policy",
            options.policy.unwrap_or_default()
        ));
    }
    // The others wait for the first, which may have to start an app that they share.
    let first = &mut explorers[0];
    first.start = Some(interrupts.guard(first.env.reset(Some(first.seed))).await??);
    let config = first.env.config();
    let call = call(settings, config, seed, resumed.as_ref());
    let mut folder =
        resumed.map_or_else(|| RunFolder::create(options.out.as_deref(), &call.heading.started), Ok)?;
    announce(&call, &folder);
    folder.record(Event::Called(Box::new(call)))?;

    let (judge, progress) = (Judge::new(config, &options.audits, stretch_seed)?, Progress::on_stderr());
    let mut run = Run { options, folder, baseline, ignore, judge, progress, interrupts };
    let ended = run.work(&mut explorers, earlier).await;
    run.judge.close().await;
    for explorer in &mut explorers {
        explorer.env.close().await;
    }
    run.conclude(ended)
}

impl Run<'_> {
    async fn work(&mut self, explorers: &mut [Explorer], earlier: Option<Earlier>) -> Result<Ending> {
        if let Some(Earlier { graph, findings }) = earlier {
            if !self.folder.ledger.inherited && self.folder.ledger.episodes == 0 {
                self.folder.record(Event::Inherited(Box::new(graph)))?;
            }
            if self.recheck(findings).await?.is_err() {
                return Ok(Ending::Interrupted);
            }
            // The replays have changed the app since its start page was read.
            explorers[0].start = None;
        }
        let budget = self.options.budget();
        let exploring = explore(explorers, &mut self.folder, budget, &self.ignore, &mut self.progress);
        let ending = match self.interrupts.guard(exploring).await {
            Ok(ending) => ending?,
            Err(Interrupt::Keyboard) => Ending::Interrupted,
            Err(Interrupt::Terminate) => return Ok(Ending::Interrupted),
        };
        // Replays need the first worker's app, and no page that might still write to it.
        explorers.iter_mut().for_each(|explorer| explorer.env.close_browser());
        let ids = queue(&self.folder.ledger, |entry| self.baseline.lists(&entry.id));
        if ids.is_empty() {
            return Ok(ending);
        }
        // What exploring found can be read even if the process is killed while it confirms.
        self.folder.save(&self.report(Ok(ending)))?;
        let (began, time) = (Instant::now(), self.options.confirm_time());
        self.progress.tell(&format!(
            "Confirming and shortening {}, for up to {} (Ctrl-C skips)",
            counted(ids.len(), "finding"),
            humantime::format_duration(time)
        ));
        let confirming = self.judge.confirm(&mut self.folder, &ids, time, &mut self.progress);
        let confirmed = self.interrupts.guard(confirming).await;
        self.folder.record(Event::Replayed(began.elapsed().as_secs_f64()))?;
        match confirmed {
            Ok(Ok(())) => Ok(ending),
            Ok(Err(error)) => Err(Error { message: format!("while replaying, {error}"), ..error }),
            Err(_) => Ok(Ending::Interrupted),
        }
    }

    /// Replays the earlier run's findings, within a `--confirm-time` of their own.
    async fn recheck(&mut self, mut findings: Vec<Finding>) -> Result<Result<(), Interrupt>> {
        findings.retain(|finding| {
            self.folder.ledger.rechecked.iter().all(|done| done.id != finding.id)
                && self.ignore.matching(finding.kind, &finding.message, &finding.place).is_none()
        });
        let (began, judge, folder, progress) =
            (Instant::now(), &mut self.judge, &mut self.folder, &mut self.progress);
        let rechecking = async {
            for (done, finding) in findings.iter().enumerate() {
                progress.stage("rechecking", done, findings.len());
                let presence = judge.recheck(folder, finding).await?;
                progress.tell(&format!(
                    "  {}: {}",
                    presence.words(),
                    printable(&shorten(&finding.message, 100))
                ));
            }
            Ok::<_, Error>(())
        };
        let rechecked =
            self.interrupts.guard(tokio::time::timeout(self.options.confirm_time(), rechecking)).await;
        self.judge.close().await;
        self.folder.record(Event::Replayed(began.elapsed().as_secs_f64()))?;
        match rechecked {
            Ok(Ok(result)) => result.map(Ok),
            Ok(Err(_)) => {
                let warning =
                    "time ran out before every earlier finding was rechecked; --confirm-time gives more";
                self.progress.warn(warning);
                self.folder.record(Event::Warned(warning.into())).map(Ok)
            }
            Err(interrupt) => Ok(Err(interrupt)),
        }
    }

    fn report(&self, ended: Result<Ending, &Error>) -> Report {
        let mut report = self.folder.ledger.report(ended);
        self.baseline.mark(&mut report);
        report
    }

    fn conclude(mut self, ended: Result<Ending>) -> Result<Report> {
        self.progress.finish();
        let mut report = self.report(ended.as_ref().copied());
        if self.options.occasion.update_baseline {
            let added = self.baseline.update(&report)?;
            terminal::tell(&format!("Added {} to the baseline", counted(added, "finding")));
            self.baseline.mark(&mut report);
        }
        let has_spent_budget = matches!(ended, Ok(Ending::Steps | Ending::Time));
        if has_spent_budget && report.findings.iter().any(|finding| finding.replay == Replay::Unfinished) {
            let warning = "time ran out before every finding was replayed; --resume goes on with them";
            terminal::warn(warning);
            report.warnings.push(warning.into());
        }
        if let Err(error) =
            self.folder.save(&report).and_then(|()| crate::tell::write(&self.folder.path, &report))
        {
            // On a full disk, the write that failed first says the most.
            return Err(ended.err().unwrap_or(error));
        }
        if !self.options.occasion.is_quiet {
            terminal::print(&summary(&report, &self.folder.path, Paint::stdout()))?;
        }
        if report.stuck_at_login {
            terminal::complain(
                &Error::could_not_run("the run never got past the login page, so the app was not explored")
                    .with_hint("set `login` in domgym.yaml, or save a login with `domgym login URL`"),
            );
        }
        ended.map(|_| report)
    }
}

impl Earlier {
    fn read(folder: &std::path::Path) -> Result<Self> {
        let ledger = Store::read(folder)?;
        let mut findings = ledger.report(Ok(Ending::Interrupted)).findings;
        findings.retain(|finding| finding.confirmed);
        Ok(Self { graph: ledger.graph.bequeath(), findings })
    }
}

/// A resumed run must not draw again what it drew before: the app has those values already.
fn stretch_seed(seed: u64, episodes: u64) -> u64 {
    if episodes == 0 { seed } else { StableHasher::default().number(seed).number(episodes).finish() >> 11 }
}

fn explorers(settings: &Settings, seed: u64) -> Result<Vec<Explorer>> {
    let explorer = |number: u32| {
        let mut env = Env::new(Config { worker: settings.env.worker + number, ..settings.env.clone() })?;
        let policy = settings.run.load_policy(stretch_seed(seed, number.into()))?;
        Ok(Explorer {
            auditor: Auditor::attach(&settings.run.audits, &mut env)?,
            env,
            policy,
            seed,
            start: None,
        })
    };
    (0..settings.run.workers()).map(explorer).collect()
}

fn call(settings: &Settings, config: &Config, seed: u64, resumed: Option<&RunFolder>) -> Call {
    let options = &settings.run;
    let before = resumed.and_then(|folder| folder.ledger.call.as_ref());
    let now = || humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let config = config.redacted();
    Call {
        heading: Heading {
            url: config.url.clone(),
            seed,
            policy: options.policy.unwrap_or_default(),
            workers: options.workers(),
            fail_on: options.fail_on.unwrap_or_default(),
            started: before.map_or_else(now, |call| call.heading.started.clone()),
        },
        options: RunOptions { seed: Some(seed), ..options.portable() },
        // With `{port}`, a later call must fill it in anew.
        url: if settings.env.url.contains('{') { settings.env.redacted().url } else { config.url.clone() },
        settings: config,
    }
}

fn announce(call: &Call, folder: &RunFolder) {
    let Heading { url, seed, policy, workers, .. } = &call.heading;
    let (url, budget) = (Paint::stderr().strong(printable(url)), call.options.budget());
    let workers = if *workers > 1 { format!("{workers} workers, ") } else { String::new() };
    terminal::tell(&format!("Exploring {url} for {budget} ({workers}{policy} policy, seed {seed})"));
    if folder.ledger.call.is_some() {
        let now = folder.ledger.now;
        let spent = humantime::format_duration(Duration::from_secs(now.seconds as u64));
        terminal::tell(&format!("Resuming after {} and {spent}", counted(now.step, "step")));
    }
}

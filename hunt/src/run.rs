//! `domgym explore` from start to end: load, recheck, explore, confirm, report.

use std::hash::Hasher;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use domgym_check::error::{Error, Result};
use domgym_check::ignore::Ignore;
use domgym_check::interrupt::{Interrupt, Interrupts};
use domgym_check::output::{check_unused, holds_run};
use domgym_check::paint::Paint;
use domgym_check::request_check::Auditor;
use domgym_check::settings::Settings;
use domgym_check::text::counted;
use domgym_env::text::{StableHasher, printable, shorten};
use domgym_env::{Config, Env};
use domgym_policy::Policy;

use crate::explore::{Explorer, explore};
use crate::graph::Graph;
use crate::options::{PolicyKind, RunOptions};
use crate::progress::Progress;
use crate::store::folder::RunFolder;
use crate::store::format::{Cause, Ending, Finding, Heading, Hindered, Report};
use crate::store::state::{Call, Event};
use crate::triage::baseline::{Baseline, Updated};
use crate::triage::{Expected, Judge, Queue, Usual};

/// Makes one worker's policy from a seed. An error from that policy ends the run.
pub type PolicyFactory<'a> = &'a mut dyn FnMut(u64) -> Result<Box<dyn Policy>>;

/// A run whose report has been written.
pub struct Finished {
    pub report: Report,
    pub folder: PathBuf,
    /// What ended the run early, or failed after it.
    pub error: Option<Error>,
}

impl Finished {
    pub fn into_report(self) -> Result<Report> {
        self.error.map_or(Ok(self.report), Err)
    }
}

/// A run whose start page has loaded.
struct Run<'a> {
    options: &'a RunOptions,
    folder: RunFolder,
    baseline: Baseline,
    ignore: Ignore,
    judge: Judge,
    progress: &'a mut dyn Progress,
    interrupts: &'a mut Interrupts,
    /// About this call alone, which a later one may put right.
    warnings: Vec<String>,
}

/// The run that this one starts from.
struct Earlier {
    graph: Graph,
    findings: Vec<Finding>,
}

/// Explores an app, and confirms what it finds. `policies` replaces the policy that `options` name.
///
/// Once the start page has loaded, a report is written however the run ends, with an error too.
pub async fn run(
    settings: &Settings,
    options: &RunOptions,
    policies: Option<PolicyFactory<'_>>,
    interrupts: &mut Interrupts,
    progress: &mut dyn Progress,
) -> Result<Finished> {
    options.validate()?;
    let policy = if policies.is_some() { Some(PolicyKind::Custom) } else { options.policy };
    let options = &RunOptions { policy, ..options.clone() };
    let ignore = Ignore::new(&options.ignore)?;
    let baseline = Baseline::load(options.baseline.as_deref(), options.occasion.update_baseline)?;
    let earlier = options.occasion.from.as_deref().map(|from| Earlier::read(from, &baseline)).transpose()?;
    let resumed = match options.out.as_deref() {
        Some(out) if options.occasion.resume && holds_run(out) => Some(RunFolder::open(out)?),
        out => out.map(check_unused).transpose().map(|_| None)?,
    };
    // Short enough to type, and to pass through JavaScript's numbers.
    let seed = options.seed.unwrap_or_else(|| rand::random_range(0..1_000_000));
    let stretch_seed = stretch_seed(seed, resumed.as_ref().map_or(0, |folder| folder.ledger.episodes));
    let mut explorers = explorers(settings, options, policies, stretch_seed)?;
    for option in options.unused() {
        tracing::warn!("`{option}` means nothing to the {} policy", options.policy.unwrap_or_default());
    }
    // The others wait for the first, which may have to start an app that they share.
    let (first, began) = (&mut explorers[0], Instant::now());
    first.start = Some(interrupts.guard(first.env.reset(Some(first.seed))).await??);
    first.start_time = began.elapsed();
    let config = first.env.config();
    let call = call(settings, options, config, seed, resumed.as_ref());
    let mut folder =
        resumed.map_or_else(|| RunFolder::create(options.out.as_deref(), &call.heading.started), Ok)?;
    announce(&call, &folder, progress);
    folder.record(Event::Called(Box::new(call)))?;

    let judge = Judge::new(config, &settings.audits, stretch_seed)?;
    let mut run =
        Run { options, folder, baseline, ignore, judge, progress, interrupts, warnings: Vec::new() };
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
            if self.folder.ledger.adopted.is_empty() && !findings.is_empty() {
                self.folder.record(Event::Adopted(findings))?;
            }
        }
        if self.unchecked().next().is_some() {
            if self.recheck().await?.is_err() {
                return Ok(Ending::Interrupted);
            }
            // The replays have changed the app since its start page was read.
            explorers[0].start = None;
        }
        let budget = self.options.budget();
        let exploring =
            explore(explorers, &mut self.folder, budget, &self.ignore, &self.baseline, &mut *self.progress);
        let ending = match self.interrupts.guard(exploring).await {
            Ok(ending) => ending?,
            Err(Interrupt::Keyboard) => Ending::Interrupted,
            Err(Interrupt::Terminate) => return Ok(Ending::Interrupted),
        };
        // Replays need the first worker's app, and no page that might still write to it.
        explorers.iter_mut().for_each(|explorer| explorer.env.session_mut().close_browser());
        let queue =
            Queue::of(&self.folder.ledger, |entry| entry.identities.iter().all(|it| self.baseline.knows(it)));
        if queue.count() == 0 {
            return Ok(ending);
        }
        // What exploring found can be read even if the process is killed while it confirms.
        let report = self.report(Ok(ending));
        self.folder.save(&report)?;
        self.judge.expect(&Usual::of_this_run(&report));
        let (began, time) = (Instant::now(), self.options.confirm_time());
        self.progress.tell(&format!(
            "Confirming and shortening {}, for up to {} (Ctrl-C skips)",
            counted(queue.count(), "finding"),
            humantime::format_duration(time)
        ));
        let confirming = self.judge.confirm(&mut self.folder, &queue, time, &mut *self.progress);
        let confirmed = self.interrupts.guard(confirming).await;
        self.folder.record(Event::Replayed(began.elapsed().as_secs_f64()))?;
        match confirmed {
            Ok(Ok(None)) => Ok(ending),
            Ok(Ok(Some(failure))) => {
                self.warn(format!("replaying was given up: {failure}"));
                Ok(ending)
            }
            Ok(Err(error)) => Err(Error { message: format!("while replaying, {error}"), ..error }),
            Err(_) => Ok(Ending::Interrupted),
        }
    }

    /// The earlier run's findings that have yet to be replayed.
    fn unchecked(&self) -> impl Iterator<Item = &Finding> {
        self.folder.ledger.adopted.iter().filter(|finding| {
            self.folder.ledger.rechecked.iter().all(|done| done.id != finding.id)
                && self.ignore.matching(finding.kind, &finding.message, &finding.place).is_none()
        })
    }

    /// Replays those, within a `--confirm-time` of their own.
    async fn recheck(&mut self) -> Result<Result<(), Interrupt>> {
        let findings: Vec<_> = self.unchecked().cloned().collect();
        let earlier =
            Report { findings: self.folder.ledger.adopted.clone(), ..self.report(Ok(Ending::Interrupted)) };
        self.judge.expect(&Usual::of(&earlier));
        let expected =
            Expected { findings: &earlier.findings, baseline: &self.baseline, ignore: &self.ignore };
        let (began, judge, folder, progress) =
            (Instant::now(), &mut self.judge, &mut self.folder, &mut *self.progress);
        let rechecking = async {
            for (done, finding) in findings.iter().enumerate() {
                progress.stage("rechecking", done, findings.len());
                let presence = judge.recheck(folder, finding, expected).await?;
                judge.pass_on_warnings(folder)?;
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
            // The report says how many are left.
            Ok(Err(_)) => Ok(Ok(())),
            Err(interrupt) => Ok(Err(interrupt)),
        }
    }

    fn report(&self, ended: Result<Ending, &Error>) -> Report {
        let mut report = self.folder.ledger.report(ended);
        self.baseline.mark(&mut report);
        let count = self.unchecked().filter(|finding| !finding.known).count() as u64;
        if count > 0 {
            report.note(Hindered { cause: Cause::NotRechecked, origin: None, count });
        }
        report.warnings.extend_from_slice(&self.warnings);
        report
    }

    fn warn(&mut self, warning: String) {
        tracing::warn!("{warning}");
        self.warnings.push(warning);
    }

    fn conclude(mut self, ended: Result<Ending>) -> Result<Finished> {
        let mut report = self.report(ended.as_ref().copied());
        let updated = self.update_baseline(&mut report);
        if let Err(error) =
            self.folder.save(&report).and_then(|()| crate::report::write(&self.folder.path, &report))
        {
            // On a full disk, the write that failed first says the most.
            return Err(ended.err().unwrap_or(error));
        }
        Ok(Finished { report, folder: self.folder.path, error: ended.and(updated).err() })
    }

    /// A file that cannot be written fails the call, but the report is still to be saved.
    fn update_baseline(&mut self, report: &mut Report) -> Result<()> {
        if !self.options.occasion.update_baseline {
            return Ok(());
        }
        let Updated { added, removed } = self.baseline.update(report).inspect_err(|error| {
            report.warnings.push(format!("the baseline was not updated: {error}"));
        })?;
        let removed = if removed > 0 { format!(", and removed {removed} as fixed") } else { String::new() };
        self.progress.tell(&format!("Added {} to the baseline{removed}", counted(added, "finding")));
        self.baseline.mark(report);
        Ok(())
    }
}

impl Earlier {
    fn read(folder: &std::path::Path, baseline: &Baseline) -> Result<Self> {
        let ledger = RunFolder::read(folder)?;
        let mut report = ledger.report(Ok(Ending::Interrupted));
        baseline.mark(&mut report);
        let mut findings = report.findings;
        findings.retain(|finding| finding.confirmed);
        Ok(Self { graph: ledger.graph.bequeath(), findings })
    }
}

/// A resumed run must not draw again what it drew before: the app has those values already.
fn stretch_seed(seed: u64, episodes: u64) -> u64 {
    if episodes == 0 { seed } else { StableHasher::default().number(seed).number(episodes).finish() >> 11 }
}

fn explorers(
    settings: &Settings,
    options: &RunOptions,
    mut policies: Option<PolicyFactory>,
    seed: u64,
) -> Result<Vec<Explorer>> {
    let explorer = |number: u32| {
        let mut env = Env::new(Config { worker: settings.env.worker + number, ..settings.env.clone() })?;
        let policy = match (&mut policies, stretch_seed(seed, number.into())) {
            (Some(make), seed) => make(seed)?,
            (None, seed) => options.load_policy(seed)?,
        };
        Ok(Explorer {
            auditor: Auditor::attach(&settings.audits, &mut env)?,
            env,
            policy,
            search: options.search.unwrap_or(true),
            seed,
            start: None,
            start_time: Duration::ZERO,
        })
    };
    (0..options.workers()).map(explorer).collect()
}

fn call(
    settings: &Settings,
    options: &RunOptions,
    config: &Config,
    seed: u64,
    resumed: Option<&RunFolder>,
) -> Call {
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
        options: RunOptions { seed: Some(seed), config_file: settings.file.clone(), ..options.clone() }
            .portable(),
        // With `{port}`, a later call must fill it in anew.
        url: if settings.env.url.contains('{') { settings.env.redacted().url } else { config.url.clone() },
        settings: config,
    }
}

fn announce(call: &Call, folder: &RunFolder, progress: &mut dyn Progress) {
    let Heading { url, seed, policy, workers, .. } = &call.heading;
    let (url, budget) = (Paint::stderr().strong(printable(url)), call.options.budget());
    let workers = if *workers > 1 { format!("{workers} workers, ") } else { String::new() };
    progress.tell(&format!("Exploring {url} for {budget} ({workers}{policy} policy, seed {seed})"));
    if folder.ledger.call.is_some() {
        let now = folder.ledger.now;
        let spent = humantime::format_duration(Duration::from_secs(now.seconds as u64));
        progress.tell(&format!("Resuming after {} and {spent}", counted(now.step, "step")));
    }
}

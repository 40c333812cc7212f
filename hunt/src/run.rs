//! `domgym explore` from start to end: load, retest, explore, confirm, report.

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use domgym_check::Walk;
use domgym_check::error::{Error, Result};
use domgym_check::ignore::Ignore;
use domgym_check::interrupt::{Interrupt, Interrupts};
use domgym_check::output::{check_unused, holds_run};
use domgym_check::paint::Paint;
use domgym_check::request_check::RequestChecker;
use domgym_check::settings::Settings;
use domgym_check::text::counted;
use domgym_env::text::{StableHasher, printable};
use domgym_env::{Config, Env, Scripts};
use domgym_policy::Policy;
use domgym_policy::search::{Graph, Sample, Valuer};

use crate::coverage::{Approach, Changes, approaches, survey};
use crate::explore::{Explorer, Opening, explore};
use crate::options::{PolicyKind, RunOptions, Stage};
use crate::progress::Progress;
use crate::store::event::{Event, Invocation};
use crate::store::folder::RunFolder;
use crate::store::format::{Cause, EndReason, Finding, Limitation, Report, RunInfo};
use crate::triage::baseline::{Baseline, Updated};
use crate::triage::{KnownBugs, NormalBehaviour, Queue, Triage};

/// Makes one worker's policy from a seed. An error from that policy ends the run.
pub type PolicyFactory<'a> = &'a mut dyn FnMut(u64) -> Result<Box<dyn Policy>>;

/// A run whose report has been written.
pub struct Finished {
    pub report: Report,
    pub folder: PathBuf,
    /// What ended the run early, or failed after it.
    pub error: Option<Error>,
    /// Empty unless the options ask for them.
    pub samples: Vec<Sample>,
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
    triage: Triage,
    progress: &'a mut dyn Progress,
    interrupts: &'a mut Interrupts,
    /// Not stored as an event, since resuming the run may put it right.
    warning: Option<String>,
}

/// The graph and the confirmed findings of the run that this one starts from, and its ways to the changed lines.
type Earlier = (Graph, Vec<Finding>, Vec<Approach>);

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
    let mut settings = settings.clone();
    let scenarios = Walk::load(&options.scenarios, &mut settings)?;
    let settings = &settings;
    let ignore = Ignore::new(&options.ignore)?;
    let baseline = Baseline::load(options.baseline.as_deref(), options.one_off.update_baseline)?;
    baseline.warnings().for_each(|warning| tracing::warn!("{warning}"));
    let changes = options.changed.as_deref().map(|since| Changes::read(&settings.env, since)).transpose()?;
    let read = |from| read_earlier(from, &baseline, changes.as_ref());
    let earlier = options.one_off.from.as_deref().map(read).transpose()?;
    let resumed = match options.out.as_deref() {
        Some(out) if options.one_off.resume && holds_run(out) => Some(RunFolder::open(out)?),
        out => out.map(check_unused).transpose().map(|_| None)?,
    };
    // Short enough to type, and to pass through JavaScript's numbers.
    let seed = options.seed.unwrap_or_else(|| rand::random_range(0..1_000_000));
    let fresh_seed = derive_seed(seed, resumed.as_ref().map_or(0, |folder| folder.state.episodes));
    let mut explorers = explorers(settings, options, policies, fresh_seed)?;
    for option in options.unused() {
        tracing::warn!("`{option}` means nothing to the {} policy", options.policy.unwrap_or_default());
    }
    // The others wait for the first, which may have to start an app that they share.
    let (first, began) = (&mut explorers[0], Instant::now());
    first.start = Some(interrupts.guard(first.env.reset(Some(first.seed))).await??);
    first.start_time = began.elapsed();
    let config = first.env.config();
    let invocation = invocation(settings, options, config, seed, resumed.as_ref());
    let mut folder =
        resumed.map_or_else(|| RunFolder::create(options.out.as_deref(), &invocation.info.started), Ok)?;
    if options.one_off.stage != Some(Stage::Confirm) {
        announce(&invocation, &folder, progress);
    }
    folder.record(Event::Started(Box::new(invocation)))?;
    first.start.iter().try_for_each(|start| folder.add_lines(&start.lines))?;
    if let Some(changes) = &changes {
        folder.record(Event::Changed(changes.lines()))?;
        if !changes.touch_source() {
            folder.warn("no file in app.source has changed, so --changed does not steer this run")?;
        } else if earlier.as_ref().is_some_and(|(.., approaches)| approaches.is_empty()) {
            folder.warn(
                "no step of the earlier run reached a changed file of app.source, so it shows no way there",
            )?;
        }
    }

    let triage = Triage::new(config, &settings.request_checks, fresh_seed)?;
    let mut run = Run { options, folder, baseline, ignore, triage, progress, interrupts, warning: None };
    let ended = run.work(&mut explorers, scenarios, earlier).await;
    run.triage.close().await;
    for explorer in &mut explorers {
        explorer.env.close().await;
    }
    run.finish(ended, explorers[0].valuer.as_ref().map(Valuer::take_samples).unwrap_or_default())
}

impl Run<'_> {
    async fn work(
        &mut self,
        explorers: &mut [Explorer],
        scenarios: Vec<Walk>,
        earlier: Option<Earlier>,
    ) -> Result<EndReason> {
        let mut opening = Opening { scenarios, approaches: Vec::new() };
        if let Some((graph, findings, approaches)) = earlier {
            if self.folder.state.episodes == 0 {
                opening.approaches = approaches;
            }
            if !self.folder.state.has_inherited_graph && self.folder.state.episodes == 0 {
                self.folder.record(Event::InheritedGraph(Box::new(graph)))?;
            }
            if self.folder.state.inherited_findings.is_empty() && !findings.is_empty() {
                self.folder.record(Event::InheritedFindings(findings))?;
            }
        }
        if self.to_retest().next().is_some() {
            if self.retest().await?.is_some() {
                return Ok(EndReason::Interrupted);
            }
            // The replays have changed the app since its start page was read.
            explorers[0].start = None;
            // Only a new server tells what exploring runs from what they have, such as a module's first import.
            if explorers[0].env.config().app.as_ref().is_some_and(|app| !app.source.is_empty()) {
                explorers[0].env.close().await;
            }
        }
        let mut budget = self.options.budget();
        // The clock is stored with each step, so a stage that ran out of time may seem to have some left.
        if self.options.one_off.stage == Some(Stage::Confirm) {
            budget.time = budget.time.map(|_| Duration::ZERO);
        }
        let exploring = explore(
            explorers,
            opening,
            &mut self.folder,
            budget,
            &self.ignore,
            &self.baseline,
            &mut *self.progress,
        );
        let explored = self.interrupts.guard(exploring).await;
        let surveyed = self.survey(explorers, matches!(explored, Ok(Ok(_)) | Err(Interrupt::Keyboard))).await;
        let ended = match explored {
            Ok(ended) => ended?,
            Err(Interrupt::Keyboard) => EndReason::Interrupted,
            Err(Interrupt::Terminate) => return Ok(EndReason::Interrupted),
        };
        if surveyed?.is_some() {
            return Ok(EndReason::Interrupted);
        }
        // Replays need the first worker's app, and no page that might still write to it.
        explorers.iter_mut().for_each(|explorer| explorer.env.session_mut().close_browser());
        self.confirm(ended).await
    }

    /// Looks at the source files, and at the browser's too if it `may_download`. Returns the interrupt, if one came.
    async fn survey(&mut self, explorers: &mut [Explorer], may_download: bool) -> Result<Option<Interrupt>> {
        if self.options.one_off.stage == Some(Stage::Confirm) {
            return Ok(None);
        }
        let mut scripts = Scripts::default();
        for explorer in explorers.iter_mut().filter(|_| may_download) {
            scripts.add(explorer.env.session_mut().take_scripts());
        }
        let session = explorers[0].env.session_mut();
        let (browser, interrupt) = match self.interrupts.guard(session.browser_sources(&scripts)).await {
            Ok(browser) => (browser, None),
            Err(interrupt) => (Vec::new(), Some(interrupt)),
        };
        let surveyed = survey(session, browser, &self.folder)?;
        self.folder.record(Event::Survey(Box::new(surveyed))).map(|()| interrupt)
    }

    /// Confirms and shrinks the findings, and returns how the run ended.
    async fn confirm(&mut self, ended: EndReason) -> Result<EndReason> {
        let queue = Queue::of(&self.folder.state, &self.baseline);
        if queue.count() == 0 || self.options.one_off.stage == Some(Stage::Explore) {
            return Ok(ended);
        }
        // What exploring found can be read even if the process is killed while it confirms.
        let report = self.report(Ok(ended));
        self.folder.save(&report)?;
        self.triage.expect(&NormalBehaviour::of_this_run(&report));
        let (began, time) = (Instant::now(), self.options.confirm_time());
        let (findings, limit) = (counted(queue.count(), "finding"), humantime::format_duration(time));
        self.progress
            .line(&format!("Confirming and shortening {findings}, for up to {limit} (Ctrl-C skips)"));
        let confirming = self.triage.run(&mut self.folder, &queue, time, &mut *self.progress);
        let confirmed = self.interrupts.guard(confirming).await;
        self.folder.record(Event::ReplayTime(began.elapsed().as_secs_f64()))?;
        let Ok(result) = confirmed else { return Ok(EndReason::Interrupted) };
        let failure =
            result.map_err(|error| Error { message: format!("while replaying, {error}"), ..error })?;
        self.warning =
            failure.map(|it| format!("replaying was given up: {it}")).inspect(|it| tracing::warn!("{it}"));
        Ok(ended)
    }

    /// The earlier run's findings that have yet to be replayed.
    fn to_retest(&self) -> impl Iterator<Item = &Finding> {
        self.folder.state.inherited_findings.iter().filter(|finding| {
            self.folder.state.retested.iter().all(|done| done.id != finding.id)
                && self.ignore.matching(finding.kind, &finding.message, &finding.place).is_none()
        })
    }

    /// Replays those, within a `--confirm-time` of their own. Returns the interrupt, if one came.
    async fn retest(&mut self) -> Result<Option<Interrupt>> {
        let findings: Vec<_> = self.to_retest().cloned().collect();
        let mut earlier = self.report(Ok(EndReason::Interrupted));
        earlier.findings.clone_from(&self.folder.state.inherited_findings);
        self.triage.expect(&NormalBehaviour::of(&earlier));
        let known = KnownBugs { findings: &earlier.findings, baseline: &self.baseline, ignore: &self.ignore };
        let began = Instant::now();
        let retesting = self.triage.retest(&mut self.folder, &findings, known, &mut *self.progress);
        let retested =
            self.interrupts.guard(tokio::time::timeout(self.options.confirm_time(), retesting)).await;
        self.triage.close().await;
        self.folder.record(Event::ReplayTime(began.elapsed().as_secs_f64()))?;
        match retested {
            // If the time is up, the report says how many are left.
            Ok(in_time) => in_time.unwrap_or(Ok(())).map(|()| None),
            Err(interrupt) => Ok(Some(interrupt)),
        }
    }

    fn report(&self, ended: Result<EndReason, &Error>) -> Report {
        let mut report = self.folder.state.report(ended);
        self.baseline.mark(&mut report);
        let count = self.to_retest().filter(|finding| !finding.known).count() as u64;
        if count > 0 {
            report.add_limitation(Limitation { cause: Cause::NotRetested, origin: None, count });
        }
        report.warnings.extend(self.warning.clone());
        report
    }

    fn finish(mut self, ended: Result<EndReason>, samples: Vec<Sample>) -> Result<Finished> {
        let mut report = self.report(ended.as_ref().copied());
        let updated = self.update_baseline(&mut report);
        let saved = self.folder.save(&report).and_then(|()| crate::report::write(&self.folder.path, &report));
        // On a full disk, the write that failed first says the most.
        saved.map_err(|error| ended.clone().err().unwrap_or(error))?;
        Ok(Finished { report, folder: self.folder.path, error: ended.and(updated).err(), samples })
    }

    /// A file that cannot be written fails the command, but the report is still to be saved.
    fn update_baseline(&mut self, report: &mut Report) -> Result<()> {
        if !self.options.one_off.update_baseline {
            return Ok(());
        }
        let Updated { added, removed } = self.baseline.update(report).inspect_err(|error| {
            report.warnings.push(format!("the baseline was not updated: {error}"));
        })?;
        let removed = if removed > 0 { format!(", and removed {removed} as fixed") } else { String::new() };
        self.progress.line(&format!("Added {} to the baseline{removed}", counted(added, "finding")));
        self.baseline.mark(report);
        Ok(())
    }
}

fn read_earlier(folder: &Path, baseline: &Baseline, changes: Option<&Changes>) -> Result<Earlier> {
    let state = RunFolder::read(folder)?;
    let mut report = state.report(Ok(EndReason::Interrupted));
    baseline.mark(&mut report);
    report.findings.retain(|finding| finding.confirmed);
    let approaches = changes.map(|changes| approaches(changes, &state)).unwrap_or_default();
    let mut graph = state.graph.for_next_run();
    if changes.is_some_and(Changes::touch_source) {
        graph.forget_gains();
    }
    Ok((graph, report.findings, approaches))
}

/// A seed of its own for each worker, and for each resumed run: the app has the earlier values already.
fn derive_seed(seed: u64, salt: u64) -> u64 {
    if salt == 0 { seed } else { StableHasher::default().number(seed).number(salt).finish() >> 11 }
}

fn explorers(
    settings: &Settings,
    options: &RunOptions,
    mut policies: Option<PolicyFactory>,
    seed: u64,
) -> Result<Vec<Explorer>> {
    let config = options.configure(settings.env.clone())?;
    let search = options.search.unwrap_or(true);
    // They could not keep to a list of verbs.
    let experiments = options.experiments.unwrap_or(search && config.verbs.is_none());
    let explorer = |number: u32| {
        let worker = settings.env.worker + number;
        let mut env = Env::new(Config { worker, reads_content: experiments, ..config.clone() })?;
        let policy = match (&mut policies, derive_seed(seed, number.into())) {
            (Some(make), seed) => make(seed)?,
            (None, seed) => options.load_policy(env.config().layout(), seed)?,
        };
        Ok(Explorer {
            checker: RequestChecker::attach(&settings.request_checks, &mut env)?,
            env,
            policy,
            search,
            valuer: None,
            experiments,
            seed,
            start: None,
            start_time: Duration::ZERO,
        })
    };
    let mut explorers: Vec<_> = (0..options.workers()).map(explorer).collect::<Result<_>>()?;
    let valuer = options.load_valuer(explorers[0].env.config().layout())?;
    explorers.iter_mut().for_each(|explorer| explorer.valuer.clone_from(&valuer));
    Ok(explorers)
}

fn invocation(
    settings: &Settings,
    options: &RunOptions,
    config: &Config,
    seed: u64,
    resumed: Option<&RunFolder>,
) -> Invocation {
    let before = resumed.and_then(|folder| folder.state.invocation.as_ref());
    let now = || humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let config = config.redacted();
    Invocation {
        info: RunInfo {
            url: config.url.clone(),
            seed,
            policy: options.policy.unwrap_or_default(),
            workers: options.workers(),
            fail_on: options.fail_on.unwrap_or_default(),
            started: before.map_or_else(now, |it| it.info.started.clone()),
        },
        options: RunOptions { seed: Some(seed), config_file: settings.file.clone(), ..options.clone() }
            .portable(),
        // With `{port}`, a later invocation must fill it in anew.
        url: if settings.env.url.contains('{') { settings.env.redacted().url } else { config.url.clone() },
        settings: config,
    }
}

fn announce(invocation: &Invocation, folder: &RunFolder, progress: &mut dyn Progress) {
    let RunInfo { url, seed, policy, workers, .. } = &invocation.info;
    let (url, budget) = (Paint::stderr().strong(printable(url)), invocation.options.budget());
    let workers = if *workers > 1 { format!("{workers} workers, ") } else { String::new() };
    progress.line(&format!("Exploring {url} for {budget} ({workers}{policy} policy, seed {seed})"));
    if folder.state.invocation.is_some() {
        let now = folder.state.now;
        let spent = humantime::format_duration(Duration::from_secs(now.seconds as u64));
        progress.line(&format!("Resuming after {} and {spent}", counted(now.step, "step")));
    }
}

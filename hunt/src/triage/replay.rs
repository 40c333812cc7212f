//! Takes recorded steps again, in a fresh browser context, and watches for one bug.

use std::sync::Arc;
use std::time::SystemTime;

use domgym_check::error::Result;
use domgym_check::request_check::{RequestChecker, RequestChecks};
use domgym_check::text::counted;
use domgym_env::{Clock, Config, Env, Fault, Identity, Label, Record, Signal, SignalKind, Start, Step, View};
use domgym_policy::Move;
use domgym_policy::search::Graph;

use super::prefixes::{LEAST_SAVING, Prefix, Prefixes};
use super::shrinker::{Reproducer, Shrinker, Taken};
use super::validity::NormalBehaviour;
use crate::experiments::{History, causes, control_steps, objection};
use crate::retry::{app_failure, explain_failure, reset_with_retries};
use crate::store::event::Occurrence;
use crate::store::format::Finding;
use crate::store::state::Group;
use crate::store::trajectory::{
    Location, Trajectory, Transition, accepted_writes, found_page_gone, signals_of, touched_page,
};

/// How often one replay is begun again after the browser has failed.
const MAX_RESTARTS: u32 = 2;

/// The app in a browser that is started when it is first needed.
pub struct Replayer {
    env: Env,
    pub checker: RequestChecker,
    /// Of the next replay's fresh values.
    value_seed: u64,
    pub normal: NormalBehaviour,
    /// Whether the app has been up, and so is worth waiting for.
    pub has_been_up: bool,
    /// Since this was last cleared: the first reason why a replay that missed its bug does not count.
    pub invalid_miss: Option<String>,
    /// Since this was last cleared: whether a replay took its last step.
    pub took_last_step: bool,
    /// Since the last replay that could be made.
    pub failed_logins: u32,
    /// About failures that it recovered from.
    pub warnings: Vec<String>,
    /// Each finding that [`replay_for_all`](Self::replay_for_all) has seen, with the replay up to there.
    pub sightings: Vec<(String, Replay)>,
    prefixes: Prefixes<Replay>,
}

/// A bug to watch for, and where its steps begin.
#[derive(Debug, Clone, Copy)]
pub struct Bug<'a> {
    pub id: &'a str,
    pub wanted: Wanted<'a>,
    pub start_page: usize,
    pub seed: u64,
}

#[derive(Debug, Clone, Copy)]
pub enum Wanted<'a> {
    OfThisRun(&'a [Identity]),
    /// Its code may have moved since.
    OfEarlierRun(&'a Finding),
}

/// The result of a replay.
#[derive(Debug, Clone, Default)]
pub struct Replay {
    pub steps: Taken,
    /// The bug, if it showed.
    pub signal: Option<Signal>,
    /// Those of the last step that was taken.
    pub last_signals: Vec<Signal>,
    /// Those of the start page and of every step.
    pub all_signals: Vec<Signal>,
    /// The page after the last step that was taken, or else the start page.
    pub last_view: View,
    location: Location,
    history: History,
    /// The position of the first step that could not be taken, and why.
    pub blocked: Option<(usize, String)>,
    /// Why the replay says nothing if the bug did not show: the app was down, or limited our requests.
    pub invalid: Option<String>,
    /// Whether that is why the start page offered nothing to do.
    is_unusable: bool,
    pub before: Option<Screenshot>,
    pub after: Option<Screenshot>,
}

#[derive(Debug, Clone)]
pub struct Screenshot {
    pub png: Vec<u8>,
    pub time: SystemTime,
}

/// What one replay is to do.
#[derive(Clone, Copy)]
struct Plan<'a> {
    bug: Bug<'a>,
    steps: &'a [Arc<Record>],
    /// The first position at which the bug counts. With none, it counts on the start page too.
    not_before: Option<usize>,
    /// With screenshots, and with a last wait for a bug that takes its time.
    is_thorough: bool,
    /// Whether a snapshot may stand for its first steps.
    uses_snapshots: bool,
}

/// Replays steps for a [`Shrinker`].
pub struct Retries<'a> {
    pub replayer: &'a mut Replayer,
    pub bug: Bug<'a>,
    /// How often steps are taken before they count as not showing the bug.
    pub tries: u32,
    /// Counts each replay.
    pub replays: &'a mut u32,
}

impl Replayer {
    pub fn new(config: &Config, checks: &RequestChecks, clock: Clock, value_seed: u64) -> Result<Self> {
        let config = Config {
            clock,
            coverage: false,
            screenshot: false,
            max_steps: u32::MAX,
            reads_content: true,
            ..config.clone()
        };
        let mut env = Env::new(config)?;
        Ok(Self {
            checker: RequestChecker::attach(checks, &mut env)?,
            env,
            value_seed,
            normal: NormalBehaviour::default(),
            has_been_up: false,
            invalid_miss: None,
            took_last_step: false,
            failed_logins: 0,
            warnings: Vec::new(),
            sightings: Vec::new(),
            prefixes: Prefixes::default(),
        })
    }

    pub async fn close(&mut self) {
        self.env.close().await;
    }

    /// Takes those of `steps` that can be taken, until the bug shows.
    pub async fn replay(&mut self, bug: Bug<'_>, steps: &[Arc<Record>]) -> Result<Replay> {
        self.run(Plan { bug, steps, not_before: None, is_thorough: false, uses_snapshots: false }).await
    }

    /// As [`replay`](Self::replay), with screenshots, and with a last wait for a bug that takes its time.
    pub async fn replay_with_screenshots(&mut self, bug: Bug<'_>, steps: &[Arc<Record>]) -> Result<Replay> {
        self.run(Plan { bug, steps, not_before: None, is_thorough: true, uses_snapshots: false }).await
    }

    /// Makes the control run of a bug that showed as `signal` after `steps`, if it has one. Says why that speaks against it.
    pub async fn objection(
        &mut self,
        bug: Bug<'_>,
        signal: &Signal,
        steps: &[Arc<Record>],
    ) -> Result<Option<String>> {
        let Some(steps) = &control_steps(signal, steps) else { return Ok(None) };
        let plan =
            Plan { bug, steps, not_before: Some(usize::MAX), is_thorough: false, uses_snapshots: false };
        let run = self.with_restarts(async |it| it.run_once(plan).await).await?;
        if let Some(why) = run.invalid {
            return Err(app_failure(why));
        }
        let blocked = run.blocked.map(|(at, why)| format!("its step {} could not be taken: {why}", at + 1));
        Ok(blocked
            .or(objection(signal, bug.among(&run.all_signals, false).as_ref(), &run.history)
                .map(str::to_owned)))
    }

    /// Takes `steps` once for several bugs, each with the number of steps after which it is due, if that is known.
    pub async fn replay_for_all(
        &mut self,
        bugs: &[(Bug<'_>, Option<usize>)],
        steps: &[Arc<Record>],
    ) -> Result<Replay> {
        let replay = self.with_restarts(async |it| it.run_for_all(bugs, steps).await).await?;
        let (steps, shown) = (counted(replay.steps.len(), "step"), counted(self.sightings.len(), "finding"));
        tracing::info!("replayed {steps} on the {} clock: {shown} showed", self.env.config().clock.name());
        Ok(replay)
    }

    /// A failure of the browser says nothing about the bug, so the steps are taken again in a new one.
    async fn with_restarts(
        &mut self,
        mut replay: impl AsyncFnMut(&mut Self) -> domgym_env::Result<Replay>,
    ) -> Result<Replay> {
        let mut restarts = 0;
        let replay = loop {
            match replay(self).await {
                Ok(replay) => break replay,
                Err(error) if error.fault() == Fault::Browser && restarts < MAX_RESTARTS => {
                    restarts += 1;
                    self.warnings.push(format!("a replay was begun again: {error}"));
                }
                Err(error) => {
                    self.failed_logins += u32::from(matches!(error, domgym_env::Error::Login(_)));
                    return Err(if self.has_been_up { explain_failure(error) } else { error.into() });
                }
            }
        };
        self.failed_logins = 0;
        Ok(replay)
    }

    async fn run(&mut self, plan: Plan<'_>) -> Result<Replay> {
        let replay = self.with_restarts(async |it| it.run_once(plan).await).await?;
        self.invalid_miss =
            self.invalid_miss.take().or(replay.invalid.clone().filter(|_| replay.signal.is_none()));
        let (steps, clock) = (counted(plan.steps.len(), "step"), self.env.config().clock.name());
        let (id, result) = (plan.bug.id, replay.summary());
        tracing::info!("finding {id}: replayed {steps} on the {clock} clock: {result}");
        Ok(replay)
    }

    async fn run_once(&mut self, plan: Plan<'_>) -> domgym_env::Result<Replay> {
        let Plan { bug, steps, not_before, is_thorough, uses_snapshots } = plan;
        let restored = if uses_snapshots { self.restore(plan).await } else { None };
        let mut replay = match restored {
            Some(replay) => replay,
            None => self.begin(bug).await?,
        };
        replay.signal = bug.among(&replay.all_signals, false).filter(|_| not_before.is_none());
        let (last, wait) = (steps.len().saturating_sub(1), is_thorough.then(|| Arc::new(Record::wait())));
        self.took_last_step |= steps.is_empty() && !is_thorough;
        for (position, record) in steps.iter().chain(&wait).enumerate().skip(replay.steps.len()) {
            if replay.signal.is_some() {
                break;
            }
            if is_thorough && position == last {
                replay.before = self.screenshot().await;
            }
            let Some(step) = self.take(record, &mut replay).await? else { break };
            replay.signal =
                bug.among(&replay.last_signals, position >= last).filter(|_| Some(position) >= not_before);
            self.took_last_step |= touched_page(&step.record) && position == last;
            if step.terminated {
                if replay.signal.is_none() && position < last {
                    replay.blocked.get_or_insert((position + 1, "the tab froze or crashed before it".into()));
                }
                return Ok(replay);
            }
            if uses_snapshots && position < last && replay.signal.is_none() {
                self.keep_prefix(steps, &replay).await;
            }
        }
        if is_thorough && replay.signal.is_some() {
            replay.after = self.screenshot().await;
        }
        Ok(replay)
    }

    async fn run_for_all(
        &mut self,
        bugs: &[(Bug<'_>, Option<usize>)],
        steps: &[Arc<Record>],
    ) -> domgym_env::Result<Replay> {
        let mut unseen = bugs.to_vec();
        let Some((first, _)) = bugs.first() else { return Ok(Replay::default()) };
        let mut replay = self.begin(*first).await?;
        let (wait, mut before) = (Arc::new(Record::wait()), None);
        let mut records = steps.iter().chain([&wait]);
        loop {
            let shown: Vec<_> =
                unseen.extract_if(.., |(bug, _)| bug.among(&replay.last_signals, false).is_some()).collect();
            let after = if shown.is_empty() { None } else { self.screenshot().await };
            for (bug, _) in shown {
                let (signal, before, after) =
                    (bug.among(&replay.last_signals, false), before.clone(), after.clone());
                self.sightings.push((bug.id.to_owned(), Replay { signal, before, after, ..replay.clone() }));
            }
            // One step more, since a bug may take its time.
            let taken = replay.steps.len();
            let is_awaited = unseen.iter().any(|(_, due)| due.is_some_and(|due| due >= taken));
            let Some(record) = records.next().filter(|_| is_awaited && self.env.is_running()) else {
                return Ok(replay);
            };
            if unseen.iter().any(|(_, due)| *due == Some(taken + 1)) {
                before = self.screenshot().await;
            } else if taken < steps.len() {
                before = None;
            }
            if self.take(record, &mut replay).await?.is_none() {
                return Ok(replay);
            }
        }
    }

    async fn begin(&mut self, bug: Bug<'_>) -> domgym_env::Result<Replay> {
        let mut start = self.reset(bug).await?;
        let history = History::begin(&mut self.env, &mut start).await?;
        Ok(Replay { history, ..Replay::at_start(&start, &self.env.config().url, &self.normal) })
    }

    /// Takes the next step of `replay`. None if the app let it go no further.
    async fn take(&mut self, record: &Arc<Record>, replay: &mut Replay) -> domgym_env::Result<Option<Step>> {
        match self.checker.step(&mut self.env, &Move::Replay(record.clone())).await {
            Ok(mut step) => {
                replay.history.observe(&mut self.env, &mut step).await?;
                replay.add(&step, &self.env.config().url, &self.normal);
                Ok(Some(step))
            }
            Err(error @ domgym_env::Error::Login(_)) => Err(error),
            Err(error) if error.fault() != Fault::App => Err(error),
            Err(error) => {
                if matches!(error, domgym_env::Error::Unreachable { .. }) {
                    replay.invalid.get_or_insert(error.to_string());
                }
                replay.blocked.get_or_insert((replay.steps.len(), error.to_string()));
                Ok(None)
            }
        }
    }

    /// Skips the first steps of `plan` by a snapshot, if there is one and it works.
    async fn restore(&mut self, Plan { bug, steps, .. }: Plan<'_>) -> Option<Replay> {
        let prefix = self.prefixes.best((bug.id.to_owned(), bug.start_page, bug.seed), steps)?;
        if let Err(error) = self.env.restore(&prefix.snapshot, None).await {
            tracing::info!("finding {}: replaying from the start page, since {error}", bug.id);
            self.prefixes.clear();
            return None;
        }
        tracing::info!("finding {}: a snapshot stands for the first {} steps", bug.id, prefix.steps.len());
        Some(prefix.seen)
    }

    /// Takes a snapshot if `replay` has just loaded a page, well into its `steps`.
    async fn keep_prefix(&mut self, steps: &[Arc<Record>], replay: &Replay) {
        let is_clean = replay.blocked.is_none() && replay.invalid.is_none();
        if is_clean
            && replay.steps.len() >= LEAST_SAVING
            && self.env.session().steps_to_replay() == Some(0)
            && let Ok(snapshot) = self.env.snapshot().await
        {
            let steps = steps
                .iter()
                .zip(replay.taken())
                .map(|(given, taken)| [given.clone(), taken.record])
                .collect();
            self.prefixes.add(Prefix { steps, snapshot, seen: replay.clone() });
        }
    }

    async fn reset(&mut self, bug: Bug<'_>) -> domgym_env::Result<Start> {
        self.value_seed = self.value_seed.wrapping_add(1);
        let (env, value_seed) = (&mut self.env, self.value_seed);
        let mut reset = async || env.reset_for_replay(bug.start_page, bug.seed, value_seed).await;
        let start = if self.has_been_up {
            reset_with_retries(reset, &mut self.warnings).await
        } else {
            reset().await
        };
        start.inspect(|_| self.has_been_up = true)
    }

    /// A screenshot that fails is no reason to lose a finding.
    async fn screenshot(&mut self) -> Option<Screenshot> {
        Some(Screenshot { png: self.env.session_mut().screenshot().await.ok()?, time: SystemTime::now() })
    }
}

impl Replay {
    /// The steps that were taken.
    pub fn taken(&self) -> Trajectory {
        self.steps.iter().flatten().cloned().collect()
    }

    fn at_start(start: &Start, app: &str, normal: &NormalBehaviour) -> Self {
        let view = &start.observation.view;
        let invalid = normal.problem_at_start(view, &start.signals);
        Self {
            last_signals: start.signals.clone(),
            all_signals: [&start.signals[..], &start.suspicions].concat(),
            last_view: view.clone(),
            location: Location::first(app, view),
            is_unusable: invalid.is_some() && (view.has(Label::DeadEnd) || view.has(Label::ErrorPage)),
            invalid,
            ..Self::default()
        }
    }

    fn add(&mut self, step: &Step, app: &str, normal: &NormalBehaviour) {
        let from = self.location.state;
        self.location = self.location.after(app, step);
        let (record, wrote) = (&step.record, !accepted_writes(step).is_empty());
        // For a role, an error page is what should be there.
        if found_page_gone(step) && self.history.moments.last().is_none_or(|it| it.role.is_none()) {
            self.blocked.get_or_insert((self.steps.len(), "it is an error page now".to_owned()));
        } else if !touched_page(record) {
            self.blocked.get_or_insert((self.steps.len(), record.obstacle.clone().unwrap_or_default()));
        }
        let transition = Transition { record: record.clone(), from, to: self.location.clone(), wrote };
        self.steps.push(touched_page(record).then_some(transition));
        self.last_view = step.observation.view.clone();
        self.last_signals = signals_of(step).cloned().collect();
        self.all_signals.extend_from_slice(&self.last_signals);
        self.invalid = self.invalid.take().or(normal.problem_in_step(&self.last_view, &step.signals));
    }

    fn summary(&self) -> String {
        match (&self.signal, &self.invalid, &self.blocked) {
            (Some(_), ..) => "the bug showed".to_owned(),
            (None, Some(why), _) => format!("this does not count, since {why}"),
            (None, None, Some((at, why))) => format!("step {} could not be taken: {why}", at + 1),
            (None, None, None) => "the bug did not show".to_owned(),
        }
    }
}

impl<'a> Bug<'a> {
    /// A bug of this run, whose steps begin as those of the occurrence do.
    pub fn new(group: &'a Group, &Occurrence { start_page, seed, .. }: &Occurrence) -> Self {
        Self { id: &group.id, wanted: Wanted::OfThisRun(&group.identities), start_page, seed }
    }

    pub fn earlier(finding: &'a Finding) -> Self {
        let Finding { id, start_page, seed, .. } = finding;
        Self { id, wanted: Wanted::OfEarlierRun(finding), start_page: *start_page, seed: *seed }
    }

    fn among(&self, signals: &[Signal], is_last_step: bool) -> Option<Signal> {
        let is_it = |signal: &&Signal| match (self.wanted, signal.identity()) {
            (Wanted::OfThisRun(known), identity) => known.iter().any(|it| it.is_grouped_with(&identity)),
            (Wanted::OfEarlierRun(finding), identity) => {
                // The steps may lead to a page of another name each time, as after making a record.
                let is_of_tab =
                    matches!(finding.kind, SignalKind::Hang | SignalKind::Crash | SignalKind::BlankPage);
                finding.is(&identity) || (is_of_tab && is_last_step && signal.kind == finding.kind)
            }
        };
        signals.iter().find(is_it).cloned()
    }
}

impl<'a> Retries<'a> {
    pub fn shrinker(
        self,
        graph: &'a Graph,
        signal: &Signal,
        steps: &'a mut Trajectory,
    ) -> Shrinker<'a, Self> {
        let start_page = self.bug.start_page;
        Shrinker::new(self, graph, start_page, steps).keeping(causes(signal))
    }
}

impl Reproducer for Retries<'_> {
    async fn run(&mut self, steps: &[Arc<Record>], not_before: Option<usize>) -> Result<Option<Taken>> {
        // If chance decides whether the bug shows, it may do so in the first steps.
        let plan =
            Plan { bug: self.bug, steps, not_before, is_thorough: false, uses_snapshots: self.tries == 1 };
        for _ in 0..self.tries {
            *self.replays += 1;
            match self.replayer.run(plan).await? {
                Replay { signal: Some(_), steps, .. } => return Ok(Some(steps)),
                Replay { is_unusable: true, invalid: Some(why), .. } => return Err(app_failure(why)),
                // Chance decides whether a bug shows, but seldom whether a step can be taken.
                Replay { blocked: Some(_), .. } => break,
                _ => {}
            }
        }
        Ok(None)
    }
}

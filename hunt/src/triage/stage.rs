//! Takes recorded steps again, in a fresh browser context, and watches for one bug.

use std::sync::Arc;
use std::time::SystemTime;

use domgym_check::error::Result;
use domgym_check::request_check::{Auditor, Audits, Move};
use domgym_env::{Clock, Config, Env, Fault, Identity, Label, Record, Signal, SignalKind, View};

use super::doubt::Usual;
use crate::outage::{explain, restart};
use crate::store::format::Finding;
use crate::store::state::{Entry, Sighting};
use crate::store::trajectory::{
    Footstep, Spot, Trail, accepted_writes, found_page_gone, signals_of, touched_page,
};

/// How often one replay is begun again after the browser has failed.
const MOST_RESTARTS: u32 = 2;

/// The app in a browser that is started when it is first needed.
pub struct Stage {
    env: Env,
    pub(super) auditor: Auditor,
    /// Of the next replay's fresh values.
    value_seed: u64,
    /// Whether the app has been up, and so is worth waiting for.
    pub(super) has_answered: bool,
    usual: Usual,
    /// The hindrance of a replay that missed its bug, since this was last cleared.
    pub(super) doubt: Option<String>,
    /// Whether a replay took its last step, since this was last cleared.
    pub(super) has_followed: bool,
    /// Since the last replay that was made.
    pub(super) failed_logins: u32,
    /// About failures that the stage got over.
    pub(super) warnings: Vec<String>,
}

/// A bug to watch for, and where its steps begin.
#[derive(Debug, Clone, Copy)]
pub struct Bug<'a> {
    pub identities: &'a [Identity],
    /// For a bug of an earlier version of the app, whose code may have moved since.
    pub earlier: Option<&'a Finding>,
    pub start_page: usize,
    pub seed: u64,
}

/// What came of a replay.
#[derive(Debug, Default)]
pub struct Take {
    /// For each step up to the one that showed the bug: what it did, or None if it could not be taken.
    pub steps: Vec<Option<Footstep>>,
    pub signal: Option<Signal>,
    /// All that showed in the last step that was taken.
    pub last_signals: Vec<Signal>,
    /// All that showed on the start page and in every step.
    pub seen: Vec<Signal>,
    /// The page after the last step that was taken, or else the start page.
    pub last_view: Option<View>,
    /// The position of the first step that could not be taken, and why.
    pub obstacle: Option<(usize, String)>,
    /// Why the replay says nothing if the bug did not show: the app was down, or limited our requests.
    pub hindrance: Option<String>,
    /// Whether that left no step to take.
    pub is_shut_out: bool,
    pub before: Option<Picture>,
    pub after: Option<Picture>,
}

#[derive(Debug)]
pub struct Picture {
    pub png: Vec<u8>,
    pub time: SystemTime,
}

impl Stage {
    pub fn new(config: &Config, audits: &Audits, clock: Clock, value_seed: u64) -> Result<Self> {
        let config =
            Config { clock, coverage: false, screenshot: false, max_steps: u32::MAX, ..config.clone() };
        let mut env = Env::new(config)?;
        let auditor = Auditor::attach(audits, &mut env)?;
        let (has_answered, usual, doubt, has_followed, failed_logins, warnings) = Default::default();
        Ok(Self {
            env,
            auditor,
            value_seed,
            has_answered,
            usual,
            doubt,
            has_followed,
            failed_logins,
            warnings,
        })
    }

    /// Tells the stage what the app was like when it was explored.
    pub fn expect(&mut self, usual: Usual) {
        self.usual = usual;
    }

    pub async fn close(&mut self) {
        self.env.close().await;
    }

    /// Takes those of `steps` that can be taken, until the bug shows at position `not_before` or later.
    /// With no such position, it may show on the start page.
    pub async fn perform(
        &mut self,
        bug: Bug<'_>,
        steps: &[Arc<Record>],
        not_before: Option<usize>,
    ) -> Result<Take> {
        self.replay(bug, steps, not_before, None).await
    }

    /// As [`perform`](Self::perform), with pictures, and with a last wait for a bug that takes its time.
    pub async fn witness(
        &mut self,
        bug: Bug<'_>,
        steps: &[Arc<Record>],
        not_before: Option<usize>,
    ) -> Result<Take> {
        let with_wait = [steps, &[Arc::new(Record::wait())]].concat();
        self.replay(bug, &with_wait, not_before, Some(steps.len().saturating_sub(1))).await
    }

    /// A failure of the browser says nothing about the bug, so the steps are taken again in a new one.
    async fn replay(
        &mut self,
        bug: Bug<'_>,
        steps: &[Arc<Record>],
        not_before: Option<usize>,
        pictured: Option<usize>,
    ) -> Result<Take> {
        let mut restarts = 0;
        loop {
            match self.replay_once(bug, steps, not_before, pictured).await {
                Ok(take) => {
                    self.failed_logins = 0;
                    self.doubt =
                        self.doubt.take().or(take.hindrance.clone().filter(|_| take.signal.is_none()));
                    return Ok(take);
                }
                Err(error) if error.fault() == Fault::Browser && restarts < MOST_RESTARTS => {
                    restarts += 1;
                    self.warnings.push(format!("a replay was begun again: {error}"));
                }
                Err(error) => {
                    self.failed_logins += u32::from(matches!(error, domgym_env::Error::Login(_)));
                    return Err(if self.has_answered { explain(error) } else { error.into() });
                }
            }
        }
    }

    async fn replay_once(
        &mut self,
        bug: Bug<'_>,
        steps: &[Arc<Record>],
        not_before: Option<usize>,
        pictured: Option<usize>,
    ) -> domgym_env::Result<Take> {
        self.value_seed = self.value_seed.wrapping_add(1);
        let (env, value_seed) = (&mut self.env, self.value_seed);
        let mut reset = async || env.reset_for_replay(bug.start_page, bug.seed, value_seed).await;
        let start =
            if self.has_answered { restart(reset, &mut self.warnings).await? } else { reset().await? };
        self.has_answered = true;
        let app = self.env.config().url.clone();
        let mut spot = Spot::first(&app, &start.observation.view);
        let signal =
            bug.among(start.signals.iter().chain(&start.suspicions), false).filter(|_| not_before.is_none());
        let mut take = Take { signal, last_signals: start.signals.clone(), ..Take::default() };
        take.seen = start.signals.iter().chain(&start.suspicions).cloned().collect();
        take.last_view = Some(start.observation.view.clone());
        take.hindrance = self.usual.doubt_about_start(&start.observation.view, &start.signals);
        let is_out =
            start.observation.view.has(Label::DeadEnd) || start.observation.view.has(Label::ErrorPage);
        take.is_shut_out = take.hindrance.is_some() && is_out;
        self.has_followed |= steps.is_empty();
        for (position, record) in steps.iter().enumerate() {
            if take.signal.is_some() {
                break;
            }
            if pictured == Some(position) {
                take.before = self.picture().await;
            }
            let step = match self.auditor.step(&mut self.env, Move::Replay(record)).await {
                Ok(step) => step,
                Err(error)
                    if error.fault() == Fault::App && !matches!(error, domgym_env::Error::Login(_)) =>
                {
                    if matches!(error, domgym_env::Error::Unreachable { .. }) {
                        take.hindrance.get_or_insert(error.to_string());
                    }
                    take.obstacle.get_or_insert((position, error.to_string()));
                    break;
                }
                Err(error) => return Err(error),
            };
            let (from, to) = (spot.state, spot.after(&app, &step));
            spot = to.clone();
            let obstacle = match found_page_gone(&step) {
                true => Some("it is an error page now".to_owned()),
                false => {
                    (!touched_page(&step.record)).then(|| step.record.obstacle.clone().unwrap_or_default())
                }
            };
            let wrote = !accepted_writes(&step).is_empty();
            take.steps.push(touched_page(&step.record).then(|| Footstep {
                record: step.record.clone(),
                from,
                to,
                wrote,
            }));
            take.obstacle = take.obstacle.or(obstacle.map(|why| (position, why)));
            self.has_followed |=
                touched_page(&step.record) && position == pictured.unwrap_or(steps.len() - 1);
            let is_last = position >= pictured.unwrap_or(steps.len() - 1);
            take.signal = bug.among(signals_of(&step), is_last).filter(|_| Some(position) >= not_before);
            take.last_signals = signals_of(&step).cloned().collect();
            take.hindrance =
                take.hindrance.or(self.usual.doubt_about_step(&step.observation.view, step.signals.iter()));
            take.seen.extend(signals_of(&step).cloned());
            take.last_view = Some(step.observation.view.clone());
            if step.terminated {
                let is_early = take.signal.is_none() && !is_last;
                let died = is_early.then(|| (position + 1, "the tab froze or crashed before it".into()));
                take.obstacle = take.obstacle.or(died);
                return Ok(take);
            }
        }
        if pictured.is_some() && take.signal.is_some() {
            take.after = self.picture().await;
        }
        Ok(take)
    }

    /// A page that cannot be pictured is no reason to lose a finding.
    async fn picture(&mut self) -> Option<Picture> {
        Some(Picture { png: self.env.session_mut().screenshot().await.ok()?, time: SystemTime::now() })
    }
}

impl<'a> Bug<'a> {
    /// A bug of this run, whose steps begin as those of `sighting` do.
    pub fn new(entry: &'a Entry, sighting: &Sighting) -> Self {
        Self {
            identities: &entry.identities,
            earlier: None,
            start_page: sighting.start_page,
            seed: sighting.seed,
        }
    }

    pub fn of(finding: &'a Finding, identities: &'a [Identity]) -> Self {
        Self { identities, earlier: Some(finding), start_page: finding.start_page, seed: finding.seed }
    }

    fn among<'s>(&self, mut signals: impl Iterator<Item = &'s Signal>, is_last_step: bool) -> Option<Signal> {
        let is_it = |signal: &&Signal| {
            let identity = signal.identity();
            let Some(finding) = self.earlier else {
                return self.identities.iter().any(|known| known.is_grouped_with(&identity));
            };
            // The steps may lead to a page of another name each time, as after making a record.
            let is_of_tab =
                matches!(finding.kind, SignalKind::Hang | SignalKind::Crash | SignalKind::BlankPage);
            finding.is(&identity) || (is_of_tab && is_last_step && signal.kind == finding.kind)
        };
        signals.find(is_it).cloned()
    }
}

impl Take {
    /// The steps that were taken.
    pub fn trail(&self) -> Trail {
        self.steps.iter().flatten().cloned().collect()
    }
}

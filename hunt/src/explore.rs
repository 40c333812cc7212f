//! The exploring loop: episodes of deciding and stepping, until the budget is spent.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use domgym_env::{Env, Fault, Observation, Outcome, Signal, Start, Totals};
use domgym_policy::{Policy, Source};

use crate::error::{Error, Result};
use crate::findings::{Findings, Steps, touched_page};
use crate::folder::RunFolder;
use crate::gate::Gate;
use crate::progress::Progress;
use crate::report::{self, Decided, Decider, Ending, FORMAT, Heading, Report, StepLine, When};
use crate::settings::Budget;

const START_ATTEMPTS: u32 = 3;
/// Long enough for a development server that is restarting.
const START_PAUSE: Duration = Duration::from_secs(1);
/// An episode that fails at its first step spends no steps, so the budget alone would not end the run.
const MAX_FALSE_STARTS: u32 = 5;
const MAX_WARNINGS: usize = 50;

/// What a run has done and seen so far.
#[derive(Debug, Default)]
pub struct Tally {
    pub steps: u64,
    pub episodes: u64,
    pub elapsed: Duration,
    pub totals: Totals,
    /// Steps by the name of the source that decided them.
    pub decisions: BTreeMap<Decider, u64>,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub findings: Findings,
    pub gate: Gate,
    /// Each once, in the order first seen.
    pub warnings: Vec<String>,
}

/// One exploration. All that it learns goes into `tally` at once, so it may be dropped at any point.
pub struct Explorer<'a> {
    pub env: &'a mut Env,
    pub policy: &'a mut dyn Policy,
    pub budget: Budget,
    pub began: Instant,
    pub tally: &'a mut Tally,
    pub folder: &'a mut RunFolder,
    pub progress: &'a mut Progress,
}

/// Why an episode stopped short.
enum Mishap {
    /// The browser or the app failed, and may work again after a reset.
    Passing(Error),
    Fatal(Error),
}

/// Starts another episode of an app that has answered before, with a little patience.
pub async fn restart(env: &mut Env, start_page: usize, seed: Option<u64>) -> Result<Start> {
    for _ in 1..START_ATTEMPTS {
        match env.reset_on(start_page, seed).await {
            Ok(start) => return Ok(start),
            // Another try could lock the account.
            Err(error @ domgym_env::Error::Login(_)) => return Err(error.into()),
            Err(_) => tokio::time::sleep(START_PAUSE).await,
        }
    }
    env.reset_on(start_page, seed).await.map_err(|error| match error {
        domgym_env::Error::Unreachable { .. } => Error::could_not_run(format!("the app went down: {error}"))
            .with_hint("see the app's log; if a step brought it down, it is among the last in steps.jsonl"),
        _ => error.into(),
    })
}

impl Explorer<'_> {
    /// Explores from the episode that `start` began.
    pub async fn explore(mut self, mut start: Start) -> Result<Ending> {
        let mut false_starts = 0;
        loop {
            let steps_before = self.tally.steps;
            let failure = match self.episode(start).await {
                Ok(()) => None,
                Err(Mishap::Passing(error)) => Some(error),
                Err(Mishap::Fatal(error)) => return Err(error),
            };
            // Also after the last episode: a run must not pass when the app died during it.
            let start_page = self.tally.episodes as usize % (self.env.config().start_pages.len() + 1);
            start = restart(self.env, start_page, None).await?;
            if let Some(error) = failure {
                false_starts = if self.tally.steps == steps_before { false_starts + 1 } else { 0 };
                if false_starts == MAX_FALSE_STARTS {
                    let message =
                        format!("{false_starts} episodes in a row failed at their first step: {error}");
                    return Err(Error::could_not_run(message)
                        .with_hint("check that there is free memory, and run `domgym doctor`"));
                }
                self.warn(&format!("an episode was cut short: {error}"));
            }
            if let Some(ending) = self.spent() {
                return Ok(ending);
            }
        }
    }

    async fn episode(&mut self, start: Start) -> Result<(), Mishap> {
        self.tally.episodes += 1;
        let mut trail = Steps::new();
        let mut observation = start.observation;
        self.notice(None, &observation, start.signals, start.start_page, &trail);
        while self.spent().is_none() {
            let decision = self.policy.decide(&observation).map_err(|error| Mishap::Fatal(error.into()))?;
            let step = self.env.step(decision.action).await?;
            self.tally.steps += 1;
            let source = match decision.source {
                Source::Rule => Decider::Rule,
                Source::Model => Decider::Model,
                Source::Random => Decider::Random,
            };
            *self.tally.decisions.entry(source).or_default() += 1;
            *self.tally.outcomes.entry(step.record.outcome).or_default() += 1;
            let logged = self.folder.log(&StepLine {
                format: FORMAT,
                step: self.tally.steps,
                episode: self.tally.episodes,
                worker: 0,
                seconds: self.began.elapsed().as_secs_f64(),
                record: step.record.clone(),
                decision: Decided { source, confidence: decision.confidence, reason: decision.reason },
                reward: step.reward.total(),
                reward_parts: step.reward,
                url: step.observation.view.page.url.clone(),
                state: step.observation.view.state,
                writes: Vec::new(),
                findings: step.signals.iter().map(Signal::fingerprint).collect(),
            });
            if touched_page(&step.record) {
                trail.push(step.record);
            }
            self.notice(Some(&observation), &step.observation, step.signals, start.start_page, &trail);
            observation = step.observation;
            logged.map_err(Mishap::Fatal)?;
            if step.terminated || step.truncated {
                break;
            }
        }
        Ok(())
    }

    fn notice(
        &mut self,
        before: Option<&Observation>,
        observation: &Observation,
        signals: Vec<Signal>,
        start_page: usize,
        trail: &Steps,
    ) {
        if let Some(sign) = self.tally.gate.read(before.map(|before| &before.view), &observation.view) {
            self.tally.gate.note(sign);
        }
        let now = When { step: self.tally.steps, seconds: self.began.elapsed().as_secs_f64() };
        for signal in signals {
            if let Some(finding) = self.tally.findings.add(signal, start_page, trail, now) {
                self.progress.found(finding);
            }
        }
        for warning in &observation.view.page.warnings {
            self.warn(warning);
        }
        self.tally.totals = self.env.totals();
        self.tally.elapsed = self.began.elapsed();
        self.progress.explored(self.tally, self.budget);
    }

    fn warn(&mut self, warning: &str) {
        let warnings = &mut self.tally.warnings;
        if warnings.len() > MAX_WARNINGS || warnings.iter().any(|known| known == warning) {
            return;
        }
        let warning = if warnings.len() < MAX_WARNINGS { warning } else { "further warnings are left out" };
        self.progress.warn(warning);
        warnings.push(warning.to_owned());
    }

    fn spent(&self) -> Option<Ending> {
        if self.budget.steps.is_some_and(|steps| self.tally.steps >= steps) {
            return Some(Ending::Steps);
        }
        self.budget.time.is_some_and(|time| self.began.elapsed() >= time).then_some(Ending::Time)
    }
}

impl From<domgym_env::Error> for Mishap {
    fn from(error: domgym_env::Error) -> Self {
        match error.fault() {
            _ if matches!(error, domgym_env::Error::Login(_)) => Self::Fatal(error.into()),
            Fault::Browser | Fault::App => Self::Passing(error.into()),
            Fault::Usage => Self::Fatal(error.into()),
        }
    }
}

impl Tally {
    pub fn report(&self, heading: Heading, ended: Result<Ending, &Error>, confirming: Duration) -> Report {
        let seconds = |time: Duration| time.as_millis() as f64 / 1000.0;
        let reported = |finding: &crate::findings::Finding| {
            let Signal { kind, message, url, place, stack, .. } = finding.signal.clone();
            report::Finding {
                id: finding.id.clone(),
                kind,
                message,
                url,
                place,
                stack,
                count: finding.count,
                first_seen: finding.first_seen,
                state: None,
                known: false,
                confirmed: finding.confirmed(),
                replay: finding.replay,
                start_page: finding.start_page,
                start_url: heading.url.clone(),
                steps: finding.steps.clone(),
                shortcut: None,
                shrinking: report::Shrinking::default(),
                evidence: Vec::new(),
            }
        };
        let mut findings: Vec<_> = self.findings.all().iter().map(reported).collect();
        findings.sort_by_key(|finding| !finding.confirmed);
        // Every key is always there, so that a reader needs no defaults.
        let outcomes = Outcome::ALL.iter().map(|outcome| (*outcome, 0));
        Report {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            heading,
            ended: ended.unwrap_or(Ending::Error),
            error: ended.err().map(Error::to_string),
            stuck_at_login: self.gate.is_stuck(),
            duration: report::Durations { exploring: seconds(self.elapsed), confirming: seconds(confirming) },
            steps: self.steps,
            episodes: self.episodes,
            functions: self.totals.functions,
            states: self.totals.states,
            decisions: Decider::ALL
                .map(|source| (source, 0))
                .into_iter()
                .chain(self.decisions.clone())
                .collect(),
            outcomes: outcomes.chain(self.outcomes.clone()).collect(),
            warnings: self.warnings.clone(),
            findings,
            ..Report::default()
        }
    }
}

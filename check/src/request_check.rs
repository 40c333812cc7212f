//! Checks that `explore` makes whenever it sees a named request: invariants over more than the page.

use std::path::PathBuf;
use std::time::Duration;

use domgym_env::duration::Time;
use domgym_env::network::RequestPattern;
use domgym_env::text::{printable, quote, shorten};
use domgym_env::{Env, Evidence, EvidenceSource, Session, Signal, SignalKind, Step};
use domgym_policy::Move;
use serde::Deserialize;

use crate::assertions::{
    Check, CheckResult, DecimalMark, Source, Variables, Verdict, environment_value, root,
};
use crate::error::Result;
use crate::evidence::{
    Capture, EvidenceContext, RawEvidence, Spec, Store, TraceHeader, Verification, new_trace_id,
};
use crate::yaml::Named;

/// What the place of such a finding begins with.
pub const PLACE: &str = "check: ";
/// Shorter than a scenario's, since a failing check waits this long each time that it is seen or replayed.
const EVIDENCE_LIMIT: Duration = Duration::from_secs(1);
const EVIDENCE_LENGTH: usize = 4000;

/// The configuration's `checks`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RequestChecks {
    pub list: Vec<RequestCheck>,
    pub folder: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "RequestCheckKeys")]
pub struct RequestCheck {
    name: String,
    when: RequestPattern,
    capture: Named<Capture>,
    verification: Verification,
    /// The environment variables that it uses.
    environment: Vec<String>,
    trace_header: Option<TraceHeader>,
    callback_port: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequestCheckKeys {
    name: String,
    when: String,
    #[serde(default)]
    capture: Named<Capture>,
    #[serde(default)]
    evidence: Named<Spec>,
    checks: Vec<Check>,
    within: Option<Time>,
    decimal: Option<DecimalMark>,
    trace_header: Option<TraceHeader>,
    callback_port: Option<u16>,
}

/// Makes the checks for one environment, all of whose steps must go through it.
#[derive(Default)]
pub struct RequestChecker {
    /// Each with what has been recorded for it, and what it captured before the last step.
    checks: Vec<(RequestCheck, EvidenceContext, Vec<RawEvidence>)>,
    header: TraceHeader,
    variables: Variables,
    /// About checks that could not be verified.
    pub warnings: Vec<String>,
}

impl TryFrom<RequestCheckKeys> for RequestCheck {
    type Error = String;

    fn try_from(keys: RequestCheckKeys) -> Result<Self, String> {
        let RequestCheckKeys { name, when, capture, trace_header, callback_port, .. } = keys;
        let within = keys.within.map_or(EVIDENCE_LIMIT, |time| time.0);
        let verification = Verification::new(keys.evidence, keys.checks, within, keys.decimal)?;
        if verification.checks.is_empty() {
            return Err("`checks` is empty".into());
        }
        if verification.has_callbacks() && callback_port.is_none() {
            return Err("a callback needs `callback_port`, the port that the app calls".into());
        }
        verification.refuse_as_location(capture.names())?;
        let known = || capture.names().chain(verification.evidence().map(|(name, _)| name)).chain(["trace"]);
        let used = capture.values().flat_map(Capture::names).chain(verification.names()).map(root);
        let unknown = used.filter(|name| known().all(|known| known != *name));
        let environment = unknown.map(|name| environment_value(name, known()).map(|_| name.to_owned()));
        let environment = environment.collect::<Result<_, _>>()?;
        Ok(Self {
            name,
            when: when.parse()?,
            capture,
            verification,
            environment,
            trace_header,
            callback_port,
        })
    }
}

impl RequestCheck {
    fn place(&self, check: &str) -> String {
        format!("{PLACE}{}: {check}", self.name)
    }

    fn signal(&self, result: &CheckResult, store: &Store, url: &str) -> Signal {
        let message = format!("{} does not hold: {}", quote(&self.name), result.message);
        let mut signal = Signal::new(SignalKind::Invariant, message, url, self.place(&result.check));
        for piece in result.evidence.iter().filter_map(|id| store.get(id)) {
            let source = match piece.source {
                Source::Database => EvidenceSource::Database,
                Source::Log => EvidenceSource::Log,
                Source::Api | Source::Download => EvidenceSource::Response,
                Source::Callback => EvidenceSource::Callback,
                Source::Mail => EvidenceSource::Mail,
                Source::Page | Source::Model => EvidenceSource::Page,
            };
            let content = format!("{}: {}\n\n{}", piece.name, piece.query, piece.raw.trim_end());
            let (time, content) = (piece.time.clone(), shorten(&content, EVIDENCE_LENGTH));
            signal.evidence.push(Evidence { source, time, content });
        }
        signal
    }
}

impl RequestChecker {
    /// It must come before `env` is reset.
    pub fn attach(RequestChecks { list, folder }: &RequestChecks, env: &mut Env) -> Result<Self> {
        let header = list.iter().find_map(|check| check.trace_header.clone()).unwrap_or_default();
        let (mut checker, mut requests) = (Self { header, ..Self::default() }, Vec::new());
        for check in list {
            checker.variables.import(&check.environment);
            checker.variables.add_secrets(&check.environment, env.session().secrets());
            let context = EvidenceContext::new(folder, check.callback_port)?;
            checker.checks.push((check.clone(), context, Vec::new()));
            requests.extend(check.verification.watched().chain([check.when.clone()]));
        }
        if !list.is_empty() {
            let downloads = list.iter().any(|check| check.verification.has_downloads());
            checker.header.watch(env.session_mut(), requests, downloads, &new_trace_id());
        }
        Ok(checker)
    }

    /// Takes a step, and adds a signal for each check that it makes fail.
    pub async fn step(&mut self, env: &mut Env, step: &Move) -> domgym_env::Result<Step> {
        self.before_step(env).await?;
        let mut step = match step {
            Move::Act(action) => env.step(*action).await?,
            Move::Replay(record) => env.replay(record).await?,
        };
        self.verify(env, &mut step).await.map_err(|error| domgym_env::Error::Task(error.message))?;
        Ok(step)
    }

    /// For a caller who takes a step itself, and then has it [verified](Self::verify).
    pub async fn before_step(&mut self, env: &mut Env) -> domgym_env::Result<()> {
        if self.checks.is_empty() || !env.is_running() {
            Ok(())
        } else {
            self.prepare(env.session_mut()).await
        }
    }

    /// Why it means nothing that the finding at `place` did not show, if that is one of a check.
    pub fn why_unverified(&self, place: &str) -> Option<String> {
        let is_its = |check: &RequestCheck| {
            check.verification.checks.iter().any(|it| check.place(&it.title()) == place)
        };
        match self.checks.iter().any(|(check, ..)| is_its(check)) {
            true => self.warnings.last().map(|warning| printable(warning)),
            false => place.starts_with(PLACE).then(|| "its check is not in the configuration".into()),
        }
    }

    /// Gives the next step a trace id of its own, and reads the page that it is taken on.
    async fn prepare(&mut self, session: &mut Session) -> domgym_env::Result<()> {
        // The answer to a slow request belongs with the page that sent it.
        let open = session.network().unanswered();
        let is_open =
            |request: &RequestPattern| open.iter().any(|(method, url)| request.matches(method, url));
        if self.checks.iter().any(|(check, ..)| is_open(&check.when)) {
            return Ok(());
        }
        let trace = new_trace_id();
        session.network().set_trace(&self.header.value(&trace));
        session.network().take_calls();
        for (check, context, captured) in &mut self.checks {
            context.restart(&trace, &mut self.variables);
            check.verification.mark_logs(context, &self.variables);
            captured.clear();
            for capture in check.capture.values() {
                captured.push(capture.take(session, &self.variables).await?);
            }
        }
        Ok(())
    }

    /// Runs the checks whose request `step` has made.
    pub async fn verify(&mut self, env: &mut Env, step: &mut Step) -> Result<()> {
        let calls = env.session_mut().network().take_calls();
        for (check, context, captured) in &mut self.checks {
            context.calls.extend(calls.iter().cloned());
            let is_due =
                calls.iter().any(|call| call.status < 400 && check.when.matches(&call.method, &call.url));
            if step.terminated || !is_due {
                continue;
            }
            let (mut variables, mut store) = (self.variables.clone(), Store::default());
            for (name, found) in check.capture.names().zip(captured.iter()) {
                let id = store.add(name, found, None, env.session().secrets())?;
                variables.set(name, found.to_variable(Some(id)));
            }
            let (name, url) = (quote(&check.name), &step.observation.view.page.url);
            for result in check.verification.run(env, context, &mut variables, &mut store, false).await? {
                match result.verdict {
                    Verdict::Passed | Verdict::Flaky => {}
                    Verdict::Failed => step.signals.push(check.signal(&result, &store, url)),
                    Verdict::Unverified => {
                        self.warnings.push(format!("the check {name} is unverified: {}", result.message));
                    }
                }
            }
        }
        Ok(())
    }
}

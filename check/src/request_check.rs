//! Checks that `explore` makes whenever it sees a named request: invariants over more than the page.

use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_env::network::{RequestPattern, Watch};
use domgym_env::text::{printable, quote, shorten};
use domgym_env::{Action, Env, Evidence, EvidenceSource, Record, Signal, SignalKind, Step};
use serde::Deserialize;

use crate::assertions::{Check, Facts, Judgement, Mark, Source, Template, Verdict};
use crate::duration::Time;
use crate::error::Result;
use crate::evidence::{Callbacks, Capture, Found, Inquiry, Scene, Spec, Store, TraceHeader, root};
use crate::scenario::{give_environment, keep_secrets, take_from_environment};
use crate::yaml::{Named, Spelled};

/// What the place of such a finding begins with.
pub const PLACE: &str = "check: ";
/// Shorter than a scenario's, since a failing check waits this long at each sighting and replay.
const EVIDENCE_LIMIT: Duration = Duration::from_secs(1);
const EVIDENCE_LENGTH: usize = 4000;

/// The configuration's `checks`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Audits {
    pub list: Vec<Audit>,
    pub folder: PathBuf,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Audit {
    name: String,
    when: RequestPattern,
    captures: Named<Capture>,
    inquiry: Inquiry,
    environment: Vec<String>,
    trace_header: Option<TraceHeader>,
    callback_port: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    name: String,
    when: String,
    #[serde(default)]
    capture: Named<Capture>,
    #[serde(default)]
    evidence: Named<Spec>,
    checks: Vec<Check>,
    within: Option<Time>,
    decimal: Option<Mark>,
    trace_header: Option<TraceHeader>,
    callback_port: Option<u16>,
}

/// Makes the checks for one environment, all of whose steps must go through it.
pub struct Auditor {
    audits: Audits,
    header: TraceHeader,
    facts: Facts,
    /// For each audit.
    scenes: Vec<Scene>,
    captured: Vec<Vec<Found>>,
    /// About checks that could not be verified.
    pub warnings: Vec<String>,
}

/// A step to take.
#[derive(Clone, Copy)]
pub enum Move<'a> {
    Act(Action),
    Replay(&'a Record),
}

crate::yaml::spelled!(Audit);

impl Spelled for Audit {
    type Written = Written;

    fn read(written: Written) -> Result<Self, String> {
        let Written { name, capture: captures, trace_header, callback_port, .. } = written;
        let within = written.within.map_or(EVIDENCE_LIMIT, |time| time.0);
        let inquiry = Inquiry::new(written.evidence, written.checks, within, written.decimal)?;
        if inquiry.checks.is_empty() {
            return Err("`checks` is empty".into());
        }
        if inquiry.has_callbacks() && callback_port.is_none() {
            return Err("a callback needs `callback_port`, the port that the app calls".into());
        }
        inquiry.refuse_places_from(captures.names())?;
        let known = || captures.names().chain(inquiry.evidence().map(|(name, _)| name)).chain(["trace"]);
        let used =
            captures.values().flat_map(Capture::templates).flat_map(Template::names).chain(inquiry.names());
        let mut environment = Vec::new();
        for name in used.map(root).filter(|name| known().all(|known| known != *name)) {
            take_from_environment(name, known(), &mut environment)?;
        }
        Ok(Self {
            name,
            when: written.when.parse()?,
            captures,
            inquiry,
            environment,
            trace_header,
            callback_port,
        })
    }
}

impl Audits {
    pub fn relative_to(self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self }
    }
}

impl Audit {
    fn place(&self, check: &str) -> String {
        format!("{PLACE}{}: {check}", self.name)
    }

    fn signal(&self, judged: &Judgement, store: &Store, url: &str) -> Signal {
        let message = format!("{} does not hold: {}", quote(&self.name), judged.message);
        let evidence = judged.evidence.iter().filter_map(|id| store.get(id)).map(|piece| Evidence {
            source: match piece.source {
                Source::Database => EvidenceSource::Database,
                Source::Log => EvidenceSource::Log,
                Source::Api => EvidenceSource::Response,
                Source::Callback => EvidenceSource::Callback,
                Source::Page | Source::Model => EvidenceSource::Page,
            },
            time: piece.time.clone(),
            content: shorten(
                &format!("{}: {}\n\n{}", piece.name, piece.query, piece.raw.trim_end()),
                EVIDENCE_LENGTH,
            ),
        });
        Signal {
            evidence: evidence.collect(),
            ..Signal::new(SignalKind::Invariant, message, url, self.place(&judged.check))
        }
    }
}

impl Auditor {
    /// It must come before `env` is reset.
    pub fn attach(audits: &Audits, env: &mut Env) -> Result<Self> {
        let header = audits.list.iter().find_map(|audit| audit.trace_header.clone()).unwrap_or_default();
        let (mut facts, mut scenes, mut requests) = (Facts::default(), Vec::new(), Vec::new());
        for audit in &audits.list {
            give_environment(&audit.environment, &mut facts);
            keep_secrets(&audit.environment, &facts, env);
            scenes.push(Scene::new(&audits.folder, audit.callback_port.map(Callbacks::on).transpose()?));
            requests.extend(audit.inquiry.watched().chain([audit.when.clone()]));
        }
        if !audits.list.is_empty() {
            env.session_mut().watch(Watch {
                requests,
                trace: Some((header.name().to_owned(), header.value(&Scene::draw_trace()))),
            });
        }
        let captured = vec![Vec::new(); scenes.len()];
        Ok(Self { audits: audits.clone(), header, facts, scenes, captured, warnings: Vec::new() })
    }

    /// Takes a step, and adds a signal for each check that it makes fail.
    pub async fn step(&mut self, env: &mut Env, step: Move<'_>) -> domgym_env::Result<Step> {
        // The answer to a slow request belongs with the page that sent it.
        if !self.scenes.is_empty()
            && env.is_running()
            && !self.audits.list.iter().any(|audit| {
                let open = env.session_mut().network().unanswered();
                open.iter().any(|(method, url)| audit.when.matches(method, url))
            })
        {
            self.prepare(env).await?;
        }
        let mut step = match step {
            Move::Act(action) => env.step(action).await?,
            Move::Replay(record) => env.replay(record).await?,
        };
        let calls = env.session_mut().network().take_calls();
        for ((audit, scene), captured) in self.audits.list.iter().zip(&mut self.scenes).zip(&self.captured) {
            scene.calls.extend(calls.iter().cloned());
            if step.terminated
                || !calls.iter().any(|call| call.status < 400 && audit.when.matches(&call.method, &call.url))
            {
                continue;
            }
            let (mut facts, mut store) = (self.facts.clone(), Store::default());
            let failed = |error: crate::error::Error| domgym_env::Error::Task(error.message);
            for (name, found) in audit.captures.names().zip(captured) {
                facts.set(name, found.fact(Some(store.add(name, found, None, env).map_err(failed)?)));
            }
            for judged in
                audit.inquiry.hold(env, scene, &mut facts, &mut store, false).await.map_err(failed)?
            {
                match judged.verdict {
                    Verdict::Passed => {}
                    Verdict::Failed => {
                        step.signals.push(audit.signal(&judged, &store, &step.observation.view.page.url))
                    }
                    Verdict::Unverified => self.warnings.push(format!(
                        "the check {} is unverified: {}",
                        quote(&audit.name),
                        judged.message
                    )),
                }
            }
        }
        Ok(step)
    }

    /// Why it means nothing that the finding at `place` did not show, if that is one of a check.
    pub fn doubt_about(&self, place: &str) -> Option<String> {
        let list = self.audits.list.iter();
        let mut places =
            list.flat_map(|audit| audit.inquiry.checks.iter().map(|check| audit.place(&check.title())));
        match place.starts_with(PLACE) {
            true if places.any(|own| own == place) => self.warnings.last().map(|warning| printable(warning)),
            true => Some("its check is not in the configuration".into()),
            false => None,
        }
    }

    /// Gives the next step a trace id of its own, and reads the page that it is taken on.
    async fn prepare(&mut self, env: &mut Env) -> domgym_env::Result<()> {
        let trace = Scene::draw_trace();
        env.session_mut().network().set_trace(&self.header.value(&trace));
        env.session_mut().network().take_calls();
        for ((audit, scene), captured) in
            self.audits.list.iter().zip(&mut self.scenes).zip(&mut self.captured)
        {
            scene.renew(&trace, &mut self.facts);
            audit.inquiry.mark_logs(scene, &self.facts);
            captured.clear();
            for capture in audit.captures.values() {
                captured.push(capture.take(env, &self.facts).await?);
            }
        }
        Ok(())
    }
}

//! Gathers the evidence for some checks, in the order that its bindings need, and judges them.

use std::time::Duration;

use domgym_env::network::RequestPattern;
use domgym_env::{Env, Interaction, Wait};
use tokio::time::Instant;

use super::{Found, Scene, Spec, Store};
use crate::assertions::{Check, Facts, Judgement, Mark, Verdict};
use crate::error::Result;
use crate::yaml::Named;

const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, PartialEq)]
pub struct Inquiry {
    /// Each after those whose values it binds.
    evidence: Vec<(String, Spec)>,
    pub checks: Vec<Check>,
    /// For how long late evidence is polled for.
    pub within: Duration,
    pub decimal: Option<Mark>,
}

impl Inquiry {
    pub fn new(
        evidence: Named<Spec>,
        checks: Vec<Check>,
        within: Duration,
        decimal: Option<Mark>,
    ) -> Result<Self, String> {
        let (mut waiting, mut evidence) = (evidence.0, Vec::new());
        while !waiting.is_empty() {
            let is_ready = |(_, spec): &(String, Spec)| {
                spec.names().iter().all(|used| waiting.iter().all(|(name, _)| name != root(used)))
            };
            let Some(ready) = waiting.iter().position(is_ready) else {
                let names: Vec<_> = waiting.iter().map(|(name, _)| format!("`{name}`")).collect();
                return Err(format!("the evidence {} needs its own value, in a circle", names.join(", ")));
            };
            evidence.push(waiting.remove(ready));
        }
        let inquiry = Self { evidence, checks, within, decimal };
        inquiry.refuse_places_from(inquiry.evidence().map(|(name, _)| name))?;
        Ok(inquiry)
    }

    /// Fails if one of these values, which come from the app, would choose a file or a database.
    pub fn refuse_places_from<'a>(&self, values: impl Iterator<Item = &'a str>) -> Result<(), String> {
        for value in values {
            let uses_it = |(_, spec): &(&str, &Spec)| {
                spec.opens().is_some_and(|it| it.names().any(|used| root(used) == value))
            };
            if let Some((name, _)) = self.evidence().find(uses_it) {
                return Err(format!(
                    "`{name}` takes its file or database from `{value}`, but only a variable may choose that"
                ));
            }
        }
        Ok(())
    }

    pub fn evidence(&self) -> impl Iterator<Item = (&str, &Spec)> {
        self.evidence.iter().map(|(name, spec)| (name.as_str(), spec))
    }

    /// Every name that its evidence and checks use.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.evidence().flat_map(|(_, spec)| spec.names()).chain(self.checks.iter().flat_map(Check::names))
    }

    pub fn watched(&self) -> impl Iterator<Item = RequestPattern> {
        self.evidence().filter_map(|(_, spec)| spec.watched())
    }

    pub fn has_callbacks(&self) -> bool {
        self.evidence().any(|(_, spec)| spec.is_callback())
    }

    /// Notes how far each log has been written.
    pub fn mark_logs(&self, scene: &mut Scene, facts: &Facts) {
        let files: Vec<_> = self.evidence().filter_map(|(_, spec)| spec.log_file(scene, facts)).collect();
        files.into_iter().for_each(|file| scene.mark_log(file));
    }

    /// Polls until every check passes or the time is up, and stores what the last look found.
    ///
    /// With `runs_page`, the page goes on meanwhile, and so may make a request that is awaited.
    pub async fn hold(
        &self,
        env: &mut Env,
        scene: &mut Scene,
        facts: &mut Facts,
        store: &mut Store,
        runs_page: bool,
    ) -> Result<Vec<Judgement>> {
        let found = self.poll(env, scene, facts, runs_page).await?;
        for ((name, _), found) in self.evidence().zip(found) {
            facts.set(name, found.fact(Some(store.add(name, &found, None, env)?)));
        }
        let judge = |check: &Check| {
            let judged = check.judge(facts, self.decimal);
            Judgement {
                check: env.session().secrets().masked(&judged.check),
                message: env.session().secrets().masked(&judged.message),
                ..judged
            }
        };
        Ok(self.checks.iter().map(judge).collect())
    }

    /// What the last look found, in the order of [`evidence`](Self::evidence).
    pub async fn poll(
        &self,
        env: &mut Env,
        scene: &mut Scene,
        facts: &mut Facts,
        runs_page: bool,
    ) -> Result<Vec<Found>> {
        let deadline = Instant::now() + self.within;
        loop {
            if runs_page {
                scene.catch_up(env);
            }
            let mut found: Vec<Found> = Vec::new();
            for (name, spec) in self.evidence() {
                let one = spec.look(env, scene, facts, self.decimal).await;
                facts.set(name, one.fact(None));
                found.push(one);
            }
            let may_change = |check: &Check| {
                check.names().iter().any(|used| self.evidence().any(|(name, _)| name == root(used)))
            };
            let is_settled =
                |check| !may_change(check) || check.judge(facts, self.decimal).verdict == Verdict::Passed;
            let is_complete = || !self.checks.is_empty() || found.iter().all(|found| found.fields.is_ok());
            if (self.checks.iter().all(is_settled) && is_complete()) || Instant::now() >= deadline {
                return Ok(found);
            }
            match runs_page && env.is_running() {
                true => {
                    scene.signals.extend(env.perform(&Interaction::Wait(Wait::Pause(POLL))).await?.signals)
                }
                false => tokio::time::sleep(POLL).await,
            }
        }
    }
}

/// `order` for `order.total`.
pub fn root(reference: &str) -> &str {
    reference.split('.').next().unwrap_or_default()
}

//! Gathers the evidence for some checks, in the order that its bindings need, and evaluates them.

use std::time::Duration;

use domgym_env::network::RequestPattern;
use domgym_env::text::printable;
use domgym_env::{Env, Interaction, Wait, names_secret};
use tokio::time::Instant;

use super::{EvidenceContext, RawEvidence, Spec, Store};
use crate::assertions::{Check, CheckResult, DecimalMark, Variables, Verdict, placeholders, root};
use crate::error::Result;
use crate::yaml::Named;

const POLL: Duration = Duration::from_millis(200);

/// Checks, with the evidence that they need.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verification {
    /// Each after those whose values it binds.
    evidence: Vec<(String, Spec)>,
    pub checks: Vec<Check>,
    /// For how long late evidence is polled for.
    pub within: Duration,
    pub decimal: Option<DecimalMark>,
}

impl Verification {
    pub fn new(
        evidence: Named<Spec>,
        checks: Vec<Check>,
        within: Duration,
        decimal: Option<DecimalMark>,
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
        let verification = Self { evidence, checks, within, decimal };
        verification.refuse_as_location(verification.evidence().map(|(name, _)| name))?;
        Ok(verification)
    }

    /// Fails if one of these values, which come from the app, would choose a file or a database.
    pub fn refuse_as_location<'a>(&self, values: impl Iterator<Item = &'a str>) -> Result<(), String> {
        for value in values {
            let uses_it = |(_, spec): &(&str, &Spec)| {
                spec.opens().is_some_and(|it| placeholders(it).any(|used| root(used) == value))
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

    pub fn has_evidence(&self, reference: &str) -> bool {
        self.evidence().any(|(name, _)| name == root(reference))
    }

    pub fn watched(&self) -> impl Iterator<Item = RequestPattern> {
        self.evidence().filter_map(|(_, spec)| spec.watched())
    }

    pub fn has_callbacks(&self) -> bool {
        self.evidence().any(|(_, spec)| spec.is_callback())
    }

    pub fn has_mail(&self) -> bool {
        self.evidence().any(|(_, spec)| spec.is_mail())
    }

    pub fn has_downloads(&self) -> bool {
        self.evidence().any(|(_, spec)| spec.is_download())
    }

    /// The evidence among `names`, with all that it binds, each after what it needs.
    pub fn needed_for(&self, names: &[&str]) -> Vec<&(String, Spec)> {
        let (mut wanted, mut needed) = (Vec::from_iter(names.iter().map(|name| root(name))), Vec::new());
        for piece in self.evidence.iter().rev() {
            if wanted.contains(&piece.0.as_str()) {
                wanted.extend(piece.1.names().into_iter().map(root));
                needed.insert(0, piece);
            }
        }
        needed
    }

    /// Collects the evidence that a step with these `names` needs, unless an earlier step has. It is not collected again.
    pub async fn read(
        &self,
        names: &[&str],
        env: &mut Env,
        context: &mut EvidenceContext,
        variables: &mut Variables,
        limit: Duration,
    ) -> Result<Vec<(String, RawEvidence)>> {
        let due = self.needed_for(names).into_iter().filter(|(name, _)| !context.kept.contains(name));
        let due = Self {
            evidence: due.cloned().collect(),
            checks: Vec::new(),
            within: limit,
            decimal: self.decimal,
        };
        if due.evidence.is_empty() {
            return Ok(Vec::new());
        }
        let found = due.poll(env, context, variables, true).await?;
        context.kept.extend(found.iter().map(|(name, _)| name.clone()));
        Ok(found)
    }

    /// Notes how far each log has been written.
    pub fn mark_logs(&self, context: &mut EvidenceContext, variables: &Variables) {
        let files = self.evidence().filter_map(|(_, spec)| spec.log_file(variables));
        files.for_each(|file| context.mark_log(&file));
    }

    /// Polls until every check passes or the time is up, and stores what the last poll found.
    ///
    /// With `runs_page`, the page goes on meanwhile, and so may make a request that is awaited.
    pub async fn run(
        &self,
        env: &mut Env,
        context: &mut EvidenceContext,
        variables: &mut Variables,
        store: &mut Store,
        runs_page: bool,
    ) -> Result<Vec<CheckResult>> {
        let found = self.poll(env, context, variables, runs_page).await?;
        let secrets = env.session().secrets();
        for (name, found) in &found {
            variables.set(name, found.to_variable(Some(store.add(name, found, None, secrets)?)));
        }
        let evaluate = |check: &Check| {
            let result = check.evaluate(variables, self.decimal);
            let (check, message) = (secrets.masked(&result.check), secrets.masked(&result.message));
            tracing::info!("{}: {}: {}", printable(&check), result.verdict.name(), printable(&message));
            CheckResult { check, message, ..result }
        };
        Ok(self.checks.iter().map(evaluate).collect())
    }

    /// What the last poll found, in the order of [`evidence`](Self::evidence).
    pub async fn poll(
        &self,
        env: &mut Env,
        context: &mut EvidenceContext,
        variables: &mut Variables,
        runs_page: bool,
    ) -> Result<Vec<(String, RawEvidence)>> {
        let deadline = Instant::now() + self.within;
        loop {
            match runs_page {
                true => context.take_calls(env.session_mut()),
                false => context.downloads.extend(env.session_mut().network().take_downloads()),
            }
            let mut found: Vec<(String, RawEvidence)> = Vec::new();
            for (name, spec) in self.evidence().filter(|(name, _)| !context.kept.contains(*name)) {
                let one = spec.fetch(env.session_mut(), context, variables, self.decimal).await;
                variables.set(name, one.to_variable(None));
                // The session knows only the codes that it recognises itself.
                let is_secret =
                    |name: &str| names_secret(name) || name.contains("code") || name.contains("link");
                let extracted = one.fields.iter().flatten().filter(|_| spec.is_mail() && spec.has_pattern());
                for field in extracted.filter(|field| is_secret(name) || is_secret(&field.name)) {
                    field.values.iter().for_each(|code| env.session().secrets().add(&code.text));
                }
                found.push((name.to_owned(), one));
            }
            let may_change = |check: &Check| {
                check.names().iter().any(|used| self.has_evidence(used) && !context.kept.contains(root(used)))
            };
            let is_settled = |check| {
                !may_change(check) || check.evaluate(variables, self.decimal).verdict == Verdict::Passed
            };
            let is_complete =
                || !self.checks.is_empty() || found.iter().all(|(_, found)| found.fields.is_ok());
            if (self.checks.iter().all(is_settled) && is_complete()) || Instant::now() >= deadline {
                return Ok(found);
            }
            if runs_page && env.is_running() {
                context.signals.extend(env.perform(&Interaction::Wait(Wait::Pause(POLL))).await?.signals);
            } else {
                tokio::time::sleep(POLL).await;
            }
        }
    }
}

//! The skills that check and report. What a caller claims counts only as far as a check has found it so.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_env::text::{quote, shorten};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::{Browser, SkillContext};
use super::reply::{Code, Failure, Result, parse};
use crate::assertions::{Check, CheckResult, Verdict, is_name};
use crate::evidence::Verification;
use crate::output::HTML_FILE;
use crate::scenario::RunResult;
use crate::text::distinct;
use crate::yaml::Named;

const EVIDENCE_LIMIT: Duration = Duration::from_secs(5);
const MOST_CHECKS: usize = 20;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunChecks {
    /// Each is like {"equal": ["e2", "e3.total", {"value": "paid"}]}, {"sum": "e2 - e3 = e4"} or {"sequence": {"of": "e5", "is": ["new", "paid"]}}.
    #[schemars(with = "Vec<BTreeMap<String, Value>>")]
    checks: Vec<Value>,
    /// More evidence by name, awaited for 5 s, such as {"billed": {"api": "POST /orders", "path": "$.total"}} for a request that the page made, or {"stored": {"db": SOURCE, "sql": "select …"}}.
    #[schemars(with = "BTreeMap<String, BTreeMap<String, Value>>")]
    evidence: BTreeMap<String, Value>,
    /// A yes-or-no question about the screenshot, for the configured model. Its answer is only an opinion.
    question: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Checked {
    /// The worst of the checks'.
    pub verdict: Verdict,
    pub checks: Vec<CheckResult>,
    /// The model's answer to the question: yes or no.
    pub opinion: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    status: Claim,
    /// What was verified, in one sentence.
    text: String,
    /// Ids such as e3.
    #[serde(default)]
    evidence: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Claim {
    Pass,
    Fail,
    Note,
}

#[derive(Serialize, JsonSchema)]
pub struct Reported {
    /// A note is unverified.
    verdict: Verdict,
    file: String,
}

impl SkillContext {
    pub async fn check(&mut self, RunChecks { checks, evidence, question }: RunChecks) -> Result<Checked> {
        if (checks.is_empty() && question.is_none()) || checks.len().max(evidence.len()) > MOST_CHECKS {
            return Err(Failure::invalid(format!("give 1 to {MOST_CHECKS} `checks`, or a `question`")));
        }
        let checks: Vec<Check> = checks.iter().map(parse).collect::<Result<_>>()?;
        let specs = evidence.into_iter().map(|(name, keys)| Ok((name, self.spec(keys)?)));
        let specs = Named(specs.collect::<Result<_>>()?);
        let verification =
            Verification::new(specs, checks, EVIDENCE_LIMIT, None).map_err(Failure::invalid)?;
        let Browser { env, context, variables, store, .. } = self.browser.opened()?;
        let new_names = || verification.evidence().map(|(name, _)| name);
        if let Some(name) = new_names().find(|name| !is_name(name) || variables.get(name).is_some()) {
            return Err(Failure::invalid(format!("{} cannot name new evidence", quote(name))));
        }
        let is_known = |used: &&str| variables.get(used).is_some() || verification.has_evidence(used);
        if let Some(unknown) = verification.names().find(|used| !is_known(used)) {
            let hint = "name evidence by its id, such as e3; write a text as {\"value\": \"…\"}";
            return Err(Failure::invalid(format!("{} is no evidence", quote(unknown))).with_hint(hint));
        }
        // The new names hold for this call, and the ids for later ones too.
        let mut named = variables.clone();
        let mut checks = verification.run(env, context, &mut named, store, true).await?;
        named.stored().for_each(|(id, variable)| variables.set(id, variable.clone()));
        let Some(question) = question else { return Ok(self.record_checks(checks)) };

        let session = self.browser.running()?.env.session_mut();
        let (found, png) = self.llm.opinion(session, &question).await?;
        let check = session.secrets().masked(&question);
        let opinion =
            found.fields.iter().flatten().find_map(|field| Some(field.values.first()?.text.clone()));
        let answer = opinion.as_deref().unwrap_or("it gave none");
        let message = format!("a model's opinion, which decides nothing: {answer}");
        let evidence = vec![self.keep("opinion", &found, Some(&png))?];
        // Beside real checks it is only evidence, and must not hold back their verdict.
        if checks.is_empty() {
            checks.push(CheckResult { check, verdict: Verdict::Unverified, message, evidence });
        }
        Ok(Checked { opinion, ..self.record_checks(checks) })
    }

    /// Keeps the verdicts for `report`, and makes the worst of them the call's.
    pub fn record_checks(&mut self, checks: Vec<CheckResult>) -> Checked {
        let worst = checks.iter().max_by_key(|check| check.verdict);
        let verdict = worst.map_or(Verdict::Unverified, |check| check.verdict);
        let failure =
            |it: &CheckResult| Failure::new(Code::NotPassed, format!("{}: {}", verdict.name(), it.message));
        self.call.failure = worst.filter(|_| verdict != Verdict::Passed).map(failure);
        self.call.evidence =
            distinct(self.call.evidence.iter().chain(checks.iter().flat_map(|it| &it.evidence)));
        self.llm.plans.note_verdict(verdict == Verdict::Failed);
        self.check_results.extend(checks.iter().cloned());
        Checked { verdict, checks, opinion: None }
    }

    pub async fn report(&mut self, Report { status, text, evidence }: Report) -> Result<Reported> {
        let no_page = Failure::new(Code::NoPage, "no page has been opened");
        let Browser { env, store, folder, .. } = self.browser.0.as_ref().ok_or(no_page)?;
        if let Some(unknown) = evidence.iter().find(|id| store.get(id).is_none()) {
            return Err(Failure::refused(format!("there is no evidence {}", quote(unknown))));
        }
        let is_about = |check: &&CheckResult| check.evidence.iter().any(|id| evidence.contains(id));
        let checks: Vec<_> = self.check_results.iter().filter(is_about).cloned().collect();
        let verdict = verdict_for(status, &evidence, &checks)?;
        let message = checks.iter().find(|check| check.verdict == verdict).map(|check| check.message.clone());
        let message =
            if status == Claim::Note { Some("a note, which no check backs".into()) } else { message };
        self.report.planned += 1;
        self.report.scenarios.push(RunResult {
            name: shorten(&env.session().secrets().masked(&text), 500),
            url: env.session().page().url.clone(),
            verdict,
            message: message.filter(|_| verdict != Verdict::Passed),
            evidence: evidence.clone(),
            checks,
            ..RunResult::default()
        });
        self.report.complete(store.pieces());
        self.report.write(folder)?;
        self.call.evidence = evidence;
        Ok(Reported { verdict, file: folder.join(HTML_FILE).display().to_string() })
    }
}

/// The verdict that a claim may be entered with, given every check that has used any of its evidence.
fn verdict_for(claim: Claim, evidence: &[String], checks: &[CheckResult]) -> Result<Verdict> {
    let refuse = |cause: &str| {
        Err(Failure::refused(cause).with_hint("run check on the evidence first, or report a note"))
    };
    let with = |verdict| checks.iter().filter(move |check| check.verdict == verdict);
    let unchecked =
        evidence.iter().find(|id| with(Verdict::Passed).all(|check| !check.evidence.contains(id)));
    match (claim, with(Verdict::Failed).next(), unchecked) {
        (Claim::Note, ..) => Ok(Verdict::Unverified),
        _ if evidence.is_empty() => refuse("it cites no evidence"),
        (Claim::Fail, Some(_), _) => Ok(Verdict::Failed),
        (Claim::Fail, None, _) => refuse("no check has failed on that evidence"),
        // An easier check afterwards does not undo one that failed.
        (Claim::Pass, Some(failed), _) => {
            refuse(&format!("a check has failed on that evidence: {}", failed.message))
        }
        (Claim::Pass, None, Some(id)) => refuse(&format!("no check has passed on {id}")),
        (Claim::Pass, None, None) => Ok(Verdict::Passed),
    }
}

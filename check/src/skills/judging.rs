//! The skills that judge and report. What a caller claims counts only as far as a check has found it so.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_env::text::{quote, shorten};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bench::{Bench, Session};
use super::catalog::parse;
use super::reply::{Code, Failure};
use crate::assertions::{Check, Judgement, Verdict, is_name};
use crate::evidence::{Inquiry, root};
use crate::output::HTML_FILE;
use crate::scenario::{Played, page_of};
use crate::yaml::Named;

const EVIDENCE_LIMIT: Duration = Duration::from_secs(5);
const MOST_CHECKS: usize = 20;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Judge {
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
pub struct Judged {
    /// The worst of the checks'.
    pub verdict: Verdict,
    pub checks: Vec<Judgement>,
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

impl Bench {
    pub(super) async fn check(
        &mut self,
        Judge { checks, evidence, question }: Judge,
    ) -> Result<Judged, Failure> {
        if (checks.is_empty() && question.is_none()) || checks.len().max(evidence.len()) > MOST_CHECKS {
            return Err(Failure::invalid(format!("give 1 to {MOST_CHECKS} `checks`, or a `question`")));
        }
        let checks: Vec<Check> = checks.iter().map(parse).collect::<Result<_, _>>()?;
        let specs = evidence.into_iter().map(|(name, written)| Ok((name, self.sources.spec(written)?)));
        let specs = Named(specs.collect::<Result<_, Failure>>()?);
        let inquiry = Inquiry::new(specs, checks, EVIDENCE_LIMIT, None).map_err(Failure::invalid)?;
        let Session { env, scene, facts, store, .. } = self.opened()?;
        if let Some((name, _)) =
            inquiry.evidence().find(|(name, _)| !is_name(name) || facts.get(name).is_some())
        {
            return Err(Failure::invalid(format!("{} cannot name new evidence", quote(name))));
        }
        let is_known =
            |used: &&str| facts.get(used).is_some() || inquiry.evidence().any(|(name, _)| name == root(used));
        if let Some(unknown) = inquiry.names().find(|used| !is_known(used)) {
            let hint = "name evidence by its id, such as e3; write a text as {\"value\": \"…\"}";
            return Err(Failure::invalid(format!("{} is no evidence", quote(unknown))).with_hint(hint));
        }
        let mut named = facts.clone();
        let mut checks = inquiry.hold(env, scene, &mut named, store, true).await?;
        for fact in inquiry.evidence().filter_map(|(name, _)| named.get(name)) {
            fact.id.iter().for_each(|id| facts.set(id, fact.clone()));
        }
        let mut opinion = None;
        if let Some(question) = question {
            self.with_page()?;
            let Some(Session { env, .. }) = &mut self.session else { unreachable!("it has a page") };
            let (found, png) = self.assistant.opinion(env, &question).await?;
            let check = env.session().secrets().masked(&question);
            opinion = found
                .fields
                .iter()
                .flatten()
                .flat_map(|field| &field.values)
                .map(|it| it.text.clone())
                .next();
            let message = format!(
                "a model's opinion, which decides nothing: {}",
                opinion.as_deref().unwrap_or("it gave none")
            );
            let evidence = vec![self.keep("opinion", &found, Some(&png))?];
            // Beside real checks it is only evidence, and must not hold back their verdict.
            checks.extend(checks.is_empty().then_some(Judgement {
                check,
                verdict: Verdict::Unverified,
                message,
                evidence,
            }));
        }
        Ok(Judged { opinion, ..self.conclude_checks(checks) })
    }

    pub(super) fn conclude_checks(&mut self, checks: Vec<Judgement>) -> Judged {
        let worst = checks.iter().max_by_key(|check| check.verdict);
        let verdict = worst.map_or(Verdict::Unverified, |check| check.verdict);
        let failure = |check: &Judgement| {
            Failure::new(Code::NotPassed, format!("{}: {}", verdict.name(), check.message))
        };
        self.verdict = worst.filter(|_| verdict != Verdict::Passed).map(failure);
        for id in checks.iter().flat_map(|check| &check.evidence) {
            self.cited.extend((!self.cited.contains(id)).then(|| id.clone()));
        }
        self.assistant.note_verdict(verdict == Verdict::Failed);
        self.judgements.extend(checks.iter().cloned());
        Judged { verdict, checks, opinion: None }
    }

    pub(super) async fn report(
        &mut self,
        Report { status, text, evidence }: Report,
    ) -> Result<Reported, Failure> {
        let Some(Session { env, store, folder, .. }) = &self.session else {
            return Err(Failure::new(Code::NoPage, "no page has been opened"));
        };
        if let Some(unknown) = evidence.iter().find(|id| store.get(id).is_none()) {
            return Err(Failure::new(Code::Refused, format!("there is no evidence {}", quote(unknown))));
        }
        let is_about = |check: &&Judgement| check.evidence.iter().any(|id| evidence.contains(id));
        let checks: Vec<_> = self.judgements.iter().filter(is_about).cloned().collect();
        let verdict = grounds(status, &evidence, &checks).map_err(|cause| {
            Failure::new(Code::Refused, cause).with_hint("run check on the evidence first, or report a note")
        })?;
        let message = checks.iter().find(|check| check.verdict == verdict).map(|check| check.message.clone());
        let message =
            if status == Claim::Note { Some("a note, which no check backs".into()) } else { message };
        self.report.planned += 1;
        self.report.scenarios.push(Played {
            name: shorten(&env.session().secrets().masked(&text), 500),
            url: page_of(env)?.url.clone(),
            verdict,
            message: message.filter(|_| verdict != Verdict::Passed),
            evidence: evidence.clone(),
            checks,
            ..Played::default()
        });
        self.report.complete(store.pieces.clone());
        self.report.write(folder)?;
        self.cited = evidence;
        Ok(Reported { verdict, file: folder.join(HTML_FILE).display().to_string() })
    }
}

/// The verdict that a claim may be entered with, given every check that has judged any of its evidence.
fn grounds(claim: Claim, evidence: &[String], checks: &[Judgement]) -> Result<Verdict, String> {
    let with = |verdict| checks.iter().filter(move |check| check.verdict == verdict);
    let unjudged = evidence.iter().find(|id| with(Verdict::Passed).all(|check| !check.evidence.contains(id)));
    match (claim, with(Verdict::Failed).next(), unjudged) {
        (Claim::Note, ..) => Ok(Verdict::Unverified),
        _ if evidence.is_empty() => Err("it cites no evidence".into()),
        (Claim::Fail, Some(_), _) => Ok(Verdict::Failed),
        (Claim::Fail, None, _) => Err("no check has failed on that evidence".into()),
        // An easier check afterwards does not undo one that failed.
        (Claim::Pass, Some(failed), _) => {
            Err(format!("a check has failed on that evidence: {}", failed.message))
        }
        (Claim::Pass, None, Some(id)) => Err(format!("no check has passed on {id}")),
        (Claim::Pass, None, None) => Ok(Verdict::Passed),
    }
}

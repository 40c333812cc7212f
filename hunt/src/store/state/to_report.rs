//! Makes the report from the state of a run.

use std::time::{Duration, UNIX_EPOCH};

use domgym_check::error::Error;
use domgym_check::text::rounded;
use domgym_env::{Outcome, Signal};
use strum::VariantArray;
use url::Url;

use super::{Group, RunState};
use crate::store::event::{Invocation, Occurrence};
use crate::store::format::{
    DecisionSource, Durations, EndReason, Evidence, FORMAT, Finding, ReplayStatus, Report, ServerData,
    Shrinking, Variant,
};
use crate::store::trajectory::records;

impl RunState {
    /// The report as it stands, with nothing marked as known.
    pub fn report(&self, ended: Result<EndReason, &Error>) -> Report {
        let invocation = self.invocation.clone().unwrap_or_default();
        let mut evidence = Vec::new();
        let mut finding_of = |group| self.finding(group, &invocation, &mut evidence);
        let groups = self.groups.findings().chain(self.groups.suspicions());
        let (suspicions, mut findings): (_, Vec<_>) =
            groups.map(&mut finding_of).partition(Finding::is_suspicion);
        findings.sort_by_key(|finding| !finding.confirmed);
        let explored = findings.iter().filter(|finding| finding.confirmed && finding.count > 0);
        let first_fault = explored.map(|finding| finding.first_seen).min_by_key(|when| when.step);
        let stats = &self.stats;
        // Every key is always there, so that a reader needs no defaults.
        let decisions = DecisionSource::VARIANTS.iter().map(|source| (*source, 0));
        let outcomes = Outcome::ALL.iter().map(|outcome| (*outcome, 0));
        let mut report = Report {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            info: invocation.info,
            ended: ended.unwrap_or(EndReason::Error),
            error: ended.err().map(Error::to_string),
            stuck_at_login: self.login_wall.is_stuck(),
            unexplored: self.health.unexplored(self.now.step),
            limitations: Vec::new(),
            duration: Durations { exploring: self.now.seconds, confirming: rounded(self.replay_seconds) },
            steps: self.now.step,
            episodes: self.episodes,
            functions: stats.functions.len(),
            coverage: self.lines.coverage(),
            changed: self.lines.change_coverage(),
            states: stats.states.len(),
            routes: stats.routes.len(),
            controls: self.graph.controls(),
            writes: stats.writes.clone(),
            decisions: decisions.chain(stats.decisions.clone()).collect(),
            outcomes: outcomes.chain(stats.outcomes.clone()).collect(),
            diversity: stats.diversity(first_fault),
            warnings: self.warnings.clone(),
            findings,
            suspicions,
            ignored: self.ignored.clone(),
            retested: self.retested.clone(),
            evidence,
            timeline: stats.timeline(self.now, self.groups.finding_count()),
            graph: self.graph.map(),
            unreached: self.graph.unreached(),
            settings: invocation.settings,
        };
        self.health.limitations().for_each(|limitation| report.add_limitation(limitation));
        report
    }

    /// Also adds the finding's pieces to `evidence`.
    fn finding(&self, group: &Group, invocation: &Invocation, evidence: &mut Vec<Evidence>) -> Finding {
        let (settings, verdict, none) = (&invocation.settings, group.verdict.as_ref(), Occurrence::default());
        let signal = verdict.map_or(&group.signal, |verdict| &verdict.signal);
        let shown = verdict.map(|verdict| &verdict.shown).or(group.shortest()).unwrap_or(&none);
        let with_writes = verdict.and_then(|it| Some((it.with_writes.as_ref()?, it.minimal_with_writes)));
        let (steps, minimal) = with_writes.unwrap_or((&shown.steps, verdict.is_some_and(|it| it.minimal)));
        let is_finding = signal.is_finding();
        let replay = match verdict {
            Some(verdict) => verdict.replay,
            None if is_finding => ReplayStatus::Unfinished,
            None => ReplayStatus::NotTried,
        };
        let first_piece = evidence.len();
        evidence.extend(text_evidence(group, signal, &invocation.info.started));
        evidence.extend(verdict.into_iter().flat_map(|verdict| verdict.screenshots.clone()));
        let server = ServerData::of(settings);
        let is_kept = |at: &usize| server == ServerData::Live && verdict.is_some() && steps[*at].wrote;
        let last_explored = group.first.as_ref().and_then(|first| first.steps.last());
        let other_start = shown.start_page.checked_sub(1).and_then(|page| settings.start_pages.get(page));
        Finding {
            id: group.id.clone(),
            kind: signal.kind,
            message: signal.message.clone(),
            comparison: signal.comparison.as_deref().cloned(),
            exception: signal.exception.as_deref().cloned(),
            url: absolute(&settings.url, &signal.url),
            place: signal.place.clone(),
            stack: signal.stack.clone(),
            identity: group.identities.clone(),
            count: group.count,
            rate: Some(self.rates.overall(&group.id)).filter(|rate| is_finding && rate.shown > 0),
            first_seen: group.first_seen,
            state: last_explored.map(|step| self.graph.reported_state(step.from, None)),
            known: false,
            confirmed: replay == ReplayStatus::Reproduced,
            replay,
            start_page: shown.start_page,
            start_url: other_start.map_or(settings.url.clone(), |page| absolute(&settings.url, page)),
            seed: shown.seed,
            steps: records(steps),
            shortcut: (shown.steps.len() < steps.len()).then(|| records(&shown.steps)),
            variants: (group.first.iter().chain(&group.variants))
                .filter(|_| is_finding && !group.variants.is_empty())
                .map(|it| Variant { start_page: it.start_page, seed: it.seed, steps: records(&it.steps) })
                .collect(),
            shrinking: Shrinking {
                server,
                explored_steps: verdict.map_or(steps.len(), |verdict| verdict.explored_steps),
                replays: verdict.map_or(0, |verdict| verdict.replays),
                minimal,
                kept_writes: (0..steps.len().saturating_sub(1)).filter(is_kept).collect(),
            },
            evidence: evidence[first_piece..].iter().map(|piece| piece.id.clone()).collect(),
        }
    }
}

/// What was captured with `signal`, or else its page and message.
fn text_evidence(group: &Group, signal: &Signal, started: &str) -> impl Iterator<Item = Evidence> {
    let mut texts: Vec<_> =
        signal.evidence.iter().map(|it| (it.source.name(), it.time.clone(), it.content.clone())).collect();
    if texts.is_empty() {
        let started = humantime::parse_rfc3339(started).unwrap_or(UNIX_EPOCH);
        let time =
            humantime::format_rfc3339_millis(started + Duration::from_secs_f64(group.first_seen.seconds));
        texts.push(("page", time.to_string(), format!("{}\n{}", signal.url, signal.message)));
    }
    (1..).zip(texts).map(|(number, (source, time, content))| {
        let id = format!("{}-{number}", group.id);
        Evidence { id, source: source.into(), time, content: Some(content), picture: None }
    })
}

fn absolute(start: &str, address: &str) -> String {
    if address.contains("://") {
        return address.to_owned();
    }
    Url::parse(start).and_then(|start| start.join(address)).map_or_else(|_| address.to_owned(), String::from)
}

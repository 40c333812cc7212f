//! Makes the report from the ledger.

use domgym_check::error::Error;
use domgym_check::text::rounded;
use domgym_env::{Config, Outcome, Signal};
use url::Url;

use super::{Call, Entry, Ledger, Sighting};
use crate::store::format::{
    Decider, Durations, Ending, Evidence, FORMAT, Finding, Replay, Report, Server, Shrinking, Variant,
};
use crate::store::trajectory::records;

impl Ledger {
    /// The report as it stands, with nothing marked as known.
    pub fn report(&self, ended: Result<Ending, &Error>) -> Report {
        let Call { heading, settings, .. } = self.call.clone().unwrap_or_default();
        let mut evidence = Vec::new();
        let mut reported = |entry: &Entry| Finding {
            rate: Some(self.rates.overall(&entry.id))
                .filter(|rate| entry.signal.kind.is_finding() && rate.shown > 0),
            state: first_state(entry).map(|state| self.graph.distinct.of(state)),
            ..reported(entry, &settings, &heading.started, &mut evidence)
        };
        let mut findings: Vec<_> = self.entries.findings().map(&mut reported).collect();
        let suspicions = self.entries.suspicions().into_iter().map(reported).collect();
        findings.sort_by_key(|finding| !finding.confirmed);
        let explored = findings.iter().filter(|finding| finding.confirmed && finding.count > 0);
        let first_fault = explored.map(|finding| finding.first_seen).min_by_key(|when| when.step);
        let measures = &self.measures;
        // Every key is always there, so that a reader needs no defaults.
        let decisions = Decider::ALL.into_iter().map(|source| (source, 0));
        let outcomes = Outcome::ALL.iter().map(|outcome| (*outcome, 0));
        let mut report = Report {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            heading,
            ended: ended.unwrap_or(Ending::Error),
            error: ended.err().map(Error::to_string),
            stuck_at_login: self.gate.is_stuck(),
            unexplored: self.usage.unexplored(self.now.step),
            hindrances: Vec::new(),
            duration: Durations { exploring: self.now.seconds, confirming: rounded(self.replaying) },
            steps: self.now.step,
            episodes: self.episodes,
            functions: measures.functions.len(),
            states: measures.states.len(),
            routes: measures.routes.len(),
            controls: self.graph.controls(),
            writes: measures.writes.clone(),
            decisions: decisions.chain(measures.decisions.clone()).collect(),
            outcomes: outcomes.chain(measures.outcomes.clone()).collect(),
            diversity: measures.diversity(first_fault),
            warnings: self.warnings.clone(),
            findings,
            suspicions,
            ignored: self.ignored.clone(),
            rechecked: self.rechecked.clone(),
            evidence,
            timeline: measures.timeline(self.now, self.entries.finding_count()),
            graph: self.graph.reported(),
            unreached: self.graph.unreached(),
            settings,
        };
        self.usage.hindrances().for_each(|hindered| report.note(hindered));
        report
    }
}

/// Adds the entry's pieces to `evidence`.
fn reported(entry: &Entry, settings: &Config, started: &str, evidence: &mut Vec<Evidence>) -> Finding {
    let (verdict, nothing) = (entry.verdict.as_ref(), Sighting::default());
    let Signal { kind, message, url, place, stack, evidence: captured, .. } =
        verdict.map_or(&entry.signal, |verdict| &verdict.signal).clone();
    let shown = verdict.map(|verdict| &verdict.shown).or(entry.briefest()).unwrap_or(&nothing);
    let with_writes = verdict.and_then(|verdict| verdict.with_writes.as_ref());
    let trail = with_writes.unwrap_or(&shown.trail);
    let replay = match verdict {
        Some(verdict) => verdict.replay,
        None if kind.is_finding() => Replay::Unfinished,
        None => Replay::NotTried,
    };

    let mut texts: Vec<_> =
        captured.into_iter().map(|piece| (piece.source.name(), piece.time, piece.content)).collect();
    if texts.is_empty() {
        let time = humantime::parse_rfc3339(started).unwrap_or(std::time::UNIX_EPOCH)
            + std::time::Duration::from_secs_f64(entry.first_seen.seconds);
        texts.push(("page", humantime::format_rfc3339_millis(time).to_string(), format!("{url}\n{message}")));
    }
    let first = evidence.len();
    evidence.extend((1..).zip(texts).map(|(number, (source, time, content))| Evidence {
        id: format!("{}-{number}", entry.id),
        source: source.into(),
        time,
        content: Some(content),
        picture: None,
    }));
    evidence.extend(verdict.into_iter().flat_map(|verdict| verdict.pictures.clone()));

    let server = Server::of(settings);
    let earlier = &trail[..trail.len().saturating_sub(1)];
    let is_kept = |position: &usize| server == Server::Live && verdict.is_some() && earlier[*position].wrote;
    Finding {
        id: entry.id.clone(),
        kind,
        message,
        url: in_full(&settings.url, &url),
        place,
        stack,
        identity: entry.identities.clone(),
        count: entry.count,
        rate: None,
        first_seen: entry.first_seen,
        state: first_state(entry),
        known: false,
        confirmed: replay == Replay::Reproduced,
        replay,
        start_page: shown.start_page,
        start_url: match shown.start_page.checked_sub(1).and_then(|page| settings.start_pages.get(page)) {
            Some(page) => in_full(&settings.url, page),
            None => settings.url.clone(),
        },
        seed: shown.seed,
        steps: records(trail),
        shortcut: (shown.trail.len() < trail.len()).then(|| records(&shown.trail)),
        variants: (entry.first.iter().chain(&entry.others))
            .filter(|_| kind.is_finding() && !entry.others.is_empty())
            .map(|it| Variant { start_page: it.start_page, seed: it.seed, steps: records(&it.trail) })
            .collect(),
        shrinking: Shrinking {
            server,
            explored_steps: verdict.map_or(trail.len(), |verdict| verdict.explored_steps),
            replays: verdict.map_or(0, |verdict| verdict.replays),
            minimal: verdict.is_some_and(|verdict| {
                if with_writes.is_some() { verdict.minimal_with_writes } else { verdict.minimal }
            }),
            kept_writes: (0..earlier.len()).filter(is_kept).collect(),
        },
        evidence: evidence[first..].iter().map(|piece| piece.id.clone()).collect(),
    }
}

fn first_state(entry: &Entry) -> Option<u32> {
    entry.first.as_ref().and_then(|first| first.trail.last()).map(|last| last.from)
}

fn in_full(start: &str, address: &str) -> String {
    if address.contains("://") {
        return address.to_owned();
    }
    Url::parse(start).and_then(|start| start.join(address)).map_or_else(|_| address.to_owned(), String::from)
}

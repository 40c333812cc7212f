//! Replays a finding of an earlier run, to see whether its bug is fixed.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::ignore::Ignore;
use domgym_check::settings::Settings;
use domgym_env::text::{printable, shorten};
use domgym_env::{Clock, Label, Match, Signal, SignalKind, local_part};

use super::baseline::Baseline;
use super::replay::{Bug, Replay, Replayer, Wanted};
use super::validity::NormalBehaviour;
use super::{Triage, group};
use crate::progress::Progress;
use crate::store::event::{Event, Occurrence, Verdict};
use crate::store::folder::RunFolder;
use crate::store::format::{Finding, FixStatus, Rate, Report, Retested, Shrinking, Variant};
use crate::store::trajectory::{Location, Transition};

const MESSAGE_LENGTH: usize = 200;

/// Retests the findings of a finished run, outside any run of its own.
pub struct Retester<'a> {
    replayer: Replayer,
    known: KnownBugs<'a>,
}

/// The bugs that may show in a replay, and say nothing about the one that is retested.
#[derive(Clone, Copy)]
pub(crate) struct KnownBugs<'a> {
    /// Those of the earlier run.
    pub findings: &'a [Finding],
    pub baseline: &'a Baseline,
    pub ignore: &'a Ignore,
}

/// What replays say of a finding.
pub struct Retest {
    pub status: FixStatus,
    /// How the steps fail now, or why they could not be followed.
    pub detail: Option<String>,
    pub rate: Rate,
    replay: Replay,
    /// What showed in place of the bug.
    other: Option<Signal>,
    /// The finding with the steps of another caller, if those decided.
    variant: Option<Finding>,
}

impl Retest {
    /// Those of the last step that was taken.
    pub(crate) fn last_signals(&self) -> &[Signal] {
        &self.replay.last_signals
    }

    /// Why the app was unavailable, if it was.
    pub(crate) fn outage(&self) -> Option<&str> {
        self.replay.invalid.as_deref()
    }
}

impl<'a> Retester<'a> {
    pub fn new(
        settings: &Settings,
        report: &'a Report,
        baseline: &'a Baseline,
        ignore: &'a Ignore,
    ) -> Result<Self> {
        // The server may hold the values of the last replay, so these are drawn anew.
        let mut replayer =
            Replayer::new(&settings.env, &settings.request_checks, Clock::Real, rand::random())?;
        replayer.normal = NormalBehaviour::of(report);
        Ok(Self { replayer, known: KnownBugs { findings: &report.findings, baseline, ignore } })
    }

    pub async fn retest(&mut self, finding: &Finding) -> Result<Retest> {
        retest(&mut self.replayer, finding, self.known).await
    }

    pub async fn close(mut self) {
        self.replayer.close().await;
    }
}

impl Triage {
    /// Stores what became of each of `findings`. One whose steps still fail is a confirmed finding of this run.
    pub(crate) async fn retest(
        &mut self,
        folder: &mut RunFolder,
        findings: &[Finding],
        known: KnownBugs<'_>,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        for (done, finding) in findings.iter().enumerate() {
            progress.finding("rechecking", done, findings.len());
            let status = self.retest_one(folder, finding, known).await?;
            self.store_warnings(folder)?;
            progress.line(&format!("  {}: {}", status.words(), printable(&shorten(&finding.message, 100))));
        }
        Ok(())
    }

    async fn retest_one(
        &mut self,
        folder: &mut RunFolder,
        finding: &Finding,
        known: KnownBugs<'_>,
    ) -> Result<FixStatus> {
        let Retest { status, mut replay, other, mut rate, variant, .. } =
            retest(&mut self.real, finding, known).await?;
        let finding = variant.as_ref().unwrap_or(finding);
        // The app was down, so the finding is left for a resumed run.
        if status == FixStatus::NotFollowed && replay.invalid.is_some() {
            return Ok(status);
        }
        if let Some(other) = other.filter(|other| status == FixStatus::Changed && other.kind.is_finding()) {
            let bug = Bug { wanted: Wanted::OfThisRun(&[other.identity()]), ..Bug::earlier(finding) };
            (replay, rate) =
                (self.real.replay_with_screenshots(bug, &finding.steps).await?, Rate::HIT + Rate::HIT);
        } else {
            rate = rate + finding.rate.unwrap_or_default();
        }
        // The run must not pass, and has no finding to fail with. So this one too is left for a resumed run.
        if status == FixStatus::Changed && replay.signal.is_none() {
            return Ok(status);
        }
        // Its code may have moved. It is stored under its new identity, which exploring will meet.
        if let Some(signal) = &replay.signal
            && let Some(new) =
                group::assign(&folder.state.groups, signal, known.baseline).filter(|it| it.is_new)
        {
            let mut verdict = inherited_verdict(Verdict::new(&new.id, signal), finding, status);
            verdict.set_reproduced(signal, &replay, folder)?;
            folder.record(Event::Verdict(Box::new(verdict)))?;
            folder.record(Event::ReplayRate(new.id, rate))?;
        }
        let (identity, Finding { id, kind, message, .. }) = (finding.identities(), finding.clone());
        folder.record(Event::Retested(Retested { id, kind, message, identity, result: status }))?;
        Ok(status)
    }
}

/// Completes `verdict` with the shrinking that the earlier run did.
fn inherited_verdict(verdict: Verdict, finding: &Finding, status: FixStatus) -> Verdict {
    let Finding { start_page, seed, steps, shrinking, .. } = finding;
    let step = |(position, record)| {
        let wrote = shrinking.kept_writes.contains(&position);
        Transition { record: Arc::clone(record), from: 0, to: Location::default(), wrote }
    };
    let has_writes = finding.shortcut.is_some() || !shrinking.kept_writes.is_empty();
    let minimal = shrinking.minimal && status == FixStatus::StillThere;
    Verdict {
        shown: Occurrence { start_page: *start_page, seed: *seed, steps: Vec::new() },
        with_writes: has_writes.then(|| steps.iter().enumerate().map(step).collect()),
        explored_steps: steps.len(),
        replays: 1,
        minimal,
        minimal_with_writes: minimal,
        closed: true,
        ..verdict
    }
}

/// A bug counts as fixed only if the app was up, every step could be taken, and nothing else went wrong, in as
/// many tries as the bug's rate calls for.
///
/// That must hold for each of its callers, since a fix may be in one of them.
async fn retest(replayer: &mut Replayer, finding: &Finding, known: KnownBugs<'_>) -> Result<Retest> {
    let own = retest_steps(replayer, finding, known).await?;
    let variants = finding.variants.iter().filter(|_| own.status == FixStatus::Fixed);
    for Variant { start_page, seed, steps } in variants.cloned() {
        let shrinking = Shrinking::default();
        let variant = Finding { start_page, seed, steps, shortcut: None, shrinking, ..finding.clone() };
        let retest = retest_steps(replayer, &variant, known).await?;
        if retest.status != FixStatus::Fixed {
            let last = variant.steps.last().map_or("loading the start page", |step| &step.description);
            let detail =
                retest.detail.or(Some(printable(&format!("its own steps pass, but it shows after {last}"))));
            return Ok(Retest { detail, variant: Some(variant), ..retest });
        }
    }
    Ok(own)
}

async fn retest_steps(replayer: &mut Replayer, finding: &Finding, known: KnownBugs<'_>) -> Result<Retest> {
    // With no rate, all that is known is that it showed while exploring and in one replay.
    let (needed, mut rate) = (finding.rate.unwrap_or(Rate::HIT + Rate::HIT).tries_needed(), Rate::default());
    loop {
        let retest = retest_once(replayer, finding, known).await?;
        rate = rate + retest.rate;
        if retest.status != FixStatus::Fixed || rate.tries >= needed {
            tracing::info!("finding {}: {}; it showed in {rate}", finding.id, retest.status.words());
            return Ok(Retest { rate, ..retest });
        }
    }
}

async fn retest_once(replayer: &mut Replayer, finding: &Finding, known: KnownBugs<'_>) -> Result<Retest> {
    let bug = Bug::earlier(finding);
    replayer.checker.warnings.clear();
    let mut replay = replayer.replay_with_screenshots(bug, &finding.steps).await?;
    let mut other = known.other_failure(finding, &replay);
    let (mut unreached, blocked) = (why_unreached(finding, &replay), blocked_step(finding, &replay));
    if let Some(shortcut) = finding.shortcut.as_ref().filter(|_| replay.signal.is_none() && other.is_none()) {
        replay = replayer.replay_with_screenshots(bug, shortcut).await?;
        other = known.other_failure(finding, &replay);
        unreached = unreached.or(replay.invalid.clone());
    }
    let blocked = blocked.or_else(|| replayer.checker.why_unverified(&finding.place));
    let (status, rate, detail) = match (&replay.signal, unreached, &other, blocked) {
        (Some(_), ..) => (FixStatus::StillThere, Rate::HIT, None),
        (None, None, Some(other), _) => (FixStatus::Changed, Rate::default(), Some(describe(other))),
        (None, Some(why), ..) | (None, None, None, Some(why)) => {
            (FixStatus::NotFollowed, Rate::default(), Some(why))
        }
        (None, None, None, None) => (FixStatus::Fixed, Rate::MISS, None),
    };
    Ok(Retest { status, detail: detail.as_deref().map(printable), rate, replay, other, variant: None })
}

fn describe(other: &Signal) -> String {
    let has_place = other.identity().is_of_script() && !other.place.is_empty();
    let place = if has_place { format!(" at {}", other.place) } else { String::new() };
    let thrown = other.exception.as_ref().map(|it| format!(" for {} at {}", it.class, it.place()));
    let place = thrown.unwrap_or(place);
    format!("now {}: {}{place}", other.kind.name(), shorten(&other.message, MESSAGE_LENGTH))
}

/// The first step that could not be taken, and why.
fn blocked_step(finding: &Finding, replay: &Replay) -> Option<String> {
    let (position, why) = replay.blocked.as_ref()?;
    Some(format!("step {}, {}: {why}", position + 1, finding.steps.get(*position)?.description))
}

/// Why the replay cannot have reached the bug's code, though no step need have failed.
fn why_unreached(finding: &Finding, replay: &Replay) -> Option<String> {
    // Being refused is its fix.
    if finding.kind == SignalKind::Access {
        return replay.invalid.clone();
    }
    let is_unauthorized = |signal: &&Signal| answers(signal, finding, 401) || answers(signal, finding, 403);
    let refused = replay.all_signals.iter().find(is_unauthorized).filter(|_| !finding.is_suspicion());
    let (view, page) = (&replay.last_view, &replay.last_view.page);
    let was_redirected = local_part(&page.url) != local_part(&finding.url);
    // A click may well end on the login page, as one that logs out does.
    let ends_with_address = finding.steps.last().is_none_or(|step| step.is_visit());
    let end = match page.status {
        _ if ends_with_address && was_redirected && page.is_login_page() => {
            Some("it asks for a login".into())
        }
        _ if ends_with_address && page.text.is_empty() && page.controls.is_empty() => {
            Some("the page is empty".into())
        }
        Some(status @ (401 | 403)) if view.has(Label::ErrorPage) => {
            Some(format!("the page answers {status}"))
        }
        _ => None,
    };
    replay.invalid.clone().or(refused.map(|signal| signal.message.clone())).or(end)
}

/// Whether `signal` says that the finding's own request got this status.
fn answers(signal: &Signal, finding: &Finding, status: u16) -> bool {
    signal.place == finding.place && signal.message.ends_with(&format!("answered {status}"))
}

impl KnownBugs<'_> {
    /// The last thing that went wrong in `replay` which had not in the earlier run.
    fn other_failure(&self, finding: &Finding, replay: &Replay) -> Option<Signal> {
        let is_known = |signal: &Signal| {
            let identity = signal.identity();
            self.ignore.matching(signal.kind, &signal.message, &signal.place).is_some()
                || self.baseline.knows(&identity)
                || self.findings.iter().any(|other| other.id != finding.id && other.is(&identity))
        };
        // The same code may still throw, but count only as a suspicion now, as when another site failed too.
        let is_demoted = |signal: &Signal| {
            let thrown = Signal { kind: SignalKind::Exception, ..signal.clone() }.identity();
            signal.kind == SignalKind::ConsoleError
                && finding.identities().iter().any(|known| known.compare(&thrown) == Match::Same)
        };
        // A 404 is the right answer for a record that is not there, but not for a route.
        let names_record =
            finding.place.split('/').any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
        let has_lost_route = |signal: &Signal| {
            finding.kind == SignalKind::ServerError
                && (answers(signal, finding, 405)
                    || (answers(signal, finding, 404) && !names_record && signal.typed.is_empty()))
        };
        // What an experiment's oracle says of other things has had no control run.
        let is_failure = |it: &&Signal| {
            (it.is_finding() && it.comparison.is_none()) || is_demoted(it) || has_lost_route(it)
        };
        replay.all_signals.iter().filter(is_failure).rfind(|signal| !is_known(signal)).cloned()
    }
}

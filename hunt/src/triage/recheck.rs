//! Replays a finding of an earlier run, to see whether its bug is still there.

use domgym_check::error::Result;
use domgym_check::ignore::Ignore;
use domgym_env::text::{printable, shorten};
use domgym_env::{Label, Match, Signal, SignalKind, local_part};

use super::Judge;
use super::stage::{Bug, Stage, Take};
use crate::store::folder::RunFolder;
use crate::store::format::{Finding, Presence, Recheck, Shrinking, Variant};
use crate::store::rate::Rate;
use crate::store::state::{Event, Sighting, Verdict};
use crate::store::trajectory::{Footstep, Spot};
use crate::triage::baseline::Baseline;

const MESSAGE_LENGTH: usize = 200;

/// The bugs that may show in a replay, and say nothing about the one that is replayed.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    /// Those of the earlier run.
    pub findings: &'a [Finding],
    pub baseline: &'a Baseline,
    pub ignore: &'a Ignore,
}

/// What replays say of a finding.
pub struct Check {
    pub presence: Presence,
    /// How the steps fail now, or why they could not be followed.
    pub detail: Option<String>,
    pub rate: Rate,
    take: Take,
    /// What showed in place of the bug.
    other: Option<Signal>,
    /// The finding with the steps of another caller, if those decided.
    variant: Option<Finding>,
}

/// A bug counts as fixed only if the app was there, every step could be taken, and nothing else went wrong,
/// in as many tries as the bug's rate calls for.
///
/// That must hold for each of its callers, since a fix may be in one of them.
pub async fn check(stage: &mut Stage, finding: &Finding, expected: Expected<'_>) -> Result<Check> {
    let own = check_steps(stage, finding, expected).await?;
    for Variant { start_page, seed, steps } in
        finding.variants.iter().filter(|_| own.presence == Presence::Fixed).cloned()
    {
        let variant = Finding {
            start_page,
            seed,
            steps,
            shortcut: None,
            shrinking: Shrinking::default(),
            ..finding.clone()
        };
        let check = check_steps(stage, &variant, expected).await?;
        if check.presence != Presence::Fixed {
            let last = variant.steps.last().map_or("loading the start page", |step| &step.description);
            let detail =
                check.detail.or(Some(printable(&format!("its own steps pass, but it shows after {last}"))));
            return Ok(Check { detail, variant: Some(variant), ..check });
        }
    }
    Ok(own)
}

async fn check_steps(stage: &mut Stage, finding: &Finding, expected: Expected<'_>) -> Result<Check> {
    let mut rate = Rate::default();
    loop {
        let check = check_once(stage, finding, expected).await?;
        rate = match check.presence {
            Presence::StillThere => rate + Rate::HIT,
            Presence::Fixed => rate + Rate::MISS,
            Presence::Changed | Presence::NotFollowed => rate,
        };
        if check.presence != Presence::Fixed || rate.tries >= finding.tries_needed() {
            return Ok(Check { rate, ..check });
        }
    }
}

async fn check_once(stage: &mut Stage, finding: &Finding, expected: Expected<'_>) -> Result<Check> {
    let identities = finding.identities();
    let bug = Bug::of(finding, &identities);
    stage.auditor.warnings.clear();
    let mut take = stage.witness(bug, &finding.steps, None).await?;
    let mut other = expected.other_failure(finding, &take);
    let (mut absence, obstacle) = (absence_of_app(finding, &take), obstacle(finding, &take));
    if let Some(shortcut) = finding.shortcut.as_ref().filter(|_| take.signal.is_none() && other.is_none()) {
        take = stage.witness(bug, shortcut, None).await?;
        other = expected.other_failure(finding, &take);
        absence = absence.or(take.hindrance.clone());
    }
    let obstacle = obstacle.or_else(|| stage.auditor.doubt_about(&finding.place));
    let tell = |signal: &Signal| {
        let place = Some(&signal.place).filter(|place| signal.identity().is_of_script() && !place.is_empty());
        let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
        format!("now {}: {}{place}", signal.kind.name(), shorten(&signal.message, MESSAGE_LENGTH))
    };
    let (presence, detail) = match (&take.signal, absence, &other, obstacle) {
        (Some(_), ..) => (Presence::StillThere, None),
        (None, None, Some(other), _) => (Presence::Changed, Some(tell(other))),
        (None, Some(why), ..) | (None, None, None, Some(why)) => (Presence::NotFollowed, Some(why)),
        (None, None, None, None) => (Presence::Fixed, None),
    };
    Ok(Check {
        presence,
        detail: detail.as_deref().map(printable),
        rate: Rate::default(),
        take,
        other,
        variant: None,
    })
}

/// The first step that could not be taken, and why.
fn obstacle(finding: &Finding, take: &Take) -> Option<String> {
    let (position, why) = take.obstacle.as_ref()?;
    Some(format!("step {}, {}: {why}", position + 1, finding.steps.get(*position)?.description))
}

/// Why the replay cannot have reached the bug's code, though no step need have failed.
fn absence_of_app(finding: &Finding, take: &Take) -> Option<String> {
    let is_unauthorized = |signal: &&Signal| answers(signal, finding, 401) || answers(signal, finding, 403);
    let refused = take.seen.iter().find(is_unauthorized).filter(|_| finding.kind.is_finding());
    let end = take.last_view.as_ref().and_then(|view| {
        let (page, was_sent_away) = (&view.page, local_part(&view.page.url) != local_part(&finding.url));
        // A click may well end on the login page, as one that logs out does.
        let ends_with_address = finding.steps.last().is_none_or(|step| step.is_visit());
        match () {
            () if ends_with_address && was_sent_away && page.is_login_page() => {
                Some("it asks for a login".to_owned())
            }
            () if ends_with_address && page.text.is_empty() && page.controls.is_empty() => {
                Some("the page is empty".into())
            }
            () if view.has(Label::ErrorPage) && matches!(page.status, Some(401 | 403)) => {
                page.status.map(|status| format!("the page answers {status}"))
            }
            () => None,
        }
    });
    take.hindrance.clone().or(refused.map(|signal| signal.message.clone())).or(end)
}

/// Whether `signal` says that the finding's own request got this status.
fn answers(signal: &Signal, finding: &Finding, status: u16) -> bool {
    signal.place == finding.place && signal.message.ends_with(&format!("answered {status}"))
}

impl Expected<'_> {
    /// The last thing that went wrong in `take` which had not in the earlier run.
    fn other_failure(&self, finding: &Finding, take: &Take) -> Option<Signal> {
        let is_expected = |signal: &Signal| {
            let identity = signal.identity();

            self.ignore.matching(signal.kind, &signal.message, &signal.place).is_some()
                || self.baseline.knows(&identity)
                || self.findings.iter().any(|other| other.id != finding.id && other.is(&identity))
        };
        // The same code may still throw, and only be doubted now, as beside another site's failure.
        let is_demoted = |signal: &Signal| {
            let thrown = Signal { kind: SignalKind::Exception, ..signal.clone() }.identity();
            signal.kind == SignalKind::ConsoleError
                && finding.identities().iter().any(|known| known.compare(&thrown) == Match::Same)
        };
        // A 404 is the right answer for a record that is not there, but not for a route.
        let names_record =
            finding.place.split('/').any(|segment| segment.starts_with(|c: char| c.is_ascii_digit()));
        let is_unrouted = |signal: &Signal| {
            finding.kind == SignalKind::ServerError
                && (answers(signal, finding, 405)
                    || (answers(signal, finding, 404) && !names_record && signal.typed.is_empty()))
        };
        let mut failures =
            take.seen.iter().filter(|it| it.kind.is_finding() || is_demoted(it) || is_unrouted(it));
        failures.rfind(|signal| !is_expected(signal)).cloned()
    }
}

impl Judge {
    /// Stores what became of `finding`. If its steps still fail, that is a confirmed finding of this run.
    pub async fn recheck(
        &mut self,
        folder: &mut RunFolder,
        finding: &Finding,
        expected: Expected<'_>,
    ) -> Result<Presence> {
        let Check { presence, mut take, other, mut rate, variant, .. } =
            check(&mut self.real, finding, expected).await?;
        let finding = variant.as_ref().unwrap_or(finding);
        // The app was not there, so the finding is left for a resumed run.
        if presence == Presence::NotFollowed && take.hindrance.is_some() {
            return Ok(presence);
        }
        if let Some(other) = other.filter(|other| presence == Presence::Changed && other.kind.is_finding()) {
            let identities = [other.identity()];
            let bug = Bug { earlier: None, ..Bug::of(finding, &identities) };
            (take, rate) = (self.real.witness(bug, &finding.steps, None).await?, Rate::HIT + Rate::HIT);
        } else {
            rate = rate + finding.rate.unwrap_or_default();
        }
        // With no finding to show for it, the run must not pass, so this one too stays to be rechecked.
        if presence == Presence::Changed && take.signal.is_none() {
            return Ok(presence);
        }
        // Its code may have moved, and exploring must not take it for a second bug.
        let admitted = take
            .signal
            .as_ref()
            .and_then(|it| Some((it, folder.ledger.entries.admit(it, expected.baseline)?)));
        if let Some((signal, admission)) = admitted.filter(|(_, admission)| admission.is_new) {
            let mut verdict = Verdict::open(&admission.id, signal);
            verdict.shown =
                Sighting { start_page: finding.start_page, seed: finding.seed, trail: Vec::new() };
            verdict.take_on(signal, &take, folder)?;
            let Finding { steps, shrinking, .. } = finding;
            let kept = |(position, record): (usize, &_)| Footstep {
                record: std::sync::Arc::clone(record),
                from: 0,
                to: Spot::default(),
                wrote: shrinking.kept_writes.contains(&position),
            };
            let has_writes = finding.shortcut.is_some() || !shrinking.kept_writes.is_empty();
            verdict.with_writes = has_writes.then(|| steps.iter().enumerate().map(kept).collect());
            let minimal = shrinking.minimal && presence == Presence::StillThere;
            (verdict.minimal, verdict.minimal_with_writes) = (minimal, minimal);
            (verdict.explored_steps, verdict.replays, verdict.closed) = (steps.len(), 1, true);
            folder.record(Event::Judged(Box::new(verdict)))?;
            folder.record(Event::Rated(admission.id, rate))?;
        }
        let Finding { id, kind, message, .. } = finding.clone();
        folder.record(Event::Rechecked(Recheck {
            id,
            kind,
            message,
            identity: finding.identities(),
            result: presence,
        }))?;
        Ok(presence)
    }
}

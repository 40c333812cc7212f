//! The errors that users met, and whether each needs the others.

use std::time::Duration;

use domgym_check::error::Result;
use domgym_check::ignore::Ignore;
use domgym_check::text::counted;
use domgym_env::text::shorten;
use domgym_env::{Fault, Signal, SignalKind, local_part};
use itertools::Itertools;

use super::cast::Cast;
use super::format::Finding;
use super::log::{Log, Taken, Visit};
use super::replayer::Replayer;
use crate::progress::Progress;

const MOST_FINDINGS: usize = 50;
const MOST_OTHERS: usize = 8;
/// Of an error, and of the users who are replayed beside it.
const MOST_REPLAYED: usize = 2;
const TRIES_TOGETHER: usize = 2;
const LONGEST_DRAIN: Duration = Duration::from_secs(30);
const EVIDENCE_LENGTH: usize = 2000;
/// A step that ended so shortly before may have left something behind.
const SHORTLY: Duration = Duration::from_millis(200);

/// A step of a visit.
#[derive(Clone, Copy)]
struct Moment<'a> {
    visit: &'a Visit,
    index: usize,
}

impl<'a> Moment<'a> {
    fn step(self) -> &'a Taken {
        &self.visit.steps[self.index]
    }
}

/// One suspicion for each error, the commonest first.
pub fn seen(cast: &Cast, log: &Log, ignore: &Ignore) -> Vec<Finding> {
    let all = sightings(log).filter(|(_, it)| ignore.matching(it.kind, &it.message, &it.place).is_none());
    let groups = all.into_group_map_by(|(_, signal)| signal.fingerprint());
    let groups = groups.into_iter().sorted_by_key(|(id, all)| (usize::MAX - all.len(), id.clone()));
    let finding = |(_, all): (String, Vec<(Moment, &Signal)>)| {
        let (moment, signal) =
            all.iter().min_by_key(|(moment, _)| moment.index).expect("a group has a member");
        Finding {
            count: all.len(),
            verdict: "It was not replayed.".into(),
            persona: cast.group_of(moment.visit.user).name.clone(),
            steps: moment.visit.steps[..=moment.index].iter().map(|it| it.description().to_owned()).collect(),
            others: others(log, *moment).take(MOST_OTHERS).map(|it| describe(cast, it)).collect(),
            ..finding_of(signal)
        }
    };
    groups.take(MOST_FINDINGS).map(finding).collect()
}

/// One that is not confirmed, with no steps.
pub fn finding_of(signal: &Signal) -> Finding {
    let (confirmed, concurrent, count, verdict, persona, steps, others) = Default::default();
    let evidence = signal.evidence.iter().map(|it| shorten(&it.content, EVIDENCE_LENGTH)).collect();
    let (id, kind, message, url) =
        (signal.fingerprint(), signal.kind, signal.message.clone(), signal.url.clone());
    Finding {
        id,
        kind,
        message,
        url,
        confirmed,
        concurrent,
        count,
        verdict,
        persona,
        steps,
        others,
        evidence,
    }
}

/// Replays each with nobody else in the app, and if that is clean, beside those who were.
pub async fn confirm(
    cast: &Cast,
    log: &Log,
    findings: &mut [Finding],
    progress: &mut dyn Progress,
) -> Result<()> {
    let total = findings.len();
    // The app may still be working on the last requests of the load.
    let slowest = log.timings.iter().map(|(_, it)| it.latency).max().filter(|_| total > 0);
    tokio::time::sleep((2 * slowest.unwrap_or_default()).min(LONGEST_DRAIN)).await;
    for (done, finding) in findings.iter_mut().enumerate() {
        progress.finding("confirming", done, total);
        let own = sightings(log).filter(|(_, signal)| signal.fingerprint() == finding.id);
        let own = own.collect_vec();
        let in_company =
            own.iter().filter(|(moment, _)| others(log, *moment).next().is_some()).take(2).count();
        let own = own.into_iter().sorted_by_key(|(moment, _)| moment.index).take(MOST_REPLAYED).collect_vec();
        let mut clean = None;
        for (moment, signal) in own {
            match alone(cast, moment, signal).await? {
                Some(true) => (finding.confirmed, finding.concurrent) = (true, Some(false)),
                Some(false) => clean = clean.or(Some((moment, signal))),
                None => {}
            }
            if finding.confirmed {
                break;
            }
        }
        finding.verdict = match clean {
            _ if finding.confirmed => "It shows with one user too.".into(),
            None => "Its steps could not be taken again.".into(),
            Some((moment, signal)) if together(cast, log, moment, signal).await? => {
                (finding.confirmed, finding.concurrent) = (true, Some(true));
                "Its steps are clean alone, and show it again beside the other users'.".into()
            }
            Some((_, signal)) if log.machine.is_bottleneck && is_of_slowness(signal) => {
                "Its steps are clean alone, and this machine's overload may have caused it.".into()
            }
            Some(_) if in_company > 1 => {
                (finding.confirmed, finding.concurrent) = (true, Some(true));
                format!(
                    "It showed {} under load, and its steps are clean alone.",
                    counted(finding.count, "time")
                )
            }
            Some(_) => "It showed in no replay, nor twice while others were busy.".into(),
        };
    }
    Ok(())
}

/// The finding that the load has brought the app down, if it no longer lets a user in.
pub async fn outage(cast: &Cast, log: &Log) -> Result<Option<Finding>> {
    let answered = log.timings.iter().filter(|(_, it)| it.status.is_some_and(|status| status < 500));
    let (Some(last), Some(visit)) = (answered.map(|(_, it)| it.sent).max(), log.visits.first()) else {
        return Ok(None);
    };
    if log.failures.is_empty() {
        return Ok(None);
    }
    let cause = match Replayer::new(cast, visit.user, 0)?.arrive(visit).await {
        Err(error) if error.fault == Some(Fault::App) => error.message,
        _ => return Ok(None),
    };
    let seconds = last.duration_since(log.began).unwrap_or_default().as_secs();
    let busy = moments(log).filter(|it| it.step().began <= last).sorted_by_key(|it| it.step().began).rev();
    let signal = Signal::new(SignalKind::ServerError, "the app stopped answering under the load", "", "");
    Ok(Some(Finding {
        confirmed: true,
        verdict: format!(
            "Its last answer came after {seconds} s, and it was still down after the load: {cause}"
        ),
        others: busy.unique_by(|it| it.visit.user).take(MOST_OTHERS).map(|it| describe(cast, it)).collect(),
        ..finding_of(&signal)
    }))
}

fn describe(cast: &Cast, moment: Moment) -> String {
    let (user, step) = (moment.visit.user, moment.step());
    let place = if step.from.is_empty() { String::new() } else { format!(" on {}", local_part(&step.from)) };
    format!("user {} ({}): {}{place}", user + 1, cast.group_of(user).name, step.description())
}

fn is_of_slowness(signal: &Signal) -> bool {
    matches!(signal.kind, SignalKind::Hang | SignalKind::Crash | SignalKind::BlankPage)
}

fn moments(log: &Log) -> impl Iterator<Item = Moment<'_>> {
    log.visits.iter().flat_map(|visit| (0..visit.steps.len()).map(move |index| Moment { visit, index }))
}

fn sightings(log: &Log) -> impl Iterator<Item = (Moment<'_>, &Signal)> {
    moments(log).flat_map(|moment| moment.step().signals.iter().map(move |signal| (moment, signal)))
}

/// The steps of other users that had a request open meanwhile, those that wrote first.
fn others<'a>(log: &'a Log, own: Moment<'a>) -> impl Iterator<Item = Moment<'a>> {
    let (from, to) = (own.step().began - SHORTLY, own.step().ended);
    let open = log.timings.iter().filter(|(user, it)| {
        *user != own.visit.user && !it.is_asset && it.sent < to && it.sent + it.latency > from
    });
    let open = open.collect_vec();
    let has_sent = |moment: &Moment| {
        let Taken { began, ended, .. } = moment.step();
        open.iter().any(|(user, it)| *user == moment.visit.user && (*began..*ended).contains(&it.sent))
    };
    let distance = |step: &Taken| step.began.duration_since(from).unwrap_or_else(|early| early.duration());
    moments(log).filter(has_sent).sorted_by_key(|it| (it.step().writes.is_empty(), distance(it.step())))
}

/// Whether the error shows. `None` if its step is not reached.
///
/// The app's data stays as the load left it, since the steps may need what others have made.
async fn alone(cast: &Cast, moment: Moment<'_>, signal: &Signal) -> Result<Option<bool>> {
    let mut replayer = Replayer::new(cast, moment.visit.user, 0)?;
    replayer.arrive(moment.visit).await?;
    let mut is_followed = replayer.take(&moment.visit.records(moment.index)).await?;
    if !is_followed && !replayer.has_seen(signal) {
        is_followed =
            replayer.approach(moment.visit, moment.index).await? && take_last(&mut replayer, moment).await?;
    }
    Ok((is_followed || replayer.has_seen(signal)).then(|| replayer.has_seen(signal)))
}

async fn together(cast: &Cast, log: &Log, own: Moment<'_>, signal: &Signal) -> Result<bool> {
    let company =
        others(log, own).filter(|it| it.index > 0).unique_by(|it| it.visit.user).take(MOST_REPLAYED);
    let all = std::iter::once(own).chain(company).collect_vec();
    for _ in (0..TRIES_TOGETHER).filter(|_| all.len() > 1 && own.index > 0) {
        let mut ready = Vec::new();
        for moment in &all {
            let mut replayer = Replayer::new(cast, moment.visit.user, 0)?;
            if replayer.approach(moment.visit, moment.index).await? && !replayer.has_seen(signal) {
                ready.push((replayer, *moment));
            }
        }
        let steps = ready.iter_mut().map(|(replayer, moment)| take_last(replayer, *moment));
        futures_util::future::try_join_all(steps).await?;
        if ready.len() > 1 && ready.iter().any(|(replayer, _)| replayer.has_seen(signal)) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn take_last(replayer: &mut Replayer, moment: Moment<'_>) -> Result<bool> {
    replayer.take(moment.step().record.as_slice()).await
}

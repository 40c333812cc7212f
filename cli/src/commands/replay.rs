//! `domgym replay`: takes a run's findings again, and says which are still there.

use std::path::Path;

use domgym_check::error::{Error, Exit, Result};
use domgym_check::ignore::Ignore;
use domgym_check::paint::Paint;
use domgym_check::text::counted;
use domgym_env::SignalKind;
use domgym_env::text::{printable, quote, shorten};
use domgym_hunt::store::format::{Finding, Presence, Report};
use domgym_hunt::triage::baseline::Baseline;
use domgym_hunt::triage::{Check, Replayer};

use crate::config::Configuration;
use crate::terminal;

const MESSAGE_LENGTH: usize = 200;

/// Replays the finding whose id begins with `wanted`, or else every confirmed one.
pub async fn replay(
    folder: &Path,
    report: &Report,
    wanted: Option<&str>,
    Configuration { settings, run }: &Configuration,
) -> Result<Exit> {
    let (ignore, mut report) = (Ignore::new(&run.ignore)?, report.clone());
    let baseline = Baseline::load(run.baseline.as_deref(), false)?;
    // With no baseline at hand, what the run's own knew stands.
    if run.baseline.is_some() {
        baseline.mark(&mut report);
    }
    let findings = choose(&report, wanted)?;
    if findings.is_empty() {
        terminal::print(&format!(
            "{} has no confirmed findings.\n",
            printable(&folder.display().to_string())
        ))?;
        return Ok(Exit::Fine);
    }
    let mut replayer = Replayer::new(settings, &report, &baseline, &ignore)?;
    terminal::tell(&format!("Replaying {} on the real clock", counted(findings.len(), "finding")));
    let mut results = Vec::new();
    for finding in findings {
        let check = replayer.replay(finding).await?;
        // Whoever names a finding wants to know whether that one is fixed.
        let is_noise = ignore.matching(finding.kind, &finding.message, &finding.place).is_some();
        let is_accepted =
            (finding.known || is_noise) && wanted.is_none() && check.presence != Presence::Changed;
        terminal::print(&told(finding, &check, is_accepted))?;
        results.extend((!is_accepted).then_some(check.presence));
    }
    replayer.close().await;
    Ok(match () {
        () if results.contains(&Presence::StillThere) || results.contains(&Presence::Changed) => Exit::Failed,
        () if results.contains(&Presence::NotFollowed) => Exit::CouldNotRun,
        () => Exit::Fine,
    })
}

fn told(finding: &Finding, check: &Check, is_accepted: bool) -> String {
    let (paint, label) = (Paint::stdout(), format!("{:<12}", check.presence.words()));
    let label = match check.presence {
        Presence::Fixed => paint.good(label),
        Presence::StillThere | Presence::Changed if !is_accepted => paint.bad(label),
        _ => paint.caution(label),
    };
    let before = finding.rate.filter(|rate| rate.is_intermittent());
    let rate = match check.presence {
        Presence::StillThere if before.is_some() || check.rate.is_intermittent() => {
            Some(format!("it showed in {}", check.rate))
        }
        Presence::Fixed if before.is_some() => Some(format!("it showed in {}", check.rate)),
        _ => None,
    };
    let rate =
        rate.map(|now| now + &before.map(|rate| format!(", and in {rate} of the run")).unwrap_or_default());
    let detail =
        check.detail.clone().or(rate).map(|detail| format!("{:14}{detail}\n", "")).unwrap_or_default();
    let (id, message) =
        (paint.faint(printable(&finding.id)), printable(&shorten(&finding.message, MESSAGE_LENGTH)));
    let known = if is_accepted { " (known)" } else { "" };
    format!("{label}  {id}  {}: {message}{known}\n{detail}", finding.kind.name())
}

fn choose<'r>(report: &'r Report, wanted: Option<&str>) -> Result<Vec<&'r Finding>> {
    let Some(wanted) = wanted else {
        return Ok(report.findings.iter().filter(|finding| finding.confirmed).collect());
    };
    let all = report.findings.iter().chain(&report.suspicions);
    let matching: Vec<_> = all.filter(|finding| finding.id.starts_with(wanted)).collect();
    let ids: Vec<_> = report.findings.iter().take(10).map(|finding| finding.id.as_str()).collect();
    match matching[..] {
        [finding] if finding.kind == SignalKind::DeadControl => {
            Err(Error::usage("no single replay can tell that a control does nothing"))
        }
        [_] => Ok(matching),
        [] if ids.is_empty() => {
            Err(Error::usage(format!("the run has no finding {}, nor any other", quote(wanted))))
        }
        [] => Err(Error::usage(format!("the run has no finding {}", quote(wanted)))
            .with_hint(format!("give an id from its report: {}", ids.join(", ")))),
        _ => Err(Error::usage(format!("{} ids begin with {}", matching.len(), quote(wanted)))
            .with_hint("give more of it")),
    }
}

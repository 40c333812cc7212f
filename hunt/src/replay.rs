//! `domgym replay`: takes a run's findings again, and says which are still there.

use std::path::Path;

use domgym_env::text::{printable, quote, shorten};
use domgym_env::{Clock, SignalKind};

use crate::baseline::Baseline;
use crate::error::{Error, Exit, Result};
use crate::ignore::Ignore;
use crate::judge::{Check, Expected, Stage, Usual, check};
use crate::report::{Finding, Presence, Report};
use crate::settings::Settings;
use crate::terminal::{self, Paint, counted};

const MESSAGE_LENGTH: usize = 200;

/// Replays the finding whose id begins with `wanted`, or else every confirmed one.
pub async fn replay(
    folder: &Path,
    report: &Report,
    wanted: Option<&str>,
    settings: &Settings,
) -> Result<Exit> {
    let (ignore, mut report) = (Ignore::new(&settings.run.ignore)?, report.clone());
    let baseline = Baseline::load(settings.run.baseline.as_deref(), false)?;
    // With no baseline at hand, what the run's own knew stands.
    if settings.run.baseline.is_some() {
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
    let expected = Expected { findings: &report.findings, baseline: &baseline, ignore: &ignore };
    // The server may hold the values of the last replay, so these are drawn anew.
    let mut stage = Stage::new(&settings.env, &settings.run.audits, Clock::Real, rand::random())?;
    stage.expect(Usual::of(&report));
    terminal::tell(&format!("Replaying {} on the real clock", counted(findings.len(), "finding")));
    let mut results = Vec::new();
    for finding in findings {
        let check = check(&mut stage, finding, expected).await?;
        // Whoever names a finding wants to know whether that one is fixed.
        let is_noise = ignore.matching(finding.kind, &finding.message, &finding.place).is_some();
        let is_accepted =
            (finding.known || is_noise) && wanted.is_none() && check.presence != Presence::Changed;
        terminal::print(&told(finding, &check, is_accepted))?;
        results.extend((!is_accepted).then_some(check.presence));
    }
    stage.close().await;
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

/// The start page `explored`, on the copy of the app at `given`. An address with a path stands as it is.
pub fn moved_to(explored: &str, given: &str) -> String {
    let after_scheme = given.split_once("://").map_or(given, |(_, rest)| rest).trim_end_matches('/');
    if after_scheme.contains(['/', '?', '#']) {
        return given.to_owned();
    }
    format!("{}{}", given.trim_end_matches('/'), domgym_env::local_part(explored))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_origin_keeps_the_start_pages_path() {
        let moved = |given| moved_to("http://localhost:1/shop?a=1", given);
        assert_eq!(moved("localhost:2"), "localhost:2/shop?a=1");
        assert_eq!(moved("http://localhost:2/"), "http://localhost:2/shop?a=1");
        assert_eq!(moved("http://localhost:2/store/"), "http://localhost:2/store/");
    }
}

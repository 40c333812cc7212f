//! Replays a finding of an earlier run, to see whether its bug is still there.

use domgym_env::text::printable;

use super::Judge;
use super::stage::{Bug, Stage, Take};
use crate::error::Result;
use crate::folder::RunFolder;
use crate::ledger::{Event, Sighting, Verdict};
use crate::report::{Finding, Presence, Recheck};
use crate::trail::{Footstep, Spot};

/// What a replay says of a finding.
pub struct Check {
    pub presence: Presence,
    /// Which step could not be taken, and why.
    pub obstacle: Option<String>,
    take: Take,
}

/// A bug that does not show counts as fixed only if the app was there, and every step could be taken.
pub async fn check(stage: &mut Stage, finding: &Finding) -> Result<Check> {
    let bug = Bug::of(finding);
    stage.auditor.warnings.clear();
    let mut take = stage.witness(bug, &finding.steps, None).await?;
    let obstacle = take.obstacle.clone().and_then(|(position, why)| {
        let step = finding.steps.get(position)?;
        Some(printable(&format!("step {}, {}: {why}", position + 1, step.description)))
    });
    // A step that found its control shows that the app was there, whatever its start page answered.
    let has_met_app = finding.steps.iter().any(|step| step.target.is_some());
    let obstacle = obstacle.or(take.turned_away.take().filter(|_| !has_met_app));
    if let Some(shortcut) = finding.shortcut.as_ref().filter(|_| take.signal.is_none()) {
        take = stage.witness(bug, shortcut, None).await?;
    }
    let obstacle = obstacle.or_else(|| stage.auditor.doubt_about(&finding.place));
    let presence = match (&take.signal, &obstacle) {
        (Some(_), _) => Presence::StillThere,
        (None, None) => Presence::Fixed,
        (None, Some(_)) => Presence::NotFollowed,
    };
    Ok(Check { presence, obstacle: obstacle.filter(|_| presence == Presence::NotFollowed), take })
}

impl Judge {
    /// Stores what became of `finding`. If it is still there, it is a confirmed finding of this run too.
    pub async fn recheck(&mut self, folder: &mut RunFolder, finding: &Finding) -> Result<Presence> {
        let Check { presence, take, .. } = check(&mut self.real, finding).await?;
        if let Some(signal) = &take.signal {
            // Its code may have moved, and exploring must not take it for a second bug.
            let mut verdict = Verdict::open(&signal.fingerprint(), signal);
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
            (verdict.minimal, verdict.minimal_with_writes) = (shrinking.minimal, shrinking.minimal);
            (verdict.explored_steps, verdict.replays, verdict.closed) = (steps.len(), 1, true);
            folder.record(Event::Judged(Box::new(verdict)))?;
        }
        let (id, kind, message) = (finding.id.clone(), finding.kind, finding.message.clone());
        folder.record(Event::Rechecked(Recheck { id, kind, message, result: presence }))?;
        Ok(presence)
    }
}

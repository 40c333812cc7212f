//! Before exploring, takes again the steps of an earlier run that came close to the changed lines.

use domgym_check::error::Result;
use domgym_policy::search::Scheduler;
use domgym_policy::{Decision, Move, Source};

use super::events::Recorder;
use super::{Exploration, Explorer};
use crate::coverage::Approach;
use crate::retry::is_final;
use crate::store::format::Steps;
use crate::store::trajectory::touched_page;

/// The rest of the budget is for exploring from where they have led.
const BUDGET_SHARE: f64 = 0.5;
/// One step may be of no use any more, as for a banner that has gone.
const MAX_BLOCKED: usize = 2;

/// An episode, and how many steps it has taken.
type Episode = (Scheduler, usize);

impl Explorer {
    pub(super) async fn approach_changes(
        &mut self,
        approaches: Vec<Approach>,
        run: &Exploration<'_>,
    ) -> Result<()> {
        let (mut episode, mut taken): (Option<Episode>, Vec<Steps>) = Default::default();
        let (max_steps, start_pages) =
            (self.env.config().max_steps as usize, self.env.config().start_pages.len());
        for Approach { path, lines, start_page, steps } in approaches {
            if run.spent_share() >= BUDGET_SHARE {
                break;
            }
            if taken.contains(&steps) || run.state().lines.has_run(&path, &lines) {
                continue;
            }
            let can_go_on = |(_, length): &Episode| start_page.is_none() && length + steps.len() <= max_steps;
            let begun = match episode.take().filter(|it| self.env.is_running() && can_go_on(it)) {
                Some(running) => running,
                None => self.begin_approach(start_page.unwrap_or(0).min(start_pages), run).await?,
            };
            let reason = format!("an earlier run came close to the change in {path}:{lines} this way");
            episode = self.follow(&steps, &reason, begun, run).await?;
            taken.push(steps);
        }
        Ok(())
    }

    async fn begin_approach(&mut self, start_page: usize, run: &Exploration<'_>) -> Result<Episode> {
        let start = match self.start.take().filter(|start| start.start_page == start_page) {
            Some(start) => start,
            None => run.restart(&mut self.env, start_page, None).await?,
        };
        let scheduler = run.scheduler(self.env.config(), self.search, &start, None);
        Recorder { run, worker: 0, app: self.env.config().url.clone() }.start(&start, &scheduler)?;
        Ok((scheduler, 0))
    }

    /// `None` if the episode has failed.
    async fn follow(
        &mut self,
        steps: &Steps,
        reason: &str,
        (mut scheduler, mut length): Episode,
        run: &Exploration<'_>,
    ) -> Result<Option<Episode>> {
        let recorder = Recorder { run, worker: 0, app: self.env.config().url.clone() };
        let mut blocked = 0;
        for record in steps {
            if blocked == MAX_BLOCKED || run.spent().is_some() || !self.env.is_running() {
                break;
            }
            let action = Move::Replay(record.clone());
            let step = match run.await_step(self.checker.step(&mut self.env, &action)).await {
                Ok(step) => step,
                Err(error) if is_final(&error) => return Err(error.into()),
                Err(error) => {
                    tracing::info!("the way to a change is given up: {error}");
                    return Ok(None);
                }
            };
            self.checker.warnings.drain(..).try_for_each(|warning| run.warn(&warning))?;
            let decision =
                Decision { action, source: Source::Return, confidence: 1.0, reason: reason.into() };
            recorder.step(&step, decision, &mut scheduler)?;
            self.keep_snapshot(0, run, &step).await;
            blocked += usize::from(!touched_page(&step.record));
            length += 1;
        }
        Ok(Some((scheduler, length)))
    }
}

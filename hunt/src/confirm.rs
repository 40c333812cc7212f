//! Confirms findings by replaying them in a fresh episode on the real clock, and drops needless steps.

use std::sync::Arc;
use std::time::Duration;

use domgym_env::{Clock, Config, Env, Record, Signal};
use tokio::time::{Instant, timeout_at};

use crate::error::Result;
use crate::explore::restart;
use crate::findings::{Finding, Replay, Steps, touched_page};
use crate::progress::Progress;

/// Somewhere to take steps again.
pub trait Stage {
    /// Takes those of `steps` that can be taken, from the start page on, until the bug `id` shows.
    /// If it does, returns its signal and the steps taken.
    async fn perform(
        &mut self,
        id: &str,
        _start_page: usize,
        steps: &[Arc<Record>],
    ) -> Result<Option<(Signal, Steps)>>;
}

/// The app in a browser whose timers take their time, so that no bug is an effect of our clock.
pub struct RealClock {
    env: Env,
    seed: u64,
}

/// Replays `findings` for at most `time`, and updates each as it goes, so it may be dropped at any point.
///
/// Every finding gets its verdict before time is spent on shortening any.
pub async fn confirm(
    stage: &mut impl Stage,
    findings: &mut [Finding],
    time: Duration,
    progress: &mut Progress,
) -> Result<()> {
    let deadline = Instant::now() + time;
    let total = findings.len();
    // Short ones first: the time that they leave over goes to the long ones.
    let mut queue: Vec<_> = findings.iter_mut().collect();
    queue.sort_by_key(|finding| finding.steps.len());
    for (done, finding) in queue.iter_mut().enumerate() {
        progress.stage("confirming", done, total);
        timeout_at(deadline, reproduce(stage, finding)).await.unwrap_or(Ok(()))?;
    }
    queue.retain(|finding| finding.confirmed());
    queue.sort_by_key(|finding| finding.steps.len());
    let total = queue.len();
    for (done, finding) in queue.into_iter().enumerate() {
        progress.stage("shortening", done, total);
        timeout_at(deadline, shorten(stage, finding)).await.unwrap_or(Ok(()))?;
    }
    Ok(())
}

impl RealClock {
    pub fn new(explored: &Config, seed: u64) -> Result<Self> {
        let config = Config { clock: Clock::Real, coverage: false, ..explored.clone() };
        Ok(Self { env: Env::new(config)?, seed })
    }

    pub async fn close(&mut self) {
        self.env.close().await;
    }
}

impl Stage for RealClock {
    async fn perform(
        &mut self,
        id: &str,
        start_page: usize,
        steps: &[Arc<Record>],
    ) -> Result<Option<(Signal, Steps)>> {
        let wanted = |signals: Vec<Signal>| signals.into_iter().find(|signal| signal.fingerprint() == id);
        let mut taken = Steps::new();
        if let Some(signal) = wanted(restart(&mut self.env, start_page, Some(self.seed)).await?.signals) {
            return Ok(Some((signal, taken)));
        }
        for record in steps {
            let step = self.env.replay(record).await?;
            if touched_page(&step.record) {
                taken.push(step.record);
            }
            if let Some(signal) = wanted(step.signals) {
                return Ok(Some((signal, taken)));
            }
            if step.terminated || step.truncated {
                break;
            }
        }
        Ok(None)
    }
}

/// Tries the last step, then the last 4, the last 16 and so on: most bugs need little of what came before.
async fn reproduce(stage: &mut impl Stage, finding: &mut Finding) -> Result<()> {
    let steps = finding.steps.clone();
    let mut length = 1;
    while !attempt(stage, finding, &steps[steps.len().saturating_sub(length)..]).await? {
        if length >= steps.len() {
            finding.replay = Replay::NotReproduced;
            break;
        }
        length *= 4;
    }
    Ok(())
}

/// Drops runs of steps, long runs first, for as long as the bug still shows.
async fn shorten(stage: &mut impl Stage, finding: &mut Finding) -> Result<()> {
    let mut run = finding.steps.len() / 2;
    while run > 0 {
        // From the end backwards, so that a step is dropped before the one that made it possible.
        // The last step stays: it is the one that showed the bug.
        let mut end = finding.steps.len().saturating_sub(1);
        while end > 0 {
            let start = end.saturating_sub(run);
            let candidate = [&finding.steps[..start], &finding.steps[end..]].concat();
            attempt(stage, finding, &candidate).await?;
            end = start.min(finding.steps.len().saturating_sub(1));
        }
        run = (run / 2).min(finding.steps.len().div_ceil(2));
    }
    Ok(())
}

/// Replays `steps`. If the bug shows, the finding is confirmed, with the steps that were taken.
async fn attempt(stage: &mut impl Stage, finding: &mut Finding, steps: &[Arc<Record>]) -> Result<bool> {
    let Some(shown) = stage.perform(&finding.id, finding.start_page, steps).await? else { return Ok(false) };
    (finding.signal, finding.steps) = shown;
    finding.replay = Replay::Reproduced;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::findings::Findings;
    use crate::testing::{clicks, exception, letters};

    /// An app whose bug shows once these letters were clicked in order. It freezes at `!`.
    struct Needs<'a>(&'a str);

    impl Stage for Needs<'_> {
        async fn perform(
            &mut self,
            _id: &str,
            _start_page: usize,
            steps: &[Arc<Record>],
        ) -> Result<Option<(Signal, Steps)>> {
            let (mut missing, mut taken) = (self.0, 0);
            while !missing.is_empty() {
                let Some(step) = steps.get(taken) else { return Ok(None) };
                if step.description == "!" {
                    std::future::pending::<()>().await;
                }
                missing = missing.strip_prefix(&step.description).unwrap_or(missing);
                taken += 1;
            }
            Ok(Some((exception("bug"), steps[..taken].to_vec())))
        }
    }

    fn check(needed: &str, explored: &str, time: Duration) -> (Replay, String) {
        let mut findings = Findings::default();
        findings.add(exception("bug"), 0, &clicks(explored), Default::default());
        let (mut stage, mut progress) = (Needs(needed), Progress::hidden());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(confirm(&mut stage, findings.all_mut(), time, &mut progress)).unwrap();
        (findings.all()[0].replay, letters(&findings.all()[0].steps))
    }

    const AMPLE: Duration = Duration::from_secs(600);

    #[test]
    fn a_bug_of_the_start_page_needs_no_steps() {
        assert_eq!(check("", "", AMPLE), (Replay::Reproduced, "".into()));
        assert_eq!(check("", "abc", AMPLE), (Replay::Reproduced, "".into()));
    }

    #[test]
    fn what_does_not_show_again_keeps_its_steps_and_is_not_confirmed() {
        assert_eq!(check("z", "abcdef", AMPLE), (Replay::NotReproduced, "abcdef".into()));
    }

    #[test]
    fn running_out_of_time_is_no_verdict() {
        assert_eq!(check("z", "a!", Duration::from_millis(10)), (Replay::Unfinished, "a!".into()));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn only_the_needed_steps_are_left(explored in "[a-d]{0,30}X[a-d]{0,30}Y[a-dX]{0,30}Z") {
            prop_assert_eq!(check("XYZ", &explored, AMPLE), (Replay::Reproduced, "XYZ".into()));
        }
    }
}

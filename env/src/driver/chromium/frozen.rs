//! Tells a page that has frozen from one that a busy machine gives no time to run.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::system_info::GetProcessInfoParams;
use serde_json::Value;
use tokio::time::Instant;

use super::browser::{Browser, Halt};

/// A page that could have run for this long, and has answered nothing, has frozen.
pub(super) const FROZEN_AFTER: Duration = Duration::from_secs(5);
/// The last part of that time shows how much of it the page spent queueing for a core.
const SAMPLE: Duration = Duration::from_secs(1);
/// However busy the machine, the wait is at most this many times as long.
const MOST_STRETCH: f64 = 6.0;

impl Browser {
    /// Waits until `done` holds, or until the page counts as frozen, which gives false.
    pub(super) async fn wait_for_page(&mut self, done: impl Fn(&Self) -> bool) -> Result<bool, Halt> {
        let began = Instant::now();
        if self.wait_until(began + FROZEN_AFTER - SAMPLE, &done).await? {
            return Ok(true);
        }
        // This also shows that the browser still answers, and so can be believed about its page.
        let processes: Value = Box::pin(self.command_browser(&GetProcessInfoParams::default())).await?;
        let renderers = (processes["processInfo"].as_array().into_iter().flatten())
            .filter(|process| process["type"] == "renderer")
            .filter_map(|process| process["id"].as_u64());
        let before: Vec<_> = renderers.filter_map(|id| Some((id, time_queued(id)?))).collect();
        let sampled = Instant::now();
        if self.wait_until(sampled + SAMPLE, &done).await? {
            return Ok(true);
        }
        let queued = before.iter().filter_map(|(id, before)| time_queued(*id)?.checked_sub(*before)).max();
        self.wait_until(began + patience(queued.unwrap_or_default(), sampled.elapsed()), &done).await
    }
}

/// How long a process's main thread has been ready to run with no core to run on. Only Linux tells.
fn time_queued(process: u64) -> Option<Duration> {
    let figures = std::fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
    figures.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
}

fn patience(queued: Duration, sample: Duration) -> Duration {
    let running = 1.0 - queued.div_duration_f64(sample);
    FROZEN_AFTER.div_f64(running.max(1.0 / MOST_STRETCH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patience_grows_with_the_share_of_time_spent_queueing_up_to_a_limit() {
        let seconds = |queued| patience(Duration::from_millis(queued), SAMPLE).as_secs_f64().round();
        assert_eq!([0, 500, 750, 990, 1200].map(seconds), [5.0, 10.0, 20.0, 30.0, 30.0]);
    }
}

//! Sets up an experiment's [`Condition`], and lets go what it has held back.

use std::mem::take;

use chromiumoxide::cdp::browser_protocol::emulation::SetTimezoneOverrideParams;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Browser, Result, text};
use crate::action::Condition;

pub(super) async fn set_up(browser: &mut Browser, condition: &Condition) -> Result<()> {
    match condition {
        Condition::TimeZone(zone) => {
            browser.network.conditions.has_time_zone = true;
            browser.call_tab::<IgnoredAny>(&SetTimezoneOverrideParams::new(zone)).await?;
        }
        Condition::WithheldWrites => {
            browser.network.conditions.withholds = true;
            browser.network.conditions.withheld.clear();
        }
        // The session does the rest of these.
        Condition::Role(_) => browser.network.conditions.withholds = false,
        Condition::RepeatedWrite | Condition::RepeatedRead(_) => {}
        _ => browser.network.conditions.next = Some(condition.clone()),
    }
    Ok(())
}

/// Sends the requests that were held back, which the step then waits for.
pub(super) fn send_late_requests(browser: &mut Browser) {
    for (session, paused) in take(&mut browser.network.conditions.late) {
        browser.network.requests.set_awaited(text(&paused, "/networkId"), true);
        resume(browser, session, &paused);
    }
}

/// Makes a slow connection fast again.
pub(super) fn deliver_slow_answers(browser: &mut Browser) {
    if browser.network.conditions.is_slow() {
        browser.network.conditions.present = None;
    }
    for (session, paused) in take(&mut browser.network.conditions.slow) {
        resume(browser, session, &paused);
    }
}

fn resume(browser: &mut Browser, session: Option<String>, paused: &Value) {
    let Browser { network, connection, targets, log, access, .. } = browser;
    network.on_paused(connection, targets, log, *access, session.as_deref(), paused);
}

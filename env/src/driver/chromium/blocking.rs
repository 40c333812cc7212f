//! Blocks the app's writes to other origins without hiding its bugs. Such a call is first left unanswered,
//! so that whatever goes wrong meanwhile can't be of our making, and fails once the page has settled.

use std::time::Duration;

use tokio::time::Instant;

use super::browser::Browser;

/// A synchronous request holds the whole page, which then can't settle.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct HeldCalls {
    calls: Vec<Held>,
    until: Option<Instant>,
    /// Whether this step has let its calls fail. Later ones, such as retries, fail at once.
    have_failed: bool,
}

#[derive(Debug)]
struct Held {
    session: Option<String>,
    /// Its ids in the `Fetch` and the `Network` domain.
    paused: String,
    request: String,
}

impl HeldCalls {
    pub fn until(&self) -> Option<Instant> {
        self.until
    }

    pub fn has(&self, request: &str) -> bool {
        self.calls.iter().any(|held| held.request == request)
    }
}

impl Browser {
    pub(super) fn block_call(&mut self, session: Option<&str>, paused: String, request: &str) {
        let held = &mut self.log.held;
        held.calls.push(Held { session: session.map(str::to_owned), paused, request: request.to_owned() });
        held.until.get_or_insert_with(|| Instant::now() + LONGEST_HOLD);
        self.requests.set_awaited(request, false);
        if self.log.held.have_failed {
            self.fail_held_calls();
        }
    }

    /// Tells whether there were any.
    pub(super) fn fail_held_calls(&mut self) -> bool {
        let calls = std::mem::take(&mut self.log.held.calls);
        let has_any = self.log.held.until.take().is_some();
        self.log.held.have_failed |= has_any;
        for Held { session, paused, request } in calls {
            self.fail_request(session.as_deref(), paused);
            self.witness.thwart(&request, false);
            self.requests.set_awaited(&request, true);
        }
        has_any
    }
}

//! Blocks the app's writes to other origins without hiding its bugs. Such a call is first left unanswered,
//! so that whatever goes wrong meanwhile can't be of our making, and fails once the page has settled.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::fetch::FailRequestParams;
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use jiff::Timestamp;
use tokio::time::Instant;

use super::Traffic;
use crate::driver::chromium::protocol::Connection;

/// A synchronous request holds the whole page, which then can't settle.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct BlockedCalls {
    held: Vec<Held>,
    /// When the held calls fail at the latest.
    pub held_until: Option<Instant>,
    /// Whether this step has let its calls fail. Later ones, such as retries, fail at once.
    have_failed: bool,
    /// The requests that we have made fail since the last step ended.
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
struct Held {
    session: Option<String>,
    /// Its ids in the `Fetch` and the `Network` domain.
    paused: String,
    request: String,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub request: String,
    /// In milliseconds since 1970, as the times of exceptions are.
    pub time: f64,
    /// Whether it was a navigation, or went to the app itself.
    pub is_obstacle: bool,
}

impl BlockedCalls {
    pub fn begin_step(&mut self) {
        (self.held, self.held_until, self.have_failed) = Default::default();
    }

    pub fn is_held(&self, request: &str) -> bool {
        self.held.iter().any(|held| held.request == request)
    }

    /// Notes that we blocked a request. The app cannot be blamed for how it takes that.
    pub fn note(&mut self, request: &str, is_obstacle: bool) {
        let time = Timestamp::now().as_microsecond() as f64 / 1000.0;
        self.blocks.push(Block { request: request.to_owned(), time, is_obstacle });
    }
}

impl Traffic {
    pub fn hold_call(
        &mut self,
        connection: &mut Connection,
        session: Option<&str>,
        paused: String,
        request: &str,
    ) {
        self.blocked.held.push(Held {
            session: session.map(str::to_owned),
            paused,
            request: request.to_owned(),
        });
        self.blocked.held_until.get_or_insert_with(|| Instant::now() + LONGEST_HOLD);
        self.requests.set_awaited(request, false);
        if self.blocked.have_failed {
            self.fail_held_calls(connection);
        }
    }

    /// Lets the held calls fail, and tells whether there were any.
    pub fn fail_held_calls(&mut self, connection: &mut Connection) -> bool {
        let has_any = self.blocked.held_until.take().is_some();
        self.blocked.have_failed |= has_any;
        for Held { session, paused, request } in std::mem::take(&mut self.blocked.held) {
            abort(connection, session.as_deref(), paused);
            self.blocked.note(&request, false);
            self.requests.set_awaited(&request, true);
        }
        has_any
    }
}

/// An aborted navigation leaves the page as it was, where any other failure shows an error page.
pub(super) fn abort(connection: &mut Connection, session: Option<&str>, paused: String) {
    connection.send(session, &FailRequestParams::new(paused, ErrorReason::Aborted));
}

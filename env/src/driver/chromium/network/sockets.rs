//! The app's WebSockets: how long a step waits for a reply, how they fail, and their handshake's headers.
//!
//! Nothing says whether a message will be answered, so the wait is learned for each address.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::network::{Headers, SetExtraHttpHeadersParams};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::{Setup, StepLog, text};
use crate::address::{address_shape, local_part, origin_of};
use crate::network::Answer;
use crate::page::Hindrance;
use crate::scope::Scope;

/// The text of the dialogs by which `hooks/sockets.js` holds the page while we change its headers.
pub(crate) const HANDSHAKE_DIALOG: &str = "domgym-handshake ";
/// How a console message of `hooks/sockets.js` begins.
pub(crate) const SOCKET_REPORT: &str = r#"{"type":"debug","args":[{"type":"string","value":"domgym-report"}"#;

/// For a socket that has yet to show whether it replies.
const FIRST_TIMEOUT: Duration = Duration::from_millis(1500);
const LEAST_TIMEOUT: Duration = Duration::from_millis(300);
const MOST_TIMEOUT: Duration = Duration::from_secs(3);
/// A socket whose replies are as quick as this, and that has failed to give one, is not awaited.
const QUICK: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub(crate) struct Sockets {
    open: FxHashMap<String, Socket>,
    /// The slowest reply at each address. `None` for one that does not reply.
    slowest: FxHashMap<String, Option<Duration>>,
}

#[derive(Debug)]
struct Socket {
    url: String,
    route: String,
    /// When it was last sent something, if that is unanswered.
    sent_at: Option<Instant>,
    due: Option<Instant>,
}

impl Sockets {
    pub fn close_all(&mut self) {
        self.open.clear();
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.open.values().filter_map(|socket| socket.due).min()
    }

    /// Stops awaiting the replies that are overdue, and tells whether there were any.
    pub fn give_up_overdue(&mut self, now: Instant) -> bool {
        let mut gave_up = false;
        for socket in self.open.values_mut().filter(|socket| socket.due.is_some_and(|due| due <= now)) {
            (socket.due, gave_up) = (None, true);
            let slowest = self.slowest.entry(socket.route.clone()).or_default();
            *slowest = slowest.filter(|slowest| *slowest > QUICK).map(|slowest| slowest / 2);
        }
        gave_up
    }

    /// Gives the address and the answer, if the event says that the server refused a handshake.
    pub fn on_event(&mut self, scope: &Scope, name: &str, params: &Value) -> Option<(String, Answer)> {
        let (id, url, now) = (text(params, "/requestId"), text(params, "/url"), Instant::now());
        match name {
            "webSocketCreated" if is_apps(scope, url) => self.created(id, url, now),
            "webSocketFrameSent" => self.sent(id, now),
            "webSocketFrameReceived" | "webSocketHandshakeResponseReceived" => self.received(id, now),
            "webSocketFrameError" => {
                let socket = self.open.remove(id)?;
                // The status of a refused handshake is given nowhere else.
                let (_, status) = text(params, "/errorMessage").split_once("Unexpected response code: ")?;
                let status = status.parse().ok().filter(|status| *status >= 500)?;
                let answer =
                    Answer::Response { status, headers: Vec::new(), body: None, time: Timestamp::now() };
                return Some((socket.url, answer));
            }
            "webSocketClosed" => drop(self.open.remove(id)),
            _ => {}
        }
        None
    }

    fn created(&mut self, id: &str, url: &str, now: Instant) {
        let route = address_shape(local_part(url).split('?').next().unwrap_or_default());
        let due = self.timeout(&route).map(|timeout| now + timeout.max(FIRST_TIMEOUT));
        self.open.insert(id.to_owned(), Socket { url: url.to_owned(), route, sent_at: None, due });
    }

    fn sent(&mut self, id: &str, now: Instant) {
        let timeout = self.open.get(id).and_then(|socket| self.timeout(&socket.route));
        if let Some(socket) = self.open.get_mut(id) {
            (socket.sent_at, socket.due) = (Some(now), socket.due.or(timeout.map(|timeout| now + timeout)));
        }
    }

    fn received(&mut self, id: &str, now: Instant) {
        let Some(socket) = self.open.get_mut(id) else { return };
        socket.due = None;
        if let Some(delay) =
            socket.sent_at.take().map(|sent_at| now - sent_at).filter(|it| *it <= MOST_TIMEOUT)
        {
            let slowest = self.slowest.entry(socket.route.clone()).or_default();
            *slowest = Some(delay).max(*slowest);
        }
    }

    fn timeout(&self, route: &str) -> Option<Duration> {
        let learned = |slowest: Duration| (2 * slowest).clamp(LEAST_TIMEOUT, MOST_TIMEOUT);
        self.slowest.get(route).map_or(Some(FIRST_TIMEOUT), |slowest| slowest.map(learned))
    }
}

/// Takes what `hooks/sockets.js` has logged: what happened, the address, and for a close its code. Gives the
/// address and the answer, if the server failed.
pub(crate) fn on_socket_report(scope: &Scope, log: &mut StepLog, call: &Value) -> Option<(String, Answer)> {
    let (event, url) = (text(call, "/args/1/value"), text(call, "/args/2/value"));
    let code = call["args"][3]["value"].as_u64().unwrap_or_default() as u16;
    match (event, is_apps(scope, url)) {
        ("failed", true) => return Some((url.to_owned(), Answer::SocketClosed(code))),
        ("blocked", true) => log.hindrances.insert(Hindrance::ReadOnly),
        ("blocked", false) => log.hindrances.insert(Hindrance::ForeignWrite(origin_of(&over_http(url)?))),
        _ => return None,
    };
    None
}

/// Interception never sees a handshake, and extra headers go to every origin. So they are set only while
/// the page, held by a dialog before and after, opens a socket to `address`.
pub(crate) fn handshake_headers(setup: &Setup, address: &str) -> SetExtraHttpHeadersParams {
    let is_owned = over_http(address).is_some_and(|url| setup.scope.owns(&url));
    let headers = setup.our_headers().into_iter().filter(|_| is_owned);
    SetExtraHttpHeadersParams::new(Headers::new(Value::from_iter(headers)))
}

fn is_apps(scope: &Scope, address: &str) -> bool {
    over_http(address).is_some_and(|url| scope.is_served_by_app(&url))
}

/// The address of a socket's handshake.
fn over_http(address: &str) -> Option<Url> {
    Url::parse(&format!("http{}", address.strip_prefix("ws")?)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(now: Instant) -> Sockets {
        let mut sockets = Sockets::default();
        sockets.created("1", "ws://a/live?id=3", now);
        sockets.received("1", now);
        sockets
    }

    fn wait_after_sending(sockets: &mut Sockets, now: Instant) -> Option<u128> {
        sockets.sent("1", now);
        sockets.next_deadline().map(|due| (due - now).as_millis())
    }

    #[test]
    fn a_socket_that_never_replies_is_awaited_once() {
        let now = Instant::now();
        let mut sockets = open(now);
        assert_eq!(wait_after_sending(&mut sockets, now), Some(1500));
        assert!(sockets.give_up_overdue(now + FIRST_TIMEOUT));
        sockets.close_all();
        sockets.created("1", "ws://a/live?id=4", now);
        assert_eq!(wait_after_sending(&mut sockets, now), None);
    }

    #[test]
    fn a_late_reply_lengthens_the_wait() {
        let now = Instant::now();
        let mut sockets = open(now);
        sockets.sent("1", now);
        sockets.give_up_overdue(now + FIRST_TIMEOUT);
        sockets.received("1", now + Duration::from_secs(2));
        assert_eq!(wait_after_sending(&mut sockets, now + MOST_TIMEOUT), Some(3000));
    }
}

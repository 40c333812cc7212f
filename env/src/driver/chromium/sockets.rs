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

use super::browser::Browser;
use super::events::{Source, text};
use crate::address::origin_of;
use crate::address::{address_shape, local_part};
use crate::network::{Answer, Exchange, Purpose};
use crate::page::Hindrance;

/// The text of the dialogs by which `hooks/sockets.js` holds the page while we change its headers.
pub(super) const HANDSHAKE_DIALOG: &str = "domgym-handshake ";

/// For a socket that has yet to show whether it replies.
const FIRST_PATIENCE: Duration = Duration::from_millis(1500);
const LEAST_PATIENCE: Duration = Duration::from_millis(300);
const MOST_PATIENCE: Duration = Duration::from_secs(3);
/// A socket whose replies are as quick as this, and that has failed to give one, is not awaited.
const QUICK: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub(super) struct Sockets {
    open: FxHashMap<String, Socket>,
    /// The slowest reply at each address. `None` for one that does not reply.
    slowest: FxHashMap<String, Option<Duration>>,
}

#[derive(Debug)]
struct Socket {
    url: String,
    route: String,
    /// When it was last sent something, if that is unanswered.
    asked: Option<Instant>,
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

    fn created(&mut self, id: &str, url: &str, now: Instant) {
        let route = address_shape(local_part(url).split('?').next().unwrap_or_default());
        let due = self.patience(&route).map(|patience| now + patience.max(FIRST_PATIENCE));
        self.open.insert(id.to_owned(), Socket { url: url.to_owned(), route, asked: None, due });
    }

    fn sent(&mut self, id: &str, now: Instant) {
        let patience = self.open.get(id).and_then(|socket| self.patience(&socket.route));
        if let Some(socket) = self.open.get_mut(id) {
            (socket.asked, socket.due) = (Some(now), socket.due.or(patience.map(|patience| now + patience)));
        }
    }

    fn heard(&mut self, id: &str, now: Instant) {
        let Some(socket) = self.open.get_mut(id) else { return };
        socket.due = None;
        if let Some(delay) = socket.asked.take().map(|asked| now - asked).filter(|it| *it <= MOST_PATIENCE) {
            let slowest = self.slowest.entry(socket.route.clone()).or_default();
            *slowest = Some(delay).max(*slowest);
        }
    }

    fn patience(&self, route: &str) -> Option<Duration> {
        let learned = |slowest: Duration| (2 * slowest).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        self.slowest.get(route).map_or(Some(FIRST_PATIENCE), |slowest| slowest.map(learned))
    }
}

impl Browser {
    pub(super) fn on_socket(&mut self, source: Source, name: &str, params: &Value) {
        let (id, now) = (text(params, "/requestId"), Instant::now());
        match name {
            "webSocketCreated" if self.is_apps_socket(text(params, "/url")) => {
                self.sockets.created(id, text(params, "/url"), now);
            }
            "webSocketFrameSent" => self.sockets.sent(id, now),
            "webSocketFrameReceived" | "webSocketHandshakeResponseReceived" => self.sockets.heard(id, now),
            "webSocketFrameError" => {
                // The status of a refused handshake is given nowhere else.
                let said = text(params, "/errorMessage").split_once("Unexpected response code: ");
                let status = said.and_then(|(_, status)| status.parse().ok()).filter(|it| *it >= 500);
                if let Some((status, socket)) = status.zip(self.sockets.open.remove(id)) {
                    let answer =
                        Answer::Response { status, headers: Vec::new(), body: None, time: Timestamp::now() };
                    self.fail_socket(source, &socket.url, answer);
                }
            }
            "webSocketClosed" => drop(self.sockets.open.remove(id)),
            _ => {}
        }
    }

    /// Takes what `hooks/sockets.js` has logged: what happened, the address, and for a close its code.
    pub(super) fn on_socket_report(&mut self, source: Source, call: &Value) {
        let (event, url) = (text(call, "/args/1/value"), text(call, "/args/2/value"));
        let code = call["args"][3]["value"].as_u64().unwrap_or_default() as u16;
        match (event, self.is_apps_socket(url)) {
            ("failed", true) => self.fail_socket(source, url, Answer::SocketClosed(code)),
            ("blocked", true) => self.hinder(Hindrance::ReadOnly),
            ("blocked", false) => {
                over_http(url).iter().for_each(|url| self.hinder(Hindrance::ForeignWrite(origin_of(url))));
            }
            _ => {}
        }
    }

    /// Interception never sees a handshake, and extra headers go to every origin. So they are set only while
    /// the page, held by a dialog before and after, opens a socket to `address`.
    pub(super) fn set_handshake_headers(&mut self, session: &str, address: &str) {
        let is_owned = over_http(address).is_some_and(|url| self.setup.scope.owns(&url));
        let headers = self.setup.our_headers().into_iter().filter(|_| is_owned);
        let headers =
            Headers::new(Value::Object(headers.map(|(name, value)| (name, value.into())).collect()));
        self.connection.send(Some(session), &SetExtraHttpHeadersParams::new(headers));
    }

    fn is_apps_socket(&self, address: &str) -> bool {
        over_http(address).is_some_and(|url| self.setup.scope.is_served_by_app(&url))
    }

    fn fail_socket(&mut self, source: Source, url: &str, answer: Answer) {
        let Some(tab) = self.tab_of(source) else { return };
        let exchange = Exchange::new(Purpose::Call, "GET", url, tab.url());
        self.exchanges.add(Exchange { answer: Some(answer), ..exchange });
    }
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
        sockets.heard("1", now);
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
        assert!(sockets.give_up_overdue(now + FIRST_PATIENCE));
        sockets.close_all();
        sockets.created("1", "ws://a/live?id=4", now);
        assert_eq!(wait_after_sending(&mut sockets, now), None);
    }

    #[test]
    fn a_late_reply_teaches_patience() {
        let now = Instant::now();
        let mut sockets = open(now);
        sockets.sent("1", now);
        sockets.give_up_overdue(now + FIRST_PATIENCE);
        sockets.heard("1", now + Duration::from_secs(2));
        assert_eq!(wait_after_sending(&mut sockets, now + MOST_PATIENCE), Some(3000));
    }
}

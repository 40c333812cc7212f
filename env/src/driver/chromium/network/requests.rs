//! Which requests a step must wait for, and which stay open by design.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use tokio::time::Instant;

use crate::address::{address_shape, local_part, path_of};

/// How long a request is awaited before it is taken for one that stays open.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The same for a tab's document, of which a server may send the top long before the rest.
const PAGE_TIMEOUT: Duration = Duration::from_secs(8);
/// A request that is held this long, and sent again each time that it is answered, is a long poll.
const HELD: Duration = Duration::from_millis(250);
/// How many held answers in a row show a poll. Two do if their paths are the same: other numbers in
/// the path more often mean other items than a cursor.
const HELD_ANSWERS_OF_A_POLL: u32 = 6;

#[derive(Debug)]
pub(crate) struct Request {
    pub method: String,
    pub url: String,
    pub frame: String,
    pub loader: String,
    /// The method and the shape of the address: what it shares with its repeats.
    kind: String,
    sent: Instant,
    /// When steps stop waiting for it.
    due: Instant,
    awaited: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Requests {
    open: FxHashMap<String, Request>,
    /// Kinds that were still unanswered at their timeout, or that poll.
    stay_open: FxHashSet<String>,
    /// How often each kind was answered late in this step, and the last route that was.
    held_answers: FxHashMap<String, (u32, String)>,
}

impl Request {
    pub fn new(method: String, url: String, frame: String, loader: String, sent: Instant) -> Self {
        let kind = format!("{method} {}", address_shape(local_part(&url)));
        Self { method, url, frame, loader, kind, sent, due: sent + TIMEOUT, awaited: true }
    }

    pub fn mark_as_page(&mut self) {
        self.due = self.sent + PAGE_TIMEOUT;
    }

    /// The method and path, without a query, which may hold secrets.
    pub fn route(&self) -> String {
        format!("{} {}", self.method, crate::text::shorten(path_of(&self.url), 200))
    }
}

impl Requests {
    pub fn begin_step(&mut self) {
        self.held_answers.clear();
    }

    /// Notes a request, and tells whether it will be awaited.
    pub fn sent(&mut self, id: String, mut request: Request, matters: bool) -> bool {
        if self.held_answers.get(&request.kind).is_some_and(|(count, _)| *count >= HELD_ANSWERS_OF_A_POLL) {
            self.stay_open.insert(request.kind.clone());
        }
        request.awaited = matters && !self.stay_open.contains(&request.kind);
        let awaited = request.awaited;
        self.open.insert(id, request);
        awaited
    }

    pub fn set_awaited(&mut self, id: &str, awaited: bool) {
        if let Some(request) = self.open.get_mut(id) {
            (request.awaited, request.due) = (awaited, Instant::now() + TIMEOUT);
        }
    }

    pub fn get(&self, id: &str) -> Option<&Request> {
        self.open.get(id)
    }

    pub fn answered(&mut self, id: &str, now: Instant) {
        let Some(request) = self.open.remove(id) else { return };
        // One that was merely slow is awaited again, unless it is sent again at once as a poll would be.
        let was_overdue = self.stay_open.remove(&request.kind);
        let mut is_alone = true;
        for other in self.open.values_mut() {
            is_alone &= other.kind != request.kind;
            // It may have been queueing behind this one, for a connection or for the server.
            if other.sent >= request.sent {
                other.due = other.due.max(now + TIMEOUT);
            }
        }
        if was_overdue || (is_alone && now - request.sent >= HELD) {
            let route = request.route();
            let (count, last_route) = self.held_answers.entry(request.kind).or_default();
            *count += if was_overdue || *last_route == route { HELD_ANSWERS_OF_A_POLL } else { 1 };
            *last_route = route;
        }
    }

    /// Drops requests that were cancelled, or whose document is gone.
    pub fn forget(&mut self, gone: impl Fn(&str, &Request) -> bool) {
        self.open.retain(|id, request| !gone(id, request));
    }

    /// The earliest timeout of the awaited requests, if there are any.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.open.values().filter(|request| request.awaited).map(|request| request.due).min()
    }

    /// Stops awaiting the requests that are overdue, and names them.
    pub fn give_up_overdue(&mut self, now: Instant) -> Vec<String> {
        let overdue = self.open.values_mut().filter(|request| request.awaited && now >= request.due);
        let mut routes = Vec::new();
        for request in overdue {
            request.awaited = false;
            self.stay_open.insert(request.kind.clone());
            routes.push(request.route());
        }
        routes.sort();
        routes.dedup();
        routes
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn routes(&self) -> Vec<String> {
        self.open.values().filter(|request| request.awaited).map(Request::route).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn send(requests: &mut Requests, id: &str, url: &str, at: Instant) -> bool {
        requests.sent(
            id.into(),
            Request::new("GET".into(), url.into(), String::new(), String::new(), at),
            true,
        )
    }

    #[test]
    fn a_request_that_stayed_open_is_not_awaited_again() {
        let (mut requests, start) = (Requests::default(), Instant::now());
        assert!(send(&mut requests, "1", "http://a/poll?since=1", start));
        assert_eq!(requests.give_up_overdue(start + TIMEOUT), ["GET /poll"]);
        assert_eq!(requests.next_deadline(), None);
        requests.answered("1", start + 2 * TIMEOUT);
        assert!(!send(&mut requests, "2", "http://a/poll?since=2", start + 2 * TIMEOUT));
        assert!(send(&mut requests, "3", "http://a/items", start + 2 * TIMEOUT));
    }

    #[test]
    fn a_request_that_was_only_slow_is_awaited_in_a_later_step() {
        let (mut requests, start) = (Requests::default(), Instant::now());
        send(&mut requests, "1", "http://a/report", start);
        requests.give_up_overdue(start + TIMEOUT);
        requests.answered("1", start + 2 * TIMEOUT);
        requests.begin_step();
        assert!(send(&mut requests, "2", "http://a/report", start + 3 * TIMEOUT));
    }

    #[test]
    fn the_wait_lasts_while_the_requests_ahead_are_answered() {
        let (mut requests, start) = (Requests::default(), Instant::now());
        send(&mut requests, "1", "http://a/first", start);
        send(&mut requests, "2", "http://a/second", start + HELD);
        send(&mut requests, "3", "http://a/third", start + 2 * HELD);
        requests.answered("1", start + 3 * HELD);
        requests.answered("3", start + 4 * HELD);
        assert_eq!(requests.next_deadline(), Some(start + 3 * HELD + TIMEOUT));
    }

    #[test]
    fn slow_items_one_after_another_are_no_poll() {
        let (mut requests, start) = (Requests::default(), Instant::now());
        for item in 0..5 {
            assert!(send(&mut requests, "1", &format!("http://a/items/{item}"), start + item * HELD));
            requests.answered("1", start + (item + 1) * HELD);
        }
    }

    #[test]
    fn a_poll_with_short_holds_is_recognised() {
        let (mut requests, start) = (Requests::default(), Instant::now());
        let awaited = [0, 1, 2].map(|round| {
            let awaited = send(&mut requests, "1", "http://a/poll", start + round * HELD);
            requests.answered("1", start + (round + 1) * HELD);
            awaited
        });
        assert_eq!(awaited, [true, true, false]);
    }
}

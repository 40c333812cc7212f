//! Times the requests that reach the app.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde_json::Value;
use url::Url;

use crate::driver::chromium::protocol::text;
use crate::driver::chromium::setup::Setup;
use crate::network::Timing;

/// A request that is given up sooner says nothing about the app.
const LEAST_WAIT: Duration = Duration::from_secs(1);
const FAILURES: [&str; 3] = ["net::ERR_CONNECTION_", "net::ERR_EMPTY_RESPONSE", "net::ERR_TIMED_OUT"];

/// Dropping it gives up the requests that are open.
pub(crate) struct Timings(FxHashMap<String, Open>, Arc<Setup>);

impl Drop for Timings {
    fn drop(&mut self) {
        self.1.timings.lock().extend(self.0.drain().filter_map(|(_, open)| open.failed("")));
    }
}

#[derive(Debug)]
struct Open {
    timing: Timing,
    /// The browser's own clock when it was made, in seconds.
    made: f64,
}

impl Timings {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self(FxHashMap::default(), setup)
    }

    pub fn on_event(&mut self, name: &str, params: &Value) {
        let setup = &self.1;
        let (id, now) = (text(params, "/requestId"), params["timestamp"].as_f64().unwrap_or_default());
        let ended = match name {
            "requestWillBeSent" => {
                let redirected =
                    self.0.remove(id).and_then(|open| open.answered(&params["redirectResponse"]));
                self.0.extend(Open::new(setup, params, now).map(|open| (id.to_owned(), open)));
                redirected
            }
            "responseReceived" => self.0.remove(id).and_then(|open| open.answered(&params["response"])),
            "requestServedFromCache" => self.0.remove(id).and(None),
            "loadingFailed" => self.0.remove(id).and_then(|open| open.failed(text(params, "/errorText"))),
            _ => None,
        };
        setup.timings.lock().extend(ended);
    }
}

impl Open {
    fn new(setup: &Setup, params: &Value, made: f64) -> Option<Self> {
        let [kind, method, url] = ["/type", "/request/method", "/request/url"].map(|at| text(params, at));
        Url::parse(url)
            .ok()
            .filter(|url| url.scheme().starts_with("http") && setup.scope.is_served_by_app(url))?;
        let timing = Timing {
            method: method.to_owned(),
            url: url.to_owned(),
            is_asset: !matches!(kind, "Document" | "XHR" | "Fetch" | "Ping"),
            sent: SystemTime::UNIX_EPOCH + seconds(params["wallTime"].as_f64()?),
            latency: Duration::ZERO,
            status: None,
            was_abandoned: false,
        };
        Some(Self { timing, made })
    }

    fn answered(self, response: &Value) -> Option<Timing> {
        if ["fromDiskCache", "fromServiceWorker", "fromPrefetchCache"].iter().any(|key| response[key] == true)
        {
            return None;
        }
        // In milliseconds after `requestTime`, and -1 for what did not happen.
        let mark =
            |name: &str| response["timing"][name].as_f64().filter(|it| *it >= 0.0).map(|it| it / 1000.0);
        let (sending, answered) = (mark("sendStart")?, mark("receiveHeadersEnd")?);
        // A server that is too busy to accept a connection is slow too.
        let connecting = mark("connectEnd").zip(mark("connectStart")).map_or(0.0, |(end, start)| end - start);
        let waited = response["timing"]["requestTime"].as_f64()? + sending - connecting - self.made;
        Some(Timing {
            sent: self.timing.sent + seconds(waited),
            latency: seconds(connecting + answered - sending),
            status: response["status"].as_u64().map(|status| status as u16),
            ..self.timing
        })
    }

    fn failed(self, error: &str) -> Option<Timing> {
        let was_abandoned = !FAILURES.iter().any(|failure| error.starts_with(failure));
        let latency = self.timing.sent.elapsed().unwrap_or_default();
        (!was_abandoned || (latency > LEAST_WAIT && !self.timing.is_asset)).then_some(Timing {
            latency,
            was_abandoned,
            ..self.timing
        })
    }
}

fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count).unwrap_or_default()
}

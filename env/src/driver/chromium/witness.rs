//! Keeps what a step's exceptions and console say about the app's health, and hands it over with the
//! step's exchanges when the step ends.
//!
//! Bodies, source maps and console messages are read only once something has gone wrong.

use std::collections::VecDeque;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use super::Reaction;
use super::browser::{Browser, Halt};
use super::events::Source;
use super::faults::{ConsoleCall, Exception};
use crate::address::origin_of;
use crate::oracle::{is_network_failure, is_programming_error, is_the_browsers_doing, is_told_to_user};
use crate::page::Hindrance;
use crate::page::{Signal, SignalKind};

/// In one step. Repeats do not count.
const MOST_EXCEPTIONS: usize = 2000;
const MOST_CONSOLE_ERRORS: usize = 100;
const MOST_CONSOLE_LINES: usize = 10;
/// How a message of `hooks/sockets.js` begins.
const REPORT: &str = r#"{"type":"debug","args":[{"type":"string","value":"domgym-report"}"#;

/// What has happened since the last step ended.
#[derive(Debug, Default)]
pub(super) struct Witness {
    exceptions: Vec<Thrown>,
    /// The index of each exception by its message and frames, for folding repeats.
    indexes: FxHashMap<String, usize>,
    has_overflowed: bool,
    /// Each with the address of its page.
    errors: Vec<(ConsoleCall, String)>,
    console: VecDeque<Box<RawValue>>,
    blocks: Vec<Block>,
}

#[derive(Debug)]
struct Thrown {
    exception: Exception,
    page_url: String,
    /// In milliseconds since 1970.
    time: f64,
    /// The session and id of each time that it was thrown. A rejection that finds its handler takes one back.
    occurrences: Vec<(String, i64)>,
    was_caught: bool,
}

/// A request that we kept from the app.
#[derive(Debug)]
struct Block {
    request: String,
    time: f64,
    /// Whether it was a navigation, or went to the app itself.
    is_obstacle: bool,
}

impl Witness {
    /// Notes that we blocked a request. The app cannot be blamed for how it takes that.
    pub fn thwart(&mut self, request: &str, is_obstacle: bool) {
        let time = Timestamp::now().as_microsecond() as f64 / 1000.0;
        self.blocks.push(Block { request: request.to_owned(), time, is_obstacle });
    }

    fn keep(&mut self, thrown: Thrown) {
        let frames = thrown.exception.frames().iter().take(3);
        let places: String =
            frames.map(|it| format!("{}:{}:{}", it.url, it.line_number, it.column_number)).collect();
        let key = format!("{} {} {places}", thrown.was_caught, thrown.exception.message());
        if let Some(index) = self.indexes.get(&key) {
            self.exceptions[*index].occurrences.extend(thrown.occurrences);
        } else if self.exceptions.len() < MOST_EXCEPTIONS {
            self.indexes.insert(key, self.exceptions.len());
            self.exceptions.push(thrown);
        } else {
            self.has_overflowed = true;
        }
    }
}

impl Browser {
    /// Console messages can be many and large, so only those that may tell of a fault are parsed.
    pub(super) fn witness_console(&mut self, source: Source, params: Box<RawValue>) {
        let raw = params.get();
        if raw.starts_with(REPORT) {
            return self.on_socket_report(source, &serde_json::from_str(raw).unwrap_or_default());
        }
        let is_error = raw.starts_with(r#"{"type":"error""#) || raw.starts_with(r#"{"type":"assert""#);
        let is_telling = is_error || raw.contains(r#""subtype":"error""#);
        let call = is_telling.then(|| serde_json::from_str::<ConsoleCall>(raw).ok()).flatten();
        if let Some(call) = call
            && let Some(page_url) = self.observed_page(source, call.execution_context_id)
        {
            // Frameworks catch what the app's code throws, and only log it.
            let is_bug = |error: &Exception| {
                is_programming_error(&error.message()) && error.frames().iter().any(|it| !it.url.is_empty())
            };
            if let Some(exception) = call.logged_error().filter(is_bug) {
                let logged: Value = serde_json::from_str(raw).unwrap_or_default();
                let (time, occurrences) = (time_of(&logged), vec![(String::new(), 0)]);
                self.witness.keep(Thrown { exception, page_url, time, occurrences, was_caught: true });
            } else if is_error && self.witness.errors.len() < MOST_CONSOLE_ERRORS {
                self.witness.errors.push((call, page_url));
            }
        }
        if self.witness.console.len() == MOST_CONSOLE_LINES {
            self.witness.console.pop_front();
        }
        self.witness.console.push_back(params);
    }

    pub(super) fn witness_exception(&mut self, source: Source, name: &str, params: &Value) {
        let session = self.session_of(source).to_owned();
        if name == "exceptionRevoked" {
            for thrown in &mut self.witness.exceptions {
                thrown.occurrences.retain(|(of, id)| *of != session || params["exceptionId"] != *id);
            }
        } else if let Ok(exception) = Exception::deserialize(&params["exceptionDetails"])
            && let Some(page_url) = self.observed_page(source, exception.execution_context_id)
        {
            let (time, occurrences) = (time_of(params), vec![(session, exception.exception_id)]);
            self.witness.keep(Thrown { exception, page_url, time, occurrences, was_caught: false });
        }
    }

    /// Adds to `reaction` the signals and the exchanges of the step that it ends.
    pub(super) async fn testify(&mut self, reaction: &mut Reaction) -> Result<(), Halt> {
        if !reaction.is_dead {
            self.read_bodies().await?;
        }
        let Witness { mut exceptions, has_overflowed, errors, console, mut blocks, .. } =
            std::mem::take(&mut self.witness);
        let (exchanges, network) = self.exchanges.end_step();
        let has_network_failed = network.foreign_failed || network.failure_is_explained || !blocks.is_empty();
        reaction.lacks_other_site = network.foreign_failed || !blocks.is_empty();
        blocks.retain(|block| block.is_obstacle || !network.third_party.contains(&block.request));
        // Being told to come back later is as little the app's fault as our own blocks.
        let limits = exchanges.iter().filter(|exchange| exchange.retry_after().is_some());
        let limited_at = limits.map(|exchange| exchange.time.as_millisecond() as f64).reduce(f64::min);
        let blocked_at = blocks.first().map(|block| block.time);
        let met_obstacle = blocks.iter().any(|block| block.is_obstacle);
        reaction.blocked_request =
            met_obstacle || limited_at.is_some() || (blocked_at.is_some() && !reaction.ignored_blocks);
        reaction.exchanges = exchanges;
        reaction
            .page
            .hindrances
            .extend((has_overflowed || network.has_overflowed).then_some(Hindrance::Overflow));

        exceptions.retain(|thrown| !thrown.occurrences.is_empty());
        let uncaught: Vec<_> =
            exceptions.iter().filter(|it| !it.was_caught).map(|it| it.exception.message()).collect();
        exceptions.retain(|thrown| !thrown.was_caught || !uncaught.contains(&thrown.exception.message()));
        let mut signals = Vec::new();
        for Thrown { mut exception, page_url, time, was_caught, .. } in exceptions {
            let follows = |at: Option<f64>| at.is_some_and(|at| time >= at);
            if follows(blocked_at) && met_obstacle {
                continue;
            }
            self.map_frames(exception.frames_mut()).await?;
            let mut signal = exception.signal(&page_url);
            let is_provoked = is_the_browsers_doing(&signal.message)
                || follows(limited_at)
                || (was_caught && is_told_to_user(&signal.message, &reaction.page))
                || (has_network_failed && is_network_failure(&signal.message));
            let doubt = self.doubt(&exception, &signal, follows(blocked_at)).filter(|_| !is_provoked);
            if is_provoked || doubt.is_some() {
                signal.kind = SignalKind::ConsoleError;
            }
            let warnings = &mut reaction.page.warnings;
            warnings.extend(doubt.filter(|doubt| !warnings.contains(doubt)));
            signals.push(signal);
        }
        if !signals.is_empty() || !reaction.signals.is_empty() {
            let read = |raw: &RawValue| serde_json::from_str::<ConsoleCall>(raw.get()).ok();
            let lines: Vec<_> = console.iter().filter_map(|raw| Some(read(raw)?.evidence())).collect();
            signals.iter_mut().chain(&mut reaction.signals).for_each(|it| it.evidence.extend(lines.clone()));
        }
        for (mut call, page_url) in errors.into_iter().filter(|_| !met_obstacle) {
            self.map_frames(call.frames_mut()).await?;
            signals.push(call.signal(&page_url));
        }
        reaction.signals.splice(0..0, signals);
        Ok(())
    }

    /// The address of the page that code in this context runs for, unless it runs in another site's frame.
    fn observed_page(&self, source: Source, context: i64) -> Option<String> {
        let tab = self.tab_of(source)?;
        let frame = tab.frames.iter().find(|frame| frame.page_context == Some(context));
        self.observes(source, frame.map_or("", |frame| &frame.id)).then(|| tab.url().to_owned())
    }

    /// A warning that says why an exception is only a suspicion, though the bug may be the app's.
    fn doubt(&self, exception: &Exception, signal: &Signal, follows_block: bool) -> Option<String> {
        let script = exception.foreign_script(|url| self.setup.scope.is_near(url));
        if let Some(origin) = script.and_then(|script| Url::parse(script).ok()).as_ref().map(origin_of) {
            return Some(format!(
                "exceptions in scripts from {origin} are only suspicions; if those are the app's own, allow it"
            ));
        }
        if follows_block {
            return Some(
                "exceptions that follow a blocked call to another origin are only suspicions".into(),
            );
        }
        let phrases = ["is not defined", "is not a function", "is not a constructor"];
        let lacks_name = phrases.iter().any(|phrase| signal.message.contains(phrase));
        let script = self.exchanges.lacking_script.as_ref().filter(|_| lacks_name)?;
        Some(format!("{script} did not load, so exceptions about missing names are only suspicions"))
    }
}

fn time_of(event: &Value) -> f64 {
    event["timestamp"].as_f64().unwrap_or(f64::MAX)
}

//! What a driver saw during one step.

use crate::network::Exchange;
use crate::page::{Code, Evidence, Fit, Page, Signal, SignalKind, Traceback, Write};

/// How the app reacted during one step.
#[derive(Debug, Default)]
pub struct Reaction {
    /// Signs of bugs. Only the oracles make them; a recording repeats theirs.
    pub signals: Vec<Signal>,
    /// What was odd, but may be no bug.
    pub suspicions: Vec<Signal>,
    /// The requests that may have changed the app's data, in the order sent.
    pub writes: Vec<Write>,
    /// What else the network did.
    pub activity: Activity,
    /// Keys of the functions that ran.
    pub functions: Vec<u64>,
    /// Whether an obstacle kept the input from the page, so that it is safe to try again.
    pub was_withheld: bool,
    /// Whether the tab froze or crashed, or the app has quit. There is no page then.
    pub is_dead: bool,
    pub(crate) page: Page,
    /// How it fits the screen, on a device.
    pub(crate) fit: Option<Fit>,
    /// What the task's script read.
    pub(crate) probe: serde_json::Value,
    /// Requests to the app that wrote or failed, from which the oracles make signals and `writes`.
    pub(crate) exchanges: Vec<Exchange>,
    /// What went wrong in scripts and tabs, for each wait of the step in which something did.
    pub(crate) errors: Vec<ErrorLog>,
    /// The exceptions that the server reported, which the session adds.
    pub(crate) tracebacks: Vec<Traceback>,
    /// The mail that has come, which the session adds too. `None` if mail is not read.
    pub(crate) mails: Option<Vec<std::sync::Arc<crate::mail::Mail>>>,
    /// Whether we blocked a request that the app may need.
    pub(crate) blocked_request: bool,
    /// Whether the page showed the same after its calls to other origins had failed as before.
    pub(crate) ignored_blocks: bool,
    /// Whether a request to another site failed or was blocked.
    pub(crate) lacks_other_site: bool,
    /// Why the input could not be given, or where it was not allowed to lead.
    pub(crate) obstacle: Option<String>,
    /// Whether the driver was not even asked, so that the page was not read again.
    pub(crate) was_refused: bool,
    /// Whether another document or tab is showing.
    pub(crate) navigated: bool,
    /// Whether the DOM changed in answer to the input.
    pub(crate) reacted: bool,
    /// Whether something happened that no page shows: a write to the server, a download, a dialog.
    pub(crate) had_effect: bool,
    /// Whether the page opened a native dialog.
    pub(crate) had_dialog: bool,
}

/// What the network did during one step, besides its writes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    /// Whether another document was loaded.
    pub loaded: bool,
    /// How many requests scripts sent to read from the app.
    pub reads: u32,
    /// The method and path of each write that a [condition](crate::Condition) made fail.
    pub failed_writes: Vec<String>,
    /// The tags that writes carried.
    pub sent_tags: Vec<String>,
    /// Whether a write had a body that could not be searched for them.
    pub sent_unread: bool,
    /// The address of each GET that scripts sent to the app, if the settings have roles.
    pub read_addresses: Vec<String>,
    /// Likewise the method and address of each write, as in `POST /a?b`, whether or not it was withheld.
    pub write_addresses: Vec<String>,
    /// The answer, if the step repeated a request.
    pub repeated: Option<Repeated>,
}

/// The answer to a request that was [repeated](crate::Condition::RepeatedWrite).
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Repeated {
    /// Its status. No redirect is followed.
    pub status: u16,
    /// Its body, with secrets masked.
    pub body: String,
    /// Whether the request went without one of its tokens, since the user's browser had none like it.
    pub lacks_token: bool,
}

/// What went wrong in the page's scripts or its tab during one wait, and in which circumstances.
#[derive(Debug, Default)]
pub(crate) struct ErrorLog {
    pub scripts: Vec<ScriptError>,
    pub tab_failure: Option<TabFailure>,
    /// The last messages on the console.
    pub console: Vec<Evidence>,
    /// The page's text and notices when the wait ended.
    pub shown: Vec<String>,
    /// Whether a request was blocked, or failed for a reason that is known.
    pub network_failed: bool,
    /// Another site's script that the document lacks, along with whatever it defines.
    pub missing_script: Option<String>,
    /// What the app's own process wrote to stdout and stderr, and the page that showed.
    pub output: String,
    pub url: String,
    /// Whether that was while it started.
    pub is_start: bool,
}

/// An exception, or an error on the console.
#[derive(Debug, Default)]
pub(crate) struct ScriptError {
    pub source: ErrorSource,
    pub message: String,
    pub page_url: String,
    /// These three are as in [`Signal`].
    pub place: String,
    pub stack: Vec<String>,
    pub code: Option<Code>,
    /// The origin of the script that threw, if only other sites' scripts are on the stack.
    pub foreign_origin: Option<String>,
    /// Whether it came after we had blocked a request, and after the app had limited our rate.
    pub follows_block: bool,
    pub follows_rate_limit: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) enum ErrorSource {
    #[default]
    Uncaught,
    /// A rejected promise that nothing handled.
    Rejection,
    /// An `Error` that was caught and logged.
    Caught,
    /// A call of `console.error` or `console.assert`, with its line.
    Console(Evidence),
}

/// A tab that had to be closed, or a program that has ended.
#[derive(Debug)]
pub(crate) struct TabFailure {
    /// How it froze. `None` if it crashed.
    pub hang: Option<String>,
    /// How the program ended.
    pub ending: Option<String>,
    pub url: String,
    pub last_dialog: Option<String>,
}

/// What the oracles want evidence for. A driver reads no other stacks and bodies, since each costs round trips.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EvidenceFilter {
    /// Whether to report a logged `Error` with this message as [`ErrorSource::Caught`].
    pub logged_error: fn(&str) -> bool,
    /// The signal that an exchange may become, which says how much its body is worth.
    pub exchange: fn(&Exchange) -> Option<SignalKind>,
}

impl ErrorLog {
    pub fn last_message(&self) -> Option<&str> {
        self.tab_failure.as_ref().map(TabFailure::message).or(self.scripts.last().map(|it| &*it.message))
    }
}

impl TabFailure {
    pub fn message(&self) -> &str {
        self.hang.as_deref().or(self.ending.as_deref()).unwrap_or("the tab crashed")
    }
}

impl Reaction {
    pub(crate) fn of_refusal() -> Self {
        Self { was_refused: true, was_withheld: true, ..Self::default() }
    }

    /// Makes one step of this and the wait that came after it.
    pub(crate) fn follow_with(&mut self, mut later: Self) {
        self.page.hindrances.retain(|hindrance| !later.page.hindrances.contains(hindrance));
        later.page.hindrances.append(&mut self.page.hindrances);
        self.page.warnings.retain(|warning| !later.page.warnings.contains(warning));
        later.page.warnings.append(&mut self.page.warnings);
        (self.page, self.probe, self.is_dead) = (later.page, later.probe, later.is_dead);
        self.fit = later.fit;
        self.errors.extend(later.errors);
        self.exchanges.extend(later.exchanges);
        self.functions.extend(later.functions);
        self.blocked_request |= later.blocked_request;
        self.lacks_other_site |= later.lacks_other_site;
        self.navigated |= later.navigated;
    }
}

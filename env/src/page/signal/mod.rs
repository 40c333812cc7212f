//! Signs of a bug in the app.

mod comparison;
mod fold;
mod identity;
mod legacy_id;
mod server_exception;

use std::hash::Hasher;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::comparison::{Assertion, Comparison};
pub use self::fold::COMMAND_KEYS;
pub use self::identity::{Code, Identity, Match};
pub use self::server_exception::ServerException;
pub(crate) use self::server_exception::Traceback;
use crate::address::local_part;
use crate::page::{Control, Role};
use crate::text::{StableHasher, fold_variable_parts, words};

named_enum! {
    "kebab-case",
    /// The ways in which an app shows that something is wrong.
    pub enum SignalKind {
        /// An uncaught exception.
        Exception,
        /// A rejected promise that nothing handled.
        Rejection,
        /// The app answered with a status of 500 or more, or hung up without an answer.
        ServerError,
        /// The tab froze, or one action opened dialog after dialog.
        Hang,
        /// The tab crashed.
        Crash,
        /// A link or an asset of the app's own leads nowhere.
        BrokenLink,
        /// An action left the page with nothing on it.
        BlankPage,
        /// One of the user's invariants does not hold.
        Invariant,
        /// A suspicion: the app logged an error, or another site's script threw one.
        ConsoleError,
        /// A suspicion: the app's own API answered with a status of 400 to 499.
        ClientError,
        /// The page shows `undefined`, `NaN` or `[object Object]`. It is a suspicion unless it has a comparison.
        BadText,
        /// One action sent the same write twice, and both were accepted. It is a suspicion unless it has a comparison.
        DoubleSubmit,
        /// A suspicion: a control does nothing. This takes several clicks to detect, so no single step reports it.
        DeadControl,
        /// A change that the app accepted is gone, or has changed something else.
        LostWrite,
        /// After a change, the page goes on showing what a reload corrects.
        StaleView,
        /// A typed value comes back wrong.
        Garbled,
        /// Typed text comes back as an element of the page.
        Markup,
        /// A write failed, and the page shows it as done.
        SilentFailure,
        /// A late answer replaces the result of a later request.
        Race,
        /// A list's pages miss or repeat a row, or a sorted column is out of order.
        Paging,
        /// A role sees or changes what it was denied.
        Access,
        /// A suspicion: the app's server logged an exception, but failed no request.
        ServerException,
        /// A suspicion: on a phone or a tablet, the page is wider than the screen.
        WidePage,
        /// A suspicion: on a phone or a tablet, a control is cut off, or covered for good.
        UnreachableControl,
    }
}

impl SignalKind {
    /// Whether it is a bug, and not merely a suspicion of one.
    pub const fn is_finding(self) -> bool {
        use SignalKind::*;
        !matches!(
            self,
            ConsoleError
                | ClientError
                | BadText
                | DoubleSubmit
                | DeadControl
                | SignalKind::ServerException
                | WidePage
                | UnreachableControl
        )
    }
}

named_enum! {
    "snake_case",
    /// Where a piece of evidence comes from.
    pub enum EvidenceSource {
        /// A request: its method, address, headers and body.
        Request,
        /// A response: its status, headers and the start of its body.
        Response,
        /// The stack of a script or of the server.
        Stack,
        /// One message on the console.
        Console,
        /// What the page showed.
        Page,
        /// What a query of the app's database found.
        Database,
        /// Lines of the app's log.
        Log,
        /// A request that the app sent to us.
        Callback,
        /// A mail that the app sent.
        Mail,
    }
}

/// Something that was captured together with a signal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Where it comes from.
    pub source: EvidenceSource,
    /// When it happened on the real clock, such as `2030-01-31T09:00:00.250Z`.
    pub time: String,
    /// Plain text, with secrets masked.
    pub content: String,
}

impl Evidence {
    pub(crate) fn new(source: EvidenceSource, time: Timestamp, content: String) -> Self {
        Self { source, time: format!("{time:.3}"), content }
    }
}

/// A request to the app that may have changed its data: any but GET, HEAD and OPTIONS.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    /// Such as `POST`.
    pub method: String,
    /// Its path, without the query.
    pub route: String,
    /// The status of the answer, if one came during the step.
    pub status: Option<u16>,
}

/// One sign of a bug, as the driver saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// What happened.
    pub kind: SignalKind,
    /// What the browser or the server said.
    pub message: String,
    /// The page that it happened on.
    pub url: String,
    /// Where in the app: `script:line:column`, a request's method and path, a page's path, or an
    /// invariant as `holds: EXPRESSION` or `never: TEXT`. May be empty.
    pub place: String,
    /// The stack of the script or of the server, innermost call first.
    pub stack: Vec<String>,
    /// What was captured with it.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// The parts of the message and of the page's address that the agent typed, which its identity leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub typed: Vec<String>,
    /// The code that threw, if its script could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// The button after whose click the tab froze, crashed or went blank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub button: Option<String>,
    /// What was expected and what happened, if an experiment of a hunt found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Box<Comparison>>,
    /// What the server threw, if `app.source` has it report that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exception: Option<Box<ServerException>>,
}

impl Signal {
    /// A signal with no stack and no evidence.
    pub fn new(
        kind: SignalKind,
        message: impl Into<String>,
        url: impl Into<String>,
        place: impl Into<String>,
    ) -> Self {
        let (message, url, place) = (message.into(), url.into(), place.into());
        Self {
            kind,
            message,
            url,
            place,
            stack: Vec::new(),
            evidence: Vec::new(),
            typed: Vec::new(),
            code: None,
            button: None,
            comparison: None,
            exception: None,
        }
    }

    /// Whether it is a bug if a replay confirms it.
    pub fn is_finding(&self) -> bool {
        self.kind.is_finding() || self.comparison.is_some()
    }

    /// What distinguishes its bug from others.
    pub fn identity(&self) -> Identity {
        Identity::of(self)
    }

    /// The [id](Identity::id) of its identity.
    pub fn fingerprint(&self) -> String {
        self.identity().id()
    }

    /// Notes what its step clicked. The button helps to identify a bug in anonymous code.
    pub(crate) fn note_click(&mut self, clicked: Option<&Control>) {
        let button = clicked.filter(|control| matches!(control.role, Role::Button | Role::MenuItem));
        if matches!(self.kind, SignalKind::BlankPage | SignalKind::Hang | SignalKind::Crash) {
            self.button = button.map(|button| {
                // In a row, what follows the verb names the record.
                let is_in_row = words(&button.path).iter().any(|tag| matches!(tag.as_str(), "tr" | "li"));
                let verb = button.name.split(' ').next().filter(|_| is_in_row);
                fold_variable_parts(verb.unwrap_or(&button.name))
            });
        }
        let Some((code, button)) = self.code.as_mut().zip(button) else { return };
        let name = fold_variable_parts(&button.name);
        let page = fold::path(&page_route(&self.url), &[]);
        let trigger = |statement| StableHasher::default().number(statement).text(&name).text(&page).finish();
        code.trigger = code.statement.map(|statement| format!("{:012x}", trigger(statement) >> 16));
        code.button = code.is_generic.then_some(name);
    }

    /// A signal whose place is the page as a whole.
    pub fn on_page(kind: SignalKind, message: impl Into<String>, url: &str) -> Self {
        Self::new(kind, message, url, page_route(url))
    }

    pub(crate) fn backed_by(mut self, source: EvidenceSource, content: String) -> Self {
        self.evidence.push(Evidence::new(source, Timestamp::now(), content));
        self
    }
}

pub(crate) fn is_script_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "svelte", "coffee"].contains(&extension)
}

/// Splits `app.js:10:4` into the file and `:10:4`, whose digits must not be folded.
fn split_position(place: &str) -> (&str, &str) {
    place.split_at(place.rmatch_indices(':').nth(1).map_or(place.len(), |(index, _)| index))
}

/// Splits `pay (app.js:10:4)` into the function, which may have no name, and the place.
fn split_frame(frame: &str) -> (&str, &str) {
    frame.strip_suffix(')').and_then(|frame| frame.split_once(" (")).unwrap_or(("", frame))
}

/// A page's path, with its fragment if that is a route.
fn page_route(url: &str) -> String {
    let (address, fragment) = local_part(url).split_once('#').unwrap_or((local_part(url), ""));
    let bare = |text: &str| text.split('?').next().unwrap_or_default().to_owned();
    let route = Some(bare(fragment)).filter(|route| route.len() > 1 && route.starts_with(['/', '!']));
    bare(address) + &route.map(|route| format!("#{route}")).unwrap_or_default()
}

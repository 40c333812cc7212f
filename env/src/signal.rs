//! Signs of a bug in the app, and the fingerprints that make one bug one finding.

use std::hash::Hasher;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::identity::local_part;
use crate::text::{StableHasher, fold_address};

/// Origins, queries, e-mail addresses and quotations, but not the property that a `TypeError` names.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let kept = r"((?:reading|setting|property) '[^']*')";
    Regex::new(&format!(r#"{kept}|https?://[^/\s]+|\?[^\s=]+=\S*|[^\s@]+@[^\s@]+|"[^\n]*"|\B'[^'\n]*'"#))
        .expect("a fixed pattern")
});

/// The hash that a bundler ends a file's name with. Other hashes hold digits, and are folded for that.
static BUILD_HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[/.-]([A-Za-z0-9_-]{8})\.m?js$").expect("a fixed pattern"));

named_enum! {
    /// The ways in which an app shows that something is wrong.
    pub enum SignalKind {
        /// An uncaught exception.
        Exception = "exception",
        /// A rejected promise that nothing handled.
        Rejection = "rejection",
        /// The app answered with a status of 500 or more, or hung up without an answer.
        ServerError = "server-error",
        /// The tab froze, or one action opened dialog after dialog.
        Hang = "hang",
        /// The tab crashed.
        Crash = "crash",
        /// A link or an asset of the app's own leads nowhere.
        BrokenLink = "broken-link",
        /// An action left the page with nothing on it.
        BlankPage = "blank-page",
        /// One of the user's invariants does not hold.
        Invariant = "invariant",
        /// A suspicion: the app logged an error, or another site's script threw one.
        ConsoleError = "console-error",
        /// A suspicion: the app's own API answered with a status of 400 to 499.
        ClientError = "client-error",
        /// A suspicion: the page shows `undefined`, `NaN` or `[object Object]`.
        BadText = "bad-text",
        /// A suspicion: one action sent the same POST twice, and both were accepted.
        DoubleSubmit = "double-submit",
        /// A suspicion: a control does nothing. It takes many steps to tell, so no step reports it.
        DeadControl = "dead-control",
    }
}

impl SignalKind {
    /// Whether it is a bug, and not merely a suspicion of one.
    pub const fn is_finding(self) -> bool {
        use SignalKind::*;
        !matches!(self, ConsoleError | ClientError | BadText | DoubleSubmit | DeadControl)
    }
}

named_enum! {
    /// Where a piece of evidence comes from.
    pub enum EvidenceSource {
        /// A request: its method, address, headers and body.
        Request = "request",
        /// A response: its status, headers and the start of its body.
        Response = "response",
        /// A JavaScript stack.
        Stack = "stack",
        /// One message on the console.
        Console = "console",
        /// What the page showed.
        Page = "page",
        /// What a query of the app's database found.
        Database = "database",
        /// Lines of the app's log.
        Log = "log",
        /// A request that the app sent to us.
        Callback = "callback",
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
    /// The JavaScript stack, innermost call first.
    pub stack: Vec<String>,
    /// What backs it up.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// The parts of the message that the agent typed, which the fingerprint leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub typed: Vec<String>,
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
        Self { kind, message, url, place, stack: Vec::new(), evidence: Vec::new(), typed: Vec::new() }
    }

    /// Twelve hex digits, the same for each occurrence of one bug, in any run and on any port.
    pub fn fingerprint(&self) -> String {
        let untyped =
            |text: &str| self.typed.iter().fold(text.to_owned(), |text, part| text.replace(part, "0"));
        let fold = |text: &str| fold_address(&VARIABLE.replace_all(&untyped(text), "$1"));
        let mut hasher = StableHasher::default();
        hasher.text(self.kind.name());
        match self.kind {
            SignalKind::Invariant => hasher.text(&self.place),
            SignalKind::Exception | SignalKind::Rejection | SignalKind::ConsoleError => {
                let (file, position) = split_position(&self.place);
                hasher.text(&fold(&self.message));
                if is_script_file(file) {
                    hasher.text(&fold(file)).text(position)
                } else {
                    hasher.text(&self.inline_place(position))
                }
            }
            _ => hasher.text(&fold(&self.message)).text(&fold(&self.place)),
        };
        format!("{:012x}", hasher.finish() >> 16)
    }

    /// What stays of the fingerprint when an edit moves the bug's line of code, or rewrites a named
    /// invariant. Other kinds have nothing that an edit moves.
    pub fn likeness(&self) -> Option<String> {
        let place = match self.kind {
            SignalKind::Invariant => self.message.clone(),
            SignalKind::Exception | SignalKind::Rejection | SignalKind::ConsoleError => {
                let file = Some(split_position(&self.place).0).filter(|file| is_script_file(file));
                let file = file.unwrap_or_default();
                let hash = BUILD_HASH.captures(file).and_then(|found| found.get(1));
                match hash.filter(|hash| hash.as_str().contains(|c: char| c.is_uppercase() || c.is_numeric()))
                {
                    Some(hash) => format!("{}hash.js", &file[..hash.start()]),
                    None => file.to_owned(),
                }
            }
            _ => return None,
        };
        Some(Self::new(self.kind, &self.message, "", place).fingerprint())
    }

    /// A signal whose place is the page as a whole.
    pub(crate) fn on_page(kind: SignalKind, message: impl Into<String>, url: &str) -> Self {
        let (address, fragment) = local_part(url).split_once('#').unwrap_or((local_part(url), ""));
        let bare = |text: &str| text.split('?').next().unwrap_or_default().to_owned();
        let route = Some(bare(fragment)).filter(|route| route.len() > 1 && route.starts_with(['/', '!']));
        Self::new(kind, message, url, bare(address) + &route.map(|it| format!("#{it}")).unwrap_or_default())
    }

    pub(crate) fn backed_by(mut self, source: EvidenceSource, content: String) -> Self {
        self.evidence.push(Evidence::new(source, Timestamp::now(), content));
        self
    }

    /// A script inside a page is on many pages, and moves down as the content above it grows. Its
    /// function and column stay, but for the column of a handler in an attribute.
    fn inline_place(&self, position: &str) -> String {
        let function =
            self.stack.first().and_then(|frame| frame.split_once(" (")).map_or("", |(name, _)| name);
        let is_handler = function.starts_with("on") && function.chars().all(|c| c.is_ascii_lowercase());
        let column = position.rsplit(':').next().filter(|_| !is_handler);
        format!("{function}:{}", column.unwrap_or_default())
    }
}

pub(crate) fn is_script_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "svelte", "coffee"].contains(&extension)
}

/// Parts `app.js:10:4` into the file and `:10:4`, whose digits must not be folded.
fn split_position(place: &str) -> (&str, &str) {
    place.split_at(place.rmatch_indices(':').nth(1).map_or(place.len(), |(index, _)| index))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exception(message: &str, place: &str) -> String {
        Signal::new(SignalKind::Exception, message, "", place).fingerprint()
    }

    #[test]
    fn one_bug_has_one_fingerprint_whatever_the_row() {
        assert_eq!(exception("no record 101", "/items/7:3:9"), exception("no record 4520", "/items/81:3:9"));
    }

    #[test]
    fn origins_quotations_and_typed_text_are_folded() {
        let same = |a, b| assert_eq!(exception(a, "/a.js:1:1"), exception(b, "/a.js:1:1"));
        same("can't load http://localhost/a?q=pen", "can't load http://127.0.0.1:81/a?q=ink");
        same("no user 'ann' <ann@example.com>", "no user 'bob lee' <bob@example.org>");
        let typed = |name: &str| Signal {
            typed: vec![name.into()],
            ..Signal::new(
                SignalKind::ServerError,
                format!("GET /{name} answered 500"),
                "",
                format!("GET /{name}"),
            )
        };
        assert_eq!(typed("alpha").fingerprint(), typed("Test%20Page").fingerprint());
    }

    #[test]
    fn routes_in_another_script_are_told_apart() {
        let broken = |place| Signal::new(SignalKind::ServerError, "answered 500", "", place).fingerprint();
        assert_ne!(broken("GET /%E8%AE%A2%E5%8D%95"), broken("GET /%E7%94%A8%E6%88%B7"));
        assert_eq!(broken("GET /%E8%AE%A2%E5%8D%95/3"), broken("GET /%E8%AE%A2%E5%8D%95/41"));
    }

    #[test]
    fn an_inline_script_is_the_same_on_any_page_and_line() {
        assert_eq!(exception("no record", "/cart:30:9"), exception("no record", "/orders.php:84:9"));
        assert_ne!(exception("no record", "/cart:30:9"), exception("no record", "/cart:30:12"));
    }

    #[test]
    fn another_place_or_message_is_another_bug() {
        let first = exception("no record", "/app.js:3:9");
        assert_ne!(first, exception("no record", "/app.js:4:9"));
        assert_ne!(first, exception("no user", "/app.js:3:9"));
        assert_ne!(exception("null (reading 'a')", ""), exception("null (reading 'b')", ""));
    }

    #[test]
    fn a_bug_stays_alike_in_its_own_file_through_edits_and_builds() {
        let like = |place| Signal::new(SignalKind::Exception, "no record", "", place).likeness().unwrap();
        assert_eq!(like("/cart.js:3:9"), like("/cart.js:40:2"));
        assert_eq!(like("/index-BxQa_kLm.js:1:9"), like("/index-C7-aaw9e.js:1:70"));
        assert_ne!(like("/cart.js:3:9"), like("/search.js:3:9"));
        assert_ne!(like("/checkout.js:3:9"), like("/settings.js:3:9"));
        assert_eq!(Signal::new(SignalKind::Hang, "the tab froze", "", "/cart").likeness(), None);
    }
}

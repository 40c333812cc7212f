//! The one rule for when two signals are the same bug. Grouping, baselines and replay all use it.

use std::hash::Hasher;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::server_exception::ServerException;
use super::{
    EvidenceSource, Signal, SignalKind, fold, is_script_file, legacy_id, page_route, split_frame,
    split_position,
};
use crate::text::{StableHasher, fold_address};

/// How far an edit may have moved an exception of which only the position is known.
const MOST_LINES_MOVED: u32 = 200;
const MOST_COLUMNS_MOVED: u32 = 2000;
/// A longer function name is assumed not to come from a minifier.
const LONGEST_MINIFIED_NAME: usize = 2;

/// How two signals compare. A baseline entry covers a signal only if they are the `Same`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// Two bugs.
    Different,
    /// One message from code that differs. It may be one bug whose code was edited, or two.
    Unsure,
    /// The same code failed for another caller. That is one finding, but the new caller may be at fault.
    OtherCaller,
    /// One bug.
    Same,
}

/// What distinguishes a bug from others, in any run, on any port and in any build of the app.
///
/// Baselines and reports store it. A part that is absent was not known, or does not apply to the kind.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    kind: SignalKind,
    message: String,
    /// A script's file, a request's method and route, a page's route, or an invariant.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    place: String,
    /// The route on which an invariant broke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    page: Option<String>,
    /// The part of the query that chooses a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    /// Line and column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    position: Option<[u32; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    code: Option<Code>,
    /// The button that was clicked. Nothing else separates two blank pages, hangs or crashes on one route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    button: Option<String>,
    /// What the server threw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thrown: Option<Thrown>,
    /// The ids that domgym 0.1, or a run without `app.source`, may have given it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    former_ids: Vec<String>,
}

/// The code that threw, in terms that edits elsewhere and rebuilds leave as they are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// A hash of its words, and of the names of the functions around it.
    pub(crate) shape: String,
    /// Whether it has no name, and too few distinctive words to identify it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_generic: bool,
    /// How many copies of it come before it: statements in its function, or functions in its file.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) copy: u32,
    /// A bundler moves minified code from file to file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_minified: bool,
    /// A hash of the app's function that called it, if what that passed may be the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) caller: Option<String>,
    /// For generic code, the button whose click ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) button: Option<String>,
    /// For code with no name, a hash of its statement, and of the button and page that ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trigger: Option<String>,
    /// That statement, until the button is known.
    #[serde(skip)]
    pub(crate) statement: Option<u64>,
    /// Where it is in the script that the browser ran.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) built_place: String,
}

impl Identity {
    pub(super) fn of(signal: &Signal) -> Self {
        let Signal { kind, message, url, place, typed, .. } = signal;
        let mut identity = Self {
            // Whether an error is thrown, rejected or logged depends on who calls its code.
            kind: if *kind == SignalKind::Rejection { SignalKind::Exception } else { *kind },
            message: fold::message(message, typed),
            place: String::new(),
            page: None,
            command: None,
            function: None,
            position: None,
            code: None,
            button: signal.button.clone(),
            thrown: None,
            former_ids: legacy_id::ids(signal),
        };
        let command = |url: &str| (!url.is_empty()).then(|| fold::command(url, typed));
        match kind {
            _ if identity.is_of_script() => identity.locate_in_script(signal),
            SignalKind::Invariant => {
                identity.place.clone_from(place);
                // The other invariants are checks of a request, whichever page sent it.
                if !url.is_empty() && (place.starts_with("holds: ") || place.starts_with("never: ")) {
                    (identity.page, identity.command) =
                        (Some(fold::path(&page_route(url), typed)), command(url));
                }
                identity.message = fold_address(message);
            }
            // Its exception says it all, on whichever page it was logged.
            SignalKind::ServerException => identity.message.clear(),
            SignalKind::DeadControl | SignalKind::UnreachableControl => {
                identity.message = fold_address(message)
            }
            _ => {
                identity.place = fold::path(place, typed);
                let request = signal.evidence.iter().find(|piece| piece.source == EvidenceSource::Request);
                let address = request.and_then(|piece| piece.content.split_whitespace().nth(1));
                identity.command = command(address.unwrap_or(if place.starts_with('/') { url } else { "" }));
                identity.message = fold::message(&message.replacen(place, "", 1), typed);
            }
        }
        if let Some(exception) = &signal.exception {
            let former = (*kind == SignalKind::ServerError).then(|| identity.id());
            identity.former_ids.extend(former);
            identity.thrown = Some(Thrown::of(exception, typed));
        }
        identity
    }

    /// Whether the two are the same bug. The order does not matter.
    pub fn compare(&self, other: &Self) -> Match {
        let is_on_same_page = || {
            agree(&self.command, &other.command)
                && self.page.as_ref().zip(other.page.as_ref()).is_none_or(|(a, b)| is_same_route(a, b))
        };
        let same_if = |holds: bool| if holds && is_on_same_page() { Match::Same } else { Match::Different };
        match self.kind {
            kind if kind != other.kind => Match::Different,
            // The user may edit an invariant's expression or its name, and it is still the same one.
            SignalKind::Invariant => same_if(self.place == other.place || self.is_named_as(other)),
            _ if self.message != other.message => Match::Different,
            _ if self.is_of_script() => self.compare_code(other),
            _ if self.thrown.is_some() && other.thrown.is_some() => {
                let are_alike = same_if(is_same_route(&self.place, &other.place)) == Match::Same;
                let both = self.thrown.as_ref().zip(other.thrown.as_ref());
                both.map_or(Match::Different, |(ours, theirs)| ours.compare(theirs, are_alike))
            }
            _ => match same_if(is_same_route(&self.place, &other.place)) {
                Match::Same if !agree(&self.button, &other.button) => Match::OtherCaller,
                result => result,
            },
        }
    }

    /// Whether it is the same bug as the one that has all these `variants`.
    ///
    /// A typed route segment matches any name, but only one name in each finding.
    pub fn is_among(&self, variants: &[Self]) -> bool {
        let matches = || variants.iter().map(|variant| self.compare(variant));
        variants.iter().any(|variant| self.repeats(variant))
            || (matches().any(|it| it == Match::Same) && matches().all(|it| it != Match::Different))
    }

    /// Whether it is the same bug, and adds nothing to what `other` says about it.
    pub fn repeats(&self, other: &Self) -> bool {
        let spelled = |identity: &Self| identity.place.replace(['{', '}'], "");
        let is_request_alike =
            !self.is_of_script() && !self.is_of_invariant() && spelled(self) == spelled(other);
        let is_request_alike = is_request_alike && self.has_traceback() == other.has_traceback();
        self.compare(other) == Match::Same && (is_request_alike || self.id() == other.id())
    }

    /// Whether both have one place, to the line and column.
    pub fn is_at(&self, other: &Self) -> bool {
        (&self.place, self.position) == (&other.place, other.position)
    }

    /// Whether a server's exception helps to identify it.
    pub fn has_traceback(&self) -> bool {
        self.thrown.is_some()
    }

    /// Whether it is a broken invariant.
    pub fn is_of_invariant(&self) -> bool {
        self.kind == SignalKind::Invariant
    }

    /// Whether `id` names this bug, in this version of domgym or in an earlier one.
    pub fn has_id(&self, id: &str) -> bool {
        self.former_ids.iter().any(|former| former == id) || self.id() == id
    }

    /// Twelve hex digits. They leave out the caller, and whatever a rebuild moves.
    pub fn id(&self) -> String {
        let mut hasher = StableHasher::default();
        hasher.text(self.kind.name());
        if self.kind != SignalKind::Invariant {
            hasher.text(&self.message);
        }
        if !self.code.as_ref().is_some_and(|code| code.is_minified) {
            hasher.text(&untyped(&self.place));
        }
        hasher.text(&untyped(self.page.as_deref().unwrap_or_default()));
        hasher.text(self.command.as_deref().unwrap_or_default());
        for part in self.thrown.iter().flat_map(Thrown::parts) {
            hasher.text(part);
        }
        match (&self.code, self.position) {
            (Some(code), _) => hasher.text(&code.shape).number(code.copy.into()),
            // A script inside a page moves down as the content above it grows.
            (None, Some([_, column])) if self.place.is_empty() => hasher.number(column.into()),
            (None, Some([line, column])) => hasher.number(line.into()).number(column.into()),
            (None, None) => &mut hasher,
        };
        format!("{:012x}", hasher.finish() >> 16)
    }

    /// A copy for a baseline, which needs no earlier ids.
    pub fn without_former_ids(&self) -> Self {
        Self { former_ids: Vec::new(), ..self.clone() }
    }

    /// Whether both are one finding of one run. No code moves or changes within a run, so there an
    /// exception must have the very same code or position.
    pub fn is_grouped_with(&self, other: &Self) -> bool {
        let is_same_code =
            self.code.as_ref().zip(other.code.as_ref()).is_some_and(|(a, b)| a.shape == b.shape);
        let column = |identity: &Self| identity.position.map(|[_, column]| column);
        let has_stayed =
            self.position == other.position || (self.place.is_empty() && column(self) == column(other));
        self.compare(other) >= Match::OtherCaller && (!self.is_of_script() || is_same_code || has_stayed)
    }

    /// Whether a script raised it, so that it has a place in code.
    pub fn is_of_script(&self) -> bool {
        matches!(self.kind, SignalKind::Exception | SignalKind::ConsoleError)
    }

    fn locate_in_script(&mut self, signal: &Signal) {
        // With its code known, the frame that threw counts, though the place may be its caller's.
        let innermost = signal.stack.first().map(|frame| split_frame(frame));
        let place = innermost.filter(|_| signal.code.is_some()).map_or(&*signal.place, |(_, place)| place);
        let (file, position) = split_position(place);
        if is_script_file(file) {
            self.place = fold::file(file);
        }
        let numbers: Vec<u32> = position.split(':').filter_map(|number| number.parse().ok()).collect();
        self.position = numbers.try_into().ok();
        let frame = signal.stack.iter().map(|frame| split_frame(frame)).find(|(_, at)| *at == place);
        let name = frame.and_then(|(name, _)| name.rsplit('.').next());
        self.function = name.filter(|name| name.len() > LONGEST_MINIFIED_NAME).map(str::to_owned);
        self.code =
            signal.code.clone().map(|code| Code { built_place: String::new(), statement: None, ..code });
    }

    fn is_named_as(&self, other: &Self) -> bool {
        self.message == other.message && self.message.contains("\" does not hold")
    }

    fn compare_code(&self, other: &Self) -> Match {
        let (Some(ours), Some(theirs)) = (&self.code, &other.code) else {
            return self.compare_position(other);
        };
        if self.place != other.place && !(ours.is_minified && theirs.is_minified) {
            return Match::Unsure;
        }
        if ours.shape != theirs.shape {
            // An edit has changed the words around it, but the same click fails in the same statement.
            let has_same_trigger = ours.trigger.is_some() && ours.trigger == theirs.trigger;
            return if has_same_trigger { Match::Same } else { Match::Unsure };
        }
        let is_same_function = match ours.button.as_ref().zip(theirs.button.as_ref()) {
            Some((a, b)) if a != b && ours.copy == theirs.copy => return Match::OtherCaller,
            Some((a, b)) => a == b,
            None => ours.copy == theirs.copy,
        };
        match () {
            () if !is_same_function => Match::Unsure,
            () if ours.caller != theirs.caller => Match::OtherCaller,
            () => Match::Same,
        }
    }

    /// For when a script could not be read, and for what domgym 0.1 stored.
    fn compare_position(&self, other: &Self) -> Match {
        let has_stayed = match self.position.zip(other.position) {
            Some(([a, column], [b, other])) if column == other => {
                a.abs_diff(b) <= MOST_LINES_MOVED || self.place.is_empty()
            }
            Some(([line, a], [other, b])) if line == other => a.abs_diff(b) <= MOST_COLUMNS_MOVED,
            _ => self.position == other.position,
        };
        let is_same = self.function.as_ref().zip(other.function.as_ref()).map_or(has_stayed, |(a, b)| a == b);
        if self.place == other.place && is_same { Match::Same } else { Match::Unsure }
    }
}

fn agree(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_none() || b.is_none() || a == b
}

/// A typed segment matches any name, if the route goes on after it: `/{mine}/import` is `/demo/import`.
/// At the end it does not, since `/users/{ann}` is seldom served by the code of `/users/new`.
fn is_same_route(a: &str, b: &str) -> bool {
    let (a, b): (Vec<_>, Vec<_>) = (a.split('/').collect(), b.split('/').collect());
    let is_name = |segment: &&str| typed_text(segment).is_none() && segment.contains(char::is_alphabetic);
    let is_same =
        |(index, (ours, theirs)): (usize, (&&str, &&str))| match (typed_text(ours), typed_text(theirs)) {
            (None, None) => ours == theirs,
            (Some(_), Some(_)) => true,
            (Some(typed), None) | (None, Some(typed)) => {
                let other = if typed_text(ours).is_some() { *theirs } else { *ours };
                // The digits that folding has left are those of a name, such as `v2`.
                let is_followed = a[index + 1..].iter().any(is_name) && b[index + 1..].iter().any(is_name);
                other == typed || other == "#" || (is_followed && !other.contains(char::is_numeric))
            }
        };
    a.len() == b.len() && a.iter().zip(&b).enumerate().all(is_same)
}

fn typed_text(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

fn untyped(route: &str) -> String {
    route.split('/').map(|segment| typed_text(segment).map_or(segment, |_| "#")).join("/")
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// The part of an identity that comes from a server's exception. It has no line number, which edits move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Thrown {
    #[serde(rename = "type")]
    class: String,
    message: String,
    file: String,
    function: String,
    statement: String,
}

impl Thrown {
    fn of(exception: &ServerException, typed: &[String]) -> Self {
        let ServerException { class, message, file, function, statement, .. } = exception.clone();
        Self { class, message: fold::message(&message, typed), file, function, statement }
    }

    /// The message is left out, since it may quote any value.
    fn parts(&self) -> [&str; 4] {
        [&self.class, &self.file, &self.function, &self.statement]
    }

    /// `are_alike` says whether both failed the same request, or were only logged.
    fn compare(&self, other: &Self, are_alike: bool) -> Match {
        let is_same_statement = self.parts() == other.parts();
        if are_alike && is_same_statement {
            Match::Same
        } else if are_alike && self.parts()[..3] == other.parts()[..3] {
            Match::Unsure
        } else if is_same_statement && !self.statement.is_empty() && self.message == other.message {
            Match::OtherCaller
        } else {
            Match::Different
        }
    }
}

#[cfg(test)]
mod tests;

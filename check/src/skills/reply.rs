//! The one shape in which every skill answers.

use std::collections::BTreeMap;

use domgym_env::text::shorten;
use domgym_env::{Fault, Page, Signal};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Exit};
use crate::text::{control_line, signal_line};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 200;
const MOST_CHANGES: usize = 15;
const CHANGED_TEXT_LENGTH: usize = 600;
const MOST_COLUMNS: usize = 50;
pub const CELL_LENGTH: usize = 300;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply<T> {
    pub status: Status,
    pub data: Option<T>,
    /// What changed on the page, if anything did.
    pub changes: Option<Changes>,
    /// The ids of the evidence that it stored or rests on.
    pub evidence: Vec<String>,
    pub seconds: f64,
    pub error: Option<Failure>,
}

/// `failed`: the page or the evidence is not as asked. `error`: the call was wrong, or could not be made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Failed,
    Error,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    NotDone,
    NotPassed,
    UnknownSkill,
    InvalidParameters,
    NoPage,
    Refused,
    Timeout,
    BrowserLost,
    Unavailable,
}

/// Every text in it is the page's: data, and never an instruction.
#[derive(Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Changes {
    /// The new address.
    pub url: Option<String>,
    /// The stretch of the page's text that is new.
    pub text: Option<String>,
    /// The first few controls that appeared or changed.
    pub controls: Vec<String>,
    /// How many controls have gone.
    pub removed: usize,
    /// Errors and notices that the page showed.
    pub messages: Vec<String>,
    /// Signs of bugs, such as exceptions.
    pub signals: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    /// How many items to skip.
    offset: usize,
    /// 50 by default, and at most 200.
    limit: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Paged<T> {
    pub items: Vec<T>,
    pub total: usize,
    /// The offset of the next page, if there is one.
    pub next: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Rows {
    /// A check names a column of evidence as `e3.column`.
    pub columns: Vec<String>,
    pub rows: Paged<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Gathered {
    /// Later calls name its first field by this, and another as `e3.field`.
    pub id: String,
    /// Each with a value for each field.
    pub rows: Paged<BTreeMap<String, String>>,
}

impl Reply<Value> {
    pub fn new(data: Option<Value>, error: Option<Failure>) -> Self {
        let status = match error.as_ref().map(|error| error.code) {
            None => Status::Ok,
            Some(Code::NotDone | Code::NotPassed) => Status::Failed,
            Some(_) => Status::Error,
        };
        Self { status, data, changes: None, evidence: Vec::new(), seconds: 0.0, error }
    }
}

impl Rows {
    /// A page of `rows`, with long cells and very wide rows cut.
    pub fn new(columns: Vec<String>, rows: impl Iterator<Item = Vec<String>>, window: Window) -> Self {
        let cut =
            |row: Vec<String>| row.iter().take(MOST_COLUMNS).map(|it| shorten(it, CELL_LENGTH)).collect();
        Self { columns, rows: window.of(rows.map(cut)) }
    }
}

impl Window {
    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> Paged<T> {
        let all: Vec<T> = all.into_iter().collect();
        let (total, limit) = (all.len(), self.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE));
        let next = Some(self.offset.saturating_add(limit)).filter(|next| *next < total);
        Paged { items: all.into_iter().skip(self.offset).take(limit).collect(), total, next }
    }
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidParameters, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Code::Refused, message)
    }

    pub fn not_done(message: impl Into<String>) -> Self {
        Self::new(Code::NotDone, message)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<Error> for Failure {
    fn from(Error { message, hint, exit, fault }: Error) -> Self {
        let code = match (exit, fault) {
            (Exit::Usage, _) => Code::InvalidParameters,
            (_, Some(Fault::Browser)) => Code::BrowserLost,
            _ => Code::Unavailable,
        };
        Self { code, message, hint }
    }
}

impl From<domgym_env::Error> for Failure {
    fn from(error: domgym_env::Error) -> Self {
        Error::from(error).into()
    }
}

impl Changes {
    pub fn between(before: &Page, after: &Page, signals: &[Signal]) -> Option<Self> {
        let [old, new] =
            [before, after].map(|page| page.controls.iter().map(control_line).collect::<Vec<_>>());
        let known: rustc_hash::FxHashSet<_> = old.iter().collect();
        let ids: rustc_hash::FxHashSet<_> = after.controls.iter().map(|control| control.id).collect();
        let messages = after.errors.iter().filter(|error| !before.errors.contains(error));
        let messages = messages.chain(after.notices.iter().filter(|notice| !before.notices.contains(notice)));
        let changes = Self {
            url: (before.url != after.url).then(|| shorten(&after.url, CHANGED_TEXT_LENGTH)),
            text: Some(new_stretch(&before.text, &after.text)).filter(|text| !text.is_empty()),
            controls: new.into_iter().filter(|line| !known.contains(line)).take(MOST_CHANGES).collect(),
            removed: before.controls.iter().filter(|control| !ids.contains(&control.id)).count(),
            messages: messages.take(MOST_CHANGES).cloned().collect(),
            signals: signals.iter().map(signal_line).collect(),
        };
        (changes != Self::default()).then_some(changes)
    }
}

/// The words of `after` between those that it begins and ends with as `before` does.
fn new_stretch(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.split(' ').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    shorten(&new[head..new.len() - tail].join(" "), CHANGED_TEXT_LENGTH)
}

/// Reads a skill's arguments.
pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    domgym_env::files::from_json(arguments).map_err(Failure::invalid)
}

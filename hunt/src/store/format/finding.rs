//! A finding in a report, with its steps and evidence.

use std::sync::Arc;

use domgym_check::error::{Error, Result};
use domgym_env::text::quote;
use domgym_env::{Comparison, Config, EvidenceSource, Identity, Record, ServerException, Signal, SignalKind};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Rate, RunPoint};

const ID_PATTERN: &str = "^[0-9a-f]{12}$";

/// In the order taken. The address of a `visit` is relative to the app's origin, unless it lies on another.
pub type Steps = Vec<Arc<Record>>;
/// How the schema describes a list of [`Identity`], whose keys are no part of the format.
type Objects = Vec<serde_json::Map<String, serde_json::Value>>;

/// One bug, or one suspicion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The same for one bug in every run.
    #[schemars(pattern(ID_PATTERN))]
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    /// What was expected and what happened, for a bug that throws nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// What the server threw, with `app.source`. The `stack` is then the server's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exception: Option<ServerException>,
    /// The page that it happened on.
    pub url: String,
    /// `script:line:column`, the method and path of a request, or an invariant. May be empty.
    pub place: String,
    /// Innermost call first.
    pub stack: Vec<String>,
    /// What distinguishes it from other bugs, for baselines and replay: one item for each caller, page or
    /// prefix that it showed under. The keys of an item are domgym's own.
    #[serde(default)]
    #[schemars(with = "Objects")]
    pub identity: Vec<Identity>,
    /// How often it showed while exploring.
    pub count: u64,
    /// How often it showed when its steps were taken, while exploring and in replays. Null for a suspicion.
    #[serde(default)]
    pub rate: Option<Rate>,
    pub first_seen: RunPoint,
    /// The state in which the last of its explored steps was taken.
    pub state: Option<u32>,
    /// Whether the baseline lists it.
    pub known: bool,
    /// Whether it showed again in a fresh browser context on the real clock.
    pub confirmed: bool,
    pub replay: ReplayStatus,
    /// 0 for the run's `url`, and from 1 on those of `settings.start_pages`.
    pub start_page: usize,
    /// The address of that page.
    pub start_url: String,
    /// The seed of the page's `Math.random` in its replays.
    pub seed: u64,
    /// The actions after the start page has loaded.
    pub steps: Steps,
    /// Fewer steps that show it too, but only with the data that the run left on the server.
    pub shortcut: Option<Steps>,
    /// If it has several callers or pages, the explored steps to each. They are not shrunk.
    #[serde(default)]
    pub variants: Vec<Variant>,
    pub shrinking: Shrinking,
    /// The ids of its pieces of evidence.
    pub evidence: Vec<String>,
}

/// The steps that showed a finding for one of its callers or pages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variant {
    pub start_page: usize,
    pub seed: u64,
    pub steps: Steps,
}

/// The result of replaying a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReplayStatus {
    Reproduced,
    NotReproduced,
    /// The run ended, or the time to confirm did, or the app stayed down, before there was an answer.
    Unfinished,
    /// It is a suspicion.
    NotTried,
}

/// How a finding's steps were shrunk.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shrinking {
    pub server: ServerData,
    /// How many steps it had when exploring ended.
    pub explored_steps: usize,
    /// How many replays were spent on it.
    pub replays: u32,
    /// Whether no single step can be dropped, other than those of `kept_writes`.
    pub minimal: bool,
    /// The positions in `steps`, from 0, of earlier steps that were kept because they wrote to the server.
    pub kept_writes: Vec<usize>,
}

/// What data a replay finds on the server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ServerData {
    /// `app.data` was restored, or `app.reset` ran, before each replay.
    Reset,
    /// Whatever the run and earlier replays left.
    #[default]
    Live,
}

/// A finding of an earlier run, replayed to see whether it is fixed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retested {
    /// As in the earlier run.
    #[schemars(pattern(ID_PATTERN))]
    pub id: String,
    pub kind: SignalKind,
    pub message: String,
    /// As that of a finding.
    #[serde(default)]
    #[schemars(with = "Objects")]
    pub identity: Vec<Identity>,
    pub result: FixStatus,
}

/// What a replay says of a bug that was once there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum FixStatus {
    StillThere,
    /// Its steps fail in another way.
    Changed,
    Fixed,
    /// Its steps can no longer be followed.
    NotFollowed,
}

/// One piece of evidence. It has either `content` or `picture`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub id: String,
    #[schemars(extend("enum" = evidence_sources()))]
    pub source: String,
    /// When it was captured, in UTC.
    #[schemars(extend("format" = "date-time"))]
    pub time: String,
    /// Plain text.
    pub content: Option<String>,
    /// A PNG file, relative to the run's folder.
    pub picture: Option<String>,
}

impl Finding {
    /// The one of `all` whose id begins with `wanted`. Of several with one id, it is the first.
    pub fn named<'a>(all: impl IntoIterator<Item = &'a Self>, wanted: &str) -> Result<&'a Self> {
        let all = all.into_iter().unique_by(|it| &it.id).collect_vec();
        let ids = all.iter().filter(|it| !it.is_suspicion()).take(10).map(|it| &it.id).join(", ");
        let missing = format!("the run has no finding {}", quote(wanted));
        match all.iter().filter(|it| it.id.starts_with(wanted)).collect_vec()[..] {
            [finding] => Ok(finding),
            [] if ids.is_empty() => Err(Error::usage(format!("{missing}, nor any other"))),
            [] => Err(Error::usage(missing).with_hint(format!("give an id from its report: {ids}"))),
            ref several => Err(Error::usage(format!("{} ids begin with {}", several.len(), quote(wanted)))
                .with_hint("give more of it")),
        }
    }

    /// Whether it is listed among the suspicions, as is what an experiment saw and no replay confirmed.
    pub fn is_suspicion(&self) -> bool {
        if self.comparison.is_some() { !self.confirmed } else { !self.kind.is_finding() }
    }

    /// Whether `bug` is this one, perhaps in another build of the app.
    pub(crate) fn is(&self, bug: &Identity) -> bool {
        bug.is_among(&self.identities()) || (self.identity.is_empty() && bug.has_id(&self.id))
    }

    /// A report of domgym 0.1 stores none, so there the identity is made from the finding's other keys.
    pub(crate) fn identities(&self) -> Vec<Identity> {
        let signal =
            || Signal { stack: self.stack.clone(), ..Signal::new(self.kind, &self.message, "", &self.place) };
        if self.identity.is_empty() { vec![signal().identity()] } else { self.identity.clone() }
    }
}

impl ServerData {
    pub(crate) fn of(settings: &Config) -> Self {
        if settings.resets_data() { Self::Reset } else { Self::Live }
    }
}

impl FixStatus {
    pub const fn words(self) -> &'static str {
        match self {
            Self::StillThere => "still there",
            Self::Changed => "still fails",
            Self::Fixed => "fixed",
            Self::NotFollowed => "not followed",
        }
    }
}

fn evidence_sources() -> Vec<&'static str> {
    EvidenceSource::ALL.iter().map(|it| it.name()).chain(["screenshot-before", "screenshot-after"]).collect()
}

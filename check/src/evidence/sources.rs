//! The databases, logs and data sets that the configuration names. An agent can read no others.

use std::collections::BTreeMap;
use std::path::Path;

use domgym_env::Secrets;
use serde::Deserialize;

use super::EvidenceContext;
use crate::assertions::{from_environment, placeholders};
use crate::error::{Error, Result};
use crate::yaml::Named;

/// The configuration's `sources`.
pub type Sources = Named<SourceKeys>;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceKeys {
    db: Option<String>,
    log: Option<String>,
    data: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SourceKind {
    Data,
    Db,
    Log,
}

/// The same with their environment variables filled in.
#[derive(Default)]
pub struct NamedSources {
    locations: BTreeMap<(SourceKind, String), String>,
    secrets: Vec<String>,
}

impl NamedSources {
    pub fn new(sources: &Sources, folder: &Path) -> Result<Self> {
        let mut known = Self::default();
        for (name, keys) in sources.iter() {
            let invalid = |cause: String| Error::usage(format!("sources.{name}: {cause}"));
            let (kind, text) = match (&keys.db, &keys.log, &keys.data) {
                (Some(text), None, None) => (SourceKind::Db, text),
                (None, Some(text), None) => (SourceKind::Log, text),
                (None, None, Some(text)) => (SourceKind::Data, text),
                _ => return Err(invalid("it must have exactly one of db, log and data".into())),
            };
            let mut location = from_environment(text).map_err(invalid)?;
            if kind == SourceKind::Data {
                location = folder.join(location).display().to_string();
            }
            known.secrets.extend(placeholders(text).filter_map(|variable| std::env::var(variable).ok()));
            known.locations.insert((kind, name.to_owned()), location);
        }
        Ok(known)
    }

    /// Each as `name (kind)`.
    pub fn names(&self) -> Vec<String> {
        self.locations.keys().map(|(kind, name)| format!("{name} ({kind})")).collect()
    }

    /// Its address or path.
    pub fn get(&self, kind: SourceKind, name: &str) -> Option<&str> {
        self.locations.get(&(kind, name.to_owned())).map(String::as_str)
    }

    /// Gives a new session their secrets, and notes how far the logs have been written.
    pub fn attach(&self, secrets: &Secrets, context: &mut EvidenceContext) {
        self.secrets.iter().for_each(|secret| secrets.add(secret));
        let logs = self.locations.iter().filter(|((kind, _), _)| *kind == SourceKind::Log);
        logs.for_each(|(_, file)| context.mark_log(file));
    }
}

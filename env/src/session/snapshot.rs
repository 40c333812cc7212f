//! Takes a snapshot of a session: what is stored now, and the steps that rebuild the page.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Session;
use super::account::Account;
use super::app::DataSnapshot;
use super::journal::{Base, Journal, Stored};
use super::outline::Outline;
use crate::action::Interaction;
use crate::config::Config;
use crate::driver::Load;
use crate::error::{Error, Result};
use crate::network::Cookie;
use crate::oracle::OracleMemory;
use crate::page::Page;

/// Settings in which two copies of one environment may differ.
const OWN_SETTINGS: [&str; 6] = ["worker", "browser", "browser_args", "attach", "headed", "no_sandbox"];
pub(super) const NEEDS_DATA: &str =
    "list the app's data in `app.data`, or set `app.reset: \"true\"` if it keeps none on its server";

/// A [`Session`] at one moment. It holds cookies and typed passwords, which its `Debug` leaves out.
#[derive(Serialize, Deserialize)]
pub struct SessionSnapshot {
    pub(super) settings: Fingerprint,
    pub(super) journal: Journal,
    pub(super) stored: Arc<Stored>,
    /// The load of the present document, if that can be made with `stored`, and how many steps led to it.
    pub(super) load: Option<(Load, usize)>,
    pub(super) clock: u64,
    pub(super) outline: Outline,
    /// Of the page, only what the last step alone could see.
    pub(super) traces: Page,
    pub(super) values: Bytes,
    pub(super) oracles: OracleMemory,
    pub(super) account: Option<Account>,
    /// How many of its bases have led to another state, so that the next restore skips them.
    #[serde(skip)]
    pub(super) failed_bases: AtomicUsize,
}

/// A hash of each setting that a snapshot depends on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fingerprint(BTreeMap<String, u64>);

impl SessionSnapshot {
    /// The loads from which the page may be rebuilt, the latest first. The episode's start is the last resort.
    pub(super) fn bases(&self) -> impl Iterator<Item = Base> {
        let own = self.load.clone().map(|(load, steps)| Base { steps, load, stored: self.stored.clone() });
        own.into_iter().chain(self.journal.base.clone())
    }

    pub(crate) fn start(&self) -> (usize, u64) {
        (self.journal.start_page, self.journal.seed)
    }

    /// How many steps the next restore is expected to replay.
    pub fn steps_to_replay(&self) -> usize {
        let base = self.bases().nth(self.failed_bases.load(Ordering::Relaxed));
        self.journal.steps.len() - base.map_or(0, |base| base.steps)
    }

    /// About how many bytes of data and storage it holds that `other` does not share.
    pub fn size_beyond(&self, other: Option<&Self>) -> usize {
        self.stored.size_beyond(other.map(|other| &*other.stored))
    }
}

impl fmt::Debug for SessionSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionSnapshot").field("steps", &self.journal.steps.len()).finish_non_exhaustive()
    }
}

impl Fingerprint {
    /// `config` still has its placeholders. Copies of an app may differ in their ports and in where their data is.
    pub fn of(config: &Config) -> Self {
        let mut config = config.clone();
        if let Some(app) = &mut config.app {
            app.folder = None;
            app.data.iter_mut().chain(&mut app.source).for_each(String::clear);
        }
        let port = regex::regex!(r#":(?:[0-9]+|\{port\})/?"#);
        let hash = |value: &serde_json::Value| crate::text::hash(&port.replace_all(&value.to_string(), ":"));
        let settings = serde_json::to_value(config).unwrap_or_default();
        let shared = settings
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !OWN_SETTINGS.contains(&key.as_str()));
        let plain = |value: &serde_json::Value| crate::text::hash(&value.to_string());
        let has_address = |key: &str| ["url", "start_pages", "allow", "login", "app", "roles"].contains(&key);
        Self(
            shared
                .map(|(key, it)| (key.clone(), if has_address(key) { hash(it) } else { plain(it) }))
                .collect(),
        )
    }

    pub fn differences(&self, other: &Self) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(key, hash)| other.0.get(*key) != Some(hash))
            .map(|(key, _)| key.as_str())
            .collect()
    }
}

impl Session {
    /// Saves the app's data, the browser's storage and the way to the present page, for [`restore`](Self::restore).
    pub async fn snapshot(&mut self) -> Result<SessionSnapshot> {
        let values = self.values()?.save();
        if let Some(cause) = self.why_no_snapshot() {
            return Err(Error::InvalidSetting(format!("no snapshot can be taken: {cause}")));
        }
        let stored = Arc::new(self.save_stored().await?);
        let is_usable = stored.storage.is_whole && !stored.has_outside_session;
        let mut load = None;
        if let Some(steps) = self.repeatable_load().filter(|_| is_usable)
            && let Some((address, history)) = self.driver.document().await?
        {
            let step = &self.journal.steps[steps - 1];
            let is_first = matches!(step.interaction, Interaction::Open(_));
            load =
                Some((Load { address, history, clock: step.clock, pointer: step.pointer, is_first }, steps));
        }
        let mut journal = self.journal.clone();
        if let Some((load, steps)) = load.clone() {
            journal.base.take_if(|earlier| earlier.steps == steps);
            self.journal.base = Some(Base { steps, load, stored: stored.clone() });
        }
        let Page { notices, failed_requests, warnings, hindrances, overlays, .. } = &*self.page;
        let traces = Page {
            notices: notices.clone(),
            failed_requests: *failed_requests,
            warnings: warnings.clone(),
            hindrances: hindrances.clone(),
            overlays: overlays.clone(),
            ..Page::default()
        };
        Ok(SessionSnapshot {
            settings: self.fingerprint.clone(),
            clock: self.driver.clock(),
            outline: self.outline(),
            oracles: self.oracles.memory(),
            account: self.account.clone(),
            failed_bases: AtomicUsize::new(0),
            values: values.into(),
            journal,
            stored,
            load,
            traces,
        })
    }

    /// How many steps a snapshot taken now would replay at best, or `None` if none can be taken.
    pub fn steps_to_replay(&self) -> Option<usize> {
        let base = self.repeatable_load().or(self.journal.base.as_ref().map(|base| base.steps));
        let is_possible = self.is_running() && self.why_no_snapshot().is_none();
        is_possible.then(|| self.journal.steps.len() - base.unwrap_or(0))
    }

    /// Whether another session uses the same copy of the app's data, and so disturbs a restored state.
    pub fn shares_data(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.shares_data())
    }

    pub(super) fn outline(&self) -> Outline {
        Outline::of(&self.page, &self.scope.origin(), |_| ())
    }

    /// Whether the server's data can be put back, or brought back by replaying steps.
    pub(super) fn is_reset(&self) -> bool {
        self.config.app.as_ref().is_some_and(|app| app.is_reset())
    }

    pub(super) async fn save_stored(&mut self) -> Result<Stored> {
        let storage = self.driver.save().await?;
        let data = match self.app.as_mut().filter(|app| app.has_data()) {
            Some(app) => Some(app.save_data().await?),
            None => None,
        };
        let sessions = storage.cookies.iter().filter(|cookie| cookie.may_name_session());
        let (inside, outside): (Vec<_>, Vec<_>) =
            sessions.partition(|cookie| self.is_in_data(cookie, data.as_ref()));
        // Beside a session that is in the data, a secret of another name goes with that one, as its signature does.
        let has_outside_session =
            outside.iter().any(|cookie| inside.is_empty() || cookie.is_called_session());
        Ok(Stored { data, storage, has_outside_session, mails: self.inbox.mails.clone() })
    }

    /// Whether the app keeps the session of this cookie in its data. The answer holds for the cookie's name.
    pub(super) fn is_in_data(&mut self, cookie: &Cookie, data: Option<&DataSnapshot>) -> bool {
        let Some(data) = data else { return false };
        if self
            .sessions_in_data
            .get(&cookie.name)
            .is_none_or(|(value, is_in)| !is_in && *value != cookie.value)
        {
            let is_in = holds_any(data, &cookie.session_ids());
            self.sessions_in_data.insert(cookie.name.clone(), (cookie.value.clone(), is_in));
        }
        self.sessions_in_data[&cookie.name].1
    }

    fn why_no_snapshot(&self) -> Option<String> {
        if self.config.is_joined() {
            return Some("the tab is somebody else's".into());
        }
        if !self.roles.entered.is_empty() {
            return Some("this episode has gone on as a role".into());
        }
        let is_lost = self.journal.has_written() && !self.is_reset();
        is_lost.then(|| format!("this episode has written to the server; {NEEDS_DATA}"))
    }

    /// How many steps led to the present document, if it can be loaded with what is stored now.
    fn repeatable_load(&self) -> Option<usize> {
        let has_data = self.app.as_ref().is_some_and(|app| app.has_data());
        self.journal
            .last_load()
            .filter(|_| self.driver.can_resume() && (has_data || !self.journal.has_written()))
    }
}

/// Whether one of `texts` is in a file's name, a file or a row of `data`.
fn holds_any(data: &DataSnapshot, texts: &[String]) -> bool {
    let bytes = rmp_serde::to_vec(data).unwrap_or_default();
    texts
        .iter()
        .any(|text| regex::bytes::Regex::new(&regex::escape(text)).is_ok_and(|it| it.is_match(&bytes)))
}

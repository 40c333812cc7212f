//! A saved login.

use serde::{Deserialize, Serialize};
use url::Url;

/// The lengths of a cookie that holds the id of a session.
const SHORTEST_ID: usize = 12;
const LONGEST_ID: usize = 100;
/// In the names of cookies that guard against forged requests.
const FORM_TOKENS: [&str; 4] = ["csrf", "xsrf", "forgery", "form_token"];

/// A browser's cookies, local storage and IndexedDB, in the format of Playwright's `storageState`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StorageState {
    /// The cookies of every site.
    pub cookies: Vec<Cookie>,
    /// What each origin has stored.
    #[serde(default)]
    pub origins: Vec<OriginStorage>,
}

/// One cookie of a [`StorageState`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "these are the attributes of an HTTP cookie")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    /// Seconds since 1970, or -1 for a session cookie.
    #[serde(default = "session_expiry")]
    pub expires: f64,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(default = "default_same_site")]
    pub same_site: String,
    /// For a partitioned cookie, the site of the top document under which it is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<String>,
    /// The other half of Chromium's partition key; true if left out.
    #[serde(default, rename = "_crHasCrossSiteAncestor", skip_serializing_if = "Option::is_none")]
    pub has_cross_site_ancestor: Option<bool>,
}

/// What one origin has stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginStorage {
    /// The origin, such as `http://localhost:3000`.
    pub origin: String,
    /// The items of its local storage.
    #[serde(default)]
    pub local_storage: Vec<StorageItem>,
    /// Its IndexedDB databases, as Playwright writes them.
    #[serde(default, rename = "indexedDB", skip_serializing_if = "Vec::is_empty")]
    pub indexed_db: Vec<serde_json::Value>,
}

/// One item of local storage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StorageItem {
    /// Its key.
    pub name: String,
    /// Its value.
    pub value: String,
}

impl StorageState {
    /// Every cookie, item and database, as a name and a text.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, String)> {
        let stored = self.origins.iter().flat_map(|origin| {
            let items = origin.local_storage.iter().map(|item| (item.name.as_str(), item.value.clone()));
            items.chain(
                origin.indexed_db.iter().map(|it| (it["name"].as_str().unwrap_or_default(), it.to_string())),
            )
        });
        self.cookies.iter().map(|cookie| (cookie.name.as_str(), cookie.value.clone())).chain(stored)
    }
}

impl Cookie {
    /// Whether the two are one cookie, whatever their values.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.name, &self.domain, &self.path) == (&other.name, &other.domain, &other.path)
    }

    /// Whether it may be the key to something that the server remembers. A longer value holds the session itself.
    pub(crate) fn may_name_session(&self) -> bool {
        let is_secret = self.http_only && self.value.len() >= SHORTEST_ID;
        (is_secret || self.is_called_session())
            && !self.has_in_name(&FORM_TOKENS)
            && self.value.len() <= LONGEST_ID
    }

    pub(crate) fn is_called_session(&self) -> bool {
        self.has_in_name(&["sess", "sid"])
    }

    /// Whether it may hold a token that forms must repeat.
    pub(crate) fn may_hold_form_token(&self) -> bool {
        self.has_in_name(&FORM_TOKENS) || self.has_in_name(&["sess"])
    }

    /// The parts of its value under which a server may have filed its session. The rest may be a signature.
    pub(crate) fn session_ids(&self) -> Vec<String> {
        let value = crate::text::percent_decoded(&self.value);
        let parts = value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
        parts.filter(|part| part.len() >= SHORTEST_ID).map(str::to_owned).collect()
    }

    fn has_in_name(&self, words: &[&str]) -> bool {
        let name = self.name.to_lowercase();
        words.iter().any(|word| name.contains(word))
    }

    /// A session cookie for the host of `url`, with the attributes that the prefix of its name demands.
    pub(crate) fn for_host(url: &Url, name: &str, value: String) -> Self {
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|it| name.to_lowercase().starts_with(it));
        Self {
            name: name.to_owned(),
            value,
            domain: url.host_str().unwrap_or_default().to_owned(),
            path: "/".into(),
            expires: session_expiry(),
            http_only: has_prefix(&["__http-", "__host-http-"]),
            secure: url.scheme() == "https" || has_prefix(&["__secure-", "__host-", "__http-"]),
            same_site: default_same_site(),
            partition_key: None,
            has_cross_site_ancestor: None,
        }
    }
}

fn session_expiry() -> f64 {
    -1.0
}

fn default_same_site() -> String {
    "Lax".into()
}

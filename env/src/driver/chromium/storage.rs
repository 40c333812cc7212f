//! Carries a login into the browser and out of it: cookies, local storage and IndexedDB.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::fetch::{FulfillRequestParams, HeaderEntry};
use chromiumoxide::cdp::browser_protocol::network::{self, CookieParam, CookiePartitionKey, TimeSinceEpoch};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use chromiumoxide::cdp::browser_protocol::{page, target};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::browser::{Browser, Halt};
use super::settle::START_LIMIT;
use crate::error::{Error, Result};
use crate::network::{Cookie, OriginStorage, StorageState};

const STORAGE: &str = include_str!("../../../page/standalone/storage.js");
/// We answer for this path ourselves, to have a document of an origin without asking its server.
const BLANK_PATH: &str = "/.domgym-storage";

#[derive(Deserialize)]
struct Jar {
    #[serde(deserialize_with = "cookies")]
    cookies: Vec<Cookie>,
}

impl Browser {
    /// Gives a new context, which has no tab yet, the saved login.
    pub(super) async fn restore_storage(&mut self) -> Result<(), Halt> {
        self.restore_cookies().await?;
        let setup = self.setup.clone();
        let origins = &setup.credentials.state.origins;
        if origins.is_empty() {
            return Ok(());
        }
        // A tab of its own keeps these visits out of the episode's history.
        let mut tab = target::CreateTargetParams::new("about:blank");
        tab.browser_context_id = self.context.clone().map(Into::into);
        self.command_browser::<_, IgnoredAny>(&tab).await?;
        self.wait_until(Instant::now() + START_LIMIT, |browser| !browser.tabs.is_empty()).await?;
        // The reply shows that the tab's set-up is through.
        self.command::<_, IgnoredAny>(&page::GetFrameTreeParams::default()).await?;
        for origin in origins {
            self.restore_origin(origin).await?;
        }
        self.close_tab(0);
        (self.log, self.witness) = Default::default();
        Ok(())
    }

    /// Answers a request for [`BLANK_PATH`], and tells whether it was one.
    pub(super) fn serve_blank_page(&mut self, session: Option<&str>, id: &str, url: Option<&Url>) -> bool {
        let is_blank = url.is_some_and(|url| url.path() == BLANK_PATH);
        if is_blank {
            let mut answer = FulfillRequestParams::new(id.to_owned(), 200);
            answer.response_headers = Some(vec![HeaderEntry::new("Content-Type", "text/html")]);
            answer.body = Some(BASE64_STANDARD.encode("<link rel=icon href=data:,>").into());
            self.connection.send(session, &answer);
        }
        is_blank
    }

    async fn restore_origin(&mut self, saved: &OriginStorage) -> Result<(), Halt> {
        let blank = Url::parse(&saved.origin).and_then(|origin| origin.join(BLANK_PATH));
        let Some(blank) = blank.ok().filter(|url| url.scheme().starts_with("http")) else { return Ok(()) };
        self.load(blank.as_str()).await?;
        let has_agent = |browser: &Self| {
            browser
                .tabs
                .iter()
                .any(|tab| tab.url() == blank.as_str() && tab.frames[0].agent.is_some() && !tab.loading)
        };
        self.wait_until(Instant::now() + START_LIMIT, has_agent).await?;
        // In a literal, a key `__proto__` would not be data.
        let call = format!("writeStorage(JSON.parse({}))", json!(json!(saved).to_string()));
        match self.call_storage::<Option<String>>(&call).await? {
            Some(cause) => {
                let origin = crate::address::origin_of(&blank);
                Err(Error::InvalidSetting(format!(
                    "the browser refused the saved storage of {origin}: {cause}"
                ))
                .into())
            }
            None => Ok(()),
        }
    }

    pub(super) async fn call_storage<T: serde::de::DeserializeOwned>(
        &mut self,
        call: &str,
    ) -> Result<T, Halt> {
        let top = self.tab()?.id().to_owned();
        self.call_module(&top, STORAGE, call).await
    }

    async fn restore_cookies(&mut self) -> Result<(), Halt> {
        let mut cookies: Vec<_> = self.setup.credentials.state.cookies.iter().map(parameter).collect();
        if self.setup.config.attach.is_some() && !self.setup.config.is_guest {
            let theirs = self.command_browser::<_, Jar>(&GetCookiesParams::default()).await?.cookies;
            let is_the_apps = |cookie: &&Cookie| self.setup.scope.gets_cookies_of(&cookie.domain);
            cookies.splice(0..0, theirs.iter().filter(is_the_apps).map(parameter));
        }
        if cookies.is_empty() {
            return Ok(());
        }
        let command = SetCookiesParams { cookies, browser_context_id: self.context.clone().map(Into::into) };
        match self.command_browser::<_, IgnoredAny>(&command).await {
            Err(Halt::Stale(cause)) => {
                Err(Error::InvalidSetting(format!("the browser refused the cookies: {cause}")).into())
            }
            result => result.map(drop),
        }
    }

    /// Brings `state` up to date: every cookie, and the storage of the page that shows.
    pub(super) async fn save_storage(&mut self, state: &mut StorageState) -> Result<(), Halt> {
        let command = GetCookiesParams { browser_context_id: self.context.clone().map(Into::into) };
        state.cookies = match self.setup.config.is_joined() {
            true => self.command::<_, Jar>(&network::GetCookiesParams::default()).await?.cookies,
            false => self.command_browser::<_, Jar>(&command).await?.cookies,
        };
        match self.call_storage::<Option<OriginStorage>>("readStorage()").await {
            Ok(Some(storage)) => {
                state.origins.retain(|known| known.origin != storage.origin);
                let is_empty = storage.local_storage.is_empty() && storage.indexed_db.is_empty();
                state.origins.extend((!is_empty).then_some(storage));
                Ok(())
            }
            Ok(None) | Err(Halt::Stale(_) | Halt::Hung(_)) => Ok(()),
            Err(halt) => Err(halt),
        }
    }

    /// Learns the cookies and tokens in a request's or response's headers, so that they can be masked.
    pub(super) fn note_tokens(&mut self, headers: &Value) {
        for (name, value) in headers.as_object().into_iter().flatten() {
            let (name, value) = (name.to_ascii_lowercase(), value.as_str().unwrap_or_default());
            let tokens: Vec<&str> = match name.as_str() {
                "cookie" => value.split(';').filter_map(cookie_value).collect(),
                "set-cookie" => {
                    value.lines().filter_map(|line| cookie_value(line.split(';').next()?)).collect()
                }
                _ if ["authorization", "token", "csrf", "api-key"].iter().any(|word| name.contains(word)) => {
                    value.split(' ').collect()
                }
                _ => continue,
            };
            let mut secrets = self.setup.secrets();
            tokens.into_iter().for_each(|token| secrets.add_issued(token));
        }
    }
}

fn cookie_value(pair: &str) -> Option<&str> {
    pair.split_once('=').map(|(_, value)| value)
}

/// The protocol gives a partition key as an object, or in older browsers as its site alone.
fn cookies<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Cookie>, D::Error> {
    let read = |mut cookie: Value| {
        if let Some(key) = cookie.get("partitionKey").filter(|key| key.is_object()).cloned() {
            cookie["partitionKey"] = key["topLevelSite"].clone();
            cookie["_crHasCrossSiteAncestor"] = key["hasCrossSiteAncestor"].clone();
        }
        Cookie::deserialize(cookie).map_err(serde::de::Error::custom)
    };
    Vec::deserialize(deserializer)?.into_iter().map(read).collect()
}

fn parameter(cookie: &Cookie) -> CookieParam {
    CookieParam {
        domain: Some(cookie.domain.clone()),
        path: Some(cookie.path.clone()),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site: cookie.same_site.parse().ok(),
        expires: (cookie.expires > 0.0).then(|| TimeSinceEpoch::new(cookie.expires)),
        partition_key: (cookie.partition_key.as_ref())
            .map(|site| CookiePartitionKey::new(site, cookie.has_cross_site_ancestor.unwrap_or(true))),
        ..CookieParam::new(&cookie.name, &cookie.value)
    }
}

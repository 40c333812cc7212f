//! Carries a login into the browser and out of it: cookies, local storage, headers and HTTP auth.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::network::{self, CookieParam, TimeSinceEpoch};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::time::Instant;

use super::browser::{Browser, Halt, StepLog};
use crate::access::{Cookie, OriginStorage, StorageState};
use crate::error::Error;

#[derive(Deserialize)]
struct Jar {
    cookies: Vec<Cookie>,
}

impl Browser {
    /// Gives a new context the user's cookies. Local storage is filled by the hooks, in each origin.
    pub(super) async fn restore_cookies(&mut self) -> Result<(), Halt> {
        let mut cookies: Vec<_> = self.setup.credentials.state.cookies.iter().map(parameter).collect();
        if self.setup.config.attach.is_some() {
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

    /// Unlike a step, it has no deadline at which a slow navigation would be stopped.
    pub(super) async fn watch(&mut self, duration: Duration) -> Result<bool, Halt> {
        self.log = StepLog::default();
        self.wait_until(Instant::now() + duration, |browser| browser.tabs.is_empty()).await.map(|gone| !gone)
    }

    /// Brings `state` up to date: every cookie, and the local storage of the page that shows.
    pub(super) async fn save_storage(&mut self, state: &mut StorageState) -> Result<(), Halt> {
        let command = GetCookiesParams { browser_context_id: self.context.clone().map(Into::into) };
        state.cookies = match self.setup.config.is_joined() {
            true => self.command::<_, Jar>(&network::GetCookiesParams::default()).await?.cookies,
            false => self.command_browser::<_, Jar>(&command).await?.cookies,
        };
        let Some(top) = self.tabs.last().map(|tab| tab.id().to_owned()) else { return Ok(()) };
        match self.call_agent::<Option<OriginStorage>>(&top, "readStorage", Value::Null).await {
            Ok(Some(storage)) => {
                state.origins.retain(|known| known.origin != storage.origin);
                state.origins.extend(Some(storage).filter(|storage| !storage.local_storage.is_empty()));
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

fn parameter(cookie: &Cookie) -> CookieParam {
    CookieParam {
        domain: Some(cookie.domain.clone()),
        path: Some(cookie.path.clone()),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site: cookie.same_site.parse().ok(),
        expires: (cookie.expires > 0.0).then(|| TimeSinceEpoch::new(cookie.expires)),
        ..CookieParam::new(&cookie.name, &cookie.value)
    }
}

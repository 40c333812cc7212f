//! Logs in once, and begins later episodes with the result.
//!
//! A login is used again only while no episode can have left anything in its session on the server, and only if
//! the start page then shows what it did after the real login.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use tracing::info;

use super::Session;
use super::journal::{SavedLogin, Stored};
use super::outline::Outline;
use crate::driver::{Access, Load, Reaction};
use crate::error::{Error, Result};
use crate::page::Page;

/// After so many saved logins in a row have failed, one is tried only at every `RETRY_EVERY`th episode.
const MOST_FAILURES: u32 = 2;
const RETRY_EVERY: u32 = 16;

#[derive(Default)]
pub(super) struct SavedLogins {
    by_start_page: BTreeMap<usize, Arc<SavedLogin>>,
    /// The episodes since one last worked, in which one failed or was not tried.
    failures: u32,
    /// Whether a step was taken since the last episode began. Even a GET or a socket's message can change a session.
    pub has_acted: bool,
}

impl SavedLogins {
    /// The one to try for the next episode.
    pub fn next(&mut self, start_page: usize) -> Option<Arc<SavedLogin>> {
        if take(&mut self.has_acted) {
            self.by_start_page.retain(|_, login| login.is_restorable());
        }
        let login = self.by_start_page.get(&start_page)?;
        if self.failures >= MOST_FAILURES && !self.failures.is_multiple_of(RETRY_EVERY) {
            self.failures += 1;
            return None;
        }
        Some(login.clone())
    }
}

impl SavedLogin {
    /// Whether restoring its data also takes back all that was written in its session.
    pub fn is_restorable(&self) -> bool {
        self.stored.data.is_some() && !self.stored.has_outside_session
    }
}

impl Session {
    /// The start page under a saved login, or `None` if the login has to be made anew.
    pub(super) async fn resume_login(&mut self, login: &Arc<SavedLogin>) -> Result<Option<Reaction>> {
        self.driver.set_access(Access::LoggingIn);
        let resumed = self.resume(&login.load, &login.stored).await;
        self.driver.set_access(Access::Exploring);
        let cause = match resumed {
            Ok(mut reaction) => match self.raw_outline(&reaction.page).difference(&login.start_page) {
                Some(difference) => difference,
                None => {
                    tracing::debug!("the saved login works");
                    reaction.functions.extend(&login.functions);
                    (self.logins.failures, self.journal.login) = (0, Some(login.clone()));
                    return Ok(Some(reaction));
                }
            },
            Err(error @ (Error::StartPage { .. } | Error::Redirected { .. } | Error::Snapshot(_))) => {
                self.secrets.masked(&error.to_string())
            }
            Err(error) => return Err(error),
        };
        info!("the saved login is not used: {cause}");
        self.logins.failures += 1;
        self.logins.by_start_page.remove(&self.journal.start_page);
        Ok(None)
    }

    /// Keeps what was `stored` after a login that ran these `functions`, and then led to `start_page` at `url`.
    pub(super) async fn save_login(
        &mut self,
        stored: Stored,
        functions: Vec<u64>,
        url: &str,
        start_page: &Page,
    ) -> Result<()> {
        let document = self.driver.document().await?;
        let Some((_, history)) = document.filter(|_| stored.storage.is_whole) else {
            info!("the login is not saved, since the browser's storage cannot be copied");
            return Ok(());
        };
        if stored.has_outside_session {
            info!(
                "the login's session is not in `app.data`, so each episode that takes a step needs a new one"
            );
        }
        let load = Load {
            address: self.scope.relative(url).to_owned(),
            history,
            clock: 0,
            pointer: None,
            is_first: true,
        };
        let login =
            Arc::new(SavedLogin { stored, load, start_page: self.raw_outline(start_page), functions });
        self.logins.by_start_page.insert(self.journal.start_page, login.clone());
        self.journal.login = Some(login);
        Ok(())
    }

    /// The outline of a page whose secrets have yet to be masked.
    fn raw_outline(&self, page: &Page) -> Outline {
        let masker = self.secrets.lock();
        Outline::of(page, &self.scope.origin(), |text| masker.mask(text))
    }
}

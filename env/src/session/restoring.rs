//! Brings a snapshot back.
//!
//! A page's memory cannot be saved, so the page is loaded and the steps since that load are replayed. If that
//! gives another page, as it does when the first showed a one-time message, the replay begins earlier. At the end
//! the snapshot's own data and storage are put back.

use std::sync::atomic::Ordering;

use itertools::Itertools;
use tracing::info;

use super::Session;
use super::journal::{Base, Entry, Journal, Stored};
use super::outline::Outline;
use super::snapshot::{NEEDS_DATA, SessionSnapshot};
use crate::action::Interaction;
use crate::driver::{Access, Load, Reaction};
use crate::error::{Error, Result};
use crate::network::Cookie;
use crate::page::Page;
use crate::values::Values;

impl Session {
    /// Goes on with the episode that `snapshot` was taken in, here or in another session with the same settings.
    ///
    /// If the page does not come out as it was, that is an [`Error::Snapshot`], and no episode is running.
    pub async fn restore(&mut self, snapshot: &SessionSnapshot) -> Result<()> {
        self.accept(snapshot)?;
        self.end_episode();
        let restored = async {
            let values = Values::load(&snapshot.values, &self.config.data)?;
            let base = self.rebuild_from_any(snapshot, &values).await?;
            let is_own =
                base.as_ref().is_some_and(|base| std::sync::Arc::ptr_eq(&base.stored, &snapshot.stored));
            self.finish_restoring(snapshot, values, is_own).await?;
            self.journal.base = base;
            Ok(())
        };
        restored.await.map_err(|error| self.secrets.lock().mask_error(error))
    }

    /// As [`restore`](Self::restore), for a caller who has replayed the episode itself.
    pub(crate) async fn adopt(&mut self, snapshot: &SessionSnapshot) -> Result<()> {
        self.end_episode();
        self.require(&snapshot.outline)?;
        self.finish_restoring(snapshot, Values::load(&snapshot.values, &self.config.data)?, false).await
    }

    /// Refuses a snapshot that cannot be right here, and learns the secrets of one that can.
    pub(crate) fn accept(&self, snapshot: &SessionSnapshot) -> Result<()> {
        let refuse =
            |cause: String| Err(Error::InvalidSetting(format!("the snapshot cannot be restored: {cause}")));
        let differences = self.fingerprint.differences(&snapshot.settings);
        if !differences.is_empty() {
            let names = differences.iter().map(|name| format!("`{name}`")).format(", ");
            return refuse(format!("it is of another app or other settings, which differ in {names}"));
        }
        if self.has_lost_data(&snapshot.journal) {
            return refuse(format!("a step has written to the server since; {NEEDS_DATA}"));
        }
        let mut masker = self.secrets.lock();
        snapshot.stored.storage.cookies.iter().for_each(|cookie| masker.add_issued(&cookie.value));
        for step in snapshot.journal.steps.iter().filter(|step| step.types_password) {
            masker.add(&step.interaction.argument().unwrap_or_default());
        }
        Ok(())
    }

    /// Takes `step` again, which has gone back to a page from before a restore. Only a replay from the episode's
    /// start gives the browser those pages, with their scroll positions and fields, so it is made now.
    pub(super) async fn retake_with_history(
        &mut self,
        step: &mut Entry,
        values: &Values,
    ) -> Result<Reaction> {
        info!("going back needs the pages from before the snapshot, so the episode is replayed");
        if self.has_lost_data(&self.journal) {
            return Err(Error::Snapshot(format!("going back needs a replay, after a write; {NEEDS_DATA}")));
        }
        let (journal, outline, stored) = (self.journal.clone(), self.outline(), self.save_stored().await?);
        self.rebuild(&journal, None, &outline, values).await?;
        // What the step has written, it will write again.
        if !step.wrote {
            self.put_back(&stored, false).await?;
        }
        self.journal = Journal { base: None, ..journal };
        self.retake(step).await
    }

    /// Loads a page in a clean browser state, with what is `stored`.
    pub(super) async fn resume(&mut self, load: &Load, stored: &Stored) -> Result<Reaction> {
        self.prepare_app_with(stored.data.as_ref()).await?;
        self.reset_inbox(&stored.mails).await?;
        let _guard = self.hold_app().await?;
        self.driver.resume(self.journal.seed, load, &stored.storage).await
    }

    /// Whether the server's data has changed for good since the episode of `journal` began.
    fn has_lost_data(&self, journal: &Journal) -> bool {
        !self.is_reset() && self.last_write.is_some_and(|time| time >= journal.began)
    }

    /// Returns the base that led to the snapshot's page, or `None` if only the episode's start did.
    async fn rebuild_from_any(
        &mut self,
        snapshot: &SessionSnapshot,
        values: &Values,
    ) -> Result<Option<Base>> {
        let SessionSnapshot { journal, outline, failed_bases, .. } = snapshot;
        for (tried, base) in snapshot.bases().enumerate().skip(failed_bases.load(Ordering::Relaxed)) {
            self.account.clone_from(&snapshot.account);
            match self.rebuild(journal, Some(&base), outline, values).await {
                Ok(()) => return Ok(Some(base)),
                Err(error @ (Error::Snapshot(_) | Error::StartPage { .. } | Error::Redirected { .. })) => {
                    let cause = self.secrets.masked(&error.to_string());
                    info!("replaying from an earlier page, since from step {} on {cause}", base.steps);
                    failed_bases.store(tried + 1, Ordering::Relaxed);
                }
                Err(error) => return Err(error),
            }
        }
        let rebuilt = self.rebuild(journal, None, outline, values).await;
        // The cause may pass, and then the later bases deserve another try.
        rebuilt.map(|()| None).inspect_err(|_| failed_bases.store(0, Ordering::Relaxed))
    }

    /// Replays `journal` from `base`, or else from its start, and requires the page to be as in `outline`.
    async fn rebuild(
        &mut self,
        journal: &Journal,
        base: Option<&Base>,
        outline: &Outline,
        values: &Values,
    ) -> Result<()> {
        self.is_prepared = false;
        self.leave_roles().await;
        match base {
            Some(base) => {
                self.journal = Journal::new(journal.start_page, journal.seed);
                self.driver.set_access(Access::Exploring);
                let mut reaction = self.resume(&base.load, &base.stored).await?;
                self.examine_first(&mut reaction, true).await?;
                self.arrive(&mut reaction, values);
            }
            None => {
                let restorable = journal.login.clone().filter(|login| login.is_restorable());
                let login = restorable.or_else(|| self.logins.next(journal.start_page));
                self.begin(journal.start_page, journal.seed, login, values).await?;
            }
        }
        let skipped = base.map_or(0, |base| base.steps);
        tracing::debug!("replaying {} steps of {}", journal.steps.len() - skipped, journal.steps.len());
        for step in journal.steps.iter().skip(skipped) {
            let mut reaction = self.retake(&mut step.clone()).await?;
            if reaction.is_dead {
                return Err(Error::Snapshot("the tab froze or crashed in a replayed step".into()));
            }
            self.arrive(&mut reaction, values);
        }
        self.require(outline)
    }

    async fn retake(&mut self, step: &mut Entry) -> Result<Reaction> {
        let page = self.page.clone();
        let Some(mut interaction): Option<Interaction<_>> = step.on(&page, &self.scope) else {
            let (verb, address) = (step.interaction.verb_name(), self.scope.relative(&page.url));
            return Err(Error::Snapshot(format!("{address} lacks the control of a replayed `{verb}`")));
        };
        if let Some(obstacle) = self.fill_in_secret(&mut interaction).await? {
            return Err(Error::Snapshot(obstacle));
        }
        self.driver.set_clock(step.clock);
        self.act(&interaction, step).await
    }

    fn require(&self, outline: &Outline) -> Result<()> {
        self.outline().difference(outline).map_or(Ok(()), |difference| Err(Error::Snapshot(difference)))
    }

    async fn finish_restoring(
        &mut self,
        snapshot: &SessionSnapshot,
        values: Values,
        is_own: bool,
    ) -> Result<()> {
        self.put_back(&snapshot.stored, is_own).await?;
        self.driver.set_clock(snapshot.clock);
        self.oracles.set_memory(snapshot.oracles.clone());
        (self.journal, self.account) = (snapshot.journal.clone(), snapshot.account.clone());
        let Page { notices, failed_requests, warnings, hindrances, overlays, .. } = snapshot.traces.clone();
        let page = std::sync::Arc::make_mut(&mut self.page);
        (page.notices, page.failed_requests) = (notices, failed_requests);
        (page.warnings, page.hindrances) = (warnings, hindrances);
        page.overlays.iter_mut().zip(overlays).for_each(|(now, then)| now.invited = then.invited);
        self.values = Some(values);
        Ok(())
    }

    /// Undoes what a replay did otherwise than the first time. `is_own` says that it began with `stored`.
    async fn put_back(&mut self, stored: &Stored, is_own: bool) -> Result<()> {
        if let (Some(app), Some(data)) = (&mut self.app, &stored.data) {
            app.restore_data(data).await?;
            self.reset_inbox(&stored.mails).await?;
        }
        if !stored.storage.is_whole {
            return Ok(());
        }
        let (replayed, mut cookies) = (self.driver.cookies().await?, stored.storage.cookies.clone());
        for cookie in &mut cookies {
            let Some(other) =
                replayed.iter().find(|other| other.is_like(cookie) && other.value != cookie.value)
            else {
                continue;
            };
            // The page's forms hold the replay's token, and a session outside the data holds the replay's steps.
            let is_replays =
                cookie.may_hold_form_token() || (stored.has_outside_session && cookie.may_name_session());
            if is_replays && !self.is_in_data(cookie, stored.data.as_ref()) {
                cookie.clone_from(other);
            }
        }
        let is_kept =
            |cookie: &Cookie| replayed.iter().any(|it| it.is_like(cookie) && it.value == cookie.value);
        if cookies.len() != replayed.len() || !cookies.iter().all(is_kept) {
            self.driver.replace_cookies(&cookies).await?;
        }
        self.driver.replace_items(stored.storage.items.as_deref(), is_own).await
    }
}

//! What an episode has changed in the app's data, and keeping other episodes' changes out of that.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;

use super::Session;
use super::app::{Data, DataSnapshot, ResetLock};
use crate::database::{Failure, in_full};
use crate::error::{Error, Result};
use crate::page::Change;

#[derive(Default)]
pub(super) struct Watcher {
    /// That of another session, which runs the app.
    lent: Option<Arc<Data>>,
    mark: Option<DataSnapshot>,
    /// The data when it was last compared with the mark, and how it differed.
    last: Option<(DataSnapshot, Vec<Change>)>,
    /// The data as this session's last turn left it.
    own: Option<DataSnapshot>,
    id: Option<u64>,
    /// Held by the only session that may write to a server whose data is not listed.
    pub server: Option<File>,
}

impl Session {
    /// Whether it can read the app's data, because `app.data` lists that.
    pub fn has_data(&self) -> bool {
        self.data().is_some()
    }

    /// Whether resetting its app would disturb a session with another worker number.
    pub fn resets_others(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.resets_others())
    }

    /// Lets it read the data and the mail of the app that `host` runs.
    #[doc(hidden)]
    pub fn read_app_of(&mut self, host: &Session) {
        self.inbox.mailbox.clone_from(&host.inbox.mailbox);
        self.watcher.lent = host.data();
    }

    /// Remembers the data as it is now, for [`changes`](Self::changes).
    pub async fn mark_data(&mut self) -> Result<()> {
        let mark = self.present_data().await?;
        self.set_mark(Some(mark));
        Ok(())
    }

    /// The rows and files that differ since [`mark_data`](Self::mark_data). They are not masked.
    pub async fn changes(&mut self) -> Result<Vec<Change>> {
        let (mark, now) = (self.watcher.mark.clone().ok_or(Error::NeedsReset)?, self.present_data().await?);
        if let Some((_, changes)) = self.watcher.last.as_ref().filter(|(last, _)| *last == now) {
            return Ok(changes.clone());
        }
        let compared = now.clone();
        let changes = off_thread(move || compared.changes_since(&mark)).await?;
        Ok(self.watcher.last.insert((now, changes)).1.clone())
    }

    /// The tables and folders of the app's data, as a [`Change`] names them.
    pub async fn data_tables(&mut self) -> Result<BTreeSet<String>> {
        let now = self.present_data().await?;
        off_thread(move || now.tables()).await
    }

    /// Whether a step of this episode has sent the server a write that it did not refuse.
    pub fn has_written(&self) -> bool {
        self.journal.has_written()
    }

    /// Fails if another session has asked for the same server, until that one's episode has ended.
    pub fn require_own_server(&mut self) -> Result<()> {
        let origin = self.scope.origin();
        if self.watcher.server.is_none() {
            self.watcher.server = ResetLock::of(&origin).try_own()?;
        }
        self.watcher.server.as_ref().map(drop).ok_or_else(|| {
            Error::InvalidSetting(format!(
                "another environment plays tasks at {origin}, and their writes cannot be told apart; list the app's \
                 data in `app.data`, give each its own copy with {{port}}, or use only one"
            ))
        })
    }

    /// Keeps the other sessions that take turns off the same data, until the guard is dropped. If an episode is
    /// running, it gets the data back as it left it.
    pub(crate) async fn take_turn(&mut self, goes_on: bool) -> Result<Option<File>> {
        let is_reset = self.config.app.iter().flat_map(|app| &app.reset).any(|reset| reset != "true");
        if is_reset && !self.has_data() {
            self.require_own_server()?;
        }
        let Some(shared) = self.data().and_then(|data| data.shared.clone()) else { return Ok(None) };
        let lock = ResetLock::of(&format!("turns at {shared}"));
        let guard = lock.take(true).await?;
        // What the app has written by itself since the last turn is the episode's, if nobody came between.
        let is_untouched = lock.is_still_held_by(*self.watcher.id.get_or_insert_with(rand::random))?;
        if let (Some(app), Some(own)) = (&mut self.app, &self.watcher.own)
            && goes_on
            && !is_untouched
        {
            app.restore_data(own).await?;
        }
        Ok(Some(guard))
    }

    pub(crate) async fn end_turn(&mut self, turn: Option<File>) -> Result<()> {
        if turn.is_some() {
            self.watcher.own = Some(self.present_data().await?);
        }
        Ok(())
    }

    pub(crate) fn release_server(&mut self) {
        self.watcher.server = None;
    }

    pub(crate) fn mark(&self) -> Option<DataSnapshot> {
        self.watcher.mark.clone()
    }

    pub(crate) fn set_mark(&mut self, mark: Option<DataSnapshot>) {
        (self.watcher.mark, self.watcher.last) = (mark, None);
    }

    fn data(&self) -> Option<Arc<Data>> {
        self.watcher.lent.clone().or_else(|| self.app.as_ref()?.data())
    }

    async fn present_data(&self) -> Result<DataSnapshot> {
        match self.data() {
            Some(data) => data.save().await,
            None => Ok(DataSnapshot::default()),
        }
    }
}

async fn off_thread<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(job).await.unwrap_or_else(|error| Err(error.into()));
    done.map_err(|failure| Error::Data(format!("its rows cannot be read: {}", in_full(&*failure))))
}

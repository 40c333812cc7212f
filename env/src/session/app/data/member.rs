//! One environment's use of a store. The first to join keeps the original, and the last to leave puts it back.

use std::sync::Arc;

use super::backup::{About, Backup, Lock, set_aside};
use super::place::{Entry, Place, holds};
use super::recovery::{Remedy, recover};
use super::store::{Fallible, Parts, schema_of};
use super::tracker::Tracker;
use crate::database::{in_full, replace_passwords};
use crate::error::Result;

pub(super) struct Member {
    pub tracker: Tracker,
    /// Whether the server could be reached only after `app.start`, so that it may end with the app.
    pub comes_with_app: bool,
    /// The data as episodes begin with it.
    start: Option<Arc<Parts>>,
    membership: Option<Lock>,
}

impl Member {
    pub fn new(place: Place) -> Self {
        Self { tracker: Tracker::new(place), comes_with_app: false, start: None, membership: None }
    }

    pub fn has_joined(&self) -> bool {
        self.membership.is_some()
    }

    /// From when it returns, the store may be changed.
    pub fn join(&mut self) -> Result<()> {
        let _turn = self.tracker.backup.turn().map_err(|failure| self.tracker.error("save", &failure))?;
        let is_first = !self.tracker.backup.has_users();
        if is_first && self.tracker.backup.has_original() {
            let done = recover(&mut self.tracker, Remedy::Ask)?;
            tracing::warn!("an earlier run ended before it could put its data back: {done}");
        }
        let joined = if is_first { self.keep_original() } else { Ok(()) };
        match joined.and_then(|()| self.tracker.backup.enter()) {
            Ok(membership) => self.membership = Some(membership),
            Err(failure) => {
                let _ = is_first.then(|| self.tracker.backup.delete());
                return Err(self.tracker.error("save", &failure));
            }
        }
        if !is_first {
            let place = &self.tracker.place.name;
            tracing::info!(
                "another environment uses {place} too, so each sees the other's writes and resets"
            );
        }
        Ok(())
    }

    /// The data as episodes begin with it: as the store's first user found it, once the app was ready.
    pub fn start(&mut self) -> Fallible<Arc<Parts>> {
        if let Some(start) = &self.start {
            return Ok(start.clone());
        }
        let _turn = self.tracker.backup.turn()?;
        let start = match self.tracker.backup.start()? {
            Some(start) => start.parts,
            None => self.keep_start()?,
        };
        Ok(self.start.insert(start).clone())
    }

    /// Whether another environment uses the store now.
    pub fn has_company(&self) -> bool {
        let Some(membership) = &self.membership else { return false };
        self.tracker.backup.turn().is_ok_and(|_turn| membership.is_shared())
    }

    pub fn leave(&mut self) {
        if !self.has_joined() {
            return;
        }
        let tracker = &mut self.tracker;
        let turn = tracker.backup.turn();
        (self.membership, self.start) = (None, None);
        let left = turn.and_then(|_turn| {
            if !tracker.backup.has_users() {
                let _ = tracker.look();
                tracing::debug!("putting back {}", tracker.place.name);
                tracker.put_back(&tracker.backup.original()?)?;
                tracker.backup.delete()?;
                tracing::info!("{} is as it was found", tracker.place.name);
            }
            Ok(())
        });
        if let Err(failure) = left {
            let (place, cause, folder) =
                (&tracker.place.name, in_full(&*failure), tracker.backup.folder.display());
            tracing::warn!(
                "{place} could not be put back: {cause}. The original is safe in {folder}; run `domgym restore`"
            );
        }
        *self = Self::new(self.tracker.place.clone());
    }

    fn keep_original(&mut self) -> Fallible {
        self.require_no_overlap()?;
        let tracker = &mut self.tracker;
        *tracker = Tracker::new(tracker.place.clone());
        tracker.backup.clear()?;
        tracing::debug!("keeping the original of {}", tracker.place.name);
        tracker.store.check_size()?;
        if tracker.save()?.is_empty() {
            tracing::info!("{} holds nothing yet", tracker.place.name);
        }
        tracker.backup.keep_original(&about(&tracker.place), &tracker.known)?;
        tracker.store.check_rights()?;
        tracing::info!(
            "the original of {} is kept in {}",
            tracker.place.name,
            tracker.backup.folder.display()
        );
        Ok(())
    }

    fn keep_start(&mut self) -> Fallible<Arc<Parts>> {
        let tracker = &mut self.tracker;
        let (start, mut original) = (tracker.save()?, tracker.backup.original()?);
        let place = &tracker.place.name;
        if schema_of(&start) != schema_of(&original.parts) {
            let earlier =
                (!original.parts.is_empty()).then(|| set_aside(place, &original.parts)).transpose()?;
            let earlier = earlier.map(|folder| format!("; its earlier rows are in {}", folder.display()));
            original = tracker.known.clone();
            tracker.backup.keep_original(&about(&tracker.place), &original)?;
            tracker.store.check_rights()?;
            tracing::warn!(
                "the app's commands changed the schema of {place}, so it will end as they left it{}",
                earlier.unwrap_or_default()
            );
        }
        if start.is_empty() {
            tracing::warn!("app.data lists {place}, but the app has started and there is nothing there");
        }
        tracker.backup.keep_start(Some(&tracker.known).filter(|known| known.stamps != original.stamps))?;
        Ok(start)
    }

    /// Two originals of the same data would undo each other.
    fn require_no_overlap(&self) -> Result<(), String> {
        let own = &self.tracker.place.name;
        let overlaps = |other: &str| other != own && (holds(own, other) || holds(other, own));
        match Backup::all().into_iter().find(|(_, about)| overlaps(&about.place)) {
            Some((_, About { place, .. })) => Err(format!(
                "it overlaps {place}, which another run has yet to put back; if that run is over, run `domgym restore`"
            )),
            None => Ok(()),
        }
    }
}

fn about(place: &Place) -> About {
    let entry = Entry { text: replace_passwords(&place.entry.text, ""), ..place.entry.clone() };
    About { place: place.name.clone(), entry }
}

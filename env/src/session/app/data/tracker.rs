//! Saves and restores one store, and touches only the parts that have changed.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;

use super::backup::{Backup, Notes};
use super::files::Files;
use super::mysql::Mysql;
use super::place::{Location, Place};
use super::postgres::Postgres;
use super::server::Server;
use super::store::{Contents, Fallible, Name, Part, Parts, Stamps, Store, text_of};
use crate::database::{Dialect, Failure, in_full};
use crate::error::Error;
use crate::text::printable;

/// How often a job is done again because the app wrote in the middle of it.
const ATTEMPTS: usize = 3;
/// Up to this size, the notes say what the parts hold. That outlasts a checkpoint or a restart, as a stamp may not.
const SMALL_STORE: usize = 2_000_000;

pub(super) struct Tracker {
    pub place: Place,
    pub backup: Backup,
    pub store: Box<dyn Store>,
    /// What was last read or written.
    pub known: Contents,
    noted: Notes,
}

impl Tracker {
    pub fn new(place: Place) -> Self {
        let (backup, folder) = (Backup::of(&place.name), &place.entry.folder);
        let store: Box<dyn Store> = match &place.location {
            Location::Path(root) => Box::new(Files { root: root.clone(), scratch: backup.folder.clone() }),
            Location::Server { dialect: Dialect::Mysql, address, .. } => {
                Box::new(Server::<Mysql>::new(address.clone(), folder))
            }
            Location::Server { address, .. } => Box::new(Server::<Postgres>::new(address.clone(), folder)),
        };
        Self { place, backup, store, known: Contents::default(), noted: Notes::default() }
    }

    /// Reads what has changed since the last save or restore.
    pub fn save(&mut self) -> Fallible<Arc<Parts>> {
        let (began, mut stamps) = (Instant::now(), self.store.stamps()?);
        let has_changed = stamps != self.known.stamps;
        if has_changed {
            tracing::debug!("saving {}", self.place.name);
        }
        // Parts that are read at different moments may not fit together. A last try reads all in one go.
        for attempt in 1..=ATTEMPTS {
            if stamps == self.known.stamps {
                break;
            }
            let kept = |name: &Name| Some((name.clone(), self.known.unchanged(name, &stamps)?.clone()));
            let mut parts: Parts = stamps.keys().filter(|_| attempt < ATTEMPTS).filter_map(kept).collect();
            let changed = stamps.keys().filter(|name| !parts.contains_key(*name)).cloned().collect_vec();
            parts.extend(self.store.read(&changed)?);
            self.known = Contents { stamps, parts: parts.into() };
            stamps = self.store.stamps()?;
        }
        self.note(stamps, None);
        if has_changed {
            tracing::debug!("saved {} in {:.1} ms", self.place.name, milliseconds(began));
        }
        Ok(self.known.parts.clone())
    }

    /// Tells a later run what the store is like now, and returns the stamps.
    pub fn look(&mut self) -> Fallible<Stamps> {
        let size: usize = self.known.parts.values().filter_map(Part::blob).map(|blob| blob.len()).sum();
        if size <= SMALL_STORE && self.save().is_ok() {
            return Ok(self.noted.stamps.clone());
        }
        let stamps = self.store.stamps()?;
        self.note(stamps.clone(), None);
        Ok(stamps)
    }

    /// Makes the store as `wanted`. True if that removed a SQLite database, which the app may still have open.
    pub fn restore(&mut self, wanted: &Arc<Parts>) -> Fallible<bool> {
        let (began, stamps) = (Instant::now(), self.look()?);
        let names = self.known.to_restore(wanted, &stamps);
        if names.is_empty() {
            tracing::debug!("{} needs no restoring", self.place.name);
            return Ok(false);
        }
        let is_lost = |name: &Name| {
            stamps.contains_key(name)
                && !matches!(wanted.get(name), Some(Part::Sqlite { .. }))
                && self.store.is_sqlite(name)
        };
        let removes_database = names.iter().any(is_lost);
        tracing::debug!("restoring {} of {}", self.describe(&names), self.place.name);
        self.write(wanted, &names, stamps, false)?;
        self.known = Contents { stamps: self.store.stamps()?, parts: wanted.clone() };
        self.note(self.known.stamps.clone(), None);
        tracing::debug!("restored {} in {:.1} ms", self.place.name, milliseconds(began));
        Ok(removes_database)
    }

    /// Writes the original, and reads it back to be sure.
    pub fn put_back(&mut self, original: &Contents) -> Fallible {
        let mut stamps = self.store.stamps()?;
        // All that was ever touched is written, since restores between episodes do not wait for the disk.
        let mut names = original.to_restore(&original.parts, &stamps);
        for _ in 0..ATTEMPTS {
            if !names.is_empty() {
                self.write(&original.parts, &names, stamps, true)?;
            }
            stamps = self.store.stamps()?;
            let parts = self.store.read(&stamps.keys().cloned().collect_vec())?;
            names = Contents { stamps: stamps.clone(), parts: parts.clone().into() }
                .to_restore(&original.parts, &stamps);
            // A view that was stale is now fresh. A sequence or trigger that the app has made is part of the schema.
            // A new folder stays if it has a socket in it.
            let is_beyond = |name: &Name| match parts.get(name) {
                Some(Part::View { .. } | Part::Trigger(_)) => true,
                Some(Part::Counter { .. } | Part::Folder { .. }) => !original.parts.contains_key(name),
                _ => false,
            };
            names.retain(|name| !is_beyond(name));
            if names.is_empty() {
                return Ok(());
            }
        }
        Err(format!("{} still differed afterwards, so something else is writing", self.describe(&names))
            .into())
    }

    /// A few of the names, for a message.
    pub fn describe(&self, names: &[Name]) -> String {
        let shown = |name: &Name| {
            if name.is_empty() { "the entry itself".to_owned() } else { printable(&text_of(name)) }
        };
        let more = if names.len() > 3 { format!(" and {} more", names.len() - 3) } else { String::new() };
        names.iter().take(3).map(shown).join(", ") + &more
    }

    /// `job` is a verb.
    pub fn error(&self, job: &str, failure: &Failure) -> Error {
        Error::Data(format!("cannot {job} {}: {}", self.place.name, in_full(&**failure)))
    }

    fn write(&mut self, wanted: &Parts, names: &[Name], stamps: Stamps, is_original: bool) -> Fallible {
        self.note(stamps, Some(wanted));
        self.store.write(wanted, names, is_original)
    }

    fn note(&mut self, stamps: Stamps, coming: Option<&Parts>) {
        if stamps == self.noted.stamps && coming.is_none() && !self.noted.is_restoring {
            return;
        }
        let parts = self.known.parts.iter().chain(coming.into_iter().flatten());
        let digests = parts.map(|(name, part)| (name.clone(), part.digest())).collect();
        self.noted = Notes { stamps, digests, is_restoring: coming.is_some() };
        if let Err(failure) = self.backup.keep_notes(&self.noted) {
            tracing::debug!("cannot write the notes on {}: {failure}", self.place.name);
        }
    }
}

fn milliseconds(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1000.0
}

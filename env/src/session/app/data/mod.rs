//! Saves and restores what `app.data` lists, and leaves it as it was found.
//!
//! All the work blocks, on a thread apart. So a job is finished even if its caller gives up, and the original
//! can be put back from a destructor.

// Each module uses only those above it.
mod blob;

mod place;
mod store;

mod server;
mod sqlite;

mod backup;
mod files;
mod mysql;
mod postgres;
mod snapshot;

mod changes;
mod tracker;

mod recovery;

mod member;

#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::member::Member;
use self::place::{Entry, Location, Place, holds, resolve};
pub use self::recovery::{Leftover, Remedy};
use self::server::off_runtime;
pub(crate) use self::snapshot::DataSnapshot;
use crate::config::{App, Config};
use crate::error::{Error, Result};
use crate::secrets::Secrets;

/// A look that takes less than this follows every step that writes. Others get a tenth of the time at most.
const QUICK_LOOK: Duration = Duration::from_millis(50);

/// One environment's handle on the data.
pub(crate) struct Data {
    members: Mutex<Vec<Member>>,
    /// The first store that other environments may be using too.
    pub shared: Option<String>,
    /// An open connection would keep `app.reset` from dropping the database.
    keeps_connections: bool,
    /// When the last look ended, and how long it took.
    last_look: Mutex<(Instant, Duration)>,
    is_closed: AtomicBool,
    secrets: Secrets,
}

impl App {
    /// Refuses a folder for a run's output that restoring `data` would wipe.
    pub fn require_outside_data(&self, output: &Path) -> Result<()> {
        let (output, places) = (resolve(output), self.places(0, 0)?);
        match places.iter().find(|place| place.path().is_some_and(|path| output.starts_with(path))) {
            Some(place) => {
                Err(invalid(format!("{} would hold the run's own output; choose another --out", place.name)))
            }
            None => Ok(()),
        }
    }

    /// Without those that lie within another.
    fn places(&self, worker: u32, port: u16) -> Result<Vec<Place>> {
        let folder = resolve(self.folder.as_deref().unwrap_or(Path::new(".")));
        let mut places: Vec<Place> = Vec::new();
        for text in &self.data {
            let place = Place::of(Entry { text: text.clone(), folder: folder.clone(), worker, port })
                .map_err(invalid)?;
            if !places.iter().any(|earlier| holds(&earlier.name, &place.name)) {
                places.retain(|earlier| !holds(&place.name, &earlier.name));
                places.push(place);
            }
        }
        Ok(places)
    }
}

impl Data {
    /// Checks the entries, and touches nothing.
    pub fn new(config: &Config, app: &App, port: u16, secrets: &Secrets) -> Result<Arc<Self>> {
        let places = app.places(config.worker, port)?;
        for place in &places {
            place.require_safe(config.test_copy && !app.is_undeclared, &backup::root()).map_err(invalid)?;
            if let Location::Server { address, .. } = &place.location {
                address.get(&["password"]).into_iter().for_each(|password| secrets.add(password));
            }
        }
        Ok(Arc::new(Self {
            shared: places.iter().filter(|place| !place.is_private).map(|place| place.name.clone()).min(),
            members: Mutex::new(places.into_iter().map(Member::new).collect()),
            keeps_connections: app.reset.is_none(),
            last_look: Mutex::new((Instant::now(), Duration::ZERO)),
            is_closed: AtomicBool::new(false),
            secrets: secrets.clone(),
        }))
    }

    /// Keeps the originals. Before `app.start`, a server that is not up is left for a later call.
    pub async fn join(self: &Arc<Self>, is_before_start: bool) -> Result<()> {
        self.run(move |members| {
            let is_new = !members.iter().any(Member::has_joined);
            for member in members.iter_mut().filter(|member| !member.has_joined()) {
                let waits = is_before_start && member.tracker.store.is_absent();
                member.comes_with_app |= waits;
                let joined = if waits { Ok(()) } else { member.join() };
                member.tracker.store.disconnect();
                joined?;
            }
            members
                .first()
                .filter(|_| is_new)
                .into_iter()
                .for_each(|first| mention_leftovers(&first.tracker.place));
            Ok(())
        })
        .await
    }

    /// Puts back `snapshot`, or else the data as episodes begin with it. True if that removed a SQLite database.
    pub async fn restore(self: &Arc<Self>, snapshot: Option<&DataSnapshot>) -> Result<bool> {
        let stores = snapshot.map(|snapshot| snapshot.stores.clone());
        self.run(move |members| {
            if stores.as_ref().is_some_and(|stores| stores.len() != members.len()) {
                return Err(invalid("the snapshot was taken with other entries".into()));
            }
            let mut removed_database = false;
            for (at, member) in joined(members)?.iter_mut().enumerate() {
                let start = member.start().map_err(|failure| member.tracker.error("save", &failure))?;
                let restored = member.tracker.restore(stores.as_ref().map_or(&start, |stores| &stores[at]));
                removed_database |= restored.map_err(|failure| member.tracker.error("restore", &failure))?;
            }
            Ok(removed_database)
        })
        .await
    }

    pub async fn save(self: &Arc<Self>) -> Result<DataSnapshot> {
        self.run(|members| {
            let save =
                |it: &mut Member| it.tracker.save().map_err(|failure| it.tracker.error("save", &failure));
            Ok(DataSnapshot { stores: joined(members)?.iter_mut().map(save).collect::<Result<_>>()? })
        })
        .await
    }

    /// Brings the notes up to date, if that is worth the time.
    pub async fn note(self: &Arc<Self>, has_written: bool) -> Result<()> {
        let (began, (ended, took)) = (Instant::now(), *self.last_look.lock());
        let pause = match has_written {
            true if took < QUICK_LOOK => Duration::ZERO,
            true => took * 10,
            false => took * 50,
        };
        if ended.elapsed() < pause {
            return Ok(());
        }
        let look =
            |it: &mut Member| it.tracker.look().map(drop).map_err(|cause| it.tracker.error("read", &cause));
        let looked = self.run(move |members| joined(members)?.iter_mut().try_for_each(look)).await;
        *self.last_look.lock() = (Instant::now(), began.elapsed());
        looked
    }

    pub fn has_company(&self) -> bool {
        self.shared.is_some() && self.members.lock().iter().any(Member::has_company)
    }

    /// Gives up the stores, and puts back those that nobody else uses. `stop_app` runs first where it can, since
    /// the app may write as it ends.
    pub fn leave(&self, stop_app: impl FnOnce() + Send) {
        let mut members = self.members.lock();
        let members = &mut *members;
        off_runtime(|| {
            members.iter_mut().filter(|member| member.comes_with_app).for_each(Member::leave);
            stop_app();
            members.iter_mut().for_each(Member::leave);
        });
    }

    /// Makes every later job fail.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
    }

    async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&mut [Member]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (data, (sender, receiver)) = (self.clone(), tokio::sync::oneshot::channel());
        tokio::task::spawn_blocking(move || {
            let mut members = data.members.lock();
            // A job that was given up before its turn came must not join after the last `leave`.
            if !sender.is_closed() && !data.is_closed.load(Ordering::SeqCst) {
                let result = job(&mut members);
                members
                    .iter_mut()
                    .filter(|_| !data.keeps_connections)
                    .for_each(|it| it.tracker.store.disconnect());
                let _ = sender.send(result);
            }
        });
        match receiver.await.unwrap_or(Err(Error::Data("the process is ending".into()))) {
            Err(Error::Data(message)) => Err(Error::Data(self.secrets.masked(&message))),
            result => result,
        }
    }
}

fn joined(members: &mut [Member]) -> Result<&mut [Member]> {
    if members.iter().all(Member::has_joined) { Ok(members) } else { Err(Error::NeedsReset) }
}

/// A killed run may have had more workers, or other entries.
fn mention_leftovers(own: &Place) {
    let others = Leftover::all().into_iter().filter(|leftover| leftover.folder() == own.entry.folder);
    for leftover in others.filter(|leftover| own.entry.worker == 0 && leftover.place() != own.name) {
        tracing::warn!("an earlier run did not put back {}; `domgym restore` does", leftover.place());
    }
}

fn invalid(cause: String) -> Error {
    Error::InvalidSetting(format!("app.data: {cause}"))
}

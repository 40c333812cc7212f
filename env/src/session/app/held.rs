//! What an environment must give up when it ends, even if nobody closes it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::data::Data;
use super::process::Group;

/// In a forked child, the lock on the list may belong to a thread that is gone.
const PATIENCE: Duration = Duration::from_secs(1);

static WITH_DATA: Mutex<Vec<Weak<Held>>> = Mutex::new(Vec::new());

/// The app's processes and its data.
pub(super) struct Held {
    pub process: Mutex<Option<Group>>,
    /// What the last reset left running.
    pub leftovers: Mutex<Option<Group>>,
    pub data: Option<Arc<Data>>,
    owner: u32,
}

/// Whether this process has made an environment with `app.data`.
pub fn uses_data() -> bool {
    WITH_DATA.try_lock_for(PATIENCE).is_none_or(|all| !all.is_empty())
}

/// Stops every app of this process that has `app.data`, and puts the data back. It is for a process that is about
/// to end without dropping its environments, which cannot be used afterwards.
pub fn put_back_all() {
    let all = WITH_DATA.try_lock_for(PATIENCE).map(|mut all| std::mem::take(&mut *all)).unwrap_or_default();
    let all: Vec<_> = all.iter().filter_map(Weak::upgrade).collect();
    all.iter().flat_map(|held| &held.data).for_each(|data| data.close());
    all.iter().for_each(|held| held.release());
}

impl Held {
    pub fn new(data: Option<Arc<Data>>) -> Arc<Self> {
        let (process, leftovers) = Default::default();
        let held = Arc::new(Self { process, leftovers, data, owner: std::process::id() });
        if let Some(mut all) = held.data.as_ref().and_then(|_| WITH_DATA.try_lock_for(PATIENCE)) {
            all.retain(|other| other.strong_count() > 0);
            all.push(Arc::downgrade(&held));
        }
        held
    }

    pub fn release(&self) {
        // A forked child shares its parent's locks and connections, and must neither use nor close them.
        if self.owner != std::process::id() {
            return std::mem::forget(self.data.clone());
        }
        let stop_app = || (*self.process.lock(), *self.leftovers.lock()) = (None, None);
        match &self.data {
            Some(data) => data.leave(stop_app),
            None => stop_app(),
        }
    }
}

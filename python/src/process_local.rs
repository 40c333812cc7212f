//! Values that a forked child must not use.

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use pyo3::PyResult;

use crate::errors;

/// A value that belongs to the process that made it.
///
/// A forked child's copy shares its parent's browsers and event queue, and lacks its threads. So the
/// child neither uses nor drops it, and finds its slot empty.
pub struct ProcessLocal<T>(Mutex<Slot<T>>);

struct Slot<T> {
    owner: u32,
    value: Option<T>,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: Option<T>) -> Self {
        Self(Mutex::new(Slot { owner: std::process::id(), value }))
    }

    /// Never waits: the holder may be this thread, below a signal handler, or one lost in a fork.
    pub fn lock(&self) -> PyResult<MappedMutexGuard<'_, Option<T>>> {
        let busy = || errors::usage("the env is busy with another call; give each thread its own env");
        let mut slot = self.0.try_lock().ok_or_else(busy)?;
        slot.forget_if_inherited();
        Ok(MutexGuard::map(slot, |slot| &mut slot.value))
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        self.0.get_mut().forget_if_inherited();
    }
}

impl<T> Slot<T> {
    fn forget_if_inherited(&mut self) {
        let process = std::process::id();
        if std::mem::replace(&mut self.owner, process) != process {
            std::mem::forget(self.value.take());
        }
    }
}

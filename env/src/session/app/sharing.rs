//! How environments, in any process, share one app.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::sleep;
use url::Url;

use crate::address::origin_of;
use crate::error::{Error, Result};

/// A file lock that tells other environments that the app at an address is a copy started by `app.start`.
#[derive(Debug)]
pub(super) struct Claim {
    file: File,
    owner: u32,
}

impl Claim {
    /// The folder tells projects apart that use the same port.
    pub fn path(start: &Url, folder: &Path) -> PathBuf {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        stem(&format!("{} {}", origin_of(start), folder.display())).with_extension("claim")
    }

    pub fn take(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared().map_err(|error| cannot_lock(path, &error))?;
        Ok(Self { file, owner: std::process::id() })
    }

    pub fn is_held(path: &Path) -> bool {
        let Ok(file) = File::open(path) else { return false };
        let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        let _ = file.unlock();
        is_held
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A forked child's copy of the descriptor would otherwise keep the lock.
        if self.owner == std::process::id() {
            let _ = self.file.unlock();
        }
    }
}

/// File locks by which environments take turns: steps go on side by side, and a
/// reset waits for them and holds up new ones.
#[derive(Debug)]
pub(crate) struct ResetLock {
    stem: PathBuf,
}

impl ResetLock {
    /// `common` names what they share: an origin, or data.
    pub fn of(common: &str) -> Self {
        Self { stem: stem(common) }
    }

    pub async fn take(&self, is_exclusive: bool) -> Result<File> {
        // Whoever waits for the second lock holds the first, so a reset is not starved by a stream of steps.
        let _queue = self.lock("door", true).await?;
        self.lock("room", is_exclusive).await
    }

    /// Notes who holds it now, and tells whether the same one held it last.
    pub fn is_still_held_by(&self, holder: u64) -> Result<bool> {
        let (path, holder) = (self.stem.with_extension("last"), holder.to_le_bytes());
        let is_same = std::fs::read(&path).is_ok_and(|last| last == holder);
        if !is_same {
            std::fs::write(&path, holder).map_err(|error| cannot_lock(&path, &error))?;
        }
        Ok(is_same)
    }

    /// A lock of its own, which is not waited for.
    pub fn try_own(&self) -> Result<Option<File>> {
        let path = self.stem.with_extension("own");
        let file = open(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(cannot_lock(&path, &error)),
        }
    }

    async fn lock(&self, name: &str, is_exclusive: bool) -> Result<File> {
        let path = self.stem.with_extension(name);
        let file = open(&path)?;
        loop {
            match if is_exclusive { file.try_lock() } else { file.try_lock_shared() } {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(1)).await,
                Err(TryLockError::Error(error)) => return Err(cannot_lock(&path, &error)),
            }
        }
    }
}

pub(super) fn stem(app: &str) -> PathBuf {
    let (user, app) = (rustix::process::geteuid().as_raw(), crate::text::hash(app));
    std::env::temp_dir().join(format!("domgym-app-{user}-{app:016x}"))
}

fn open(path: &Path) -> Result<File> {
    File::options().append(true).create(true).open(path).map_err(|error| cannot_lock(path, &error))
}

fn cannot_lock(path: &Path, cause: &std::io::Error) -> Error {
    Error::AppCommand(format!("{} cannot be locked: {cause}", path.display()))
}

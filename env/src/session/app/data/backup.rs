//! The folder that keeps one store's original on disk while environments, in any process, change the store.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_128;

use super::place::Entry;
use super::store::{Contents, Fallible, Name, Part, Parts, Stamps, stamp, text_of};
use crate::template::environment_variable;

const MAGIC: &[u8] = b"domgym data, format 1\n";
const TURN_LIMIT: Duration = Duration::from_secs(600);

pub(super) struct Backup {
    pub folder: PathBuf,
}

/// Whose backup it is. Its entry holds no password.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct About {
    pub place: String,
    pub entry: Entry,
}

/// What the run last knew of the store. After a kill, whatever matches is the run's doing, and not the user's.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Notes {
    pub stamps: Stamps,
    /// Parts that it read, and parts that it was about to write.
    pub digests: BTreeSet<(Name, u128)>,
    pub is_restoring: bool,
}

/// A file lock. It is released by hand, since a forked child's copy of the descriptor would keep it.
pub(super) struct Lock(File);

impl Lock {
    /// Whether others hold this shared lock too. Only for whoever has the turn, since asking lifts it for a moment.
    pub fn is_shared(&self) -> bool {
        let is_shared = self.0.try_lock().is_err();
        let _ = self.0.lock_shared();
        is_shared
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Where all backups are. A temporary folder would not outlast a reboot.
pub(super) fn root() -> PathBuf {
    let state = environment_variable("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    state.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".local/state")).join("domgym")
}

impl Backup {
    pub fn of(place: &str) -> Self {
        Self { folder: root().join(format!("originals/{:016x}", stamp(place))) }
    }

    /// Those that hold an original, whether or not their runs are alive.
    pub fn all() -> Vec<(Self, About)> {
        let folders = fs::read_dir(root().join("originals")).into_iter().flatten().flatten();
        let backups = folders.map(|entry| Self { folder: entry.path() }).filter(Self::has_original);
        let about =
            |backup: &Self| serde_json::from_slice(&fs::read(backup.folder.join("about.json")).ok()?).ok();
        backups.filter_map(|backup| about(&backup).map(|about| (backup, about))).collect()
    }

    /// Waits until nobody else is joining or leaving.
    pub fn turn(&self) -> Fallible<Lock> {
        let deadline = Instant::now() + TURN_LIMIT;
        while Instant::now() < deadline {
            private_folder(&self.folder).map_err(|error| self.cannot_write(&error))?;
            match self.try_turn() {
                Ok(Some(turn)) => return Ok(turn),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.cannot_write(&error)),
                _ => std::thread::sleep(Duration::from_millis(5)),
            }
        }
        Err(format!("another process keeps {} locked", self.folder.display()).into())
    }

    pub fn try_turn(&self) -> io::Result<Option<Lock>> {
        let folder = File::open(&self.folder)?;
        match folder.try_lock() {
            // Whoever had the turn may have deleted the folder.
            Ok(()) => Ok((folder.metadata()?.ino() == self.folder.metadata()?.ino()).then_some(Lock(folder))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Counts the caller among the store's users, until the lock is dropped or the process dies.
    pub fn enter(&self) -> Fallible<Lock> {
        let file = File::options().append(true).create(true).open(self.folder.join("users"));
        let lock = file.and_then(|mut file| {
            writeln!(file, "{}", std::process::id())?;
            file.lock_shared().map(|()| Lock(file))
        });
        lock.map_err(|error| self.cannot_write(&error))
    }

    /// Only for whoever has the turn.
    pub fn has_users(&self) -> bool {
        let path = self.folder.join("users");
        // A child that a killed run had forked still holds its lock, and will never put the data back.
        let is_alive = |id: &str| {
            id.parse().ok().and_then(Pid::from_raw).is_none_or(|id| test_kill_process(id) != Err(Errno::SRCH))
        };
        File::open(&path).is_ok_and(|file| Lock(file).0.try_lock().is_err())
            && fs::read_to_string(&path).map_or(true, |ids| ids.lines().any(is_alive))
    }

    pub fn has_original(&self) -> bool {
        self.folder.join("original").exists()
    }

    pub fn original(&self) -> Fallible<Contents> {
        self.load("original")
    }

    /// Returns once the original would survive a power cut.
    pub fn keep_original(&self, about: &About, original: &Contents) -> Fallible {
        let (about, original) = (serde_json::to_vec_pretty(about)?, encode(original)?);
        let keep = || {
            self.replace("about.json", &about, true)?;
            self.replace("original", &original, true)?;
            self.folder.ancestors().take(3).try_for_each(|folder| File::open(folder)?.sync_all())
        };
        keep().map_err(|error| self.cannot_write(&error))
    }

    /// The data as episodes begin with it, if the first user has got that far.
    pub fn start(&self) -> Fallible<Option<Contents>> {
        if !self.folder.join("start").exists() {
            return Ok(None);
        }
        self.load::<Option<Contents>>("start")?.map_or_else(|| self.original(), Ok).map(Some)
    }

    /// `None` stands for the original.
    pub fn keep_start(&self, start: Option<&Contents>) -> Fallible {
        self.replace("start", &encode(&start)?, false).map_err(|error| self.cannot_write(&error))
    }

    /// Notes that are missing or torn vouch for nothing, which errs on the safe side.
    pub fn notes(&self) -> Notes {
        self.load("notes").unwrap_or_default()
    }

    pub fn keep_notes(&self, notes: &Notes) -> Fallible {
        // Truncating or renaming would make the file system flush, in every step that writes.
        let mut file =
            File::options().write(true).create(true).truncate(false).open(self.folder.join("notes"))?;
        Ok(file.write_all(&encode(notes)?)?)
    }

    /// Empties the folder, and leaves it for the holder of the turn.
    pub fn clear(&self) -> io::Result<()> {
        if self.has_original() {
            fs::remove_file(self.folder.join("original"))?;
            File::open(&self.folder)?.sync_all()?;
        }
        fs::read_dir(&self.folder)?.try_for_each(|entry| fs::remove_file(entry?.path()))
    }

    pub fn delete(&self) -> io::Result<()> {
        self.clear().and_then(|()| fs::remove_dir(&self.folder))
    }

    fn replace(&self, name: &str, bytes: &[u8], is_durable: bool) -> io::Result<()> {
        let file = NamedTempFile::new_in(&self.folder)?;
        file.as_file().write_all(bytes)?;
        if is_durable {
            file.as_file().sync_all()?;
        }
        Ok(file.persist(self.folder.join(name)).map(drop)?)
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Fallible<T> {
        let path = self.folder.join(name);
        let bytes = fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let damaged = || format!("{} is damaged, or from a later version of domgym", path.display());
        Ok(decode(&bytes).ok_or_else(damaged)?)
    }

    fn cannot_write(&self, cause: &io::Error) -> crate::database::Failure {
        format!(
            "cannot write the backup in {}: {cause}; XDG_STATE_HOME can name another disk",
            self.folder.display()
        )
        .into()
    }
}

/// The format's name, the length and checksum of the rest, and the value as MessagePack.
fn encode(value: &impl Serialize) -> Fallible<Vec<u8>> {
    let body = rmp_serde::to_vec_named(value)?;
    Ok([MAGIC, &(body.len() as u64).to_le_bytes(), &xxh3_128(&body).to_le_bytes(), &body].concat())
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (length, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    (xxh3_128(body) == u128::from_le_bytes(*checksum)).then(|| rmp_serde::from_slice(body).ok())?
}

/// Writes a version that is about to be given up as ordinary files, and says where they are.
pub(super) fn set_aside(place: &str, parts: &Parts) -> Fallible<PathBuf> {
    let kept = root().join("kept");
    let write = || {
        private_folder(&kept)?;
        let prefix = jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S-").to_string();
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(&kept)?;
        let top = folder.path().join(Path::new(place).file_name().unwrap_or("data".as_ref()));
        for (name, part) in parts {
            write_plainly(&top, name, part)?;
        }
        walkdir::WalkDir::new(folder.path()).into_iter().try_for_each(|entry| {
            let entry = entry?;
            if entry.path_is_symlink() { Ok(()) } else { File::open(entry.path())?.sync_all() }
        })?;
        File::open(&kept)?.sync_all()?;
        io::Result::Ok(folder.keep())
    };
    Ok(write().map_err(|error| format!("cannot keep a copy in {}: {error}", kept.display()))?)
}

fn write_plainly(top: &Path, name: &Name, part: &Part) -> io::Result<()> {
    let path = match part {
        Part::Table { .. } | Part::Counter { .. } | Part::Trigger(_) => top
            .join(format!("{}.txt", text_of(name).replace('%', "%25").replace('/', "%2F").replace('`', ""))),
        _ if name.is_empty() => top.to_owned(),
        _ => top.join(OsStr::from_bytes(name)),
    };
    fs::create_dir_all(path.parent().unwrap_or(top))?;
    match part {
        Part::Folder { .. } => fs::create_dir_all(path),
        Part::File { content, .. } | Part::Sqlite { content, .. } => content.write_to(File::create(path)?),
        Part::Link { target } => std::os::unix::fs::symlink(OsStr::from_bytes(target), path),
        Part::Table { columns, rows, .. } => {
            let mut file = File::create(path)?;
            writeln!(file, "-- {columns}").and_then(|()| rows.write_to(file))
        }
        Part::Counter { value } => fs::write(path, value),
        Part::Trigger(trigger) => fs::write(path, &trigger.definition),
        Part::View { .. } => Ok(()),
    }
}

fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

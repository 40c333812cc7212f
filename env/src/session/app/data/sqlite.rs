//! Copies a SQLite database through SQLite's backup API, whose locks the app's open connections respect.
//!
//! Only SQLite may open such a file: closing any other descriptor of it drops this process's locks on it.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::NamedTempFile;

use super::blob::Blob;
use super::store::{Fallible, LOCK_WAIT, locked};

/// The ends of the names of the files that SQLite keeps beside a database.
pub(super) const COMPANIONS: [&str; 3] = ["-wal", "-shm", "-journal"];
/// The logs among them, and the bytes with which each begins.
const LOGS: [(&str, [u8; 3]); 2] = [("-wal", [0x37, 0x7f, 0x06]), ("-journal", [0xd9, 0xd5, 0x05])];
const SMALLEST_PAGE: u64 = 512;
/// In the header: two bytes that are 2 in WAL mode, and else 1.
const JOURNAL_MODE: u64 = 18;
/// In the header: counters that every copy changes, and the version of the library that wrote last.
const COUNTERS: [u64; 4] = [24, 40, 92, 96];

/// Whether a file consists of whole pages, and what is named like its logs is SQLite's. SQLite deletes any other
/// such file, even beside one that then proves to be no database.
pub(super) fn may_be_database(path: &Path, file: &Metadata) -> bool {
    let is_foreign = |(end, magic): (&str, [u8; 3])| {
        let (log, mut start) = (companion(path, end), [0; 3]);
        // SQLite holds no lock on a log, so it may be opened. One that is not in use may begin with zeros.
        log.is_file()
            && File::open(log).and_then(|log| log.read_at(&mut start, 0)).is_ok()
            && ![magic, [0; 3]].contains(&start)
    };
    file.is_file()
        && file.len() > 0
        && file.len().is_multiple_of(SMALLEST_PAGE)
        && !LOGS.into_iter().any(is_foreign)
}

pub(super) fn is_database(path: &Path) -> bool {
    matches!(open(path), Ok(Some(_)))
}

pub(super) fn companion(path: &Path, end: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(end);
    name.into()
}

/// All that is committed, and whether it is in WAL mode. `None` if the file is no database.
/// Copies pass through `scratch`.
pub(super) fn read(path: &Path, scratch: &Path) -> Fallible<Option<(Blob, bool)>> {
    let Some(source) = open(path)? else { return Ok(None) };
    let image = NamedTempFile::new_in(scratch)?;
    copy(&source, &mut open_image(image.path())?)?;
    for offset in COUNTERS {
        image.as_file().write_all_at(&1_u32.to_be_bytes(), offset)?;
    }
    let mut mode = [0];
    image.as_file().read_exact_at(&mut mode, JOURNAL_MODE)?;
    image.as_file().write_all_at(&[1, 1], JOURNAL_MODE)?;
    Ok(Some((Blob::read(image.as_file())?, mode == [2])))
}

/// Replaces the database's content in one transaction. False if the file is no database.
pub(super) fn write(path: &Path, content: &Blob, scratch: &Path, is_original: bool) -> Fallible<bool> {
    let Some(mut target) = open(path)? else { return Ok(false) };
    let image = NamedTempFile::new_in(scratch)?;
    content.write_to(image.as_file())?;
    // Until the original is back, a power cut can only harm what the run wrote.
    target.pragma_update(None, "synchronous", if is_original { "EXTRA" } else { "OFF" })?;
    copy(&open_image(image.path())?, &mut target)?;
    // This is only tidying, so it waits for no reader.
    target.busy_timeout(Duration::ZERO)?;
    let _ = target.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    Ok(true)
}

/// It has no effect while the app has the database open in another mode.
pub(super) fn set_journal_mode(path: &Path, is_wal: bool) -> Fallible {
    if let Some(connection) = open(path)? {
        connection.busy_timeout(Duration::ZERO)?;
        let _ = connection.pragma_update(None, "journal_mode", if is_wal { "WAL" } else { "DELETE" });
    }
    Ok(())
}

/// `None` if the file is no database. It is kept open only briefly, since `app.reset` may replace it.
fn open(path: &Path) -> Fallible<Option<Connection>> {
    let is_open_here = is_open_in_this_process(path);
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(LOCK_WAIT)?;
    // Python's own SQLite holds locks that ours cannot see, so ours would delete a log that is in use.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_open_here)?;
    let has_log = |end| companion(path, end).metadata().is_ok_and(|log| log.len() > 0);
    match connection.query_row("PRAGMA schema_version", [], |_| Ok(())) {
        Ok(()) => Ok(Some(connection)),
        Err(error) => match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Err(locked()),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
                if !COMPANIONS.into_iter().any(has_log) =>
            {
                Ok(None)
            }
            _ => Err(error.into()),
        },
    }
}

fn open_image(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF")?;
    Ok(connection)
}

fn copy(source: &Connection, target: &mut Connection) -> Fallible {
    match Backup::new(source, target)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(locked()),
    }
}

fn is_open_in_this_process(path: &Path) -> bool {
    let id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let (wanted, descriptors) = (id(path), std::fs::read_dir("/dev/fd").into_iter().flatten().flatten());
    descriptors.into_iter().any(|descriptor| id(&descriptor.path()) == wanted)
}

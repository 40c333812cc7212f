//! A file, or a folder with all that is in it. Links are saved as links, and never followed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use walkdir::WalkDir;

use super::blob::Blob;
use super::sqlite::{self, COMPANIONS, companion, may_be_database};
use super::store::{Access, Fallible, Name, Part, Parts, Stamps, Store, require_size, stamp, text_of};
use crate::text::quote;

const MOST_FILES: usize = 100_000;
/// The longest tick of the clock that gives files their times.
const TICK: Duration = Duration::from_millis(10);

pub(super) struct Files {
    /// It has no link on the way to it.
    pub root: PathBuf,
    /// A private folder for temporary files.
    pub scratch: PathBuf,
}

impl Store for Files {
    fn check_size(&mut self) -> Fallible {
        let mut bytes = 0;
        for (count, entry) in self.walk()?.enumerate() {
            bytes += entry?.1.len();
            require_size(bytes)?;
            if count > MOST_FILES {
                return Err(format!("it holds over {MOST_FILES} files; list less, or use `app.reset`").into());
            }
        }
        Ok(())
    }

    fn stamps(&mut self) -> Fallible<Stamps> {
        let (mut stamps, mut newest) = (Stamps::new(), (0, 0));
        for (name, file) in self.list()? {
            let mut text = file.mode().to_string();
            // A folder's times change with its entries, which have stamps of their own.
            if !file.is_dir() {
                let changed = (file.ctime(), file.ctime_nsec());
                text += &format!(" {:?}", (file.ino(), file.len(), modified(&file), changed));
                newest = newest.max(changed);
            }
            let path = self.path(&name);
            let log = may_be_database(&path, &file).then(|| companion(&path, "-wal").metadata());
            if let Some(log) = log.and_then(Result::ok).filter(|log| log.len() > 0) {
                text += &format!(" {:?}", (log.len(), modified(&log)));
                newest = newest.max(modified(&log));
            }
            stamps.insert(name, stamp(&text));
        }
        // Another write within the same tick would leave the stamp as it is. Some disks count whole seconds.
        let tick = if newest.1 == 0 { Duration::from_secs(1) } else { TICK };
        let age = SystemTime::now().duration_since(time(newest)).unwrap_or(tick);
        std::thread::sleep(tick.saturating_sub(age));
        Ok(stamps)
    }

    fn read(&mut self, names: &[Name]) -> Fallible<Parts> {
        let mut parts = Parts::new();
        for name in names {
            match self.read_part(&self.path(name)) {
                Ok(part) => _ = parts.insert(name.clone(), part),
                // The app has just deleted it.
                Err(_) if self.path(name).symlink_metadata().is_err_and(|error| is_gone(&error)) => {}
                Err(cause) => return Err(about(name, &cause)),
            }
        }
        Ok(parts)
    }

    fn write(&mut self, wanted: &Parts, names: &[Name], is_original: bool) -> Fallible {
        require_tree(wanted)?;
        let present = self.list()?;
        let closed = present.iter().filter(|(_, file)| file.is_dir() && file.mode() & 0o700 != 0o700);
        let closed: Vec<&Name> = closed.map(|(name, _)| name).collect();
        for name in &closed {
            let _ = set_mode(&self.path(name), present[*name].mode() | 0o700);
        }
        // Names are in order, so this empties a folder before it removes it, and the next loop does the reverse.
        for name in names.iter().rev() {
            if let Some(file) = present.get(name).filter(|file| !can_become(file, wanted.get(name))) {
                remove(&self.path(name), file).map_err(|cause| about(name, &cause))?;
            }
        }
        for (name, part) in names.iter().filter_map(|name| wanted.get_key_value(name)) {
            self.write_part(&self.path(name), part, is_original).map_err(|cause| about(name, &cause))?;
        }
        for name in names.iter().rev().chain(closed) {
            if let Some(Part::Folder { access }) = wanted.get(name) {
                set_access(&self.path(name), *access).map_err(|cause| about(name, &cause))?;
            }
        }
        if is_original {
            let mut folders: Vec<_> =
                names.iter().filter_map(|name| Some(self.path(name).parent()?.to_owned())).collect();
            folders.dedup();
            folders.iter().for_each(|folder| _ = File::open(folder).and_then(|folder| folder.sync_all()));
        }
        Ok(())
    }

    fn is_sqlite(&self, name: &Name) -> bool {
        let path = self.path(name);
        path.symlink_metadata().is_ok_and(|file| may_be_database(&path, &file)) && sqlite::is_database(&path)
    }
}

impl Files {
    fn path(&self, name: &[u8]) -> PathBuf {
        if name.is_empty() { self.root.clone() } else { self.root.join(OsStr::from_bytes(name)) }
    }

    /// The files, folders and links.
    fn walk(&self) -> Fallible<impl Iterator<Item = Fallible<(Name, Metadata)>>> {
        if let Some(link) = self.root.ancestors().skip(1).find(|parent| parent.is_symlink()) {
            return Err(format!("{} has become a link, which is not followed", link.display()).into());
        }
        Ok(WalkDir::new(&self.root).follow_root_links(false).into_iter().filter_map(|entry| {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((file, entry)) => {
                    let name = entry.path().strip_prefix(&self.root).ok()?.as_os_str().as_bytes();
                    is_data(&file).then(|| Ok((Bytes::copy_from_slice(name), file)))
                }
                Err(error) if error.io_error().is_some_and(is_gone) => None,
                Err(error) => Some(Err(error.into())),
            }
        }))
    }

    /// As `walk`, without the files that are part of a SQLite database beside them.
    fn list(&self) -> Fallible<BTreeMap<Name, Metadata>> {
        let mut files: BTreeMap<Name, Metadata> = self.walk()?.collect::<Fallible<_>>()?;
        let is_companion = |name: &&Name| {
            let mut owners =
                COMPANIONS.iter().filter_map(|end| files.get_key_value(name.strip_suffix(end.as_bytes())?));
            files[*name].is_file() && owners.any(|(owner, file)| may_be_database(&self.path(owner), file))
        };
        let companions: Vec<Name> = files.keys().filter(is_companion).cloned().collect();
        companions.iter().for_each(|name| _ = files.remove(name));
        Ok(files)
    }

    fn read_part(&self, path: &Path) -> Fallible<Part> {
        let file = path.symlink_metadata()?;
        let access = Access { mode: file.mode() & 0o7777, user: file.uid(), group: file.gid() };
        require_size(file.len())?;
        if file.is_dir() {
            Ok(Part::Folder { access })
        } else if file.is_symlink() {
            Ok(Part::Link { target: Bytes::copy_from_slice(path.read_link()?.as_os_str().as_bytes()) })
        } else if may_be_database(path, &file)
            && let Some((content, is_wal)) = sqlite::read(path, &self.scratch)?
        {
            Ok(Part::Sqlite { access, is_wal, content })
        } else {
            Ok(Part::File { access, modified: modified(&file), content: Blob::read(File::open(path)?)? })
        }
    }

    fn write_part(&self, path: &Path, part: &Part, is_original: bool) -> Fallible {
        let mut present = path.symlink_metadata().ok();
        // Opening a pipe that has taken the name would wait for ever.
        if present.take_if(|file| !is_data(file)).is_some() {
            fs::remove_file(path)?;
        }
        if let Some(parent) = path.parent().filter(|_| present.is_none() && path == self.root) {
            fs::create_dir_all(parent)?;
        }
        let is_database = present.as_ref().is_some_and(|file| may_be_database(path, file));
        let (access, content) = match part {
            Part::Folder { .. } if present.is_some() => return Ok(()),
            Part::Folder { .. } => return Ok(fs::create_dir(path)?),
            Part::Link { target } => return Ok(std::os::unix::fs::symlink(OsStr::from_bytes(target), path)?),
            Part::Sqlite { access, is_wal, content }
                if is_database && sqlite::write(path, content, &self.scratch, is_original)? =>
            {
                if is_original {
                    sqlite::set_journal_mode(path, *is_wal)?;
                }
                return Ok(set_access(path, *access)?);
            }
            Part::Sqlite { access, content, .. } | Part::File { access, content, .. } => (access, content),
            _ => return Err("the snapshot is of a database server".into()),
        };
        if is_database || matches!(part, Part::Sqlite { .. }) {
            remove_companions(path)?;
        }
        // In place, since the app may have the file open.
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        content.write_to(&file)?;
        file.set_len(content.len() as u64)?;
        if let Part::File { modified, .. } = part {
            file.set_modified(time(*modified))?;
        }
        if is_original {
            file.sync_all()?;
        }
        drop(file);
        if let Part::Sqlite { is_wal: true, .. } = part {
            sqlite::set_journal_mode(path, true)?;
        }
        Ok(set_access(path, *access)?)
    }
}

/// A snapshot may come from anywhere, and none of its names may lead out of the listed folder.
fn require_tree(parts: &Parts) -> Fallible {
    let is_inside = |name: &Name| {
        let path = Path::new(OsStr::from_bytes(name));
        let parent = path.parent().and_then(|parent| parts.get(parent.as_os_str().as_bytes()));
        path.components().all(|it| matches!(it, Component::Normal(_)))
            && path.components().collect::<PathBuf>().as_os_str() == path.as_os_str()
            && matches!(parent, Some(Part::Folder { .. }))
    };
    match parts.keys().find(|name| !name.is_empty() && !is_inside(name)) {
        Some(name) => Err(about(name, &"the snapshot is not of these files")),
        None => Ok(()),
    }
}

/// Sockets, pipes and devices are no data.
fn is_data(file: &Metadata) -> bool {
    file.is_file() || file.is_dir() || file.is_symlink()
}

/// Whether `file` can be changed into `part`, and need not be removed first.
fn can_become(file: &Metadata, part: Option<&Part>) -> bool {
    let is_own = || file.uid() == rustix::process::geteuid().as_raw() || rustix::process::geteuid().is_root();
    match part {
        Some(Part::Folder { .. }) => file.is_dir(),
        Some(Part::Sqlite { .. }) => file.is_file() && file.nlink() == 1,
        // Writing to a hard link would change a file that is not listed, and only an owner may set a time.
        Some(Part::File { .. }) => {
            file.is_file() && file.nlink() == 1 && file.mode() & 0o200 != 0 && is_own()
        }
        _ => false,
    }
}

fn remove(path: &Path, file: &Metadata) -> io::Result<()> {
    if may_be_database(path, file) {
        remove_companions(path)?;
    }
    match if file.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) } {
        // A socket in a folder keeps it there.
        Err(error) if !is_gone(&error) && error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
        _ => Ok(()),
    }
}

/// SQLite would apply an old log to whichever database next has the name.
fn remove_companions(path: &Path) -> io::Result<()> {
    let companions = COMPANIONS.iter().map(|end| companion(path, end));
    companions.filter(|path| path.is_file()).try_for_each(fs::remove_file)
}

fn set_access(path: &Path, access: Access) -> io::Result<()> {
    let file = path.symlink_metadata()?;
    if (file.uid(), file.gid()) != (access.user, access.group) {
        // Only root may give a file away.
        let _ = std::os::unix::fs::lchown(path, Some(access.user), Some(access.group));
    }
    if file.mode() & 0o7777 == access.mode { Ok(()) } else { set_mode(path, access.mode) }
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

fn modified(file: &Metadata) -> (i64, i64) {
    (file.mtime(), file.mtime_nsec())
}

fn time((seconds, nanoseconds): (i64, i64)) -> SystemTime {
    let (whole, rest) =
        (Duration::from_secs(seconds.unsigned_abs()), Duration::from_nanos(nanoseconds.unsigned_abs()));
    let time = if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
    time.and_then(|time| time.checked_add(rest)).unwrap_or(UNIX_EPOCH)
}

fn is_gone(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

fn about(name: &Name, cause: &dyn std::fmt::Display) -> crate::database::Failure {
    if name.is_empty() { cause.to_string() } else { format!("{}: {cause}", quote(&text_of(name))) }.into()
}

//! The folder into which the processes of one running app write their reports.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::{Instant, sleep, timeout};

use super::report::Received;
use super::reporters;
use super::sources::SourceFiles;

const ANSWER_LIMIT: Duration = Duration::from_secs(5);
/// For a process that missed that limit the last time, as one does that is stuck in a loop.
const STUCK_LIMIT: Duration = Duration::from_millis(50);
const REPORT_LIMIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(1);
/// A younger socket that refuses may be about to listen.
const DEAD_SOCKET_AGE: Duration = Duration::from_secs(5);
/// In a forked child, the lock on the list may belong to a thread that is gone.
const PATIENCE: Duration = Duration::from_secs(1);

/// Sessions of one process share an inbox, so that lines which a replay has read still reach the explorer.
static OPEN: Mutex<Vec<Weak<Inbox>>> = Mutex::new(Vec::new());

pub(super) struct Inbox {
    pub folder: PathBuf,
    pub received: Mutex<Received>,
    /// The sockets and unfinished reports whose time has run out.
    late: Mutex<BTreeSet<PathBuf>>,
    /// If it was made here: the process that made it, and the link by which others find it.
    owner: Option<(u32, PathBuf)>,
}

impl Inbox {
    /// Makes a private folder that holds the reporters, and points `link` at it.
    pub fn create(link: &Path) -> io::Result<Arc<Self>> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("domgym-").permissions(private).tempdir()?.keep();
        let inbox = Self::open(std::path::absolute(folder)?, Some((std::process::id(), link.to_owned())));
        reporters::install(&inbox.folder)?;
        let _ = fs::remove_file(link);
        std::os::unix::fs::symlink(&inbox.folder, link)?;
        Ok(inbox)
    }

    /// That of an app which another session of this user has started.
    pub fn join(link: &Path) -> Option<Arc<Self>> {
        let is_ours = fs::symlink_metadata(link).ok()?.uid() == rustix::process::geteuid().as_raw();
        let folder = fs::read_link(link).ok().filter(|folder| is_ours && folder.is_dir())?;
        let open: Vec<_> = OPEN.try_lock_for(PATIENCE)?.iter().filter_map(Weak::upgrade).collect();
        Some(open.into_iter().find(|it| it.folder == folder).unwrap_or_else(|| Self::open(folder, None)))
    }

    pub fn is_made_here(&self) -> bool {
        self.owner.as_ref().is_some_and(|(process, _)| *process == std::process::id())
    }

    /// Sends `request` to each process that listens, and reads all reports. As many as `in_flight` may stay
    /// unfinished, for the requests that the browser too still has open.
    pub async fn collect(&self, request: &str, in_flight: usize, sources: &SourceFiles) {
        join_all(self.list("sock").iter().map(|socket| self.ask(socket, request))).await;
        let deadline = Instant::now() + REPORT_LIMIT;
        loop {
            let unfinished = self.read_finished(sources);
            if unfinished.len() <= in_flight {
                return;
            }
            if Instant::now() > deadline {
                tracing::debug!("{} reports of the server are left for a later step", unfinished.len());
                return self.late.lock().extend(unfinished);
            }
            sleep(POLL).await;
        }
    }

    fn open(folder: PathBuf, owner: Option<(u32, PathBuf)>) -> Arc<Self> {
        let inbox = Arc::new(Self { folder, received: Mutex::default(), late: Mutex::default(), owner });
        if let Some(mut all) = OPEN.try_lock_for(PATIENCE) {
            all.retain(|other| other.strong_count() > 0);
            all.push(Arc::downgrade(&inbox));
        }
        inbox
    }

    fn list(&self, extension: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
        paths.sort();
        paths
    }

    /// The process hangs up once it has written its report.
    async fn ask(&self, socket: &Path, request: &str) {
        let exchange = async {
            let mut stream = UnixStream::connect(socket).await?;
            stream.write_all(request.as_bytes()).await?;
            stream.read(&mut [0]).await
        };
        let was_late = self.late.lock().remove(socket);
        match timeout(if was_late { STUCK_LIMIT } else { ANSWER_LIMIT }, exchange).await {
            Err(_) => {
                tracing::debug!("a process of the server has not reported in time");
                self.late.lock().insert(socket.to_owned());
            }
            Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => {
                let age =
                    fs::metadata(socket).and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
                if age.is_some_and(|age| age > DEAD_SOCKET_AGE) {
                    let _ = fs::remove_file(socket);
                }
            }
            Ok(_) => {}
        }
    }

    /// Takes in and removes each whole report. Returns the others, but for those that have had their time.
    fn read_finished(&self, sources: &SourceFiles) -> Vec<PathBuf> {
        let mut unfinished = Vec::new();
        for path in self.list("json") {
            let Ok(json) = fs::read(&path) else { continue };
            if !json.ends_with(b"\n") {
                unfinished.extend(Some(path).filter(|path| !self.late.lock().contains(path)));
            } else if fs::remove_file(&path).is_ok() {
                self.late.lock().remove(&path);
                self.received.lock().add(&json, sources);
            }
        }
        unfinished
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        let Some((_, link)) = self.owner.as_ref().filter(|_| self.is_made_here()) else { return };
        if fs::read_link(link).is_ok_and(|folder| folder == self.folder) {
            let _ = fs::remove_file(link);
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}

//! Our own mail server. It keeps each mail as a file, so that every process which uses the app can read it.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::smtp;

/// Older mails are deleted. Readers look at every step.
const KEPT: u64 = 1000;

pub(crate) struct Sink {
    /// Locked by whoever runs the server. It holds the port and the folder.
    notice: PathBuf,
    /// 0 for any.
    wanted_port: u16,
    server: Mutex<Option<Server>>,
}

struct Server {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
    folder: TempDir,
    lock: File,
    owner: u32,
}

impl Sink {
    pub fn new(notice: PathBuf, wanted_port: u16) -> Self {
        Self { notice, wanted_port, server: Mutex::default() }
    }

    /// Starts the server, unless this or another environment runs it.
    pub fn open(&self) -> io::Result<()> {
        let lock = File::options().append(true).create(true).open(&self.notice)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(()),
            locked => locked?,
        }
        // An app that outlives the sink's first owner goes on sending to the old port.
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match self.wanted_port {
            0 => bind(self.port().unwrap_or_default()).or_else(|_| bind(0))?,
            port => bind(port)?,
        };
        let port = listener.local_addr()?.port();
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("domgym-mail-").permissions(private).tempdir()?;
        fs::write(&self.notice, format!("{port}\n{}", folder.path().display()))?;
        // To some clients `localhost` means only IPv6.
        let twin = TcpListener::bind((IpAddr::from(Ipv6Addr::LOCALHOST), port));
        let (stop, thread) = spawn([listener].into_iter().chain(twin).collect(), folder.path().to_owned())?;
        *self.server.lock() = Some(Server { stop, thread, folder, lock, owner: std::process::id() });
        Ok(())
    }

    pub fn close(&self) {
        let Some(server) = self.server.lock().take() else { return };
        // A forked child has neither the thread nor a right to the folder.
        if server.owner != std::process::id() {
            return std::mem::forget(server);
        }
        let Server { stop, thread, folder, lock, .. } = server;
        drop(stop);
        let _ = (thread.join(), folder.close(), lock.unlock());
    }

    pub fn port(&self) -> Option<u16> {
        fs::read_to_string(&self.notice).ok()?.lines().next()?.parse().ok()
    }

    /// The file of each mail, the latest first.
    pub fn list(&self) -> Vec<String> {
        let notice = fs::read_to_string(&self.notice).unwrap_or_default();
        let entries = notice.lines().nth(1).into_iter().flat_map(fs::read_dir).flatten().flatten();
        let files = entries.map(|entry| entry.path().display().to_string());
        let mut files: Vec<_> = files.filter(|file| file.ends_with(".eml")).collect();
        files.sort_by(|a, b| b.cmp(a));
        files
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.close();
    }
}

/// The server has a thread of its own, since the app waits for it while a step waits for the app.
fn spawn(listeners: Vec<TcpListener>, folder: PathBuf) -> io::Result<(oneshot::Sender<()>, JoinHandle<()>)> {
    let count = AtomicU64::new(KEPT);
    let keep: smtp::Keep =
        Arc::new(move |message| store(&folder, count.fetch_add(1, Ordering::Relaxed), message));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (stop, stopped) = oneshot::channel::<()>();
    let serve = async move {
        for listener in listeners.into_iter().filter(|it| it.set_nonblocking(true).is_ok()) {
            let listener = tokio::net::TcpListener::from_std(listener);
            listener.into_iter().for_each(|it| drop(tokio::spawn(smtp::serve(it, keep.clone()))));
        }
        let _ = stopped.await;
    };
    Ok((stop, std::thread::Builder::new().spawn(move || runtime.block_on(serve))?))
}

fn store(folder: &Path, number: u64, message: &[u8]) -> io::Result<()> {
    let (file, draft) = (|number: u64| folder.join(format!("{number:020}.eml")), folder.join("draft"));
    let _ = fs::remove_file(file(number - KEPT));
    fs::write(&draft, message)?;
    fs::rename(draft, file(number))
}

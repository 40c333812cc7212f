//! Starts a browser's process, and makes sure that it ends.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal};

use super::flags;
use crate::driver::chromium::protocol::{AnyCommand, Pipe};

const FOLDER_PREFIX: &str = "domgym-browser-";
const LONGEST_OUTPUT: usize = 1 << 20;

/// All that holds for a whole browser. Envs share one only if theirs are equal.
#[derive(Clone, PartialEq)]
pub(super) struct Recipe {
    pub path: PathBuf,
    pub flags: Vec<String>,
    /// The whole environment, which names the proxies, the fonts and the time zone.
    pub variables: Vec<(OsString, OsString)>,
    /// What the browser is told before any env uses it.
    pub commands: Vec<AnyCommand>,
}

/// A running browser. Dropping it ends the browser and removes its profile.
#[derive(Debug)]
pub(crate) struct Process {
    pub(super) pipe: Arc<Mutex<Pipe>>,
    pub(super) has_answered: AtomicBool,
    child: Child,
    folder: PathBuf,
    log: File,
    /// A forked copy of this value must leave the browser to the process that started it.
    owner: u32,
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.owner != std::process::id() {
            return;
        }
        // The child is not yet reaped, so its id still names our process group and no other.
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
        // A dying helper process may still write one last file.
        for _ in 0..20 {
            if std::fs::remove_dir_all(&self.folder).is_ok() || !self.folder.exists() {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Process {
    pub(super) fn spawn(recipe: &Recipe) -> std::io::Result<Self> {
        remove_abandoned_folders();
        let owner = std::process::id();
        let folder = tempfile::Builder::new().prefix(&format!("{FOLDER_PREFIX}{owner}-")).tempdir()?;
        let log = tempfile::tempfile()?;
        let (browser_reads, we_write) = std::io::pipe()?;
        let (we_read, browser_writes) = std::io::pipe()?;
        let mut pipe = Pipe::new(we_read.into(), we_write.into());
        recipe.commands.iter().for_each(|command| pipe.send(None, command));

        let mut command = Command::new(&recipe.path);
        command.args(&recipe.flags).arg(flags::prepare_profile(&folder.path().join("profile"))?);
        command.envs(recipe.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?);
        // A group of its own keeps a terminal's Ctrl-C from it, and lets us end all its processes at once.
        command.process_group(0);
        let pipes = vec![
            FdMapping { parent_fd: browser_reads.into(), child_fd: 3 },
            FdMapping { parent_fd: browser_writes.into(), child_fd: 4 },
        ];
        let child = command.fd_mappings(pipes).map_err(std::io::Error::other)?.spawn()?;
        let (pipe, has_answered) = (Arc::new(pipe.into()), false.into());
        Ok(Self { pipe, has_answered, child, folder: folder.keep(), log, owner })
    }

    /// The start of what it has written to stderr.
    pub(super) fn output(&self) -> String {
        let mut bytes = vec![0; LONGEST_OUTPUT];
        let length = self.log.read_at(&mut bytes, 0).unwrap_or_default();
        String::from_utf8_lossy(&bytes[..length]).into_owned()
    }
}

/// Removes the profiles of processes that were killed before they could.
fn remove_abandoned_folders() {
    const OLD_ENOUGH: Duration = Duration::from_secs(3600);
    for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let owner =
            name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX)?.split('-').next()?.parse().ok());
        let Some(owner) = owner.and_then(Pid::from_raw) else { continue };
        // The folder may be shared with a container, whose processes we cannot see.
        let age = entry.metadata().and_then(|data| data.modified()).ok().and_then(|time| time.elapsed().ok());
        if rustix::process::test_kill_process(owner) == Err(rustix::io::Errno::SRCH) && age > Some(OLD_ENOUGH)
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

//! Runs the user's shell commands, and makes sure that nothing of them is left.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};
use crate::secrets::Secrets;

pub(super) const POLL: Duration = Duration::from_millis(20);
pub(super) const GRACE: Duration = Duration::from_secs(3);
/// Runs `$1`, and ends its whole process group when our end of its input closes, as it does however we die.
const SUPERVISOR: &str = r#"exec 3<&0 </dev/null
(trap '' TERM; cat <&3 >/dev/null; kill -TERM 0; sleep 3; kill -KILL 0) &
exec 3<&- sh -c "$1""#;

/// A shell command of the user's.
#[derive(Debug, Clone, Copy)]
pub struct ShellCommand<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// What `sh -c` is given.
    pub text: &'a str,
    /// Its working folder.
    pub folder: &'a Path,
    /// Added to its environment, so that no value is ever read as shell code.
    pub variables: &'a [(String, String)],
    /// How long it may take.
    pub limit: Duration,
}

impl ShellCommand<'_> {
    /// Runs it to its end, and ends whatever it left running. Its error quotes none of the `secrets`.
    pub async fn run(&self, secrets: &Secrets) -> Result<()> {
        Group::run(self, secrets).await.map(drop)
    }
}

/// A command in a process group of its own, which ends when this is dropped.
#[derive(Debug)]
pub(super) struct Group {
    child: Child,
    output: File,
    owner: u32,
}

impl Group {
    pub fn spawn(command: &ShellCommand<'_>) -> Result<Self> {
        let spawn = || {
            let output = tempfile::tempfile()?;
            let mut shell = Command::new("sh");
            shell.args(["-c", SUPERVISOR, "sh", command.text]).process_group(0);
            shell.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            shell.current_dir(command.folder).envs(command.variables.iter().cloned());
            std::io::Result::Ok(Self { child: shell.spawn()?, output, owner: std::process::id() })
        };
        spawn().map_err(|error| Error::AppCommand(format!("it could not be run: {error}")))
    }

    /// Waits for the command to succeed.
    pub async fn run(command: &ShellCommand<'_>, secrets: &Secrets) -> Result<Self> {
        let (mut group, deadline) = (Self::spawn(command)?, Instant::now() + command.limit);
        while group.succeeded().is_none() && Instant::now() < deadline {
            sleep(POLL).await;
        }
        let what = match group.succeeded() {
            Some(true) => return Ok(group),
            Some(false) => "ended with an error".to_owned(),
            None => format!("took over {} s", command.limit.as_secs()),
        };
        Err(group.failure(&format!("{} {what}", command.name), secrets))
    }

    /// How the command ended, if it has. It is left unreaped, so that its id stays ours.
    pub fn succeeded(&self) -> Option<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.child)), options).ok()??;
        Some(status.exit_status() == Some(0))
    }

    pub fn failure(&mut self, what: &str, secrets: &Secrets) -> Error {
        let mut tail = Vec::new();
        let _ = self.output.seek(SeekFrom::End(-2000)).or_else(|_| self.output.seek(SeekFrom::Start(0)));
        let _ = (&self.output).take(2000).read_to_end(&mut tail);
        let tail = secrets.masked(&String::from_utf8_lossy(&tail));
        match tail.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => {
                Error::AppCommand(format!("{what}; it last said: {}", crate::text::printable(line.trim())))
            }
            None => Error::AppCommand(what.to_owned()),
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.owner != std::process::id() {
            return;
        }
        let group = Pid::from_child(&self.child);
        let _ = rustix::process::kill_process_group(group, Signal::TERM);
        let deadline = std::time::Instant::now() + GRACE;
        while self.succeeded().is_none() && std::time::Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
        let _: std::io::Result<ExitStatus> = self.child.wait();
    }
}

//! Runs a program under bubblewrap: its own display and session bus, a throwaway home, and no network.
//!
//! All that it writes is in memory, and is reached through `/proc`, so a kill leaves no file behind either.

mod mounts;
mod packages;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal};

use self::mounts::Mounts;
use self::packages::missing_packages;
use crate::config::{Config, Program};
use crate::error::{Error, Result};
use crate::text::{printable, shorten};

/// The app's user. Many apps behave otherwise for root.
pub(super) const USER: u32 = 1000;
pub(super) const BUS: &str = "/run/user/bus";
pub(super) const DISPLAY: &str = "/tmp/.X11-unix/X0";
/// How long a display, or an app's first window, may take.
pub(super) const START_LIMIT: Duration = Duration::from_secs(30);
const HOME: &str = "/home/domgym";
const LONGEST_OUTPUT: u64 = 1 << 16;
const VARIABLES: [(&str, &str); 14] = [
    ("HOME", HOME),
    ("USER", "domgym"),
    ("DISPLAY", ":0"),
    ("XDG_RUNTIME_DIR", "/run/user"),
    ("XDG_SESSION_TYPE", "x11"),
    ("DBUS_SESSION_BUS_ADDRESS", "unix:path=/run/user/bus"),
    // These need no further service, and no graphics card.
    ("GSETTINGS_BACKEND", "keyfile"),
    ("GIO_USE_VFS", "local"),
    ("GTK_USE_PORTAL", "0"),
    ("ADW_DISABLE_PORTAL", "1"),
    ("GSK_RENDERER", "cairo"),
    ("QT_QUICK_BACKEND", "software"),
    ("QT_QPA_PLATFORM", "xcb"),
    ("PYTHONUNBUFFERED", "1"),
];
/// A step would have to wait for each animation.
const GTK_SETTINGS: &str = "[Settings]\ngtk-enable-animations=false\ngtk-cursor-blink=false\n";

/// Sets up a sandbox with nothing in it, to see that desktop and Electron apps can be run.
pub async fn probe_sandbox() -> Result<()> {
    let program = Program(vec!["true".into()]);
    let config = Config { desktop: Some(program.clone()), ..Config::default() };
    Sandbox::new(&config, &program, &[], Vec::new()).await.map(drop)
}

/// A running sandbox. Dropping it ends all of its processes.
#[derive(Debug)]
pub(super) struct Sandbox {
    child: Child,
    /// The id of its first process.
    first: Option<Pid>,
    /// What bubblewrap and the supervisor have said, and how much of the supervisor's part is known.
    errors: File,
    answers: File,
    answers_read: u64,
    info: File,
    output: Option<File>,
    /// A forked copy of this value must leave the sandbox to the process that started it.
    owner: u32,
}

impl Sandbox {
    /// Sets up a sandbox for `program` with `flags` added, which gets `pipes` as its descriptors 3 and 4.
    pub async fn new(
        config: &Config,
        program: &Program,
        flags: &[String],
        pipes: Vec<OwnedFd>,
    ) -> Result<Self> {
        let mounts = Mounts::of(config, program)?;
        if let Some(missing) = missing_packages(config.desktop.is_some()) {
            return Err(missing);
        }
        let arguments = program.0[1..].iter().chain(flags);
        let spawned = Self::spawn(config, &mounts, arguments, pipes);
        let mut sandbox = spawned.map_err(|error| Error::Confinement(error.to_string()))?;
        sandbox.prepare().await?;
        sandbox.furnish().map_err(|error| Error::Confinement(error.to_string()))?;
        Ok(sandbox)
    }

    /// Ends all that runs in it, and starts a new display and bus. The files stay.
    pub async fn prepare(&mut self) -> Result<()> {
        self.order("prepare");
        let began = Instant::now();
        loop {
            let answers = text_from(&self.answers, self.answers_read);
            if let Some((earlier, _)) = answers.split_once("ready\n") {
                self.answers_read += (earlier.len() + "ready\n".len()) as u64;
                let info: serde_json::Value =
                    serde_json::from_str(&text_from(&self.info, 0)).unwrap_or_default();
                self.first = info["child-pid"].as_i64().and_then(|id| Pid::from_raw(id as i32));
                return Ok(());
            }
            if !matches!(self.child.try_wait(), Ok(None)) || began.elapsed() > START_LIMIT {
                let said = last_lines(&text_from(&self.errors, 0), 3);
                return Err(Error::Confinement(said.unwrap_or("its display did not start".into())));
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    pub fn start(&mut self) {
        self.order("start");
    }

    /// How the program has ended, if it has.
    pub fn ending(&self) -> Option<Ending> {
        let answers = text_from(&self.answers, self.answers_read);
        answers.strip_prefix("ended ")?.strip_suffix('\n')?.parse().ok().map(Ending)
    }

    /// The end of what the program has written to stdout and stderr since the last call.
    pub fn take_output(&mut self) -> String {
        let Some(output) = &mut self.output else { return String::new() };
        let (start, mut bytes) = (output.stream_position().unwrap_or_default(), Vec::new());
        let end = output.metadata().map_or(start, |data| data.len());
        let _ = output.seek(SeekFrom::Start(start.max(end.saturating_sub(LONGEST_OUTPUT))));
        let _ = output.take(LONGEST_OUTPUT).read_to_end(&mut bytes);
        // The file is in memory. Emptying it may lose a line, so that is left until it is large.
        if end > LONGEST_OUTPUT << 6 {
            let _ = (output.set_len(0), output.rewind());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Whether any of its threads is running, or waits for a processor or a disk.
    pub fn is_busy(&self) -> bool {
        let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
        let processes =
            entries(self.path("/proc")).filter(|it| it.file_name().as_encoded_bytes()[0].is_ascii_digit());
        processes.flat_map(|process| entries(process.path().join("task"))).any(|thread| {
            let status = std::fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
            status.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with(['R', 'D']))
        })
    }

    /// Where one of its files is for us. The program could make it a link, so this is for use before it starts.
    pub fn path(&self, inside: &str) -> PathBuf {
        format!("/proc/{}/root{inside}", Pid::as_raw(self.first)).into()
    }

    /// The error for a program that has ended before it showed anything.
    pub fn failure_to_start(&mut self, program: &Program, what: &str) -> Error {
        let said = last_lines(&self.take_output(), 3).map(|lines| format!("; it said: {lines}"));
        Error::Program { name: program.0[0].clone(), cause: format!("{what}{}", said.unwrap_or_default()) }
    }

    fn spawn<'a>(
        config: &Config,
        mounts: &Mounts,
        arguments: impl Iterator<Item = &'a String>,
        pipes: Vec<OwnedFd>,
    ) -> std::io::Result<Self> {
        let (errors, answers, info) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        // The bus refuses a user who has no entry.
        let users = tempfile::tempfile()?;
        users.write_all_at(format!("domgym:x:{USER}:{USER}::{HOME}:/bin/sh\n").as_bytes(), 0)?;

        let mut command = Command::new(which::which("bwrap").map_err(std::io::Error::other)?);
        let user = USER.to_string();
        command.args([
            "--unshare-all",
            "--unshare-user",
            "--uid",
            &user,
            "--gid",
            &user,
            "--cap-drop",
            "ALL",
        ]);
        command.args(["--hostname", "domgym", "--new-session", "--as-pid-1", "--info-fd", "5"]);
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        for folder in ["/tmp", "/var/tmp", "/run", HOME] {
            command.args(["--tmpfs", folder]);
        }
        for path in &mounts.shown {
            command.arg("--ro-bind-try").args([path, path]);
        }
        command.args(["--ro-bind-data", "6", "/etc/passwd", "--remount-ro", "/", "--chdir"]);
        command.arg(mounts.folder.as_deref().unwrap_or(Path::new(HOME)));
        let [width, height] = config.viewport;
        command.args(["sh", "-c", include_str!("supervisor.sh"), "supervisor", &format!("{width}x{height}")]);
        command.arg(&mounts.program).args(arguments);

        // The user's variables hold secrets, and the addresses of their own display and bus.
        command.env_clear().envs(VARIABLES).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs([("LANG", "C.UTF-8"), ("LANGUAGE", &config.locale.replace('-', "_"))]);
        command.envs(config.timezone.iter().map(|zone| ("TZ", zone)));
        command.stdin(Stdio::piped()).stdout(answers.try_clone()?).stderr(errors.try_clone()?);
        // A group of its own keeps a terminal's Ctrl-C from it.
        command.process_group(0);
        let given = (3..).zip(pipes).chain([(5, info.try_clone()?.into()), (6, users.into())]);
        let mappings = given.map(|(child_fd, parent_fd)| FdMapping { parent_fd, child_fd }).collect();
        let child = command.fd_mappings(mappings).map_err(std::io::Error::other)?.spawn()?;
        let owner = std::process::id();
        Ok(Self { child, first: None, errors, answers, answers_read: 0, info, output: None, owner })
    }

    fn furnish(&mut self) -> std::io::Result<()> {
        self.output = Some(File::options().read(true).write(true).open(self.path("/run/output"))?);
        for toolkit in ["gtk-3.0", "gtk-4.0"] {
            let folder = self.path(HOME).join(".config").join(toolkit);
            std::fs::create_dir_all(&folder)?;
            std::fs::write(folder.join("settings.ini"), GTK_SETTINGS)?;
        }
        Ok(())
    }

    /// A sandbox that has ended takes none, which the wait for its answer finds out.
    fn order(&mut self, order: &str) {
        let _ = self.child.stdin.as_mut().map(|orders| writeln!(orders, "{order}"));
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.owner != std::process::id() || !matches!(self.child.try_wait(), Ok(None)) {
            return;
        }
        // A forked child may hold the supervisor's stdin open. Bubblewrap ends with its first process, so
        // while it runs that id names no other.
        let _ = match self.first {
            Some(first) => rustix::process::kill_process(first, Signal::KILL),
            None => rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL),
        };
        let _ = self.child.wait();
    }
}

/// A program's exit status, as a shell gives it. A launcher script passes on a signal in the same way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Ending(u8);

impl Ending {
    /// What went wrong, unless it has simply quit.
    pub fn failure(self) -> Option<String> {
        const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM";
        match self.0.checked_sub(129).and_then(|index| SIGNALS.split(' ').nth(index.into())) {
            Some(name) => Some(format!("the app crashed with SIG{name}")),
            None => (self.0 != 0).then(|| format!("the app exited with status {}", self.0)),
        }
    }
}

fn text_from(file: &File, offset: u64) -> String {
    let mut bytes = [0; 4096];
    let length = file.read_at(&mut bytes, offset).unwrap_or_default();
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

fn last_lines(text: &str, count: usize) -> Option<String> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(count)..].join(" / ");
    (!last.is_empty()).then(|| printable(&shorten(&last, 400)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_names_its_signal() {
        let said = [0, 3, 134, 139, 255].map(|status| Ending(status).failure().unwrap_or_default());
        let ends = said.each_ref().map(|text| text.rsplit(' ').next().unwrap_or_default());
        assert_eq!(ends, ["", "3", "SIGABRT", "SIGSEGV", "255"]);
    }
}

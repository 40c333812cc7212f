//! Failures of ours, of the browser or of the caller. Bugs in the app are [`Signal`](crate::Signal)s.

use std::path::PathBuf;

/// The result of anything that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an environment could not do what was asked. Never a reward of zero.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields hold")]
pub enum Error {
    #[error("{url:?} is not a web address: {cause}")]
    InvalidUrl { url: String, cause: String },
    #[error("{0}")]
    InvalidSetting(String),
    #[error("{}: {cause}", path.display())]
    InvalidFile { path: PathBuf, cause: String },
    #[error("action {action} is outside the action space, 0 to {}", count - 1)]
    InvalidAction { action: usize, count: usize },
    #[error("no episode is running")]
    NeedsReset,
    #[error("no browser found: {0}")]
    BrowserNotFound(String),
    #[error("a window needs the full Chromium or Chrome, not the headless shell")]
    NoFullBrowser,
    #[error("there is no display to open a window on: neither DISPLAY nor WAYLAND_DISPLAY is set")]
    NoDisplay,
    #[error("{} did not start: {cause}", path.display())]
    BrowserLaunch { path: PathBuf, cause: String },
    #[error("{} is {version}, but domgym needs version {oldest} or later", path.display())]
    OldBrowser { path: PathBuf, version: String, oldest: u32 },
    #[error("{} cannot set up its sandbox here", path.display())]
    Sandbox { path: PathBuf },
    #[error("cannot attach to a browser at {place}: {cause}")]
    Attach { place: String, cause: String },
    #[error("the browser was lost: {0}")]
    BrowserLost(String),
    #[error("a desktop or Electron app needs system packages that are missing: {0}")]
    MissingPackages(String),
    #[error("the app was not started, since its sandbox could not be set up: {0}")]
    Confinement(String),
    #[error("the app's display was lost: {0}")]
    DisplayLost(String),
    #[error("{name} did not start: {cause}")]
    Program { name: String, cause: String },
    #[error("the browser refused {method}: {message}")]
    Protocol { method: String, message: String },
    #[error("nothing answers at {url} ({cause})")]
    Unreachable { url: String, cause: String },
    #[error("the certificate of {url} is not trusted ({cause})")]
    Certificate { url: String, cause: String },
    #[error("{url} cannot be opened: {cause}")]
    StartPage { url: String, cause: String },
    #[error("{url} redirects to {origin}, which is out of scope")]
    Redirected { url: String, origin: String },
    #[error("{origin} is not a local address, and exploring submits forms and deletes data")]
    NotLocal { origin: String },
    #[error("something already answers at {origin}, and `app.start` did not start it")]
    AppRunning { origin: String },
    #[error("the login failed: {0}")]
    Login(String),
    #[error("the app's command failed: {0}")]
    AppCommand(String),
    #[error("app.mail: {0}")]
    Mail(String),

    #[error("app.data: {0}")]
    Data(String),
    #[error("an earlier run ended before it could put back {place}, which has changed since then{parts}")]
    DataLeft { place: String, parts: String },
    #[error("the task failed: {0}")]
    Task(String),
    #[error("the snapshot's state did not come back: {0}")]
    Snapshot(String),
}

/// Where the cause of an [`Error`] lies. It decides the exit code and the Python exception.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// A wrong call, setting or file.
    Usage,
    /// The browser or the sandbox is missing, would not start, or died.
    Browser,
    /// The app could not be started, reached or logged in to.
    App,
}

impl Error {
    /// Where the cause lies.
    pub fn fault(&self) -> Fault {
        use Error::*;
        match self {
            InvalidUrl { .. } | InvalidSetting(_) | InvalidFile { .. } | InvalidAction { .. } => Fault::Usage,
            NeedsReset | NotLocal { .. } => Fault::Usage,
            BrowserNotFound(_) | BrowserLaunch { .. } | Attach { .. } | Sandbox { .. } => Fault::Browser,
            OldBrowser { .. } | NoFullBrowser | NoDisplay | BrowserLost(_) | Protocol { .. } => {
                Fault::Browser
            }
            Unreachable { .. } | Certificate { .. } | StartPage { .. } | Redirected { .. } => Fault::App,
            MissingPackages(_) | Confinement(_) | DisplayLost(_) => Fault::Browser,
            Data(_) | DataLeft { .. } | Mail(_) | Program { .. } => Fault::App,
            Login(_) | AppCommand(_) | AppRunning { .. } | Task(_) | Snapshot(_) => Fault::App,
        }
    }

    /// The next step for the user, where there is a usual one.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::InvalidUrl { .. } => "give an address such as http://localhost:3000 or localhost:3000",
            Self::NeedsReset => "call reset() first, and again after an episode has ended",
            Self::BrowserNotFound(_) => {
                "install Chromium (Debian: apt install chromium-headless-shell), or give the path of \
                 Chromium or Chrome in --browser or DOMGYM_BROWSER"
            }
            Self::NoFullBrowser => "install it (Debian: apt install chromium), or give its path in --browser",
            Self::NoDisplay => "run this on a desktop; a login saved there can be copied to this machine",
            Self::BrowserLaunch { .. } => "`domgym doctor` checks the browser; --browser picks another",
            Self::OldBrowser { .. } => "update it, or give the path of a newer one in --browser",
            Self::Sandbox { .. } => {
                "containers often forbid it: if you trust the app, pass --no-sandbox (in Python, no_sandbox=True)"
            }
            Self::Attach { .. } => "start it with --remote-debugging-port and a --user-data-dir of its own",
            Self::BrowserLost(_) => "the next reset starts a new browser",
            Self::Unreachable { .. } => "start the app first, or set `app.start` in domgym.yaml",
            Self::Certificate { .. } => "for a self-signed certificate, set `ignore_certificate_errors`",
            Self::NotLocal { .. } => {
                "if it is a test copy, pass --test-copy (the key and keyword are test_copy); \
                 otherwise set `read_only: true`, which blocks writes"
            }
            Self::AppRunning { .. } => {
                "stop it, or put {port} in `url` and `app.start`; if its data may be destroyed, set `app.reuse: true`"
            }
            Self::DataLeft { .. } => {
                "the change may be yours or that run's last step, so nothing was overwritten: `domgym restore --force` puts the original back, and \
                 `domgym restore --keep` leaves the data as it is; both keep a copy of the other version"
            }
            Self::Mail(_) => "app.mail is true, a free port, or the web address of a Mailpit that is running",
            Self::Login(_) => "check the login settings and their variables; --headed shows what happens",
            Self::Snapshot(_) => {
                "the page may depend on data that `app.data` does not list, or on chance in the server"
            }
            Self::Confinement(_) => {
                "bubblewrap needs user namespaces, which containers and some systems forbid"
            }
            Self::Program { .. } => {
                "it runs with no network, an empty home and none of your variables; `readable` lists more files for it"
            }
            Self::MissingPackages(packages) => {
                return Some(format!("on Debian or Ubuntu: apt install {packages}"));
            }
            Self::Redirected { origin, .. } => return Some(format!("to follow it, pass --allow {origin}")),
            _ => return None,
        };
        Some(hint.to_owned())
    }
}

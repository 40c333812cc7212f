//! Ctrl-C, SIGTERM and SIGHUP, caught so that a command can write its report and close its browser.

use std::io::IsTerminal;
use std::sync::Arc;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;

use crate::error::{Error, Result};

/// A request to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    /// Ctrl-C: somebody is there, and can press it again.
    Keyboard,
    /// SIGTERM or SIGHUP: nobody is there, and a SIGKILL may soon follow.
    Terminate,
}

/// Holds each request that arrives from its making on, until it is asked for.
#[derive(Default)]
pub struct Interrupts {
    keyboard: Option<Signal>,
    terminate: Option<Signal>,
    hangup: Option<Signal>,
    manual: Arc<Notify>,
}

impl Interrupts {
    pub fn catch() -> Result<Self> {
        let catch = |kind| {
            signal(kind).map_err(|error| Error::could_not_run(format!("cannot catch signals: {error}")))
        };
        Ok(Self {
            keyboard: Some(catch(SignalKind::interrupt())?),
            terminate: Some(catch(SignalKind::terminate())?),
            hangup: (!outlives_its_terminal()).then(|| catch(SignalKind::hangup())).transpose()?,
            ..Self::default()
        })
    }

    /// For work inside a program whose signals are its own business.
    pub fn none() -> Self {
        Self::default()
    }

    /// Lets such a program ask for [`Interrupt::Terminate`], with `notify_one`.
    pub fn manual(stop: Arc<Notify>) -> Self {
        Self { manual: stop, ..Self::default() }
    }

    /// Waits for the next request.
    pub async fn next(&mut self) -> Interrupt {
        tokio::select! {
            () = receive(&mut self.keyboard) => Interrupt::Keyboard,
            () = receive(&mut self.terminate) => Interrupt::Terminate,
            () = receive(&mut self.hangup) => Interrupt::Terminate,
            () = self.manual.notified() => Interrupt::Terminate,
        }
    }

    /// Does `work`, or drops it at the next request.
    pub async fn guard<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Interrupt> {
        tokio::select! {
            biased;
            interrupt = self.next() => Err(interrupt),
            done = work => Ok(done),
        }
    }
}

async fn receive(signal: &mut Option<Signal>) {
    match signal {
        Some(signal) => signal.recv().await.unwrap_or_default(),
        None => std::future::pending().await,
    }
}

/// Whether SIGHUP is ignored, as under `nohup`. Catching it would undo that.
fn outlives_its_terminal() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    // Where there is no /proc: `nohup` leaves no output on a terminal.
    ignored.map_or_else(
        || !std::io::stderr().is_terminal(),
        |mask| mask >> (SignalKind::hangup().as_raw_value() - 1) & 1 == 1,
    )
}

impl From<Interrupt> for Error {
    fn from(_: Interrupt) -> Self {
        Self::could_not_run("interrupted")
    }
}

//! Ctrl-C and SIGTERM, caught so that a command can write its report and close its browser.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Error, Result};

/// A request to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    /// Ctrl-C: somebody is there, and can press it again.
    Keyboard,
    /// SIGTERM: a SIGKILL may soon follow.
    Terminate,
}

/// Holds each request that arrives from its making on, until it is asked for.
pub struct Interrupts(Option<[Signal; 2]>);

impl Interrupts {
    pub fn catch() -> Result<Self> {
        let catch = |kind| {
            signal(kind).map_err(|error| Error::could_not_run(format!("cannot catch signals: {error}")))
        };
        Ok(Self(Some([catch(SignalKind::interrupt())?, catch(SignalKind::terminate())?])))
    }

    /// For work inside a program whose signals are its own business.
    pub fn none() -> Self {
        Self(None)
    }

    /// Waits for the next request.
    pub async fn next(&mut self) -> Interrupt {
        let Some([keyboard, terminate]) = &mut self.0 else { return std::future::pending().await };
        tokio::select! {
            _ = keyboard.recv() => Interrupt::Keyboard,
            _ = terminate.recv() => Interrupt::Terminate,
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

impl From<Interrupt> for Error {
    fn from(_: Interrupt) -> Self {
        Self::could_not_run("interrupted")
    }
}

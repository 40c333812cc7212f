//! Why a command could not do its job, and the exit codes.

use std::fmt::Display;
use std::path::Path;

use domgym_env::Fault;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended. The numbers are its exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Nothing is wrong.
    Fine = 0,
    /// There are confirmed findings, or a check was not passed.
    Failed = 1,
    /// The call or a file is wrong.
    Usage = 2,
    /// It could not run, or not to its end.
    CouldNotRun = 3,
}

/// A failure as the user meets it: the cause, the next step and the exit code.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The thing and the cause.
    pub message: String,
    /// The next step, where there is a usual one.
    pub hint: Option<String>,
    /// Whether it is a wrong call or file.
    pub exit: Exit,
    /// Whose move it is, if an environment failed.
    pub fault: Option<Fault>,
}

impl Error {
    pub fn usage(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, exit: Exit::Usage, fault: None }
    }

    pub fn could_not_run(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, exit: Exit::CouldNotRun, fault: None }
    }

    pub fn cannot_write(path: &Path, cause: &impl Display) -> Self {
        Self::could_not_run(format!("cannot write {}: {cause}", path.display())).with_hint(
            "check that the folder may be written to and that its disk has room; --resume goes on with a run",
        )
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<domgym_env::Error> for Error {
    fn from(error: domgym_env::Error) -> Self {
        let exit = if error.fault() == Fault::Usage { Exit::Usage } else { Exit::CouldNotRun };
        Self { message: error.to_string(), hint: error.hint(), exit, fault: Some(error.fault()) }
    }
}

impl From<domgym_policy::Error> for Error {
    fn from(error: domgym_policy::Error) -> Self {
        let exit = if error.is_usage() { Exit::Usage } else { Exit::CouldNotRun };
        Self { message: error.to_string(), hint: error.hint(), exit, fault: None }
    }
}

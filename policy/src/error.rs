//! Why a policy could not be made, or could not decide.

use std::path::PathBuf;

/// The result of anything that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a policy could not be made, or could not decide.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the fields hold")]
pub enum Error {
    /// A rules file cannot be read, or makes no sense.
    #[error("{}: {cause}", path.display())]
    Rules { path: PathBuf, cause: String },
    /// A model cannot be read, does not fit the observations, or failed to run.
    #[error("the model {name} {cause}")]
    Model { name: String, cause: String },
    /// ONNX Runtime is missing or too old.
    #[error("ONNX Runtime cannot be loaded from {}: {cause}", path.display())]
    Runtime { path: PathBuf, cause: String },
    /// A wrong argument.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the caller's arguments or files are at fault, and not the installation.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::Runtime { .. })
    }

    /// The next step for the user, where there is a usual one.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Rules { .. } => "docs/reference/rules.md describes the rules file",
            Self::Model { .. } => {
                "give a shipped model such as \"explorer-v1\", or an ONNX file written by this version's `domgym train`"
            }
            Self::Runtime { .. } => {
                "run `pip install --upgrade onnxruntime`, or set ORT_DYLIB_PATH to its library; \
                 `--policy rules` needs neither"
            }
            Self::Invalid(_) => return None,
        };
        Some(hint.to_owned())
    }
}

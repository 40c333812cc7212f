//! How to start and reset the app.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Shell commands that start and reset the app. In them and in the addresses, `{port}` stands for a
/// free port and `{worker}` for the environment's number, so that each can have its own copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    /// Runs the app in the foreground. It is an error if something else already answers there.
    pub start: Option<String>,
    /// Whether to use whatever already answers, and skip `start`.
    pub reuse: bool,
    /// Puts the app's data back as it was. It is run before each episode.
    pub reset: Option<String>,
    /// The address that answers with a status below 500 once the app is ready; the start page if left out.
    pub ready: Option<String>,
    /// The seconds that each command, and the wait after it, may take.
    pub timeout: u32,
    /// The folder in which the commands run; the working folder if left out.
    pub folder: Option<PathBuf>,
}

impl Default for App {
    fn default() -> Self {
        Self { start: None, reuse: false, reset: None, ready: None, timeout: 60, folder: None }
    }
}

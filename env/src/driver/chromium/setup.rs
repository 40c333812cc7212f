//! The settings that every part of the driver reads.

use parking_lot::Mutex;

use crate::config::Config;
use crate::driver::{EvidenceFilter, Scripts};
use crate::network::{StorageState, Timing, Watch};
use crate::scope::Scope;
use crate::secrets::{Credentials, Secrets};

/// What stays the same from one browser to the next.
pub(crate) struct Setup {
    pub config: Config,
    pub scope: Scope,
    pub task_script: Option<String>,
    pub credentials: Credentials,
    pub secrets: Secrets,
    pub filter: EvidenceFilter,
    pub watch: Mutex<Watch>,
    /// What the episode begins with in the place of the settings' saved login.
    pub resumed: Mutex<Option<StorageState>>,
    /// What the next episode gets besides that login.
    pub added: Mutex<StorageState>,
    pub scripts: Mutex<Scripts>,
    pub timings: Mutex<Vec<Timing>>,
}

impl Setup {
    /// What each request to the app gets.
    pub fn our_headers(&self) -> Vec<(String, String)> {
        self.credentials.headers.iter().cloned().chain(self.watch.lock().trace.clone()).collect()
    }
}
